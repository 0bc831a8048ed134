//! A stand-in for a provider of language models.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

pub(crate) const KEY: &str = "sk-a-secret-key";
/// A request's path, headers and body.
pub(crate) type Asked = (String, HashMap<String, String>, Value);
pub(crate) type Reply = (u16, Vec<(&'static str, String)>, String);

pub(crate) fn stream(events: &[Value], end: &str) -> Reply {
    (200, Vec::new(), events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>() + end)
}

/// A whole answer, with so many tokens in and out.
pub(crate) fn sends(delta: Value, [input, output]: [usize; 2]) -> Reply {
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": input, "completion_tokens": output, "cost": 0.25 } });
    stream(&[json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }] }), usage], "data: [DONE]\n\n")
}

pub(crate) fn says(text: &str) -> Reply {
    sends(json!({ "content": text }), [1_000, 100])
}

pub(crate) fn refuses(status: u16) -> Reply {
    (
        status,
        vec![("retry-after", "0".into())],
        json!({ "error": { "message": format!("no, {KEY}") } }).to_string(),
    )
}

/// Gives these replies in turn. Returns its URL, and each request.
pub(crate) fn provider(replies: Vec<Reply>) -> (String, Receiver<Asked>) {
    let mut replies = replies.into_iter();
    answering(move |_| replies.next().or(Some(refuses(418))))
}

/// The same with a reply made for each request's body. With none, it keeps the caller waiting.
pub(crate) fn answering(
    mut reply: impl FnMut(&Value) -> Option<Reply> + Send + 'static,
) -> (String, Receiver<Asked>) {
    let (server, (sender, requests)) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/v1", server.server_addr());
    std::thread::spawn(move || {
        let mut waiting = Vec::new();
        for mut request in server.incoming_requests() {
            let headers = request.headers().iter();
            let headers = headers
                .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()))
                .collect();
            let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
            let reply = reply(&body);
            let _ = sender.send((request.url().to_owned(), headers, body));
            let Some((status, headers, body)) = reply else {
                waiting.push(request);
                continue;
            };
            let response = tiny_http::Response::from_string(body).with_status_code(status);
            // On a connection that is kept, each small write of this server waits 40 ms for an acknowledgement.
            let headers = headers.into_iter().chain([("connection", "close".into())]);
            let _ = request.respond(headers.fold(response, |response, (name, value)| {
                response.with_header(tiny_http::Header::from_bytes(name, value).unwrap())
            }));
        }
    });
    (url, requests)
}
