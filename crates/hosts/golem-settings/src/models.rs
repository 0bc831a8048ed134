//! The tables that name a language model, and the archetype.

use std::path::PathBuf;
use std::time::Duration;

use golem_core::Secret;
use golem_inference::{Effort, Preset};
use serde::{Deserialize, Deserializer};

use crate::value;

/// Declares a table with the keys of a model and then its own, since serde cannot both flatten one struct into
/// another and deny unknown fields.
macro_rules! model_table {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            /// The provider, which sets the API's dialect and its usual URL.
            #[serde(deserialize_with = "value::preset")]
            pub preset: Preset,
            /// The API's URL.
            #[serde(deserialize_with = "value::url")]
            pub base_url: Option<Secret>,
            /// The model's name.
            pub model: Option<String>,
            /// As it was written, so that a command that asks no model does not need a `$NAME` to be set.
            #[serde(deserialize_with = "value::secret")]
            pub api_key: Option<Secret>,
            /// The key of a wallet that pays for each call with x402.
            pub payer_key: Option<PathBuf>,
            /// The price of a million input tokens, in millionths of a dollar.
            #[serde(deserialize_with = "value::micro_dollars")]
            pub input_price: Option<u64>,
            /// The price of a million output tokens, in millionths of a dollar.
            #[serde(deserialize_with = "value::micro_dollars")]
            pub output_price: Option<u64>,
            /// The longest that an answer may be, with its thinking.
            #[serde(deserialize_with = "value::whole::<16, 200_000, _>")]
            pub max_tokens: Option<u64>,
            /// How hard it is to think.
            #[serde(deserialize_with = "value::effort")]
            pub reasoning_effort: Option<Effort>,
            $($own)*
        }
    };
}

model_table! {
    /// `[fallback]`, `[deliberate]` or `[embedder]`: one model.
    ModelSettings {}
}

model_table! {
    /// `[inference]`: the main model, and the limits that all models share.
    InferenceSettings {
        /// The most to spend in a day, in millionths of a dollar.
        #[serde(deserialize_with = "value::micro_dollars")]
        pub daily_cap: Option<u64>,
        /// The most to spend in one run, in millionths of a dollar.
        #[serde(deserialize_with = "value::micro_dollars")]
        pub total_cap: Option<u64>,
        /// How long to wait for an answer.
        #[serde(deserialize_with = "value::timeout")]
        pub timeout: Option<Duration>,
        /// The size of a prompt.
        #[serde(deserialize_with = "value::whole::<600, 32_000, _>")]
        pub context_tokens: Option<u64>,
        /// A file of earlier answers, for runs over history.
        pub cache: Option<PathBuf>,
    }
}

impl InferenceSettings {
    /// The main model's own keys.
    pub fn main_model(&self) -> ModelSettings {
        let Self {
            preset,
            base_url,
            model,
            api_key,
            payer_key,
            input_price,
            output_price,
            max_tokens,
            reasoning_effort,
            ..
        } = self.clone();
        ModelSettings {
            preset,
            base_url,
            model,
            api_key,
            payer_key,
            input_price,
            output_price,
            max_tokens,
            reasoning_effort,
        }
    }
}

/// The `archetype` setting.
#[derive(Clone)]
pub enum ArchetypeChoice {
    /// One that comes with Bardo, by its name.
    BuiltIn(String),
    /// The owner's own `.toml` file.
    File(PathBuf),
}

impl<'de> Deserialize<'de> for ArchetypeChoice {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        value::unquoted(from, |text| {
            let path = PathBuf::from(text.trim());
            let is_file = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
            Ok(if is_file { Self::File(path) } else { Self::BuiltIn(text.trim().to_lowercase()) })
        })
    }
}
