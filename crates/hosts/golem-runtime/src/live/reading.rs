//! What a chain shows of a Golem that is not running, for a reader. It needs no key, and sends nothing.

use golem_core::{Amount, Timestamp};
use golem_custody::{Account, AnnexState, Bounds};
use golem_evm::{ChainError, Rpc};
use golem_portfolio::{Instrument, Portfolio};
use golem_scene::MarketPrice;
use golem_venues::Venue;

use super::prices::PriceWatch;
use super::settings::Chain;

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
    /// The tokens that its key could trade.
    tokens: Vec<Amount>,
    /// The capital that its grant allows, unless the wallet is all its own.
    granted: Option<Amount>,
    pub(crate) annex: Option<AnnexState>,
    pub(crate) is_revoked: bool,
}

impl ChainReading {
    /// Reads the latest block. `account` is `None` on paper.
    pub fn take(
        rpc: &Rpc,
        venue: Venue,
        account: Option<&Account>,
        instruments: &[Instrument],
    ) -> Result<Self, ChainError> {
        let (venue, head) = (venue.for_market(instruments[0].market)?, rpc.head()?);
        let snapshot = venue.snapshot(rpc, &head)?;
        let bounds = account
            .map_or_else(|| Bounds::new(Amount::zero(venue.quote)), |account| account.grant().bounds());
        let look =
            PriceWatch::default().read(instruments, &Chain::new(rpc.clone(), venue), &snapshot, &bounds);
        let wallet = account.map(|account| {
            let holdings = account.holdings(rpc, &head)?;
            Ok::<_, ChainError>(WalletReading {
                tokens: holdings.tokens.into_iter().chain(holdings.others).collect(),
                granted: (!account.has_own_wallet()).then_some(bounds.capital),
                annex: holdings.annex,
                is_revoked: holdings.revoked,
            })
        });
        Ok(Self { time: look.time, prices: look.market_prices(instruments), wallet: wallet.transpose()? })
    }
}

impl WalletReading {
    /// The tokens that are the Golem's, of those that are in its books. A grant may allow more cash than the strategy
    /// took, and the rest of that is its owner's.
    pub(crate) fn own_tokens(&self, books: &Portfolio) -> Vec<Amount> {
        let own = |&tokens: &Amount| match self.granted {
            Some(granted) if tokens.token() == books.cash().token() => {
                let unused = granted - granted.min(books.capital());
                let beyond_books = tokens - tokens.min(books.cash());
                Some(tokens - beyond_books.min(unused))
            }
            _ if tokens.token() == books.cash().token() => Some(tokens),
            _ => books.find(tokens.token()).map(|_| tokens),
        };
        self.tokens.iter().filter_map(own).collect()
    }
}
