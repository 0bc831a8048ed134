//! An owner gives a Golem their own model and receivers of alerts. No route gives a secret back.

use axum::Json;
use axum::extract::{Path, State};
use bardo_compute_api::{CommandReply, OwnAlerts, OwnModel};
use golem_machine::{AlertAccess, OwnServices};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{JsonBody, SignedInOwner};
use super::{App, Problem, Reply};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(set_model, remove_model)).routes(routes!(set_alerts, remove_alerts))
}

fn of_model(services: &OwnServices) -> Json<CommandReply> {
    let message = match &services.model {
        Some(model) => format!("It asks {}.", model.describe()),
        None => "It asks no model of yours.".into(),
    };
    Json(CommandReply { message: message.into() })
}

fn of_alerts(services: &OwnServices) -> Json<CommandReply> {
    let message = match services.alerts.describe() {
        Some(receivers) => format!("Its alerts go to {receivers}."),
        None => "It sends no alerts.".into(),
    };
    Json(CommandReply { message: message.into() })
}

/// Has a Golem ask its owner's model, in place of any that it has.
#[utoipa::path(put, path = "/v1/machines/{name}/model", params(("name" = String, Path)), request_body = OwnModel, security(("owner" = [])), responses((status = 200, body = CommandReply), (status = 400, body = Problem)))]
async fn set_model(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(wanted): JsonBody<OwnModel>,
) -> Reply<CommandReply> {
    app.run(move |core| {
        core.read(|txn| txn.owned(&name, owner))?;
        let model = core.settings.model_access(&wanted)?;
        Ok(of_model(&core.change_own_services((owner, &name), |own| own.model = Some(model))?))
    })
    .await
}

/// Forgets its owner's model and key.
#[utoipa::path(delete, path = "/v1/machines/{name}/model", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = CommandReply), (status = 403, body = Problem)))]
async fn remove_model(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<CommandReply> {
    app.run(move |core| Ok(of_model(&core.change_own_services((owner, &name), |own| own.model = None)?)))
        .await
}

/// Has a Golem send its alerts to these receivers, in place of any that it has.
#[utoipa::path(put, path = "/v1/machines/{name}/alerts", params(("name" = String, Path)), request_body = OwnAlerts, security(("owner" = [])), responses((status = 200, body = CommandReply), (status = 400, body = Problem)))]
async fn set_alerts(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(wanted): JsonBody<OwnAlerts>,
) -> Reply<CommandReply> {
    app.run(move |core| {
        // Only an owner can have the service look a name up.
        core.read(|txn| txn.owned(&name, owner))?;
        let alerts = core.settings.alert_access(&wanted)?;
        Ok(of_alerts(&core.change_own_services((owner, &name), |own| own.alerts = alerts)?))
    })
    .await
}

/// Forgets its receivers.
#[utoipa::path(delete, path = "/v1/machines/{name}/alerts", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = CommandReply), (status = 403, body = Problem)))]
async fn remove_alerts(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<CommandReply> {
    let forget = |own: &mut OwnServices| own.alerts = AlertAccess::default();
    app.run(move |core| Ok(of_alerts(&core.change_own_services((owner, &name), forget)?))).await
}
