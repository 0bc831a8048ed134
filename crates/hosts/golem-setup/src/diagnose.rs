//! Checks that a Golem could run with its settings, and sends no transaction.

use std::path::Path;

use bardo_user::shell_path;
use golem_core::Span;
use golem_core::format::{duration, money};
use golem_custody::Grant;
use golem_defi::Override;
use golem_evm::{Clock, SystemClock};
use golem_market_data::ReadOptions;
use golem_runtime::{Chain, Finding, Health, StrategyFile};

use crate::GolemSetup;
use crate::error::SetupError;
use crate::prices::PriceReader;

impl GolemSetup {
    /// Checks the chain, the grant, the key, the strategy with these overrides, the history and the alerts.
    pub fn diagnose(
        &self,
        overrides: Vec<Override>,
        options: ReadOptions,
    ) -> Result<Vec<Finding>, SetupError> {
        let settings = &self.settings;
        let expects_grant =
            settings.is_live() || (settings.custody.mode.is_some() && settings.custody.grant.exists());
        let grant = expects_grant.then(|| self.read_grant());
        let readable = grant.as_ref().and_then(|grant| grant.as_ref().ok());
        let (chain, _) = self.open_chain(readable.is_some())?;
        let mut findings = chain.examine(readable.cloned());
        findings.extend(grant.as_ref().map(|grant| match grant {
            Ok(grant) => self.check_key(grant),
            Err(error) => Finding::new("grant", Health::Broken, error),
        }));
        let strategy = StrategyFile::new(settings.strategy_path(), overrides.clone()).load().ok();
        if let Some(strategy) = &strategy {
            findings.extend(chain.examine_exit(strategy, readable.cloned()));
        }
        findings.push(match self.check_strategy(&chain, readable, overrides) {
            Ok(()) if settings.is_live() => Finding::new("strategy", Health::Sound, "it will trade live"),
            Ok(()) => Finding::new("strategy", Health::Sound, "it will trade on paper"),
            Err(fault) => Finding::new("strategy", Health::Broken, fault),
        });
        let symbol = strategy.map_or("ETH".into(), |strategy| strategy.market().base.to_string());
        findings.extend(
            settings
                .chain
                .history
                .as_deref()
                .map(|path| self.check_history(path, &symbol, options, chain.tick)),
        );
        findings.extend(self.check_alerts());
        Ok(findings)
    }

    fn check_history(&self, path: &Path, symbol: &str, options: ReadOptions, tick: Span) -> Finding {
        let remedy =
            format!("`bardo data fetch {symbol}/USDT --out {}` brings it up to date", shell_path(path));
        if !path.exists() {
            return Finding::new(
                "history",
                Health::Doubtful,
                format!(
                    "there is no such file yet, so its rules will wait until their windows have filled; {remedy}"
                ),
            );
        }
        let series = match (PriceReader { options, user: self.user.clone() }).read(path) {
            Ok(series) => series,
            Err(error) => return Finding::new("history", Health::Broken, error),
        };
        let ended = series.bars().last().map(|bar| bar.time + series.interval()).unwrap_or_default();
        match SystemClock.now() - ended {
            age if age.seconds() <= 2 * tick.max(Span::HOUR).seconds() => {
                Finding::new("history", Health::Sound, format!("it ends at {ended}"))
            }
            age => {
                Finding::new("history", Health::Doubtful, format!("it ended {} ago; {remedy}", duration(age)))
            }
        }
    }

    fn check_key(&self, grant: &Grant) -> Finding {
        if self.settings.is_key_remote() {
            return Finding::new(
                "key",
                Health::Sound,
                format!("{} is on the Golem's own machine", grant.key()),
            );
        }
        match self.signer().map(|signer| signer.address()) {
            Ok(key) if key == grant.key() => {
                Finding::new("key", Health::Sound, format!("{key} is the one that the grant names"))
            }
            Ok(key) => Finding::new(
                "key",
                Health::Broken,
                format!("it is {key}, and the grant names {}", grant.key()),
            ),
            Err(error) => Finding::new("key", Health::Broken, error),
        }
    }

    fn check_strategy(
        &self,
        chain: &Chain,
        grant: Option<&Grant>,
        overrides: Vec<Override>,
    ) -> Result<(), String> {
        let strategy = StrategyFile::new(self.settings.strategy_path(), overrides)
            .load()
            .map_err(|error| error.to_string())?;
        let capital = strategy.capital();
        if let Some(most) = grant.map(Grant::capital)
            && capital.token() == most.token()
            && capital > most
        {
            return Err(format!("its capital is {}, and the grant allows {}", money(capital), money(most)));
        }
        chain.misfit(&strategy, grant.map(Grant::bounds)).map_or(Ok(()), |misfit| Err(misfit.to_string()))
    }
}
