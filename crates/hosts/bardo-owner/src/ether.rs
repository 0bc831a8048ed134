//! Whether an owner has the ether for their transactions.

use golem_core::format::money;
use golem_evm::{Address, Fees, PlannedTx, Rpc, ether};

use crate::error::OwnerError;

/// More than any of an owner's calls takes, but for its data.
const GAS_PER_TRANSACTION: u128 = 300_000;
/// A byte of a deployment is sent, and then stored.
const GAS_PER_BYTE: u128 = 220;

/// About how many wei the owner has after these transactions. It fails if they could not all be paid for, so that none
/// is sent in vain.
pub(crate) fn ether_left(rpc: &Rpc, owner: Address, transactions: &[PlannedTx]) -> Result<u128, OwnerError> {
    let head = rpc.head()?;
    let calls = || transactions.iter().filter_map(|tx| tx.call.as_ref());
    let for_key: u128 = calls().map(|call| call.value()).sum();
    let bytes: u128 = calls().map(|call| call.data().len() as u128).sum();
    let gas = GAS_PER_TRANSACTION * transactions.len() as u128 + GAS_PER_BYTE * bytes;
    // A contract wallet's gas is paid by one of its signers, or by a sponsor.
    let fees = if rpc.is_contract(owner, &head)? { 0 } else { gas * Fees::at(head.base_fee).most };
    let needed = for_key.saturating_add(fees);
    let has = rpc.balance(owner, &head)?;
    has.checked_sub(needed).ok_or_else(|| {
        let mut words = format!(
            "this needs about {}, and {owner} has {}; send it ether first",
            money(ether(needed)),
            money(ether(has))
        );
        if for_key > 0 {
            words += &format!(
                ". {} of that is the key's gas, so that it can pay for a stop when gas is dear; --gas gives it less",
                money(ether(for_key))
            );
        }
        OwnerError::Input(words)
    })
}
