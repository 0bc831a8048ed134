//! Listening, and work that must not hold up other requests.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::SockRef;
use tokio::runtime::{Builder, Runtime};

use crate::{CommonSettings, Error, Log, Monitor, connection};

const MAX_BODY: usize = 1 << 20;
/// The connections that the system may hold for it to accept. The usual 128 would drop some of a burst.
const BACKLOG: i32 = 4_096;
const METRICS_CONNECTIONS: usize = 32;
/// How long a stop waits for what is under way. All of it is safe to cut off.
const WIND_DOWN: Duration = Duration::from_secs(3);

fn bind(address: SocketAddr) -> Result<TcpListener, Error> {
    let listener = TcpListener::bind(address)
        .and_then(|listener| SockRef::from(&listener).listen(BACKLOG).map(|()| listener));
    listener.map_err(|error| Error::Failed(format!("cannot listen on {address}: {error}")))
}

/// How many connections there are files for, with a quarter of them kept for databases, snapshots and the chain.
fn most_connections() -> usize {
    // Most systems allow 1,024 until they are asked for more, and macOS refuses to be asked for all.
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raise = |files: Option<u64>| setrlimit(Resource::Nofile, Rlimit { current: files, maximum }).is_ok();
    if !raise(maximum) && current.is_some_and(|files| files < 10_240) {
        raise(Some(10_240));
    }
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 22) as usize / 4 * 3
}

/// Takes a service's port, and fills in its URL if none is set.
pub fn listen(common: &mut CommonSettings) -> Result<TcpListener, Error> {
    let listener = bind(common.listen)?;
    common.listen = listener.local_addr()?;
    if common.url.is_empty() && common.listen.ip().is_unspecified() {
        return Err(Error::needs("`url`, where its users reach it"));
    } else if common.url.is_empty() {
        common.url = format!("http://{}", common.listen);
    }
    Ok(listener)
}

/// Does work that waits for a database, a chain or a provider. A failure that is not the caller's goes in the log.
pub async fn blocking<T: Send + 'static>(
    log: &Log,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| Err(Error::Failed("it panicked".into()))).inspect_err(|error| {
        if matches!(error, Error::Failed(_)) {
            log(&format!("a request: {error}"));
        }
    })
}

/// Serves routes until it is dropped. Whatever they block on must outlive it, so as not to be dropped on its threads.
pub struct Server {
    runtime: Option<Runtime>,
    _monitor: Arc<Monitor>,
}

impl Server {
    /// `routes` is called where tasks can be spawned. `front` may put something before them, that sees a request first.
    pub fn start(
        listener: TcpListener,
        monitor: Arc<Monitor>,
        routes: impl FnOnce() -> Router,
        front: impl FnOnce(Router) -> Router,
    ) -> Result<Self, Error> {
        let runtime = Builder::new_multi_thread().max_blocking_threads(256).enable_all().build()?;
        let inside = runtime.enter();
        let routes = routes()
            .method_not_allowed_fallback(async || {
                Error::refused(405, "method_not_allowed", "that route takes another method")
            })
            .layer(DefaultBodyLimit::max(MAX_BODY));
        let metrics = monitor
            .common
            .metrics
            .map(bind)
            .transpose()?
            .map(|listener| (listener, monitor.clone().metrics(), METRICS_CONNECTIONS));
        let public = (listener, front(monitor.clone().watch(routes)), most_connections());
        for (listener, routes, most) in [public].into_iter().chain(metrics) {
            listener.set_nonblocking(true)?;
            runtime.spawn(connection::serve(tokio::net::TcpListener::from_std(listener)?, routes, most));
        }
        drop(inside);
        Ok(Self { runtime: Some(runtime), _monitor: monitor })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.runtime.take().expect("it is dropped once").shutdown_timeout(WIND_DOWN);
    }
}
