//! A Golem with a model: what it costs, and that no provider's failure reaches the owner's rules.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use golem_core::Rng;
use serde_json::{Value, json};

use crate::process::eventually;
use crate::provider::{Asked, KEY, Reply, answering, refuses, says, sends};
use crate::{Desk, amount};

const BUSY: &str = "--set params.fast=2h --set params.slow=9h --set params.margin=0";
const ADVICE: &str = r#"{"reason":"Wild \u001b[2J<b>times</b>.","width_percent":120,"ceiling_percent":0,"ticks":5,"lesson":"","cites":[]}"#;

fn configure(desk: &Desk, url: &str, more: &str) {
    let model =
        format!("base_url = '{url}'\nmodel = 'small'\napi_key = '{KEY}'\ninput_price = 1\noutput_price = 5");
    desk.write("m.toml", &format!("archetype = 'trader'\n[inference]\n{model}\n{more}"));
}

fn desk(reply: impl FnMut(&Value) -> Option<Reply> + Send + 'static, more: &str) -> (Desk, Receiver<Asked>) {
    let (desk, (url, requests)) = (Desk::furnished(), answering(reply));
    configure(&desk, &url, more);
    (desk, requests)
}

fn next(requests: &Receiver<Asked>) -> String {
    requests.recv_timeout(Duration::from_secs(60)).unwrap().2.to_string()
}

#[test]
fn fault_14_nonsense_cut_streams_refusals_and_a_dead_provider_are_recorded_and_change_no_trade() {
    let (desk, mut rng) = (Desk::furnished(), Rng::new(1, 0));
    desk.write(
        "STRATEGY.md",
        &desk.read("STRATEGY.md").replace("name = \"ride\"", "name = \"ride\"\nheed = true"),
    );
    let alone = desk.json(&format!("backtest --data prices.csv --out alone {BUSY}"));
    let mut nonsense =
        ["hold", "{}", "{\"reason\":", &ADVICE.replace("120", "9000"), "\0"].map(says).into_iter().cycle();
    let cut = move |_: &Value| {
        let (status, headers, whole) = says(ADVICE);
        Some((status, headers, whole[..rng.below(whole.len() - 1)].to_owned()))
    };
    let dead =
        format!("http://{}/v1", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for (url, count, words) in [
        (answering(move |_| nonsense.next()).0, "nonsense", "the answer was no good"),
        (answering(cut).0, "failures", "its stream broke off"),
        (answering(|_| Some(refuses(429))).0, "failures", "no, [secret]"),
        (dead, "failures", "127.0.0.1"),
    ] {
        // The time allows one try, so that the test does not wait for three.
        configure(&desk, &url, "timeout = '1s'");
        let advised = desk.json(&format!("backtest --data prices.csv --out out --config m.toml {BUSY}"));
        let model = &advised["mind"]["model"];
        assert!(
            model[count] == model["calls"] && model["last_failure"].as_str().unwrap().contains(words),
            "{model}"
        );
        assert!(
            advised["decision_hash"] == alone["decision_hash"]
                && desk.read("out/trades.csv") == desk.read("alone/trades.csv")
        );
    }
    assert!(alone["trades"].as_u64() > Some(200));
}

#[test]
fn fault_16_a_silent_provider_holds_up_no_tick_and_no_exit_and_a_crash_keeps_the_reservation() {
    let (desk, requests) = desk(|_| None, "");
    desk.write(
        "STRATEGY.md",
        "```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nrule = [{ name = 'a', do = 'target 100%' }]\n```",
    );
    let command = "run --replay prices.csv --dir g --config m.toml --pace 40ms";
    let running = desk.start(command);
    desk.await_tick_after(2);
    desk.ok("steer g What now?");
    next(&requests);
    desk.await_tick_after(desk.ticks() + 3);
    assert_eq!(desk.json("status g")["summary"]["costs"]["inference"], "0");
    drop(running);

    let mut running = desk.start(command);
    desk.await_tick_after(desk.ticks() + 1);
    assert!(amount(&desk.json("status g")["summary"]["costs"]["inference"]) > 0.005);
    desk.ok("steer g And now?");
    next(&requests);
    assert!(desk.ok("pause g").starts_with("Paused") && desk.ok("dissolve g").starts_with("Dissolving"));
    assert_eq!((running.exit_code(), &desk.json("status g")["held"]), (Some(0), &json!("0")));
    assert!(desk.ok("replay g").contains("and so did the 2 fills"));
}

#[test]
fn fault_4_a_backtest_with_a_model_says_so_and_its_answers_are_journalled_and_cached() {
    let (desk, requests) = desk(|_| Some(says(ADVICE)), "cache = 'answers.jsonl'");
    let output = desk.run("backtest --data prices.csv --config m.toml --out out");
    assert!(
        output.stderr.contains("may have been trained on these very prices")
            && !output.stdout.contains('\u{1b}')
    );
    let (report, asked) = (desk.read("out/report.html"), requests.try_iter().count());
    assert!(report.contains("may have been trained") && report.contains("&lt;b&gt;times") && asked > 20);

    let result = desk.json("backtest --data prices.csv --config m.toml");
    assert_eq!(
        (requests.try_iter().count(), &result),
        (0, &serde_json::from_str(&desk.read("out/summary.json")).unwrap())
    );
    assert_eq!(amount(&result["costs"]["inference"]), (asked * 15) as f64 / 10_000.0);

    std::fs::remove_file(desk.path("answers.jsonl")).unwrap();
    assert_eq!(desk.json("run --replay prices.csv --dir g --config m.toml"), result);
    assert_eq!(requests.try_iter().count(), asked);
    assert_eq!((&desk.json("replay g")["mind"], requests.try_iter().count()), (&result["mind"], 0));
}

#[test]
fn a_steer_is_heard_by_its_severity() {
    let (desk, requests) = desk(|_| Some(says(ADVICE)), "");
    let tick = || desk.json("run --replay prices.csv --dir g --config m.toml --ticks 2");
    tick();
    desk.ok("steer g Mind the merge --severity low");
    assert_eq!(tick()["tiers"]["t0"], 4);
    desk.ok("steer g Rates rise today");
    assert_eq!(tick()["tiers"]["t2"], 1);
    let asked = next(&requests);
    assert!(
        asked.contains("Mind the merge")
            && asked.contains("Rates rise today")
            && desk.ok("status g").contains("Wild")
    );
    assert!(
        desk.ok("steer g Stop --severity critical").starts_with("Paused")
            && desk.ok("status g").contains("paused")
    );
    desk.fails(&format!("steer g {}", "x".repeat(501)), 2, "1 to 500 characters");
}

#[test]
fn the_owner_is_alerted_when_the_cap_binds() {
    let (desk, requests) = desk(|_| Some(says(ADVICE)), "daily_cap = 0.0001");
    let _running = desk.start("run --replay prices.csv --dir g --config m.toml --pace 40ms");
    desk.await_tick_after(0);
    desk.ok("steer g Well?");
    eventually("an alert", || desk.read("log").contains("inference.daily_cap").then_some(()));
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn an_archetype_of_the_owners_can_tighten_a_limit_and_not_loosen_one() {
    let desk = Desk::furnished();
    desk.write(
        "timid.toml",
        "persona = 'You are timid.'\nprofile = 'data'\ntier = 't0'\nlimits.max_position = '30%'",
    );
    let hash =
        |flags: &str| desk.json(&format!("backtest --data prices.csv {flags}"))["decision_hash"].clone();
    for (own, binding) in [("80%", "30%"), ("20%", "20%")] {
        let both = hash(&format!("--set archetype=timid.toml --set limits.max_position={own}"));
        assert_eq!(both, hash(&format!("--set limits.max_position={binding}")));
    }
    desk.fails("backtest --data prices.csv --set archetype=tradr", 2, "did you mean `trader`?");
}

/// As dear as a model can be: it uses every tool call and every token that it is allowed. A token is taken as 3 bytes.
fn spendthrift(body: &Value) -> Option<Reply> {
    let call = json!({ "tool_calls": [{ "index": 0, "function": { "name": "recall", "arguments": r#"{"query":"price"}"# } }] });
    let delta = if body["tools"].is_array() { call } else { json!({ "content": ADVICE }) };
    Some(sends(delta, [body.to_string().len() / 3, body["max_tokens"].as_u64()? as usize]))
}

#[test]
fn on_five_minute_bars_the_defaults_leave_most_ticks_alone_and_cost_under_forty_cents_a_day() {
    let (desk, (url, _)) = (Desk::new(), answering(spendthrift));
    if !desk.borrow("strategies/trend.md", "STRATEGY.md")
        || !desk.borrow("data/candles/ETHUSDT_5m_2024.csv", "prices")
    {
        return;
    }
    let table = |name, input, output| {
        format!(
            "[{name}]\nbase_url = '{url}'\nmodel = '{name}'\ninput_price = {input}\noutput_price = {output}\n"
        )
    };
    desk.write("m.toml", &(table("inference", 1, 5) + &table("deliberate", 5, 25)));
    let result = desk.json("backtest --data prices --config m.toml");
    let (bars, model) = (result["bars"].as_f64().unwrap(), &result["mind"]["model"]);
    let (idle, daily) = (
        result["tiers"]["t0"].as_f64().unwrap() / bars,
        amount(&result["costs"]["inference"]) * 288.0 / bars,
    );
    println!(
        "{idle:.4} of ticks used no model; {daily:.3} a day; {}, {} calls",
        result["tiers"], model["calls"]
    );
    assert!(
        (0.95..0.99).contains(&idle) && daily < 0.4 && model["capped"] == 0 && model["failures"] == 0,
        "{model}"
    );
}

#[test]
fn a_folder_keeps_its_archetypes_limits_and_a_models_record_is_that_models_alone() {
    let (desk, _requests) = desk(|_| Some(says(ADVICE)), "");
    desk.write("timid.toml", "limits.max_position = '30%'");
    let run = |flags: &str| desk.run(&format!("run --replay prices.csv --dir g {flags}"));
    let evidence = || desk.json("status g")["summary"]["mind"]["model"]["width_evidence"].clone();
    run("--config m.toml --set archetype=timid.toml --ticks 1500");
    assert_ne!(evidence(), 1.0);
    run(
        "--config m.toml --set archetype=timid.toml --set deliberate.model=big --set deliberate.base_url=http://127.0.0.1:1 --ticks 1",
    );
    assert!((evidence().as_f64().unwrap() - 1.0).abs() < 1e-9);
    desk.write("none.toml", "");
    let without = "--config none.toml --unset archetype --unset deliberate.model --unset deliberate.base_url";
    assert!(
        run(&format!("{without} --ticks 9000"))
            .stderr
            .contains("last ran with the model `small`, and has none now")
    );
    for flag in ["", " --rules-only"] {
        let limited = desk.json(&format!("backtest --data prices.csv --set archetype=timid.toml{flag}"));
        assert_eq!(limited["trades"], desk.json("status g")["summary"]["trades"]);
    }
    assert!(desk.ok("check --set archetype=timid.toml").contains("Hold at most 30%"));
    assert!(run("--set archetype=analyst").stderr.contains("limits have changed to those of `analyst`"));
}

#[test]
fn a_server_that_does_not_stream_is_understood_and_one_that_never_answers_is_pointed_out() {
    let whole =
        json!({ "choices": [{ "message": { "content": ADVICE }, "finish_reason": "stop" }] }).to_string();
    let (desk, _requests) =
        desk(move |_| Some((200, vec![("content-type", "application/json".into())], whole.clone())), "");
    let model = &desk.json("backtest --data prices.csv --config m.toml")["mind"]["model"];
    assert!(model["answers"] == model["calls"] && model["calls"] != 0, "{model}");
    configure(&desk, &answering(|_| Some(refuses(404))).0, "");
    assert!(desk.run("backtest --data prices.csv --config m.toml").stderr.contains("never gave an answer"));
    assert!(
        desk.ok("ablate --data prices.csv --seeds 1 --config m.toml").contains("The model is not measured")
    );
}
