//! Prices, and the two things that can be bought: a Golem, and more time for one.

use std::collections::BTreeMap;

use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::golem::{CustodyMode, HostedStatus};
use crate::own::ModelProvider;

/// A size of machine, and its price.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Tier)]
pub struct TierOffer {
    /// What a purchase calls it.
    pub name: String,
    /// In USDC.
    #[schema(value_type = String)]
    pub price_per_hour: Untrusted,
    /// The hourly price in millionths of a USDC.
    pub micro_usdc_per_hour: u64,
    /// Its shared processors.
    pub cpus: u32,
    /// Its memory.
    pub memory_mb: u32,
}

/// An archetype that comes with Bardo.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ArchetypeOffer {
    /// What a purchase calls it.
    pub name: String,
    /// Who its model is told that it is.
    pub about: String,
}

/// Prices, and what is on offer.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Pricing {
    /// The sizes of machine.
    pub tiers: Vec<TierOffer>,
    /// The fewest hours that one payment buys.
    pub min_hours: u64,
    /// The most hours that one payment buys.
    pub max_hours: u64,
    /// Where machines can run.
    pub regions: Vec<String>,
    /// The chain, as a CAIP-2 id.
    #[schema(value_type = String)]
    pub network: Untrusted,
    /// The address of USDC.
    pub asset: String,
    /// The address of the treasury.
    pub pay_to: String,
    /// The kinds of custody on offer.
    #[schema(value_type = Vec<String>)]
    pub custody: Vec<CustodyMode>,
    /// The length of a bar, unless a purchase names another.
    pub tick: String,
    /// Whether it has any source of prices to warm a Golem up on.
    pub has_history: bool,
    /// The ether that a live Golem's key is given.
    pub sponsored_gas: String,
    /// The relay that a Golem joins once it has a pass.
    pub styx_url: Option<String>,
    /// The gateway of a Golem that is bought with a model.
    #[schema(value_type = Option<String>)]
    pub gateway_url: Option<Untrusted>,
    /// The archetypes that need no file, the default first.
    #[serde(default)]
    pub archetypes: Vec<ArchetypeOffer>,
    /// Where an owner's own model may be.
    #[serde(default)]
    pub model_providers: Vec<ModelProvider>,
}

/// A Golem to buy.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Purchase)]
pub struct PurchaseRequest {
    /// The text of a STRATEGY.md, up to 128 kB.
    pub strategy: String,
    /// Settings to lay over the strategy, such as `params.fast`.
    #[serde(default)]
    pub set: BTreeMap<String, String>,
    /// `micro`, `small` (the default), `medium` or `large`.
    pub tier: Option<String>,
    /// How many hours to pay for.
    #[schema(minimum = 1, maximum = 720)]
    pub hours: u64,
    /// `account`, which any wallet can give, or `delegation`, `local_key` or `embedded`. Without it,
    /// the Golem trades on paper.
    #[schema(value_type = Option<String>)]
    pub custody: Option<CustodyMode>,
    /// Without it, any that has room.
    pub region: Option<String>,
    /// The length of a bar, such as `1h`. Without it, the service's usual one, or the shortest after that at which
    /// history can fill the strategy's windows.
    pub tick: Option<String>,
    /// A Golem of the payer's, whose last snapshot this one inherits from.
    pub parent: Option<String>,
    /// Whether it is to ask the operator's model. What that uses beyond the tier's allowance is billed by the gateway.
    #[serde(default)]
    pub model: bool,
    /// The name of its archetype: one that comes with Bardo, or one of `archetypes`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archetype: Option<String>,
    /// The buyer's own archetypes, each as the text of its TOML file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub archetypes: BTreeMap<String, String>,
    /// Buys it even if there is too little history to fill its windows, provided that they fill within the paid time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cold_start: bool,
}

/// A Golem that has been bought.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Bought)]
pub struct PurchaseReply {
    /// Its name.
    pub name: String,
    /// `provisioning`, or `paying` if the chain has not settled the payment yet.
    #[schema(value_type = String)]
    pub status: HostedStatus,
    /// How long it will live from its first heartbeat.
    pub ttl_seconds: u64,
    /// The payment's id.
    pub payment: String,
}

/// More time for a Golem.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Extension)]
pub struct ExtensionRequest {
    /// How many hours to add.
    #[schema(minimum = 1, maximum = 720)]
    pub hours: u64,
}

/// Time that has been bought.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Extended)]
pub struct ExtensionReply {
    /// The Golem's name.
    pub name: String,
    /// Null in a 202.
    #[schema(value_type = Option<String>)]
    pub expires_at: Option<Timestamp>,
    /// The time that was added.
    pub added_seconds: u64,
    /// The payment's id.
    pub payment: String,
}
