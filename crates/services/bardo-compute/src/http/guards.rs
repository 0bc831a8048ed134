//! Who is asking.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use bardo_serve::bearer;
pub(super) use bardo_serve::{JsonBody, SOCKET_PROTOCOL, parse};
use golem_evm::Address;

use super::App;
use crate::Error;
use crate::access::unauthorized;

pub(super) struct SignedInOwner(pub(super) Address);

impl FromRequestParts<App> for SignedInOwner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let token = bearer(&parts.headers)?;
        app.run(move |core| core.signed_in(&token)).await.map(Self)
    }
}

/// A Privy user on the allow-list. Any user of the app can get a valid token.
pub(super) struct Admin(pub(super) String);

impl FromRequestParts<App> for Admin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let (token, shared) = (bearer(&parts.headers)?, app.clone());
        app.run(move |core| {
            let claims = shared.admins.as_ref().map(|privy| privy.claims(&token)).transpose()?.flatten();
            let user = claims
                .and_then(|claims| claims["sub"].as_str().map(String::from))
                .ok_or_else(|| unauthorized("that is not a token of this service's Privy app"))?;
            core.settings
                .admins
                .contains(&user)
                .then_some(Self(user))
                .ok_or_else(|| Error::refused(403, "not_an_admin", "that user is not an admin"))
        })
        .await
    }
}

pub(super) struct MachineCaller(pub(super) String);

impl FromRequestParts<App> for MachineCaller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let token = bearer(&parts.headers)?;
        app.run(move |core| {
            core.provider
                .identify(&token)?
                .map(Self)
                .ok_or_else(|| unauthorized("that is not a machine's token"))
        })
        .await
    }
}
