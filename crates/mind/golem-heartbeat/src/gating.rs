//! The fourth step of a tick: who decides each lane, and what they want.

use golem_mortality::Liberty;
use golem_safety::{Assess, Breach, Limit, Risk};
use smallvec::{SmallVec, smallvec};

use crate::choice::{Decision, choose};
use crate::digest::Entry;
use crate::{ActionDomain, Engine, Event, HeldBack, Outbox, RuleOutcome, RuleOutcomes, Source};

/// A change that a rule, a limit, a model or a death calls for.
#[derive(Clone, Copy)]
pub(crate) struct Wish<I> {
    pub(crate) by: Source,
    pub(crate) intent: I,
    is_reduction: bool,
}

/// What the gate step leaves for the rest of the tick.
pub(crate) struct Gated<I> {
    pub(crate) rules: RuleOutcomes,
    /// In each lane, the first rule that wanted more risk and was not let.
    pub(crate) held_back: Vec<HeldBack>,
    /// Reductions first, since what they free is then there for the rest to be sized on.
    pub(crate) wishes: SmallVec<[Wish<I>; 1]>,
    /// The rules that decided their lanes and want no change.
    pub(crate) content: SmallVec<[usize; 2]>,
}

impl<I> Gated<I> {
    /// Before any of so many rules has been read.
    #[inline]
    pub(crate) fn new(rules: usize) -> Self {
        Self {
            rules: smallvec![RuleOutcome::Unread; rules],
            held_back: Vec::new(),
            wishes: SmallVec::new(),
            content: SmallVec::new(),
        }
    }
}

impl<D: ActionDomain> Engine<D> {
    /// 4. Find who decides: a death, then a limit, then in each lane the first rule that holds and may act, and then a
    ///    model that has earned its say.
    #[inline]
    pub(crate) fn gate(&mut self, breach: Option<Breach>, gated: &mut Gated<D::Intent>, out: &mut Outbox<D>) {
        self.admit_rules(out);
        self.queued_stops.clear();
        self.skipped_lanes.clear();
        if self.is_dying() {
            gated.wishes.extend(self.last_wishes());
            return;
        }
        // A halt is this tick's own decision, below.
        if breach.is_none() && !self.domain.exits().is_empty() {
            self.send_exits(out);
        }
        if let Some((limit, intent)) = self.domain.emergency().filter(|&(_, intent)| self.is_feasible(intent))
        {
            gated.wishes.extend(self.reductions(Source::Limit(limit), intent));
        }
        if let Some(Breach { limit, reduce_to }) = breach {
            // A trim too small to be worth its cost must not stand in the way of the owner's own exit.
            let trims = self.reductions(Source::Limit(limit), self.domain.reduce_to(reduce_to));
            gated.wishes.extend(trims.filter(|trim| self.is_feasible(trim.intent)));
        }
        if gated.wishes.is_empty() {
            self.read_rules(gated);
        } else {
            self.add_stops(gated);
        }
        if gated.wishes.is_empty()
            && let Some(cut) = self.advised_cut()
        {
            gated.wishes.extend(self.reductions(Source::Model, cut));
        }
    }

    /// What a dying Golem has still to send.
    pub(crate) fn last_wishes(&self) -> Vec<Wish<D::Intent>> {
        let Some(cause) = self.dying_of else { return Vec::new() };
        let intent = self.settlement(cause).unwrap_or(self.domain.reduce_to(0.0));
        self.reductions(Source::settling(cause), intent).collect()
    }

    /// A reduction of the whole account, as one wish for each lane that it touches.
    pub(crate) fn reductions(
        &self,
        by: Source,
        intent: D::Intent,
    ) -> impl Iterator<Item = Wish<D::Intent>> + use<D> {
        self.domain.split(intent).into_iter().map(move |intent| Wish { by, intent, is_reduction: true })
    }

    fn admit_rules(&mut self, out: &mut Outbox<D>) {
        let may_open = self.phase().allows(Liberty::OpenGate);
        if let Some(evidence) = &mut self.evidence {
            evidence.admit(may_open, |rule, open| {
                self.digest.add(self.now, Entry::GateChanged, rule, [open.into(), 0]);
                out.events.push((self.now, Event::GateChanged { rule, open }));
            });
        }
    }

    /// Reads each lane that has no action open.
    #[inline]
    fn read_rules(&mut self, gated: &mut Gated<D::Intent>) {
        for place in 0..self.lanes.len() {
            if !self.is_free(Some(self.lanes[place].id)) {
                self.skipped_lanes.extend(self.is_adding_risk_in(self.lanes[place].id).then_some(place));
                continue;
            }
            let (decided, blocked) = self.read_lane(place, &mut gated.rules);
            gated.held_back.extend(blocked.and_then(|rule| Some(HeldBack { rule, hold: self.hold(rule)? })));
            let resumed = if self.unfinished.is_empty() { None } else { self.resume(place, decided) };
            match (resumed, decided) {
                (Some(step), _) => gated.wishes.push(step),
                (None, Some(Decision { rule, intent: Some(intent), is_reduction })) => {
                    gated.wishes.push(Wish { by: Source::Rule(rule), intent, is_reduction });
                }
                (None, Some(Decision { rule, intent: None, .. })) => gated.content.push(rule),
                (None, None) => {}
            }
        }
        if gated.wishes.len() > 1 {
            gated.wishes.sort_by_key(|wish| !wish.is_reduction);
        }
    }

    #[inline]
    fn read_lane(
        &self,
        place: usize,
        outcomes: &mut [RuleOutcome],
    ) -> (Option<Decision<D::Intent>>, Option<usize>) {
        let choice = choose(
            &self.rules,
            &self.lanes[place],
            |rule| self.domain.consider(rule, None, self.now, self.policy.limits()),
            |rule| self.access(rule),
            |intent| !self.would_pass(intent),
            |rule, outcome| outcomes[rule] = outcome,
        );
        (choice.decided, choice.blocked)
    }

    /// The stops of the lanes that the last tick skipped, and that are now free. A stop must not wait a whole tick for a
    /// purchase that was on its way.
    pub(crate) fn take_skipped_stops(&mut self) -> Vec<(usize, D::Intent)> {
        let skipped = std::mem::take(&mut self.skipped_lanes).into_iter();
        let (free, busy): (Vec<_>, _) = skipped.partition(|&place| self.is_free(Some(self.lanes[place].id)));
        self.skipped_lanes = busy;
        let stop = |place: usize| {
            let (decided, _) = self.read_lane(place, &mut vec![RuleOutcome::Unread; self.rules.len()]);
            let Decision { rule, intent, .. } = decided.filter(|decided| decided.is_reduction)?;
            Some((rule, intent?))
        };
        free.into_iter().filter_map(stop).collect()
    }

    /// While a limit acts no rule may add risk, but no stop is lost to it either. A stop goes ahead in any lane that
    /// the limit leaves alone, and in place of a trim that would sell less. Otherwise it follows the limit's action.
    fn add_stops(&mut self, gated: &mut Gated<D::Intent>) {
        let limits = Vec::from_iter(gated.wishes.iter().map(|wish| self.simulate(wish.intent).ok()));
        for place in 0..self.lanes.len() {
            let (decided, _) = self.read_lane(place, &mut gated.rules);
            let stop = decided.filter(|decided| decided.is_reduction).and_then(
                |Decision { rule, intent, .. }| {
                    let wish = Wish { by: Source::Rule(rule), intent: intent?, is_reduction: true };
                    Some((wish, self.simulate(wish.intent).ok()?))
                },
            );
            let is_taken = stop.is_some_and(|(wish, action)| self.add_stop(wish, &action, &limits, gated));
            if !is_taken {
                self.lanes[place].rules.iter().for_each(|&rule| gated.rules[rule] = RuleOutcome::Unread);
            }
        }
    }

    /// `limits` has the action of each of the limits' wishes. Returns whether the stop was added.
    fn add_stop(
        &mut self,
        stop: Wish<D::Intent>,
        action: &D::Action,
        limits: &[Option<D::Action>],
        gated: &mut Gated<D::Intent>,
    ) -> bool {
        let lane = self.domain.lane_of(action);
        let in_same_lane = limits.iter().enumerate().find_map(|(place, limit)| {
            limit
                .as_ref()
                .filter(|limit| self.domain.lane_of(limit) == lane)
                .map(|limit| (place, limit.assess()))
        });
        let Some((place, trim)) = in_same_lane else {
            gated.wishes.push(stop);
            return true;
        };
        let own = action.assess();
        let by = gated.wishes[place].by;
        // An action with no size only prepares a sale, so it does not show how much the stop would sell.
        let are_comparable = by == Source::Limit(Limit::MaxPosition) && own.size.is_positive();
        if are_comparable {
            let sells_more = own.exposure_after < trim.exposure_after - 1e-9;
            if sells_more {
                gated.wishes[place] = stop;
            }
            return sells_more;
        }
        // A loss limit sells everything itself.
        let leaves_a_position = matches!(by, Source::Limit(Limit::MaxPosition | Limit::MinHealth));
        if let (true, Source::Rule(rule)) = (leaves_a_position, stop.by) {
            self.queued_stops.push((rule, stop.intent));
            gated.rules[rule] = RuleOutcome::Queued;
        }
        leaves_a_position
    }

    /// The step of a rule's action that came to nothing, if it should be tried now. The steps before it may have ended
    /// the rule's condition, so nothing else would ask for it. An exit yields only to another, and is kept until it is
    /// done. Any other step is tried once, if no rule has a say.
    fn resume(&mut self, lane: usize, decided: Option<Decision<D::Intent>>) -> Option<Wish<D::Intent>> {
        let lane = self.lanes[lane].id;
        let place = self.unfinished.iter().position(|(rule, _)| self.rules[*rule].lane == lane)?;
        let (rule, intent) = self.unfinished[place];
        let is_exit = |intent| self.simulate(intent).ok().map(|action| action.assess().risk == Risk::Reduces);
        let (is_kept, yields) = match is_exit(intent) {
            Some(true) => (true, decided.and_then(|decided| is_exit(decided.intent?)) == Some(true)),
            Some(false) => (false, decided.is_some()),
            None => (false, true),
        };
        if !is_kept {
            self.unfinished.remove(place);
        }
        (!yields).then_some(Wish { by: Source::Rule(rule), intent, is_reduction: is_kept })
    }

    fn is_feasible(&self, intent: D::Intent) -> bool {
        self.simulate(intent).is_ok()
    }

    /// Whether steps 5 and 6 would let an intent through, and it is likely to be carried out.
    fn would_pass(&self, intent: D::Intent) -> bool {
        self.simulate(intent)
            .is_ok_and(|action| !self.domain.is_doubtful(&action) && self.validate(&action).is_ok())
    }
}
