//! `bardo revoke`, `veto` and `reclaim`

use bardo_console::screen::{Screen, facts, heading};
use bardo_owner::{Reclaimed, Revocation, reclaim, revoke, veto};
use golem_core::Amount;
use golem_core::format::money;
use golem_settings::{parse_dollars, parse_ether};
use golem_setup::GolemSetup;
use serde_json::json;

use crate::args::{ConfigArgs, OwnerArgs};
use crate::output::{sent_document, show_delivery};

#[derive(clap::Args)]
pub(crate) struct GrantArgs {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    owner: OwnerArgs,
}

impl GrantArgs {
    fn setup(&self) -> anyhow::Result<GolemSetup> {
        Ok(GolemSetup { user: self.owner.user(), ..self.config.load_leniently()? })
    }

    pub(crate) fn revoke(self, screen: Screen) -> anyhow::Result<()> {
        show_delivery(
            screen,
            revoke(&self.setup()?, self.owner.key()?)?,
            |Revocation { sent, left_with_key }| {
                let lines = [
                    ("Most lost", "nothing more: the key cannot reach your tokens".into()),
                    ("Gas", format!("{} is left with the key", money(left_with_key.ether))),
                    ("Position", "whatever it held is in your account, and no stop watches it now".into()),
                ];
                Ok((
                    json!({ "sent": sent, "left_with_key": left_with_key }),
                    heading("Revoked") + &facts(lines),
                ))
            },
        )
    }

    pub(crate) fn veto(self, screen: Screen) -> anyhow::Result<()> {
        let text = "Vetoed. The Golem pauses when it sees that; `bardo resume` lets it announce again.";
        show_delivery(screen, veto(&self.setup()?, self.owner.key()?)?, |sent| {
            Ok((sent_document(&sent), text.into()))
        })
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("tokens").required(true).multiple(true))]
pub(crate) struct Reclaim {
    /// How much USDC is no longer the Golem's
    #[arg(long, value_name = "AMOUNT", group = "tokens", value_parser = parse_dollars)]
    usdc: Option<Amount>,
    /// How much WETH. After selling its position by hand, give what you sold.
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
        let delivery = reclaim(&self.grant.setup()?, self.grant.owner.key()?, &tokens)?;
        let text = "Reclaimed. The Golem books what it has lost as a withdrawal.";
        show_delivery(screen, delivery, |sent| Ok((sent_document(&sent), text.into())))
    }
}
