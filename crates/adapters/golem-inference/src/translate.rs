//! OpenAI's chat completions, to and from Anthropic's messages. Only text and tools are carried.

use serde_json::{Value, json};

/// The tool that stands for a `response_format`, which Anthropic's API is given as a tool that must be used.
const FORMAT: &str = "respond_in_json";

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(content: &Value) -> String {
    content
        .as_str()
        .map_or_else(|| items(content).filter_map(|part| part["text"].as_str()).collect(), String::from)
}

fn message(said: &Value) -> Value {
    let words = text(&said["content"]);
    if said["role"] == "tool" {
        return json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": said["tool_call_id"], "content": words }] });
    }
    let uses = items(&said["tool_calls"]).map(|call| {
        let input: Value = call["function"]["arguments"]
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or(json!({}));
        json!({ "type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": input })
    });
    let words = (!words.is_empty()).then(|| json!({ "type": "text", "text": words }));
    json!({ "role": said["role"], "content": Value::from_iter(words.into_iter().chain(uses)) })
}

fn schema(asked: &Value) -> Option<Value> {
    match asked["response_format"]["type"].as_str().filter(|_| asked["tools"].is_null())? {
        "json_schema" => Some(asked["response_format"]["json_schema"]["schema"].clone()),
        kind => (kind == "json_object").then(|| json!({ "type": "object" })),
    }
}

pub(crate) fn request(model: &str, asked: &Value) -> Value {
    let (system, turns): (Vec<_>, Vec<_>) =
        items(&asked["messages"]).partition(|said| said["role"] == "system" || said["role"] == "developer");
    let tools = items(&asked["tools"]).map(|tool| &tool["function"]).map(|tool| {
        let input = tool.get("parameters").cloned().unwrap_or(json!({ "type": "object" }));
        json!({ "name": tool["name"], "description": tool["description"].as_str().unwrap_or(""), "input_schema": input })
    });
    let format = schema(asked)
        .map(|schema| json!({ "name": FORMAT, "description": "Give your answer.", "input_schema": schema }));
    let choice = match (&asked["tool_choice"], asked["tool_choice"].as_str()) {
        _ if format.is_some() => json!({ "type": "tool", "name": FORMAT }),
        (_, Some(mode)) => json!({ "type": if mode == "required" { "any" } else { mode } }),
        (Value::Object(_), _) => json!({ "type": "tool", "name": asked["tool_choice"]["function"]["name"] }),
        _ => Value::Null,
    };
    let stop = asked["stop"].as_str().map_or(asked["stop"].clone(), |one| json!([one]));
    let fields = [
        ("model", json!(model)),
        ("stream", json!(true)),
        ("max_tokens", asked["max_tokens"].clone()),
        ("temperature", asked["temperature"].clone()),
        ("top_p", asked["top_p"].clone()),
        ("stop_sequences", stop),
        ("system", Vec::from_iter(system.iter().map(|said| text(&said["content"]))).join("\n\n").into()),
        ("messages", turns.into_iter().map(message).collect()),
        ("tools", tools.chain(format).collect()),
        ("tool_choice", choice),
    ];
    fields
        .into_iter()
        .filter(|(_, value)| !(value.is_null() || *value == "" || *value == json!([])))
        .collect()
}

fn chunk(delta: Value, reason: &Value) -> Value {
    json!({ "index": 0, "delta": delta, "finish_reason": reason })
}

/// The first choice of an OpenAI chunk or whole answer, with nothing else that the provider put in it.
pub(crate) fn choice(event: &Value) -> Option<Value> {
    let choice = event["choices"].get(0)?;
    let said = choice.get("delta").or(choice.get("message")).unwrap_or(&Value::Null);
    let known =
        ["role", "content", "refusal", "tool_calls"].into_iter().filter(|field| !said[field].is_null());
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
pub(crate) struct Translator {
    is_formatted: bool,
    calls: u64,
}

impl Translator {
    pub(crate) fn new(asked: &Value) -> Self {
        Self { is_formatted: schema(asked).is_some(), calls: 0 }
    }

    pub(crate) fn choice(&mut self, event: &Value) -> Option<Value> {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        let more = match event["type"].as_str()? {
            "message_start" => json!({ "role": "assistant" }),
            "content_block_start" if block["type"] == "tool_use" && !self.is_formatted => {
                self.calls += 1;
                json!({ "tool_calls": [{ "index": self.calls - 1, "id": block["id"], "type": "function", "function": { "name": block["name"], "arguments": "" } }] })
            }
            "content_block_delta" => match (delta["text"].as_str(), delta["partial_json"].as_str()) {
                (_, Some(part)) if !self.is_formatted => {
                    json!({ "tool_calls": [{ "index": self.calls.saturating_sub(1), "function": { "arguments": part } }] })
                }
                (words, part) => json!({ "content": words.or(part)? }),
            },
            "message_delta" => {
                let reason = match delta["stop_reason"].as_str()? {
                    "max_tokens" => "length",
                    "refusal" => "content_filter",
                    "tool_use" if !self.is_formatted => "tool_calls",
                    _ => "stop",
                };
                return Some(chunk(json!({}), &json!(reason)));
            }
            _ => return None,
        };
        Some(chunk(more, &Value::Null))
    }
}
