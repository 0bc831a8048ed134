//! The routes. Each one's entry in the OpenAPI document is made from the same code.

mod admin;
mod agent;
mod guards;
mod owner;
mod paid;
mod public;
mod screens;
mod wallet;

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use bardo_cloud::Issuer;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::sync::broadcast;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;

use crate::Error;
use crate::core::Core;
use crate::events::Event;

const MAX_BODY: usize = 1 << 20;

pub(crate) struct Shared {
    core: Arc<Core>,
    events: broadcast::Sender<Arc<Event>>,
    limiter: guards::Limiter,
    admins: Option<Issuer>,
    broadcasts: screens::Broadcasts,
}

type App = Arc<Shared>;
type Reply<T> = Result<Json<T>, Error>;

/// Why a request failed.
#[derive(Serialize, ToSchema)]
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

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, error, message) = match self {
            Self::Input(message) => (400, "invalid_request", message),
            Self::Refused { status, code, message } => (status, code, message),
            // The cause is the operator's business, and is in the log.
            Self::Failed(_) => {
                (503, "unavailable", "the service cannot do that now; send the same request again".into())
            }
        };
        (StatusCode::from_u16(status).expect("it is a status"), Json(Problem { error, message }))
            .into_response()
    }
}

impl Shared {
    /// Does work that waits for the database, the chain or a provider.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Core) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let core = self.core.clone();
        let done = tokio::task::spawn_blocking(move || work(&core)).await;
        done.unwrap_or_else(|_| Err(Error::Failed("it panicked".into()))).inspect_err(|error| {
            if matches!(error, Error::Failed(_)) {
                (self.core.log)(&format!("a request: {error}"));
            }
        })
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
            let is_other = |event: Arc<Event>| {
                ![&event.golem, &event.machine].iter().any(|about| about.as_deref() == Some(subject))
            };
            let news = async { while events.recv().await.is_ok_and(is_other) {} };
            if will_do(&value) || tokio::time::timeout_at(deadline, news).await.is_err() {
                return Ok(value);
            }
        }
    }
}

fn download(file: File, kind: &'static str) -> Response {
    let chunks = futures_util::stream::try_unfold(tokio::fs::File::from_std(file), |mut file| async {
        let mut chunk = Vec::with_capacity(64 << 10);
        std::io::Result::Ok((file.read_buf(&mut chunk).await? > 0).then_some((chunk, file)))
    });
    ([(header::CONTENT_TYPE, kind)], Body::from_stream(chunks)).into_response()
}

fn no_snapshot() -> Error {
    Error::refused(404, "no_snapshot", "that Golem has no snapshot yet")
}

fn router(app: App) -> axum::Router {
    let limited = OpenApiRouter::new()
        .merge(public::limited())
        .merge(paid::routes())
        .merge(owner::routes())
        .merge(screens::routes())
        .merge(wallet::routes())
        .merge(admin::routes());
    let routes = limited
        .layer(from_fn_with_state(app.clone(), guards::limit))
        .merge(public::free())
        .merge(agent::routes());
    let (router, mut document) = routes.split_for_parts();
    document.info = utoipa::openapi::Info::new("Bardo Compute", env!("CARGO_PKG_VERSION"));
    for scheme in ["owner", "admin", "machine"] {
        document
            .components
            .get_or_insert_default()
            .add_security_scheme(scheme, SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    }
    let document = Json(serde_json::to_value(document).expect("it is JSON"));
    router
        .merge(golem_web::compute_pages())
        .route("/openapi.json", axum::routing::get(async move || document))
        .fallback(async || {
            Error::refused(404, "not_found", "there is no such route; /openapi.json lists them")
        })
        .method_not_allowed_fallback(async || {
            Error::refused(405, "method_not_allowed", "that route takes another method")
        })
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(app)
}

pub(crate) fn serve(
    runtime: &tokio::runtime::Runtime,
    listener: TcpListener,
    core: Arc<Core>,
    events: broadcast::Sender<Arc<Event>>,
) -> Result<(), Error> {
    let (settings, _inside) = (&core.settings, runtime.enter());
    let admins = settings.privy_app.as_ref().map(|id| {
        Issuer::with_keys_at("privy.io", id, &format!("{}/v1/apps/{id}/jwks.json", settings.privy_url))
    });
    let app = Arc::new(Shared {
        limiter: guards::Limiter::new(settings),
        admins,
        broadcasts: Default::default(),
        events,
        core,
    });
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
    runtime.spawn(
        axum::serve(listener, router(app).into_make_service_with_connect_info::<SocketAddr>()).into_future(),
    );
    Ok(())
}
