//! Opening the language models, and loading the archetype.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use bardo_user::state_folder;
use golem_context::{ModelTerms, Prices, Roster};
use golem_core::format::dollars;
use golem_core::{Untrusted, text};
use golem_inference::{Adviser, Cache, Endpoint, Lessons, Models, Preset};
use golem_market_data::read_limited;
use golem_settings::{ArchetypeChoice, ModelSettings, resolve_variable};

use crate::GolemSetup;
use crate::budget::CommandBudget;
use crate::error::SetupError;
use crate::keys::{PASSPHRASE_VARIABLE, read_key};

/// A Golem has a market to get back to, and a person at a command line does not.
const GOLEM_TIMEOUT: Duration = Duration::from_secs(60);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_ARCHETYPE_BYTES: u64 = 64 << 10;

/// The endpoints that the settings name, by what they are used for.
struct ModelEndpoints {
    /// The main model, and then its fallback.
    fast: Vec<Endpoint>,
    deliberate: Vec<Endpoint>,
    embedder: Vec<Endpoint>,
}

impl ModelEndpoints {
    /// The deliberate model, and then those that stand in for it.
    fn best_first(&self) -> Vec<Endpoint> {
        self.deliberate.iter().chain(&self.fast).cloned().collect()
    }
}

fn if_any(endpoints: Vec<Endpoint>) -> Option<Models> {
    (!endpoints.is_empty()).then_some(Models(endpoints))
}

impl GolemSetup {
    fn open_model(
        &self,
        table: &str,
        settings: &ModelSettings,
        timeout: Duration,
    ) -> Result<Option<Endpoint>, SetupError> {
        let needs = |what: &str| SetupError::Input(format!("[{table}] needs {what}"));
        let Some(model) = &settings.model else {
            let is_unused = settings.base_url.is_none() && settings.preset == Preset::default();
            return if is_unused { Ok(None) } else { Err(needs("a model")) };
        };
        let mut endpoint = Endpoint::new(settings.preset, settings.base_url.as_ref(), model, timeout)
            .map_err(|error| SetupError::Input(format!("[{table}]: {error}")))?;
        if let Some(written) = &settings.api_key {
            let key = resolve_variable(written.expose())
                .map_err(|complaint| SetupError::Input(format!("{table}.api_key {complaint}")))?;
            endpoint.key = Some(key.trim().to_owned().into());
        }
        endpoint.prices = match (settings.input_price, settings.output_price) {
            (Some(input), Some(output)) => Prices { input, output },
            (Some(input), None) if table == "embedder" => Prices { input, output: 0 },
            // With no API key the provider cannot send a bill, so the model is free.
            (None, None) if endpoint.key.is_none() => Prices::default(),
            _ => {
                return Err(needs(
                    "input_price and output_price, in dollars for a million tokens, to keep to its cap",
                ));
            }
        };
        endpoint.max_tokens = settings.max_tokens;
        endpoint.effort = settings.reasoning_effort;
        endpoint.lessons = state_folder().map(|folder| Lessons::in_folder(&folder)).unwrap_or_default();
        if settings.preset == Preset::BlockRun {
            let path = settings
                .payer_key
                .as_ref()
                .ok_or_else(|| needs("payer_key, the file of a wallet with USDC"))?;
            endpoint.payer = Some(read_key(path, PASSPHRASE_VARIABLE, &*self.user)?);
        }
        Ok(Some(endpoint))
    }

    fn open_models(&self, default_timeout: Duration) -> Result<ModelEndpoints, SetupError> {
        let settings = &self.settings;
        let timeout = settings.inference.timeout.unwrap_or(default_timeout);
        let main = self.open_model("inference", &settings.inference.main_model(), timeout)?;
        let fallback = self.open_model("fallback", &settings.fallback, timeout)?;
        let deliberate = self.open_model("deliberate", &settings.deliberate, timeout)?;
        let embedder = self.open_model("embedder", &settings.embedder, timeout)?;
        if main.is_none() && deliberate.is_some() {
            return Err(SetupError::Input(
                "[deliberate] needs a model in [inference] too, for the smaller surprises".into(),
            ));
        }
        Ok(ModelEndpoints {
            fast: main.into_iter().chain(fallback).collect(),
            deliberate: Vec::from_iter(deliberate),
            embedder: Vec::from_iter(embedder),
        })
    }

    /// The model in `[inference]`, if there is one.
    pub fn main_model(&self) -> Result<Option<Endpoint>, SetupError> {
        self.open_model("inference", &self.settings.inference.main_model(), GOLEM_TIMEOUT)
    }

    /// The daily cap, and the size of a prompt.
    pub fn model_terms(&self) -> ModelTerms {
        let inference = &self.settings.inference;
        let mut terms = ModelTerms::default();
        terms.daily_cap = inference.daily_cap.unwrap_or(terms.daily_cap);
        terms.context_tokens = inference.context_tokens.map_or(terms.context_tokens, |tokens| tokens as _);
        terms
    }

    /// The models that answer an owner's command, the best first.
    pub fn command_models(&self) -> Result<Option<Models>, SetupError> {
        Ok(if_any(self.open_models(COMMAND_TIMEOUT)?.best_first()))
    }

    /// The model that embeds texts for an owner's command.
    pub fn command_embedder(&self) -> Result<Option<Models>, SetupError> {
        Ok(if_any(self.open_models(COMMAND_TIMEOUT)?.embedder))
    }

    /// What an owner's commands may still spend on models today.
    pub fn command_budget(&self) -> Result<CommandBudget, SetupError> {
        CommandBudget::open(self.model_terms().daily_cap)
    }

    /// The name of the model that embeds texts.
    pub fn embedder_name(&self) -> Option<Untrusted> {
        self.settings.embedder.model.as_deref().map(Untrusted::new)
    }

    /// The fast, deliberate and embedding models of a gateway. Each is sold at its own price, so a cheaper one never
    /// stands in for the deliberate one.
    pub fn gateway_models(&self) -> Result<[Models; 3], SetupError> {
        let ModelEndpoints { fast, deliberate, embedder } = self.open_models(COMMAND_TIMEOUT)?;
        Ok([fast, deliberate, embedder].map(Models))
    }

    /// A Golem's models, if it has any. Only a run over history is answered from the cache.
    pub fn adviser(&self, is_history: bool) -> Result<Option<Adviser>, SetupError> {
        let endpoints = self.open_models(GOLEM_TIMEOUT)?;
        if endpoints.fast.is_empty() && endpoints.embedder.is_empty() {
            return Ok(None);
        }
        let inference = &self.settings.inference;
        let cache = inference.cache.as_deref().filter(|_| is_history).map(Cache::open).transpose();
        let cache = cache.map_err(|error| SetupError::Input(error.to_string()))?;
        let deliberate = endpoints.best_first();
        let models = [endpoints.fast, deliberate, endpoints.embedder].map(Models);
        Ok(Some(Adviser::new(models, self.model_terms(), cache, inference.total_cap)))
    }

    /// Tells the user what a run over so many days of history may cost, since it can spend each day's cap in seconds.
    pub fn warn_of_cost(&self, terms: &ModelTerms, days: u64) {
        if !terms.is_free() {
            let most = terms
                .daily_cap
                .saturating_mul(days)
                .min(self.settings.inference.total_cap.unwrap_or(u64::MAX));
            let [cap, most] = [terms.daily_cap, most].map(dollars);
            self.user.note(&format!("the model costs real money, up to {cap} for each day of history and {most} in all; inference.total_cap sets a limit"));
        }
    }

    /// The archetype and its delegates, if one is named.
    pub fn roster(&self) -> Result<Option<Roster>, SetupError> {
        Ok(self.roster_with_files()?.0)
    }

    /// The same, and by name the text of each of the owner's own files that it was read from.
    pub fn roster_with_files(&self) -> Result<(Option<Roster>, BTreeMap<String, String>), SetupError> {
        let files = RefCell::new(BTreeMap::new());
        let roster = match &self.settings.archetype {
            None => return Ok(Default::default()),
            Some(ArchetypeChoice::BuiltIn(name)) => Roster::load(name, |_| Ok(None)),
            Some(ArchetypeChoice::File(file)) => {
                let lead = file.file_stem().unwrap_or_default().to_string_lossy();
                Roster::load(&lead, |name| {
                    let path =
                        if name == lead { file.clone() } else { file.with_file_name(format!("{name}.toml")) };
                    let text = read_archetype(&path)?;
                    files.borrow_mut().extend(text.clone().map(|text| (name.to_owned(), text)));
                    Ok(text)
                })
            }
        };
        Ok((Some(roster.map_err(SetupError::Input)?), files.take()))
    }
}

/// `None` if there is no such file, so that a built-in archetype of that name is used.
fn read_archetype(path: &Path) -> Result<Option<String>, String> {
    if !path.exists() {
        return Ok(None);
    }
    let bytes = read_limited(path, MAX_ARCHETYPE_BYTES).map_err(|error| error.to_string())?;
    Ok(Some(text::decode(&bytes).into_owned()))
}
