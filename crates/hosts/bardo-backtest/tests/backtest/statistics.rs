//! Ratios, months, drawdowns and the lead over holding.

use bardo_backtest::{Options, Summary};
use golem_core::{Rng, Span};
use golem_market_data::Series;
use golem_results::LeadRecord;

use crate::{FREE, TREND, closes, hour, market, rules_only, run, run_with, series};

const HOLD: &str = "rule = [{ name = 'hold', do = 'target 100%' }]";

fn alone(body: &str, prices: &Series) -> Summary {
    run_with(body, prices, rules_only(), |_, _| {}).summary
}

/// `bench/peer_quantstats.py` printed these, with QuantStats 0.0.86.
#[test]
fn they_agree_with_quantstats() {
    let body = format!("costs = {{ fee_bps = 5, slippage_bps = 2, gas = 0.5 }}\n{TREND}");
    let summary = serde_json::to_value(alone(&body, &market(7, 6_000, 0.0))).unwrap();
    for (path, theirs) in [
        ("/yearly_return", -0.529_638_199),
        ("/volatility", 0.364_934_574),
        ("/sharpe", -1.965_284_847),
        ("/sortino", -2.741_981_953),
        ("/calmar", -1.043_547_050),
        ("/max_drawdown", 0.507_536_482),
        ("/hold_yearly_return", -0.640_005_971),
        ("/hold_volatility", 0.554_571_604),
        ("/hold_sharpe", -1.618_187_502),
        ("/hold_sortino", -2.259_886_361),
        ("/hold_calmar", -1.224_371_138),
        ("/hold_max_drawdown", 0.522_722_197),
        ("/round_trips/win_rate", 0.229_508_197),
        ("/round_trips/profit_factor", 0.514_412_447),
        ("/months/0/net_return", 0.049_332_541),
        ("/months/1/net_return", 0.058_537_896),
        ("/months/2/net_return", -0.117_747_722),
        ("/drawdowns/0/depth", 0.507_536_482),
        ("/drawdowns/1/depth", 0.134_159_702),
        ("/drawdowns/2/depth", 0.085_874_456),
    ] {
        let ours = summary.pointer(path).and_then(serde_json::Value::as_f64).unwrap();
        assert!((ours - theirs).abs() < 1e-8, "{path}: {ours} against {theirs}");
    }
}

#[test]
fn gaps_inflate_neither_the_ratios_nor_the_volatility_that_rules_read() {
    let body = "rule = [{ name = 'size', do = 'target 20% / volatility(100h)' }]";
    let full = market(7, 8_002, 0.0);
    let sparse = series(full.bars().iter().filter(|bar| hour(bar.time) % 8 < 2));
    let [full, sparse] = [full, sparse].map(|prices| alone(body, &prices));
    for (name, figure) in [
        ("Sharpe", (|summary| summary.hold_sharpe) as fn(&Summary) -> Option<f64>),
        ("Sortino", |summary| summary.hold_sortino),
        ("volatility", |summary| summary.hold_volatility),
        ("yearly return", |summary| summary.hold_yearly_return),
        ("exposure", |summary| Some(summary.exposure)),
    ] {
        let [full, sparse] = [&full, &sparse].map(|summary| figure(summary).unwrap());
        assert!((sparse / full - 1.0).abs() < 0.07, "{name}: {sparse} against {full}");
    }
}

#[test]
fn a_ratio_is_null_where_it_means_nothing() {
    let ratios = |summary: &Summary| [summary.sharpe, summary.sortino, summary.calmar];
    let prices = market(1, 2_000, 0.0);
    for body in [
        "rule = [{ name = 'lend', do = 'lend 100%' }]",
        "results.risk_free_rate = 0\nlending.supply_rate = '20%'\nrule = [{ name = 'lend', do = 'lend 100%' }]",
        "rule = [{ name = 'never', when = 'price < 1', do = 'target 100%' }]",
        "rule = [{ name = 'crumb', do = 'buy 5', every = '999d' }, { name = 'lend', do = 'lend 100%' }]",
    ] {
        let summary = alone(body, &prices);
        assert_eq!(ratios(&summary), [None; 3], "{body}");
        assert!(summary.hold_sharpe.is_some() && summary.yearly_return.is_some());
    }
    let brief = alone(HOLD, &market(1, 12, 0.0));
    assert_eq!((ratios(&brief), brief.hold_sharpe, brief.lead_over_hold), ([None; 3], None, None));
    let week = alone(HOLD, &market(1, 168, 0.0));
    assert!(week.sharpe.is_some() && week.yearly_return.is_none() && week.calmar.is_none());
}

#[test]
fn the_risk_free_rate_is_the_owners_or_else_what_lending_pays() {
    let prices = market(1, 2_000, 0.0);
    let [none, lent, set] =
        ["results.risk_free_rate = 0", "lending.supply_rate = '10%'", "results.risk_free_rate = '10%'"]
            .map(|setting| alone(&format!("{setting}\n{HOLD}"), &prices));
    assert_eq!([none.risk_free_rate, lent.risk_free_rate, set.risk_free_rate], [0.0, 0.1, 0.1]);
    let forgone = (none.sharpe.unwrap() - set.sharpe.unwrap()) * set.volatility.unwrap();
    assert!((forgone - 1.1f64.ln()).abs() < 1e-5 && lent.sharpe == set.sharpe, "{forgone}");
}

#[test]
fn drawdowns_have_their_dates() {
    let prices = closes(&[100.0, 100.0, 120.0, 90.0, 60.0, 110.0, 120.0, 150.0, 135.0, 140.0]);
    let falls = alone(&format!("{FREE}{HOLD}"), &prices).drawdowns;
    let dated = falls.iter().map(|fall| {
        let depth = (fall.depth * 1e6).round() / 1e6;
        (
            depth,
            hour(fall.peak),
            hour(fall.trough),
            fall.recovered.map(hour),
            fall.duration_seconds.over(Span::HOUR),
        )
    });
    assert_eq!(Vec::from_iter(dated), [(0.5, 3, 5, Some(7), 4.0), (0.1, 8, 9, None, 2.0)]);
}

#[test]
fn from_reports_only_its_own_period() {
    // The price grows sevenfold before the run begins, and falls in it.
    let price = |bar: i32| 100.0 * 1.002f64.powi(bar.min(1_000)) * 0.999f64.powi((bar - 1_000).max(0));
    let prices = closes(&Vec::from_iter((0..1_500).map(price)));
    let options = Options { from: Some(prices.bars()[1_000].time), ..Options::default() };
    for rule in ["do = 'target 100%'", "do = 'buy 2000', every = '7d'"] {
        let body = format!("rule = [{{ name = 'in', {rule} }}]");
        let later = run_with(&body, &prices, options, |_, _| {}).summary;
        let cut = run(&body, &series(&prices.bars()[1_000..])).summary;
        assert!(later.net_return < -0.05);
        assert!((later.rules[0].shadow_gain.unwrap() - later.net_return).abs() < 1e-3, "{:?}", later.rules);
        assert_eq!(
            (&later.rules, &later.months, &later.drawdowns),
            (&cut.rules, &cut.months, &cut.drawdowns)
        );
        assert_eq!((later.hold_equity, later.lead_over_hold), (cut.hold_equity, cut.lead_over_hold));
    }
}

#[test]
fn several_markets_are_compared_with_holding_them_all() {
    let mut prices = closes(&[100.0, 100.0, 110.0, 120.0, 150.0]);
    prices.add_market(&closes(&[50.0, 50.0, 40.0, 30.0, 20.0]));
    prices.add_market(&closes(&[1.0; 5]));
    let body = format!(
        "market = ['ETH/USDC', 'BTC/USDC']\nrefuge = 'USDT'\nlife.max_ticks = 4\n{FREE}
        rule = [{{ name = 'eth', do = 'buy 1000', every = '9d' }}, {{ name = 'btc', market = 'BTC/USDC', do = 'buy 2000', every = '9d' }}]"
    );
    let mut testament = String::new();
    let summary = run_with(&body, &prices, Options::default(), |_, event| {
        if let golem_heartbeat::Event::Died(dead) = event {
            testament = dead.to_markdown();
        }
    })
    .summary;
    assert_eq!((summary.hold_equity.to_f64(), &*summary.hold_name), (9_500.0, "both markets"));
    let parts = summary.markets.iter().map(|part| (part.profit.to_f64(), (part.hold_return * 100.0).round()));
    assert_eq!(Vec::from_iter(parts), [(500.0, 50.0), (-1_200.0, -60.0), (0.0, 0.0)]);
    assert!(testament.contains("holding my markets, which changed by -5.0%"), "{testament}");
}

/// A strategy that is in the market for spells, in a market with calm and stormy spells and with momentum.
fn covers_the_true_lead(seed: u64, closes: usize) -> bool {
    const EDGE: f64 = 1e-4;
    let (mut rng, mut record) = (Rng::new(seed, 1), LeadRecord::default());
    let (mut own, mut hold, mut change, mut storm, mut is_in) = (0.0f64, 0.0f64, 0.0, 0.0f64, false);
    for _ in 0..closes {
        storm = 0.95 * storm + 0.15 * rng.normal();
        change = 0.2 * change + 0.005 * storm.exp() * rng.normal();
        is_in ^= rng.uniform() < 0.05;
        own += EDGE + if is_in { change } else { 0.0 };
        hold += change;
        record.push(own.exp(), hold.exp());
    }
    let lead = record.lead(seed).unwrap();
    (lead.low..=lead.high).contains(&(EDGE * closes as f64).exp_m1())
}

#[test]
fn the_interval_holds_the_true_lead_as_often_as_it_says() {
    for closes in [200, 3_000] {
        let covered = (0..200).filter(|&seed| covers_the_true_lead(seed, closes)).count();
        assert!((182..=197).contains(&covered), "{covered} of 200, over {closes} closes");
    }
}

#[test]
fn the_interval_tells_an_edge_from_luck_and_the_seed_fixes_it() {
    let body = format!("{FREE}{}", crate::CHASE);
    let lead = |autocorrelation, seed| {
        let options = Options { seed, ..rules_only() };
        let summary = run_with(&body, &market(3, 3_000, autocorrelation), options, |_, _| {}).summary;
        let lead = summary.lead_over_hold.unwrap();
        let ratio = summary.final_equity.to_f64() / summary.hold_equity.to_f64();
        assert!((1.0 + lead.estimate - ratio).abs() < 1e-6);
        lead
    };
    let (chance, edge) = (lead(0.0, 0), lead(0.3, 0));
    assert!(chance.low < 0.0 && chance.high > 0.0 && edge.low > 0.0, "{chance:?} {edge:?}");
    assert!(chance == lead(0.0, 0) && chance != lead(0.0, 1));
}
