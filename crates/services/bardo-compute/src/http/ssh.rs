//! SSH to a machine that has no open port. Its owner and the machine each open a WebSocket to one instance, which joins
//! them. What passes is SSH, so the instance cannot read it.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use alloy_primitives::hex;
use axum::Json;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use bardo_compute_api::{SshCertificate, SshCertificateRequest, SshTicket};
use bardo_serve::bearer;
use bardo_sql::params;
use futures_util::StreamExt;
use futures_util::future::ready;
use golem_evm::B256;
use serde_json::json;
use tokio::sync::oneshot;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{JsonBody, MachineCaller, SignedInOwner};
use super::{App, Problem, Reply};
use crate::Error;
use crate::access::{fingerprint, unauthorized};
use crate::core::{Core, Txn, timestamp};
use crate::golem::HostedGolem;

const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_SESSION: Duration = Duration::from_secs(3_600);
const MOST_TICKETS: i64 = 8;
const MOST_SESSIONS: usize = 4;
/// The seconds by which a machine's clock may be behind.
const SKEW: u64 = 60;

type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

struct SshCall {
    machine: String,
    /// Until the machine has answered.
    waiting: Option<oneshot::Sender<WebSocket>>,
}

/// The calls that are under way on this instance.
#[derive(Default)]
pub(super) struct SshCalls(Mutex<HashMap<String, SshCall>>);

impl SshCalls {
    fn all(&self) -> MutexGuard<'_, HashMap<String, SshCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Hangs up when it is dropped.
struct TunnelEnd(App, String);

impl Drop for TunnelEnd {
    fn drop(&mut self) {
        self.0.calls.all().remove(&self.1);
    }
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(certificate)).routes(routes!(ticket)).routes(routes!(call))
}

pub(super) fn machine_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(answer))
}

fn accept(upgrade: Upgrade) -> Result<WebSocketUpgrade, Error> {
    upgrade
        .map(|upgrade| upgrade.max_message_size(1 << 20).max_frame_size(1 << 20))
        .map_err(|_| Error::Input("this route takes a WebSocket".into()))
}

/// Its machine, and that machine's host key.
fn reachable(golem: &HostedGolem) -> Result<(String, String), Error> {
    let found =
        golem.machine.clone().zip(golem.contact.host_key.clone()).filter(|_| !golem.status.is_final());
    found.ok_or_else(|| {
        Error::refused(409, "no_machine", format!("{} has no machine that is running", golem.name))
    })
}

/// Signs a short-lived SSH certificate for the owner's key.
#[utoipa::path(post, path = "/v1/machines/{name}/ssh/certificates", params(("name" = String, Path)), request_body = SshCertificateRequest, security(("owner" = [])), responses((status = 200, body = SshCertificate), (status = 403, body = Problem)))]
async fn certificate(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(applicant): JsonBody<SshCertificateRequest>,
) -> Reply<SshCertificate> {
    let sign = move |core: &Core, txn: &mut Txn<'_, '_>| {
        let (golem, now) = (txn.owned(&name, owner)?, txn.now.unsigned_abs() / 1_000);
        let ((_, host_key), until) =
            (reachable(&golem)?, now + core.settings.certificate_life.seconds().unsigned_abs());
        let certificate =
            core.authority().certify(&applicant.public_key, (&name, &owner.to_string()), now - SKEW..until);
        let certificate =
            certificate.map_err(|complaint| Error::Input(format!("`public_key` {complaint}")))?;
        txn.emit(
            "ssh.certified",
            Some(&golem),
            json!({ "key": bardo_ssh::Key::tidy(&applicant.public_key) }),
        )?;
        Ok(Json(SshCertificate {
            certificate: certificate.into(),
            expires_at: timestamp(until as i64 * 1_000),
            host_key: host_key.into(),
        }))
    };
    app.run(move |core| core.write(|txn| sign(core, txn))).await
}

/// A ticket for one connection.
#[utoipa::path(post, path = "/v1/machines/{name}/ssh/tickets", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = SshTicket), (status = 403, body = Problem)))]
async fn ticket(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<SshTicket> {
    let issue = move |core: &Core, txn: &mut Txn<'_, '_>| {
        reachable(&txn.owned(&name, owner)?)?;
        txn.sql.execute("DELETE FROM tickets WHERE expires < ?1", params![txn.now])?;
        if txn.sql.count("SELECT COUNT(*) FROM tickets WHERE golem = ?1", params![&name])? >= MOST_TICKETS {
            return Err(Error::refused(
                429,
                "too_many",
                format!("a Golem may have {MOST_TICKETS} tickets that are unused"),
            ));
        }
        let (ticket, expires) =
            (hex::encode(B256::random()), txn.now + 1_000 * core.settings.ticket_life.seconds());
        txn.sql.execute(
            "INSERT INTO tickets VALUES (?1, ?2, ?3, 0)",
            params![fingerprint(&ticket), &name, expires],
        )?;
        Ok(Json(SshTicket { ticket: ticket.into(), expires_at: timestamp(expires) }))
    };
    app.run(move |core| core.write(|txn| issue(core, txn))).await
}

/// Uses a ticket up, and so puts its call in the machine's assignment. Returns the machine.
fn redeem(txn: &mut Txn<'_, '_>, name: &str, hash: &str) -> Result<String, Error> {
    let spend = "UPDATE tickets SET is_used = 1, expires = ?4 WHERE hash = ?1 AND golem = ?2 AND is_used = 0 AND expires > ?3";
    if txn.sql.execute(spend, params![hash, name, txn.now, txn.now + PATIENCE.as_millis() as i64])? == 0 {
        return Err(unauthorized("that ticket has been used, has expired, or is not for this Golem"));
    }
    let golem = txn.golem(name)?;
    txn.emit("ssh.called", Some(&golem), json!({}))?;
    Ok(reachable(&golem)?.0)
}

async fn join(owner: WebSocket, machine: WebSocket) {
    let ((to_owner, from_owner), (to_machine, from_machine)) = (owner.split(), machine.split());
    let is_bytes = |message: &Result<Message, axum::Error>| {
        ready(!matches!(message, Ok(Message::Ping(_) | Message::Pong(_) | Message::Text(_))))
    };
    tokio::select! {
        _ = from_owner.filter(is_bytes).forward(to_machine) => {},
        _ = from_machine.filter(is_bytes).forward(to_owner) => {},
        () = tokio::time::sleep(LONGEST_SESSION) => {},
    }
}

/// SSH, in the binary messages of a WebSocket. The bearer token is a ticket.
#[utoipa::path(get, path = "/v1/machines/{name}/ssh", params(("name" = String, Path)), security(("ticket" = [])), responses((status = 101), (status = 401, body = Problem)))]
async fn call(
    State(app): State<App>,
    Path(name): Path<String>,
    headers: HeaderMap,
    upgrade: Upgrade,
) -> Result<Response, Error> {
    let (hash, upgrade) = (fingerprint(&bearer(&headers)?), accept(upgrade)?);
    let (spent, (waiting, answered)) = (hash.clone(), oneshot::channel());
    let machine = app.run(move |core| core.write(|txn| redeem(txn, &name, &spent))).await?;
    let line = {
        let mut calls = app.calls.all();
        if calls.values().filter(|call| call.machine == machine).count() >= MOST_SESSIONS {
            return Err(Error::refused(
                429,
                "too_many",
                format!("a Golem may have {MOST_SESSIONS} sessions at a time"),
            ));
        }
        calls.insert(hash.clone(), SshCall { machine, waiting: Some(waiting) });
        TunnelEnd(app.clone(), hash.clone())
    };
    let machine = tokio::time::timeout(PATIENCE, answered).await.ok().and_then(Result::ok);
    app.run(move |core| {
        core.write_volatile(|txn| {
            Ok(txn.sql.execute("DELETE FROM tickets WHERE hash = ?1", params![hash])?)
        })
    })
    .await?;
    let machine = machine.ok_or_else(|| Error::refused(504, "no_answer", "its machine has not answered"))?;
    Ok(upgrade.on_upgrade(async move |owner| {
        join(owner, machine).await;
        drop(line);
    }))
}

/// A machine's end of a call that its assignment names.
#[utoipa::path(get, path = "/v1/agent/calls/{id}", params(("id" = String, Path)), security(("machine" = [])), responses((status = 101), (status = 404, body = Problem)))]
async fn answer(
    State(app): State<App>,
    MachineCaller(machine): MachineCaller,
    Path(id): Path<String>,
    upgrade: Upgrade,
) -> Result<Response, Error> {
    let upgrade = accept(upgrade)?;
    let waiting = app
        .calls
        .all()
        .get_mut(&id)
        .filter(|call| call.machine == machine)
        .and_then(|call| call.waiting.take());
    let waiting =
        waiting.ok_or_else(|| Error::refused(404, "not_found", "nobody is waiting here under that id"))?;
    Ok(upgrade.on_upgrade(async |socket| _ = waiting.send(socket)))
}
