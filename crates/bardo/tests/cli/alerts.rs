//! `bardo run` and `golem` send their own alerts, to stand-ins for a webhook's receiver and for Telegram.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};
use std::sync::mpsc::Receiver;

use serde_json::Value;

use crate::process::{eventually, golem_program};
use crate::provider::{Asked, answering};
use crate::stack::{CONFIG, Stack};
use crate::{Desk, text};

/// A receiver that answers with a status that can be changed, and what it has taken.
fn receiver() -> (String, Arc<AtomicU16>, Receiver<Value>) {
    let (status, (take, taken)) = (Arc::new(AtomicU16::new(200)), std::sync::mpsc::channel());
    let answer = status.clone();
    let (url, _): (_, Receiver<Asked>) = answering(move |body| {
        let status = answer.load(SeqCst);
        if status == 200 {
            let _ = take.send(body.clone());
        }
        Some((status, Vec::new(), "{}".into()))
    });
    (url, status, taken)
}

/// Everything up to the first alert that has these words.
fn until(taken: &Receiver<Value>, words: &str) -> Vec<Value> {
    let mut all = Vec::new();
    eventually(words, || {
        let alert = taken.try_recv().ok()?;
        all.push(alert.clone());
        alert.to_string().contains(words).then_some(())
    });
    all
}

#[test]
fn every_trade_arrives_in_order_across_outages_and_crashes() {
    let mut desk = Desk::furnished();
    let ((url, status, taken), (api, _, chat)) = (receiver(), receiver());
    let alerts = format!("webhook = '{url}/a-secret'\ntelegram_chat = 7\ntelegram_api = '{api}'");
    desk.write("golem.toml", &format!("[replay]\nfile = 'prices.csv'\npace = '5ms'\n[alerts]\n{alerts}"));
    desk.1 = vec![("BARDO_TELEGRAM_TOKEN", "123:a-secret")];
    let busy = "--set params.fast=2h --set params.slow=9h --set params.margin=0";
    for outage in [503, 404] {
        status.store(outage, SeqCst);
        let (before, _crashing) =
            (desk.ticks(), desk.spawn(golem_program(), &format!("--data-dir g {busy}")));
        desk.await_log(&format!("status {outage}"));
        desk.await_tick_after(before + 40);
    }
    assert!(text(&until(&chat, "(ride)").pop().unwrap()["text"]).starts_with("g: buy"));
    desk.write("golem.toml", &desk.read("golem.toml").replace("telegram_", "# "));
    status.store(200, SeqCst);
    let last = desk.run("run --dir g --ticks 40 --set limits.max_daily_loss=0.01%");

    let all = Vec::from_iter(taken.try_iter());
    assert!(
        all[0]["kind"] == "birth" && all.is_sorted_by(|a, b| a["id"].as_u64() < b["id"].as_u64()),
        "{all:?}"
    );
    let trades = all.iter().filter(|alert| alert["kind"] == "trade").count();
    assert!(trades > 3 && trades == desk.rows("g/trades.csv").len(), "{all:?}");
    assert!(all.iter().any(|alert| alert["kind"] == "halted"), "{all:?}");
    desk.ok("run --dir g --ticks 0");
    assert!(taken.try_recv().is_err());
    for file in std::fs::read_dir(desk.path("g")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("a-secret"));
    }
    assert!(!last.stderr.contains("a-secret") && !desk.read("log").contains("a-secret"));
}

#[test]
fn doctor_tests_the_alerts_and_a_line_that_leaves_tokens_unguarded_says_so() {
    let mut desk = Desk::new();
    let _stack = Stack::with(&desk, " --set pool.size=0");
    desk.strategy("rule = [{ name = 'stop', when = 'price < 1', do = 'target 0%' }, { name = 'in', do = 'target 50%' }]");
    assert!(desk.ok(&format!("doctor {CONFIG}")).contains("nobody would hear"));
    assert!(desk.run(&format!("run {CONFIG} --dir g --ticks 0")).stderr.contains("nobody would hear"));

    let (url, status, taken) = receiver();
    desk.write("dev/golem.toml", &(desk.read("dev/golem.toml") + "\n[alerts]\nwebhook = '$HOOK'\n"));
    let unset = desk.run("run --dir g --ticks 0");
    assert!(unset.code == 0 && unset.stderr.contains("`HOOK`, which is not set"), "{}", unset.stderr);
    // Nor does a fault in anything else that no stop needs, unless it has only now been typed.
    let settings = desk.read("dev/golem.toml");
    let optional = "[metrics]\nfile = 'gone/g.prom'\n[inference]\nbase_url = 'http://127.0.0.1:9'\nmodel = 'm'\napi_key = '$KEY'";
    desk.write("dev/golem.toml", &format!("{settings}{optional}"));
    desk.ok("run --dir g --ticks 0");
    let alerts = desk.json("status g")["alerts"].to_string();
    assert!(alerts.contains("runs without a model") && alerts.contains("runs without metrics"), "{alerts}");
    desk.write("dev/golem.toml", &settings);
    desk.fails("run --dir g --set metrics.file=gone/g.prom", 2, "metrics.file: cannot write");

    desk.1 = vec![("HOOK", url.leak())];
    status.store(404, SeqCst);
    let refused = desk.run(&format!("doctor {CONFIG}"));
    assert!(
        refused.code == 1 && refused.stdout.contains("has not taken a test: status 404"),
        "{}",
        refused.stdout
    );
    status.store(200, SeqCst);
    desk.ok(&format!("doctor {CONFIG}"));
    assert_eq!(taken.try_recv().unwrap()["kind"], "test");

    let mut running = desk.start("run --dir g");
    until(&taken, "(in)");
    assert_eq!(running.signal("TERM"), Some(0));
    assert!(text(&until(&taken, "no stop works").pop().unwrap()["text"]).contains("bardo run --dir /"));

    // A service's start that fails is told once, however often it is tried.
    std::fs::rename(desk.path("dev/golem.key"), desk.path("away.key")).unwrap();
    (0..2).for_each(|_| desk.fails("run --dir g --service", 2, "golem.key"));
    assert_eq!(Vec::from_iter(taken.try_iter().map(|alert| text(&alert["kind"]))), ["stopped"]);
    std::fs::rename(desk.path("away.key"), desk.path("dev/golem.key")).unwrap();

    let mut running = desk.start("run --dir g");
    until(&taken, "running again");
    golem_runtime::Request::Kill.send(&desk.path("g")).unwrap();
    assert_eq!(running.exit_code(), Some(1));
    assert!(
        desk.read("log").contains("its stops no longer work. To sell now: bardo exit /"),
        "{}",
        desk.read("log")
    );
    assert!(until(&taken, "bardo exit").iter().any(|alert| alert["kind"] == "death"));
    assert_eq!(desk.spawn(golem_program(), "--data-dir g --service").exit_code(), Some(0));
    assert!(desk.read("log").contains("its stops no longer work"));
}
