//! Signals to every instance, through Valkey where there is more than one. Any of them may be lost.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use bardo_serve::Error;
use golem_core::Secret;
use redis::{Client, Connection, RedisResult};
use serde::{Deserialize, Serialize};
use styx_protocol::RelayFrame;

use crate::core::{Core, encode};
use crate::hub::{Answer, Push};

const PATIENCE: Duration = Duration::from_secs(2);
/// A subscriber hears its own instance's beat, so one that is silent for this long has lost the server.
const SILENCE: Duration = Duration::from_secs(30);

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
        answer: Answer,
    },
    /// Closes a Golem's connections, but for one session.
    Evict {
        owner: String,
        name: String,
        except: u64,
        message: String,
    },
}

pub(crate) struct Bus(Option<SyncSender<String>>);
pub(crate) struct Wire(Client, Receiver<String>);

fn dial(client: &Client) -> RedisResult<Connection> {
    let connection = client.get_connection_with_timeout(PATIENCE)?;
    connection.set_read_timeout(Some(PATIENCE))?;
    connection.set_write_timeout(Some(PATIENCE)).map(|()| connection)
}

impl Bus {
    pub(crate) fn open(url: Option<&Secret>) -> Result<(Self, Option<Wire>), Error> {
        let Some(url) = url else { return Ok((Self(None), None)) };
        let client = Client::open(url.expose())
            .map_err(|_| Error::Input("valkey must be a URL such as redis://127.0.0.1:6379".into()))?;
        dial(&client).map_err(|error| Error::Failed(format!("cannot reach Valkey: {error}")))?;
        let (sender, queue) = sync_channel(4_096);
        Ok((Self(Some(sender)), Some(Wire(client, queue))))
    }
}

impl Core {
    pub(crate) fn signal(&self, signal: Signal) {
        self.bus.0.iter().for_each(|bus| _ = bus.try_send(encode(&(&self.instance, &signal))));
        self.heed(signal);
    }

    fn heed(&self, signal: Signal) {
        match signal {
            Signal::Wrote => _ = self.bell.try_send(()),
            Signal::Tell { owner, name, frame } => self.hub.tell_clade(&owner, |member| {
                (member.name == name).then(|| Push::Frame(encode(&frame).into()))
            }),
            Signal::Answer { name, id, answer } => self.hub.answer(name, id, answer),
            Signal::Evict { owner, name, except, message } => {
                self.hub.tell_clade(&owner, |member| {
                    (member.name == name && member.session != except)
                        .then(|| Push::Bye(message.as_str().into()))
                });
            }
        }
    }

    /// Relays that share a server do not hear each other.
    fn channel(&self) -> String {
        format!("styx:{}", self.epoch)
    }
}

/// Runs `task` until the instance closes, again after each failure.
fn insist(
    core: Arc<Core>,
    client: Client,
    task: impl Fn(&Core, Connection) -> RedisResult<()> + Send + 'static,
) {
    std::thread::spawn(move || {
        while !core.is_closed.load(Relaxed) {
            if let Ok(connection) = dial(&client)
                && let Err(error) = task(&core, connection)
            {
                (core.log)(&format!(
                    "Valkey is out of reach, so entries are slower and commands stay on this instance: {error}"
                ));
            }
            std::thread::sleep(PATIENCE / 4);
        }
    });
}

pub(crate) fn connect(core: &Arc<Core>, Wire(client, queue): Wire) {
    insist(core.clone(), client.clone(), move |core, mut connection| {
        while !core.is_closed.load(Relaxed) {
            match queue.recv_timeout(PATIENCE) {
                Ok(signal) => redis::cmd("PUBLISH").arg(core.channel()).arg(signal).exec(&mut connection)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(())
    });
    insist(core.clone(), client, |core, mut connection| {
        let (mut subscriber, mut heard) = (connection.as_pubsub(), Instant::now());
        subscriber.subscribe(core.channel())?;
        while !core.is_closed.load(Relaxed) {
            match subscriber.get_message() {
                Ok(message) => {
                    heard = Instant::now();
                    let sent = serde_json::from_slice::<(String, Signal)>(message.get_payload_bytes()).ok();
                    sent.into_iter()
                        .filter(|(from, _)| *from != core.instance)
                        .for_each(|(_, signal)| core.heed(signal));
                }
                Err(error) if error.is_timeout() && heard.elapsed() < SILENCE => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    });
}
