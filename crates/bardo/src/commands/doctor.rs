//! `bardo doctor`

use console::style;
use golem_core::format::money;
use golem_custody::Grant;
use golem_runtime::{Finding, Health, StrategyFile};
use serde_json::json;

use crate::chain::ConfigArgs;
use crate::inputs::ReadArgs;
use crate::screen::{Screen, facts};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (config, overrides) = self.config.load_all()?;
        let grant =
            (config.live || (config.custody.is_some() && config.grant.exists())).then(|| config.read_grant());
        let granted = grant.as_ref().and_then(|grant| grant.as_ref().ok());
        let chain = config.open_chain(granted.is_some())?.0;
        let mut findings = chain.examine(granted.cloned());
        match &grant {
            None => {}
            Some(Err(error)) => findings.push(Finding::new("grant", Health::Broken, error)),
            Some(Ok(grant)) if config.hosted.is_some() || config.address.is_some() => findings.push(
                Finding::new("key", Health::Sound, format!("{} is on the Golem's own machine", grant.key())),
            ),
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
        let strategy = StrategyFile::new(config.strategy(), overrides).load();
        let fault = |strategy: golem_defi::Strategy| {
            let (capital, most) = (strategy.capital(), granted.map(Grant::capital));
            let excess = most.filter(|most| capital.token() == most.token() && capital > *most);
            let excess = excess.map(|most| {
                format!("its capital is {}, and the grant allows {}", money(capital), money(most))
            });
            excess.or(chain.misfit(&strategy, granted.map(Grant::bounds)))
        };
        findings.push(match strategy.map(fault) {
            Ok(Some(fault)) => Finding::new("strategy", Health::Broken, fault),
            Ok(None) => Finding::new(
                "strategy",
                Health::Sound,
                if config.live { "it will trade live" } else { "it will trade on paper" },
            ),
            Err(error) => Finding::new("strategy", Health::Broken, error),
        });
        if let Some(Err(error)) = config.chain.history.as_ref().map(|path| self.read.read(path)) {
            findings.push(Finding::new("history", Health::Broken, error));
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
