//! Taking tokens and ether out of a trading account.

use bardo_user::ProposalPart;
use golem_core::Amount;
use golem_core::format::money;
use golem_custody::{Grant, TradingAccount};
use golem_evm::{Address, OwnerSigner};
use golem_setup::GolemSetup;

use crate::error::OwnerError;
use crate::transactions::{Delivery, OwnerWallet, SentTransaction};

/// A withdrawal that has been made. Ether is named ETH.
pub struct Withdrawn {
    /// The trading account.
    pub account: Address,
    /// Its transaction, unless there was nothing to take.
    pub sent: Vec<SentTransaction>,
    /// What went to the owner's wallet.
    pub taken: Vec<Amount>,
    /// What stays, because it is a Golem's share or its gas.
    pub kept: Vec<Amount>,
    /// The keys whose grants have not been revoked.
    pub keys: Vec<Address>,
}

/// What an owner wants of a withdrawal.
pub struct WithdrawOptions<'a> {
    /// Whose account it is. Otherwise it is the grant's owner's, or else the signer's.
    pub owner: Option<Address>,
    /// Whether to take the Golems' shares and gas too.
    pub takes_shares: bool,
    /// The keys whose grants are ended first.
    pub keys_to_revoke: &'a [Address],
}

/// Sends an owner what is in their trading account and is no Golem's. A grant that was lost keeps nobody out.
pub fn withdraw(
    setup: &GolemSetup,
    signer: Option<OwnerSigner>,
    options: &WithdrawOptions<'_>,
) -> Result<Delivery<Withdrawn>, OwnerError> {
    let WithdrawOptions { owner: named, takes_shares, keys_to_revoke } = *options;
    let (rpc, venue) = setup.connect(false)?;
    let recorded = || setup.read_grant().ok().or_else(|| Grant::read(&setup.draft_path()).ok());
    let owner = named.or_else(|| Some(recorded()?.owner()));
    let wallet = match (signer, owner) {
        (Some(signer), _) => OwnerWallet::connect(signer, venue.book.chain_id, owner)?,
        (None, Some(owner)) => OwnerWallet::external(owner),
        (None, None) => {
            let help = "there is no grant to say whose account it is; give --owner ADDRESS";
            return Err(OwnerError::Input(help.into()));
        }
    };
    let account = TradingAccount::of(&venue.book, wallet.address);
    if !account.is_open(&rpc, &rpc.head()?)? {
        return Err(OwnerError::Input(format!("{} has no trading account on this chain", wallet.address)));
    }
    let mut keys = account.unrevoked_keys(&rpc, &rpc.head()?)?;
    let mut facts = vec![("Account", account.address().to_string())];
    for &key in keys_to_revoke {
        if !keys.contains(&key) {
            let help = "has no grant from this account that is left to revoke; `bardo withdraw` lists the keys that have";
            return Err(OwnerError::Input(format!("--revoke: {key} {help}")));
        }
        if let Some(annex) = account.open_annex(&rpc, &venue, key)? {
            setup.user.warn(&format!(
                "{key} has a range or a loan, which this leaves with no guard. First send your account `closeAnnex({annex})`, which repays any debt from the account's USDC"
            ));
        }
    }
    keys.retain(|key| !keys_to_revoke.contains(key));
    let withdrawal = account.withdrawal_after_revoking(&rpc, keys_to_revoke, takes_shares)?;
    if !withdrawal.kept.is_empty() {
        let kept = Vec::from_iter(withdrawal.kept.iter().copied().map(money)).join(" and ");
        facts.push(("Stays", format!("{kept}, as your Golems' shares and gas")));
    }
    if takes_shares && !keys.is_empty() {
        facts.push(("Your Golems", "book what they lose as your withdrawal, and keep their grants. No stop watches the tokens that you take. A range or a loan stays where it is, with no cash to repay it; `bardo revoke GOLEM` closes those.".into()));
    }
    let (preface, txs) =
        (vec![ProposalPart::facts("The withdrawal", facts)], Vec::from_iter(withdrawal.transaction));
    Ok(match wallet.submit(&rpc, &venue.book, preface, txs, &*setup.user)? {
        Delivery::Sent(sent) => Delivery::Sent(Withdrawn {
            account: account.address(),
            sent,
            taken: withdrawal.taken,
            kept: withdrawal.kept,
            keys,
        }),
        Delivery::Unsent(unsent) => Delivery::Unsent(unsent),
    })
}
