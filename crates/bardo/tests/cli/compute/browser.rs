//! Compute's pages, in Chromium.

use std::io::{BufRead, BufReader};

use bardo_http::Method;
use golem_evm::AddressBook;
use serde_json::json;

use super::{HOUR, order};
use crate::stack::Stack;
use crate::{Desk, free_port, provided, script};

/// Runs one of the scripts that use Compute's pages, and returns what it printed.
fn browse(stack: &Stack, name: &str) -> Vec<u8> {
    let smart_account = AddressBook::of(84_532).unwrap().smart_account.to_string();
    let output = script("node", name)
        .args([stack.about.to_string(), smart_account])
        .args(std::env::var_os("BARDO_TEST_PICTURES"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn the_pages_take_only_the_price_that_they_show_and_lose_no_typed_work() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let desk = Desk::new();
    browse(&Stack::with(&desk, " --set pool.size=0"), "compute-payments.js");
}

#[test]
fn a_plain_wallet_and_a_safe_go_from_nothing_to_a_live_trade_and_back_to_their_own_usdc() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let desk = Desk::new();
    browse(&Stack::with(&desk, " --set pool.size=0"), "compute-custody.js");
}

#[test]
fn a_template_is_true_to_its_name_and_starts_warm_or_is_not_sold() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let (desk, url) = (Desk::new(), format!("http://127.0.0.1:{}", free_port()));
    let flags =
        format!(" --set pool.size=0 --set golems.model_urls={url} --set golems.webhook_origins={url}");
    browse(&Stack::with(&desk, &flags), "compute-templates.js");
}

#[test]
fn a_browser_wallet_deploys_grants_extends_and_destroys_and_a_lost_answer_pays_once() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    let (shop, owner) = (stack.shop(), stack.key(4).address());
    let before = (stack.usdc(shop.treasury()), stack.balances(owner));
    let bought = browse(&stack, "compute.js");
    for name in serde_json::from_slice::<[String; 2]>(&bought).unwrap() {
        assert_eq!(shop.status(&name)["status"], "destroyed");
    }
    assert_eq!(stack.usdc(shop.treasury()) - before.0, (2 + 3 + 1 + 2) * HOUR);
    let sales = stack.payments(owner, "weth");
    assert!(
        sales.len() == 1 && stack.balances(owner)[1] == before.1[1],
        "its owner sold what it had bought in their account"
    );
}

#[test]
fn a_hosted_golems_stream_starts_from_a_snapshot_and_tells_of_its_owners_pause() {
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    let (shop, key) = (stack.shop(), stack.key(4));
    let (path, token) = (format!("/v1/machines/{}", shop.buy(&key, &order(1))), shop.sign_in(&key));
    let stream = shop.0.open(shop.0.get(&format!("{path}/stream")).bearer_auth(&token)).unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap).take(500);
    assert_eq!(lines.find(|line| line.starts_with("event:")).unwrap(), "event: scene");
    assert!(
        shop.call(Method::POST, &format!("{path}/commands"), &token, &json!({ "command": "pause" })).is_ok()
    );
    assert!(lines.any(|line| line.contains("its owner pauses it")));
}
