//! An owner's Golems: their scenes, commands and snapshots.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post, put};
use axum::{Json, Router};
use bardo_serve::{BearerClaims, Error, HANG_UP, JsonBody, bearer, download, upload};
use bardo_sql::{Row, params};
use bardo_styx_api::{ForgottenGolems, RelayedGolem, RelayedGolems, RelayedReply, RelayedScene};
use golem_core::{Timestamp, Untrusted};
use golem_evm::Address;
use serde::Deserialize;
use serde_json::json;
use styx_protocol::{OwnerCommand, RelayFrame};

use super::{App, Reply, SignedInOwner};
use crate::bus::Signal;
use crate::core::Core;
use crate::core::random;
use crate::upkeep::BEAT;

pub(super) const SNAPSHOT_MB: usize = 256;
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/v1/styx/golems", get(list))
        .route("/v1/styx/golems/{name}", delete(forget))
        .route("/v1/styx/golems/{name}/expel", post(expel))
        .route("/v1/styx/golems/{name}/scene", get(scene))
        .route("/v1/styx/golems/{name}/orders", post(order))
        .route("/v1/styx/golems/{name}/snapshot", get(snapshot))
        .route("/v1/styx/snapshot", put(keep_snapshot))
}

fn read_golem(row: &Row) -> RelayedGolem {
    let time = |column| row.maybe_int(column).map(Timestamp::from_unix);
    RelayedGolem {
        name: Untrusted::new(row.text(0)),
        title: Untrusted::new(row.text(1)),
        market: Untrusted::new(row.text(2)),
        key: row.text(3).into(),
        agent: row.int(4),
        lethe: row.int(5) != 0,
        seen_at: time(6),
        snapshot_at: time(7),
        connected: row.maybe_int(8).is_some(),
    }
}

impl Core {
    /// All of an owner's Golems, or the one with a name.
    fn golems(&self, owner: Address, name: &str) -> Result<Vec<RelayedGolem>, Error> {
        let query = "SELECT name, title, market, signer, agent, lethe, COALESCE(instances.seen, golems.seen), snapshot_at, instances.seen \
            FROM golems LEFT JOIN instances ON instances.id = instance AND instances.seen >= ?3 \
            WHERE owner = ?1 AND (?2 = '' OR name = ?2) ORDER BY name";
        let rows = self
            .db
            .read(|sql| sql.rows(query, params![owner.to_string(), name, self.now().unix() - 3 * BEAT]))?;
        Ok(rows.iter().map(read_golem).collect())
    }

    /// Another owner's looks just like one that is not there.
    fn owned(&self, owner: Address, name: &str) -> Result<RelayedGolem, Error> {
        let golem = self.golems(owner, name)?.pop().filter(|_| !name.is_empty());
        golem.ok_or_else(|| {
            Error::refused(
                404,
                "not_found",
                "you have no Golem of that name here; `bardo styx list` shows yours",
            )
        })
    }

    fn erase(&self, owner: Address, name: &str, message: &str) -> Result<(), Error> {
        self.snapshots.remove(name)?;
        self.db.write(|sql| {
            [
                "DELETE FROM golems WHERE name = ?1",
                "DELETE FROM entries WHERE golem = ?1",
                "DELETE FROM scenes WHERE golem = ?1",
                "DELETE FROM listings WHERE golem = ?1",
            ]
            .into_iter()
            .try_for_each(|statement| sql.execute(statement, params![name]).map(drop))
        })?;
        self.signal(Signal::Evict {
            owner: owner.to_string(),
            name: name.into(),
            except: 0,
            message: message.into(),
        });
        Ok(())
    }

    fn tell(&self, owner: Address, name: &str, frame: RelayFrame) {
        self.signal(Signal::Tell { owner: owner.to_string(), name: name.into(), frame: Box::new(frame) });
    }
}

async fn list(State(core): State<App>, SignedInOwner(owner): SignedInOwner) -> Reply<RelayedGolems> {
    core.run(move |core| Ok(Json(RelayedGolems { golems: core.golems(owner, "")? }))).await
}

async fn forget(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<ForgottenGolems> {
    core.run(move |core| {
        if core.owned(owner, &name)?.connected {
            return Err(Error::refused(
                409,
                "connected",
                "it is connected, and would say it all again; stop it first, or expel it",
            ));
        }
        core.erase(owner, &name, "its owner has had it forgotten")
            .map(|()| Json(ForgottenGolems { key: None, forgotten: vec![name.into()] }))
    })
    .await
}

/// Ends every pass that its key has, and forgets every Golem with that key.
async fn expel(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<ForgottenGolems> {
    core.run(move |core| {
        let key = core.owned(owner, &name)?.key;
        let ban =
            "INSERT INTO expelled VALUES (?1, ?2, ?3) ON CONFLICT (owner, signer) DO UPDATE SET since = ?3";
        core.db.write(|sql| sql.execute(ban, params![owner.to_string(), &key, core.now().unix()]))?;
        let with_key = core.golems(owner, "")?.into_iter().filter(|golem| golem.key == key);
        let forgotten = Vec::from_iter(with_key.map(|golem| golem.name));
        for name in &forgotten {
            core.erase(owner, &name.to_string(), "its owner has expelled its key")?;
        }
        Ok(Json(ForgottenGolems { key: Some(key), forgotten }))
    })
    .await
}

#[derive(Deserialize)]
struct KnownScene {
    unless: Option<u64>,
}

/// Its last scene, unless that has this tag. Asking has the Golem send more.
async fn scene(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    Query(known): Query<KnownScene>,
) -> Reply<RelayedScene> {
    core.run(move |core| {
        let golem = core.owned(owner, &name)?;
        core.tell(owner, &name, RelayFrame::Want);
        let query = "SELECT tag, CASE WHEN tag <> ?2 THEN scene END FROM scenes WHERE golem = ?1";
        let row = core.db.read(|sql| sql.row(query, params![&name, known.unless.unwrap_or(0)]))?;
        let tag = row.as_ref().map_or(0, |row| row.int(0).unsigned_abs());
        let scene = row.and_then(|row| serde_json::from_str(row.text(1)).ok());
        Ok(Json(RelayedScene { golem, tag, scene }))
    })
    .await
}

/// The Golem checks the command's signature itself. A command is never queued, since its owner might no longer mean it
/// later.
async fn order(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(order): JsonBody<OwnerCommand>,
) -> Reply<RelayedReply> {
    let (id, wanted) = (random(), name.clone());
    if !core.run(move |core| core.owned(owner, &wanted)).await?.connected {
        return Err(Error::refused(
            409,
            "not_connected",
            "the Golem is not connected to Styx, so nothing was done",
        ));
    } else if order.words.len() > styx_protocol::MAX_FRAME / 4 {
        return Err(Error::refused(413, "too_large", "an order may carry 256 kB at most"));
    }
    let answer = core.hub.expect(&name, id);
    core.tell(owner, &name, RelayFrame::Order { id, order });
    match tokio::time::timeout(PATIENCE, answer).await {
        Ok(Ok(Ok(message))) => Ok(Json(RelayedReply { message })),
        Ok(Ok(Err(reason))) => Err(Error::refused(409, "refused", reason)),
        _ => Err(Error::refused(
            504,
            "unanswered",
            "the Golem has not answered; look at how it stands before you try again",
        )),
    }
}

async fn snapshot(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Result<Response, Error> {
    let file =
        core.run(move |core| core.owned(owner, &name).and_then(|_| Ok(core.snapshots.get(&name)?))).await?;
    let none = || {
        Error::refused(
            404,
            "no_snapshot",
            "that Golem has left no snapshot; set styx.snapshot_every in its golem.toml",
        )
    };
    Ok(download(file.ok_or_else(none)?, "application/gzip"))
}

/// The Golem's name comes from the token in its welcome frame, so it can replace only its own snapshot.
async fn keep_snapshot(
    State(core): State<App>,
    headers: HeaderMap,
    body: Body,
) -> Result<impl IntoResponse, Error> {
    let name = BearerClaims::read(&core.secret, &bearer(&headers)?)?.sub;
    let (file, bytes) = upload(body, &core.settings.common.dir, SNAPSHOT_MB).await?;
    core.run(move |core| {
        if core.db.read(|sql| sql.count("SELECT COUNT(*) FROM golems WHERE name = ?1", params![&name]))? == 0
        {
            return Err(Error::refused(403, "refused", "it has been forgotten"));
        }
        core.snapshots.put(&name, file)?;
        core.db.write(|sql| {
            sql.execute(
                "UPDATE golems SET snapshot_at = ?2 WHERE name = ?1",
                params![&name, core.now().unix()],
            )
        })?;
        Ok((HANG_UP, Json(json!({ "bytes": bytes }))))
    })
    .await
}
