//! Delivers alerts to one receiver, in order, on a thread of its own.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{sleep, spawn};
use std::time::Duration;

use bardo_http::{Answer, Unanswered};

use super::Alert;

const MAX_WAITING: usize = 500;
const LONGEST_WAIT: u64 = 60;

/// An outage is waited out, however long. What the receiver refuses is given up.
pub(super) fn start(
    name: &'static str,
    pace: Duration,
    warn: fn(&str),
    send: impl Fn(&Alert) -> Result<Answer, Unanswered> + Send + 'static,
) -> SyncSender<Alert> {
    let (queue, alerts) = sync_channel::<Alert>(MAX_WAITING);
    let deliver = move |alert: Alert| {
        for tries in 0u32.. {
            // A receiver's own words are left out, since they may repeat a secret URL.
            let (cause, asked) = match send(&alert) {
                Ok(answer) if answer.is_ok() => break,
                Ok(answer) if !matches!(answer.status, 408 | 429 | 500..) => {
                    warn(&format!("{name} refused this with status {}: {}", answer.status, alert.text));
                    break;
                }
                Ok(answer) => {
                    let header = answer.header("retry-after").and_then(|wait| wait.parse().ok());
                    (
                        format!("status {}", answer.status),
                        answer.json["parameters"]["retry_after"].as_u64().or(header),
                    )
                }
                Err(error) => (error.cause, None),
            };
            if tries == 0 {
                warn(&format!("{name} has not taken an alert, which is sent again: {cause}"));
            }
            sleep(Duration::from_secs(
                asked.map_or(2u64.saturating_pow(tries).min(LONGEST_WAIT), |wait| wait.clamp(1, 3_600)),
            ));
        }
        sleep(pace);
    };
    spawn(move || alerts.into_iter().for_each(deliver));
    queue
}
