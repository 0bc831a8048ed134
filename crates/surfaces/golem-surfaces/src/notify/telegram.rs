//! Takes an owner's commands from one Telegram chat.

use std::collections::VecDeque;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use golem_alerts::{Alert, TelegramChat};
use golem_views::{Feed, Verb};
use serde_json::{Value, json};

use super::alerts::{alert_from, status_of};

const POLL_SECONDS: u64 = 25;
const RETRY: Duration = Duration::from_secs(5);
/// A command that has waited longer than this is not carried out, and an exit must be agreed to within it.
const FRESH: Duration = Duration::from_secs(60);
/// More than Telegram gives in one answer.
const UPDATES_REMEMBERED: usize = 256;
const HELP: &str =
    "/status shows how it stands. /pause stops it buying. /exit sells what it holds, and ends it.";

pub(super) fn listen(chat: &TelegramChat, feed: &Feed, replies: &SyncSender<Alert>, warn: fn(&str)) {
    let (mut offset, mut offered, mut is_failing) = (0, None, false);
    let mut seen = VecDeque::new();
    loop {
        let asked = json!({ "offset": offset, "timeout": POLL_SECONDS, "allowed_updates": ["message"] });
        let updates =
            chat.call("getUpdates", &asked).map_err(|error| error.to_string()).and_then(
                |answer| match answer.status {
                    200 => Ok(answer.json),
                    409 => Err(
                        "another program is reading this bot's messages; give each Golem a bot of its own"
                            .into(),
                    ),
                    status => Err(format!("status {status}")),
                },
            );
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
        // An offset confirms the updates before it, and is not kept once it has: after a quiet week the next id is
        // random, and may be lower.
        if !is_failing {
            offset = 0;
        }
        for update in updates["result"].as_array().into_iter().flatten() {
            let (id, message) = (update["update_id"].as_i64().unwrap_or(0), &update["message"]);
            offset = id.saturating_add(1);
            // A message that is delivered again must not count as the answer to its own question.
            let identity = (id, message["message_id"].as_i64());
            if seen.contains(&identity) {
                continue;
            }
            seen.truncate(UPDATES_REMEMBERED);
            seen.push_front(identity);
            // Anyone in a group can write to it.
            if message["chat"]["id"] == chat.id && message["chat"]["type"] == "private" {
                let _ = replies.send(obey(feed, message, &mut offered));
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
        "/status" => return status_of(&view_state),
        "/pause" | "/exit" | "/exit yes" if is_stale => {
            format!("{text} is over a minute old, so nothing was done.")
        }
        "/pause" => act(Verb::Pause),
        "/exit yes" if may_exit => act(Verb::Dissolve),
        "/exit" | "/exit yes" => {
            *offered = Some(Instant::now());
            format!(
                "{} Send “/exit yes” within a minute to go ahead.",
                view_state
                    .scene
                    .as_ref()
                    .and_then(|scene| Verb::Dissolve.warning_for(scene))
                    .unwrap_or_default()
            )
        }
        _ => HELP.into(),
    };
    alert_from(&view_state, "reply", reply)
}
