//! What the engine asks of a host that has a model, and what it is told. Costs are in millionths of a dollar.

use golem_core::Untrusted;
use serde::{Deserialize, Serialize};

use crate::{ModelReply, ModelTier, Permission, Prices, Prompt, Roster, ToolCall, ToolSpec, Usage};

/// What the engine knows of the models that its host can reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelTerms {
    /// The name of the model that gives advice, if there is one.
    pub adviser: Option<Untrusted>,
    /// It changes when any model that could give advice does.
    pub identity: String,
    /// The name of the model that embeds texts, if there is one.
    pub embedder: Option<Untrusted>,
    /// The highest prices that a call could meet: for T1, for T2, and for embedding.
    pub prices: [Prices; 3],
    /// What to set aside besides for a call's thinking: for T1, and for T2.
    #[serde(default)]
    pub thinking: [u64; 2],
    /// Whether a provider names its price only when it is asked.
    pub is_billed_by_request: bool,
    /// The most that may be spent in a UTC day of the engine's time.
    pub daily_cap: u64,
    /// The size of a T1 prompt, at four bytes to a token. T2's is twice that.
    pub context_tokens: usize,
    /// The read tools that the host can run, each with its category.
    pub tools: Vec<(Permission, ToolSpec)>,
}

impl Default for ModelTerms {
    fn default() -> Self {
        Self {
            adviser: None,
            identity: String::new(),
            embedder: None,
            prices: Default::default(),
            thinking: [0; 2],
            is_billed_by_request: false,
            daily_cap: 1_000_000,
            context_tokens: 1_200,
            tools: Vec::new(),
        }
    }
}

impl ModelTerms {
    /// Whether no call can cost anything.
    pub fn is_free(&self) -> bool {
        !self.is_billed_by_request && self.prices == [Prices::default(); 3]
    }

    /// What to set aside besides its quote, so that a model has room to think about a task.
    pub fn to_think(&self, task: &Task) -> u64 {
        match task {
            Task::Ask(tier, _) => self.thinking[usize::from(*tier == ModelTier::T2)],
            Task::Embed(_) | Task::Use(_) => 0,
        }
    }

    /// The most that one try at a task can cost, and what to set aside for it with its retries.
    pub fn quote(&self, task: &Task) -> (u64, u64) {
        let most = match task {
            Task::Ask(tier, prompt) => self.prices[usize::from(*tier == ModelTier::T2)].cost(prompt.most()),
            Task::Embed(texts) => self.prices[2].cost(Usage::to_embed(texts)),
            Task::Use(_) => return (0, 0),
        };
        let bill = if self.is_billed_by_request { self.daily_cap / 4 } else { 0 };
        (most.max(self.is_billed_by_request.into()), most.saturating_mul(3).saturating_add(bill))
    }
}

/// A Golem's archetypes and models.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelSetup {
    /// Its archetype, and those that it may delegate to.
    pub roster: Roster,
    /// Its models.
    pub terms: ModelTerms,
}

/// Ties a response to its model request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ModelRequestId(pub u64);

/// Something to ask of a model.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// An answer, from this tier.
    Ask(ModelTier, Prompt),
    /// The meaning of each of these texts.
    Embed(Vec<String>),
    /// What one of the host's tools gives, as an answer. It costs nothing.
    Use(ToolCall),
}

/// A task that has been paid for in advance. A host runs it at most once.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelRequest {
    /// The id to respond with.
    pub id: ModelRequestId,
    /// The most that it may cost, with its retries.
    pub allowance: u64,
    /// What to ask.
    pub task: Task,
}

/// The result of a model request, and its cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelResponse {
    /// What it cost, whether or not it worked.
    pub cost: u64,
    /// The reply, or why there is none.
    pub result: Result<ModelReply, Untrusted>,
}

impl ModelResponse {
    /// For a model request that was given up, at this cost.
    pub fn stopped(cost: u64) -> Self {
        Self { cost, result: Err(Untrusted::new("the Golem was stopped while it waited")) }
    }
}

/// The models that a host can call.
pub trait Model: Send + Sync + std::fmt::Debug {
    /// What they are, and what they cost.
    fn terms(&self) -> ModelTerms;

    /// Runs a model request, and waits for it.
    fn run(&self, request: &ModelRequest) -> ModelResponse;
}
