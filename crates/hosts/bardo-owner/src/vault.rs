//! What a vault's curator does: making it, and appointing a Golem to manage it.

use bardo_compute_api::CustodyMode;
use bardo_user::{ProposalPart, User};
use golem_core::format::{money, setting};
use golem_core::{Amount, Span};
use golem_custody::{Charter, GasBudget, Vault};
use golem_evm::{Address, Call, PlannedTx, Rpc, ether};
use golem_setup::GolemSetup;
use golem_venues::Venue;

use crate::context::GrantContext;
use crate::error::OwnerError;
use crate::transactions::{Delivery, OwnerWallet, SentTransaction};

/// The fewest wei that a manager is given by default, since it cannot draw more.
const LEAST_GAS: u128 = 5_000_000_000_000_000;

/// A vault's fees and its cap, in words.
pub fn describe_charter(charter: &Charter) -> [(&'static str, String); 2] {
    let [yearly, of_gains] =
        [charter.management_fee_bps, charter.performance_fee_bps].map(|bps| setting(f64::from(bps) / 1e4));
    [
        ("Fees", format!("{yearly} a year, and {of_gains} of gains above its highest share price")),
        ("Cap", money(charter.cap)),
    ]
}

/// Makes a vault whose curator is the wallet's account, and returns its address.
pub fn create_vault(
    rpc: &Rpc,
    venue: &Venue,
    curator: &OwnerWallet,
    charter: &Charter,
    user: &dyn User,
) -> Result<Delivery<(Address, Vec<SentTransaction>)>, OwnerError> {
    let preface = vec![ProposalPart::facts(&charter.name, describe_charter(charter))];
    let sent =
        match curator.submit(rpc, &venue.book, preface, Vault::creation(rpc, &venue.book, charter)?, user)? {
            Delivery::Sent(sent) => sent,
            Delivery::Unsent(unsent) => return Ok(Delivery::Unsent(unsent)),
        };
    let receipt = rpc.outcome(sent.last().expect("a vault is made by a transaction").hash)?;
    let address = receipt.and_then(|receipt| Vault::made_by(&venue.book, &receipt));
    let address = address.ok_or_else(|| {
        OwnerError::Failed(
            "the vault was made, and its receipt cannot be read; `bardo vault status` lists it".into(),
        )
    })?;
    Ok(Delivery::Sent((address, sent)))
}

/// The vault at an address, if the wallet's account is its curator.
pub fn curated_vault(
    rpc: &Rpc,
    venue: &Venue,
    address: Address,
    wallet: &OwnerWallet,
) -> Result<Vault, OwnerError> {
    let vault = Vault::at(rpc, venue, address)?;
    match vault.standing()?.curator {
        curator if curator == wallet.address => Ok(vault),
        curator => Err(OwnerError::Input(format!("only the vault's curator, {curator}, can do that"))),
    }
}

/// Makes the Golem of these settings the vault's manager for `length`, brings its key up to `gas`, and writes its grant.
pub fn appoint_manager(
    setup: GolemSetup,
    vault: &Vault,
    curator: &OwnerWallet,
    length: Span,
    gas: Option<Amount>,
) -> Result<Delivery, OwnerError> {
    if length > Span::YEAR
        || setup.settings.compute.golem.is_some()
        || setup.custody_mode()? == CustodyMode::Embedded
    {
        return Err(OwnerError::Input(
            "a manager is a Golem that you run, with a key of its own, for at most 365d".into(),
        ));
    }
    vault.check_is_current()?;
    let context = GrantContext::new(setup, None)?;
    let GrantContext { setup, rpc, venue, .. } = &context;
    let path = &setup.settings.custody.grant;
    let standing = vault.standing()?;
    if path.exists() && setup.read_grant()?.owner() != standing.address {
        return Err(OwnerError::Input(format!(
            "{} holds another grant; give the vault's Golem a golem.toml and a key of its own",
            path.display()
        )));
    }
    let key = context.golem_key(curator.address)?;
    let head = rpc.head()?;
    let until = head.time + length;
    // Once the curator's own wallet has sent the appointment, a second call only writes the grant.
    let is_appointed =
        standing.manager.is_some_and(|(manager, ends)| manager == key && ends + Span::HOUR >= until);
    let mut transactions = Vec::new();
    if curator.has_key() || !is_appointed {
        let usual = GasBudget::new(standing.charter.cap, venue.snapshot(rpc, &head)?.pool).key.max(LEAST_GAS);
        let wanted = gas.map_or(usual, |gas| gas.units().unsigned_abs());
        let lacking = wanted.saturating_sub(rpc.balance(key, &head)?);
        if lacking > wanted / 2 {
            transactions.push(PlannedTx {
                what: format!("send the key {} for gas", money(ether(lacking))),
                call: Some(Call::payment(key, lacking)),
            });
        }
        transactions.push(vault.appointment(Some((key, until))));
    }
    let delivery = curator.submit(rpc, &venue.book, Vec::new(), transactions, &*setup.user)?;
    if let Delivery::Sent(_) = delivery {
        context.account(&vault.grant()?)?.grant().write(path)?;
    }
    Ok(delivery)
}
