//! The markets as things to predict. Readings are log prices, so that errors are ratios.

use golem_core::{Category, Draft, Feature, Item, PredictionDomain, Situation, Span, Timestamp};
use golem_ta::{Regime, SituationModel};

use super::{Candles, Supply, Trading};
use crate::others::End;

impl PredictionDomain for Trading {
    type Observation = Candles;

    fn items(&self) -> Vec<Item> {
        self.feeds
            .iter()
            .enumerate()
            .map(|(at, feed)| Item { name: feed.name.clone(), pinned: at == 0 })
            .collect()
    }

    fn categories(&self) -> Vec<Category> {
        let category = |&(item, horizon, _): &(usize, Span, _)| {
            let name = match item {
                0 => format!("price_{horizon}"),
                _ => format!("{}:price_{horizon}", self.feeds[item].name),
            };
            // No grace: a forecast that ends in a gap is void, and is not graded on a later price.
            Category { name: name.into(), item, horizon, grace: Span::default() }
        };
        self.horizons.iter().map(category).collect()
    }

    fn regimes(&self) -> &'static [&'static str] {
        &Regime::NAMES
    }

    #[inline]
    fn observe(&mut self, _now: Timestamp, candles: &Candles) {
        let Candles { bar, watched, activity } = candles;
        let last = self.bar.replace(*bar);
        self.previous_close = std::mem::replace(&mut self.close, bar.close.to_f64());
        if self.has_had_positions {
            self.latest = None;
            self.since = last.map_or(self.interval, |last| bar.time - last.time);
            self.activity.clone_from(activity);
            self.books.mark(activity.as_deref(), End::Close);
            if self.is_simulated && self.books.has_positions() {
                self.books.accrue(
                    &self.strategy,
                    bar,
                    activity.as_deref(),
                    (self.previous_close, self.since),
                );
            }
            self.remark();
        } else {
            self.revalue();
        }
        self.at_birth.first.get_or_insert((bar.time, self.close));
        for (term, supply) in self.supplies.iter_mut().enumerate() {
            let close = match self.strategy.terms[term].market {
                None => Some(self.close),
                Some((at, _)) => activity
                    .as_ref()
                    .and_then(|activity| *activity.others.get(at)?)
                    .map(|[_, close]| close.to_f64()),
            };
            if let Supply::Past(indicator, factor) = supply
                && let Some(value) = close.and_then(|close| indicator.push(close))
            {
                self.values[term] = value * *factor;
                self.ready |= 1 << term;
            }
        }
        if self.feeds.is_empty() {
            return;
        }
        self.regime.push(self.close);
        self.situation.push(self.close);
        self.keep(candles);
        self.feeds.iter_mut().for_each(|feed| feed.reading = None);
        for (at, bar) in watched.iter().map(|(market, bar)| (market + 1, bar)).chain([(0, bar)]) {
            if let Some(feed) = self.feeds.get_mut(at) {
                feed.volatility.push(bar);
                feed.reading = Some(libm::log(bar.close.to_f64()));
            }
        }
    }

    fn reading(&self, item: usize) -> Option<f64> {
        self.feeds[item].reading
    }

    fn draft(&self, category: usize) -> Draft {
        let (feed, _, horizon) = &self.horizons[category];
        let feed = &self.feeds[*feed];
        Draft { center: feed.reading.unwrap_or_default(), scale: feed.volatility.forecast(horizon) }
    }

    #[inline]
    fn regime(&self) -> usize {
        if self.feeds.is_empty() { 0 } else { self.regime.regime() as usize }
    }

    fn features(&self) -> &'static [Feature] {
        &SituationModel::FEATURES
    }

    fn situation(&self) -> Situation {
        self.situation.situation()
    }
}
