//! A Telegram bot that talks to one chat. It sends plain text, so nothing in a message is taken for markup.

use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use bardo_http::{Answer, ApiClient, Method, Unanswered};
use golem_core::Secret;
use golem_views::{Feed, Verb};
use serde_json::{Value, json};

use super::Alert;

const POLL_SECONDS: u64 = 25;
const RETRY: Duration = Duration::from_secs(5);
/// Telegram counts up to 4,096 units of UTF-16, and a character can take two.
const LONGEST: usize = 2_000;
/// A command that has waited longer than this is not carried out, and an exit must be agreed to within it.
const FRESH: Duration = Duration::from_secs(60);
const HELP: &str =
    "/status shows how it stands. /pause stops it buying. /exit sells what it holds, and ends it.";

#[derive(Clone)]
pub(super) struct Bot {
    /// Its URL holds the token, so it is never shown.
    site: ApiClient,
    chat: i64,
}

impl Bot {
    pub(super) fn sign_in(api: &str, token: &Secret, chat: i64) -> Result<Self, String> {
        let token = token.expose().trim();
        if token.is_empty()
            || !token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":_-".contains(&byte))
        {
            return Err("that is not a bot's token, which looks like 123456:ABC-def".into());
        }
        let (url, wait) =
            (format!("{}/bot{token}", api.trim_end_matches('/')), Duration::from_secs(POLL_SECONDS + 10));
        let bot = Self { site: ApiClient::waiting(&url, wait).map_err(|error| error.cause)?, chat };
        match bot.call("getChat", &json!({ "chat_id": chat })).map(|answer| answer.status) {
            Ok(401 | 404) => Err("the token was refused".into()),
            Ok(400 | 403) => Err(format!("the bot cannot reach chat {chat}; send it /start first")),
            // An outage now is waited out like any other.
            _ => Ok(bot),
        }
    }

    /// Telegram takes a message a second in a chat, and 20 a minute in a group, whose id is below zero.
    pub(super) fn pace(&self) -> Duration {
        Duration::from_secs(if self.chat < 0 { 3 } else { 1 })
    }

    fn call(&self, method: &str, body: &Value) -> Result<Answer, Unanswered> {
        self.site.send(self.site.json(Method::POST, &format!("/{method}"), body))
    }

    pub(super) fn say(&self, alert: &Alert) -> Result<Answer, Unanswered> {
        let text: String = format!("{}: {}", alert.golem, alert.text).chars().take(LONGEST).collect();
        self.call(
            "sendMessage",
            &json!({ "chat_id": self.chat, "text": text, "link_preview_options": { "is_disabled": true } }),
        )
    }

    pub(super) fn listen(&self, feed: &Feed, replies: &SyncSender<Alert>, warn: fn(&str)) {
        let (mut offset, mut offered, mut is_failing) = (0, None, false);
        loop {
            let asked = json!({ "offset": offset, "timeout": POLL_SECONDS, "allowed_updates": ["message"] });
            let updates =
                self.call("getUpdates", &asked).map_err(|error| error.cause).and_then(|answer| match answer
                    .status
                {
                    200 => Ok(answer.json),
                    409 => Err(
                        "another program is reading this bot's messages; give each Golem a bot of its own"
                            .into(),
                    ),
                    status => Err(format!("status {status}")),
                });
            let was_failing = std::mem::replace(&mut is_failing, updates.is_err());
            let updates = updates.unwrap_or_else(|cause| {
                if !was_failing {
                    warn(&format!("commands from Telegram cannot be read for now: {cause}"));
                }
                std::thread::sleep(RETRY);
                Value::Null
            });
            // A server that answers at once is not asked without rest.
            std::thread::sleep(Duration::from_millis(100));
            for update in updates["result"].as_array().into_iter().flatten() {
                offset = offset.max(update["update_id"].as_i64().unwrap_or(0).saturating_add(1));
                let message = &update["message"];
                // Anyone in a group can write to it.
                if message["chat"]["id"] == self.chat && message["chat"]["type"] == "private" {
                    let _ = replies.send(obey(feed, message, &mut offered));
                }
            }
        }
    }
}

/// `offered` is when an exit was last asked for.
fn obey(feed: &Feed, message: &Value, offered: &mut Option<Instant>) -> Alert {
    let (view_state, text) =
        (feed.view_state(), message["text"].as_str().unwrap_or("").trim().to_lowercase());
    let is_stale =
        view_state.now.unix().saturating_sub(message["date"].as_i64().unwrap_or(0)) > FRESH.as_secs() as i64;
    let may_exit = offered.take().is_some_and(|since| since.elapsed() < FRESH);
    let act =
        |verb: Verb| feed.act(verb, "").unwrap_or_else(|cause| format!("Could not {}: {cause}", verb.name()));
    let reply = match text.as_str() {
        "/status" => return Alert::status(&view_state),
        "/pause" | "/exit" | "/exit yes" if is_stale => {
            format!("{text} is over a minute old, so nothing was done.")
        }
        "/pause" => act(Verb::Pause),
        "/exit yes" if may_exit => act(Verb::Dissolve),
        "/exit" | "/exit yes" => {
            *offered = Some(Instant::now());
            format!(
                "{} Send “/exit yes” within a minute to go ahead.",
                Verb::Dissolve.warning().unwrap_or("")
            )
        }
        _ => HELP.into(),
    };
    Alert::new(&view_state, "reply", reply)
}
