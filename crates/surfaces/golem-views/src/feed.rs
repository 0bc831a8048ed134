//! Keeps the latest state of a Golem, so that no screen ever waits for a disk or a network.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{sleep, spawn};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use golem_core::{Timestamp, Untrusted};
use golem_scene::Scene;

use crate::Verb;

const SURROUNDINGS_EVERY: Duration = Duration::from_secs(15);
const TALKS: usize = 50;

/// The way to a Golem, wherever it runs. An error is words for its owner.
pub trait Link: Send + Sync {
    /// Its scene, or `None` if that has not changed.
    fn look(&self) -> Result<Option<Scene>, String>;

    /// How long to wait between looks.
    fn rest(&self) -> Duration;

    /// What lies around it.
    fn surroundings(&self) -> Surroundings;

    /// Does what the owner has asked and agreed to, and returns the answer.
    fn act(&self, verb: Verb, words: &str) -> Result<String, String>;

    /// Its STRATEGY.md.
    fn strategy(&self) -> Result<String, String>;

    /// Replaces that with a valid one, if it still is what it `was`.
    fn revise(&self, was: &str, text: &str) -> Result<String, String>;
}

/// One of an owner's Golems.
#[derive(Clone, Debug, Default)]
pub struct Member {
    /// Its folder or name.
    pub name: String,
    /// How it stands, in words.
    pub state: String,
    /// Its equity, its return and its costs, where they are known.
    pub money: Option<[f64; 3]>,
}

/// What is shown beside a Golem.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The owner's Golems.
    pub fleet: Vec<Member>,
    /// What `bardo watch` has seen.
    pub chain: Option<golem_watch::WatchView>,
}

/// All that is known at one moment.
#[derive(Clone, Debug, Default)]
pub struct ViewState {
    /// The Golem's folder or name.
    pub name: Untrusted,
    /// Its last scene, if any has come.
    pub scene: Option<Arc<Scene>>,
    /// Why the last look failed, if it did.
    pub lost: Option<Untrusted>,
    /// What lies around it.
    pub surroundings: Arc<Surroundings>,
    /// Questions to Hermes and their answers, oldest first.
    pub talks: Arc<Vec<(String, String)>>,
    /// The time by this machine's clock.
    pub now: Timestamp,
    /// It rises whenever anything but the time changes.
    pub revision: u64,
}

fn inert_lines(text: String) -> String {
    Vec::from_iter(text.trim_end().lines().map(crate::page::inert)).join("\n")
}

struct Shared {
    link: Box<dyn Link>,
    view_state: Mutex<ViewState>,
}

impl Shared {
    fn view_state(&self) -> MutexGuard<'_, ViewState> {
        self.view_state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut ViewState)) {
        let mut view_state = self.view_state();
        change(&mut view_state);
        view_state.revision += 1;
    }

    fn look(&self) -> Duration {
        match self.link.look() {
            Ok(Some(scene)) => {
                let rest = if scene.whole { self.link.rest() } else { self.link.rest() / 2 };
                self.change(|view_state| (view_state.scene, view_state.lost) = (Some(Arc::new(scene)), None));
                return rest;
            }
            Ok(None) if self.view_state().lost.is_none() => {}
            other => self.change(|view_state| view_state.lost = other.err().map(Untrusted::from)),
        }
        self.link.rest()
    }

    fn look_around(&self) -> Duration {
        let surroundings = Arc::new(self.link.surroundings());
        self.change(|view_state| view_state.surroundings = surroundings);
        SURROUNDINGS_EVERY
    }
}

/// Looks at a Golem again and again in the background, until its last clone is dropped.
#[derive(Clone)]
pub struct Feed(Arc<Shared>);

impl Feed {
    /// Returns after the first look.
    pub fn start(name: &str, link: Box<dyn Link>) -> Self {
        let view_state = Mutex::new(ViewState { name: Untrusted::new(name), ..ViewState::default() });
        let shared = Arc::new(Shared { link, view_state });
        shared.look();
        Self(shared).repeating(Shared::look)
    }

    /// Has it look at what lies around the Golem too.
    pub fn looking_around(self) -> Self {
        self.repeating(Shared::look_around)
    }

    fn repeating(self, task: fn(&Shared) -> Duration) -> Self {
        let weak: Weak<Shared> = Arc::downgrade(&self.0);
        spawn(move || {
            while let Some(rest) = weak.upgrade().map(|shared| task(&shared)) {
                sleep(rest);
            }
        });
        self
    }

    /// The Golem's STRATEGY.md.
    pub fn strategy(&self) -> Result<String, String> {
        self.0.link.strategy()
    }

    /// Replaces that with a valid one, if it still is what it `was`.
    pub fn revise(&self, was: &str, text: &str) -> Result<String, String> {
        self.0.link.revise(was, text).map(inert_lines).map_err(inert_lines)
    }

    /// The latest state.
    pub fn view_state(&self) -> ViewState {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        ViewState { now: Timestamp::from_unix(now as i64), ..self.0.view_state().clone() }
    }

    /// Does what the owner has asked and agreed to. It waits for the answer, which may have several lines.
    pub fn act(&self, verb: Verb, words: &str) -> Result<String, String> {
        let ViewState { scene, now, .. } = self.view_state();
        if let Some(obstacle) = scene.and_then(|scene| verb.obstacle(&scene, now)) {
            return Err(obstacle);
        }
        let answer = self.0.link.act(verb, words.trim()).map(inert_lines).map_err(inert_lines)?;
        if verb == Verb::Ask {
            self.0.change(|view_state| {
                let talks = Arc::make_mut(&mut view_state.talks);
                talks.drain(..talks.len().saturating_sub(TALKS - 1));
                talks.push((words.into(), answer.clone()));
            });
        }
        Ok(answer)
    }
}
