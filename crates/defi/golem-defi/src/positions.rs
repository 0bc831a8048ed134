//! The books of what is in a pool or with a lender: moves, and what time and prices do between them.

use golem_core::{Amount, Price, Span};
use golem_ta::{Activity, Bar, Interest};

use crate::expr::{Expr, Measure};
use crate::{Books, Move, MoveKind, Order, Position, Receipt, Strategy};

/// Base and quote tokens together, in the quote token. What is too large for the books counts as the most there is.
pub(crate) fn worth([base, quote]: [Amount; 2], price: Price) -> Amount {
    quote + price.value(base, quote.token()).unwrap_or(Amount::from_units(Amount::MAX_UNITS, quote.token()))
}

impl Books {
    /// Whether anything is in a pool or with a lender.
    #[inline]
    pub fn has_positions(&self) -> bool {
        self.position.is_some()
            || self.lent.is_positive()
            || self.pledged.is_positive()
            || self.debt.is_positive()
    }

    /// All its base tokens, and all its quote tokens less its debt, wherever they are. Other tokens count as the
    /// quote tokens that they are worth.
    pub fn tokens(&self, price: f64) -> [Amount; 2] {
        let own = [self.held + self.pledged, self.cash + self.lent - self.debt + self.staked(|_| true)];
        self.position.map_or(own, |position| {
            let principal = position.principal(price);
            [0, 1].map(|at| own[at] + principal[at] + position.owed[at])
        })
    }

    /// The pool's fees, and the impermanent loss, with those of the open position at this price.
    pub fn pool_results(&self, price: Price) -> [Amount; 2] {
        let open = |position: Position| {
            let loss = worth(position.deposited, price) - worth(position.principal(price.to_f64()), price);
            [self.gains.fees + worth(position.owed, price), self.gains.impermanent_loss + loss]
        };
        self.position.map_or([self.gains.fees, self.gains.impermanent_loss], open)
    }

    /// The value of each [`Measure`], as a rule reads it.
    pub(crate) fn measures(&self, strategy: &Strategy, price: f64, equity: f64) -> [f64; Measure::ALL.len()] {
        let worth = |[base, quote]: [f64; 2]| base * price + quote;
        let share = |part: f64| if equity > 0.0 { part / equity } else { 0.0 };
        let range = self.position.map_or([f64::NAN; 2], |position| position.range.prices(strategy.market));
        Measure::ALL.map(|(_, measure)| match measure {
            Measure::Provided => self.position.map_or(0.0, |position| share(worth(position.holds(price)))),
            Measure::InRange => f64::from((range[0]..range[1]).contains(&price)),
            Measure::RangeLow => range[0],
            Measure::RangeHigh => range[1],
            Measure::FeesOwed => {
                self.position.map_or(0.0, |position| worth(position.owed.map(Amount::to_f64)))
            }
            Measure::Lent => share(self.lent.to_f64()),
            Measure::Debt => share(self.debt.to_f64()),
            Measure::Sheltered => share(self.staked(|stake| stake.is_refuge).to_f64()),
            Measure::Peg => self
                .stakes()
                .find(|stake| stake.is_refuge)
                .and_then(|stake| stake.price)
                .map_or(f64::NAN, |price| 1.0 / price.to_f64()),
            // A rule does not hold on an infinity, and `health > 2` should with no loan.
            Measure::Health => strategy.lending.health(self, price).min(1e9),
        })
    }

    /// The names and values of what a strategy's rules read of these books, and of each market if it has several.
    pub fn readings(&self, strategy: &Strategy, price: f64) -> Vec<(String, f64)> {
        let [base, quote] = self.tokens(price).map(Amount::to_f64);
        let (equity, mut is_read) = (quote + base * price, [false; Measure::ALL.len()]);
        for expression in strategy.rules.iter().flat_map(crate::Rule::expressions) {
            expression.visit(&mut |node| {
                if let Expr::Measure(measure) = node {
                    is_read[*measure as usize] = true
                }
            });
        }
        let measures = Measure::ALL
            .into_iter()
            .zip(self.measures(strategy, price, equity))
            .filter(|((_, measure), _)| is_read[*measure as usize]);
        let mut readings = Vec::from_iter(measures.map(|((name, _), value)| (name.to_owned(), value)));
        for stake in self.stakes().filter(|stake| !stake.is_refuge) {
            let (token, worth) = (stake.held.token(), stake.worth(stake.held, self.cash.token()).to_f64());
            readings.extend([
                (format!("{token}.price"), stake.price.map_or(f64::NAN, Price::to_f64)),
                (format!("{token}.position"), worth / equity),
            ]);
        }
        if self.stakes().any(|stake| !stake.is_refuge) {
            readings.push((format!("{}.position", strategy.market.base), base * price / equity));
        }
        readings.retain(|(_, value)| value.is_finite());
        readings
    }

    /// Books a receipt.
    ///
    /// # Panics
    ///
    /// If it spent more than was held: the engine sizes every order from these books.
    pub fn settle(&mut self, receipt: &Receipt) {
        self.failed
            .take_if(|failed| matches!(receipt, Receipt::Fill(fill) if fill.quantity().token() == *failed));
        match receipt {
            Receipt::Fill(fill) => self.record(fill),
            Receipt::Move(moved) => self.record_move(moved),
        }
    }

    /// The same for the receipt of this order.
    pub(crate) fn complete(&mut self, order: &Order, receipt: &Receipt) {
        self.settle(receipt);
        if let Receipt::Move(moved @ Move { kind: MoveKind::Provide, .. }) = receipt {
            let stake = order.assessment.size;
            self.unplaced = stake - worth(moved.tokens, moved.price).min(stake);
        }
    }

    fn record_move(&mut self, moved: &Move) {
        let Move { kind, tokens: [base, quote], fees, price, gas, .. } = *moved;
        (self.held, self.cash) = match moved.pays() {
            true => (self.held - base, self.cash - quote),
            false => (self.held + base + fees[0], self.cash + quote + fees[1]),
        };
        assert!(self.cash.units() >= 0 && self.held.units() >= 0, "{moved:?} overdrew the books");
        self.gains.fees += worth(fees, price);
        match kind {
            MoveKind::Provide => self.add_liquidity(moved),
            MoveKind::Withdraw => {
                let deposited = self.position.take().map_or(moved.tokens, |position| position.deposited);
                self.gains.impermanent_loss += worth(deposited, price) - worth(moved.tokens, price);
            }
            MoveKind::Collect => {
                self.position
                    .iter_mut()
                    .for_each(|open| open.owed = fees.map(|fee| Amount::zero(fee.token())));
            }
            MoveKind::Supply => (self.pledged, self.lent) = (self.pledged + base, self.lent + quote),
            MoveKind::Borrow => self.debt += quote,
            // On a chain, more can come back or be due than the books had seen. That is interest.
            MoveKind::Redeem => {
                let [pledged, lent] = [base.min(self.pledged), quote.min(self.lent)];
                self.gains.earned += worth([base - pledged, quote - lent], price);
                (self.pledged, self.lent) = (self.pledged - pledged, self.lent - lent);
            }
            MoveKind::Repay => {
                self.gains.charged += quote - quote.min(self.debt);
                self.debt -= quote.min(self.debt);
            }
        }
        moved.loans.into_iter().for_each(|loans| self.restate_loans(loans, price));
        // No exit waits for want of cash, so gas that cash cannot pay lowers equity as gas in ether does.
        let paid = gas.min(self.cash);
        (self.cash, self.gas, self.ether_gas) =
            (self.cash - paid, self.gas + gas, self.ether_gas + gas - paid);
    }

    /// Takes out the last move, which was made from the books `before`.
    pub(crate) fn strike_move(&mut self, moved: &Move, before: &Self) {
        let [base, quote] = moved.tokens;
        (self.held, self.cash) = match moved.pays() {
            true => (self.held + base, self.cash + quote),
            false => (self.held - base - moved.fees[0], self.cash - quote - moved.fees[1]),
        };
        let Self { position, lent, pledged, debt, gains, .. } = *before;
        *self = Self { position, lent, pledged, debt, gains, ..*self };
    }

    /// Whether time and a liquidator could have brought these books to this, with nobody's hand in it.
    pub(crate) fn could_become(&self, position: Option<Position>, loans: [Amount; 3], price: Price) -> bool {
        let ([pledged, lent, debt], size) =
            (loans, |position: Option<Position>| position.map(|open| open.liquidity));
        let has_grown = |new: Amount, old: Amount| {
            (old.units() - 2..=old.units() + old.units() / 4).contains(&new.units())
        };
        let taken = (self.pledged - pledged).to_f64() * price.to_f64() / (self.debt - debt).to_f64();
        let is_liquidated = debt < self.debt && (0.7..1.5).contains(&taken);
        size(position) == size(self.position)
            && has_grown(lent, self.lent)
            && (is_liquidated || (has_grown(pledged, self.pledged) && has_grown(debt, self.debt)))
    }

    fn add_liquidity(&mut self, moved: &Move) {
        let (range, none) = (moved.range.expect("liquidity has a range"), moved.fees);
        self.gains.opened += u64::from(self.position.is_none());
        let position =
            self.position.get_or_insert(Position { range, liquidity: 0, deposited: none, owed: none });
        position.liquidity = position.liquidity.saturating_add(moved.liquidity);
        position.deposited = [0, 1].map(|at| position.deposited[at] + moved.tokens[at]);
    }

    /// Simulates a bar, which closed so long after a close at `previous`: fees, interest and any liquidation.
    pub(crate) fn accrue(
        &mut self,
        strategy: &Strategy,
        bar: &Bar,
        activity: Option<&Activity>,
        (previous, since): (f64, Span),
    ) {
        if let Some(position) = &mut self.position {
            let legs = activity.and_then(|activity| activity.legs.as_deref());
            let fees = legs.map_or_else(
                || position.estimated_fees(&strategy.pool, bar, (previous, since)),
                |legs| position.fees_from(&strategy.pool, legs),
            );
            position.owed = [0, 1].map(|at| capped(position.owed[at] + fees[at]));
            self.gains.is_estimated[0] |= legs.is_none();
        }
        if !(self.pledged.is_positive() || (self.lent + self.debt).is_positive()) {
            return;
        }
        let recorded = activity.and_then(|activity| activity.interest);
        self.gains.is_estimated[1] |= recorded.is_none() && (self.lent + self.debt).is_positive();
        let Interest { lent, debt, pledged } = recorded.unwrap_or_else(|| strategy.lending.assumed(since));
        let grown = |balance: Amount, rate: f64| {
            capped(balance + Amount::nearest(balance.to_f64() * rate, balance.token()))
        };
        self.restate_loans(
            [grown(self.pledged, pledged), grown(self.lent, lent), grown(self.debt, debt)],
            bar.close,
        );
        if let Some([repaid, seized]) = strategy.lending.liquidation(self, bar.low) {
            self.restate_loans([self.pledged - seized, self.lent, self.debt - repaid], bar.low);
        }
    }

    /// Takes what is now pledged, lent and owed. A smaller pledge is a liquidation, and any other change interest.
    pub(crate) fn restate_loans(&mut self, [pledged, lent, debt]: [Amount; 3], price: Price) {
        // A lender's rounding can take a unit or two off either.
        if pledged.units() + 2 < self.pledged.units() && debt.units() + 2 < self.debt.units() {
            self.gains.liquidated += worth([self.pledged - pledged, debt - self.debt], price);
            self.gains.seized =
                [self.gains.seized[0] + self.pledged - pledged, self.gains.seized[1] + self.debt - debt];
        } else {
            self.gains.earned += worth([pledged - pledged.min(self.pledged), lent - self.lent], price);
            self.gains.charged += debt - self.debt;
        }
        (self.pledged, self.lent, self.debt) = (pledged, lent, debt);
    }
}

/// What compounds for long enough at a wild rate stays within the books.
fn capped(amount: Amount) -> Amount {
    amount.min(Amount::from_units(Amount::MAX_UNITS, amount.token()))
}
