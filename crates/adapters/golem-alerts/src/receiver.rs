//! Where alerts go, and trying again until one has arrived.

use std::time::Duration;

use golem_core::Secret;

use crate::alert::Alert;
use crate::error::SendError;
use crate::telegram::TelegramChat;
use crate::webhook::Webhook;

const LONGEST_WAIT_SECONDS: u64 = 60;
const LONGEST_ASKED_WAIT_SECONDS: u64 = 3_600;
/// A webhook that answers with one of these will never take that alert, though it may take the next.
const REFUSALS: [u16; 3] = [400, 413, 422];

/// Where alerts go.
#[derive(Clone)]
pub enum Receiver {
    /// A URL that is posted each alert as JSON.
    Webhook(Webhook),
    /// A chat on Telegram.
    Telegram(TelegramChat),
}

impl Receiver {
    /// The environment variable that holds a webhook's URL by default.
    pub const WEBHOOK_VARIABLE: &str = "BARDO_WEBHOOK";

    /// It fails if this is no URL. Nothing is sent yet.
    pub fn webhook(url: &Secret) -> Result<Self, SendError> {
        Webhook::new(url).map(Self::Webhook).map_err(|error| SendError::Input(error.cause))
    }

    /// A stranger's webhook, which is sent nothing while its URL leads anywhere but to the public internet.
    pub fn public_webhook(url: &Secret) -> Self {
        Self::Webhook(Webhook::public(url))
    }

    /// What a message calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Webhook(_) => "the webhook",
            Self::Telegram(_) => "Telegram",
        }
    }

    /// Tries once.
    pub fn send(&self, alert: &Alert) -> Result<(), SendError> {
        let answer = match self {
            Self::Webhook(webhook) => {
                webhook.post(alert).map_err(|error| SendError::Unanswered(error.cause))?
            }
            Self::Telegram(chat) => chat.say(alert)?,
        };
        if answer.is_ok() {
            return Ok(());
        }
        let header = answer.header("retry-after").and_then(|wait| wait.parse().ok());
        // Telegram says it among its parameters, and Discord at the top, with a fraction.
        let in_body =
            answer.json["parameters"]["retry_after"].as_f64().or(answer.json["retry_after"].as_f64());
        let asked = in_body.or(header).map(|seconds| seconds.ceil() as u64);
        let asked = asked.map(|seconds| Duration::from_secs(seconds.clamp(1, LONGEST_ASKED_WAIT_SECONDS)));
        Err(SendError::Status(answer.status, asked))
    }

    /// Tries until the alert has arrived or has been refused for good, and returns true. An outage or a wrong address is
    /// waited out, however long. `wait` is given each pause, and returns false to give up.
    pub fn deliver(
        &self,
        alert: &Alert,
        warn: &dyn Fn(&str),
        mut wait: impl FnMut(Duration) -> bool,
    ) -> bool {
        let (name, mut tries) = (self.name(), 0);
        while let Err(error) = self.send(alert) {
            let asked = match error {
                SendError::Status(status, _)
                    if REFUSALS.contains(&status) && matches!(self, Self::Webhook(_)) =>
                {
                    warn(&format!("{name} refused this with status {status}: {}", alert.text));
                    break;
                }
                SendError::Status(_, asked) => asked,
                SendError::Input(_) | SendError::Unanswered(_) => None,
            };
            if tries == 0 {
                warn(&format!("{name} has not taken an alert, which is sent again: {error}"));
            }
            let backoff = Duration::from_secs(2u64.saturating_pow(tries).min(LONGEST_WAIT_SECONDS));
            if !wait(asked.unwrap_or(backoff)) {
                return false;
            }
            tries = tries.saturating_add(1);
        }
        true
    }

    /// The least time between two alerts.
    pub fn pace(&self) -> Duration {
        match self {
            Self::Webhook(_) => Duration::ZERO,
            Self::Telegram(chat) => chat.pace(),
        }
    }
}
