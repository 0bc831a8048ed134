//! Brings tokens back from a trading account to its owner's wallet.

use alloy_primitives::Address;
use golem_core::Amount;
use golem_core::format::money;
use golem_evm::abi::Erc20;
use golem_evm::{BlockHeader, ChainError, Fork, PlannedTx, Rpc, TxReceipt, to_amount};

use crate::account::wallet::Account;

impl Account {
    /// What is left to send to end the grant, empty its Annex, and bring its cash back to the owner's wallet. Whatever
    /// cannot be done now is left out, so that nothing holds up the end of a stolen key's grant.
    pub fn leaving_txs(&self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        let is_over = self.holdings(rpc, &rpc.head()?)?.revoked || self.is_used_up(rpc)?;
        let mut ending = if is_over { Vec::new() } else { self.ending_txs(rpc)? };
        if !self.has_open_annex(rpc)? {
            ending.extend(self.homeward_txs(rpc, false)?);
            return Ok(self.combine(ending));
        }
        // Closing can revert when a price moves, and must not take the end of the grant with it.
        let mut closing = self.plan_closing(rpc)?;
        if closing.stuck.is_empty() {
            closing.transactions.extend(self.homeward_txs(rpc, true)?);
        } else if let Some(first) = ending.first_mut() {
            first.what += &format!(", which leaves it unguarded, although {}", closing.stuck.join("; "));
        }
        Ok([self.combine(ending), self.combine(closing.transactions)].concat())
    }

    /// Sends the owner the USDC that will be in no share once this grant has ended, and the ether if no other Golem
    /// draws its gas from it. With `expects_cash`, more USDC comes into the account first. There are none unless the
    /// grant is from a trading account, and none that would revert.
    pub fn homeward_txs(&self, rpc: &Rpc, expects_cash: bool) -> Result<Vec<PlannedTx>, ChainError> {
        let Some(account) = self.trading_account() else { return Ok(Vec::new()) };
        let head = rpc.head()?;
        let [balance, claimed] = self.owners_balance(rpc, self.venue.quote, &head)?;
        let holdings = self.holdings(rpc, &head)?;
        let is_in_force = !holdings.revoked && self.grant.expiry() > head.time;
        let mut txs = Vec::new();
        if is_in_force || expects_cash || balance > claimed {
            txs.push(account.release("send its USDC back to your wallet".into(), self.venue.book.usdc, None));
        }
        let has_sibling = account.unrevoked_keys(rpc, &head)?.iter().any(|&key| key != self.grant.key());
        if !has_sibling && rpc.balance(account.address, &head)? > 0 {
            txs.push(account.withdraw("send the account's ether back too".into(), Address::ZERO));
        }
        // A token can be paused, and a wallet can refuse ether. Each is tried as it will run, after the grant's end.
        let ending = if is_in_force { self.ending_txs(rpc)? } else { Vec::new() };
        let mut sound = Vec::new();
        for tx in txs {
            if self.would_succeed(
                rpc,
                &head,
                self.combine([&ending[..], std::slice::from_ref(&tx)].concat()),
            )? {
                sound.push(tx);
            }
        }
        Ok(sound)
    }

    /// About how much USDC [`Self::homeward_txs`] sends, if emptying the Annex first brings in `freed`.
    pub fn homeward_cash(&self, rpc: &Rpc, freed: Option<Amount>) -> Result<Amount, ChainError> {
        let (head, nothing) = (rpc.head()?, Amount::zero(self.venue.quote));
        let ([balance, claimed], holdings) =
            (self.owners_balance(rpc, self.venue.quote, &head)?, self.holdings(rpc, &head)?);
        let is_in_force = !holdings.revoked && self.grant.expiry() > head.time;
        let siblings = if is_in_force { claimed - holdings.share[0].min(claimed) } else { claimed };
        let cash = balance - siblings + freed.unwrap_or(nothing);
        Ok(if cash.is_positive() { cash } else { nothing })
    }

    /// The USDC that a transaction moved from the trading account to its owner's wallet.
    pub fn sent_home(&self, receipt: &TxReceipt) -> Amount {
        let transfers =
            receipt.logs.iter().filter_map(|log| log.decode::<Erc20::Transfer>(self.venue.book.usdc));
        let homeward =
            transfers.filter(|one| (one.from, one.to) == (self.grant.delegator(), self.grant.owner()));
        homeward
            .fold(Amount::zero(self.venue.quote), |sum, one| sum + to_amount(one.amount, self.venue.quote))
    }

    /// Sends the owner these tokens, which have just been taken out of the Golem's share of a trading account.
    pub(super) fn release_txs(&self, amounts: &[Amount]) -> Vec<PlannedTx> {
        let Some(account) = self.trading_account() else { return Vec::new() };
        let release = |&tokens: &Amount| {
            let what = format!("send {} to your wallet", money(tokens));
            account.release(what, self.venue.address(tokens.token()), Some(tokens))
        };
        amounts.iter().filter(|tokens| tokens.is_positive()).map(release).collect()
    }

    fn would_succeed(&self, rpc: &Rpc, head: &BlockHeader, txs: Vec<PlannedTx>) -> Result<bool, ChainError> {
        let (owner, mut fork) = (self.grant.owner(), Fork::new(rpc, head)?);
        fork.act_as(owner)?;
        for call in txs.into_iter().filter_map(|tx| tx.call) {
            match fork.apply(owner, call, rpc.clock().now()) {
                Err(ChainError::Reverts(_)) => return Ok(false),
                other => drop(other?),
            }
        }
        Ok(true)
    }
}
