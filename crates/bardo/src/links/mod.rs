//! The ways from a screen to a Golem.

mod folder;
mod hosted;
mod relayed;
mod revising;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use golem_runtime::Status;
use golem_scene::Scene;
use golem_views::{Feed, Link, Member, Surroundings};

use crate::commands::steer::Target;
use crate::config::Config;
use crate::screen::typed;

/// A Golem to show, and what to show beside it.
#[derive(clap::Args)]
pub(crate) struct Subject {
    #[command(flatten)]
    target: Target,
    /// A golem.toml, for the model that answers questions and the folder of `bardo watch`
    #[arg(long, value_name = "FILE", help_heading = None)]
    config: Option<PathBuf>,
}

impl Subject {
    /// Fails if the Golem cannot be found. Later failures are shown, and tried again.
    pub(crate) fn feed(self) -> anyhow::Result<Feed> {
        let watch = Config::load(self.config.as_deref(), &[])?.0.watch;
        let desk = Desk { config: self.config, watch };
        open(self.target, desk).map(|(name, link)| Feed::start(&name, link))
    }
}

fn open(target: Target, desk: Desk) -> anyhow::Result<(String, Box<dyn Link>)> {
    if let Some(name) = target.hosted() {
        return Ok((name.clone(), Box::new(hosted::Hosted::open(&name, target.remote, desk)?)));
    }
    if let Some(name) = target.relayed() {
        return Ok((name.clone(), Box::new(relayed::Relayed::open(&name, target.remote.relay()?, desk)?)));
    }
    target.check_is_no_slip()?;
    let link = folder::Folder::open(&target.path, None, desk)?;
    Ok((name_of(&target.path.canonicalize()?), Box::new(link)))
}

/// A Golem's name, and its scene once all of its past has been read.
pub(crate) fn whole_scene(target: Target) -> anyhow::Result<(String, Scene)> {
    let is_hosted = target.hosted().or(target.relayed()).is_some();
    let (name, link) = open(target, Desk::default())?;
    loop {
        match link.look().map_err(anyhow::Error::msg)? {
            Some(scene) if scene.whole || is_hosted => return Ok((name, scene)),
            None if is_hosted => anyhow::bail!("{name} has not been heard from yet"),
            _ => {}
        }
    }
}

/// With no `strategy`, edits go to the file that the Golem was last run from.
pub(crate) fn feed_of(path: &Path, strategy: Option<PathBuf>, desk: Desk) -> anyhow::Result<Feed> {
    let link = folder::Folder::open(path, strategy, desk)?;
    Ok(Feed::start(&name_of(&path.canonicalize()?), Box::new(link)).looking_around())
}

/// A scene from a service, if it sent one.
fn read_scene(scene: serde_json::Value) -> anyhow::Result<Option<Scene>> {
    let version = scene.get("version").map_or(0, |version| version.as_u64().unwrap_or(u64::MAX));
    anyhow::ensure!(version <= Scene::VERSION.into(), "its scene needs a newer Bardo");
    serde_json::from_value(scene).context("its scene cannot be read")
}

fn name_of(folder: &Path) -> String {
    typed(Path::new(folder.file_name().unwrap_or_default()))
}

fn words(error: impl Into<anyhow::Error>) -> String {
    format!("{:#}", error.into())
}

/// What the owner has on this machine.
#[derive(Default)]
pub(crate) struct Desk {
    config: Option<PathBuf>,
    watch: PathBuf,
}

impl Desk {
    fn surroundings(&self) -> Surroundings {
        let member = |folder: &PathBuf| {
            let (mut member, status) = (Member::default(), Status::read(folder));
            member.name = name_of(folder);
            member.state = status.as_ref().map_or_else(ToString::to_string, crate::commands::status::state);
            member.money = status.ok().map(|Status { summary, .. }| {
                [summary.final_equity.to_f64(), summary.net_return, summary.costs.total().to_f64()]
            });
            member
        };
        Surroundings {
            fleet: crate::fleet::folders().iter().map(member).collect(),
            chain: golem_watch::WatchView::read(&self.watch).ok(),
        }
    }

    /// In a process of its own, since `bardo ask` writes warnings that would spoil the screen. With no input there,
    /// a message that a model drafts is never agreed to.
    fn ask(&self, question: &str, only: Option<&Path>) -> anyhow::Result<String> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("ask").stdin(Stdio::null());
        for (flag, path) in [("--config", self.config.as_deref()), ("--golem", only)] {
            command.args(path.iter().flat_map(|path| [flag.as_ref(), path.as_os_str()]));
        }
        let output = command.args(["--", question]).output()?;
        let [answer, notes] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        anyhow::ensure!(output.status.success(), "{}", notes.trim_start_matches("error: "));
        Ok(format!("{answer}{notes}"))
    }
}
