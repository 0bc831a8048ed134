//! What a rule wants of a position.

use golem_core::Timestamp;
use golem_heartbeat::Stance;
use golem_safety::Limits;

use super::shadow::Shadow;
use super::{AccountView, Trading};
use crate::expr::{Inputs, Measure};
use crate::planner::{Goal, Intent, TOLERANCE, target_tolerance};
use crate::strategy::{Rule, Verb};

impl Trading {
    #[inline]
    pub(super) fn stance(
        &self,
        index: usize,
        shadow: Option<&Shadow>,
        now: Timestamp,
        limits: &Limits,
    ) -> Stance<Intent> {
        let (rule, valuation) = (&self.strategy.rules[index], self.account.valuation());
        let price = valuation.price(rule.market.id);
        if price.is_nan() || !self.terms.are_ready(&rule.terms) {
            return Stance::WarmingUp;
        }
        let (view, last_order) = match shadow {
            Some(shadow) => (&shadow.view, shadow.view.last_order[rule.slot]),
            None => (&self.real, self.real.last_order[index]),
        };
        let inputs = Inputs {
            market: rule.market.id,
            price,
            shadow_position: shadow.map(|shadow| shadow.position),
            valuation: Some(valuation),
            drawdown: if self.strategy.has_several_markets() { self.real.drawdown } else { view.drawdown },
            terms: self.terms.values(),
            measures: &view.measures,
        };
        if rule.when.as_ref().is_some_and(|when| when.value(&inputs) != 1.0) {
            return Stance::Silent;
        }
        if rule.every.zip(last_order).is_some_and(|(every, last)| now - last < every) {
            return Stance::Waiting;
        }
        let size = rule.size.value(&inputs);
        if !size.is_finite() {
            return Stance::Silent;
        }
        let share = size.clamp(0.0, 1.0);
        match rule.verb {
            Verb::Target | Verb::Buy | Verb::Sell => {
                // Out of range above, a position in the pool holds no base tokens, and would buy as the price fell.
                let has_range = view.range.is_some() && self.provides_in(rule, shadow);
                let tolerance = target_tolerance(self.strategy.instruments.len());
                swap_stance(rule, size, inputs.position(rule.market.id), tolerance, has_range, limits)
            }
            Verb::Shelter => toward_refuge(rule, share, view),
            Verb::Lend | Verb::Borrow => {
                toward_lender(rule, share, view, self.simulator.lending.target_health)
            }
            Verb::Provide | Verb::Rerange | Verb::Withdraw | Verb::Collect | Verb::Compound => {
                self.toward_pool(rule, share, view, &inputs)
            }
        }
    }

    /// Whether an account's liquidity is in this rule's market, as a shadow's always is.
    fn provides_in(&self, rule: &Rule, shadow: Option<&Shadow>) -> bool {
        let market = self.strategy.instruments[rule.market.id.0].market;
        shadow.is_some() || self.portfolio().liquidity_in(market).is_some()
    }

    fn toward_pool(
        &self,
        rule: &Rule,
        share: f64,
        view: &AccountView,
        inputs: &Inputs<'_>,
    ) -> Stance<Intent> {
        let market = self.strategy.instruments[rule.market.id.0].market;
        let range = || {
            self.simulator.pool.range(market, rule.bounds.as_ref()?.each_ref().map(|end| end.value(inputs)))
        };
        let has_fees = view.get(Measure::FeesOwed) > 10.0 * self.simulator.costs.gas.to_f64();
        match (rule.verb, view.range) {
            (Verb::Withdraw, None) => Stance::Content,
            (Verb::Withdraw, Some(_)) => reduce(rule, Goal::Withdraw),
            (Verb::Provide, None) if share == 0.0 => Stance::Content,
            (Verb::Provide, None) => range().map_or(Stance::Silent, |range| {
                add(rule, Goal::Provide { share, range, is_balanced: false })
            }),
            (Verb::Rerange, Some(old)) => match range() {
                None => Stance::Silent,
                Some(new) if new == old => Stance::Needless,
                Some(new) => add(rule, Goal::Rerange(new)),
            },
            (Verb::Collect, Some(_)) if has_fees => reduce(rule, Goal::Collect),
            (Verb::Compound, Some(_)) if has_fees => add(rule, Goal::Compound),
            _ => Stance::Needless,
        }
    }
}

#[inline]
fn add(rule: &Rule, goal: Goal) -> Stance<Intent> {
    Stance::Add(goal.of(rule.instrument))
}

#[inline]
fn reduce(rule: &Rule, goal: Goal) -> Stance<Intent> {
    Stance::Reduce(goal.of(rule.instrument))
}

/// What a `target`, a `buy` or a `sell` that holds wants of a position, which is a share of equity.
#[inline]
pub(super) fn swap_stance(
    rule: &Rule,
    size: f64,
    position: f64,
    tolerance: f64,
    has_range: bool,
    limits: &Limits,
) -> Stance<Intent> {
    match rule.verb {
        Verb::Target => toward_target(rule, size, position, tolerance, has_range, limits),
        Verb::Buy if size > 0.0 => add(rule, Goal::Buy(size)),
        Verb::Sell if size > 0.0 && position > 0.0 => reduce(rule, Goal::Sell(size)),
        _ => Stance::Content,
    }
}

#[inline]
fn toward_target(
    rule: &Rule,
    target: f64,
    position: f64,
    tolerance: f64,
    has_range: bool,
    limits: &Limits,
) -> Stance<Intent> {
    let aim = target.clamp(0.0, limits.max_position.unwrap_or(1.0));
    if aim > position + tolerance {
        add(rule, Goal::Raise(target.min(1.0)))
    } else if aim < position - tolerance || (aim == 0.0 && has_range) {
        reduce(rule, Goal::Lower(aim))
    } else {
        Stance::Content
    }
}

fn toward_refuge(rule: &Rule, share: f64, view: &AccountView) -> Stance<Intent> {
    let sheltered = view.get(Measure::Sheltered);
    match (share * (view.idle + sheltered) - sheltered).abs() > TOLERANCE {
        true => reduce(rule, Goal::Shelter(share)),
        false => Stance::Content,
    }
}

fn toward_lender(rule: &Rule, share: f64, view: &AccountView, target_health: f64) -> Stance<Intent> {
    let debt = view.get(Measure::Debt);
    // It does not lend what it has borrowed, nor ask again and again for a loan that its collateral would not bear.
    let (aim, has, goal, may_add) = if rule.verb == Verb::Lend {
        (share * view.idle, view.get(Measure::Lent), Goal::Lend(share), debt <= 0.0)
    } else {
        (share, debt, Goal::Owe(share), view.get(Measure::Health) >= target_health * 1.05)
    };
    if aim > has + TOLERANCE && may_add {
        add(rule, goal)
    } else if aim < has - TOLERANCE || (share == 0.0 && has > 0.0) {
        reduce(rule, goal)
    } else {
        Stance::Content
    }
}
