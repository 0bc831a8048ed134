//! What an owner can see and do, once signed in.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use bardo_compute_api::{
    CommandReply, CommandRequest, GolemDetail, GolemPage, HostedStatus, LogLine, MarkdownDocument,
    RevisedGolem, StrategyEdit,
};
use bardo_sql::params;
use futures_util::StreamExt;
use golem_context::{Severity, Steer};
use golem_core::{Span, Untrusted};
use golem_evm::Address;
use golem_machine::EditCheck;
use serde_json::json;
use styx_protocol::{OwnerSignatures, Pass};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{JsonBody, SignedInOwner};
use super::{After, App, Problem, Reply, download, no_snapshot};
use crate::Error;
use crate::core::{Core, Txn, encode, timestamp};
use crate::events::ServiceEvent;
use crate::revision::refused_edit;
use crate::views::PAGE;

const COMMANDS: [&str; 5] = ["pause", "resume", "kill", "dissolve", "succeed"];
const MOST_WAITING: usize = 16;
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn routes() -> OpenApiRouter<App> {
    let reads = OpenApiRouter::new()
        .routes(routes!(list))
        .routes(routes!(logs))
        .routes(routes!(events))
        .routes(routes!(testament))
        .routes(routes!(snapshot));
    reads
        .routes(routes!(show, destroy))
        .routes(routes!(command))
        .routes(routes!(strategy, revise))
        .routes(routes!(admit))
}

pub(super) fn detail(core: &Core, name: &str, owner: Address) -> Reply<GolemDetail> {
    core.read(|txn| txn.owned(name, owner).and_then(|golem| txn.detail(core, golem))).map(Json)
}

/// The owner's Golems, living and ended.
#[utoipa::path(get, path = "/v1/machines", params(After), security(("owner" = [])), responses((status = 200, body = GolemPage)))]
async fn list(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Query(page): Query<After>,
) -> Reply<GolemPage> {
    app.run(move |core| {
        core.check_listed_leftovers(owner)?;
        core.read(|txn| txn.owned_by(core, &owner.to_string(), &page.after.unwrap_or_default()))
    })
    .await
    .map(Json)
}

/// All that is known of a Golem.
#[utoipa::path(get, path = "/v1/machines/{name}", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = GolemDetail), (status = 403, body = Problem)))]
async fn show(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<GolemDetail> {
    app.run(move |core| {
        core.check_leftovers(&core.read(|txn| txn.owned(&name, owner))?)?;
        detail(core, &name, owner)
    })
    .await
}

/// Has a Golem settle as its `ending` says, and then destroys its machine. Time that was delivered is not refunded.
#[utoipa::path(delete, path = "/v1/machines/{name}", params(("name" = String, Path)), security(("owner" = [])), responses((status = 202, body = GolemDetail), (status = 403, body = Problem)))]
async fn destroy(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Result<(StatusCode, Json<GolemDetail>), Error> {
    app.run(move |core| {
        core.write(|txn| {
            txn.owned(&name, owner).and_then(|_| {
                txn.change(&name, |txn, golem| {
                    txn.end(golem, HostedStatus::Destroyed, "its owner destroyed it")
                })
            })
        })?;
        Ok((StatusCode::ACCEPTED, detail(core, &name, owner)?))
    })
    .await
}

/// The last 200 lines of its log, or the 200 after one. The last 5,000 are kept.
#[utoipa::path(get, path = "/v1/machines/{name}/logs", params(("name" = String, Path), After), security(("owner" = [])), responses((status = 200, body = Vec<LogLine>), (status = 403, body = Problem)))]
async fn logs(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    Query(page): Query<After>,
) -> Reply<Vec<LogLine>> {
    let mut rows = app
        .run(move |core| {
            core.read(|txn| {
                txn.owned(&name, owner)?;
                Ok(match page.number()? {
                    Some(after) => txn.sql.rows(
                        "SELECT id, line FROM logs WHERE golem = ?1 AND id > ?2 ORDER BY id LIMIT ?3",
                        params![&name, after, PAGE],
                    )?,
                    None => txn.sql.rows(
                        "SELECT id, line FROM logs WHERE golem = ?1 ORDER BY id DESC LIMIT ?2",
                        params![&name, PAGE],
                    )?,
                })
            })
        })
        .await?;
    rows.sort_by_key(|row| row.int(0));
    let line = |row: &bardo_sql::Row| LogLine {
        id: row.int(0).to_string(),
        time: timestamp(row.int(0) / 1_000),
        text: Untrusted::new(row.text(1)),
    };
    Ok(Json(rows.iter().map(line).collect()))
}

/// Its events as server-sent events, from the first or from `Last-Event-ID`, until it has ended.
#[utoipa::path(get, path = "/v1/machines/{name}/events", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = ServiceEvent, content_type = "text/event-stream"), (status = 403, body = Problem)))]
async fn events(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Error> {
    let (golem, after) = (
        name.clone(),
        headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).unwrap_or(0),
    );
    app.run(move |core| core.read(|txn| txn.owned(&golem, owner))).await?;
    let batches = futures_util::stream::unfold(after, move |after| {
        let (app, name, golem) = (app.clone(), name.clone(), name.clone());
        async move {
            let read = move |core: &Core| {
                core.read(|txn| Ok((txn.golem(&golem)?.status.is_final(), txn.events_of(&golem, after)?)))
            };
            let (is_over, events) = app
                .until((&name, PATIENCE), read, |(is_over, events)| *is_over || !events.is_empty())
                .await
                .ok()?;
            let last = events.last().map(|event| event.id).or((!is_over).then_some(after))?;
            Some((futures_util::stream::iter(events), last))
        }
    });
    let frame = |event: ServiceEvent| {
        Ok::<_, Error>(sse::Event::default().id(event.id.to_string()).event(&event.kind).data(encode(&event)))
    };
    Ok(Sse::new(batches.flatten().map(frame)).keep_alive(KeepAlive::default()).into_response())
}

/// Checks a command, and returns it as a machine takes it.
fn for_machine(request: &CommandRequest) -> Result<String, Error> {
    match (request.command.as_str(), request.words.as_deref().map(str::trim)) {
        ("steer", Some(words)) if (1..=Steer::MAX_TEXT).contains(&words.chars().count()) => {
            let window = request.seconds.map_or(Span::DAY, |seconds| Span::from_seconds(seconds.into()));
            Ok(encode(&Steer {
                text: Untrusted::new(words),
                severity: request.severity.unwrap_or(Severity::High),
                window,
            }))
        }
        ("steer", _) => Err(Error::Input(format!("`words` must have 1 to {} characters", Steer::MAX_TEXT))),
        (known, _) if COMMANDS.contains(&known) => Ok(known.into()),
        _ => Err(Error::Input(format!("`command` must be one of {}, steer", COMMANDS.join(", ")))),
    }
}

/// Leaves a command for a Golem's machine, and returns its answer if that comes in time. `kind` names it in the
/// Golem's events, unless it only asks something.
async fn ask_machine(
    app: &App,
    (owner, name): (Address, &str),
    kind: Option<String>,
    command: impl FnOnce() -> Result<String, Error> + Send + 'static,
) -> Result<Option<Result<String, String>>, Error> {
    let golem = name.to_owned();
    let leave = move |txn: &mut Txn<'_, '_>| {
        txn.owned(&golem, owner)?.check_not_ending()?;
        txn.change(&golem, |txn, golem| {
            let command = command()?;
            if golem.born.is_none() || golem.contact.commands.len() >= MOST_WAITING {
                return Err(Error::refused(409, "not_listening", "the Golem is not taking commands yet"));
            }
            golem.contact.last_command += 1;
            golem.contact.commands.push((golem.contact.last_command, command));
            match kind {
                Some(kind) => txn.emit("owner.commanded", Some(golem), json!({ "command": kind }))?,
                None => txn.emit("machine.asked", Some(golem), json!({}))?,
            }
            Ok(golem.contact.last_command)
        })
    };
    let id = app.run(move |core| core.write(leave)).await?;
    let golem = name.to_owned();
    let read = move |core: &Core| {
        let answers = core.read(|txn| txn.golem(&golem))?.contact.answers;
        Ok(answers.into_iter().find(|(answered, _)| *answered == id).map(|(_, answer)| answer))
    };
    app.until((name, PATIENCE), read, Option::is_some).await
}

/// Steers a Golem, and waits for its answer.
#[utoipa::path(post, path = "/v1/machines/{name}/commands", params(("name" = String, Path)), request_body = CommandRequest, security(("owner" = [])), responses(
    (status = 200, body = CommandReply),
    (status = 202, body = CommandReply, description = "Its machine has not answered, and the command waits for it"),
    (status = 403, body = Problem),
    (status = 409, body = Problem),
))]
async fn command(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(command): JsonBody<CommandRequest>,
) -> Result<(StatusCode, Json<CommandReply>), Error> {
    let kind = command.command.clone();
    match ask_machine(&app, (owner, &name), Some(kind), move || for_machine(&command)).await? {
        Some(Ok(message)) => Ok((StatusCode::OK, Json(CommandReply { message: message.into() }))),
        Some(Err(reason)) => Err(Error::refused(409, "refused", reason)),
        None => Ok((
            StatusCode::ACCEPTED,
            Json(CommandReply {
                message: Untrusted::new("Its machine has not answered yet. The command waits for it."),
            }),
        )),
    }
}

async fn document(app: App, owner: Address, name: String, kind: &'static str) -> Reply<MarkdownDocument> {
    let text = app
        .run(move |core| core.read(|txn| txn.owned(&name, owner).and_then(|_| txn.document(&name, kind))))
        .await?;
    text.map(|text| Json(MarkdownDocument { text }))
        .ok_or_else(|| Error::refused(404, "not_found", format!("that Golem has no {kind} yet")))
}

/// Its STRATEGY.md.
#[utoipa::path(get, path = "/v1/machines/{name}/strategy", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = MarkdownDocument), (status = 403, body = Problem)))]
async fn strategy(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<MarkdownDocument> {
    document(app, owner, name, "strategy").await
}

/// Replaces its strategy while it runs, if the Golem would take the new one.
#[utoipa::path(put, path = "/v1/machines/{name}/strategy", params(("name" = String, Path)), request_body = StrategyEdit, security(("owner" = [])), responses((status = 200, body = RevisedGolem), (status = 400, body = Problem), (status = 403, body = Problem), (status = 409, body = Problem)))]
async fn revise(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(edit): JsonBody<StrategyEdit>,
) -> Reply<RevisedGolem> {
    let golem = name.clone();
    let edit = app.run(move |core| core.check_edit(owner, &golem, edit)).await?;
    let mut is_confirmed = false;
    if edit.golem.born.is_some() && edit.golem.contact.silent_since.is_none() {
        let check = encode(&EditCheck { edit: edit.text.clone() });
        match ask_machine(&app, (owner, &name), None, || Ok(check)).await? {
            Some(Err(reason)) if reason != EditCheck::UNKNOWN => return Err(refused_edit(reason)),
            answer => is_confirmed = answer.is_some_and(|answer| answer.is_ok()),
        }
    }
    app.run(move |core| {
        let message = core.store_edit(&edit, is_confirmed)?;
        detail(core, &name, owner).map(|Json(detail)| Json(RevisedGolem { detail, message }))
    })
    .await
}

/// Gives it its owner's pass for Styx.
#[utoipa::path(put, path = "/v1/machines/{name}/pass", params(("name" = String, Path)), request_body = Object, security(("owner" = [])), responses((status = 200, body = GolemDetail), (status = 400, body = Problem), (status = 403, body = Problem)))]
async fn admit(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(pass): JsonBody<serde_json::Value>,
) -> Reply<GolemDetail> {
    app.run(move |core| {
        let golem = core.read(|txn| txn.owned(&name, owner))?;
        golem.check_not_ending()?;
        let pass = serde_json::from_value(pass)
            .ok()
            .filter(|pass: &Pass| (pass.owner, Some(pass.key)) == (owner, golem.wallet.styx_key));
        let pass = pass
            .ok_or_else(|| Error::Input("that is not a pass of yours for this Golem's `styx.key`".into()))?;
        // A contract's signature is checked on chain.
        pass.verify(timestamp(core.now()), &OwnerSignatures::new(Some(core.rpc.clone()), None))?;
        core.write(|txn| {
            txn.store_document(&name, "pass", &encode(&pass))
                .and_then(|()| txn.emit("owner.admitted", Some(&golem), json!({})))
        })?;
        detail(core, &name, owner)
    })
    .await
}

/// The testament of the last of its line to die.
#[utoipa::path(get, path = "/v1/machines/{name}/testament", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = MarkdownDocument), (status = 403, body = Problem), (status = 404, body = Problem)))]
async fn testament(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<MarkdownDocument> {
    document(app, owner, name, "testament").await
}

/// Its last snapshot: a Golem's folder, with no key in it.
#[utoipa::path(get, path = "/v1/machines/{name}/snapshot", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, content_type = "application/gzip"), (status = 403, body = Problem), (status = 404, body = Problem)))]
async fn snapshot(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Result<Response, Error> {
    let file = app
        .run(move |core| {
            core.snapshots.get(&core.read(|txn| txn.owned(&name, owner))?.name)?.ok_or_else(no_snapshot)
        })
        .await?;
    Ok(download(file, "application/gzip"))
}
