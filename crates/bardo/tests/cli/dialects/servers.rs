//! Stand-ins for models that refuse what their makers say they refuse, and that think before they answer.

use std::sync::mpsc::Receiver;

use serde_json::{Value, json};

use crate::provider::{Asked, Reply, answering, stream};

/// The tokens that each spends on thinking.
pub(super) const THOUGHT: u64 = 3_000;
/// It passes as a Golem's advice, as a draft of rules and as an answer to `bardo ask`.
const ANSWER: &str = r#"{"reason":"Calm.","width_percent":100,"ceiling_percent":100,"ticks":5,"lesson":"","cites":[],
    "rules":[{"name":"in","when":"","do":"target 50%","every":""}],"unsure":[],"answer":"Calm.","sources":[],"messages":[]}"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Server {
    /// The newest Claude, at Anthropic.
    Claude,
    /// The same behind OpenRouter, with the user's own key, under a name that does not say so.
    OpenRouter,
    /// One of OpenAI's reasoning models.
    OpenAi,
    DeepSeek,
    /// A model at Venice with no structured output.
    Venice,
    Gemini,
    /// It ignores `max_completion_tokens`, and its model takes no tools.
    Ollama,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn has_bounds(schema: &Value) -> bool {
    ["minimum", "maximum", "maxLength", "maxItems"]
        .iter()
        .any(|bound| schema.to_string().contains(&format!("\"{bound}\":")))
}

/// Claude binds its thinking to the system prompt and the tools that it was given.
fn signature(body: &Value) -> String {
    let system = if body["system"].is_null() { &body["messages"][0] } else { &body["system"] };
    format!("signed-{}-{}", system.to_string().len(), body["tools"].to_string().len())
}

impl Server {
    pub(super) const ALL: [Self; 7] = [
        Self::Claude,
        Self::OpenRouter,
        Self::OpenAi,
        Self::DeepSeek,
        Self::Venice,
        Self::Gemini,
        Self::Ollama,
    ];

    pub(super) fn preset(self) -> &'static str {
        match self {
            Self::Claude => "anthropic",
            Self::OpenRouter => "openrouter",
            Self::Venice => "venice",
            Self::OpenAi | Self::DeepSeek | Self::Gemini | Self::Ollama => "compatible",
        }
    }

    /// Its URL, each request, and each refusal's words.
    pub(super) fn start(self) -> (String, Receiver<Asked>, Receiver<&'static str>) {
        let (refuse, refusals) = std::sync::mpsc::channel();
        let (url, asked) = answering(move |body| {
            let Some(words) = self.objection(body) else { return Some(self.answer(body)) };
            let _ = refuse.send(words);
            let error = json!({ "error": { "type": "invalid_request_error", "message": words } });
            let error = match self {
                Self::OpenRouter => {
                    json!({ "error": { "message": "Provider returned error", "code": 400, "metadata": { "raw": error.to_string() } } })
                }
                Self::Venice => {
                    json!({ "error": "Invalid request parameters", "details": { "_errors": [words] } })
                }
                Self::Gemini => json!([error]),
                _ => error,
            };
            Some((400, Vec::new(), error.to_string()))
        });
        (url, asked, refusals)
    }

    fn objection(self, body: &Value) -> Option<&'static str> {
        let has = |field: &str| !body[field].is_null();
        let choice = body["tool_choice"]["type"].as_str().or(body["tool_choice"].as_str());
        let is_forced = matches!(choice, Some("any" | "tool" | "required" | "function"));
        let (format, signed) = (&body["response_format"], signature(body));
        let uses = items(&body["messages"]).filter(|said| {
            said["tool_calls"].is_array() || said["content"].to_string().contains("\"tool_use\"")
        });
        let uses = Vec::from_iter(uses);
        let lacks = |is_kept: &dyn Fn(&Value) -> bool| !uses.iter().all(|said| is_kept(said));
        let is_claude = matches!(self, Self::Claude | Self::OpenRouter);
        Some(match self {
            _ if is_claude && is_forced => {
                r#"tool_choice: type "tool" and "any" are not supported for this model."#
            }
            _ if is_claude && (has_bounds(format) || has_bounds(&body["output_config"])) => {
                "output_config.format.schema: For 'integer' type, properties maximum, minimum are not supported"
            }
            _ if is_claude && (has("temperature") || has("top_p")) => {
                "`temperature` is deprecated for this model."
            }
            Self::Claude
                if lacks(&|said| {
                    said["content"][0]
                        == json!({ "type": "thinking", "thinking": "Let me see.", "signature": signed })
                }) =>
            {
                "messages.1.content.0: Invalid `signature` in `thinking` block."
            }
            Self::OpenRouter
                if lacks(&|said| {
                    said["reasoning_details"][0]["signature"] == signed
                        && said["reasoning_details"][0]["text"] == "Let me see."
                }) =>
            {
                "messages.1.content.0: Invalid `signature` in `thinking` block."
            }
            Self::OpenAi if has("max_tokens") => {
                "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            }
            Self::OpenAi if has("temperature") => {
                "Unsupported value: 'temperature' does not support 0.2 with this model."
            }
            Self::DeepSeek if format["type"] == "json_schema" => {
                "This response_format type is unavailable now"
            }
            Self::DeepSeek
                if has("response_format")
                    && !body["messages"].to_string().to_lowercase().contains("json") =>
            {
                "Prompt must contain the word 'json' in some form."
            }
            Self::DeepSeek if is_forced => "Thinking mode does not support this tool_choice",
            Self::DeepSeek if lacks(&|said| said["reasoning_content"] == "Let me see.") => {
                "The `reasoning_content` in the thinking mode must be passed back to the API."
            }
            Self::Venice if has("response_format") => "response_format is not supported by this model",
            Self::Gemini
                if lacks(&|said| {
                    said["tool_calls"][0]["extra_content"]["google"]["thought_signature"] == "signed"
                }) =>
            {
                "Function call is missing a thought_signature in functionCall parts."
            }
            Self::Ollama if !has("max_tokens") => "the stand-in would have answered without any limit",
            Self::Ollama if has("tools") => "registry.ollama.ai/library/small does not support tools",
            _ => return None,
        })
    }

    /// It uses the first tool for as long as it may, and says nothing at all if its thinking fills the limit.
    fn answer(self, body: &Value) -> Reply {
        let limit = body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64()).unwrap();
        let (is_cut, output) = (limit < THOUGHT + 100, limit.min(THOUGHT + 100));
        let may_use = !is_cut && body["tool_choice"] != "none" && body["tool_choice"]["type"] != "none";
        let tool = &body["tools"][0];
        let tool = tool["name"].as_str().or(tool["function"]["name"].as_str()).filter(|_| may_use);
        let (id, signed) = (format!("id{}", items(&body["messages"]).count()), signature(body));
        if self == Self::Claude {
            let part = |index: u64, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
            let start = |index: u64, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
            let (said, reason) = match tool {
                _ if is_cut => (json!({ "type": "ping" }), "max_tokens"),
                Some(name) => {
                    (start(1, json!({ "type": "tool_use", "id": id, "name": name, "input": {} })), "tool_use")
                }
                None => (part(1, json!({ "type": "text_delta", "text": ANSWER })), "end_turn"),
            };
            let events = [
                json!({ "type": "message_start", "message": { "usage": { "input_tokens": 1_000 } } }),
                start(0, json!({ "type": "thinking", "thinking": "", "signature": "" })),
                part(0, json!({ "type": "thinking_delta", "thinking": "Let me " })),
                part(0, json!({ "type": "thinking_delta", "thinking": "see." })),
                part(0, json!({ "type": "signature_delta", "signature": signed })),
                said,
                json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": output } }),
                json!({ "type": "message_stop" }),
            ];
            return stream(&events, "");
        }
        let detail = |field: &str, text: &str| json!({ "reasoning_details": [{ "type": "reasoning.text", "index": 0, field: text }] });
        let mut deltas = match self {
            Self::OpenRouter => {
                vec![detail("text", "Let me "), detail("text", "see."), detail("signature", &signed)]
            }
            Self::DeepSeek => ["Let me ", "see."].map(|text| json!({ "reasoning_content": text })).to_vec(),
            Self::Venice | Self::Ollama => vec![json!({ "content": "<think>Is it {this}?</think>" })],
            Self::Claude | Self::OpenAi | Self::Gemini => Vec::new(),
        };
        let mut call = json!({ "index": 0, "id": id, "function": { "name": tool, "arguments": "{}" } });
        if self == Self::Gemini {
            call["extra_content"] = json!({ "google": { "thought_signature": "signed" } });
        }
        deltas.extend(
            (!is_cut).then(|| tool.map_or(json!({ "content": ANSWER }), |_| json!({ "tool_calls": [call] }))),
        );
        let mut usage =
            json!({ "prompt_tokens": 1_000, "completion_tokens": output, "total_tokens": 1_000 + output });
        match self {
            Self::Gemini => usage["completion_tokens"] = output.saturating_sub(THOUGHT).into(),
            Self::OpenRouter => {
                (usage["cost"], usage["is_byok"]) = (json!(0.015625), json!(true));
                usage["cost_details"] = json!({ "upstream_inference_cost": 0.125 });
            }
            _ => {}
        }
        let end = json!({ "choices": [{ "delta": {}, "finish_reason": if is_cut { "length" } else { "stop" } }], "usage": usage });
        let chunks = deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
        stream(&Vec::from_iter(chunks.chain([end])), "data: [DONE]\n\n")
    }
}
