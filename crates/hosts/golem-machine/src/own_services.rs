//! An owner's own model and receivers of alerts, as the control plane gives them to a machine. They hold secrets, so a
//! machine keeps them in memory alone.

use golem_alerts::{Receiver, SendError, TelegramChat};
use golem_context::Prices;
use golem_core::format::dollars;
use serde::{Deserialize, Serialize};

/// How to reach an owner's model.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelAccess {
    /// Its API, as `inference.preset` names it.
    pub preset: String,
    /// Its base URL, which is one of the operator's choosing.
    pub url: String,
    /// Its name.
    pub model: String,
    /// The owner's API key.
    pub key: Option<String>,
    /// What its tokens cost.
    pub prices: Prices,
    /// The most in a day, in millionths of a dollar.
    pub daily_cap: u64,
    /// The longest that an answer may be.
    pub max_tokens: Option<u64>,
    /// How hard it is to think.
    pub reasoning_effort: Option<String>,
}

impl ModelAccess {
    /// What it is, with no secret.
    pub fn describe(&self) -> String {
        format!("{} at {}, for up to {} a day", self.model, self.url, dollars(self.daily_cap))
    }
}

/// A bot, and the chat that it writes to.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TelegramAccess {
    /// The Bot API's server, which is the operator's choice.
    pub api: String,
    /// The bot's token.
    pub token: String,
    /// The chat's id.
    pub chat: i64,
}

/// Where an owner's alerts go.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AlertAccess {
    /// A webhook's URL.
    pub webhook: Option<String>,
    /// Whether the operator allows that webhook's server, wherever it is.
    pub may_be_private: bool,
    /// A chat on Telegram.
    pub telegram: Option<TelegramAccess>,
}

impl AlertAccess {
    /// Which receivers there are, with no secret, if there are any.
    pub fn describe(&self) -> Option<&'static str> {
        match (&self.webhook, &self.telegram) {
            (Some(_), Some(_)) => Some("a webhook and Telegram"),
            (Some(_), None) => Some("a webhook"),
            (None, Some(_)) => Some("Telegram"),
            (None, None) => None,
        }
    }

    pub(crate) fn receivers(&self) -> impl Iterator<Item = Result<Receiver, SendError>> {
        let webhook = self.webhook.clone().map(|url| match self.may_be_private {
            true => Receiver::webhook(&url.into()),
            false => Ok(Receiver::public_webhook(&url.into())),
        });
        let telegram = self.telegram.clone().map(|TelegramAccess { api, token, chat }| {
            TelegramChat::new(&api, &token.into(), chat).map(Receiver::Telegram)
        });
        webhook.into_iter().chain(telegram)
    }
}

/// All of an owner's own that a Golem reaches.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnServices {
    /// Their model, which takes the place of the operator's.
    pub model: Option<ModelAccess>,
    /// Their receivers.
    pub alerts: AlertAccess,
}
