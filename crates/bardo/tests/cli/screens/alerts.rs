//! `bardo notify`, against stand-ins for Telegram and for a webhook's receiver.

use std::sync::{Arc, Mutex};

use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use super::running;
use crate::process::eventually;
use crate::provider::answering;

const TOKEN: &str = "123:a-secret-token";

#[test]
fn a_webhook_gets_each_trade_after_an_outage_and_hears_of_a_crash() {
    let (desk, mut host) = running();
    desk.fails("notify g", 2, "--webhook");
    // The host keeps the log that it has open, and the notifier gets a new one.
    std::fs::remove_file(desk.path("log")).unwrap();
    let mut statuses = [503, 429].into_iter();
    let (url, asked) = answering(move |_| Some((statuses.next().unwrap_or(200), Vec::new(), String::new())));
    let _notifier = desk.start(&format!("notify g --webhook {url}/secret-path"));
    let mut alerts = std::iter::repeat_with(|| eventually("an alert", || asked.try_recv().ok()).2);
    let first = Vec::from_iter(alerts.by_ref().take(4));
    assert!(first[0]["kind"] == "status" && first[0] == first[2] && first[3]["kind"] == "trade", "{first:?}");
    host.signal("KILL");
    let trades = Vec::from_iter(alerts.by_ref().take_while(|alert| alert["kind"] != "stopped"));
    desk.ok("kill g");
    assert_eq!(alerts.next().unwrap()["kind"], "death");
    assert!(trades.is_sorted_by(|a, b| a["id"].as_u64() < b["id"].as_u64()));
    assert!(trades.iter().all(|trade| !trade["text"].as_str().unwrap().contains('\u{1b}')));
    assert!(desk.read("log").contains("status 503") && !desk.read("log").contains("secret-path"));
}

#[test]
fn telegram_obeys_fresh_commands_from_the_owners_chat_alone() {
    let (mut desk, mut host) = running();
    host.signal("TERM");
    let updates = Arc::new(Mutex::new(Vec::<Value>::new()));
    let waiting = updates.clone();
    let (url, asked) = answering(move |body| {
        let result =
            body["offset"].as_u64().map(|offset| waiting.lock().unwrap()[offset as usize..].to_vec());
        Some((200, Vec::new(), json!({ "ok": true, "result": result }).to_string()))
    });
    let notify = format!("notify g --telegram-chat 7 --telegram-api {url}");
    desk.1 = vec![("BARDO_TELEGRAM_TOKEN", "not/a token")];
    desk.fails(&notify, 2, "not a bot's token");
    desk.1 = vec![("BARDO_TELEGRAM_TOKEN", TOKEN)];
    let _notifier = desk.start(&notify);
    let write = |chat: i64, age: i64, text: &str| {
        let (mut updates, date) = (updates.lock().unwrap(), SystemClock.now().unix() - age);
        let update = json!({ "update_id": updates.len(), "message": { "chat": { "id": chat, "type": "private" }, "date": date, "text": text } });
        updates.push(update);
    };
    let hear = |words: &str| {
        let (path, _, body) = eventually(words, || {
            asked
                .try_recv()
                .ok()
                .filter(|(.., body)| body["text"].as_str().is_some_and(|text| text.contains(words)))
        });
        assert!(
            path.ends_with(&format!("/bot{TOKEN}/sendMessage"))
                && body["chat_id"] == 7
                && body["parse_mode"].is_null()
        );
    };
    hear(super::TITLE);
    for text in ["/pause", "/exit", "/exit yes"] {
        write(8, 0, text);
    }
    write(7, 3_600, "/pause");
    hear("nothing was done");
    write(7, 0, "/exit yes");
    hear("within a minute");
    let golem = &desk.json("status g")["golem"];
    assert!(golem["paused"] == false && golem["dying"] == false);
    write(7, 0, "/exit yes");
    hear("Dissolving");
    write(7, 0, "/status");
    hear("Vitality");
    assert!(desk.json("status g")["golem"]["dying"] == true && !desk.read("log").contains(TOKEN));
}
