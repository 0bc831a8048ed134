//! `bardo deploy` when a payment is lost on its way, and when another Golem has the capital.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bardo_http::{ApiClient, Method};
use bardo_x402::Quote;
use serde_json::{Value, json};

use super::live::{await_golem, start};
use super::{BUY, HOUR, STRATEGY, order, text};
use crate::process::eventually;

/// A proxy in front of a service, which answers 502 to each request to buy that carries a payment while `is_lossy`.
fn proxy(server: tiny_http::Server, service: ApiClient, is_lossy: Arc<AtomicBool>) {
    for mut request in server.incoming_requests() {
        let method: Method = request.method().as_str().parse().unwrap();
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let header = |name| request.headers().iter().find(|header| header.field.equiv(name));
        let is_lost =
            method == Method::POST && header("payment-signature").is_some() && is_lossy.load(Relaxed);
        let mut response = tiny_http::Response::from_string("").with_status_code(502);
        if !is_lost {
            let mut onward = service.json(method, request.url(), &body);
            for name in ["payment-signature", "authorization"] {
                if let Some(header) = header(name) {
                    onward = onward.header(name, header.value.as_str());
                }
            }
            let answer = service.send(onward).unwrap();
            response =
                tiny_http::Response::from_string(answer.json.to_string()).with_status_code(answer.status);
            if let Some(quote) = answer.header(Quote::HEADER) {
                response.add_header(tiny_http::Header::from_bytes(Quote::HEADER, quote).unwrap());
            }
        }
        // A command that has been killed no longer listens.
        let _ = request.respond(response);
    }
}

#[test]
fn a_saved_payment_is_shown_before_it_is_sent_again_and_pays_for_no_other_order() {
    let (desk, stack) = start(" --set pool.size=0");
    let (shop, is_lossy) = (stack.shop(), Arc::new(AtomicBool::new(true)));
    let name = shop.buy(&stack.key(0), &order(1));
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let extend = format!("extend {name} --compute http://{}", server.server_addr());
    let (service, switch) = (shop.0.clone(), is_lossy.clone());
    std::thread::spawn(move || proxy(server, service, switch));
    let saved = || std::fs::read_dir(desk.path("state/bardo/payments")).into_iter().flatten().count();

    let cut_off = desk.start(&format!("{extend} --hours 700 --yes"));
    eventually("the payment to be saved", || {
        let file = std::fs::read_dir(desk.path("state/bardo/payments")).ok()?.next()?.ok()?;
        (file.path().extension()? == "json").then_some(())
    });
    drop(cut_off);
    is_lossy.store(false, Relaxed);

    let other = desk.run(&format!("{extend} --hours 20 --yes"));
    assert!(other.code == 0 && other.stderr.contains("35.00 USDC for another order"), "{}", other.stderr);
    desk.fails(&format!("{extend} --hours 700"), 2, "which you signed earlier");
    desk.fails(&format!("{extend} --hours 700 --yes --max-price 30"), 2, "so nothing was sent");
    assert_eq!((stack.usdc(shop.treasury()), saved()), (21 * HOUR, 1));
    desk.ok(&format!("{extend} --hours 700 --yes"));
    assert_eq!((stack.usdc(shop.treasury()), saved()), (721 * HOUR, 0));
}

#[test]
fn settings_with_account_custody_deploy_live_and_no_golem_is_sold_against_anothers_capital() {
    let (desk, stack) = start(" --set pool.size=0");
    let (shop, key) = (stack.shop(), stack.key(3));
    let most = stack.usdc(key.address()) * 6 / 10_000_000;
    let mut large = json!({ "strategy": STRATEGY, "hours": 1, "set": { "capital": most.to_string() } });
    for (custody, status) in [("delegation", 202), ("delegation", 409), ("account", 409)] {
        large["custody"] = custody.into();
        let answer = shop.pay(&key, BUY, &large);
        assert_eq!(answer.status, status, "{answer:?}");
    }
    assert_eq!(stack.usdc(shop.treasury()), HOUR);

    let deploy = "deploy --strategy STRATEGY.md --hours 1 --yes --config dev/golem.toml";
    let before = stack.usdc(stack.at("owner"));
    let deployed = desk.json(&format!("{deploy} --set custody.mode=account"));
    assert_eq!(deployed["custody"], "account");
    let name = text(&deployed["name"]);
    await_golem(&desk, &name, "a fill", |golem| golem["golem"]["summary"]["trades"] == 1);
    desk.ok(&format!("destroy {name} --yes"));
    desk.ok(&format!("exit {name} --yes"));
    let cost = before - stack.usdc(stack.at("owner"));
    assert!(cost.abs() < 20_000_000, "its capital is back in the wallet, give or take the market: {cost}");

    // A Golem that the service has never heard of is given a share of this wallet.
    desk.ok("grant --config dev/golem.toml --yes");
    let all = stack.usdc(stack.at("owner")) / 1_000_000 - 1;
    desk.fails(&format!("{deploy} --custody --set capital={all}"), 2, "is the capital of your other Golems");
    assert_eq!(stack.usdc(shop.treasury()), 2 * HOUR);
}
