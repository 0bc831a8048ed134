//! What the Golem holds and what it has paid, to the last unit.

use golem_core::{Amount, MoneyError, Price, Token};
use serde::{Deserialize, Serialize};

use crate::{Fill, Market, Other, Position, Stake};

/// A lineage's accounts. All but `held` and `pledged` are in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Books {
    /// Trading capital that is not invested.
    pub cash: Amount,
    /// Base tokens.
    pub held: Amount,
    /// Pool fees paid.
    pub fees: Amount,
    /// What slippage has cost.
    pub slippage: Amount,
    /// Gas paid.
    pub gas: Amount,
    /// Hosting. It is paid from the running-cost credit, so it lowers equity and not `cash`.
    pub compute: Amount,
    /// Models, which are paid from the same credit.
    pub inference: Amount,
    /// The part of `gas` that was paid in ether, which likewise lowers equity and not `cash`.
    pub ether_gas: Amount,
    /// What has come in from outside, less what has gone out, each valued when it moved.
    pub deposits: Amount,
    /// How many orders have filled.
    pub fills: u64,
    /// What it has in the pool.
    pub position: Option<Position>,
    /// What it has lent, with its interest.
    pub lent: Amount,
    /// The base tokens that back its loan.
    pub pledged: Amount,
    /// What it owes, with its interest.
    pub debt: Amount,
    /// What its positions have made and lost.
    pub gains: Gains,
    pub(crate) others: [Option<Stake>; Other::MAX],
    /// What was meant for the pool and did not go in, since the price had moved. It goes in with the next change.
    pub(crate) unplaced: Amount,
    /// The token of the last swap that came to nothing, until one of it fills.
    pub(crate) failed: Option<Token>,
}

/// What providing, lending and borrowing have come to, in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gains {
    /// The pool's fees that have been collected, each valued then.
    pub fees: Amount,
    /// What closed positions gave back less than holding their tokens would have.
    pub impermanent_loss: Amount,
    /// Interest received.
    pub earned: Amount,
    /// Interest charged.
    pub charged: Amount,
    /// What liquidators have taken beyond what they repaid.
    pub liquidated: Amount,
    /// The base tokens that they took, and the debt that they repaid.
    pub seized: [Amount; 2],
    /// How many positions have been opened in the pool.
    pub opened: u64,
    /// Whether any of the fees, and any of the interest, were estimated.
    pub is_estimated: [bool; 2],
}

impl Books {
    /// Books that hold this capital and nothing else.
    pub fn new(market: Market, capital: Amount) -> Self {
        let none = Amount::zero(market.quote);
        let held = Amount::zero(market.base);
        Self {
            cash: capital,
            held,
            fees: none,
            slippage: none,
            gas: none,
            compute: none,
            inference: none,
            ether_gas: none,
            deposits: none,
            fills: 0,
            others: [None; Other::MAX],
            unplaced: none,
            failed: None,
            position: None,
            lent: none,
            pledged: held,
            debt: none,
            gains: Gains {
                fees: none,
                impermanent_loss: none,
                earned: none,
                charged: none,
                liquidated: none,
                seized: [held, none],
                opened: 0,
                is_estimated: [false; 2],
            },
        }
    }

    /// Books a fill.
    ///
    /// # Panics
    ///
    /// If it spent more than was held: the engine sizes every order from these books.
    pub fn record(&mut self, fill: &Fill) {
        *self.balance(fill.paid.token()) -= fill.paid;
        *self.balance(fill.received.token()) += fill.received;
        self.cash -= fill.gas;
        assert!(
            self.cash.units() >= 0 && self.holding(fill.paid.token()).units() >= 0,
            "{fill:?} overdrew the books"
        );
        self.fees += fill.fee;
        self.slippage += fill.slippage;
        self.gas += fill.gas;
        self.fills += 1;
    }

    /// Takes a fill out again.
    pub(crate) fn strike(&mut self, fill: &Fill) {
        *self.balance(fill.paid.token()) += fill.paid;
        *self.balance(fill.received.token()) -= fill.received;
        self.cash += fill.gas;
        self.fees -= fill.fee;
        self.slippage -= fill.slippage;
        self.gas -= fill.gas;
        self.fills -= 1;
    }

    pub(crate) fn balance(&mut self, token: Token) -> &mut Amount {
        match self.others.iter_mut().flatten().find(|stake| stake.held.token() == token) {
            Some(stake) => &mut stake.held,
            None if token == self.cash.token() => &mut self.cash,
            None => &mut self.held,
        }
    }

    /// How much it holds in its wallet of one of its tokens.
    pub fn holding(&self, token: Token) -> Amount {
        if token == self.cash.token() {
            self.cash
        } else {
            self.stake(token).map_or(self.held, |stake| stake.held)
        }
    }

    /// What everything is worth at this price, net of every cost.
    pub fn equity(&self, price: Price) -> Result<Amount, MoneyError> {
        let [base, quote] = self.tokens(price.to_f64());
        Ok(quote + price.value(base, quote.token())? - self.compute - self.inference - self.ether_gas)
    }

    /// Fees, slippage and gas together.
    pub fn trading_costs(&self) -> Amount {
        self.fees + self.slippage + self.gas
    }
}
