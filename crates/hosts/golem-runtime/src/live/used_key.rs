//! What a newborn takes over from a key that has traded before.
//!
//! If the key still holds something, its books begin when the key last held nothing, and it recovers the trades since.
//! Those before belong to the folder that made them, and leave it only their cash and their rules' waits.

use golem_core::{Amount, Timestamp};
use golem_custody::{Account, Claim, Holdings};
use golem_defi::Strategy;
use golem_evm::{BlockHeader, ChainError, Rpc};

use crate::chain_event::{Baseline, ChainEvent, TokenStanding};

/// A newborn's account, at the block of its birth.
pub(super) struct Inheritance<'a> {
    rpc: &'a Rpc,
    account: &'a Account,
    head: &'a BlockHeader,
    strategy: &'a Strategy,
    holdings: Holdings,
    nonce: u64,
}

impl<'a> Inheritance<'a> {
    pub(super) fn read(
        rpc: &'a Rpc,
        account: &'a Account,
        head: &'a BlockHeader,
        strategy: &'a Strategy,
    ) -> Result<Self, ChainError> {
        let (holdings, nonce) = (account.holdings(rpc, head)?, rpc.nonce(account.grant().key(), head)?);
        Ok(Self { rpc, account, head, strategy, holdings, nonce })
    }

    /// The cash that it must be able to start with, unless what the key holds stands in for that.
    pub(super) fn capital(&self) -> Option<Amount> {
        let (wanted, share) = (self.strategy.capital(), self.holdings.share[0]);
        let is_granted = wanted <= self.account.grant().capital() && !self.account.has_own_wallet();
        let capital = if is_granted && share.is_positive() { wanted.min(share) } else { wanted };
        (!self.is_adopting()).then_some(capital)
    }

    /// Whatever is sent to a float's key that has never been used was not bought by it. A vault's Golem takes what is
    /// there as a deposit.
    fn is_adopting(&self) -> bool {
        let is_float = self.account.is_float();
        let has_float = is_float && self.holdings.tokens[0] > self.strategy.capital().scale(1, 100);
        (has_float || !self.holdings.is_flat())
            && !self.account.grant().is_for_vault()
            && (!is_float || self.nonce > 0)
    }

    /// Its first events on the chain.
    pub(super) fn events(&self) -> Result<Vec<ChainEvent>, ChainError> {
        let mut events = vec![ChainEvent::ForeignNonce(self.nonce)];
        let mut baseline = Baseline {
            block: self.head.number,
            tokens: Vec::new(),
            is_current_cage: self.account.is_current(),
            is_adopting: self.is_adopting(),
        };
        if let Some(cash) = self.capital() {
            let lost = self.strategy.capital() - cash;
            events.extend(lost.is_positive().then_some(ChainEvent::OpeningBalance(-lost)));
            let held = self.strategy.instruments().iter().map(|instrument| Amount::zero(instrument.base()));
            let standing = |own: Amount| TokenStanding::new(&self.holdings, own, Claim::new(own));
            baseline.tokens = [cash].into_iter().chain(held).map(standing).collect();
        } else {
            // With no logs it still takes over what the key holds, at the present price.
            let flat = self.account.last_flat(self.rpc, self.head, &self.holdings);
            baseline.block = unless_refused(flat)?.unwrap_or(self.head.number);
        }
        events.push(ChainEvent::Reconciled { baseline, read: Vec::new(), nonce: None });
        events.extend(unless_refused(self.waits())?.unwrap_or_default());
        Ok(events)
    }

    fn waits(&self) -> Result<Vec<ChainEvent>, ChainError> {
        let paced = Vec::from_iter(self.strategy.rules().iter().filter(|rule| rule.every().is_some()));
        let longest = paced.iter().filter_map(|rule| rule.every()).max();
        let Some(longest) = longest.filter(|_| self.nonce > 0) else { return Ok(Vec::new()) };
        let names = Vec::from_iter(paced.iter().map(|rule| rule.name().to_string()));
        let since = Timestamp::from_unix(self.head.time.unix().saturating_sub(longest.seconds()));
        let times = self.account.last_orders(self.rpc, self.head, &names, since)?;
        let wait =
            |(name, time): (String, Option<Timestamp>)| Some(ChainEvent::LastOrder(name.into(), time?));
        Ok(names.into_iter().zip(times).filter_map(wait).collect())
    }
}

/// A node that does not keep so much of the past is no reason to leave a position unguarded.
fn unless_refused<T>(read: Result<T, ChainError>) -> Result<Option<T>, ChainError> {
    match read {
        Err(ChainError::Refused(_)) => Ok(None),
        read => read.map(Some),
    }
}
