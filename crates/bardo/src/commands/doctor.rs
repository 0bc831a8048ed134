//! `bardo doctor`

use console::style;
use golem_runtime::{Finding, Health};
use serde_json::json;

use crate::chain::ConfigArgs;
use crate::screen::{Screen, facts};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let config = self.config.load()?;
        let grant =
            (config.live || (config.custody.is_some() && config.grant.exists())).then(|| config.read_grant());
        let granted = grant.as_ref().and_then(|grant| grant.as_ref().ok());
        let mut findings = config.open_chain(granted.is_some())?.0.examine(granted.cloned());
        match &grant {
            None => {}
            Some(Err(error)) => findings.push(Finding::new("grant", Health::Broken, error)),
            Some(Ok(grant)) => findings.push(match config.signer().map(|signer| signer.address()) {
                Ok(key) if key == grant.key() => {
                    Finding::new("key", Health::Sound, format!("{key} is the one that the grant names"))
                }
                Ok(key) => Finding::new(
                    "key",
                    Health::Broken,
                    format!("it is {key}, and the grant names {}", grant.key()),
                ),
                Err(error) => Finding::new("key", Health::Broken, error),
            }),
        }
        let is_sound = findings.iter().all(|finding| finding.health != Health::Broken);
        screen.show(&json!({ "ok": is_sound, "checks": findings }), || {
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
