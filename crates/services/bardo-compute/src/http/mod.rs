//! The routes. Each one's entry in the OpenAPI document is made from the same code.

mod admin;
mod agent;
mod guards;
mod own_services;
mod owner;
mod paid;
mod proxy;
mod public;
mod screens;
mod ssh;
mod wallet;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::http::HeaderMap;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use bardo_cloud::Issuer;
use bardo_serve::{Limiter, Monitor, Server, blocking, download, limit};
use serde::Deserialize;
use tokio::sync::broadcast;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;

use crate::Error;
use crate::core::{Core, NAME};
use crate::events::ServiceEvent;

pub(crate) struct AppState {
    core: Arc<Core>,
    events: broadcast::Sender<Arc<ServiceEvent>>,
    admins: Option<Issuer>,
    broadcasts: screens::Broadcasts,
    calls: ssh::SshCalls,
}

type App = Arc<AppState>;
type Reply<T> = Result<Json<T>, Error>;

/// Why a request failed.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it describes how an `Error` answers")]
struct Problem {
    /// A name for programs.
    error: &'static str,
    /// The reason, for people.
    message: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct After {
    /// Where the last page ended.
    after: Option<String>,
}

impl After {
    fn number(&self) -> Result<Option<i64>, Error> {
        self.after
            .as_ref()
            .map(|after| after.parse().map_err(|_| Error::Input("`after` must be a whole number".into())))
            .transpose()
    }
}

impl AppState {
    /// Does work that waits for the database, the chain or a provider.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Core) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let core = self.core.clone();
        blocking(&self.core.log, move || work(&core)).await
    }

    /// Reads something, again after each event of this Golem or machine, until it will do or the time is up.
    async fn until<T: Send + 'static>(
        &self,
        (subject, patience): (&str, Duration),
        read: impl Fn(&Core) -> Result<T, Error> + Clone + Send + 'static,
        will_do: impl Fn(&T) -> bool,
    ) -> Result<T, Error> {
        let (mut events, deadline) = (self.events.subscribe(), tokio::time::Instant::now() + patience);
        loop {
            let value = self.run(read.clone()).await?;
            let is_other = |event: Arc<ServiceEvent>| {
                ![&event.golem, &event.machine].iter().any(|about| about.as_deref() == Some(subject))
            };
            let news = async { while events.recv().await.is_ok_and(is_other) {} };
            if will_do(&value) || tokio::time::timeout_at(deadline, news).await.is_err() {
                return Ok(value);
            }
        }
    }
}

fn no_snapshot() -> Error {
    Error::refused(404, "no_snapshot", "that Golem has no snapshot yet")
}

fn router(app: App) -> axum::Router {
    let limited = OpenApiRouter::new()
        .merge(public::limited())
        .merge(paid::routes())
        .merge(owner::routes())
        .merge(own_services::routes())
        .merge(screens::routes())
        .merge(wallet::routes())
        .merge(proxy::routes())
        .merge(ssh::routes())
        .merge(admin::routes());
    let routes = limited
        .layer(from_fn_with_state(Limiter::new(&app.core.settings), limit))
        .merge(public::free())
        .merge(agent::routes())
        .merge(ssh::machine_routes());
    let (router, mut document) = routes.split_for_parts();
    document.info = utoipa::openapi::Info::new("Bardo Compute", env!("CARGO_PKG_VERSION"));
    for scheme in ["owner", "admin", "machine", "ticket"] {
        document
            .components
            .get_or_insert_default()
            .add_security_scheme(scheme, SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    }
    let document = Json(serde_json::to_value(document).expect("it is JSON"));
    router
        .merge(golem_web::compute_pages())
        .route("/openapi.json", axum::routing::get(async move || document))
        .fallback(async |headers: HeaderMap| {
            let help = "there is no such route; /openapi.json lists them";
            golem_web::missing_compute_page(&headers)
                .unwrap_or_else(|| Error::refused(404, "not_found", help).into_response())
        })
        .with_state(app)
}

pub(crate) fn serve(
    listener: TcpListener,
    core: Arc<Core>,
    events: broadcast::Sender<Arc<ServiceEvent>>,
) -> Result<Server, Error> {
    let settings = &core.settings;
    let admins = settings.admin_issuer();
    let own = core.clone();
    let monitor = Monitor::new(
        (NAME, settings),
        (&core.db, &core.rpc, Some(core.address())),
        (core.tracer.clone(), &core.log),
        move |gauges| crate::gauges::read(&own, gauges),
    );
    let app = Arc::new(AppState {
        admins,
        broadcasts: Default::default(),
        calls: Default::default(),
        events,
        core,
    });
    Server::start(listener, monitor, || router(app.clone()), |routes| proxy::front(app.clone(), routes))
}
