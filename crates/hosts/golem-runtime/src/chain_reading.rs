//! What a chain shows of a Golem that is not running.

use golem_core::{Amount, Timestamp, Token};
use golem_custody::Holdings;
use golem_portfolio::Portfolio;
use golem_scene::MarketPrice;

use crate::chain_event::Baseline;

/// One block, as far as it bears on a Golem.
#[derive(Clone, Debug)]
pub struct ChainReading {
    pub(crate) time: Timestamp,
    pub(crate) prices: Vec<MarketPrice>,
    /// `None` on paper.
    pub(crate) wallet: Option<WalletReading>,
}

/// What a live Golem has on chain.
#[derive(Clone, Debug)]
pub(crate) struct WalletReading {
    pub(crate) holdings: Holdings,
    /// Whether the wallet has its owner's tokens in it too.
    pub(crate) is_shared: bool,
    /// Whether the grant is for this version's PolicyCage.
    pub(crate) is_current_cage: bool,
}

impl WalletReading {
    /// How much is the Golem's of each token in its books. This is worked out from balances alone, so that it takes
    /// one request. `baseline` is how the wallet stood when the books last agreed with it.
    pub(crate) fn own_tokens(&self, books: &Portfolio, baseline: Option<&Baseline>) -> Vec<Amount> {
        let bases = books.holdings().iter().map(|holding| holding.instrument.base());
        let baseline = baseline.filter(|baseline| baseline.is_current_cage == self.is_current_cage);
        bases.chain([books.cash().token()]).map(|token| self.own(token, books, baseline)).collect()
    }

    fn own(&self, token: Token, books: &Portfolio, baseline: Option<&Baseline>) -> Amount {
        let (holdings, is_cash) = (&self.holdings, token == books.cash().token());
        let Some(share) = holdings.share_in(token) else { return books.balance(token) };
        if !self.is_shared {
            return holdings.of(token);
        }
        let standing = baseline.and_then(|baseline| baseline.of(token));
        // A grant may allow more cash than the strategy took, and the rest of that is its owner's.
        let surplus = match standing {
            Some(standing) => standing.claim.surplus,
            None if is_cash => holdings.bounds.capital - holdings.bounds.capital.min(books.capital()),
            None => Amount::zero(token),
        };
        let (counted, in_wallet) = (share - surplus, holdings.wallet_balance(token));
        // Tokens that the owner has sold or moved are the Golem's first, unless exactly its own are left.
        let taken = standing.map(|standing| standing.outside - holdings.outside(token));
        let taken = taken.filter(|taken| taken.is_positive() && !is_cash && in_wallet != counted);
        let own = taken.map_or(counted, |taken| counted - taken).min(in_wallet);
        if own.is_positive() { own } else { Amount::zero(token) }
    }
}
