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
}

/// Sends an owner what is in their trading account and is no Golem's, or with `takes_shares` all of it. The owner is
/// the one `named`, or else the grant's, or else the signer's: a grant that was lost keeps nobody out.
pub fn withdraw(
    setup: &GolemSetup,
    signer: Option<OwnerSigner>,
    named: Option<Address>,
    takes_shares: bool,
) -> Result<Delivery<Withdrawn>, OwnerError> {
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
    let withdrawal = account.withdrawal(&rpc, takes_shares)?;
    let mut facts = vec![("Account", account.address().to_string())];
    if !withdrawal.kept.is_empty() {
        let kept = Vec::from_iter(withdrawal.kept.iter().copied().map(money)).join(" and ");
        facts.push(("Stays", format!("{kept}, as your Golems' shares and gas")));
    }
    if takes_shares && !account.unrevoked_keys(&rpc, &rpc.head()?)?.is_empty() {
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
        }),
        Delivery::Unsent(unsent) => Delivery::Unsent(unsent),
    })
}
