//! The commands that take a hosted Golem's name.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use bardo_http::{Answer, Method};
use console::style;
use golem_core::Timestamp;
use golem_core::format::{change, count, duration, grouped, percent};
use golem_defi::Strategy;
use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use crate::commands::deploy::Deployment;
use crate::paying::{Order, PayArgs};
use crate::remote::{self, Remote, RemoteArgs, checked, said, said_at_length};
use crate::screen::{self, Screen, facts, heading, table, typed};

pub(crate) fn is_final(golem: &Value) -> bool {
    matches!(golem["status"].as_str(), Some("expired" | "destroyed" | "failed" | "lost"))
}

fn expiry(golem: &Value) -> Option<Timestamp> {
    golem["expires_at"].as_str()?.parse().ok()
}

fn left(golem: &Value) -> Option<String> {
    expiry(golem)
        .map(|ends| ends - SystemClock.now())
        .filter(|left| left.seconds() > 0 && !is_final(golem))
        .map(duration)
}

pub(crate) fn time_left(golem: &Value) -> Option<String> {
    Some(format!("{}, until {} UTC", left(golem)?, expiry(golem)?.minute()))
}

pub(crate) fn refunds(detail: &Value) -> Vec<(&'static str, String)> {
    let refund = |payment: &Value| {
        let sent = payment["refund_transaction"]
            .as_str()
            .map_or("on its way".into(), |_| format!("sent in {}", said(&payment["refund_transaction"])));
        ("Refund", format!("{} USDC to {}, {sent}", said(&payment["refunded"]), said(&payment["payer"])))
    };
    detail["payments"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|payment| payment["refunded"] != "0")
        .map(refund)
        .collect()
}

/// The lines that come from the Golem's own report.
fn trading(golem: &Value) -> Option<Vec<(&'static str, String)>> {
    let (summary, number) = (&golem["summary"], |value: &Value| value.as_str()?.parse::<f64>().ok());
    let (equity, capital, held) =
        (number(&summary["final_equity"])?, number(&summary["capital"])?, number(&golem["held"])?);
    let [own, hold] = [equity - number(&summary["deposits"])?, number(&summary["hold_equity"])?]
        .map(|equity| change(equity / capital - 1.0));
    let how = if golem["live"].is_null() { "on paper" } else { "live" };
    let mut lines = vec![
        ("Strategy", format!("{}, {how}", said(&golem["title"]))),
        ("Equity", format!("{} USDC ({own}); holding would be {hold}", grouped(equity, 2))),
        (
            "Holds",
            format!(
                "{} ETH and {} USDC, after {}",
                grouped(held, 4),
                grouped(number(&golem["cash"])?, 2),
                count(summary["trades"].as_u64()?, "fill")
            ),
        ),
    ];
    let (life, paused) = (&golem["golem"], if golem["golem"]["paused"] == true { ", paused" } else { "" });
    lines.extend(life["vitality"].as_f64().map(|vitality| {
        (
            "Life",
            format!(
                "generation {}, {}, vitality {}{paused}",
                said(&life["generation"]),
                said(&life["phase"]),
                percent(vitality)
            ),
        )
    }));
    lines.extend(
        golem["alerts"].as_array()?.iter().map(|alert| ("Alert", style(said(alert)).yellow().to_string())),
    );
    Some(lines)
}

/// Without the owner's key, it shows what anyone may see.
pub(crate) fn status(remote: &Remote, name: &str, screen: Screen) -> anyhow::Result<()> {
    let path = format!("/v1/machines/{name}");
    let own = remote
        .key()
        .ok()
        .map(|_| remote.as_owner(remote.site.get(&path)))
        .transpose()?
        .map(|request| remote.site.send(request))
        .transpose()?;
    let golem = own
        .filter(|answer| answer.status != 403)
        .map_or_else(|| remote.send(remote.site.get(&format!("{path}/status"))), checked)?;
    screen.show(&golem, || {
        let reason =
            golem["reason"].as_str().map_or(String::new(), |_| format!(": {}", said(&golem["reason"])));
        let silent = if golem["is_silent"] == true { "; its machine is not answering" } else { "" };
        let awaits = if golem["key"].is_string() && golem["has_grant"] == false && !is_final(&golem) {
            "; it waits for your grant"
        } else {
            ""
        };
        let mut lines = vec![
            ("State", format!("{}{reason}{silent}{awaits}", said(&golem["status"]))),
            (
                "Machine",
                format!(
                    "{} in {}, after {}",
                    said(&golem["tier"]),
                    said(&golem["region"]),
                    count(golem["ticks"].as_u64().unwrap_or(0), "tick")
                ),
            ),
        ];
        lines.extend(time_left(&golem).map(|left| ("Time left", left)));
        lines.extend(trading(&golem["golem"]).into_iter().flatten());
        lines.extend(golem["key"].as_str().map(|_| ("Key", said(&golem["key"]))));
        lines.extend(refunds(&golem));
        heading(name) + &facts(lines)
    })
}

pub(crate) fn send_command(remote: &Remote, name: &str, command: &str) -> anyhow::Result<Value> {
    remote.tell(Method::POST, &format!("/v1/machines/{name}/commands"), &json!({ "command": command }))
}

pub(crate) fn send_steer(remote: &Remote, name: &str, steer: &golem_context::Steer) -> anyhow::Result<Value> {
    let body = json!({ "command": "steer", "words": steer.text, "severity": steer.severity, "seconds": steer.window.seconds() });
    remote.tell(Method::POST, &format!("/v1/machines/{name}/commands"), &body)
}

pub(crate) fn command(remote: &Remote, name: &str, command: &str, screen: Screen) -> anyhow::Result<()> {
    let reply = send_command(remote, name, command)?;
    screen.show(&reply, || said(&reply["message"]))
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The hosted Golem, or the folder of one that you deployed yourself
    #[arg(value_parser = name_or_folder)]
    name: String,
    #[command(flatten)]
    remote: RemoteArgs,
}

fn name_or_folder(text: &str) -> Result<String, String> {
    match Deployment::open(text.as_ref()) {
        Ok(None) => remote::name(text),
        found => found.map(|_| text.into()).map_err(|error| error.to_string()),
    }
}

impl Named {
    fn connect(&self) -> anyhow::Result<Remote> {
        let help = |_| {
            crate::inputs::BadInput(format!(
                "{0} is not hosted; edit its files there, and run `bardo upgrade {0}`",
                self.name
            ))
        };
        remote::name(&self.name).map_err(help)?;
        self.remote.connect()
    }

    fn path(&self, rest: &str) -> String {
        format!("/v1/machines/{}{rest}", self.name)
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
        let (remote, mut golems, mut after) = (self.remote.connect()?, Vec::new(), Some(String::new()));
        while let Some(last) = after {
            let page = remote.get(&format!("/v1/machines?after={last}"))?;
            golems.extend(
                page["golems"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|golem| self.all || !is_final(golem))
                    .cloned(),
            );
            after =
                page["next"].as_str().and_then(|next| remote::name(next).ok()).filter(|next| *next != last);
        }
        screen.show(&json!({ "golems": golems }), || {
            let row = |golem: &Value| ["name", "status", "tier", "region", "ticks"].map(|field| said(&golem[field])).into_iter().chain([left(golem).unwrap_or_default()]).collect();
            match golems.is_empty() {
                true => "You have no Golem running there. `bardo deploy` buys one, and --all shows those that have ended.".into(),
                false => table(4, &["Name", "State", "Tier", "Region", "Ticks", "Time left"], golems.iter().map(row)),
            }
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Logs {
    /// Keep printing new lines until it ends
    #[arg(long, short, conflicts_with = "json")]
    follow: bool,
    #[command(flatten)]
    golem: Named,
}

impl Logs {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        if let Some(deployment) = Deployment::open(self.golem.name.as_ref())? {
            anyhow::ensure!(
                !self.follow,
                crate::inputs::BadInput(
                    "--follow is for a hosted Golem; `bardo attach` follows this one through Styx".into()
                )
            );
            return deployment.logs(screen);
        }
        let (remote, mut query) = (self.golem.connect()?, String::new());
        let words = |lines: &Value| {
            lines
                .as_array()
                .into_iter()
                .flatten()
                .map(|line| format!("{}  {}\n", said(&line["time"]), said(&line["text"])))
                .collect::<String>()
        };
        loop {
            let is_over =
                self.follow && is_final(&remote.send(remote.site.get(&self.golem.path("/status")))?);
            let lines = remote.get(&self.golem.path(&format!("/logs{query}")))?;
            if !self.follow {
                return screen.show(&json!({ "lines": lines }), || words(&lines));
            }
            match lines.as_array().and_then(|lines| lines.last()?["id"].as_str()?.parse::<i64>().ok()) {
                Some(_) if std::io::stdout().write_all(words(&lines).as_bytes()).is_err() => return Ok(()),
                Some(last) => query = format!("?after={last}"),
                None if is_over => return Ok(()),
                None => std::thread::sleep(Duration::from_secs(1)),
            }
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Extend {
    /// The hosted Golem
    #[arg(value_parser = remote::name)]
    name: String,
    /// How many hours to add
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=720))]
    hours: u64,
    #[command(flatten)]
    pay: PayArgs,
}

impl Extend {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (done, words) = extend(&self.pay.remote.connect()?, &self.pay, &self.name, self.hours)?;
        screen.show(&done, || words)
    }
}

/// Returns the service's answer, and the same in words.
pub(crate) fn extend(
    remote: &Remote,
    pay: &PayArgs,
    name: &str,
    hours: u64,
) -> anyhow::Result<(Value, String)> {
    let path = format!("/v1/machines/{name}/extend");
    let order = Order {
        bearer: None,
        remote,
        path: &path,
        body: json!({ "hours": hours }),
        is_pending: |answer| answer.status == 202,
    };
    let done = pay.pay(&order, &format!("Extending {name}"), vec![("Time", count(hours, "hour"))])?;
    let words = format!("Extended. It has {}.", time_left(&done).unwrap_or_else(|| "more time".into()));
    Ok((done, words))
}

#[derive(clap::Args)]
pub(crate) struct Push {
    #[command(flatten)]
    golem: Named,
    /// Its new strategy
    #[arg(default_value = "STRATEGY.md")]
    strategy: PathBuf,
}

pub(crate) fn strategy_text(path: &std::path::Path) -> anyhow::Result<String> {
    Ok(golem_core::text::decode(&golem_market_data::read_limited(path, Strategy::MAX_BYTES)?).into())
}

impl Push {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let text = strategy_text(&self.strategy)?;
        Strategy::parse(&self.strategy.to_string_lossy(), &text, &[])?
            .warnings()
            .iter()
            .for_each(screen::warn);
        let body = json!({ "text": text });
        let detail = self.golem.connect()?.tell(Method::PUT, &self.golem.path("/strategy"), &body)?;
        screen.show(&detail, || match detail["status"] == "dead" {
            true => "Sent. The Golem is dead, and its heir will run it.".into(),
            false => "Sent. Its log shows it being taken up.".into(),
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Destroy {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    golem: Named,
}

impl Destroy {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        if let Some(deployment) = Deployment::open(self.golem.name.as_ref())? {
            return deployment.destroy(&self.golem.remote.owner(self.yes), screen);
        }
        let (remote, name) = (self.golem.connect()?, &self.golem.name);
        let detail = remote.get(&self.golem.path(""))?;
        if !is_final(&detail) {
            let time = left(&detail)
                .map_or("it has not started, so its payment is refunded".into(), |left| {
                    format!("it has {left} left, which are not refunded")
                });
            let position = format!(
                "it settles as life.on_death says; to sell whatever that is, run `bardo dissolve {name}` first"
            );
            self.golem.remote.owner(self.yes).consent(
                &(heading(format_args!("Destroying {name}"))
                    + &facts([("Time", time), ("Position", position)])),
            )?;
            remote.tell(Method::DELETE, &self.golem.path(""), &Value::Null)?;
        }
        let detail = remote.follow(name, is_final)?;
        let testament = if detail["snapshot_at"].is_null() {
            String::new()
        } else {
            format!(" `bardo testament {name}{}` shows what it learned.", self.golem.remote.again(&remote))
        };
        screen.show(&detail, || {
            let grant = (detail["has_grant"] == true).then(|| {
                (
                    "Grant",
                    format!(
                        "it stands until it ends, unless you run `bardo revoke --config {name}/golem.toml`"
                    ),
                )
            });
            format!(
                "{name} is {}.{testament}\n{}",
                said(&detail["status"]),
                facts(refunds(&detail).into_iter().chain(grant))
            )
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Testament {
    /// Write its last snapshot to this .tar.gz file instead
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    #[command(flatten)]
    golem: Named,
}

impl Testament {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let remote = self.golem.connect()?;
        let Some(path) = &self.snapshot else {
            let testament = remote.get(&self.golem.path("/testament"))?;
            return screen.show(&testament, || said_at_length(testament["text"].as_str().unwrap_or("")));
        };
        let mut response =
            remote.site.open(remote.as_owner(remote.site.get(&self.golem.path("/snapshot")))?)?;
        if !response.status().is_success() {
            return checked(Answer::read(response)?).map(drop);
        }
        super::write_new(path, false, |file| std::io::copy(&mut response, file).map(drop))?;
        screen.show(&json!({ "path": path.to_string_lossy() }), || {
            format!(
                "Wrote {}. Unpacked, it is a folder that `bardo status` and `bardo export` read.",
                typed(path)
            )
        })
    }
}
