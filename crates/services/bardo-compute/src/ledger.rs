//! Double-entry books, in millionths of a dollar.

use bardo_sql::params;

use crate::Error;
use crate::core::Txn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LedgerAccount {
    /// The USDC on chain.
    Treasury,
    /// What was booked, and is out of the chain since a reorg.
    Reorged,
    /// Payments that have settled and are not delivered yet.
    Prepaid,
    /// Refunds and sweeps that have not landed.
    Owed,
    Revenue,
    /// What the operator has put in, less what they have taken out.
    Operator,
}

impl LedgerAccount {
    pub(crate) const ALL: [Self; 6] =
        [Self::Treasury, Self::Reorged, Self::Prepaid, Self::Owed, Self::Revenue, Self::Operator];

    pub(crate) fn name(self) -> &'static str {
        ["treasury", "reorged", "prepaid", "owed", "revenue", "operator"][self as usize]
    }
}

impl Txn<'_, '_> {
    /// The only way that a balance changes, so the books always balance.
    pub(crate) fn post(
        &mut self,
        debit: LedgerAccount,
        credit: LedgerAccount,
        amount: u64,
        cause: &str,
    ) -> Result<(), Error> {
        let amount = i64::try_from(amount)
            .map_err(|_| Error::Failed("an amount is too large for the books".into()))?;
        let id = self.sql.count("SELECT MAX(id) FROM entries", &[])? + 1;
        self.sql.execute(
            "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![id, self.now, debit.name(), credit.name(), amount, cause],
        )?;
        for (account, change) in [(debit, amount), (credit, -amount)] {
            self.sql.execute("INSERT INTO balances VALUES (?1, ?2) ON CONFLICT (account) DO UPDATE SET amount = balances.amount + ?2", params![account.name(), change])?;
        }
        Ok(())
    }

    /// What an asset holds, or what any other account is due.
    pub(crate) fn balance(&mut self, account: LedgerAccount) -> Result<i64, Error> {
        let debits =
            self.sql.count("SELECT amount FROM balances WHERE account = ?1", params![account.name()])?;
        Ok(if matches!(account, LedgerAccount::Treasury | LedgerAccount::Reorged) { debits } else { -debits })
    }
}
