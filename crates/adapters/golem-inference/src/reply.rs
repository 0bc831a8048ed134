//! Reading one answer, in either API, as chunks in OpenAI's form and a count of what it used.

use std::io::Read;

use golem_context::{Prices, Usage};
use serde_json::Value;

use crate::message::{AssistantMessage, has_thinking};
use crate::refusal::CallError;
use crate::stream::Events;
use crate::translate::{self, Translator};
use crate::{Endpoint, Preset};

/// What a stream has said so far.
#[derive(Default)]
pub(crate) struct StreamedReply {
    pub(crate) message: AssistantMessage,
    /// Why it ended, as OpenAI names that.
    pub(crate) finish_reason: Option<String>,
    /// Only once the provider has given its final count.
    pub(crate) usage: Option<Usage>,
    /// In millionths of a dollar, where the provider says.
    pub(crate) cost: Option<u64>,
    /// Whether the count has tokens of thinking that the stream did not show.
    has_hidden_thinking: bool,
    /// The prompt's tokens, which Anthropic gives first.
    input: u64,
}

fn micro_dollars(dollars: f64) -> u64 {
    (dollars * 1e6).ceil() as u64
}

/// With the user's own key at the provider behind it, OpenRouter's `cost` is only its fee. Otherwise the upstream
/// figure repeats `cost`.
fn openrouter_cost(usage: &Value, at_own_prices: u64) -> Option<u64> {
    let (fee, upstream) =
        (usage["cost"].as_f64()?, usage["cost_details"]["upstream_inference_cost"].as_f64());
    let is_own_key = usage["is_byok"].as_bool().unwrap_or(upstream.is_some_and(|upstream| upstream > fee));
    Some(match upstream.filter(|upstream| *upstream > 0.0) {
        _ if !is_own_key => micro_dollars(fee),
        Some(upstream) => micro_dollars(fee + upstream),
        None => micro_dollars(fee).saturating_add(at_own_prices),
    })
}

impl StreamedReply {
    /// Whether the model has said nothing yet.
    pub(crate) fn is_empty(&self) -> bool {
        self.message.to_json() == AssistantMessage::default().to_json()
    }

    /// Whether the model thought before it answered.
    pub(crate) fn shows_thinking(&self) -> bool {
        let message = self.message.to_json();
        self.has_hidden_thinking
            || has_thinking(&message)
            || message["content"].as_str().is_some_and(|text| text.trim_start().starts_with("<think>"))
    }

    fn count(&mut self, usage: &Value, preset: Preset, prices: Prices) {
        let Some((input, output)) = usage["prompt_tokens"].as_u64().zip(usage["completion_tokens"].as_u64())
        else {
            return;
        };
        // Gemini bills for thinking, and counts it in the total alone.
        let billed = output.max(usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input));
        self.has_hidden_thinking =
            billed > output || usage["completion_tokens_details"]["reasoning_tokens"].as_u64() > Some(0);
        let counted = Usage { input, output: billed };
        self.usage = Some(counted);
        self.cost = match preset {
            Preset::OpenRouter => openrouter_cost(usage, prices.cost(counted)),
            Preset::Gateway => usage["cost"].as_f64().map(micro_dollars),
            _ => None,
        };
    }

    fn count_anthropic(&mut self, event: &Value) {
        let usage = event.pointer("/message/usage").unwrap_or(&event["usage"]);
        let [plain, written, read] =
            ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
                .map(|count| usage[count].as_u64().unwrap_or(0));
        // Writing to the cache costs a quarter more. Reading is counted in full, which errs high. The counts are
        // totals, and are never added up.
        self.input =
            self.input.max(plain.saturating_add(written).saturating_add(written / 4).saturating_add(read));
        if event["type"] == "message_delta" {
            self.usage = usage["output_tokens"].as_u64().map(|output| Usage { input: self.input, output });
        }
    }

    /// Reads a stream to its proper end, and gives `each` the first choice of every chunk.
    pub(crate) fn listen(
        &mut self,
        endpoint: &Endpoint,
        stream: impl Read,
        each: &mut dyn FnMut(Value),
    ) -> Result<(), CallError> {
        let (mut translator, is_anthropic) = (Translator::default(), endpoint.preset == Preset::Anthropic);
        for data in Events::new(stream) {
            match (data.trim() == "[DONE]", is_anthropic) {
                (true, false) => return Ok(()),
                (true, true) => continue,
                (false, _) => {}
            }
            let event: Value = serde_json::from_str(&data)
                .map_err(|_| CallError::Passing("its stream is not JSON".into(), None))?;
            if !event["error"].is_null() {
                return Err(endpoint.error_in_stream(&event));
            }
            let choice = match is_anthropic {
                true if event["type"] == "message_stop" => return Ok(()),
                true => {
                    self.count_anthropic(&event);
                    translator.choice(&event)
                }
                false => {
                    self.count(&event["usage"], endpoint.preset, endpoint.prices);
                    translate::choice(&event)
                }
            };
            if let Some(choice) = choice {
                self.message.add(&choice["delta"]);
                self.finish_reason =
                    choice["finish_reason"].as_str().map(String::from).or(self.finish_reason.take());
                each(choice);
            }
        }
        Err(CallError::Passing("its stream broke off".into(), None))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use golem_context::ModelReply;

    use super::*;
    use crate::wire::reply_in;

    const OPEN_AI: &str = ": keep alive\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"{\\\"é\\\":\"}}]}\n\n\
        data:{\"choices\":[{\"delta\":{\"content\":\"1}\"},\ndata: \"finish_reason\":\"stop\"}]}\n\n\
        data: {\"choices\":[],\"usage\":{\"prompt_tokens\":17,\"completion_tokens\":4}}\n\ndata: [DONE]\n\n";
    const ANTHROPIC: &str = "event: message_start\ndata: {\"type\":\"message_start\",\"message\":{\"usage\":\
        {\"input_tokens\":2,\"cache_creation_input_tokens\":4,\"cache_read_input_tokens\":10,\"output_tokens\":1}}}\n\n\
        event: ping\ndata: {\"type\":\"ping\"}\n\n\
        data: {\"type\":\"content_block_delta\",\"delta\":{\"partial_json\":\"{\\\"é\\\":1}\"}}\n\n\
        data: {\"type\":\"message_delta\",\"delta\":{},\"usage\":{\"output_tokens\":3}}\n\n\
        data: {\"type\":\"message_delta\",\"delta\":{\"stop_reason\":\"tool_use\"},\"usage\":{\"output_tokens\":4}}\n\n\
        data: {\"type\":\"message_stop\"}\n\n";

    #[test]
    fn a_stream_reads_the_same_however_it_is_split_and_is_no_answer_if_it_is_cut_at_any_byte() {
        for (preset, text) in [(Preset::Compatible, OPEN_AI), (Preset::Anthropic, ANTHROPIC)] {
            let endpoint = Endpoint::new(
                preset,
                Some(&"http://127.0.0.1:1".to_owned().into()),
                "model",
                Duration::from_secs(1),
            )
            .unwrap();
            let listen = |first: &[u8], rest: &[u8]| {
                let mut heard = StreamedReply::default();
                heard.listen(&endpoint, first.chain(rest), &mut drop).ok()?;
                Some((reply_in(&heard.message.to_json()), heard.usage))
            };
            for ending in ["\n", "\r\n", "\r"] {
                let bytes = text.replace('\n', ending).into_bytes();
                for (first, rest) in (0..=bytes.len() - ending.len()).map(|at| bytes.split_at(at)) {
                    assert_eq!(
                        listen(first, rest),
                        Some((ModelReply::Answer("{\"é\":1}".into()), Some(Usage { input: 17, output: 4 })))
                    );
                    assert_eq!(listen(first, &[]), None);
                }
            }
        }
    }
}
