//! `bardo grant`

mod host;
mod table;
mod terms;
mod wallet;

use std::path::PathBuf;

use golem_core::format::money;
use golem_custody::{Account, Offer};
use golem_evm::{Address, LocalKey, Signer, parse_address};
use serde_json::Value;

pub(crate) use host::Host;
pub(crate) use table::Table;
pub(crate) use terms::Terms;

use super::owner::{self, OwnerArgs};
use crate::chain::ConfigArgs;
use crate::inputs::BadInput;
use crate::remote::Remote;
use crate::screen::{Screen, facts, heading, typed};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("signing").args(["owner_key", "owner_address", "answer"]))]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    owner: OwnerArgs,
    /// Write a request for this account's own wallet to sign
    #[arg(long = "owner", value_name = "ADDRESS", value_parser = parse_address)]
    owner_address: Option<Address>,
    /// Finish the grant with the wallet's answer to that request
    #[arg(long, value_name = "FILE")]
    answer: Option<PathBuf>,
    #[command(flatten)]
    terms: Terms,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let is_for_wallet = self.owner_address.is_some() || self.answer.is_some();
        let key = if is_for_wallet { None } else { self.owner.or_usual().key()? };
        if key.is_none() && !is_for_wallet {
            return Err(BadInput("give --owner-key FILE or set BARDO_OWNER_KEY; or for your own wallet to sign, --owner ADDRESS".into()).into());
        }
        let ((config, overrides), terms) = (self.config.load_all()?, &self.terms);
        let host = config.hosted.as_ref().map(|name| {
            let key = key.clone().ok_or_else(|| {
                BadInput("a hosted Golem's grant needs --owner-key, to sign in with".into())
            })?;
            Host::reach(Remote::new(config.compute.as_deref(), Some(key))?, name)
        });
        if config.address.is_some() && key.is_none() {
            return Err(BadInput("a deployed Golem's grant needs --owner-key, so that it has the new one before the old one ends".into()).into());
        }
        let table = Table::lay(config, host.transpose()?)?;
        match (&self.answer, key, self.owner_address) {
            (Some(answer), ..) => terms.finish(
                screen,
                &table,
                &golem_core::text::decode(&golem_market_data::read_limited(answer, 1 << 20)?),
            ),
            (_, Some(key), _) => {
                let document =
                    terms.sign(&table, terms.offer(&table, key.address(), &overrides)?, &key, &self.owner)?;
                screen.show(&document, || {
                    format!("Granted, in {}. `bardo revoke` ends it at any time.", typed(&table.config.grant))
                })
            }
            (.., owner) => terms.request(
                screen,
                &table,
                &terms.offer(&table, owner.expect("one of the three is required"), &overrides)?,
            ),
        }
    }
}

impl Terms {
    /// Shows a grant, asks, signs it, and sends what it needs. Returns it for the JSON.
    pub(crate) fn sign(
        &self,
        table: &Table,
        offer: Offer,
        key: &LocalKey,
        asker: &OwnerArgs,
    ) -> anyhow::Result<Value> {
        let account = Account::new(table.venue.clone(), offer.draft().clone())?;
        let [mut before, after] = table.txs(&account, self.gas(table, account.grant().kind()))?;
        let (mut document, mut words) = table::describe(&account, table)?;
        let daily = table.host.as_ref().zip(self.self_extend);
        let allowance = daily
            .map(|(host, most)| {
                Offer::daily(&table.rpc, &table.venue.book, (key.address(), host.purse), most, self.length)
            })
            .transpose()?;
        if let Some((allowance, (host, most))) = allowance.as_ref().zip(daily) {
            let needs =
                Account::new(table.venue.clone(), allowance.draft().clone())?.setup_txs(&table.rpc, 0)?;
            before.extend(
                needs
                    .into_iter()
                    .filter(|need| before.iter().all(|tx| tx.what != need.what))
                    .collect::<Vec<_>>(),
            );
            let terms = format!(
                "{} may also draw {} a day of your USDC, to extend the Golem while it is in profit. A thief with that key can take it.",
                host.purse,
                money(most)
            );
            words += &facts([("Hosting     ", terms)]);
        }
        let all = [before.clone(), after.clone()].concat();
        let sending = if all.is_empty() {
            String::new()
        } else {
            format!("\n{}{}", heading("You will also"), owner::list(&all))
        };
        asker.consent(&format!("{}{words}{sending}", heading("You will sign this grant")))?;

        let (grant, signer) = (offer.sign(key), Signer::Local(key.clone()));
        // A hosted key gives back its ether only to the owner of a grant, so it has that before any ether.
        let (first, later) = before.split_at(if table.host.is_some() { 0 } else { before.len() });
        let mut sent = owner::send(&table.rpc, &table.venue.book, &signer, first)?;
        let allowance = allowance.map(|allowance| allowance.sign(key));
        if let Some(allowance) = &allowance {
            sent.extend(owner::send(
                &table.rpc,
                &table.venue.book,
                &signer,
                &table.config.ending_of_allowance(&table.rpc, &table.venue)?,
            )?);
            allowance.write(&table.config.allowance())?;
        }
        // A running Golem must find the new grant before the old one ends.
        grant.write(&table.config.grant)?;
        super::deploy::Deployment::deliver(&table.config)?;
        table.host.iter().try_for_each(|host| host.give(&grant, allowance.as_ref()))?;
        sent.extend(owner::send(&table.rpc, &table.venue.book, &signer, &[later, &after].concat())?);
        document["sent"] = sent.into();
        Ok(document)
    }
}
