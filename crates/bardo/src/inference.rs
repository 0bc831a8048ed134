//! The settings of a Golem's models and its archetype.

use std::path::{Path, PathBuf};
use std::time::Duration;

use golem_context::{ModelTerms, Prices, Roster};
use golem_core::{Secret, Untrusted, text};
use golem_evm::LocalKey;
use golem_inference::{Adviser, Cache, Endpoint, Models, Preset};
use golem_market_data::read_limited;

use crate::allowance::Allowance;
use crate::chain::passphrase;
use crate::commands::revoke::dollars;
use crate::config::{endpoint, pace, resolved};
use crate::inputs::BadInput;

/// The tables of `golem.toml` that name a model, and the keys of each.
const TABLES: [&str; 4] = ["inference", "fallback", "deliberate", "embedder"];
const KEYS: [&str; 7] =
    ["preset", "base_url", "model", "api_key", "payer_key", "input_price", "output_price"];
const OTHER_KEYS: [&str; 6] = [
    "archetype",
    "inference.daily_cap",
    "inference.total_cap",
    "inference.timeout",
    "inference.context_tokens",
    "inference.cache",
];
/// How long a Golem waits for an answer, and how long a command does.
const GOLEM_WAITS: Duration = Duration::from_secs(60);
const OWNER_WAITS: Duration = Duration::from_secs(600);
const MAX_ARCHETYPE: u64 = 64 << 10;

#[derive(Default)]
struct ModelConfig {
    preset: Preset,
    base_url: Option<Secret>,
    model: Option<String>,
    /// As it was written, so that a command that asks no model does not need the variable.
    api_key: Option<Secret>,
    payer_key: Option<PathBuf>,
    prices: [Option<u64>; 2],
}

fn millionths(value: &str) -> Result<u64, String> {
    dollars(value)
        .ok()
        .and_then(|amount| amount.units().try_into().ok())
        .ok_or_else(|| "must be an amount of dollars, such as 0.25".into())
}

impl ModelConfig {
    fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
        match key {
            "preset" => {
                let found =
                    Preset::ALL.into_iter().find(|(_, name, _)| name.eq_ignore_ascii_case(value.trim()));
                self.preset = found
                    .ok_or_else(|| {
                        format!("must be one of {}", Preset::ALL.map(|(_, name, _)| name).join(", "))
                    })?
                    .0;
            }
            "base_url" => self.base_url = Some(endpoint(value)?),
            "model" => self.model = Some(value.into()),
            "api_key" => self.api_key = Some(value.to_owned().into()),
            "payer_key" => self.payer_key = Some(folder.join(value)),
            price => self.prices[usize::from(price == "output_price")] = Some(millionths(value)?),
        }
        Ok(())
    }

    fn open(&self, table: &str, patience: Duration) -> anyhow::Result<Option<Endpoint>> {
        let needs = |what: &str| BadInput(format!("[{table}] needs {what}"));
        let Some(model) = &self.model else {
            let is_unused = self.base_url.is_none() && self.preset == Preset::default();
            return if is_unused { Ok(None) } else { Err(needs("a model").into()) };
        };
        let mut endpoint = Endpoint::new(self.preset, self.base_url.as_ref(), model, patience)
            .map_err(|error| BadInput(format!("[{table}]: {error}")))?;
        let key = self.api_key.as_ref().map(|key| {
            resolved(key.expose()).map_err(|complaint| BadInput(format!("{table}.api_key {complaint}")))
        });
        endpoint.key = key.transpose()?.map(|key| key.trim().to_owned().into());
        endpoint.prices = match self.prices {
            [Some(input), Some(output)] => Prices { input, output },
            [Some(input), None] if table == "embedder" => Prices { input, output: 0 },
            // Only a provider that knows who is asking can send a bill.
            [None, None] if endpoint.key.is_none() => Prices::default(),
            _ => {
                return Err(needs(
                    "input_price and output_price, in dollars for a million tokens, to keep to its cap",
                )
                .into());
            }
        };
        if self.preset == Preset::BlockRun {
            let path =
                self.payer_key.as_ref().ok_or_else(|| needs("payer_key, the file of a wallet with USDC"))?;
            endpoint.payer = Some(LocalKey::read(path, || passphrase("BARDO_PASSPHRASE", path))?);
        }
        Ok(Some(endpoint))
    }
}

#[derive(Default)]
pub(crate) struct Thinking {
    /// By table.
    models: [ModelConfig; 4],
    terms: ModelTerms,
    total_cap: Option<u64>,
    timeout: Option<Duration>,
    cache: Option<PathBuf>,
    /// The archetype's name, and the file of the owner's own if it is one.
    archetype: Option<(String, Option<PathBuf>)>,
}

impl Thinking {
    pub(crate) fn keys() -> impl Iterator<Item = String> {
        let models = TABLES.into_iter().flat_map(|table| KEYS.map(|key| format!("{table}.{key}")));
        models.chain(OTHER_KEYS.map(String::from))
    }

    /// Whether a key is in one of its tables, however the rest is spelt.
    pub(crate) fn owns(key: &str) -> bool {
        key == "archetype" || key.split_once('.').is_some_and(|(table, _)| TABLES.contains(&table))
    }

    /// The complaint about a key that it owns and does not know.
    pub(crate) fn unknown(key: &str) -> String {
        let known = Vec::from_iter(Self::keys());
        let help = text::suggest(key, known.iter().map(String::as_str))
            .map_or(String::new(), |key| format!("; did you mean `{key}`?"));
        format!("unknown key `{}`{help}", Untrusted::excerpt(key))
    }

    /// Takes one of [`Self::keys`]. Paths are taken from `folder`.
    pub(crate) fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
        match key.split_once('.').unwrap_or((key, "")) {
            ("archetype", _) => {
                let path = folder.join(value.trim());
                let own = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
                self.archetype = Some(match path.file_stem().filter(|_| own) {
                    Some(_) if !path.is_file() => {
                        return Err(format!("names {}, which is not a file", path.display()));
                    }
                    Some(name) => (name.to_string_lossy().into(), Some(path.clone())),
                    None => (value.trim().to_lowercase(), None),
                });
            }
            (_, "daily_cap") => self.terms.daily_cap = millionths(value)?,
            (_, "total_cap") => self.total_cap = Some(millionths(value)?),
            (_, "timeout") => {
                let wait = pace(value).or_else(|_| pace(&format!("{value}s"))).ok();
                let wait = wait.filter(|wait| (1..=3_600).contains(&wait.as_secs()));
                self.timeout = Some(wait.ok_or("must be a length of time from 1s to 1h")?);
            }
            (_, "context_tokens") => {
                let tokens = value.parse().ok().filter(|tokens| (600..=32_000).contains(tokens));
                self.terms.context_tokens = tokens.ok_or("must be a whole number from 600 to 32000")?;
            }
            (_, "cache") => self.cache = Some(folder.join(value)),
            (table, name) => {
                let at = TABLES.iter().position(|known| *known == table).expect("it is one of the keys");
                self.models[at].set(name, value, folder)?;
            }
        }
        Ok(())
    }

    /// The models for T1, for T2 and for embedding, each in order of preference.
    fn open(&self, patience: Duration) -> anyhow::Result<[Models; 3]> {
        let open = |at: usize| self.models[at].open(TABLES[at], self.timeout.unwrap_or(patience));
        let (first, fallback, deliberate, embedder) = (open(0)?, open(1)?, open(2)?, open(3)?);
        if first.is_none() && deliberate.is_some() {
            return Err(BadInput(
                "[deliberate] needs a model in [inference] too, for the smaller surprises".into(),
            )
            .into());
        }
        let fast = Vec::from_iter(first.into_iter().chain(fallback));
        let slow = deliberate.into_iter().chain(fast.clone()).collect();
        Ok([Models(fast), Models(slow), Models(Vec::from_iter(embedder))])
    }

    /// The models for a command of the owner's: the best that answers, and the one that embeds.
    pub(crate) fn for_command(&self) -> anyhow::Result<(Option<Models>, Option<Models>)> {
        let [_, answers, embeds] =
            self.open(OWNER_WAITS)?.map(|models| Some(models).filter(|models| !models.0.is_empty()));
        Ok((answers, embeds))
    }

    /// Each is sold at its own price, so a cheaper one never answers for `deliberate`.
    pub(crate) fn for_gateway(&self) -> anyhow::Result<[Models; 3]> {
        let mut models = self.open(OWNER_WAITS)?;
        models[1].0.truncate(models[1].0.len() - models[0].0.len());
        Ok(models)
    }

    pub(crate) fn allowance(&self) -> anyhow::Result<Allowance> {
        Allowance::open(self.terms.daily_cap)
    }

    pub(crate) fn embedder(&self) -> Option<Untrusted> {
        self.models[3].model.as_deref().map(Untrusted::new)
    }

    /// A Golem's models, if it has any. Only history can be answered from the cache.
    pub(crate) fn adviser(&self, is_history: bool) -> anyhow::Result<Option<Adviser>> {
        let models = self.open(GOLEM_WAITS)?;
        if models.iter().all(|models| models.0.is_empty()) {
            return Ok(None);
        }
        let cache = self.cache.as_deref().filter(|_| is_history).map(Cache::open).transpose();
        let cache = cache.map_err(|error| BadInput(error.to_string()))?;
        Ok(Some(Adviser::new(models, self.terms.clone(), cache, self.total_cap)))
    }

    /// A backtest spends real money at the pace of its own clock.
    pub(crate) fn warn_of_cost(&self, terms: &ModelTerms, days: u64) {
        if !terms.is_free() {
            let most = terms.daily_cap.saturating_mul(days).min(self.total_cap.unwrap_or(u64::MAX));
            let [cap, most] = [terms.daily_cap, most].map(golem_core::format::dollars);
            crate::screen::note(format_args!(
                "the model costs real money, up to {cap} for each day of history and {most} in all; inference.total_cap sets a limit"
            ));
        }
    }

    pub(crate) fn roster(&self) -> Result<Option<Roster>, BadInput> {
        let load = |(lead, file): &(String, Option<PathBuf>)| {
            Roster::load(lead, |name| {
                let beside = |file: &PathBuf| {
                    if name == lead { file.clone() } else { file.with_file_name(format!("{name}.toml")) }
                };
                let path = file.as_ref().map(beside).filter(|path| path.exists());
                let bytes = path.map(|path| read_limited(&path, MAX_ARCHETYPE)).transpose();
                Ok(bytes.map_err(|error| error.to_string())?.map(|bytes| text::decode(&bytes).into_owned()))
            })
        };
        self.archetype.as_ref().map(load).transpose().map_err(BadInput)
    }
}
