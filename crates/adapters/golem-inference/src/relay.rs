//! Passes another program's request on to a provider, in OpenAI's form both ways, and counts what it used.

use std::io::Read;
use std::time::Instant;

use bardo_http::{Answer, Method, Request};
use golem_context::Usage;
use golem_core::Untrusted;
use serde_json::{Value, json};

use crate::models::{DeadlineReader, MAX_BODY, is_json};
use crate::stream::Events;
use crate::wire::StreamedReply;
use crate::{Endpoint, Models, Preset, translate};

/// Any other field could change what a call costs, or where it goes, in a way that its tokens do not show.
const FIELDS: [&str; 12] = [
    "messages",
    "max_tokens",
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
    /// Why the answer is not whole, in words that hold no key.
    pub failure: Option<String>,
    /// Whether the last model to be asked blamed the request.
    pub is_bad_request: bool,
    /// Why each model that failed did, for the operator.
    pub passed_over: Vec<String>,
}

impl Relayed {
    fn failed(cause: impl Into<String>) -> Self {
        Self { failure: Some(cause.into()), ..Self::default() }
    }
}

impl Models {
    /// Gives `each` the `choices[0]` of every chunk of a chat completion. The next model is tried only while nothing
    /// has been given.
    pub fn relay(&self, body: &Value, each: &mut dyn FnMut(Value)) -> Relayed {
        self.until_begun(each, |endpoint, each| endpoint.chat(body, each))
    }

    /// Gives `each` the `data` of an answer with these inputs' embeddings.
    pub fn relay_embeddings(&self, body: &Value, each: &mut dyn FnMut(Value)) -> Relayed {
        self.until_begun(each, |endpoint, each| {
            let format = body["encoding_format"].as_str().unwrap_or("float");
            let request = endpoint.post(
                "/embeddings",
                &json!({ "model": endpoint.model, "input": body["input"], "encoding_format": format }),
            );
            let mut answer =
                Answer::read(endpoint.begin(request)?).map_err(|error| Relayed::failed(error.cause))?.json;
            let usage = answer["usage"]["prompt_tokens"].as_u64().map(|input| Usage { input, output: 0 });
            each(
                answer
                    .get_mut("data")
                    .map(Value::take)
                    .ok_or_else(|| Relayed::failed("it gave no embeddings"))?,
            );
            Ok(Relayed { usage, ..Relayed::default() })
        })
    }

    fn until_begun(
        &self,
        each: &mut dyn FnMut(Value),
        ask: impl Fn(&Endpoint, &mut dyn FnMut(Value)) -> Result<Relayed, Relayed>,
    ) -> Relayed {
        let (mut last, mut has_begun) = (Relayed::failed("there is no such model"), false);
        for endpoint in &self.0 {
            let asked = ask(endpoint, &mut |part| {
                has_begun = true;
                each(part);
            });
            last = Relayed { passed_over: last.passed_over, ..asked.unwrap_or_else(|refusal| refusal) };
            last.failure =
                last.failure.map(|cause| Untrusted::cut(&endpoint.redact(&cause), 300).to_string());
            last.passed_over.extend(last.failure.clone());
            // Some providers answer a bad key or an empty account as a bad request, so that is no reason to stop.
            if has_begun || last.failure.is_none() {
                break;
            }
        }
        last
    }
}

impl Endpoint {
    /// The words of any other refusal may quote a part of the key, or the operator's account.
    fn begin(&self, request: Request) -> Result<bardo_http::Response, Relayed> {
        match self.site.open(request).map_err(|error| Relayed::failed(error.cause))? {
            response if response.status().is_success() => Ok(response),
            response if [400, 413, 422].contains(&response.status().as_u16()) => {
                let words = Answer::read(response).map(|answer| {
                    answer.json["error"]["message"].as_str().map_or_else(|| answer.complaint(), String::from)
                });
                Err(Relayed { is_bad_request: true, ..Relayed::failed(words.unwrap_or_default()) })
            }
            response => Err(Relayed::failed(format!(
                "the provider answered with HTTP status {}",
                response.status().as_u16()
            ))),
        }
    }

    fn passed_on(&self, asked: &Value) -> Request {
        if self.preset == Preset::Anthropic {
            return self.post_to_anthropic(&translate::request(&self.model, asked));
        }
        let mut body =
            json!({ "model": self.model, "stream": true, "stream_options": { "include_usage": true } });
        FIELDS
            .into_iter()
            .filter(|field| !asked[field].is_null())
            .for_each(|field| body[field] = asked[field].clone());
        if self.preset == Preset::Venice {
            body["venice_parameters"] = json!({ "include_venice_system_prompt": false });
        }
        self.post("/chat/completions", &body)
    }

    fn chat(&self, asked: &Value, each: &mut dyn FnMut(Value)) -> Result<Relayed, Relayed> {
        let response = self.begin(self.passed_on(asked))?;
        let is_whole = is_json(response.headers().get("content-type"));
        let (mut stream, mut whole) =
            (DeadlineReader(response.take(MAX_BODY), Instant::now() + self.patience), String::new());
        // Some servers do not stream when they are asked to, and some stream under that type.
        if is_whole && stream.read_to_string(&mut whole).is_ok() {
            whole = serde_json::from_str::<Value>(&whole)
                .map_or(whole, |answer| format!("data: {answer}\n\ndata: [DONE]\n\n"));
        }
        let (mut heard, mut translator) = (StreamedReply::default(), translate::Translator::new(asked));
        let mut failure = Some("the provider's stream broke off".into());
        for data in Events::new(whole.as_bytes().chain(stream)) {
            match heard.hear(self.preset, &data) {
                Ok(false) => {}
                end => {
                    failure = end.err();
                    break;
                }
            }
            let event: Value = serde_json::from_str(&data).unwrap_or_default();
            let choice = if self.preset == Preset::Anthropic {
                translator.choice(&event)
            } else {
                translate::choice(&event)
            };
            choice.into_iter().for_each(&mut *each);
        }
        Ok(Relayed { usage: heard.usage, failure, ..Relayed::default() })
    }

    pub(crate) fn post_to_anthropic(&self, body: &Value) -> Request {
        let request =
            self.site.json(Method::POST, "/messages", body).header("anthropic-version", "2023-06-01");
        self.key.iter().fold(request, |request, key| request.header("x-api-key", key.expose()))
    }
}
