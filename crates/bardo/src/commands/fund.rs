//! `bardo fund`

use bardo_console::screen::Screen;
use bardo_owner::{FundRequest, Funded, GasTarget, fund};
use golem_core::Amount;
use golem_core::format::money;
use golem_runtime::{Status, StrategyFile};
use golem_settings::parse_ether;
use serde_json::json;

use crate::args::{OwnedGolemArgs, OwnerArgs};
use crate::error::BadInput;
use crate::output::show_delivery;

#[derive(clap::Args)]
#[command(mut_arg("golem", |golem| golem.index(1).required(true).help("The Golem's folder, or its name on Compute")))]
pub(crate) struct Args {
    #[command(flatten)]
    golem: OwnedGolemArgs,
    /// How much to hand it, such as 5000, or to take back, such as -5000.
    #[arg(index = 2, value_name = "AMOUNT", allow_hyphen_values = true, required_unless_present = "gas")]
    amount: Option<String>,
    /// The token, such as ETH [default: USDC]
    #[arg(index = 3, value_name = "TOKEN")]
    token: Option<String>,
    /// The ether to bring its key up to, for gas [default with no value: what suits its capital]
    #[arg(long, value_name = "ETH", value_parser = parse_ether)]
    gas: Option<Option<Amount>>,
    #[command(flatten)]
    owner: OwnerArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (setup, overrides) = self.golem.load_all(self.owner.user())?;
        // A newborn begins with its strategy's capital, and would never book what came before.
        if self.amount.is_some() && self.golem.folder().is_none() && !setup.settings.is_key_remote() {
            let help = "name the folder that the Golem runs in. Before its first run, set its strategy's capital and give `bardo grant --capital` the same";
            return Err(BadInput(help.into()).into());
        }
        let strategy = StrategyFile::new(setup.settings.strategy_path(), overrides).load().ok();
        let amount = self.amount.map(|amount| format!("{amount} {}", self.token.unwrap_or_default()));
        let status = self.golem.folder().and_then(|folder| Status::read(folder).ok());
        let request = FundRequest {
            amount: amount.as_deref(),
            gas: self.gas.map(|gas| gas.map_or(GasTarget::Usual, GasTarget::Exactly)),
            strategy: strategy.as_ref(),
            has_ended: status
                .is_some_and(|status| status.summary.lives.last().is_some_and(|life| life.died.is_some())),
        };
        show_delivery(screen, fund(&setup, self.owner.signer()?, &request)?, |funded| {
            Ok((json!(funded), describe(&funded)))
        })
    }
}

fn describe(Funded { sent, change, share, .. }: &Funded) -> String {
    let (verb, entry) = match change.units().signum() {
        1 => ("Handed over", "a deposit"),
        -1 => ("Took back", "a withdrawal"),
        _ if sent.is_empty() => {
            return "Its key has that much gas already. `--gas ETH` gives it more.".into();
        }
        _ => return "Its key has its gas.".into(),
    };
    let part = if change.token() == golem_evm::usdc(0).token() { " in cash" } else { "" };
    format!(
        "{verb} {}, so its share is {}{part}. The Golem books that as {entry} when it next reads the chain.",
        money(change.abs()),
        money(*share)
    )
}
