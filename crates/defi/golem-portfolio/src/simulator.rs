//! The one simulation of a market. Backtests, paper trading, dreams and exact shadows all fill and accrue here.

use golem_core::{Amount, Price, Share, Span};
use golem_ta::{Interest, Ohlc};

use crate::candles::Candles;
use crate::costs::Costs;
use crate::fee_estimate::FeeEstimate;
use crate::instrument::InstrumentId;
use crate::liquidity::PoolTerms;
use crate::loan::{Loan, LoanTerms};
use crate::movement::{Move, MoveKind};
use crate::order::{OrderKind, Receipt};
use crate::portfolio::Portfolio;
use crate::posting::Posting;
use crate::reasons::Infeasible;
use crate::swap::{Side, Swap};
use crate::value::pair_value;

/// The terms on which orders are simulated.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Simulator {
    /// What a trade costs.
    pub costs: Costs,
    /// The pool that liquidity goes into.
    pub pool: PoolTerms,
    /// The lender.
    pub lending: LoanTerms,
}

impl Simulator {
    /// These terms with the defaults of Bardo 0.1.0, whose journals hold no pool fees or liquidations, but only the prices
    /// that led to them.
    pub fn as_first_released(self) -> Self {
        let Self { costs, pool, lending } = self;
        let slippage = if costs.depth.is_some() { Share::nearest(0.0002) } else { costs.slippage };
        Self {
            costs: Costs::flat(costs.fee, slippage, costs.gas),
            pool: PoolTerms {
                protocol_fee: Share::default(),
                fee_cover: pool.fee_cover.or(Some(0.8)),
                ..pool
            },
            lending: LoanTerms { clears_dust: false, ..lending },
        }
    }

    /// Its terms for an instrument in one bar. See [`Costs::in_bar`].
    #[inline]
    pub fn in_bar(&self, candles: &Candles, instrument: InstrumentId) -> Self {
        Self { costs: self.costs.in_bar(candles, instrument), ..*self }
    }

    /// Fills an order at the open of these candles.
    pub fn fill_at_open(
        &self,
        order: &OrderKind,
        portfolio: &Portfolio,
        candles: &Candles,
    ) -> Result<Receipt, Infeasible> {
        let instrument = portfolio.id_of(order.asset());
        let prices = candles.prices(instrument).ok_or(Infeasible::NoPrice)?;
        self.in_bar(candles, instrument).fill(order, portfolio, prices.open)
    }

    /// Fills an order with its market at this price.
    pub fn fill(
        &self,
        order: &OrderKind,
        portfolio: &Portfolio,
        price: Price,
    ) -> Result<Receipt, Infeasible> {
        match order {
            OrderKind::Swap(swap) => {
                let market = portfolio.holding(swap.asset()).instrument.market;
                let pay = self.payable(swap, portfolio)?;
                self.costs.fill(market, swap.side, pay, price).map(Receipt::Fill)
            }
            OrderKind::Move(wanted) => self.fill_move(wanted, portfolio, price).map(Receipt::Move),
        }
    }

    /// As much of a swap's payment as the wallet holds. A purchase may have been sized on sales that brought less.
    pub fn payable(&self, swap: &Swap, portfolio: &Portfolio) -> Result<Amount, Infeasible> {
        let (available, lack) = match swap.side {
            Side::Buy => (self.spendable(portfolio.cash()), Infeasible::NoCash),
            Side::Sell => (portfolio.balance(swap.pay.token()), Infeasible::NoTokens),
        };
        if available.is_positive() { Ok(swap.pay.min(available)) } else { Err(lack) }
    }

    /// The cash, less one order's gas and a reserve for the sale that gets out again.
    pub fn spendable(&self, cash: Amount) -> Amount {
        cash - self.costs.gas - self.costs.gas
    }

    fn fill_move(&self, wanted: &Move, portfolio: &Portfolio, price: Price) -> Result<Move, Infeasible> {
        let market = wanted.market();
        let mut moved = Move { price, gas: self.costs.gas, ..*wanted };
        let mut loan = portfolio.loan_in(market);
        // Another order at this open may have used the same tokens.
        let available = match moved.kind {
            MoveKind::Provide | MoveKind::Supply | MoveKind::Repay => {
                [portfolio.balance(market.base), portfolio.cash()]
            }
            MoveKind::Redeem => [loan.collateral, loan.lent],
            MoveKind::Deleverage => [loan.collateral, loan.debt],
            MoveKind::Withdraw | MoveKind::Collect | MoveKind::Borrow => moved.tokens,
        };
        moved.tokens = [0, 1].map(|side| moved.tokens[side].min(available[side]));
        if moved.tokens != wanted.tokens && !moved.tokens.iter().any(|tokens| tokens.is_positive()) {
            return Err(Infeasible::NoTokens);
        }
        match moved.kind {
            MoveKind::Provide => return provide(moved),
            MoveKind::Withdraw => {
                let position = portfolio.liquidity_in(market).ok_or(Infeasible::NoLiquidity)?;
                moved.tokens = position.principal(price.to_f64());
            }
            MoveKind::Repay | MoveKind::Deleverage if self.lending.liquidated(&loan, price).is_some() => {
                return Err(Infeasible::Liquidated);
            }
            MoveKind::Repay => moved.tokens[1] = moved.tokens[1].min(loan.debt),
            MoveKind::Deleverage => moved.tokens[0] = self.collateral_for(moved)?,
            MoveKind::Borrow => {
                loan.debt += moved.tokens[1];
                self.check_health(&loan, price)?;
            }
            MoveKind::Redeem if moved.tokens[0].is_positive() => {
                loan.collateral -= moved.tokens[0];
                self.check_health(&loan, price)?;
            }
            MoveKind::Redeem | MoveKind::Supply | MoveKind::Collect => {}
        }
        Ok(moved)
    }

    /// How much collateral must be sold, with a sale's usual costs, to repay what this move does.
    fn collateral_for(&self, moved: Move) -> Result<Amount, Infeasible> {
        let [most, repaid] = moved.tokens;
        let proceeds = |tokens| {
            self.costs.fill(moved.market(), Side::Sell, tokens, moved.price).map(|fill| fill.received)
        };
        let for_all = proceeds(most)?;
        if !repaid.is_positive() {
            Err(Infeasible::NothingToDo)
        } else if repaid > for_all {
            Err(Infeasible::NothingToRepayWith)
        } else {
            // A smaller sale slips less, so each round comes nearer from above.
            let nearer = |tokens: Amount, _| {
                proceeds(tokens).map_or(tokens, |proceeds| tokens.prorate(repaid, proceeds))
            };
            Ok((0..8).fold(most, nearer).min(most))
        }
    }

    fn check_health(&self, loan: &Loan, price: Price) -> Result<(), Infeasible> {
        if self.lending.health(loan, price.to_f64()) < 1.0 { Err(Infeasible::UnsafeLoan) } else { Ok(()) }
    }

    /// Books a period's pool fees, interest and any liquidation, and shows `each` every entry. It must come before
    /// the portfolio is marked to these candles. `elapsed` is the time since the last.
    pub fn accrue(
        &self,
        portfolio: &mut Portfolio,
        candles: &Candles,
        elapsed: Span,
        mut each: impl FnMut(Posting),
    ) {
        let mut book = |portfolio: &mut Portfolio, posting: Posting| {
            portfolio.post(&posting);
            each(posting);
        };
        for id in (0..portfolio.holdings().len()).map(InstrumentId) {
            if let Some(posting) = self.pool_fees(portfolio, id, candles, elapsed) {
                book(portfolio, posting);
            }
            let market = portfolio.holdings()[id.0].instrument.market;
            let loan = portfolio.loan_in(market);
            // Interest runs on while a market has no price.
            let last = portfolio.holdings()[id.0].price.map(|price| Ohlc::between(price, price));
            let Some(prices) = candles.prices(id).or(last).filter(|_| !loan.is_empty()) else { continue };
            let recorded = candles.activity.as_ref().and_then(|activity| activity.interest);
            let is_estimated = recorded.is_none() && (loan.lent + loan.debt).is_positive();
            let loan = grown(&loan, recorded.unwrap_or_else(|| self.lending.assumed_interest(elapsed)));
            book(portfolio, Posting::Interest { loan, price: prices.close, is_estimated });
            if let Some(left) = self.lending.liquidated(&loan, prices.low) {
                let (seized, repaid) = (loan.collateral - left.collateral, loan.debt - left.debt);
                let (price, close) = (prices.low, Some(prices.close));
                book(portfolio, Posting::Liquidation { seized, repaid, loan: left, price, close });
            }
        }
    }

    fn pool_fees(
        &self,
        portfolio: &Portfolio,
        id: InstrumentId,
        candles: &Candles,
        elapsed: Span,
    ) -> Option<Posting> {
        let holding = &portfolio.holdings()[id.0];
        let position = portfolio.liquidity_in(holding.instrument.market)?;
        let legs = candles.activity.as_ref().and_then(|activity| activity.legs.as_deref());
        let fees = match legs {
            Some(legs) => position.fees_from(&self.pool, legs),
            None => {
                let (prices, previous_close) = (candles.prices(id)?, holding.price?.to_f64());
                let volume = candles.bar.volume.get().filter(|_| id.0 == 0);
                // Flat slippage says nothing of how much liquidity shares the fees.
                let usual = Costs::usual(self.costs.gas.token());
                let costs = if self.costs.depth.is_some() { self.costs } else { usual };
                let bar = FeeEstimate { prices, previous_close, volume, elapsed };
                position.estimated_fees(&self.pool, &bar, costs.in_bar(candles, id).reserve()?)
            }
        };
        let owed = [0, 1].map(|side| capped(position.owed[side] + fees[side]));
        Some(Posting::PoolFees { owed, is_estimated: legs.is_none() })
    }
}

/// A pool takes its two tokens in the ratio that its price calls for, and leaves the rest.
fn provide(mut moved: Move) -> Result<Move, Infeasible> {
    let (market, price) = (moved.market(), moved.price.to_f64());
    let range = moved.range.expect("liquidity has a range");
    moved.liquidity = range.liquidity_for(market, price, moved.tokens);
    let used = range.holds(market, price).map(|each| each * moved.liquidity as f64 / market.liquidity_unit());
    moved.tokens =
        [0, 1].map(|side| Amount::nearest(used[side], moved.tokens[side].token()).min(moved.tokens[side]));
    if moved.liquidity == 0 || pair_value(moved.tokens, moved.price) <= moved.gas {
        return Err(Infeasible::OutOfRange);
    }
    Ok(moved)
}

fn grown(loan: &Loan, interest: Interest) -> Loan {
    let grow = |balance: Amount, rate: f64| {
        capped(balance + Amount::nearest(balance.to_f64() * rate, balance.token()))
    };
    Loan {
        collateral: grow(loan.collateral, interest.collateral),
        lent: grow(loan.lent, interest.lent),
        debt: grow(loan.debt, interest.debt),
    }
}

/// What compounds for long enough at a wild rate stays within the books.
fn capped(amount: Amount) -> Amount {
    amount.min(Amount::from_units(Amount::MAX_UNITS, amount.token()))
}
