//! A live Golem's keys, which are made on its machine and never leave it.

use std::sync::Arc;

use bardo_compute_api::CustodyMode;
use bardo_http::Method;
use golem_custody::{Account, Grant, Sponsor};
use golem_evm::{ChainError, LocalKey, Privy, PrivyKey, PrivyWallet, Signer};
use golem_runtime::Error;
use serde_json::Value;

use crate::Assignment;
use crate::machine::Machine;

const KEY: &str = "golem.key";
const PURSE: &str = "purse.key";

fn local(machine: &Machine, name: &str, is_encrypted: bool) -> Result<Option<LocalKey>, Error> {
    let (path, passphrase) = (machine.path(name), machine.state().passphrase.clone());
    if is_encrypted && passphrase.is_none() {
        return Ok(None);
    }
    if !path.exists() {
        LocalKey::random().write(&path, passphrase.as_ref().filter(|_| is_encrypted))?;
    }
    Ok(Some(LocalKey::read(&path, || {
        passphrase.ok_or_else(|| ChainError::Input("there is no passphrase".into()))
    })?))
}

/// The key that pays for hosting. It is apart from the one that trades, whose every nonce is in the journal.
pub(crate) fn purse(machine: &Machine) -> Result<LocalKey, Error> {
    plain(machine, PURSE)
}

pub(crate) fn plain(machine: &Machine, name: &str) -> Result<LocalKey, Error> {
    Ok(local(machine, name, false)?.expect("a plain key needs no passphrase"))
}

/// The key that trades, or `None` until the control plane has sent what it needs. Its public half is reported.
pub(crate) fn signer(machine: &Arc<Machine>, golem: &Assignment) -> Result<Option<Signer>, Error> {
    let purse = purse(machine)?.address();
    let Some(privy) = &golem.privy else {
        let key = local(machine, KEY, golem.custody == Some(CustodyMode::LocalKey))?;
        machine.announce(|state| {
            (state.report.key, state.report.purse) = (key.as_ref().map(LocalKey::address), Some(purse))
        });
        return Ok(key.map(Signer::Local));
    };
    let key = PrivyKey::read_or_make(&machine.path(KEY))?;
    machine
        .announce(|state| (state.report.privy_key, state.report.purse) = (Some(key.public()), Some(purse)));
    let Some((id, address)) = &privy.wallet else { return Ok(None) };
    let own = machine.clone();
    let relay = move |request: &Value| {
        let answer = own
            .control_plane
            .ask(|site| site.json(Method::POST, "/v1/agent/sign", request))
            .map_err(|error| error.to_string())?;
        serde_json::from_value(answer.json)
            .map_err(|_| "the control plane's answer has the wrong form".to_owned())
    };
    let app = Privy::relayed(&privy.url.clone().into(), &privy.app_id, relay)?;
    Ok(Some(Signer::Privy(Box::new((app, PrivyWallet::new(id, *address, key)?)))))
}

/// Empties the keys, which are about to be destroyed. The control plane does that for a Privy wallet.
pub(crate) fn give_back(machine: &Arc<Machine>, golem: &Assignment) -> Result<(), Error> {
    let Some(grant) = &golem.grant else { return Ok(()) };
    let (rpc, venue) = golem.connect()?;
    let empty = |grant: &Value, key: Signer, sponsor| {
        let account = Account::new(venue.clone(), Grant::from_json(grant.clone())?)?;
        account.return_funds(&rpc, &key, sponsor, |tx, hash| {
            machine.log("done", &format!("{}, in {hash}", tx.what))
        })
    };
    // Where there is a sponsor, all of the purse's ether is theirs.
    let all = golem.sponsor.map(|sponsor| Sponsor { wei: u64::MAX, ..sponsor });
    let purse = golem
        .allowance
        .as_ref()
        .map(|allowance| Ok::<_, Error>(empty(&allowance.grant, Signer::Local(purse(machine)?), all)?));
    if golem.privy.is_none() {
        signer(machine, golem)?.map(|key| empty(grant, key, golem.sponsor)).transpose()?;
    }
    purse.unwrap_or(Ok(()))
}
