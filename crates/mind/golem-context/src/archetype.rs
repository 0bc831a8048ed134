//! One archetype, as its TOML file gives it.

use std::collections::BTreeSet;

use golem_core::Untrusted;
use golem_safety::Limits;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::ModelTier;

const MAX_PERSONA: usize = 600;
const MAX_DELEGATES: usize = 8;
const MAX_CALLS: u32 = 12;

/// A category of tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    /// Prices, pools, and the scores of its forecasts and rules.
    Data,
    /// Searching its Grimoire, and adding notes to it.
    Memory,
    /// Running threats against its position.
    Safety,
    /// Trying parameters within the owner's ranges.
    SelfImprovement,
    /// Cutting exposure, once its advice has earned that.
    Trading,
    /// ERC-8004 identities, and audit anchors.
    Identity,
    /// Ranges and positions in pools.
    Lp,
    /// A lender's rates, and loans.
    Lending,
    /// Vaults and their depositors.
    Vault,
    /// What a watch has found, and the shape of a market.
    Intelligence,
}

/// A set of categories of tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// Reading alone.
    #[default]
    Data,
    /// Watching and remembering.
    Observatory,
    /// Remembering and improving.
    Learning,
    /// Trading with care.
    Trader,
    /// The same with liquidity.
    Lp,
    /// Managing a vault.
    Vault,
    /// Everything.
    Full,
}

impl Profile {
    /// Its categories.
    pub fn permissions(self) -> &'static [Permission] {
        use Permission::{
            Data, Identity, Intelligence, Lending, Lp, Memory, Safety, SelfImprovement, Trading, Vault,
        };
        match self {
            Self::Data => &[Data, Identity],
            Self::Observatory => &[Data, Identity, Intelligence, Memory],
            Self::Learning => &[Data, Memory, SelfImprovement],
            Self::Trader => &[Data, Trading, Safety],
            Self::Lp => &[Data, Trading, Safety, Lp],
            Self::Vault => &[Data, Vault, Safety],
            Self::Full => {
                &[Data, Memory, Safety, SelfImprovement, Trading, Identity, Lp, Lending, Vault, Intelligence]
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    persona: String,
    profile: Profile,
    permissions: Vec<Permission>,
    tier: Option<ModelTier>,
    delegates: Vec<String>,
    limits: FileLimits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FileLimits {
    #[serde(deserialize_with = "share")]
    max_position: Option<f64>,
    #[serde(deserialize_with = "share")]
    max_drawdown: Option<f64>,
    #[serde(deserialize_with = "share")]
    max_daily_loss: Option<f64>,
    max_calls: Option<u32>,
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let share = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse::<f64>().ok().map(|percent| percent / 100.0),
            None => text.trim().parse().ok(),
        },
        other => other.as_float().or(other.as_integer().map(|whole| whole as f64)),
    };
    let share = share.filter(|share| (0.0..=1.0).contains(share));
    share
        .map(Some)
        .ok_or_else(|| de::Error::custom("this is not a share from 0% to 100%; write it like \"25%\""))
}

/// A preset for how a Golem thinks. It can tighten the owner's limits, and never loosen them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Archetype {
    /// Its file's name, without `.toml`.
    pub name: Untrusted,
    /// Who the model is told that it is.
    pub persona: Untrusted,
    /// The highest tier that it uses.
    pub tier: ModelTier,
    /// Those that it may put a question to.
    pub delegates: Vec<Untrusted>,
    /// Its limits on position and loss.
    pub limits: Limits,
    /// The most calls that one tick may lead to, its delegates' included.
    pub max_calls: u32,
    pub(crate) permissions: BTreeSet<Permission>,
}

impl Archetype {
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self, String> {
        let shown = Untrusted::excerpt(name);
        let file: File = toml::from_str(text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            format!("{shown}.toml, line {line}: {}", Untrusted::new(error.message()))
        })?;
        let (given, max_calls) = (&file.limits, file.limits.max_calls.unwrap_or(4));
        let faults = [
            (text.trim().is_empty(), "it is empty".into()),
            (
                file.persona.chars().count() > MAX_PERSONA,
                format!("persona may have {MAX_PERSONA} characters"),
            ),
            (file.delegates.len() > MAX_DELEGATES, format!("it may have {MAX_DELEGATES} delegates")),
            (
                !(1..=MAX_CALLS).contains(&max_calls),
                format!("limits.max_calls must be from 1 to {MAX_CALLS}"),
            ),
            (
                [given.max_drawdown, given.max_daily_loss].contains(&Some(0.0)),
                "a loss limit must be above 0%".into(),
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(is_wrong, _)| *is_wrong) {
            return Err(format!("{shown}.toml: {fault}"));
        }
        let mut limits = Limits::default();
        (limits.max_position, limits.max_drawdown, limits.max_daily_loss) =
            (given.max_position, given.max_drawdown, given.max_daily_loss);
        Ok(Self {
            name: Untrusted::new(name),
            persona: Untrusted::new(file.persona.trim()),
            tier: file.tier.unwrap_or(ModelTier::T1),
            delegates: file
                .delegates
                .iter()
                .map(|name| Untrusted::new(name.trim_end_matches(".toml")))
                .collect(),
            limits,
            max_calls,
            permissions: file.profile.permissions().iter().copied().chain(file.permissions).collect(),
        })
    }

    /// Whether it has a category of tools.
    pub fn may(&self, permission: Permission) -> bool {
        self.permissions.contains(&permission)
    }
}
