//! `golem.toml`: what a Golem runs on, as opposed to how it trades.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use golem_core::{Secret, Span, Untrusted, text};
use golem_defi::Override;
use golem_evm::{Address, AddressBook, parse_address};
pub(crate) use golem_machine::CustodyMode;

use crate::inference::Thinking;
use crate::inputs::BadInput;
use crate::joining::{self, Joining};
use crate::settings_file;

const MAX_ENDPOINTS: usize = 8;
const STRATEGY_TABLES: [&str; 10] =
    ["pool", "lending", "params", "tunable", "costs", "limits", "life", "gate", "attention", "mind"];
const KEYS: [&str; 29] = [
    "strategy",
    "seed",
    "mode",
    "tools",
    "watch",
    "replay.file",
    "replay.pace",
    "chain.rpc",
    "chain.id",
    "chain.tick",
    "chain.history",
    "chain.pool_fee_bps",
    "chain.uniswap",
    "chain.routing",
    "chain.confirmations",
    "chain.max_slippage_bps",
    "chain.replace_after",
    "chain.anchor_every",
    "chain.gas_breaker",
    "custody.mode",
    "custody.key",
    "custody.grant",
    "custody.address",
    "custody.passphrase_file",
    "privy.app_id",
    "privy.url",
    "compute.url",
    "compute.golem",
    "metrics.file",
];

/// What is not set takes the runtime's default.
#[derive(Clone, Default)]
pub(crate) struct ChainConfig {
    pub(crate) rpc: Vec<Secret>,
    /// The same as they were written, where `$NAME` keeps a key out of a file.
    pub(crate) rpc_written: Vec<Secret>,
    pub(crate) id: Option<u64>,
    pub(crate) tick: Option<Span>,
    pub(crate) history: Option<PathBuf>,
    pub(crate) pool_fee_bps: Option<u64>,
    pub(crate) is_v4: bool,
    pub(crate) stays_in_pool: bool,
    pub(crate) confirmations: Option<u64>,
    pub(crate) max_slippage_bps: Option<u64>,
    pub(crate) replace_after: Option<Span>,
    pub(crate) anchor_every: Option<Span>,
    pub(crate) gas_breaker: Option<u64>,
    pub(crate) addresses: Vec<(String, Address)>,
}

#[derive(Default)]
pub(crate) struct Config {
    pub(crate) strategy: Option<PathBuf>,
    pub(crate) seed: Option<u64>,
    pub(crate) live: bool,
    /// The folder of third parties' tools, and that of a watch.
    pub(crate) tools: Option<PathBuf>,
    pub(crate) watch: PathBuf,
    pub(crate) replay: Option<PathBuf>,
    pub(crate) pace: Option<Duration>,
    pub(crate) chain: ChainConfig,
    pub(crate) custody: Option<CustodyMode>,
    pub(crate) key: PathBuf,
    pub(crate) grant: PathBuf,
    /// The address of a deployed Golem's key, which is on another machine.
    pub(crate) address: Option<Address>,
    /// The keys that a folder written for this Golem needs, and that no field here keeps as they were written.
    pub(crate) carried: BTreeMap<String, Secret>,
    pub(crate) passphrase_file: Option<PathBuf>,
    pub(crate) privy_app: Option<String>,
    pub(crate) privy_url: Option<Secret>,
    pub(crate) thinking: Thinking,
    pub(crate) styx: Joining,
    pub(crate) metrics: Option<PathBuf>,
    pub(crate) compute: Option<String>,
    /// The name of the hosted Golem that its grant is for.
    pub(crate) hosted: Option<String>,
}

/// Reads a wait such as `250ms` or `2s`.
pub(crate) fn pace(text: &str) -> Result<Duration, String> {
    let wait = text.parse::<jiff::SignedDuration>().ok().and_then(|wait| Duration::try_from(wait).ok());
    wait.ok_or_else(|| "is not a length of time; write it like 250ms or 2s".into())
}

pub(crate) fn custody(text: &str) -> Result<CustodyMode, String> {
    match text.trim().to_lowercase().replace(['-', '_'], "").as_str() {
        "delegation" => Ok(CustodyMode::Delegation),
        "localkey" => Ok(CustodyMode::LocalKey),
        "embedded" => Ok(CustodyMode::Embedded),
        _ => Err("must be delegation, local_key or embedded".into()),
    }
}

fn all_keys() -> Vec<String> {
    let mut book = AddressBook::of(8_453).expect("Base has a book");
    KEYS.map(String::from)
        .into_iter()
        .chain(joining::KEYS.map(String::from))
        .chain(Thinking::keys())
        .chain(book.entries().map(|(name, _)| format!("addresses.{name}")))
        .collect()
}

/// The text, or for `$NAME` that environment variable.
pub(crate) fn resolved(text: &str) -> Result<String, String> {
    let Some(name) = text.strip_prefix('$') else { return Ok(text.into()) };
    std::env::var(name).map_err(|_| {
        format!("names the environment variable `{}`, which is not set", Untrusted::excerpt(name))
    })
}

/// A URL may hold a key, so it is never quoted.
pub(crate) fn endpoint(text: &str) -> Result<Secret, String> {
    let url = resolved(text)?;
    let is_url = ["http://", "https://"].iter().any(|scheme| url.trim().starts_with(scheme));
    is_url.then_some(url.into()).ok_or_else(|| "must be a URL that starts with https:// or http://".into())
}

impl Config {
    /// Reads the file if there is one, then lays over it the overrides that are its own. Returns the rest,
    /// which are the strategy's.
    pub(crate) fn load(path: Option<&Path>, overrides: &[Override]) -> anyhow::Result<(Self, Vec<Override>)> {
        Self::load_with(path, overrides, Err)
    }

    /// The same, where `slip` decides what a wrong line means.
    pub(crate) fn load_with(
        path: Option<&Path>,
        overrides: &[Override],
        slip: fn(BadInput) -> Result<(), BadInput>,
    ) -> anyhow::Result<(Self, Vec<Override>)> {
        let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
        let mut config = Self {
            key: folder.join("golem.key"),
            grant: folder.join("grant.json"),
            watch: folder.join("watch"),
            styx: Joining::new(folder),
            ..Self::default()
        };
        for line in
            path.map(|path| settings_file::read(path, &["chain.rpc"])).transpose()?.unwrap_or_default()
        {
            line.apply(|key, value| config.set(key, value, folder)).or_else(slip)?;
        }
        let table = |key: &str| key.split('.').next().map(String::from);
        let is_own = |flag: &Override| all_keys().iter().any(|key| table(key) == table(flag.key()));
        let (own, others): (Vec<_>, Vec<_>) = overrides.iter().cloned().partition(is_own);
        for flag in own {
            config
                .set(flag.key(), flag.value(), Path::new(""))
                .map_err(|cause| BadInput(format!("--set: {cause}")))?;
        }
        Ok((config, others))
    }

    /// For a command that has no strategy, and needs only the models.
    pub(crate) fn load_thinking(path: Option<&Path>, overrides: &[Override]) -> anyhow::Result<Thinking> {
        match overrides.iter().find(|set| !Thinking::owns(set.key())) {
            Some(stray) => Err(BadInput(format!(
                "--set: `{}` is not a setting of a model",
                Untrusted::excerpt(stray.key())
            ))
            .into()),
            None => Ok(Self::load(path, overrides)?.0.thinking),
        }
    }

    pub(crate) fn strategy(&self) -> PathBuf {
        self.strategy.clone().unwrap_or_else(|| "STRATEGY.md".into())
    }

    /// Paths are taken from `folder`.
    fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
        let wrong = |complaint: &str| format!("{key} = `{}` {complaint}", Untrusted::excerpt(value));
        let unquoted = |complaint: String| format!("{key} {complaint}");
        let whole = |range: RangeInclusive<u64>| {
            let number = value.parse().ok().filter(|number| range.contains(number));
            number.map(Some).ok_or_else(|| {
                wrong(&format!("is not a whole number from {} to {}", range.start(), range.end()))
            })
        };
        let span = |most: Span| {
            let span = value.parse().ok().filter(|span| *span <= most);
            span.map(Some).ok_or_else(|| wrong(&format!("is not a length of time from 1s to {most}")))
        };
        if Thinking::owns(key) || ["chain.uniswap", "chain.routing", "styx.snapshot_every"].contains(&key) {
            let is_path = key.ends_with("payer_key")
                || key.ends_with("cache")
                || (key == "archetype" && value.ends_with(".toml"));
            let whole = std::path::absolute(folder.join(value)).ok().filter(|_| is_path);
            self.carried.insert(
                key.into(),
                whole.map_or(value.into(), |path| path.to_string_lossy().into_owned()).into(),
            );
        }
        if Thinking::keys().any(|known| known == key) {
            return self.thinking.set(key, value, folder).map_err(unquoted);
        } else if joining::KEYS.contains(&key) {
            return self.styx.set(key, value, folder).map_err(unquoted);
        }
        let (chain, word) = (&mut self.chain, value.trim().to_lowercase().replace(['-', '_'], ""));
        match key {
            "strategy" => self.strategy = Some(folder.join(value)),
            "tools" => self.tools = Some(folder.join(value)),
            "metrics.file" => self.metrics = Some(folder.join(value)),
            "watch" => self.watch = folder.join(value),
            "seed" => {
                self.seed = Some(value.parse().map_err(|_| wrong("is not a whole number of zero or more"))?)
            }
            "mode" if ["live", "paper"].contains(&word.as_str()) => self.live = word == "live",
            "mode" => return Err(wrong("must be paper or live")),
            "replay.file" => self.replay = Some(folder.join(value)),
            "replay.pace" => self.pace = Some(pace(value).map_err(|complaint| wrong(&complaint))?),
            "chain.rpc" => {
                let urls = value.split([' ', ',']).filter(|url| !url.is_empty());
                chain.rpc_written = urls.clone().map(|url| url.to_owned().into()).collect();
                chain.rpc = urls.map(endpoint).collect::<Result<_, _>>().map_err(unquoted)?;
                if chain.rpc.len() > MAX_ENDPOINTS {
                    return Err(format!("{key} takes at most {MAX_ENDPOINTS} endpoints"));
                }
            }
            "chain.id" => chain.id = whole(1..=u32::MAX.into())?,
            "chain.tick" => chain.tick = span(Span::DAY)?,
            "chain.history" => chain.history = (!value.is_empty()).then(|| folder.join(value)),
            "chain.pool_fee_bps" if !["1", "5", "30", "100"].contains(&value) => {
                return Err(wrong("must be 1, 5, 30 or 100"));
            }
            "chain.pool_fee_bps" => chain.pool_fee_bps = whole(1..=100)?,
            "chain.uniswap" if ["3", "4"].contains(&word.trim_start_matches('v')) => {
                chain.is_v4 = word.ends_with('4')
            }
            "chain.uniswap" => return Err(wrong("must be v3 or v4")),
            "chain.routing" => {
                chain.stays_in_pool = !word.parse::<bool>().map_err(|_| wrong("must be true or false"))?
            }
            "chain.confirmations" => chain.confirmations = whole(1..=50)?,
            "chain.max_slippage_bps" => chain.max_slippage_bps = whole(1..=500)?,
            "chain.replace_after" => chain.replace_after = span(Span::from_seconds(120))?,
            "chain.anchor_every" => chain.anchor_every = span(Span::YEAR)?,
            "chain.gas_breaker" => chain.gas_breaker = whole(2..=1_000)?,
            "custody.mode" => self.custody = Some(custody(value).map_err(|complaint| wrong(&complaint))?),
            "custody.key" if golem_evm::LocalKey::parse(&value.to_owned().into()).is_some() => {
                return Err(format!("{key} takes the name of a file, and never the key itself"));
            }
            "custody.key" => self.key = folder.join(value),
            "custody.address" => self.address = Some(parse_address(value).map_err(unquoted)?),
            "custody.grant" => self.grant = folder.join(value),
            "custody.passphrase_file" => self.passphrase_file = Some(folder.join(value)),
            "compute.url" => self.compute = Some(value.into()),
            "compute.golem" => {
                self.hosted = Some(crate::remote::name(value).map_err(|complaint| wrong(&complaint))?)
            }
            "privy.app_id" => self.privy_app = Some(value.into()),
            "privy.url" => self.privy_url = Some(endpoint(value).map_err(unquoted)?),
            _ => {
                let known = all_keys();
                let Some(name) =
                    key.strip_prefix("addresses.").filter(|_| known.iter().any(|known| known == key))
                else {
                    let (table, last) = key.split_once('.').unwrap_or((key, ""));
                    let help = match text::suggest(key, known.iter().map(String::as_str)) {
                        _ if known.iter().any(|known| known == last) => {
                            format!("move `{last}` above the first [table]")
                        }
                        _ if STRATEGY_TABLES.contains(&table) => "that belongs in the strategy's file".into(),
                        Some(key) => format!("did you mean `{key}`?"),
                        None => format!(
                            "choose from {}, styx.url, archetype, or a model's such as inference.model",
                            KEYS.join(", ")
                        ),
                    };
                    return Err(format!("unknown key `{}`; {help}", Untrusted::excerpt(key)));
                };
                let address =
                    if word == "none" { Address::ZERO } else { parse_address(value).map_err(unquoted)? };
                chain.addresses.push((name.into(), address));
            }
        }
        Ok(())
    }
}
