//! One model at one provider.

use std::time::Duration;

use bardo_http::ApiClient;
use golem_context::{Prices, Usage};
use golem_core::Secret;
use golem_evm::LocalKey;
use serde_json::json;

use crate::dialect::{Dialect, Quirk};
use crate::recent::{Recent, hash};
use crate::{Effort, InferenceError, Lessons};

/// The tokens that a model which thinks is given besides those of its answer, and one which thinks at length.
const ROOM_TO_THINK: u64 = 8_000;
const ROOM_TO_THINK_AT_LENGTH: u64 = 24_000;

/// A provider's habits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// Any server with OpenAI's chat completions, such as llama.cpp or Ollama.
    #[default]
    Compatible,
    /// Anthropic's own API.
    Anthropic,
    /// OpenAI's own API.
    OpenAi,
    /// OpenRouter, which reports each call's cost.
    OpenRouter,
    /// Venice.
    Venice,
    /// Bankr.
    Bankr,
    /// BlockRun, which is paid for each request with x402.
    BlockRun,
    /// A Bardo gateway, which reports what each call put on the tab.
    Gateway,
}

impl Preset {
    /// Each one, with its name and its usual URL.
    pub const ALL: [(Self, &str, Option<&str>); 8] = [
        (Self::Compatible, "compatible", None),
        (Self::Anthropic, "anthropic", Some("https://api.anthropic.com/v1")),
        (Self::OpenAi, "openai", Some("https://api.openai.com/v1")),
        (Self::OpenRouter, "openrouter", Some("https://openrouter.ai/api/v1")),
        (Self::Venice, "venice", Some("https://api.venice.ai/api/v1")),
        (Self::Bankr, "bankr", Some("https://llm.bankr.bot/v1")),
        (Self::BlockRun, "blockrun", Some("https://blockrun.ai/api/v1")),
        (Self::Gateway, "gateway", None),
    ];
}

/// A model, and how to reach it and pay for it.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) preset: Preset,
    pub(crate) site: ApiClient,
    pub(crate) model: String,
    /// How long a call may take, with its retries.
    pub(crate) patience: Duration,
    /// The provider's API key.
    pub key: Option<Secret>,
    /// The wallet that pays BlockRun. No other provider's 402 is ever paid: there it means that credit has run out.
    pub payer: Option<LocalKey>,
    /// What its tokens cost.
    pub prices: Prices,
    /// The longest that an answer may be, with its thinking. Without it, that depends on the question and the model.
    pub max_tokens: Option<u64>,
    /// How hard it is to think. Without it, that is left to the model.
    pub effort: Option<Effort>,
    /// Where what is learnt of its dialect is kept.
    pub lessons: Lessons,
    pub(crate) recent: Recent,
}

impl Endpoint {
    /// A free model with no key, at `url` or else at the preset's own. A call may take as long as `patience`, and
    /// be silent for half of that.
    pub fn new(
        preset: Preset,
        url: Option<&Secret>,
        model: &str,
        patience: Duration,
    ) -> Result<Self, InferenceError> {
        let usual = Preset::ALL.into_iter().find(|(known, ..)| *known == preset).and_then(|(.., url)| url);
        let url = url
            .map(Secret::expose)
            .or(usual)
            .ok_or_else(|| InferenceError::Input("it needs a base_url or a preset".into()))?;
        let site = ApiClient::waiting(url, patience / 2)
            .map_err(|error| InferenceError::Input(format!("its base_url: {error}")))?;
        Ok(Self {
            preset,
            site,
            model: model.into(),
            patience,
            key: None,
            payer: None,
            prices: Prices::default(),
            max_tokens: None,
            effort: None,
            lessons: Lessons::default(),
            recent: Recent::default(),
        })
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Its base URL, with no slash at the end. It may hold a secret.
    pub fn url(&self) -> String {
        self.site.url("").trim_end_matches('/').into()
    }

    pub(crate) fn is_claude(&self) -> bool {
        self.preset == Preset::Anthropic || self.model.to_lowercase().contains("claude")
    }

    /// What is known of it without a refusal. A local server turns a schema's bounds into a grammar, which a small
    /// model needs, and a gateway suits them to its own provider.
    fn usual_dialect(&self) -> Dialect {
        let keeps_bounds = matches!(self.preset, Preset::Compatible | Preset::Gateway) && !self.is_claude();
        let is_asked_to_think = self.effort > Some(Effort::None);
        let thinks = self.is_claude() || self.preset == Preset::OpenAi || is_asked_to_think;
        let quirks = [(Quirk::NoSchemaBounds, !keeps_bounds), (Quirk::Thinks, thinks)];
        Dialect(quirks.into_iter().filter(|(_, has)| *has).map(|(quirk, _)| quirk).collect())
    }

    fn lessons_key(&self, caller: Option<&str>) -> String {
        hash(&json!([self.url(), self.model, self.preset == Preset::OpenAi, caller]))
    }

    /// Its dialect as it is known now, for a gateway's caller or else for the program's own questions.
    pub(crate) fn dialect(&self, caller: Option<&str>) -> Dialect {
        let mut dialect = self.usual_dialect();
        dialect
            .0
            .extend([None, caller].into_iter().flat_map(|whose| self.lessons.of(&self.lessons_key(whose))));
        dialect
    }

    /// Keeps what is new in a dialect in which a call has been answered.
    pub(crate) fn remember(&self, dialect: &Dialect, caller: Option<&str>) {
        let known = self.dialect(caller);
        let new = dialect.0.difference(&known.0).filter(|quirk| **quirk != Quirk::NoThinkingBack);
        let (shared, own) = new.partition(|quirk| quirk.is_harmless());
        self.lessons.add(&self.lessons_key(None), shared);
        self.lessons.add(&self.lessons_key(caller), own);
    }

    /// The limit on an answer that takes up to so many tokens itself.
    pub(crate) fn limit(&self, answer: u64, dialect: &Dialect) -> u64 {
        let room = match dialect.has(Quirk::Thinks) {
            true if dialect.has(Quirk::ThinksAtLength) || self.effort >= Some(Effort::High) => {
                ROOM_TO_THINK_AT_LENGTH
            }
            true => ROOM_TO_THINK,
            false => 0,
        };
        self.max_tokens.unwrap_or(answer + room)
    }

    /// What to set aside for its thinking in one call. A crash forfeits that, so unless its owner has said how long
    /// an answer may be, it is no more than a quarter of the day's cap.
    pub(crate) fn cost_to_think(&self, daily_cap: u64) -> u64 {
        let cost = |output| self.prices.cost(Usage { input: 0, output });
        self.max_tokens.map_or(cost(ROOM_TO_THINK + ROOM_TO_THINK_AT_LENGTH).min(daily_cap / 4), cost)
    }

    /// Takes its key out of something that the provider said.
    pub(crate) fn redact(&self, words: &str) -> String {
        let keys = self.key.iter().map(Secret::expose).filter(|key| !key.is_empty());
        keys.fold(words.into(), |words: String, key| words.replace(key, "[secret]"))
    }
}
