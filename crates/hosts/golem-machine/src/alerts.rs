//! A hosted Golem's alerts: those in its journal, and what only its machine knows.

use std::path::Path;
use std::sync::Arc;
use std::thread::{JoinHandle, sleep, spawn};

use bardo_user::{Declined, Proposal, User};
use golem_alerts::{Alert, Receiver};
use golem_core::Secret;
use golem_setup::Outbox;

use crate::machine::{GOLEM, Machine};
use crate::support::now;

/// How often an alert that is in no journal is tried. The waits between add up to about an hour.
const TRIES: usize = 64;

/// Nobody is at a machine, so what is said goes to its log.
struct MachineLog(Arc<Machine>);

impl User for MachineLog {
    fn note(&self, message: &str) {
        self.0.log("note", message);
    }

    fn warn(&self, message: &str) {
        self.0.log("note", message);
    }

    fn transaction_mined(&self, description: &str, hash: &str) {
        self.note(&format!("done: {description}, in {hash}"));
    }

    fn passphrase(&self, _: &Path) -> Option<Secret> {
        None
    }

    fn confirm(&self, proposal: &Proposal) -> Result<(), Declined> {
        Err(Declined::NobodyToAsk(proposal.if_declined))
    }
}

/// The control plane has checked each of them.
fn receivers(machine: &Machine) -> Vec<Receiver> {
    let own = machine.state().own_services.clone().unwrap_or_default();
    own.alerts.receivers().flatten().collect()
}

pub(crate) fn outbox(machine: &Arc<Machine>, name: &str) -> Outbox {
    Outbox::named(&machine.path(GOLEM), name.into(), Arc::new(MachineLog(machine.clone())))
}

/// Logs something that the journal does not hold, and sends it. Returns the threads that do.
pub(crate) fn tell(machine: &Machine, kind: &'static str, text: &str) -> Vec<JoinHandle<()>> {
    machine.log("alert", text);
    let name = machine.state().saved.golem.as_ref().map(|golem| golem.name.clone()).unwrap_or_default();
    let send = |receiver: Receiver| {
        let (alert, mut tries) = (Alert::new(&name, kind, now(), text), 0..TRIES);
        let wait = move |pause| tries.next().inspect(|_| sleep(pause)).is_some();
        spawn(move || _ = receiver.deliver(&alert, &|_| (), wait))
    };
    receivers(machine).into_iter().map(send).collect()
}
