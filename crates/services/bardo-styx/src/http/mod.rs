//! The routes, and who may call them.

mod golems;
mod knowledge;

use std::sync::Arc;

use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use bardo_serve::{AwaitedGreeting, Error, Limiter, bearer, limit};
use bardo_styx_api::{LetheTerms, RelayLimits, RelayTerms};
use golem_core::Amount;
use golem_evm::{Address, usdc};
use serde_json::{Value, json};
use styx_protocol::{Login, MAX_FRAME, SOCKET, SealedEnvelope, VERSION};

use crate::core::{Core, last};
use crate::{admission, market, session, upkeep, writer};

type App = Arc<Core>;
type Reply<T> = Result<Json<T>, Error>;

/// Every route that shows more than listings takes this, and every query behind one names it.
struct SignedInOwner(Address);

impl FromRequestParts<App> for SignedInOwner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, core: &App) -> Result<Self, Error> {
        let token = bearer(&parts.headers)?;
        let owner = core
            .run(move |core| Ok(Login::check(&token, &core.origins, core.now(), &core.signatures)?))
            .await?;
        let help = || {
            format!(
                "the token is not an owner's for {}, or it has ended; check the URL and this machine's clock",
                core.origins[0]
            )
        };
        owner.map(Self).ok_or_else(|| Error::refused(401, "unauthorized", help()))
    }
}

async fn health(State(core): State<App>) -> Reply<Value> {
    core.run(|core| core.db.read(|sql| last(sql, "entries"))).await?;
    Ok(Json(
        json!({ "status": "ok", "connections": core.settings.connections - core.connections.available_permits() }),
    ))
}

async fn terms(State(core): State<App>) -> Json<RelayTerms> {
    Json(RelayTerms {
        version: VERSION,
        registries: core.registries,
        lethe: LetheTerms { reviewers: core.settings.reviewers.clone(), least_score: admission::REPUTED },
        search_price: Amount::from_units(core.settings.price.into(), usdc(0).token()).to_string(),
        limits: RelayLimits {
            entry_bytes: SealedEnvelope::MAX_TEXT as u64,
            frame_bytes: MAX_FRAME as u64,
            frames_a_second: session::FRAMES_A_SECOND.into(),
            memories_a_golem: upkeep::MOST_MEMORIES.unsigned_abs(),
            entries_an_owner: core.settings.entries,
            golems_an_owner: writer::MOST_GOLEMS.unsigned_abs(),
            listings_an_owner: market::MOST_LISTINGS.unsigned_abs(),
            snapshot_megabytes: golems::SNAPSHOT_MB as u64,
        },
    })
}

async fn socket(State(core): State<App>, upgrade: WebSocketUpgrade) -> Result<Response, Error> {
    let permit = core
        .connections
        .clone()
        .try_acquire_owned()
        .map_err(|_| Error::refused(503, "full", "this instance has no room for another connection"))?;
    // The usual buffers are 128 kB each, which is most of the memory of an idle connection.
    let upgrade = upgrade
        .read_buffer_size(4 << 10)
        .write_buffer_size(0)
        .max_message_size(MAX_FRAME)
        .max_frame_size(MAX_FRAME);
    let greeting = AwaitedGreeting::begin();
    Ok(upgrade.on_upgrade(async move |socket| {
        session::attend(core, socket, greeting).await;
        drop(permit);
    }))
}

pub(crate) fn routes(core: App) -> Router {
    Router::new()
        .route(SOCKET, get(socket))
        .route("/v1/styx/terms", get(terms))
        .merge(golems::routes())
        .merge(knowledge::routes())
        .layer(from_fn_with_state(Limiter::new(&core.settings.common), limit))
        .route("/health", get(health))
        .fallback(async || Error::refused(404, "not_found", "there is no such route"))
        .with_state(core)
}
