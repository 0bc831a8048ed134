//! `bardo run`

use std::path::PathBuf;
use std::time::Duration;

use crate::besides::Besides;
use crate::config::{self, Config};
use crate::hosting::Hosting;
use crate::inputs::{ReadArgs, SetArgs};
use crate::screen::Screen;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The strategy file, which is reloaded when it is edited [default: STRATEGY.md]
    strategy: Option<PathBuf>,
    /// The folder that holds the Golem; running again with the same one resumes
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
    /// A golem.toml, which can name a chain; the flags here override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Paper trade over these candles, whatever golem.toml says
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Wait this long between bars, such as 250ms [default: as fast as it can]
    #[arg(long, value_name = "TIME", value_parser = config::pace)]
    pace: Option<Duration>,
    /// Fixes when chance takes each Golem [default: what the folder began with, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many ticks, once any order has settled, without killing the Golem
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// A dead Golem's folder, for a newborn to inherit calibration, evidence and lessons from
    #[arg(long, value_name = "DIR")]
    parent: Option<PathBuf>,
    #[command(flatten)]
    besides: Besides,
    #[command(flatten)]
    set: SetArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (file, overrides) = Config::load(self.config.as_deref(), &self.set.overrides)?;
        let config = Config {
            strategy: self.strategy.or(file.strategy),
            seed: self.seed.or(file.seed),
            replay: self.replay.or(file.replay),
            pace: self.pace.or(file.pace),
            ..file
        };
        Hosting {
            folder: &self.dir,
            config,
            overrides,
            read: &self.read,
            besides: self.besides,
            rules_only: None,
            ticks: self.ticks,
            parent: self.parent,
            started: None,
        }
        .run(screen)
    }
}
