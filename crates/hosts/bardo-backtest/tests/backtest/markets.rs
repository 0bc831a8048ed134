//! Several markets and a refuge, as a strategy meets them.

use golem_market_data::Series;

use crate::{Run, closes, run};

const BOTH: &str = "market = ['ETH/USDC', 'BTC/USDC']";
const BUY: &str = "{ name = 'eth', do = 'target 40%', every = '90d' }, { name = 'btc', market = 'BTC/USDC', do = 'target 30%', every = '90d' }";

fn with_other(main: &[f64], other: &[f64]) -> Series {
    let mut series = closes(main);
    series.add_market(&closes(other));
    series
}

fn fills(run: &Run) -> Vec<String> {
    run.fills
        .iter()
        .map(|(hour, _, fill)| format!("{hour} {} {}", fill.side, fill.quantity().token()))
        .collect()
}

#[test]
fn a_market_with_no_price_holds_up_no_exit_in_another() {
    let series = with_other(&[100.0, 100.0, 100.0, 100.0, 70.0, 70.0, 70.0], &[50.0; 3]);
    let stops = "{ name = 'b', market = 'BTC/USDC', when = 'ETH.price < 80', do = 'target 0%' }, { name = 'e', when = 'price < 80', do = 'target 0%' }";
    for body in [format!("limits.max_drawdown = '10%'\nrule = [{BUY}]"), format!("rule = [{stops}, {BUY}]")] {
        assert_eq!(fills(&run(&format!("{BOTH}\n{body}"), &series)).last().unwrap(), "5 sell ETH");
    }
}

#[test]
fn max_position_bounds_all_markets_together() {
    let series = with_other(&[100.0; 9], &[50.0; 9]);
    let bought =
        |most: &str| fills(&run(&format!("{BOTH}\nlimits.max_position = '{most}'\nrule = [{BUY}]"), &series));
    assert_eq!([bought("40%"), bought("50%")], [vec!["1 buy ETH"], vec!["1 buy ETH", "2 buy BTC"]]);
}

#[test]
fn a_halt_does_not_keep_it_in_a_refuge_that_is_failing() {
    let body = "refuge = 'USDT'\nlimits.max_drawdown = '5%'
        rule = [{ name = 'flee', when = 'peg > 1.02', do = 'shelter 0%' }, { name = 'hide', do = 'shelter 100%' }]";
    assert_eq!(
        fills(&run(body, &with_other(&[100.0; 5], &[1.0, 1.0, 0.9, 0.9, 0.5]))),
        ["1 buy USDT", "3 sell USDT"]
    );
}

#[test]
fn the_guard_repays_from_the_pledge_before_the_refuge() {
    let body = "refuge = 'USDT'\nrule = [
        { name = 'hide', when = 'debt > 0', do = 'shelter 100%', every = '90d' },
        { name = 'hold', do = 'target 100%', every = '90d' },
        { name = 'loan', do = 'borrow 40%', every = '90d' },
    ]";
    let run = run(body, &with_other(&[100.0, 100.0, 100.0, 100.0, 74.0, 74.0, 74.0], &[1.0; 7]));
    assert!(
        !fills(&run).iter().any(|fill| fill.ends_with("sell USDT"))
            && run.summary.lending.unwrap().health > Some(1.75)
    );
}
