//! Puts what a running Golem does into words.

use golem_core::format::dollars;
use golem_heartbeat::Event;
use golem_scene::Narrator;

use crate::extension::{Extension, ExtensionError, News};

/// An extension that gives a function each line of a log, under its label: `note`, `alert`, or an event's time.
pub struct Log<F> {
    write: F,
    tells_events: bool,
    narrator: Narrator,
}

impl<F: FnMut(&str, &str)> Log<F> {
    /// Without `tells_events` it leaves out trades and deaths, which an unpaced replay has too many of.
    pub fn new(tells_events: bool, write: F) -> Self {
        Self { write, tells_events, narrator: Narrator::default() }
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
            News::Fact { time, fact } if self.tells_events => {
                self.narrator.tell(fact).inspect(|(_, line)| (self.write)(&time.to_string(), line));
            }
            _ => {}
        }
        Ok(())
    }
}
