//! A sweep chooses on the past alone, and its figures are those of real backtests.

use bardo_backtest::{Backtest, Objective, Options, Sweep, SweepOptions, SweepResult};
use golem_defi::{Override, Strategy};
use golem_market_data::Series;

use crate::{FREE, closes, market, rules_only, series, strategy};

/// Slippage is flat, since a planted edge soon grows an account past what any pool could take.
fn follower() -> Strategy {
    strategy(
        "costs.slippage_bps = 2\nparams.window = '6h'\nrule = [{ name = 'in', when = 'ret(window) > 0', do = 'target 100%' }, { name = 'out', do = 'target 0%' }]",
    )
}

pub(crate) fn over(axes: &[&str]) -> SweepOptions {
    SweepOptions { axes: axes.iter().map(|axis| axis.parse().unwrap()).collect(), ..SweepOptions::default() }
}

pub(crate) fn search(strategy: &Strategy, markets: &[Series], search: &SweepOptions) -> SweepResult {
    Sweep::new(strategy, markets, Options::default(), search).unwrap().run(0, || {}).unwrap()
}

fn sweep(market: &Series, options: Options<'_>, jobs: usize) -> SweepResult {
    let search = SweepOptions { folds: 3, objective: Objective::Return, ..over(&["window=1h..12h:1h"]) };
    let (strategy, markets) = (follower(), std::slice::from_ref(market));
    Sweep::new(&strategy, markets, options, &search).unwrap().run(jobs, || {}).unwrap()
}

#[test]
fn it_finds_a_planted_parameter_on_any_number_of_threads() {
    let market = market(1, 6_000, 0.4);
    let result = sweep(&market, rules_only(), 1);
    assert!(result.folds.iter().all(|fold| fold.params["window"] == "1h"), "{result:?}");
    assert!(result.out_of_sample.change > result.unswept.change);
    assert_eq!(result, sweep(&market, rules_only(), 3));
}

#[test]
fn a_choice_cannot_see_its_test() {
    let (one, other) = (market(2, 2_000, 0.0), market(3, 2_000, 0.5));
    let changed = series(one.bars()[..1_500].iter().chain(&other.bars()[1_500..]));
    let [before, after] = [one, changed].map(|market| sweep(&market, rules_only(), 0).folds);
    assert_eq!(before[..2], after[..2]);
    assert!(
        (&before[2].params, before[2].in_sample) == (&after[2].params, after[2].in_sample)
            && before[2] != after[2]
    );
}

#[test]
fn each_figure_is_what_a_backtest_of_that_stretch_gives() {
    let market = market(4, 2_000, 0.0);
    for options in [rules_only(), Options::default()] {
        let result = sweep(&market, options, 0);
        for fold in &result.folds {
            let chosen = follower().with(&[Override::new("params.window", &fold.params["window"])]).unwrap();
            for (from, to, figure) in
                [(None, fold.start, fold.in_sample), (Some(fold.start), fold.end, fold.out_of_sample)]
            {
                let mut options = options;
                (options.from, options.to) = (from, Some(to));
                let summary = Backtest::new(&chosen, &market, options).unwrap().run().unwrap();
                assert!((summary.change(summary.final_equity) - figure.change).abs() < 1e-9);
                assert_eq!(
                    (summary.trades, summary.sharpe, summary.max_drawdown),
                    (figure.trades, figure.sharpe, figure.max_drawdown)
                );
            }
        }
        let compounded: f64 = result.folds.iter().map(|fold| 1.0 + fold.out_of_sample.change).product();
        assert!((compounded - 1.0 - result.out_of_sample.change).abs() < 1e-9);
    }
}

#[test]
fn a_final_stop_counts_the_losses_of_earlier_tests_and_ends_the_later_ones() {
    // Each test loses 12%, so none would reach the limit by itself.
    let falling =
        [closes(&Vec::from_iter((0..500).map(|hour| 100.0 * 0.88f64.powf(f64::from(hour) / 100.0))))];
    let holder = "params.share = '100%'\nrule = [{ name = 'hold', do = 'target share' }]";
    let limited = strategy(&format!("{FREE}limits.max_drawdown = '20%'\n{holder}"));
    let result = search(&limited, &falling, &over(&["share=100%"]));
    let tests = Vec::from_iter(result.folds.iter().map(|fold| (fold.out_of_sample.trades, fold.is_stopped)));
    assert_eq!(tests, [(1, false), (2, true), (0, true), (0, true)]);
    for chained in [result.out_of_sample, result.unswept] {
        assert!((chained.change + 0.2).abs() < 1e-6, "{chained:?}");
    }

    let pausing = limited.with(&[Override::new("limits.resume_after", "2d")]).unwrap();
    assert!(search(&pausing, &falling, &over(&["share=100%"])).folds.iter().all(|fold| !fold.is_stopped));
}

#[test]
fn several_markets_are_judged_as_one_account_in_equal_parts() {
    let late = series(&market(6, 1_000, 0.0).bars()[450..]);
    let (markets, axes) = ([market(5, 1_000, 0.4), late], over(&["window=1h,5h"]));
    let both = search(&follower(), &markets, &axes);
    let alone = [0, 1].map(|market| search(&follower(), &markets[market..=market], &axes).grid);
    assert_eq!(both.bars, 1_000);
    for cell in &both.grid.cells {
        let [one, other] = alone
            .each_ref()
            .map(|grid| grid.cells.iter().find(|own| own.places == cell.places).unwrap().in_sample);
        assert!((cell.in_sample.change - (one.change + other.change) / 2.0).abs() < 1e-12);
        assert_eq!(cell.in_sample.trades, one.trades + other.trades);
    }
    let trades: u64 = both.markets.iter().map(|market| market.out_of_sample.trades).sum();
    assert_eq!(trades, both.out_of_sample.trades);
}

#[test]
fn a_strategy_with_several_markets_is_set_beside_holding_them_all() {
    let (mut prices, rising) = (closes(&[100.0; 100]), Vec::from_iter((100..200).map(f64::from)));
    prices.add_market(&closes(&rising));
    let rules = "params.share = '50%'\nrule = [{ name = 'eth', do = 'target share' }]";
    let two = strategy(&format!("market = ['ETH/USDC', 'BTC/USDC']\n{FREE}{rules}"));
    let result = search(&two, &[prices], &SweepOptions { folds: 1, ..over(&["share=50%"]) });
    assert!((result.hold.change - (199.0 / 150.0 - 1.0) / 2.0).abs() < 1e-6, "{:?}", result.hold);
}

#[test]
fn it_does_not_chase_the_sharpe_ratio_of_an_account_that_only_lends() {
    let lender = strategy(
        "params.share = '0%'\nrule = [{ name = 'in', when = 'share > 0 and ret(1h) > 0', do = 'target share' }, { name = 'out', when = 'position > 0', do = 'target 0%' }, { name = 'lend', when = 'share == 0', do = 'lend 100%' }]",
    );
    let prices = [market(7, 1_000, 0.4)];
    let result = search(&lender, &prices, &over(&["share=0%,50%"]));
    assert!(result.folds.iter().all(|fold| fold.params["share"] == "50%"), "{:?}", result.folds);
    let lending = result.best_in_sample[1].in_sample;
    assert!(lending.change > 0.0 && lending.sharpe.is_none(), "{lending:?}");

    let luck = search(&lender, &prices, &over(&["share=0%"])).luck;
    assert_eq!((luck.deflated_sharpe, luck.pbo, luck.is_real), (None, None, false));
}
