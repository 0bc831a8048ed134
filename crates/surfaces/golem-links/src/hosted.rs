//! A Golem on Bardo Compute.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use bardo_client::ComputeClient;
use bardo_compute_api::{ExtensionReply, HostedSummary, SceneReply};
use bardo_deploy::HostedGolem;
use golem_context::Severity;
use golem_core::format::duration;
use golem_core::{Span, Timestamp};
use golem_evm::{Clock, SystemClock};
use golem_scene::{Commands, Scene};
use golem_setup::steer_message;
use golem_views::{Link, Member, Surroundings, Verb};

use crate::error::LinkError;
use crate::revise::{self, StrategyStore};
use crate::scene::read_scene;
use crate::workstation::Workstation;

/// The paid time that a hosted Golem has left, if it has started and not ended.
pub fn time_left(golem: &HostedSummary) -> Option<Span> {
    let left = golem.expires_at? - SystemClock.now();
    (left.seconds() > 0 && !golem.status.is_final()).then_some(left)
}

/// Its time left and when that ends, in words.
pub fn describe_time_left(golem: &HostedSummary) -> Option<String> {
    time_left(golem).and(golem.expires_at).map(describe_expiry)
}

/// What an extension has bought, in words.
pub fn describe_extension(reply: &ExtensionReply) -> String {
    let expiry = reply.expires_at.filter(|ends| *ends > SystemClock.now());
    format!("Extended. It has {}.", expiry.map_or("more time".into(), describe_expiry))
}

fn describe_expiry(ends: Timestamp) -> String {
    format!("{}, until {} UTC", duration(ends - SystemClock.now()), ends.minute())
}

pub(crate) struct HostedLink {
    compute: Arc<ComputeClient>,
    name: String,
    /// The tag of the last scene, which the service then need not send again.
    last_tag: AtomicU32,
    workstation: Workstation,
}

impl HostedLink {
    pub(crate) fn open(
        compute: ComputeClient,
        name: String,
        workstation: Workstation,
    ) -> Result<Self, LinkError> {
        compute.scene(&name, 0)?;
        Ok(Self { compute: Arc::new(compute), name, last_tag: 0.into(), workstation })
    }

    fn scene(&self) -> Result<Option<Scene>, LinkError> {
        let SceneReply { public, tag, scene } =
            self.compute.scene(&self.name, self.last_tag.load(Relaxed))?;
        self.last_tag.store(tag, Relaxed);
        if tag == 0 && public.status.is_final() {
            return Err(LinkError::Failed(format!("it is {}, and left nothing to show", public.status)));
        }
        // The commands that an owner is told to type are never the service's own words.
        let commands = Commands::hosted(&self.name);
        Ok(scene.map(read_scene).transpose()?.map(|scene| Scene { commands, ..scene }))
    }

    fn carry_out(&self, verb: Verb, words: &str) -> Result<String, LinkError> {
        let Self { compute, name, workstation, .. } = self;
        match verb {
            Verb::Ask => workstation.assistant.ask(words, None).map_err(LinkError::Failed),
            Verb::Tune => revise::tune(self, words),
            Verb::Edit => revise::edit(self, workstation),
            Verb::Steer => Ok(compute
                .steer(name, &steer_message(words, Severity::High, Span::DAY)?)?
                .message
                .to_string()),
            Verb::Extend => {
                let hours = words.parse().ok().filter(|hours| (1..=720).contains(hours));
                let hours = hours
                    .ok_or_else(|| LinkError::Input("give a whole number of hours from 1 to 720".into()))?;
                let golem = HostedGolem {
                    compute: compute.clone(),
                    name,
                    config: None,
                    user: workstation.user.clone(),
                };
                Ok(describe_extension(&golem.extend(hours, workstation.max_price)?))
            }
            _ => Ok(compute.command(name, verb.name())?.message.to_string()),
        }
    }
}

impl StrategyStore for HostedLink {
    fn read(&self) -> Result<String, LinkError> {
        Ok(self.compute.strategy(&self.name)?.text)
    }

    fn write(&self, text: &str) -> Result<String, LinkError> {
        Ok(self.compute.set_strategy(&self.name, text)?.message)
    }
}

impl Link for HostedLink {
    fn look(&self) -> Result<Option<Scene>, String> {
        self.scene().map_err(|error| error.to_string())
    }

    fn rest(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn surroundings(&self) -> Surroundings {
        let mut surroundings = self.workstation.surroundings();
        let hosted = self.compute.page("").map(|page| page.golems).unwrap_or_default();
        for golem in hosted.iter().map(|golem| &golem.public).filter(|golem| !golem.status.is_final()) {
            let left = describe_time_left(golem).map_or(String::new(), |left| format!(" for {left}"));
            surroundings.fleet.push(Member {
                name: golem.name.to_string(),
                state: format!("{}{left}", golem.status),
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
