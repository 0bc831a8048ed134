//! `bardo demo`

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bardo_backtest::Demo;
use bardo_console::screen::{Screen, facts, heading, is_interactive};
use bardo_console::{SetArgs, stop_flag};
use golem_core::Timestamp;
use golem_core::format::duration;
use golem_heartbeat::Event;
use golem_links::GolemSource;
use golem_runtime::{Host, Plan, StrategyFile};

use crate::assistant::workstation;
use crate::summary;

/// Settings can make thousands of lives, and the story is for reading.
const MAX_MOMENTS: usize = 16;
/// A day of the market in about half a second.
const PACE: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Fixes the market, and when chance takes each Golem
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Where to write the report
    #[arg(long, value_name = "DIR", default_value = "bardo-demo")]
    out: PathBuf,
    /// Only print the result, even in a terminal
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    set: SetArgs,
}

impl Args {
    /// Lives the same market again at a pace that can be watched, in a folder that is thrown away.
    fn watch(&self, demo: &Demo) -> anyhow::Result<()> {
        let (scratch, stop) = (tempfile::tempdir()?, stop_flag()?);
        let (folder, strategy) = (scratch.path().join("demo"), scratch.path().join("STRATEGY.md"));
        std::fs::write(&strategy, Demo::STRATEGY)?;
        let mut plan = Plan::new(&folder, demo.strategy().clone(), demo.market());
        plan.watch = Some(StrategyFile::new(strategy.clone(), self.set.overrides.clone()));
        (plan.seed, plan.pace, plan.stop) = (Some(self.seed), PACE, stop.clone());
        let (born, birth) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            let host =
                scope.spawn(move || Host::start(plan, Vec::new()).inspect(|_| _ = born.send(()))?.run());
            let show = |()| {
                let feed = GolemSource::Folder(folder.clone(), Some(strategy)).feed(workstation(None)?)?;
                Ok(bardo_terminal::attach(feed.looking_around(), &stop)?)
            };
            let shown = birth.recv().map_or(Ok(()), show);
            stop.store(true, Ordering::Relaxed);
            host.join().expect("the host does not panic")?;
            shown
        })
    }

    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        super::check_results_folder(&self.out)?;
        let demo = Demo::new(self.seed, &self.set.overrides)?;
        let mut story: Vec<(Timestamp, String)> = Vec::new();
        bardo_console::on_interrupt(bardo_backtest::discard_unfinished)?;
        let summary = demo.backtest()?.run_into(&self.out, |time, event| {
            let moment = match event {
                Event::Born { generation: 0 } => "Generation 0 is born, knowing nothing.".into(),
                Event::GateChanged { rule, open } => {
                    let news = if *open {
                        "has proven its edge, and may act"
                    } else {
                        "has lost its edge, and its gate closes"
                    };
                    format!("Rule “{}” {news}.", demo.strategy().rules()[*rule].name())
                }
                Event::Died(dead) => format!(
                    "Generation {} dies after {}: {}.",
                    dead.generation,
                    duration(time - dead.born),
                    dead.cause
                ),
                _ => return,
            };
            story.extend((story.len() < MAX_MOMENTS).then_some((time, moment)));
        })?;
        if !self.plain && is_interactive(screen) {
            self.watch(&demo)?;
        }
        screen.show(&summary, || {
            let story = facts(story.into_iter().map(|(time, moment)| (time.date(), moment)));
            let result = summary::render(demo.strategy().title(), &summary, summary::files(Some(&self.out)));
            let opening = heading("A line of Golems on a simulated market");
            format!(
                "{opening}{}\n\n{story}\n{result}\nNext, write your own strategy: bardo init",
                demo.disclosure()
            )
        })
    }
}
