//! JSON over HTTP, with the URL's secrets kept out of every message.

use std::io::Read;
use std::time::Duration;

use golem_core::Secret;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use url::Url;

use crate::error::ChainError;
use crate::rpc::transport::{Transport, TransportError};

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER: u64 = 16 << 20;
/// Shorter parts of a URL, such as `v2`, are no secret.
const SHORTEST_SECRET: usize = 6;

/// One endpoint.
#[derive(Clone)]
pub struct Http {
    client: Client,
    url: Secret,
    origin: String,
    secrets: Vec<Secret>,
}

impl Http {
    /// An endpoint at an `http` or `https` URL. Nothing is sent yet.
    pub fn new(url: &Secret) -> Result<Self, ChainError> {
        let parsed =
            Url::parse(url.expose().trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let parsed = parsed.ok_or_else(|| {
            ChainError::Input("an endpoint must be a URL that starts with https:// or http://".into())
        })?;
        let parts =
            [parsed.username(), parsed.password().unwrap_or(""), parsed.path(), parsed.query().unwrap_or("")];
        let words = parts.into_iter().flat_map(|part| part.split(['/', '&', '=']));
        Ok(Self {
            client: bardo_http::client(&parsed, TIMEOUT)
                .map_err(|error| ChainError::Unanswered(error.to_string()))?,
            origin: parsed.origin().ascii_serialization(),
            secrets: words
                .filter(|word| word.len() >= SHORTEST_SECRET)
                .map(|word| word.to_owned().into())
                .collect(),
            url: String::from(parsed).into(),
        })
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.url.expose().trim_end_matches('/'))
    }

    pub(crate) fn post(&self, url: &str, body: &Value) -> RequestBuilder {
        self.client.post(url).header("content-type", "application/json").body(body.to_string())
    }

    /// The status, and the body if that is JSON.
    pub(crate) fn exchange(&self, request: RequestBuilder) -> Result<(u16, Option<Value>), TransportError> {
        let response = request.send().map_err(|error| match error.is_timeout() {
            true => TransportError::Failed(format!("no answer in {} seconds", TIMEOUT.as_secs())),
            false => TransportError::Failed(bardo_http::Unanswered::from(error).to_string()),
        })?;
        let (status, mut body) = (response.status().as_u16(), Vec::new());
        response
            .take(MAX_ANSWER)
            .read_to_end(&mut body)
            .map_err(|_| TransportError::Failed("its answer broke off".into()))?;
        Ok((status, serde_json::from_slice(&body).ok()))
    }
}

impl Transport for Http {
    fn name(&self) -> &str {
        &self.origin
    }

    fn send(&self, request: &Value) -> Result<Value, TransportError> {
        match self.exchange(self.post(self.url.expose(), request))? {
            (429, _) => Err(TransportError::Busy),
            (200, Some(answer)) => Ok(answer),
            (200, None) => Err(TransportError::Failed("its answer is not JSON, or is over 16 MB".into())),
            (_, Some(answer)) if answer["error"].is_object() => Ok(answer),
            // These are about the request or its key, so it would be refused again.
            (status @ (400..=405 | 413), _) => {
                let advice = if status == 404 {
                    "; check the path of its URL in chain.rpc, which is not shown here"
                } else {
                    ""
                };
                Ok(json!({ "error": { "message": format!("HTTP status {status}{advice}") } }))
            }
            (status, _) => Err(TransportError::Failed(format!("HTTP status {status}"))),
        }
    }

    fn redact(&self, text: &str) -> String {
        self.secrets
            .iter()
            .fold(text.into(), |text: String, secret| text.replace(secret.expose(), "[secret]"))
    }
}
