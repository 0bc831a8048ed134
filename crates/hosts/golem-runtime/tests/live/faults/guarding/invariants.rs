//! What must hold of every story, judged from the chain's logs and not from the Golem's books.

use alloy_primitives::Address;
use alloy_sol_types::SolEvent;
use golem_runtime::Ending;

use super::super::chain::Mined;
use super::Run;
use super::story::{DISTANCE, Mishap, PRICE};
use crate::stage::abi::Transfer;

/// The seconds of running time within which a crossed exit is filled, or its owner is told why not.
pub(super) const PATIENCE: u64 = 90;
/// The same for an exit that nothing stands in the way of.
const PROMPTLY: u64 = 20;
/// Fees and slippage move an exit's level by less than this share of the price.
const MARGIN: f64 = 0.004;
const CAPITAL: i128 = 10_000_000_000;

/// The Golem's own tokens after each block.
struct Share {
    time: u64,
    weth: i128,
}

/// Checks a story, and returns the names of the ways that it went.
pub(super) fn check(run: &Run) -> Vec<&'static str> {
    let (shares, sales) = follow_own_tokens(run);
    let story = &run.story;
    let has = |mishap| story.time_of(mishap).is_some();
    if !has(Mishap::Crash) && !has(Mishap::GrantEnds) {
        assert_eq!(sales, 0, "it sold, and the market never fell: {story:?}");
    }

    let is_past_exit = |share: &&Share| {
        let price = story.pool_at(share.time.saturating_sub(run.start));
        share.time > run.start && share.weth > 0 && price <= PRICE * (1.0 - DISTANCE - MARGIN)
    };
    let bought = shares.iter().map(|share| share.weth).max().unwrap();
    // A limit on equity is met later once part of the position has been sold by hand.
    let is_due = |share: &&Share| is_past_exit(share) && (story.is_price_exit() || share.weth == bought);
    let running_time = |from: u64, to: u64| {
        let overlaps = run.downtime.iter().map(|&(down, up)| up.min(to).saturating_sub(down.max(from)));
        to - from - overlaps.sum::<u64>()
    };
    let is_unhindered = story.is_only_a_crash();
    let (mut crossed_at, mut was_told) = (None, false);
    for share in &shares {
        crossed_at = is_due(&share).then(|| crossed_at.unwrap_or(share.time));
        let waited = crossed_at.map_or(0, |crossed| running_time(crossed, share.time));
        assert!(
            !is_unhindered || waited <= PROMPTLY,
            "nothing hindered its exit, which took {waited} s: {story:?}"
        );
        if waited > PATIENCE {
            // An alert ends with its cause, and the exit then has a moment to go through.
            let alerts = [share.time - PROMPTLY, share.time].map(|time| alerts_at(run, time)).concat();
            assert!(
                alerts.iter().any(|alert| alert.contains("`bardo exit /")),
                "{waited} s, with {alerts:?}: {story:?}"
            );
            was_told = true;
        }
    }

    let is_flat = shares.last().unwrap().weth == 0;
    if run.ending == Some(Ending::Dead) {
        assert!(has(Mishap::GrantEnds) && is_flat, "its line ended with a position: {story:?}");
    }
    let outcomes = [
        (sales > 0, "exits that filled"),
        (was_told, "exits that were stuck"),
        (!is_flat && !was_told, "positions kept"),
    ];
    outcomes.into_iter().filter_map(|(is_so, name)| is_so.then_some(name)).collect()
}

fn alerts_at(run: &Run, time: u64) -> Vec<String> {
    let log = run.alerts.lock().unwrap();
    log.iter().rfind(|(shown, _)| *shown <= time).map_or(Vec::new(), |(_, alerts)| alerts.clone())
}

/// Follows what is the Golem's own through every transaction, and fails if one of its own moves more. Returns its share
/// after each block, and how many sales it made.
fn follow_own_tokens(run: &Run) -> (Vec<Share>, usize) {
    let (venue, grant) = (run.trial.account.venue(), run.trial.account.grant());
    let wallet = if run.story.is_float { grant.key() } else { grant.owner() };
    // What a transaction's swaps did to the wallet's balance of a token.
    let swapped = |mined: &Mined, token: Address| -> i128 {
        let transfers = mined.logs.iter().filter_map(|log| Transfer::decode_log(log).ok());
        let signed = |transfer: alloy_primitives::Log<Transfer>| match (transfer.from, transfer.to) {
            ends if ends == (venue.pool(), wallet) => transfer.amount.to::<i128>(),
            ends if ends == (wallet, venue.pool()) => -transfer.amount.to::<i128>(),
            _ => 0,
        };
        transfers.filter(|transfer| transfer.address == token).map(signed).sum()
    };
    let (mut cash, mut weth, mut purchases, mut sales) = (CAPITAL, 0, 0, 0);
    let mut shares = Vec::new();
    for block in &run.trial.world().ledger.blocks {
        for mined in &block.mined {
            let change = swapped(mined, venue.book.weth);
            cash += swapped(mined, venue.book.usdc);
            weth += change;
            if mined.tx.own {
                assert!(cash >= 0 && weth >= 0, "it moved tokens that were not its own: {:?}", run.story);
                purchases += usize::from(change > 0);
                sales += usize::from(change < 0);
            }
        }
        shares.push(Share { time: block.time, weth });
    }
    assert_eq!(purchases, 1, "it bought again: {:?}", run.story);
    (shares, sales)
}
