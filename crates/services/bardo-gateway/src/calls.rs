//! One call to a model, from its checks to its bill.

use std::sync::{Arc, PoisonError};

use bardo_serve::{BearerClaims, Error};
use golem_context::Usage;
use golem_core::Untrusted;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::core::Core;
use crate::model::EMBEDDER;
use crate::tab::PARTS;

/// With the limits on a call's size, this bounds how far a tab can pass its credit.
const AT_ONCE: usize = 4;
const MAX_PROMPT: usize = 256 << 10;
const BYTES_A_TOKEN: usize = 4;

/// What a caller is told as a call goes on.
pub(crate) enum CallProgress {
    More(Value),
    /// It has been billed, and this is its `usage`.
    Done(Value),
    Failed(Error),
}

/// A call that has been admitted. It counts against its account's limit of concurrent calls until it is dropped.
pub(crate) struct ModelCall {
    core: Arc<Core>,
    caller: BearerClaims,
    model: usize,
    body: Value,
}

fn check(body: &mut Value, is_embedding: bool, most: u64) -> Result<(), Error> {
    let wrong = |complaint: &str| Err(Error::Input(complaint.into()));
    let is_text = |said: &Value| {
        said["content"].as_array().is_none_or(|parts| parts.iter().all(|part| part["type"] == "text"))
    };
    if body.to_string().len() > MAX_PROMPT {
        return Err(Error::refused(413, "too_large", "a call may be 256 kB at most"));
    } else if is_embedding {
        return if body["input"].is_string() || body["input"].is_array() {
            Ok(())
        } else {
            wrong("`input` must be text, or a list")
        };
    } else if !body["messages"]
        .as_array()
        .is_some_and(|messages| !messages.is_empty() && messages.iter().all(is_text))
    {
        return wrong("`messages` must be a list of messages, with only text in them");
    } else if body["tools"]
        .as_array()
        .is_some_and(|tools| tools.iter().any(|tool| tool["type"] != "function"))
    {
        return wrong("each tool must be a function");
    } else if !body["n"].is_null() && body["n"] != 1 {
        return wrong("`n` must be 1");
    }
    body["max_tokens"] = body["max_completion_tokens"]
        .as_u64()
        .or(body["max_tokens"].as_u64())
        .map_or(most, |asked| asked.min(most))
        .into();
    Ok(())
}

impl ModelCall {
    pub(crate) fn admit(
        core: &Arc<Core>,
        caller: BearerClaims,
        mut body: Value,
        is_embedding: bool,
    ) -> Result<Self, Error> {
        let name = body["model"]
            .as_str()
            .ok_or_else(|| Error::Input("the body must be an object that names a `model`".into()))?;
        let model =
            core.models.iter().position(|model| model.name == name && (name == EMBEDDER) == is_embedding);
        let model = model.ok_or_else(|| {
            Error::refused(
                404,
                "model_not_found",
                format!("this route has no model `{}`; /v1/models lists them", Untrusted::excerpt(name)),
            )
        })?;
        check(&mut body, is_embedding, core.settings.max_tokens)?;
        let mut busy = core.busy.lock().unwrap_or_else(PoisonError::into_inner);
        match busy.entry(caller.sub.clone()).or_default() {
            calls if *calls >= AT_ONCE => {
                return Err(Error::refused(
                    429,
                    "rate_limited",
                    format!("one account may have {AT_ONCE} calls under way"),
                ));
            }
            calls => *calls += 1,
        }
        Ok(Self { core: core.clone(), caller, model, body })
    }

    pub(crate) fn model(&self) -> &'static str {
        self.core.models[self.model].name
    }

    /// It reads the provider to the end although the caller has gone, since the count comes last.
    pub(crate) fn run(self, parts: &UnboundedSender<CallProgress>) {
        let (core, model, mut bytes) = (&self.core, &self.core.models[self.model], 0);
        let mut more = |part: Value| {
            let texts =
                ["content", "reasoning", "reasoning_content"].map(|field| part["delta"][field].as_str());
            bytes += texts.into_iter().flatten().map(str::len).sum::<usize>()
                + part["delta"].get("tool_calls").map_or(0, |calls| calls.to_string().len());
            let _ = parts.send(CallProgress::More(part));
        };
        let mut relayed = match model.name {
            EMBEDDER => model.providers.relay_embeddings(&self.body, &mut more),
            _ => model.providers.relay(&self.caller.sub, &self.body, &mut more),
        };
        relayed
            .passed_over
            .iter()
            .for_each(|cause| (core.log)(&format!("the model `{}`: {cause}", model.name)));
        if relayed.usage.is_none() && relayed.failure.is_none() {
            (core.log)(&format!(
                "the provider of `{}` gave no count of tokens, so a call is billed by its size",
                model.name
            ));
            let [input, output] =
                [self.body.to_string().len(), bytes].map(|bytes| (bytes / BYTES_A_TOKEN) as u64);
            relayed.usage = Some(Usage { input, output });
        }
        let billed = relayed
            .usage
            .map(|usage| core.bill(&self.caller, model, usage).map(|parts| (usage, parts)))
            .transpose();
        let end = match (relayed.failure, billed) {
            (Some(cause), _) if relayed.is_bad_request => CallProgress::Failed(Error::Input(cause)),
            (Some(_), _) => CallProgress::Failed(Error::refused(
                502,
                "provider_failed",
                "the provider gave no whole answer",
            )),
            (None, Ok(Some((Usage { input, output }, parts)))) => {
                let cost = parts as f64 / (PARTS * 1_000_000) as f64;
                CallProgress::Done(
                    json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input.saturating_add(output), "cost": cost }),
                )
            }
            (None, unbilled) => {
                unbilled.err().inspect(|error| {
                    (core.log)(&format!("a call to `{}` was not billed: {error}", model.name))
                });
                CallProgress::Done(Value::Null)
            }
        };
        // The call stops counting against that limit before its caller can ask again.
        drop(self);
        let _ = parts.send(end);
    }
}

impl Drop for ModelCall {
    fn drop(&mut self) {
        let mut busy = self.core.busy.lock().unwrap_or_else(PoisonError::into_inner);
        busy.entry(self.caller.sub.clone()).and_modify(|calls| *calls -= 1);
        busy.retain(|_, calls| *calls > 0);
    }
}
