//! Why a provider gave no answer.

use std::time::Duration;

use bardo_http::Answer;
use bardo_x402::{Bill, Quote};
use serde_json::Value;

use crate::{Endpoint, Preset};

const LONGEST_REASON: usize = 500;

/// What came of one try that failed. No words in it hold the key.
pub(crate) enum CallError {
    /// Another try may work, after this wait if the provider named one.
    Passing(String, Option<Duration>),
    /// The provider blames the request, with this status. Another form of it may work.
    Refused(u16, String),
    Final(String),
    /// BlockRun asks to be paid, and says this of any payment that it was sent.
    Bill(Box<Bill>, String),
}

/// All that an error's body says. OpenRouter puts what the provider behind it said in `metadata`, BlockRun its reason
/// in `code` and that provider's in `debug`, and Venice the field at fault in `details`.
fn reason(body: &Value) -> String {
    let body = body.get(0).unwrap_or(body);
    let (error, mut parts) = (&body["error"], Vec::<String>::new());
    let metadata = &error["metadata"];
    let said = [&error["message"], error, &body["message"], &error["code"], &body["code"], &error["param"]];
    let behind =
        [&metadata["provider_name"], &metadata["error_type"], &metadata["reasons"], &metadata["raw"]];
    let more = [&body["debug"], &body["details"], &body["detail"]];
    let detailed = behind.into_iter().chain(more).filter_map(|part| match part {
        Value::Null => None,
        // It may be a whole body of its own, as JSON or as the text of that.
        Value::String(text) => Some(serde_json::from_str(text).map_or(text.clone(), |inner| nested(&inner))),
        inner => Some(nested(inner)),
    });
    for part in said.into_iter().filter_map(|part| part.as_str().map(String::from)).chain(detailed) {
        if !parts.iter().any(|known| known.contains(&part)) {
            parts.push(part);
        }
    }
    parts.join("; ")
}

fn nested(body: &Value) -> String {
    Some(reason(body)).filter(|words| !words.is_empty()).unwrap_or_else(|| body.to_string())
}

impl Endpoint {
    fn words(&self, body: &Value) -> String {
        self.redact(&reason(body)).chars().take(LONGEST_REASON).collect()
    }

    /// An error that came after a status of 200. OpenRouter gives the status that it would have had as its `code`.
    pub(crate) fn error_in_stream(&self, event: &Value) -> CallError {
        let words = Some(self.words(event)).filter(|words| !words.is_empty());
        let words = words.unwrap_or_else(|| "its stream reports an error".into());
        if event["error"]["code"] == 400 {
            CallError::Refused(400, words)
        } else {
            CallError::Passing(words, None)
        }
    }

    pub(crate) fn refusal(&self, answer: &Answer) -> CallError {
        let seconds = |name: &str, unit: f64| {
            Duration::try_from_secs_f64(answer.header(name)?.parse::<f64>().ok()? * unit).ok()
        };
        let words = match self.words(&answer.json) {
            words if words.is_empty() => format!("HTTP status {}", answer.status),
            words => format!("{words} (HTTP status {})", answer.status),
        };
        match answer.status {
            402 if self.preset == Preset::BlockRun => {
                let header = answer.header(Quote::HEADER).or(answer.header("x-payment-required"));
                match Bill::read(header, &answer.json) {
                    Ok(bill) => CallError::Bill(bill.into(), words),
                    Err(_) if answer.json["code"].is_string() => CallError::Final(words),
                    Err(rejection) => CallError::Final(rejection.to_string()),
                }
            }
            408 | 409 | 429 | 500.. => {
                CallError::Passing(words, seconds("retry-after-ms", 1e-3).or(seconds("retry-after", 1.0)))
            }
            // OpenRouter answers so when none of its providers takes a parameter.
            404 => CallError::Refused(
                404,
                words + "; check the model's name, and base_url, which usually ends in /v1",
            ),
            status @ (400 | 413 | 422) => CallError::Refused(status, words),
            _ => CallError::Final(words),
        }
    }
}
