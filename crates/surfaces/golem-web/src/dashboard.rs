//! The dashboard of one Golem, on loopback.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query, Request, State, WebSocketUpgrade};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use golem_core::Secret;
use golem_views::{Feed, Verb};
use rand_core::{OsRng, RngCore};
use serde::Deserialize;
use serde_json::json;
use subtle::ConstantTimeEq;

use crate::files::dashboard_pages;
use crate::{Broadcast, MAX_BODY, StreamQuery, refuse};

const PUBLISH_EVERY: Duration = Duration::from_millis(250);
/// The old text and the new.
const MAX_REVISION: usize = 4 << 20;

struct Site {
    feed: Feed,
    port: u16,
    token: Secret,
    broadcast: Broadcast,
}

/// A server that shows one Golem to whoever on this machine has its link.
pub struct Dashboard {
    listener: TcpListener,
    site: Arc<Site>,
}

impl Dashboard {
    /// Takes a port of 127.0.0.1, or with 0 any that is free, and makes a new token.
    pub fn bind(feed: Feed, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let token: String = (0..3).map(|_| format!("{:016x}", OsRng.next_u64())).collect();
        let (port, broadcast) = (listener.local_addr()?.port(), Broadcast::new(&feed.view_state()));
        Ok(Self { listener, site: Arc::new(Site { feed, port, token: token.into(), broadcast }) })
    }

    /// The link. Its token is in the fragment, which a browser sends nowhere.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#{}", self.site.port, self.site.token.expose())
    }

    /// Serves until `stop` is set.
    pub fn serve(self, stop: &AtomicBool) -> io::Result<()> {
        let Self { listener, site } = self;
        let api = Router::new()
            .route(
                "/v1/events",
                get(async |State(site): State<Arc<Site>>, Query(query): Query<StreamQuery>, headers| {
                    site.broadcast.events(&query, &headers)
                }),
            )
            .route(
                "/v1/ws",
                get(async |State(site): State<Arc<Site>>, upgrade: WebSocketUpgrade| {
                    site.broadcast.socket(upgrade)
                }),
            )
            .route("/v1/strategy", get(strategy).put(revise).layer(DefaultBodyLimit::max(MAX_REVISION)))
            .route("/v1/actions", post(act))
            .layer(from_fn_with_state(site.clone(), authorize));
        let routes = api.merge(dashboard_pages()).layer(DefaultBodyLimit::max(MAX_BODY));
        let routes = routes.layer(from_fn_with_state(site.clone(), guard)).with_state(site.clone());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(axum::serve(listener, routes).into_future());
        let mut published = None;
        while !stop.load(Ordering::Relaxed) {
            let view_state = site.feed.view_state();
            let moment = Some((view_state.revision, view_state.now));
            if std::mem::replace(&mut published, moment) != moment {
                site.broadcast.publish(&view_state);
            }
            std::thread::sleep(PUBLISH_EVERY);
        }
        runtime.shutdown_background();
        Ok(())
    }
}

/// Another site can have a browser send requests here, or point its own name at this address.
fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let said = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or(""));
    let host = said(header::HOST).unwrap_or("");
    ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{port}"))
        && said(header::ORIGIN).is_none_or(|origin| origin == format!("http://{host}"))
}

async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    if !is_own(request.headers(), site.port) {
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
    State(site): State<Arc<Site>>,
    Query(pass): Query<Pass>,
    request: Request,
    next: Next,
) -> Response {
    let bearer = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let given = bearer.or(pass.token.as_deref()).unwrap_or("");
    if !bool::from(given.as_bytes().ct_eq(site.token.expose().as_bytes())) {
        return refuse(
            StatusCode::UNAUTHORIZED,
            "open the link that `bardo web` printed; each start makes a new one",
        );
    }
    next.run(request).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Action {
    verb: String,
    #[serde(default)]
    words: String,
    #[serde(default)]
    confirmed: bool,
}

async fn act(State(site): State<Arc<Site>>, Json(action): Json<Action>) -> Response {
    let Some(verb) = Verb::all().find(|verb| verb.name() == action.verb && !verb.needs_terminal()) else {
        let names = Vec::from_iter(Verb::all().filter(|verb| !verb.needs_terminal()).map(Verb::name));
        return refuse(StatusCode::BAD_REQUEST, format!("`verb` must be one of {}", names.join(", ")));
    };
    let warning = site.feed.view_state().scene.and_then(|scene| verb.warning_for(&scene));
    if let Some(warning) = warning.or(verb.warning().map(String::from)).filter(|_| !action.confirmed) {
        return refuse(
            StatusCode::PRECONDITION_REQUIRED,
            format!("{warning} Send `confirmed: true` to go ahead."),
        );
    }
    answer("message", move || site.feed.act(verb, &action.words)).await
}

async fn strategy(State(site): State<Arc<Site>>) -> Response {
    answer("text", move || site.feed.strategy()).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Revision {
    was: String,
    text: String,
}

async fn revise(State(site): State<Arc<Site>>, Json(Revision { was, text }): Json<Revision>) -> Response {
    answer("message", move || site.feed.revise(&was, &text)).await
}

async fn answer(field: &str, work: impl FnOnce() -> Result<String, String> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(words)) => Json(json!({ field: words })).into_response(),
        Ok(Err(message)) => refuse(StatusCode::CONFLICT, message),
        Err(error) => refuse(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}
