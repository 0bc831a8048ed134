//! `bardo deploy`

pub(crate) mod manage;
mod place;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bardo_compute_api::{CustodyMode, GolemDetail, ProvisionStep, parse_hosted_name};
use bardo_console::screen::{self, Screen, facts, heading};
use bardo_console::{ConsoleUser, SetArgs};
use bardo_deploy::{BoughtGolem, DeploySpec, HostingPlan, SelfHosting};
use bardo_user::shell_path;
use golem_core::Span;
use golem_defi::Override;
use golem_evm::OwnerSigner;
use golem_links::describe_time_left;
use golem_settings::parse_custody;
use golem_setup::GolemSetup;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::hosted_status::refunds;
use crate::args::{GrantTermsArgs, PayArgs};
use crate::error::BadInput;
use place::PlaceArgs;

const ON_PAPER: &str = "none: it trades on paper";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ProviderArg {
    /// Pay a Bardo Compute service to run it
    Compute,
    /// Set up a folder with its key, grant and settings, to run yourself
    #[value(name = "self")]
    Own,
    /// A Linux server that you reach with ssh
    Ssh,
    /// A Docker container
    Docker,
    /// An app on your Fly account, whose token is in FLY_API_TOKEN
    Fly,
    /// A project on your Railway account, whose token is in RAILWAY_API_TOKEN
    Railway,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The strategy file [default: STRATEGY.md]
    #[arg(long, value_name = "FILE")]
    strategy: Option<PathBuf>,
    /// micro, small, medium or large
    #[arg(long, value_name = "NAME", default_value = "small")]
    tier: String,
    /// How many hours to pay for
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u64).range(1..=720))]
    hours: u64,
    /// Where it is to run [default: wherever there is room]
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// The length of a bar; use the one that you backtested [default: the service's]
    #[arg(long, value_name = "TIME")]
    tick: Option<Span>,
    /// A hosted Golem of yours for it to inherit from
    #[arg(long, value_name = "NAME", value_parser = parse_hosted_name)]
    parent: Option<String>,
    /// Let it ask the operator's model, within its tier's daily allowance and then for a price
    #[arg(long)]
    model: bool,
    /// Let it ask the model in your settings' `[inference]`; the operator can read that key
    #[arg(long, conflicts_with = "model")]
    own_model: bool,
    /// Buy it even if the service has too little history, and wait for its windows to fill
    #[arg(long)]
    cold_start: bool,
    /// Trade live, from your trading account or with delegation, local_key or embedded custody [default: on paper,
    /// unless --config is live with account custody]
    #[arg(long, value_name = "MODE", value_parser = parse_custody, num_args = 0..=1, default_missing_value = "account")]
    custody: Option<CustodyMode>,
    /// A golem.toml that names the chain, for making the grant
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Who runs it
    #[arg(long, value_name = "WHO", default_value = "compute")]
    provider: ProviderArg,
    /// Where to keep its settings and grant [default: a folder with its name]
    #[arg(long, value_name = "DIR", required_if_eq("provider", "self"))]
    dir: Option<PathBuf>,
    #[command(flatten)]
    set: SetArgs,
    #[command(flatten)]
    pay: PayArgs,
    #[command(flatten)]
    terms: GrantTermsArgs,
    #[command(flatten)]
    place: PlaceArgs,
}

impl Args {
    pub(crate) fn run(mut self, screen: Screen) -> anyhow::Result<()> {
        let (mut setup, overrides) =
            GolemSetup::load(self.config.as_deref(), &self.set.overrides, ConsoleUser::shared(self.pay.yes))?;
        // A file with any other custody may have been named only for its chain.
        let is_default = |mode: &CustodyMode| *mode == CustodyMode::Account && setup.settings.is_live();
        self.custody = self.custody.or(setup.settings.custody.mode.filter(is_default));
        self.check_flags()?;
        // A payment to Compute needs a key, which then gives the grant too.
        if self.custody.is_some() && self.provider != ProviderArg::Compute {
            setup.user = self.pay.remote.user(self.pay.yes);
        }
        let spec = self.spec(setup, overrides)?;
        match self.provider {
            ProviderArg::Compute => self.buy(spec, screen),
            ProviderArg::Own => self.prepare_folder(&spec, screen),
            ProviderArg::Ssh => self.self_host(spec, SelfHosting::Ssh, screen),
            ProviderArg::Docker => self.self_host(spec, SelfHosting::Docker, screen),
            ProviderArg::Fly => self.self_host(spec, SelfHosting::Fly, screen),
            ProviderArg::Railway => self.self_host(spec, SelfHosting::Railway, screen),
        }
    }

    /// A flag that would be ignored shows that something else was meant, and a purchase cannot be taken back.
    fn check_flags(&self) -> Result<(), BadInput> {
        let help = if matches!(self.provider, ProviderArg::Compute | ProviderArg::Own)
            && self.place.is_given()
        {
            "--host, --name, --image, --dry-run and their like need --provider ssh, docker, fly or railway"
        } else if self.provider != ProviderArg::Compute
            && (self.model || self.own_model || self.cold_start || self.parent.is_some())
        {
            "--model, --own-model, --cold-start and --parent are for Bardo Compute"
        } else if self.custody.is_none() && self.terms.terms().has_choices() {
            "--capital, --loss and the other terms of a grant need --custody; a strategy's capital is --set capital=N"
        } else {
            return Ok(());
        };
        Err(BadInput(help.into()))
    }

    fn spec(&self, mut setup: GolemSetup, overrides: Vec<Override>) -> anyhow::Result<DeploySpec> {
        let settings = &mut setup.settings;
        if self.config.is_none() && Path::new("golem.toml").exists() {
            screen::note("golem.toml is read only with --config");
        } else if settings.is_live() && self.custody.is_none() {
            screen::note("it will trade on paper, whatever its settings say, since there is no --custody");
        }
        settings.strategy = self.strategy.clone().or(settings.strategy.take());
        settings.chain.tick = self.tick.or(settings.chain.tick);
        Ok(DeploySpec::new(setup, overrides, self.custody, self.terms.terms())?)
    }

    /// A Golem on paper has no grant, so no key is unlocked for it.
    fn grantor(&self) -> anyhow::Result<Option<OwnerSigner>> {
        if self.custody.is_some() { self.pay.remote.signer(!self.pay.yes) } else { Ok(None) }
    }

    fn prepare_folder(&self, spec: &DeploySpec, screen: Screen) -> anyhow::Result<()> {
        let folder = self.dir.as_deref().expect("clap requires it");
        let prepared = spec.prepare_folder(folder, self.grantor()?.as_ref())?;
        screen.show(&prepared.session, || {
            let wallet = prepared.key.clone().unwrap_or_else(|| ON_PAPER.into());
            let title = heading(format_args!("{} is ready to run.", shell_path(folder)));
            format!("{title}{}\n  {}", facts([("Wallet", wallet)]), prepared.command)
        })
    }

    fn self_host(&self, spec: DeploySpec, hosting: SelfHosting, screen: Screen) -> anyhow::Result<()> {
        let folder = self.dir.clone().unwrap_or_else(|| self.place.name.clone().into());
        let mut planned =
            spec.for_place(&folder, self.place.options(self.region.clone()).resolve(hosting)?)?;
        if self.place.dry_run {
            return manage::show_dry_run(screen, &planned.steps());
        }
        let has_changed = planned.run(self.place.program.as_deref(), self.grantor()?.as_ref())?;
        let deployment = &planned.deployment;
        let key = deployment.setup(&ConsoleUser::asking())?.settings.custody.address;
        screen.show(&json!({ "dir": folder.to_string_lossy(), "place": deployment.place, "key": key, "changed": has_changed }), || {
            let state = if has_changed { "is running" } else { "was running already" };
            let title = heading(format_args!("It {state} in {}.", deployment.place));
            let (dir, settings) = (shell_path(&folder), shell_path(&deployment.settings_path()));
            format!("{title}\n  bardo status {dir}\n  bardo logs {dir}\n  bardo styx join --config {settings}")
        })
    }

    fn buy(&self, spec: DeploySpec, screen: Screen) -> anyhow::Result<()> {
        let compute = Arc::new(self.pay.remote.compute_or(spec.compute_url())?);
        let plan = HostingPlan {
            tier: &self.tier,
            hours: self.hours,
            region: self.region.as_deref(),
            parent: self.parent.as_deref(),
            model: self.model,
            own_model: self.own_model,
            cold_start: self.cold_start,
            max_price: self.pay.max_price,
            folder: self.dir.as_deref(),
        };
        let mut bought = spec.buy(compute.clone(), &plan)?;
        let paid_at = Instant::now();
        screen::tell("paid", &bought.name);
        let settings = bought.grant()?;
        let golem = wait_for_start(&bought)?;
        let name = &bought.name;
        if golem.public.expires_at.is_none() {
            anyhow::bail!(
                "{name} did not start: {}\n{}",
                golem.reason.clone().unwrap_or_default(),
                facts(refunds(&golem)).trim_end()
            );
        }
        screen.show(&golem, || {
            let seconds = paid_at.elapsed().as_secs_f64();
            let wallet = golem
                .key
                .zip(golem.custody)
                .map_or(ON_PAPER.into(), |(key, custody)| format!("{key} ({custody})"));
            let mut lines = vec![
                (
                    "Heartbeat",
                    format!("every {}, in {}; it started in {seconds:.1} s", golem.tick, golem.public.region),
                ),
                ("Wallet", wallet),
            ];
            lines.extend(describe_time_left(&golem.public).map(|left| ("Time left", left)));
            let flags = self.pay.remote.flags_to_repeat(&compute);
            let mut next =
                vec![format!("bardo status {name}{flags}"), format!("bardo logs --follow {name}{flags}")];
            next.extend(settings.map(|path| format!("bardo revoke --config {}", shell_path(&path))));
            format!("{}{}\n  {}", heading(format_args!("{name} is alive.")), facts(lines), next.join("\n  "))
        })
    }
}

fn wait_for_start(bought: &BoughtGolem) -> anyhow::Result<GolemDetail> {
    let style = ProgressStyle::with_template("  [{bar:16}] {msg}... {elapsed}")
        .expect("the template is valid")
        .progress_chars("#.");
    let bar = ProgressBar::new(ProvisionStep::COUNT as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(100));
    let golem = bought.wait_for_start(|step| {
        bar.set_position(step as u64);
        bar.set_message(step.words());
    });
    bar.finish_and_clear();
    Ok(golem?)
}
