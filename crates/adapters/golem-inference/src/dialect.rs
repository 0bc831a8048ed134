//! How one model at one server differs from plain chat completions, and what a refusal shows of that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::schema::without_bounds;

/// The longest answer that any model in use allows.
const SHORT_LIMIT: u64 = 4_096;
const SAMPLING: [&str; 2] = ["temperature", "top_p"];
const PENALTIES: [&str; 2] = ["frequency_penalty", "presence_penalty"];
/// The fields in which providers give a model's thinking, and want it back.
pub(crate) const THINKING: [&str; 3] = ["reasoning", "reasoning_content", "reasoning_details"];

/// One difference. These names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quirk {
    /// It knows the limit on an answer by the other of `max_tokens` and `max_completion_tokens`.
    OtherLimitField,
    /// It allows only short answers.
    ShortLimit,
    /// It thinks before it answers, which counts against that limit.
    Thinks,
    /// It has used up the room that it was given for that.
    ThinksAtLength,
    NoSchemaBounds,
    /// It takes `json_object`, and no `json_schema`.
    NoSchema,
    NoResponseFormat,
    NoForcedTool,
    NoTools,
    NoParallelSetting,
    NoEffort,
    /// It takes tools only with its reasoning turned off.
    NoEffortWithTools,
    NoSampling,
    /// It takes `temperature` or `top_p`, and not both.
    OneSampler,
    NoPenalties,
    NoStop,
    NoSeed,
    NoStream,
    NoStreamOptions,
    /// It refuses this conversation's earlier thinking. That is never remembered.
    NoThinkingBack,
}

impl Quirk {
    /// Whether it holds for every caller of a gateway, so that one of them cannot spoil the others' calls by teaching it.
    pub(crate) fn is_harmless(self) -> bool {
        matches!(self, Self::OtherLimitField | Self::NoSchemaBounds)
    }

    /// Whether it would change this request, and a refusal in these words asks for that.
    fn explains(self, words: &str, sent: &Value) -> bool {
        let says = |any: &[&str]| any.iter().any(|part| words.contains(part));
        let has = |any: &[&str]| any.iter().any(|field| !sent[field].is_null());
        let blames = |fields: &[&str]| fields.iter().any(|field| has(&[field]) && says(&[field]));
        // BlockRun may say only that the provider behind it refused some parameter.
        let is_vague =
            says(&["invalid_parameter"]) && !says(&["_tokens", "effort", "tool", "format", "schema"]);
        let is_sampling_sane = SAMPLING
            .iter()
            .all(|field| sent[field].as_f64().is_none_or(|value| (0.0..=2.0).contains(&value)));
        // OpenAI may refuse a call whose thinking used up the limit, in place of cutting it short.
        let ran_out = says(&["limit was reached"]);
        let about_limit = says(&["max_tokens", "max_completion_tokens", "context length"]) && !ran_out;
        let is_unknown = says(&["support", "not permitted", "unknown", "unrecognized", "deprecated"]);
        let is_too_long = says(&["too large", "maximum", "at most", "less than", "range", "exceed"]);
        let about_format = says(&[
            "response_format",
            "response format",
            "json_schema",
            "output_config.format",
            "structured",
        ]) || says(&["output format", "json_object", "json mode", "output_config: extra"]);
        let blames_schema = says(&["invalid schema", "schema: "]);
        let about_effort = says(&["effort", "does not support thinking"]);
        match self {
            Self::ShortLimit => about_limit && is_too_long && sent["max_tokens"].as_u64() > Some(SHORT_LIMIT),
            Self::OtherLimitField => {
                says(&["max_tokens", "max_completion_tokens"]) && !is_too_long && !ran_out
            }
            Self::NoSchemaBounds => {
                let about_bounds =
                    says(&["minimum", "maximum", "minlength", "maxlength", "minitems", "maxitems"]);
                (about_bounds || blames_schema || is_vague) && changes(self, sent)
            }
            Self::NoSchema => {
                sent["response_format"]["type"] == "json_schema"
                    && (about_format || is_vague)
                    && !blames_schema
            }
            Self::NoResponseFormat => sent["response_format"]["type"] == "json_object" && about_format,
            Self::NoForcedTool => {
                is_forced(sent) && (says(&["tool_choice", "tool choice", "forced tool"]) || is_vague)
            }
            Self::NoEffortWithTools => has(&["tools"]) && about_effort && says(&["tools"]),
            Self::NoTools => {
                let refuses_none = sent["reasoning_effort"] == "none" && about_effort;
                has(&["tools"])
                    && (refuses_none
                        || says(&[
                            "support tool",
                            "tools are not",
                            "tools is not",
                            "tool choice",
                            "function calling",
                        ]))
            }
            Self::NoParallelSetting => blames(&["parallel_tool_calls"]),
            Self::NoEffort => has(&["reasoning_effort"]) && (about_effort || is_vague),
            Self::OneSampler => SAMPLING.iter().all(|field| blames(&[field])) && says(&["both"]),
            Self::NoSampling => is_sampling_sane && (blames(&SAMPLING) || (is_vague && has(&SAMPLING))),
            Self::NoPenalties => is_unknown && blames(&PENALTIES),
            Self::NoStop => is_unknown && blames(&["stop"]),
            Self::NoSeed => is_unknown && blames(&["seed"]),
            Self::NoStreamOptions => blames(&["stream_options"]),
            Self::NoStream => {
                sent["stream"] == true
                    && says(&["stream_unsupported", "to stream", "'stream'", "support stream"])
            }
            Self::NoThinkingBack => says(&["thinking", "reasoning", "signature"]) && changes(self, sent),
            Self::Thinks | Self::ThinksAtLength => ran_out,
        }
    }

    /// Changes a request in OpenAI's form to suit it.
    fn apply(self, body: &mut Value) {
        match self {
            Self::ShortLimit => {
                body["max_tokens"] = json!(body["max_tokens"].as_u64().map(|most| most.min(SHORT_LIMIT)))
            }
            Self::NoSchemaBounds => {
                body.pointer_mut("/response_format/json_schema/schema").into_iter().for_each(without_bounds);
                let strict = items_of(body, "tools").filter(|tool| tool["function"]["strict"] == true);
                strict.filter_map(|tool| tool.pointer_mut("/function/parameters")).for_each(without_bounds);
            }
            Self::NoSchema if body["response_format"]["type"] == "json_schema" => {
                let schema = body["response_format"]["json_schema"]["schema"].to_string();
                instruct(
                    body,
                    &format!(
                        "Answer with one JSON object, and nothing else, that fits this JSON Schema: {schema}"
                    ),
                );
                body["response_format"] = json!({ "type": "json_object" });
            }
            Self::NoResponseFormat => remove(body, &["response_format"]),
            Self::NoForcedTool if is_forced(body) => {
                if let Some(name) = body["tool_choice"]["function"]["name"].as_str().map(String::from) {
                    instruct(body, &format!("Answer by calling the tool `{name}`."));
                }
                body["tool_choice"] = "auto".into();
            }
            Self::NoEffortWithTools if !body["tools"].is_null() => body["reasoning_effort"] = "none".into(),
            Self::NoEffort => remove(body, &["reasoning_effort"]),
            Self::NoParallelSetting => remove(body, &["parallel_tool_calls"]),
            Self::NoSampling => remove(body, &SAMPLING),
            Self::OneSampler if !body["temperature"].is_null() => remove(body, &["top_p"]),
            Self::NoPenalties => remove(body, &PENALTIES),
            Self::NoStop => remove(body, &["stop"]),
            Self::NoSeed => remove(body, &["seed"]),
            Self::NoStream => remove(body, &["stream", "stream_options"]),
            Self::NoStreamOptions => remove(body, &["stream_options"]),
            Self::NoThinkingBack => items_of(body, "messages").for_each(|message| remove(message, &THINKING)),
            Self::NoSchema | Self::NoForcedTool | Self::NoEffortWithTools | Self::OneSampler => {}
            // These bear on how a request is drawn up, or on its form on the wire.
            Self::OtherLimitField | Self::Thinks | Self::ThinksAtLength | Self::NoTools => {}
        }
    }
}

/// The order in which they are looked for in a refusal: those that cost an answer least come first.
const LEARNT_IN_ORDER: [Quirk; 20] = [
    Quirk::Thinks,
    Quirk::ThinksAtLength,
    Quirk::OneSampler,
    Quirk::NoSampling,
    Quirk::NoPenalties,
    Quirk::NoParallelSetting,
    Quirk::ShortLimit,
    Quirk::OtherLimitField,
    Quirk::NoForcedTool,
    Quirk::NoSchemaBounds,
    Quirk::NoSchema,
    Quirk::NoResponseFormat,
    Quirk::NoEffortWithTools,
    Quirk::NoTools,
    Quirk::NoEffort,
    Quirk::NoStreamOptions,
    Quirk::NoStream,
    Quirk::NoThinkingBack,
    Quirk::NoSeed,
    Quirk::NoStop,
];

fn changes(quirk: Quirk, sent: &Value) -> bool {
    let mut changed = sent.clone();
    quirk.apply(&mut changed);
    changed != *sent
}

fn is_forced(body: &Value) -> bool {
    body["tool_choice"] == "required" || body["tool_choice"].is_object()
}

fn items_of<'a>(body: &'a mut Value, field: &str) -> impl Iterator<Item = &'a mut Value> {
    body.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

fn remove(object: &mut Value, fields: &[&str]) {
    if let Some(object) = object.as_object_mut() {
        object.retain(|field, _| !fields.contains(&field.as_str()));
    }
}

/// Adds to the first system message, since some models take only one.
pub(crate) fn instruct(body: &mut Value, words: &str) {
    let Some(messages) = body["messages"].as_array_mut() else { return };
    let first =
        messages.first_mut().filter(|first| first["role"] == "system" || first["role"] == "developer");
    match first.map(|first| &mut first["content"]) {
        Some(Value::String(text)) => *text += &format!("\n\n{words}"),
        Some(Value::Array(parts)) => parts.push(json!({ "type": "text", "text": format!("\n\n{words}") })),
        _ => messages.insert(0, json!({ "role": "system", "content": words })),
    }
}

/// All that is known of one model's differences.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dialect(pub(crate) BTreeSet<Quirk>);

impl Dialect {
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.0.contains(&quirk)
    }

    /// Returns whether that is news.
    pub(crate) fn add(&mut self, quirk: Quirk) -> bool {
        self.0.insert(quirk)
    }

    /// A request as this model takes it, still in OpenAI's form.
    pub(crate) fn suit(&self, mut body: Value) -> Value {
        // It is said whatever the choice is, since a model's thinking is bound to the words that it was given.
        if self.has(Quirk::NoForcedTool) && !body["tools"].is_null() {
            instruct(&mut body, "Where a tool fits what is asked, answer by calling it.");
        }
        self.0.iter().for_each(|quirk| quirk.apply(&mut body));
        body
    }

    /// Takes in the refusal of what was `sent`. Returns the quirk that explains it, if a new one does.
    pub(crate) fn learn(&mut self, words: &str, sent: &Value) -> Option<Quirk> {
        let words = words.to_lowercase();
        let quirk =
            LEARNT_IN_ORDER.into_iter().find(|quirk| !self.has(*quirk) && quirk.explains(&words, sent))?;
        self.add(quirk);
        Some(quirk)
    }
}
