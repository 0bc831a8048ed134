//! A Golem's link to Styx: one outbound WebSocket, on a thread of its own.
//!
//! It shares nothing with the host but the folder. It reads outbound messages from the journal, and passes inbound
//! ones to the host in the same way as an owner's request. So the heartbeat never waits for it, and with the relay down
//! a Golem trades as before and catches up later. The frames and their signatures are in `styx-protocol`.

mod commands;
mod config;
mod connection;
mod scenes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use golem_evm::B256;
use styx_protocol::Pass;

pub use config::ClientConfig;
use config::Log;
use connection::{ClientState, Connection};
pub use scenes::SceneReader;

const FIRST_RETRY_WAIT: Duration = Duration::from_millis(250);
const MAX_RETRY_WAIT: Duration = Duration::from_secs(30);
/// How long the end of a run waits for its last messages to be acknowledged.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(4);
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A running link. Dropping it sends any messages that are left, if the relay can be reached.
pub struct StyxClient {
    thread: JoinHandle<()>,
    is_ending: Arc<AtomicBool>,
}

impl StyxClient {
    /// Starts the thread. `log` is told when it joins, and once of each reason why it cannot.
    pub fn start(config: ClientConfig, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let is_ending = Arc::new(AtomicBool::new(false));
        let flag = is_ending.clone();
        Self { thread: std::thread::spawn(move || stay_connected(&config, &flag, Arc::new(log))), is_ending }
    }
}

impl Drop for StyxClient {
    fn drop(&mut self) {
        self.is_ending.store(true, Relaxed);
        let start = Instant::now();
        while !self.thread.is_finished() && start.elapsed() < FLUSH_TIMEOUT {
            sleep(EXIT_POLL_INTERVAL);
        }
    }
}

fn stay_connected(config: &ClientConfig, is_ending: &AtomicBool, log: Log) {
    let mut wait = FIRST_RETRY_WAIT;
    let mut last_error = String::new();
    let mut state = ClientState::new(config);
    loop {
        let (is_last, began) = (is_ending.load(Relaxed), Instant::now());
        let attempt = Pass::read(&config.pass).map_err(|error| match config.pass.exists() {
            true => error.to_string(),
            false => "it has no pass; `bardo styx join` makes one".into(),
        });
        let attempt = attempt.and_then(|pass| Connection::begin(config, pass, &mut state, log.clone()));
        let ended = attempt.and_then(|connection| {
            connection.map_or(Ok(false), |connection| {
                last_error.clear();
                connection.run(is_ending).map(|()| true)
            })
        });
        match ended {
            Ok(true) => return,
            Err(cause) if cause != last_error => {
                log(&format!("it is not on Styx at {}, and goes on alone: {cause}", config.origin));
                last_error = cause;
            }
            _ => {}
        }
        wait = if began.elapsed() > MAX_RETRY_WAIT {
            FIRST_RETRY_WAIT
        } else {
            wait.mul_f64(1.5).min(MAX_RETRY_WAIT)
        };
        // The wait is random, so that the clients of a relay that went down do not all reconnect at once.
        let until = Instant::now() + wait.mul_f64(0.5 + f64::from(B256::random()[0]) / 512.0);
        while Instant::now() < until && !is_ending.load(Relaxed) {
            sleep(5 * EXIT_POLL_INTERVAL);
        }
        if is_last {
            return;
        }
    }
}
