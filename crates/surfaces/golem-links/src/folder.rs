//! A Golem in a folder.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use golem_context::Severity;
use golem_core::Span;
use golem_runtime::{Follower, Message, Request, StrategyFile};
use golem_scene::Scene;
use golem_setup::{registry, steer_message, strategy_text};
use golem_views::{Link, Surroundings, Verb};

use crate::error::LinkError;
use crate::revise::{self, StrategyStore};
use crate::workstation::Workstation;

pub(crate) struct FolderLink {
    path: PathBuf,
    strategy: Option<PathBuf>,
    follower: Mutex<Follower>,
    workstation: Workstation,
}

impl FolderLink {
    pub(crate) fn open(
        path: &Path,
        strategy: Option<PathBuf>,
        workstation: Workstation,
    ) -> Result<Self, LinkError> {
        Ok(Self { path: path.into(), strategy, follower: Mutex::new(Follower::open(path)?), workstation })
    }

    fn carry_out(&self, verb: Verb, words: &str) -> Result<String, LinkError> {
        match verb {
            Verb::Ask => {
                // A question covers every Golem that has been run here, unless this one is not among them.
                let is_registered = registry::folders().contains(&self.path.canonicalize()?);
                self.workstation
                    .assistant
                    .ask(words, (!is_registered).then_some(&self.path))
                    .map_err(LinkError::Failed)
            }
            Verb::Tune => revise::tune(self, words),
            Verb::Edit => revise::edit(self, &self.workstation),
            Verb::Steer => {
                Ok(Message::Steer(steer_message(words, Severity::High, Span::DAY)?).send(&self.path)?.message)
            }
            _ => {
                let request = Request::named(verb.name())
                    .ok_or_else(|| LinkError::Input("only a hosted Golem can be extended".into()))?;
                Ok(request.send(&self.path)?.message)
            }
        }
    }

    fn strategy_file(&self) -> Result<PathBuf, LinkError> {
        let path = self.strategy.clone().or_else(|| registry::strategy_of(&self.path));
        path.ok_or_else(|| {
            LinkError::Failed(
                "its strategy file is not known here; edit the file that `bardo run` was given".into(),
            )
        })
    }
}

impl StrategyStore for FolderLink {
    fn read(&self) -> Result<String, LinkError> {
        Ok(strategy_text(&self.strategy_file()?)?)
    }

    fn write(&self, text: &str) -> Result<(), LinkError> {
        Ok(StrategyFile::new(self.strategy_file()?, Vec::new()).write(text)?)
    }
}

impl Link for FolderLink {
    fn look(&self) -> Result<Option<Scene>, String> {
        self.follower.lock().unwrap_or_else(PoisonError::into_inner).look().map_err(|error| error.to_string())
    }

    fn rest(&self) -> Duration {
        Duration::from_millis(200)
    }

    fn surroundings(&self) -> Surroundings {
        self.workstation.surroundings()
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
