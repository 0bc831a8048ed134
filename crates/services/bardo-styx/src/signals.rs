//! Sending signals on the bus, and acting on those that arrive.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use redis::{Client, Connection, RedisResult};

use crate::bus::{BusConnection, PATIENCE, Signal, dial};
use crate::core::{Core, encode};
use crate::hub::Outbound;

/// A subscriber hears its own instance's heartbeat, so one that is silent for this long has lost the server.
const SILENCE: Duration = Duration::from_secs(30);

impl Core {
    pub(crate) fn signal(&self, signal: Signal) {
        self.bus.0.iter().for_each(|bus| _ = bus.try_send(encode(&(&self.instance, &signal))));
        self.handle_signal(signal);
    }

    fn handle_signal(&self, signal: Signal) {
        match signal {
            Signal::Wrote => _ = self.log_wakeup.try_send(()),
            Signal::Tell { owner, name, frame } => self.hub.tell_clade(&owner, |member| {
                (member.name == name).then(|| Outbound::Frame(encode(&frame).into()))
            }),
            Signal::Answer { name, id, answer } => self.hub.answer(name, id, answer),
            Signal::Evict { owner, name, except, message } => {
                self.hub.tell_clade(&owner, |member| {
                    (member.name == name && member.session != except)
                        .then(|| Outbound::Bye(message.as_str().into()))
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
fn spawn_reconnecting(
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

pub(crate) fn connect(core: &Arc<Core>, BusConnection(client, queue): BusConnection) {
    spawn_reconnecting(core.clone(), client.clone(), move |core, mut connection| {
        while !core.is_closed.load(Relaxed) {
            match queue.recv_timeout(PATIENCE) {
                Ok(signal) => redis::cmd("PUBLISH").arg(core.channel()).arg(signal).exec(&mut connection)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(())
    });
    spawn_reconnecting(core.clone(), client, |core, mut connection| {
        let (mut subscriber, mut heard) = (connection.as_pubsub(), Instant::now());
        subscriber.subscribe(core.channel())?;
        while !core.is_closed.load(Relaxed) {
            match subscriber.get_message() {
                Ok(message) => {
                    heard = Instant::now();
                    let sent = serde_json::from_slice::<(String, Signal)>(message.get_payload_bytes()).ok();
                    sent.into_iter()
                        .filter(|(from, _)| *from != core.instance)
                        .for_each(|(_, signal)| core.handle_signal(signal));
                }
                Err(error) if error.is_timeout() && heard.elapsed() < SILENCE => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    });
}
