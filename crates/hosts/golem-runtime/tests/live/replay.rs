//! A day of real swaps through the real pool contract, beside the backtest of the same day.

use std::collections::BTreeMap;

use alloy_primitives::aliases::{I24, U160};
use alloy_primitives::{Address, I256};
use alloy_sol_types::SolCall;
use bardo_devnet::Devnet;
use golem_defi::MoveKind;
use golem_market_data::{ReadOptions, Series};
use golem_runtime::{Host, Plan};
use serde_json::json;

use crate::Row;
use crate::stage::abi::balanceOfCall;

#[allow(unreachable_pub)]
mod abi {
    alloy_sol_types::sol! {
        function provide(address pool, int24 lower, int24 upper, uint128 liquidity);
        function takeOut(address pool, int24 lower, int24 upper, uint128 liquidity, address to);
        function pay(address pool, bool isDown, int256 amount, uint160 limit);
        struct Ask { address target; bytes data; }
        function aggregate(Ask[] asks);
    }
}

const MAKER: Address = Address::repeat_byte(0xd1);
const SPACING: i32 = 10;

fn tick(row: &Row, column: &str) -> i32 {
    row[column].parse::<f64>().unwrap() as i32
}

fn change(row: &Row) -> Option<([i32; 2], i128)> {
    let sign = [("MINT", 1), ("BURN", -1)].into_iter().find(|(kind, _)| row["tx_type"] == *kind)?.1;
    Some((
        [tick(row, "tick_lower"), tick(row, "tick_upper")],
        sign * row["liquidity"].parse::<i128>().unwrap(),
    ))
}

/// The liquidity at each step when the day began: what the first swap to end there met, less the changes before it.
/// A step at which none ended is given that of the one below.
fn opening_liquidity(events: &[Row]) -> BTreeMap<i32, i128> {
    let (mut known, mut changes) = (BTreeMap::new(), Vec::new());
    for row in events {
        changes.extend(change(row));
        if row["tx_type"] == "SWAP" {
            let step = tick(row, "current_tick").div_euclid(SPACING) * SPACING;
            let added = changes
                .iter()
                .filter(|([lower, upper], _)| (*lower..*upper).contains(&step))
                .map(|(_, by)| by)
                .sum::<i128>();
            known.entry(step).or_insert(row["total_liquidity"].parse::<i128>().unwrap() - added);
        }
    }
    let (first, last) = (*known.first_key_value().unwrap().0, *known.last_key_value().unwrap().0);
    (first..=last)
        .step_by(SPACING as usize)
        .map(|step| (step, *known.range(..=step).next_back().unwrap().1))
        .collect()
}

#[test]
fn a_backtests_fees_are_within_half_a_percent_of_those_that_the_real_pool_pays() {
    let Some(file) = bardo_testing::shared_file("data/uniswap/ethereum_usdc_weth_500_events_2024-01-05.csv")
    else {
        return;
    };
    let (events, series) =
        (crate::rows(&file), Series::parse("events", &file, ReadOptions::default()).unwrap());
    // The price leaves this range at times.
    let strategy = crate::strategy("rule = [{ name = 'a', do = 'provide 100% between 2230 and 2272' }]");
    let folder = tempfile::tempdir().unwrap();
    let summary = Host::start(Plan::new(folder.path(), strategy.clone(), &series), Vec::new())
        .unwrap()
        .run()
        .unwrap()
        .summary;
    let (opened, result) = (
        crate::rows(&std::fs::read(folder.path().join("positions.csv")).unwrap()).remove(0),
        summary.liquidity.unwrap(),
    );
    assert!(
        (0.3..0.95).contains(&result.in_range) && opened["action"] == MoveKind::Provide.to_string(),
        "{result:?}"
    );
    let range = strategy.pool().range(strategy.market(), result.range.unwrap()).unwrap();
    let tokens = [("base", strategy.market().base), ("quote", strategy.market().quote)]
        .map(|(column, token)| golem_core::Amount::parse(&opened[column], token).unwrap());
    let own = range.liquidity_for(strategy.market(), opened["price"].parse().unwrap(), tokens);

    // The real pool's fee and spacing, on a pair whose first token is USDC, as that pool's is.
    let mut chain = Devnet::start("2000".parse().unwrap(), |_| ()).unwrap();
    chain.open_markets().unwrap();
    let (book, root) = (chain.venue().book.clone(), |row: &Row| row["sqrtPriceX96"].parse::<U160>().unwrap());
    let pair = [book.usdc, book.token("USDT").unwrap()];
    let pool =
        chain.open_pool_of(pair, 500, (f64::from(root(&events[0])) / 2f64.powi(96)).powi(2), 1).unwrap();
    // As on Base, and as a backtest has it by default.
    chain.set_protocol_fee(pool, 4).unwrap();
    let shift = |ends: [i32; 2], by: i128, to: Address| {
        let ([lower, upper], liquidity) = (ends.map(I24::unchecked_from), by.unsigned_abs());
        if by > 0 {
            abi::provideCall { pool, lower, upper, liquidity }.abi_encode()
        } else {
            abi::takeOutCall { pool, lower, upper, liquidity, to }.abi_encode()
        }
    };
    let (mut steps, (mut calls, mut is_open), ends) =
        (opening_liquidity(&events), (Vec::new(), false), [-range.upper, -range.lower]);
    calls.extend(steps.iter().map(|(&step, &liquidity)| shift([step, step + SPACING], liquidity, MAKER)));
    for row in &events[1..] {
        if !is_open && row["block_timestamp"].replace(' ', "T") + "Z" >= opened["time"] {
            calls.push(shift(ends, own as i128, MAKER));
            is_open = true;
        }
        if let Some(([lower, upper], by)) = change(row).filter(|(_, by)| *by != 0) {
            for (&step, held) in steps.range_mut(lower..upper) {
                let by = by.max(1 - *held);
                calls.push(shift([step, step + SPACING], by, MAKER));
                *held += by;
            }
        } else if row["tx_type"] == "SWAP" {
            let [first, second] = ["amount0", "amount1"].map(|column| row[column].parse::<I256>().unwrap());
            let limit = if first.is_positive() { U160::from(1u64 << 40) } else { U160::MAX >> 1 };
            calls.push(
                abi::payCall { pool, isDown: first.is_positive(), amount: first.max(second), limit }
                    .abi_encode(),
            );
        }
    }
    let payee = Address::repeat_byte(0x77);
    calls.push(shift(ends, 0, payee));
    for batch in calls.chunks(60) {
        let asks = batch.iter().map(|data| abi::Ask { target: MAKER, data: data.clone().into() }).collect();
        chain
            .send(chain.owner().address(), book.multicall, 0, &abi::aggregateCall { asks }.abi_encode())
            .unwrap();
    }
    let [cash, held] = pair.map(|token| {
        let call = json!([{ "to": token, "data": alloy_primitives::Bytes::from(balanceOfCall { owner: payee }.abi_encode()) }, "latest"]);
        f64::from(chain.rpc().request::<alloy_primitives::U256>("eth_call", call).unwrap())
    });
    let collected = cash / 1e6 + held / 1e18 * series.bars().last().unwrap().close.to_f64();
    println!("the backtest earned {}, and the pool paid {collected}", result.fees);
    assert!((result.fees.to_f64() / collected - 1.0).abs() < 0.005, "{} and {collected}", result.fees);
}
