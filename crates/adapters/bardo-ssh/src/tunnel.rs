//! Bytes, in the binary messages of a WebSocket.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use golem_core::{Secret, Untrusted};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config};

/// The service may wait 20 seconds for the other end.
const TIMEOUT: Duration = Duration::from_secs(30);
/// A proxy closes a connection that is quiet for long.
const PING_EVERY: Duration = Duration::from_secs(20);

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// An open WebSocket.
pub struct Tunnel {
    pub(crate) socket: Socket,
    pub(crate) runtime: Runtime,
}

fn complaint(error: Error) -> String {
    match error {
        Error::Http(answer) => {
            let body = String::from_utf8_lossy(answer.body().as_deref().unwrap_or_default()).into_owned();
            format!("the service answers {}: {}", answer.status().as_u16(), Untrusted::cut(&body, 300))
        }
        error => format!("cannot reach the service: {error}"),
    }
}

/// Copies both ways until either side ends.
pub(crate) async fn pump(socket: Socket, mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) {
    let (mut sink, mut frames) = socket.split();
    let outward = async {
        let mut buffer = vec![0; 32 << 10];
        loop {
            let message = match tokio::time::timeout(PING_EVERY, from.read(&mut buffer)).await {
                Ok(Ok(read @ 1..)) => Message::binary(buffer[..read].to_vec()),
                Ok(_) => return sink.close().await.ok(),
                Err(_) => Message::Ping(Default::default()),
            };
            sink.send(message).await.ok()?;
        }
    };
    let inward = async {
        while let Some(Ok(message)) = frames.next().await {
            if let Message::Binary(bytes) = message {
                to.write_all(&bytes).await.ok().and(to.flush().await.ok())?;
            }
        }
        Some(())
    };
    tokio::select! { _ = outward => {}, _ = inward => {} }
}

impl Tunnel {
    /// Opens one at an `http` or `https` URL, with a bearer token.
    pub fn open(url: &str, token: &Secret) -> Result<Self, String> {
        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
        let mut request = url.replacen("http", "ws", 1).into_client_request().map_err(complaint)?;
        let bearer = format!("Bearer {}", token.expose()).parse().map_err(|_| "that is not a ticket")?;
        request.headers_mut().insert("authorization", bearer);
        let trust = url.starts_with("https").then(|| Connector::Rustls(Arc::new(bardo_http::tls())));
        let limits = WebSocketConfig::default().max_message_size(Some(1 << 20)).max_frame_size(Some(1 << 20));
        let opening = async {
            tokio::time::timeout(TIMEOUT, connect_async_tls_with_config(request, Some(limits), true, trust))
                .await
        };
        let (socket, _) =
            runtime.block_on(opening).map_err(|_| "the service does not answer")?.map_err(complaint)?;
        Ok(Self { socket, runtime })
    }

    /// Joins it to standard input and output, as `ssh` wants of a `ProxyCommand`.
    pub fn splice(self) {
        self.runtime.block_on(pump(self.socket, tokio::io::stdin(), tokio::io::stdout()));
        // A read of standard input cannot be called off.
        self.runtime.shutdown_background();
    }
}
