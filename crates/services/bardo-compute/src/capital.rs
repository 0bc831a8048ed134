//! Keeps a live Golem from being sold, or granted to, against capital that another of its owner's has.

use bardo_owner::SpareCash;
use bardo_sql::params;
use golem_core::Amount;
use golem_custody::GrantKind;
use golem_evm::{Address, usdc};

use crate::Error;
use crate::core::{Core, Txn};
use crate::golem::HostedGolem;

/// What an owner could give a new Golem, as it was before a sale's transaction began.
pub(crate) struct FreeCapital {
    owner: Address,
    cash: SpareCash,
    /// The Golems that have been allowed for.
    counted: Vec<String>,
}

impl Txn<'_, '_> {
    fn live_golems(&mut self, owner: Address) -> Result<Vec<HostedGolem>, Error> {
        let mut golems: Vec<HostedGolem> =
            self.docs("SELECT doc FROM golems WHERE owner = ?1 AND live = 1", params![owner.to_string()])?;
        golems.retain(|golem| golem.manifest.custody.is_some() && golem.end.is_none());
        Ok(golems)
    }
}

impl Core {
    fn capital_of(&self, txn: &mut Txn<'_, '_>, golem: &HostedGolem) -> Result<Amount, Error> {
        let text = txn.document(&golem.name, "strategy")?.unwrap_or_default();
        Ok(self.check_strategy(&text, &golem.manifest)?.capital())
    }

    /// What a Golem will take from its owner's wallet, and the chain does not yet count as its own.
    fn unrecorded_claim(&self, golem: &HostedGolem) -> Result<Amount, Error> {
        let Some(account) = self.account(golem)? else { return self.read(|txn| self.capital_of(txn, golem)) };
        Ok(if account.grant().kind() == GrantKind::Permit && !account.is_used_up(&self.rpc)? {
            account.grant().capital()
        } else if account.listing_tx(&self.rpc)?.is_some() {
            account.holdings(&self.rpc, &self.rpc.head()?)?.share[0]
        } else {
            usdc(0)
        })
    }

    /// `own` is the Golem that the capital is for, if that has been bought.
    pub(crate) fn free_capital(
        &self,
        owner: Address,
        kind: GrantKind,
        own: Option<&str>,
    ) -> Result<FreeCapital, Error> {
        // The chain is read last, so that a grant which lands meanwhile is counted twice sooner than not at all.
        let golems = self.read(|txn| txn.live_golems(owner))?;
        let mut promised = usdc(0);
        for golem in golems.iter().filter(|golem| Some(golem.name.as_str()) != own) {
            promised += self.unrecorded_claim(golem)?;
        }
        let mut cash = SpareCash::read(&self.rpc, &self.venue, owner, kind)?;
        cash.taken += promised;
        Ok(FreeCapital { owner, cash, counted: golems.into_iter().map(|golem| golem.name).collect() })
    }

    /// Fails unless this much is free, also after any Golem that has been bought since `free` was read.
    pub(crate) fn check_capital(
        &self,
        txn: &mut Txn<'_, '_>,
        free: &FreeCapital,
        needed: Amount,
    ) -> Result<(), Error> {
        let mut cash = free.cash;
        for golem in txn.live_golems(free.owner)?.iter().filter(|golem| !free.counted.contains(&golem.name)) {
            cash.taken += self.capital_of(txn, golem)?;
        }
        cash.describe_lack(needed).map_or(Ok(()), |lack| Err(Error::refused(409, "no_capital", lack)))
    }
}
