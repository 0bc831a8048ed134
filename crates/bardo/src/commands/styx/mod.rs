//! `bardo styx`

mod join;
mod knowledge;
pub(crate) mod market;

use std::path::PathBuf;

use bardo_client::{ClientError, RelayClient, parse_relayed_name};
use bardo_console::screen::{self, Screen};
use bardo_console::{ConsoleUser, stop_flag};
use bardo_styx::{StyxService, StyxSettings};
use bardo_styx_api::{ForgottenGolems, RelayedGolem};
use bardo_user::{Proposal, shell_path};
use serde_json::json;

use super::serving::{self, ServeArgs};
use crate::args::RemoteArgs;
use crate::output::table_or;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sign the pass that lets a Golem into your clade
    Join(join::Args),
    /// List your Golems on the relay
    List(RemoteArgs),
    /// Search your Vault, your Clade and Lethe
    Search(knowledge::SearchArgs),
    /// Show Lethe's pheromone field
    Field(RemoteArgs),
    /// Show your clade's library of skills
    Skills(RemoteArgs),
    /// Fetch the last snapshot that a Golem left in its Vault
    Snapshot {
        #[command(flatten)]
        golem: RelayedArg,
        /// The file to write [default: NAME.tar.gz]
        #[arg(long, value_name = "FILE", help_heading = None)]
        out: Option<PathBuf>,
    },
    /// Delete all that the relay holds of a Golem that has stopped
    Forget(EraseArgs),
    /// End a key's passes, and delete all that the relay holds of its Golems
    Expel(EraseArgs),
    /// Run a relay, until Ctrl-C
    Serve(ServeArgs),
    #[command(flatten)]
    Database(super::backup::DatabaseCommand),
}

fn settings(serve: &ServeArgs) -> anyhow::Result<StyxSettings> {
    serving::configure(&serve.entries()?, StyxSettings::set)
}

#[derive(clap::Args)]
pub(crate) struct RelayedArg {
    /// Its name on the relay
    #[arg(value_parser = parse_relayed_name)]
    name: String,
    #[command(flatten)]
    remote: RemoteArgs,
}

#[derive(clap::Args)]
pub(crate) struct EraseArgs {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    golem: RelayedArg,
}

impl EraseArgs {
    fn run(
        self,
        erase: fn(&RelayClient, &str) -> Result<ForgottenGolems, ClientError>,
        warning: &str,
        screen: Screen,
    ) -> anyhow::Result<()> {
        let (relay, name) = (self.golem.remote.relay()?, &self.golem.name);
        ConsoleUser::shared(self.yes)
            .confirm(&Proposal::text(format!("{name}: {warning}"), "nothing was deleted"))?;
        let reply = erase(&relay, name)?;
        screen.show(&reply, || {
            format!("Forgot {}.", Vec::from_iter(reply.forgotten.iter().map(ToString::to_string)).join(", "))
        })
    }
}

fn list(relay: &RelayClient, screen: Screen) -> anyhow::Result<()> {
    let page = relay.golems()?;
    let row = |golem: &RelayedGolem| {
        let lethe = if golem.lethe { "yes" } else { "no" };
        vec![
            golem.name.to_string(),
            golem.title.to_string(),
            golem.market.to_string(),
            golem.presence(),
            lethe.into(),
            golem.agent.to_string(),
        ]
    };
    let header = ["Golem", "Strategy", "Market", "State", "Lethe", "Agent"];
    let none = "None of your Golems has been here; `bardo styx join` lets one in.";
    screen.show(&page, || table_or(5, &header, page.golems.iter().map(row), none))
}

fn snapshot(
    RelayedArg { name, remote }: RelayedArg,
    out: Option<PathBuf>,
    screen: Screen,
) -> anyhow::Result<()> {
    let path = out.unwrap_or_else(|| format!("{name}.tar.gz").into());
    let mut response = remote.relay()?.snapshot(&name)?;
    super::write_new(&path, false, |file| std::io::copy(&mut response, file).map(drop))?;
    screen.show(&json!({ "path": path.to_string_lossy() }), || {
        format!("Wrote {}. Unpacked, it is a Golem's folder with no key in it.", shell_path(&path))
    })
}

fn serve(serve: &ServeArgs, screen: Screen) -> anyhow::Result<()> {
    let (stop, service) = (stop_flag()?, StyxService::start(settings(serve)?, screen::service_warning)?);
    let (url, payer) = (service.url(), service.gas_payer().map(|payer| payer.to_string()));
    let mut lines = vec![("URL", url.into())];
    lines.extend(payer.iter().map(|payer| {
        ("Gas", format!("{payer} needs ether to settle payments, unless there is a facilitator"))
    }));
    serving::run(screen, "Styx", (json!({ "url": url, "gas_payer": payer }), lines), &stop)
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::Join(args) => args.run(screen),
            Self::List(remote) => list(&remote.relay()?, screen),
            Self::Search(args) => args.run(screen),
            Self::Field(remote) => knowledge::field(&remote.relay()?, screen),
            Self::Skills(remote) => knowledge::skills(&remote.relay()?, screen),
            Self::Snapshot { golem, out } => snapshot(golem, out, screen),
            Self::Forget(args) => args.run(
                RelayClient::forget,
                "its entries, listings and snapshot will be deleted from the relay.",
                screen,
            ),
            Self::Expel(args) => {
                let warning = "its key's passes will end, and all that the relay holds of every Golem with that key will be deleted.";
                args.run(RelayClient::expel, warning, screen)
            }
            Self::Database(command) => command.run(
                (screen, "\nTell owners that any `expel` or `forget` since then must be given again."),
                settings,
                StyxService::back_up,
                StyxService::restore,
            ),
            Self::Serve(args) => serve(&args, screen),
        }
    }
}
