//! Other pools and other tokens: routing, Uniswap V4, several markets and a refuge.

use golem_core::Span;
use golem_custody::GrantKind;
use golem_defi::Template;
use golem_evm::{Fork, usdc};
use golem_runtime::Request;
use serde_json::json;

use crate::positions::{annex, assert_nothing_is_left};
use crate::stage::{Stage, USD, abi};

const BUY: &str = "rule = [{ name = 'in', do = 'buy 5000', every = '90d' }]";

fn held(stage: &Stage, symbol: &str) -> i128 {
    stage
        .view(
            stage.anvil.venue().book.token(symbol).unwrap(),
            abi::balanceOfCall { owner: stage.anvil.owner().address() },
        )
        .to()
}

/// The contracts that logged something in the Golem's last swap.
fn touched(stage: &Stage) -> Vec<golem_evm::Address> {
    let hash = crate::trades(&stage.path()).pop().unwrap()["tx_hash"].parse().unwrap();
    stage.rpc().receipt(hash).unwrap().unwrap().logs.iter().map(|log| log.address).collect()
}

#[test]
fn a_swap_takes_the_tier_or_the_hop_that_pays_most_and_fills_at_its_quote() {
    for (through, is_routed) in [("USDC", true), ("USDT", true), ("USDT", false)] {
        let stage = Stage::with_markets(BUY, |venue| venue.routes = is_routed);
        let book = stage.anvil.venue().book.clone();
        // A new pool in which ETH is half a percent cheaper.
        let (tokens, ratio) = match through {
            "USDC" => ([book.usdc, book.weth], 1e12 / 1_990.0),
            _ => ([book.weth, book.token(through).unwrap()], 1_990.0 / 1e12),
        };
        let cheap = stage.anvil.open_pool_of(tokens, 100, ratio, 10u128.pow(18)).unwrap();
        let mut fork = Fork::new(&stage.rpc(), &stage.rpc().head().unwrap()).unwrap();
        let (route, quote) = stage
            .account
            .venue()
            .best_route(&mut fork, usdc(5_000 * USD as u128), golem_evm::ether(0).token(), 0.0)
            .unwrap();
        stage.run(2);
        assert_eq!(
            (route.hop.is_some(), touched(&stage).contains(&cheap)),
            (through == "USDT" && is_routed, is_routed)
        );
        assert_eq!((stage.status().held, held(&stage, "USDT")), (quote, 0));
        stage.assert_books_explain_the_wallet();
    }
}

#[test]
fn uniswap_v4_takes_swaps_and_a_position_which_earns_and_is_unwound() {
    let stage = Stage::with_markets(
        "rule = [{ name = 'open', do = 'provide 80% between 1900 and 2100' }]",
        |venue| (venue.is_v4, venue.routes) = (true, false),
    );
    stage.run(2);
    assert!(touched(&stage).contains(&stage.account.venue().book.pool_manager));
    let provided = annex(&stage).liquidity_at("2000".parse().unwrap()).unwrap().principal(2_000.0);
    assert!((provided[0].to_f64() * 2_000.0 + provided[1].to_f64() - 8_000.0).abs() < 50.0, "{provided:?}");
    for price in ["2050", "1950", "2000"] {
        stage.move_to(price);
        stage.run(1);
    }
    stage.tell(Request::Dissolve);
    // About 8,000 USDC passed through its range, at five basis points.
    let fees = stage.run(5).summary.income.lp_fees.to_f64();
    assert!((3.5..4.5).contains(&fees), "{fees}");
    assert_nothing_is_left(&stage);
}

#[test]
fn several_markets_share_the_cash_and_all_are_closed_at_the_end() {
    let stage = Stage::with_markets(Template::PortfolioManager.text(), |_| ());
    let summary = stage.run(4).summary;
    assert!(
        (summary.others[0].worth.to_f64() - 3_000.0).abs() < 20.0
            && summary.others[0].held.units() == held(&stage, "BTC")
    );
    stage.anvil.move_btc_to("90000".parse().unwrap()).unwrap();
    let summary = stage.run(3).summary;
    assert!(
        (summary.others[0].worth.to_f64() / summary.final_equity.to_f64() - 0.3).abs() < 0.01,
        "{summary:?}"
    );
    stage.tell(Request::Dissolve);
    stage.run(5);
    assert!(
        held(&stage, "BTC") == 0
            && stage.status().held.units() == 0
            && stage.status().cash.to_f64() > 11_400.0
    );
    stage.assert_books_explain_the_wallet();
}

#[test]
fn in_the_depeg_of_march_2023_the_risk_sentinel_is_in_its_refuge_before_95_cents() {
    let Some(file) = bardo_testing::shared_file("data/depeg/usdc_usd_chainlink_2023-03.csv") else { return };
    let mut stage = Stage::with_markets(Template::RiskSentinel.text(), |_| ());
    stage.chain.tick = Span::from_seconds(10);
    let rounds = crate::rows(&file)
        .into_iter()
        .filter(|round| ("2023-03-10".."2023-03-17").contains(&round["dateTimeAt"].as_str()));
    let (mut sheltered_at, mut lowest) = (None, 1.0f64);
    stage.run(1);
    for dollars in rounds.map(|round| round["answer"].parse::<f64>().unwrap() / 1e8) {
        assert!(dollars > 0.95 || sheltered_at.is_some(), "it was still in USDC at {dollars}");
        stage.anvil.move_peg_to(dollars).unwrap();
        lowest = lowest.min(dollars);
        stage.run(1);
        sheltered_at = sheltered_at.or((held(&stage, "USDT") > 9_700 * USD).then_some(dollars));
        assert!(
            dollars > 0.99 || held(&stage, "USDT") > 9_700 * USD,
            "{dollars}: {}",
            json!(stage.status().alerts)
        );
    }
    assert!(lowest < 0.89 && sheltered_at.is_some_and(|dollars| dollars > 0.98), "{lowest} {sheltered_at:?}");
    // The file ends before the peg came back.
    stage.anvil.move_peg_to(1.0).unwrap();
    println!("it moved at {sheltered_at:?}, and came back with {}", stage.run(2).summary.final_equity);
    assert_eq!(stage.trades(), ["buy shelter", "sell come back"]);
    stage.assert_books_explain_the_wallet();
}

const TWO_MARKETS: &str = "market = ['ETH/USDC', 'BTC/USDC']
    rule = [
        { name = 'eth stop', when = 'price < 1800', do = 'target 0%' },
        { name = 'btc stop', market = 'BTC/USDC', when = 'ETH.price < 1800', do = 'target 0%' },
        { name = 'eth', do = 'target 40%', every = '90d' },
        { name = 'btc', market = 'BTC/USDC', do = 'target 30%', every = '90d' },
    ]";

#[test]
fn every_stop_of_one_tick_is_sent_before_the_next() {
    let stage = Stage::with_markets(TWO_MARKETS, |_| ());
    stage.run(1);
    assert_eq!(stage.trades(), ["buy eth", "buy btc"]);
    stage.move_to("1700");
    stage.run(1);
    assert_eq!(stage.trades()[2..], ["sell eth stop", "sell btc stop"]);
    assert_eq!((held(&stage, "BTC"), stage.status().held.units()), (0, 0));
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_live_rotation_buys_only_once_its_sale_has_filled() {
    let rules = "market = ['ETH/USDC', 'BTC/USDC']
        rule = [
            { name = 'into btc', market = 'BTC/USDC', when = 'ETH.price < 1950', do = 'target 95%' },
            { name = 'out of eth', when = 'price < 1950', do = 'target 0%' },
            { name = 'into eth', do = 'target 95%' },
        ]";
    let stage = Stage::with_markets(rules, |_| ());
    stage.run(1);
    stage.move_to("1900");
    let summary = stage.run(1).summary;
    assert_eq!(stage.trades(), ["buy into eth", "sell out of eth", "buy into btc"]);
    assert!(
        (summary.others[0].worth.to_f64() / summary.final_equity.to_f64() - 0.95).abs() < 0.01,
        "{summary:?}"
    );
    stage.assert_books_explain_the_wallet();
}

#[test]
fn two_large_purchases_are_announced_one_after_the_other() {
    let mut stage = Stage::with_markets(&TWO_MARKETS.replace("target 40%", "target 12%"), |_| ());
    let mut bounds = stage.account.grant().bounds();
    (bounds.unannounced, bounds.notice) = (usdc(100 * USD as u128), Span::from_seconds(60));
    let grant = stage.anvil.grant_in(
        stage.anvil.venue(),
        stage.key.address(),
        GrantKind::Cage,
        bounds,
        Span::days(30),
    );
    grant.unwrap().grant().write(&stage.home().join("grant.json")).unwrap();
    stage.chain.tick = Span::from_seconds(600);
    stage.run(3);
    assert_eq!(stage.trades(), ["buy eth", "buy btc"]);
    let ledger = crate::ledger(&stage.path());
    assert_eq!(ledger.iter().filter(|row| row["rule"] == "announce a purchase").count(), 2);
}

#[test]
fn a_sale_that_is_held_in_one_market_keeps_no_other_from_being_sold_at_the_end() {
    let rules = TWO_MARKETS.replace("when = 'ETH.price < 1800'", "when = 'price > 100000'");
    let stage = Stage::with_markets(&rules, |_| ());
    stage.run(1);
    let feed = stage.anvil.venue().book.listing("BTC").unwrap().feed;
    stage.anvil.set_feed(feed, 200_000 * 100_000_000).unwrap();
    stage.run(1);
    let orders = stage.status().orders;
    assert!(matches!(&orders[..], [order] if order.state == "held"), "{orders:?}");
    stage.tell(Request::Dissolve);
    stage.run(0);
    assert!(stage.status().held.units() == 0 && held(&stage, "BTC") > 0, "{:?}", stage.trades());
}
