//! What an owner can see and do, once signed in.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use bardo_sql::params;
use futures_util::StreamExt;
use golem_context::{Severity, Steer};
use golem_core::{Span, Untrusted};
use golem_evm::Address;
use serde::{Deserialize, Serialize};
use serde_json::json;
use styx_protocol::Pass;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{Owner, Sent};
use super::{After, App, Problem, Reply, download, no_snapshot};
use crate::Error;
use crate::core::{Core, encode, moment};
use crate::events::Event;
use crate::golem::Status;
use crate::views::{Detail, PAGE, Page, time};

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

pub(super) fn detail(core: &Core, name: &str, owner: Address) -> Reply<Detail> {
    core.read(|txn| txn.owned(name, owner).and_then(|golem| txn.detail(core, golem))).map(Json)
}

/// The owner's Golems, living and ended.
#[utoipa::path(get, path = "/v1/machines", params(After), security(("owner" = [])), responses((status = 200, body = Page)))]
async fn list(State(app): State<App>, Owner(owner): Owner, Query(page): Query<After>) -> Reply<Page> {
    app.run(move |core| {
        core.read(|txn| txn.owned_by(core, &owner.to_string(), &page.after.unwrap_or_default()))
    })
    .await
    .map(Json)
}

/// All that is known of a Golem.
#[utoipa::path(get, path = "/v1/machines/{name}", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = Detail), (status = 403, body = Problem)))]
async fn show(State(app): State<App>, Owner(owner): Owner, Path(name): Path<String>) -> Reply<Detail> {
    app.run(move |core| detail(core, &name, owner)).await
}

/// Ends a Golem as `life.on_death` says, and destroys its machine. Time that was delivered is not refunded.
#[utoipa::path(delete, path = "/v1/machines/{name}", params(("name" = String, Path)), security(("owner" = [])), responses((status = 202, body = Detail), (status = 403, body = Problem)))]
async fn destroy(
    State(app): State<App>,
    Owner(owner): Owner,
    Path(name): Path<String>,
) -> Result<(StatusCode, Json<Detail>), Error> {
    app.run(move |core| {
        core.write(|txn| {
            txn.owned(&name, owner).and_then(|_| {
                txn.change(&name, |txn, golem| txn.end(golem, Status::Destroyed, "its owner destroyed it"))
            })
        })?;
        Ok((StatusCode::ACCEPTED, detail(core, &name, owner)?))
    })
    .await
}

#[derive(Serialize, ToSchema)]
struct Line {
    /// What to give as `after` for the lines that follow.
    id: String,
    time: String,
    text: String,
}

/// The last 200 lines of its log, or the 200 after one. The last 5,000 are kept.
#[utoipa::path(get, path = "/v1/machines/{name}/logs", params(("name" = String, Path), After), security(("owner" = [])), responses((status = 200, body = Vec<Line>), (status = 403, body = Problem)))]
async fn logs(
    State(app): State<App>,
    Owner(owner): Owner,
    Path(name): Path<String>,
    Query(page): Query<After>,
) -> Reply<Vec<Line>> {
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
    let line = |row: &bardo_sql::Row| Line {
        id: row.int(0).to_string(),
        time: time(row.int(0) / 1_000),
        text: row.text(1).into(),
    };
    Ok(Json(rows.iter().map(line).collect()))
}

/// Its events as server-sent events, from the first or from `Last-Event-ID`, until it has ended.
#[utoipa::path(get, path = "/v1/machines/{name}/events", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = Event, content_type = "text/event-stream"), (status = 403, body = Problem)))]
async fn events(
    State(app): State<App>,
    Owner(owner): Owner,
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
    let frame = |event: Event| {
        Ok::<_, Error>(sse::Event::default().id(event.id.to_string()).event(&event.kind).data(encode(&event)))
    };
    Ok(Sse::new(batches.flatten().map(frame)).keep_alive(KeepAlive::default()).into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Command {
    /// `pause`, `resume`, `kill`, `dissolve`, `succeed` or `steer`.
    command: String,
    /// For `steer`: up to 500 characters for its model.
    words: Option<String>,
    /// For `steer`: `low`, `high` (the default) or `critical`.
    #[schema(value_type = Option<String>)]
    severity: Option<Severity>,
    /// For `steer`: how many seconds its model keeps the words in mind. The default is a day.
    #[schema(value_type = Option<u32>)]
    seconds: Option<u32>,
}

impl Command {
    /// As a machine takes it.
    fn word(&self) -> Result<String, Error> {
        match (self.command.as_str(), self.words.as_deref().map(str::trim)) {
            ("steer", Some(words)) if (1..=Steer::MAX_TEXT).contains(&words.chars().count()) => {
                let window = self.seconds.map_or(Span::DAY, |seconds| Span::from_seconds(seconds.into()));
                Ok(encode(&Steer {
                    text: Untrusted::new(words),
                    severity: self.severity.unwrap_or(Severity::High),
                    window,
                }))
            }
            ("steer", _) => {
                Err(Error::Input(format!("`words` must have 1 to {} characters", Steer::MAX_TEXT)))
            }
            (known, _) if COMMANDS.contains(&known) => Ok(known.into()),
            _ => Err(Error::Input(format!("`command` must be one of {}, steer", COMMANDS.join(", ")))),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Outcome {
    message: String,
}

/// Steers a Golem, and waits for its answer.
#[utoipa::path(post, path = "/v1/machines/{name}/commands", params(("name" = String, Path)), request_body = Command, security(("owner" = [])), responses(
    (status = 200, body = Outcome),
    (status = 202, body = Outcome, description = "Its machine has not answered, and the command waits for it"),
    (status = 403, body = Problem),
    (status = 409, body = Problem),
))]
async fn command(
    State(app): State<App>,
    Owner(owner): Owner,
    Path(name): Path<String>,
    Sent(command): Sent<Command>,
) -> Result<(StatusCode, Json<Outcome>), Error> {
    let golem = name.clone();
    let id = app
        .run(move |core| {
            core.write(|txn| {
                txn.owned(&golem, owner)?.check_not_ending()?;
                txn.change(&golem, |txn, golem| {
                    let word = command.word()?;
                    if golem.born.is_none() || golem.contact.commands.len() >= MOST_WAITING {
                        return Err(Error::refused(
                            409,
                            "not_listening",
                            "the Golem is not taking commands yet",
                        ));
                    }
                    golem.contact.last_command += 1;
                    golem.contact.commands.push((golem.contact.last_command, word));
                    txn.tell("owner.commanded", Some(golem), json!({ "command": command.command }))
                        .map(|()| golem.contact.last_command)
                })
            })
        })
        .await?;
    let golem = name.clone();
    let read = move |core: &Core| {
        core.read(|txn| {
            Ok(txn.golem(&golem)?.contact.answers.into_iter().find(|(answered, _)| *answered == id))
        })
    };
    match app.until((&name, PATIENCE), read, Option::is_some).await? {
        Some((_, Ok(message))) => Ok((StatusCode::OK, Json(Outcome { message }))),
        Some((_, Err(reason))) => Err(Error::refused(409, "refused", reason)),
        None => Ok((
            StatusCode::ACCEPTED,
            Json(Outcome { message: "Its machine has not answered yet. The command waits for it.".into() }),
        )),
    }
}

/// Markdown.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Document {
    text: String,
}

async fn paper(app: App, owner: Address, name: String, kind: &'static str) -> Reply<Document> {
    let text = app
        .run(move |core| core.read(|txn| txn.owned(&name, owner).and_then(|_| txn.paper(&name, kind))))
        .await?;
    text.map(|text| Json(Document { text }))
        .ok_or_else(|| Error::refused(404, "not_found", format!("that Golem has no {kind} yet")))
}

/// Its STRATEGY.md.
#[utoipa::path(get, path = "/v1/machines/{name}/strategy", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = Document), (status = 403, body = Problem)))]
async fn strategy(State(app): State<App>, Owner(owner): Owner, Path(name): Path<String>) -> Reply<Document> {
    paper(app, owner, name, "strategy").await
}

/// Replaces its strategy while it runs.
#[utoipa::path(put, path = "/v1/machines/{name}/strategy", params(("name" = String, Path)), request_body = Document, security(("owner" = [])), responses((status = 200, body = Detail), (status = 400, body = Problem), (status = 403, body = Problem)))]
async fn revise(
    State(app): State<App>,
    Owner(owner): Owner,
    Path(name): Path<String>,
    Sent(new): Sent<Document>,
) -> Reply<Detail> {
    app.run(move |core| {
        let (golem, old) = core
            .read(|txn| Ok((txn.owned(&name, owner)?, txn.paper(&name, "strategy")?.unwrap_or_default())))?;
        golem.check_not_ending()?;
        if core.check_strategy(&new.text, &golem.manifest)?.capital()
            != core.check_strategy(&old, &golem.manifest)?.capital()
        {
            return Err(Error::refused(
                400,
                "invalid_strategy",
                "`capital` cannot change once a Golem has begun; deploy an heir with the new one",
            ));
        }
        core.write(|txn| {
            txn.file(&name, "strategy", &new.text)
                .and_then(|()| txn.tell("owner.revised", Some(&golem), json!({})))
        })?;
        detail(core, &name, owner)
    })
    .await
}

/// Gives it its owner's pass for Styx.
#[utoipa::path(put, path = "/v1/machines/{name}/pass", params(("name" = String, Path)), request_body = Object, security(("owner" = [])), responses((status = 200, body = Detail), (status = 400, body = Problem), (status = 403, body = Problem)))]
async fn admit(
    State(app): State<App>,
    Owner(owner): Owner,
    Path(name): Path<String>,
    Sent(pass): Sent<serde_json::Value>,
) -> Reply<Detail> {
    app.run(move |core| {
        core.write(|txn| {
            let golem = txn.owned(&name, owner)?;
            golem.check_not_ending()?;
            let pass = serde_json::from_value(pass)
                .ok()
                .filter(|pass: &Pass| (pass.owner, Some(pass.key)) == (owner, golem.wallet.styx_key));
            let pass = pass.ok_or_else(|| {
                Error::Input("that is not a pass of yours for this Golem's `styx.key`".into())
            })?;
            pass.check(moment(txn.now)).map_err(Error::Input)?;
            txn.file(&name, "pass", &encode(&pass))
                .and_then(|()| txn.tell("owner.admitted", Some(&golem), json!({})))
        })?;
        detail(core, &name, owner)
    })
    .await
}

/// The testament of the last of its line to die.
#[utoipa::path(get, path = "/v1/machines/{name}/testament", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = Document), (status = 403, body = Problem), (status = 404, body = Problem)))]
async fn testament(State(app): State<App>, Owner(owner): Owner, Path(name): Path<String>) -> Reply<Document> {
    paper(app, owner, name, "testament").await
}

/// Its last snapshot: a Golem's folder, with no key in it.
#[utoipa::path(get, path = "/v1/machines/{name}/snapshot", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, content_type = "application/gzip"), (status = 403, body = Problem), (status = 404, body = Problem)))]
async fn snapshot(
    State(app): State<App>,
    Owner(owner): Owner,
    Path(name): Path<String>,
) -> Result<Response, Error> {
    let file = app
        .run(move |core| {
            core.shelf.get(&core.read(|txn| txn.owned(&name, owner))?.name)?.ok_or_else(no_snapshot)
        })
        .await?;
    Ok(download(file, "application/gzip"))
}
