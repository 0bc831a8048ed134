//! Accepts connections and serves HTTP on them, while it tells [`Waits`] whose turn it is on each.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::ConnectInfo;
use axum::http::{Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower_service::Service;

use crate::Error;
use crate::waits::{Awaited, Client, Direction, Waits};

/// The most that a request's headers may take. A payment's may be 16 kB.
const BUFFER: usize = 64 << 10;
/// The memory that each piece of a body takes, however short the piece is.
const PIECE_OVERHEAD: usize = 64;
const CHECK_EVERY: Duration = Duration::from_millis(250);
/// A WebSocket whose peer has vanished is found by TCP's own probes, after this much silence.
const PROBE_AFTER: Duration = Duration::from_secs(60);

tokio::task_local! {
    /// The connection whose request is being handled.
    static CLIENT: Client;
}

/// While this is held, a WebSocket is timed, counted and cut like a request that has not arrived whole.
#[must_use]
pub struct AwaitedGreeting(Client);

impl AwaitedGreeting {
    /// Call it in the handler that accepts a stranger's WebSocket, and drop it once the first message has come.
    pub fn begin() -> Self {
        let client = CLIENT.get();
        client.begin(Awaited::Greeting, 0);
        Self(client)
    }
}

impl Drop for AwaitedGreeting {
    fn drop(&mut self) {
        self.0.end_if(Awaited::Greeting);
    }
}

/// Says that the body of the request being handled goes to disk, and so takes no memory.
pub(crate) fn expect_upload() {
    CLIENT.with(|client| client.begin(Awaited::Upload, 0));
}

/// The places that a connection takes. It keeps them after an upgrade to a WebSocket.
struct Places {
    _connection: OwnedSemaphorePermit,
    stream: std::sync::OnceLock<OwnedSemaphorePermit>,
}

struct Socket {
    stream: TcpStream,
    client: Client,
    is_blocked: bool,
    _places: Arc<Places>,
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.is_blocked {
            // Otherwise the system would keep megabytes for a client that does not read them.
            let _ = SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
        }
        self.client.end(Direction::In);
        self.client.end(Direction::Out);
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.client.is_cut(Direction::In, cx.waker()) {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        let before = buffer.filled().len();
        let polled = Pin::new(&mut self.stream).poll_read(cx, buffer);
        if let bytes @ 1.. = buffer.filled().len() - before {
            self.client.has_sent(bytes);
        }
        polled
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.client.is_cut(Direction::Out, cx.waker()) {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        let polled = Pin::new(&mut self.stream).poll_write_vectored(cx, pieces);
        if polled.is_ready() {
            self.client.has_read();
        } else if !self.is_blocked {
            self.client.begin(Awaited::Reading, pieces.iter().map(|piece| piece.len()).sum());
        }
        self.is_blocked = polled.is_pending();
        polled
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

/// A request's body. The wait for it starts when a handler first asks for it, which may be after slow work of its own.
struct RequestBody {
    body: Incoming,
    client: Client,
    /// The bytes that came with the headers, until the wait has started.
    unasked: Option<usize>,
}

impl RequestBody {
    fn end_wait(&self) {
        self.client.end_if(Awaited::Body);
        self.client.end_if(Awaited::Upload);
    }
}

impl HttpBody for RequestBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, hyper::Error>>> {
        if let Some(bytes) = self.unasked.take() {
            self.client.begin_unless_waiting(Awaited::Body, bytes);
        }
        let polled = Pin::new(&mut self.body).poll_frame(cx);
        match polled {
            Poll::Ready(Some(Ok(_))) => self.client.holds(PIECE_OVERHEAD),
            Poll::Ready(_) => self.end_wait(),
            Poll::Pending => {}
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for RequestBody {
    fn drop(&mut self) {
        self.end_wait();
    }
}

/// An answer's body. The wait for the next request starts when the last of it has been handed over.
struct AnswerBody(Body, Client);

impl HttpBody for AnswerBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for AnswerBody {
    fn drop(&mut self) {
        self.1.begin(Awaited::NextRequest, 0);
    }
}

/// What serves the requests of one connection.
#[derive(Clone)]
struct Exchange {
    routes: Router,
    peer: SocketAddr,
    client: Client,
    places: Arc<Places>,
    streams: Arc<Semaphore>,
}

impl Exchange {
    async fn answer(mut self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (client, unasked) = (self.client.clone(), Some(self.client.end(Direction::In)));
        let mut request = request.map(|body| RequestBody { body, client: client.clone(), unasked });
        request.extensions_mut().insert(ConnectInfo(self.peer));
        let mut answer = CLIENT.scope(client.clone(), async { self.routes.call(request).await }).await?;
        let is_upgrade = answer.status() == StatusCode::SWITCHING_PROTOCOLS;
        let kind = answer.headers().get(header::CONTENT_TYPE);
        let is_stream =
            is_upgrade || kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        if is_stream && self.places.stream.get().is_none() {
            match self.streams.try_acquire_owned() {
                Ok(place) => _ = self.places.stream.set(place),
                Err(_) => {
                    let full = Error::refused(503, "full", "this instance has no room for another stream");
                    answer = full.into_response();
                }
            }
        }
        if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(answer);
        }
        Ok(answer.map(|body| Body::new(AnswerBody(body, client))))
    }
}

/// Serves up to `most` connections at a time. Streams and WebSockets last for as long as they like, so they get only
/// three quarters of that, and a request always finds room.
pub(crate) async fn serve(listener: TcpListener, routes: Router, most: usize) {
    let waits = Waits::default();
    let (connections, streams) = (Arc::new(Semaphore::new(most)), Arc::new(Semaphore::new(most / 4 * 3)));
    let timed = waits.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            timed.cut_overdue();
        }
    });
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // The rest of the process may have used up its files.
            waits.cut_longest();
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let places = Arc::new(Places {
            _connection: make_room(&connections, &waits).await,
            stream: Default::default(),
        });
        let _ = stream.set_nodelay(true);
        let _ = SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_AFTER));
        let client = waits.admit();
        let socket = Socket { stream, client: client.clone(), is_blocked: false, _places: places.clone() };
        let exchange = Exchange { routes: routes.clone(), peer, client, places, streams: streams.clone() };
        let service = service_fn(move |request| exchange.clone().answer(request));
        let connection =
            http1::Builder::new().max_buf_size(BUFFER).serve_connection(TokioIo::new(socket), service);
        tokio::spawn(connection.with_upgrades());
    }
}

async fn make_room(connections: &Arc<Semaphore>, waits: &Waits) -> OwnedSemaphorePermit {
    loop {
        if connections.available_permits() == 0 {
            waits.cut_longest();
        }
        if let Ok(Ok(place)) = tokio::time::timeout(CHECK_EVERY, connections.clone().acquire_owned()).await {
            return place;
        }
    }
}
