//! Passes another program's request on to a provider, in OpenAI's form both ways, and counts what it used.

use std::time::Instant;

use golem_context::Usage;
use golem_core::Untrusted;
use serde_json::{Value, json};

use crate::dialect::{Quirk, THINKING};
use crate::exchange::Exchange;
use crate::message::has_thinking;
use crate::refusal::CallError;
use crate::{Endpoint, Models};

/// Any other field could change what a call costs, or where it goes, in a way that its tokens do not show.
const FIELDS: [&str; 13] = [
    "messages",
    "max_tokens",
    "reasoning_effort",
    "temperature",
    "top_p",
    "stop",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
];

/// What came of a request that was passed on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Relayed {
    /// `None` if the provider did not say.
    pub usage: Option<Usage>,
    /// Why the answer is not whole, in words that hold no key. Unless the request is to blame, they may tell of the
    /// operator's account.
    pub failure: Option<String>,
    /// Whether the last model to be asked blamed the request.
    pub is_bad_request: bool,
    /// Why each model that failed did, for the operator.
    pub passed_over: Vec<String>,
}

impl From<Exchange<()>> for Relayed {
    fn from(exchange: Exchange<()>) -> Self {
        let is_bad_request = matches!(exchange.outcome, Err(CallError::Refused(400 | 413 | 422, _)));
        let failure = exchange.outcome.err().map(|error| match error {
            CallError::Passing(words, _)
            | CallError::Refused(_, words)
            | CallError::Final(words)
            | CallError::Bill(_, words) => words,
        });
        Self { usage: exchange.heard.usage, failure, is_bad_request, passed_over: Vec::new() }
    }
}

impl Models {
    /// Gives `each` the `choices[0]` of every chunk of a chat completion. The next model is tried only while nothing
    /// has been given. What one `caller` teaches of a dialect weakens no other's calls.
    pub fn relay(&self, caller: &str, body: &Value, each: &mut dyn FnMut(Value)) -> Relayed {
        self.until_begun(each, |endpoint, each| endpoint.pass_on(caller, body, each))
    }

    /// Gives `each` the `data` of an answer with these inputs' embeddings.
    pub fn relay_embeddings(&self, body: &Value, each: &mut dyn FnMut(Value)) -> Relayed {
        self.until_begun(each, |endpoint, each| {
            let format = body["encoding_format"].as_str().unwrap_or("float");
            let asked = json!({ "model": endpoint.model, "input": body["input"], "encoding_format": format });
            let Exchange { outcome, heard, may_be_charged } =
                endpoint.embeddings(endpoint.post("/embeddings", &asked), Instant::now() + endpoint.patience);
            Exchange { outcome: outcome.map(each), heard, may_be_charged }
        })
    }

    fn until_begun(
        &self,
        each: &mut dyn FnMut(Value),
        ask: impl Fn(&Endpoint, &mut dyn FnMut(Value)) -> Exchange<()>,
    ) -> Relayed {
        let mut last = Relayed { failure: Some("there is no such model".into()), ..Relayed::default() };
        let mut has_begun = false;
        for endpoint in &self.0 {
            let asked = ask(endpoint, &mut |part| {
                has_begun = true;
                each(part);
            });
            last = Relayed { passed_over: last.passed_over, ..asked.into() };
            last.failure =
                last.failure.map(|cause| Untrusted::cut(&endpoint.redact(&cause), 600).to_string());
            last.passed_over.extend(last.failure.clone());
            // Some providers answer a bad key or an empty account as a bad request, so that is no reason to stop.
            if has_begun || last.failure.is_none() {
                break;
            }
        }
        last
    }
}

/// The key of a caller's use of a tool. Some providers give every first call the same id, so the question is part of it.
fn tool_use(caller: &str, before: &[Value], message: &Value) -> Value {
    json!([caller, before.len(), before.last().map(|last| &last["content"]), message["tool_calls"][0]["id"]])
}

impl Endpoint {
    /// OpenAI's clients drop the thinking from a message that they send back, and its model wants that.
    fn with_thinking_restored(&self, caller: &str, asked: &[Value]) -> Vec<Value> {
        let restored = |(at, message): (usize, &Value)| {
            let mut message = message.clone();
            let is_bare = message["tool_calls"][0].is_object() && !has_thinking(&message);
            if let Some(own) =
                is_bare.then(|| self.recent.get(&tool_use(caller, &asked[..at], &message))).flatten()
            {
                for field in THINKING.into_iter().filter(|field| !own[field].is_null()) {
                    message[field] = own[field].clone();
                }
                if let Some(signature) = own.pointer("/tool_calls/0/extra_content") {
                    message["tool_calls"][0]["extra_content"] = signature.clone();
                }
            }
            message
        };
        asked.iter().enumerate().map(restored).collect()
    }

    fn pass_on(&self, caller: &str, asked: &Value, each: &mut dyn FnMut(Value)) -> Exchange<()> {
        let (mut body, messages) =
            (self.empty_chat(), asked["messages"].as_array().map_or(&[][..], Vec::as_slice));
        if let Some(effort) = self.effort {
            body["reasoning_effort"] = effort.name().into();
        }
        for field in FIELDS.into_iter().filter(|field| !asked[field].is_null()) {
            body[field] = asked[field].clone();
        }
        body["messages"] = self.with_thinking_restored(caller, messages).into();
        if let Some(most) = self.max_tokens {
            body["max_tokens"] = asked["max_tokens"].as_u64().map_or(most, |asked| asked.min(most)).into();
        }
        let (mut dialect, deadline) = (self.dialect(Some(caller)), Instant::now() + self.patience);
        loop {
            let sent = dialect.suit(body.clone());
            let exchange = self.chat(self.chat_request(&sent, &dialect), deadline, each);
            match &exchange.outcome {
                // A caller's tools are not the gateway's to leave out.
                Err(CallError::Refused(_, words))
                    if !exchange.may_be_charged
                        && dialect.learn(words, &sent).is_some_and(|quirk| quirk != Quirk::NoTools) => {}
                Err(_) => return exchange,
                Ok(()) => {
                    self.remember(&dialect, Some(caller));
                    let message = exchange.heard.message.to_json();
                    if message["tool_calls"].is_array() && has_thinking(&message) {
                        self.recent.put(&tool_use(caller, messages, &message), &message);
                    }
                    return exchange;
                }
            }
        }
    }
}
