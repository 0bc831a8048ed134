//! The two APIs' requests and events.

use bardo_http::{Method, Request};
use golem_context::{ModelReply, Prompt, ToolCall, Turn, Usage, clipped};
use golem_core::Secret;
use golem_grimoire::Embedding;
use serde_json::{Value, json};

use crate::{Endpoint, Preset};

/// What the schema is called, and the tool that carries the answer where there are tools.
const ANSWER: &str = "answer";
/// What is kept of an answer. None that is asked for is nearly as long.
const MAX_TEXT: usize = 64 << 10;

/// What a stream has said so far.
#[derive(Default)]
pub(crate) struct StreamedReply {
    text: String,
    /// The first tool that it has asked for, and that one's position in the stream.
    call: Option<(Value, ToolCall)>,
    /// Only once the provider has given its final count.
    pub(crate) usage: Option<Usage>,
    input: u64,
    /// In millionths of a dollar, where the provider says.
    pub(crate) cost: Option<u64>,
    pub(crate) is_cut_short: bool,
}

impl Endpoint {
    pub(crate) fn request(&self, prompt: &Prompt) -> Request {
        let turns = prompt.turns.iter().enumerate().flat_map(|(at, turn)| self.messages(at, turn));
        let tools =
            prompt.tools.iter().map(|tool| (tool.name.as_str(), tool.description.as_str(), &tool.parameters));
        let tools = tools.chain([(ANSWER, "Give your answer.", &prompt.schema)]);
        let mut body = json!({ "model": self.model, "max_tokens": prompt.max_tokens, "stream": true });
        if self.preset == Preset::Anthropic {
            body["system"] =
                json!([{ "type": "text", "text": prompt.system, "cache_control": { "type": "ephemeral" } }]);
            body["messages"] = turns.collect();
            body["tools"] =
                tools.map(|(name, about, schema)| json!({ "name": name, "description": about, "input_schema": schema })).collect();
            body["tool_choice"] = match prompt.tools.is_empty() {
                true => json!({ "type": "tool", "name": ANSWER }),
                false => json!({ "type": "any", "disable_parallel_tool_use": true }),
            };
            return self.post_to_anthropic(&body);
        }
        body["messages"] =
            [json!({ "role": "system", "content": prompt.system })].into_iter().chain(turns).collect();
        body["stream_options"] = json!({ "include_usage": true });
        if prompt.tools.is_empty() {
            body["response_format"] = json!({ "type": "json_schema", "json_schema": { "name": ANSWER, "strict": true, "schema": prompt.schema } });
        } else {
            let function = |(name, about, schema): (&str, &str, &Value)| json!({ "type": "function", "function": { "name": name, "description": about, "parameters": schema } });
            (body["tools"], body["tool_choice"]) = (tools.map(function).collect(), json!("required"));
        }
        if self.preset == Preset::Venice {
            body["venice_parameters"] = json!({ "include_venice_system_prompt": false });
        }
        self.post("/chat/completions", &body)
    }

    fn messages(&self, at: usize, turn: &Turn) -> Vec<Value> {
        // Some providers take only nine letters and digits.
        let id = format!("call{at:05}");
        match turn {
            Turn::User(text) => vec![json!({ "role": "user", "content": text })],
            Turn::Model(text) => vec![json!({ "role": "assistant", "content": text })],
            Turn::Used(ToolCall { name, arguments }, result) if self.preset == Preset::Anthropic => {
                let input: Value = serde_json::from_str(arguments).unwrap_or(json!({}));
                vec![
                    json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": id, "name": name, "input": input }] }),
                    json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": result }] }),
                ]
            }
            Turn::Used(ToolCall { name, arguments }, result) => {
                let call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
                vec![
                    json!({ "role": "assistant", "content": null, "tool_calls": [call] }),
                    json!({ "role": "tool", "tool_call_id": id, "content": result }),
                ]
            }
        }
    }

    pub(crate) fn embedding_request(&self, texts: &[String]) -> Request {
        self.post("/embeddings", &json!({ "model": self.model, "input": texts, "encoding_format": "float" }))
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Request {
        self.key
            .iter()
            .map(Secret::expose)
            .fold(self.site.json(Method::POST, path, body), Request::bearer_auth)
    }
}

fn append(text: &mut String, more: &Value) {
    *text += clipped(more.as_str().unwrap_or(""), MAX_TEXT - text.len());
}

impl StreamedReply {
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
        let (said, most) =
            if choice["delta"].is_null() { (&choice["message"], 1) } else { (&choice["delta"], usize::MAX) };
        append(&mut self.text, &said["content"]);
        for part in said["tool_calls"].as_array().into_iter().flatten().take(most) {
            self.tool(&part["index"], &part["function"]["name"], &part["function"]["arguments"]);
        }
        self.is_cut_short |=
            choice["finish_reason"].as_str().is_some_and(|reason| !["stop", "tool_calls"].contains(&reason));
        if let Some((input, output)) =
            usage["prompt_tokens"].as_u64().zip(usage["completion_tokens"].as_u64())
        {
            let dollars =
                usage["cost"].as_f64().filter(|_| matches!(preset, Preset::OpenRouter | Preset::Gateway));
            (self.usage, self.cost) =
                (Some(Usage { input, output }), dollars.map(|dollars| (dollars * 1e6).ceil() as u64));
        }
        Ok(false)
    }

    /// Takes more of a tool's name and arguments. Only the first tool counts.
    fn tool(&mut self, index: &Value, name: &Value, arguments: &Value) {
        let (first, call) = self.call.get_or_insert_with(|| (index.clone(), ToolCall::default()));
        if first == index {
            // Some providers repeat the name in every part.
            if call.name.is_empty() {
                append(&mut call.name, name);
            }
            append(&mut call.arguments, arguments);
        }
    }

    /// What a stream that has ended came to.
    pub(crate) fn reply(&mut self) -> ModelReply {
        match self.call.take() {
            Some((_, call)) if ["", ANSWER].contains(&call.name.as_str()) => {
                ModelReply::Answer(call.arguments)
            }
            Some((_, call)) => ModelReply::Tool(call),
            None => ModelReply::Answer(std::mem::take(&mut self.text)),
        }
    }

    /// Reads the answer to a request for so many embeddings.
    pub(crate) fn embeddings(&mut self, answer: &Value, count: usize) -> Result<ModelReply, String> {
        self.usage = answer["usage"]["prompt_tokens"].as_u64().map(|input| Usage { input, output: 0 });
        let mut rows = Vec::from_iter(answer["data"].as_array().into_iter().flatten());
        rows.sort_by_key(|row| row["index"].as_u64());
        let embedding = |row: &Value| {
            let parts = row["embedding"].as_array()?.iter().map(|part| part.as_f64().map(|part| part as f32));
            Embedding::new(&parts.collect::<Option<Vec<f32>>>()?)
        };
        let all =
            rows.into_iter().map(embedding).collect::<Option<Vec<_>>>().filter(|all| all.len() == count);
        all.map(ModelReply::Embeddings)
            .ok_or("it did not give an embedding of up to 4,096 numbers for each text".into())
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
            "content_block_start" if event["content_block"]["type"] == "tool_use" => {
                self.tool(&event["index"], &event["content_block"]["name"], &Value::Null);
            }
            "content_block_delta" if event["delta"]["partial_json"].is_string() => {
                self.tool(&event["index"], &Value::Null, &event["delta"]["partial_json"]);
            }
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
