//! A Golem's models: the model requests that its engine sends, each within its allowance.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use golem_context::{Model, ModelRequest, ModelResponse, ModelTerms, ModelTier, Prices, Task};
use golem_core::Untrusted;
use golem_core::format::dollars;

use crate::{Budget, Cache, InferenceError, Models, Preset};

/// After this many failures in a row, or one that took half of its time, a provider is left alone for a while. A backtest's
/// clock is no guide to that, and without it a dead provider could hold one up for hours.
const MAX_FAILURES: u32 = 3;
const FIRST_COOLDOWN: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Breaker {
    strikes: u32,
    /// Until when, and why.
    rest: Option<(Instant, String)>,
}

/// What one model request may still spend.
struct Allowance {
    left: u64,
    spent: u64,
}

impl Budget for Allowance {
    fn left(&self) -> u64 {
        self.left.saturating_sub(self.spent)
    }

    fn reserve(&mut self, most: u64) -> Result<(), InferenceError> {
        if self.spent.saturating_add(most) > self.left {
            let [most, left] = [most, self.left()].map(dollars);
            return Err(InferenceError::OverBudget(format!(
                "a try could cost {most}, and {left} was left for it"
            )));
        }
        self.spent += most;
        Ok(())
    }

    fn settle(&mut self, reserved: u64, cost: u64) {
        self.spent = (self.spent - reserved).saturating_add(cost);
    }
}

/// The models for T1, for T2 and for embedding. Any of them may be none.
pub struct Adviser {
    models: [Models; 3],
    breakers: [Mutex<Breaker>; 3],
    terms: ModelTerms,
    cache: Option<Mutex<Cache>>,
    /// What this process may still spend.
    left: Mutex<u64>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Adviser {
    /// `terms` gives the cap and the size of a prompt. `total` is the most that all model requests together may cost.
    pub fn new(models: [Models; 3], mut terms: ModelTerms, cache: Option<Cache>, total: Option<u64>) -> Self {
        let name = |models: &Models| models.0.first().map(|endpoint| Untrusted::new(&endpoint.model));
        let dearest = |models: &Models| {
            models.0.iter().map(|endpoint| endpoint.prices).fold(Prices::default(), |most, prices| Prices {
                input: most.input.max(prices.input),
                output: most.output.max(prices.output),
            })
        };
        (terms.adviser, terms.embedder) = (name(&models[0]), name(&models[2]));
        terms.identity = models[1].identity();
        terms.prices = models.each_ref().map(dearest);
        let to_think = |models: &Models| models.0.iter().map(|one| one.cost_to_think(terms.daily_cap)).max();
        terms.thinking = [&models[0], &models[1]].map(|models| to_think(models).unwrap_or(0));
        terms.is_billed_by_request =
            models.iter().flat_map(|models| &models.0).any(|one| one.preset == Preset::BlockRun);
        let left = Mutex::new(total.unwrap_or(u64::MAX));
        Self { models, breakers: Default::default(), terms, cache: cache.map(Mutex::new), left }
    }

    fn call(&self, which: usize, request: &ModelRequest) -> ModelResponse {
        if let Some((_, cause)) =
            locked(&self.breakers[which]).rest.as_ref().filter(|(until, _)| Instant::now() < *until)
        {
            return ModelResponse {
                cost: 0,
                result: Err(format!("{cause}; it is being left alone for a while").into()),
            };
        }
        // Taken out first, so that model requests on other threads cannot spend it too.
        let (mut allowance, began) = (Allowance { left: 0, spent: 0 }, Instant::now());
        {
            let mut left = locked(&self.left);
            allowance.left = request.allowance.min(*left);
            *left -= allowance.left;
        }
        let result = match &request.task {
            Task::Ask(_, prompt) => self.models[which].ask(prompt, &mut allowance),
            Task::Embed(texts) => self.models[which].embed(texts, &mut allowance),
            Task::Use(_) => unreachable!("it is answered before a model is chosen"),
        };
        let (mut left, mut breaker) = (locked(&self.left), locked(&self.breakers[which]));
        *left = (*left + allowance.left).saturating_sub(allowance.spent);
        match &result {
            Err(InferenceError::Failed(cause)) => {
                breaker.strikes = (breaker.strikes + 1).max(
                    if self.models[which].0.iter().all(|one| began.elapsed() >= one.patience / 2) {
                        MAX_FAILURES
                    } else {
                        0
                    },
                );
                let rest = breaker
                    .strikes
                    .checked_sub(MAX_FAILURES)
                    .map(|doublings| FIRST_COOLDOWN * (1 << doublings.min(5)));
                breaker.rest = rest.map(|rest| (Instant::now() + rest, cause.clone()));
            }
            _ => *breaker = Breaker::default(),
        }
        let result = result.map(|completion| completion.reply).map_err(|error| match error {
            InferenceError::OverBudget(cause) if allowance.left < request.allowance => {
                format!("{cause} under inference.total_cap").into()
            }
            error => Untrusted::cut(&error.to_string(), 600),
        });
        ModelResponse { cost: allowance.spent, result }
    }
}

impl fmt::Debug for Adviser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.terms.fmt(f)
    }
}

impl Model for Adviser {
    fn terms(&self) -> ModelTerms {
        self.terms.clone()
    }

    fn run(&self, request: &ModelRequest) -> ModelResponse {
        let which = match request.task {
            Task::Ask(tier, _) => usize::from(tier == ModelTier::T2),
            Task::Embed(_) => 2,
            Task::Use(_) => {
                return ModelResponse { cost: 0, result: Err(Untrusted::new("there are no tools here")) };
            }
        };
        let Some(cache) = &self.cache else { return self.call(which, request) };
        let key = Cache::key(&self.models[which], &request.task);
        let known = locked(cache).get(&key);
        known.unwrap_or_else(|| {
            let report = self.call(which, request);
            locked(cache).put(key, &report);
            report
        })
    }
}
