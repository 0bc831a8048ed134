//! Checks an owner's signatures. The owner may be a contract, such as a Safe, for which only the chain can answer.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use alloy_primitives::keccak256;
use golem_evm::{Address, B256, Bytes, ChainError, Rpc, signer_of};

/// How long the chain's answer is kept. A signer that a Safe removes can sign for it here that much longer.
const KEPT: Duration = Duration::from_secs(60);
const MAX_ANSWERS: usize = 10_000;
/// Several times what a passkey needs, with the call that makes its account.
const MAX_SIGNATURE_BYTES: usize = 8 << 10;

/// Judges signatures, and remembers for a minute what the chain said. The default knows no chain, and so only keys.
#[derive(Default)]
pub struct OwnerSignatures {
    chain: Option<Rpc>,
    questions_a_minute: Option<usize>,
    answers: Mutex<HashMap<B256, (Instant, bool)>>,
}

impl OwnerSignatures {
    /// Asks this chain about contracts. A Golem bounds its questions, so that no relay can use up its endpoint.
    pub fn new(chain: Option<Rpc>, questions_a_minute: Option<usize>) -> Self {
        Self { chain, questions_a_minute, answers: Mutex::default() }
    }

    /// Whether the owner signed any of these texts: with its key, by ERC-1271, or by ERC-6492 before it is deployed.
    pub(crate) fn has_signed(
        &self,
        owner: Address,
        texts: &[String],
        signature: &Bytes,
    ) -> Result<bool, ChainError> {
        if texts.iter().any(|text| signer_of(text, signature) == Some(owner)) {
            return Ok(true);
        }
        let Some(rpc) = self.chain.as_ref().filter(|_| signature.len() <= MAX_SIGNATURE_BYTES) else {
            return Ok(false);
        };
        for text in texts {
            if self.ask(rpc, owner, text, signature)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn ask(&self, rpc: &Rpc, owner: Address, text: &str, signature: &Bytes) -> Result<bool, ChainError> {
        let question = keccak256([&owner[..], &keccak256(text)[..], signature].concat());
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut answers = answers();
            answers.retain(|_, (asked, _)| asked.elapsed() < KEPT);
            if let Some(&(_, answer)) = answers.get(&question) {
                return Ok(answer);
            } else if self.questions_a_minute.is_some_and(|most| answers.len() >= most) {
                return Err(ChainError::Unanswered(
                    "there are too many signatures to check on the chain".into(),
                ));
            }
        }
        let answer = rpc.has_signed(owner, text, signature)?;
        let mut answers = answers();
        if answers.len() < MAX_ANSWERS {
            answers.insert(question, (Instant::now(), answer));
        }
        Ok(answer)
    }
}
