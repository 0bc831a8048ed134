//! A sweep chooses on the past alone, and its figures are those of real backtests.

use bardo_backtest::{Backtest, Objective, Options, Sweep, SweepResult};
use golem_defi::{Override, Strategy};
use golem_market_data::Series;

use crate::{market, rules_only, series, strategy};

fn follower() -> Strategy {
    strategy(
        "params.window = '6h'\nrule = [{ name = 'in', when = 'ret(window) > 0', do = 'target 100%' }, { name = 'out', do = 'target 0%' }]",
    )
}

fn sweep(market: &Series, options: Options<'_>, jobs: usize) -> SweepResult {
    let (strategy, axes) = (follower(), ["window=1h..12h:1h".parse().unwrap()]);
    Sweep::new(&strategy, market, options, &axes, 3).unwrap().run(Objective::Return, jobs, || {}).unwrap()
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
