//! Signs, journals and sends the next transaction, and replaces one that is stuck.

use golem_core::{Span, Timestamp};
use golem_evm::{Call, ChainError, Fees, Fork, Simulated};

use super::guards;
use super::record::{Attempt, Purpose, Slot, Step};
use super::trader::{Trader, View, is_killed, step};
use crate::Error;
use crate::desk::Desk;
use crate::state::{State, Topic};

/// A swap reverts if it has not landed in this long.
pub(super) const DEADLINE: Span = Span::from_seconds(120);
const OFFER_EVERY: Span = Span::from_seconds(4);
/// Replacements stop outbidding at this multiple of the going fee: for an exit, and for anything else.
const MOST_BID: [u128; 2] = [100, 20];

/// A transaction that has been simulated, and that the key can pay for.
pub(super) struct Draft {
    purpose: Purpose,
    simulated: Simulated,
    fees: Fees,
}

/// Why there is no draft.
pub(super) enum Hold {
    /// It must not be sent now, for this reason.
    Because(String),
    /// The chain did not answer.
    Chain(ChainError),
}

impl From<ChainError> for Hold {
    fn from(error: ChainError) -> Self {
        if let ChainError::Reverts(reason) = error {
            Self::Because(reason.to_string())
        } else {
            Self::Chain(error)
        }
    }
}

impl From<&str> for Hold {
    fn from(reason: &str) -> Self {
        Self::Because(reason.into())
    }
}

/// What a draft is made from.
pub(super) struct Bench<'a> {
    pub(super) state: &'a State,
    pub(super) view: &'a View,
    pub(super) fork: &'a mut Fork,
}

impl Trader {
    /// Simulates a call and prices it. One that reduces risk skips the breaker, and may spend the reserve.
    pub(super) fn draft(
        &self,
        bench: &mut Bench<'_>,
        purpose: Purpose,
        call: Call,
        reduces_risk: bool,
    ) -> Result<Draft, Hold> {
        let (View { snapshot, holdings, now, nonce, .. }, record) = (bench.view, bench.state.record());
        let (going, median) = (Fees::at(snapshot.block.base_fee), record.median_fee());
        if !reduces_risk {
            guards::gas_price(snapshot, median, self.chain.gas_breaker).map_err(Hold::Because)?;
        }
        let simulated = bench.fork.simulate(self.account.grant().key(), call, *now)?;
        let mut fees =
            match record.open.front().filter(|slot| slot.nonce == *nonce).map(|slot| slot.latest().fees) {
                Some(last) if last.most > going.most * MOST_BID[usize::from(!reduces_risk)] => last,
                Some(last) => going.outbidding(last),
                None => going,
            };
        let reserve =
            if reduces_risk || !bench.state.is_alive() { 0 } else { guards::reserve(snapshot, median) };
        let affordable =
            holdings.gas.saturating_sub(reserve + snapshot.l1_fee) / u128::from(simulated.gas_limit());
        fees.most = fees.most.min(affordable);
        fees.tip = fees.tip.min(fees.most);
        if fees.most < if reduces_risk { snapshot.block.base_fee + 1 } else { going.most } {
            return Err(if reduces_risk {
                "the key cannot pay for the gas"
            } else {
                "the key has only the gas for an exit"
            }
            .into());
        }
        Ok(Draft { purpose, simulated, fees })
    }

    /// Sends what is due. Chores are begun only `at_leisure`. Returns whether there is more to do.
    pub(super) fn act(
        &mut self,
        desk: &mut Desk,
        fork: &mut Fork,
        view: &View,
        at_leisure: bool,
    ) -> Result<bool, Error> {
        // The reads may have been slow, and a kill in that time must still send nothing.
        desk.answer_requests()?;
        self.release(desk, view, at_leisure);
        let state = &desk.golem.state;
        let (open, seq) = (&state.record().open, state.seq);
        if is_killed(state) {
            return Ok(state.engine.is_busy() || open.front().is_some_and(|slot| slot.nonce < view.nonce));
        }
        match open.front() {
            Some(slot) if slot.nonce < view.nonce => return Ok(true),
            Some(slot) if !self.needs_replacing(state, slot, view) => {
                return self.offer(desk, view.now).map(|()| true);
            }
            _ => {}
        }
        // With more than one nonce in doubt, nothing new is risked on any.
        let (is_stuck, is_clear) = (!open.is_empty(), open.iter().all(|slot| slot.nonce == view.nonce));
        let mut draft = if is_clear { self.draft_order(desk, fork, view)? } else { None };
        if draft.is_none() && is_clear && (at_leisure || is_stuck) {
            draft = self.draft_chore(desk, fork, view)?;
        }
        if draft.is_none() && is_stuck {
            draft = self
                .draft(
                    &mut Bench { state: &desk.golem.state, view, fork },
                    Purpose::Void,
                    self.account.void(),
                    true,
                )
                .ok();
        }
        match draft {
            Some(draft) => self.send(desk, draft, view).map(|()| true),
            None if is_stuck => self.offer(desk, view.now).map(|()| true),
            None => {
                let state = &desk.golem.state;
                Ok(state.engine.is_busy()
                    || state.engine.is_dying()
                    || state.seq != seq
                    || !view.balanced
                    || self.owes(state, view))
            }
        }
    }

    fn needs_replacing(&self, state: &State, slot: &Slot, view: &View) -> bool {
        let (last, order) = (slot.latest(), state.order());
        let is_own = order.is_some_and(|(id, _)| last.purpose.order() == Some(id));
        let is_exit = order.is_some_and(|(_, permit)| permit.action().is_exit()) && self.held.is_none();
        // An exit does not queue behind a chore, and an order that is no longer wanted is not left to land.
        let is_chore = !matches!(
            last.purpose,
            Purpose::Swap { .. } | Purpose::Move { .. } | Purpose::Approve | Purpose::Void
        );
        let is_urgent = state.record().open.len() == 1
            && ((is_exit && is_chore) || (is_own && self.unwanted(state, view.now).is_some()));
        is_urgent || slot.forfeit || view.now - last.time.max(self.reorged) >= self.chain.replace_after
    }

    fn send(
        &mut self,
        desk: &mut Desk,
        Draft { purpose, simulated, fees }: Draft,
        view: &View,
    ) -> Result<(), Error> {
        let signed = match self.custody.signer.sign(simulated, view.nonce, fees) {
            Ok(signed) => signed,
            Err(error) => {
                let reason = format!("it cannot be signed: {error}");
                desk.alert(
                    Topic::Sending,
                    Some(format!("a transaction to {} is waiting, since {reason}", purpose.words())),
                );
                (self.held, self.chores_rest) =
                    (purpose.order().map(|_| reason), view.now + self.chain.replace_after);
                return Ok(());
            }
        };
        // So may the simulation and the signing have been.
        let seq = desk.golem.state.seq;
        desk.answer_requests()?;
        if desk.golem.state.seq == seq {
            let attempt = Attempt {
                purpose,
                signed,
                fees,
                block: view.snapshot.block.number,
                time: view.now,
                deadline: view.now + DEADLINE,
            };
            step(desk, Step::Signed(view.nonce, attempt));
            self.offered = Timestamp::default();
            self.offer(desk, view.now)?;
        }
        Ok(())
    }

    /// Gives the nodes each open slot's latest attempt. The same bytes can be offered any number of times.
    fn offer(&mut self, desk: &mut Desk, now: Timestamp) -> Result<(), Error> {
        if now - self.offered < OFFER_EVERY {
            return Ok(());
        }
        desk.commit()?;
        self.offered = now;
        let offers = desk
            .golem
            .state
            .record()
            .open
            .iter()
            .filter(|slot| !slot.forfeit)
            .map(|slot| self.chain.rpc.broadcast(&slot.latest().signed.raw));
        // Only the chain says what became of it. But the owner should hear of a refusal that is not routine.
        let is_routine = |words: &str| {
            ["known", "imported", "nonce", "underpriced"].iter().any(|word| words.contains(word))
        };
        let refusals: Vec<String> = offers
            .filter_map(|offer| {
                if let Err(ChainError::Refused(words)) = offer { Some(words.to_string()) } else { None }
            })
            .filter(|words| !is_routine(words))
            .collect();
        desk.alert(
            Topic::Sending,
            refusals.first().map(|words| format!("a transaction was refused by {words}")),
        );
        Ok(())
    }
}
