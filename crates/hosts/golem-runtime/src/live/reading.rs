//! Asks a chain about a Golem that is not running, for a reader. It needs no key, and sends nothing.

use golem_core::Amount;
use golem_custody::{Account, Bounds};
use golem_evm::{ChainError, Rpc};
use golem_portfolio::Instrument;
use golem_venues::Venue;

use super::prices::PriceWatch;
use super::settings::Chain;
use crate::chain_reading::{ChainReading, WalletReading};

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
            Ok::<_, ChainError>(WalletReading {
                holdings: account.holdings(rpc, &head)?,
                is_shared: !account.has_own_wallet(),
                is_current_cage: account.is_current(),
            })
        });
        Ok(Self { time: look.time, prices: look.market_prices(instruments), wallet: wallet.transpose()? })
    }
}
