//! `[exits]` and loss limits, which act inside the bar.

use golem_core::Rng;
use golem_heartbeat::Source;
use golem_market_data::{ReadOptions, Series};
use golem_safety::Limit;

use crate::{FREE, Run, START, market, rules_only, run, run_with, series};

const ONCE: &str = "rule = [{ name = 'in', do = 'target 100%', every = '1000d' }]";
const FLAT: [f64; 4] = [100.0; 4];

/// Bars of this many seconds, each with its open, high, low and close.
fn bars_of(seconds: i64, bars: &[[f64; 4]]) -> Series {
    let row = |(place, [open, high, low, close]): (usize, &[f64; 4])| {
        format!("{},{open},{high},{low},{close}\n", START + seconds * place as i64)
    };
    let rows: String = bars.iter().enumerate().map(row).collect();
    Series::parse("bars", format!("time,open,high,low,close\n{rows}").as_bytes(), ReadOptions::default())
        .unwrap()
}

/// Each fill as `hour sender price`.
fn fills(run: &Run) -> Vec<String> {
    let words = |(hour, by, fill): &(i64, Source, golem_defi::Fill)| {
        let by = if let Source::Limit(limit) = by { limit.to_string() } else { "rule".into() };
        format!("{hour} {by} {}", (fill.price.to_f64() * 1e6).round() / 1e6)
    };
    run.fills.iter().map(words).collect()
}

/// The fills after a purchase at 100, at the second bar's open. The whole engine and the rules alone must agree.
fn after_buying(settings: &str, bars: &[[f64; 4]]) -> Vec<String> {
    let (body, series) = (format!("{FREE}{settings}\n{ONCE}"), bars_of(3_600, &[&[FLAT], bars].concat()));
    let (whole, alone) = (run(&body, &series), run_with(&body, &series, rules_only(), |_, _| {}));
    assert_eq!(fills(&whole), fills(&alone));
    assert_eq!(fills(&whole)[0], "1 rule 100");
    fills(&whole).split_off(1)
}

#[test]
fn an_exit_fills_at_its_level_from_the_entrys_own_bar_on() {
    assert_eq!(after_buying("exits.stop = '5%'", &[[100.0, 101.0, 90.0, 99.0]]), ["1 exits.stop 95"]);
    assert_eq!(after_buying("exits.stop = 0.05", &[FLAT, [99.0, 99.0, 95.0, 99.0]]), ["2 exits.stop 95"]);
    assert!(after_buying("exits.stop = '5%'", &[[100.0, 101.0, 95.01, 99.0]]).is_empty());
    assert_eq!(
        after_buying("exits.take_profit = '10%'", &[[100.0, 120.0, 99.0, 100.0]]),
        ["1 exits.take_profit 110"]
    );
}

#[test]
fn an_exit_that_the_open_has_passed_fills_at_the_open() {
    let both = "exits = { stop = '5%', take_profit = '10%' }";
    assert_eq!(after_buying(both, &[FLAT, [80.0, 120.0, 70.0, 99.0]]), ["2 exits.stop 80"]);
    assert_eq!(after_buying(both, &[FLAT, [115.0, 120.0, 70.0, 99.0]]), ["2 exits.take_profit 115"]);
}

#[test]
fn a_bar_that_touches_a_stop_and_a_target_takes_the_stop() {
    let both = "exits = { stop = '5%', take_profit = '10%' }";
    assert_eq!(after_buying(both, &[FLAT, [100.0, 120.0, 90.0, 119.0]]), ["2 exits.stop 95"]);
}

#[test]
fn a_trailing_stop_follows_the_highs_and_never_sets_a_high_against_its_own_low() {
    let rise = [100.0, 120.0, 99.0, 119.0];
    assert!(after_buying("exits.trail = '10%'", &[rise]).is_empty());
    assert_eq!(
        after_buying("exits.trail = '10%'", &[rise, [119.0, 119.0, 100.0, 115.0]]),
        ["2 exits.trail 108"]
    );
    // From the high to the close, the price must have passed the level.
    assert_eq!(after_buying("exits.trail = '10%'", &[[100.0, 120.0, 99.0, 105.0]]), ["1 exits.trail 108"]);
    let both = "exits = { stop = '5%', trail = '10%' }";
    assert_eq!(after_buying(both, &[[100.0, 100.0, 80.0, 80.0]]), ["1 exits.stop 95"]);
    assert_eq!(after_buying(both, &[rise, [119.0, 119.0, 80.0, 80.0]]), ["2 exits.trail 108"]);
}

#[test]
fn a_time_limit_sells_at_the_first_open_after_it() {
    let bars = [FLAT, FLAT, [103.0, 104.0, 102.0, 104.0], FLAT];
    assert_eq!(after_buying("exits.after = '2h'", &bars), ["3 exits.after 103"]);
    assert_eq!(after_buying("params.most = '90m'\nexits.after = 'most'", &bars), ["3 exits.after 103"]);
}

#[test]
fn a_time_limit_counts_from_the_fill_and_not_from_the_close_before_a_gap() {
    let all = bars_of(3_600, &[FLAT; 12]);
    let with_gap = series(all.bars()[..1].iter().chain(&all.bars()[5..]));
    let run = run(&format!("{FREE}exits.after = '3h'\n{ONCE}"), &with_gap);
    assert_eq!(fills(&run), ["5 rule 100", "8 exits.after 100"]);
}

#[test]
fn an_exit_is_measured_from_the_mean_fill_price_and_pays_the_usual_costs() {
    let body = "costs = { fee_bps = 10, slippage_bps = 100, gas = 1 }\nexits.stop = '10%'\n\
                rule = [{ name = 'in', when = 'price >= 100 and position < 50%', do = 'buy 3000' }]";
    let run = run(body, &bars_of(3_600, &[FLAT, FLAT, [200.0; 4], [200.0, 200.0, 50.0, 50.0]]));
    // Equal sums at 101 and at 202 have a mean price of 134.67.
    let level = 2.0 / (1.0 / 101.0 + 1.0 / 202.0) * 0.9;
    let (_, by, sale) = run.fills[2];
    assert_eq!(by, Source::Limit(Limit::Stop));
    assert!((sale.price.to_f64() - level * 0.99).abs() < 1e-6, "{}", sale.price);
    assert!(sale.fee.is_positive() && sale.gas.to_f64() == 1.0);
}

#[test]
fn the_rules_are_read_at_the_close_of_a_bar_that_stopped_out() {
    let body = format!("{FREE}exits.stop = '5%'\nrule = [{{ name = 'in', do = 'target 100%' }}]");
    let run = run(&body, &bars_of(3_600, &[FLAT, [100.0, 100.0, 90.0, 90.0], [90.0, 90.0, 80.0, 88.0]]));
    assert_eq!(fills(&run), ["1 rule 100", "1 exits.stop 95", "2 rule 90", "2 exits.stop 85.5"]);
}

#[test]
fn nothing_is_bought_before_its_stop_has_a_level() {
    let body = format!("{FREE}exits.stop = '1 - lowest(3h) / price + 2%'\n{ONCE}");
    let run = run(&body, &bars_of(3_600, &[FLAT, FLAT, FLAT, FLAT, [100.0, 100.0, 90.0, 90.0]]));
    assert_eq!(fills(&run), ["3 rule 100", "4 exits.stop 98"]);
}

#[test]
fn a_loss_limit_loses_its_share_and_no_more() {
    let fall = [[100.0, 100.0, 98.0, 98.0], [98.0, 98.0, 91.0, 99.0], FLAT];
    assert_eq!(after_buying("limits.max_daily_loss = '5%'", &fall), ["2 limits.max_daily_loss 95"]);
    let from_a_peak = [[100.0, 130.0, 100.0, 120.0], [120.0, 120.0, 60.0, 119.0]];
    assert_eq!(after_buying("limits.max_drawdown = '10%'", &from_a_peak), ["2 limits.max_drawdown 108"]);
    assert_eq!(after_buying("limits.max_drawdown = '10%'", &[FLAT, [70.0; 4]]), ["2 limits.max_drawdown 70"]);
    let half = "limits = { max_drawdown = '10%', max_position = '50%' }";
    assert_eq!(after_buying(half, &[[100.0, 100.0, 60.0, 99.0]]), ["1 limits.max_drawdown 80"]);
}

#[test]
fn whichever_of_a_stop_and_a_limit_is_reached_first_sells() {
    let fall = [[100.0, 100.0, 50.0, 50.0]];
    assert_eq!(after_buying("exits.stop = '5%'\nlimits.max_drawdown = '8%'", &fall), ["1 exits.stop 95"]);
    assert_eq!(
        after_buying("exits.stop = '8%'\nlimits.max_drawdown = '5%'", &fall),
        ["1 limits.max_drawdown 95"]
    );
}

#[test]
fn a_daily_limit_on_daily_bars_stops_for_a_whole_day() {
    let body = format!("{FREE}limits.max_daily_loss = '5%'\nrule = [{{ name = 'in', do = 'target 100%' }}]");
    let bars = [FLAT, [100.0, 100.0, 96.0, 96.0], [96.0, 96.0, 80.0, 90.0], [90.0; 4], [90.0; 4]];
    let run = run(&body, &bars_of(86_400, &bars));
    assert_eq!(fills(&run), ["24 rule 100", "48 limits.max_daily_loss 91.2", "96 rule 90"]);
}

#[test]
fn a_stop_takes_a_range_out_of_the_pool_and_sells_it() {
    let body = format!(
        "{FREE}exits.stop = '10%'\nrule = [{{ name = 'in', do = 'provide 100% between 50 and 150', every = '1000d' }}]"
    );
    let run = run(&body, &bars_of(3_600, &[FLAT, FLAT, [100.0, 100.0, 60.0, 60.0], [60.0; 4]]));
    assert_eq!(fills(&run), ["1 rule 100", "2 exits.stop 90"]);
    assert!(run.summary.final_equity.to_f64() > 9_400.0, "{}", run.summary.final_equity);
}

/// A model of the documented rules, bar by bar, for a strategy that is always in.
fn modelled_equity(series: &Series, [stop, trail, target]: [f64; 3]) -> f64 {
    let (mut cash, mut open_trade) = (10_000.0, None);
    for bar in &series.bars()[1..] {
        let [open, high, low, close] = [bar.open, bar.high, bar.low, bar.close].map(|price| price.to_f64());
        let (entry, peak): (f64, f64) = open_trade.unwrap_or((open, open));
        let floor = |peak: f64| (entry * (1.0 - stop)).max(peak * (1.0 - trail));
        let (ceiling, before, after) = (entry * (1.0 + target), floor(peak.max(open)), floor(peak.max(high)));
        let exit = [
            (open <= before || open >= ceiling, open),
            (low <= before, before),
            (high >= ceiling, ceiling),
            (close <= after, after),
        ]
        .into_iter()
        .find_map(|(is_met, price)| is_met.then_some(price));
        cash *= exit.map_or(1.0, |price| price / entry);
        open_trade = exit.is_none().then_some((entry, peak.max(high)));
    }
    let last = series.bars().last().unwrap().close.to_f64();
    cash * open_trade.map_or(1.0, |(entry, _)| last / entry)
}

#[test]
fn the_engine_and_its_shadow_match_a_model_of_the_exits() {
    for seed in 0..12 {
        let (series, mut rng) = (market(seed, 1_500, 0.0), Rng::new(seed, 0));
        let shares = [(); 3].map(|()| ((0.003 + 0.04 * rng.uniform()) * 1e4).round() / 1e4);
        let [stop, trail, target] = shares;
        let body = format!(
            "{FREE}life.immortal = true\nexits = {{ stop = {stop}, trail = {trail}, take_profit = {target} }}\n\
             rule = [{{ name = 'in', do = 'target 100%' }}]"
        );
        let run = run(&body, &series);
        let shadow = 10_000.0 * (1.0 + run.summary.rules[0].shadow_gain.unwrap());
        let (equity, expected) = (run.summary.final_equity.to_f64(), modelled_equity(&series, shares));
        assert!(run.fills.len() > 20, "seed {seed}");
        assert!((equity / expected - 1.0).abs() < 1e-6, "seed {seed}: {equity} against {expected}");
        assert!((shadow / expected - 1.0).abs() < 1e-6, "seed {seed}: {shadow} against {expected}");
    }
}

#[test]
fn an_exit_in_one_market_does_not_set_anothers_high_against_its_open() {
    let (eth, btc) = ([100.0, 112.0, 99.0, 112.0], [100.0, 111.0, 99.0, 101.0]);
    let mut series = bars_of(3_600, &[FLAT, FLAT, eth, FLAT]);
    series.add_market(&bars_of(3_600, &[FLAT, FLAT, btc, FLAT]));
    let buy =
        |base| format!("{{ name = '{base}', market = '{base}/USDC', do = 'target 40%', every = '9d' }}");
    let exits = "exits = { trail = '5%', take_profit = '10%' }";
    let body =
        format!("market = ['ETH/USDC', 'BTC/USDC']\n{FREE}{exits}\nrule = [{}, {}]", buy("ETH"), buy("BTC"));
    assert_eq!(fills(&run(&body, &series))[2..], ["2 exits.take_profit 110", "2 exits.take_profit 110"]);
}

#[test]
fn a_share_that_is_out_of_range_neither_removes_a_stop_nor_sells_every_purchase() {
    let fall = [FLAT, [100.0, 120.0, 100.0, 120.0], [120.0, 120.0, 50.0, 50.0]];
    assert_eq!(after_buying("exits.stop = '5% + (price - 100) / 10'", &fall), ["3 exits.stop 95"]);
    let flat = run(&format!("exits.stop = 'volatility(2h)'\n{ONCE}"), &bars_of(3_600, &[FLAT; 6]));
    assert!(flat.fills.is_empty());
}
