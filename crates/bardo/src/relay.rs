//! An owner's client of Styx. What a relay says is shown only as untrusted text.

use anyhow::Context;
use bardo_http::{ApiClient, Method, Request};
use golem_evm::{Clock, LocalKey, SystemClock};
use serde_json::Value;
use styx_protocol::{Author, Login, OwnerCommand, origin_of};

use crate::inputs::BadInput;
use crate::remote::{Remote, RemoteArgs};

/// A name goes into URLs and file names, so it must be only what a name can be.
pub(crate) fn name(text: &str) -> Result<String, String> {
    Author::is_name(text)
        .then(|| text.into())
        .ok_or_else(|| "is not the name of a Golem on Styx; `bardo styx list` shows yours".into())
}

#[derive(Clone)]
pub(crate) struct Relay(pub(crate) Remote);

impl RemoteArgs {
    /// The relay that a flag names, or else this one.
    pub(crate) fn relay_or(&self, otherwise: Option<&str>) -> anyhow::Result<Relay> {
        let missing = || {
            BadInput("name a relay with --styx URL or BARDO_STYX; `bardo dev up` starts a local one".into())
        };
        let url = self.styx.as_deref().or(otherwise).ok_or_else(missing)?;
        let origin = origin_of(url).map_err(|complaint| BadInput(format!("--styx {complaint}")))?;
        Ok(Relay(Remote::new(Some(&origin), self.owner(false).key()?)?))
    }

    pub(crate) fn relay(&self) -> anyhow::Result<Relay> {
        self.relay_or(None)
    }
}

impl Relay {
    pub(crate) fn site(&self) -> &ApiClient {
        &self.0.site
    }

    pub(crate) fn key(&self) -> Result<&LocalKey, BadInput> {
        self.0.key()
    }

    pub(crate) fn token(&self) -> Result<String, BadInput> {
        Ok(Login::sign(self.key()?, &self.site().origin(), SystemClock.now()))
    }

    pub(crate) fn as_owner(&self, request: Request) -> Result<Request, BadInput> {
        Ok(request.bearer_auth(self.token()?))
    }

    /// A path is under `/v1/styx/`.
    pub(crate) fn public(&self, path: &str) -> anyhow::Result<Value> {
        self.0.send(self.site().get(&format!("/v1/styx/{path}")))
    }

    pub(crate) fn get(&self, path: &str) -> anyhow::Result<Value> {
        self.0.send(self.as_owner(self.site().get(&format!("/v1/styx/{path}")))?)
    }

    pub(crate) fn tell(
        &self,
        method: Method,
        path: &str,
        body: &impl serde::Serialize,
    ) -> anyhow::Result<Value> {
        self.0.send(self.as_owner(self.site().json(method, &format!("/v1/styx/{path}"), body))?)
    }

    /// The items of the list that a route gives under its own name.
    pub(crate) fn list(&self, path: &str) -> anyhow::Result<Vec<Value>> {
        Ok(self.get(path)?[path].as_array().cloned().unwrap_or_default())
    }

    /// The Golem's answer, as it was given.
    pub(crate) fn order(&self, name: &str, verb: &str, words: &str) -> anyhow::Result<String> {
        let order =
            OwnerCommand::sign(self.key()?, name, (verb, words), SystemClock.elapsed().as_millis() as u64);
        let reply = self.tell(Method::POST, &format!("golems/{name}/orders"), &order)?;
        reply["message"].as_str().map(String::from).context("the relay's answer has no message")
    }
}
