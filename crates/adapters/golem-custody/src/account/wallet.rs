//! A Golem's account, and how its key acts through a delegation.

use alloy_primitives::{Address, B128, B256};
use alloy_sol_types::SolValue;
use golem_evm::abi::Anchors;
use golem_evm::{AddressBook, Call, ChainError, PlannedTx};
use golem_venues::Venue;

use crate::abi::{Delegation, Execution, Manager};
use crate::contracts::policy_cage;
use crate::grant::signed::{Grant, SignedGrant};
use crate::trading_account::TradingAccount;

/// ERC-7579's modes for one call, and for a batch that reverts whole.
pub(super) const SINGLE: B256 = B256::ZERO;
pub(super) const BATCH: B256 =
    alloy_primitives::b256!("0x0100000000000000000000000000000000000000000000000000000000000000");

/// A grant, and the pool that it is used in.
#[derive(Clone, Debug)]
pub struct Account {
    pub(crate) venue: Venue,
    pub(crate) grant: Grant,
    pub(crate) anchors: Address,
    is_current: bool,
}

impl Account {
    /// Fails if the grant is for another chain or pool.
    pub fn new(venue: Venue, grant: Grant) -> Result<Self, ChainError> {
        grant.check_fits(&venue)?;
        let is_current = grant.cage().is_none_or(|cage| cage == policy_cage(&venue.book).address());
        Ok(Self { venue, grant, anchors: AddressBook::anchors(), is_current })
    }

    /// The pool.
    pub fn venue(&self) -> &Venue {
        &self.venue
    }

    /// The grant.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// Whether the grant is for this version's contracts. One for earlier ones must be renewed.
    pub fn is_current(&self) -> bool {
        self.is_current
    }

    /// Whether the tokens are in the key's own wallet, and not in the owner's.
    pub fn is_float(&self) -> bool {
        !matches!(self.grant.signed, SignedGrant::Cage { .. })
    }

    /// Whether all that is in the wallet is the Golem's to trade, as in the key's own wallet or a vault.
    pub fn has_own_wallet(&self) -> bool {
        self.is_float() || self.grant.is_for_vault()
    }

    /// The wallet that holds the tokens.
    pub fn wallet(&self) -> Address {
        if self.is_float() { self.grant.key() } else { self.grant.delegator() }
    }

    /// Whether the grant is from its owner's trading account.
    pub fn has_account(&self) -> bool {
        self.grant.is_from_account()
    }

    /// That account.
    pub fn trading_account(&self) -> Option<TradingAccount> {
        let (owner, address) = (self.grant.owner(), self.grant.delegator());
        self.has_account().then(|| TradingAccount { owner, address, book: self.venue.book.clone() })
    }

    /// The owner's transaction that has the grant's delegator make this call.
    pub fn by_delegator(&self, tx: PlannedTx) -> PlannedTx {
        match self.trading_account() {
            Some(account) => account.execute(tx),
            None => tx,
        }
    }

    /// The owner's transactions in as few as can make the same calls.
    pub fn combine(&self, txs: Vec<PlannedTx>) -> Vec<PlannedTx> {
        match self.trading_account() {
            Some(account) => account.combine(txs),
            None => txs,
        }
    }

    /// Keeps its anchors in this contract, and not in the one that this release would deploy.
    pub fn anchored_in(self, anchors: Address) -> Self {
        Self { anchors, ..self }
    }

    /// Puts the head of a log on chain.
    pub fn anchor(&self, log: [u8; 16], length: u64, head: B256) -> Call {
        Call::new(self.anchors, &Anchors::anchorCall { log: B128::from(log), length, head })
    }

    /// A call that does nothing. It cancels a pending transaction by using up its nonce.
    pub fn void(&self) -> Call {
        Call::payment(Address::ZERO, 0)
    }

    /// Wraps calls so that PolicyCage checks them against `order`. `None` for any other kind of grant.
    pub(super) fn through_cage(&self, order: Vec<u8>, calls: Vec<Call>) -> Option<Call> {
        let SignedGrant::Cage { delegation, .. } = &self.grant.signed else { return None };
        let mut delegation = delegation.clone();
        delegation.caveats[0].args = order.into();
        Some(self.redeem(delegation, BATCH, encode_batch(calls)))
    }

    pub(super) fn redeem(&self, delegation: Delegation, mode: B256, calls: Vec<u8>) -> Call {
        let contexts = vec![vec![delegation].abi_encode().into()];
        Call::new(
            self.venue.book.delegation_manager,
            &Manager::redeemDelegationsCall { contexts, modes: vec![mode], calls: vec![calls.into()] },
        )
    }
}

/// Calls as ERC-7579 takes them in a batch.
pub(super) fn encode_batch(calls: Vec<Call>) -> Vec<u8> {
    Vec::from_iter(calls.into_iter().map(Execution::from)).abi_encode()
}
