//! One model at one provider.

use std::time::Duration;

use bardo_http::ApiClient;
use golem_context::Prices;
use golem_core::Secret;
use golem_evm::LocalKey;

use crate::InferenceError;

/// A provider's habits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// Any server with OpenAI's chat completions, such as llama.cpp or Ollama.
    #[default]
    Compatible,
    /// Anthropic's own API.
    Anthropic,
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
    pub const ALL: [(Self, &str, Option<&str>); 7] = [
        (Self::Compatible, "compatible", None),
        (Self::Anthropic, "anthropic", Some("https://api.anthropic.com/v1")),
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

    /// Takes its key out of something that the provider said.
    pub(crate) fn redact(&self, words: &str) -> String {
        let keys = self.key.iter().map(Secret::expose).filter(|key| !key.is_empty());
        keys.fold(words.into(), |words: String, key| words.replace(key, "[secret]"))
    }
}
