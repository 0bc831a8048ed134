//! A Golem in a folder.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use golem_context::Severity;
use golem_core::Span;
use golem_defi::Strategy;
use golem_runtime::{Follower, Message, ReaderContext, Request, Status, StrategyFile};
use golem_scene::{Mode, Scene};
use golem_setup::{LaunchRecord, reader_context, registry, revoked_grant, send_request, steer_message};
use golem_views::{Link, Surroundings, Verb};

use crate::error::LinkError;
use crate::revise::{self, StrategyStore};
use crate::workstation::Workstation;

/// How often the chain is asked about a Golem that is not running.
const ASK_EVERY: Duration = Duration::from_secs(10);
/// How often a running Golem's grant file is read, for the mark that `bardo revoke` leaves.
const READ_GRANT_EVERY: Duration = Duration::from_secs(1);

struct Watch {
    follower: Follower,
    /// Whether the Golem was running in the last scene.
    was_running: bool,
    /// Whether it then had a grant that was not known to be revoked.
    had_grant: bool,
    /// When the follower was last told what the folder does not say, unless that is out of date.
    informed_at: Option<Instant>,
}

impl Watch {
    fn look(&mut self, folder: &Path) -> Result<Option<Scene>, LinkError> {
        let scene = self.follower.look()?;
        if let Some(scene) = &scene
            && std::mem::replace(&mut self.was_running, scene.running) != scene.running
        {
            self.informed_at = None;
        }
        if let Some(scene) = &scene {
            self.had_grant = scene.mode == Mode::Live && !scene.grant_is_revoked;
        }
        let context = match (self.informed_at.map(|last| last.elapsed()), self.was_running) {
            (Some(age), true) if self.had_grant && age >= READ_GRANT_EVERY => revoked_grant(folder)
                .map(|grant| ReaderContext { grant: Some(grant), ..ReaderContext::of(folder) }),
            (Some(age), is_running) if is_running || age < ASK_EVERY => return Ok(scene),
            _ => Some(reader_context(folder, &Status::read(folder)?)),
        };
        self.informed_at = Some(Instant::now());
        let Some(context) = context else { return Ok(scene) };
        self.follower.set_context(context);
        Ok(self.follower.look()?)
    }
}

pub(crate) struct FolderLink {
    path: PathBuf,
    strategy: Option<PathBuf>,
    watch: Mutex<Watch>,
    workstation: Workstation,
}

impl FolderLink {
    pub(crate) fn open(
        path: &Path,
        strategy: Option<PathBuf>,
        workstation: Workstation,
    ) -> Result<Self, LinkError> {
        let watch = Watch {
            follower: Follower::open(path)?,
            was_running: false,
            had_grant: false,
            informed_at: None,
        };
        Ok(Self { path: path.into(), strategy, watch: Mutex::new(watch), workstation })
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
                Ok(send_request(&self.path, request)?.message)
            }
        }
    }

    /// Its file, with the settings that are laid over it.
    fn strategy_file(&self) -> Result<StrategyFile, LinkError> {
        if let Some(record) = LaunchRecord::read(&self.path)?.filter(|_| self.strategy.is_none()) {
            return Ok(record.strategy_file());
        }
        let path = self.strategy.clone().or_else(|| registry::strategy_of(&self.path)).ok_or_else(|| {
            LinkError::Failed(
                "its strategy file is not known here; edit the file that `bardo run` was given".into(),
            )
        })?;
        Ok(StrategyFile::new(path, StrategyFile::overrides_in(&self.path)))
    }
}

impl StrategyStore for FolderLink {
    fn read(&self) -> Result<String, LinkError> {
        Ok(self.strategy_file()?.read()?)
    }

    fn check(&self, text: &str) -> Result<Strategy, LinkError> {
        Ok(self.strategy_file()?.check_for(&self.path, text)?)
    }

    fn write(&self, text: &str) -> Result<String, LinkError> {
        Ok(self.strategy_file()?.save_for(&self.path, text)?)
    }
}

impl Link for FolderLink {
    fn look(&self) -> Result<Option<Scene>, String> {
        self.watch
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .look(&self.path)
            .map_err(|error| error.to_string())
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
