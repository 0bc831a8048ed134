//! Round trips, and each market's profit.

use golem_core::{Amount, Price, Span, Timestamp, Untrusted};
use golem_driver::TradingCore;
use golem_facts::{Fact, OrderUpdate, Setup};
use golem_market_data::{Bar, ReadOptions, Series};
use golem_portfolio::{Execution, OrderEvent, OrderId, Posting, Receipt, Side};
use golem_results::{MindReport, RoundTrips, Tracker};

use crate::{FREE, START, closes, market, rules_only, run_with, strategy};

fn six_places(ratio: Option<f64>) -> f64 {
    (ratio.unwrap() * 1e6).round() / 1e6
}

#[test]
fn each_runs_from_nothing_held_to_nothing_held() {
    let bars = [
        [100, 100, 100, 100],
        // In at 100, down to 92 on the way, and out at 120. Then in at 100 again, and stopped at 90.
        [100, 105, 92, 105],
        [105, 120, 104, 120],
        [120, 120, 100, 100],
        [100, 101, 50, 100],
        [100, 104, 100, 104],
    ];
    let rows = bars.iter().zip(0..).map(|([open, high, low, close], hour)| {
        format!("{},{open},{high},{low},{close}\n", START + 3_600 * hour)
    });
    let text = format!("time,open,high,low,close\n{}", String::from_iter(rows));
    let prices = Series::parse("bars", text.as_bytes(), ReadOptions::default()).unwrap();
    let body = format!(
        "{FREE}exits = {{ stop = '10%', after = '9d' }}
        rule = [{{ name = 'out', when = 'price > 110', do = 'target 0%' }}, {{ name = 'in', do = 'target 100%' }}]"
    );
    let summary = run_with(&body, &prices, rules_only(), |_, _| {}).summary;
    let trips = &summary.round_trips;
    assert_eq!((trips.count, trips.wins, trips.open, trips.profit.to_f64()), (2, 1, 1, 800.0));
    let figures = [trips.win_rate, trips.profit_factor, trips.best, trips.worst, trips.average_return];
    assert_eq!(figures.map(six_places), [0.5, 1.666_667, 0.2, -0.1, 0.05]);
    // The fall to 50 came after the stop had sold.
    assert_eq!([trips.worst_excursion, trips.average_excursion].map(six_places), [0.1, 0.09]);
    assert_eq!(trips.average_holding_seconds, Some(Span::HOUR));
    let closers = trips.by_exit.iter().map(|closer| format!("{} {}", closer.name, closer.profit.to_f64()));
    assert_eq!(Vec::from_iter(closers), ["out 2000", "exits.stop -1200"]);
    let exits = summary.exits.iter().map(|exit| format!("{} {}", exit.name, exit.trades));
    assert_eq!(Vec::from_iter(exits), ["exits.stop 1", "exits.after 0"]);
}

#[test]
fn they_account_for_all_of_the_profit_of_swaps_ranges_and_loans() {
    let out = "{ name = 'out', when = 'sma(12h) < sma(3d)', do = 'target 0%' }";
    for rules in [
        format!("{out}, {{ name = 'in', do = 'buy 500', every = '6h' }}"),
        format!("{out}, {{ name = 'in', do = 'provide 80% between price * 0.95 and price * 1.05' }}"),
        format!(
            "{out}, {{ name = 'in', do = 'target 60%', every = '1d' }}, {{ name = 'loan', do = 'borrow 20%' }}"
        ),
    ] {
        let summary =
            run_with(&format!("rule = [{rules}]"), &market(7, 1_500, 0.0), rules_only(), |_, _| {}).summary;
        let (gain, trips) = (summary.final_equity - summary.capital, &summary.round_trips);
        assert!(
            (summary.markets[0].profit - gain).abs().units() <= 2,
            "{rules}: {:?} {gain}",
            summary.markets
        );
        assert!(trips.count > 3 && trips.open == 0 && trips.profit == gain, "{rules}: {trips:?} {gain}");
    }
}

#[test]
fn lending_cash_is_no_trade() {
    let body = "rule = [{ name = 'lend', do = 'lend 100%' }]";
    let summary = run_with(body, &closes(&[100.0; 9]), rules_only(), |_, _| {}).summary;
    assert!(summary.lending.is_some() && summary.round_trips.words().is_empty());
    assert_eq!(summary.markets[0].profit.units(), 0);
}

/// Facts that only a chain brings, given straight to the fold.
struct Live {
    core: TradingCore,
    tracker: Tracker,
    /// What would undo each fill, oldest first.
    reorgs: Vec<OrderEvent>,
}

impl Live {
    fn new() -> Self {
        let strategy = strategy(&format!("{FREE}rule = [{{ name = 'r', do = 'target 100%' }}]"));
        let core = TradingCore::new(Setup::default(), &strategy, Span::HOUR, &[]).unwrap();
        Self { tracker: core.tracker().clone(), core, reorgs: Vec::new() }
    }

    fn see(&mut self, fact: Fact) {
        self.tracker.see(Timestamp::from_unix(START), &fact);
    }

    fn order(&mut self, event: OrderEvent) {
        self.see(Fact::Order(OrderUpdate { id: OrderId(1), sender: Untrusted::new("r"), event }));
    }

    fn swap(&mut self, side: Side, pay: &str, price: &str) {
        let (outline, time) = (self.tracker.outline().clone(), Timestamp::from_unix(START));
        let (market, price) = (outline.market(), price.parse::<Price>().unwrap());
        self.see(Fact::Market(Bar::new(time, [price; 4]).into()));
        let pay = Amount::parse(pay, if side == Side::Buy { market.quote } else { market.base }).unwrap();
        let fill = outline.simulator.costs.fill(market, side, pay, price).unwrap();
        let execution = Box::new(Execution { time, receipt: Receipt::Fill(fill), gas: None });
        let before = self.tracker.books().portfolio.undo_point(market.base);
        self.reorgs.push(OrderEvent::Reorged(execution.clone(), Box::new(before)));
        self.order(OrderEvent::Filled(execution));
    }

    fn reorg(&mut self) {
        let event = self.reorgs.pop().unwrap();
        self.order(event);
    }

    /// How many trips have closed, how many are open, and the profit of the first.
    fn trips(&self) -> (u64, u64, f64) {
        let summary = self.tracker.summary(&MindReport::of(self.core.engine())).unwrap();
        let RoundTrips { count, open, profit, .. } = summary.round_trips;
        (count, open, profit.to_f64())
    }
}

#[test]
fn a_reorg_takes_back_the_trips_that_its_fills_had_opened_and_closed() {
    let mut live = Live::new();
    live.swap(Side::Buy, "1000", "100");
    live.swap(Side::Sell, "10", "110");
    live.swap(Side::Buy, "1000", "125");
    assert_eq!(live.trips(), (1, 1, 100.0));
    live.reorg();
    assert_eq!(live.trips(), (1, 0, 100.0));
    live.reorg();
    assert_eq!(live.trips(), (0, 1, 0.0));
    live.swap(Side::Sell, "10", "90");
    assert_eq!(live.trips(), (1, 0, -100.0));
    assert_eq!(live.tracker.closed_trip().unwrap().fills, 2);
}

#[test]
fn a_transfer_is_no_profit_and_dust_keeps_no_trip_open() {
    let mut live = Live::new();
    live.swap(Side::Buy, "1000", "100");
    let amount = Amount::parse("5", live.tracker.outline().market().base).unwrap();
    let worth = live.tracker.books().portfolio.worth(amount);
    live.see(Fact::Posted(Posting::Transfer { amount, worth, hash: None, time: None, returns_to: None }));
    live.swap(Side::Sell, "14.999999999999", "100");
    let (closed, open, profit) = live.trips();
    assert!((closed, open) == (1, 0) && profit.abs() < 1e-5, "{:?}", live.trips());
}
