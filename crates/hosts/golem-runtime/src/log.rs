//! Puts what a running Golem does into words.

use golem_core::Untrusted;
use golem_core::format::{dollars, money, number};
use golem_defi::{Receipt, Trading};
use golem_dreams::Verdict;
use golem_grimoire::Change;
use golem_heartbeat::Event;
use golem_results::Trade;

use crate::{Extension, ExtensionError, News};

/// An extension that gives a function each line of a log, under its label: `note`, `alert`, or an event's time.
pub struct Log<F> {
    write: F,
    tells_events: bool,
    /// An order that fails on every tick for one reason is told of once.
    last_failure: Option<Untrusted>,
}

impl<F: FnMut(&str, &str)> Log<F> {
    /// Without `tells_events` it leaves out trades and deaths, which an unpaced replay has too many of.
    pub fn new(tells_events: bool, write: F) -> Self {
        Self { write, tells_events, last_failure: None }
    }
}

impl<F: FnMut(&str, &str)> Extension for Log<F> {
    fn name(&self) -> &str {
        "log"
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        match news {
            News::Notice(notice) => (self.write)("note", notice),
            News::Alert(alert) => (self.write)("alert", alert),
            News::Event { event: Event::Burning(spent, cap), .. } => {
                let [spent, cap] = [*spent, *cap].map(dollars);
                (self.write)(
                    "alert",
                    &format!(
                        "models have cost {spent} today, of an inference.daily_cap of {cap}; the rules need none"
                    ),
                );
            }
            News::Event { time, event, trading } if self.tells_events => {
                self.words(event, trading).inspect(|line| (self.write)(&time.to_string(), line));
            }
            _ => {}
        }
        Ok(())
    }
}

impl<F> Log<F> {
    fn words(&mut self, event: &Event<Trading>, trading: &Trading) -> Option<String> {
        let name = |rule: usize| trading.strategy().rules()[rule].name();
        Some(match event {
            Event::Born { generation } => format!("generation {generation} is born"),
            Event::Settled { by, receipt: Receipt::Move(moved), .. } => {
                self.last_failure = None;
                format!("{moved} ({})", Trade::rule(*by, trading.strategy()))
            }
            Event::Settled { by, receipt: Receipt::Fill(fill), .. } => {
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
            Event::Advised(Ok(advice)) => {
                format!("its model proposes to {}: “{}”", advice.proposal(), advice.reason)
            }
            Event::Advised(Err(cause)) => format!("its model was asked in vain: {cause}"),
            Event::Curated(Change::Learned(lesson)) => format!("it learns: {}", lesson.text),
            Event::Curated(Change::Refuted(lesson)) => format!("this has proved false: {}", lesson.text),
            Event::Playbook(Verdict::Held(play)) => format!("a dream has held: {}", play.text),
            Event::Playbook(Verdict::Retracted(play)) => format!("this leaves the playbook: {}", play.text),
            Event::PhaseChanged(phase) => format!("its phase is {phase}"),
            Event::Died(dead) => format!("generation {} dies: {}", dead.generation, dead.cause),
            _ => return None,
        })
    }
}
