//! A Golem in a folder.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Context;
use golem_context::Severity;
use golem_core::Span;
use golem_runtime::{Follower, Request, StrategyFile};
use golem_scene::Scene;
use golem_views::{Link, Surroundings, Verb};

use super::revising::{self, Paper};
use super::{Desk, words};
use crate::commands::hosted::strategy_text;
use crate::commands::steer::message;
use crate::fleet;

pub(super) struct Folder {
    path: PathBuf,
    strategy: Option<PathBuf>,
    follower: Mutex<Follower>,
    desk: Desk,
}

impl Folder {
    pub(super) fn open(path: &Path, strategy: Option<PathBuf>, desk: Desk) -> anyhow::Result<Self> {
        Ok(Self { path: path.into(), strategy, follower: Mutex::new(Follower::open(path)?), desk })
    }

    fn carry_out(&self, verb: Verb, words: &str) -> anyhow::Result<String> {
        let reply = match verb {
            Verb::Ask => {
                let is_enrolled = fleet::folders().contains(&self.path.canonicalize()?);
                return self.desk.ask(words, (!is_enrolled).then_some(&self.path));
            }
            Verb::Tune | Verb::Edit => return revising::revise(verb, words, self),
            Verb::Steer => message(words, Severity::High, Span::DAY)?.send(&self.path)?,
            Verb::Pause | Verb::Resume | Verb::Extend | Verb::Dissolve | Verb::Kill | Verb::Succeed => {
                Request::named(verb.name())
                    .context("only a hosted Golem can be extended")?
                    .send(&self.path)?
            }
        };
        Ok(reply.message)
    }

    fn file(&self) -> anyhow::Result<PathBuf> {
        let path = self.strategy.clone().or_else(|| fleet::strategy_of(&self.path));
        path.context("its strategy file is not known here; edit the file that `bardo run` was given")
    }
}

impl Paper for Folder {
    fn read(&self) -> anyhow::Result<String> {
        strategy_text(&self.file()?)
    }

    fn write(&self, text: &str) -> anyhow::Result<()> {
        Ok(StrategyFile::new(self.file()?, Vec::new()).write(text)?)
    }
}

impl Link for Folder {
    fn look(&self) -> Result<Option<Scene>, String> {
        self.follower.lock().unwrap_or_else(PoisonError::into_inner).look().map_err(words)
    }

    fn rest(&self) -> Duration {
        Duration::from_millis(200)
    }

    fn surroundings(&self) -> Surroundings {
        self.desk.surroundings()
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
