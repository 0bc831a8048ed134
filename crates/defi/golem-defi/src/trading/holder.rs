//! A position, real or make-believe, as a rule sees it.

use golem_core::{Amount, Price, Timestamp};
use serde::{Deserialize, Serialize};

use crate::expr::Measure;
use crate::{Books, Other, Range, Strategy};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Holder {
    /// The share of equity in the main market's base token.
    pub(super) position: f64,
    /// The share that is at risk in other markets.
    elsewhere: f64,
    pub(super) drawdown: f64,
    /// By rule: when it last sent an order.
    pub(super) last_order: Vec<Option<Timestamp>>,
    /// By [`Measure`].
    pub(super) measures: [f64; Measure::ALL.len()],
    /// The price of each other token, and its share of equity.
    pub(super) others: [[f64; 2]; Other::MAX],
    /// The share of equity in quote tokens that are in the wallet or lent.
    pub(super) idle: f64,
    pub(super) range: Option<Range>,
}

impl Holder {
    pub(super) fn new(strategy: &Strategy) -> Self {
        Self {
            position: 0.0,
            elsewhere: 0.0,
            drawdown: 0.0,
            last_order: vec![None; strategy.rules.len()],
            measures: Books::of(strategy).measures(strategy, 1.0, 1.0),
            others: [[f64::NAN, 0.0]; Other::MAX],
            idle: 1.0,
            range: None,
        }
    }

    #[inline]
    pub(super) fn exposure(&self) -> f64 {
        self.position + self.elsewhere
    }

    /// Takes in books at a price, and returns their base and quote tokens.
    pub(super) fn measure(&mut self, strategy: &Strategy, books: &Books, price: f64) -> [f64; 2] {
        let [base, quote] = books.tokens(price).map(Amount::to_f64);
        let equity = quote + base * price;
        let share = |part: f64| if equity > 0.0 { part / equity } else { 0.0 };
        (self.position, self.idle) = (share(base * price), share((books.cash + books.lent).to_f64()));
        self.elsewhere = share(books.staked(|stake| !stake.is_refuge).to_f64());
        for (seen, stake) in self.others.iter_mut().zip(books.stakes()) {
            let worth = stake.worth(stake.held, books.cash.token());
            *seen = [stake.price.map_or(f64::NAN, Price::to_f64), share(worth.to_f64())];
        }
        (self.measures, self.range) =
            (books.measures(strategy, price, equity), books.position.map(|open| open.range));
        [base, quote]
    }
}
