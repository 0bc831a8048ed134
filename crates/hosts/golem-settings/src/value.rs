//! Reading one value from its text. Each complaint reads after the setting's key.
//!
//! The `parse_` functions also read flags. The others are for `#[serde(deserialize_with)]`, and return anything that
//! the value converts into, so that one serves both a `T` and an `Option<T>`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bardo_compute_api::{CustodyMode, parse_hosted_name};
use golem_coordination::Layer;
use golem_core::{Amount, Secret, Span, Untrusted};
use golem_evm::{Address, LocalKey, ether, parse_address, usdc};
use golem_inference::{Effort, Preset};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const MAX_ENDPOINTS: usize = 8;

/// Whether real money is traded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TradingMode {
    /// Fills are simulated.
    #[default]
    Paper,
    /// Orders are sent to the chain.
    Live,
}

/// Which Uniswap the main pool is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UniswapVersion {
    /// Uniswap V3.
    V3,
    /// Uniswap V4.
    V4,
}

/// The text, or for `$NAME` that environment variable.
pub fn resolve_variable(text: &str) -> Result<String, String> {
    let Some(name) = text.strip_prefix('$') else { return Ok(text.into()) };
    std::env::var(name).map_err(|_| {
        format!("names the environment variable `{}`, which is not set", Untrusted::excerpt(name))
    })
}

/// Reads a URL or `$NAME`. A URL may hold a key, so the complaint never quotes it.
pub fn parse_url(text: &str) -> Result<Secret, String> {
    let url = resolve_variable(text)?;
    let is_url = ["http://", "https://"].iter().any(|scheme| url.trim().starts_with(scheme));
    if is_url { Ok(url.into()) } else { Err("must be a URL that starts with https:// or http://".into()) }
}

/// Checks that some text is a URL or `$NAME`, whether or not that is set.
pub fn check_url(text: &str) -> Result<(), String> {
    if text.trim().starts_with('$') { Ok(()) } else { parse_url(text).map(drop) }
}

/// Reads the id of a Telegram chat. A token may be given here by mistake, so the complaint never quotes it.
pub fn parse_chat(text: &str) -> Result<i64, String> {
    text.trim()
        .parse()
        .map_err(|_| "must be a number: your user id, or a group's, which is below zero".into())
}

/// Reads a wait such as `250ms` or `2s`.
pub fn parse_pace(text: &str) -> Result<Duration, String> {
    let wait = text.parse::<jiff::SignedDuration>().ok().and_then(|wait| Duration::try_from(wait).ok());
    wait.ok_or_else(|| "is not a length of time; write it like 250ms or 2s".into())
}

/// Reads `account`, `delegation`, `local_key` or `embedded`.
pub fn parse_custody(text: &str) -> Result<CustodyMode, String> {
    match keyword(text).as_str() {
        "account" => Ok(CustodyMode::Account),
        "delegation" => Ok(CustodyMode::Delegation),
        "localkey" => Ok(CustodyMode::LocalKey),
        "embedded" => Ok(CustodyMode::Embedded),
        _ => Err("must be account, delegation, local_key or embedded".into()),
    }
}

/// Reads an amount of USDC.
pub fn parse_dollars(text: &str) -> Result<Amount, String> {
    Amount::parse(text, usdc(0).token()).map_err(|error| format!("it {error}"))
}

/// Reads an amount of ether.
pub fn parse_ether(text: &str) -> Result<Amount, String> {
    Amount::parse(text, ether(0).token()).map_err(|error| format!("it {error}"))
}

/// A word without its case, hyphens or underscores.
fn keyword(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', '_'], "")
}

fn is_none(text: &str) -> bool {
    ["", "none"].contains(&text.trim().to_lowercase().as_str())
}

/// The items of a list, which has spaces or commas between them.
pub(crate) fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',']).filter(|item| !item.is_empty())
}

/// Reads a value that may be a secret.
pub(crate) fn unquoted<'de, D: Deserializer<'de>, T, U: From<T>>(
    from: D,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<U, D::Error> {
    parse(&String::deserialize(from)?).map(U::from).map_err(Error::custom)
}

/// Reads a value that is safe to repeat in the complaint.
fn quoted<'de, D: Deserializer<'de>, T, U: From<T>>(
    from: D,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<U, D::Error> {
    unquoted(from, |text| {
        parse(text).map_err(|complaint| format!("= `{}` {complaint}", Untrusted::excerpt(text)))
    })
}

macro_rules! readers {
    ($($(#[$doc:meta])* $name:ident -> $value:ty: $read:ident($parse:expr);)*) => {$(
        $(#[$doc])*
        pub(crate) fn $name<'de, D: Deserializer<'de>, T: From<$value>>(from: D) -> Result<T, D::Error> {
            $read::<D, $value, T>(from, $parse)
        }
    )*};
}

readers! {
    seed -> u64: quoted(|text| text.parse().map_err(|_| "is not a whole number of zero or more".into()));
    flag -> bool: quoted(|text| keyword(text).parse().map_err(|_| "must be true or false".into()));
    pace -> Duration: quoted(parse_pace);
    mode -> TradingMode: quoted(parse_mode);
    custody -> CustodyMode: quoted(parse_custody);
    uniswap -> UniswapVersion: quoted(parse_uniswap);
    pool_fee -> u64: quoted(parse_pool_fee);
    hosted_name -> String: quoted(parse_hosted_name);
    address -> Address: unquoted(parse_address);
    url -> Secret: unquoted(parse_url);
    url_as_written -> Secret: unquoted(|text| check_url(text).map(|()| text.trim().to_owned().into()));
    chat -> i64: unquoted(parse_chat);
    urls -> Vec<Secret>: unquoted(parse_urls);
    secret -> Secret: unquoted(|text| Ok(text.to_owned().into()));
    key_file -> PathBuf: unquoted(parse_key_file);
    /// An empty value clears a path that an earlier entry set.
    optional_path -> Option<PathBuf>: unquoted(|text| Ok((!text.is_empty()).then(|| text.into())));
    relay -> Option<String>: unquoted(parse_relay);
    layer -> Layer: unquoted(parse_layer);
    optional_span -> Option<Span>: unquoted(parse_optional_span);
    preset -> Preset: unquoted(parse_preset);
    effort -> Effort: quoted(str::parse::<Effort>);
    /// Dollars, as a number of millionths.
    micro_dollars -> u64: unquoted(parse_micro_dollars);
    timeout -> Duration: unquoted(parse_timeout);
}

pub(crate) fn whole<'de, const LEAST: u64, const MOST: u64, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<u64>, D::Error> {
    quoted(from, |text| {
        let number = text.parse::<u64>().ok().filter(|number| (LEAST..=MOST).contains(number));
        number.ok_or_else(|| format!("must be a whole number from {LEAST} to {MOST}"))
    })
}

pub(crate) fn span<'de, const MOST_SECONDS: i64, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Span>, D::Error> {
    quoted(from, |text| {
        let most = Span::from_seconds(MOST_SECONDS);
        let span = text.parse::<Span>().ok().filter(|span| *span <= most);
        span.ok_or_else(|| format!("must be a length of time from 1s to {most}"))
    })
}

/// `none` is the zero address, which marks a contract as absent.
pub(crate) fn addresses<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Address>, D::Error> {
    let parse = |(name, text): (String, String)| {
        let address = if keyword(&text) == "none" { Ok(Address::ZERO) } else { parse_address(&text) };
        Ok((name, address.map_err(Error::custom)?))
    };
    BTreeMap::<String, String>::deserialize(from)?.into_iter().map(parse).collect()
}

fn parse_mode(text: &str) -> Result<TradingMode, String> {
    match keyword(text).as_str() {
        "paper" => Ok(TradingMode::Paper),
        "live" => Ok(TradingMode::Live),
        _ => Err("must be paper or live".into()),
    }
}

fn parse_uniswap(text: &str) -> Result<UniswapVersion, String> {
    match keyword(text).trim_start_matches('v') {
        "3" => Ok(UniswapVersion::V3),
        "4" => Ok(UniswapVersion::V4),
        _ => Err("must be v3 or v4".into()),
    }
}

fn parse_pool_fee(text: &str) -> Result<u64, String> {
    text.parse()
        .ok()
        .filter(|fee| [1, 5, 30, 100].contains(fee))
        .ok_or_else(|| "must be 1, 5, 30 or 100".into())
}

fn parse_urls(text: &str) -> Result<Vec<Secret>, String> {
    let urls: Vec<Secret> = items(text).map(parse_url).collect::<Result<_, _>>()?;
    if urls.len() > MAX_ENDPOINTS {
        return Err(format!("takes at most {MAX_ENDPOINTS} endpoints"));
    }
    Ok(urls)
}

fn parse_key_file(text: &str) -> Result<PathBuf, String> {
    match LocalKey::parse(&text.to_owned().into()) {
        Some(_) => Err("takes the name of a file, and never the key itself".into()),
        None => Ok(text.into()),
    }
}

fn parse_relay(text: &str) -> Result<Option<String>, String> {
    if is_none(text) { Ok(None) } else { styx_protocol::origin_of(&resolve_variable(text.trim())?).map(Some) }
}

fn parse_layer(text: &str) -> Result<Layer, String> {
    let layer = Layer::ALL.into_iter().find(|layer| layer.name().eq_ignore_ascii_case(text.trim()));
    layer.ok_or_else(|| "must be vault, clade or lethe".into())
}

fn parse_optional_span(text: &str) -> Result<Option<Span>, String> {
    if is_none(text) {
        Ok(None)
    } else {
        text.parse().map(Some).map_err(|_| "must be a length of time, such as 6h".into())
    }
}

fn parse_preset(text: &str) -> Result<Preset, String> {
    match Preset::ALL.into_iter().find(|(_, name, _)| name.eq_ignore_ascii_case(text.trim())) {
        Some((preset, ..)) => Ok(preset),
        None => Err(format!("must be one of {}", Preset::ALL.map(|(_, name, _)| name).join(", "))),
    }
}

fn parse_micro_dollars(text: &str) -> Result<u64, String> {
    let units = parse_dollars(text).ok().and_then(|amount| amount.units().try_into().ok());
    units.ok_or_else(|| "must be an amount of dollars, such as 0.25".into())
}

/// A bare number is in seconds.
fn parse_timeout(text: &str) -> Result<Duration, String> {
    let wait = parse_pace(text).or_else(|_| parse_pace(&format!("{text}s"))).ok();
    wait.filter(|wait| (1..=3_600).contains(&wait.as_secs()))
        .ok_or_else(|| "must be a length of time from 1s to 1h".into())
}
