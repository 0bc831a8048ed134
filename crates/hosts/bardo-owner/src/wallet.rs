//! A grant that the owner's own wallet signs: a request for it, and then its answer.

use std::path::PathBuf;

use golem_custody::{Account, Grant, GrantKind, Offer};
use golem_defi::Override;
use golem_evm::{Address, PlannedTx, write_private};
use serde_json::Value;

use crate::context::{GrantContext, GrantSummary};
use crate::error::OwnerError;
use crate::ether::FeeSetter;
use crate::terms::GrantTerms;
use crate::transactions::UnsentTransactions;

/// A grant, and what the owner's wallet still has to do about it.
pub struct WalletStep {
    /// What the grant allows.
    pub summary: GrantSummary,
    /// The transactions that it needs.
    pub to_send: UnsentTransactions,
    /// The file that those have been written to.
    pub transactions_file: PathBuf,
}

impl WalletStep {
    /// The wallet's JSON-RPC method that signs this kind of grant.
    pub fn signing_method(&self) -> &'static str {
        if self.summary.kind == GrantKind::Float {
            "wallet_requestExecutionPermissions"
        } else {
            "eth_signTypedData_v4"
        }
    }
}

impl GrantContext {
    fn beside_grant(&self, ending: &str) -> PathBuf {
        self.setup.settings.custody.grant.with_extension(ending)
    }

    /// The file that [`Self::request_signature`] writes for the wallet.
    pub fn request_file(&self) -> PathBuf {
        self.beside_grant("request.json")
    }

    /// Writes the request for `owner`'s wallet, and keeps the draft for its answer. `overrides` are the strategy's.
    pub fn request_signature(
        &self,
        terms: &GrantTerms,
        owner: Address,
        overrides: &[Override],
    ) -> Result<WalletStep, OwnerError> {
        let offer = self.offer(terms, owner, overrides)?;
        let account = self.account(offer.draft())?;
        let mut preparations = self.preparations(&account)?;
        self.rehearse(&account, &preparations)?;
        preparations.extend(account.gas_tx(&self.rpc, self.gas_wei(terms, &account)?)?);
        // The wallet sends these later, so there is still time to add ether.
        if let Err(lack) = self.check_ether(&account, &preparations, FeeSetter::Wallet) {
            self.setup.user.warn(&lack.to_string());
        }
        offer.draft().write(&self.setup.draft_path())?;
        write_private(&self.request_file(), &format!("{:#}", offer.request()), true)?;
        self.leave_to_wallet(&account, preparations, overrides)
    }

    /// Checks the wallet's answer against the draft, and writes the grant.
    pub fn accept_signature(
        &self,
        terms: &GrantTerms,
        answer: &str,
        overrides: &[Override],
    ) -> Result<WalletStep, OwnerError> {
        let draft = self.setup.draft_path();
        if self.has_account(terms)? {
            return Err(OwnerError::Input(
                "a grant from a trading account takes no signature; run `bardo grant --owner ADDRESS`, and again once its transactions are mined".into(),
            ));
        }
        if !draft.exists() {
            return Err(OwnerError::Input(
                "there is no request to answer; make one with `bardo grant --owner ADDRESS`".into(),
            ));
        }
        let grant = Offer::resume(&self.venue, Grant::read(&draft)?)?.accept(answer, &self.rpc)?;
        let account = self.account(&grant)?;
        // A running Golem takes the file up at once, and must find its position in the books.
        if account.awaits_carry_over(&self.rpc, &self.rpc.head()?)? {
            let step = self.leave_to_wallet(&account, account.setup_txs(&self.rpc, 0)?, overrides)?;
            return Err(OwnerError::Input(format!(
                "send the transactions that are now in {} first, which carry the Golem's position into the new contracts; then run this again",
                step.transactions_file.display()
            )));
        }
        let mut transactions = self.preparations(&account)?;
        self.rehearse(&account, &transactions)?;
        transactions.extend(account.gas_tx(&self.rpc, self.gas_wei(terms, &account)?)?);
        transactions.extend(self.replacement_txs(&account)?);
        self.check_renews(&grant)?;
        grant.write(&self.setup.settings.custody.grant)?;
        std::fs::remove_file(draft)?;
        self.leave_to_wallet(&account, transactions, overrides)
    }

    fn leave_to_wallet(
        &self,
        account: &Account,
        transactions: Vec<PlannedTx>,
        overrides: &[Override],
    ) -> Result<WalletStep, OwnerError> {
        let to_send = UnsentTransactions { preface: Vec::new(), from: account.grant().owner(), transactions };
        let transactions_file = self.beside_grant("transactions.json");
        write_private(&transactions_file, &format!("{:#}", Value::from(to_send.to_json())), true)?;
        Ok(WalletStep {
            summary: self.summarize(account, self.strategy(overrides).ok().as_ref())?,
            to_send,
            transactions_file,
        })
    }
}
