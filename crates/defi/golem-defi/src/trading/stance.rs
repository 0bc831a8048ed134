//! What a rule wants of a position.

use golem_core::Timestamp;
use golem_heartbeat::Stance;
use golem_safety::Limits;

use super::{Holder, Trading};
use crate::Rule;
use crate::expr::{Facts, Measure};
use crate::planner::{Goal, Intent, TOLERANCE};
use crate::strategy::Verb;

impl Trading {
    #[inline]
    pub(super) fn stance(
        &self,
        index: usize,
        holder: &Holder,
        now: Timestamp,
        limits: &Limits,
    ) -> Stance<Intent> {
        let rule = &self.strategy.rules[index];
        if rule.terms & !self.ready != 0 {
            return Stance::WarmingUp;
        }
        let Holder { position, drawdown, ref measures, ref others, .. } = *holder;
        let facts = Facts { price: self.close, position, drawdown, terms: &self.values, measures, others };
        if rule.when.as_ref().is_some_and(|when| when.value(&facts) != 1.0) {
            return Stance::Silent;
        }
        if rule.every.zip(holder.last_order[index]).is_some_and(|(every, last)| now - last < every) {
            return Stance::Waiting;
        }
        match (rule.verb, rule.size.value(&facts)) {
            (_, size) if !size.is_finite() => Stance::Silent,
            (Verb::Shelter, share) => toward_refuge(share.clamp(0.0, 1.0), holder),
            (verb, size) if let Some((at, _)) = rule.market => toward_other(verb, size, at, holder, limits),
            (Verb::Target, share) => match share.clamp(0.0, limits.max_position.unwrap_or(1.0)) {
                aim if aim > position + TOLERANCE => Stance::Add(Goal::Raise(share.min(1.0)).into()),
                // Out of range above, a position in the pool holds no base tokens, and would buy as the price fell.
                0.0 if holder.range.is_some() => Stance::Reduce(Goal::Lower(0.0).into()),
                aim if aim < position - TOLERANCE => Stance::Reduce(Goal::Lower(aim).into()),
                _ => Stance::Content,
            },
            (Verb::Buy, amount) if amount > 0.0 => Stance::Add(Goal::Buy(amount).into()),
            (Verb::Sell, amount) if amount > 0.0 && position > 0.0 => {
                Stance::Reduce(Goal::Sell(amount).into())
            }
            (Verb::Buy | Verb::Sell, _) => Stance::Content,
            (Verb::Lend | Verb::Borrow, share) => {
                toward_lender(rule.verb, share.clamp(0.0, 1.0), holder, self.strategy.lending.target_health)
            }
            (_, share) => self.toward_pool(rule, share.clamp(0.0, 1.0), holder, &facts),
        }
    }

    fn toward_pool(&self, rule: &Rule, share: f64, holder: &Holder, facts: &Facts<'_>) -> Stance<Intent> {
        let strategy = &self.strategy;
        let range = || {
            strategy.pool.range(strategy.market, rule.bounds.as_ref()?.each_ref().map(|end| end.value(facts)))
        };
        let has_fees = holder.measures[Measure::FeesOwed as usize] > 10.0 * strategy.costs.gas.to_f64();
        match (rule.verb, holder.range) {
            (Verb::Withdraw, None) => Stance::Content,
            (Verb::Withdraw, Some(_)) => Stance::Reduce(Goal::Withdraw.into()),
            (Verb::Provide, None) if share == 0.0 => Stance::Content,
            (Verb::Provide, None) => {
                range().map_or(Stance::Silent, |range| Stance::Add(Goal::Provide(share, range, false).into()))
            }
            (Verb::Rerange, Some(old)) => match range() {
                None => Stance::Silent,
                Some(new) if new == old => Stance::Needless,
                Some(new) => Stance::Add(Goal::Rerange(new).into()),
            },
            (Verb::Collect, Some(_)) if has_fees => Stance::Reduce(Goal::Collect.into()),
            (Verb::Compound, Some(_)) if has_fees => Stance::Add(Goal::Compound.into()),
            _ => Stance::Needless,
        }
    }
}

fn toward_other(verb: Verb, size: f64, at: usize, holder: &Holder, limits: &Limits) -> Stance<Intent> {
    let ([price, has], aim) = (holder.others[at], size.clamp(0.0, limits.max_position.unwrap_or(1.0)));
    match verb {
        _ if price.is_nan() => Stance::WarmingUp,
        Verb::Target if aim > has + TOLERANCE => Stance::Add(Goal::Hold(at, aim).into()),
        Verb::Target if aim < has - TOLERANCE => Stance::Reduce(Goal::Hold(at, aim).into()),
        Verb::Buy if size > 0.0 => Stance::Add(Goal::Trade(at, size).into()),
        Verb::Sell if size > 0.0 && has > 0.0 => Stance::Reduce(Goal::Trade(at, -size).into()),
        _ => Stance::Content,
    }
}

fn toward_refuge(share: f64, holder: &Holder) -> Stance<Intent> {
    let has = holder.measures[Measure::Sheltered as usize];
    match (share * (holder.idle + has) - has).abs() > TOLERANCE {
        true => Stance::Reduce(Goal::Shelter(share).into()),
        false => Stance::Content,
    }
}

fn toward_lender(verb: Verb, share: f64, holder: &Holder, target_health: f64) -> Stance<Intent> {
    let [lent, debt, health] =
        [Measure::Lent, Measure::Debt, Measure::Health].map(|measure| holder.measures[measure as usize]);
    let (aim, has, goal) = match verb {
        Verb::Lend => (share * holder.idle, lent, Goal::Lend(share)),
        _ => (share, debt, Goal::Owe(share)),
    };
    // It does not lend what it has borrowed, nor ask again and again for a loan that its pledge would not bear.
    let is_barred = if verb == Verb::Lend { debt > 0.0 } else { health < target_health * 1.05 };
    match () {
        () if aim > has + TOLERANCE && !is_barred => Stance::Add(goal.into()),
        () if aim < has - TOLERANCE || (share == 0.0 && has > 0.0) => Stance::Reduce(goal.into()),
        () => Stance::Content,
    }
}
