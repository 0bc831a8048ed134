//! A sweep tells an edge from luck.

use bardo_backtest::{Luck, SweepOptions};
use golem_market_data::{Series, Simulation};

use crate::sweep::{over, search};
use crate::{market, series, strategy};

const MOMENTUM: &str = "costs = { fee_bps = 1, slippage_bps = 0, gas = 0 }
params.window = '6h'
rule = [{ name = 'in', when = 'ret(window) > 0', do = 'target 100%' }, { name = 'out', do = 'target 0%' }]";

fn luck(prices: Series, windows: usize) -> Luck {
    let windows = SweepOptions { folds: 1, ..over(&[&format!("window=1h..{windows}h:1h")]) };
    search(&strategy(MOMENTUM), &[prices], &windows).luck
}

/// On how many of 20 markets the best of 60 windows has a deflated Sharpe ratio of 95%, and on how many it is called real.
fn found(autocorrelation: f64) -> [usize; 2] {
    let lucks = Vec::from_iter((0..20).map(|seed| luck(market(seed, 8_000, autocorrelation), 60)));
    let confident = lucks.iter().filter(|luck| luck.deflated_sharpe >= Some(0.95)).count();
    [confident, lucks.iter().filter(|luck| luck.is_real).count()]
}

#[test]
fn the_best_window_on_a_random_walk_is_seldom_called_real() {
    let found = found(0.0);
    assert!(found.iter().all(|&count| count <= 2), "{found:?}");
}

#[test]
fn the_best_window_on_a_planted_edge_is_called_real() {
    let found = found(0.3);
    assert!(found.iter().all(|&count| count >= 18), "{found:?}");
}

/// `bench/luck.py` gives these figures: the deflated Sharpe ratio from vectorbt 1.2.2, and the other from NumPy.
#[test]
fn the_statistics_agree_with_vectorbt_and_with_the_paper() {
    for (seed, autocorrelation, deflated_sharpe, pbo) in
        [(1, 0.0, 0.370787, 0.400433), (2, 0.1, 0.491987, 0.584416), (3, 0.15, 0.986372, 0.030303)]
    {
        let luck = luck(market(seed, 1_200, autocorrelation), 12);
        assert!((luck.deflated_sharpe.unwrap() - deflated_sharpe).abs() < 1e-4, "{luck:?}");
        assert!((luck.pbo.unwrap() - pbo).abs() < 1e-4, "{luck:?}");
    }
}

#[test]
fn riding_a_rising_market_is_not_called_an_edge() {
    let mut bars = Simulation::new(1, 3_000).run("rising").bars().to_vec();
    for (hour, bar) in bars.iter_mut().enumerate() {
        for price in [&mut bar.open, &mut bar.high, &mut bar.low, &mut bar.close] {
            *price = golem_core::Price::nearest(price.to_f64() * (0.001 * hour as f64).exp(), 9).unwrap();
        }
    }
    let luck = search(&strategy(MOMENTUM), &[series(&bars)], &over(&["window=100h..300h:50h"])).luck;
    assert!(luck.deflated_sharpe > Some(0.95) && !luck.is_real, "{luck:?}");
    assert!(luck.verdict.contains("holding"), "{luck:?}");
}
