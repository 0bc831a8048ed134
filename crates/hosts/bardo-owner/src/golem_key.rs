//! The Golem's own key, which its owner needs in order to bring back what is in its wallet.

use golem_core::Amount;
use golem_core::format::money;
use golem_custody::Account;
use golem_evm::{Call, PlannedTx, Rpc, Signer, ether};
use golem_setup::GolemSetup;

use crate::error::OwnerError;

/// A sender must hold this many times what its transactions cost: they bid twice the base fee, on more gas than they use.
pub(crate) const GAS_MARGIN: u128 = 4;

pub(crate) fn key_signer(setup: &GolemSetup, account: &Account) -> Result<Signer, OwnerError> {
    if setup.settings.is_key_remote() {
        let words = "its tokens are in its key's own wallet, on another machine; `bardo dissolve` sells them";
        return Err(OwnerError::Input(words.into()));
    }
    let signer = setup.signer()?;
    match signer.address() == account.grant().key() {
        true => Ok(signer),
        false => Err(OwnerError::Failed(format!(
            "{} is not the grant's key",
            setup.settings.custody.key.display()
        ))),
    }
}

/// The owner's payment to the key, if that cannot pay for transactions of this cost.
pub(crate) fn gas_for_key(
    rpc: &Rpc,
    account: &Account,
    cost: Amount,
) -> Result<Option<PlannedTx>, OwnerError> {
    let (key, needed) = (account.grant().key(), GAS_MARGIN * cost.units().unsigned_abs());
    let is_short = rpc.balance(key, &rpc.head()?)? < needed;
    let what = format!("send the key {} for gas", money(ether(2 * needed)));
    Ok(is_short.then(|| PlannedTx::new(what, Call::payment(key, 2 * needed))))
}
