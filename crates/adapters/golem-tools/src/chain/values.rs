//! What several tools take and give.

use golem_core::{Amount, Span, Token};
use golem_evm::{Address, BlockHeader, EventLog, Rpc, U256, parse_address};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ToolError, ToolErrorKind};

const MAX_MINUTES: u64 = 1_440;
const MAX_BLOCKS: u64 = 50_000;
/// The most items in a list of recent things.
pub(super) const MAX_ITEMS: usize = 50;

/// An address: 0x and 40 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub(super) struct AddressArg(pub(super) Address);

impl TryFrom<String> for AddressArg {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse_address(text.trim()).map(Self).map_err(|complaint| format!("it {complaint}"))
    }
}

impl From<AddressArg> for String {
    fn from(who: AddressArg) -> Self {
        who.0.to_string()
    }
}

impl From<Address> for AddressArg {
    fn from(address: Address) -> Self {
        Self(address)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Owner {
    pub(super) owner: AddressArg,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Named {
    /// A symbol such as USDC, or an address.
    pub(super) token: String,
}

/// An amount in whole tokens.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number, or a decimal in a string")]
pub(super) enum TokenAmount {
    Text(String),
    Number(f64),
}

impl TokenAmount {
    pub(super) fn of(&self, token: Token) -> Result<Amount, ToolError> {
        let text = match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        };
        match Amount::parse(&text, token) {
            Ok(amount) if amount.is_positive() => Ok(amount),
            Ok(_) => Err(ToolErrorKind::InvalidArguments.because("the amount must be above zero")),
            Err(error) => Err(ToolErrorKind::InvalidArguments.because(format!("the amount {error}"))),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Recent {
    /// How many minutes back to search; 60 by default.
    #[schemars(range(min = 1, max = MAX_MINUTES))]
    minutes: Option<u64>,
    /// How many of the latest blocks to search, in place of a time.
    #[schemars(range(min = 1, max = MAX_BLOCKS))]
    blocks: Option<u64>,
}

impl Recent {
    /// The first block to search.
    pub(super) fn start(&self, rpc: &Rpc, head: &BlockHeader) -> Result<u64, ToolError> {
        let invalid = |words: String| Err(ToolErrorKind::InvalidArguments.because(words));
        match (self.minutes, self.blocks) {
            (Some(_), Some(_)) => invalid("give minutes or blocks, and not both".into()),
            (None, Some(blocks @ 1..=MAX_BLOCKS)) => Ok((head.number + 1).saturating_sub(blocks)),
            (None, Some(_)) => invalid(format!("blocks must be from 1 to {MAX_BLOCKS}")),
            (Some(minutes), None) if !(1..=MAX_MINUTES).contains(&minutes) => {
                invalid(format!("minutes must be from 1 to {MAX_MINUTES}"))
            }
            (minutes, None) => {
                let span = Span::from_seconds(60 * minutes.unwrap_or(60) as i64);
                Ok(rpc.block_at(head.time - span + Span::from_seconds(1), head)?)
            }
        }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct TokenInfo {
    pub(super) address: AddressArg,
    pub(super) symbol: String,
    pub(super) decimals: u8,
    /// Whether it is in the address book. Otherwise its symbol is its own claim.
    pub(super) listed: bool,
}

impl TokenInfo {
    /// Smallest units as whole tokens, exactly.
    pub(super) fn exact(&self, units: U256) -> String {
        decimal(units, self.decimals)
    }

    pub(super) fn whole(&self, units: f64) -> f64 {
        units / 10f64.powi(self.decimals.into())
    }
}

pub(super) fn decimal(units: U256, decimals: u8) -> String {
    let digits = format!("{:0>1$}", units.to_string(), usize::from(decimals) + 1);
    let (whole, fraction) = digits.split_at(digits.len() - usize::from(decimals));
    format!("{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').into()
}

/// Where and when something happened.
#[derive(Serialize, JsonSchema)]
pub(super) struct EventPlace {
    time: String,
    transaction: String,
}

impl From<&EventLog> for EventPlace {
    fn from(log: &EventLog) -> Self {
        Self { time: log.time.to_string(), transaction: log.transaction.to_string() }
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Latest<T> {
    /// How many there were.
    count: usize,
    /// Up to 50, the newest first.
    latest: Vec<T>,
}

impl<T> FromIterator<T> for Latest<T> {
    fn from_iter<I: IntoIterator<Item = T>>(oldest_first: I) -> Self {
        let all = Vec::from_iter(oldest_first);
        Self { count: all.len(), latest: all.into_iter().rev().take(MAX_ITEMS).collect() }
    }
}

/// Fails unless each is a number above zero.
pub(super) fn positive(values: &[(&str, f64)]) -> Result<(), ToolError> {
    let wrong = values.iter().find(|(_, value)| !(1e-18..=1e18).contains(value));
    wrong.map_or(Ok(()), |(name, _)| {
        Err(ToolErrorKind::InvalidArguments.because(format!("{name} must be above zero, and at most 1e18")))
    })
}
