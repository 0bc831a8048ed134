//! Real processes against `bardo dev up`: the documented path, `kill -9`, signals and secrets.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use alloy_primitives::Bytes;
use alloy_sol_types::SolCall;
use golem_core::Rng;
use serde_json::json;

use crate::Desk;
use crate::process::eventually;
use crate::stack::{AS_OWNER, CONFIG, Stack, abi, address};

const CHURN: &str =
    "rule = [{ name = 'out', when = 'position > 2%', do = 'sell 150' }, { name = 'in', do = 'buy 100' }]";

/// Runs the commands of the manual's walk-through, as they are written there.
#[test]
fn the_documented_path_leads_from_a_grant_to_a_successor_and_the_books_explain_every_unit() {
    let desk = Desk::new();
    let mut stack = Stack::up(&desk);
    let owner = stack.at("owner");
    stack.send(&json!({ "from": owner, "to": stack.at("weth"), "value": "0x4563918244f40000", "data": Bytes::from(abi::depositCall {}.abi_encode()) }));
    let manual = include_str!("../../../../docs/live.md")
        .split("```sh\n")
        .nth(2)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
        .replace("bardo-dev/", "dev/");
    let mut commands =
        manual.lines().map(|line| line.split('#').next().unwrap().trim().strip_prefix("bardo ").unwrap());
    let key = address(&desk.json(&format!("{} --yes", commands.next().unwrap()))["key"]);
    desk.strategy(
        &format!("life.on_death = 'close'\n{CHURN}").replace("150", "15").replace("buy 100", "buy 110"),
    );
    desk.write("dev/STRATEGY.md", &desk.read("dev/STRATEGY.md").replace("10000", "1000"));
    let (before, gas) = (stack.balances(owner), stack.balances(key)[2]);
    let mut deaths = 0;
    for command in commands.take_while(|command| !command.starts_with("revoke")) {
        desk.ok(&command.replace("=40", "=3").replace("--ticks 20", "--ticks 2"));
        if command.starts_with("run") {
            let ([cash, held, ether], now) = (desk.booked("my-golem"), stack.balances(owner));
            assert_eq!(now, [before[0] + cash, before[1] + held, before[2]], "{command}");
            // A chore may be in flight when a living Golem stops.
            if desk.json("status my-golem")["golem"].is_null() {
                assert_eq!((held, stack.balances(key)), (0, [0, 0, gas + ether]));
                deaths += 1;
            }
        }
    }
    let lives = &desk.json("status my-golem")["summary"]["lives"];
    assert!(deaths == 2 && lives[0]["cause"] == "hayflick" && lives[1]["cause"] == "dissolved", "{lives}");
    assert!(
        desk.rows("my-golem/trades.csv").len() >= 6
            && desk.path("my-golem/testaments/generation-001.md").exists()
    );
    desk.ok(&format!("revoke {AS_OWNER}"));
    assert!(stack.balances(key)[2] < gas / 1_000);
    desk.fails(&format!("run {CONFIG} --dir another"), 2, "has been revoked");

    assert_eq!(stack.process.signal("TERM"), Some(0));
    assert!(stack.rpc.block(0).is_err());
}

#[test]
fn sixty_kills_repeat_and_lose_no_order() {
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    // Each rule orders once, for an amount of its own.
    let rule = |n| format!("{{ name = 'r{n}', do = 'buy {}', every = '365d' }}", 100 + n);
    desk.strategy(&format!("rule = [{}]", Vec::from_iter((0..30).map(rule)).join(",")));
    let (owner, command, mut rng) =
        (stack.at("owner"), format!("run {CONFIG} --dir g --set chain.history="), Rng::new(9, 0));
    let (before, mut caught) = (stack.balances(owner), 0);
    desk.ok(&format!("{command} --ticks 0"));
    let key = address(&desk.json("status g")["live"]["key"]);
    let gas = stack.balances(key)[2];
    for round in 0..60 {
        let running = desk.start(&command);
        // Half are aimed at the moment when a transaction is out, and the rest fall anywhere.
        let nonce = || stack.ask("eth_getTransactionCount", json!([key, "pending"]));
        let (first, mut looks) = (nonce(), 0..if round % 2 == 0 { 600 } else { 0 });
        while looks.next().is_some() && nonce() == first {
            sleep(Duration::from_millis(1));
        }
        sleep(Duration::from_secs_f64(rng.uniform() * if round % 2 == 0 { 0.01 } else { 0.15 }));
        drop(running);
        let status = desk.json("status g");
        caught += usize::from(status["order_in_flight"] == true || !status["live"]["pending"].is_null());
    }
    eventually("every rule to fill", || {
        (desk.json(&format!("{command} --ticks 2"))["trades"].as_u64() >= Some(30)).then_some(())
    });
    let payments = stack.payments(owner, "usdc");
    assert_eq!(
        BTreeSet::from_iter(payments.iter().map(|payment| payment.1)),
        BTreeSet::from_iter((100..130).map(|dollars| dollars * 1_000_000))
    );
    let hashes: Vec<_> = desk.rows("g/trades.csv").into_iter().map(|row| row["tx_hash"].clone()).collect();
    assert_eq!((payments.len(), Vec::from_iter(payments.into_iter().map(|payment| payment.0))), (30, hashes));
    let [cash, held, ether] = desk.booked("g");
    assert_eq!(
        (stack.balances(owner), stack.balances(key)[2]),
        ([before[0] + cash, before[1] + held, before[2]], gas + ether)
    );
    assert!(caught >= 15 && desk.json("status g")["live"]["agent_id"] == 0, "{caught}");
    desk.ok(&format!("audit verify g {CONFIG}"));
}

#[test]
fn golem_stops_on_a_signal_with_its_order_settled_and_a_full_disk_sends_nothing_unrecorded() {
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    desk.strategy(CHURN);
    let arguments = format!("{CONFIG} --data-dir g --set chain.history=");
    let mut running = desk.spawn(crate::process::golem_program(), &arguments);
    desk.await_log("(in)");
    assert_eq!(running.signal("TERM"), Some(0));
    assert!(
        desk.json("status g")["order_in_flight"] == false
            && desk.json("status g")["golem"]["generation"] == 0
    );

    desk.write(
        "limited",
        &format!("trap '' XFSZ; ulimit -f 300; exec '{}' \"$@\"", crate::process::golem_program()),
    );
    assert_eq!(desk.spawn("sh", &format!("limited {arguments}")).exit_code(), Some(1));
    assert!(desk.read("log").contains("Is the disk full"), "{}", desk.read("log"));
    let trades = desk.json(&format!("run {CONFIG} --dir g --ticks 1"))["trades"].clone();
    assert_eq!(
        trades,
        stack.payments(stack.at("owner"), "usdc").len() + stack.payments(stack.at("owner"), "weth").len()
    );
    assert_eq!(desk.json("status g")["live"]["foreign_transactions"], 0);
}

#[test]
fn no_message_or_file_shows_the_key_in_a_url_or_the_golems_own() {
    const TOKEN: &str = "sk-0123456789abcdef";
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    desk.ok(&format!("run {CONFIG} --dir g --ticks 1"));
    // This node is refusing, and quotes the request as some do.
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://user:{TOKEN}@{}/v2/{TOKEN}?key={TOKEN}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let error = json!({ "id": 0, "error": { "code": -32_000, "message": format!("bad key in {}\u{1b}[2J", request.url()) } });
            request.respond(tiny_http::Response::from_string(error.to_string())).unwrap();
        }
    });
    let mut running = desk.start(&format!("run {CONFIG} --dir g --set chain.rpc={url}"));
    desk.await_log("bad key in /v2/[secret]?key=[secret]");
    assert_eq!(running.signal("INT"), Some(0));
    let closed = format!("http://127.0.0.1:1/{TOKEN}");
    let mut seen = desk.read("log")
        + &desk.ok("status g")
        + &String::from_utf8_lossy(&std::fs::read(desk.path("g/golem.db")).unwrap());
    for (command, code) in [
        (format!("doctor {CONFIG} --set chain.rpc={url},{closed}"), 1),
        (format!("run {CONFIG} --dir h --set chain.rpc={closed}"), 1),
        (format!("doctor {CONFIG} --set chain.rpc=ws://x/{TOKEN}"), 2),
    ] {
        let output = desk.run(&command);
        assert_eq!(output.code, code, "{}", output.stderr);
        seen += &(output.stdout + &output.stderr);
    }
    assert!(
        !seen.contains(TOKEN)
            && !seen.contains(&desk.read("dev/golem.key")[2..66])
            && !desk.read("log").contains('\u{1b}')
    );
    let both = desk.json(&format!(
        "doctor {CONFIG} --set chain.rpc={closed},{}",
        stack.about["rpc_url"].as_str().unwrap()
    ));
    assert!(both["ok"] == true && both["checks"][0]["health"] == "doubtful");
}

#[test]
fn settings_that_cannot_work_are_refused_by_name_and_a_real_folder_is_not_taken_over() {
    let desk = Desk::new();
    let _stack = Stack::up(&desk);
    desk.write("bare.toml", &desk.read("dev/golem.toml").replace("mode = \"delegation\"", ""));
    for (flags, words) in [
        ("--set mode=real", "must be paper or live"),
        ("--set chain.tik=1s", "did you mean `chain.tick`?"),
        ("--set chain.pool_fee_bps=30", "the grant is for another pool"),
        ("--set mode=paper --set chain.pool_fee_bps=100", "no pool with that fee"),
        ("--set chain.id=8453", "the grant is for Base Sepolia, not Base"),
        ("--set market=BTC/USDC", "must be ETH/USDC"),
        ("--set capital=60000", "the grant allows 50,000.00 USDC"),
        ("--set custody.key=dev/owner.key", "the grant is for the key"),
        ("--set custody.grant=dev/golem.key", "it is not JSON"),
        ("--set custody.grant=none.json", "make one with `bardo grant`"),
        ("--set custody.mode=local_key", "is a plain key"),
        ("--set addresses.usdc=0x036cbD53842c5426634e7929541eC2318f3dCF7e", "fails its checksum"),
        (
            "--set mode=paper --set addresses.usdc=0x4200000000000000000000000000000000000006",
            "has 18 decimals, and USDC has 6",
        ),
    ] {
        desk.fails(&format!("run {CONFIG} --dir g {flags}"), 2, words);
    }
    desk.fails("run dev/STRATEGY.md --config bare.toml --dir g", 2, "needs a choice of custody");
    assert!(!desk.path("g").exists());
    desk.fails("dev up --dir dev", 1, "already running");
    desk.write("golem.key", "precious");
    desk.fails("dev up --dir .", 2, "already has a golem.key");
}
