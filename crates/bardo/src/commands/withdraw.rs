//! `bardo withdraw`

use std::collections::BTreeMap;

use bardo_console::screen::{Screen, facts, heading};
use bardo_owner::{WithdrawOptions, Withdrawn, withdraw};
use golem_core::Amount;
use golem_core::format::money;
use golem_evm::{Address, parse_address};
use serde_json::json;

use crate::args::{OwnedGolemArgs, OwnerArgs};
use crate::output::show_delivery;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    golem: OwnedGolemArgs,
    /// Take your Golems' shares and gas too
    #[arg(long)]
    all: bool,
    /// First end the grant to this key, whose file is lost
    #[arg(long, value_name = "KEY", value_parser = parse_address)]
    revoke: Vec<Address>,
    /// Whose trading account it is [default: the grant's owner]
    #[arg(long = "owner", value_name = "ADDRESS", value_parser = parse_address, conflicts_with_all = ["owner_key", "browser"])]
    owner_address: Option<Address>,
    #[command(flatten)]
    owner: OwnerArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let setup = self.golem.load(self.owner.user())?;
        let signer = if self.owner_address.is_some() { None } else { self.owner.signer()? };
        let options = WithdrawOptions {
            owner: self.owner_address,
            takes_shares: self.all,
            keys_to_revoke: &self.revoke,
        };
        let delivery = withdraw(&setup, signer, &options)?;
        show_delivery(screen, delivery, |Withdrawn { account, sent, taken, kept, keys }| {
            let document = json!({ "account": account, "sent": sent, "taken": by_symbol(&taken), "kept": by_symbol(&kept), "keys": keys });
            let title = if sent.is_empty() { "Nothing to withdraw from" } else { "Withdrawn from" };
            let mut lines = Vec::from_iter((!sent.is_empty()).then(|| ("To your wallet", in_words(&taken))));
            if !kept.is_empty() {
                let help = "`bardo revoke GOLEM` brings one Golem's back, and --all takes everything";
                lines.push(("Left", format!("{}, as your Golems' shares and gas; {help}", in_words(&kept))));
            }
            lines.extend(keys.iter().map(|key| ("Still granted", format!("to the key {key}"))));
            Ok((document, heading(format!("{title} {account}")) + &facts(lines)))
        })
    }
}

fn by_symbol(amounts: &[Amount]) -> BTreeMap<String, Amount> {
    amounts.iter().map(|&amount| (amount.token().symbol().to_owned(), amount)).collect()
}

fn in_words(amounts: &[Amount]) -> String {
    match amounts {
        [] => "nothing".into(),
        _ => Vec::from_iter(amounts.iter().copied().map(money)).join(" and "),
    }
}
