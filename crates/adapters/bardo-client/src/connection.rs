//! Requests and responses that are the same for every service.

use bardo_http::{Answer, ApiClient, Request, Response};
use bardo_user::printable;
use golem_core::Untrusted;
use golem_evm::{Address, LocalKey, OwnerSigner};
use serde::de::DeserializeOwned;

use crate::error::ClientError;

/// A service, and whoever signs for the owner.
pub(crate) struct ServiceConnection {
    pub(crate) site: ApiClient,
    signer: Option<OwnerSigner>,
}

impl ServiceConnection {
    /// `flag` is what an error calls the URL, which is never quoted since it may hold a key.
    pub(crate) fn new(flag: &str, url: &str, signer: Option<OwnerSigner>) -> Result<Self, ClientError> {
        let site = ApiClient::new(url).map_err(|error| ClientError::Input(format!("{flag}: {error}")))?;
        Ok(Self { site, signer })
    }

    pub(crate) fn signer(&self) -> Result<&OwnerSigner, ClientError> {
        let missing = "this needs your key or your wallet: give --owner-key FILE, set BARDO_OWNER_KEY, or add --browser";
        self.signer.as_ref().ok_or_else(|| ClientError::Input(missing.into()))
    }

    /// For a payment, which only a key signs here.
    pub(crate) fn key(&self) -> Result<&LocalKey, ClientError> {
        let missing = "this needs your key: give --owner-key FILE or set BARDO_OWNER_KEY";
        match &self.signer {
            Some(OwnerSigner::Key(key)) => Ok(key),
            Some(OwnerSigner::Wallet(_)) | None => Err(ClientError::Input(missing.into())),
        }
    }

    /// The owner's account. Only a wallet needs the service's chain, on which a contract's signature is checked.
    pub(crate) fn owner(
        &self,
        chain_id: impl FnOnce() -> Result<u64, ClientError>,
    ) -> Result<Address, ClientError> {
        match self.signer()? {
            OwnerSigner::Key(key) => Ok(key.address()),
            OwnerSigner::Wallet(wallet) => Ok(wallet.account(chain_id()?, None)?),
        }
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
