//! A blocking connection to a relay.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use golem_core::Untrusted;
use golem_evm::LocalKey;
use rustls::{ClientConnection, StreamOwned};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};
use url::{Host, Url};

use crate::{ClientFrame, Hello, MAX_FRAME, RelayFrame, SOCKET, VERSION, Welcome};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A relay pings three times in this long.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(80);

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

/// The `http` or `https` origin of a relay, however its URL is written: with `ws` or `wss`, or its socket's path.
pub fn origin_of(url: &str) -> Result<String, String> {
    let url = url.trim();
    let url = url.strip_prefix("ws").map_or(url.into(), |rest| format!("http{rest}"));
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme()) && ["", SOCKET].contains(&url.path().trim_end_matches('/'))
    };
    let url = Url::parse(&url)
        .ok()
        .filter(is_plain)
        .ok_or("must be a URL with no path, such as https://styx.example.com")?;
    Ok(url.origin().ascii_serialization())
}

/// An open WebSocket. Any error ends it, and is a message for the Golem's owner.
pub struct RelaySocket {
    socket: WebSocket<Box<dyn Stream>>,
    /// The same connection, for setting how long a read waits.
    tcp: TcpStream,
    last_received: Instant,
}

fn describe(error: impl std::fmt::Display) -> String {
    Untrusted::cut(&error.to_string(), 300).to_string()
}

impl RelaySocket {
    /// Connects to the relay at an origin, and says nothing yet.
    pub fn open(origin: &str) -> Result<Self, String> {
        let url = Url::parse(origin).map_err(describe)?;
        let host = match url.host().ok_or("its URL has no host")? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let port = url.port_or_known_default().unwrap_or(0);
        // A minimal container has no hosts file to resolve `localhost`.
        let loopback =
            |error| if host == "localhost" { ("127.0.0.1", port).to_socket_addrs() } else { Err(error) };
        let mut places = (host.as_str(), port).to_socket_addrs().or_else(loopback).map_err(describe)?;
        let first = TcpStream::connect_timeout(&places.next().ok_or("its name has no address")?, TIMEOUT);
        let tcp = places
            .fold(first, |tcp, place| tcp.or_else(|_| TcpStream::connect_timeout(&place, TIMEOUT)))
            .map_err(describe)?;
        let stream = (|| {
            tcp.set_nodelay(true)?;
            tcp.set_read_timeout(Some(TIMEOUT))?;
            tcp.set_write_timeout(Some(TIMEOUT))?;
            tcp.try_clone()
        })()
        .map_err(describe)?;
        let stream: Box<dyn Stream> = if url.scheme() == "https" {
            let trust = Arc::new(bardo_http::tls());
            Box::new(StreamOwned::new(
                ClientConnection::new(trust, host.try_into().map_err(describe)?).map_err(describe)?,
                stream,
            ))
        } else {
            Box::new(stream)
        };
        let limits = WebSocketConfig::default()
            .read_buffer_size(8 << 10)
            .max_message_size(Some(MAX_FRAME))
            .max_frame_size(Some(MAX_FRAME));
        let address = format!("ws{}{SOCKET}", origin.trim_start_matches("http"));
        let (socket, _) =
            tungstenite::client::client_with_config(address, stream, Some(limits)).map_err(describe)?;
        Ok(Self { socket, tcp, last_received: Instant::now() })
    }

    /// Connects to the relay that a hello names, and answers its challenge.
    pub fn join(hello: Hello, key: &LocalKey) -> Result<(Self, Welcome), String> {
        let mut socket = Self::open(&hello.origin)?;
        let nonce = match socket.receive(TIMEOUT)? {
            Some(RelayFrame::Challenge { version: VERSION, nonce }) => nonce,
            Some(RelayFrame::Challenge { version, .. }) => {
                return Err(format!("it speaks version {version}, which needs a newer Bardo"));
            }
            _ => return Err("it sent no challenge".into()),
        };
        socket.send(&ClientFrame::Hello(Box::new(hello.signed(key, nonce))))?;
        match socket.receive(3 * TIMEOUT)? {
            Some(RelayFrame::Welcome(welcome)) => Ok((socket, welcome)),
            _ => Err("it sent no welcome".into()),
        }
    }

    /// Sends a frame.
    pub fn send(&mut self, frame: &ClientFrame) -> Result<(), String> {
        self.socket.send(Message::text(serde_json::to_string(frame).expect("it is JSON"))).map_err(describe)
    }

    /// The next frame, if it comes within this long. A goodbye is an error, with its reason.
    pub fn receive(&mut self, wait: Duration) -> Result<Option<RelayFrame>, String> {
        let deadline = Instant::now() + wait;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            self.tcp.set_read_timeout(Some(left.max(Duration::from_millis(1)))).map_err(describe)?;
            match self.socket.read().inspect(|_| self.last_received = Instant::now()) {
                Ok(Message::Text(text)) => {
                    return match serde_json::from_str(&text).unwrap_or(RelayFrame::Unknown) {
                        RelayFrame::Bye { message, .. } => Err(describe(message)),
                        frame => Ok(Some(frame)),
                    };
                }
                Ok(_) if !left.is_zero() => {}
                Ok(_) => return Ok(None),
                Err(tungstenite::Error::Io(error))
                    if [ErrorKind::WouldBlock, ErrorKind::TimedOut, ErrorKind::Interrupted]
                        .contains(&error.kind()) =>
                {
                    return if self.last_received.elapsed() > SILENCE_TIMEOUT {
                        Err("it has gone silent".into())
                    } else {
                        Ok(None)
                    };
                }
                Err(_) => return Err("the connection broke".into()),
            }
        }
    }
}
