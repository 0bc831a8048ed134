//! `bardo demo`

use std::path::PathBuf;

use bardo_backtest::Demo;
use golem_core::Timestamp;
use golem_core::format::duration;
use golem_heartbeat::Event;

use crate::inputs::SetArgs;
use crate::screen::{Screen, facts, heading};
use crate::summary;

/// Settings can make thousands of lives, and the story is for reading.
const MAX_MOMENTS: usize = 16;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Fixes the market, and when chance takes each Golem
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Where to write the report
    #[arg(long, value_name = "DIR", default_value = "bardo-demo")]
    out: PathBuf,
    #[command(flatten)]
    set: SetArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        super::check_results_folder(&self.out)?;
        let demo = Demo::new(self.seed, &self.set.overrides)?;
        let mut story: Vec<(Timestamp, String)> = Vec::new();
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
        screen.show(&summary, || {
            let story = facts(story.into_iter().map(|(time, moment)| (time.date(), moment)));
            let result = summary::render(demo.strategy(), &summary, summary::files(Some(&self.out)));
            let opening = heading("A line of Golems on a simulated market");
            format!(
                "{opening}{}\n\n{story}\n{result}\nNext, write your own strategy: bardo init",
                demo.disclosure()
            )
        })
    }
}
