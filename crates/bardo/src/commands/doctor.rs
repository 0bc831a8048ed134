//! `bardo doctor`

use bardo_console::ReadArgs;
use bardo_console::screen::{Screen, facts};
use console::style;
use golem_runtime::Health;
use serde_json::json;

use crate::args::ConfigArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (setup, overrides) = self.config.load_all()?;
        let findings = setup.diagnose(overrides, self.read.options())?;
        let is_sound = findings.iter().all(|finding| finding.health != Health::Broken);
        screen.print(&json!({ "ok": is_sound, "checks": findings }), || {
            facts(findings.iter().map(|finding| {
                let mark = match finding.health {
                    Health::Sound => style("ok  ").green(),
                    Health::Doubtful => style("warn").yellow(),
                    Health::Broken => style("FAIL").red(),
                };
                (format!("{mark}  {}", finding.check), finding.words.clone())
            }))
        })?;
        anyhow::ensure!(is_sound, "a Golem cannot run until what failed is mended");
        Ok(())
    }
}
