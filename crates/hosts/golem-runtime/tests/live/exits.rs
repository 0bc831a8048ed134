//! Exits beside other orders, their gas and their cost, and the end of a line.

use std::sync::atomic::Ordering::Relaxed;

use alloy_primitives::aliases::I24;
use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use golem_core::Span;
use golem_custody::GrantKind;
use golem_evm::usdc;
use golem_mortality::Cause;
use serde_json::json;

use crate::execution::{accepted, is_swap};
use crate::stage::{Stage, USD, land};

#[allow(unreachable_pub)]
mod abi {
    alloy_sol_types::sol! {
        function takeOut(address pool, int24 lower, int24 upper, uint128 liquidity, address to);
    }
}

const BUY_ONCE: &str = "{ name = 'in', do = 'target 100%', every = '365d' }";

#[test]
fn an_exit_or_a_halt_withdraws_a_purchase_that_is_waiting_in_its_market() {
    for guard in ["exits.stop", "limits.max_drawdown"] {
        let rules = format!("{guard} = '2%'\nrule = [{{ name = 'in', do = 'buy 4000' }}]");
        let stage =
            Stage::bounded(GrantKind::Cage, &rules, |bounds| bounds.unannounced = usdc(5_000 * USD as u128));
        stage.run(2);
        stage.heard("it is announced");
        stage.move_to("1800");
        stage.run(1);
        assert_eq!(stage.trades(), ["buy in".to_owned(), format!("sell {guard}")]);
        stage.assert_books_explain_the_wallet();
    }
}

#[test]
fn a_rules_stop_follows_a_purchase_that_was_on_its_way_at_the_tick() {
    let rules = format!("rule = [{{ name = 'stop', when = 'price < 2000', do = 'target 0%' }}, {BUY_ONCE}]");
    let mut stage = Stage::new(GrantKind::Cage, &rules);
    stage.chain.replace_after = Span::from_seconds(600);
    stage.move_to("1999");
    let fall =
        stage.node("eth_getTransactionByHash", json!([stage.anvil.rpc().head().unwrap().transactions[0]]));
    let fall = json!([{ "from": fall["from"], "to": fall["to"], "data": fall["input"], "gas": "0xf00000" }]);
    stage.move_to("2001");
    // The purchase is kept from the node until just after the second tick, and the price falls meanwhile.
    let mut offers = 0;
    stage.tamper(move |request, http| {
        offers += usize::from(is_swap(request));
        if is_swap(request) && offers == 1 {
            land(http, "eth_sendTransaction", fall.clone());
        }
        (is_swap(request) && offers < 10).then(accepted).flatten()
    });
    let ticks = stage.run(2).summary.bars;
    assert_eq!((ticks, stage.trades()), (2, vec!["buy in".into(), "sell stop".into()]));
}

#[test]
fn a_time_limit_and_a_trailing_stop_outlast_a_restart() {
    let stage = Stage::new(
        GrantKind::Cage,
        &format!("exits = {{ trail = '5%', after = '50m' }}\nrule = [{BUY_ONCE}]"),
    );
    stage.run(1);
    stage.move_to("2400");
    stage.run(1);
    stage.move_to("2290");
    stage.run(1);
    assert_eq!(stage.trades(), ["buy in"]);
    stage.move_to("2270");
    stage.run(1);
    assert_eq!(stage.trades(), ["buy in", "sell exits.trail"]);

    let stage = Stage::new(GrantKind::Cage, &format!("exits.after = '10m'\nrule = [{BUY_ONCE}]"));
    stage.run(1);
    stage.wait("10m");
    stage.run(1);
    assert_eq!(stage.trades(), ["buy in", "sell exits.after"]);
}

#[test]
fn a_pushed_pool_sets_off_no_exit_and_no_limit_even_at_a_close() {
    let guards = "exits = { stop = '2%', take_profit = '2%' }\nlimits.max_drawdown = '2%'";
    let stage = Stage::new(GrantKind::Cage, &format!("{guards}\nrule = [{BUY_ONCE}]"));
    stage.run(1);
    for pushed in ["2055", "1945", "1000"] {
        stage.move_to(pushed);
        stage.anvil.set_feed(stage.anvil.venue().book.eth_feed, 2_000 * 100_000_000).unwrap();
        stage.run(2);
        stage.heard("and the oracle at 2,000.00");
    }
    stage.move_to("2000");
    stage.run(1);
    assert_eq!((stage.trades(), stage.status().alerts), (vec!["buy in".into()], Vec::new()));
}

#[test]
fn a_key_refuels_while_gas_is_cheap_and_says_when_it_cannot() {
    let stage = Stage::new(GrantKind::Cage, &format!("exits.stop = '5%'\nrule = [{BUY_ONCE}]"));
    let ether_of = |address: Address| -> U256 {
        stage.node("eth_getBalance", json!([address, "latest"])).as_str().unwrap().parse().unwrap()
    };
    let (key, owner, milliether) =
        (stage.key.address(), stage.anvil.owner().address(), U256::from(10u64.pow(15)));
    stage.run(1);
    // A hundred times its reserve, and under half of what its capital calls for.
    stage.node("anvil_setBalance", json!([key, milliether * U256::from(4)]));
    stage.run(2);
    assert!(ether_of(key) > milliether * U256::from(49) / U256::from(10) && stage.status().alerts.is_empty());

    stage.node("anvil_setBalance", json!([key, milliether * U256::from(2)]));
    stage.node("anvil_setBalance", json!([owner, "0x0"]));
    stage.wire.base_fee.store(5_000_000_000, Relaxed);
    stage.wait("2s");
    stage.run(1);
    stage.heard(
        "the key may not be able to pay for a stop, and your account has too little ether for it to draw",
    );
    stage.node("anvil_setBalance", json!([owner, milliether * U256::from(1_000)]));
    stage.run(2);
    assert!(ether_of(key) > milliether * U256::from(10), "{:?}", stage.status().alerts);
    assert_eq!(stage.status().alerts, [""; 0]);
}

#[test]
fn a_thin_pool_is_told_before_the_exit_and_its_cost_after() {
    let stage = Stage::new(GrantKind::Cage, &format!("exits.stop = '40%'\nrule = [{BUY_ONCE}]"));
    stage.run(1);
    // Past every narrow range, only the widest is left, and most of that is taken out.
    stage.move_to("1300");
    let (owner, widest) = (stage.anvil.owner().address(), I24::unchecked_from(887_270));
    let (pool, liquidity) = (stage.anvil.venue().pool(), 1_990_000_000_000_000_000);
    let thinning =
        abi::takeOutCall { pool, lower: -widest, upper: widest, liquidity, to: Address::repeat_byte(1) };
    stage.anvil.send(owner, Address::repeat_byte(0xd1), 0, &thinning.abi_encode()).unwrap();
    stage.run(1);
    stage.heard("ETH now would lose 1.8% of their worth in the pools");
    stage.move_to("1190");
    stage.run(2);
    assert_eq!(stage.trades(), ["buy in", "sell exits.stop"]);
    stage.heard("or 1.7%, in a pool that was thin for its size");
}

#[test]
fn when_its_credit_ends_it_sells_if_it_has_a_stop_and_otherwise_keeps_its_tokens() {
    let stop = "{ name = 'stop', when = 'price < 1000', do = 'target 0%' },";
    let cases = [
        ("", stop, true),
        ("limits.max_daily_loss = '9%'", "", true),
        ("", "", false),
        ("life.on_death = 'hold'", stop, false),
    ];
    for (settings, stop, sells) in cases {
        let rules = format!("life.hosting = 60\nlife.credit = 2\n{settings}\nrule = [{stop}{BUY_ONCE}]");
        let stage = Stage::new(GrantKind::Cage, &rules);
        let lives = stage.run(99).summary.lives;
        assert_eq!(Vec::from_iter(lives.iter().map(|life| life.cause)), [Some(Cause::Economic)]);
        assert_eq!(
            (stage.trades().len(), stage.status().held.is_positive()),
            (1 + usize::from(sells), !sells),
            "{rules}"
        );
    }
}

#[test]
fn a_stale_feed_of_a_further_market_that_it_holds_is_told() {
    let rules = "market = ['ETH/USDC', 'BTC/USDC']\nexits.stop = '5%'\n\
                 rule = [{ name = 'in', market = 'BTC/USDC', do = 'buy 1000', every = '365d' }]";
    let stage = Stage::with_markets(rules, |_| ());
    stage.run(1);
    stage.wait("61m");
    stage.move_to("2000");
    stage.run(1);
    stage.heard("the oracle has no fresh price for BTC, so no stop can sell it; to sell by hand now");
}

#[test]
fn a_stop_that_has_no_level_yet_keeps_the_one_that_it_replaces_or_else_is_told() {
    let trail = format!("exits.trail = 'volatility(7d) / 10'\nrule = [{BUY_ONCE}]");
    let mut stage = Stage::new(GrantKind::Cage, &format!("exits.stop = '8%'\nrule = [{BUY_ONCE}]"));
    stage.run(1);
    stage.rules = trail.clone();
    stage.run(2);
    assert_eq!(stage.status().alerts, [""; 0]);
    stage.move_to("1800");
    stage.run(1);
    assert_eq!(stage.trades(), ["buy in", "sell exits.stop"]);

    let mut stage = Stage::new(GrantKind::Cage, &format!("rule = [{BUY_ONCE}]"));
    stage.run(1);
    let rule = format!("rule = [{{ name = 'out', when = 'price < sma(7d)', do = 'target 0%' }}, {BUY_ONCE}]");
    for (rules, name) in [(trail, "exits.trail"), (rule, "out")] {
        stage.rules = rules;
        stage.run(2);
        stage.heard(&format!("its stop “{name}” cannot act until its windows are full"));
    }
}
