//! What machines call. No route here names a Golem: a machine's token leads to its own, and to no other.

use std::time::Duration;

use alloy_primitives::hex;
use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use bardo_serve::{HANG_UP, upload};
use golem_machine::{MachineReport, RecoveryClaim, TaggedAssignment};
use golem_portfolio::InstrumentId;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{JsonBody, MachineCaller};
use super::{App, Reply, download, no_snapshot};
use crate::Error;
use crate::core::{Core, encode};
use crate::golem::{HostedGolem, unknown};

const PATIENCE: Duration = Duration::from_secs(25);
const SNAPSHOT_MB: usize = 512;

pub(super) fn routes() -> OpenApiRouter<App> {
    let talk = OpenApiRouter::new().routes(routes!(assignment)).routes(routes!(report)).routes(routes!(sign));
    talk.routes(routes!(keep_snapshot))
        .routes(routes!(parent))
        .routes(routes!(history))
        .routes(routes!(claim))
}

fn own(core: &Core, machine: &str) -> Result<HostedGolem, Error> {
    core.read(|txn| txn.golem_on(machine))?.ok_or_else(unknown)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Known {
    /// The `tag` of the assignment that the machine has.
    known: Option<String>,
}

/// A machine's assignment, once that differs from the one that it has, or after 25 seconds.
#[utoipa::path(get, path = "/v1/agent/orders", params(Known), security(("machine" = [])), responses((status = 200, body = Object)))]
async fn assignment(
    State(app): State<App>,
    MachineCaller(id): MachineCaller,
    Query(Known { known }): Query<Known>,
) -> Reply<TaggedAssignment> {
    let machine = id.clone();
    let read = move |core: &Core| {
        core.assignment(&machine)
            .map(|golem| TaggedAssignment { tag: hex::encode(Sha256::digest(encode(&golem))), golem })
    };
    app.until((&id, PATIENCE), read, |assignment| Some(&assignment.tag) != known.as_ref()).await.map(Json)
}

/// How a machine stands.
#[utoipa::path(post, path = "/v1/agent/report", request_body = Object, security(("machine" = [])), responses((status = 200)))]
async fn report(
    State(app): State<App>,
    MachineCaller(id): MachineCaller,
    JsonBody(report): JsonBody<MachineReport>,
) -> Result<(), Error> {
    app.run(move |core| core.hear(&id, &report)).await
}

/// What a machine knows, for a service that has been restored from a backup.
#[utoipa::path(post, path = "/v1/agent/claim", request_body = Object, security(("machine" = [])), responses((status = 200)))]
async fn claim(
    State(app): State<App>,
    MachineCaller(id): MachineCaller,
    JsonBody(claim): JsonBody<RecoveryClaim>,
) -> Result<(), Error> {
    app.run(move |core| core.claim(&id, &claim)).await
}

/// Passes a machine's request on to Privy, with the app's secret.
#[utoipa::path(post, path = "/v1/agent/sign", request_body = Object, security(("machine" = [])), responses((status = 200, body = Object)))]
async fn sign(
    State(app): State<App>,
    MachineCaller(id): MachineCaller,
    JsonBody(request): JsonBody<Value>,
) -> Reply<Value> {
    app.run(move |core| {
        let (wallet, (privy, _)) = own(core, &id)?
            .wallet
            .privy_id
            .zip(core.privy.as_ref())
            .ok_or_else(|| Error::Input("this Golem has no embedded wallet".into()))?;
        privy.forward(&wallet, &request).map(|answer| Json(json!(answer))).map_err(Error::Failed)
    })
    .await
}

/// Stores a snapshot of up to 512 MB, in place of the last.
#[utoipa::path(put, path = "/v1/agent/snapshot", request_body(content_type = "application/gzip"), security(("machine" = [])), responses((status = 200)))]
async fn keep_snapshot(
    State(app): State<App>,
    MachineCaller(id): MachineCaller,
    body: Body,
) -> Result<impl IntoResponse, Error> {
    let name = app.run(move |core| Ok(own(core, &id)?.name)).await?;
    let (file, size) = upload(body, &app.core.settings.dir, SNAPSHOT_MB).await?;
    app.run(move |core| {
        core.snapshots.put(&name, file)?;
        core.write(|txn| {
            txn.change(&name, |txn, golem| {
                golem.contact.snapshot_at = Some(txn.now);
                txn.emit("golem.snapshot", Some(golem), json!({ "bytes": size }))
            })
        })
    })
    .await
    .map(|()| HANG_UP)
}

/// The snapshot that its Golem inherits from.
#[utoipa::path(get, path = "/v1/agent/parent", security(("machine" = [])), responses((status = 200, content_type = "application/gzip")))]
async fn parent(State(app): State<App>, MachineCaller(id): MachineCaller) -> Result<Response, Error> {
    let file = app
        .run(move |core| {
            core.snapshots
                .get(&own(core, &id)?.manifest.parent.ok_or_else(no_snapshot)?)?
                .ok_or_else(no_snapshot)
        })
        .await?;
    Ok(download(file, "application/gzip"))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WhichMarket {
    /// Its place in the strategy's list, from 0.
    market: Option<usize>,
}

/// The latest prices of one of its Golem's markets, to warm up on.
#[utoipa::path(get, path = "/v1/agent/history", params(WhichMarket), security(("machine" = [])), responses((status = 200, content_type = "text/plain")))]
async fn history(
    State(app): State<App>,
    MachineCaller(id): MachineCaller,
    Query(WhichMarket { market }): Query<WhichMarket>,
) -> Result<String, Error> {
    app.run(move |core| core.history_for(&own(core, &id)?, InstrumentId(market.unwrap_or(0)))).await
}
