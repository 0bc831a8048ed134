//! Requests and responses that are the same for every service.

use bardo_http::{Answer, ApiClient, Request, Response};
use bardo_user::printable;
use golem_core::Untrusted;
use golem_evm::LocalKey;
use serde::de::DeserializeOwned;

use crate::error::ClientError;

/// A service, and the owner's key if there is one.
pub(crate) struct ServiceConnection {
    pub(crate) site: ApiClient,
    key: Option<LocalKey>,
}

impl ServiceConnection {
    /// `flag` is what an error calls the URL, which is never quoted since it may hold a key.
    pub(crate) fn new(flag: &str, url: &str, key: Option<LocalKey>) -> Result<Self, ClientError> {
        let site = ApiClient::new(url).map_err(|error| ClientError::Input(format!("{flag}: {error}")))?;
        Ok(Self { site, key })
    }

    pub(crate) fn key(&self) -> Result<&LocalKey, ClientError> {
        let missing = "this needs your key: give --owner-key FILE or set BARDO_OWNER_KEY";
        self.key.as_ref().ok_or_else(|| ClientError::Input(missing.into()))
    }

    /// Sends a request, and returns the answer whatever its status.
    pub(crate) fn exchange(&self, request: Request) -> Result<Answer, ClientError> {
        self.site.send(request).map_err(ClientError::Unreachable)
    }

    pub(crate) fn send<T: DeserializeOwned>(&self, request: Request) -> Result<T, ClientError> {
        let answer = self.exchange(request)?;
        let message = answer.json["message"].as_str();
        if answer.status == 404 && message.is_none_or(|message| message.starts_with("there is no such route"))
        {
            let origin = self.site.origin();
            return Err(ClientError::Input(format!(
                "{origin} is another kind of service, or an older one; check the URL"
            )));
        }
        parse(answer)
    }

    /// Sends a request whose answer is a file, to be read as it arrives.
    pub(crate) fn download(&self, request: Request) -> Result<Response, ClientError> {
        let response = self.site.open(request).map_err(ClientError::Unreachable)?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(failure(&Answer::read(response).map_err(ClientError::Unreachable)?))
    }
}

/// The body of a successful answer, or the service's reason for failing.
pub(crate) fn parse<T: DeserializeOwned>(answer: Answer) -> Result<T, ClientError> {
    if !answer.is_ok() {
        return Err(failure(&answer));
    }
    serde_json::from_value(answer.json).map_err(|error| {
        let cause = Untrusted::cut(&error.to_string(), 200);
        ClientError::Failed(format!("the service's answer cannot be read: {cause}"))
    })
}

fn failure(answer: &Answer) -> ClientError {
    let complaint = printable(&answer.complaint());
    // A timeout (408) and a rate limit (429) may pass. Any other refusal is the user's to correct.
    match answer.status {
        400..=407 | 409..=428 => ClientError::Rejected(complaint),
        _ => ClientError::Failed(complaint),
    }
}
