//! The service that hosts the Golem that a grant is for.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Context;
use bardo_http::Method;
use golem_custody::Grant;
use golem_evm::Address;
use serde_json::{Value, json};

use crate::inputs::BadInput;
use crate::remote::{Remote, said};

const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Host {
    remote: Remote,
    path: String,
    pub(super) key: Address,
    pub(super) purse: Address,
    pub(super) gives_gas: bool,
}

impl Host {
    /// Waits until the Golem's machine has made its keys.
    pub(crate) fn reach(remote: Remote, name: &str) -> anyhow::Result<Self> {
        let is_over = |detail: &Value| {
            !matches!(detail["status"].as_str(), Some("paying" | "provisioning" | "ready" | "dead"))
        };
        let detail = remote.follow(name, |detail| {
            is_over(detail) || detail["key"].is_string() || detail["custody"].is_null()
        })?;
        let [key, purse] =
            ["key", "purse"].map(|field| detail[field].as_str().and_then(|address| address.parse().ok()));
        let why = if is_over(&detail) {
            format!("has ended: {}", said(&detail["reason"]))
        } else {
            "trades on paper".into()
        };
        let (key, purse) =
            key.zip(purse).filter(|_| !is_over(&detail)).ok_or_else(|| BadInput(format!("{name} {why}")))?;
        let gives_gas = remote.send(remote.site.get("/v1/pricing"))?["sponsored_gas"] != "0";
        Ok(Self { remote, path: format!("/v1/machines/{name}"), key, purse, gives_gas })
    }

    /// Returns once a living Golem has taken the grant up, so that the earlier one can be ended.
    pub(super) fn give(&self, grant: &Grant, allowance: Option<&Grant>) -> anyhow::Result<()> {
        let body = json!({ "grant": grant.to_json(), "allowance": allowance.map(Grant::to_json) });
        let (mut detail, start) =
            (self.remote.tell(Method::PUT, &format!("{}/grant", self.path), &body)?, Instant::now());
        while detail["status"] == "ready"
            && detail["golem"]["live"]["grant_ends"]
                .as_str()
                .is_some_and(|ends| ends != grant.expiry().to_string())
        {
            (start.elapsed() < PATIENCE).then_some(()).context(
                "the Golem has not taken the new grant up yet; the earlier one ends when it first uses it",
            )?;
            sleep(Duration::from_millis(500));
            detail = self.remote.get(&self.path)?;
        }
        Ok(())
    }
}
