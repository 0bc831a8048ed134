//! A Golem's link to Styx: one outbound WebSocket, on a thread of its own.
//!
//! It shares nothing with the host but the folder. It reads what the Golem has said from the journal, and hands what it
//! hears to the host as any owner's request is. So the heartbeat never waits for it, and with the relay down a Golem
//! trades as before and catches up later.

mod crossing;
mod orders;
mod painter;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use golem_evm::{B256, LocalKey};
use golem_runtime::StrategyFile;
use styx_protocol::Pass;

use crossing::Crossing;
pub use painter::SceneReader;

/// The first wait before connecting again, and the longest.
const RETRY: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(30)];
/// How long the end of a run waits for its last words to be acknowledged.
const LAST_WORDS: Duration = Duration::from_secs(4);
const GLANCE: Duration = Duration::from_millis(10);

/// Which Golem goes to which relay.
#[derive(Clone)]
pub struct ClientConfig {
    origin: String,
    folder: PathBuf,
    key: LocalKey,
    pass: PathBuf,
    /// Its strategy, if its owner may edit that through the relay.
    pub strategy: Option<StrategyFile>,
    /// How often to leave a snapshot in its Vault, and the strategy's file to go with it.
    pub snapshots: Option<(Duration, PathBuf)>,
}

impl ClientConfig {
    /// The file of the pass is read again for each connection, and need not be there yet.
    pub fn new(origin: &str, folder: PathBuf, key: LocalKey, pass: PathBuf) -> Self {
        Self { origin: origin.into(), folder, key, pass, strategy: None, snapshots: None }
    }
}

/// A running link. Dropping it sends what is left to say, if the relay can be reached.
pub struct StyxClient {
    thread: JoinHandle<()>,
    is_ending: Arc<AtomicBool>,
}

impl StyxClient {
    /// Starts it. `log` hears when it joins, and once of each reason why it cannot.
    pub fn start(route: ClientConfig, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let is_ending = Arc::new(AtomicBool::new(false));
        let flag = is_ending.clone();
        Self { thread: std::thread::spawn(move || ply(&route, &flag, Arc::new(log))), is_ending }
    }
}

impl Drop for StyxClient {
    fn drop(&mut self) {
        self.is_ending.store(true, Relaxed);
        let start = Instant::now();
        while !self.thread.is_finished() && start.elapsed() < LAST_WORDS {
            sleep(GLANCE);
        }
    }
}

type Log = Arc<dyn Fn(&str) + Send + Sync>;

fn ply(route: &ClientConfig, is_ending: &AtomicBool, log: Log) {
    let (mut wait, mut told, mut kept) = (RETRY[0], String::new(), crossing::Kept::new());
    loop {
        let (is_last, began) = (is_ending.load(Relaxed), Instant::now());
        let attempt = Pass::read(&route.pass).map_err(|error| match route.pass.exists() {
            true => error.to_string(),
            false => "it has no pass; `bardo styx join` makes one".into(),
        });
        let attempt = attempt.and_then(|pass| Crossing::begin(route, pass, &mut kept, log.clone()));
        let ended = attempt.and_then(|crossing| {
            crossing.map_or(Ok(false), |crossing| {
                told.clear();
                crossing.run(is_ending).map(|()| true)
            })
        });
        match ended {
            Ok(true) => return,
            Err(cause) if cause != told => {
                log(&format!("it is not on Styx at {}, and goes on alone: {cause}", route.origin));
                told = cause;
            }
            _ => {}
        }
        wait = if began.elapsed() > RETRY[1] { RETRY[0] } else { wait.mul_f64(1.5).min(RETRY[1]) };
        // So that all who lost one relay do not come back at once.
        let until = Instant::now() + wait.mul_f64(0.5 + f64::from(B256::random()[0]) / 512.0);
        while Instant::now() < until && !is_ending.load(Relaxed) {
            sleep(5 * GLANCE);
        }
        if is_last {
            return;
        }
    }
}
