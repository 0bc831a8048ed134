//! `bardo exit`

use std::collections::BTreeMap;

use bardo_console::screen::{Screen, facts, heading};
use bardo_owner::{Delivery, Exit, ExitOutcome, exit};
use golem_core::format::money;
use golem_core::{Amount, Share};
use golem_runtime::Status;
use serde_json::json;

use crate::args::{OwnedGolemArgs, OwnerArgs};
use crate::output::show_unsent;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    golem: OwnedGolemArgs,
    /// How far under its quote the sale may fill
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=5_000))]
    slippage_bps: u32,
    #[command(flatten)]
    owner: OwnerArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let setup = self.golem.load(self.owner.user())?;
        let slippage = Share::nearest(f64::from(self.slippage_bps) / 1e4);
        let ExitOutcome { delivery, plan } =
            exit(&setup, self.owner.signer()?, slippage, self.golem.folder())?;
        let Exit { sent, sales, received, can_resume, is_in_account } = match delivery {
            Delivery::Sent(done) => done,
            Delivery::Unsent(unsent) => {
                let quote = json!({ "sales": plan.sales, "proceeds": plan.proceeds, "least": plan.least, "deadline": plan.deadline });
                return show_unsent(screen, &unsent, quote);
            }
        };
        let name = self.golem.name(&setup);
        // Only its folder can say, and an exit needs none.
        let status = self.golem.folder().and_then(|folder| Status::read(folder).ok());
        let is_alive = status.map(|status| status.golem.is_some());
        screen.show(
            &json!({ "sent": sent, "to_send": [], "transactions": [], "sales": sales, "received": received }),
            || {
                let homeward = format!("`{}` sends its cash to your wallet.", self.golem.command("revoke"));
                if sent.is_empty() {
                    let pause = format!(" `bardo pause {name}` keeps it from buying.");
                    let may_buy = can_resume && is_alive != Some(false);
                    let text =
                        format!("The Golem holds nothing to sell.{}", if may_buy { &pause } else { "" });
                    return if is_in_account { format!("{text} {homeward}") } else { text };
                }
                let mut sold = BTreeMap::new();
                for sale in &sales {
                    *sold.entry(&sale.token).or_insert(Amount::zero(sale.sold.token())) += sale.sold;
                }
                let mut lines = Vec::from_iter(sold.into_values().map(|tokens| ("Sold", money(tokens))));
                let place = match is_in_account {
                    true => format!("your trading account. {homeward}"),
                    false => "your account".into(),
                };
                lines.push(("Received", format!("{}, into {place}", money(received))));
                if can_resume {
                    let words = match is_alive {
                        Some(true) => {
                            format!("It holds only cash, and buys nothing until `bardo resume {name}`.")
                        }
                        Some(false) => "It is dead, and holds only cash.".into(),
                        None => format!(
                            "It holds only cash. If it is alive, it buys nothing until `bardo resume {name}`."
                        ),
                    };
                    lines.push((
                        "The Golem",
                        format!("{words} `{}` ends its grant.", self.golem.command("revoke")),
                    ));
                }
                heading("Out of the market") + &facts(lines)
            },
        )
    }
}
