//! A Golem on Bardo Compute.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context;
use bardo_http::Method;
use golem_context::Severity;
use golem_core::Span;
use golem_scene::Scene;
use golem_views::{Link, Member, Surroundings, Verb};
use serde_json::{Value, json};

use super::revising::{self, Paper};
use super::{Desk, read_scene, words};
use crate::commands::hosted::{extend, is_final, send_command, send_steer, time_left};
use crate::commands::steer::steer;
use crate::inputs::BadInput;
use crate::paying::PayArgs;
use crate::remote::{Remote, RemoteArgs, said};

pub(super) struct Hosted {
    name: String,
    remote: Mutex<Remote>,
    /// That of the last scene, which the service then need not send again.
    tag: Mutex<u64>,
    pay: PayArgs,
    desk: Desk,
}

impl Hosted {
    pub(super) fn open(name: &str, args: RemoteArgs, desk: Desk) -> anyhow::Result<Self> {
        let remote = args.connect()?;
        remote.get(&format!("/v1/machines/{name}/scene"))?;
        Ok(Self {
            name: name.into(),
            remote: Mutex::new(remote),
            tag: Mutex::default(),
            pay: PayArgs::asking(args),
            desk,
        })
    }

    fn kept(&self) -> MutexGuard<'_, Remote> {
        self.remote.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A copy, so that a slow command does not hold up the next look.
    fn remote(&self) -> Remote {
        self.kept().clone()
    }

    fn path(&self, rest: &str) -> String {
        format!("/v1/machines/{}/{rest}", self.name)
    }

    fn picture(&self) -> anyhow::Result<Value> {
        let mut tag = self.tag.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut remote, path) = (self.remote(), self.path(&format!("scene?unless={tag}")));
        // A sign-in does not last as long as a screen stays open.
        let picture = match remote.get(&path) {
            Err(error) if error.is::<BadInput>() => {
                remote.sign_out();
                remote.get(&path)
            }
            picture => picture,
        };
        *self.kept() = remote;
        picture.inspect(|picture| *tag = picture["tag"].as_u64().unwrap_or(0))
    }

    fn scene(&self) -> anyhow::Result<Option<Scene>> {
        let mut picture = self.picture()?;
        let has_ended = is_final(&picture);
        if picture["scene"].is_null() {
            anyhow::ensure!(
                !has_ended || picture["tag"] != 0,
                "it is {}, and left nothing to show",
                said(&picture["status"])
            );
            return Ok(None);
        }
        read_scene(picture["scene"].take())
    }

    fn carry_out(&self, verb: Verb, words: &str) -> anyhow::Result<String> {
        let remote = self.remote();
        match verb {
            Verb::Ask => self.desk.ask(words, None),
            Verb::Steer => send_steer(&remote, &self.name, &steer(words, Severity::High, Span::DAY)?)
                .map(|reply| said(&reply["message"])),
            Verb::Tune | Verb::Edit => revising::revise(verb, words, self),
            Verb::Extend => {
                let hours = words.parse().ok().filter(|hours| (1..=720).contains(hours));
                let hours = hours.context("give a whole number of hours from 1 to 720")?;
                extend(&remote, &self.pay, &self.name, hours).map(|(_, words)| words)
            }
            Verb::Pause | Verb::Resume | Verb::Dissolve | Verb::Kill | Verb::Succeed => {
                send_command(&remote, &self.name, verb.name()).map(|reply| said(&reply["message"]))
            }
        }
    }
}

impl Paper for Hosted {
    fn read(&self) -> anyhow::Result<String> {
        Ok(self.remote().get(&self.path("strategy"))?["text"].as_str().unwrap_or("").into())
    }

    fn write(&self, text: &str) -> anyhow::Result<()> {
        self.remote().tell(Method::PUT, &self.path("strategy"), &json!({ "text": text })).map(drop)
    }
}

impl Link for Hosted {
    fn look(&self) -> Result<Option<Scene>, String> {
        self.scene().map_err(words)
    }

    fn rest(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn surroundings(&self) -> Surroundings {
        let (mut around, page) =
            (self.desk.surroundings(), self.remote().get("/v1/machines").unwrap_or_default());
        let member = |golem: &Value| Member {
            name: said(&golem["name"]),
            state: said(&golem["status"])
                + &time_left(golem).map_or(String::new(), |left| format!(" for {left}")),
            ..Member::default()
        };
        around.fleet.extend(
            page["golems"].as_array().into_iter().flatten().filter(|golem| !is_final(golem)).map(member),
        );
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
