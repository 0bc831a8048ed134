//! Folders that the first release made open with the same books, trades and history, and carry on.
//!
//! `../formats/golems/README.md` describes the cases.

mod case;
mod chain;
mod contracts;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use case::{Case, Mode, Row};
use chain::RestoredChain;

use crate::formats::assert_holds;
use crate::text;

/// The parts of a status that tell of books and of the past. No later engine may see them differently.
const STATUS_FACTS: [&str; 8] =
    ["title", "time", "price", "cash", "held", "order_in_flight", "chain_id", "live"];
/// The same for a result.
const RESULT_FACTS: [&str; 18] = [
    "market",
    "start",
    "end",
    "bars",
    "gaps",
    "trades",
    "refusals",
    "capital",
    "deposits",
    "final_equity",
    "hold_equity",
    "max_drawdown",
    "costs",
    "income",
    "liquidity",
    "lending",
    "others",
    "lives",
];

macro_rules! cases {
    ($($module:ident: $name:literal,)*) => {
        const CASES: &[&str] = &[$($name),*];
        $(mod $module {
            #[test]
            fn opens_as_the_release_left_it() {
                super::opens_as_the_release_left_it($name);
            }

            #[test]
            fn carries_on() {
                super::carries_on($name);
            }
        })*
    };
}

cases! {
    paper_stopped: "paper-stopped",
    paper_killed: "paper-killed",
    paper_killed_young: "paper-killed-young",
    paper_in_flight: "paper-in-flight",
    paper_markets: "paper-markets",
    paper_range: "paper-range",
    paper_loan: "paper-loan",
    paper_steered: "paper-steered",
    paper_backup: "paper-backup",
    live_stopped: "live-stopped",
    live_killed: "live-killed",
    live_float: "live-float",
    live_positions: "live-positions",
    chain_paper: "chain-paper",
    live_pending: "live-pending",
}

#[test]
fn every_case_in_the_archive_is_tested() {
    let manifest = Case::unpack(CASES[0]).manifest;
    assert_eq!(Vec::from_iter(manifest.cases.iter().map(|case| case.name.as_str())), CASES);
}

#[track_caller]
fn assert_same_facts(now: &Value, then: &Value, facts: &[&str]) {
    for fact in facts {
        if *fact == "max_drawdown" {
            // The release rounded each further market's worth to the quote token's smallest unit.
            assert!((now[fact].as_f64().unwrap() - then[fact].as_f64().unwrap()).abs() < 1e-9, "{fact}");
            continue;
        }
        let is_of_release = then["hold_name"].is_null();
        if *fact == "hold_equity" && is_of_release && text(&now["hold_name"]).ends_with("markets") {
            // The release held only the first market, which is now one part of the whole.
            let first = crate::amount(&then[fact]) / crate::amount(&then["capital"]) - 1.0;
            assert!((now["markets"][0]["hold_return"].as_f64().unwrap() - first).abs() < 1e-4, "{fact}");
            continue;
        }
        assert_holds(&now[fact], &then[fact]);
        let length = |value: &Value| value[fact].as_array().map(Vec::len);
        assert_eq!(length(now), length(then), "{fact}");
    }
}

/// A table may have gained columns.
#[track_caller]
fn assert_begins_with(now: &[Row], then: &[Row]) {
    assert!(now.len() >= then.len(), "{} rows are left of {}", now.len(), then.len());
    assert_holds(&json!(now), &json!(then));
}

#[track_caller]
fn assert_same_rows(now: &[Row], then: &[Row]) {
    assert_begins_with(now, then);
    assert_eq!(now.len(), then.len());
}

fn opens_as_the_release_left_it(name: &str) {
    let case = Case::unpack(name);
    // Anchors are read from the chain.
    let _chain = (case.entry().mode == Mode::Live).then(|| RestoredChain::start(&case));
    let store = case.store_bytes();

    let (now, then) = (case.json("status golem"), case.release_json("status.json"));
    assert_same_facts(&now, &then, &STATUS_FACTS);
    assert_same_facts(&now["summary"], &then["summary"], &RESULT_FACTS);

    let (now, then) = (case.json("replay golem"), case.release_json("replay.json"));
    assert_same_facts(&now, &then, &RESULT_FACTS);
    assert_eq!(now["inputs"], then["inputs"]);
    assert_holds(&case.audit(), &case.release_json("audit.json"));
    assert_same_rows(&case.ledger(), &case.rows("release/ledger.csv"));
    assert_eq!(history(&case.scene()), history(&case.release_json("scene.json")));

    assert!(case.store_bytes() == store, "reading the folder changed golem.db");
}

/// When each trade, birth and death happened, as the screens show it. Their wording is free to change.
fn history(scene: &Value) -> Vec<(String, String)> {
    let beats =
        scene["beats"].as_array().unwrap().iter().map(|beat| (text(&beat["time"]), text(&beat["kind"])));
    let history =
        Vec::from_iter(beats.filter(|(_, kind)| ["trade", "birth", "death"].contains(&kind.as_str())));
    assert!(!history.is_empty());
    history
}

fn carries_on(name: &str) {
    let case = Case::unpack(name);
    match case.entry().mode {
        Mode::Replay => carry_on_to_the_end_of_the_file(&case),
        Mode::Live | Mode::ChainPaper => {
            carry_on_on_chain(&case, &RestoredChain::start(&case));
        }
    }
}

/// What holds of every folder once it has been run again. Returns the trades that it has made since.
fn check_the_past_is_kept(case: &Case) -> Vec<Row> {
    let (mut trades, past) = (case.rows("golem/trades.csv"), case.rows("release/trades.csv"));
    assert_begins_with(&trades, &past);
    assert_begins_with(&case.ledger(), &case.rows("release/ledger.csv"));
    let (status, replay) = (case.json("status golem"), case.json("replay golem"));
    assert_eq!(status["summary"]["trades"], trades.len());
    assert_same_facts(&replay, &status["summary"], &RESULT_FACTS);
    assert!(case.audit()["inputs"].as_u64() > case.release_json("audit.json")["inputs"].as_u64());
    trades.split_off(past.len())
}

fn carry_on_to_the_end_of_the_file(case: &Case) {
    let costs_of_the_release =
        " --set costs.slippage_bps=2 --set pool.protocol_fee=0 --set pool.fee_cover=0.8";
    let (result, expected) = (case.run(costs_of_the_release), case.release_json("continued/result.json"));
    let new_trades = check_the_past_is_kept(case);
    let released_trades = case.rows("release/continued/trades.csv");

    if case.entry().order_in_flight {
        let fill = &released_trades[case.rows("release/trades.csv").len()];
        let is_that_order = |trade: &&Row| ["time", "rule"].iter().all(|&key| trade[key] == fill[key]);
        let fills = Vec::from_iter(new_trades.iter().filter(is_that_order).cloned());
        assert_same_rows(&fills, std::slice::from_ref(fill));
    }
    if case.entry().several_markets {
        // The release let one market act in a tick. A later engine may decide otherwise from here on.
        assert_same_facts(&result, &expected, &["start", "end", "bars", "capital", "hold_equity"]);
        let traded = BTreeSet::from_iter(new_trades.iter().map(|trade| trade["asset"].as_str()));
        assert_eq!(traded, BTreeSet::from(["BTC", "ETH", "SOL"]));
        return;
    }
    assert_same_facts(&result, &expected, &RESULT_FACTS);
    assert_same_rows(&case.rows("golem/trades.csv"), &released_trades);
    if case.path("release/continued/positions.csv").exists() {
        assert_same_rows(&case.rows("golem/positions.csv"), &case.rows("release/continued/positions.csv"));
    }
}

/// Runs a Golem, a few ticks at a time, until it has more trades than it had.
fn run_until_it_trades(case: &Case) {
    let before = case.json("status golem")["summary"]["trades"].as_u64();
    crate::process::eventually("a trade", || {
        (case.run(" --ticks 3")["trades"].as_u64() > before).then_some(())
    });
}

fn carry_on_on_chain(case: &Case, chain: &RestoredChain) {
    if case.entry().mode == Mode::ChainPaper {
        run_until_it_trades(case);
        assert!(!check_the_past_is_kept(case).is_empty());
        return;
    }
    // The release's grant is for the release's contracts.
    case.renew_grant();
    run_until_it_trades(case);
    case.renew_grant();
    case.run(" --ticks 3");

    let new_trades = check_the_past_is_kept(case);
    chain.check_wallet_matches_books(case);
    let transactions =
        Vec::from_iter(case.rows("golem/trades.csv").into_iter().map(|row| row["tx_hash"].clone()));
    assert_eq!(BTreeSet::from_iter(&transactions).len(), transactions.len(), "a fill is booked twice");
    assert_eq!(case.json("status golem")["live"]["foreign_transactions"], 0);
    if case.entry().pending.is_some() {
        assert_eq!(Vec::from_iter(new_trades.iter().map(|trade| trade["rule"].as_str())), ["pending"]);
    }
}

/// In `live_pending::carries_on` the transaction never lands, and is past its deadline when the Golem is back.
#[test]
fn a_transaction_that_landed_while_the_golem_was_down_is_booked_and_not_sent_again() {
    let case = Case::unpack("live-pending");
    let (chain, pending) = (RestoredChain::as_saved(&case), case.entry().pending.as_ref().unwrap());
    chain.mine_as_of_the_kill(&pending.raw);
    chain.skip_to_the_present();
    carry_on_on_chain(&case, &chain);
    assert_eq!(case.rows("golem/trades.csv").last().unwrap()["tx_hash"], pending.hash);
}

#[test]
fn a_folder_that_has_lost_part_of_its_record_is_not_upgraded() {
    for kind in ["order", "line", "testament"] {
        let case = Case::unpack("paper-stopped");
        let store = rusqlite::Connection::open(case.path("golem/golem.db")).unwrap();
        assert!(store.execute("DELETE FROM outputs WHERE kind = ?", [kind]).unwrap() > 0, "{kind}");
        drop(store);
        let before = case.store_bytes();
        case.fails(&case.entry().run.join(" "), "cannot be upgraded");
        assert!(case.store_bytes() == before, "{kind}");
    }
}

/// The release's Annex has no flash swap, and its cage has no call for an exit.
#[test]
fn the_owner_of_a_released_grant_can_sell_everything_even_with_no_cash_for_its_loan() {
    let case = Case::unpack("live-positions");
    let chain = RestoredChain::start(&case);
    let owner = crate::stack::address(&case.release_json("status.json")["live"]["owner"]);
    chain.give_cash_away(owner);
    let done = case.json("exit --config golem.toml --owner-key owner.key --yes");
    assert_eq!(done["sent"].as_array().unwrap().len(), 1);
    assert_eq!(chain.tokens(owner), [0, 0]);
    assert_eq!(case.json("exit --config golem.toml")["to_send"], serde_json::json!([]));
}

/// The release's cage goes on counting what the owner has taken by hand, and a renewal carries that count over.
#[test]
fn an_exit_from_a_released_position_leaves_the_owners_own_tokens_after_they_took_some_of_it() {
    for is_renewed in [false, true] {
        let case = Case::unpack("live-stopped");
        let chain = RestoredChain::start(&case);
        let owner = crate::stack::address(&case.release_json("status.json")["live"]["owner"]);
        let (held, own) = (chain.tokens(owner)[0], 5 * 10i128.pow(18));
        assert!(held > 0);
        chain.give_and_take_weth(owner, own, held / 2);
        if is_renewed {
            case.renew_grant();
        }
        case.json("exit --config golem.toml --owner-key owner.key --yes");
        assert_eq!(chain.tokens(owner)[0], own);
    }
}
