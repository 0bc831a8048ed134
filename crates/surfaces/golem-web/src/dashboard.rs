//! The dashboard of one Golem, on loopback.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use golem_views::{Feed, Verb};
use serde::Deserialize;
use serde_json::json;

use crate::files::dashboard_pages;
use crate::loopback::Loopback;
use crate::{Broadcast, StreamQuery, refuse};

const PUBLISH_EVERY: Duration = Duration::from_millis(250);
/// The old text and the new.
const MAX_REVISION: usize = 4 << 20;

struct Site {
    feed: Feed,
    broadcast: Broadcast,
}

/// A server that shows one Golem to whoever on this machine has its link.
pub struct Dashboard {
    loopback: Loopback,
    site: Arc<Site>,
}

impl Dashboard {
    /// Takes a port of 127.0.0.1, or with 0 any that is free, and makes a new token.
    pub fn bind(feed: Feed, port: u16) -> io::Result<Self> {
        let (loopback, broadcast) = (Loopback::bind(port)?, Broadcast::new(&feed.view_state()));
        Ok(Self { loopback, site: Arc::new(Site { feed, broadcast }) })
    }

    /// The link. Its token is in the fragment, which a browser sends nowhere.
    pub fn url(&self) -> String {
        self.loopback.url()
    }

    /// Serves until `stop` is set.
    pub fn serve(self, stop: &AtomicBool) -> io::Result<()> {
        let Self { loopback, site } = self;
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
            .with_state(site.clone());
        let runtime = loopback.serve(api, dashboard_pages())?;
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
