//! How each event of a Golem's life on chain reaches its orders and its books.

use golem_core::format::{count, money};
use golem_core::{Amount, Untrusted};
use golem_defi::Adjustment;
use golem_evm::B256;
use golem_facts::OrderUpdate;
use golem_heartbeat::Input;
use golem_portfolio::{
    Execution, Infeasible, OpenOrder, OrderError, OrderEvent, OrderKind, OrderState, Position, Posting,
    Receipt, Side, TxHash, UndoPoint,
};

use super::State;
use crate::chain_event::{
    Baseline, ChainEvent, FoundTx, MinedTx, NO_ORDER, NonceOutcome, OutsideTransfer, TxPurpose,
};
use crate::chain_record::{ChainRecord, FloatState, NonceSource, PendingNonce, ResolvedNonce};

/// How many transactions back a reorg can be undone.
const MOST_RECENT: usize = 32;

impl State {
    /// The record of a Golem that is on a chain.
    pub(crate) fn chain(&self) -> &ChainRecord {
        self.chain.as_ref().expect("the Golem is on a chain")
    }

    fn chain_mut(&mut self) -> &mut ChainRecord {
        self.chain.as_mut().expect("the Golem is on a chain")
    }

    pub(super) fn follow_chain(&mut self, event: ChainEvent) {
        let now = self.now();
        match event {
            ChainEvent::Assets(assets) => self.chain_mut().assets = assets,
            ChainEvent::Signed(nonce, attempt) => {
                let sent = OrderEvent::Sent(TxHash(attempt.signed.hash.0));
                self.update_orders(|open| attempt.purpose.is_for(open.id).then(|| sent.clone()));
                self.chain_mut().add_attempt(nonce, attempt);
            }
            ChainEvent::Resolved(outcome) => self.resolve(outcome),
            ChainEvent::Reorged(lost) => {
                self.note(&format!("a reorg undoes {}", count(lost as u64, "transaction")));
                (0..lost).for_each(|_| self.unresolve());
            }
            ChainEvent::Transfer(amount, hash) => {
                hash.into_iter().for_each(|hash| self.chain_mut().add_booked(hash));
                self.note_transfer(amount);
                self.transfer(amount, hash);
            }
            ChainEvent::Transferred(transfer) => self.outside_transfer(&transfer),
            ChainEvent::Found(found, outcome) => self.book_found(found, outcome),
            ChainEvent::Executed(sender, execution) => self.book_unordered(sender, execution),
            ChainEvent::LastOrder(sender, time) => {
                self.step(Input::Adjust(Adjustment::LastOrder { sender, time }))
            }
            ChainEvent::Marked(time, token, price) => self.post(Posting::Marked { time, token, price }),
            ChainEvent::Reconciled { baseline, read, nonce } => self.set_baseline(baseline, read, nonce),
            ChainEvent::Checked(block) => self.chain_mut().check_to(block),
            ChainEvent::Shortfall(change) => self.follow_shortfall(change),
            ChainEvent::ShortfallEnded(amount) => self.chain_mut().add_shortfall(-amount),
            ChainEvent::OpeningBalance(amount) => self.post(Posting::OpeningBalance(amount)),
            ChainEvent::ForeignNonce(nonce) => self.chain_mut().see_nonce(nonce),
            ChainEvent::BaseFees(fees) => self.chain_mut().add_fee_samples(fees, now),
            ChainEvent::Granted(ends) => {
                self.note(&format!("its grant lasts until {} UTC", ends.minute()));
                self.chain_mut().grant_ends = Some(ends);
            }
            ChainEvent::Unannounced => self.chain_mut().totals.has_announced = false,
            ChainEvent::Annex(liquidity, loan, price) => {
                self.step(Input::Adjust(Adjustment::Reconcile { liquidity, loan, price }));
            }
        }
    }

    /// Books what became of the first pending nonce.
    fn resolve(&mut self, outcome: NonceOutcome) {
        let record = self.chain_mut();
        let pending = record.pending.pop_front().expect("only a pending nonce is resolved");
        let totals_before = record.totals;
        record.unread.remove(&pending.nonce);
        let books_before = match &outcome.mined {
            Some(mined) => self.book_mined(pending.purpose_of(mined.gas.hash), mined),
            None => {
                record.foreign += u64::from(!outcome.is_unreadable);
                if !outcome.is_unreadable
                    || pending.attempts.iter().any(|attempt| attempt.purpose.moves_tokens())
                {
                    record.unread.insert(pending.nonce);
                }
                None
            }
        };
        let was_signed =
            |open: &OpenOrder| pending.attempts.iter().any(|attempt| attempt.purpose.is_for(open.id));
        if outcome.is_unreadable {
            // It may well have filled, so it is decided again once the balances are booked.
            self.abandon_orders(was_signed, OrderError::Superseded);
        }
        // Any order that was signed for this nonce, and that it did not fill, needs another.
        self.update_orders(|open| {
            (was_signed(open) && matches!(open.state, OrderState::Sent(_))).then_some(OrderEvent::Requeued)
        });
        self.remember(ResolvedNonce {
            source: NonceSource::Signed(pending),
            outcome,
            totals_before,
            books_before,
        });
    }

    /// Books a transaction that the key sent without this journal.
    fn book_found(&mut self, found: FoundTx, outcome: NonceOutcome) {
        let record = self.chain_mut();
        record.foreign = record.foreign.saturating_sub(found.is_tagged.into());
        let totals_before = record.totals;
        let books_before = outcome.mined.as_ref().and_then(|mined| self.book_mined(&found.purpose, mined));
        self.remember(ResolvedNonce {
            source: NonceSource::Found(found),
            outcome,
            totals_before,
            books_before,
        });
    }

    fn remember(&mut self, resolved: ResolvedNonce) {
        let recent = &mut self.chain_mut().recent;
        recent.push_back(resolved);
        recent.drain(..recent.len().saturating_sub(MOST_RECENT));
    }

    /// Returns how the order's market stood before, if the transaction filled one.
    fn book_mined(&mut self, purpose: &TxPurpose, mined: &MinedTx) -> Option<Box<UndoPoint>> {
        self.chain_mut().totals.add(purpose, mined);
        self.chain_mut().add_booked(mined.gas.hash.0.into());
        let Some(((id, sender), execution)) = purpose.order().zip(execution(mined)) else {
            let purpose =
                format!("{}{}", purpose.words(), if mined.succeeded { "" } else { " (reverted)" }).into();
            self.post(Posting::Gas { time: mined.time, purpose, payment: mined.gas });
            return None;
        };
        execution.receipt.wallet_change().into_iter().for_each(|change| self.cover(-change));
        if self.core.orders().get(id).is_none() {
            // The open orders were decided without this fill in the books, and one may be its twin.
            self.abandon_orders_upset_by(&execution.receipt, OrderError::Superseded);
        }
        let before = Box::new(self.portfolio().undo_point(execution.receipt.asset()));
        self.update_order(OrderUpdate { id, sender: sender.clone(), event: OrderEvent::Filled(execution) });
        Some(before)
    }

    /// Takes back the last outcome that was booked, and makes its nonce pending or unread again.
    fn unresolve(&mut self) {
        let record = self.chain_mut();
        let ResolvedNonce { source, outcome, totals_before, books_before } =
            record.recent.pop_back().expect("only a booked outcome is reorged");
        record.totals = totals_before;
        match &source {
            NonceSource::Signed(pending) => {
                let is_abandoned = outcome.mined.as_ref().is_none_or(|mined| !mined.succeeded);
                let place = record.pending.partition_point(|other| other.nonce < pending.nonce);
                record.pending.insert(place, PendingNonce { is_abandoned, ..pending.clone() });
                record.unread.remove(&pending.nonce);
            }
            NonceSource::Found(found) => {
                record.unread.insert(found.nonce);
                record.foreign += u64::from(found.is_tagged);
                record
                    .baseline
                    .iter_mut()
                    .for_each(|baseline| baseline.block = baseline.block.min(found.block - 1));
            }
        }
        let Some(mined) = outcome.mined else {
            record.foreign = record.foreign.saturating_sub(u64::from(!outcome.is_unreadable));
            return;
        };
        record.remove_booked(mined.gas.hash.0.into());
        let order = source.purpose_of(mined.gas.hash).order();
        let (Some((id, sender)), Some(execution), Some(before)) = (order, execution(&mined), books_before)
        else {
            return self.post(Posting::GasReversed(mined.gas));
        };
        execution.receipt.wallet_change().into_iter().for_each(|change| self.cover(change));
        if !self.trading().strategy().only_swaps() {
            self.abandon_orders_upset_by(&execution.receipt, OrderError::EarlierStepReorged);
        } else if matches!(execution.receipt, Receipt::Fill(fill) if fill.side == Side::Sell) {
            self.abandon_orders(|open| open.order.needs_sales, OrderError::SaleFailed);
        }
        self.update_order(OrderUpdate {
            id,
            sender: sender.clone(),
            event: OrderEvent::Reorged(execution, before),
        });
    }

    /// Books a trade that no order of this journal's made.
    fn book_unordered(&mut self, sender: Untrusted, execution: Box<Execution>) {
        execution.receipt.wallet_change().into_iter().for_each(|change| self.cover(-change));
        // An exit is cut to whatever is left, and is as urgent as it was.
        let is_upset =
            |open: &OpenOrder| !open.order.is_exit || matches!(open.order.kind, OrderKind::Move(_));
        self.abandon_orders(is_upset, OrderError::Superseded);
        self.update_order(OrderUpdate { id: NO_ORDER, sender, event: OrderEvent::Filled(execution) });
    }

    fn outside_transfer(&mut self, &OutsideTransfer { time, amount, hash, is_return }: &OutsideTransfer) {
        let is_same_token = |position: &Position| position.quantity.token() == amount.token();
        let returns_to =
            self.chain().left.iter().copied().find(is_same_token).filter(|_| is_return).map(Box::new);
        if !amount.is_positive() && self.portfolio().find(amount.token()).is_some() {
            let position = self.portfolio().holding(amount.token()).position;
            self.chain_mut().left.retain(|position| !is_same_token(position));
            self.chain_mut().left.push(position);
        }
        self.note_transfer(amount);
        let (worth, hash) = (self.portfolio().worth(amount), hash.map(|hash| TxHash(hash.0)));
        self.post(Posting::Transfer { amount, worth, hash, time: Some(time), returns_to });
    }

    fn note_transfer(&mut self, amount: Amount) {
        let way = if amount.is_positive() { "comes in" } else { "is taken out" };
        self.note(&format!("{} {way}", money(amount.abs())));
    }

    /// PolicyCage's count does not change with the wallet, so its surplus does.
    fn follow_shortfall(&mut self, change: Amount) {
        let record = self.chain_mut();
        record.add_shortfall(-change);
        let cash = record.baseline.iter_mut().flat_map(|baseline| baseline.tokens.first_mut());
        cash.for_each(|standing| standing.claim.surplus -= change);
        self.note_transfer(change);
        self.transfer(change, None);
    }

    fn set_baseline(&mut self, baseline: Baseline, read: Vec<B256>, nonce: Option<u64>) {
        let record = self.chain_mut();
        read.into_iter().for_each(|hash| record.add_booked(hash));
        record.unread.retain(|&unread| Some(unread) >= nonce);
        // Cash that is no longer in its share is not coming back.
        let surplus = baseline.tokens.first().map(|cash| cash.claim.surplus);
        record.shortfall = record
            .shortfall
            .zip(surplus)
            .map(|(short, surplus)| short.min(surplus))
            .filter(|short| short.is_positive());
        // A newborn takes over a float that is already there.
        if baseline.is_adopting {
            record.totals.float = FloatState::Drawn;
        }
        record.check_to(baseline.block);
        record.baseline = Some(baseline);
        let books = self.portfolio().clone();
        let has_nothing_to_sell = |open: &OpenOrder| matches!(open.order.kind, OrderKind::Swap(swap) if swap.side == Side::Sell && !books.balance(swap.asset()).is_positive());
        self.abandon_orders(has_nothing_to_sell, Infeasible::NoTokens.into());
    }

    /// Gives up the orders that were planned on other books than these. An exit from another market is as right as it
    /// was, and stays.
    fn abandon_orders_upset_by(&mut self, receipt: &Receipt, error: OrderError) {
        let is_upset = |open: &OpenOrder| !open.order.is_exit || open.order.kind.asset() == receipt.asset();
        self.abandon_orders(is_upset, error);
    }

    /// Fails these open orders, and has anything that is signed for them cancelled.
    fn abandon_orders(&mut self, is_upset: impl Fn(&OpenOrder) -> bool, error: OrderError) {
        let upset =
            Vec::from_iter(self.open_orders().iter().filter(|open| is_upset(open)).map(|open| open.id));
        for pending in &mut self.chain_mut().pending {
            pending.is_abandoned |= upset.iter().any(|&id| pending.latest().purpose.is_for(id));
        }
        self.update_orders(|open| upset.contains(&open.id).then(|| OrderEvent::Failed(error.clone())));
    }

    /// The chain is the truth: where it spends tokens that the books lack, they came from outside.
    fn cover(&mut self, spent: Amount) {
        let shortfall = spent - self.portfolio().balance(spent.token());
        if shortfall.is_positive() {
            self.transfer(shortfall, None);
        }
    }

    fn transfer(&mut self, amount: Amount, hash: Option<B256>) {
        let worth = self.portfolio().worth(amount);
        self.post(Posting::Transfer {
            amount,
            worth,
            hash: hash.map(|hash| TxHash(hash.0)),
            time: None,
            returns_to: None,
        });
    }

    fn post(&mut self, posting: Posting) {
        self.step(Input::Adjust(Adjustment::Post(posting)));
    }
}

fn execution(mined: &MinedTx) -> Option<Box<Execution>> {
    Some(Box::new(Execution { time: mined.time, receipt: mined.receipt?, gas: Some(mined.gas) }))
}
