//! One call to one model: its reservations, its retries, its payment, and what it teaches of the model's dialect.

use std::time::{Duration, Instant};

use bardo_http::Request;
use bardo_x402::Payment;
use golem_context::{ModelReply, Prices, Prompt, Usage};
use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use crate::dialect::{Dialect, Quirk};
use crate::exchange::Exchange;
use crate::refusal::CallError;
use crate::reply::StreamedReply;
use crate::wire::{embeddings_in, reply_in};
use crate::{Budget, Effort, Endpoint, InferenceError, Preset};

/// The waits before the second and the third try.
const WAITS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A provider that asks for a longer wait is passed over.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A reply, and the provider's count if it gave one.
type Counted = (ModelReply, Option<Usage>);

pub(crate) struct Call<'a> {
    endpoint: &'a Endpoint,
    budget: &'a mut dyn Budget,
    deadline: Instant,
    waits: std::array::IntoIter<Duration, 2>,
    /// One payment serves every try until one is answered, and counts as spent once it is signed.
    payment: Option<Payment>,
}

fn failed<T>(cause: impl Into<String>) -> Result<T, InferenceError> {
    Err(InferenceError::Failed(cause.into()))
}

/// Whether an answer that met its limit spent it on thinking. Where that is hidden, there is hardly any text.
fn ran_out_thinking(heard: &StreamedReply, limit: u64) -> bool {
    heard.shows_thinking() || (heard.message.to_json().to_string().len() as u64) < limit
}

impl<'a> Call<'a> {
    pub(crate) fn new(endpoint: &'a Endpoint, budget: &'a mut dyn Budget) -> Self {
        let deadline = Instant::now() + endpoint.patience;
        Self { endpoint, budget, deadline, waits: WAITS.into_iter(), payment: None }
    }

    /// BlockRun bills by the request.
    fn prices(&self) -> Prices {
        if self.endpoint.preset == Preset::BlockRun { Prices::default() } else { self.endpoint.prices }
    }

    /// Makes one try, with the most that it could use set aside first.
    fn spend<T>(
        &mut self,
        most: Usage,
        request: Request,
        send: impl FnOnce(Request, Instant) -> Exchange<T>,
    ) -> Result<Exchange<T>, InferenceError> {
        let (prices, reserved) = (self.prices(), self.prices().cost(most));
        self.budget.reserve(reserved)?;
        let payment = self.payment.as_ref().map(Payment::header);
        let request = payment.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let exchange = send(request, self.deadline);
        let counted = exchange.heard.cost.or(exchange.heard.usage.map(|usage| prices.cost(usage)));
        // With no count, nothing shows that it cost less than it could have.
        self.budget.settle(reserved, counted.unwrap_or(if exchange.may_be_charged { reserved } else { 0 }));
        Ok(exchange)
    }

    /// Pays or waits, if that makes another try worth making.
    fn recover(&mut self, error: CallError) -> Result<(), InferenceError> {
        match (error, self.endpoint.payer.as_ref()) {
            (CallError::Bill(_, words), _) if self.payment.is_some() => {
                failed(format!("it did not take the payment: {words}"))
            }
            (CallError::Bill(..), None) => failed("it asks for a payment, and there is no payer_key"),
            (CallError::Bill(bill, _), Some(payer)) => {
                self.budget.reserve(bill.amount)?;
                self.payment = Some(bill.pay(payer, SystemClock.now()));
                Ok(())
            }
            (CallError::Passing(cause, asked), _) => {
                let wait = self.waits.next().map(|wait| asked.unwrap_or(wait));
                // Another try must have time to be silent in.
                let fits = |wait: &Duration| {
                    *wait <= LONGEST_WAIT
                        && Instant::now() + *wait + self.endpoint.patience / 2 < self.deadline
                };
                wait.filter(fits).map(std::thread::sleep).ok_or(InferenceError::Failed(cause))
            }
            (CallError::Refused(_, cause) | CallError::Final(cause), _) => failed(cause),
        }
    }

    /// The most that a request can use. Room to think is cut to what the budget has left, so a cap never has to hold
    /// more than the answer itself.
    fn most(&self, prompt: &Prompt, drawn_up: &Value, dialect: &Dialect) -> Usage {
        let (prices, wanted) = (self.prices(), self.endpoint.limit(prompt.max_tokens, dialect));
        let input = Usage::to_read(drawn_up.to_string().len()).input;
        let left = self.budget.left().saturating_sub(prices.cost(Usage { input, output: 0 }));
        let affordable = left.saturating_mul(1_000_000).checked_div(prices.output).unwrap_or(u64::MAX);
        Usage { input, output: wanted.min(affordable.max(prompt.max_tokens)) }
    }

    pub(crate) fn answer(mut self, prompt: &Prompt) -> Result<Counted, InferenceError> {
        let (endpoint, mut dialect) = (self.endpoint, self.endpoint.dialect(None));
        loop {
            let mut drawn_up = endpoint.draw_up(prompt, &dialect);
            let most = self.most(prompt, &drawn_up, &dialect);
            drawn_up["max_tokens"] = most.output.into();
            if let Some(effort) =
                endpoint.effort.or(dialect.has(Quirk::ThinksAtLength).then_some(Effort::Low))
            {
                drawn_up["reasoning_effort"] = effort.name().into();
            }
            let sent = dialect.suit(drawn_up.clone());
            let (request, began) = (endpoint.chat_request(&sent, &dialect), Instant::now());
            let Exchange { outcome, heard, may_be_charged } =
                self.spend(most, request, |request, deadline| endpoint.chat(request, deadline, &mut drop))?;
            match outcome {
                Ok(()) => self.payment = None,
                Err(CallError::Refused(_, words)) if dialect.learn(&words, &sent).is_some() => continue,
                Err(error) => {
                    // One that thought until its time was up is asked to think less from now on.
                    let thinks = dialect.has(Quirk::Thinks) || heard.shows_thinking();
                    if thinks && may_be_charged && began.elapsed() >= endpoint.patience / 2 {
                        dialect.0.extend([Quirk::Thinks, Quirk::ThinksAtLength]);
                        endpoint.remember(&dialect, None);
                    }
                    self.recover(error)?;
                    continue;
                }
            }
            let is_cut_short = heard.finish_reason.as_deref() == Some("length");
            let is_cut_by_budget = most.output < endpoint.limit(prompt.max_tokens, &dialect);
            let needs_room = is_cut_short && !is_cut_by_budget && ran_out_thinking(&heard, most.output);
            let is_news = (needs_room || heard.shows_thinking()) && dialect.add(Quirk::Thinks);
            let is_news = is_news || (needs_room && dialect.add(Quirk::ThinksAtLength));
            endpoint.remember(&dialect, None);
            let limit = &sent["max_tokens"];
            match heard.finish_reason.as_deref() {
                None | Some("stop" | "tool_calls") => {}
                Some("length") if needs_room && is_news && endpoint.max_tokens.is_none() => continue,
                Some("length") if is_cut_by_budget => {
                    return Err(InferenceError::OverBudget(format!(
                        "the model did not finish its answer in the {limit} tokens that inference.daily_cap had room for"
                    )));
                }
                Some("length") => {
                    return failed(format!(
                        "the model did not finish its answer in {limit} tokens; raise its max_tokens, or lower its reasoning_effort"
                    ));
                }
                Some(reason) => return failed(format!("the model did not finish its answer: {reason}")),
            }
            let message = heard.message.to_json();
            let reply = reply_in(&message);
            if let ModelReply::Tool(call) = &reply {
                endpoint.keep_conversation(prompt, &drawn_up, message, call);
            }
            return Ok((reply, heard.usage));
        }
    }

    pub(crate) fn embed(mut self, texts: &[String]) -> Result<Counted, InferenceError> {
        let endpoint = self.endpoint;
        let body = json!({ "model": endpoint.model, "input": texts, "encoding_format": "float" });
        loop {
            let send = |request, deadline| endpoint.embeddings(request, deadline);
            let exchange = self.spend(Usage::to_embed(texts), endpoint.post("/embeddings", &body), send)?;
            match exchange.outcome.map(|data| embeddings_in(&data, texts.len())) {
                Ok(Some(all)) => return Ok((ModelReply::Embeddings(all), exchange.heard.usage)),
                Ok(None) => {
                    return failed("it did not give an embedding of up to 4,096 numbers for each text");
                }
                Err(error) => self.recover(error)?,
            }
        }
    }
}
