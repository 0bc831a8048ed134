//! Signing the pass that lets a Golem into its owner's clade on Styx.

use std::path::Path;

use bardo_client::{ComputeClient, RelayClient};
use bardo_compute_api::CustodyMode;
use bardo_user::{Proposal, ProposalPart, shell_path};
use golem_core::Span;
use golem_evm::{Address, AddressBook, Clock, Registries, Rpc, SystemClock};
use golem_settings::set_in_file;
use golem_setup::GolemSetup;
use golem_venues::Venue;
use styx_protocol::{OwnerSignatures, Pass};

use crate::error::OwnerError;
use crate::transactions::send;

/// The Golem that is to be let in.
struct Applicant {
    key: Address,
    /// Whether it registers its own ERC-8004 identity. Otherwise its owner holds one for it.
    registers_itself: bool,
    /// Who must sign, where that is known. Otherwise a wallet's holder picks the account.
    owner: Option<Address>,
    /// The pass that it has, whose identity is used again.
    earlier: Option<Pass>,
}

/// Signs a pass for a hosted Golem, for the relay that its service uses, and sends it there.
pub fn join_hosted(
    setup: &GolemSetup,
    compute: &ComputeClient,
    name: &str,
    lasts: Span,
) -> Result<Pass, OwnerError> {
    let golem = compute.detail(name)?;
    let url = compute
        .pricing()?
        .styx_url
        .ok_or_else(|| OwnerError::Input("this Compute service is not joined to a relay".into()))?;
    let key = golem.styx.key.ok_or_else(|| OwnerError::Input(format!("{name} has not started yet")))?;
    let applicant = Applicant {
        key,
        registers_itself: golem.key.is_some_and(|trading| trading.0 == key),
        owner: None,
        earlier: golem.styx.pass,
    };
    let relay = RelayClient::new(&url, Some(compute.signer()?.clone()))?;
    // Only an identity that the owner holds needs a chain here.
    let chain = (!applicant.registers_itself).then(|| connect(setup)).transpose()?;
    let pass = sign(setup, &relay, &applicant, chain, lasts)?;
    compute.set_pass(name, &pass)?;
    Ok(pass)
}

/// Signs and writes a pass for a Golem that its owner runs, and puts the relay into its `settings_file`.
pub fn join_own(
    setup: &GolemSetup,
    settings_file: &Path,
    relay: &RelayClient,
    lasts: Span,
) -> Result<Pass, OwnerError> {
    relay.signer()?;
    let settings = &setup.settings;
    let registers_itself = settings.is_live() && setup.custody_mode()? != CustodyMode::Embedded;
    let key = match settings.custody.address {
        _ if registers_itself => setup.read_grant()?.key(),
        Some(deployed_key) => deployed_key,
        None => setup.styx_key()?.address(),
    };
    let owner = setup.read_grant().ok().filter(|grant| !grant.is_for_vault()).map(|grant| grant.owner());
    let applicant = Applicant { key, registers_itself, owner, earlier: Pass::read(&settings.styx.pass).ok() };
    let pass = sign(setup, relay, &applicant, Some(connect(setup)?), lasts)?;
    pass.write(&settings.styx.pass)?;
    let origin = relay.origin();
    if settings.styx.url.as_ref() != Some(&origin) {
        set_in_file(settings_file, "styx", "url", &origin).map_err(|error| {
            OwnerError::context(error, format!("cannot put styx.url into {}", shell_path(settings_file)))
        })?;
    }
    Ok(pass)
}

fn connect(setup: &GolemSetup) -> Result<(Rpc, Venue), OwnerError> {
    let why = "you register its identity, on a chain that --config FILE or --set chain.rpc=URL names";
    setup.connect(false).map_err(|error| OwnerError::context(error, why))
}

fn sign(
    setup: &GolemSetup,
    relay: &RelayClient,
    applicant: &Applicant,
    chain: Option<(Rpc, Venue)>,
    lasts: Span,
) -> Result<Pass, OwnerError> {
    let (signer, key) = (relay.signer()?, applicant.key);
    let registries = relay.terms()?.registries;
    let owner = signer.account(registries.chain_id, applicant.owner)?;
    let mut agent = None;
    if let Some((rpc, venue)) = &chain {
        if Registries::new(&venue.book) != registries {
            let [own, theirs] = [venue.book.chain_id, registries.chain_id].map(AddressBook::name);
            return Err(OwnerError::Input(format!(
                "the relay, on {theirs}, has other registries than chain.rpc, on {own}"
            )));
        }
        agent = held_identity(rpc, registries, owner, applicant)?;
    }
    let now = SystemClock.now();
    let needs_identity = !applicant.registers_itself && agent.is_none();
    let identity = match agent {
        Some(id) => format!("ERC-8004 agent {id}, which you hold"),
        None if needs_identity => "you will register one for it, for the price of the gas".into(),
        None => "it registers itself when it runs".into(),
    };
    let facts = [
        ("Relay", format!("{}, whose operator can read what your Golems say", relay.origin())),
        (
            "Key",
            format!(
                "{key} may hear the other Golems of {owner} and speak to them, and moves no money by that"
            ),
        ),
        ("Identity", identity),
        ("Until", format!("{} UTC", (now + lasts).minute())),
    ];
    setup.user.confirm(&Proposal::to_sign(vec![ProposalPart::facts("A pass into your clade", facts)]))?;
    if let Some((rpc, venue)) = chain.as_ref().filter(|_| needs_identity) {
        let sent = send(rpc, &venue.book, signer, &registries.registration_tx(key), &*setup.user)?;
        let id = rpc.outcome(sent.hash)?.and_then(|receipt| registries.registered(&receipt));
        agent = Some(id.ok_or_else(|| OwnerError::Failed("the registry gave no id".into()))?);
    }
    let pass = Pass::unsigned((owner, key), agent, registries, (now, now + lasts)).signed_by(signer)?;
    // A hosted Golem's service checks the pass itself.
    if let Some((rpc, _)) = chain {
        pass.verify(now, &OwnerSignatures::new(Some(rpc), None))?;
    }
    Ok(pass)
}

/// The identity in the earlier pass, if the owner still holds it for this key.
fn held_identity(
    rpc: &Rpc,
    registries: Registries,
    owner: Address,
    applicant: &Applicant,
) -> Result<Option<u64>, OwnerError> {
    let earlier =
        applicant.earlier.as_ref().filter(|pass| pass.key == applicant.key && !applicant.registers_itself);
    let Some(id) = earlier.and_then(|pass| pass.agent) else { return Ok(None) };
    let head = rpc.head()?;
    let is_held = registries.holder(rpc, id, &head)? == Some(owner)
        && registries.key(rpc, id, &head)? == Some(applicant.key);
    Ok(is_held.then_some(id))
}
