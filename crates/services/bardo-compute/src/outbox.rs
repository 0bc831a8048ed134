//! Sends events on to the operator's own receivers, in order and at least once.

use std::time::Duration;

use alloy_primitives::hex;
use bardo_http::{ApiClient, Method, Request};
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_core::Secret;
use hmac::Mac;
use serde_json::json;

use crate::Error;
use crate::core::{Core, encode, mac};
use crate::events::ServiceEvent;

const PATIENCE: Duration = Duration::from_secs(10);

enum ReceiverKind {
    /// A webhook that is signed with this key, as Standard Webhooks specifies.
    Webhook(Vec<u8>),
    /// PostHog's capture call, with this project key.
    Telemetry(Secret),
}

pub(crate) struct Receiver {
    site: ApiClient,
    kind: ReceiverKind,
}

impl Receiver {
    /// Those that are set up. Each starts with the events from now on.
    pub(crate) fn all(core: &Core) -> Result<Vec<Self>, Error> {
        let mut receivers = Vec::new();
        for (name, [url, key]) in
            [("webhook", &core.settings.webhook), ("telemetry", &core.settings.telemetry)]
        {
            let Some(url) = url else { continue };
            let wrong = |complaint: &str| Error::Input(format!("{name}.url {complaint}"));
            let key = key.clone().ok_or_else(|| {
                wrong(if name == "webhook" { "needs webhook.secret" } else { "needs telemetry.key" })
            })?;
            let kind = match (name, key.expose().strip_prefix("whsec_")) {
                ("telemetry", _) => ReceiverKind::Telemetry(key),
                (_, Some(coded)) => ReceiverKind::Webhook(
                    BASE64_STANDARD
                        .decode(coded)
                        .map_err(|_| wrong("has a secret that is not base64 after whsec_"))?,
                ),
                (_, None) => ReceiverKind::Webhook(key.expose().into()),
            };
            core.write(|txn| match (txn.meta::<i64>(name)?, txn.last_event()?) {
                (None, last) => txn.set_meta(name, &last),
                _ => Ok(()),
            })?;
            receivers.push(Self {
                site: ApiClient::new(url.expose()).map_err(|error| wrong(&error.to_string()))?,
                kind,
            });
        }
        Ok(receivers)
    }

    pub(crate) fn name(&self) -> &'static str {
        if matches!(self.kind, ReceiverKind::Webhook(_)) { "webhook" } else { "telemetry" }
    }

    fn request(&self, core: &Core, event: &ServiceEvent) -> Option<Request> {
        let is_funnel = event.kind.starts_with("provisioning:") || event.kind == "golem.created";
        match &self.kind {
            ReceiverKind::Webhook(key)
                if is_funnel || event.kind.starts_with("golem.") || event.kind.starts_with("payment.") =>
            {
                let (id, time) =
                    (format!("{}-{}", core.deployment, event.id), (core.now() / 1_000).to_string());
                let seal = BASE64_STANDARD
                    .encode(mac(key, &format!("{id}.{time}.{}", encode(event))).finalize().into_bytes());
                let request = self
                    .site
                    .json(Method::POST, "", event)
                    .header("webhook-id", id)
                    .header("webhook-timestamp", time);
                Some(request.header("webhook-signature", format!("v1,{seal}")))
            }
            // Only these fields go, since a result or an error can name an address.
            ReceiverKind::Telemetry(key) if is_funnel => {
                let who = hex::encode(core.derive("telemetry", event.owner.as_deref()?));
                let mut properties = serde_json::Value::from_iter(
                    ["step", "duration_ms", "retryable", "custody"]
                        .map(|field| (field, event.data[field].clone())),
                );
                properties["chain_id"] = core.venue.book.chain_id.into();
                let name = event.kind.replace([':', '.'], "_");
                Some(self.site.json(Method::POST, "", &json!({ "api_key": key.expose(), "event": name, "distinct_id": who, "timestamp": event.time, "properties": properties })))
            }
            _ => None,
        }
    }

    /// Sends what is waiting, and stops at the first failure. Returns whether there was anything.
    pub(crate) fn send(&self, core: &Core) -> Result<bool, Error> {
        let events = core.read(|txn| txn.meta(self.name()).and_then(|sent| txn.events(sent.unwrap_or(0))))?;
        for (at, event) in events.iter().enumerate() {
            let request = self.request(core, event);
            let is_worth_a_write = request.is_some() || at + 1 == events.len();
            if let Some(request) = request {
                let answer = self
                    .site
                    .send(request.timeout(PATIENCE))
                    .map_err(|error| Error::Failed(error.to_string()))?;
                if !answer.is_ok() {
                    return Err(Error::Failed(format!(
                        "its receiver answers with HTTP status {}",
                        answer.status
                    )));
                }
            }
            if is_worth_a_write {
                core.lead(|txn| txn.set_meta(self.name(), &event.id))?;
            }
        }
        Ok(!events.is_empty())
    }
}
