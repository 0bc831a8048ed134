//! A prompt as a request in OpenAI's form, and a model's message as its reply.

use golem_context::{ModelReply, Prompt, ToolCall, Turn, clipped};
use golem_grimoire::Embedding;
use serde_json::{Value, json};

use crate::dialect::{Dialect, Quirk};
use crate::{Endpoint, Preset};

/// What the schema is called, and the tool that carries the answer where there are tools.
const ANSWER: &str = "answer";
/// What is kept of an answer. None that is asked for is nearly as long.
const MAX_TEXT: usize = 64 << 10;
const HOW_TO_ANSWER: &str = "Use one tool at a time. Give your answer with the tool `answer`, or where you cannot, as the same JSON in plain text.";

fn function(name: &str, about: &str, schema: &Value) -> Value {
    json!({ "type": "function", "function": { "name": name, "description": about, "parameters": schema } })
}

/// A turn in plain words, which any model takes. A tool's use is told so to a model that did not make it, since one
/// that thinks refuses a call that has none of its own thinking.
fn in_words(turn: &Turn) -> Vec<Value> {
    let said = |role: &str, text: &str| json!({ "role": role, "content": text });
    match turn {
        Turn::User(text) => vec![said("user", text)],
        Turn::Model(text) => vec![said("assistant", text)],
        Turn::Used(ToolCall { name, arguments }, result) => vec![
            said("assistant", &format!("I use the tool `{name}` with {arguments}.")),
            said("user", &format!("It gave: {result}")),
        ],
    }
}

/// The key of a conversation that has come to the use of a tool.
fn conversation(turns: &[Turn], tool: &str, schema: &Value) -> Value {
    json!([turns, tool, schema])
}

/// Claude signs its thinking together with all that came before it, the tools included.
fn is_signed(message: &Value) -> bool {
    let mut details = message["reasoning_details"].as_array().into_iter().flatten();
    details.any(|detail| detail["signature"].is_string() || detail["data"].is_string())
}

impl Endpoint {
    /// The messages and tools with which a prompt carries on from this model's last use of a tool, if it does.
    fn carried_on(&self, prompt: &Prompt) -> Option<(Vec<Value>, Value)> {
        let (Turn::Used(call, result), before) = prompt.turns.split_last()? else { return None };
        let earlier = self.recent.get(&conversation(before, &call.name, &prompt.schema))?;
        let (mut messages, tools): (Vec<Value>, Value) = serde_json::from_value(earlier).ok()?;
        let calls = messages.last()?["tool_calls"].as_array()?.clone();
        let results = [result.as_str()].into_iter().chain(std::iter::repeat("error: use one tool at a time"));
        let given = |(call, result): (&Value, &str)| json!({ "role": "tool", "tool_call_id": call["id"], "content": result });
        messages.extend(calls.iter().zip(results).map(given));
        Some((messages, tools))
    }

    /// A prompt's request, but for the limit on its answer.
    pub(crate) fn draw_up(&self, prompt: &Prompt, dialect: &Dialect) -> Value {
        let may_use_tools = !prompt.tools.is_empty() && !dialect.has(Quirk::NoTools);
        let offered =
            prompt.tools.iter().map(|tool| function(&tool.name, &tool.description, &tool.parameters));
        let offered = may_use_tools
            .then(|| offered.chain([function(ANSWER, "Give your answer.", &prompt.schema)]).collect());
        let afresh = || {
            let system = if may_use_tools {
                format!("{}\n\n{HOW_TO_ANSWER}", prompt.system)
            } else {
                prompt.system.clone()
            };
            let system = json!({ "role": "system", "content": system });
            Vec::from_iter([system].into_iter().chain(prompt.turns.iter().flat_map(in_words)))
        };
        let (messages, tools) = match self.carried_on(prompt) {
            Some((messages, tools)) if self.preset == Preset::Anthropic || messages.iter().any(is_signed) => {
                (messages, Some(tools))
            }
            Some((messages, _)) => (messages, offered),
            None => (afresh(), offered),
        };
        let mut body = self.empty_chat();
        body["messages"] = messages.into();
        if let Some(tools) = tools {
            // The newest Claude models refuse a forced tool, and the older ones do so while they think.
            let choice = if !may_use_tools {
                "none"
            } else if self.is_claude() {
                "auto"
            } else {
                "required"
            };
            (body["tools"], body["tool_choice"]) = (tools, choice.into());
        }
        if !may_use_tools {
            let format = json!({ "name": ANSWER, "strict": true, "schema": prompt.schema });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": format });
        }
        if self.preset == Preset::Anthropic {
            body["cache_system"] = true.into();
        }
        body
    }

    /// Keeps a conversation that has come to the use of a tool, as it was `drawn_up` and answered.
    pub(crate) fn keep_conversation(
        &self,
        prompt: &Prompt,
        drawn_up: &Value,
        mut message: Value,
        call: &ToolCall,
    ) {
        let mut messages = drawn_up["messages"].as_array().cloned().unwrap_or_default();
        for (at, made) in message["tool_calls"].as_array_mut().into_iter().flatten().enumerate() {
            // Some providers give no id, and some take only nine letters and digits.
            if made["id"] == "" {
                made["id"] = format!("call{:02}{at:03}", messages.len() % 100).into();
            }
            let arguments = made["function"]["arguments"].as_str().unwrap_or_default();
            if !serde_json::from_str::<Value>(arguments).is_ok_and(|arguments| arguments.is_object()) {
                made["function"]["arguments"] = "{}".into();
            }
        }
        messages.push(message);
        self.recent.put(
            &conversation(&prompt.turns, &call.name, &prompt.schema),
            &json!([messages, drawn_up["tools"]]),
        );
    }
}

/// What a whole message comes to. Only its first tool counts.
pub(crate) fn reply_in(message: &Value) -> ModelReply {
    let text = |value: &Value| clipped(value.as_str().unwrap_or_default(), MAX_TEXT).to_owned();
    let call = &message["tool_calls"][0]["function"];
    match call["name"].as_str() {
        Some("" | ANSWER) => ModelReply::Answer(text(&call["arguments"])),
        Some(_) => {
            ModelReply::Tool(ToolCall { name: text(&call["name"]), arguments: text(&call["arguments"]) })
        }
        None => {
            // Some servers leave a model's thinking in its text, where it may have JSON of its own.
            let content = message["content"].as_str().unwrap_or_default();
            let answer = content.split_once("</think>").map_or(content, |(_, answer)| answer);
            ModelReply::Answer(clipped(answer, MAX_TEXT).into())
        }
    }
}

/// Reads the `data` of an answer to a request for so many embeddings.
pub(crate) fn embeddings_in(data: &Value, count: usize) -> Option<Vec<Embedding>> {
    let mut rows = Vec::from_iter(data.as_array()?);
    rows.sort_by_key(|row| row["index"].as_u64());
    let embedding = |row: &Value| {
        let parts = row["embedding"].as_array()?.iter().map(|part| part.as_f64().map(|part| part as f32));
        Embedding::new(&parts.collect::<Option<Vec<f32>>>()?)
    };
    rows.into_iter().map(embedding).collect::<Option<Vec<_>>>().filter(|all| all.len() == count)
}
