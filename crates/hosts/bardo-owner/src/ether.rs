//! Whether an owner has the ether for their transactions.

use golem_core::format::money;
use golem_evm::{
    Address, AddressBook, BlockHeader, ChainError, Fees, OwnerSigner, PlannedTx, Rpc, U256, ether,
};
use serde_json::json;

use crate::error::OwnerError;

/// More than any of an owner's calls takes, but for its data.
const GAS_PER_TRANSACTION: u128 = 300_000;
/// A byte of a deployment is sent, and then stored.
const GAS_PER_BYTE: u128 = 220;

/// Who sets the fees of an owner's transactions.
#[derive(Clone, Copy)]
pub(crate) enum FeeSetter {
    /// Bardo does, when it signs with their key.
    Bardo,
    /// Their own wallet does, from the price that a node suggests.
    Wallet,
}

impl FeeSetter {
    pub(crate) fn of(signer: Option<&OwnerSigner>) -> Self {
        match signer {
            Some(OwnerSigner::Key(_)) => Self::Bardo,
            Some(OwnerSigner::Wallet(_)) | None => Self::Wallet,
        }
    }

    /// The most wei that a unit of gas is likely to need.
    fn gas_price(self, rpc: &Rpc, head: &BlockHeader) -> u128 {
        let suggested = match self {
            Self::Bardo => 0,
            Self::Wallet => rpc
                .request("eth_gasPrice", json!([]))
                .map_or(0, |wei: U256| u128::from(wei.saturating_to::<u64>())),
        };
        Fees::at(head.base_fee).most.max(2 * suggested)
    }
}

/// Rounded up to two digits, so that sending the amount that is named is enough.
fn quoted(wei: u128) -> String {
    let step = 10u128.pow(wei.max(10).ilog10() - 1);
    money(ether(wei.div_ceil(step).saturating_mul(step)))
}

fn wei_sent(transactions: &[PlannedTx]) -> u128 {
    transactions.iter().filter_map(|tx| tx.call.as_ref()).map(|call| call.value()).sum()
}

/// About how many wei these transactions need, and how many the owner has.
fn needed_and_held(
    rpc: &Rpc,
    owner: Address,
    transactions: &[PlannedTx],
    setter: FeeSetter,
) -> Result<[u128; 2], ChainError> {
    let head = rpc.head()?;
    let calls = transactions.iter().filter_map(|tx| tx.call.as_ref());
    let bytes: u128 = calls.map(|call| call.data().len() as u128).sum();
    let gas = GAS_PER_TRANSACTION * transactions.len() as u128 + GAS_PER_BYTE * bytes;
    // A contract wallet's gas is paid by one of its signers, or by a sponsor.
    let fees = if rpc.is_contract(owner, &head)? { 0 } else { gas * setter.gas_price(rpc, &head) };
    Ok([wei_sent(transactions).saturating_add(fees), rpc.balance(owner, &head)?])
}

/// Says so in words if the owner has too little ether for these transactions.
pub fn describe_lack_of_ether(
    rpc: &Rpc,
    owner: Address,
    transactions: &[PlannedTx],
) -> Result<Option<String>, ChainError> {
    let [needed, has] = needed_and_held(rpc, owner, transactions, FeeSetter::Wallet)?;
    let network = AddressBook::name(rpc.chain_id()?);
    Ok((has < needed).then(|| {
        let (needed, has) = (quoted(needed), money(ether(has)));
        format!("your wallet needs about {needed} on {network} for gas, and has {has}. Send ether to {owner} first")
    }))
}

/// About how many wei the owner has after these transactions. It fails if they could not all be paid for, so that none
/// is sent in vain.
pub(crate) fn ether_left(
    rpc: &Rpc,
    owner: Address,
    transactions: &[PlannedTx],
    setter: FeeSetter,
) -> Result<u128, OwnerError> {
    let ([needed, has], for_key) =
        (needed_and_held(rpc, owner, transactions, setter)?, wei_sent(transactions));
    has.checked_sub(needed).ok_or_else(|| {
        let mut words = format!(
            "this needs about {}, and {owner} has {}; send it ether first",
            quoted(needed),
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
