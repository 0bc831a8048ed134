//! The settings of a model, and the day's spending on them.

use std::fs::File;
use std::path::{Path, PathBuf};

use golem_chain::{Clock, LocalKey, SystemClock, usdc, write_private};
use golem_core::Secret;
use golem_core::format::money;
use golem_inference::{Budget, Endpoint, InferenceError, Models, Preset, Prices};
use serde_json::{Value, json};

use crate::chain::passphrase;
use crate::commands::revoke::dollars;
use crate::config::{endpoint, resolved};
use crate::inputs::BadInput;

/// The tables of `golem.toml` that name a model, in order of preference, and the keys of each.
pub(crate) const TABLES: [&str; 2] = ["inference", "fallback"];
pub(crate) const KEYS: [&str; 7] =
    ["preset", "base_url", "model", "api_key", "payer_key", "input_price", "output_price"];
/// In millionths of a dollar.
const USUAL_CAP: u64 = 1_000_000;

#[derive(Default)]
pub(crate) struct ModelConfig {
    preset: Preset,
    base_url: Option<Secret>,
    model: Option<String>,
    /// As it was written, so that a command that asks no model does not need the variable.
    api_key: Option<Secret>,
    payer_key: Option<PathBuf>,
    prices: [Option<u64>; 2],
}

pub(crate) fn millionths(value: &str) -> Result<u64, String> {
    dollars(value)
        .ok()
        .and_then(|amount| amount.units().try_into().ok())
        .ok_or_else(|| "must be an amount of dollars, such as 0.25".into())
}

impl ModelConfig {
    pub(crate) fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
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

    pub(crate) fn is_set(&self) -> bool {
        self.model.is_some()
    }

    fn open(&self, table: &str) -> anyhow::Result<Option<Endpoint>> {
        let needs = |what: &str| BadInput(format!("[{table}] needs {what}"));
        let Some(model) = &self.model else {
            let is_unused = self.base_url.is_none() && self.preset == Preset::default();
            return if is_unused { Ok(None) } else { Err(needs("a model").into()) };
        };
        let mut endpoint = Endpoint::new(self.preset, self.base_url.as_ref(), model)
            .map_err(|error| BadInput(format!("[{table}]: {error}")))?;
        let key = self.api_key.as_ref().map(|key| {
            resolved(key.expose()).map_err(|complaint| BadInput(format!("{table}.api_key {complaint}")))
        });
        endpoint.key = key.transpose()?.map(|key| key.trim().to_owned().into());
        endpoint.prices = match self.prices {
            [Some(input), Some(output)] => Prices { input, output },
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

pub(crate) fn models(configs: &[ModelConfig; 2]) -> anyhow::Result<Models> {
    let endpoints = configs
        .iter()
        .zip(TABLES)
        .filter_map(|(config, table)| config.open(table).transpose())
        .collect::<Result<Vec<_>, _>>()?;
    match endpoints.is_empty() {
        true => Err(BadInput(
            "this needs a model: set inference.base_url and inference.model, with --set or in --config"
                .into(),
        )
        .into()),
        false => Ok(Models(endpoints)),
    }
}

/// What this user's commands have spent on models today, in UTC. One command holds it at a time.
pub(crate) struct Allowance {
    path: PathBuf,
    _lock: File,
    cap: u64,
    day: String,
    earlier: u64,
    pub(crate) spent: u64,
}

impl Allowance {
    pub(crate) fn open(cap: Option<u64>) -> anyhow::Result<Self> {
        let (path, day) = (crate::inputs::state_folder()?.join("inference.json"), SystemClock.now().date());
        std::fs::create_dir_all(path.parent().expect("it is in a folder"))?;
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        let stored: Value = match path.exists() {
            true => serde_json::from_slice(&std::fs::read(&path)?).unwrap_or_default(),
            false => json!({ "version": 1, "spent": 0 }),
        };
        let spent = stored["spent"].as_u64().filter(|_| stored["version"] == 1);
        let spent =
            spent.ok_or_else(|| BadInput(format!("{} is damaged, or from a newer Bardo", path.display())))?;
        Ok(Self {
            path,
            _lock: lock,
            cap: cap.unwrap_or(USUAL_CAP),
            earlier: if stored["day"] == day { spent } else { 0 },
            day,
            spent: 0,
        })
    }

    fn save(&self) -> Result<(), golem_chain::ChainError> {
        write_private(
            &self.path,
            &json!({ "version": 1, "day": self.day, "spent": self.earlier.saturating_add(self.spent) })
                .to_string(),
            true,
        )
    }
}

impl Budget for Allowance {
    fn reserve(&mut self, most: u64) -> Result<(), InferenceError> {
        let left = self.cap.saturating_sub(self.earlier.saturating_add(self.spent));
        if most > left {
            let [most, left] = [most, left].map(|amount| money(usdc(amount.into())).replace("USDC", "USD"));
            return Err(InferenceError::OverBudget(format!(
                "the next call could cost {most}, and inference.daily_cap has {left} left today"
            )));
        }
        self.spent += most;
        self.save()
            .map_err(|error| InferenceError::OverBudget(format!("what is spent cannot be recorded: {error}")))
    }

    fn settle(&mut self, reserved: u64, cost: u64) {
        self.spent = (self.spent - reserved).saturating_add(cost);
        // If this fails, the reservation stands.
        let _ = self.save();
    }
}
