//! Changes to the portfolio that come from the world, and not from an open order's receipt.

use golem_core::{Price, Timestamp, Untrusted};
use golem_portfolio::{
    Execution, GasPayment, IntrabarPrices, LiquidityPosition, Loan, Portfolio, Posting, Receipt, Side,
    UndoPoint,
};

use super::{Refill, Trading};
use crate::strategy::Verb;

/// The sender of a fill that was found on a chain, and whose rule cannot be told.
pub const UNKNOWN_SENDER: &str = "unknown";

/// Something that a host has seen happen to the Golem's tokens.
#[derive(Clone, Debug)]
pub enum Adjustment {
    /// An entry for the books, such as a deposit or the gas of a transaction that filled nothing.
    Post(Posting),
    /// The gas of an order whose receipt comes next.
    OrderGas(GasPayment),
    /// The order whose receipt comes next filled at this time, which may be long after the close that decided it.
    FillTime(Timestamp),
    /// An order that was no longer open has filled.
    LateFill {
        /// The name of the rule that sent it.
        sender: Untrusted,
        /// What it did.
        execution: Box<Execution>,
    },
    /// A rule last had an order filled at this time, which these books do not hold. Its `every` counts from then.
    LastOrder {
        /// The rule's name.
        sender: Untrusted,
        /// When.
        time: Timestamp,
    },
    /// A reorg has undone an order.
    Reorg {
        /// The name of the rule that sent it.
        sender: Untrusted,
        /// What it had done.
        execution: Box<Execution>,
        /// How its market stood before.
        before: Box<UndoPoint>,
    },
    /// What a chain holds for it in one market. Until the next close, orders there are planned at this price.
    Reconcile {
        /// What is in the pool.
        liquidity: Option<LiquidityPosition>,
        /// What is with the lender.
        loan: Loan,
        /// The market's price.
        price: Price,
    },
    /// Prices from between two closes. They move no books, and [`Input::Hasten`](golem_heartbeat::Input::Hasten) acts on them.
    Intrabar(IntrabarPrices),
    /// The books that the journal's facts add up to, in place of its own.
    Replace(Box<Portfolio>),
    /// Closes that its windows lack, and gaps that they span.
    Refill(Box<Refill>),
}

impl Trading {
    /// From now on, keeps each [`Posting`] that it books, until [`Self::take_postings`].
    pub fn recording_postings(self) -> Self {
        Self { postings: Some(Vec::new()), ..self }
    }

    /// The entries that it has booked since it was last asked, if there are any.
    #[inline]
    pub fn take_postings(&mut self) -> Option<impl Iterator<Item = Posting>> {
        self.postings.as_mut().filter(|postings| !postings.is_empty()).map(|postings| postings.drain(..))
    }

    pub(super) fn post(&mut self, posting: Posting) {
        self.account.post(&posting);
        if let Some(postings) = &mut self.postings {
            postings.push(posting);
        }
    }

    pub(super) fn book(&mut self, adjustment: Adjustment, now: Timestamp) {
        let mut happened = now;
        match adjustment {
            Adjustment::Intrabar(prices) => return self.see_intrabar(prices, now),
            Adjustment::FillTime(time) => return self.fill_time = Some(time),
            Adjustment::Post(posting) => self.post(posting),
            Adjustment::OrderGas(payment) => self.account.edit(|portfolio| portfolio.pay_gas(&payment)),
            Adjustment::LateFill { sender, execution } => {
                self.account.edit(|portfolio| portfolio.execute(&execution));
                self.follow_lender(&execution.receipt);
                happened = execution.time;
                self.begin_waits(&sender, &execution);
            }
            Adjustment::LastOrder { sender, time } => self.set_wait(&sender, Some(time)),
            Adjustment::Reorg { sender, execution, before } => {
                self.account.edit(|portfolio| portfolio.reverse(&execution, &before));
                self.set_wait(&sender, None);
            }
            Adjustment::Reconcile { liquidity, loan, price } => self.reconcile(liquidity, loan, price),
            Adjustment::Refill(refill) => {
                self.refill(*refill);
                self.refresh_exit_terms();
            }
            Adjustment::Replace(recorded) => self.account.edit(|portfolio| *portfolio = *recorded),
        }
        self.measure();
        self.follow_trades(Some(happened));
    }

    /// A lender's receipt says what the balances are, with the interest up to then.
    pub(super) fn follow_lender(&mut self, receipt: &Receipt) {
        if let Receipt::Move(moved) = receipt
            && let Some(loan) = moved.loan
        {
            self.follow_loan(loan, moved.price);
        }
    }

    fn follow_loan(&mut self, loan: Loan, price: Price) {
        if loan != self.portfolio().loan_in(loan.market()) {
            self.post(self.portfolio().loan_posting(loan, price, false));
        }
    }

    /// Fees, interest and liquidations are results. Anything else is the owner's doing, and no profit or loss.
    fn reconcile(&mut self, liquidity: Option<LiquidityPosition>, loan: Loan, price: Price) {
        let market = loan.market();
        self.account.see_price(self.portfolio().id_of(market.base), price);
        let known = self.portfolio().liquidity_in(market).copied();
        let size = |position: Option<LiquidityPosition>| position.map(|open| open.liquidity);
        if size(liquidity) != size(known) || !self.portfolio().loan_in(market).could_become(&loan, price) {
            return self.post(Posting::Restated { liquidity: liquidity.map(Box::new), loan });
        }
        if let Some((real, known)) = liquidity.zip(known)
            && real.owed != known.owed
        {
            self.post(Posting::PoolFees { owed: real.owed, is_estimated: false });
        }
        self.follow_loan(loan, price);
    }

    /// Starts the `every` of the rule that sent a late fill. If nobody knows which did, each that could have must wait,
    /// but for a stop.
    fn begin_waits(&mut self, sender: &Untrusted, Execution { time, receipt, .. }: &Execution) {
        if !sender.is(UNKNOWN_SENDER) {
            return self.set_wait(sender, Some(*time));
        }
        let instrument = self.portfolio().id_of(receipt.asset());
        for (rule, wait) in self.strategy.rules.iter().zip(&mut self.real.last_order) {
            let could_send = match receipt {
                Receipt::Fill(fill) if fill.side == Side::Buy => !rule.only_reduces(),
                Receipt::Fill(_) => {
                    rule.verb == Verb::Sell || (rule.verb != Verb::Buy && !rule.only_reduces())
                }
                Receipt::Move(_) => !rule.verb.is_swap() && !rule.only_reduces(),
            };
            if could_send && rule.instrument == instrument {
                *wait = Some(*time);
            }
        }
    }

    fn set_wait(&mut self, name: &Untrusted, since: Option<Timestamp>) {
        if let Some(rule) = self.strategy.rules.iter().position(|rule| rule.name == *name) {
            self.real.last_order[rule] = since;
        }
    }
}
