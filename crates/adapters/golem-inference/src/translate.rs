//! OpenAI's chat completions, to and from Anthropic's messages. Only text, tools and thinking are carried, the last
//! as OpenRouter's `reasoning_details`.

use serde_json::{Value, json};

use crate::dialect::{THINKING, instruct};
use crate::schema::closed;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(content: &Value) -> String {
    content
        .as_str()
        .map_or_else(|| items(content).filter_map(|part| part["text"].as_str()).collect(), String::from)
}

/// The fields that have a value.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let is_empty =
        |value: &Value| value.is_null() || *value == "" || *value == json!([]) || *value == json!({});
    fields.into_iter().filter(|(_, value)| !is_empty(value)).collect()
}

fn blocks(said: &Value) -> Vec<Value> {
    let words = text(&said["content"]);
    if said["role"] == "tool" {
        return vec![json!({ "type": "tool_result", "tool_use_id": said["tool_call_id"], "content": words })];
    }
    let thinking =
        items(&said["reasoning_details"]).filter_map(|detail| match detail["signature"].as_str() {
            Some(signature) => {
                Some(json!({ "type": "thinking", "thinking": text(&detail["text"]), "signature": signature }))
            }
            None => detail["data"].as_str().map(|data| json!({ "type": "redacted_thinking", "data": data })),
        });
    let uses = items(&said["tool_calls"]).map(|call| {
        let input: Value = call["function"]["arguments"]
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or(json!({}));
        json!({ "type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": input })
    });
    let words = (!words.trim().is_empty()).then(|| json!({ "type": "text", "text": words }));
    thinking.chain(words).chain(uses).collect()
}

/// The results of one turn's tools go in one message.
fn messages(turns: &[&Value]) -> Value {
    let message = |same: &[&Value]| {
        let role = if same[0]["role"] == "tool" { &json!("user") } else { &same[0]["role"] };
        json!({ "role": role, "content": Value::from_iter(same.iter().flat_map(|said| blocks(said))) })
    };
    turns.chunk_by(|one, next| one["role"] == "tool" && next["role"] == "tool").map(message).collect()
}

fn tool_choice(asked: &Value) -> Value {
    let mut choice = match &asked["tool_choice"] {
        _ if asked["tools"].is_null() => return Value::Null,
        Value::Object(named) => {
            json!({ "type": "tool", "name": named.get("function").map(|tool| &tool["name"]) })
        }
        Value::String(mode) => json!({ "type": if mode == "required" { "any" } else { mode } }),
        _ => json!({ "type": "auto" }),
    };
    if asked["parallel_tool_calls"] == false && choice["type"] != "none" {
        choice["disable_parallel_tool_use"] = true.into();
    }
    choice
}

fn output_config(asked: &Value) -> Value {
    let format = asked.pointer("/response_format/json_schema/schema").cloned().map(|mut schema| {
        closed(&mut schema);
        json!({ "type": "json_schema", "schema": schema })
    });
    // Its lowest is `low`.
    let effort = asked["reasoning_effort"].as_str().map(|effort| match effort {
        "none" | "minimal" => "low",
        effort => effort,
    });
    object([("format", json!(format)), ("effort", json!(effort))])
}

/// With `cache_system`, which no gateway's caller can set, Anthropic is asked to cache the system prompt.
pub(crate) fn request(asked: &Value) -> Value {
    let mut asked = asked.clone();
    if asked["response_format"]["type"] == "json_object" {
        instruct(&mut asked, "Answer with one JSON object alone, with no fence around it.");
    }
    let (system, turns): (Vec<_>, Vec<_>) =
        items(&asked["messages"]).partition(|said| said["role"] == "system" || said["role"] == "developer");
    let mut system = json!(Vec::from_iter(system.iter().map(|said| text(&said["content"]))).join("\n\n"));
    if asked["cache_system"] == true {
        system = json!([{ "type": "text", "text": system, "cache_control": { "type": "ephemeral" } }]);
    }
    let tools = items(&asked["tools"]).map(|tool| &tool["function"]).map(|tool| {
        let input = tool.get("parameters").cloned().unwrap_or(json!({ "type": "object" }));
        json!({ "name": tool["name"], "description": tool["description"].as_str().unwrap_or(""), "input_schema": input })
    });
    object([
        ("model", asked["model"].clone()),
        ("stream", json!(true)),
        ("max_tokens", asked["max_tokens"].clone()),
        ("temperature", asked["temperature"].clone()),
        ("top_p", asked["top_p"].clone()),
        ("stop_sequences", asked["stop"].as_str().map_or(asked["stop"].clone(), |one| json!([one]))),
        ("system", system),
        ("messages", messages(&turns)),
        ("tools", tools.collect()),
        ("tool_choice", tool_choice(&asked)),
        ("output_config", output_config(&asked)),
    ])
}

fn chunk(delta: Value, reason: &Value) -> Value {
    json!({ "index": 0, "delta": delta, "finish_reason": reason })
}

/// The first choice of an OpenAI chunk or whole answer, with nothing else that the provider put in it.
pub(crate) fn choice(event: &Value) -> Option<Value> {
    let choice = event["choices"].get(0)?;
    let said = if choice["delta"].is_null() { &choice["message"] } else { &choice["delta"] };
    let fields = ["role", "content", "refusal", "tool_calls"].into_iter().chain(THINKING);
    let known = fields.filter(|field| !said[field].is_null());
    let mut delta = Value::from_iter(known.map(|field| (field, said[field].clone())));
    let calls = delta
        .get_mut("tool_calls")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_object_mut);
    calls.zip(0..).for_each(|(call, index)| _ = call.entry("index").or_insert(json!(index)));
    Some(chunk(delta, &choice["finish_reason"]))
}

/// Turns Anthropic's events into choices.
#[derive(Default)]
pub(crate) struct Translator {
    calls: u64,
}

impl Translator {
    pub(crate) fn choice(&mut self, event: &Value) -> Option<Value> {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        let thought = |kind: &str, field: &str, value: &Value| json!({ "reasoning_details": [{ "type": kind, "index": event["index"], field: value }] });
        let more = match (event["type"].as_str()?, block["type"].as_str()) {
            ("message_start", _) => json!({ "role": "assistant" }),
            ("content_block_start", Some("tool_use")) => {
                self.calls += 1;
                json!({ "tool_calls": [{ "index": self.calls - 1, "id": block["id"], "type": "function", "function": { "name": block["name"], "arguments": "" } }] })
            }
            ("content_block_start", Some("thinking")) => {
                thought("reasoning.text", "text", &text(&block["thinking"]).into())
            }
            ("content_block_start", Some("redacted_thinking")) => {
                thought("reasoning.encrypted", "data", &block["data"])
            }
            ("content_block_delta", _) if delta["partial_json"].is_string() => {
                json!({ "tool_calls": [{ "index": self.calls.saturating_sub(1), "function": { "arguments": delta["partial_json"] } }] })
            }
            ("content_block_delta", _) if delta["thinking"].is_string() => {
                thought("reasoning.text", "text", &delta["thinking"])
            }
            ("content_block_delta", _) if delta["signature"].is_string() => {
                thought("reasoning.text", "signature", &delta["signature"])
            }
            ("content_block_delta", _) => json!({ "content": delta["text"].as_str()? }),
            ("message_delta", _) => {
                let reason = match delta["stop_reason"].as_str()? {
                    "max_tokens" | "model_context_window_exceeded" => "length",
                    "refusal" => "content_filter",
                    "tool_use" => "tool_calls",
                    _ => "stop",
                };
                return Some(chunk(json!({}), &json!(reason)));
            }
            _ => return None,
        };
        Some(chunk(more, &Value::Null))
    }
}
