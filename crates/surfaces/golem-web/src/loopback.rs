//! A server on loopback that answers only its own pages, and only to whoever has its link.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use golem_core::Secret;
use rand_core::{OsRng, RngCore};
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio::runtime::Runtime;

use crate::{MAX_BODY, refuse};

struct Access {
    port: u16,
    token: Secret,
}

/// A port of 127.0.0.1, and the token that its API asks for.
pub(crate) struct Loopback {
    listener: TcpListener,
    access: Arc<Access>,
}

pub(crate) fn random_token() -> Secret {
    (0..3).map(|_| format!("{:016x}", OsRng.next_u64())).collect::<String>().into()
}

pub(crate) fn is_token(given: &str, token: &Secret) -> bool {
    given.as_bytes().ct_eq(token.expose().as_bytes()).into()
}

impl Loopback {
    /// Takes this port, or with 0 any that is free, and makes a new token.
    pub(crate) fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let access = Access { port: listener.local_addr()?.port(), token: random_token() };
        Ok(Self { listener, access: Arc::new(access) })
    }

    pub(crate) fn port(&self) -> u16 {
        self.access.port
    }

    /// The link. Its token is in the fragment, which a browser sends nowhere.
    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#{}", self.access.port, self.access.token.expose())
    }

    /// Serves until the runtime that it returns is shut down. Only `api` needs the token.
    pub(crate) fn serve(self, api: Router, pages: Router) -> io::Result<Runtime> {
        let Self { listener, access } = self;
        let routes = api.route_layer(from_fn_with_state(access.clone(), authorize)).merge(pages);
        let routes = routes.layer(DefaultBodyLimit::max(MAX_BODY)).layer(from_fn_with_state(access, guard));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(axum::serve(listener, routes).into_future());
        Ok(runtime)
    }
}

/// Another site can have a browser send requests here, or point its own name at this address.
fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let said = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or(""));
    let host = said(header::HOST).unwrap_or("");
    ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{port}"))
        && said(header::ORIGIN).is_none_or(|origin| origin == format!("http://{host}"))
}

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    if !is_own(request.headers(), access.port) {
        return refuse(StatusCode::FORBIDDEN, "this server answers only its own pages");
    }
    next.run(request).await
}

#[derive(Deserialize)]
struct Pass {
    token: Option<String>,
}

/// The query is for clients that cannot set a header, as a WebSocket in a browser cannot.
async fn authorize(
    State(access): State<Arc<Access>>,
    Query(pass): Query<Pass>,
    request: Request,
    next: Next,
) -> Response {
    let bearer = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if !is_token(bearer.or(pass.token.as_deref()).unwrap_or(""), &access.token) {
        return refuse(
            StatusCode::UNAUTHORIZED,
            "open the link that `bardo` printed; each start makes a new one",
        );
    }
    next.run(request).await
}
