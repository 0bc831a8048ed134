//! The threads. Each has one duty, so that a slow provider or receiver never holds up a payment or an expiry.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::broadcast;

use crate::Error;
use crate::core::{ChangeSignal, Core};
use crate::events::ServiceEvent;
use crate::outbox::Receiver;
use crate::treasury::Treasurer;

const MOST_TENDED: usize = 32;
const SECOND: Duration = Duration::from_secs(1);
/// How soon the chain is read after an authorization is sent, how seldom while one is out, and how seldom otherwise.
const CHAIN_WAITS: [Duration; 3] =
    [Duration::from_millis(5), Duration::from_millis(500), Duration::from_secs(2)];

pub(crate) struct Workers {
    core: Arc<Core>,
    /// Notified when there is a new event from any instance.
    news: ChangeSignal,
    /// Notified only when the service stops.
    closing: ChangeSignal,
    is_closing: AtomicBool,
    /// False while a restored database waits for its machines.
    has_recovered: AtomicBool,
    tended: Mutex<BTreeSet<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Wake {
    Commit,
    News,
    Time,
}

impl Workers {
    pub(crate) fn start(
        core: &Arc<Core>,
        events: broadcast::Sender<Arc<ServiceEvent>>,
    ) -> Result<(Arc<Self>, Vec<JoinHandle<()>>), Error> {
        let workers = Arc::new(Self {
            core: core.clone(),
            news: ChangeSignal::default(),
            closing: ChangeSignal::default(),
            is_closing: false.into(),
            has_recovered: (!core.read(|txn| txn.is_recovering())?).into(),
            tended: Mutex::default(),
        });
        let (receivers, mut last) = (Receiver::all(core)?, core.read(|txn| txn.last_event())?);
        let relay = move |workers: &Arc<Self>| {
            let found = workers.core.read(|txn| txn.events(last))?;
            // The cache is refreshed before events are broadcast, so that a listener never reads a status older than
            // its event.
            workers.core.refresh_statuses()?;
            let Some(newest) = found.last().map(|event| event.id) else {
                return Ok(Duration::from_millis(50));
            };
            // With no listener there is nobody to tell.
            found.into_iter().for_each(|event| _ = events.send(Arc::new(event)));
            last = newest;
            workers.news.notify();
            Ok(Duration::ZERO)
        };
        let mut threads = vec![
            workers.duty("events", Wake::Commit, relay),
            workers
                .duty("election", Wake::Time, |workers| workers.core.renew_leadership().map(|()| 2 * SECOND)),
            workers.duty("recovery", Wake::Time, |workers| {
                let is_over = workers.has_recovered.load(Relaxed)
                    || (workers.core.is_leader() && workers.core.recover()?);
                workers.has_recovered.store(is_over, Relaxed);
                Ok(if is_over { 3_600 * SECOND } else { SECOND })
            }),
            workers.leaders("treasury", Wake::News, treasury()),
            workers.leaders("golems", Wake::News, Self::dispatch),
            workers.leaders("pool", Wake::Time, |workers| workers.core.keep_pool().map(|()| SECOND)),
            workers
                .leaders("watch", Wake::Time, |workers| workers.core.notice_silence().map(|()| 3 * SECOND)),
            workers.leaders("reconciliation", Wake::Time, |workers| {
                workers.core.reconcile().map(|()| 60 * SECOND)
            }),
        ];
        // A stack for tests drains and funds its treasury at will.
        if !core.settings.is_tethered {
            // A chain that does not answer is reported by the treasury's own duty.
            threads.push(workers.duty("gas", Wake::Time, |workers| {
                let _ = workers.core.watch_gas();
                Ok(10 * SECOND)
            }));
        }
        for receiver in receivers {
            let name = receiver.name();
            threads.push(workers.leaders(name, Wake::News, move |workers| {
                Ok(if receiver.send(&workers.core)? { Duration::ZERO } else { 5 * SECOND })
            }));
        }
        Ok((workers, threads))
    }

    pub(crate) fn close(&self) {
        self.is_closing.store(true, Relaxed);
        [&self.closing, &self.news, &self.core.committed].into_iter().for_each(ChangeSignal::notify);
    }

    /// Repeats some work, which returns how long it can wait. A failure is logged once a minute, and retried with
    /// backoff.
    fn duty(
        self: &Arc<Self>,
        name: &'static str,
        wake: Wake,
        mut work: impl FnMut(&Arc<Self>) -> Result<Duration, Error> + Send + 'static,
    ) -> JoinHandle<()> {
        let workers = self.clone();
        std::thread::spawn(move || {
            let (mut heard, mut failures, mut told) = (0, 0, None::<(String, Instant)>);
            // Only webhooks and the warm pool back off for long, since no payer waits on them.
            let longest = if ["webhook", "telemetry", "pool", "reconciliation"].contains(&name) {
                60 * SECOND
            } else {
                2 * SECOND
            };
            while !workers.is_closing.load(Relaxed) {
                let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&workers)));
                match worked.unwrap_or_else(|_| Err(Error::Failed("it panicked, and starts again".into()))) {
                    Ok(wait) => {
                        failures = 0;
                        let bell = [&workers.core.committed, &workers.news, &workers.closing][wake as usize];
                        bell.wait(&mut heard, wait);
                    }
                    Err(error) => {
                        let complaint = format!("{name}: {error}");
                        if told
                            .as_ref()
                            .is_none_or(|(last, when)| *last != complaint || when.elapsed() > 60 * SECOND)
                        {
                            (workers.core.log)(&told.insert((complaint, Instant::now())).0);
                        }
                        workers.closing.wait(&mut 0, (SECOND / 4 * (1 << failures.min(8))).min(longest));
                        failures += 1;
                    }
                }
            }
        })
    }

    fn leaders(
        self: &Arc<Self>,
        name: &'static str,
        wake: Wake,
        mut work: impl FnMut(&Arc<Self>) -> Result<Duration, Error> + Send + 'static,
    ) -> JoinHandle<()> {
        self.duty(name, wake, move |workers| {
            if workers.core.is_leader() && workers.has_recovered.load(Relaxed) {
                work(workers)
            } else {
                Ok(SECOND / 2)
            }
        })
    }

    /// Tends each Golem that is due, on a thread of its own.
    fn dispatch(self: &Arc<Self>) -> Result<Duration, Error> {
        for name in self.core.due()? {
            let mut tended = self.tended.lock().unwrap_or_else(PoisonError::into_inner);
            if tended.len() < MOST_TENDED && tended.insert(name.clone()) {
                let workers = self.clone();
                std::thread::spawn(move || {
                    let tend = std::panic::AssertUnwindSafe(|| workers.core.tend(&name));
                    if let Err(error) = std::panic::catch_unwind(tend)
                        .unwrap_or_else(|_| Err(Error::Failed("it panicked".into())))
                    {
                        (workers.core.log)(&format!("{name}: {error}"));
                        std::thread::sleep(SECOND);
                    }
                    workers.tended.lock().unwrap_or_else(PoisonError::into_inner).remove(&name);
                    workers.news.notify();
                });
            }
        }
        Ok(SECOND / 4)
    }
}

fn treasury() -> impl FnMut(&Arc<Workers>) -> Result<Duration, Error> + Send {
    let (mut treasurer, mut wait, mut last) = (Treasurer::default(), CHAIN_WAITS[0], None::<Instant>);
    move |workers| {
        let has_work = Treasurer::has_work(&workers.core)?;
        if !has_work && last.is_some_and(|last| last.elapsed() < CHAIN_WAITS[2]) {
            return Ok(CHAIN_WAITS[2] / 2);
        }
        last = Some(Instant::now());
        wait = if treasurer.pass(&workers.core)? == Some(true) {
            CHAIN_WAITS[0]
        } else {
            (wait * 2).min(CHAIN_WAITS[1])
        };
        Ok(wait)
    }
}
