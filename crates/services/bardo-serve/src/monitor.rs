//! What a service tells its operator's tools: readiness, metrics, traces and a log of requests.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use bardo_monitor::{Gauges, Requests, TraceSpan, Tracer};
use bardo_sql::Db;
use golem_evm::{Address, Clock, Rpc, SystemClock};
use serde_json::json;

use crate::{CommonSettings, Error, GasLevel, GasReading, Log};

const LOOK_EVERY: Duration = Duration::from_secs(5);
/// An operator who has just sent ether is watching for it.
const LOOK_WHILE_EMPTY: Duration = Duration::from_secs(1);
/// Anyone may ask if it is ready, at any rate, so an answer stands for this long.
const READY_FOR: Duration = Duration::from_millis(500);
const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"];

type Reader = Box<dyn Fn(&mut Gauges) -> Result<(), Error> + Send + Sync>;

/// What was last read from the chain.
#[derive(Clone, Copy)]
struct ChainHealth {
    seen: Instant,
    block: u64,
    gas: Option<GasReading>,
}

/// The readiness, metrics and traces of one instance.
pub struct Monitor {
    service: &'static str,
    pub(crate) common: CommonSettings,
    db: Arc<Db>,
    tracer: Tracer,
    requests: Requests,
    read: Reader,
    chain: Mutex<ChainHealth>,
    ready: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

/// On a thread of its own, so that a chain that does not answer holds up no reading.
fn watch_chain(monitor: &Weak<Monitor>, rpc: &Rpc, payer: Option<Address>, log: &Log) {
    let look = || {
        let head = rpc.head()?;
        let gas = payer.map(|payer| GasReading::take(rpc, payer, &head)).transpose()?;
        Ok::<_, Error>(ChainHealth { seen: Instant::now(), block: head.number, gas })
    };
    let mut level = None;
    while monitor.strong_count() > 0 {
        if let (Ok(health), Some(monitor)) = (look(), monitor.upgrade()) {
            *monitor.chain.lock().unwrap_or_else(PoisonError::into_inner) = health;
            let has_fallen = |gas: &GasReading| level.is_some_and(|last| gas.level < last);
            if let Some(warning) = health.gas.filter(has_fallen).and_then(|gas| gas.warning()) {
                log(&warning);
            }
            level = health.gas.map(|gas| gas.level);
        }
        std::thread::sleep(if level == Some(GasLevel::Empty) { LOOK_WHILE_EMPTY } else { LOOK_EVERY });
    }
}

fn resident_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(1_024.0 * status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<f64>().ok()?)
}

impl Monitor {
    /// `payer` is the account that needs ether, `log` hears when that runs short, and `read` adds the service's own
    /// readings.
    pub fn new(
        (service, common): (&'static str, &CommonSettings),
        (db, rpc, payer): (&Arc<Db>, &Rpc, Option<Address>),
        (tracer, log): (Tracer, &Log),
        read: impl Fn(&mut Gauges) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let chain = Mutex::new(ChainHealth { seen: Instant::now(), block: 0, gas: None });
        let monitor = Arc::new(Self {
            service,
            common: common.clone(),
            db: db.clone(),
            tracer,
            requests: Requests::default(),
            read: Box::new(read),
            chain,
            ready: Default::default(),
        });
        if common.metrics.is_some() || payer.is_some() {
            let (weak, rpc, log) = (Arc::downgrade(&monitor), rpc.clone(), log.clone());
            std::thread::spawn(move || watch_chain(&weak, &rpc, payer, &log));
        }
        monitor
    }

    fn chain(&self) -> ChainHealth {
        *self.chain.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn text(&self) -> String {
        let mut gauges = self.requests.gauges();
        let is_up = (self.read)(&mut gauges).is_ok();
        gauges.set(
            ("info", "The service and its version"),
            &[("service", self.service), ("version", env!("CARGO_PKG_VERSION"))],
            1.0,
        );
        gauges.set(("database_up", "Whether the database answers"), &[], is_up.into());
        resident_bytes().inspect(|bytes| {
            gauges.set(("resident_bytes", "The memory that the process holds"), &[], *bytes)
        });
        let ChainHealth { seen, block, gas } = self.chain();
        gauges.set(
            ("chain_silence_seconds", "The time since the chain last answered"),
            &[],
            seen.elapsed().as_secs_f64(),
        );
        gauges.set(("chain_block", "The chain's latest block"), &[], block as f64);
        if let Some(gas) = gas {
            gauges.set(("gas_ether", "What the account that pays gas holds"), &[], gas.wei as f64 / 1e18);
            let is_empty = gas.level == GasLevel::Empty;
            gauges.set(("gas_empty", "Whether that is too little to settle a payment"), &[], is_empty.into());
        }
        gauges.text()
    }

    /// The routes of the port for metrics.
    pub(crate) fn metrics(self: Arc<Self>) -> Router {
        let text = async move || {
            (
                [(header::CONTENT_TYPE, FORMAT)],
                tokio::task::spawn_blocking(move || self.text()).await.unwrap_or_default(),
            )
        };
        Router::new().route("/metrics", get(text))
    }

    /// Adds `/ready` to a service's routes, and has each request counted if anything is listening.
    pub(crate) fn watch(self: Arc<Self>, routes: Router) -> Router {
        let (common, routes) = (&self.common, routes.route("/ready", get(ready).with_state(self.clone())));
        if common.metrics.is_some() || common.traces.is_some() || common.logs_requests {
            routes.layer(from_fn_with_state(self, observe))
        } else {
            routes
        }
    }
}

/// A want of gas is shown, and does not fail it. The chain is the same for every instance, so a load balancer would drop
/// them all, and owners must still reach their Golems.
async fn ready(State(monitor): State<Arc<Monitor>>) -> Response {
    let mut last = monitor.ready.lock().await;
    if last.is_none_or(|(when, _)| when.elapsed() > READY_FOR) {
        let db = monitor.db.clone();
        let asked = tokio::task::spawn_blocking(move || {
            db.read(|sql| sql.count("SELECT COUNT(*) FROM migrations", &[])).is_ok()
        });
        *last = Some(asked.await.unwrap_or(false)).map(|is_ready| (Instant::now(), is_ready));
    }
    match *last {
        Some((_, true)) => {
            let mut answer = json!({ "ready": true });
            if let Some(gas) = monitor.chain().gas {
                (answer["gas"], answer["warning"]) = (json!(gas.level), json!(gas.warning()));
            }
            Json(answer).into_response()
        }
        _ => Error::refused(503, "not_ready", "the database does not answer").into_response(),
    }
}

/// Only a route's pattern is recorded, since a path or a query may name an owner.
async fn observe(State(monitor): State<Arc<Monitor>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let method = METHODS.into_iter().find(|method| request.method() == method).unwrap_or("_OTHER");
    let (parent, start) = (request.headers().get("traceparent").cloned(), Instant::now());
    let response = next.run(request).await;
    let (status, took) = (response.status(), start.elapsed());
    monitor.requests.count(&route, status.as_u16(), took);
    if !["/health", "/ready"].contains(&route.as_str()) {
        let trace = monitor.tracer.record(&TraceSpan {
            name: &format!("{method} {route}"),
            took,
            parent: parent.as_ref().and_then(|parent| parent.to_str().ok()),
            is_request: true,
            failure: status.is_server_error().then_some(status.as_str()),
            attributes: &[
                ("http.request.method", method),
                ("http.route", &route),
                ("http.response.status_code", status.as_str()),
            ],
        });
        if monitor.common.logs_requests {
            let line = json!({
                "time": SystemClock.now(), "level": "info", "message": "request", "service": monitor.service, "method": method,
                "route": route, "status": status.as_u16(), "seconds": took.as_secs_f64(), "trace_id": trace,
            });
            let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
        }
    }
    response
}
