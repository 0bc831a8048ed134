//! What the commands that act as the owner share: the owner's key, their consent, and sending.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Context;
use golem_custody::Account;
use golem_evm::{Address, AddressBook, B256, LocalKey, PlannedTx, Rpc, Signer, TxSender};
use serde_json::{Value, json};

use crate::chain::passphrase;
use crate::inputs::BadInput;
use crate::screen::{self, Screen, facts, heading};

#[derive(clap::Args)]
pub(crate) struct OwnerArgs {
    /// The owner's key or keystore. Without it, you are given what to send from your own wallet.
    #[arg(long, value_name = "FILE")]
    pub(crate) owner_key: Option<PathBuf>,
    /// Do not ask before signing or sending
    #[arg(long, short)]
    pub(crate) yes: bool,
}

impl OwnerArgs {
    /// The same, with the key that the environment names if no flag does.
    pub(crate) fn or_usual(&self) -> Self {
        let usual = || std::env::var_os("BARDO_OWNER_KEY").filter(|path| !path.is_empty()).map(PathBuf::from);
        Self { owner_key: self.owner_key.clone().or_else(usual), yes: self.yes }
    }

    pub(crate) fn key(&self) -> anyhow::Result<Option<LocalKey>> {
        let read = |path: &PathBuf| LocalKey::read(path, || passphrase("BARDO_OWNER_PASSPHRASE", path));
        Ok(self.owner_key.as_ref().map(read).transpose()?)
    }

    /// The key, if there is one, which must be that of the grant's owner.
    pub(crate) fn signer(&self, account: &Account) -> anyhow::Result<Option<Signer>> {
        match (self.key()?, account.grant().owner()) {
            (Some(key), owner) if key.address() != owner => Err(BadInput(format!(
                "that is the key of {}, and the grant's owner is {owner}",
                key.address()
            ))
            .into()),
            (key, _) => Ok(key.map(Signer::Local)),
        }
    }

    /// Sends transactions from an account and returns them, or with no key prints them for its wallet and returns `None`.
    pub(crate) fn carry_out(
        &self,
        screen: Screen,
        (rpc, book, from): (&Rpc, &AddressBook, Address),
        signer: Option<&Signer>,
        preface: &str,
        txs: &[PlannedTx],
    ) -> anyhow::Result<Option<Vec<Value>>> {
        match signer {
            _ if txs.is_empty() => Ok(Some(Vec::new())),
            Some(signer) => {
                self.consent(&format!("{preface}{}{}", heading("You will"), list(txs)))?;
                send(rpc, book, signer, txs).map(Some)
            }
            None => {
                let unsent = unsent(from, txs);
                screen.show(&json!({ "sent": [], "to_send": unsent }), || {
                    let each = txs.iter().zip(&unsent).map(|(tx, unsent)| format!("To {}:\n{:#}\n", tx.what, unsent["transaction"]));
                    format!("{preface}Nothing has been sent. Add --owner-key FILE, or send this from your wallet.\n\n{}", each.collect::<String>())
                })?;
                Ok(None)
            }
        }
    }

    /// Shows what is about to happen, and fails unless the owner agrees.
    pub(crate) fn consent(&self, shown: &str) -> anyhow::Result<()> {
        self.agree(shown, "nothing was signed or sent")
    }

    pub(crate) fn agree(&self, shown: &str, otherwise: &str) -> anyhow::Result<()> {
        let mut terminal = std::io::stderr();
        writeln!(terminal, "{shown}")?;
        if self.yes {
            return Ok(());
        }
        if !std::io::stdin().is_terminal() {
            return Err(BadInput(format!("{otherwise}; add --yes to go ahead")).into());
        }
        write!(terminal, "Go ahead? [y/N] ")?;
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        anyhow::ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "{otherwise}");
        Ok(())
    }
}

/// Transactions as a numbered list.
pub(crate) fn list(txs: &[PlannedTx]) -> String {
    facts(txs.iter().enumerate().map(|(at, tx)| (format!("{}.", at + 1), tx.what.clone())))
}

/// Sends each in turn, and returns what each was with its hash.
pub(crate) fn send(
    rpc: &Rpc,
    book: &AddressBook,
    signer: &Signer,
    txs: &[PlannedTx],
) -> anyhow::Result<Vec<Value>> {
    let send = |tx: &PlannedTx| {
        let hash = TxSender::new(rpc, book, signer).run(tx).with_context(|| format!("cannot {}", tx.what))?;
        Ok(done(tx, hash))
    };
    txs.iter().map(send).collect()
}

/// Tells of a transaction that has landed, and returns it for the JSON.
pub(crate) fn done(tx: &PlannedTx, hash: B256) -> Value {
    screen::tell("done", format_args!("{}\n      {hash}", tx.what));
    json!({ "what": tx.what, "hash": hash })
}

/// Transactions as transactions for the owner's own wallet to send.
pub(crate) fn unsent(from: Address, txs: &[PlannedTx]) -> Vec<Value> {
    txs.iter().map(|tx| tx.to_json(from)).collect()
}
