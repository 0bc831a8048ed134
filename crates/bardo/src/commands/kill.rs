//! `bardo kill`

use std::io::{IsTerminal, stdin};

use bardo_client::VisibleGolem;
use bardo_console::ConsoleUser;
use bardo_console::screen::Screen;
use bardo_user::{Proposal, ProposalPart, shell_path};
use golem_core::format::number;
use golem_links::GolemLocation;
use golem_runtime::{Request, Status};
use serde_json::Value;

use super::steer;
use crate::args::GolemArg;
use crate::output::json_text;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    golem: GolemArg,
    /// Do not ask, even if it has a position or a debt
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        // A Golem that cannot be read can still be killed, and the request says what is wrong with one that is not there.
        let status = self.status().ok().flatten().filter(|status| !status["golem"].is_null());
        if let Some(section) = status.and_then(|status| self.what_is_left(&status)) {
            // It is the emergency stop of scripts too, so with nobody to ask it says the same and goes on.
            let user = ConsoleUser::shared(self.yes || !stdin().is_terminal());
            user.confirm(&Proposal { sections: vec![section], if_declined: "it was not killed" })?;
        }
        steer::request(&self.golem, Request::Kill, screen)
    }

    /// As `bardo status --json` has it for a folder, wherever the Golem is.
    fn status(&self) -> anyhow::Result<Option<Value>> {
        Ok(match self.golem.locate()? {
            GolemLocation::Folder(folder) => Some(serde_json::to_value(Status::read(&folder)?)?),
            GolemLocation::Hosted(name) => match self.golem.remote.compute()?.visible(&name)? {
                VisibleGolem::Owned(detail) => detail.golem,
                VisibleGolem::Public(_) => None,
            },
            GolemLocation::Relayed(name) => {
                Some(serde_json::from_str(&self.golem.remote.relay()?.command(&name, "status", "")?)?)
            }
            GolemLocation::Deployed(deployment) => deployment.status()?.golem,
        })
    }

    /// `None` if it has only cash.
    fn what_is_left(&self, status: &Value) -> Option<ProposalPart> {
        let summary = &status["summary"];
        let market = json_text(&summary["market"]);
        let quote = market.split_once('/').map_or("", |(_, quote)| quote);
        let figure =
            |amount: &Value| amount.as_str()?.parse().ok().filter(|amount| *amount > 0.0).map(number);
        let mut lines =
            Vec::from_iter(summary["positions"].as_array().into_iter().flatten().filter_map(|position| {
                let (quantity, worth) = (figure(&position["quantity"])?, figure(&position["worth"])?);
                let token = json_text(&position["asset"]);
                Some(("Position", format!("{quantity} {token}, worth {worth} {quote}")))
            }));
        let parts = [
            ("Range", &summary["liquidity"]["provided"], "in the pool"),
            ("Lent", &summary["lending"]["lent"], "with the lender"),
            (
                "Debt",
                &summary["lending"]["debt"],
                "that nothing will repay if the price falls: it can be liquidated",
            ),
        ];
        lines.extend(parts.into_iter().filter_map(|(label, amount, words)| {
            Some((label, format!("{} {quote} {words}", figure(amount)?)))
        }));
        if lines.is_empty() {
            return None;
        }
        let name = shell_path(&self.golem.path);
        lines.push((
            "Instead",
            format!("`bardo dissolve {name}` has it close and sell all that, and then die"),
        ));
        if !status["live"].is_null() {
            let is_relayed = matches!(self.golem.locate(), Ok(GolemLocation::Relayed(_)));
            let golem = if is_relayed { "--config FILE" } else { &name };
            lines.push(("Or later", format!("`bardo exit {golem}` does so by your own hand, with no Golem")));
        }
        Some(ProposalPart::facts("Killing it sends nothing, and leaves this with no stop", lines))
    }
}
