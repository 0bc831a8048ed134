//! Whether an owner has the ether for their transactions.

use golem_core::format::money;
use golem_evm::{Address, AddressBook, ChainError, Fees, PlannedTx, Rpc, ether};

use crate::error::OwnerError;

/// More than any of an owner's calls takes, but for its data.
const GAS_PER_TRANSACTION: u128 = 300_000;
/// A byte of a deployment is sent, and then stored.
const GAS_PER_BYTE: u128 = 220;

fn wei_sent(transactions: &[PlannedTx]) -> u128 {
    transactions.iter().filter_map(|tx| tx.call.as_ref()).map(|call| call.value()).sum()
}

/// About how many wei these transactions need, and how many the owner has.
fn needed_and_held(rpc: &Rpc, owner: Address, transactions: &[PlannedTx]) -> Result<[u128; 2], ChainError> {
    let head = rpc.head()?;
    let calls = transactions.iter().filter_map(|tx| tx.call.as_ref());
    let bytes: u128 = calls.map(|call| call.data().len() as u128).sum();
    let gas = GAS_PER_TRANSACTION * transactions.len() as u128 + GAS_PER_BYTE * bytes;
    // A contract wallet's gas is paid by one of its signers, or by a sponsor.
    let fees = if rpc.is_contract(owner, &head)? { 0 } else { gas * Fees::at(head.base_fee).most };
    Ok([wei_sent(transactions).saturating_add(fees), rpc.balance(owner, &head)?])
}

/// Says so in words if the owner has too little ether for these transactions.
pub fn describe_lack_of_ether(
    rpc: &Rpc,
    owner: Address,
    transactions: &[PlannedTx],
) -> Result<Option<String>, ChainError> {
    let [needed, has] = needed_and_held(rpc, owner, transactions)?;
    let network = AddressBook::name(rpc.chain_id()?);
    Ok((has < needed).then(|| {
        let [needed, has] = [needed, has].map(|wei| money(ether(wei)));
        format!("your wallet needs about {needed} on {network} for gas, and has {has}. Send ether to {owner} first")
    }))
}

/// About how many wei the owner has after these transactions. It fails if they could not all be paid for, so that none
/// is sent in vain.
pub(crate) fn ether_left(rpc: &Rpc, owner: Address, transactions: &[PlannedTx]) -> Result<u128, OwnerError> {
    let ([needed, has], for_key) = (needed_and_held(rpc, owner, transactions)?, wei_sent(transactions));
    has.checked_sub(needed).ok_or_else(|| {
        let mut words = format!(
            "this needs about {}, and {owner} has {}; send it ether first",
            money(ether(needed)),
            money(ether(has))
        );
        if for_key > 0 {
            words += &format!(
                ". The Golem is given {} for its gas, so that it can pay for a stop when gas is dear; --gas gives it less",
                money(ether(for_key))
            );
        }
        OwnerError::Input(words)
    })
}
