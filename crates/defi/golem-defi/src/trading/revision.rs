//! Changing the strategy of a Golem that is running.

use golem_core::Price;
use serde::{Deserialize, Serialize};

use super::imagining::bars_to_keep;
use super::{Supply, Trading};
use crate::{Diagnostic, Strategy};

/// Categories are never dropped, so a long run of edits must stop adding them somewhere.
const MAX_CATEGORIES: usize = 512;
const MAX_WAITS: usize = 256;

/// A new strategy that fits the running one, from [`Trading::revision`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    strategy: Strategy,
    /// The latest closes, oldest first, to fill the windows that are new.
    closes: Vec<Price>,
}

impl Revision {
    /// The new strategy.
    pub fn strategy(&self) -> &Strategy {
        &self.strategy
    }
}

impl Trading {
    /// Checks that a strategy can take over from the running one. `history` is asked for at most so many of
    /// the latest closes, oldest first. What the Golem has tuned stays, if the rules and the ranges do.
    pub fn revision<E: From<Diagnostic>>(
        &self,
        strategy: Strategy,
        history: impl FnOnce(usize) -> Result<Vec<Price>, E>,
    ) -> Result<Revision, E> {
        let keeps_tuning = strategy.settings().mind.dreams;
        self.checked(if keeps_tuning { strategy.tuned_like(&self.strategy) } else { strategy }, history)
    }

    pub(super) fn checked<E: From<Diagnostic>>(
        &self,
        strategy: Strategy,
        history: impl FnOnce(usize) -> Result<Vec<Price>, E>,
    ) -> Result<Revision, E> {
        let old = &self.strategy;
        for (key, same) in [
            ("market", (strategy.market, &strategy.others) == (old.market, &old.others)),
            ("capital", strategy.capital == old.capital),
        ] {
            if !same {
                return Err(strategy
                    .about_setting(
                        key,
                        if key == "market" && strategy.market == old.market {
                            "cannot gain or lose a market or a refuge once a Golem has begun"
                        } else {
                            "cannot change once a Golem has begun"
                        },
                        "put it back, or start a Golem in a new folder",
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
        // Exponential averages remember past their windows, so they are given several.
        let needed = fresh.supplies.iter().enumerate().filter(|&(term, _)| is_new(term)).map(
            |(_, supply)| match supply {
                Supply::Past(indicator, _) => indicator.closes_needed().saturating_mul(8),
                Supply::Forecast(..) => 0,
            },
        );
        Ok(Revision { closes: history(needed.max().unwrap_or(0))?, strategy })
    }

    pub(super) fn adopt(&mut self, Revision { strategy, closes }: Revision) -> Vec<Option<usize>> {
        let old = std::mem::replace(&mut self.strategy, strategy);
        let mut supplies: Vec<Option<Supply>> = self.supplies.drain(..).map(Some).collect();
        for term in 0..self.strategy.terms.len() {
            let was = old.terms.iter().position(|&known| known == self.strategy.terms[term]);
            let supply = was.and_then(|was| supplies[was].take()).unwrap_or_else(|| {
                let mut supply = self.supply(term).expect("the revision was checked against these bars");
                if let Supply::Past(indicator, _) = &mut supply {
                    let other = |at: usize| {
                        self.past
                            .0
                            .iter()
                            .filter_map(move |candles| *candles.activity.as_ref()?.others.get(at)?)
                    };
                    match self.strategy.terms[term].market {
                        None => closes.iter().for_each(|close| _ = indicator.push(close.to_f64())),
                        Some((at, _)) => other(at).for_each(|[_, close]| _ = indicator.push(close.to_f64())),
                    }
                }
                supply
            });
            self.supplies.push(supply);
        }
        // The next bar brings every value that there is.
        (self.values, self.ready) = (vec![f64::NAN; self.supplies.len()], 0);
        self.warnings.clear();
        self.has_had_positions |= !self.strategy.is_plain();
        self.remark();
        self.knobs = self.strategy.knobs(self.interval);
        self.past.1 =
            bars_to_keep(&self.strategy, self.interval).expect("the revision was checked against these bars");
        self.past.0.drain(..self.past.0.len().saturating_sub(self.past.1));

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
