//! What a backtest charges and pays: slippage by size, liquidity fees, liquidations, and the limits of a grant.

use alloy_primitives::aliases::U160;
use alloy_primitives::{Address, I256, U256};
use alloy_sol_types::SolCall;
use bardo_devnet::Devnet;
use golem_core::{Amount, Span};
use golem_custody::{Bounds, GrantKind};
use serde_json::{Value, json};

use crate::{Desk, amount};

#[allow(unreachable_pub)]
mod abi {
    alloy_sol_types::sol! {
        function liquidity() returns (uint128);
        function slot0() returns (uint160 root, int24 tick);
        function balanceOf(address owner) returns (uint256);
        function pay(address pool, bool isDown, int256 amount, uint160 limit);
    }
}

/// 2024-01-01.
const START: i64 = 1_704_067_200;
const HOUR: i64 = 3_600;
const MARKET_MAKER: Address = Address::repeat_byte(0xd1);
const HOLD: &str = "rule = [{ name = 'hold', do = 'target 100%', every = '999d' }]";
/// It buys at one open and sells at the next.
const CHURN: &str = "rule = [{ name = 'in', when = 'position < 1%', do = 'target 100%' }, { name = 'out', do = 'target 0%' }]";
const RANGE: &str = "rule = [{ name = 'a', do = 'provide 100% between price / 1.5 and price * 1.5' }]";
const LOAN: &str = "rule = [{ name = 'buy', do = 'target 100%', every = '99d' }, { name = 'loan', do = 'borrow 45%', every = '99d' }]";

fn desk_with(rules: &str) -> Desk {
    let desk = Desk::new();
    desk.write("STRATEGY.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{rules}\n```"));
    desk
}

/// Writes `prices.csv`, with bars that stay at 2,000 but for these lows.
fn write_lows(desk: &Desk, seconds: i64, lows: &[f64]) {
    let rows =
        lows.iter().zip(0..).map(|(low, bar)| format!("{},2000,2000,{low},2000\n", START + seconds * bar));
    desk.write("prices.csv", &format!("time,open,high,low,close\n{}", String::from_iter(rows)));
}

fn backtest(desk: &Desk, flags: &str) -> Value {
    desk.json(format!("backtest --data prices.csv --rules-only {flags}").trim_end())
}

/// What a command prints, on one line.
fn printed(desk: &Desk, arguments: &str) -> String {
    Vec::from_iter(desk.ok(arguments).split_whitespace()).join(" ")
}

#[track_caller]
fn assert_near(value: f64, wanted: f64, tolerance: f64) {
    assert!((value / wanted - 1.0).abs() < tolerance, "{value} is not {wanted}");
}

#[test]
fn slippage_grows_with_the_order_for_holding_too_unless_it_is_set_flat() {
    let desk = desk_with(HOLD);
    write_lows(&desk, HOUR, &[2_000.0; 4]);
    let slipped = |capital: f64, flags: &str| {
        let result = backtest(&desk, &format!("--set capital={capital} {flags}"));
        assert_near(amount(&result["hold_equity"]), amount(&result["final_equity"]), 1e-5);
        amount(&result["costs"]["slippage"]) / capital
    };
    assert_near(slipped(1e4, ""), 0.0002, 0.01);
    // A purchase that moves the price by 1% pays half of that.
    assert_near(slipped(250_000.0, ""), 0.005, 0.01);
    assert_near(slipped(1e6, "--set costs.depth=1000000"), 0.005, 0.01);
    assert!(slipped(1e10, "") > 0.99);
    assert_near(slipped(1e10, "--set costs.slippage_bps=2"), 0.0002, 0.01);
    assert!(backtest(&desk, "--set costs.slippage_bps=2")["capacity"].is_null());
    desk.fails("backtest --data prices.csv --set costs.depth=0", 2, "costs.depth");
}

#[test]
fn a_run_with_the_capital_at_which_the_result_is_said_to_turn_bad_just_breaks_even() {
    let desk = desk_with(
        "rule = [{ name = 'in', when = 'ret(1h) > 0', do = 'target 80%' }, { name = 'out', do = 'target 0%' }]",
    );
    let close = |bar: i64| 2_000.0 + 100.0 * (bar as f64 / 4.0).sin() + 2.0 * bar as f64;
    let rows = (0..300).map(|bar| format!("{},{:.2}\n", START + HOUR * bar, close(bar)));
    desk.write("prices.csv", &format!("time,close\n{}", String::from_iter(rows)));
    let capacity = backtest(&desk, "")["capacity"].clone();
    let with = |capital: f64| backtest(&desk, &format!("--set capital={capital:.0}"));
    for (field, benchmark) in [("loses_above", "capital"), ("trails_holding_above", "hold_equity")] {
        let is_good = |times: f64| {
            let result = with(times * amount(&capacity[field]));
            amount(&result["final_equity"]) > amount(&result[benchmark])
        };
        assert_eq!([0.9, 1.1].map(is_good), [true, false], "{capacity}");
    }
    // A run that is already too large says so too.
    let too_large = with(5.0 * amount(&capacity["loses_above"]));
    assert_near(amount(&too_large["capacity"]["loses_above"]), amount(&capacity["loses_above"]), 0.2);
    assert!(printed(&desk, "backtest --data prices.csv").contains("It loses money above about"));

    // Its orders are so small a share of the capital that no size which is tried spoils them.
    desk.write("STRATEGY.md", "```toml\nmarket = 'ETH/USDC'\ncapital = 1e6\nrule = [{ name = 'a', do = 'buy 100', every = '7d' }]\n```");
    assert!(printed(&desk, "backtest --data prices.csv").contains("It would still gain with"));
}

fn read<C: SolCall>(chain: &Devnet, contract: Address, call: &C) -> C::Return {
    chain.rpc().call(contract, call, &chain.rpc().head().unwrap()).unwrap()
}

#[test]
fn a_purchase_costs_what_the_real_pool_charges_and_a_real_grant_bounds_it() {
    let chain = Devnet::start("2000".parse().unwrap(), |_| ()).unwrap();
    let (pool, weth, desk) = (chain.venue().pool(), chain.venue().book.weth, desk_with(HOLD));
    let (slot, liquidity) =
        (read(&chain, pool, &abi::slot0Call {}), read(&chain, pool, &abi::liquidityCall {}));
    let (tick, price) = (slot.tick, 1e12 / (f64::from(slot.root) / 2f64.powi(96)).powi(2));
    let rows =
        (0..3).map(|bar| format!("{},{tick},{tick},{tick},{tick},0,0,{liquidity}\n", START + 60 * bar));
    let header = "timestamp,closeTick,openTick,lowestTick,highestTick,inAmount0,inAmount1,currentLiquidity\n";
    desk.write("prices.csv", &(header.to_owned() + &String::from_iter(rows)));

    // The largest crosses a tick at which the pool's liquidity falls.
    for size in [1_000, 50_000, 500_000] {
        let snapshot: Value = chain.rpc().request("evm_snapshot", json!([])).unwrap();
        let in_pool = || read(&chain, weth, &abi::balanceOfCall { owner: pool });
        let before: U256 = in_pool();
        let (paid, limit) = (I256::unchecked_from(size * 1_000_000i64), U160::from(1u64 << 40));
        let call = abi::payCall { pool, isDown: true, amount: paid, limit };
        chain.send(chain.owner().address(), MARKET_MAKER, 0, &call.abi_encode()).unwrap();
        let real = size as f64 - f64::from(before - in_pool()) / 1e18 * price;
        assert!(chain.rpc().request::<bool>("evm_revert", json!([snapshot])).unwrap());

        let result = backtest(&desk, &format!("--set capital={size} --set costs.gas=0"));
        let [fee, slippage] = ["fees", "slippage"].map(|cost| amount(&result["costs"][cost]));
        println!("{size} USDC: the backtest charged {}, and the pool {real}", fee + slippage);
        assert_near(slippage, real - fee, 0.1);
        assert_eq!(result["capacity"]["from_pool"], true);
    }

    let usdc = |text| Amount::parse(text, chain.venue().quote).unwrap();
    let granted = |bounds: Bounds| {
        let account = chain.grant(Address::repeat_byte(7), GrantKind::Cage, bounds, Span::days(7)).unwrap();
        account.grant().write(&desk.path("grant.json")).unwrap();
        backtest(&desk, "--config golem.toml")
    };
    desk.write("golem.toml", "custody.mode = 'delegation'");
    let cut = granted(Bounds { turnover: usdc("4000"), ..Bounds::new(usdc("10000")) });
    assert_near(amount(&cut["positions"][0]["worth"]), 4_000.0, 0.01);
    assert!(
        cut["live"]["holds"][0]["limit"] == "turnover" && cut["live"]["grant_seconds"] == 604_800,
        "{cut}"
    );
    let small = granted(Bounds::new(usdc("3000")));
    assert_near(amount(&small["positions"][0]["worth"]), 3_000.0, 0.01);
    desk.write("range.md", &desk.read("STRATEGY.md").replace(HOLD, RANGE));
    desk.fails("backtest range.md --data prices.csv --config golem.toml", 2, "lets it only swap");
}

#[test]
fn the_default_grant_is_checked_and_with_custody_in_the_config_it_applies() {
    let desk = desk_with(CHURN);
    write_lows(&desk, HOUR, &[2_000.0; 48]);
    desk.write("golem.toml", "custody.mode = 'account'");
    let free = backtest(&desk, "");
    let hold = &free["live"]["holds"][0];
    assert!(free["trades"] == 47 && free["live"]["grant_applied"] == false, "{free}");
    // Five purchases of the whole capital are a day's turnover.
    assert!(hold["limit"] == "turnover" && hold["first"] == "2024-01-01T11:00:00Z", "{free}");
    assert!(printed(&desk, "backtest --data prices.csv").contains("The default grant would have held"));

    let bound = backtest(&desk, "--config golem.toml --out out");
    assert!(
        bound["live"]["grant_applied"] == true && bound["live"]["holds"][0]["first"] == hold["first"],
        "{bound}"
    );
    let purchases = desk.rows("out/trades.csv").into_iter().filter(|trade| trade["side"] == "buy");
    let spent = purchases.map(|trade| trade["fee"].parse::<f64>().unwrap() / 0.0005).sum::<f64>();
    assert!((99_000.0..=100_000.1).contains(&spent), "{spent}");
    assert!(printed(&desk, "why out 2024-01-01T20:00:00Z").contains("limit on purchases is spent"));

    let first_hold =
        |flags: &str| backtest(&desk, &format!("--config golem.toml {flags}"))["live"]["holds"][0].clone();
    assert_eq!(first_hold("--set costs.fee_bps=30")["limit"], "loss");
    assert_eq!(first_hold("--set capital=1000000")["limit"], "band");
    // Past twice the capital, a purchase waits ten minutes.
    write_lows(&desk, 60, &[2_000.0; 17]);
    backtest(&desk, "--config golem.toml --out out");
    let minutes =
        Vec::from_iter(desk.rows("out/trades.csv").iter().map(|trade| trade["time"][14..16].to_owned()));
    assert_eq!(minutes, ["01", "02", "03", "04", "15", "16"]);

    desk.write("golem.toml", "seed = 1");
    assert_eq!(backtest(&desk, "--config golem.toml")["live"]["grant_applied"], false);
}

#[test]
fn the_result_says_when_a_live_line_would_have_ended() {
    let desk = desk_with(HOLD);
    write_lows(&desk, HOUR, &[2_000.0; 24 * 35]);
    let live = |flags: &str| desk.json(&format!("backtest --data prices.csv {flags}"))["live"].clone();
    let handed_over = live("--set life.max_ticks=100");
    assert!(handed_over["line_end"].is_null() && handed_over["grant_ends"] == "2024-01-31T00:00:00Z");
    assert_eq!(live("--set life.max_ticks=100 --set life.on_death=hold")["line_end"]["cause"], "hayflick");
    let flags = "--set life.credit=24 --set life.hosting=1";
    let end = live(flags)["line_end"].clone();
    assert!(end["cause"] == "economic" && end["time"].as_str().unwrap() < "2024-01-03", "{end}");
    assert!(
        printed(&desk, &format!("backtest --data prices.csv {flags}"))
            .contains("A live line would have ended on")
    );
}

#[test]
fn a_liquidation_is_a_row_with_its_whole_cost_and_why_explains_it() {
    let desk = desk_with(LOAN);
    for low in [800.0, 1_000.0, 1_070.0] {
        write_lows(&desk, HOUR, &[2_000.0, 2_000.0, 2_000.0, 2_000.0, low, 2_000.0]);
        let result = backtest(&desk, "--out out");
        let equity = Vec::from_iter(
            desk.rows("out/equity.csv").iter().map(|row| row["equity"].parse::<f64>().unwrap()),
        );
        let rows = desk.rows("out/positions.csv");
        let row = rows.iter().find(|row| row["action"] == "liquidation").unwrap();
        assert_near(row["cost"].parse().unwrap(), equity[3] - equity[4], 1e-4);
        assert_eq!(result["lending"]["liquidated"], row["cost"]);
        assert!(result["lending"]["lowest_health"].as_f64().unwrap() < 1.0);
        // Only the deepest fall leaves a debt with no collateral behind it.
        assert_eq!(result["lending"]["liquidations"][0]["written_off"] != "0", low == 800.0);

        desk.ok(&format!("run --replay prices.csv --dir g{low}"));
        assert_eq!(desk.rows(&format!("g{low}/positions.csv")), rows);
        for asked in [format!("out {}", row["time"]), format!("g{low} {}", row["time"]), "out".into()] {
            let why = printed(&desk, &format!("why {asked}"));
            assert!(
                why.contains("Its loan was liquidated") && why.contains("below a price of 1,111"),
                "{why}"
            );
        }
    }
    // At a health of 0.96, half of a large loan is taken, and all of a small one.
    let debt =
        |capital: u32| amount(&backtest(&desk, &format!("--set capital={capital}"))["lending"]["debt"]);
    assert_near(debt(10_000), 2_250.0, 0.01);
    assert_eq!(debt(4_000), 0.0);
}

#[test]
fn fees_are_net_of_the_protocols_share_and_an_estimate_follows_volume_and_the_tier() {
    let desk = desk_with(RANGE);
    let fees = |volume: u32, flags: &str| {
        let rows = (0..48).map(|bar| format!("{},2000,2010,1990,2000,{volume}\n", START + HOUR * bar));
        desk.write("prices.csv", &format!("time,open,high,low,close,volume\n{}", String::from_iter(rows)));
        amount(&backtest(&desk, flags)["income"]["lp_fees"])
    };
    let usual = fees(20_000, "");
    assert_near(usual / fees(20_000, "--set pool.protocol_fee=0"), 3.0 / 4.0, 1e-4);
    let [net, gross] =
        ["", " --set pool.protocol_fee=0"].map(|more| fees(20_000, &format!("--set pool.fee_bps=30{more}")));
    assert_near(net / gross, 5.0 / 6.0, 1e-4);
    assert!(fees(20_000, "--set pool.fee_bps=1") < usual && usual < net && usual < fees(60_000, ""));
    // A position that is as large as the pool shares the same fees.
    assert!(fees(20_000, "--set capital=20000000") < 2_000.0 * usual / 2.0);
    desk.fails("backtest --data prices.csv --set pool.protocol_fee=25", 2, "is not a share");
}

#[test]
fn the_range_of_the_estimate_from_an_exchanges_candles_holds_what_the_pool_really_paid() {
    let desk = desk_with("rule = [{ name = 'a', do = 'provide 100% between 1000 and 2400' }]");
    if desk.borrow("data/uniswap/polygon_usdc_weth_500_minute_2022-07-19_08-22.csv", "pool.csv")
        && desk.borrow("data/candles/ETHUSDT_1h_2022-2026.csv", "prices.csv")
    {
        let real = desk.json("backtest --data pool.csv --rules-only")["liquidity"].clone();
        let flags = "--from 2022-07-19 --to 2022-08-23";
        let estimate = backtest(&desk, flags)["liquidity"].clone();
        let [least, most] = [0, 1].map(|end| amount(&estimate["fees_range"][end]));
        assert!(
            (least..most).contains(&amount(&real["fees"])) && real["fees_range"].is_null(),
            "{estimate} {real}"
        );
        assert_near(amount(&estimate["fees"]), amount(&real["fees"]), 0.1);
        assert!(
            printed(&desk, &format!("backtest --data prices.csv --rules-only {flags}"))
                .contains("was not fitted to")
        );
    }
}
