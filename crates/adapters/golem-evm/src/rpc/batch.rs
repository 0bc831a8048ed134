//! Several calls in as few requests as the endpoints allow.

use serde_json::Value;

use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::endpoint::RpcCall;

impl Rpc {
    /// The result of each call. What has been answered is kept, and only the rest is asked again.
    pub(crate) fn batch(&self, calls: &[RpcCall]) -> Result<Vec<Value>, ChainError> {
        let mut answers = vec![None; calls.len()];
        self.fill(calls, &mut answers)?;
        Ok(answers.into_iter().flatten().collect())
    }

    /// Asks for each answer that is missing. After an error, those that came are still there.
    pub(super) fn fill(&self, calls: &[RpcCall], answers: &mut [Option<Value>]) -> Result<(), ChainError> {
        loop {
            let missing = Vec::from_iter((0..calls.len()).filter(|&place| answers[place].is_none()));
            if missing.is_empty() {
                return Ok(());
            }
            let unanswered = Vec::from_iter(missing.iter().map(|&place| &calls[place]));
            self.first(|node| {
                let outcomes = node.ask_some(&unanswered);
                if let Some(Err(failure)) = outcomes.first().filter(|_| outcomes.iter().all(Result::is_err)) {
                    return Err(failure.clone());
                }
                missing.iter().zip(outcomes).for_each(|(&place, outcome)| answers[place] = outcome.ok());
                Ok(())
            })?;
        }
    }
}
