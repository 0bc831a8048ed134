//! The alerts that wait for one receiver, in order.

use std::collections::VecDeque;

use golem_alerts::Alert;
use golem_core::format::count;

const MAX_WAITING: usize = 500;
/// The kinds that ask nothing of the owner. When too many alerts wait, the oldest of these make room.
const ROUTINE: [&str; 5] = ["trade", "phase", "birth", "status", "resolved"];

#[derive(Default)]
pub(super) struct Backlog {
    waiting: VecDeque<Alert>,
    /// How many have made room since that was last said.
    left_out: u64,
}

impl Backlog {
    pub(super) fn push(&mut self, alert: Alert) {
        if self.waiting.len() == MAX_WAITING {
            let routine = self.waiting.iter().position(|alert| ROUTINE.contains(&alert.kind));
            self.waiting.remove(routine.unwrap_or(0));
            self.left_out += 1;
        }
        self.waiting.push_back(alert);
    }

    /// The next to send, and the id from which alerts are still to be sent once it has been.
    pub(super) fn pop(&mut self) -> Option<(Alert, u64)> {
        if self.left_out == 0 {
            return self.waiting.pop_front().map(|alert| (alert.clone(), alert.id + 1));
        }
        let (next, left_out) = (self.waiting.front()?, count(std::mem::take(&mut self.left_out), "alert"));
        let text =
            format!("too many alerts waited, so this leaves out {left_out}; its trades.csv has every trade");
        Some((Alert { kind: "gap", text, ..next.clone() }, next.id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_trades_does_not_push_out_an_alert() {
        let mut backlog = Backlog::default();
        for id in 0..600 {
            let kind = if id == 1 { "alert" } else { "trade" };
            backlog.push(Alert { id, ..Alert::new("g", kind, golem_core::Timestamp::default(), "") });
        }
        let sent = Vec::from_iter(std::iter::from_fn(|| backlog.pop()).map(|(alert, _)| alert));
        assert!(sent[0].text.contains("100 alerts") && sent[1].kind == "alert", "{:?}", &sent[..2]);
        assert_eq!((sent.len(), sent[2].id, sent[500].id), (501, 101, 599));
    }
}
