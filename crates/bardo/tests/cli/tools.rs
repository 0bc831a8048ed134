//! The tools on the local chain, through the official MCP client.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::process::eventually;
use crate::provider::{answering, sends};
use crate::stack::{AS_OWNER, CONFIG, Stack};
use crate::{Desk, amount, provided, script};

const RULES: &str = "rule = [
    { name = 'hold', do = 'target 100%', every = '90d' },
    { name = 'loan', do = 'borrow 20%', every = '90d' },
    { name = 'open', do = 'provide 15% between 1000 and 4000' },
]";

fn mcp(desk: &Desk, flags: &str, calls: &Value) -> Value {
    let mut client = script("node", "mcp.js");
    client.args([&calls.to_string(), env!("CARGO_BIN_EXE_bardo"), "mcp"]).args(flags.split_whitespace());
    let output =
        client.current_dir(desk.path("")).env("XDG_STATE_HOME", desk.path("state")).output().unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

fn names(listed: &Value) -> BTreeSet<&str> {
    listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

/// Each result, which must be no error.
fn results(answer: &Value) -> Value {
    let each = answer["results"].as_object().unwrap().iter().map(|(name, result)| {
        assert!(result["structuredContent"].is_object() && result["isError"] != true, "{name}: {result}");
        (name.clone(), result["structuredContent"].clone())
    });
    Value::Object(each.collect())
}

#[test]
fn with_no_settings_the_read_tools_are_listed_and_each_failure_has_its_kind() {
    let Some(_) = provided("BARDO_TEST_PYTHON") else { return };
    let desk = Desk::furnished();
    desk.write("golem.key", "0x59c6995e998f97a5a0044966f0945389dc9e86dae88c7a8412f4603b6b78690d");
    std::os::unix::fs::symlink(desk.path("golem.key"), desk.path("key.csv")).unwrap();
    let calls = json!({
        "chain_status": {},
        "golem_status": {},
        "golem_pause": {},
        "impermanent_loss": { "low": 1, "high": 2, "from": 1, "too": 2 },
        "wallet_balances": { "owner": "0x12" },
        "data_check": { "data": "key.csv" },
        "price_topology": { "data": env!("CARGO_MANIFEST_PATH"), "span": "9h" },
        "backtest_sweep": { "strategy": "STRATEGY.md", "data": "prices.csv", "params": ["fast=1h..99h:1h", "slow=5d..20d:1d"] },
    });
    let answer = mcp(&desk, "", &calls);
    assert!(
        names(&answer).len() >= 40
            && answer["tools"]
                .as_array()
                .unwrap()
                .iter()
                .all(|tool| tool["annotations"]["readOnlyHint"] == true)
    );
    assert!(answer["results"]["golem_pause"]["failed"].as_str().unwrap().contains("--allow write"));
    for (name, code, words) in [
        ("chain_status", "not_configured", "chain.rpc"),
        ("golem_status", "not_found", "no such Golem"),
        ("impermanent_loss", "invalid_arguments", "did you mean `to`?"),
        ("wallet_balances", "invalid_arguments", "owner: it is not an address"),
        ("data_check", "invalid_arguments", "whose name ends in .csv"),
        ("price_topology", "not_found", "under"),
        ("backtest_sweep", "limit_exceeded", "limit is 500"),
    ] {
        let result = &answer["results"][name];
        let error: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert!(
            result["isError"] == true
                && error["code"] == code
                && error["message"].as_str().unwrap().contains(words),
            "{name}: {result}"
        );
    }
    let some = desk.json("tools --profile vault --allow write");
    assert!(
        names(&some).is_superset(&["vault_state", "golem_pause"].into())
            && names(&some).is_disjoint(&["swap_quote", "golem_kill"].into())
    );
}

#[test]
fn every_tool_does_its_work_on_the_local_chain() {
    let Some(_) = provided("BARDO_TEST_PYTHON") else { return };
    let desk = Desk::furnished();
    desk.write("flat.csv", "time,close\n2024-01-01,2000\n2024-01-02,2000\n");
    let stack = Stack::with(&desk, " --data flat.csv");
    desk.strategy(RULES);
    desk.ok(&format!("run {CONFIG} --dir g --ticks 6"));
    desk.ok("run --replay prices.csv --dir old --set life.max_ticks=1000");
    desk.ok("backtest --data prices.csv --out out");
    desk.ok(&format!("watch {CONFIG} --from 2020-01-01 --pool ETH/USDC --budget 9000 --once"));
    let vault = desk.json(&format!("vault create Mine {AS_OWNER}"))["vault"]["address"].clone();
    let manager = format!("{AS_OWNER} --set custody.grant=vault.json");
    desk.ok(&format!("vault appoint {} {manager}", vault.as_str().unwrap()));
    let trusted = format!("{CONFIG} --allow privileged --owner-key dev/owner.key");
    desk.tool("vault_deposit", json!({ "vault": vault, "usdc": 500 }), &trusted);
    let logs = stack.ask("eth_getLogs", json!([{ "address": stack.at("pool"), "fromBlock": "0x0" }]));
    let row = |log: &Value| {
        let [block, time, index] = ["blockNumber", "blockTimestamp", "logIndex"]
            .map(|key| u64::from_str_radix(&log[key].as_str().unwrap()[2..], 16).unwrap());
        format!("{block};{time};{};{index};{};{}\n", log["transactionHash"], log["topics"], log["data"])
    };
    let header = "block_number;block_timestamp;transaction_hash;log_index;topics;data\n".to_owned();
    desk.write("logs.csv", &(header + &String::from_iter(logs.as_array().unwrap().iter().map(row))));

    let (status, annex) =
        (desk.json("status g"), desk.tool("grant_holdings", json!({}), CONFIG)["annex"].clone());
    let (owner, id, fill) =
        (&stack.about["owner"], &status["live"]["agent_id"], desk.rows("g/trades.csv").remove(0));
    let (trial, over) = (
        json!({ "strategy": "STRATEGY.md", "data": "prices.csv" }),
        json!({ "data": "prices.csv", "span": "24h" }),
    );
    let mut calls = json!({
        "wallet_balances": { "owner": owner }, "token_approvals": { "owner": format!("0x{}", "d0".repeat(20)) },
        "token_transfers": { "owner": owner, "token": "USDC" }, "transaction_receipt": { "hash": fill["tx_hash"] },
        "pool_list": { "pair": "ETH/USDC" }, "pool_positions": { "owner": annex }, "swap_quote": { "sell": "USDC", "buy": "BTC", "amount": "600" },
        "range_plan": { "low": 1000, "high": 4000, "capital": 1000 }, "impermanent_loss": { "low": 1000, "high": 4000, "from": 2000, "to": 4000 },
        "lending_account": { "owner": annex }, "loan_plan": { "pledge": 1, "borrow": 830 },
        "vault_state": { "vault": vault }, "vault_flows": { "vault": vault }, "vault_stake": { "vault": vault, "owner": owner }, "vault_preview": { "vault": vault, "usdc": 10 },
        "identity_lookup": { "id": id }, "identity_lineage": { "id": id }, "audit_anchors": { "key": status["live"]["key"] },
        "call_preview": { "from": owner, "to": stack.about["usdc"], "data": "0x313ce567" },
        "memory_entry": { "golem": "old", "id": desk.json("grimoire search old")["found"][0]["entry"]["id"] }, "logs_triage": { "logs": "logs.csv" },
        "data_check": { "data": "prices.csv" }, "strategy_check": { "strategy": "STRATEGY.md" }, "backtest_explain": { "results": "out" },
    });
    for (names, arguments) in [
        (
            "chain_status pool_state pool_events pool_depth pool_volume vault_list identity_recent market_health grant_limits grant_holdings",
            json!({}),
        ),
        ("watch_pools watch_anomalies watch_forecasts golem_list strategy_template", json!({})),
        ("token_info token_price lending_market lending_history", json!({ "token": "USDC" })),
        ("golem_status golem_trades golem_positions golem_audit", json!({ "golem": "g" })),
        ("golem_forecasts golem_rules golem_playbook golem_lineage memory_search", json!({ "golem": "old" })),
        ("price_indicators price_forecast price_topology", over),
        ("backtest_run backtest_sweep", trial),
    ] {
        names.split(' ').for_each(|name| calls[name] = arguments.clone());
    }
    let answer = mcp(&desk, CONFIG, &calls);
    let got = results(&answer);
    assert_eq!(names(&answer), got.as_object().unwrap().keys().map(String::as_str).collect());
    assert_eq!(
        answer["results"]["backtest_sweep"]["progress"].as_array().unwrap().first().map(Value::is_number),
        Some(true)
    );

    let backtest = desk.json("backtest --data prices.csv");
    for (path, expected) in [
        ("/chain_status/chain_id", json!(84_532)),
        ("/token_info/decimals", json!(6)),
        ("/token_price/dollars", json!("1")),
        ("/token_transfers/latest/0/to", vault.clone()),
        ("/token_approvals/approvals", json!([])),
        ("/transaction_receipt/succeeded", json!(true)),
        ("/pool_list/pools/1/fee_bps", json!(30)),
        ("/pool_state/base/symbol", json!("WETH")),
        ("/pool_positions/count", json!(1)),
        ("/loan_plan/liquidation_price", json!(1_000)),
        ("/lending_market/liquidation_threshold", json!(0.78)),
        ("/vault_list/vaults/0/name", json!("Mine")),
        ("/vault_state/usdc", json!("500")),
        ("/vault_stake/in_cash", json!("500")),
        ("/vault_preview/on_leaving", json!("10")),
        ("/vault_flows/latest/0/owner", owner.clone()),
        ("/identity_lookup/holder", status["live"]["key"].clone()),
        ("/identity_lineage/line/0/owner", owner.clone()),
        ("/identity_recent/latest/0/by", owner.clone()),
        ("/call_preview/returns", json!(format!("0x{:064}", 6))),
        ("/market_health/sequencer_up", json!(true)),
        ("/grant_limits/revoked", json!(false)),
        ("/watch_pools/known", json!(5)),
        ("/watch_forecasts/pools/0/forecasts/3/signal", json!("triage")),
        ("/golem_list/golems/0/live", json!(true)),
        ("/golem_status/held", status["held"].clone()),
        ("/golem_trades/latest/0/rule", json!("hold")),
        ("/golem_positions/liquidity/positions", json!(1)),
        ("/golem_audit/decision_hash", status["summary"]["decision_hash"].clone()),
        ("/golem_forecasts/forecasts/0/category", json!("price_1h")),
        ("/golem_rules/rules/0/name", json!("ride")),
        ("/golem_lineage/lives/2/generation", json!(2)),
        ("/data_check/rows", json!(3_000)),
        ("/strategy_check/warnings", json!([])),
        ("/backtest_run/final_equity", backtest["final_equity"].clone()),
    ] {
        let plain = |value: &Value| value.to_string().to_lowercase();
        assert_eq!(
            got.pointer(path).map(plain),
            Some(plain(&expected)),
            "{path} in {}",
            got[path.split('/').nth(1).unwrap()]
        );
    }
    // Both read the chain, a few seconds of interest apart.
    let [by_tool, by_command] =
        [&got["golem_status"], &status].map(|status| crate::amount(&status["equity"]));
    assert!((by_tool - by_command).abs() < 0.01, "{by_tool} against {by_command}");
    for (path, expected, share) in [
        ("/wallet_balances/balances/USDC", stack.balances(stack.at("owner"))[0] as f64 / 1e6, 1e-12),
        ("/pool_state/price", 2_000.0, 0.001),
        ("/pool_positions/latest/0/holds/1", 750.0, 0.02),
        (
            "/grant_holdings/provided/usdc",
            got["pool_positions"]["latest"][0]["holds"][1].as_f64().unwrap(),
            0.001,
        ),
        ("/pool_depth/bands/4/liquidity", 4.5e18, 0.001),
        ("/swap_quote/receive", 0.01, 0.002),
        ("/range_plan/quote", 500.0, 0.002),
        ("/impermanent_loss/in_pool", 1.207, 0.001),
        ("/lending_account/debt", 2_000.0, 0.01),
        ("/lending_history/latest/0/borrow_rate", 0.05, 0.001),
        ("/price_forecast/forecasts/0/coverage", 0.9, 0.05),
        ("/price_indicators/highest", amount(&got["data_check"]["last_close"]), 0.2),
    ] {
        let value = got.pointer(path).map(|value| value.as_f64().unwrap_or_else(|| amount(value)));
        assert!(
            value.is_some_and(|value| (value / expected - 1.0).abs() <= share),
            "{path} in {}",
            got[path.split('/').nth(1).unwrap()]
        );
    }
    assert!(
        got["pool_volume"]["volume"].as_f64() > Some(10_000.0)
            && got["pool_events"]["count"].as_u64() > Some(8)
    );
    assert!(
        got["logs_triage"]["events"].as_u64() > Some(8)
            && got["watch_anomalies"]["events"].as_u64() > Some(8)
    );
    assert!(
        got["memory_search"]["found"][0]["id"] == got["memory_entry"]["entry"]["id"]
            && got["audit_anchors"]["count"].as_u64() > Some(0)
    );

    // The client calls these in the order of their names.
    let changes = json!({
        "backtest_report": { "strategy": "STRATEGY.md", "data": "prices.csv", "out": "new" },
        "golem_pause": { "golem": "g" }, "golem_resume": { "golem": "g" }, "golem_steer": { "golem": "g", "message": "Mind the gap" },
        "golem_kill": { "golem": "old" }, "grant_revoke": {},
        "strategy_save": { "name": "copy.md", "text": desk.read("STRATEGY.md") }, "vault_withdraw": { "vault": vault },
    });
    results(&mcp(&desk, &trusted, &changes));
    assert!(
        desk.path("new/report.html").exists()
            && desk.read("copy.md") == desk.read("STRATEGY.md")
            && desk.json("status old")["golem"].is_null()
    );
    assert_eq!(
        desk.tool("grant_holdings", json!({}), CONFIG)["loans"],
        json!({ "weth_pledged": "0", "usdc_lent": "0", "usdc_owed": "0" })
    );
    assert_eq!(desk.tool("vault_state", json!({ "vault": vault }), CONFIG)["usdc"], "0");
    desk.ok("succeed old");
    assert_eq!(desk.tool("golem_dissolve", json!({ "golem": "old" }), &trusted)["running"], false);
    desk.fails(
        r#"tools backtest_report {"strategy":"STRATEGY.md","data":"prices.csv","out":"g"} --allow write"#,
        1,
        "no tool replaces anything",
    );
}

#[test]
fn a_live_golems_model_reads_the_chain_within_its_archetypes_categories() {
    let desk = Desk::new();
    let _stack = Stack::up(&desk);
    let call = json!({ "tool_calls": [{ "index": 0, "function": { "name": "lending_market", "arguments": r#"{"token":"WETH"}"# } }] });
    let (url, requests) = answering(move |_| Some(sends(call.clone(), [10, 10])));
    let _golem = desk.start(&format!("run {CONFIG} --dir g --set archetype=loan-keeper --set inference.model=m --set inference.base_url={url}"));
    desk.await_tick_after(0);
    desk.ok("steer g Is a loan safe?");
    let asked = eventually("a tool's result", || {
        requests.try_iter().map(|request| request.2.to_string()).find(|body| body.contains("tool_call_id"))
    });
    assert!(
        asked.contains(r#"liquidation_threshold\":0.83"#)
            && asked.contains("swap_quote")
            && !asked.contains("vault_list"),
        "{asked}"
    );
}
