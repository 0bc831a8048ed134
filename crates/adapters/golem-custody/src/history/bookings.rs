//! PolicyCage's record of each change in a Golem's share. Each names the block of the one before, so that none can be
//! missed, and no range of blocks has to be searched.

use alloy_primitives::{Address, B256};
use alloy_sol_types::SolEvent;
use golem_core::{Amount, Token};
use golem_evm::{BlockHeader, ChainError, EventLog, I256, Rpc, to_amount};
use serde_json::json;

use crate::abi::PolicyCage;
use crate::account::transfers::LOG_SEARCH_TIMEOUT;
use crate::account::wallet::Account;
use crate::contracts::policy_cage;
use crate::grant::signed::SignedGrant;

/// Why a share changed, in PolicyCage's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Swap,
    Move,
    Adjustment,
    Exit,
    CarryOver,
}

/// One change in the share of one of the owner's Golems.
#[derive(Clone, Copy, Debug)]
pub(super) struct Booking {
    /// Whether it is this Golem's, and not a sibling's.
    pub(super) is_own: bool,
    pub(super) cause: Cause,
    /// PolicyCage's number for the kind of move, if it was one.
    pub(super) move_kind: u8,
    pub(super) cash: Amount,
    /// `None` for a token that this Golem does not trade.
    pub(super) held: Option<Amount>,
    pub(super) transaction: B256,
    previous_block: u64,
}

/// A Golem's bookings in one block, oldest first, and the block of those before them, or zero.
pub(super) struct BookedBlock {
    pub(super) bookings: Vec<Booking>,
    pub(super) previous: u64,
}

pub(super) fn signed_amount(units: I256, token: Token) -> Amount {
    let size = to_amount(units.unsigned_abs(), token);
    if units.is_negative() { -size } else { size }
}

impl Account {
    /// The cage and the Golem's name there, unless its grant is for none that keeps this record.
    fn record_keeper(&self) -> Option<(Address, B256)> {
        let SignedGrant::Cage { cage, terms, .. } = &self.grant.signed else { return None };
        self.is_current().then_some((*cage, terms.name))
    }

    pub(super) fn booking_in(&self, log: &EventLog) -> Option<Booking> {
        if log.topics.first() != Some(&PolicyCage::Booked::SIGNATURE_HASH) {
            return None;
        }
        // A Golem whose own grant is for an earlier cage may have siblings in this one.
        let event: PolicyCage::Booked = log.decode(policy_cage(&self.venue.book).address())?;
        if event.owner != self.grant.delegator() {
            return None;
        }
        let causes = [Cause::Swap, Cause::Move, Cause::Adjustment, Cause::Exit, Cause::CarryOver];
        let token = self.tradable().find(|&token| self.venue.address(token) == event.token);
        Some(Booking {
            is_own: self.is_current() && self.is_named(event.name),
            cause: *causes.get(usize::from(event.cause))?,
            move_kind: event.moveKind,
            cash: signed_amount(event.cash, self.venue.quote),
            held: token.map(|token| signed_amount(event.held, token)),
            transaction: log.transaction,
            previous_block: event.previousBlock.saturating_to(),
        })
    }

    /// The block of the Golem's latest booking, or zero if there is none.
    pub(super) fn last_booked(&self, rpc: &Rpc, block: &BlockHeader) -> Result<u64, ChainError> {
        let Some(((cage, _), terms)) = self.record_keeper().zip(self.grant.terms()) else { return Ok(0) };
        let call = PolicyCage::lastBookedCall { owner: self.grant.delegator(), terms: terms.clone() };
        Ok(rpc.call(cage, &call, block)?.saturating_to())
    }

    /// Reads a block that is known to have bookings, so that a node that shows none is behind.
    pub(super) fn booked_in(&self, rpc: &Rpc, block: u64) -> Result<BookedBlock, ChainError> {
        let (cage, name) = self.record_keeper().expect("only such a cage names a block");
        let topics = [PolicyCage::Booked::SIGNATURE_HASH, self.grant.delegator().into_word(), name];
        let mut logs =
            rpc.logs(json!({ "address": cage, "topics": topics }), block..=block, LOG_SEARCH_TIMEOUT)?;
        logs.sort_by_key(|log| log.index);
        let bookings = Vec::from_iter(logs.iter().filter_map(|log| self.booking_in(log)));
        match bookings.first().map(|first| first.previous_block) {
            Some(previous) if previous < block => Ok(BookedBlock { bookings, previous }),
            _ => Err(ChainError::Unanswered(format!("the node lacks PolicyCage's logs of block {block}"))),
        }
    }
}
