//! Spends predictions on the items that have lately been surprising.

use golem_core::Item;
use serde::{Deserialize, Serialize};

/// Surprise halves in about 48 ticks.
const SURPRISE_DECAY: f64 = 0.9857;
/// An item keeps its tier until its surprise falls to this share of what earned it.
const TIER_HYSTERESIS: f64 = 0.7;

/// How closely an item is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttentionTier {
    /// Predicted every 16th tick. Items that are not pinned start here.
    Scanned,
    /// Predicted every 4th tick.
    Watched,
    /// Predicted every tick.
    Active,
}

/// What earns an item more attention, and how much there is to give.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttentionSettings {
    /// The most items, besides pinned ones, that are active.
    pub active: usize,
    /// The most items that are watched.
    pub watched: usize,
    /// The error, in half-widths, that makes an item watched. Twice this makes it active.
    pub surprise: f64,
}

impl Default for AttentionSettings {
    fn default() -> Self {
        Self { active: 2, watched: 8, surprise: 1.25 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Focus {
    pinned: bool,
    tier: AttentionTier,
    heat: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attention {
    pub(crate) settings: AttentionSettings,
    items: Vec<Focus>,
    ticks: usize,
}

impl Attention {
    pub(crate) fn new(items: &[Item], settings: AttentionSettings) -> Self {
        let focus = |&Item { pinned, .. }: &Item| Focus {
            pinned,
            tier: if pinned { AttentionTier::Active } else { AttentionTier::Scanned },
            heat: 0.0,
        };
        Self { settings, items: items.iter().map(focus).collect(), ticks: 0 }
    }

    pub(crate) fn tick(&mut self) {
        self.ticks += 1;
        self.items.iter_mut().for_each(|focus| focus.heat *= SURPRISE_DECAY);
    }

    pub(crate) fn notice(&mut self, item: usize, surprise: f64) {
        // The cap lets one enormous error cool in a bounded time.
        let surprise = surprise.min(4.0 * self.settings.surprise);
        self.items[item].heat = self.items[item].heat.max(surprise);
    }

    pub(crate) fn is_due(&self, item: usize, pinned_only: bool) -> bool {
        let period = match self.items[item].tier {
            AttentionTier::Active => 1,
            AttentionTier::Watched => 4,
            AttentionTier::Scanned => 16,
        };
        // Adding the item spreads the slow tiers' work over the ticks.
        self.items[item].pinned || (!pinned_only && (self.ticks + item).is_multiple_of(period))
    }

    pub(crate) fn count(&self, tier: AttentionTier) -> usize {
        self.items.iter().filter(|focus| focus.tier == tier).count()
    }

    pub(crate) fn review(&mut self, mut each: impl FnMut(usize, AttentionTier)) {
        let mut hottest: Vec<usize> =
            (0..self.items.len()).filter(|&item| !self.items[item].pinned).collect();
        hottest.sort_by(|&a, &b| self.items[b].heat.total_cmp(&self.items[a].heat));
        let AttentionSettings { active, watched, surprise } = self.settings;
        let mut places =
            [(AttentionTier::Active, active, 2.0 * surprise), (AttentionTier::Watched, watched, surprise)];
        for item in hottest {
            let focus = &mut self.items[item];
            let earned = places.iter_mut().find(|&&mut (tier, free, bar)| {
                free > 0 && focus.heat >= if focus.tier >= tier { bar * TIER_HYSTERESIS } else { bar }
            });
            let tier = earned.map_or(AttentionTier::Scanned, |(tier, free, _)| {
                *free -= 1;
                *tier
            });
            if std::mem::replace(&mut focus.tier, tier) != tier {
                each(item, tier);
            }
        }
    }
}
