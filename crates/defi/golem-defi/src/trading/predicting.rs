//! The markets as things to predict. Readings are log prices, so that errors are ratios.

use golem_core::{Category, Draft, Feature, Item, PredictionDomain, Situation, Span, Timestamp};
use golem_portfolio::{Candles, InstrumentId};
use golem_ta::{Regime, SituationModel};

use super::Trading;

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
    fn observe(&mut self, now: Timestamp, candles: &Candles) {
        let Candles { bar, watched, activity } = candles;
        self.elapsed = self.last_bar().map_or(self.interval, |last| bar.time - last.time);
        self.candles = Some(Candles { bar: *bar, watched: Vec::new(), activity: activity.clone() });
        for (id, close) in self.previous_closes.iter_mut().enumerate() {
            *close = self.account.valuation().price(InstrumentId(id));
        }
        let accrual = self.is_simulated.then_some((&self.simulator, self.elapsed));
        self.account.close_period(candles, now, accrual, |posting| {
            if let Some(postings) = &mut self.postings {
                postings.push(posting);
            }
        });
        self.measure();
        self.follow_highs(candles);
        let close = self.lead_price();
        self.at_birth.see(bar.time, &self.account);
        self.terms.push(candles, now.in_bars(self.interval));
        if self.feeds.is_empty() {
            return;
        }
        let lead = candles.prices(InstrumentId(0)).map(|_| (0, bar));
        if lead.is_some() {
            self.regime.push(close);
            self.situation.push(close);
        }
        self.keep(candles);
        self.feeds.iter_mut().for_each(|feed| feed.reading = None);
        for (at, bar) in watched.iter().map(|(market, bar)| (market + 1, bar)).chain(lead) {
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
