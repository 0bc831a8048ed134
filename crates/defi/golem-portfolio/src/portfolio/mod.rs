//! What a line of Golems holds, owes and has paid, to the last unit.

mod booking;
mod valuation;

use golem_core::{Amount, MoneyError, Price, Timestamp, Token};
use serde::{Deserialize, Serialize};
use valuation::Rebase;
pub use valuation::Valuation;

use crate::candles::Candles;
use crate::instrument::{Instrument, InstrumentId, Market};
use crate::liquidity::LiquidityPosition;
use crate::loan::{Loan, LoanTerms};
use crate::position::Position;
use crate::totals::{CostsPaid, Earnings};
use crate::value::{pair_value, signed_value};

/// What is held of one instrument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holding {
    /// The instrument.
    pub instrument: Instrument,
    /// The base tokens that are in the wallet.
    pub balance: Amount,
    /// Those and any collateral, with their cost. Tokens that go into a pool leave it at the market's price.
    pub position: Position,
    /// The latest price, once there has been one.
    pub price: Option<Price>,
    /// Whether the latest period had no price for it.
    pub is_stale: bool,
}

/// Cash, and positions, liquidity and loans in any number of instruments that share its quote token.
///
/// A method that takes a token panics if that is none of the portfolio's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Portfolio {
    capital: Amount,
    cash: Amount,
    /// By [`InstrumentId`].
    holdings: Vec<Holding>,
    /// At most one for each market.
    liquidity: Vec<LiquidityPosition>,
    /// At most one for each market, and none that is empty.
    loans: Vec<Loan>,
    costs: CostsPaid,
    earnings: Earnings,
    deposits: Amount,
    fills: u64,
    rebase: Option<Rebase>,
    /// The time of the latest close.
    marked_at: Option<Timestamp>,
}

impl Portfolio {
    /// A portfolio that holds this capital and nothing else.
    pub fn new(capital: Amount, instruments: &[Instrument]) -> Self {
        let nothing = Amount::zero(capital.token());
        let empty = |&instrument: &Instrument| Holding {
            instrument,
            balance: Amount::zero(instrument.base()),
            position: Position::flat(instrument.market),
            price: None,
            is_stale: false,
        };
        Self {
            capital,
            cash: capital,
            holdings: instruments.iter().map(empty).collect(),
            liquidity: Vec::new(),
            loans: Vec::new(),
            costs: CostsPaid {
                fees: nothing,
                slippage: nothing,
                gas: nothing,
                gas_outside_cash: nothing,
                native_gas: None,
                hosting: nothing,
                inference: nothing,
            },
            earnings: Earnings {
                pool_fees: nothing,
                impermanent_loss: nothing,
                ranges_opened: 0,
                fees_are_estimated: false,
                interest_earned: nothing,
                interest_charged: nothing,
                interest_is_estimated: false,
                liquidation_loss: nothing,
            },
            deposits: nothing,
            fills: 0,
            rebase: None,
            marked_at: None,
        }
    }

    /// What it began with.
    pub fn capital(&self) -> Amount {
        self.capital
    }

    /// The quote tokens that are in the wallet.
    pub fn cash(&self) -> Amount {
        self.cash
    }

    /// Each instrument's holding, by [`InstrumentId`].
    #[inline]
    pub fn holdings(&self) -> &[Holding] {
        &self.holdings
    }

    /// The open liquidity positions.
    #[inline]
    pub fn liquidity(&self) -> &[LiquidityPosition] {
        &self.liquidity
    }

    /// The balances with lenders.
    #[inline]
    pub fn loans(&self) -> &[Loan] {
        &self.loans
    }

    /// Everything that has been paid.
    pub fn costs(&self) -> &CostsPaid {
        &self.costs
    }

    /// What liquidity and loans have made and lost.
    pub fn earnings(&self) -> &Earnings {
        &self.earnings
    }

    /// What has come in from outside, less what has gone out, each valued when it moved.
    pub fn deposits(&self) -> Amount {
        self.deposits
    }

    /// How many swaps have filled.
    pub fn fills(&self) -> u64 {
        self.fills
    }

    /// The instrument with this base token, if there is one.
    pub fn find(&self, token: Token) -> Option<InstrumentId> {
        self.holdings.iter().position(|holding| holding.instrument.base() == token).map(InstrumentId)
    }

    /// The instrument with this base token.
    pub fn id_of(&self, token: Token) -> InstrumentId {
        self.find(token).unwrap_or_else(|| panic!("the portfolio has no instrument for {token}"))
    }

    /// The holding of this base token.
    pub fn holding(&self, token: Token) -> &Holding {
        &self.holdings[self.id_of(token).0]
    }

    /// How much of a base token or of the quote token is in the wallet.
    pub fn balance(&self, token: Token) -> Amount {
        if token == self.cash.token() { self.cash } else { self.holding(token).balance }
    }

    /// The liquidity position in a market.
    pub fn liquidity_in(&self, market: Market) -> Option<&LiquidityPosition> {
        self.liquidity.iter().find(|position| position.market() == market)
    }

    /// The balances with a market's lender, which may all be zero.
    pub fn loan_in(&self, market: Market) -> Loan {
        self.loans.iter().find(|loan| loan.market() == market).copied().unwrap_or(Loan::none(market))
    }

    /// The quote tokens that are lent, in all markets.
    pub fn lent(&self) -> Amount {
        self.loans.iter().fold(self.nothing(), |sum, loan| sum + loan.lent)
    }

    /// The quote tokens that are owed, in all markets.
    pub fn debt(&self) -> Amount {
        self.loans.iter().fold(self.nothing(), |sum, loan| sum + loan.debt)
    }

    /// Whether anything is in a pool or with a lender.
    #[inline]
    pub fn has_liquidity_or_loans(&self) -> bool {
        !(self.liquidity.is_empty() && self.loans.is_empty())
    }

    /// The health of its weakest loan at the latest prices. With no debt it is infinite.
    pub fn health(&self, terms: &LoanTerms) -> f64 {
        let health = |loan: &Loan| terms.health(loan, self.price_of(loan.market().base));
        self.loans.iter().map(health).fold(f64::INFINITY, f64::min)
    }

    /// Takes each instrument's close. An instrument with no candle keeps its last price.
    #[inline]
    pub fn mark_to_market(&mut self, candles: &Candles, closed_at: Timestamp) {
        self.marked_at = Some(closed_at);
        for (id, holding) in self.holdings.iter_mut().enumerate() {
            let new = candles.prices(InstrumentId(id)).map(|prices| prices.close);
            holding.is_stale = new.is_none();
            holding.price = new.or(holding.price);
        }
    }

    /// What any of its tokens are worth at the latest price, with their sign. With no price yet, nothing.
    pub fn worth(&self, amount: Amount) -> Amount {
        if amount.token() == self.cash.token() {
            return amount;
        }
        let price = self.holding(amount.token()).price;
        price.map_or(self.nothing(), |price| signed_value(amount, price, self.cash.token()))
    }

    /// An instrument's base tokens wherever they are, with any pool at this price.
    pub fn base_tokens(&self, instrument: InstrumentId, price: f64) -> Amount {
        let holding = &self.holdings[instrument.0];
        let pooled = self.liquidity_in(holding.instrument.market).map(|position| position.tokens(price)[0]);
        pooled.map_or(holding.position.quantity, |pooled| holding.position.quantity + pooled)
    }

    /// The quote tokens wherever they are, less debt, with each pool at the price that is given for its base token.
    pub fn quote_tokens(&self, price_of: impl Fn(Token) -> f64) -> Amount {
        let net_lent = self.loans.iter().map(|loan| loan.lent - loan.debt);
        let pooled =
            self.liquidity.iter().map(|position| position.tokens(price_of(position.market().base))[1]);
        net_lent.chain(pooled).fold(self.cash, |sum, part| sum + part)
    }

    /// What everything is worth at the latest prices, net of every cost. It fails if that has outgrown the books.
    pub fn equity(&self) -> Result<Amount, MoneyError> {
        let mut equity = self.quote_tokens(|token| self.price_of(token)) - self.costs.outside_cash();
        for (id, holding) in self.holdings.iter().enumerate() {
            let Some(price) = holding.price else { continue };
            let tokens = self.base_tokens(InstrumentId(id), price.to_f64());
            let worth = price.value(tokens.abs(), equity.token())?;
            equity += if tokens.is_positive() { worth } else { -worth };
        }
        Ok(equity)
    }

    /// Pool fees and impermanent loss, with those of the open positions at the latest prices.
    pub fn liquidity_results(&self) -> (Amount, Amount) {
        let (mut fees, mut loss) = (self.earnings.pool_fees, self.earnings.impermanent_loss);
        for position in &self.liquidity {
            let Some(price) = self.holding(position.market().base).price else { continue };
            fees += pair_value(position.owed, price);
            loss +=
                pair_value(position.deposited, price) - pair_value(position.principal(price.to_f64()), price);
        }
        (fees, loss)
    }

    /// The return of money that was there from the start, if any has since come or gone.
    pub fn time_weighted_return(&self) -> Option<f64> {
        self.rebase.map(|_| Valuation::of(self).equity() / self.capital.to_f64() - 1.0)
    }

    /// A base token's latest price as a float, or zero if it has had none.
    pub fn price_of(&self, token: Token) -> f64 {
        self.holding(token).price.map_or(0.0, Price::to_f64)
    }

    fn nothing(&self) -> Amount {
        Amount::zero(self.cash.token())
    }
}
