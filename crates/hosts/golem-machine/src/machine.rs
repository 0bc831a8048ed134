//! What a machine's threads share, and the part of it that is on disk.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bardo_compute_api::SETTLEMENT_TIME;
use golem_core::{Secret, Span, Timestamp};
use golem_custody::Grant;
use golem_evm::{AddressBook, Clock, Rpc, SystemClock, write_private};
use golem_runtime::{Error, ReaderContext, Status};
use golem_scene::Commands;
use golem_venues::Venue;
use serde::{Deserialize, Serialize};

use crate::control_plane::ControlPlane;
use crate::spending::TopUps;
use crate::support::{failed, now};
use crate::{Assignment, Lease, MachineReport, MachineStage, OwnServices};

const FILE: &str = "machine.json";
const VERSION: u32 = 1;
/// The lines that wait for the control plane. Older ones are dropped.
const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 1_000;
/// The seconds that Thanatopsis is given on paper. A live Golem has a sixtieth of an hour, or more to sell in.
const SHORTEST_LEAD: i64 = 2;

pub(crate) const GOLEM: &str = "golem";
pub(crate) const STRATEGY: &str = "STRATEGY.md";
pub(crate) const PASS: &str = "pass.json";
pub(crate) const GRANT: &str = "grant.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedState {
    version: u32,
    pub(crate) golem: Option<Assignment>,
    pub(crate) lease: Lease,
    pub(crate) answers: Vec<(u64, Result<String, String>)>,
    pub(crate) top_ups: TopUps,
    pub(crate) snapshot_at: Option<Timestamp>,
}

pub(crate) struct MachineState {
    pub(crate) saved: SavedState,
    pub(crate) passphrase: Option<Secret>,
    /// `None` until the control plane has been heard.
    pub(crate) own_services: Option<OwnServices>,
    /// While its Golem's windows lack prices, how many markets it has.
    pub(crate) markets_warming_up: Option<usize>,
    pub(crate) report: MachineReport,
    /// Whether the report has changed since it was last sent, and whether that cannot wait.
    pub(crate) has_news: bool,
    pub(crate) is_urgent: bool,
    pub(crate) has_sent_final_report: bool,
    pub(crate) wants_snapshot: bool,
    /// In millionths of a dollar, net of every cost.
    pub(crate) profit: i128,
    /// Whether its Golem holds anything but cash, or has an order open.
    pub(crate) has_position: bool,
    /// The fills in its last status.
    pub(crate) fills: u64,
    pub(crate) heard: Instant,
}

pub(crate) struct Machine {
    folder: PathBuf,
    pub(crate) control_plane: ControlPlane,
    pub(crate) stop: Arc<AtomicBool>,
    /// Stops its Golem's host: with the machine, once the time to settle has run out, or to start it again with its
    /// owner's new model or receivers.
    pub(crate) stop_host: Arc<AtomicBool>,
    /// For SSH. Each start makes a new one, and an owner is told it with their certificate.
    pub(crate) host_key: bardo_ssh::Key,
    state: Mutex<MachineState>,
    changed: Condvar,
    /// Held while a snapshot is made and sent, so that an older one cannot arrive last.
    pub(crate) snapshot_lock: Mutex<()>,
}

impl Machine {
    pub(crate) fn open(folder: &Path, stop: Arc<AtomicBool>) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let unusable = |cause: &dyn std::fmt::Display| failed(format_args!("{}: {cause}", path.display()));
        let saved = match std::fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| unusable(&error))?,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                SavedState { version: VERSION, ..SavedState::default() }
            }
            Err(error) => return Err(unusable(&error)),
        };
        if saved.version > VERSION {
            return Err(unusable(&format_args!(
                "it has format version {}, which needs a newer Bardo",
                saved.version
            )));
        }
        let (host_key, mut report) = (bardo_ssh::Key::random(), MachineReport::default());
        report.host_key = Some(host_key.public());
        let state = MachineState {
            saved,
            passphrase: None,
            own_services: None,
            markets_warming_up: None,
            report,
            has_news: true,
            is_urgent: true,
            has_sent_final_report: false,
            wants_snapshot: false,
            profit: 0,
            has_position: true,
            fills: 0,
            heard: Instant::now(),
        };
        Ok(Self {
            folder: folder.into(),
            control_plane: ControlPlane::new(folder)?,
            stop,
            stop_host: Arc::default(),
            host_key,
            state: Mutex::new(state),
            changed: Condvar::new(),
            snapshot_lock: Mutex::new(()),
        })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// What its owner calls its Golem in a command.
    pub(crate) fn reader_context(&self) -> ReaderContext {
        let name = self.state().saved.golem.as_ref().map(|golem| golem.name.clone());
        ReaderContext::named(Commands::hosted(&name.unwrap_or_default()))
    }

    pub(crate) fn status(&self) -> Result<Status, Error> {
        Status::read_with(&self.path(GOLEM), &self.reader_context())
    }

    /// After a panic in one thread the others panic too, and the machine is started again.
    pub(crate) fn state(&self) -> MutexGuard<'_, MachineState> {
        self.state.lock().expect("no thread has panicked")
    }

    /// Waits for a change, or for this long.
    pub(crate) fn pause(&self, most: Duration) -> MutexGuard<'_, MachineState> {
        self.changed.wait_timeout(self.state(), most).expect("no thread has panicked").0
    }

    /// Waits until `find` finds something, or for this long.
    pub(crate) fn wait_for<T>(
        &self,
        most: Duration,
        mut find: impl FnMut(&MachineState) -> Option<T>,
    ) -> Option<T> {
        let (state, _) = self
            .changed
            .wait_timeout_while(self.state(), most, |state| find(state).is_none())
            .expect("no thread has panicked");
        find(&state)
    }

    /// Changes what is not stored, and has it reported at once.
    pub(crate) fn announce(&self, change: impl FnOnce(&mut MachineState)) {
        let mut state = self.state();
        change(&mut state);
        (state.has_news, state.is_urgent) = (true, true);
        self.changed.notify_all();
    }

    /// Changes what is stored. Nobody sees the change unless it reached the disk.
    pub(crate) fn keep(&self, change: impl FnOnce(&mut SavedState)) -> Result<(), Error> {
        self.keep_locked(&mut self.state(), change)
    }

    /// Reports that the Golem runs or is dead, and starts its paid time if that has not begun.
    ///
    /// Both happen under one lock. The control plane calls a Golem ready once its time has begun, and takes no status
    /// from one that is still waiting, so a report between the two would show a ready Golem with no status.
    pub(crate) fn enter(&self, stage: MachineStage) -> Result<(), Error> {
        let mut state = self.state();
        self.keep_locked(&mut state, |saved| saved.lease.begin(now()))?;
        (state.report.stage, state.report.trouble) = (stage, None);
        (state.has_news, state.is_urgent) = (true, true);
        self.changed.notify_all();
        Ok(())
    }

    fn keep_locked(
        &self,
        state: &mut MachineState,
        change: impl FnOnce(&mut SavedState),
    ) -> Result<(), Error> {
        let mut saved = state.saved.clone();
        change(&mut saved);
        if saved != state.saved {
            write_private(&self.path(FILE), &serde_json::to_string(&saved).expect("it is JSON"), true)
                .map_err(failed)?;
            (state.saved, state.has_news, state.is_urgent) = (saved, true, true);
            self.changed.notify_all();
        }
        Ok(())
    }

    pub(crate) fn log(&self, label: &str, line: &str) {
        let mut state = self.state();
        let (log, time) = (&mut state.report.log, SystemClock.elapsed().as_micros() as i64);
        let line = if label.starts_with(char::is_numeric) { line.into() } else { format!("{label}: {line}") };
        log.push((
            log.last().map_or(time, |(last, _)| time.max(last + 1)),
            line.chars().take(LONGEST_LINE).collect(),
        ));
        log.drain(..log.len().saturating_sub(MOST_LINES));
        state.has_news = true;
    }

    /// The failsafe. It holds with a full disk too.
    pub(crate) fn close_if_due(&self) {
        let settlement = if self.state().has_position { SETTLEMENT_TIME.seconds() } else { 60 };
        let close = |saved: &mut SavedState| {
            let live = saved.golem.as_ref().filter(|golem| golem.custody.is_some());
            let lead = live.map_or(0, |golem| golem.hour.seconds() * settlement / 3_600).max(SHORTEST_LEAD);
            saved.lease.close_within(Span::from_seconds(lead), now());
        };
        if self.keep(close).is_err() {
            self.announce(|state| close(&mut state.saved));
        }
    }
}

impl Assignment {
    pub(crate) fn grant_ends(&self) -> Option<Timestamp> {
        Some(Grant::from_json(self.grant.clone()?).ok()?.expiry())
    }

    pub(crate) fn connect(&self) -> Result<(Rpc, Venue), Error> {
        let mut book = AddressBook::of(self.chain.id)
            .ok_or_else(|| Error::Input(format!("chain {} is not known here", self.chain.id)))?;
        self.chain.addresses.iter().for_each(|(name, address)| book.set(name, *address));
        let urls = Vec::from_iter(self.chain.rpc.iter().cloned().map(Secret::from));
        Ok((Rpc::connect(&urls, Some(self.chain.id))?, Venue::new(book, Venue::USUAL_FEE)))
    }
}
