//! How receipts and postings change a portfolio.

use golem_core::{Amount, Price, Token};

use super::valuation::Rebase;
use super::{Holding, Portfolio, Valuation};
use crate::instrument::Market;
use crate::liquidity::LiquidityPosition;
use crate::loan::Loan;
use crate::movement::{Move, MoveKind};
use crate::order::{Execution, Receipt};
use crate::position::Position;
use crate::posting::{GasPayment, Posting};
use crate::swap::{Fill, Side};
use crate::undo::UndoPoint;
use crate::value::{pair_value, signed_value};

impl Portfolio {
    /// Books what an order did. The executor has cut the order to what the wallet held.
    pub fn settle(&mut self, receipt: &Receipt) {
        let [base, quote] = receipt.wallet_change();
        self.holding_mut(base.token()).balance += base;
        self.cash += quote;
        match receipt {
            Receipt::Fill(fill) => self.book_fill(fill),
            Receipt::Move(moved) => self.book_move(moved),
        }
    }

    /// Books what an order did, and its transaction's gas.
    pub fn execute(&mut self, execution: &Execution) {
        if let Some(payment) = &execution.gas {
            self.pay_gas(payment);
        }
        self.settle(&execution.receipt);
    }

    /// How a market stands, to be taken just before a receipt in it is booked.
    pub fn undo_point(&self, token: Token) -> UndoPoint {
        let holding = self.holding(token);
        let market = holding.instrument.market;
        UndoPoint {
            position: holding.position,
            liquidity: self.liquidity_in(market).copied(),
            loan: self.loan_in(market),
            earnings: self.earnings,
        }
    }

    /// Takes out an execution that a reorg has undone. Executions must be reversed newest first.
    pub fn reverse(&mut self, Execution { receipt, gas, .. }: &Execution, before: &UndoPoint) {
        if let Some(payment) = gas {
            self.refund_gas(payment);
        }
        let [base, quote] = receipt.wallet_change();
        self.cash -= quote;
        let holding = self.holding_mut(base.token());
        holding.balance -= base;
        holding.position = before.position;
        match receipt {
            Receipt::Fill(fill) => {
                self.cash += fill.gas;
                self.costs.gas -= fill.gas;
                self.costs.fees -= fill.fee;
                self.costs.slippage -= fill.slippage;
                self.fills -= 1;
            }
            Receipt::Move(moved) => {
                self.set_liquidity(moved.market(), before.liquidity);
                self.set_loan(before.loan);
                self.earnings = before.earnings;
                self.costs.slippage -= moved.slippage();
            }
        }
        // Tokens may have been transferred since the undo point was taken.
        self.follow_transfer(base.token(), Some(receipt.price()));
    }

    /// Books a real transaction's cost.
    pub fn pay_gas(&mut self, payment: &GasPayment) {
        self.add_gas(payment.amount, payment.worth);
    }

    fn refund_gas(&mut self, payment: &GasPayment) {
        self.add_gas(-payment.amount, -payment.worth);
    }

    /// Books an entry.
    pub fn post(&mut self, posting: &Posting) {
        match posting {
            Posting::Transfer { amount, worth, returns_to, .. } => {
                self.transfer(*amount, *worth, returns_to.as_deref());
            }
            Posting::Marked { time, token, price } => {
                self.marked_at = Some(*time);
                self.holding_mut(*token).price = Some(*price);
            }
            Posting::OpeningBalance(amount) => self.transfer(*amount, *amount, None),
            Posting::Gas { payment, .. } => self.pay_gas(payment),
            Posting::GasReversed(payment) => self.refund_gas(payment),
            Posting::Hosting(cost) => self.costs.hosting += *cost,
            Posting::Inference(cost) => self.costs.inference += *cost,
            Posting::PoolFees { owed, is_estimated } => {
                self.set_fees_owed(*owed);
                self.earnings.fees_are_estimated |= is_estimated;
            }
            Posting::Interest { loan, price, is_estimated } => {
                let old = self.loan_in(loan.market());
                let on_collateral = loan.collateral - loan.collateral.min(old.collateral);
                self.earnings.interest_earned += pair_value([on_collateral, loan.lent - old.lent], *price);
                self.earnings.interest_charged += loan.debt - old.debt;
                self.earnings.interest_is_estimated |= is_estimated;
                self.set_loan(*loan);
                self.follow_trade(loan.market(), *price);
            }
            Posting::Liquidation { seized, repaid, loan, .. } => {
                let time = self.marked_at;
                if let Some(liquidation) = posting.liquidation(time.unwrap_or_default()) {
                    self.earnings.liquidation_loss += liquidation.cost;
                }
                self.set_loan(*loan);
                self.holding_mut(seized.token()).position.trade(-*seized, -*repaid, time);
            }
            Posting::Restated { liquidity, loan } => self.restate(liquidity.as_deref().copied(), *loan),
        }
    }

    /// The entry that would bring a loan to these balances: a liquidation if collateral and debt both fell, and
    /// otherwise interest.
    pub fn loan_posting(&self, loan: Loan, price: Price, is_estimated: bool) -> Posting {
        let old = self.loan_in(loan.market());
        let (seized, repaid) = (old.collateral - loan.collateral, old.debt - loan.debt);
        // A lender's rounding can take a unit or two off either.
        if seized.units() > 2 && repaid.units() > 2 {
            Posting::Liquidation { seized, repaid, loan, price, close: None }
        } else {
            Posting::Interest { loan, price, is_estimated }
        }
    }

    fn book_fill(&mut self, fill: &Fill) {
        let time = self.marked_at;
        let position = &mut self.holding_mut(fill.quantity().token()).position;
        match fill.side {
            Side::Buy => position.trade(fill.received, fill.paid - fill.fee, time),
            Side::Sell => position.trade(-fill.paid, -(fill.received + fill.fee), time),
        }
        position.realised -= fill.fee;
        self.cash -= fill.gas;
        self.costs.gas += fill.gas;
        self.costs.fees += fill.fee;
        self.costs.slippage += fill.slippage;
        self.fills += 1;
    }

    fn book_move(&mut self, moved: &Move) {
        let Move { tokens: [base, quote], price, .. } = *moved;
        let market = moved.market();
        let mut loan = self.loan_in(market);
        self.earnings.pool_fees += pair_value(moved.fees, price);
        match moved.kind {
            MoveKind::Provide => self.add_liquidity(moved),
            MoveKind::Withdraw => {
                let deposited = self.liquidity_in(market).map_or(moved.tokens, |position| position.deposited);
                self.earnings.impermanent_loss +=
                    pair_value(deposited, price) - pair_value(moved.tokens, price);
                self.set_liquidity(market, None);
            }
            MoveKind::Collect => self.set_fees_owed([market.base, market.quote].map(Amount::zero)),
            MoveKind::Supply => {
                loan.collateral += base;
                loan.lent += quote;
            }
            MoveKind::Borrow => loan.debt += quote,
            // On a chain, more can come back or be due than the books had seen. That is interest.
            MoveKind::Redeem => {
                let (collateral, lent) = (base.min(loan.collateral), quote.min(loan.lent));
                self.earnings.interest_earned += pair_value([base - collateral, quote - lent], price);
                loan.collateral -= collateral;
                loan.lent -= lent;
            }
            MoveKind::Repay | MoveKind::Deleverage => {
                let principal = quote.min(loan.debt);
                self.earnings.interest_charged += quote - principal;
                loan.debt -= principal;
            }
        }
        if moved.kind == MoveKind::Deleverage {
            let (sold, time) = (base.min(loan.collateral), self.marked_at);
            loan.collateral -= sold;
            self.holding_mut(market.base).position.trade(-sold, -quote, time);
            self.costs.slippage += moved.slippage();
        }
        self.set_loan(loan);
        self.follow_trade(market, price);

        // No exit waits for want of cash, so gas that cash cannot pay lowers equity as real gas does.
        let from_cash = moved.gas.min(self.cash);
        self.cash -= from_cash;
        self.costs.gas += moved.gas;
        self.costs.gas_outside_cash += moved.gas - from_cash;
    }

    fn add_liquidity(&mut self, moved: &Move) {
        let market = moved.market();
        let nothing = [market.base, market.quote].map(Amount::zero);
        let mut position = self.liquidity_in(market).copied().unwrap_or_else(|| {
            let range = moved.range.expect("liquidity has a range");
            LiquidityPosition { range, liquidity: 0, deposited: nothing, owed: nothing }
        });
        self.earnings.ranges_opened += u64::from(self.liquidity_in(market).is_none());
        position.liquidity = position.liquidity.saturating_add(moved.liquidity);
        position.deposited = [0, 1].map(|side| position.deposited[side] + moved.tokens[side]);
        self.set_liquidity(market, Some(position));
    }

    fn add_gas(&mut self, amount: Amount, worth: Amount) {
        self.costs.gas += worth;
        self.costs.gas_outside_cash += worth;
        self.costs.native_gas = Some(self.costs.native_gas.map_or(amount, |paid| paid + amount));
    }

    fn transfer(&mut self, amount: Amount, worth: Amount, returns_to: Option<&Position>) {
        let equity_before = Valuation::of(self).equity();
        self.deposits += worth;
        if amount.token() == self.cash.token() {
            self.cash += amount;
        } else {
            let holding = self.holding_mut(amount.token());
            holding.balance += amount;
            if let Some(left) = returns_to.filter(|left| !left.is_flat()) {
                holding.position.trade(amount, left.cost.prorate(amount, left.quantity), left.opened);
            }
            self.follow_transfer(amount.token(), None);
        }
        self.rebase = Some(Rebase::new(equity_before, self));
    }

    fn restate(&mut self, liquidity: Option<LiquidityPosition>, loan: Loan) {
        let (market, before) = (loan.market(), Valuation::of(self));
        self.set_liquidity(market, liquidity);
        self.set_loan(loan);
        self.follow_transfer(market.base, None);
        let change = Valuation::of(self).trading_equity() - before.trading_equity();
        self.deposits += Amount::nearest(change, market.quote) - Amount::nearest(-change, market.quote);
        self.rebase = Some(Rebase::new(before.equity(), self));
    }

    /// By how much a position lags the wallet and the collateral that it stands for.
    fn untracked(&self, token: Token) -> Amount {
        let holding = self.holding(token);
        holding.balance + self.loan_in(holding.instrument.market).collateral - holding.position.quantity
    }

    /// Brings a position in line with its tokens, as a trade at this price.
    fn follow_trade(&mut self, market: Market, price: Price) {
        let change = self.untracked(market.base);
        if change.units() != 0 {
            let value = signed_value(change, price, market.quote);
            let time = self.marked_at;
            self.holding_mut(market.base).position.trade(change, value, time);
        }
    }

    /// Brings a position in line with tokens that came from outside or left for it. Those that came cost the given
    /// price, or else the latest.
    fn follow_transfer(&mut self, token: Token, price: Option<Price>) {
        let change = self.untracked(token);
        let value = price.map_or(self.worth(change), |price| signed_value(change, price, self.cash.token()));
        let time = self.marked_at;
        let position = &mut self.holding_mut(token).position;
        if change.units() < 0 {
            position.withdraw(-change, time);
        } else {
            position.trade(change, value, time);
        }
    }

    fn set_fees_owed(&mut self, owed: [Amount; 2]) {
        let base = owed[0].token();
        if let Some(position) = self.liquidity.iter_mut().find(|position| position.market().base == base) {
            position.owed = owed;
        }
    }

    fn set_liquidity(&mut self, market: Market, position: Option<LiquidityPosition>) {
        self.liquidity.retain(|old| old.market() != market);
        self.liquidity.extend(position);
    }

    fn set_loan(&mut self, loan: Loan) {
        self.loans.retain(|old| old.market() != loan.market());
        self.loans.extend((!loan.is_empty()).then_some(loan));
    }

    fn holding_mut(&mut self, token: Token) -> &mut Holding {
        let id = self.id_of(token);
        &mut self.holdings[id.0]
    }
}
