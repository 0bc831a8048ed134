//! A call's parts, in the forms that OpenAI's clients read.

use std::convert::Infallible;

use axum::Json;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use bardo_serve::Error;
use futures_util::{StreamExt, stream};
use golem_inference::AssistantMessage;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::calls::CallProgress;

/// An error, which answers in OpenAI's form.
pub(crate) struct OpenAiError(pub(crate) Error);

impl From<Error> for OpenAiError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl OpenAiError {
    fn told(self) -> (axum::http::StatusCode, Value) {
        let (status, code, message) = self.0.told();
        let kind = if status.is_client_error() { "invalid_request_error" } else { "api_error" };
        (status, json!({ "error": { "message": message, "type": kind, "code": code }, "message": message }))
    }
}

impl IntoResponse for OpenAiError {
    fn into_response(self) -> Response {
        let (status, body) = self.told();
        (status, Json(body)).into_response()
    }
}

fn cut_off() -> Error {
    Error::Failed("the call was cut off".into())
}

fn with(mut head: Value, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    fields.into_iter().for_each(|(name, value)| head[name] = value);
    head
}

/// A failure before the first part has a status of its own.
pub(crate) async fn streamed(
    head: Value,
    mut parts: UnboundedReceiver<CallProgress>,
    wants_usage: bool,
) -> Result<Response, Error> {
    let first = match parts.recv().await.ok_or_else(cut_off)? {
        CallProgress::Failed(error) => return Err(error),
        first => first,
    };
    let head = with(head, [("object", json!("chat.completion.chunk"))]);
    let events = move |part| match part {
        CallProgress::More(choice) => vec![with(head.clone(), [("choices", json!([choice]))]).to_string()],
        CallProgress::Done(usage) => {
            let last = (wants_usage && !usage.is_null())
                .then(|| with(head.clone(), [("choices", json!([])), ("usage", usage)]).to_string());
            last.into_iter().chain(["[DONE]".into()]).collect()
        }
        CallProgress::Failed(error) => vec![OpenAiError(error).told().1.to_string()],
    };
    let parts = stream::iter([first]).chain(stream::poll_fn(move |context| parts.poll_recv(context)));
    Ok(Sse::new(
        parts.map(events).flat_map(stream::iter).map(|data| Ok::<_, Infallible>(Event::default().data(data))),
    )
    .into_response())
}

/// Every part, and the usage.
async fn gather(mut parts: UnboundedReceiver<CallProgress>) -> Result<(Vec<Value>, Value), Error> {
    let mut all = Vec::new();
    loop {
        match parts.recv().await.ok_or_else(cut_off)? {
            CallProgress::More(part) => all.push(part),
            CallProgress::Done(usage) => return Ok((all, usage)),
            CallProgress::Failed(error) => return Err(error),
        }
    }
}

pub(crate) async fn whole(head: Value, parts: UnboundedReceiver<CallProgress>) -> Result<Response, Error> {
    let (choices, usage) = gather(parts).await?;
    let mut message = AssistantMessage::default();
    choices.iter().for_each(|choice| message.add(&choice["delta"]));
    let mut message = message.to_json();
    // These are always there, if only as null.
    for field in ["refusal", "tool_calls"] {
        message[field] = message[field].take();
    }
    let reason = choices.iter().rev().find_map(|choice| choice["finish_reason"].as_str()).unwrap_or("stop");
    let choices = json!([{ "index": 0, "message": message, "finish_reason": reason }]);
    Ok(Json(with(head, [("object", json!("chat.completion")), ("choices", choices), ("usage", usage)]))
        .into_response())
}

pub(crate) async fn embeddings(
    head: Value,
    parts: UnboundedReceiver<CallProgress>,
) -> Result<Response, Error> {
    let (mut data, usage) = gather(parts).await?;
    Ok(Json(json!({ "object": "list", "model": head["model"], "data": data.pop(), "usage": usage }))
        .into_response())
}
