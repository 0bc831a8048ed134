//! Stand-ins for Telegram, Discord and Slack that have the real ones' habits.

use std::sync::{Arc, Mutex};

use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use crate::process::eventually;
use crate::provider::answering;
use crate::{Desk, text};

#[test]
fn after_a_quiet_week_no_telegram_message_repeats_and_an_exit_never_confirms_itself() {
    let (mut desk, mut host) = super::running();
    host.signal("TERM");
    let unconfirmed = Arc::new(Mutex::new(Vec::<Value>::new()));
    let (queue, mut is_repeating) = (unconfirmed.clone(), false);
    let (url, asked) = answering(move |body| {
        let mut queue = queue.lock().unwrap();
        // An offset confirms what is before it, but one far past the newest update is ignored.
        if let Some((offset, newest)) =
            body["offset"].as_i64().zip(queue.last().and_then(|last| last["update_id"].as_i64()))
            && offset <= newest + 10
        {
            // Every other confirmation is lost as well.
            is_repeating = !is_repeating && offset > newest;
            queue.retain(|update| is_repeating || update["update_id"].as_i64() >= Some(offset));
        }
        Some((200, Vec::new(), json!({ "ok": true, "result": *queue }).to_string()))
    });
    desk.1 = vec![("BARDO_TELEGRAM_TOKEN", "123:a-secret-token")];
    let _notifier = desk.start(&format!("notify g --telegram-chat 7 --telegram-api {url}"));
    let mut replies = Vec::new();
    for (id, words, reply) in [
        (900_000, "/help", "/status shows"),
        (41, "/exit yes", "within a minute"),
        (42, "/help", "/status shows"),
    ] {
        let message = json!({ "message_id": id, "chat": { "id": 7, "type": "private" }, "date": SystemClock.now().unix(), "text": words });
        unconfirmed.lock().unwrap().push(json!({ "update_id": id, "message": message }));
        eventually(reply, || {
            let said = asked.try_recv().ok()?.2["text"].as_str()?.to_owned();
            replies.push(said.clone());
            said.contains(reply).then_some(())
        });
        eventually("it to be confirmed", || unconfirmed.lock().unwrap().is_empty().then_some(()));
    }
    let count = |words: &str| replies.iter().filter(|reply| reply.contains(words)).count();
    assert_eq!(
        [count("/status shows"), count("within a minute"), count("Dissolving")],
        [2, 1, 0],
        "{replies:?}"
    );
    assert_eq!(desk.json("status g")["golem"]["dying"], false);
}

#[test]
fn discord_and_slack_take_each_alert_and_a_users_text_mentions_nobody() {
    let desk = Desk::new();
    let rule = "{ name = '@everyone <!channel> *now*', do = 'target 50%' }";
    desk.write("STRATEGY.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nrule = [{rule}]\n```"));
    desk.ok("data simulate --out prices.csv --bars 50");
    let trade_sent_to = |path: &str, field: &'static str| {
        let (url, asked) = answering(move |body| {
            let is_fit = body[field].as_str().is_some_and(|text| (1..=2_000).contains(&text.chars().count()));
            let refusal = json!({ "message": "Cannot send an empty message", "code": 50_006 });
            Some(if is_fit {
                (204, Vec::new(), String::new())
            } else {
                (400, Vec::new(), refusal.to_string())
            })
        });
        let run = desk.run(&format!(
            "run --replay prices.csv --dir {field} --ticks 3 --pace 1ms --set alerts.webhook={url}{path}"
        ));
        assert!(run.code == 0 && !run.stderr.contains("refused"), "{}", run.stderr);
        asked.try_iter().map(|(.., alert)| alert).find(|alert| alert["kind"] == "trade").unwrap()
    };
    let discord = trade_sent_to("/api/webhooks/1/a-token", "content");
    assert_eq!(discord["allowed_mentions"], json!({ "parse": [] }));
    assert!(
        text(&discord["content"]).starts_with("content: buy")
            && text(&discord["content"]).contains(r"\*now\*"),
        "{discord}"
    );
    assert!(text(&discord["text"]).contains("<!channel> *now*"), "{discord}");
    let slack = text(&trade_sent_to("/services/T1/B1/a-token", "text")["text"]);
    assert!(slack.starts_with("text: buy") && slack.contains("&lt;!channel&gt;"), "{slack}");
}
