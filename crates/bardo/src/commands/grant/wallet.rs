//! A grant that the owner's own wallet signs: a request for it, and then its answer.

use golem_custody::{Account, Grant, GrantKind, Offer};
use golem_evm::{PlannedTx, write_private};
use serde_json::Value;

use super::table::describe;
use super::{Table, Terms};
use crate::commands::owner;
use crate::inputs::BadInput;
use crate::screen::{Screen, heading, typed};

impl Terms {
    pub(super) fn request(&self, screen: Screen, table: &Table, offer: &Offer) -> anyhow::Result<()> {
        let account = Account::new(table.venue.clone(), offer.draft().clone())?;
        let ([before, _], request) = (
            table.txs(&account, self.gas(table, account.grant().kind()))?,
            table.beside_grant("request.json"),
        );
        offer.draft().write(&table.beside_grant("draft.json"))?;
        write_private(&request, &format!("{:#}", offer.request()), true)?;
        let method = if offer.draft().kind() == GrantKind::Float {
            "wallet_requestExecutionPermissions"
        } else {
            "eth_signTypedData_v4"
        };
        let next = format!(
            "Give {} to your wallet's {method}, save its answer, and run `bardo grant --answer FILE`.",
            typed(&request)
        );
        leave_to_wallet(screen, table, &account, &before, "Your wallet will be asked for this grant", &next)
    }

    pub(super) fn finish(&self, screen: Screen, table: &Table, answer: &str) -> anyhow::Result<()> {
        let draft = table.beside_grant("draft.json");
        if !draft.exists() {
            return Err(BadInput(
                "there is no request to answer; make one with `bardo grant --owner ADDRESS`".into(),
            )
            .into());
        }
        let grant = Offer::resume(&table.venue, Grant::read(&draft)?)?.accept(answer, &table.rpc)?;
        let account = Account::new(table.venue.clone(), grant.clone())?;
        let txs = table.txs(&account, self.gas(table, account.grant().kind()))?.concat();
        table.check_renews(&grant)?;
        grant.write(&table.config.grant)?;
        std::fs::remove_file(draft)?;
        leave_to_wallet(
            screen,
            table,
            &account,
            &txs,
            "Your wallet signed this grant",
            &format!("It is in {}.", typed(&table.config.grant)),
        )
    }
}

fn leave_to_wallet(
    screen: Screen,
    table: &Table,
    account: &Account,
    txs: &[PlannedTx],
    title: &str,
    next: &str,
) -> anyhow::Result<()> {
    let (path, unsent) =
        (table.beside_grant("transactions.json"), Value::from(owner::unsent(account.grant().owner(), txs)));
    write_private(&path, &format!("{unsent:#}"), true)?;
    let (mut document, words) = describe(account, table)?;
    document["to_send"] = unsent;
    screen.show(&document, || {
        let sending = format!(
            "{}{}\n",
            heading(format_args!("Send these from your wallet; they are in {}", typed(&path))),
            owner::list(txs)
        );
        format!("{}{words}\n{}{next}", heading(title), if txs.is_empty() { "" } else { &sending })
    })
}
