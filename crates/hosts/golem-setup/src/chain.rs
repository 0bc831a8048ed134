//! Connecting to the chain, and reading the grant.

use std::path::PathBuf;

use golem_core::Share;
use golem_custody::{Account, Grant};
use golem_evm::{AddressBook, Rpc};
use golem_runtime::Chain;
use golem_settings::UniswapVersion;
use golem_venues::Venue;

use crate::GolemSetup;
use crate::error::SetupError;

const DEFAULT_POOL_FEE_BPS: u64 = 5;

impl GolemSetup {
    /// The endpoints and the venue. A grant names its chain, so `with_grant` the endpoints need not be asked for it.
    pub fn connect(&self, with_grant: bool) -> Result<(Rpc, Venue), SetupError> {
        let chain = &self.settings.chain;
        if chain.rpc.is_empty() {
            return Err(SetupError::Input(
                "there is no chain: set chain.rpc in the golem.toml that --config names, or with --set"
                    .into(),
            ));
        }
        let granted = if with_grant { Some(self.read_grant()?.chain_id()) } else { None };
        if let (Some(granted), Some(id)) = (granted, chain.id)
            && granted != id
        {
            let [granted, id] = [granted, id].map(AddressBook::name);
            return Err(SetupError::Input(format!("the grant is for {granted}, not {id}")));
        }
        let known_id = chain.id.or(granted);
        let rpc = Rpc::connect(&chain.rpc, known_id)?;
        let id = known_id.map_or_else(|| rpc.chain_id(), Ok)?;
        let mut book =
            AddressBook::of(id).ok_or_else(|| SetupError::Input(golem_evm::Network::unknown(id)))?;
        for (name, address) in &self.settings.addresses {
            book.set(name, *address);
        }
        // Uniswap counts fees in hundredths of a basis point.
        let mut venue = Venue::new(book, chain.pool_fee_bps.unwrap_or(DEFAULT_POOL_FEE_BPS) as u32 * 100);
        venue.is_v4 = chain.uniswap == Some(UniswapVersion::V4);
        venue.routes = chain.routing.unwrap_or(true);
        Ok((rpc, venue))
    }

    /// The chain as a host takes it, with no custody or history yet, and its id.
    pub(crate) fn open_chain(&self, with_grant: bool) -> Result<(Chain, u64), SetupError> {
        let (rpc, venue) = self.connect(with_grant)?;
        let id = venue.book.chain_id;
        let settings = &self.settings.chain;
        let mut chain = Chain::new(rpc, venue);
        chain.tick = settings.tick.unwrap_or(chain.tick);
        chain.confirmations = settings.confirmations.unwrap_or(chain.confirmations);
        chain.slippage =
            settings.max_slippage_bps.map_or(chain.slippage, |bps| Share::nearest(bps as f64 / 1e4));
        chain.replace_after = settings.replace_after.unwrap_or(chain.replace_after);
        chain.anchor_every = settings.anchor_every.unwrap_or(chain.anchor_every);
        chain.gas_breaker = settings.gas_breaker.map_or(chain.gas_breaker, |times| times as u32);
        Ok((chain, id))
    }

    /// The grant in `custody.grant`.
    pub fn read_grant(&self) -> Result<Grant, SetupError> {
        self.custody_mode()?;
        let path = &self.settings.custody.grant;
        if !path.exists() {
            let remedy = match self.draft_path().exists() {
                true => {
                    "one has been begun, and `bardo grant` finishes it once your wallet has done its part"
                }
                false => "make one with `bardo grant`",
            };
            return Err(SetupError::Input(format!("there is no grant at {}; {remedy}", path.display())));
        }
        Ok(Grant::read(path)?)
    }

    /// Where a grant waits until its owner's wallet has sent or signed what it needs.
    pub fn draft_path(&self) -> PathBuf {
        self.settings.custody.grant.with_extension("draft.json")
    }

    /// The endpoints, and the account that the grant gives access to.
    pub fn account(&self) -> Result<(Rpc, Account), SetupError> {
        let (rpc, venue) = self.connect(true)?;
        Ok((rpc, Account::new(venue, self.read_grant()?)?))
    }
}
