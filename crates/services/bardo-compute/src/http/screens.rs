//! What an owner's screens are drawn from.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Path, Query, State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use bardo_compute_api::{HostedSummary, SceneReply, Standing};
use bardo_sql::params;
use golem_evm::Address;
use golem_views::ViewState;
use golem_web::{Broadcast, StreamQuery};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{SOCKET_PROTOCOL, SignedInOwner};
use super::{After, App, Problem, Reply};
use crate::Error;
use crate::core::{Core, decode, encode};
use crate::golem::HostedGolem;

const CARDS: i64 = 24;
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(scene))
        .routes(routes!(cards))
        .routes(routes!(stream))
        .routes(routes!(socket))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SceneQuery {
    /// The `tag` of a scene that need not be sent again.
    unless: Option<u32>,
}

/// What `bardo attach` draws.
#[utoipa::path(get, path = "/v1/machines/{name}/scene", params(("name" = String, Path), SceneQuery), security(("owner" = [])), responses((status = 200, body = SceneReply), (status = 403, body = Problem)))]
async fn scene(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    Query(SceneQuery { unless }): Query<SceneQuery>,
) -> Reply<SceneReply> {
    let read = move |core: &Core| {
        core.check_leftovers(&core.read(|txn| txn.owned(&name, owner))?)?;
        core.read(|txn| {
            Ok((txn.owned(&name, owner).and_then(|golem| txn.scene(&golem))?, txn.public(&name)?))
        })
    };
    let (scene, public) = app.run(read).await?;
    let scene = scene.as_ref().map(encode);
    let tag = scene.as_ref().map_or(0, |scene| {
        let mut hasher = DefaultHasher::new();
        scene.hash(&mut hasher);
        (hasher.finish() as u32).max(1)
    });
    let scene = scene.filter(|_| unless != Some(tag)).map(|scene| decode(&scene)).transpose()?;
    Ok(Json(SceneReply { public, tag, scene }))
}

#[derive(Serialize, ToSchema)]
struct Card {
    #[serde(flatten)]
    public: HostedSummary,
    /// Null until its machine has reported.
    standing: Option<Standing>,
    /// What the web page draws. It may change.
    #[schema(value_type = Object)]
    card: Value,
}

/// Up to 24 of the owner's Golems, the living and the newest first. `after` is how many to skip.
#[utoipa::path(get, path = "/v1/cards", params(After), security(("owner" = [])), responses((status = 200, body = Vec<Card>)))]
async fn cards(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Query(page): Query<After>,
) -> Reply<Vec<Card>> {
    let query = "SELECT doc FROM golems WHERE owner = ?1 ORDER BY live DESC, created DESC LIMIT ?2 OFFSET ?3";
    let skip = page.number()?.unwrap_or(0).max(0);
    let read = move |core: &Core| {
        core.check_listed_leftovers(owner)?;
        core.read(|txn| {
            let golems: Vec<HostedGolem> = txn.docs(query, params![owner.to_string(), CARDS, skip])?;
            golems
                .iter()
                .map(|golem| {
                    Ok(Card {
                        public: txn.public(&golem.name)?,
                        standing: txn.standing(golem)?,
                        card: golem_web::card(&txn.view_state(golem)?),
                    })
                })
                .collect()
        })
    };
    app.run(read).await.map(Json)
}

/// The Golems that someone is watching on this instance. Each is read once a second, however many watch it.
#[derive(Default)]
pub(super) struct Broadcasts(Mutex<HashMap<String, Arc<Broadcast>>>);

impl Broadcasts {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Arc<Broadcast>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn look(core: &Core, name: &str, owner: Address) -> Result<ViewState, Error> {
    core.read(|txn| {
        let golem = txn.owned(name, owner)?;
        let mut view_state = txn.view_state(&golem)?;
        view_state.surroundings = Arc::new(txn.surroundings(&golem)?);
        Ok(view_state)
    })
}

async fn keep_up(app: App, name: String, owner: Address, broadcast: Arc<Broadcast>) {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let (golem, same) = (name.clone(), broadcast.clone());
        let looked =
            app.run(move |core| look(core, &golem, owner).map(|view_state| same.publish(&view_state))).await;
        // A viewer subscribes under this lock, so none is left with a stream that is no longer fed.
        let mut all = app.broadcasts.all();
        if looked.is_err() || !broadcast.is_watched() {
            all.remove(&name);
            return;
        }
    }
}

async fn tune_in(
    app: App,
    name: String,
    owner: Address,
    seat: impl FnOnce(&Broadcast) -> Response,
) -> Result<Response, Error> {
    let golem = name.clone();
    let fresh = Arc::new(app.run(move |core| Ok(Broadcast::new(&look(core, &golem, owner)?))).await?);
    let start = || {
        tokio::spawn(keep_up(app.clone(), name.clone(), owner, fresh.clone()));
        fresh
    };
    Ok(seat(app.broadcasts.all().entry(name.clone()).or_insert_with(start)))
}

/// What it does, as server-sent events. `topics` and `after` are as for `bardo web`.
#[utoipa::path(get, path = "/v1/machines/{name}/stream", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, content_type = "text/event-stream"), (status = 403, body = Problem)))]
async fn stream(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    Query(wish): Query<StreamQuery>,
    headers: HeaderMap,
) -> Result<Response, Error> {
    tune_in(app, name, owner, |broadcast| broadcast.events(&wish, &headers)).await
}

/// What it does, on a WebSocket. A browser gives its token as the subprotocols `bearer` and the token.
#[utoipa::path(get, path = "/v1/machines/{name}/ws", params(("name" = String, Path)), security(("owner" = [])), responses((status = 101), (status = 403, body = Problem)))]
async fn socket(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Error> {
    let seat = |broadcast: &Broadcast| {
        upgrade.map_or_else(axum::response::IntoResponse::into_response, |upgrade| {
            broadcast.socket(upgrade.protocols([SOCKET_PROTOCOL]))
        })
    };
    tune_in(app, name, owner, seat).await
}
