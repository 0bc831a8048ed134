//! Writes to the standard streams. A running Golem does so from a thread of its own, since a pipe that nobody reads,
//! or a terminal that is held with Ctrl-S, would otherwise stop its heartbeat.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};

/// Lines that wait for standard error. Any more are left out.
const MAX_WAITING: usize = 1_000;
/// How long a program that is ending waits for a stream that takes nothing.
const PATIENCE: Duration = Duration::from_secs(3);

static QUEUE: OnceLock<SyncSender<String>> = OnceLock::new();
static QUEUED: AtomicU64 = AtomicU64::new(0);
static WRITTEN: AtomicU64 = AtomicU64::new(0);

/// From now on no write waits for a reader.
pub(crate) fn never_wait() {
    QUEUE.get_or_init(|| {
        let (queue, lines) = sync_channel::<String>(MAX_WAITING);
        std::thread::spawn(move || {
            for line in lines {
                write_now(&line);
                WRITTEN.fetch_add(1, Relaxed);
            }
        });
        queue
    });
}

fn write_now(line: &str) {
    // With standard error closed, there is nowhere left to complain.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Writes a line to standard error. Returns false if it was left out.
pub(crate) fn to_stderr(line: String) -> bool {
    let Some(queue) = QUEUE.get() else {
        write_now(&line);
        return true;
    };
    queue.try_send(line).inspect(|()| _ = QUEUED.fetch_add(1, Relaxed)).is_ok()
}

/// Writes a result to standard output, after the lines that came before it.
pub(crate) fn to_stdout(text: String) -> io::Result<()> {
    let write = move || io::stdout().lock().write_all(text.as_bytes());
    if QUEUE.get().is_none() {
        return write();
    }
    flush();
    let (done, outcome) = channel();
    std::thread::spawn(move || done.send(write()));
    outcome.recv_timeout(PATIENCE).unwrap_or(Ok(()))
}

/// Waits for the lines that are queued for standard error, for as long as it takes them. Call it before the program ends.
pub fn flush() {
    let (mut written, mut since) = (WRITTEN.load(Relaxed), Instant::now());
    while written < QUEUED.load(Relaxed) && since.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(2));
        if std::mem::replace(&mut written, WRITTEN.load(Relaxed)) != written {
            since = Instant::now();
        }
    }
}
