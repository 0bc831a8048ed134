//! One request to a provider, and its answer.

use std::io::Read;
use std::time::Instant;

use bardo_http::{Answer, Method, Request, Response};
use golem_core::Secret;
use serde_json::{Value, json};

use crate::dialect::{Dialect, Quirk};
use crate::refusal::CallError;
use crate::reply::StreamedReply;
use crate::{Endpoint, Preset, translate};

const MAX_BODY: u64 = 8 << 20;

/// A stream that ends at a time, however busy it keeps.
struct DeadlineReader<R>(R, Instant);

impl<R: Read> Read for DeadlineReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if Instant::now() < self.1 { self.0.read(buffer) } else { Ok(0) }
    }
}

/// What came of one request.
pub(crate) struct Exchange<T> {
    pub(crate) outcome: Result<T, CallError>,
    pub(crate) heard: StreamedReply,
    /// False only if the provider surely did no work on it.
    pub(crate) may_be_charged: bool,
}

impl Endpoint {
    pub(crate) fn post(&self, path: &str, body: &Value) -> Request {
        let request = self.site.json(Method::POST, path, body);
        let key = self.key.iter().map(Secret::expose);
        if self.preset == Preset::Anthropic {
            let request = request.header("anthropic-version", "2023-06-01");
            return key.fold(request, |request, key| request.header("x-api-key", key));
        }
        key.fold(request, Request::bearer_auth)
    }

    /// The request for a body in OpenAI's form, which already suits the dialect.
    pub(crate) fn chat_request(&self, body: &Value, dialect: &Dialect) -> Request {
        if self.preset == Preset::Anthropic {
            return self.post("/messages", &translate::request(body));
        }
        let mut fields = body.as_object().cloned().unwrap_or_default();
        // OpenAI's reasoning models refuse the old name, and Ollama ignores the new one, which would lift the limit.
        if (self.preset == Preset::OpenAi) != dialect.has(Quirk::OtherLimitField)
            && let Some(most) = fields.remove("max_tokens")
        {
            fields.insert("max_completion_tokens".into(), most);
        }
        if self.preset == Preset::OpenRouter
            && let Some(effort) = fields.remove("reasoning_effort")
        {
            fields.insert("reasoning".into(), json!({ "effort": effort }));
        }
        if self.preset == Preset::Venice {
            fields.insert("venice_parameters".into(), json!({ "include_venice_system_prompt": false }));
        }
        self.post("/chat/completions", &fields.into())
    }

    /// What every chat request begins as.
    pub(crate) fn empty_chat(&self) -> Value {
        json!({ "model": self.model, "stream": true, "stream_options": { "include_usage": true } })
    }

    fn exchange<T>(
        &self,
        request: Request,
        read: impl FnOnce(Response, &mut StreamedReply) -> Result<T, CallError>,
    ) -> Exchange<T> {
        let mut heard = StreamedReply::default();
        let (outcome, may_be_charged) = match self.site.open(request) {
            Ok(response) if response.status().is_success() => {
                let outcome = read(response, &mut heard);
                let is_refused = matches!(outcome, Err(CallError::Refused(..))) && heard.is_empty();
                (outcome, !is_refused)
            }
            Ok(response) => match Answer::read(response) {
                Ok(answer) => (Err(self.refusal(&answer)), false),
                Err(error) => (Err(CallError::Passing(error.to_string(), None)), false),
            },
            Err(error) => (Err(CallError::Passing(error.cause, None)), error.may_have_arrived),
        };
        Exchange { outcome, heard, may_be_charged }
    }

    /// Sends a chat request, and gives `each` the first choice of every chunk.
    pub(crate) fn chat(
        &self,
        request: Request,
        deadline: Instant,
        each: &mut dyn FnMut(Value),
    ) -> Exchange<()> {
        self.exchange(request, |response, heard| {
            let content_type = response.headers().get("content-type");
            if !content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"application/json")) {
                return heard.listen(self, DeadlineReader(response, deadline), each);
            }
            // Some servers do not stream when they are asked to, and some stream under this type.
            let bytes = read_all(response, deadline);
            match serde_json::from_slice::<Value>(&bytes) {
                Ok(whole) => {
                    heard.listen(self, format!("data: {whole}\n\ndata: [DONE]\n\n").as_bytes(), each)
                }
                Err(_) => heard.listen(self, &bytes[..], each),
            }
        })
    }

    /// Sends a request for embeddings, and returns the `data` of its answer.
    pub(crate) fn embeddings(&self, request: Request, deadline: Instant) -> Exchange<Value> {
        self.exchange(request, |response, heard| {
            let mut answer: Value = serde_json::from_slice(&read_all(response, deadline)).unwrap_or_default();
            let input = answer["usage"]["prompt_tokens"].as_u64();
            heard.usage = input.map(|input| golem_context::Usage { input, output: 0 });
            answer
                .get_mut("data")
                .map(Value::take)
                .ok_or_else(|| CallError::Final("it gave no embeddings".into()))
        })
    }
}

/// What arrived is judged by its caller, however the reading ended.
fn read_all(response: Response, deadline: Instant) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = DeadlineReader(response.take(MAX_BODY), deadline).read_to_end(&mut bytes);
    bytes
}
