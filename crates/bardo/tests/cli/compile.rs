//! `bardo compile`, against a stand-in for each kind of provider.

use bardo_x402::{Payment, Quote};
use golem_evm::{Address, AddressBook, Clock, SystemClock, Usdc};
use serde_json::json;

use crate::Desk;
use crate::provider::{KEY, provider, refuses, says, stream};

const PROSE: &str = "# Slow\n\nHold while the price is over its weekly average.\n";

fn rules(when: &str) -> String {
    let rules = json!([{ "name": "ride", "when": when, "do": "target 100%", "every": "" }, { "name": "out", "when": "", "do": "target 0%", "every": "" }]);
    json!({ "rules": rules, "unsure": ["which average\u{1b}[2J"], "limits": { "max_position": "100%" } })
        .to_string()
}

fn desk(url: &str, more: &str) -> Desk {
    let mut desk = Desk::new();
    desk.1 = vec![("MODEL_KEY", KEY)];
    desk.write("STRATEGY.md", PROSE);
    desk.write("m.toml", &format!("[inference]\nbase_url = '{url}'\nmodel = 'small'\napi_key = '$MODEL_KEY'\ninput_price = 1\noutput_price = 5.0\n{more}"));
    desk
}

#[test]
fn a_draft_is_mended_backtested_and_written_only_once_approved_and_cannot_touch_a_limit() {
    let good = says(&format!("Here:\n```json\n{}\n```", rules("price > sma(7d)")));
    let (url, requests) =
        provider(vec![says("hold"), says(&rules("price > smaa(7d)")), good.clone(), good.clone(), good]);
    let desk = desk(&url, "");
    let original = format!(
        "{PROSE}\n```toml\ncapital = 500 # all I have\n\n[limits]\nmax_position = '40%'\n```\n\nThe end.\n"
    );
    desk.write("STRATEGY.md", &original);
    desk.ok("data simulate --out prices.csv --bars 1000");
    let asked = desk.run("compile --config m.toml --data prices.csv");
    assert!(
        asked.code == 2
            && asked.stderr.contains("1. ride")
            && asked.stderr.contains("0.0045 USD")
            && !asked.stderr.contains('\u{1b}'),
        "{}",
        asked.stderr
    );
    let (path, headers, body) = requests.iter().nth(2).unwrap();
    assert!(
        path == "/v1/chat/completions"
            && headers["authorization"] == format!("Bearer {KEY}")
            && body["messages"][5].to_string().contains("unknown function `smaa`")
    );
    assert_eq!(desk.read("STRATEGY.md"), original);

    let compiled = desk.json("compile --config m.toml --data prices.csv --yes");
    assert_eq!(compiled["backtest"], desk.json("backtest --data prices.csv"));
    let written = desk.read("STRATEGY.md");
    assert!(
        written.starts_with(PROSE)
            && written.ends_with("```\n\nThe end.\n")
            && written.contains("500 # all I have")
            && written.contains("max_position = '40%'"),
        "{written}"
    );
    desk.fails("compile --config m.toml --yes", 2, "has rules already");
    desk.ok("compile --config m.toml --yes --out again.md");
    assert_eq!(desk.json("check again.md"), desk.json("check"));
}

#[test]
fn fault_14_nonsense_never_becomes_a_rule() {
    let fence = rules("true").replace("ride", "a\\n```\\n```toml\\ncapital = 1");
    let (url, _) = provider(vec![says("{}"), says(r#"{"rules":[]}"#), says(&fence)]);
    let desk = desk(&url, "");
    desk.fails("compile --yes", 2, "needs a model");
    desk.fails("compile --config m.toml --yes", 1, "none of 3 drafts could run");
    assert_eq!(desk.read("STRATEGY.md"), PROSE);
}

#[test]
fn it_retries_fails_over_to_anthropic_and_pays_for_a_broken_stream_in_full() {
    let cut = stream(&[json!({ "choices": [{ "delta": { "content": rules("price > 1") } }] })], "");
    let (first, _) = provider(vec![refuses(429), cut, refuses(402), refuses(401)]);
    let (second, requests) = provider(vec![stream(
        &[
            json!({ "type": "message_start", "message": { "usage": { "input_tokens": 10 } } }),
            json!({ "type": "content_block_delta", "delta": { "text": rules("price > 2") } }),
            json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 5 } }),
            json!({ "type": "message_stop" }),
        ],
        "",
    )]);
    let desk = desk(
        &first,
        &format!(
            "[fallback]\npreset = 'anthropic'\nbase_url = '{second}'\nmodel = 'other'\napi_key = 'two'\ninput_price = 0\noutput_price = 0"
        ),
    );
    let compiled = desk.json("compile --config m.toml --yes --out a.md");
    assert!(
        compiled["model"] == "other"
            && desk.read("a.md").contains("price > 2")
            && (0.0085..0.02).contains(&crate::amount(&compiled["cost"]))
    );
    let (path, headers, body) = requests.recv().unwrap();
    assert!(
        path == "/v1/messages"
            && headers["x-api-key"] == "two"
            && body["output_config"]["format"]["type"] == "json_schema"
    );
    let failed = desk.run("compile --config m.toml --yes");
    assert!(
        failed.code == 1
            && failed.stderr.contains(&format!("{}: no, [secret]", first.trim_end_matches("/v1"))),
        "{}",
        failed.stderr
    );
}

#[test]
fn fault_16_the_cap_is_reserved_before_each_call_and_holds_across_commands() {
    let (url, requests) = provider(vec![says("no"); 9]);
    let desk = desk(&url, "preset = 'openrouter'\ndaily_cap = 0.505");
    for _ in 0..2 {
        desk.fails("compile --config m.toml --yes", 1, "inference.daily_cap has 0.005 USD left");
    }
    assert_eq!(requests.try_iter().count(), 2);
}

#[test]
fn blockrun_is_paid_once_for_a_request_however_often_it_is_tried_and_never_past_the_cap() {
    let quote = Quote::new(
        Usdc::new(&AddressBook::of(8_453).unwrap()),
        Address::repeat_byte(1),
        600_000,
        "chat",
        "A call",
    );
    let bill = (402, vec![("x-payment-required", quote.challenge("").0)], String::new());
    let (url, requests) = provider(vec![bill.clone(), refuses(503), says(&rules("price > 1")), bill]);
    let desk = desk(&url, "preset = 'blockrun'\npayer_key = 'payer.key'");
    desk.write("payer.key", &"07".repeat(32));
    assert_eq!(desk.json("compile --config m.toml --yes --out a.md")["cost"], "0.6");
    desk.fails("compile --config m.toml --yes", 1, "could cost 0.60 USD");
    let payments =
        Vec::from_iter(requests.try_iter().map(|(_, headers, _)| headers.get("payment-signature").cloned()));
    assert!(
        matches!(&payments[..], [None, Some(first), Some(again), None] if first == again && Payment::parse(first).unwrap().check(&quote, SystemClock.now()).is_ok())
    );
}
