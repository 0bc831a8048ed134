//! Turns what a rule wants into the next exact order that the books can pay for.
//!
//! What takes several transactions is planned one at a time, each from the books as the last left them. So a Golem
//! that is stopped between two, or whose fill was worse than it expected, carries on from where things stand.

mod lending;
mod liquidity;
mod others;
mod swaps;

use golem_core::{Amount, Price, Token};
use golem_safety::{Assessment, Limits, Risk};
use serde::{Deserialize, Serialize};

use crate::positions::worth;
use crate::swap::TOO_LARGE;
use crate::{Books, Market, Move, MoveKind, Order, Range, Receipt, Step, Strategy};

/// No order is sent while a holding is within this share of equity of its target.
pub(crate) const TOLERANCE: f64 = 0.01;
/// Unwinding a loan at the edge of liquidation takes about 30.
const MAX_STEPS: u8 = 60;
const NOTHING_TO_DO: &str = "there is nothing left to do";

pub(crate) const NO_PRICE: &str = "that market has no price at this time";

type Planned = Result<Order, &'static str>;

/// What is wanted. A share is of equity, and a worth is in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Goal {
    Raise(f64),
    Lower(f64),
    Buy(f64),
    Sell(f64),
    /// This share into this range, and whether the tokens have been brought to its ratio.
    Provide(f64, Range, bool),
    Rerange(Range),
    Withdraw,
    Collect,
    Compound,
    /// This share of the idle quote tokens.
    Lend(f64),
    /// To owe this share.
    Owe(f64),
    /// To repay until the loan is safe.
    Heal,
    /// To leave nothing in a pool or with a lender.
    Unwind,
    /// To hold this share in the other token at this position.
    Hold(usize, f64),
    /// To buy this worth of it, or below zero to sell.
    Trade(usize, f64),
    /// This share of the idle quote tokens, in the refuge.
    Shelter(f64),
    /// To have at most this share at risk, in all markets together.
    Trim(f64),
}

/// A goal, and how many orders have been sent toward it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub(crate) goal: Goal,
    steps: u8,
}

impl From<Goal> for Intent {
    fn from(goal: Goal) -> Self {
        Self { goal, steps: 0 }
    }
}

pub(crate) struct Planner<'a> {
    pub(crate) strategy: &'a Strategy,
    pub(crate) books: &'a Books,
    pub(crate) price: Price,
    pub(crate) limits: &'a Limits,
}

impl Planner<'_> {
    pub(crate) fn plan(&self, Intent { goal, steps }: Intent) -> Planned {
        let mut order = match goal {
            _ if steps >= MAX_STEPS => Err("it has taken too many transactions"),
            Goal::Raise(_) | Goal::Buy(_) => self.raise(goal),
            Goal::Lower(_) | Goal::Sell(_) => self.lower(goal),
            Goal::Provide(share, range, is_balanced) => self.provide(share, range, is_balanced),
            Goal::Rerange(range) => self.reinvest(MoveKind::Withdraw, range),
            Goal::Compound => self.reinvest(MoveKind::Collect, self.position()?.range),
            Goal::Withdraw => self.take_out(MoveKind::Withdraw),
            Goal::Collect => self.take_out(MoveKind::Collect),
            Goal::Lend(share) => self.lend(share),
            Goal::Owe(share) => self.owe(share),
            Goal::Heal => self.heal(),
            Goal::Unwind => self.unwind(),
            Goal::Hold(at, _) | Goal::Trade(at, _) => self.deal(at, goal),
            Goal::Shelter(share) => self.shelter(share),
            Goal::Trim(share) => self.trim(share),
        }?;
        order.then.iter_mut().for_each(|next| next.steps = steps + 1);
        Ok(order)
    }

    fn quote(&self, whole: f64) -> Amount {
        Amount::nearest(whole, self.strategy.market.quote)
    }

    fn no_base(&self) -> Amount {
        Amount::zero(self.strategy.market.base)
    }

    fn value(&self, base: Amount) -> Result<Amount, &'static str> {
        self.price.value(base, self.strategy.market.quote).map_err(|_| TOO_LARGE)
    }

    /// What all its base tokens are worth, and what everything is.
    fn exposure_and_equity(&self) -> Result<[Amount; 2], &'static str> {
        let [base, quote] = self.books.tokens(self.price.to_f64());
        self.value(base).map(|exposure| [exposure, exposure + quote])
    }

    /// The same, with the other tokens that are at risk counted in.
    fn risk_and_equity(&self) -> Result<[Amount; 2], &'static str> {
        let [exposure, equity] = self.exposure_and_equity()?;
        Ok([exposure + self.books.staked(|stake| !stake.is_refuge), equity])
    }

    /// The market of one of its tokens, and the price there.
    fn spot(&self, base: Token) -> Result<(Market, Price), &'static str> {
        let price = self.books.stake(base).map_or(Some(self.price), |stake| stake.price);
        Ok((Market { base, ..self.strategy.market }, price.ok_or(NO_PRICE)?))
    }

    /// The cash, less this order's gas and a reserve for the sale that gets out again.
    fn spendable(&self) -> Amount {
        self.books.cash - self.strategy.costs.gas - self.strategy.costs.gas
    }

    /// A move that leaves exposure as it is.
    fn moving(&self, kind: MoveKind, tokens: [Amount; 2]) -> Order {
        let adds = matches!(kind, MoveKind::Provide | MoveKind::Supply | MoveKind::Borrow);
        let risk = if adds { Risk::Adds } else { Risk::Reduces };
        let assessment = Assessment { risk, size: self.quote(0.0), exposure_after: 0.0 };
        Order { step: Step::Move(Move::new(kind, tokens, self.price)), then: None, assessment }
    }

    /// What an order would do at this planner's price, from these books.
    pub(crate) fn fill(&self, order: &Order) -> Result<Receipt, &'static str> {
        let (books, market, price) = (self.books, self.strategy.market, self.price.to_f64());
        let mut moved = match order.step {
            Step::Swap(swap) => {
                let (market, price) = self.spot(swap.asset())?;
                return self.strategy.costs.fill(market, swap.side, swap.pay, price).map(Receipt::Fill);
            }
            Step::Move(wanted) => Move { price: self.price, gas: self.strategy.costs.gas, ..wanted },
        };
        match (moved.kind, moved.range) {
            (MoveKind::Provide, Some(range)) => {
                moved.liquidity = range.liquidity_for(market, price, moved.tokens);
                let used = range
                    .holds(market, price)
                    .map(|each| each * moved.liquidity as f64 / market.liquidity_unit());
                moved.tokens = [0, 1]
                    .map(|at| Amount::nearest(used[at], moved.tokens[at].token()).min(moved.tokens[at]));
                if moved.liquidity == 0 || worth(moved.tokens, self.price) <= moved.gas {
                    return Err("the price has left the range, and the tokens do not suit it");
                }
            }
            (MoveKind::Repay, _) if self.strategy.lending.liquidation(books, self.price).is_some() => {
                return Err("a liquidator came first");
            }
            (MoveKind::Repay, _) => moved.tokens[1] = moved.tokens[1].min(books.debt),
            (MoveKind::Withdraw, _) => moved.tokens = self.position()?.principal(price),
            (MoveKind::Redeem | MoveKind::Borrow, _) => {
                let mut after = *books;
                after.settle(&Receipt::Move(moved));
                if self.strategy.lending.health(&after, price) < 1.0
                    && (moved.kind == MoveKind::Borrow || moved.tokens[0].is_positive())
                {
                    return Err("the lender refuses, since the loan would be open to liquidation");
                }
            }
            _ => {}
        }
        Ok(Receipt::Move(moved))
    }
}

impl Order {
    fn then(self, goal: Goal) -> Self {
        Self { then: Some(goal.into()), ..self }
    }

    /// A step toward more risk is held to the same limits as the last, so that none is taken in vain.
    fn adding(mut self) -> Self {
        if self.is_exit() {
            self.assessment = Assessment {
                risk: Risk::Adds,
                size: Amount::zero(self.assessment.size.token()),
                exposure_after: 0.0,
            };
        }
        self
    }
}
