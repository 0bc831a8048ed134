//! The two APIs' requests and events.

use bardo_http::{Method, Request};
use serde_json::{Value, json};

use crate::{Endpoint, Preset, Prompt, Usage};

/// What the schema is called, and for Anthropic the tool that carries the answer.
const ANSWER: &str = "answer";

/// What a stream has said so far.
#[derive(Default)]
pub(crate) struct Heard {
    pub(crate) text: String,
    /// Only once the provider has given its final count.
    pub(crate) usage: Option<Usage>,
    input: u64,
    /// In millionths of a dollar, where the provider says.
    pub(crate) cost: Option<u64>,
    pub(crate) is_cut_short: bool,
}

impl Endpoint {
    pub(crate) fn request(&self, prompt: &Prompt) -> Request {
        let turn = |(at, text): (usize, &String)| json!({ "role": if at % 2 == 0 { "user" } else { "assistant" }, "content": text });
        let (turns, key) =
            (prompt.turns.iter().enumerate().map(turn), self.key.as_ref().map(|key| key.expose()));
        let mut body = json!({ "model": self.model, "max_tokens": prompt.max_tokens, "stream": true });
        if self.preset == Preset::Anthropic {
            body["system"] =
                json!([{ "type": "text", "text": prompt.system, "cache_control": { "type": "ephemeral" } }]);
            (body["messages"], body["tools"]) =
                (turns.collect(), json!([{ "name": ANSWER, "input_schema": prompt.schema }]));
            body["tool_choice"] = json!({ "type": "tool", "name": ANSWER });
            let request =
                self.site.json(Method::POST, "/messages", &body).header("anthropic-version", "2023-06-01");
            return key.into_iter().fold(request, |request, key| request.header("x-api-key", key));
        }
        body["messages"] =
            [json!({ "role": "system", "content": prompt.system })].into_iter().chain(turns).collect();
        body["stream_options"] = json!({ "include_usage": true });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": { "name": ANSWER, "strict": true, "schema": prompt.schema } });
        if self.preset == Preset::Venice {
            body["venice_parameters"] = json!({ "include_venice_system_prompt": false });
        }
        key.into_iter().fold(self.site.json(Method::POST, "/chat/completions", &body), Request::bearer_auth)
    }
}

impl Heard {
    /// Takes an event's data. Returns whether it was the last, or the provider's error.
    pub(crate) fn hear(&mut self, preset: Preset, data: &str) -> Result<bool, String> {
        if data.trim() == "[DONE]" {
            return Ok(preset != Preset::Anthropic);
        }
        let event: Value = serde_json::from_str(data).map_err(|_| "its stream is not JSON")?;
        if !event["error"].is_null() {
            return Err(event["error"]["message"].as_str().unwrap_or("its stream reports an error").into());
        }
        if preset == Preset::Anthropic {
            return Ok(self.anthropic(&event));
        }
        let (choice, usage) = (&event["choices"][0], &event["usage"]);
        self.text += choice["delta"]["content"].as_str().unwrap_or("");
        self.is_cut_short |= choice["finish_reason"].as_str().is_some_and(|reason| reason != "stop");
        if let Some((input, output)) =
            usage["prompt_tokens"].as_u64().zip(usage["completion_tokens"].as_u64())
        {
            let dollars = usage["cost"].as_f64().filter(|_| preset == Preset::OpenRouter);
            (self.usage, self.cost) =
                (Some(Usage { input, output }), dollars.map(|dollars| (dollars * 1e6).ceil() as u64));
        }
        Ok(false)
    }

    fn anthropic(&mut self, event: &Value) -> bool {
        let prompt = |usage: &Value| {
            let [plain, written, read] =
                ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
                    .map(|count| usage[count].as_u64().unwrap_or(0));
            // Writing to the cache costs a quarter more. Reading is counted in full, which errs high.
            plain.saturating_add(written).saturating_add(written / 4).saturating_add(read)
        };
        match event["type"].as_str().unwrap_or("") {
            "message_start" => self.input = prompt(&event["message"]["usage"]),
            "content_block_delta" => self.text += event["delta"]["partial_json"].as_str().unwrap_or(""),
            // Its counts are totals, and are never added up.
            "message_delta" => {
                self.input = self.input.max(prompt(&event["usage"]));
                self.usage = event["usage"]["output_tokens"]
                    .as_u64()
                    .map(|output| Usage { input: self.input, output });
                self.is_cut_short |= event["delta"]["stop_reason"]
                    .as_str()
                    .is_some_and(|reason| !["tool_use", "end_turn"].contains(&reason));
            }
            kind => return kind == "message_stop",
        }
        false
    }
}
