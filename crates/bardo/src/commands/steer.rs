//! The commands that take a Golem's folder: `status`, the owner's requests, `replay` and `export`.

use std::io::Write;
use std::path::PathBuf;

use golem_core::format::{count, duration, money, number, percent};
use golem_runtime::{Audit, Request, Status, write_ledger};
use serde_json::json;

use crate::screen::{Screen, facts, heading, typed};
use crate::summary::{simulated_label, toned};

#[derive(clap::Args)]
pub(crate) struct Folder {
    /// The Golem's folder
    #[arg(value_name = "DIR")]
    path: PathBuf,
}

impl Folder {
    pub(crate) fn request(self, request: Request, screen: Screen) -> anyhow::Result<()> {
        let reply = request.send(&self.path)?;
        let idle = !reply.running && Status::read(&self.path)?.golem.is_some();
        screen.show(&reply, || {
            reply.message.clone()
                + if idle { "\nIt is not running: `bardo run` carries on from here." } else { "" }
        })
    }

    pub(crate) fn status(self, screen: Screen) -> anyhow::Result<()> {
        let status = Status::read(&self.path)?;
        screen.show(&status, || {
            let summary = &status.summary;
            let price = status.price.map_or(String::new(), |price| format!(" at {}", number(price.to_f64())));
            let in_flight = if status.order_in_flight { "; an order is in flight" } else { "" };
            let [own, hold] =
                [summary.final_equity, summary.hold_equity].map(|equity| toned(summary.change(equity)));
            let lines = [
                ("State", state(&status)),
                (
                    "As of",
                    format!("{} UTC, after {}", status.time.minute(), count(summary.bars as u64, "tick")),
                ),
                ("Equity", format!("{} ({own}); holding would be {hold}", money(summary.final_equity))),
                ("Holds", format!("{}{price}, and {}{in_flight}", money(status.held), money(status.cash))),
                (
                    "Trading",
                    format!("{}, {} of costs", count(summary.trades, "fill"), money(summary.costs.total())),
                ),
            ];
            let life = status.golem.map(|golem| {
                let [economic, epistemic, age] =
                    [golem.clocks.economic, golem.clocks.epistemic, golem.clocks.stochastic].map(percent);
                let clocks = format!("credit {economic}, forecasts {epistemic}, age {age}");
                let (generation, lived, vitality) =
                    (golem.generation, duration(golem.age), percent(golem.vitality));
                (
                    "Life",
                    format!(
                        "generation {generation}, {lived} old; {}, vitality {vitality} ({clocks})",
                        golem.phase
                    ),
                )
            });
            let title = heading(format_args!("{}: {} on paper", status.title, summary.market));
            title + &simulated_label(summary.simulated) + &facts(lines.into_iter().chain(life))
        })
    }

    pub(crate) fn replay(self, screen: Screen) -> anyhow::Result<()> {
        let audit = Audit::run(&self.path)?;
        screen.show(&audit, || {
            let (inputs, fills) = (count(audit.inputs, "input"), count(audit.summary.trades, "fill"));
            format!("Replayed {inputs} from the first. Every order and {fills} came out as recorded.\nDecision hash {}", audit.summary.decision_hash)
        })
    }
}

fn state(status: &Status) -> String {
    let host = if status.running { "running" } else { "not running" };
    let Some(golem) = status.golem else {
        let cause = status.summary.lives.last().and_then(|life| life.cause);
        return cause.map_or("not born yet".into(), |cause| format!("dead: {cause}"));
    };
    let troubles = [(golem.dying, "dying"), (golem.paused, "paused"), (golem.halted, "stopped by a limit")];
    [host]
        .into_iter()
        .chain(troubles.into_iter().filter(|&(is, _)| is).map(|(_, word)| word))
        .collect::<Vec<_>>()
        .join(", ")
}

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    folder: Folder,
    /// The CSV file to write
    #[arg(long, value_name = "FILE", default_value = "ledger.csv")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Export {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let mut ledger = Vec::new();
        let rows = write_ledger(&self.folder.path, &mut ledger)?;
        super::write_new(&self.out, self.force, |file| file.write_all(&ledger))?;
        screen.show(&json!({ "path": self.out.to_string_lossy(), "rows": rows }), || {
            format!("Wrote {} to {}.", count(rows, "row"), typed(&self.out))
        })
    }
}
