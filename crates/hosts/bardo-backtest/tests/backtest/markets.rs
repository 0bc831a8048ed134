//! Several markets and a refuge, as a strategy meets them.

use golem_market_data::Series;

use crate::{FREE, Run, closes, run};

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
    let limit = format!("limits.max_drawdown = '10%'\nrule = [{BUY}]");
    for (body, sale) in [(limit, "4 sell ETH"), (format!("rule = [{stops}, {BUY}]"), "5 sell ETH")] {
        assert_eq!(fills(&run(&format!("{BOTH}\n{body}"), &series)).last().unwrap(), sale);
    }
}

#[test]
fn max_position_bounds_all_markets_together() {
    let series = with_other(&[100.0; 9], &[50.0; 9]);
    let bought =
        |most: &str| fills(&run(&format!("{BOTH}\nlimits.max_position = '{most}'\nrule = [{BUY}]"), &series));
    assert_eq!([bought("40%"), bought("50%")], [vec!["1 buy ETH"], vec!["1 buy ETH", "1 buy BTC"]]);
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

#[test]
fn when_markets_crash_together_every_stop_fills_at_one_open() {
    let prices = [100.0, 100.0, 100.0, 80.0, 60.0, 40.0];
    let stop = |market| {
        format!(
            "{{ name = 'stop {market}', market = '{market}/USDC', when = 'ret(1h) < -10%', do = 'target 0%' }}"
        )
    };
    let body = format!("{BOTH}\n{FREE}rule = [{}, {}, {BUY}]", stop("ETH"), stop("BTC"));
    let run = run(&body, &with_other(&prices, &prices));
    assert_eq!(fills(&run), ["1 buy ETH", "1 buy BTC", "4 sell ETH", "4 sell BTC"]);
    // Seven tenths of the capital lost a fifth.
    assert_eq!(run.summary.final_equity.to_f64(), 8_600.0);
}

#[test]
fn a_loss_limit_closes_every_market_at_one_moment() {
    let prices = [100.0, 100.0, 100.0, 80.0, 60.0, 40.0];
    let run = run(
        &format!("{BOTH}\n{FREE}limits.max_drawdown = '10%'\nrule = [{BUY}]"),
        &with_other(&prices, &prices),
    );
    assert_eq!(fills(&run)[2..], ["3 sell BTC", "3 sell ETH"]);
    assert!((run.summary.final_equity.to_f64() - 9_000.0).abs() < 0.01, "{}", run.summary.final_equity);
}

#[test]
fn each_market_has_its_own_exits() {
    let series = with_other(&[100.0, 100.0, 100.0, 96.0, 96.0, 80.0], &[50.0, 50.0, 50.0, 40.0, 40.0, 40.0]);
    let rules = "{ name = 'e', do = 'target 40%', every = '9d' }, { name = 'b', market = 'BTC/USDC', do = 'target 40%', every = '9d' }";
    let run = run(&format!("{BOTH}\n{FREE}exits.stop = '5%'\nrule = [{rules}]"), &series);
    assert_eq!(fills(&run)[2..], ["3 sell BTC", "5 sell ETH"]);
    assert_eq!(run.summary.final_equity.to_f64(), 9_600.0);
}

#[test]
fn a_rotation_sells_first_and_spends_the_proceeds_at_the_same_open() {
    // The purchase is listed first, and still waits for the sale.
    let rules = "rule = [
        { name = 'into btc', market = 'BTC/USDC', when = 'ETH.price > 105', do = 'target 100%' },
        { name = 'out of eth', when = 'price > 105', do = 'target 0%' },
        { name = 'into eth', do = 'target 100%' },
    ]";
    let run = run(
        &format!("{BOTH}\n{FREE}{rules}"),
        &with_other(&[100.0, 100.0, 110.0, 110.0, 110.0], &[50.0, 50.0, 50.0, 100.0, 100.0]),
    );
    assert_eq!(fills(&run), ["1 buy ETH", "3 sell ETH", "3 buy BTC"]);
    assert_eq!(run.summary.final_equity.to_f64(), 22_000.0);
}

#[test]
fn two_hundred_markets_all_trade_at_one_open() {
    let symbols = Vec::from_iter((0..200).map(|index| format!("T{index}")));
    let markets = Vec::from_iter(symbols.iter().map(|symbol| format!("'{symbol}/USDC'"))).join(", ");
    let rules = |symbol: &String| {
        format!(
            "{{ name = 'stop {symbol}', market = '{symbol}/USDC', when = 'price < 90', do = 'target 0%' }},
             {{ name = 'buy {symbol}', market = '{symbol}/USDC', do = 'target 0.5%', every = '90d' }},"
        )
    };
    let prices = [100.0, 100.0, 80.0, 80.0];
    let mut series = closes(&prices);
    (1..200).for_each(|_| _ = series.add_market(&closes(&prices)));
    let body =
        format!("market = [{markets}]\n{FREE}rule = [{}]", String::from_iter(symbols.iter().map(rules)));
    let run = run(&body, &series);
    let hours = Vec::from_iter(run.fills.iter().map(|(hour, ..)| *hour));
    assert_eq!(hours, [[1; 200], [3; 200]].concat());
    assert_eq!(run.summary.final_equity.to_f64(), 8_000.0);
    assert!(run.summary.positions.iter().all(|position| position.realised.to_f64() == -10.0));
}

#[test]
fn a_position_reports_its_entry_price_and_its_realised_profit() {
    let rules = "rule = [
        { name = 'trim', when = 'price == 300', do = 'sell 3000', every = '90d' },
        { name = 'add', when = 'price < 250', do = 'buy 2000' },
    ]";
    let run = run(&format!("{FREE}{rules}"), &closes(&[100.0, 200.0, 300.0, 400.0]));
    let [position] = &run.summary.positions[..] else { panic!("{:?}", run.summary.positions) };
    // 20 tokens at 100 and 10 at 200 cost 133.33 each. Ten are sold at 300.
    assert_eq!(position.quantity.to_f64(), 20.0);
    assert!((position.entry_price.unwrap() - 400.0 / 3.0).abs() < 1e-4);
    assert!((position.realised.to_f64() - 5_000.0 / 3.0).abs() < 1e-4);
    assert_eq!(
        (position.realised + position.unrealised).to_f64(),
        run.summary.final_equity.to_f64() - 10_000.0
    );
}

#[test]
fn a_gap_in_the_first_market_holds_up_no_stop_in_another() {
    let whole = closes(&[100.0; 9]);
    let mut series = crate::series(whole.bars()[..3].iter().chain(&whole.bars()[7..]));
    series.add_market(&closes(&[50.0, 50.0, 50.0, 50.0, 40.0, 30.0, 20.0, 10.0, 10.0]));
    let stops = "{ name = 'b', market = 'BTC/USDC', when = 'price < 45', do = 'target 0%' },
        { name = 'e', when = 'BTC.price < 45', do = 'target 0%' }";
    let run = run(&format!("{BOTH}\n{FREE}rule = [{stops}, {BUY}]"), &series);
    assert_eq!(fills(&run), ["1 buy BTC", "1 buy ETH", "5 sell BTC", "7 sell ETH"]);
    assert_eq!(run.summary.final_equity.to_f64(), 9_400.0);
    // The sale of ETH was tried at two opens that had no price.
    assert_eq!(run.summary.refusals, 1);
}
