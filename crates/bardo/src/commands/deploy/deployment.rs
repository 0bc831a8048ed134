//! A folder on the owner's machine that stands for a Golem on their own server or account.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use bardo_cloud::{Berth, Cargo, Occupant, Place};
use golem_core::{Span, Untrusted};
use golem_defi::{Override, Trading};
use golem_evm::{Address, B256, write_private};
use golem_runtime::StrategyFile;
use serde::{Deserialize, Serialize};

use super::packing;
use crate::bundled::{FALLS_BACK, HAS_KEY, RUNS, WAITS, stage};
use crate::commands::shipping::static_golem;
use crate::config::Config;
use crate::inputs::BadInput;
use crate::screen::{self, typed};
use crate::settings_file;

const FILE: &str = "deployment.json";
const VERSION: u32 = 1;
/// How long a start may take, with its image to fetch, and the longest between looks at its log.
const PATIENCE: Duration = Duration::from_secs(300);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
pub(crate) struct Deployment {
    version: u32,
    /// Every mark of its own starts with this.
    id: String,
    pub(crate) place: Place,
    /// Settings to lay over the strategy.
    pub(super) set: Vec<(String, String)>,
    pub(super) program: Option<PathBuf>,
    /// Whether it found the place vacant, so that whatever has been made there since is its own.
    pub(super) has_claim: bool,
    /// The hash of the strategy that `deploy` last wrote.
    pub(super) written: Option<B256>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    IfChanged,
    Again,
    /// Again, and a server is sent the program.
    Upgrade,
}

fn random_name() -> String {
    B256::random().to_string()[2..14].into()
}

impl Deployment {
    pub(super) fn new(folder: &Path, place: Place) -> Self {
        Self {
            version: VERSION,
            id: random_name(),
            place,
            set: Vec::new(),
            program: None,
            has_claim: false,
            written: None,
            folder: folder.into(),
        }
    }

    pub(crate) fn open(folder: &Path) -> anyhow::Result<Option<Self>> {
        let path = folder.join(FILE);
        let Some(bytes) = path.is_file().then(|| std::fs::read(&path)).transpose()? else { return Ok(None) };
        let wrong = |cause: &dyn std::fmt::Display| {
            BadInput(format!("{}: {}", typed(&path), Untrusted::cut(&cause.to_string(), 200)))
        };
        let text = golem_core::text::decode(&bytes);
        if serde_json::from_str(&text)
            .is_ok_and(|stored: serde_json::Value| stored["version"].as_u64() > Some(VERSION.into()))
        {
            return Err(wrong(&"it needs a newer Bardo").into());
        }
        let known: Self = serde_json::from_str(&text).map_err(|error| wrong(&error))?;
        Ok(Some(Self { folder: folder.into(), ..known }))
    }

    /// Sends a grant or a pass that has just been written to the Golem that it is for, if that is a deployed one.
    pub(crate) fn deliver(config: &Config) -> anyhow::Result<()> {
        let deployment = config
            .address
            .map(|_| Self::open(config.grant.parent().unwrap_or(Path::new(""))))
            .transpose()?
            .flatten();
        deployment
            .map(|known| {
                known.ship(Start::IfChanged).with_context(|| {
                    format!("it has not reached the Golem; `bardo upgrade {}` sends it", typed(&known.folder))
                })
            })
            .transpose()
            .map(drop)
    }

    pub(crate) fn save(&self) -> anyhow::Result<()> {
        Ok(write_private(&self.folder.join(FILE), &serde_json::to_string_pretty(self)?, true)?)
    }

    pub(crate) fn settings(&self) -> PathBuf {
        self.folder.join("golem.toml")
    }

    pub(crate) fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::load(Some(&self.settings()), &[])?.0)
    }

    pub(crate) fn berth(&self) -> anyhow::Result<Box<dyn Berth>> {
        let token = |name| {
            std::env::var(name).map_err(|_| BadInput(format!("set {name} to a token of your account")))
        };
        Ok(self.place.open(self.place.token_variable().map(token).transpose()?.unwrap_or_default().into())?)
    }

    /// What is there, which must be this folder's Golem.
    pub(crate) fn look(&self, berth: &dyn Berth) -> anyhow::Result<Option<Occupant>> {
        let found = berth.look()?;
        let is_own = match &found {
            Some(found) => found.mark.split('.').next() == Some(&self.id),
            None => self.has_claim || berth.is_vacant()?,
        };
        let (place, folder) = (&self.place, typed(&self.folder));
        anyhow::ensure!(
            is_own,
            BadInput(format!(
                "{place} holds something that was not deployed from {folder}, so it is left alone; choose another --name"
            ))
        );
        Ok(found)
    }

    pub(super) fn restart(&self) -> anyhow::Result<()> {
        self.ship(Start::Again).map(drop)
    }

    /// Has the place run what the folder holds, and waits until it does. Returns whether it had to start it.
    pub(super) fn ship(&self, start: Start) -> anyhow::Result<bool> {
        let (berth, config, mut cargo) = (self.berth()?, self.config()?, Cargo::default());
        // What can be found wrong here must not cost the Golem a restart.
        let overrides = self.set.iter().map(|(key, value)| Override::new(key, value)).collect();
        Trading::new(
            &StrategyFile::new(config.strategy(), overrides).load()?,
            config.chain.tick.unwrap_or(Span::HOUR),
            true,
            &[],
        )?;
        let (found, contents) = (self.look(&*berth)?, packing::pack(self, &config, &mut cargo)?);
        (cargo.mark, cargo.release) = (format!("{}.{contents}", self.id), random_name());
        if found.as_ref().is_some_and(|found| found.is_running && found.mark == cargo.mark)
            && config.address.is_some()
            && start == Start::IfChanged
        {
            return Ok(false);
        } else if found.is_none() && config.address.is_some() {
            screen::warn(format_args!("{} had gone, and is made again", self.place));
        }
        if matches!(self.place, Place::Ssh { .. }) && (start == Start::Upgrade || found.is_none()) {
            let read =
                |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", typed(path)));
            cargo.program = Some(
                self.program
                    .as_ref()
                    .map_or_else(|| static_golem().context("give --program FILE, since"), read)?,
            );
        }
        screen::note(format_args!("starting it in {}", self.place));
        berth.load(&cargo)?;
        self.await_start(&*berth, &cargo.release, &config).map(|()| true)
    }

    /// Another key than before means that its disk was lost. The papers of the old one are set aside.
    fn take_key(&self, key: Address, config: &Config) -> anyhow::Result<()> {
        let papers = [&config.grant, &config.styx.pass]
            .into_iter()
            .filter(|paper| config.address.is_some() && paper.exists());
        papers.into_iter().try_for_each(|paper| std::fs::rename(paper, paper.with_added_extension("old")))?;
        settings_file::put(&self.settings(), ["custody", "address"], &key.to_string())?;
        anyhow::ensure!(
            config.address.is_none(),
            "its disk was lost, with its key and its books, and what it held is still in your account. Give your `bardo deploy` command again for a new Golem"
        );
        Ok(())
    }

    fn await_start(&self, berth: &dyn Berth, release: &str, config: &Config) -> anyhow::Result<()> {
        let mut known = config.address;
        let (start, mut wait) = (Instant::now(), Duration::from_millis(200));
        loop {
            std::thread::sleep(wait);
            let log = berth.logs()?;
            for line in log.iter().skip_while(|line| stage(line, release).is_none()) {
                match (stage(line, release), line.strip_prefix("error: ")) {
                    (Some(WAITS | RUNS), _) => return Ok(()),
                    (Some(words), _) if let Some(key) = words.strip_prefix(HAS_KEY) => {
                        let key = key.trim().parse()?;
                        if known.replace(key) != Some(key) {
                            self.take_key(key, config)?;
                        }
                    }
                    (Some(words), _) if let Some(cause) = words.strip_prefix(FALLS_BACK) => {
                        return Err(BadInput(format!(
                            "it has gone back to its last strategy and settings, since {}",
                            Untrusted::new(cause)
                        ))
                        .into());
                    }
                    (_, Some(cause)) => anyhow::bail!(
                        "it cannot run there, so nothing watches any position that it has; it is tried again and again: {}",
                        Untrusted::new(cause)
                    ),
                    _ => {}
                }
            }
            let last = || Untrusted::new(log.last().map_or("nothing", String::as_str));
            anyhow::ensure!(
                start.elapsed() < PATIENCE,
                "it has not started in five minutes; its log ends with: {}",
                last()
            );
            wait = wait.mul_f64(1.5).min(LONGEST_WAIT);
        }
    }
}
