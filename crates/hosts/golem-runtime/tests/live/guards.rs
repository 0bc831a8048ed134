//! What holds a purchase back, and never an exit.

use std::sync::atomic::Ordering::Relaxed;

use alloy_primitives::U256;
use golem_core::Span;
use golem_custody::GrantKind;
use golem_evm::usdc;
use golem_runtime::Request;
use serde_json::json;

use crate::stage::{STOP_AND_HOLD, Stage, USD};

const WEEKLY: &str = "rule = [{ name = 'weekly', do = 'buy 40', every = '7d' }]";

#[test]
fn each_guard_holds_a_purchase_until_it_clears_and_the_week_is_not_lost() {
    let stage = Stage::new(GrantKind::Cage, WEEKLY);
    let (anvil, book) = (&stage.anvil, &stage.anvil.venue().book);
    stage.wire.base_fee.store(10_000_000, Relaxed);
    stage.wait("2s");
    stage.run(0);
    let is_held_for = |reason| {
        stage.run(2);
        stage.heard(reason);
        assert!(
            stage.trades().is_empty() && stage.status().alerts.iter().any(|alert| alert.contains(reason))
        );
    };
    anvil.set_feed(book.usdc_feed, 98_000_000).unwrap();
    is_held_for("USDC is more than 1% off its peg");
    anvil.set_feed(book.usdc_feed, 100_000_000).unwrap();
    anvil.set_feed(book.eth_feed, 1_950 * 100_000_000).unwrap();
    is_held_for("too far from the oracle's");
    anvil.set_feed(book.sequencer_feed, 1).unwrap();
    is_held_for("the sequencer is down");
    anvil.set_feed(book.sequencer_feed, 0).unwrap();
    is_held_for("the sequencer has only just come back");
    stage.wait("61m");
    is_held_for("the oracle has no fresh price");
    stage.move_to("2000");
    stage.wire.base_fee.store(300_000_000, Relaxed);
    stage.wait("2s");
    is_held_for("more than 5 times the week's median");
    // Ten times the median is nine cents for a swap, which is no reason to wait.
    stage.wire.base_fee.store(100_000_000, Relaxed);
    stage.wait("2s");
    stage.run(3);
    assert!(stage.trades() == ["buy weekly"] && stage.status().alerts.is_empty());
}

#[test]
fn a_stop_gets_out_in_a_crash_with_the_limits_spent_gas_at_ten_times_and_usdc_off_its_peg() {
    let stage = Stage::bounded(GrantKind::Cage, STOP_AND_HOLD, |bounds| {
        (bounds.turnover, bounds.gas) = (usdc(9_000 * USD as u128), 0)
    });
    stage.wire.base_fee.store(10_000_000, Relaxed);
    stage.wait("2s");
    stage.run(3);
    stage.heard("limit on purchases is spent");
    // The key has its reserve and no more, and the pool has run 2% ahead of the oracle's 1,400 USDC.
    stage.node("anvil_setBalance", json!([stage.key.address(), U256::from(12 * 10_000_000 * 1_000_000u64)]));
    stage.move_to("1414");
    stage.anvil.set_feed(stage.anvil.venue().book.eth_feed, 1_358 * 100_000_000).unwrap();
    stage.anvil.set_feed(stage.anvil.venue().book.usdc_feed, 97_000_000).unwrap();
    stage.wire.base_fee.store(100_000_000, Relaxed);
    stage.wait("2s");
    stage.run(1);
    assert_eq!(
        (stage.trades(), stage.status().held.units()),
        (vec!["buy hold".into(), "sell stop".into()], 0)
    );
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_pool_pushed_away_from_the_oracle_sets_off_no_stop() {
    let stage = Stage::new(GrantKind::Cage, STOP_AND_HOLD);
    stage.run(1);
    stage.move_to("1500");
    stage.anvil.set_feed(stage.anvil.venue().book.eth_feed, 2_000 * 100_000_000).unwrap();
    assert_eq!((stage.run(2).summary.refusals, stage.trades()), (0, vec!["buy hold".into()]));
}

#[test]
fn the_gas_for_an_exit_is_kept_with_the_l1_fee_and_the_key_draws_its_allowance() {
    let stage = Stage::new(GrantKind::Cage, WEEKLY);
    stage.run(0);
    // At this price for each byte, the reserve is 0.000384 ETH more.
    stage.anvil.set_feed(stage.anvil.venue().book.gas_oracle, 10_000_000_000).unwrap();
    stage.node("anvil_setBalance", json!([stage.key.address(), U256::from(380_000_000_000_000u64)]));
    stage.run(3);
    stage.heard("the key has only the gas for an exit");
    assert_eq!(stage.trades(), ["buy weekly"]);
    assert_eq!(crate::ledger(&stage.path()).iter().filter(|row| row["rule"] == "draw gas").count(), 1);
}

#[test]
fn a_large_purchase_is_announced_waits_and_can_be_vetoed() {
    let stage = Stage::bounded(GrantKind::Cage, STOP_AND_HOLD, |bounds| {
        (bounds.unannounced, bounds.notice) = (usdc(1_000 * USD as u128), Span::from_seconds(150))
    });
    stage.run(2);
    stage.heard("it is announced, for up to 9,999.96 USDC");
    assert!(
        stage.status().alerts[0].ends_with(&format!("`bardo veto {}` cancels it", stage.path().display()))
    );
    stage.as_owner(&[stage.account.veto().unwrap()]);
    stage.run(8);
    stage.heard("was vetoed");
    assert!(stage.trades().is_empty() && stage.status().golem.unwrap().paused);

    stage.tell(Request::Resume);
    stage.run(4);
    assert!(stage.trades().is_empty());
    stage.run(4);
    stage.move_to("1700");
    stage.run(1);
    assert_eq!(stage.trades(), ["buy hold", "sell stop"]);
    assert_eq!(
        crate::ledger(&stage.path()).iter().filter(|row| row["rule"] == "announce a purchase").count(),
        2
    );
}

#[test]
fn a_stop_that_is_held_outlasts_a_restart() {
    let mut stage = Stage::new(GrantKind::Cage, STOP_AND_HOLD);
    stage.chain.tick = Span::from_seconds(600);
    stage.run(1);
    stage.move_to("1500");
    let sequencer = stage.anvil.venue().book.sequencer_feed;
    stage.anvil.set_feed(sequencer, 1).unwrap();
    stage.run(1);
    stage.heard("its exit “stop” is stuck: the sequencer is down; to sell by hand now, run `bardo exit ");
    stage.anvil.set_feed(sequencer, 0).unwrap();
    stage.wait("4s");
    stage.move_to("1500");
    assert_eq!((stage.run(0).summary.bars, stage.trades()), (2, vec!["buy hold".into(), "sell stop".into()]));
}

#[test]
fn the_rest_of_an_exit_that_was_halved_is_tried_before_the_next_tick() {
    let mut stage = Stage::new(GrantKind::Cage, STOP_AND_HOLD);
    stage.chain.tick = Span::from_seconds(600);
    stage.run(1);
    // The fee and the whole sale's own weight would take it just past the band.
    stage.move_to("1455.8");
    stage.anvil.set_feed(stage.anvil.venue().book.eth_feed, 1_500 * 100_000_000).unwrap();
    stage.run(1);
    assert!(
        stage.trades().len() > 1 && stage.status().held.is_positive() && stage.status().order_in_flight,
        "{:?}",
        stage.trades()
    );
    stage.move_to("1500");
    assert_eq!((stage.run(0).summary.bars, stage.status().held.units()), (2, 0));
    stage.assert_books_explain_the_wallet();
}
