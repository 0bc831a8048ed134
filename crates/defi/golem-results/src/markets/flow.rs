//! What a fact does to one market's money.

use golem_core::{Amount, Timestamp, Token, Untrusted};
use golem_facts::{Fact, OrderUpdate};
use golem_portfolio::{
    Execution, InstrumentId, LiquidityPosition, Loan, MoveKind, OrderEvent, Portfolio, Posting, Receipt, Side,
};
use serde::{Deserialize, Serialize};

/// Base tokens that changed hands, and the quote tokens that they went for before fees.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Traded {
    pub(super) tokens: f64,
    pub(super) value: f64,
}

impl Traded {
    pub(super) fn add(&mut self, other: Self, sign: f64) {
        self.tokens += sign * other.tokens;
        self.value += sign * other.value;
    }

    pub(super) fn mean_price(self) -> Option<f64> {
        (self.tokens > 0.0).then(|| self.value / self.tokens)
    }
}

/// Money that went into a market or came out of it.
pub(crate) struct Flow {
    pub(super) instrument: InstrumentId,
    pub(super) time: Timestamp,
    pub(super) by: Untrusted,
    /// What came out, less what went in and the gas.
    pub(super) cash: Amount,
    pub(super) bought: Traded,
    pub(super) sold: Traded,
    pub(super) is_fill: bool,
    /// Whether a reorg has undone it, so that all of the above is to be taken back.
    pub(super) is_undone: bool,
}

impl Flow {
    /// A fact's flow, if it has one. The portfolio must not have taken the fact yet.
    #[inline]
    pub(crate) fn of(time: Timestamp, fact: &Fact, portfolio: &Portfolio) -> Option<Self> {
        match fact {
            Fact::Order(OrderUpdate { sender, event: OrderEvent::Filled(execution), .. }) => {
                Self::executed(sender, execution, portfolio)
            }
            Fact::Order(OrderUpdate { sender, event: OrderEvent::Reorged(execution, _), .. }) => {
                Some(Self { is_undone: true, ..Self::executed(sender, execution, portfolio)? })
            }
            Fact::Posted(posting) => Self::posted(time, posting, portfolio),
            _ => None,
        }
    }

    /// `None` for the quote token, which is no market.
    fn new(asset: Token, time: Timestamp, by: Untrusted, cash: Amount, books: &Portfolio) -> Option<Self> {
        let (instrument, none) = (books.find(asset)?, Traded::default());
        Some(Self { instrument, time, by, cash, bought: none, sold: none, is_fill: false, is_undone: false })
    }

    fn executed(sender: &Untrusted, execution: &Execution, portfolio: &Portfolio) -> Option<Self> {
        let [base, quote] = execution.receipt.wallet_change();
        let cash = execution.gas.map_or(quote, |payment| quote - payment.worth);
        let mut flow = Self::new(base.token(), execution.time, sender.clone(), cash, portfolio)?;
        match execution.receipt {
            Receipt::Fill(fill) => {
                let tokens = fill.quantity().to_f64();
                let side = if fill.side == Side::Buy { &mut flow.bought } else { &mut flow.sold };
                *side = Traded { tokens, value: tokens * fill.price.to_f64() };
                flow.cash -= fill.gas;
                flow.is_fill = true;
            }
            // Cash that is lent is still cash, and what it earns belongs to no market.
            Receipt::Move(moved) if matches!(moved.kind, MoveKind::Supply | MoveKind::Redeem) => {
                flow.cash -= quote + moved.gas;
                return moved.tokens[0].is_positive().then_some(flow);
            }
            Receipt::Move(moved) => {
                if moved.kind == MoveKind::Deleverage {
                    let [tokens, value] = moved.tokens.map(Amount::to_f64);
                    flow.sold = Traded { tokens, value };
                }
                flow.cash -= moved.gas;
            }
        }
        Some(flow)
    }

    fn posted(now: Timestamp, posting: &Posting, portfolio: &Portfolio) -> Option<Self> {
        let transfer = || Untrusted::new("transfer");
        match posting {
            // Tokens that come or go count as bought or sold at their worth, so that moving them is no profit.
            Posting::Transfer { amount, worth, time, .. } => {
                Self::new(amount.token(), time.unwrap_or(now), transfer(), -*worth, portfolio)
            }
            Posting::Restated { liquidity, loan } => {
                let market = loan.market();
                let before = placed(portfolio.liquidity_in(market), &portfolio.loan_in(market), portfolio);
                let after = placed(liquidity.as_deref(), loan, portfolio);
                Self::new(market.base, now, transfer(), before - after, portfolio)
            }
            Posting::Liquidation { seized, repaid, .. } => {
                let (by, cash) = (Untrusted::new("liquidation"), Amount::zero(repaid.token()));
                let sold = Traded { tokens: seized.to_f64(), value: repaid.to_f64() };
                Some(Self { sold, ..Self::new(seized.token(), now, by, cash, portfolio)? })
            }
            Posting::Marked { .. }
            | Posting::OpeningBalance(_)
            | Posting::Gas { .. }
            | Posting::GasReversed(_)
            | Posting::Hosting(_)
            | Posting::Inference(_)
            | Posting::PoolFees { .. }
            | Posting::Interest { .. } => None,
        }
    }
}

/// What a market's liquidity and collateral are worth at the latest price, less its debt.
pub(super) fn placed(liquidity: Option<&LiquidityPosition>, loan: &Loan, portfolio: &Portfolio) -> Amount {
    let with_lender = portfolio.worth(loan.collateral) - loan.debt;
    liquidity.map_or(with_lender, |position| {
        let [base, quote] = position.tokens(portfolio.price_of(loan.market().base));
        with_lender + portfolio.worth(base) + quote
    })
}
