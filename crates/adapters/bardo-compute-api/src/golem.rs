//! What the service shows of a hosted Golem.

use std::fmt;

use alloy_primitives::Address;
use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use styx_protocol::Pass;
use utoipa::ToSchema;

use crate::address::ChecksumAddress;
use crate::payment::PaymentReceipt;
use crate::step::ProvisionStep;

/// Checks a hosted Golem's name strictly, since it goes into URLs and file names. The error reads after the name.
pub fn parse_hosted_name(text: &str) -> Result<String, String> {
    let is_name = text.strip_prefix("golem-").is_some_and(|rest| {
        (14..=40).contains(&rest.len())
            && rest.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    });
    let complaint = "is not the name of a hosted Golem; `bardo list` shows yours. This takes no folder, and the name comes first";
    if is_name { Ok(text.into()) } else { Err(complaint.into()) }
}

/// Where a live Golem's tokens and its key are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CustodyMode {
    /// The tokens are in the owner's trading account, which any wallet can work, and the key is in a private file.
    Account,
    /// The tokens stay in the owner's own smart account, and the key is in a private file.
    Delegation,
    /// The same, with the key in an encrypted keystore.
    LocalKey,
    /// The tokens are in the owner's trading account, and the key is in a Privy wallet.
    Embedded,
}

impl CustodyMode {
    /// Whether a new grant is from the owner's trading account, and so needs no signature.
    pub fn has_account(self) -> bool {
        matches!(self, Self::Account | Self::Embedded)
    }
}

impl fmt::Display for CustodyMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Where a hosted Golem is in its life cycle. The last four are final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Status)]
pub enum HostedStatus {
    /// Its payment has not settled yet.
    Paying,
    /// It is paid for, and is being started.
    Provisioning,
    /// Its heartbeat runs.
    Ready,
    /// It has died, and its machine waits for its owner to start an heir.
    Dead,
    /// It is settling, and its machine is about to go.
    Ending,
    /// Its paid time ran out.
    Expired,
    /// Its owner or the operator ended it.
    Destroyed,
    /// It never started, and what was paid is refunded.
    Failed,
    /// Its machine broke for good, and the time that was left is refunded.
    Lost,
}

impl HostedStatus {
    /// Whether the status can no longer change.
    pub fn is_final(self) -> bool {
        self > Self::Ending
    }
}

impl fmt::Display for HostedStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What anyone may know of a Golem.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Public)]
pub struct HostedSummary {
    /// Its name.
    #[schema(value_type = String)]
    pub name: Untrusted,
    /// Where it is in its life cycle.
    pub status: HostedStatus,
    /// The size of its machine.
    #[schema(value_type = String)]
    pub tier: Untrusted,
    /// Where its machine runs.
    #[schema(value_type = String)]
    pub region: Untrusted,
    /// Null until its first heartbeat, when its paid time starts.
    #[schema(value_type = Option<String>)]
    pub expires_at: Option<Timestamp>,
    /// Its heartbeats so far.
    pub ticks: i64,
    /// When its machine last said that it runs.
    #[schema(value_type = Option<String>)]
    pub seen_at: Option<Timestamp>,
    /// The whole hours that can be added before its hosting outlasts its grant, with which a live Golem ends. Below
    /// zero, it does already. Null if it has no grant.
    #[serde(default)]
    pub extendable_hours: Option<i64>,
}

/// A tool of a Golem's public endpoint. It only reads, and takes no arguments.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Tool)]
pub struct EndpointTool {
    /// Its name.
    #[schema(value_type = String)]
    pub name: Untrusted,
    /// What it returns.
    #[schema(value_type = String)]
    pub description: Untrusted,
    /// Whether anyone may call it. No such tool shows an amount, an address, or any of the owner's text.
    pub is_public: bool,
}

/// A Golem's own URL, and what can be called there.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Endpoint)]
pub struct PublicEndpoint {
    /// Each tool is at `URL/tools/NAME`.
    #[schema(value_type = String)]
    pub url: Untrusted,
    /// Its tools.
    pub tools: Vec<EndpointTool>,
}

/// A Golem in a list.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Listed)]
pub struct ListedGolem {
    /// What anyone may know of it.
    #[serde(flatten)]
    pub public: HostedSummary,
    /// Null unless its owner has opened it.
    pub endpoint: Option<PublicEndpoint>,
    /// For its owner alone: how the Golem on the machine stands, once it has reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
}

/// How a Golem stands, in brief.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Standing {
    /// Whether it has a position that no stop can sell now.
    #[serde(rename = "unguarded")]
    pub is_unguarded: bool,
    /// Its phase, or in a few words what keeps it from trading.
    #[schema(value_type = String)]
    pub condition: Untrusted,
    /// Its gravest concern, with any command to type, or that there is none.
    #[schema(value_type = String)]
    pub verdict: Untrusted,
}

/// Up to 200 Golems, in order of name.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Page)]
pub struct GolemPage {
    /// The Golems.
    pub golems: Vec<ListedGolem>,
    /// What to give as `after` for more, or null at the end.
    pub next: Option<String>,
}

/// A hosted Golem's credentials for Styx.
#[derive(Clone, Serialize, Deserialize)]
pub struct StyxAccess {
    /// The key that it signs its messages with, once its machine has made one.
    pub key: Option<Address>,
    /// The pass that its owner has given it.
    pub pass: Option<Pass>,
}

/// What its owner may know of a Golem.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Detail)]
pub struct GolemDetail {
    /// What anyone may know of it.
    #[serde(flatten)]
    pub public: HostedSummary,
    /// The account that bought it.
    #[schema(value_type = String)]
    pub owner: ChecksumAddress,
    /// Null unless its owner has opened it.
    pub endpoint: Option<PublicEndpoint>,
    /// The length of a bar.
    #[schema(value_type = String)]
    pub tick: Untrusted,
    /// Null if it trades on paper.
    #[schema(value_type = Option<String>)]
    pub custody: Option<CustodyMode>,
    /// The Golem that it inherited from.
    pub parent: Option<String>,
    /// The address to grant to, once its machine has made it.
    #[schema(value_type = Option<String>)]
    pub key: Option<ChecksumAddress>,
    /// The address from which it pays to extend itself.
    #[schema(value_type = Option<String>)]
    pub purse: Option<ChecksumAddress>,
    /// Whether its owner has given it a grant.
    pub has_grant: bool,
    /// When that grant ends.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub grant_ends: Option<Timestamp>,
    /// The seconds of hosting that are paid for and not used yet.
    #[serde(default)]
    pub seconds_left: Option<i64>,
    /// What would become of its position if its hosting ended now, in words. Null once it has ended.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub ending: Option<Untrusted>,
    /// Whether it may ask the operator's model.
    pub has_model: bool,
    /// The name of its archetype.
    #[serde(default)]
    #[schema(value_type = String)]
    pub archetype: Untrusted,
    /// Its owner's own model, in words that hold no key.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub own_model: Option<Untrusted>,
    /// Where it sends its alerts, in words that hold no secret.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub alerts: Option<Untrusted>,
    /// The `key` that it uses on Styx, and the `pass` that it has been given.
    #[schema(value_type = Object)]
    pub styx: StyxAccess,
    /// The id of its provisioning.
    pub session: String,
    /// The step of provisioning that it has come to, or null when all are over.
    #[schema(value_type = Option<String>)]
    pub step: Option<ProvisionStep>,
    /// Why it has ended, or cannot run.
    #[schema(value_type = Option<String>)]
    pub reason: Option<Untrusted>,
    /// Whether its machine has stopped reporting.
    pub is_silent: bool,
    /// When its last snapshot was taken.
    #[schema(value_type = Option<String>)]
    pub snapshot_at: Option<Timestamp>,
    /// What `bardo status --json` prints for a Golem in a folder, as of its machine's last report.
    #[schema(value_type = Option<Object>)]
    pub golem: Option<Value>,
    /// The last 200, newest first.
    pub payments: Vec<PaymentReceipt>,
}

/// A Golem that has been given a new strategy.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RevisedGolem {
    /// The Golem.
    #[serde(flatten)]
    pub detail: GolemDetail,
    /// What to tell its owner, such as that a setting is overridden. It may have several lines.
    #[serde(default)]
    pub message: String,
}

/// What screens draw of a Golem.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Picture)]
pub struct SceneReply {
    /// What anyone may know of it.
    #[serde(flatten)]
    pub public: HostedSummary,
    /// It changes with the scene, and is 0 until its machine has sent one.
    pub tag: u32,
    /// Null if the caller has it already. It states its own version, which a client checks before it reads the rest.
    #[schema(value_type = Option<Object>)]
    pub scene: Option<Value>,
}
