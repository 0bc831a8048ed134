//! How a Golem is to run on a chain.

use std::path::PathBuf;
use std::sync::Arc;

use golem_core::{Share, Span, Timestamp};
use golem_custody::{Account, Bounds, Grant};
use golem_defi::Strategy;
use golem_evm::{ChainError, Rpc, Signer};
use golem_market_data::Series;
use golem_portfolio::HoldReason;
use golem_venues::Venue;

use super::writer::KeyLock;
use crate::error::Error;

/// The right to trade real money.
#[derive(Clone)]
pub struct Custody {
    pub(super) signer: Arc<Signer>,
    pub(super) grant: PathBuf,
    pub(super) is_hosted: bool,
    locks: Option<PathBuf>,
}

impl Custody {
    /// A key, and the file of its grant, which is read again whenever it changes.
    pub fn new(signer: Signer, grant: PathBuf) -> Self {
        Self { signer: Arc::new(signer), grant, is_hosted: false, locks: None }
    }

    /// The same on Bardo Compute, which its identity then says.
    pub fn hosted(self) -> Self {
        Self { is_hosted: true, ..self }
    }

    /// The same with a lock on its key, kept in this folder, so that no other Golem on the machine starts with it.
    pub fn locked_in(self, folder: PathBuf) -> Self {
        Self { locks: Some(folder), ..self }
    }

    pub(super) fn lock_key(&self, venue: &Venue) -> Result<Option<KeyLock>, Error> {
        let Some(folder) = &self.locks else { return Ok(None) };
        KeyLock::take(folder, venue.book.chain_id, self.signer.address())
    }

    pub(super) fn account(&self, venue: &Venue) -> Result<Account, ChainError> {
        let (account, key) = (Account::new(venue.clone(), Grant::read(&self.grant)?)?, self.signer.address());
        match account.grant().key() {
            granted if granted == key => Ok(account),
            granted => Err(ChainError::Input(format!(
                "the grant is for the key {granted}, and the Golem's key is {key}"
            ))),
        }
    }
}

/// A chain to run on.
#[derive(Clone)]
pub struct Chain {
    pub(super) rpc: Rpc,
    pub(super) venue: Venue,
    /// Without it, the Golem trades on paper.
    pub custody: Option<Custody>,
    /// The length of a bar. A folder keeps the one that it began with.
    pub tick: Span,
    /// Earlier bars, for a newborn to fill its windows and calibrate its forecasts on.
    pub history: Option<Series>,
    /// How many blocks, its own among them, a transaction waits before it is booked.
    pub confirmations: u64,
    /// By how much a swap may yield less than it did in simulation.
    pub slippage: Share,
    /// How long a transaction may be pending before it is replaced.
    pub replace_after: Span,
    /// How often the audit log is anchored.
    pub anchor_every: Span,
    /// The multiple of the week's median base fee above which only exits are sent.
    pub gas_breaker: u32,
}

impl Chain {
    /// Paper trading with hourly bars, and defaults that suit Base.
    pub fn new(rpc: Rpc, venue: Venue) -> Self {
        Self {
            rpc,
            venue,
            custody: None,
            tick: Span::HOUR,
            history: None,
            confirmations: 3,
            slippage: Share::nearest(0.003),
            replace_after: Span::from_seconds(20),
            anchor_every: Span::DAY,
            gas_breaker: 5,
        }
    }

    /// Keeps its clock from going back before this time, if the machine's was set back while the Golem was stopped.
    pub(crate) fn carry_on_from(&self, time: Timestamp) {
        self.rpc.clock().not_before(time);
    }

    /// Why a strategy's positions could not be had here. `bounds` are those of its grant, if it is live.
    pub fn misfit(&self, strategy: &Strategy, bounds: Option<Bounds>) -> Option<HoldReason> {
        if strategy.provides() && strategy.pool().fee != self.venue.fee_share() {
            return Some(HoldReason::WrongPool);
        }
        if let Some(reason) = bounds?.misfit(strategy) {
            return Some(reason);
        }
        (strategy.uses_lender() && self.venue.book.lender.is_zero()).then_some(HoldReason::NoLender)
    }
}
