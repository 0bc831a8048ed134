//! A model's whole message, put together from the parts of a stream.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::dialect::THINKING;

/// No message has more tool calls, or more pieces of thinking.
const MOST_PARTS: usize = 128;
const TEXTS: [&str; 4] = ["content", "refusal", "reasoning", "reasoning_content"];

fn append(whole: &mut Value, more: &Value) {
    match (whole, more.as_str()) {
        (Value::String(text), Some(more)) => *text += more,
        (whole, Some(more)) => *whole = more.into(),
        (_, None) => {}
    }
}

/// An assistant's message in OpenAI's form, with its thinking as the provider gave it.
#[derive(Default)]
pub struct AssistantMessage {
    texts: BTreeMap<&'static str, Value>,
    /// By their index in the stream.
    calls: BTreeMap<u64, Value>,
    details: Vec<Value>,
}

impl AssistantMessage {
    /// Takes a chunk's `delta`.
    pub fn add(&mut self, delta: &Value) {
        for field in TEXTS.into_iter().filter(|field| delta[field].is_string()) {
            append(self.texts.entry(field).or_default(), &delta[field]);
        }
        delta["tool_calls"].as_array().into_iter().flatten().for_each(|part| self.add_call(part));
        let details = delta["reasoning_details"].as_array().into_iter().flatten();
        details.filter(|part| part.is_object()).for_each(|part| self.add_detail(part));
    }

    fn add_call(&mut self, part: &Value) {
        let index = part["index"].as_u64().unwrap_or(0);
        if self.calls.len() == MOST_PARTS && !self.calls.contains_key(&index) {
            return;
        }
        let empty = || json!({ "id": "", "type": "function", "function": { "name": "", "arguments": "" } });
        let call = self.calls.entry(index).or_insert_with(empty);
        // Some providers repeat these in every part.
        for field in ["/id", "/function/name"] {
            if let (Some(known), Some(given)) =
                (call.pointer_mut(field).filter(|known| **known == ""), part.pointer(field))
            {
                append(known, given);
            }
        }
        append(&mut call["function"]["arguments"], &part["function"]["arguments"]);
        // Gemini signs its thinking here.
        if !part["extra_content"].is_null() {
            call["extra_content"] = part["extra_content"].clone();
        }
    }

    /// A piece of thinking comes in many parts, and ends with its signature.
    fn add_detail(&mut self, part: &Value) {
        let has_room = self.details.len() < MOST_PARTS;
        let open = self.details.last_mut().filter(|last| {
            let is_signed = last["signature"].as_str().is_some_and(|signature| !signature.is_empty());
            ["type", "index"].iter().all(|field| last[field] == part[field])
                && last["data"].is_null()
                && !is_signed
        });
        match open {
            Some(last) => {
                for field in
                    ["text", "summary", "signature"].into_iter().filter(|field| part[field].is_string())
                {
                    append(&mut last[field], &part[field]);
                }
            }
            None if has_room => self.details.push(part.clone()),
            None => {}
        }
    }

    /// The message, as it is given to a caller and sent back to its model.
    pub fn to_json(&self) -> Value {
        let mut message = json!({ "role": "assistant", "content": null });
        for (field, text) in &self.texts {
            // DeepSeek wants its field back even if that is empty.
            if *text != "" || *field == "reasoning_content" {
                message[*field] = text.clone();
            }
        }
        for (field, list) in [
            ("tool_calls", Vec::from_iter(self.calls.values().cloned())),
            ("reasoning_details", self.details.clone()),
        ] {
            if !list.is_empty() {
                message[field] = list.into();
            }
        }
        for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
            if call["function"]["arguments"] == "" {
                call["function"]["arguments"] = "{}".into();
            }
        }
        message
    }
}

/// Whether a message carries thinking that its model may want back.
pub(crate) fn has_thinking(message: &Value) -> bool {
    let mut calls = message["tool_calls"].as_array().into_iter().flatten();
    THINKING.iter().any(|field| !message[field].is_null())
        || calls.any(|call| !call["extra_content"].is_null())
}
