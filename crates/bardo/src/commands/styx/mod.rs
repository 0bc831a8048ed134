//! `bardo styx`

mod join;
mod knowledge;
pub(crate) mod market;

use std::path::PathBuf;

use anyhow::Context;
use bardo_http::{Answer, Method};
use bardo_styx::{Service, Settings};
use serde_json::{Value, json};

use crate::hosting::stop_flag;
use crate::relay::{self, Relay};
use crate::remote::{RemoteArgs, checked, said};
use crate::screen::{Screen, table, typed};
use crate::serving::{self, Serve};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sign the pass that lets a Golem into your clade
    Join(join::Args),
    /// List your Golems on the relay
    List(RemoteArgs),
    /// Search your Vault, your Clade and Lethe
    Search(knowledge::Search),
    /// Show Lethe's pheromone field
    Field(RemoteArgs),
    /// Show your clade's library of skills
    Skills(RemoteArgs),
    /// Fetch the last snapshot that a Golem left in its Vault
    Snapshot {
        #[command(flatten)]
        golem: Named,
        /// The file to write [default: NAME.tar.gz]
        #[arg(long, value_name = "FILE", help_heading = None)]
        out: Option<PathBuf>,
    },
    /// Delete all that the relay holds of a Golem that has stopped
    Forget(Doomed),
    /// End a key's passes, and delete all that the relay holds of its Golems
    Expel(Doomed),
    /// Run a relay, until Ctrl-C
    Serve(Serve),
    #[command(flatten)]
    Keep(super::backup::OfService),
}

fn settings(serve: &Serve) -> anyhow::Result<Settings> {
    let mut settings = Settings::default();
    serve.configure(|key, value, folder| settings.set(key, value, folder)).map(|()| settings)
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// Its name on the relay
    #[arg(value_parser = relay::name)]
    name: String,
    #[command(flatten)]
    remote: RemoteArgs,
}

#[derive(clap::Args)]
pub(crate) struct Doomed {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    golem: Named,
}

impl Doomed {
    fn erase(self, (method, rest): (Method, &str), warning: &str, screen: Screen) -> anyhow::Result<()> {
        let (Named { name, remote }, relay) = (&self.golem, self.golem.remote.relay()?);
        remote.owner(self.yes).agree(&format!("{name}: {warning}"), "nothing was deleted")?;
        let done = relay.tell(method, &format!("golems/{name}{rest}"), &json!({}))?;
        screen.show(&done, || {
            format!("Forgot {}.", Vec::from_iter(items(&done["forgotten"]).map(said)).join(", "))
        })
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A table, or these words if it would have no rows.
fn rows(labels: usize, header: &[&str], rows: impl Iterator<Item = Vec<String>>, otherwise: &str) -> String {
    let mut rows = rows.peekable();
    if rows.peek().is_some() { table(labels, header, rows) } else { otherwise.into() }
}

pub(crate) fn state(golem: &Value) -> String {
    if golem["connected"] == true {
        "connected".into()
    } else {
        format!("last seen {}", said(&golem["seen_at"]))
    }
}

fn list(relay: &Relay, screen: Screen) -> anyhow::Result<()> {
    let page = relay.get("golems")?;
    let row = |golem: &Value| {
        let lethe = if golem["lethe"] == true { "yes" } else { "no" };
        vec![
            said(&golem["name"]),
            said(&golem["title"]),
            said(&golem["market"]),
            state(golem),
            lethe.into(),
            said(&golem["agent"]),
        ]
    };
    let header = ["Golem", "Strategy", "Market", "State", "Lethe", "Agent"];
    screen.show(&page, || {
        rows(
            5,
            &header,
            items(&page["golems"]).map(row),
            "None of your Golems has been here; `bardo styx join` lets one in.",
        )
    })
}

fn snapshot(Named { name, remote }: Named, out: Option<PathBuf>, screen: Screen) -> anyhow::Result<()> {
    let (relay, path) = (remote.relay()?, out.unwrap_or_else(|| format!("{name}.tar.gz").into()));
    let request = relay.as_owner(relay.site().get(&format!("/v1/styx/golems/{name}/snapshot")))?;
    let mut response = relay
        .site()
        .open(request.timeout(std::time::Duration::from_secs(600)))
        .context("cannot reach the relay")?;
    if !response.status().is_success() {
        return checked(Answer::read(response)?).map(drop);
    }
    super::write_new(&path, false, |file| std::io::copy(&mut response, file).map(drop))?;
    screen.show(&json!({ "path": path.to_string_lossy() }), || {
        format!("Wrote {}. Unpacked, it is a Golem's folder with no key in it.", typed(&path))
    })
}

fn serve(serve: &Serve, screen: Screen) -> anyhow::Result<()> {
    let (stop, service) = (stop_flag()?, Service::start(settings(serve)?, crate::screen::complain)?);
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
            Self::Forget(doomed) => doomed.erase(
                (Method::DELETE, ""),
                "its entries, listings and snapshot will be deleted from the relay.",
                screen,
            ),
            Self::Expel(doomed) => {
                let warning = "its key's passes will end, and all that the relay holds of every Golem with that key will be deleted.";
                doomed.erase((Method::POST, "/expel"), warning, screen)
            }
            Self::Keep(command) => command.run(
                (screen, "\nTell owners that any `expel` or `forget` since then must be given again."),
                settings,
                Service::back_up,
                Service::restore,
            ),
            Self::Serve(args) => serve(&args, screen),
        }
    }
}
