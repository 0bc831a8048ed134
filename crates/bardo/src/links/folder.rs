//! A Golem in a folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Context;
use golem_context::Severity;
use golem_core::Span;
use golem_runtime::{Follower, Request};
use golem_scene::Scene;
use golem_views::{Link, Surroundings, Verb};

use super::{Desk, revising, words};
use crate::commands::hosted::strategy_text;
use crate::commands::steer::message;
use crate::fleet;
use crate::screen::typed;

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
            Verb::Tune | Verb::Edit => return self.revise(verb, words),
            Verb::Steer => message(words, Severity::High, Span::DAY)?.send(&self.path)?,
            _ => Request::named(verb.name())
                .context("only a hosted Golem can be extended")?
                .send(&self.path)?,
        };
        Ok(reply.message)
    }

    fn revise(&self, verb: Verb, words: &str) -> anyhow::Result<String> {
        let path = self.strategy.clone().or_else(|| fleet::strategy_of(&self.path));
        let path =
            path.context("its strategy file is not known here; edit the file that `bardo run` was given")?;
        let old = strategy_text(&path)?;
        revising::revise(verb, words, &old, |new| {
            anyhow::ensure!(strategy_text(&path)? == old, "{} has been changed meanwhile", typed(&path));
            let mut draft = tempfile::NamedTempFile::new_in(path.parent().context("it is in no folder")?)?;
            draft.write_all(new.as_bytes())?;
            draft.as_file().set_permissions(path.metadata()?.permissions())?;
            draft.persist(&path)?;
            Ok(())
        })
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

    fn act(&self, verb: Verb, said: &str) -> Result<String, String> {
        self.carry_out(verb, said).map_err(words)
    }
}
