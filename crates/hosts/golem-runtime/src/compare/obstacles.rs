//! What kept a Golem from trading in each bar, and how far prices moved meanwhile.

use golem_core::{Span, Timestamp};
use golem_portfolio::{Candles, HoldReason, InstrumentId, OpenOrder, OrderEvent};

use super::cause::{GapCause, Split};

/// A bar that closes this late, or a twentieth of a tick if that is more, was missed and not merely slow.
const LEAST_DOWNTIME: i64 = 5;

#[derive(Clone, Default)]
struct MarketObstacles {
    close: Option<f64>,
    /// The price's change since its first close, by what stood in the way in each bar. With nothing, it is under `Price`.
    moved: Split,
    was_held: bool,
    /// Whether an order failed in this bar, or was open as it began.
    was_late: bool,
}

/// Follows a journal from one close to the next.
pub(super) struct Obstacles {
    interval: Span,
    /// A gap in a file is the market's, and no Golem's downtime.
    is_on_chain: bool,
    pub(super) closed_at: Option<Timestamp>,
    is_paused: bool,
    was_paused: bool,
    was_down: bool,
    markets: Vec<MarketObstacles>,
}

impl Obstacles {
    pub(super) fn new(interval: Span, markets: usize, is_on_chain: bool) -> Self {
        Self {
            interval,
            is_on_chain,
            closed_at: None,
            is_paused: false,
            was_paused: false,
            was_down: false,
            markets: vec![MarketObstacles::default(); markets],
        }
    }

    pub(super) fn see_time(&mut self, now: Timestamp) {
        let overdue = self.closed_at.map_or(0, |closed_at| (now - (closed_at + self.interval)).seconds());
        if overdue >= LEAST_DOWNTIME.max(self.interval.seconds() / 20) {
            self.see_downtime();
        }
    }

    pub(super) fn see_downtime(&mut self) {
        self.was_down = self.is_on_chain;
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.was_paused |= is_paused;
    }

    pub(super) fn see_order(&mut self, market: InstrumentId, event: &OrderEvent) {
        let market = &mut self.markets[market.0];
        match event {
            OrderEvent::Held(reason) => market.was_held |= *reason != HoldReason::AwaitingSale,
            OrderEvent::Failed(_) | OrderEvent::Reorged(..) => market.was_late = true,
            OrderEvent::Approved(_)
            | OrderEvent::Rested(_)
            | OrderEvent::Requeued
            | OrderEvent::Sent(_)
            | OrderEvent::Filled(_) => {}
        }
    }

    /// An order that outlasts a close is in the way in the next bar too.
    pub(super) fn carry_over(&mut self, market: InstrumentId, open: &OpenOrder) {
        self.markets[market.0].was_held |= open.hold().is_some();
        self.markets[market.0].was_late = true;
    }

    /// What has stood in the way in this market since the last close. Of several, it is the one that would have been
    /// enough by itself.
    pub(super) fn in_bar(&self, market: InstrumentId) -> Option<GapCause> {
        let market = &self.markets[market.0];
        let obstacles = [
            (self.was_down, GapCause::Downtime),
            (self.was_paused, GapCause::Paused),
            (market.was_held, GapCause::HeldOrders),
            (market.was_late, GapCause::Delay),
        ];
        obstacles.into_iter().find_map(|(was_met, cause)| was_met.then_some(cause))
    }

    /// How a market came to be at this price now, or with `None` at its last close.
    pub(super) fn path_to(&self, market: InstrumentId, price: Option<f64>) -> Split {
        let MarketObstacles { close, moved, .. } = self.markets[market.0];
        let since_close = price.zip(close).map_or(0.0, |(price, close)| price - close);
        moved + Split::only(self.in_bar(market).unwrap_or(GapCause::Price), since_close)
    }

    pub(super) fn close_bar(&mut self, now: Timestamp, candles: &Candles) {
        for market in (0..self.markets.len()).map(InstrumentId) {
            let close = candles.prices(market).map(|prices| prices.close.to_f64());
            self.markets[market.0] = MarketObstacles {
                moved: self.path_to(market, close),
                close: close.or(self.markets[market.0].close),
                ..MarketObstacles::default()
            };
        }
        (self.closed_at, self.was_paused, self.was_down) = (Some(now), self.is_paused, false);
    }
}
