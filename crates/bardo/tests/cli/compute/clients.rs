//! The official x402 packages, unmodified, on each side of Bardo.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use bardo_http::Method;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{BUY, HOUR, Operator, extension, order, text, unix};
use crate::process::{Running, eventually};
use crate::stack::Stack;
use crate::{Desk, provided, script};

#[test]
fn the_official_clients_buy_and_extend_a_golem_whose_heartbeat_runs() {
    let Some(python) = provided("BARDO_TEST_PYTHON") else { return };
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    let (shop, treasury) = (stack.shop(), stack.shop().treasury());
    // The first account is a smart account, whose signature USDC checks by ERC-1271.
    assert_ne!(stack.ask("eth_getCode", json!([stack.at("owner"), "latest"])), "0x");
    for (account, program, name, version) in
        [(0, "node", "buy.js", None), (3, "node", "buy.js", Some("v1")), (4, &python, "buy.py", None)]
    {
        let post = |path: &str, body: Value| {
            let arguments =
                [text(&stack.about["accounts"][account]["private_key"]), shop.0.url(path), body.to_string()];
            let output = script(program, name).args(arguments).args(version).output().unwrap();
            let answer: Value = serde_json::from_slice(&output.stdout)
                .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
            let receipt = answer["receipt"].as_str().unwrap_or_else(|| panic!("{answer}"));
            let receipt: Value = serde_json::from_slice(&BASE64_STANDARD.decode(receipt).unwrap()).unwrap();
            assert_eq!(
                stack.ask("eth_getTransactionReceipt", json!([receipt["transaction"]]))["status"],
                "0x1"
            );
            answer
        };
        let payer = stack.key(account).address();
        let before = [stack.usdc(payer), stack.usdc(treasury)];
        let bought = post(BUY, order(2));
        assert!(bought["status"] == 202 && bought["body"]["ttl_seconds"] == 7_200, "{bought}");
        let name = text(&bought["body"]["name"]);
        let ends = unix(&shop.await_status(&name, "ready")["expires_at"]);
        shop.await_tick(&name);
        let extended = post(&extension(&name), json!({ "hours": 3 }));
        assert!(
            extended["status"] == 200 && unix(&extended["body"]["expires_at"]) == ends + 3 * 3_600,
            "{extended}"
        );
        assert_eq!([stack.usdc(payer), stack.usdc(treasury)], [before[0] - 5 * HOUR, before[1] + 5 * HOUR]);
        assert!(shop.get("/v1/golems", "").to_string().contains(&name));
    }
}

#[test]
fn bardo_pays_an_official_server_and_settles_and_refunds_through_an_official_facilitator() {
    if provided("BARDO_TEST_PYTHON").is_none() {
        return;
    }
    let operator = Operator::new("pool.size = 0");
    let (stack, desk) = (&operator.stack, &operator.desk);
    let (seller, buyer) = (stack.key(2).address(), stack.key(3));
    let arguments =
        [text(&stack.about["accounts"][1]["private_key"]), text(&stack.about["rpc_url"]), seller.to_string()];
    let mut official = Running(
        script("node", "sell.js")
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let url = BufReader::new(official.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let (before, command) = (
        stack.usdc(seller),
        format!("extend golem-aaaaaaaaaaaaaaaa --hours 1 --compute {url} --owner-key dev/owner.key"),
    );
    desk.fails(&command, 2, "0.07 USDC on Base Sepolia");
    desk.fails(&format!("{command} --yes --max-price 0.06"), 2, "over --max-price");
    assert_eq!(
        (desk.json(&format!("{command} --yes")), stack.usdc(seller)),
        (
            json!({ "name": "sold", "expires_at": null, "added_seconds": 3_600, "payment": "official" }),
            before + 70_000
        )
    );

    desk.write("compute.toml", &format!("{}facilitator.url = '{url}'", desk.read("compute.toml")));
    let (_service, shop) = operator.serve(0);
    shop.buy(&buyer, &order(1));
    // A live Golem that is given no grant has had nothing delivered.
    let mut live = order(2);
    live["custody"] = "delegation".into();
    let name = text(&shop.pay(&buyer, BUY, &live).json["name"]);
    assert_eq!(stack.usdc(shop.treasury()), 3 * HOUR);
    shop.call(Method::DELETE, &format!("{BUY}/{name}"), &shop.sign_in(&buyer), &Value::Null);
    eventually("the refund", || (stack.usdc(shop.treasury()) == HOUR).then_some(()));
    assert_eq!(stack.ask("eth_getTransactionCount", json!([shop.treasury(), "latest"])), "0x0");
}
