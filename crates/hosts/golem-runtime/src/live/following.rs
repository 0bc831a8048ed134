//! How each step of a Golem's life on chain reaches its record and its books.

use golem_core::{Amount, Timestamp, Untrusted};
use golem_defi::{Adjustment, Receipt};
use golem_evm::B256;
use golem_heartbeat::{EffectId, Input};

use super::record::{Closed, Closing, FEE_SAMPLES, Float, Identity, Landing, Purpose, Record, Slot, Step};
use crate::lines::Line;
use crate::state::{LINE, State};

/// How many transactions back a reorg can be undone.
const MOST_RECENT: usize = 32;
/// An attempt this many replacements ago is long past its deadline, and outbid.
const MOST_ATTEMPTS: usize = 64;

impl State {
    pub(super) fn record(&self) -> &Record {
        self.chain.as_ref().expect("the Golem is on a chain")
    }

    fn record_mut(&mut self) -> &mut Record {
        self.chain.as_mut().expect("the Golem is on a chain")
    }

    pub(crate) fn follow(&mut self, step: Step) {
        let now = self.now;
        let record = self.record_mut();
        match step {
            Step::Signed(nonce, attempt) => {
                let place = record.open.partition_point(|slot| slot.nonce < nonce);
                if record.open.get(place).is_none_or(|slot| slot.nonce != nonce) {
                    record.open.insert(place, Slot { nonce, attempts: Vec::new(), forfeit: false });
                }
                record.open[place].forfeit = false;
                let attempts = &mut record.open[place].attempts;
                attempts.push(attempt);
                attempts.drain(..attempts.len().saturating_sub(MOST_ATTEMPTS));
                record.next_nonce = record.next_nonce.max(Some(nonce + 1));
            }
            Step::Closed(closing) => self.close(closing),
            Step::Reorged(count) => (0..count).for_each(|_| self.reopen()),
            Step::Transfer(amount, hash) => self.transfer(amount, hash),
            Step::Opening(amount) => self.step(Input::Adjust(Adjustment::Transfer(amount))),
            Step::Foreign(nonce) => {
                record.foreign += record.next_nonce.replace(nonce).map_or(0, |known| nonce - known)
            }
            Step::BaseFees(fees) => {
                record.base_fees.extend(fees);
                record.base_fees.drain(..record.base_fees.len().saturating_sub(FEE_SAMPLES));
                record.sampled = now;
            }
            Step::Granted(ends) => record.grant_ends = Some(ends),
            Step::Positions(position, loans, price) => {
                self.step(Input::Adjust(Adjustment::Positions(position, loans, price)))
            }
            Step::Unannounced => record.facts.announced = false,
        }
    }

    fn close(&mut self, closing: Closing) {
        let is_move =
            closing.landing.as_ref().is_some_and(|landing| matches!(landing.receipt, Some(Receipt::Move(_))));
        let books = is_move.then(|| Box::new(*self.engine.domain().books()));
        let record = self.record_mut();
        let (slot, before) = (record.open.pop_front().expect("only an open slot closes"), record.facts);
        match &closing.landing {
            Some(landing) => self.land(slot.purpose_of(landing.paid.hash), landing),
            None => record.foreign += 1,
        }
        let recent = &mut self.record_mut().recent;
        recent.push_back(Closed { slot, closing, before, books });
        recent.drain(..recent.len().saturating_sub(MOST_RECENT));
    }

    fn land(&mut self, purpose: &Purpose, &Landing { paid, time, succeeded, receipt, agent }: &Landing) {
        let facts = &mut self.record_mut().facts;
        facts.wei += paid.wei;
        match purpose {
            Purpose::Swap { .. } | Purpose::Move { .. } => facts.swaps.note(succeeded, time),
            Purpose::Void => {}
            _ => facts.chores.note(succeeded, time),
        }
        match (purpose, &mut facts.identity) {
            _ if !succeeded => {}
            (Purpose::Swap { noticed: true, .. } | Purpose::Move { noticed: true, .. }, _) => {
                facts.announced = false
            }
            (Purpose::Announce, _) => facts.announced = true,
            (Purpose::Fund, _) => facts.float = Float::Drawn,
            (Purpose::Sweep, _) if facts.float == Float::Drawn => facts.float = Float::Returned,
            (&Purpose::Register(generation), identity) => {
                *identity =
                    agent.map(|id| Identity { generation, id, described: B256::ZERO, bequeathed: false });
            }
            (&Purpose::Describe(fingerprint), Some(identity)) => identity.described = fingerprint,
            (Purpose::Bequeath, Some(identity)) => identity.bequeathed = true,
            (&Purpose::Anchor(deaths), _) => facts.anchored = Some((time, deaths)),
            _ => {}
        }
        self.step(Input::Adjust(Adjustment::Gas(paid.worth)));
        let Some(((order, rule), receipt)) = purpose.sender().zip(receipt) else {
            let what = format!("{}{}", purpose.words(), if succeeded { "" } else { " (reverted)" });
            return self.keep(LINE, &Line::Gas(time, what, paid));
        };
        receipt.paid().for_each(|paid| self.cover(paid));
        if self.answer(order, Ok(receipt)).is_none() {
            // The order in flight was decided without this fill in the books, and may be its twin.
            if let Some((id, _)) = self.order() {
                self.abandon(id, "an earlier order filled after all");
            }
            self.step(Input::Adjust(Adjustment::Redo(rule.clone(), receipt)));
            self.tracker.recount(rule, matches!(receipt, Receipt::Fill(_)).into());
        }
        self.keep_receipt(time, rule.clone(), receipt, Some(paid));
    }

    fn reopen(&mut self) {
        let record = self.record_mut();
        let Closed { mut slot, closing, before, books } =
            record.recent.pop_back().expect("only a closing is reorged");
        record.facts = before;
        slot.forfeit = closing.landing.as_ref().is_none_or(|landing| !landing.succeeded);
        record.open.insert(record.open.partition_point(|open| open.nonce < slot.nonce), slot.clone());
        let Some(Landing { paid, receipt, .. }) = closing.landing else {
            record.foreign -= 1;
            return;
        };
        self.step(Input::Adjust(Adjustment::Gas(Amount::zero(paid.worth.token()) - paid.worth)));
        if let Some(((_, rule), receipt)) = slot.purpose_of(paid.hash).sender().zip(receipt) {
            receipt.received().for_each(|received| self.cover(received));
            // A step that followed from it has lost its footing.
            if let Some((id, _)) = self.order().filter(|_| !self.engine.domain().strategy().only_swaps()) {
                self.abandon(id, "a reorg undid the step before it");
            }
            self.step(Input::Adjust(Adjustment::Undo(rule.clone(), receipt, books)));
            self.tracker.recount(rule, -i64::from(matches!(receipt, Receipt::Fill(_))));
        }
        self.keep(LINE, &Line::Struck(paid.hash));
    }

    /// Gives the order in flight back, and has anything that is signed for it cancelled.
    fn abandon(&mut self, id: EffectId, reason: &str) {
        let open = self.record_mut().open.iter_mut();
        open.for_each(|slot| slot.forfeit |= slot.latest().purpose.order() == Some(id));
        self.answer(id, Err(Untrusted::new(reason)));
    }

    /// The chain is the truth: where it spends tokens that the books lack, they came from outside.
    fn cover(&mut self, spent: Amount) {
        let short = spent - self.engine.domain().books().holding(spent.token());
        if short.is_positive() {
            self.transfer(short, None);
        }
    }

    fn transfer(&mut self, amount: Amount, hash: Option<B256>) {
        let worth = self.engine.domain().worth(amount);
        self.step(Input::Adjust(Adjustment::Transfer(amount)));
        self.keep(LINE, &Line::Transfer { time: self.now, amount, worth, hash });
    }

    /// Whether something is signed that could still fill an order at this time.
    pub(super) fn is_signed(&self, order: EffectId, time: Timestamp) -> bool {
        let mut attempts = self.record().open.iter().flat_map(|slot| &slot.attempts);
        attempts.any(|attempt| attempt.purpose.order() == Some(order) && attempt.deadline >= time)
    }
}
