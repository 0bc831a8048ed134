//! Turns what a rule wants into an exact order that the books can pay for.

use golem_core::{Amount, Price, Share};
use golem_safety::{Assessment, Limit, Limits, Risk};

use super::Trading;
use super::acting::TOLERANCE;
use crate::swap::{MAX_ORDER, TOO_LARGE};
use crate::{Books, Side, Swap};

/// What a rule wants: a share of equity to move to, or a worth in the quote token to trade.
#[derive(Clone, Copy, Debug)]
pub enum Intent {
    Raise(f64),
    Lower(f64),
    Buy(f64),
    Sell(f64),
}

impl Trading {
    pub(super) fn size(&self, intent: Intent, limits: &Limits) -> Result<Swap, &'static str> {
        let price = self.bar.ok_or("there is no price yet")?.close;
        let (Books { cash, held, .. }, market) = (self.books, self.strategy.market);
        let worth = price.value(held, market.quote).map_err(|_| TOO_LARGE)?;
        let equity = cash + worth;
        let (side, size, capped_by) = match intent {
            Intent::Raise(share) => self.buy(equity.share(Share::nearest(share)) - worth, worth, limits)?,
            Intent::Buy(amount) => self.buy(Amount::nearest(amount, market.quote), worth, limits)?,
            Intent::Lower(share) => (Side::Sell, worth - equity.share(Share::nearest(share)), None),
            Intent::Sell(amount) => (Side::Sell, Amount::nearest(amount, market.quote).min(worth), None),
        };
        // Half, so that it still fits if the price has risen by the time it fills.
        let size = size.min(Amount::from_units(MAX_ORDER / 2, market.quote));
        if !size.is_positive() {
            return Err("the order is too small to send");
        }
        let (pay, risk, after) = match side {
            Side::Buy => (size, if held.is_positive() { Risk::Adds } else { Risk::Opens }, worth + size),
            Side::Sell => (self.quantity_worth(size, worth, price)?, Risk::Reduces, worth - size),
        };
        let expected = self.strategy.costs.fill(market, side, pay, price)?.received;
        let assessment = Assessment { risk, size, exposure_after: after.to_f64() / equity.to_f64() };
        Ok(Swap { side, pay, expected, capped_by, assessment })
    }

    /// Cuts a purchase down to the cash and the limits.
    fn buy(
        &self,
        wanted: Amount,
        worth: Amount,
        limits: &Limits,
    ) -> Result<(Side, Amount, Option<Limit>), &'static str> {
        // This order's gas, and a reserve for the sale that gets out again.
        let gas = self.strategy.costs.gas;
        let spendable = self.books.cash - gas - gas;
        if spendable <= gas {
            return Err("there is no cash left, but for the gas of an exit");
        }
        let equity = self.books.cash + worth;
        // A sliver of room is not worth filling: the next rise would trim it away again.
        let room = limits.max_position.map(|most| equity.share(Share::nearest(most)) - worth);
        let room = room.filter(|&room| room > equity.share(Share::nearest(TOLERANCE / 2.0)));
        let (mut size, mut capped_by) = (wanted.min(spendable), None);
        for (limit, most) in [(Limit::MaxPosition, room), (Limit::MaxOrder, limits.max_order)] {
            // With no room the order goes on whole, for the policy to refuse by name.
            if let Some(most) = most.filter(|&most| most > gas && most < size) {
                (size, capped_by) = (most, Some(limit));
            }
        }
        Ok((Side::Buy, size, capped_by))
    }

    /// Selling everything must leave nothing, which converting there and back would not.
    fn quantity_worth(&self, size: Amount, worth: Amount, price: Price) -> Result<Amount, &'static str> {
        let held = self.books.held;
        if size == worth { Ok(held) } else { price.quantity(size, held.token()).map_err(|_| TOO_LARGE) }
    }
}
