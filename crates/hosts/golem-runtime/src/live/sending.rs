//! Signs, journals and broadcasts the next transaction, and replaces one that is stuck.

use golem_core::{Span, Timestamp};
use golem_evm::{ChainError, Fork};
use golem_mortality::Cause;
use golem_portfolio::{HoldReason, OpenOrder};

use super::draft::{DEADLINE, Draft, TxContext};
use super::executor::{LiveExecutor, Progress, WalletView};
use super::gas::GasNeed;
use super::orders::is_exit_for_grant;
use crate::chain_event::{Attempt, ChainEvent, TxPurpose};
use crate::chain_record::PendingNonce;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;
use crate::state::State;

const BROADCAST_EVERY: Span = Span::from_seconds(4);

impl LiveExecutor {
    /// Gives up the orders that are unwanted, sends what is due, and reports the orders that are held, one a call.
    pub(super) fn poll(
        &mut self,
        context: &mut HostContext,
        fork: &mut Fork,
        view: &WalletView,
        is_stopping: bool,
    ) -> Result<Progress, Error> {
        if let Some(progress) = self.unreported.pop() {
            return Ok(progress);
        }
        if let Some(update) = self.next_withdrawal(context.state(), view, is_stopping) {
            return Ok(Progress::Update(update));
        }
        let sent = self.send_next(context, fork, view, is_stopping);
        // After a failure, the next round finds the same holds again.
        let is_busy = sent.inspect_err(|_| self.unreported.clear())?;
        self.unreported.push(Progress::Done { is_busy });
        self.unreported.reverse();
        Ok(self.unreported.pop().expect("one was pushed above"))
    }

    /// Returns whether there is more to do. A host that is stopping begins no chores.
    fn send_next(
        &mut self,
        context: &mut HostContext,
        fork: &mut Fork,
        view: &WalletView,
        is_stopping: bool,
    ) -> Result<bool, Error> {
        let state = context.state();
        let (pending, seq) = (&state.chain().pending, state.seq);
        let awaits_confirmation = pending.front().is_some_and(|first| first.nonce < view.nonce);
        if state.death() == Some(Cause::Killed) {
            return Ok(state.engine().is_busy() || awaits_confirmation);
        }
        if awaits_confirmation {
            return Ok(true);
        }
        if pending.front().is_some_and(|first| !self.needs_replacing(state, first, view)) {
            return self.broadcast(context, view.now).map(|()| true);
        }
        let is_stuck = !pending.is_empty();
        // With the books or more than one nonce in doubt, nothing new is risked.
        let is_clear = view.may_sign && pending.iter().all(|pending| pending.nonce == view.nonce);
        // A key that is nearly dry draws ether first. After a sale it might not have enough left even for that. One that
        // is only low may lack what it takes to outbid its own stuck transaction.
        let first = if is_stuck { GasNeed::Urgent } else { GasNeed::Dire };
        let mut draft = if is_clear { self.draft_refuel(context, fork, view, first)? } else { None };
        if draft.is_none() && is_clear {
            draft = self.draft_order(context, fork, view)?;
        }
        if draft.is_none() && is_clear && !is_stopping {
            draft = self.draft_refuel(context, fork, view, GasNeed::Early)?;
        }
        if draft.is_none() && is_clear && (!is_stopping || is_stuck) {
            draft = self.draft_chore(context, fork, view)?;
        }
        if draft.is_none() && is_stuck {
            let mut tx = TxContext { state: context.state(), view, fork };
            draft = self.draft(&mut tx, TxPurpose::Cancel, self.account.void(), true).ok();
        }
        match draft {
            Some(draft) => self.sign_and_send(context, draft, view).map(|()| true),
            None if is_stuck => self.broadcast(context, view.now).map(|()| true),
            None => {
                let state = context.state();
                let has_work =
                    state.engine().is_busy() || state.engine().is_dying() || self.owes(state, view);
                Ok(has_work || state.seq != seq || !view.balanced)
            }
        }
    }

    fn needs_replacing(&self, state: &State, pending: &PendingNonce, view: &WalletView) -> bool {
        let last = pending.latest();
        let is_overdue = view.now - last.time.max(self.reorged_at) >= self.chain.replace_after;
        let own_order = state.open_orders().iter().find(|open| last.purpose.is_for(open.id));
        // An order that is no longer wanted is not left to land.
        let is_unwanted = own_order.is_some_and(|open| self.unwanted(open, state, view.now).is_some());
        // An exit does not queue behind a chore or a purchase. An approval or more gas may be for the exit itself.
        let can_yield = match last.purpose {
            TxPurpose::Swap { .. } | TxPurpose::Move { .. } => {
                own_order.is_some_and(|open| !open.order.is_exit)
            }
            TxPurpose::Approve | TxPurpose::Refuel | TxPurpose::Cancel => false,
            TxPurpose::Unapprove
            | TxPurpose::Announce
            | TxPurpose::Fund
            | TxPurpose::Sweep
            | TxPurpose::Register(_)
            | TxPurpose::Describe(_)
            | TxPurpose::Bequeath
            | TxPurpose::Anchor(_)
            | TxPurpose::Unrecorded => true,
        };
        let is_ready_exit =
            |open: &OpenOrder| open.order.is_exit && is_exit_for_grant(open, state) && open.hold().is_none();
        let has_ready_exit = state.open_orders().iter().any(is_ready_exit);
        let is_urgent = state.chain().pending.len() == 1 && (is_unwanted || (has_ready_exit && can_yield));
        is_urgent || is_overdue || pending.is_abandoned
    }

    fn sign_and_send(
        &mut self,
        context: &mut HostContext,
        draft: Draft,
        view: &WalletView,
    ) -> Result<(), Error> {
        let Draft { purpose, simulated, fees } = draft;
        let signed = match self.custody.signer.sign(simulated, view.nonce, fees) {
            Ok(signed) => signed,
            Err(error) => {
                let reason = HoldReason::CannotSign(error.to_string().into());
                let alert = format!("a transaction to {} is waiting, since {reason}", purpose.words());
                context.alert(Topic::Sending, Some(alert));
                if let Some(open) = context.state().open_orders().iter().find(|open| purpose.is_for(open.id))
                {
                    self.report_hold(open, reason);
                }
                self.next_chore_at = view.now + self.chain.replace_after;
                return Ok(());
            }
        };
        // Simulating and signing may have been slow. If the owner has spoken meanwhile, this is never sent.
        let seq = context.state().seq;
        context.answer_requests()?;
        if context.state().seq != seq {
            return Ok(());
        }
        let block = view.snapshot.block.number;
        let attempt = Attempt { purpose, signed, fees, block, time: view.now, deadline: view.now + DEADLINE };
        context.submit_chain(ChainEvent::Signed(view.nonce, attempt));
        self.broadcast_at = Timestamp::default();
        self.broadcast(context, view.now)
    }

    /// Gives the nodes each pending nonce's latest attempt. The same bytes can be sent any number of times.
    fn broadcast(&mut self, context: &mut HostContext, now: Timestamp) -> Result<(), Error> {
        if now - self.broadcast_at < BROADCAST_EVERY {
            return Ok(());
        }
        context.commit()?;
        self.broadcast_at = now;
        // Only the chain says what became of it. But the owner should hear of a refusal that is not routine.
        let is_routine = |words: &str| {
            ["known", "imported", "nonce", "underpriced"].iter().any(|word| words.contains(word))
        };
        let mut refusal = None;
        for pending in context.state().chain().pending.iter().filter(|pending| !pending.is_abandoned) {
            if let Err(ChainError::Refused(words)) = self.chain.rpc.broadcast(&pending.latest().signed.raw)
                && !is_routine(&words.to_string())
            {
                refusal.get_or_insert(format!("a transaction was refused by {words}"));
            }
        }
        context.alert(Topic::Sending, refusal);
        Ok(())
    }
}
