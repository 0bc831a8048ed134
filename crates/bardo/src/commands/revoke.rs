//! `bardo revoke`, `veto` and `reclaim`

use std::collections::BTreeMap;

use bardo_console::screen::{Screen, facts, heading};
use bardo_owner::{Reclaimed, Revocation, RevokeOptions, reclaim, revoke, veto};
use golem_core::Amount;
use golem_core::format::money;
use golem_settings::{parse_dollars, parse_ether};
use golem_setup::GolemSetup;
use serde_json::json;

use crate::args::{OwnedGolemArgs, OwnerArgs};
use crate::output::{sent_document, show_delivery};

#[derive(clap::Args)]
pub(crate) struct GrantArgs {
    #[command(flatten)]
    golem: OwnedGolemArgs,
    #[command(flatten)]
    owner: OwnerArgs,
}

impl GrantArgs {
    fn setup(&self) -> anyhow::Result<GolemSetup> {
        self.golem.load(self.owner.user())
    }

    pub(crate) fn veto(self, screen: Screen) -> anyhow::Result<()> {
        let text = "Vetoed. The Golem pauses when it sees that; `bardo resume` lets it announce again.";
        show_delivery(screen, veto(&self.setup()?, self.owner.signer()?)?, |sent| {
            Ok((sent_document(&sent), text.into()))
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Revoke {
    #[command(flatten)]
    grant: GrantArgs,
    /// End the grant even if its loan, range or float cannot be brought back now, as when its key is stolen
    #[arg(long)]
    force: bool,
}

impl Revoke {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let options = RevokeOptions { is_forced: self.force, exit_command: self.grant.golem.command("exit") };
        let delivery = revoke(&self.grant.setup()?, self.grant.owner.signer()?, &options)?;
        show_delivery(screen, delivery, |Revocation { sent, left_with_key, unsold, position, cash }| {
            let mut lines = vec![
                ("Position", position),
                ("Most lost", "nothing more: the key cannot reach your tokens".into()),
                ("Gas", format!("{} is left with the key", money(left_with_key.ether))),
            ];
            lines.splice(..0, cash.map(|cash| ("Cash", cash)));
            let by_symbol = |tokens: Amount| (tokens.token().symbol().to_owned(), tokens);
            let unsold = unsold.map(|tokens| BTreeMap::from_iter(tokens.into_iter().map(by_symbol)));
            let document = json!({ "sent": sent, "left_with_key": left_with_key, "unsold": unsold });
            Ok((document, heading("Revoked") + &facts(lines)))
        })
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("tokens").required(true).multiple(true))]
pub(crate) struct Reclaim {
    /// How much USDC is no longer the Golem's
    #[arg(long, value_name = "AMOUNT", group = "tokens", value_parser = parse_dollars)]
    usdc: Option<Amount>,
    /// How much WETH
    #[arg(long, value_name = "AMOUNT", group = "tokens", value_parser = parse_ether)]
    weth: Option<Amount>,
    /// How much of another token of its grant, such as BTC=0.1
    #[arg(long, value_name = "TOKEN=AMOUNT", group = "tokens", conflicts_with = "weth")]
    other: Option<String>,
    #[command(flatten)]
    grant: GrantArgs,
}

impl Reclaim {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let tokens = Reclaimed { usdc: self.usdc, weth: self.weth, other: self.other.as_deref() };
        let delivery = reclaim(&self.grant.setup()?, self.grant.owner.signer()?, &tokens)?;
        let text = "Reclaimed. The Golem books what it has lost as a withdrawal.";
        show_delivery(screen, delivery, |sent| Ok((sent_document(&sent), text.into())))
    }
}
