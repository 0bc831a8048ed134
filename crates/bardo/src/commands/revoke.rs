//! `bardo revoke`, `veto` and `reclaim`: an owner's own way in, which needs no Golem and no server.

use golem_core::Amount;
use golem_core::format::money;
use golem_custody::Account;
use golem_evm::{PlannedTx, Rpc, ether, usdc};
use serde_json::{Value, json};

use super::owner::{self, OwnerArgs};
use crate::chain::ConfigArgs;
use crate::config::Config;
use crate::inputs::BadInput;
use crate::screen::{self, Screen, facts, heading};

#[derive(clap::Args)]
pub(crate) struct Common {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    owner: OwnerArgs,
}

impl Common {
    fn carry_out(
        &self,
        screen: Screen,
        rpc: &Rpc,
        account: &Account,
        preface: &str,
        txs: &[PlannedTx],
    ) -> anyhow::Result<Option<Vec<Value>>> {
        let sending = (rpc, &account.venue().book, account.grant().owner());
        self.owner.carry_out(screen, sending, self.owner.or_usual().signer(account)?.as_ref(), preface, txs)
    }

    fn one(
        &self,
        screen: Screen,
        tx: impl FnOnce(&Rpc, &Account) -> anyhow::Result<PlannedTx>,
        then: &str,
    ) -> anyhow::Result<()> {
        let (rpc, account) = self.config.load_despite_slips()?.account()?;
        match self.carry_out(screen, &rpc, &account, "", &[tx(&rpc, &account)?])? {
            Some(sent) => screen.show(&json!({ "sent": sent, "to_send": [] }), || then.into()),
            None => Ok(()),
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Revoke {
    #[command(flatten)]
    common: Common,
}

impl Revoke {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let config = self.common.config.load_despite_slips()?;
        let (rpc, account) = config.account()?;
        let preface = format!("{}{}\n", heading("The grant"), facts(account.exposure(&rpc)?.1));
        // After the owner's wallet has sent the revocation, running this again brings back the rest.
        let is_over = account.holdings(&rpc, &rpc.head()?)?.revoked || account.is_used_up(&rpc)?;
        let txs = if is_over && self.common.owner.or_usual().owner_key.is_none() {
            Vec::new()
        } else {
            account.revocation(&rpc)?
        };
        let txs = [txs, config.ending_of_allowance(&rpc, account.venue())?].concat();
        let Some(mut sent) = self.common.carry_out(screen, &rpc, &account, &preface, &txs)? else {
            return Ok(());
        };
        account.grant().clone().marked_revoked().write(&config.grant)?;
        if let Err(error) = give_back(&config, &rpc, &account, &mut sent) {
            screen::warn(format_args!(
                "not all that the key holds came back: {error:#}. Run this again to try the rest."
            ));
        }
        let holdings = account.holdings(&rpc, &rpc.head()?)?;
        let [cash, held] = holdings.in_key;
        let left = json!({ "usdc": cash, "weth": held, "ether": ether(holdings.gas) });
        let then = config
            .hosted
            .as_ref()
            .map_or("run this again".into(), |name| format!("`bardo destroy {name}` brings them back"));
        anyhow::ensure!(
            !cash.is_positive() && !held.is_positive(),
            "the grant is ended, but {} and {} are still in the key's wallet; {then}",
            money(cash),
            money(held)
        );
        screen.show(&json!({ "sent": sent, "to_send": [], "left_with_key": left }), || {
            let lines = [
                ("Most lost", "nothing more: the key cannot reach your tokens".into()),
                ("Gas", format!("{} is left with the key", money(ether(holdings.gas)))),
                ("Position", "whatever it held is in your account, and no stop watches it now".into()),
            ];
            heading("Revoked") + &facts(lines)
        })
    }
}

fn give_back(config: &Config, rpc: &Rpc, account: &Account, sent: &mut Vec<Value>) -> anyhow::Result<()> {
    // A hosted or deployed key is emptied by its own machine.
    if config.hosted.is_some() || config.address.is_some() || account.next_return(rpc, None)?.is_none() {
        return Ok(());
    }
    let signer = config.signer()?;
    anyhow::ensure!(
        signer.address() == account.grant().key(),
        "{} is not the grant's key",
        config.key.display()
    );
    Ok(account.return_funds(rpc, &signer, None, |tx, hash| sent.push(owner::done(tx, hash)))?)
}

#[derive(clap::Args)]
pub(crate) struct Veto {
    #[command(flatten)]
    common: Common,
}

impl Veto {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let tx = |rpc: &Rpc, account: &Account| {
            let mut tx = account.veto()?;
            let notice = account.holdings(rpc, &rpc.head()?)?.cage.and_then(|cage| cage.notice);
            tx.what += &format!(
                " of up to {}",
                money(notice.ok_or_else(|| BadInput("no purchase has been announced".into()))?.amount)
            );
            Ok(tx)
        };
        self.common.one(
            screen,
            tx,
            "Vetoed. The Golem pauses when it sees that; `bardo resume` lets it announce again.",
        )
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("tokens").required(true).multiple(true))]
pub(crate) struct Reclaim {
    /// How much USDC is no longer the Golem's
    #[arg(long, value_name = "AMOUNT", group = "tokens", value_parser = dollars)]
    usdc: Option<Amount>,
    /// How much WETH. After selling its position by hand, give what you sold.
    #[arg(long, value_name = "AMOUNT", group = "tokens", value_parser = ethers)]
    weth: Option<Amount>,
    /// How much of another token of its grant, such as BTC=0.1
    #[arg(long, value_name = "TOKEN=AMOUNT", group = "tokens", conflicts_with = "weth")]
    other: Option<String>,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn dollars(text: &str) -> Result<Amount, String> {
    Amount::parse(text, usdc(0).token()).map_err(|error| format!("it {error}"))
}

pub(crate) fn ethers(text: &str) -> Result<Amount, String> {
    Amount::parse(text, ether(0).token()).map_err(|error| format!("it {error}"))
}

impl Reclaim {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let held = |account: &Account| {
            let Some(given) = &self.other else { return Ok(self.weth.unwrap_or(ether(0))) };
            let ((symbol, amount), book) =
                (given.split_once('=').unwrap_or((given, "")), &account.venue().book);
            let mut others = account.grant().bounds().others.into_iter().flatten();
            let other = others.find(|other| book.token(other.token.symbol()).ok() == book.token(symbol).ok());
            let other = other.ok_or_else(|| BadInput("--other: the grant has no such token".into()))?;
            Amount::parse(amount, other.token)
                .map_err(|error| BadInput(format!("--other: the amount {error}")))
        };
        self.common.one(
            screen,
            |rpc, account| {
                if !account.close_annex_txs(rpc)?.is_empty() {
                    screen::warn(
                        "this reaches nothing that is in a pool or with the lender; `bardo revoke` does",
                    );
                }
                Ok(account.reclaim([self.usdc.unwrap_or(usdc(0)), held(account)?])?)
            },
            "Reclaimed. The Golem books what it has lost as a withdrawal.",
        )
    }
}
