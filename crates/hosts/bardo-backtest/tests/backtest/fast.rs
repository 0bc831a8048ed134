//! A fast run has exactly the fills and the equity of the driver.

use std::collections::BTreeMap;

use bardo_backtest::{Backtest, Effort, FastRunner, Options};
use golem_core::{Price, Rng};
use golem_defi::{Override, Receipt, Strategy};
use golem_heartbeat::Event;
use golem_market_data::{Bar, Series, Simulation};

use crate::{TREND, closes, market, series, strategy};

const CACHE_BYTES: usize = 1 << 20;
const BARS: usize = 400;

/// Checks a fast run against a backtest. Returns how much of the Golem it ran, and its number of fills.
#[track_caller]
fn compare(
    runner: &FastRunner<'_>,
    strategy: &Strategy,
    prices: &Series,
    options: Options<'_>,
    case: &str,
) -> (Effort, usize) {
    let (mut equity, mut fills) = (Vec::new(), Vec::new());
    let backtest = Backtest::new(strategy, prices, options).unwrap();
    let summary = backtest.run_with(|time, event| match event {
        Event::Cycle(cycle) => equity.push(cycle.standing.equity),
        Event::Settled { receipt: Receipt::Fill(fill), .. } => fills.push((time, *fill)),
        _ => {}
    });
    let fast = runner.run(strategy, options, 0.0).unwrap();
    assert_eq!(fast.fills, fills, "{case}");
    assert_eq!(fast.fills.len() as u64, summary.unwrap().trades, "{case}");
    assert!(fast.equity == equity, "the equity differs: {case}");
    (fast.effort, fills.len())
}

struct Dice(Rng);

impl Dice {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.below(choices.len())]
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.0.below(times) == 0
    }

    fn window(&mut self) -> String {
        format!("{}h", 2 + self.0.below(40))
    }

    fn condition(&mut self, tokens: &[&str], depth: usize) -> String {
        let token = if self.one_in(4) { format!("{}.", self.pick(tokens)) } else { String::new() };
        let (one, other, sign) = (self.window(), self.window(), self.pick(&["<", ">", "<=", ">="]));
        match self.0.below(if depth > 0 { 13 } else { 9 }) {
            0 | 1 => format!("{token}sma({one}) {sign} {token}ema({other})"),
            2 => format!("{token}rsi({one}) {sign} {}", 35 + self.0.below(30)),
            3 => format!("-{token}ret({one}) {sign} 0.5%"),
            4 => format!("price {} {}({one})", self.pick(&["==", "!="]), self.pick(&["highest", "lowest"])),
            5 => format!("abs(ret({one})) {sign} min(volatility({other}), 60%) / 50"),
            6 => format!("1 / (highest({one}) - price) {sign} 0.05"),
            7 => format!("{token}position {sign} {}%", self.0.below(70)),
            8 => format!("drawdown {sign} {}%", 1 + self.0.below(5)),
            9 => format!("not ({})", self.condition(tokens, depth - 1)),
            _ => {
                let [left, right] = [(); 2].map(|()| self.condition(tokens, depth - 1));
                format!("({left}) {} ({right})", self.pick(&["and", "or"]))
            }
        }
    }

    fn rule(&mut self, name: usize, tokens: &[&str]) -> String {
        let action = self.pick(&[
            "target 100%",
            "target 100%",
            "target 0%",
            "target 0%",
            "target 35%",
            "target 20% / volatility(12h)",
            "target 1 - position",
            "buy 900",
            "sell 1500",
        ]);
        let mut rule = format!("name = 'r{name}', market = '{}/USDC', do = '{action}'", self.pick(tokens));
        if !self.one_in(6) {
            rule += &format!(", when = '{}'", self.condition(tokens, 2));
        }
        if self.one_in(3) {
            rule += &format!(", every = '{}'", self.window());
        }
        format!("{{ {rule} }}")
    }

    fn strategy(&mut self, tokens: &[&str]) -> String {
        let markets = Vec::from_iter(tokens.iter().map(|token| format!("{token}/USDC")));
        let mut lines = vec![format!("market = {markets:?}")];
        let settings: [&[&str]; 11] = [
            &["costs.gas = 0", "costs.gas = 40", "costs.slippage_bps = 30"],
            &["limits.max_position = '45%'"],
            &["limits.max_drawdown = '6%'", "limits.max_drawdown = '2%'\nlimits.resume_after = '9h'"],
            &["limits.max_daily_loss = '1.5%'"],
            &["limits.max_order = 2500", "limits.max_orders_per_day = 1"],
            &["exits.stop = '1%'", "exits.stop = 'ret(9h)'"],
            &["exits.trail = '1.5%'", "exits.trail = 'volatility(20h) / 30'"],
            &["exits.take_profit = '2%'", "exits.after = '7h'"],
            &["life.max_ticks = 60", "life.median_lifespan = '3d'", "life.immortal = true"],
            &["life.tier = 'small'", "life.on_death = 'close'"],
            &["mind.memory = false", "mind.dream_every = 20"],
        ];
        for choices in settings {
            if self.one_in(7) {
                lines.push(self.pick(choices).into());
            }
        }
        let mut rules =
            Vec::from_iter((0..=self.0.below(3) + tokens.len()).map(|name| self.rule(name, tokens)));
        if self.one_in(20) {
            rules.push("{ name = 'idle', do = 'lend 50%' }".into());
        }
        format!("{}\nrule = [\n{}\n]", lines.join("\n"), rules.join(",\n"))
    }

    /// A market with a few bars missing, so that it has gaps in time and in price.
    fn bars(&mut self, seed: u64) -> Vec<Bar> {
        let mut bars = market(seed, BARS, 0.2).bars().to_vec();
        for _ in 0..self.0.below(4) {
            let start = 1 + self.0.below(bars.len() - 40);
            bars.drain(start..start + 1 + self.0.below(30));
        }
        bars
    }
}

#[test]
fn random_strategies_fill_exactly_as_under_the_driver() {
    let mut fills_by_effort = BTreeMap::new();
    for seed in 0..600 {
        let mut dice = Dice(Rng::new(seed, 0));
        let tokens = &["ETH", "BTC", "SOL"][..[1, 1, 2, 3][dice.0.below(4)]];
        let mut prices = series(&dice.bars(seed));
        for further in 1..tokens.len() {
            let bars = dice.bars(seed + 1_000 * further as u64);
            let (listed, delisted) = (dice.0.below(2) * dice.0.below(80), dice.0.below(2) * dice.0.below(80));
            prices.add_market(&series(&bars[listed..bars.len() - delisted]));
        }
        let (text, mut options) = (dice.strategy(tokens), Options { seed, ..Options::default() });
        options.rules_only = dice.one_in(2);
        options.from = dice.one_in(3).then(|| prices.bars()[dice.0.below(150)].time);
        options.to = dice.one_in(3).then(|| prices.bars()[200 + dice.0.below(80)].time);
        let strategy = strategy(&text);
        let runner = FastRunner::new(&strategy, &prices, CACHE_BYTES);
        let (effort, fills) = compare(&runner, &strategy, &prices, options, &format!("seed {seed}\n{text}"));
        *fills_by_effort.entry(effort).or_insert(0) += fills;
    }
    let least = [(Effort::Columns, 10_000), (Effort::Rules, 100), (Effort::WholeMind, 100)];
    assert!(least.iter().all(|(effort, least)| fills_by_effort[effort] > *least), "{fills_by_effort:?}");
}

#[test]
fn variants_agree_with_the_driver_however_few_indicators_are_kept() {
    let crossing = strategy(&format!(
        "params = {{ fast = '5h', slow = '30h' }}\n{}",
        TREND.replace("12h", "fast").replace("3d", "slow")
    ));
    let prices = market(1, BARS, 0.2);
    for (columns, effort) in [(1, Effort::Rules), (2, Effort::Columns), (5, Effort::Columns)] {
        let runner = FastRunner::new(&crossing, &prices, columns * BARS * size_of::<f64>());
        for (fast, slow) in
            ["30h", "40h", "50h"].into_iter().flat_map(|slow| ["3h", "5h", "8h"].map(|fast| (fast, slow)))
        {
            let variant = crossing
                .with(&[Override::new("params.fast", fast), Override::new("params.slow", slow)])
                .unwrap();
            assert_eq!(compare(&runner, &variant, &prices, Options::default(), fast).0, effort);
        }
    }
}

#[test]
fn the_whole_mind_runs_only_where_it_could_change_a_trade() {
    let mut recipe = Simulation::new(2, 1_500);
    recipe.lifelike = true;
    let prices = recipe.run("lifelike");
    let first_rule = |key: &str| TREND.replacen(" }", &format!(", {key} }}"), 1);
    let tuned = format!("params.fast = '12h'\ntunable.fast = '2h..24h'\n{}", TREND.replace("12h", "fast"));
    for (body, effort) in [
        (TREND.to_owned(), Effort::Columns),
        (format!("mind.dreams = false\n{tuned}"), Effort::Columns),
        (tuned, Effort::WholeMind),
        (first_rule("gate = true"), Effort::WholeMind),
        (first_rule("heed = true"), Effort::WholeMind),
        (TREND.replace("sma(12h)", "forecast_high(2h)"), Effort::WholeMind),
        (
            "rule = [{ name = 'range', do = 'provide 100% between price * 0.9 and price * 1.1' }]".into(),
            Effort::Rules,
        ),
    ] {
        let strategy = strategy(&body);
        let runner = FastRunner::new(&strategy, &prices, CACHE_BYTES);
        assert_eq!(compare(&runner, &strategy, &prices, Options::default(), &body).0, effort, "{body}");
    }
}

#[test]
fn a_golem_that_its_forecasts_could_weaken_runs_whole() {
    // Each move is larger than the last, so the forecasts keep missing.
    let swing = |hour: i32| if hour % 2 == 0 { 1.0 } else { 1.0 + 1e-13 * 1.25f64.powi((hour - 200).max(0)) };
    let wild = (0..325).map(|hour| Price::nearest(100.0 * swing(hour), 16).unwrap().to_f64());
    let (prices, chaser) =
        (closes(&Vec::from_iter(wild)), strategy(&TREND.replace("12h", "1h").replace("3d", "2h")));
    let runner = FastRunner::new(&chaser, &prices, CACHE_BYTES);
    assert_eq!(compare(&runner, &chaser, &prices, Options::default(), "wild").0, Effort::WholeMind);
}
