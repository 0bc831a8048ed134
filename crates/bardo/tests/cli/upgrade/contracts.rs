//! The release's grants are for the release's contracts.

use serde_json::{Value, json};

use super::case::Case;
use super::chain::RestoredChain;
use crate::process::eventually;
use crate::stack::address;
use crate::{amount, text};

const AS_OWNER: &str = "--config golem.toml --owner-key owner.key --yes";

fn alerts(case: &Case) -> String {
    case.json("status golem")["alerts"].to_string()
}

fn send_all(chain: &RestoredChain, transactions: &Value) {
    transactions.as_array().unwrap().iter().for_each(|tx| chain.send(&tx["transaction"]));
}

/// Its copy of the file is not marked as revoked, so only the chain can say so.
fn assert_the_releases_grant_has_ended(case: &Case) {
    case.is_refused(&format!("fund golem --gas {AS_OWNER} --set custody.grant=released.json"), "has ended");
}

#[test]
fn a_golem_with_the_releases_grant_buys_nothing_and_says_how_to_renew_and_a_wallet_can() {
    let case = Case::unpack("live-stopped");
    let chain = RestoredChain::start(&case);
    let owner = text(&case.release_json("status.json")["live"]["owner"]);
    let request = case.json(&format!("grant --config golem.toml --owner {owner}"));
    let typed = case.file("grant.request.json");
    case.write("answer", &chain.ask("eth_signTypedData_v4", json!([owner, typed])).to_string());
    case.is_refused("grant --config golem.toml --answer answer", "carry the Golem's position");
    send_all(&chain, &request["to_send"]);

    // No grant outlasts a year, and a Golem whose grant has ended is not run.
    if case.grant_lasts_another_day() {
        case.run(" --ticks 4");
        let advice = alerts(&case);
        assert!(advice.contains("an earlier Bardo") && advice.contains("`bardo grant "), "{advice}");
        let since = case.rows("golem/trades.csv").split_off(case.rows("release/trades.csv").len());
        assert_eq!(Vec::from_iter(since.iter().map(|trade| trade["side"].as_str())), ["sell"]);
        case.is_refused("fund golem 100 --owner-key owner.key --yes", "renew the grant");
        // That sale came after the books were copied.
        case.is_refused("grant --config golem.toml --answer answer", "carry the Golem's position");
        send_all(&chain, &case.file("grant.transactions.json"));
    }
    send_all(&chain, &case.json("grant --config golem.toml --answer answer")["to_send"]);

    eventually("a purchase", || {
        let before = case.rows("golem/trades.csv").len();
        case.run(" --ticks 3");
        case.rows("golem/trades.csv")[before..].iter().any(|trade| trade["side"] == "buy").then_some(())
    });
    assert!(!alerts(&case).contains("an earlier Bardo"));
    chain.check_wallet_matches_books(&case);
}

#[test]
fn a_renewal_takes_over_tokens_a_range_and_a_loan_and_ends_the_releases_grant() {
    let case = Case::unpack("live-positions");
    let _chain = RestoredChain::start(&case);
    std::fs::copy(case.path("grant.json"), case.path("released.json")).unwrap();
    let renewed = case.json(&format!("grant {AS_OWNER}"));
    let carried = text(&renewed["terms"]["Carried over"]);
    assert!(carried.contains("BTC") && carried.contains("in a pool or with the lender"), "{carried}");
    let equity = amount(&case.release_json("status.json")["summary"]["final_equity"]);
    assert!((amount(&renewed["most_at_risk"]) / equity - 1.0).abs() < 0.01, "{renewed}");
    assert_the_releases_grant_has_ended(&case);
    case.json(&format!("fund golem 100 {AS_OWNER}"));
}

#[test]
fn a_renewal_leaves_out_what_the_owner_moved_by_hand_under_the_releases_grant() {
    let case = Case::unpack("live-stopped");
    let chain = RestoredChain::start(&case);
    let owner = address(&case.release_json("status.json")["live"]["owner"]);
    chain.move_weth_by_hand(owner, 10u128.pow(17));
    let sent = case.json(&format!("grant {AS_OWNER}"))["sent"].to_string();
    assert!(sent.contains("that you have sold or moved"), "{sent}");
    case.run(" --ticks 2");
    case.json(&format!("exit {AS_OWNER}"));
    assert_eq!(chain.weth(owner), 10i128.pow(18));
    case.run(" --ticks 2");
    assert_eq!(case.json("status golem")["held"], "0");
}

#[test]
fn the_releases_grant_is_shown_and_revoked_as_it_is() {
    let case = Case::unpack("live-positions");
    let _chain = RestoredChain::start(&case);
    std::fs::copy(case.path("grant.json"), case.path("released.json")).unwrap();
    // On Base, the settings now name another proxy of the feed than the release's grants do.
    let moved_feed =
        format!("--set addresses.eth_feed={}", golem_evm::AddressBook::of(84_532).unwrap().usdc_feed);
    assert!(
        case.printed(&format!("revoke --config golem.toml {moved_feed}"))
            .contains("those of an earlier Bardo")
    );
    case.json(&format!("revoke {AS_OWNER}"));
    assert_the_releases_grant_has_ended(&case);
}
