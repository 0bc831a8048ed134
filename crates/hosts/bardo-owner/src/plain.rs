//! A grant from a trading account, by plain transactions that are only listed, for the owner to send.

use golem_defi::Override;
use golem_evm::Address;

use crate::context::{GrantContext, GrantSummary};
use crate::draft::discard_draft;
use crate::error::OwnerError;
use crate::ether::FeeSetter;
use crate::terms::GrantTerms;
use crate::transactions::UnsentTransactions;

/// How far a grant from a trading account has come.
pub struct GrantProgress {
    /// What it allows.
    pub summary: GrantSummary,
    /// What the owner has yet to send. With nothing, the grant is complete.
    pub to_send: UnsentTransactions,
    /// Whether the grant is in its file. All that can then be left is to end the one that it renews.
    pub is_written: bool,
}

impl GrantContext {
    /// Whether a new grant on these terms is from a trading account, and so takes [`Self::advance`] and no signature.
    pub fn has_account(&self, terms: &GrantTerms) -> Result<bool, OwnerError> {
        let renewed = self.last.as_ref().filter(|last| !last.grant().is_marked_revoked());
        Ok(self.choose_kind(terms, renewed)? == golem_custody::GrantKind::Account)
    }

    /// Reads from the chain what is left for `owner` to send, and writes the grant once their account has accepted it.
    /// Call it again, in a new context, when those have been mined. `overrides` are the strategy's.
    pub fn advance(
        &self,
        terms: &GrantTerms,
        owner: Address,
        overrides: &[Override],
    ) -> Result<GrantProgress, OwnerError> {
        let account = self.account(self.resumed_offer(terms, owner, overrides)?.draft())?;
        let mut transactions = self.account_setup(&account, terms, None)?;
        let is_written = transactions.is_empty();
        if is_written {
            // The file's age tells a later run whether this grant is still being finished.
            if self.last.as_ref().is_none_or(|last| last.grant() != account.grant()) {
                account.grant().write(&self.setup.settings.custody.grant)?;
            }
            transactions = self.replacement_txs(&account)?;
        } else {
            self.check_ether(&account, &transactions, FeeSetter::Wallet)?;
            self.rehearse(&account, &transactions)?;
        }
        match transactions.is_empty() {
            true => discard_draft(&self.setup)?,
            false => account.grant().write(&self.setup.draft_path())?,
        }
        Ok(GrantProgress {
            summary: self.summarize(&account, self.strategy(overrides).ok().as_ref())?,
            to_send: UnsentTransactions { preface: Vec::new(), from: owner, transactions },
            is_written,
        })
    }
}
