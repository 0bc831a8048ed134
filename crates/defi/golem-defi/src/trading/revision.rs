//! Changing the strategy of a Golem that is running.

use std::collections::BTreeMap;
use std::sync::Arc;

use golem_core::Price;
use golem_portfolio::InstrumentId;
use serde::{Deserialize, Serialize};

use super::retention::bars_to_keep;
use super::warm_up::WINDOWS_TO_FILL;
use super::{Supply, Terms, Trading};
use crate::strategy::{Diagnostic, Strategy};

/// Categories are never dropped, so a long run of edits must stop adding them somewhere.
const MAX_CATEGORIES: usize = 512;
const MAX_WAITS: usize = 256;

/// A new strategy that fits the running one, from [`Trading::revision`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    /// The new strategy.
    pub strategy: Strategy,
    /// Each instrument's latest closes, oldest first, to fill the windows that are new.
    pub closes: BTreeMap<InstrumentId, Vec<Price>>,
}

impl Trading {
    /// Checks that a strategy can take over from the running one. `history` is asked for at most so many of
    /// an instrument's latest closes, oldest first. What the Golem has tuned stays, if the rules and the ranges do.
    pub fn revision<E: From<Diagnostic>>(
        &self,
        strategy: Strategy,
        history: impl FnMut(InstrumentId, usize) -> Result<Vec<Price>, E>,
    ) -> Result<Revision, E> {
        let keeps_tuning = strategy.settings().mind.dreams;
        self.checked(if keeps_tuning { strategy.tuned_like(&self.strategy) } else { strategy }, history)
    }

    pub(super) fn checked<E: From<Diagnostic>>(
        &self,
        strategy: Strategy,
        mut history: impl FnMut(InstrumentId, usize) -> Result<Vec<Price>, E>,
    ) -> Result<Revision, E> {
        let old = &self.strategy;
        for (key, same) in [
            ("market", strategy.instruments == old.instruments),
            ("capital", strategy.capital == old.capital),
        ] {
            if !same {
                return Err(strategy
                    .about_setting(
                        key,
                        if key == "market" && strategy.market() == old.market() {
                            "cannot gain or lose a market or a refuge once a Golem has begun"
                        } else {
                            "cannot change once a Golem has begun"
                        },
                        if key == "capital" {
                            "put it back; `bardo fund` changes a live Golem's capital"
                        } else {
                            "put it back, or start a Golem in a new folder"
                        },
                    )
                    .into());
            }
        }
        let fresh = Self::new(&strategy, self.interval, !self.feeds.is_empty(), &[])?;
        let is_new = |term: usize| !old.terms.contains(&strategy.terms[term]);
        let unserved = self.feeds.is_empty() || self.horizons.len() + fresh.horizons.len() > MAX_CATEGORIES;
        if let Some(term) = (0..strategy.terms.len())
            .find(|&term| unserved && is_new(term) && strategy.terms[term].is_forecast())
        {
            return Err(strategy
                .about_term(
                    term,
                    "is a forecast that this Golem cannot take on",
                    "start a Golem in a new folder".into(),
                )
                .into());
        }
        let mut needed = BTreeMap::new();
        for (term, supply) in fresh.terms.supplies().iter().enumerate() {
            if let (Supply::Past { instrument, .. }, true) = (supply, is_new(term)) {
                let most: &mut usize = needed.entry(*instrument).or_default();
                *most = supply.closes_needed().saturating_mul(WINDOWS_TO_FILL).max(*most);
            }
        }
        let closes =
            needed.into_iter().map(|(instrument, count)| Ok((instrument, history(instrument, count)?)));
        Ok(Revision { closes: closes.collect::<Result<_, E>>()?, strategy })
    }

    /// A new term's supply with its window filled from these closes, and its value if they fill it.
    fn filled_supply(&mut self, term: usize, closes: &BTreeMap<InstrumentId, Vec<Price>>) -> (Supply, f64) {
        let mut supply = self.supply(term).expect("the revision was checked against these bars");
        let mut value = None;
        if let Supply::Past { instrument, indicator, factor } = &mut supply {
            for close in closes.get(instrument).into_iter().flatten() {
                value = indicator.push(close.to_f64()).map(|value| value * *factor);
            }
        }
        (supply, value.unwrap_or(f64::NAN))
    }

    pub(super) fn adopt(&mut self, Revision { strategy, closes }: Revision) -> Vec<Option<usize>> {
        let old = std::mem::replace(&mut self.strategy, Arc::new(strategy));
        let mut old_supplies = Vec::from_iter(std::mem::take(&mut self.terms).into_parts().map(Some));
        let mut supplies = Vec::new();
        for term in 0..self.strategy.terms.len() {
            let was = old.terms.iter().position(|&known| known == self.strategy.terms[term]);
            let kept = was.and_then(|was| old_supplies[was].take());
            supplies.push(kept.unwrap_or_else(|| self.filled_supply(term, &closes)));
        }
        self.terms = Terms::from_parts(supplies);
        self.relive_first_release(self.relives_first_release);
        self.warnings.clear();
        self.uses_pool_or_lender |= !self.strategy.only_swaps();
        self.measure();
        self.adopt_exits(&old);
        self.knobs = self.strategy.knobs(self.interval);
        self.past_kept =
            bars_to_keep(&self.strategy, self.interval).expect("the revision was checked against these bars");
        self.past.drain(..self.past.len().saturating_sub(self.past_kept));

        let new = &self.strategy;
        // The wait goes by name, so that editing a weekly buy does not set it off early.
        let waits = old.rules.iter().zip(&self.real.last_order);
        self.waits.extend(waits.filter_map(|(rule, &sent)| Some((rule.name.clone(), sent?))));
        self.real.last_order = new.rules.iter().map(|rule| self.waits.remove(&rule.name)).collect();
        while self.waits.len() > MAX_WAITS {
            let oldest = self.waits.values().min().copied();
            self.waits.retain(|_, sent| Some(*sent) != oldest);
        }
        new.kept_from(&old)
    }
}
