//! No look-ahead, no lost unit, no difference between runs, and the known ways that backtests mislead.

use bardo_backtest::Options;
use golem_core::{Amount, Timestamp};
use golem_defi::Side;
use golem_heartbeat::{Event, Hold};
use golem_market_data::{ReadOptions, Series, Simulation};
use proptest::prelude::{ProptestConfig, proptest};
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::{CHASE, TREND, hour, market, run, run_with, series};

const EVERYTHING: &str = r#"life = { max_ticks = 400, tier = "small", on_death = "close" }
limits = { max_position = "90%", max_daily_loss = "4%" }
rule = [
    { name = "chase", when = "ret(1h) > 0", do = "target 100%", gate = true },
    { name = "dip", when = "price < forecast_high(24h) and rsi(14h) < 30", do = "buy 500", every = "6h" },
    { name = "size", do = "target 10% / forecast_volatility(7d)" },
]"#;

/// Every event but the snapshot that a run ends with.
fn events(market: &Series, seed: u64) -> (Vec<String>, String) {
    let (mut events, mut options) = (Vec::new(), Options::default());
    options.seed = seed;
    let run = run_with(EVERYTHING, market, options, |time, event| events.push(format!("{time} {event:?}")));
    events.truncate(events.len() - 4);
    (events, run.summary.decision_hash)
}

#[test]
fn cutting_off_the_end_changes_nothing_before_it() {
    let market = market(1, 2_500, 0.6);
    let (whole, _) = events(&market, 0);
    assert!(
        ["GateChanged", "Died", "Settled", "Resolved"]
            .iter()
            .all(|kind| whole.iter().any(|event| event.contains(kind)))
    );
    for bars in [2, 25, 401, 1_333, 2_499] {
        let (cut, _) = events(&series(&market.bars()[..bars]), 0);
        assert!(cut[..] == whole[..cut.len()], "cut to {bars} bars");
    }
}

#[test]
fn a_seed_fixes_every_decision() {
    let market = market(2, 6_000, 0.0);
    let hash = |seed, body: &str| {
        let options = Options { seed, ..Options::default() };
        run_with(body, &market, options, |_, _| {}).summary.decision_hash
    };
    assert_eq!(hash(7, TREND), hash(7, TREND));
    assert_ne!(hash(7, TREND), hash(8, TREND));
    assert_ne!(hash(7, TREND), hash(7, &TREND.replace("100%", "99.99%")));
}

#[test]
fn fault_2_a_gap_is_reported_and_neither_filled_nor_scored() {
    let whole = market(3, 200, 0.0);
    let holed = series(whole.bars()[..100].iter().chain(&whole.bars()[110..]));
    let (mut ticks, mut void) = (Vec::new(), Vec::new());
    let run = run_with(CHASE, &holed, Options::default(), |time, event| match event {
        Event::Cycle(_) => ticks.push(hour(time)),
        Event::Resolved(done) if done.grade.is_none() => void.push(hour(done.prediction.resolves_at)),
        Event::Resolved(done) => assert_eq!(done.prediction.resolves_at, time),
        _ => {}
    });
    assert_eq!((run.summary.bars, run.summary.gaps), (190, 1));
    assert_eq!(ticks, (1..=100).chain(111..=200).collect::<Vec<_>>());
    assert_eq!(void, [101].into_iter().chain(101..=110).collect::<Vec<_>>());
}

#[test]
fn fault_3_an_order_fills_after_its_signal_and_pays_every_cost() {
    // The signal shows at a close of 110. By the next open the move is over.
    let bars = "1704067200,100,100,100,100\n1704070800,100,110,100,110\n1704074400,125,125,120,120\n1704078000,100,100,100,100\n";
    let market = Series::parse("", bars.as_bytes(), ReadOptions::default()).unwrap();
    let body = format!(
        "costs = {{ fee_bps = 100, slippage_bps = 80, gas = 5 }}\n{}",
        CHASE.replace("true", "false").replace("ret(1h) > 0", "ret(1h) > 9.5%")
    );
    let mut shortfalls = Vec::new();
    let run = run_with(&body, &market, Options::default(), |_, event| {
        if let Event::Cycle(record) = event {
            shortfalls.extend(record.verified.map(|check| (check.shortfall * 1e4).round() / 1e4));
        }
    });
    // 9,990 goes in, as 5 is gas and 5 is kept for the exit. Less 1%, at 126, that buys 78.492857 ETH.
    // Less 1% again, at 99.2, those bring 7,708.626514.
    let fills: Vec<String> = run
        .fills
        .iter()
        .map(|(hour, _, fill)| format!("{hour} {} at {} fee {}", fill.side, fill.price, fill.fee))
        .collect();
    assert_eq!(fills, ["2 buy at 126 fee 99.9", "3 sell at 99.2 fee 77.864914"]);
    assert_eq!(run.summary.final_equity.to_string(), "7708.626514");
    assert_eq!(
        [run.summary.costs.gas, run.summary.costs.slippage].map(|cost| cost.to_string()),
        ["10", "141.287143"]
    );
    assert_eq!(shortfalls, [0.12, 0.1667]);
}

#[test]
fn fault_4_nothing_is_recalled_before_it_has_resolved() {
    // The edge reverses while a slow gate is still open, so only a lesson can hold the rule back.
    let (good, bad) = (market(5, 1_500, 0.6), market(5, 3_000, -0.6));
    let jump = good.bars()[1_499].close.to_f64() / bad.bars()[1_499].close.to_f64();
    let prices = good
        .bars()
        .iter()
        .map(|bar| bar.close.to_f64())
        .chain(bad.bars()[1_500..].iter().map(|bar| bar.close.to_f64() * jump));
    let body = format!("gate.close_at = 0.0001\nlife.max_ticks = 750\n{CHASE}");
    let (mut graded, mut lessons) = ([0; 4], Vec::new());
    let run = run_with(
        &body,
        &crate::closes(&prices.collect::<Vec<_>>()),
        Options::default(),
        |time: Timestamp, event| match event {
            Event::Born { .. } => graded = [0; 4],
            Event::Resolved(done) if done.prediction.category == 0 => {
                assert!(done.prediction.resolves_at <= time);
                graded[done.prediction.regime] += 1;
            }
            Event::Cycle(record) => {
                assert_eq!(record.recall.graded, graded[record.recall.regime]);
                if let Some(Hold::Lesson(lesson)) = record.held_back.map(|held_back| held_back.hold) {
                    assert!(
                        lesson.learned_at <= time && hour(lesson.learned_at) > 1_500,
                        "{lesson:?} at {time}"
                    );
                    lessons.push((record.generation - lesson.generation, lesson.confidence));
                }
            }
            _ => {}
        },
    );
    assert!(lessons.contains(&(0, 0.99)) && lessons.contains(&(1, 0.99 * 0.85)), "{lessons:?}");
    assert_eq!((run.summary.tiers.t0, run.summary.tiers.t1 + run.summary.tiers.t2), (3_000, 0));
}

#[test]
fn a_warm_up_fills_windows_and_is_no_part_of_the_result() {
    let market = market(6, 1_000, 0.0);
    let mut options = Options::default();
    (options.from, options.to) = (Some(market.bars()[500].time), Some(market.bars()[900].time));
    let late = run_with(TREND, &market, options, |time, _| assert!((500..=900).contains(&hour(time))));
    assert_eq!((late.summary.bars, late.summary.forecasts[0].graded), (400, 399));
    let hours = |run: &crate::Run| {
        run.fills.iter().map(|fill| fill.0).filter(|hour| (502..900).contains(hour)).collect::<Vec<_>>()
    };
    assert_eq!(hours(&late), hours(&run(TREND, &market)));
}

const RULES: [&str; 6] = [
    r#"{ name = "a", when = "ret(2h) > 1%", do = "target 100%" }"#,
    r#"{ name = "b", when = "ret(2h) < -1%", do = "target 0%" }"#,
    r#"{ name = "c", when = "price > sma(5h)", do = "sell 333.333333", every = "2h" }"#,
    r#"{ name = "d", when = "drawdown > 2%", do = "buy price / 7", every = "3h" }"#,
    r#"{ name = "e", when = "ret(1h) > 0", do = "buy 1e9" }"#,
    r#"{ name = "f", do = "target rsi(5h) / 100" }"#,
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_books_balance_to_the_last_unit(
        seed: u64,
        noise in select(&[0.003, 0.02, 0.2][..]),
        rules in subsequence(&RULES[..], 1..=6),
        (fee, slippage, gas) in (0u32..300, 0u32..300, select(&["0", "0.013", "40"][..])),
        extra in select(&["", "life.tier = 'large'", "life = { max_ticks = 9, on_death = 'close' }", "limits = { max_position = 0.37, max_order = 777 }"][..]),
    ) {
        let mut recipe = Simulation::new(seed, 150);
        recipe.noise = noise;
        let market = recipe.run("simulated");
        let body = format!("costs = {{ fee_bps = {fee}, slippage_bps = {slippage}, gas = {gas} }}\n{extra}\nrule = [{}]", rules.join(", "));
        let run = run(&body, &market);

        // Kept apart from the engine, in bare integers.
        let (mut cash, mut held, mut costs) = (10_000_000_000i128, 0i128, [0i128; 3]);
        for (hour, _, fill) in &run.fills {
            let (paid, received) = (fill.paid.units(), fill.received.units());
            (cash, held) = if fill.side == Side::Buy { (cash - paid, held + received) } else { (cash + received, held - paid) };
            cash -= fill.gas.units();
            assert!(cash >= 0 && held >= 0);
            costs = [costs[0] + fill.fee.units(), costs[1] + fill.slippage.units(), costs[2] + fill.gas.units()];

            // What the quote side moved is the tokens' worth at the open, and the two costs, less rounding.
            let worth = market.bars()[*hour as usize].open.value(fill.quantity(), fill.fee.token()).unwrap().units();
            let lost = fill.fee.units() + fill.slippage.units();
            let unexplained = if fill.side == Side::Buy { paid - worth - lost } else { worth - received - lost };
            assert!((0..=i128::from(fill.side == Side::Buy)).contains(&unexplained), "{fill:?}");
        }
        let (summary, base) = (&run.summary, crate::strategy(&body).market().base);
        let worth = market.bars()[149].close.value(Amount::from_units(held, base), summary.capital.token()).unwrap();
        assert_eq!(summary.final_equity.units(), cash + worth.units() - summary.costs.compute.units());
        assert_eq!([summary.costs.fees, summary.costs.slippage, summary.costs.gas].map(Amount::units), costs);
        assert_eq!(summary.trades as usize, run.fills.len());
    }
}
