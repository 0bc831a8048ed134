//! An owner's own model and receivers of alerts.
//!
//! A stranger names a provider from the operator's list, and never a URL, so no setting makes a machine ask a model
//! at a private address. A webhook can be anywhere that is public. Their secrets are encrypted under the service's own,
//! so the database and its backups give none away, and they are deleted when the Golem ends.

use alloy_primitives::hex;
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use bardo_compute_api::{ModelProvider, OwnAlerts, OwnModel};
use bardo_http::ApiClient;
use bardo_serve::setting::units;
use golem_alerts::TelegramChat;
use golem_context::{ModelTerms, Prices};
use golem_core::Untrusted;
use golem_evm::{Address, usdc};
use golem_inference::{Effort, Preset};
use golem_machine::{AlertAccess, ModelAccess, OwnServices, TelegramAccess};
use serde_json::json;

use crate::core::{Core, Txn, decode, encode};
use crate::golem::OWN_SERVICES;
use crate::{ComputeSettings, Error};

const LONGEST_TEXT: usize = 2_000;
/// The most that a price or a cap may be, in millionths of a dollar.
const MOST_DOLLARS: u128 = 100_000_000_000;

/// A name, a key or a URL, which goes into a request as it is.
fn plain(field: &str, text: &str) -> Result<String, Error> {
    let text = text.trim();
    if text.is_empty() || text.len() > LONGEST_TEXT || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::Input(format!(
            "{field} must be 1 to {LONGEST_TEXT} plain characters, with no space"
        )));
    }
    Ok(text.into())
}

fn micro_dollars(field: &str, text: Option<&String>) -> Result<Option<u64>, Error> {
    let read = text.map(|text| units(text.trim(), usdc(MOST_DOLLARS), 0)).transpose();
    read.map_err(|complaint| Error::Input(format!("{field}: {complaint}")))
}

impl ComputeSettings {
    /// The providers that are paid with an API key, and then the operator's own choices.
    pub(crate) fn model_providers(&self) -> Vec<ModelProvider> {
        let presets = Preset::ALL.into_iter().filter(|(preset, ..)| *preset != Preset::BlockRun);
        let known = presets.filter_map(|(_, name, url)| Some((name, name, url?)));
        let listed = self.model_urls.iter().map(|url| (url.as_str(), "compatible", url.as_str()));
        let provider = |(name, preset, url): (&str, &str, &str)| ModelProvider {
            name: name.into(),
            preset: preset.into(),
            url: url.into(),
        };
        known.chain(listed).map(provider).collect()
    }

    pub(crate) fn model_access(&self, wanted: &OwnModel) -> Result<ModelAccess, Error> {
        let providers = self.model_providers();
        let provider =
            providers.iter().find(|provider| provider.name == wanted.provider).ok_or_else(|| {
                let names =
                    Vec::from_iter(providers.iter().map(|provider| provider.name.as_str())).join(", ");
                let wanted = Untrusted::excerpt(&wanted.provider);
                Error::Input(format!(
                    "this service's machines call no provider `{wanted}`; choose from {names}"
                ))
            })?;
        let key = wanted.api_key.as_deref().filter(|key| !key.trim().is_empty());
        let key = key.map(|key| plain("api_key", key)).transpose()?;
        if key.is_none() && !self.model_urls.contains(&provider.url) {
            return Err(Error::Input(format!("{} needs an api_key", provider.name)));
        }
        let input = micro_dollars("input_price", wanted.input_price.as_ref())?;
        let output = micro_dollars("output_price", wanted.output_price.as_ref())?;
        let prices = match (input, output) {
            (Some(input), Some(output)) => Prices { input, output },
            (None, None) if key.is_none() => Prices::default(),
            _ => {
                return Err(Error::Input(
                    "it needs input_price and output_price, in dollars for a million tokens, to keep to its cap".into(),
                ));
            }
        };
        let daily_cap = micro_dollars("daily_cap", wanted.daily_cap.as_ref())?;
        let effort = wanted.reasoning_effort.as_deref().map(str::parse::<Effort>).transpose();
        let effort = effort.map_err(|complaint| Error::Input(format!("reasoning_effort {complaint}")))?;
        if wanted.max_tokens.is_some_and(|most| !(16..=200_000).contains(&most)) {
            return Err(Error::Input("max_tokens must be from 16 to 200000".into()));
        }
        Ok(ModelAccess {
            max_tokens: wanted.max_tokens,
            reasoning_effort: effort.map(|effort| effort.name().into()),
            preset: provider.preset.clone(),
            url: provider.url.clone(),
            model: plain("model", &wanted.model)?,
            key,
            prices,
            daily_cap: daily_cap.unwrap_or(ModelTerms::default().daily_cap),
        })
    }

    pub(crate) fn alert_access(&self, wanted: &OwnAlerts) -> Result<AlertAccess, Error> {
        let mut access = AlertAccess::default();
        if let Some(url) = &wanted.webhook {
            let url = plain("webhook", url)?;
            let wrong = |error: bardo_http::Unanswered| Error::Input(format!("webhook: {}", error.cause));
            let origin = ApiClient::new(&url).map_err(wrong)?.origin();
            access.may_be_private = self.webhook_origins.contains(&origin);
            if !access.may_be_private {
                ApiClient::public(&url).map_err(wrong)?;
            }
            access.webhook = Some(url);
        }
        access.telegram = match (wanted.telegram_chat, &wanted.telegram_token) {
            (None, None) => None,
            (Some(chat), Some(token)) => {
                let (api, token) = (self.telegram_api.clone(), plain("telegram_token", token)?);
                let checked = TelegramChat::new(&api, &token.clone().into(), chat);
                checked.map_err(|error| Error::Input(format!("telegram_token: {error}")))?;
                Some(TelegramAccess { api, token, chat })
            }
            _ => return Err(Error::Input("Telegram needs both telegram_chat and telegram_token".into())),
        };
        Ok(access)
    }
}

impl Core {
    /// Each Golem has its own, so that one's secrets cannot be opened as another's.
    fn own_services_key(&self, name: &str) -> RandomizedNonceKey {
        RandomizedNonceKey::new(&AES_256_GCM, &self.derive(OWN_SERVICES, name)).expect("it has 32 bytes")
    }

    pub(crate) fn own_services(&self, txn: &mut Txn<'_, '_>, name: &str) -> Result<OwnServices, Error> {
        let Some(stored) = txn.document(name, OWN_SERVICES)? else { return Ok(OwnServices::default()) };
        let open = || {
            let mut bytes = hex::decode(&stored).ok()?;
            let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
            let text =
                self.own_services_key(name).open_in_place(Nonce::from(&*nonce), Aad::empty(), sealed).ok()?;
            decode(str::from_utf8(text).ok()?).ok()
        };
        // No stop needs them, so damage to them must not keep a machine from its orders.
        Ok(open().unwrap_or_default())
    }

    /// Changes them, and returns them as they then are.
    pub(crate) fn change_own_services(
        &self,
        (owner, name): (Address, &str),
        change: impl FnOnce(&mut OwnServices),
    ) -> Result<OwnServices, Error> {
        self.write(|txn| {
            let golem = txn.owned(name, owner)?;
            golem.check_not_ending()?;
            let before = self.own_services(txn, name)?;
            let mut services = before.clone();
            change(&mut services);
            if services != before {
                let mut sealed = encode(&services).into_bytes();
                let nonce = self.own_services_key(name).seal_in_place_append_tag(Aad::empty(), &mut sealed);
                let nonce = nonce.map_err(|_| Error::Failed("a secret could not be encrypted".into()))?;
                txn.store_document(
                    name,
                    OWN_SERVICES,
                    &hex::encode([&nonce.as_ref()[..], &sealed].concat()),
                )?;
                txn.emit("owner.configured", Some(&golem), json!({}))?;
            }
            Ok(services)
        })
    }
}
