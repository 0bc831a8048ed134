//! An owner's own model and receivers of alerts, from their settings to a hosted Golem.

use bardo_client::ComputeClient;
use bardo_compute_api::{OwnAlerts, OwnModel, Pricing};
use golem_alerts::Receiver;
use golem_core::format::dollars;
use golem_evm::usdc;
use golem_setup::GolemSetup;

use crate::error::DeployError;

/// What of an owner's settings goes to a hosted Golem.
pub struct OwnSettings {
    model: Option<OwnModel>,
    alerts: OwnAlerts,
    /// What its owner is shown before any of it is sent.
    pub facts: Vec<(&'static str, String)>,
}

/// The main model of the settings, if the service's machines may call its provider.
fn own_model(setup: &GolemSetup, pricing: &Pricing) -> Result<(OwnModel, String), DeployError> {
    let missing = "--own-model needs a model in [inference]; give --config with a golem.toml that has one";
    let endpoint = setup.main_model()?.ok_or_else(|| DeployError::Input(missing.into()))?;
    let (url, providers) = (endpoint.url(), &pricing.model_providers);
    let provider = providers.iter().find(|provider| provider.url == url).ok_or_else(|| {
        let names = Vec::from_iter(providers.iter().map(|provider| provider.name.as_str())).join(", ");
        let names = golem_core::Untrusted::from(names);
        DeployError::Input(format!(
            "this service's machines do not call the server in [inference]; they call {names}"
        ))
    })?;
    let (cap, decimal) = (setup.model_terms().daily_cap, |micros: u64| Some(usdc(micros.into()).to_string()));
    let warning = if endpoint.key.is_some() {
        ". The operator can read its key, so use one with a spending limit"
    } else {
        ""
    };
    let words =
        format!("{} at {url}, which bills you up to {} a day{warning}", endpoint.model(), dollars(cap));
    let model = OwnModel {
        provider: provider.name.clone(),
        model: endpoint.model().into(),
        api_key: endpoint.key.as_ref().map(|key| key.expose().into()),
        input_price: decimal(endpoint.prices.input),
        output_price: decimal(endpoint.prices.output),
        daily_cap: decimal(cap),
        max_tokens: endpoint.max_tokens,
        reasoning_effort: endpoint.effort.map(|effort| effort.name().into()),
    };
    Ok((model, words))
}

impl OwnSettings {
    /// Takes the receivers of alerts, and the model only if asked to, since its key can spend money.
    pub fn read(setup: &GolemSetup, pricing: &Pricing, with_model: bool) -> Result<Self, DeployError> {
        let (model, words) = with_model.then(|| own_model(setup, pricing)).transpose()?.unzip();
        let (mut alerts, mut names) = (OwnAlerts::default(), Vec::new());
        for receiver in setup.receivers() {
            names.extend(receiver.as_ref().ok().map(Receiver::name));
            match receiver {
                Ok(Receiver::Webhook(webhook)) => alerts.webhook = Some(webhook.url().expose().into()),
                Ok(Receiver::Telegram(chat)) => {
                    alerts.telegram_chat = Some(chat.id);
                    alerts.telegram_token = Some(chat.token().expose().into());
                }
                Err(error) => setup.user.warn(&format!("{error}, so no alert is sent there")),
            }
        }
        let mut facts = Vec::from_iter(words.map(|words| ("Model", words)));
        if !names.is_empty() {
            facts.push((
                "Alerts",
                format!("to {}, as your settings say; the operator can read how", names.join(" and ")),
            ));
        }
        Ok(Self { model, alerts, facts })
    }

    /// Whether there is a receiver of alerts.
    pub fn has_alerts(&self) -> bool {
        self.alerts.webhook.is_some() || self.alerts.telegram_chat.is_some()
    }

    /// Gives them to a Golem, in place of those that it has. Returns what the service says of each.
    pub fn send(&self, compute: &ComputeClient, name: &str) -> Result<Vec<String>, DeployError> {
        // Either is worth having without the other.
        let model = compute.set_model(name, self.model.as_ref());
        let alerts = compute.set_alerts(name, &self.alerts);
        Ok(vec![model?.to_string(), alerts?.to_string()])
    }
}
