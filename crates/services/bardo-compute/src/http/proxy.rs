//! Each Golem's own address, `NAME.DOMAIN`, and the routes behind it.

use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::{Json, Router};
use bardo_compute_api::{EndpointRequest, GolemDetail, ListedGolem};
use bardo_serve::bearer;
use serde_json::{Value, json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{JsonBody, SignedInOwner};
use super::owner::detail;
use super::{App, Problem, Reply};
use crate::Error;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(card)).routes(routes!(tool)).routes(routes!(open))
}

/// A Golem whose endpoint is open, and its tools.
#[utoipa::path(get, path = "/v1/golems/{name}", params(("name" = String, Path)), responses((status = 200, body = ListedGolem), (status = 404, body = Problem)))]
async fn card(State(app): State<App>, Path(name): Path<String>) -> Reply<ListedGolem> {
    app.run(move |core| {
        core.read(|txn| {
            Ok(Json(ListedGolem {
                endpoint: core.endpoint(&txn.opened(&name)?),
                public: txn.public(&name)?,
                standing: None,
            }))
        })
    })
    .await
}

/// Calls a read tool, as of its machine's last report. One that is not public needs the owner's token.
#[utoipa::path(get, path = "/v1/golems/{name}/tools/{tool}", params(("name" = String, Path), ("tool" = String, Path)), responses((status = 200, body = Object), (status = 401, body = Problem), (status = 404, body = Problem)))]
async fn tool(
    State(app): State<App>,
    Path((name, tool)): Path<(String, String)>,
    headers: HeaderMap,
) -> Reply<Value> {
    app.run(move |core| {
        let caller = bearer(&headers).and_then(|token| core.signed_in(&token));
        core.read(|txn| txn.call_tool(&name, &tool, |txn| txn.owned(&name, caller?))).map(Json)
    })
    .await
}

/// Opens or closes a Golem's endpoint. It begins closed.
#[utoipa::path(put, path = "/v1/machines/{name}/endpoint", params(("name" = String, Path)), request_body = EndpointRequest, security(("owner" = [])), responses((status = 200, body = GolemDetail), (status = 403, body = Problem)))]
async fn open(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(EndpointRequest { open }): JsonBody<EndpointRequest>,
) -> Reply<GolemDetail> {
    app.run(move |core| {
        core.write(|txn| {
            txn.owned(&name, owner)?;
            txn.change(&name, |txn, golem| {
                golem.is_open = open;
                txn.emit("owner.opened", Some(golem), json!({ "open": open }))
            })
        })?;
        detail(core, &name, owner)
    })
    .await
}

/// The label before the domain, with any port left out of both.
fn subdomain(host: &str, domain: &str) -> Option<String> {
    let [host, domain] =
        [host, domain].map(|name| name.split(':').next().unwrap_or("").trim_end_matches('.').to_lowercase());
    let label = host.strip_suffix(&domain)?.strip_suffix('.')?;
    (label.starts_with("golem-") && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))
        .then(|| label.into())
}

/// Turns a request to a Golem's address into one to that Golem's routes, and to no others.
async fn forward(State(app): State<App>, mut request: Request, next: Next) -> Result<Response, Error> {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let Some(name) =
        host.zip(app.core.settings.domain.as_deref()).and_then(|(host, domain)| subdomain(host, domain))
    else {
        return Ok(next.run(request).await);
    };
    let (path, query) = (request.uri().path().trim_end_matches('/'), request.uri().query().unwrap_or(""));
    let inner = match path.strip_prefix("/owner").filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => {
            let golem = name.clone();
            // The token is checked by the route, and this only spares the database a caller who has none.
            bearer(request.headers())?;
            app.run(move |core| core.read(|txn| txn.opened(&golem))).await?;
            format!("/v1/machines/{name}{rest}?{query}")
        }
        None => format!("/v1/golems/{name}{path}"),
    };
    *request.uri_mut() = inner.parse().map_err(|_| Error::Input("that path cannot be read".into()))?;
    Ok(next.run(request).await)
}

pub(super) fn front(app: App, routes: Router) -> Router {
    if app.core.settings.domain.is_some() {
        Router::new().fallback_service(routes).layer(from_fn_with_state(app, forward))
    } else {
        routes
    }
}
