//! Signals to every instance, through Valkey where there is more than one. Any of them may be lost.

use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use bardo_serve::Error;
use golem_core::Secret;
use redis::{Client, Connection, RedisResult, TlsCertificates};
use serde::{Deserialize, Serialize};
use styx_protocol::RelayFrame;

use crate::hub::CommandResult;

pub(crate) const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(crate) enum Signal {
    /// The log has grown.
    Wrote,
    Tell {
        owner: String,
        name: String,
        frame: Box<RelayFrame>,
    },
    Answer {
        name: String,
        id: u64,
        answer: CommandResult,
    },
    /// Closes a Golem's connections, but for one session.
    Evict {
        owner: String,
        name: String,
        except: u64,
        message: String,
    },
}

pub(crate) struct Bus(pub(crate) Option<SyncSender<String>>);
pub(crate) struct BusConnection(pub(crate) Client, pub(crate) Receiver<String>);

pub(crate) fn dial(client: &Client) -> RedisResult<Connection> {
    let connection = client.get_connection_with_timeout(PATIENCE)?;
    connection.set_read_timeout(Some(PATIENCE))?;
    connection.set_write_timeout(Some(PATIENCE)).map(|()| connection)
}

impl Bus {
    pub(crate) fn open(
        url: Option<&Secret>,
        authority: Option<&Path>,
    ) -> Result<(Self, Option<BusConnection>), Error> {
        let Some(url) = url else { return Ok((Self(None), None)) };
        let mut client = Client::open(url.expose()).map_err(|_| {
            Error::Input("valkey must be a URL such as redis://127.0.0.1:6379, or rediss:// for TLS".into())
        })?;
        if let Some(path) = authority {
            let unusable = |cause: String| Error::Input(format!("valkey_ca cannot be used: {cause}"));
            let root_cert = Some(std::fs::read(path).map_err(|error| unusable(error.to_string()))?);
            client = Client::build_with_tls(url.expose(), TlsCertificates { client_tls: None, root_cert })
                .map_err(|error| unusable(error.to_string()))?;
        }
        dial(&client).map_err(|error| Error::Failed(format!("cannot reach Valkey: {error}")))?;
        let (sender, queue) = sync_channel(4_096);
        Ok((Self(Some(sender)), Some(BusConnection(client, queue))))
    }
}
