//! A hosted Golem starts with its windows full, or is not sold.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use bardo_http::Method;
use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use super::{BUY, Operator, Shop};
use crate::process::eventually;
use crate::stack::Stack;
use crate::{Desk, amount, text};

fn order_of(strategy: &str) -> Value {
    json!({ "strategy": strategy, "hours": 24 })
}

fn with_rules(markets: &str, rules: &str) -> String {
    format!("# Windows\n\n```toml\nmarket = {markets}\ncapital = 1000\nrule = [{rules}]\n```\n")
}

impl Shop {
    fn await_trades(&self, name: &str, token: &str, trades: u64) -> Value {
        let detail = || self.get(&format!("{BUY}/{name}"), token);
        eventually("its trades", || {
            Some(detail()).filter(|now| now["golem"]["summary"]["trades"].as_u64() >= Some(trades))
        })
    }

    #[track_caller]
    fn refuses_for_history(&self, order: &Value, words: &str) {
        let answer = self.call(Method::POST, BUY, "", order);
        assert!(
            answer.json["error"] == "no_history" && answer.complaint().contains(words),
            "{}",
            answer.json
        );
    }
}

#[test]
fn on_a_local_chain_the_first_template_and_every_market_start_warm_and_an_edit_is_warmed_too() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let (shop, key) = (stack.shop(), stack.key(2));
    let token = shop.sign_in(&key);
    let mut first = order_of(&text(&shop.get("/v1/templates", "")[0]["text"]));
    let name = shop.buy(&key, &first);
    let detail = shop.get(&format!("{BUY}/{name}"), &token);
    assert!(detail["tick"] == "1m" && detail["golem"]["summary"]["bars"].as_u64() >= Some(1), "{detail}");
    assert!(!detail["golem"].to_string().contains("warming up"), "{detail}");
    shop.call(Method::DELETE, &format!("{BUY}/{name}"), &token, &Value::Null);

    // Three weeks of seconds are more than any history holds, and outlast the day that is paid for.
    (first["tick"], first["cold_start"]) = (json!("1s"), json!(true));
    shop.refuses_for_history(&first, "though it does at 1m");
    let preview = shop.call(Method::POST, "/v1/previews", &token, &first).json;
    assert!(
        preview["obstacles"].to_string().contains("21 days") && preview["can_start_cold"] == false,
        "{preview}"
    );

    let bitcoin =
        "{ name = 'btc', market = 'BTC/USDC', when = 'position < 1% and sma(1h) > 0', do = 'target 20%' }";
    let markets = "['ETH/USDC', 'BTC/USDC']";
    let name = shop.buy(&key, &order_of(&with_rules(markets, bitcoin)));
    shop.await_trades(&name, &token, 1);
    let ether = "{ name = 'eth', when = 'position < 1% and sma(9h) > 0', do = 'target 20%' }";
    let edit = json!({ "text": with_rules(markets, &format!("{bitcoin}, {ether}")) });
    assert_eq!(shop.call(Method::PUT, &format!("{BUY}/{name}/strategy"), &token, &edit).status, 200);
    shop.await_trades(&name, &token, 2);
}

/// A stand-in for Binance, whose minutes of ETH all close at one price. It can be made to refuse this region.
fn exchange(price: f64) -> (String, Arc<AtomicBool>) {
    let (server, is_open) =
        (tiny_http::Server::http("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(true)));
    let (url, serves) = (format!("http://{}", server.server_addr()), is_open.clone());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let query =
                request.url().split_once('?').unwrap().1.split('&').filter_map(|pair| pair.split_once('='));
            let query = BTreeMap::from_iter(query);
            let minute = |name: &str| query[name].parse::<i64>().unwrap() / 60_000;
            let (status, body) = match (serves.load(SeqCst), query["symbol"], query["interval"]) {
                (false, ..) => {
                    (451, json!({ "code": 0, "msg": "Service unavailable from a restricted location" }))
                }
                (true, "ETHUSDC", "1m") => {
                    let close = price.to_string();
                    let row = |minute: i64| json!([minute * 60_000, close, close, close, close, "1"]);
                    (200, (minute("startTime")..=minute("endTime")).take(1_000).map(row).collect())
                }
                _ => (400, json!({ "code": -1121, "msg": "Invalid symbol." })),
            };
            let _ =
                request.respond(tiny_http::Response::from_string(body.to_string()).with_status_code(status));
        }
    });
    (url, is_open)
}

#[test]
fn a_buyer_is_stopped_before_paying_unless_the_service_has_fresh_history() {
    let operator = Operator::new("pool.size = 0");
    let (desk, stack) = (&operator.desk, &operator.stack);
    let strategy = with_rules("'ETH/USDC'", "{ name = 'in', when = 'sma(10h) > 0', do = 'target 50%' }");
    let (mut order, key) = (order_of(&strategy), stack.key(2));
    order["tick"] = json!("1m");
    desk.write("STRATEGY.md", &strategy);

    let (service, shop) = operator.serve(0);
    shop.refuses_for_history(&order, "no price history");
    let deploy = format!("deploy --tick 1m --compute {} --owner-key dev/owner.key --yes", shop.0.url(""));
    let before = stack.usdc(stack.at("owner"));
    desk.fails(&deploy, 2, "--cold-start");
    desk.fails(&format!("{deploy} --cold-start --hours 9"), 2, "more than the 9 hours");
    assert_eq!(stack.usdc(stack.at("owner")), before);
    let cold = desk.json(&format!("{deploy} --cold-start"));
    let price = amount(&cold["golem"]["price"]);
    drop(service);

    // The operator's own file ended a day ago, so the exchange is asked.
    let (url, is_open) = exchange(price.round());
    let end = (SystemClock.now().unix() - 86_400) / 60;
    let rows = String::from_iter((end - 900..end).map(|minute| format!("{},{price}\n", minute * 60)));
    desk.write("old.csv", &format!("time,close\n{rows}"));
    let more = format!("golems.history = 'old.csv'\ngolems.exchange_url = '{url}'\n");
    desk.write("compute.toml", &(desk.read("compute.toml") + &more));
    is_open.store(false, SeqCst);
    let (service, shop) = operator.serve(0);
    shop.refuses_for_history(&order, "451");
    drop(service);

    is_open.store(true, SeqCst);
    let (_service, shop) = operator.serve(0);
    let name = shop.buy(&key, &order);
    shop.await_trades(&name, &shop.sign_in(&key), 1);
}
