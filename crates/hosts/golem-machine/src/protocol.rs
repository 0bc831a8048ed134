//! What a control plane and a machine tell each other. Every field has a default, since the two may differ in version.

use std::collections::BTreeMap;

use bardo_compute_api::CustodyMode;
use golem_context::Roster;
use golem_core::{Span, Timestamp};
use golem_custody::Sponsor;
use golem_defi::Override;
use golem_evm::{Address, usdc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Lease;
use crate::own_services::OwnServices;

/// How to reach the chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChainAccess {
    /// Its id.
    pub id: u64,
    /// Its endpoints.
    pub rpc: Vec<String>,
    /// Its address book.
    pub addresses: BTreeMap<String, Address>,
    /// The blocks before a transaction is booked.
    pub confirmations: u64,
}

/// A Privy app, without its secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PrivyAccess {
    /// Its API, which requests are signed for.
    pub url: String,
    /// Its id.
    pub app_id: String,
    /// The id and address of the Golem's wallet, once it has one.
    pub wallet: Option<(String, Address)>,
}

/// What a Golem may spend on extending itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SpendingAllowance {
    /// The owner's grant to its purse.
    pub grant: Value,
    /// The most in a day, in millionths of a dollar.
    pub daily: u64,
}

/// All that a machine is to do, as it stands now.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    /// The Golem's name.
    pub name: String,
    /// All the seconds that have been paid for.
    pub seconds: u64,
    /// What an hour costs, in millionths of a dollar.
    pub hourly_price: u64,
    /// How long a paid hour lasts. Only a test chain shortens it.
    pub hour: Span,
    /// The length of a bar.
    pub tick: Span,
    /// Its chain.
    pub chain: ChainAccess,
    /// `None` on paper.
    pub custody: Option<CustodyMode>,
    /// For a keystore. It is never written to the machine's disk.
    pub passphrase: Option<String>,
    /// For embedded custody.
    pub privy: Option<PrivyAccess>,
    /// The owner's grant.
    pub grant: Option<Value>,
    /// `None` if it may not extend itself.
    pub allowance: Option<SpendingAllowance>,
    /// The origin of the operator's Styx relay.
    pub styx: Option<String>,
    /// Its owner's pass for that.
    pub pass: Option<Value>,
    /// The operator's gateway and its token there, if it was bought with a model.
    pub gateway: Option<(String, String)>,
    /// Its archetype and that one's delegates. `None` is the default.
    pub roster: Option<Roster>,
    /// Its owner's own model and receivers. They are never written to the machine's disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_services: Option<OwnServices>,
    /// Whether there are any, so that a machine that starts again knows to wait a moment for them.
    pub has_own_services: bool,
    /// Who gave its keys their gas.
    pub sponsor: Option<Sponsor>,
    /// Its strategy, once it is to start.
    pub strategy: Option<String>,
    /// The owner's settings to lay over it.
    pub set: BTreeMap<String, String>,
    /// Whether there are prices to warm up on.
    pub has_history: bool,
    /// Whether there is a snapshot to inherit from.
    pub has_parent: bool,
    /// How often to take a snapshot.
    pub snapshot_every: Span,
    /// The owner's requests that have no answer yet, by rising number.
    pub commands: Vec<(u64, String)>,
    /// Whether to close the lease now.
    pub ending: bool,
    /// Whether that is because its owner or the operator has destroyed it.
    pub is_destroyed: bool,
    /// The control plane's own record of the Golem, with a MAC. The machine sends it back if the control plane is
    /// restored.
    #[serde(rename = "deed")]
    pub recovery_record: String,
    /// The SSH authority whose certificates let its owner in.
    pub ssh_authority: String,
    /// The ids under which its owner is waiting to come in. They are not stored.
    pub calls: Vec<String>,
}

/// The control plane's answer to a machine that asks for its assignment.
#[derive(Serialize, Deserialize)]
pub struct TaggedAssignment {
    /// It changes when the assignment does. The machine sends it back, and is answered only once it is out of date.
    pub tag: String,
    /// `None` for a machine that waits in the warm pool.
    pub golem: Option<Assignment>,
}

/// A command that asks whether the Golem would take a new strategy. It changes nothing.
#[derive(Serialize, Deserialize)]
pub struct EditCheck {
    /// The strategy's text.
    pub edit: String,
}

impl EditCheck {
    /// What a machine answers to a command that is newer than it is.
    pub const UNKNOWN: &str = "this machine does not know that command";
}

/// What a machine sends to a control plane that has been restored from a backup.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecoveryClaim {
    /// The last assignment that it took, if it has a Golem.
    #[serde(rename = "orders")]
    pub assignment: Option<Assignment>,
    /// How it stands.
    pub report: MachineReport,
}

impl RecoveryClaim {
    /// The `error` with which a control plane asks for one.
    pub const WANTED: &str = "claim_wanted";
}

/// An owner's settings, and then those that hosting lays over a strategy. Its price counts against the result, and paid time takes the place
/// of `life.credit`.
pub fn overrides(own: &BTreeMap<String, String>, hourly_price: u64) -> Vec<Override> {
    let price = usdc(hourly_price.into()).to_string();
    let hosting = [("life.tier", "none"), ("life.hosting", &price), ("life.credit", "1000000000")];
    own.iter()
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .chain(hosting)
        .map(|(key, value)| Override::new(key, value))
        .collect()
}

/// How far a machine has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MachineStage {
    /// No Golem is running.
    #[default]
    Waiting,
    /// One is.
    Running,
    /// It is dead, and its owner may start an heir.
    Dead,
    /// Nothing on the machine is needed any more.
    Finished,
}

/// How a machine stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineReport {
    /// How far it has come.
    pub stage: MachineStage,
    /// Why its Golem cannot run.
    pub trouble: Option<String>,
    /// Whether trying again cannot mend that.
    pub is_hopeless: bool,
    /// The address of its key.
    pub key: Option<Address>,
    /// The public key with which it will ask Privy to sign.
    pub privy_key: Option<String>,
    /// The address from which it pays for itself.
    pub purse: Option<Address>,
    /// The address with which it speaks on Styx.
    pub styx_key: Option<Address>,
    /// Its SSH server's public key.
    pub host_key: Option<String>,
    /// The seconds that its lease has taken.
    pub seconds: u64,
    /// The seconds since its first heartbeat.
    pub age: Option<u64>,
    /// Whether its lease is closed.
    pub closed: bool,
    /// Its heartbeats so far.
    pub ticks: u64,
    /// What `bardo status --json` would print.
    pub status: Value,
    /// What its screens show, if that is news.
    pub scene: Option<Value>,
    /// The latest testament, if that is news.
    pub testament: Option<String>,
    /// What came of the latest commands.
    pub answers: Vec<(u64, Result<String, String>)>,
    /// New lines of its log, each under a rising time in Unix microseconds.
    pub log: Vec<(i64, String)>,
}

impl MachineReport {
    /// Fills in what a lease says.
    pub fn with(mut self, lease: &Lease, now: Timestamp) -> Self {
        (self.seconds, self.age, self.closed) = (lease.seconds(), lease.age(now), lease.is_closed());
        self
    }
}
