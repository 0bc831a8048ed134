//! Who is asking, how often, and whether what they sent can be read.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{ConnectInfo, FromRequest, Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use golem_core::Untrusted;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde::de::DeserializeOwned;

use crate::{CommonSettings, Error};

/// How many clients are remembered before the idle ones are forgotten.
const MOST_CLIENTS: usize = 50_000;
/// A browser's WebSocket can set no header but its subprotocols, and a query would be in a proxy's log.
pub const SOCKET_PROTOCOL: &str = "bearer";

/// The requests that each address has made.
pub struct Limiter {
    clients: DefaultKeyedRateLimiter<IpAddr>,
    a_minute: u32,
    header: Option<String>,
}

impl Limiter {
    /// One with a service's limits.
    pub fn new(common: &CommonSettings) -> Arc<Self> {
        let (a_minute, header) = (common.requests_a_minute, common.client_header.clone());
        let clients =
            RateLimiter::keyed(Quota::per_minute(NonZeroU32::new(a_minute).unwrap_or(NonZeroU32::MIN)));
        Arc::new(Self { clients, a_minute, header })
    }
}

/// Middleware that refuses an address that asks too often.
pub async fn limit(
    State(limiter): State<Arc<Limiter>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    // A proxy adds the address that it saw to the end of what the client claimed.
    let named = limiter
        .header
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
    if limiter.clients.len() > MOST_CLIENTS {
        limiter.clients.retain_recent();
    }
    match limiter.clients.check_key(&client) {
        Ok(()) => next.run(request).await,
        Err(until) => {
            let wait = until.wait_time_from(limiter.clients.clock().now()).as_secs() + 1;
            let message = format!("one address may make {} requests a minute", limiter.a_minute);
            ([(header::RETRY_AFTER, wait)], Error::refused(429, "rate_limited", message)).into_response()
        }
    }
}

/// Reads a body as JSON.
pub fn parse<T: DeserializeOwned>(body: Result<Bytes, BytesRejection>) -> Result<T, Error> {
    let body = body.map_err(|rejection| match rejection.status().as_u16() {
        413 => Error::refused(413, "too_large", "a request's body may be 1 MB at most"),
        _ => Error::Input("the request's body broke off".into()),
    })?;
    let read =
        &mut serde_json::Deserializer::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body));
    serde_path_to_error::deserialize(read).map_err(|error| {
        let cause: String = error.to_string().chars().take(300).collect();
        Error::Input(format!("the body is not the JSON that this route takes: {}", Untrusted::from(cause)))
    })
}

/// A JSON body, whatever its content type.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self, Error> {
        parse(Bytes::from_request(request, state).await).map(Self)
    }
}

/// A request's bearer token.
pub fn bearer(headers: &HeaderMap) -> Result<String, Error> {
    let said = |name, gap| headers.get(name).and_then(|value| value.to_str().ok()?.split_once(gap));
    let token = said(header::AUTHORIZATION, ' ').or_else(|| said(header::SEC_WEBSOCKET_PROTOCOL, ','));
    token
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SOCKET_PROTOCOL))
        .map(|(_, token)| token.trim().into())
        .ok_or_else(|| Error::refused(401, "unauthorized", "this route needs a bearer token"))
}
