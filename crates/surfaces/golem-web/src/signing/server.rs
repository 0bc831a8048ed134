//! The routes of the wallet's page.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::state::{SharedState, Stage, Step, StepKind};
use crate::files::signing_pages;
use crate::loopback::{Loopback, is_token, random_token};
use crate::refuse;

/// How long a request for the state waits for a change. A tab in the background gets no timers, but does get answers.
pub(super) const LONGEST_POLL: Duration = Duration::from_secs(10);
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Where the page is.
pub struct PageLink {
    /// Its port on 127.0.0.1.
    pub port: u16,
    /// The link to show to the owner.
    pub url: String,
    /// A link that leads there once. It is for starting a browser, whose arguments other users of a machine can read.
    pub single_use_url: String,
}

type App = State<Arc<SharedState>>;

/// Serves the page until the runtime is shut down.
pub(super) fn serve(state: Arc<SharedState>, port: u16) -> io::Result<(Runtime, PageLink)> {
    let (loopback, ticket) = (Loopback::bind(port)?, random_token());
    let (port, url) = (loopback.port(), loopback.url());
    let single_use_url = format!("http://127.0.0.1:{port}/open/{}", ticket.expose());
    let link = PageLink { port, url: url.clone(), single_use_url };
    let ticket = Arc::new((ticket, AtomicBool::new(false)));
    let shared = state.clone();
    let open = async move |Path(given): Path<String>| {
        if !is_token(&given, &ticket.0) {
            return Redirect::to("/");
        } else if ticket.1.swap(true, Ordering::Relaxed) {
            // Whoever came first may have been another user of this machine, who now has the token.
            shared.change(|state| state.is_link_reused = true);
            return Redirect::to("/");
        }
        Redirect::to(&url)
    };
    let api = Router::new()
        .route("/v1/state", get(show))
        .route("/v1/steps/{id}/claim", post(claim))
        .route("/v1/steps/{id}/answer", post(answer))
        .route("/v1/steps/{id}/release", post(release))
        .route("/v1/steps/{id}/retry", post(retry))
        .route("/v1/cancel", post(cancel))
        .with_state(state);
    Ok((loopback.serve(api, signing_pages().route("/open/{ticket}", get(open)))?, link))
}

#[derive(Deserialize)]
struct Known {
    after: Option<u64>,
}

async fn show(State(shared): App, Query(known): Query<Known>) -> Json<Value> {
    let start = Instant::now();
    while known.after == Some(shared.lock().revision) && start.elapsed() < LONGEST_POLL {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    let mut state = shared.lock();
    state.seen = Some((Instant::now(), state.revision));
    Json(json!(*state))
}

/// Changes the step, if it is still the present one and `change` finds it at the right stage.
fn advance(shared: &SharedState, id: u64, change: impl FnOnce(&mut Step) -> Option<Value>) -> Response {
    let changed = shared.change(|state| {
        state.step.as_mut().filter(|step| step.id == id && !state.is_cancelled).and_then(change)
    });
    match changed {
        Some(reply) => Json(reply).into_response(),
        None => refuse(StatusCode::CONFLICT, "that step has been taken already, or has been withdrawn"),
    }
}

/// Only one claim of a transaction succeeds, however many clicks and tabs there are.
async fn claim(State(shared): App, Path(id): Path<u64>) -> Response {
    advance(&shared, id, |step| {
        (step.stage == Stage::Ready || (step.stage, step.kind) == (Stage::Asked, StepKind::Sign)).then(|| {
            step.stage = Stage::Asked;
            step.request.clone()
        })
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    #[serde(default)]
    result: Value,
}

async fn answer(State(shared): App, Path(id): Path<u64>, Json(answer): Json<Answer>) -> Response {
    advance(&shared, id, |step| {
        (step.stage, step.answer) = (Stage::Answered, answer.result);
        Some(Value::Null)
    })
}

/// The wallet has certainly sent nothing.
async fn release(State(shared): App, Path(id): Path<u64>) -> Response {
    advance(&shared, id, |step| {
        (step.stage == Stage::Asked).then(|| {
            step.stage = Stage::Ready;
            Value::Null
        })
    })
}

async fn retry(State(shared): App, Path(id): Path<u64>) -> Response {
    advance(&shared, id, |step| {
        step.wants_retry = step.stage != Stage::Ready;
        Some(Value::Null)
    })
}

async fn cancel(State(shared): App) -> Json<Value> {
    shared.change(|state| state.is_cancelled = true);
    Json(Value::Null)
}
