//! `bardo configure`

use std::path::PathBuf;

use bardo_compute_api::parse_hosted_name;
use bardo_console::ConsoleUser;
use bardo_console::screen::{Screen, facts};
use bardo_deploy::OwnSettings;
use golem_setup::GolemSetup;
use serde_json::json;

use crate::args::RemoteArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The hosted Golem
    #[arg(value_parser = parse_hosted_name)]
    name: String,
    /// A golem.toml, whose `[alerts]` take the place of the Golem's
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Also give it the model in `[inference]`, with its key; without this, it forgets any model of yours
    #[arg(long)]
    own_model: bool,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let setup = GolemSetup::from_file(&self.config, ConsoleUser::asking())?;
        let compute = self.remote.compute_or(setup.settings.compute.url.as_deref())?;
        let own = OwnSettings::read(&setup, &compute.pricing()?, self.own_model)?;
        let message = own.send(&compute, &self.name)?.join(" ");
        screen.show(&json!({ "message": message }), || format!("{}{message}", facts(own.facts.clone())))
    }
}
