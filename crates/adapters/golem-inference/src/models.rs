//! Asking: reservations, retries, payment and failover.

use std::io::{BufReader, Read};
use std::time::{Duration, Instant};

use bardo_http::Answer;
use bardo_x402::{Bill, Payment, Quote};
use golem_context::{ModelReply, Prompt, Usage};
use golem_core::Untrusted;
use golem_evm::{Clock, SystemClock};

use crate::stream::Events;
use crate::wire::StreamedReply;
use crate::{Budget, Endpoint, InferenceError, Preset};

/// The waits before the second and the third try.
const WAITS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A provider that asks for a longer wait is passed over.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub(crate) const MAX_BODY: u64 = 8 << 20;

/// A whole answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The model that gave it.
    pub model: String,
    /// What it said.
    pub reply: ModelReply,
    /// `None` if the provider did not say.
    pub usage: Option<Usage>,
}

enum CallError {
    /// Another try may work, after this wait if the provider named one.
    Passing(String, Option<Duration>),
    Final(String),
    Bill(Box<Bill>),
    Budget(InferenceError),
}

/// What is asked for.
#[derive(Clone, Copy)]
enum Ask<'a> {
    Answer(&'a Prompt),
    Embeddings(&'a [String]),
}

/// Models in order of preference.
#[derive(Clone, Default)]
pub struct Models(pub Vec<Endpoint>);

impl Models {
    /// Which they are. A name alone does not say, since every local server may call its model the same.
    pub(crate) fn identity(&self) -> String {
        self.0.iter().map(|endpoint| format!("{} at {}\n", endpoint.model, endpoint.site.origin())).collect()
    }

    /// The first whole answer. Each model is tried up to three times.
    pub fn ask(&self, prompt: &Prompt, budget: &mut dyn Budget) -> Result<Completion, InferenceError> {
        self.first(Ask::Answer(prompt), budget)
    }

    /// An embedding of each text, in the same way.
    pub fn embed(&self, texts: &[String], budget: &mut dyn Budget) -> Result<Completion, InferenceError> {
        self.first(Ask::Embeddings(texts), budget)
    }

    fn first(&self, ask: Ask<'_>, budget: &mut dyn Budget) -> Result<Completion, InferenceError> {
        let (mut failures, mut refusal) = (Vec::new(), None);
        for endpoint in &self.0 {
            match endpoint.call_with_retries(ask, budget) {
                Ok(completion) => return Ok(completion),
                Err(InferenceError::Failed(cause)) => failures.push(format!(
                    "{}: {}",
                    endpoint.site.origin(),
                    Untrusted::from(endpoint.redact(&cause))
                )),
                // A later one may be cheaper.
                Err(error) => refusal = Some(error),
            }
        }
        Err(refusal
            .filter(|_| failures.is_empty())
            .unwrap_or_else(|| InferenceError::Failed(failures.join("; "))))
    }
}

impl Endpoint {
    fn call_with_retries(&self, ask: Ask<'_>, budget: &mut dyn Budget) -> Result<Completion, InferenceError> {
        let (mut waits, mut payment) = (WAITS.into_iter(), None);
        let deadline = Instant::now() + self.patience;
        loop {
            match (
                self.try_once(ask, payment.as_ref(), deadline, budget),
                self.payer.as_ref().filter(|_| payment.is_none()),
            ) {
                (Ok(completion), _) => return Ok(completion),
                // One payment serves every try, and counts as spent once it is signed.
                (Err(CallError::Bill(bill)), Some(payer)) => {
                    budget.reserve(bill.amount)?;
                    payment = Some(bill.pay(payer, SystemClock.now()));
                }
                (Err(CallError::Bill(_)), None) => {
                    return Err(InferenceError::Failed(
                        "it asks for a payment, and has been given none that it takes".into(),
                    ));
                }
                (Err(CallError::Passing(cause, asked)), _) => {
                    // Another try must have time to be silent in.
                    let fits = |wait: &Duration| {
                        *wait <= LONGEST_WAIT && Instant::now() + *wait + self.patience / 2 < deadline
                    };
                    match waits.next().map(|wait| asked.unwrap_or(wait)).filter(fits) {
                        Some(wait) => std::thread::sleep(wait),
                        None => return Err(InferenceError::Failed(cause)),
                    }
                }
                (Err(CallError::Final(cause)), _) => return Err(InferenceError::Failed(cause)),
                (Err(CallError::Budget(error)), _) => return Err(error),
            }
        }
    }

    fn try_once(
        &self,
        ask: Ask<'_>,
        payment: Option<&Payment>,
        deadline: Instant,
        budget: &mut dyn Budget,
    ) -> Result<Completion, CallError> {
        let prices = if self.preset == Preset::BlockRun { Default::default() } else { self.prices };
        let (most, request) = match ask {
            Ask::Answer(prompt) => (prices.cost(prompt.most()), self.request(prompt)),
            Ask::Embeddings(texts) => (prices.cost(Usage::to_embed(texts)), self.embedding_request(texts)),
        };
        budget.reserve(most).map_err(CallError::Budget)?;
        let request = payment
            .map(Payment::header)
            .into_iter()
            .fold(request, |request, (name, value)| request.header(name, value));
        let mut heard = StreamedReply::default();
        let (outcome, may_be_charged) = match self.site.open(request) {
            Ok(response) if response.status().is_success() => match ask {
                Ask::Answer(_)
                    if self.preset != Preset::Anthropic
                        && is_json(response.headers().get("content-type")) =>
                {
                    (self.read_whole(DeadlineReader(response.take(MAX_BODY), deadline), &mut heard), true)
                }
                Ask::Answer(_) => (self.listen(DeadlineReader(response, deadline), &mut heard), true),
                Ask::Embeddings(texts) => {
                    let json = serde_json::from_reader(BufReader::new(DeadlineReader(
                        response.take(MAX_BODY),
                        deadline,
                    )));
                    (heard.embeddings(&json.unwrap_or_default(), texts.len()).map_err(CallError::Final), true)
                }
            },
            Ok(response) => (
                Err(Answer::read(response).map_or_else(
                    |error| CallError::Passing(error.to_string(), None),
                    |answer| self.refusal(&answer),
                )),
                false,
            ),
            Err(error) => (Err(CallError::Passing(error.cause.clone(), None)), error.may_have_arrived),
        };
        // With no count, nothing shows that it cost less than it could have.
        budget.settle(
            most,
            heard.cost.or(heard.usage.map(|usage| prices.cost(usage))).unwrap_or(if may_be_charged {
                most
            } else {
                0
            }),
        );
        outcome.map(|reply| Completion { model: self.model.clone(), reply, usage: heard.usage })
    }

    fn listen(&self, stream: impl Read, heard: &mut StreamedReply) -> Result<ModelReply, CallError> {
        for data in Events::new(stream) {
            match heard.hear(self.preset, &data).map_err(|cause| CallError::Passing(cause, None))? {
                true if heard.is_cut_short => {
                    return Err(CallError::Final("the model did not finish its answer".into()));
                }
                true => return Ok(heard.reply()),
                false => {}
            }
        }
        Err(CallError::Passing("its stream broke off".into(), None))
    }

    /// Some servers do not stream when they are asked to, and some stream under this type.
    fn read_whole(&self, mut body: impl Read, heard: &mut StreamedReply) -> Result<ModelReply, CallError> {
        let mut bytes = Vec::new();
        // What arrived is judged below, however the reading ended.
        let _ = body.read_to_end(&mut bytes);
        match serde_json::from_slice::<serde_json::Value>(&bytes) {
            Ok(whole) => self.listen(format!("data: {whole}\n\ndata: [DONE]\n\n").as_bytes(), heard),
            Err(_) => self.listen(&bytes[..], heard),
        }
    }

    fn refusal(&self, answer: &Answer) -> CallError {
        let seconds = |name: &str, unit: f64| {
            Duration::try_from_secs_f64(answer.header(name)?.parse::<f64>().ok()? * unit).ok()
        };
        let words = answer.json["error"]["message"].as_str().map_or_else(
            || answer.complaint(),
            |words| {
                format!(
                    "{} (HTTP status {})",
                    String::from_iter(self.redact(words).chars().take(300)),
                    answer.status
                )
            },
        );
        match answer.status {
            402 if self.preset == Preset::BlockRun => {
                Bill::read(answer.header(Quote::HEADER).or(answer.header("x-payment-required")), &answer.json)
                    .map_or_else(
                        |rejection| CallError::Final(rejection.to_string()),
                        |bill| CallError::Bill(bill.into()),
                    )
            }
            408 | 409 | 429 | 500.. => {
                CallError::Passing(words, seconds("retry-after-ms", 1e-3).or(seconds("retry-after", 1.0)))
            }
            404 => {
                CallError::Final(words + "; check the model's name, and base_url, which usually ends in /v1")
            }
            _ => CallError::Final(words),
        }
    }
}

pub(crate) fn is_json(content_type: Option<impl AsRef<[u8]>>) -> bool {
    content_type.is_some_and(|kind| kind.as_ref().starts_with(b"application/json"))
}

/// A stream that ends at a time, however busy it keeps.
pub(crate) struct DeadlineReader<R>(pub(crate) R, pub(crate) Instant);

impl<R: Read> Read for DeadlineReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if Instant::now() < self.1 { self.0.read(buffer) } else { Ok(0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPEN_AI: &str = ": keep alive\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"{\\\"é\\\":\"}}]}\n\n\
        data:{\"choices\":[{\"delta\":{\"content\":\"1}\"},\ndata: \"finish_reason\":\"stop\"}]}\n\n\
        data: {\"choices\":[],\"usage\":{\"prompt_tokens\":17,\"completion_tokens\":4}}\n\ndata: [DONE]\n\n";
    const ANTHROPIC: &str = "event: message_start\ndata: {\"type\":\"message_start\",\"message\":{\"usage\":\
        {\"input_tokens\":2,\"cache_creation_input_tokens\":4,\"cache_read_input_tokens\":10,\"output_tokens\":1}}}\n\n\
        event: ping\ndata: {\"type\":\"ping\"}\n\n\
        data: {\"type\":\"content_block_delta\",\"delta\":{\"partial_json\":\"{\\\"é\\\":1}\"}}\n\n\
        data: {\"type\":\"message_delta\",\"delta\":{},\"usage\":{\"output_tokens\":3}}\n\n\
        data: {\"type\":\"message_delta\",\"delta\":{\"stop_reason\":\"tool_use\"},\"usage\":{\"output_tokens\":4}}\n\n\
        data: {\"type\":\"message_stop\"}\n\n";

    #[test]
    fn a_stream_reads_the_same_however_it_is_split_and_is_no_answer_if_it_is_cut_at_any_byte() {
        for (preset, text) in [(Preset::Compatible, OPEN_AI), (Preset::Anthropic, ANTHROPIC)] {
            let endpoint = Endpoint::new(
                preset,
                Some(&"http://127.0.0.1:1".to_owned().into()),
                "model",
                Duration::from_secs(1),
            )
            .unwrap();
            let listen = |first: &[u8], rest: &[u8]| {
                let mut heard = StreamedReply::default();
                endpoint.listen(first.chain(rest), &mut heard).ok().map(|reply| (reply, heard.usage))
            };
            for ending in ["\n", "\r\n", "\r"] {
                let bytes = text.replace('\n', ending).into_bytes();
                for (first, rest) in (0..=bytes.len() - ending.len()).map(|at| bytes.split_at(at)) {
                    assert_eq!(
                        listen(first, rest),
                        Some((ModelReply::Answer("{\"é\":1}".into()), Some(Usage { input: 17, output: 4 })))
                    );
                    assert_eq!(listen(first, &[]), None);
                }
            }
        }
    }
}
