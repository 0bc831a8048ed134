//! Tells the owner what a running Golem does, on standard error.

use console::style;
use golem_core::Untrusted;
use golem_core::format::{money, number};
use golem_defi::Trading;
use golem_heartbeat::Event;
use golem_results::Trade;
use golem_runtime::{Extension, ExtensionError, News};

use crate::screen;

pub(crate) struct Log {
    /// An unpaced replay would bury the owner in events.
    tells_events: bool,
    /// An order that fails on every tick for one reason is told of once.
    last_failure: Option<Untrusted>,
}

impl Log {
    pub(crate) fn new(tells_events: bool) -> Self {
        Self { tells_events, last_failure: None }
    }
}

impl Extension for Log {
    fn name(&self) -> &str {
        "log"
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        match news {
            News::Notice(notice) => screen::note(notice),
            News::Alert(alert) => screen::tell(style("alert").for_stderr().yellow().bold(), alert),
            News::Event { time, event, trading } if self.tells_events => {
                self.words(event, trading).inspect(|line| screen::tell(time, line));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Log {
    fn words(&mut self, event: &Event<Trading>, trading: &Trading) -> Option<String> {
        let name = |rule: usize| trading.strategy().rules()[rule].name();
        Some(match event {
            Event::Born { generation } => format!("generation {generation} is born"),
            Event::Settled { by, receipt: fill, .. } => {
                self.last_failure = None;
                let (quantity, price) = (money(fill.quantity()), number(fill.price.to_f64()));
                format!("{} {quantity} at {price} ({})", fill.side, Trade::rule(*by, trading.strategy()))
            }
            Event::Failed { reason, .. }
                if self.last_failure.replace(reason.clone()).as_ref() != Some(reason) =>
            {
                format!("an order did not fill: {reason}")
            }
            Event::Revised { kept } if kept.contains(&None) => {
                let fresh = (0..kept.len())
                    .filter(|&rule| kept[rule].is_none())
                    .map(|rule| format!("“{}”", name(rule)));
                format!("new or changed, with no record yet: {}", fresh.collect::<Vec<_>>().join(", "))
            }
            Event::GateChanged { rule, open } => {
                format!("the gate of rule “{}” {}", name(*rule), if *open { "opens" } else { "closes" })
            }
            Event::PhaseChanged(phase) => format!("its phase is {phase}"),
            Event::Died(dead) => format!("generation {} dies: {}", dead.generation, dead.cause),
            _ => return None,
        })
    }
}
