//! The tokens that a strategy may hold besides its base token. They are bought with the same cash.

use golem_core::{Amount, Price, Token};
use golem_ta::Activity;
use serde::{Deserialize, Serialize};

use crate::positions::worth;
use crate::{Books, Strategy};

/// One of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Other {
    /// The token.
    pub token: Token,
    /// Whether it is where cash goes when the quote token loses its peg. Holding it then counts as no risk.
    pub is_refuge: bool,
}

impl Other {
    /// The most that a strategy can have, its refuge among them.
    pub const MAX: usize = 4;

    /// The token with this symbol, if it is one.
    pub fn parse(symbol: &str, is_refuge: bool) -> Option<Self> {
        Some(Self { token: crate::market::token(symbol).ok()?, is_refuge })
    }
}

/// What the books hold of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stake {
    /// How many tokens.
    pub held: Amount,
    /// Their latest price in the quote token.
    pub price: Option<Price>,
    /// See [`Other::is_refuge`].
    pub is_refuge: bool,
    /// Whether the last bar had no price for it.
    is_stale: bool,
}

impl Stake {
    /// What so many of its tokens are worth in this quote token. With no price yet, nothing.
    pub fn worth(&self, tokens: Amount, quote: Token) -> Amount {
        self.price.map_or(Amount::zero(quote), |price| worth([tokens, Amount::zero(quote)], price))
    }
}

/// Which of a bar's prices.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Open,
    Close,
}

impl Books {
    pub(crate) fn of(strategy: &Strategy) -> Self {
        let stake = |other: &Other| Stake {
            held: Amount::zero(other.token),
            price: None,
            is_refuge: other.is_refuge,
            is_stale: false,
        };
        let others = std::array::from_fn(|at| strategy.others.get(at).map(stake));
        Self { others, ..Self::new(strategy.market, strategy.capital) }
    }

    /// What it holds of each other token, in the strategy's order.
    pub fn stakes(&self) -> impl Iterator<Item = &Stake> {
        self.others.iter().map_while(Option::as_ref)
    }

    /// The one of this token.
    pub fn stake(&self, token: Token) -> Option<&Stake> {
        self.stakes().find(|stake| stake.held.token() == token)
    }

    /// Whether a swap of this token is likely to come to nothing, and so must not hold up those of the others.
    pub(crate) fn is_doubtful(&self, token: Token) -> bool {
        self.failed == Some(token) || self.stake(token).is_some_and(|stake| stake.is_stale)
    }

    /// What those that `counts` are worth.
    pub(crate) fn staked(&self, counts: impl Fn(&Stake) -> bool) -> Amount {
        let quote = self.cash.token();
        let each = self.stakes().filter(|stake| counts(stake)).map(|stake| stake.worth(stake.held, quote));
        each.fold(Amount::zero(quote), |sum, worth| sum + worth)
    }

    /// A market with no bar keeps its last price.
    pub(crate) fn mark(&mut self, activity: Option<&Activity>, end: End) {
        let prices = activity.iter().flat_map(|activity| &activity.others);
        for (stake, prices) in self.others.iter_mut().flatten().zip(prices) {
            stake.price = prices.map(|prices| prices[end as usize]).or(stake.price);
            stake.is_stale = prices.is_none();
        }
    }
}
