//! Books what has come into or gone out of a Golem's tokens by other hands.

use golem_core::format::money;
use golem_core::{Amount, Span};
use golem_custody::Holdings;
use golem_evm::{B256, ChainError};
use golem_portfolio::Portfolio;

use super::executor::{LiveExecutor, WalletView};
use crate::chain_event::ChainEvent;
use crate::chain_record::{ChainRecord, FloatState};
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;

const LONGEST_SEARCH: Span = Span::from_seconds(600);

impl LiveExecutor {
    /// What the wallet has more than the books. In the owner's wallet only a shortfall counts, since the rest
    /// is the owner's own.
    fn differences(&self, books: &Portfolio, holdings: &Holdings) -> Vec<Amount> {
        let differences = holdings
            .tokens
            .iter()
            .chain(holdings.others.iter().filter(|other| books.find(other.token()).is_some()))
            .map(|&tokens| tokens - books.balance(tokens.token()));
        differences
            .filter(|difference| {
                difference.units() < 0 || (difference.is_positive() && self.account.has_own_wallet())
            })
            .collect()
    }

    /// Returns whether the books now agree with the wallet.
    pub(super) fn reconcile(&mut self, context: &mut HostContext, view: &WalletView) -> Result<bool, Error> {
        let (record, books) = (context.state().chain(), context.state().portfolio().clone());
        // With a transaction out, a difference may be the Golem's own doing.
        if !record.pending.is_empty()
            || (self.account.is_float() && record.totals.float == FloatState::Awaited)
        {
            return Ok(true);
        }
        if self.differences(&books, &view.holdings).is_empty() {
            (self.balanced_at, self.searching) = (Some(view.snapshot.block.number), None);
            context.alert(Topic::Books, None);
            return Ok(true);
        }
        let (block, booked_to) = (self.confirmed(view)?, record.booked_to());
        if block.number < booked_to {
            return Ok(false);
        }
        let mut transfers = Vec::new();
        for difference in self.differences(&books, &self.account.holdings(&self.chain.rpc, &block)?) {
            let since = self.balanced_at.map_or(booked_to, |balanced| balanced + 1);
            match self.explain(context.state().chain(), difference, since..=block.number) {
                Ok(parts) => transfers.extend(parts),
                // The logs only name the transactions, and the books must not wait for them for good.
                Err(_) if view.now - *self.searching.get_or_insert(view.now) > LONGEST_SEARCH => {
                    transfers.push((difference, None))
                }
                Err(error) => {
                    let token = difference.token();
                    if !context.state().alerts.contains_key(&Topic::Books) {
                        context.alert(
                            Topic::Books,
                            Some(format!(
                                "its {token} has moved, and the transfer cannot be read yet: {error}"
                            )),
                        );
                    }
                    return Ok(false);
                }
            }
        }
        // The books and the balances must be of one chain.
        if transfers.is_empty()
            || self.undo_reorg(context, view)?
            || self.chain.rpc.block(block.number)?.hash != block.hash
        {
            return Ok(false);
        }
        let is_newborn = books.fills() == 0 && books.time_weighted_return().is_none();
        for (amount, hash) in transfers {
            if is_newborn && self.account.grant().is_for_vault() && amount.token() == books.cash().token() {
                context.submit_chain(ChainEvent::OpeningBalance(amount));
                continue;
            }
            let (size, what) = match amount.is_positive() {
                true => (amount, "came in, and is booked as a deposit"),
                false => (-amount, "went out, and is booked as a withdrawal"),
            };
            context.notice(format!("{} {what}", money(size)));
            context.submit_chain(ChainEvent::Transfer(amount, hash));
        }
        self.balanced_at = Some(block.number);
        Ok(false)
    }

    /// The transfers that make up a difference. The balance is the truth, so where the logs do not add up to it,
    /// it is booked whole with no transaction's name.
    fn explain(
        &self,
        record: &ChainRecord,
        difference: Amount,
        blocks: std::ops::RangeInclusive<u64>,
    ) -> Result<Vec<(Amount, Option<B256>)>, ChainError> {
        let token = difference.token();
        let mut movements = if self.account.has_own_wallet() {
            self.account.movements(&self.chain.rpc, token, blocks)?
        } else {
            Vec::new()
        };
        // The search can take in the block of its own last trade, which is already in the books.
        movements.retain(|movement| !record.has_sent(movement.transaction));
        Ok(
            match movements.iter().fold(Amount::zero(token), |sum, movement| sum + movement.amount)
                == difference
            {
                true => {
                    movements.iter().map(|movement| (movement.amount, Some(movement.transaction))).collect()
                }
                false => vec![(difference, None)],
            },
        )
    }
}
