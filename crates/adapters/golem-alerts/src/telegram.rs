//! A Telegram bot that talks to one chat. It sends plain text, so nothing in a message is taken for markup.

use std::time::Duration;

use bardo_http::{Answer, ApiClient, Method};
use golem_core::Secret;
use serde_json::{Value, json};

use crate::alert::{Alert, shortened};
use crate::error::SendError;

/// Telegram refuses a longer message.
const LONGEST: usize = 4_096;

/// A bot, and the one chat that it writes to.
#[derive(Clone)]
pub struct TelegramChat {
    /// Its URL holds the token, so it is never shown.
    site: ApiClient,
    token: Secret,
    /// The chat's id, which is below zero for a group.
    pub id: i64,
}

impl TelegramChat {
    /// The Bot API's usual server.
    pub const API: &str = "https://api.telegram.org";
    /// The environment variable that holds a bot's token by default.
    pub const TOKEN_VARIABLE: &str = "BARDO_TELEGRAM_TOKEN";

    /// Checks the form of the token. Nothing is sent yet.
    pub fn new(api: &str, token: &Secret, id: i64) -> Result<Self, SendError> {
        let token = token.expose().trim();
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b":_-".contains(&byte);
        if token.is_empty() || !token.bytes().all(is_allowed) {
            return Err(SendError::Input(
                "that is not a bot's token, which looks like 123456:ABC-def".into(),
            ));
        }
        let site = ApiClient::new(&format!("{}/bot{token}", api.trim().trim_end_matches('/')));
        let site = site.map_err(|error| SendError::Input(error.cause))?;
        Ok(Self { site, token: token.to_owned().into(), id })
    }

    /// Its bot's token.
    pub fn token(&self) -> &Secret {
        &self.token
    }

    /// Fails if Telegram refuses the token or the chat. An outage is no failure.
    pub fn check(&self) -> Result<(), SendError> {
        match self.call("getChat", &json!({ "chat_id": self.id })).map(|answer| answer.status) {
            Ok(401 | 404) => Err(SendError::Input("the token was refused".into())),
            Ok(400 | 403) => {
                Err(SendError::Input(format!("the bot cannot reach chat {}; send it /start first", self.id)))
            }
            _ => Ok(()),
        }
    }

    /// Calls a method of the Bot API.
    pub fn call(&self, method: &str, body: &Value) -> Result<Answer, SendError> {
        let request = self.site.json(Method::POST, &format!("/{method}"), body);
        self.site.send(request).map_err(|error| SendError::Unanswered(error.cause))
    }

    /// Telegram takes a message a second in a chat, and 20 a minute in a group.
    pub(crate) fn pace(&self) -> Duration {
        Duration::from_secs(if self.id < 0 { 3 } else { 1 })
    }

    pub(crate) fn say(&self, alert: &Alert) -> Result<Answer, SendError> {
        let text = shortened(&alert.line(), LONGEST);
        let message =
            json!({ "chat_id": self.id, "text": text, "link_preview_options": { "is_disabled": true } });
        self.call("sendMessage", &message)
    }
}
