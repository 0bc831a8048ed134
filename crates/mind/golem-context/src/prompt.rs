//! A question for any provider, its answer, and what it can cost. Costs are in millionths of a dollar.

use golem_grimoire::Embedding;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The tokens that a provider may add around a prompt.
const PROVIDER_OVERHEAD_TOKENS: u64 = 1_000;

/// The JSON Schema of an object that has these fields and no other.
pub fn object(fields: Value) -> Value {
    let names = Vec::from_iter(fields.as_object().into_iter().flatten().map(|(name, _)| name.clone()));
    json!({ "type": "object", "properties": fields, "required": names, "additionalProperties": false })
}

/// The JSON object in an answer. Some models put words or a fence around it.
pub fn json_in(text: &str) -> &str {
    text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end)).unwrap_or("")
}

/// Something that a model may ask for before it answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// What it is called by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A model's use of a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The name that it gave.
    pub name: String,
    /// Its arguments, which should be JSON.
    pub arguments: String,
}

/// One step of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// What the model is told.
    User(String),
    /// What it said.
    Model(String),
    /// A tool that it used, and what that gave.
    Used(ToolCall, String),
}

/// A question, whose answer is to be JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prompt {
    /// What is the same from call to call. It goes first, so that a provider can cache it.
    pub system: String,
    /// The conversation so far.
    pub turns: Vec<Turn>,
    /// The JSON Schema that the provider is asked to keep to. Not all do, so the caller must check.
    pub schema: Value,
    /// What the model may use in place of answering.
    pub tools: Vec<ToolSpec>,
    /// The longest that the answer may be, apart from any thinking before it.
    pub max_tokens: u64,
}

impl Prompt {
    /// A first question, with no tools.
    pub fn new(system: &str, question: &str, schema: Value, max_tokens: u64) -> Self {
        Self {
            system: system.into(),
            turns: vec![Turn::User(question.into())],
            schema,
            tools: Vec::new(),
            max_tokens,
        }
    }

    /// The most tokens that it can take, if its model does not think.
    pub fn most(&self) -> Usage {
        let bytes = serde_json::to_vec(self).expect("it is JSON").len();
        Usage { output: self.max_tokens, ..Usage::to_read(bytes) }
    }
}

/// What a model sent back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelReply {
    /// Its answer.
    Answer(String),
    /// A request for a tool.
    Tool(ToolCall),
    /// One for each text, in order.
    Embeddings(Vec<Embedding>),
}

/// Tokens in and out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Those of the prompt.
    pub input: u64,
    /// Those of the answer.
    pub output: u64,
}

impl Usage {
    /// The most that reading a prompt of so many bytes can take. No token is shorter than a byte.
    pub fn to_read(bytes: usize) -> Self {
        Self { input: bytes as u64 + PROVIDER_OVERHEAD_TOKENS, output: 0 }
    }

    /// The most that embedding these texts can take.
    pub fn to_embed(texts: &[String]) -> Self {
        Self { input: texts.iter().map(|text| text.len() as u64 + 8).sum(), output: 0 }
    }
}

/// What a million tokens cost, in and out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prices {
    /// For the prompt.
    pub input: u64,
    /// For the answer.
    pub output: u64,
}

impl Prices {
    /// Rounded up.
    pub fn cost(self, usage: Usage) -> u64 {
        let part = |tokens: u64, price: u64| u128::from(tokens) * u128::from(price);
        let whole = part(usage.input, self.input).saturating_add(part(usage.output, self.output));
        whole.div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
    }
}
