//! A hosted Golem's side of a grant.

use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bardo_client::ComputeClient;
use bardo_compute_api::{GolemDetail, GrantUpload, HostedStatus, grant_length};
use golem_core::Span;
use golem_custody::Grant;
use golem_evm::Address;

use crate::error::OwnerError;

const UPTAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// The paid time is the service's word, which must not make a grant last as long as it likes.
const LONGEST_HOSTING: Span = Span::days(60);

/// The keys that a hosted Golem has made on its machine, and the service that reaches it.
pub struct HostedKeys {
    compute: Arc<ComputeClient>,
    name: String,
    pub(crate) trading_key: Address,
    /// The key with which it pays for more hosting.
    pub(crate) hosting_key: Address,
    /// Whether the operator gives its keys their gas.
    pub(crate) is_sponsored: bool,
    /// The length of a grant that ends with its machine.
    pub(crate) grant_length: Option<Span>,
}

impl HostedKeys {
    /// Waits until the Golem's machine has made its keys.
    pub fn wait_for(compute: Arc<ComputeClient>, name: &str) -> Result<Self, OwnerError> {
        let has_ended = |golem: &GolemDetail| golem.public.status >= HostedStatus::Ending;
        let golem = compute
            .wait_for(name, |golem| has_ended(golem) || golem.key.is_some() || golem.custody.is_none())?;
        if has_ended(&golem) {
            return Err(OwnerError::Input(format!("{name} has ended: {}", golem.reason.unwrap_or_default())));
        }
        let (Some(trading_key), Some(hosting_key)) = (golem.key, golem.purse) else {
            return Err(OwnerError::Input(format!("{name} trades on paper")));
        };
        let is_sponsored = compute.pricing()?.sponsored_gas != "0";
        let hosting = golem.seconds_left.map(|left| Span::from_seconds(left.max(0)).min(LONGEST_HOSTING));
        Ok(Self {
            compute,
            name: name.into(),
            trading_key: trading_key.0,
            hosting_key: hosting_key.0,
            is_sponsored,
            grant_length: hosting.map(grant_length),
        })
    }

    /// Returns only once a living Golem has taken the grant up, so that the earlier one can safely be ended.
    pub(crate) fn upload(&self, grant: &Grant, allowance: Option<&Grant>) -> Result<(), OwnerError> {
        let upload =
            GrantUpload { grant: grant.to_json(), allowance: allowance.map(Grant::to_json), signature: None };
        let uses_earlier_grant = |golem: &GolemDetail| {
            let ends = golem.golem.as_ref().and_then(|status| status["live"]["grant_ends"].as_str());
            golem.public.status == HostedStatus::Ready
                && ends.is_some_and(|ends| ends != grant.expiry().to_string())
        };
        let mut golem = self.compute.set_grant(&self.name, &upload)?;
        let start = Instant::now();
        while uses_earlier_grant(&golem) {
            if start.elapsed() >= UPTAKE_TIMEOUT {
                return Err(OwnerError::Failed("the Golem has not taken the new grant up yet; the earlier one ends when it first uses it".into()));
            }
            sleep(Duration::from_millis(500));
            golem = self.compute.detail(&self.name)?;
        }
        Ok(())
    }
}
