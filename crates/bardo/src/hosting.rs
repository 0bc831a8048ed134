//! Runs a Golem in this process, for `bardo run` and for `golem`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use golem_core::format::{money, number};
use golem_defi::Override;
use golem_heartbeat::Event;
use golem_results::Trade;
use golem_runtime::{Ending, Extension, ExtensionError, Host, News, Plan, StrategyFile};
use signal_hook::consts::TERM_SIGNALS;

use crate::config::Config;
use crate::inputs::{BadInput, ReadArgs};
use crate::screen::{self, Screen, typed};
use crate::summary;

pub(crate) struct Hosting<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) config: Config,
    /// The strategy's overrides.
    pub(crate) overrides: Vec<Override>,
    pub(crate) read: &'a ReadArgs,
    pub(crate) rules_only: Option<bool>,
    pub(crate) ticks: Option<u64>,
}

impl Hosting<'_> {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        // Before any reading, so that a signal during a slow start is not fatal. A second one is.
        let stop = Arc::new(AtomicBool::new(false));
        for &signal in TERM_SIGNALS {
            signal_hook::flag::register_conditional_shutdown(signal, 1, stop.clone())?;
            signal_hook::flag::register(signal, stop.clone())?;
        }
        let file = StrategyFile::new(
            self.config.strategy.unwrap_or_else(|| PathBuf::from("STRATEGY.md")),
            self.overrides,
        );
        let strategy = file.load()?;
        strategy.warnings().iter().for_each(screen::warn);
        let replay = self.config.replay.ok_or_else(|| {
            BadInput("there is nothing to trade on: give --replay FILE, or replay.file in golem.toml. Bardo cannot reach a chain".into())
        })?;
        let series = self.read.read(&replay)?;

        let mut plan = Plan::new(self.folder, strategy.clone(), &series);
        (plan.watch, plan.seed, plan.rules_only) = (Some(file), self.config.seed, self.rules_only);
        (plan.ticks, plan.pace, plan.stop) = (self.ticks, self.config.pace.unwrap_or_default(), stop);
        let log = Log { tells_events: !plan.pace.is_zero() };
        let outcome = Host::start(plan, vec![Box::new(log)])?.run()?;

        let folder = typed(self.folder);
        let next = match outcome.ending {
            Ending::HistoryEnded => {
                "the history has ended; run it again with a longer file to carry on".into()
            }
            Ending::Dead => format!("the Golem is dead; `bardo succeed {folder}` starts its successor"),
            _ => "stopped, not dead; run the same command to carry on".into(),
        };
        let next = vec![("Trades", typed(&self.folder.join("trades.csv"))), ("Paper run", next)];
        screen.show(&outcome.summary, || summary::render(&strategy, &outcome.summary, next))
    }
}

/// Tells the owner on standard error. An unpaced replay would bury them in events, so it gives only notices.
struct Log {
    tells_events: bool,
}

impl Extension for Log {
    fn name(&self) -> &str {
        "log"
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        match news {
            News::Notice(notice) => screen::note(notice),
            News::Event { time, event, trading } if self.tells_events => {
                let line = match event {
                    Event::Born { generation } => format!("generation {generation} is born"),
                    Event::Settled { by, receipt: fill, .. } => {
                        let rule = Trade::new(time, *by, *fill, trading.strategy()).rule;
                        format!(
                            "{} {} at {} ({rule})",
                            fill.side,
                            money(fill.quantity()),
                            number(fill.price.to_f64())
                        )
                    }
                    Event::Failed { reason, .. } => format!("an order did not fill: {reason}"),
                    Event::GateChanged { rule, open } => {
                        format!(
                            "the gate of rule “{}” {}",
                            trading.strategy().rules()[*rule].name(),
                            if *open { "opens" } else { "closes" }
                        )
                    }
                    Event::PhaseChanged(phase) => format!("its phase is {phase}"),
                    Event::Died(dead) => format!("generation {} dies: {}", dead.generation, dead.cause),
                    _ => return Ok(()),
                };
                screen::tell(time.minute(), line);
            }
            _ => {}
        }
        Ok(())
    }
}
