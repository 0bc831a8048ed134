//! A Golem that is reached through Styx.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bardo_client::RelayClient;
use bardo_styx_api::RelayedScene;
use bardo_user::printable;
use golem_context::Severity;
use golem_core::Span;
use golem_scene::Scene;
use golem_setup::steer_message;
use golem_views::{Link, Member, Surroundings, Verb};

use crate::error::LinkError;
use crate::revise::{self, StrategyStore};
use crate::scene::read_scene;
use crate::workstation::Workstation;

pub(crate) struct RelayedLink {
    relay: RelayClient,
    name: String,
    /// The tag of the last scene, which the relay then need not send again.
    last_tag: AtomicU64,
    was_connected: AtomicBool,
    workstation: Workstation,
}

impl RelayedLink {
    pub(crate) fn open(
        relay: RelayClient,
        name: String,
        workstation: Workstation,
    ) -> Result<Self, LinkError> {
        relay.scene(&name, 0)?;
        Ok(Self { relay, name, last_tag: 0.into(), was_connected: true.into(), workstation })
    }

    fn scene(&self) -> Result<Option<Scene>, LinkError> {
        let RelayedScene { golem, tag, scene } = self.relay.scene(&self.name, self.last_tag.load(Relaxed))?;
        if !golem.connected && tag == 0 {
            return Err(LinkError::Failed("it is not connected to Styx, and left nothing to show".into()));
        }
        // When the connection comes or goes, the same scene is fetched again so that it can be marked.
        let has_changed = self.was_connected.swap(golem.connected, Relaxed) != golem.connected;
        self.last_tag.store(if has_changed { 0 } else { tag }, Relaxed);
        let Some(scene) = scene else { return Ok(None) };
        let mut scene = read_scene(scene)?;
        scene.is_silent = scene.running && !golem.connected;
        Ok(Some(scene))
    }

    fn carry_out(&self, verb: Verb, words: &str) -> Result<String, LinkError> {
        match verb {
            Verb::Ask => self.workstation.assistant.ask(words, None).map_err(LinkError::Failed),
            Verb::Tune => revise::tune(self, words),
            Verb::Edit => revise::edit(self, &self.workstation),
            Verb::Steer => Ok(printable(
                &self.relay.steer(&self.name, &steer_message(words, Severity::High, Span::DAY)?)?,
            )),
            _ => Ok(printable(&self.relay.command(&self.name, verb.name(), "")?)),
        }
    }
}

impl StrategyStore for RelayedLink {
    fn read(&self) -> Result<String, LinkError> {
        Ok(self.relay.command(&self.name, "strategy", "")?)
    }

    fn write(&self, text: &str) -> Result<String, LinkError> {
        Ok(self.relay.command(&self.name, "revise", text)?)
    }
}

impl Link for RelayedLink {
    fn look(&self) -> Result<Option<Scene>, String> {
        self.scene().map_err(|error| error.to_string())
    }

    fn rest(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn surroundings(&self) -> Surroundings {
        let mut surroundings = self.workstation.surroundings();
        for golem in self.relay.golems().map(|list| list.golems).unwrap_or_default() {
            surroundings.fleet.push(Member {
                name: golem.name.to_string(),
                state: golem.presence(),
                money: None,
            });
        }
        surroundings
    }

    fn strategy(&self) -> Result<String, String> {
        self.read().map_err(|error| error.to_string())
    }

    fn revise(&self, was: &str, text: &str) -> Result<String, String> {
        revise::replace(self, was, text).map_err(|error| error.to_string())
    }

    fn act(&self, verb: Verb, words: &str) -> Result<String, String> {
        self.carry_out(verb, words).map_err(|error| error.to_string())
    }
}
