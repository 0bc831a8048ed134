//! Sends what a journal holds for its owner, with a thread for each receiver. An alert counts as sent only once the
//! receiver has taken it, so after a crash it may arrive twice, and never not at all.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{JoinHandle, sleep, spawn};
use std::time::{Duration, Instant};

use bardo_user::User;
use golem_alerts::{Alert, Receiver};
use golem_core::Span;
use golem_evm::{Clock, SystemClock};
use golem_runtime::{AlertLog, Status};

use super::backlog::Backlog;
use super::progress::Progress;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// How long a program that is ending waits for its receivers.
const PATIENCE: Duration = Duration::from_secs(10);
/// A service tries a failed start again every few seconds. The owner is told of that this often.
const RETELL_FAILURE_AFTER: Span = Span::HOUR;
/// After this many inputs with nothing to send, that is written down, so that no start has to read them again.
const QUIET_INPUTS: u64 = 4_096;

struct Shared {
    folder: PathBuf,
    name: String,
    user: Arc<dyn User>,
    progress: Mutex<Progress>,
    /// The journal will grow no more.
    is_ending: AtomicBool,
    /// Nothing more is to be tried.
    has_ended: AtomicBool,
}

/// One run's alerts.
pub struct Outbox {
    shared: Arc<Shared>,
    /// The last input from before this run.
    head: u64,
    receivers: Vec<Receiver>,
    senders: Vec<JoinHandle<()>>,
}

impl Outbox {
    /// Called before the host starts, so that a new receiver is sent all that this run does. It writes nothing.
    pub(crate) fn new(folder: &Path, user: Arc<dyn User>) -> Self {
        let absolute = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let name = absolute.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self::named(folder, name, user)
    }

    /// The same for a Golem whose name is not its folder's.
    pub fn named(folder: &Path, name: String, user: Arc<dyn User>) -> Self {
        let progress = Mutex::new(Progress::read(folder));
        let (is_ending, has_ended) = Default::default();
        let shared = Arc::new(Shared { folder: folder.into(), name, user, progress, is_ending, has_ended });
        Self { shared, head: AlertLog::head(folder), receivers: Vec::new(), senders: Vec::new() }
    }

    /// Starts sending, once the host has started. A receiver that is left out this time keeps its place in the journal.
    pub fn start(&mut self, receivers: Vec<Receiver>) {
        let first = (self.head + 1) * AlertLog::IDS_AN_INPUT;
        let mut progress = self.shared.progress.lock().expect("no thread has panicked");
        progress.failed_at = None;
        for receiver in &receivers {
            let mut backlog = Backlog::default();
            let next = progress.next.entry(receiver.name().into()).or_insert_with(|| {
                // What is wrong already was raised before this receiver could hear of it.
                let standing = Status::read(&self.shared.folder).map_or(Vec::new(), |status| status.alerts);
                for (text, id) in standing.into_iter().zip(first - AlertLog::IDS_AN_INPUT / 2..) {
                    backlog.push(Alert { id, ..self.shared.alert("alert", text) });
                }
                first
            });
            // The journal may have been put back to an earlier day.
            *next = first.min(*next);
            let (shared, receiver, next) = (self.shared.clone(), receiver.clone(), *next);
            self.senders.push(spawn(move || shared.send_all(&receiver, backlog, next)));
        }
        if !receivers.is_empty() {
            self.shared.save(&progress);
        }
        self.receivers = receivers;
    }

    /// Sends what is left. It waits a few seconds, and longer for as long as `keeps_waiting` says.
    pub(crate) fn finish(&self, keeps_waiting: impl Fn() -> bool) {
        self.finish_within(PATIENCE, keeps_waiting);
    }

    /// The same with this much patience.
    pub fn finish_within(&self, patience: Duration, keeps_waiting: impl Fn() -> bool) {
        self.shared.is_ending.store(true, SeqCst);
        if !await_all(&self.senders, patience, keeps_waiting) {
            self.shared
                .user
                .warn("some alerts have not been delivered; they are sent when the Golem is next run");
        }
        self.shared.has_ended.store(true, SeqCst);
    }

    /// Tells of an error that has ended the run. The journal may be what failed, so this does not go through it.
    pub(crate) fn tell_failure(&self, text: &str) {
        let send = |receiver: &Receiver| {
            let (receiver, alert) = (receiver.clone(), self.shared.alert("stopped", text.into()));
            spawn(move || _ = receiver.send(&alert))
        };
        await_all(&Vec::from_iter(self.receivers.iter().map(send)), PATIENCE, || false);
    }

    /// The same for a start that has failed, unless one was told of lately.
    pub(crate) fn tell_failed_start(mut self, receivers: Vec<Receiver>, text: &str) {
        let (mut progress, now) = (Progress::read(&self.shared.folder), SystemClock.now());
        let is_told = progress
            .failed_at
            .replace(now)
            .is_some_and(|then| then <= now && now - then < RETELL_FAILURE_AFTER);
        if !is_told && self.shared.folder.is_dir() && progress.write(&self.shared.folder).is_ok() {
            self.receivers = receivers;
            self.tell_failure(text);
        }
    }
}

/// Returns whether they all ended.
fn await_all(threads: &[JoinHandle<()>], patience: Duration, keeps_waiting: impl Fn() -> bool) -> bool {
    let since = Instant::now();
    while !threads.iter().all(JoinHandle::is_finished) {
        if since.elapsed() > patience && !keeps_waiting() {
            return false;
        }
        sleep(Duration::from_millis(10));
    }
    true
}

impl Shared {
    fn alert(&self, kind: &'static str, text: String) -> Alert {
        Alert::new(&self.name, kind, SystemClock.now(), text)
    }

    fn save(&self, progress: &Progress) {
        if let Err(error) = progress.write(&self.folder) {
            self.user.warn(&format!("{error}; some alerts may be sent twice"));
        }
    }

    fn mark(&self, receiver: &Receiver, next: u64) {
        let mut progress = self.progress.lock().expect("no thread has panicked");
        progress.next.insert(receiver.name().into(), next);
        self.save(&progress);
    }

    /// Waits, but not past the moment when the run begins to end. Returns whether to go on.
    fn wait(&self, pause: Duration) -> bool {
        let (since, was_ending) = (Instant::now(), self.is_ending.load(SeqCst));
        while since.elapsed() < pause && self.is_ending.load(SeqCst) == was_ending {
            sleep(pause.min(Duration::from_millis(50)));
        }
        !self.has_ended.load(SeqCst)
    }

    /// Sends the backlog, and then each alert from the id `next` on, until the journal has ended.
    fn send_all(&self, receiver: &Receiver, mut backlog: Backlog, mut next: u64) {
        let warn = |line: &str| self.user.warn(line);
        let after = (next / AlertLog::IDS_AN_INPUT).saturating_sub(1);
        let mut log = match AlertLog::open(&self.folder, &self.name, after) {
            Ok(log) => log,
            Err(error) => return warn(&format!("no alert can be sent to {}: {error}", receiver.name())),
        };
        loop {
            // Asked first, so that the last rows are read before it ends.
            let is_ending = self.is_ending.load(SeqCst);
            // What cannot be read now is read at the next look.
            while let Ok(Some(alerts)) = log.more() {
                alerts.into_iter().filter(|alert| alert.id >= next).for_each(|alert| backlog.push(alert));
            }
            let unread = (log.read_to() + 1) * AlertLog::IDS_AN_INPUT;
            let pause = match backlog.pop() {
                Some((alert, following)) => {
                    if !receiver.deliver(&alert, &warn, |pause| self.wait(pause)) {
                        return;
                    }
                    next = following;
                    self.mark(receiver, next);
                    receiver.pace()
                }
                None if is_ending => return,
                None if unread > next + QUIET_INPUTS * AlertLog::IDS_AN_INPUT => {
                    next = unread;
                    self.mark(receiver, next);
                    LOOK_EVERY
                }
                None => LOOK_EVERY,
            };
            if !self.wait(pause) {
                return;
            }
        }
    }
}
