//! Listening, and work that must not hold up other requests.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use tokio::runtime::{Builder, Runtime};

use crate::{Basics, Error};

const MAX_BODY: usize = 1 << 20;
/// How long a stop waits for what is under way. All of it is safe to cut off.
const WIND_DOWN: Duration = Duration::from_secs(3);

/// What hears the lines that an operator should read.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

/// Takes a service's port, and fills in its URL if none is set.
pub fn listen(basics: &mut Basics) -> Result<TcpListener, Error> {
    let listener = TcpListener::bind(basics.listen)
        .map_err(|error| Error::Failed(format!("cannot listen on {}: {error}", basics.listen)))?;
    basics.listen = listener.local_addr()?;
    if basics.url.is_empty() && basics.listen.ip().is_unspecified() {
        return Err(Error::needs("`url`, where its users reach it"));
    } else if basics.url.is_empty() {
        basics.url = format!("http://{}", basics.listen);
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
pub struct Server(Option<Runtime>);

impl Server {
    /// `routes` is called where tasks can be spawned.
    pub fn start(listener: TcpListener, routes: impl FnOnce() -> Router) -> Result<Self, Error> {
        let runtime = Builder::new_multi_thread().max_blocking_threads(256).enable_all().build()?;
        let inside = runtime.enter();
        listener.set_nonblocking(true)?;
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        let routes = routes()
            .method_not_allowed_fallback(async || {
                Error::refused(405, "method_not_allowed", "that route takes another method")
            })
            .layer(DefaultBodyLimit::max(MAX_BODY));
        runtime.spawn(
            axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).into_future(),
        );
        drop(inside);
        Ok(Self(Some(runtime)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.take().expect("it is dropped once").shutdown_timeout(WIND_DOWN);
    }
}
