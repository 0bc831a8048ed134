//! The connections on which a service is waiting for its client, and which of them to cut.
//!
//! A wait has a time limit, and all waits together have limits on their number and on the bytes that they hold. Past
//! either of those the longest wait is cut, so a client that sends and reads promptly is served however many others
//! stall. A slow handler, a quiet stream and a quiet WebSocket are not waits.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;

const MOST_WAITS: usize = 2_048;
const MOST_BYTES: usize = 16 << 20;
/// What each byte of a body adds to its time limit. It asks for 4 kB a second.
const TIME_A_BYTE: Duration = Duration::from_micros(250);

/// What the client has yet to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Awaited {
    /// Send the headers of its first request.
    FirstRequest,
    /// Send the first message on its WebSocket. The route has a shorter limit of its own, and says why it closes.
    Greeting,
    /// Send the headers of another request.
    NextRequest,
    /// Send the rest of a body that is kept in memory.
    Body,
    /// Send the rest of a body that goes to disk as it comes.
    Upload,
    /// Read what it has been sent.
    Reading,
}

impl Awaited {
    fn patience(self) -> Duration {
        match self {
            Self::FirstRequest | Self::Body => Duration::from_secs(10),
            // Machines report every ten seconds, and must not find their connection closing just then.
            Self::NextRequest | Self::Greeting | Self::Upload | Self::Reading => Duration::from_secs(25),
        }
    }

    fn direction(self) -> Direction {
        if self == Self::Reading { Direction::Out } else { Direction::In }
    }
}

/// A connection can be waited on in both at once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    In,
    Out,
}

/// Ends one connection, by waking whatever reads or writes it.
#[derive(Default)]
struct CutOff {
    is_cut: AtomicBool,
    wakers: [AtomicWaker; 2],
}

struct Wait {
    awaited: Awaited,
    since: Instant,
    bytes: usize,
    cut_off: Arc<CutOff>,
}

#[derive(Default)]
struct Table {
    waits: HashMap<(u64, Direction), Wait>,
    bytes: usize,
    last_id: u64,
}

impl Table {
    fn remove(&mut self, key: (u64, Direction)) -> Option<Wait> {
        self.waits.remove(&key).inspect(|wait| self.bytes -= wait.bytes)
    }

    fn cut(&mut self, key: (u64, Direction)) {
        if let Some(wait) = self.remove(key) {
            wait.cut_off.is_cut.store(true, SeqCst);
            wait.cut_off.wakers.iter().for_each(AtomicWaker::wake);
        }
    }

    fn cut_longest(&mut self, least_bytes: usize) {
        let large_enough = self.waits.iter().filter(|(_, wait)| wait.bytes >= least_bytes);
        if let Some((&key, _)) = large_enough.min_by_key(|(_, wait)| wait.since) {
            self.cut(key);
        }
    }

    fn keep_within_limits(&mut self) {
        while self.waits.len() > MOST_WAITS {
            self.cut_longest(0);
        }
        while self.bytes > MOST_BYTES {
            // Only those that hold more than the mean, so that a small request never pays for large ones.
            self.cut_longest(self.bytes / self.waits.len());
        }
    }
}

/// Every wait of one port.
#[derive(Clone, Default)]
pub(crate) struct Waits(Arc<Mutex<Table>>);

impl Waits {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in a connection that has just been accepted.
    pub(crate) fn admit(&self) -> Client {
        let id = {
            let mut table = self.table();
            table.last_id += 1;
            table.last_id
        };
        let client = Client { id, waits: self.clone(), cut_off: Arc::default() };
        client.begin(Awaited::FirstRequest, 0);
        client
    }

    /// Frees one connection, if any is being waited for.
    pub(crate) fn cut_longest(&self) {
        self.table().cut_longest(0);
    }

    pub(crate) fn cut_overdue(&self) {
        let mut table = self.table();
        let overdue = table.waits.iter().filter(|(_, wait)| wait.since.elapsed() > wait.awaited.patience());
        for key in Vec::from_iter(overdue.map(|(key, _)| *key)) {
            table.cut(key);
        }
    }
}

/// One connection's handle on its waits.
#[derive(Clone)]
pub(crate) struct Client {
    id: u64,
    waits: Waits,
    cut_off: Arc<CutOff>,
}

impl Client {
    /// Starts a wait that holds so many bytes, in place of any other in its direction.
    pub(crate) fn begin(&self, awaited: Awaited, bytes: usize) {
        let (key, mut table) = ((self.id, awaited.direction()), self.waits.table());
        table.remove(key);
        // An answer that is larger than all of the limit must still be able to go out.
        let bytes = bytes.min(MOST_BYTES / 8);
        table
            .waits
            .insert(key, Wait { awaited, since: Instant::now(), bytes, cut_off: self.cut_off.clone() });
        table.bytes += bytes;
        table.keep_within_limits();
    }

    /// Starts a wait for input, unless there is one.
    pub(crate) fn begin_unless_waiting(&self, awaited: Awaited, bytes: usize) {
        if !self.waits.table().waits.contains_key(&(self.id, Direction::In)) {
            self.begin(awaited, bytes);
        }
    }

    /// Ends the wait in a direction, and returns the bytes that it held.
    pub(crate) fn end(&self, direction: Direction) -> usize {
        self.waits.table().remove((self.id, direction)).map_or(0, |wait| wait.bytes)
    }

    /// Ends the wait for input only if it is still for this.
    pub(crate) fn end_if(&self, awaited: Awaited) {
        let (key, mut table) = ((self.id, Direction::In), self.waits.table());
        if table.waits.get(&key).is_some_and(|wait| wait.awaited == awaited) {
            table.remove(key);
        }
    }

    /// Counts bytes that it has sent. They earn a body more time, but never more than it had at its start.
    pub(crate) fn has_sent(&self, bytes: usize) {
        if let Some(wait) = self.waits.table().waits.get_mut(&(self.id, Direction::In))
            && matches!(wait.awaited, Awaited::Body | Awaited::Upload)
        {
            wait.since = (wait.since + TIME_A_BYTE * bytes as u32).min(Instant::now());
        }
        self.holds(bytes);
    }

    /// Counts memory that the wait for its input has taken.
    pub(crate) fn holds(&self, bytes: usize) {
        let table = &mut *self.waits.table();
        if let Some(wait) = table.waits.get_mut(&(self.id, Direction::In))
            && wait.awaited != Awaited::Upload
        {
            wait.bytes += bytes;
            table.bytes += bytes;
            table.keep_within_limits();
        }
    }

    /// Notes that some of an answer has gone out. A connection is not idle while its last answer is being read.
    pub(crate) fn has_read(&self) {
        let mut table = self.waits.table();
        table.remove((self.id, Direction::Out));
        if let Some(wait) = table.waits.get_mut(&(self.id, Direction::In))
            && wait.awaited == Awaited::NextRequest
        {
            wait.since = Instant::now();
        }
    }

    /// Whether the connection has been cut. If not, `waker` hears when it is.
    pub(crate) fn is_cut(&self, direction: Direction, waker: &Waker) -> bool {
        self.cut_off.wakers[direction as usize].register(waker);
        self.cut_off.is_cut.load(SeqCst)
    }
}
