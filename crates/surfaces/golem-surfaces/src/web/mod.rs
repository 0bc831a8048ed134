//! The dashboard of one Golem, on loopback.

mod edition;
mod streams;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query, Request, State};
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
use tokio::sync::{Semaphore, watch};

use edition::Edition;

const PUBLISH_EVERY: Duration = Duration::from_millis(250);
const MOST_VIEWERS: usize = 256;
const MAX_BODY: usize = 16 << 10;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/dashboard.js", "text/javascript; charset=utf-8", include_str!("page/dashboard.js")),
    ("/panels.js", "text/javascript; charset=utf-8", include_str!("page/panels.js")),
];

struct Site {
    feed: Feed,
    port: u16,
    token: Secret,
    latest: watch::Sender<Arc<Edition>>,
    seats: Arc<Semaphore>,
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
        let latest = watch::Sender::new(Arc::new(Edition::default().after(&feed.sight())));
        let (port, seats) = (listener.local_addr()?.port(), Arc::new(Semaphore::new(MOST_VIEWERS)));
        Ok(Self { listener, site: Arc::new(Site { feed, port, token: token.into(), latest, seats }) })
    }

    /// The link. Its token is in the fragment, which a browser sends nowhere.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#{}", self.site.port, self.site.token.expose())
    }

    /// Serves until `stop` is set.
    pub fn serve(self, stop: &AtomicBool) -> io::Result<()> {
        let Self { listener, site } = self;
        let api = Router::new()
            .route("/v1/events", get(streams::events))
            .route("/v1/ws", get(streams::socket))
            .route("/v1/actions", post(act))
            .layer(from_fn_with_state(site.clone(), authorize));
        let file = |router: Router<_>, (path, kind, text)| {
            router.route(path, get(([(header::CONTENT_TYPE, kind)], text)))
        };
        let routes = FILES.into_iter().fold(api, file).layer(DefaultBodyLimit::max(MAX_BODY));
        let routes = routes.layer(from_fn_with_state(site.clone(), guard)).with_state(site.clone());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(axum::serve(listener, routes).into_future());
        let mut published = None;
        while !stop.load(Ordering::Relaxed) {
            let sight = site.feed.sight();
            let moment = Some((sight.revision, sight.now));
            if std::mem::replace(&mut published, moment) != moment {
                let edition = site.latest.borrow().after(&sight);
                site.latest.send_replace(Arc::new(edition));
            }
            std::thread::sleep(PUBLISH_EVERY);
        }
        runtime.shutdown_background();
        Ok(())
    }
}

fn refuse(status: StatusCode, message: impl Into<String>) -> Response {
    (status, Json(json!({ "message": message.into() }))).into_response()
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
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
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
    if let Some(warning) = verb.warning().filter(|_| !action.confirmed) {
        return refuse(
            StatusCode::PRECONDITION_REQUIRED,
            format!("{warning} Send `confirmed: true` to go ahead."),
        );
    }
    match tokio::task::spawn_blocking(move || site.feed.act(verb, &action.words)).await {
        Ok(Ok(message)) => Json(json!({ "message": message })).into_response(),
        Ok(Err(message)) => refuse(StatusCode::CONFLICT, message),
        Err(error) => refuse(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}
