//! What an owner sends to grant from their trading account: the capital, the gas and the grant, in one transaction.

use golem_core::Amount;
use golem_core::format::money;
use golem_evm::{BlockHeader, Call, ChainError, Fork, PlannedTx, Rpc, to_amount};

use crate::abi::{self, PolicyCage};
use crate::account::wallet::Account;
use crate::contracts::account_factory;
use crate::grant::signed::Grant;
use crate::trading_account::TradingAccount;

/// The part of a grant's transactions that provides for it.
pub(super) struct Provision {
    /// What comes before the grant is accepted.
    pub(super) deposits: Vec<PlannedTx>,
    /// What follows its listing, so that it reverts if USDC that it counted on has gone meanwhile.
    pub(super) check: Option<PlannedTx>,
}

impl Account {
    /// The factory, if nobody has deployed it, and the move of all that the trading account lacks for this grant.
    /// `allowance` is one that will draw on the same account.
    pub(super) fn provision(
        &self,
        account: &TradingAccount,
        rpc: &Rpc,
        head: &BlockHeader,
        allowance: Option<&Grant>,
    ) -> Result<Provision, ChainError> {
        let (book, key) = (&self.venue.book, self.grant.key());
        let nothing = Amount::zero(self.venue.quote);
        let keys = account.unrevoked_keys(rpc, head)?;
        let [balance, claimed] = self.owners_balance(rpc, self.venue.quote, head)?;
        // The others would take the newcomer's capital for their own, come back. A renewal is never held up.
        if claimed > balance && !keys.contains(&key) {
            return Err(ChainError::Input(format!(
                "your other Golems' shares come to {}, and your trading account holds {}, since you have withdrawn some by hand. They would trade this one's capital, so first take that out of their shares with `bardo reclaim GOLEM --usdc {}`, or end them with `bardo revoke GOLEM`. If a grant's file is lost, `bardo withdraw --revoke KEY` ends it; their keys are {}",
                money(claimed),
                money(balance),
                claimed - balance,
                Vec::from_iter(keys.iter().map(ToString::to_string)).join(", ")
            )));
        }
        let added = self.added_claim(rpc, head, claimed)?;
        let wanted = added + allowance.map_or(nothing, Grant::most_at_risk);
        let free = balance - claimed.min(balance);
        let lacking = if wanted > free { wanted - free } else { nothing };

        let golems = 1 + keys.iter().filter(|&&other| other != key).count() as u128;
        let reserve = self.grant.bounds().gas.saturating_mul(golems);
        let wei = reserve.saturating_sub(rpc.balance(account.address, head)?);
        let mut deposits = Vec::from_iter(account_factory(book).deployment(rpc, head)?);
        deposits.extend(account.deposit(rpc, head, (book.usdc, lacking), wei)?);
        let check =
            (added.is_positive() && claimed <= balance).then(|| account.require_free(book.usdc, nothing));
        Ok(Provision { deposits, check })
    }

    /// By how much listing this grant would raise what is `claimed` of the quote token. A renewal adds only its change
    /// in capital, and a grant to a key that has traded before adds its gains too.
    fn added_claim(&self, rpc: &Rpc, head: &BlockHeader, claimed: Amount) -> Result<Amount, ChainError> {
        let ((cage, terms), owner) = (self.cage_terms()?, self.grant.delegator());
        if rpc.code(cage, head)?.is_empty() {
            return Ok(self.grant.capital());
        }
        let mut fork = Fork::new(rpc, head)?;
        fork.act_as(owner)?;
        drop(fork.apply(
            owner,
            Call::new(cage, &PolicyCage::listCall { terms: terms.clone() }),
            head.time,
        )?);
        let after = fork.view(cage, &PolicyCage::claimedCall { owner, token: self.venue.book.usdc })?;
        Ok(to_amount(after, self.venue.quote) - claimed)
    }

    /// Has the trading account accept a grant, in place of a signature.
    pub(super) fn approval(&self, what: String, grant: &Grant) -> Option<PlannedTx> {
        let call = abi::TradingAccount::grantCall { delegation: grant.delegation()?.clone() };
        Some(self.by_delegator(PlannedTx::new(what, Call::new(self.grant.delegator(), &call))))
    }
}
