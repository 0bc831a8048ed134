//! Revoking, vetoing and reclaiming: an owner's own way in, which needs no Golem and no server.

use bardo_user::ProposalPart;
use golem_core::Amount;
use golem_core::format::money;
use golem_custody::Account;
use golem_evm::{LocalKey, PlannedTx, Rpc, ether, usdc};
use golem_setup::GolemSetup;
use serde::Serialize;

use crate::context::allowance_revocation;
use crate::error::OwnerError;
use crate::transactions::{Delivery, OwnerWallet, SentTransaction};

/// What is in the wallet of a Golem's key.
#[derive(Serialize)]
pub struct KeyBalances {
    /// Its USDC.
    pub usdc: Amount,
    /// Its WETH.
    pub weth: Amount,
    /// Its ether, for gas.
    pub ether: Amount,
}

/// A grant that has been ended.
pub struct Revocation {
    /// The owner's transactions, and then the key's.
    pub sent: Vec<SentTransaction>,
    /// What the key still has, which is only ether.
    pub left_with_key: KeyBalances,
}

/// Ends the grant, and brings back whatever the key holds. It fails if any token is left with the key.
pub fn revoke(setup: &GolemSetup, owner_key: Option<LocalKey>) -> Result<Delivery<Revocation>, OwnerError> {
    let (rpc, account) = setup.account()?;
    let wallet = OwnerWallet::of_grant(&account, owner_key)?;
    let preface = vec![ProposalPart::facts("The grant", account.exposure(&rpc)?.1)];
    // Once the owner's own wallet has sent the revocation, a second call only brings back the rest.
    let has_ended = account.holdings(&rpc, &rpc.head()?)?.revoked || account.is_used_up(&rpc)?;
    let mut transactions =
        if has_ended && !wallet.has_key() { Vec::new() } else { account.revocation(&rpc)? };
    transactions.extend(allowance_revocation(setup, &rpc, account.venue())?);
    let mut sent = match wallet.submit(&rpc, &account.venue().book, preface, transactions, &*setup.user)? {
        Delivery::Sent(sent) => sent,
        Delivery::Unsent(unsent) => return Ok(Delivery::Unsent(unsent)),
    };
    account.grant().clone().marked_revoked().write(&setup.settings.custody.grant)?;
    if let Err(error) = empty_key(setup, &rpc, &account, &mut sent) {
        setup
            .user
            .warn(&format!("not all that the key holds came back: {error}. Run this again to try the rest."));
    }
    let holdings = account.holdings(&rpc, &rpc.head()?)?;
    let [cash, held] = holdings.in_key;
    if cash.is_positive() || held.is_positive() {
        let remedy = setup
            .settings
            .compute
            .golem
            .as_ref()
            .map_or("run this again".into(), |name| format!("`bardo destroy {name}` brings them back"));
        return Err(OwnerError::Failed(format!(
            "the grant is ended, but {} and {} are still in the key's wallet; {remedy}",
            money(cash),
            money(held)
        )));
    }
    let left_with_key = KeyBalances { usdc: cash, weth: held, ether: ether(holdings.gas) };
    Ok(Delivery::Sent(Revocation { sent, left_with_key }))
}

fn empty_key(
    setup: &GolemSetup,
    rpc: &Rpc,
    account: &Account,
    sent: &mut Vec<SentTransaction>,
) -> Result<(), OwnerError> {
    // A hosted or deployed key is emptied by its own machine.
    if setup.settings.is_key_remote() || account.next_return(rpc, None)?.is_none() {
        return Ok(());
    }
    let signer = setup.signer()?;
    if signer.address() != account.grant().key() {
        return Err(OwnerError::Failed(format!(
            "{} is not the grant's key",
            setup.settings.custody.key.display()
        )));
    }
    Ok(account.return_funds(rpc, &signer, None, |tx, hash| {
        sent.push(SentTransaction::report(tx, hash, &*setup.user))
    })?)
}

/// Cancels the large purchase that the Golem has announced.
pub fn veto(setup: &GolemSetup, owner_key: Option<LocalKey>) -> Result<Delivery, OwnerError> {
    let (rpc, account) = setup.account()?;
    let mut tx = account.veto()?;
    let notice = account.holdings(&rpc, &rpc.head()?)?.cage.and_then(|cage| cage.notice);
    let notice = notice.ok_or_else(|| OwnerError::Input("no purchase has been announced".into()))?;
    tx.what += &format!(" of up to {}", money(notice.amount));
    submit_one(setup, &rpc, &account, owner_key, tx)
}

/// The tokens that are no longer to be the Golem's.
pub struct Reclaimed<'a> {
    /// How much USDC.
    pub usdc: Option<Amount>,
    /// How much WETH.
    pub weth: Option<Amount>,
    /// How much of another token of the grant, as `TOKEN=AMOUNT`. It takes the place of `weth`.
    pub other: Option<&'a str>,
}

/// Takes tokens out of the Golem's share of the owner's account.
pub fn reclaim(
    setup: &GolemSetup,
    owner_key: Option<LocalKey>,
    tokens: &Reclaimed<'_>,
) -> Result<Delivery, OwnerError> {
    let (rpc, account) = setup.account()?;
    if !account.close_annex_txs(&rpc)?.is_empty() {
        setup.user.warn("this reaches nothing that is in a pool or with the lender; `bardo revoke` does");
    }
    let held = match tokens.other {
        Some(given) => parse_other_token(&account, given)?,
        None => tokens.weth.unwrap_or(ether(0)),
    };
    let tx = account.reclaim([tokens.usdc.unwrap_or(usdc(0)), held])?;
    submit_one(setup, &rpc, &account, owner_key, tx)
}

fn parse_other_token(account: &Account, given: &str) -> Result<Amount, OwnerError> {
    let (symbol, amount) = given.split_once('=').unwrap_or((given, ""));
    let book = &account.venue().book;
    let mut granted = account.grant().bounds().others.into_iter().flatten();
    let asset = granted.find(|asset| book.token(asset.token.symbol()).ok() == book.token(symbol).ok());
    let asset = asset.ok_or_else(|| OwnerError::Input("--other: the grant has no such token".into()))?;
    Amount::parse(amount, asset.token)
        .map_err(|error| OwnerError::Input(format!("--other: the amount {error}")))
}

fn submit_one(
    setup: &GolemSetup,
    rpc: &Rpc,
    account: &Account,
    owner_key: Option<LocalKey>,
    tx: PlannedTx,
) -> Result<Delivery, OwnerError> {
    OwnerWallet::of_grant(account, owner_key)?.submit(
        rpc,
        &account.venue().book,
        Vec::new(),
        vec![tx],
        &*setup.user,
    )
}
