//! Everything that a Golem sends besides its orders. Each chore is worked out from the journal and the chain
//! as they stand, so one that has been done is never done again.

use golem_core::{Amount, Span};
use golem_evm::{AgentProfile, Call, Fork};

use super::draft::{Draft, DraftError, TxContext};
use super::executor::{LiveExecutor, WalletView};
use crate::chain_event::TxPurpose;
use crate::chain_record::FloatState;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;
use crate::state::State;

const REST: Span = Span::from_seconds(30);

impl LiveExecutor {
    /// The first chore that can be done now.
    pub(super) fn draft_chore(
        &mut self,
        context: &mut HostContext,
        fork: &mut Fork,
        view: &WalletView,
    ) -> Result<Option<Draft>, Error> {
        let state = context.state();
        if (view.now < self.next_chore_at && state.is_alive())
            || state.chain().totals.chore_reverts.holds(view.now, Span::HOUR)
        {
            return Ok(None);
        }
        // What gives money back is not held for the price of gas.
        let urgent = [(self.debt(state, view), true)];
        let routine = [self.float(state, view), self.identity(state, view), self.anchor(state, view)]
            .map(|chore| (chore, false));
        let mut trouble = None;
        for ((purpose, call), is_urgent) in
            urgent.into_iter().chain(routine).filter_map(|(chore, is_urgent)| Some((chore?, is_urgent)))
        {
            let what = purpose.words();
            match self.draft(&mut TxContext { state, view, fork }, purpose, call, is_urgent) {
                Ok(draft) => return Ok(Some(draft)),
                Err(DraftError::Held(reason)) => {
                    _ = trouble.get_or_insert(format!("it cannot {what} yet: {reason}"))
                }
                Err(DraftError::Chain(error)) => return Err(error.into()),
            }
        }
        if trouble.is_some() {
            self.next_chore_at = view.now + REST;
        }
        context.alert(Topic::Chore, trouble);
        Ok(None)
    }

    /// Whether the Golem must keep running until it has given something back.
    pub(super) fn owes(&self, state: &State, view: &WalletView) -> bool {
        self.debt(state, view).is_some()
    }

    /// An approval that no order needs, or a dead Golem's float.
    fn debt(&self, state: &State, view: &WalletView) -> Option<(TxPurpose, Call)> {
        if !self.account.is_float() || state.engine().is_busy() {
            return None;
        }
        let any = |amounts: [Amount; 2]| amounts.into_iter().find(|amount| amount.is_positive());
        let approval = any(view.holdings.approved)
            .map(|left| (TxPurpose::Unapprove, self.account.approve(Amount::zero(left.token()))));
        approval.or(any(view.holdings.tokens)
            .filter(|_| !state.is_alive())
            .map(|tokens| (TxPurpose::Sweep, self.account.sweep(tokens))))
    }

    fn float(&self, state: &State, view: &WalletView) -> Option<(TxPurpose, Call)> {
        let (trading, [cash, held]) = (state.trading(), view.holdings.tokens);
        let wanted = trading.strategy().capital() - cash - state.portfolio().worth(held);
        let wanted = Amount::from_units(wanted.units().max(1), wanted.token());
        Some((
            TxPurpose::Fund,
            self.account
                .fund(wanted)
                .filter(|_| state.is_alive() && state.chain().totals.float != FloatState::Drawn)?,
        ))
    }

    /// Finishes with the last identity before it begins the next.
    fn identity(&self, state: &State, view: &WalletView) -> Option<(TxPurpose, Call)> {
        let (lives, last) = (state.tracker().lives(), state.chain().totals.identity);
        let profile = |generation: u32| AgentProfile {
            line: format!("Golem {}", &state.root.to_string()[2..10]),
            generation,
            is_hosted: self.custody.is_hosted,
            death: lives
                .iter()
                .rfind(|life| life.generation == generation)
                .and_then(|life| life.cause)
                .map(|cause| cause.to_string()),
            ..AgentProfile::default()
        };
        if !view.holdings.has_registry {
            return None;
        }
        if let Some(identity) = last.filter(|identity| !identity.bequeathed) {
            let mut profile = profile(identity.generation);
            profile.id = Some(identity.id);
            let fingerprint = self.account.fingerprint(&profile);
            return match fingerprint == identity.described {
                true => profile.death.map(|_| (TxPurpose::Bequeath, self.account.bequeath(identity.id))),
                false => {
                    Some((TxPurpose::Describe(fingerprint), self.account.describe(identity.id, &profile)))
                }
            };
        }
        let generation = lives.last()?.generation;
        let mut profile = profile(generation);
        profile.parent = last.map(|parent| parent.id).or(state.chain().origin.parent);
        last.is_none_or(|last| last.generation < generation)
            .then(|| (TxPurpose::Register(generation), self.account.register(&profile)))
    }

    /// At birth, at a death that ends the line, and every so often between.
    fn anchor(&self, state: &State, view: &WalletView) -> Option<(TxPurpose, Call)> {
        let deaths = state.tracker().lives().len() - usize::from(state.is_alive());
        let is_due = state.chain().totals.anchored.is_none_or(|(time, known)| match state.is_alive() {
            true => view.now - time >= self.chain.anchor_every,
            false => known != deaths,
        });
        let log = *state.root.first_chunk().expect("a hash has 32 bytes");
        (is_due && view.holdings.has_anchors)
            .then(|| (TxPurpose::Anchor(deaths), self.account.anchor(log, state.seq, state.head)))
    }
}
