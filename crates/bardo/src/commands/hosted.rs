//! The commands that take a hosted Golem's name.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bardo_client::ComputeClient;
use bardo_compute_api::{ListedGolem, LogLine, Standing, parse_hosted_name};
use bardo_console::ConsoleUser;
use bardo_console::screen::{Screen, facts};
use bardo_deploy::{Deployment, DestroyedGolem, HostedGolem};
use bardo_user::{printable, shell_path};
use golem_core::format::duration;
use golem_defi::Strategy;
use golem_links::{describe_extension, time_left};
use golem_setup::strategy_text;
use serde_json::json;

use super::deploy::manage;
use super::hosted_status::refunds;
use super::remote_status::{alarm, alarm_in, from_afar};
use crate::args::{PayArgs, RemoteArgs};
use crate::error::BadInput;
use crate::output::{json_text, table_or};

#[derive(clap::Args)]
pub(crate) struct HostedArg {
    /// The hosted Golem, or the folder of one that you deployed yourself
    #[arg(value_parser = name_or_folder)]
    name: String,
    #[command(flatten)]
    remote: RemoteArgs,
}

fn name_or_folder(text: &str) -> Result<String, String> {
    match Deployment::open(text.as_ref()) {
        Ok(None) => parse_hosted_name(text),
        Ok(Some(_)) => Ok(text.into()),
        Err(error) => Err(error.to_string()),
    }
}

impl HostedArg {
    fn compute(&self) -> anyhow::Result<ComputeClient> {
        let help = |_| {
            BadInput(format!(
                "{0} is not hosted; edit its files there, and run `bardo upgrade {0}`",
                self.name
            ))
        };
        parse_hosted_name(&self.name).map_err(help)?;
        self.remote.compute()
    }

    fn deployment(&self) -> anyhow::Result<Option<Deployment>> {
        Ok(Deployment::open(self.name.as_ref())?)
    }
}

#[derive(clap::Args)]
pub(crate) struct List {
    /// Show those that have ended too
    #[arg(long, short)]
    all: bool,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl List {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let mut golems = self.remote.compute()?.golems()?;
        golems.retain(|golem| self.all || !golem.public.status.is_final() || unguarded(golem).is_some());
        let row = |listed: &ListedGolem| {
            let golem = &listed.public;
            let left = time_left(golem).map(duration).unwrap_or_default();
            vec![
                golem.name.to_string(),
                describe_listed(listed),
                golem.tier.to_string(),
                golem.region.to_string(),
                golem.ticks.to_string(),
                left,
            ]
        };
        let header = ["Name", "State", "Tier", "Region", "Ticks", "Time left"];
        let none = "You have no Golem running there. `bardo deploy` buys one, and --all shows those that have ended.";
        screen.show(&json!({ "golems": golems }), || {
            let alarms = golems.iter().filter_map(|golem| {
                Some(alarm(&format!("{}: {}", golem.public.name, unguarded(golem)?.verdict)))
            });
            String::from_iter(alarms) + &table_or(4, &header, golems.iter().map(row), none)
        })
    }
}

/// How it stands, if it has a position with no working stop.
fn unguarded(golem: &ListedGolem) -> Option<&Standing> {
    golem.standing.as_ref().filter(|standing| standing.is_unguarded)
}

/// Its machine's state, and then the Golem's own.
fn describe_listed(golem: &ListedGolem) -> String {
    let machine = &golem.public.status;
    match &golem.standing {
        Some(standing) if standing.is_unguarded => format!("{machine}, no working stop"),
        Some(standing) if !machine.is_final() => {
            format!("{machine}, {}", standing.condition.to_string().to_lowercase())
        }
        _ => machine.to_string(),
    }
}

#[derive(clap::Args)]
pub(crate) struct Logs {
    /// Keep printing new lines until it ends
    #[arg(long, short, conflicts_with = "json")]
    follow: bool,
    #[command(flatten)]
    golem: HostedArg,
}

fn render_log(lines: &[LogLine]) -> String {
    lines.iter().map(|line| format!("{}  {}\n", line.time, line.text)).collect()
}

impl Logs {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        if let Some(deployment) = self.golem.deployment()? {
            anyhow::ensure!(
                !self.follow,
                BadInput(
                    "--follow is for a hosted Golem; `bardo attach` follows this one through Styx".into()
                )
            );
            return manage::logs(&deployment, screen);
        }
        let (compute, name) = (self.golem.compute()?, &self.golem.name);
        if !self.follow {
            let lines = compute.logs(name, None)?;
            return screen.show(&json!({ "lines": lines }), || render_log(&lines));
        }
        let mut after = None;
        loop {
            // The status is read first, so that no line is missed between the last read and the end.
            let has_ended = compute.summary(name)?.status.is_final();
            let lines = compute.logs(name, after)?;
            match lines.last().and_then(|line| line.id.parse().ok()) {
                // The reader, such as `head`, has all that it wants.
                Some(_) if std::io::stdout().write_all(render_log(&lines).as_bytes()).is_err() => {
                    return Ok(());
                }
                Some(last) => after = Some(last),
                None if has_ended => return Ok(()),
                None => std::thread::sleep(Duration::from_secs(1)),
            }
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Extend {
    /// The hosted Golem
    #[arg(value_parser = parse_hosted_name)]
    name: String,
    /// How many hours to add
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=720))]
    hours: u64,
    /// Its golem.toml, for renewing its grant [default: the one that `bardo deploy` left]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pay: PayArgs,
}

impl Extend {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (compute, user) = (Arc::new(self.pay.remote.compute()?), ConsoleUser::shared(self.pay.yes));
        let golem = HostedGolem { compute, name: &self.name, config: self.config.as_deref(), user };
        let reply = golem.extend(self.hours, self.pay.max_price)?;
        screen.show(&reply, || describe_extension(&reply))
    }
}

#[derive(clap::Args)]
pub(crate) struct Push {
    #[command(flatten)]
    golem: HostedArg,
    /// Its new strategy
    #[arg(default_value = "STRATEGY.md")]
    strategy: PathBuf,
}

impl Push {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let text = strategy_text(&self.strategy)?;
        // This names the owner's own file in an error.
        Strategy::parse(&self.strategy.to_string_lossy(), &text, &[])?;
        let revised = self.golem.compute()?.set_strategy(&self.golem.name, &text)?;
        screen.show(&revised, || printable(&revised.message))
    }
}

#[derive(clap::Args)]
pub(crate) struct Destroy {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// A hosted Golem's golem.toml, for revoking its grant [default: the one that `bardo deploy` left]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    golem: HostedArg,
}

impl Destroy {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        if let Some(deployment) = self.golem.deployment()? {
            return manage::destroy(&deployment, self.yes, screen);
        }
        let (compute, name) = (Arc::new(self.golem.compute()?), &self.golem.name);
        let (config, user) = (self.config.as_deref(), ConsoleUser::shared(self.yes));
        let DestroyedGolem { detail: golem, grant } =
            HostedGolem { compute: compute.clone(), name, config, user }.destroy()?;
        let status = golem.golem.clone().unwrap_or_default();
        screen.print(&golem, || {
            let mut text = format!("{name} is {}.", golem.public.status);
            if golem.snapshot_at.is_some() {
                text += &format!(
                    " `bardo testament {name}{}` shows what it learned.",
                    self.golem.remote.flags_to_repeat(&compute)
                );
            }
            let mut lines = refunds(&golem);
            lines.extend(grant.map(|grant| ("Grant", grant)));
            lines.extend(
                from_afar(&status).into_iter().filter(|(label, _)| !status.is_null() && *label == "Holds"),
            );
            format!("{}{text}\n{}", alarm_in(&status), facts(lines))
        })?;
        // A strategy that never sells was meant to leave its tokens.
        let is_unsold =
            status["unguarded"] == true && !status["live"].is_null() && status["has_stop"] != false;
        anyhow::ensure!(
            !is_unsold,
            "{name} has ended with {}, and its stops no longer work. To sell now: `bardo exit {name}`",
            json_text(&status["position"])
        );
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Testament {
    /// Write its last snapshot to this .tar.gz file instead
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    #[command(flatten)]
    golem: HostedArg,
}

impl Testament {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (compute, name) = (self.golem.compute()?, &self.golem.name);
        let Some(path) = &self.snapshot else {
            let testament = compute.testament(name)?;
            return screen.show(&testament, || printable(&testament.text));
        };
        let mut snapshot = compute.snapshot(name)?;
        super::write_new(path, false, |file| std::io::copy(&mut snapshot, file).map(drop))?;
        screen.show(&json!({ "path": path.to_string_lossy() }), || {
            format!(
                "Wrote {}. Unpacked, it is a folder that `bardo status` and `bardo export` read.",
                shell_path(path)
            )
        })
    }
}
