//! Turns what a rule wants into the next exact order that the portfolio can pay for.
//!
//! What takes several transactions is planned one at a time, each from the books as the last left them. So a Golem
//! that is stopped between two, or whose fill was worse than it expected, carries on from where things stand.

mod account;
mod lending;
mod liquidity;
mod order;
mod swaps;
mod trimming;

pub(crate) use account::Account;
use golem_core::{Amount, Price};
use golem_portfolio::{
    Holding, Infeasible, InstrumentId, Loan, Market, Move, MoveKind, OrderKind, Portfolio, Simulator,
};
use golem_safety::{Assessment, Limits, Risk};
pub use order::Order;
pub(crate) use order::{Goal, Intent};
pub(crate) use trimming::split;

/// No order is sent while a holding is within this share of equity of its target.
pub(crate) const TOLERANCE: f64 = 0.01;
/// With more markets than this, [`target_tolerance`] shrinks in proportion.
const MARKETS_AT_FULL_TOLERANCE: usize = 5;
/// Unwinding the weakest loan that needs no flash swap takes about 20.
const MAX_STEPS: u8 = 60;

type Planned = Result<Order, Infeasible>;

/// How near its target a position counts as being there. With 200 markets an equal share is half of [`TOLERANCE`], which
/// could then be neither bought nor stopped out.
#[inline]
pub(crate) fn target_tolerance(markets: usize) -> f64 {
    if markets <= MARKETS_AT_FULL_TOLERANCE {
        TOLERANCE
    } else {
        TOLERANCE * MARKETS_AT_FULL_TOLERANCE as f64 / markets as f64
    }
}

/// The next order toward an intent, beside the account's open orders.
pub(crate) fn plan(account: &Account, terms: &Simulator, limits: &Limits, intent: Intent) -> Planned {
    if let Goal::Trim(_) = intent.goal {
        let parts = split(account, intent).into_iter().filter(|part| *part != intent);
        let plans = parts.map(|part| plan(account, terms, limits, part));
        return plans.reduce(Result::or).unwrap_or(Err(Infeasible::NothingToDo));
    }
    if intent.steps >= MAX_STEPS {
        return Err(Infeasible::TooManySteps);
    }
    let mut order = Planner::new(account, terms, limits, intent.instrument)?.toward(intent.goal)?;
    order.instrument = intent.instrument;
    if let Some(next) = &mut order.then {
        next.steps = intent.steps + 1;
    }
    Ok(order)
}

/// Plans for one instrument.
#[derive(Clone, Copy)]
struct Planner<'a> {
    account: &'a Account,
    portfolio: &'a Portfolio,
    terms: &'a Simulator,
    limits: &'a Limits,
    id: InstrumentId,
    holding: &'a Holding,
    market: Market,
    price: Price,
}

impl<'a> Planner<'a> {
    fn new(
        account: &'a Account,
        terms: &'a Simulator,
        limits: &'a Limits,
        id: InstrumentId,
    ) -> Result<Self, Infeasible> {
        let portfolio = account.portfolio();
        let holding = &portfolio.holdings()[id.0];
        let price = account.price(id).ok_or(Infeasible::NoPrice)?;
        Ok(Self { account, portfolio, terms, limits, id, holding, market: holding.instrument.market, price })
    }

    /// A planner for another instrument of the same account.
    fn on(&self, id: InstrumentId) -> Result<Self, Infeasible> {
        Self::new(self.account, self.terms, self.limits, id)
    }

    fn toward(&self, goal: Goal) -> Planned {
        match goal {
            Goal::Raise(share) => {
                let [exposure, equity] = self.exposure_and_equity()?;
                self.raise(share_of(equity, share) - exposure, goal)
            }
            Goal::Buy(worth) => self.raise(self.quote(worth), goal),
            Goal::Lower(share) | Goal::Trim(share) => {
                let [exposure, equity] = self.exposure_and_equity()?;
                self.lower(exposure - share_of(equity, share), share == 0.0)
            }
            Goal::Sell(worth) => self.lower(self.quote(worth).min(self.exposure_and_equity()?[0]), false),
            Goal::Provide { share, range, is_balanced } => self.provide(share, range, is_balanced),
            Goal::Rerange(range) => self.reinvest(MoveKind::Withdraw, range),
            Goal::Compound => self.reinvest(MoveKind::Collect, self.liquidity()?.range),
            Goal::Withdraw => self.take_out(MoveKind::Withdraw),
            Goal::Collect => self.take_out(MoveKind::Collect),
            Goal::Lend(share) => self.lend(share),
            Goal::Owe(share) => self.owe(share),
            Goal::Heal => self.heal(),
            Goal::Unwind => self.unwind(),
            Goal::Shelter(share) => self.shelter(share),
        }
    }

    fn quote(&self, whole: f64) -> Amount {
        Amount::nearest(whole, self.market.quote)
    }

    fn no_base(&self) -> Amount {
        Amount::zero(self.market.base)
    }

    fn no_quote(&self) -> Amount {
        Amount::zero(self.market.quote)
    }

    fn gas(&self) -> Amount {
        self.terms.costs.gas
    }

    fn loan(&self) -> Loan {
        self.portfolio.loan_in(self.market)
    }

    fn has_liquidity(&self) -> bool {
        self.portfolio.liquidity_in(self.market).is_some()
    }

    fn value(&self, base: Amount) -> Result<Amount, Infeasible> {
        self.price.value(base, self.market.quote).map_err(|_| Infeasible::TooLarge)
    }

    /// What all of this instrument's base tokens are worth, and what everything is.
    ///
    /// The other instruments are valued in floats, so that an order costs the same to size however many there are.
    fn exposure_and_equity(&self) -> Result<[Amount; 2], Infeasible> {
        let (price, valuation) = (self.price.to_f64(), self.account.valuation());
        let exposure = self.value(self.portfolio.base_tokens(self.id, price))?;
        let price_of = |token| if token == self.market.base { price } else { self.portfolio.price_of(token) };
        let others = valuation.at_risk() + valuation.in_refuge() - valuation.worth(self.id);
        Ok([exposure, exposure + self.portfolio.quote_tokens(price_of) + self.quote(others)])
    }

    /// What the other instruments will have at risk, once the open orders have filled.
    fn risk_elsewhere(&self) -> Amount {
        let (valuation, reserved) = (self.account.valuation(), self.account.reserved);
        let own = if self.holding.instrument.is_refuge { 0.0 } else { valuation.worth(self.id) };
        self.quote(valuation.at_risk() - own) + reserved.bought - reserved.sold
    }

    /// The cash that one more order may spend, once the open orders have filled.
    fn spendable(&self) -> Amount {
        let reserved = self.account.reserved;
        self.terms.spendable(self.portfolio.cash() + reserved.proceeds - reserved.spending)
    }

    /// A move that leaves exposure as it is.
    fn moving(&self, moved: Move) -> Order {
        let adds = matches!(moved.kind, MoveKind::Provide | MoveKind::Supply | MoveKind::Borrow);
        let risk = if adds { Risk::Adds } else { Risk::Reduces };
        self.order(OrderKind::Move(moved), Assessment { risk, size: self.no_quote(), exposure_after: 0.0 })
    }

    fn move_base(&self, kind: MoveKind, tokens: Amount) -> Order {
        self.moving(Move::new(kind, [tokens, self.no_quote()], self.price))
    }

    fn move_quote(&self, kind: MoveKind, tokens: Amount) -> Order {
        self.moving(Move::new(kind, [self.no_base(), tokens], self.price))
    }

    fn order(&self, kind: OrderKind, assessment: Assessment) -> Order {
        Order { kind, needs_sales: false, instrument: self.id, then: None, assessment }
    }
}

fn share_of(amount: Amount, share: f64) -> Amount {
    amount.share(golem_core::Share::nearest(share))
}
