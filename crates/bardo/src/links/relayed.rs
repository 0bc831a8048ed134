//! A Golem that is reached through Styx.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use golem_context::Severity;
use golem_core::Span;
use golem_scene::Scene;
use golem_views::{Link, Member, Surroundings, Verb};
use serde_json::Value;

use super::revising::{self, Paper};
use super::{Desk, read_scene, words};
use crate::commands::steer::steer;
use crate::commands::styx::state;
use crate::relay::Relay;
use crate::remote::{said, said_at_length};

pub(super) struct Relayed {
    name: String,
    relay: Mutex<Relay>,
    /// That of the last scene, and whether the Golem was connected then.
    tag: AtomicU64,
    was_connected: AtomicBool,
    desk: Desk,
}

impl Relayed {
    pub(super) fn open(name: &str, relay: Relay, desk: Desk) -> anyhow::Result<Self> {
        relay.get(&format!("golems/{name}/scene"))?;
        Ok(Self {
            name: name.into(),
            relay: Mutex::new(relay),
            tag: 0.into(),
            was_connected: true.into(),
            desk,
        })
    }

    /// A copy, so that a slow command does not hold up the next look.
    fn relay(&self) -> Relay {
        self.relay.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn scene(&self) -> anyhow::Result<Option<Scene>> {
        let mut picture =
            self.relay().get(&format!("golems/{}/scene?unless={}", self.name, self.tag.load(Relaxed)))?;
        let (is_connected, tag) = (picture["connected"] == true, picture["tag"].as_u64().unwrap_or(0));
        anyhow::ensure!(is_connected || tag > 0, "it is not connected to Styx, and left nothing to show");
        // The same scene is asked for again, to show it with the news.
        let has_changed = self.was_connected.swap(is_connected, Relaxed) != is_connected;
        self.tag.store(if has_changed { 0 } else { tag }, Relaxed);
        let mut scene = read_scene(picture["scene"].take())?;
        scene.iter_mut().for_each(|scene| scene.is_silent = scene.running && !is_connected);
        Ok(scene)
    }

    fn carry_out(&self, verb: Verb, words: &str) -> anyhow::Result<String> {
        let words = match verb {
            Verb::Ask => return self.desk.ask(words, None),
            Verb::Tune | Verb::Edit => return revising::revise(verb, words, self),
            Verb::Steer => serde_json::to_string(&steer(words, Severity::High, Span::DAY)?)?,
            Verb::Pause | Verb::Resume | Verb::Extend | Verb::Dissolve | Verb::Kill | Verb::Succeed => {
                String::new()
            }
        };
        self.relay().order(&self.name, verb.name(), &words).map(|reply| said_at_length(&reply))
    }
}

impl Paper for Relayed {
    fn read(&self) -> anyhow::Result<String> {
        self.relay().order(&self.name, "strategy", "")
    }

    fn write(&self, text: &str) -> anyhow::Result<()> {
        self.relay().order(&self.name, "revise", text).map(drop)
    }
}

impl Link for Relayed {
    fn look(&self) -> Result<Option<Scene>, String> {
        self.scene().map_err(words)
    }

    fn rest(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn surroundings(&self) -> Surroundings {
        let member = |golem: &Value| {
            let mut member = Member::default();
            (member.name, member.state) = (said(&golem["name"]), state(golem));
            member
        };
        let mut around = self.desk.surroundings();
        around.fleet.extend(self.relay().list("golems").unwrap_or_default().iter().map(member));
        around
    }

    fn strategy(&self) -> Result<String, String> {
        self.read().map_err(words)
    }

    fn revise(&self, was: &str, text: &str) -> Result<String, String> {
        revising::replace(self, was, text).map_err(words)
    }

    fn act(&self, verb: Verb, said: &str) -> Result<String, String> {
        self.carry_out(verb, said).map_err(words)
    }
}
