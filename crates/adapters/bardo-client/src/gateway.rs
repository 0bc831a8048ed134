//! A client of the model gateway's accounts.

use bardo_gateway_api::AccountBalance;
use golem_evm::LocalKey;
use serde_json::json;

use crate::connection::ServiceConnection;
use crate::error::ClientError;
use crate::payment::{PaidRequest, Payer};

/// A client of one gateway.
pub struct GatewayClient(ServiceConnection);

impl GatewayClient {
    /// Takes the gateway's URL, with or without the `/v1` that OpenAI clients add. Nothing is sent yet.
    pub fn new(url: &str, key: Option<LocalKey>) -> Result<Self, ClientError> {
        ServiceConnection::new(
            "--gateway",
            url.trim_end_matches('/').trim_end_matches("/v1"),
            key.map(Into::into),
        )
        .map(Self)
    }

    /// Pays what an account owes. Anyone may.
    pub fn pay(&self, account: &str, payer: Payer<'_>) -> Result<AccountBalance, ClientError> {
        if !account.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            return Err(ClientError::Input(
                "an account's name has only letters, digits, hyphens and underscores".into(),
            ));
        }
        let path = format!("/v1/tabs/{account}");
        PaidRequest::new(&self.0, &path, &json!({})).pay(
            payer,
            "Paying for a model",
            vec![("Account", account.into())],
        )
    }
}
