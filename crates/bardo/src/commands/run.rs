//! `bardo run`

use std::path::PathBuf;
use std::time::Duration;

use bardo_console::screen::Screen;
use bardo_console::{ConsoleUser, ReadArgs, StartArgs, run_hooks};
use bardo_user::shell_path;
use golem_settings::parse_pace;
use golem_setup::{Launch, StartOptions};

use crate::args::ExtraDataArgs;
use crate::summary;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The strategy file, which is reloaded when it is edited [default: the last one, or STRATEGY.md]
    strategy: Option<PathBuf>,
    /// The folder that holds the Golem; running again with the same one resumes
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
    /// A golem.toml, which can name a chain; the flags here override it [default: the last one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Paper trade over these candles, whatever golem.toml says
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Wait this long between bars, such as 250ms [default: as fast as it can]
    #[arg(long, value_name = "TIME", value_parser = parse_pace)]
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
    extra_data: ExtraDataArgs,
    #[command(flatten)]
    start: StartArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let hooks = run_hooks()?;
        let options = StartOptions {
            config: self.config,
            strategy: self.strategy,
            set: self.start.overrides,
            unset: self.start.unset,
            seed: self.seed,
            replay: self.replay,
            pace: self.pace,
        };
        let mut launch = Launch::from_options(&self.dir, options, ConsoleUser::asking(), hooks)?;
        launch.read_options = self.read.options();
        launch.extra_data = self.extra_data.files();
        launch.ticks = self.ticks;
        launch.parent = self.parent;
        launch.is_service = self.start.service;
        let run = launch.run()?;
        let mode = if run.was_live { "Live run" } else { "Paper run" };
        let next = vec![("Trades", shell_path(&self.dir.join("trades.csv"))), (mode, run.next_step.clone())];
        screen.print(&run.summary, || summary::render(run.strategy.title(), &run.summary, next))?;
        Ok(launch.check_guarded(&run)?)
    }
}
