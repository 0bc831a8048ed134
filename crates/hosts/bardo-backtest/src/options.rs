//! How to run a backtest.

use std::ops::Range;

use golem_context::{Model, Roster};
use golem_core::Timestamp;
use golem_grimoire::Archive;
use golem_market_data::Series;
use golem_portfolio::GrantLimits;

/// How to run a backtest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Fixes when chance takes each Golem.
    pub seed: u64,
    /// Run the rules, limits and trading costs alone: no gate, mortality or running costs.
    pub rules_only: bool,
    /// Start with the first bar that opens at or after this. Earlier bars are a warm-up.
    pub from: Option<Timestamp>,
    /// Stop before the first bar that opens at or after this.
    pub to: Option<Timestamp>,
    /// Other markets to predict and not trade. Their bars must be as long as the traded market's.
    pub watched: &'a [Series],
    /// The Golem's archetype, if not the usual one.
    pub roster: Option<&'a Roster>,
    /// The models to ask. The clock stands still while one answers.
    pub model: Option<&'a dyn Model>,
    /// Memories to start with. Each stays out of reach until its own date.
    pub grimoire: Option<&'a Archive>,
    /// The grant to hold orders to. With none, they are only checked against the default grant.
    pub grant: Option<GrantLimits>,
}

impl Options<'_> {
    /// The bars of a series that lie between its dates.
    pub(crate) fn range_in(&self, series: &Series) -> Range<usize> {
        let index = |time: Timestamp| series.bars().partition_point(|bar| bar.time < time);
        let start = self.from.map_or(0, index);
        start..self.to.map_or(series.bars().len(), index).max(start)
    }
}
