//! Who is asking, how often, and whether what they sent can be read.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{ConnectInfo, FromRequest, FromRequestParts, Request, State};
use axum::http::header;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use golem_chain::Address;
use golem_core::Untrusted;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde::de::DeserializeOwned;

use super::App;
use crate::access::unauthorized;
use crate::{Error, Settings};

/// How many clients are remembered before the idle ones are forgotten.
const MOST_CLIENTS: usize = 50_000;

/// A browser's WebSocket can set no header but its subprotocols, and a query would be in a proxy's log.
pub(super) const SOCKET_PROTOCOL: &str = "bearer";

pub(super) struct Limiter(DefaultKeyedRateLimiter<IpAddr>);

impl Limiter {
    pub(super) fn new(settings: &Settings) -> Self {
        Self(RateLimiter::keyed(Quota::per_minute(
            NonZeroU32::new(settings.requests_a_minute).unwrap_or(NonZeroU32::MIN),
        )))
    }
}

pub(super) async fn limit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    // A proxy adds the address that it saw to the end of what the client claimed.
    let named = app
        .core
        .settings
        .client_header
        .as_ref()
        .and_then(|name| request.headers().get_all(name).iter().next_back()?.to_str().ok());
    let client = match named
        .and_then(|list| list.rsplit(',').next()?.trim().parse().ok())
        .unwrap_or(peer.ip())
        .to_canonical()
    {
        // One subscriber has a whole /64.
        IpAddr::V6(address) => Ipv6Addr::from(address.to_bits() >> 64 << 64).into(),
        address => address,
    };
    let limiter = &app.limiter.0;
    if limiter.len() > MOST_CLIENTS {
        limiter.retain_recent();
    }
    match limiter.check_key(&client) {
        Ok(()) => next.run(request).await,
        Err(until) => {
            let wait = until.wait_time_from(limiter.clock().now()).as_secs() + 1;
            let message =
                format!("one address may make {} requests a minute", app.core.settings.requests_a_minute);
            ([(header::RETRY_AFTER, wait)], Error::refused(429, "rate_limited", message)).into_response()
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(body: Result<Bytes, BytesRejection>) -> Result<T, Error> {
    let body = body.map_err(|_| Error::refused(413, "too_large", "a request's body may be 1 MB at most"))?;
    let read =
        &mut serde_json::Deserializer::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body));
    serde_path_to_error::deserialize(read).map_err(|error| {
        let cause: String = error.to_string().chars().take(300).collect();
        Error::Input(format!("the body is not the JSON that this route takes: {}", Untrusted::from(cause)))
    })
}

/// A JSON body, whatever its content type.
pub(super) struct Sent<T>(pub(super) T);

impl<T: DeserializeOwned> FromRequest<App> for Sent<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self, Error> {
        parse(Bytes::from_request(request, app).await).map(Self)
    }
}

fn bearer(parts: &Parts) -> Result<String, Error> {
    let said = |name, gap| parts.headers.get(name).and_then(|value| value.to_str().ok()?.split_once(gap));
    let token = said(header::AUTHORIZATION, ' ').or_else(|| said(header::SEC_WEBSOCKET_PROTOCOL, ','));
    token
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim().into())
        .ok_or_else(|| unauthorized("this route needs a bearer token"))
}

pub(super) struct Owner(pub(super) Address);

impl FromRequestParts<App> for Owner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let token = bearer(parts)?;
        app.run(move |core| core.signed_in(&token)).await.map(Self)
    }
}

/// A Privy user on the allow-list. Any user of the app can get a valid token.
pub(super) struct Admin(pub(super) String);

impl FromRequestParts<App> for Admin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let (token, shared) = (bearer(parts)?, app.clone());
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

pub(super) struct Machine(pub(super) String);

impl FromRequestParts<App> for Machine {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let token = bearer(parts)?;
        app.run(move |core| {
            core.provider
                .identify(&token)?
                .map(Self)
                .ok_or_else(|| unauthorized("that is not a machine's token"))
        })
        .await
    }
}
