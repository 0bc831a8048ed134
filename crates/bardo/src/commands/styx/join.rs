//! `bardo styx join`

use bardo_compute_api::parse_hosted_name;
use bardo_console::screen::Screen;
use bardo_deploy::deliver_credentials;
use bardo_owner::{join_hosted, join_own};
use bardo_user::shell_path;
use golem_core::Span;

use crate::args::{ConfigArgs, RemoteArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A hosted Golem [default: the one that --config is for]
    #[arg(value_name = "NAME", value_parser = parse_hosted_name)]
    golem: Option<String>,
    /// How long the pass lasts
    #[arg(long = "for", value_name = "TIME", default_value = "365d")]
    lasts: Span,
    /// Do not ask before signing or sending
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl Args {
    pub(super) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let mut setup = if self.golem.is_some() { self.config.load_if_any()? } else { self.config.load()? };
        setup.user = self.remote.user(self.yes);
        let settings = &setup.settings;
        if let Some(name) = self.golem.as_ref().or(settings.compute.golem.as_ref()) {
            let compute = self.remote.compute_to_sign(settings.compute.url.as_deref(), !self.yes)?;
            let pass = join_hosted(&setup, &compute, name, self.lasts)?;
            return screen.show(&pass, || format!("{name} has its pass, and joins within half a minute."));
        }
        let relay = self.remote.relay_or(settings.styx.url.as_deref(), !self.yes)?;
        let pass = join_own(&setup, &self.config.config, &relay, self.lasts)?;
        deliver_credentials(&setup)?;
        screen.show(&pass, || match settings.custody.address {
            Some(_) => "It has its pass, and has started again to join your clade.".into(),
            None => format!(
                "Wrote {}. A Golem that starts with {} joins your clade.",
                shell_path(&settings.styx.pass),
                shell_path(&self.config.config)
            ),
        })
    }
}
