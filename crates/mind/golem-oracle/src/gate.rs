//! The action gate: a betting test of "this action is no better than doing nothing".
//!
//! A gambler starts with 1 and stakes it on each gain that the action shows over inaction. If the action
//! has no edge, the game is at best fair, and by Ville's inequality the gambler's wealth ever reaches
//! `1 / rate` with probability at most `rate`. That holds however often anyone looks.

use serde::{Deserialize, Serialize};

/// Shares of wealth staked on a gain as large as the clip. The best is not known, so wealth is split.
const STAKES: [f64; 4] = [0.95, 0.5, 0.2, 0.05];
/// Wealth is held back and released over about this many bets, so that an edge that begins late is not
/// buried under the losses before it.
const RELEASE_BETS: f64 = 500.0;
/// Wealth above this is given away, which keeps it finite and the test valid.
const MAX_WEALTH: f64 = 1e12;

/// How demanding the gate is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateSettings {
    /// The most that the chance can be of any gate ever opening for actions with no edge.
    pub false_open_rate: f64,
    /// Gains and losses in one tick count as no larger than this share of equity.
    pub clip: f64,
    /// An open gate closes when the evidence falls to this share of its peak. The test then starts again.
    pub close_at: f64,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self { false_open_rate: 0.05, clip: 0.2, close_at: 0.4 }
    }
}

/// The evidence for one action.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    settings: GateSettings,
    threshold: f64,
    staked: [f64; STAKES.len()],
    held_back: f64,
    bets: f64,
    /// The highest evidence since the gate opened, if it is open.
    peak: Option<f64>,
}

impl Gate {
    /// A closed gate, one of `among` that share the false-open rate.
    pub fn new(settings: GateSettings, among: usize) -> Self {
        Self::untested(settings, among.max(1) as f64 / settings.false_open_rate)
    }

    /// Takes on new settings. The evidence stands, and an open gate closes if that is no longer enough.
    pub fn revise(&mut self, settings: GateSettings, among: usize) {
        let threshold = Self::new(settings, among).threshold;
        (self.settings, self.threshold) = (settings, threshold);
        self.peak = self.peak.filter(|&peak| peak >= threshold);
    }

    fn untested(settings: GateSettings, threshold: f64) -> Self {
        let staked = [0.5 / STAKES.len() as f64; STAKES.len()];
        Self { settings, threshold, staked, held_back: 0.5, bets: 0.0, peak: None }
    }

    /// Weighs what the action gained over inaction in one tick, net of costs, as a share of equity.
    pub fn weigh(&mut self, gain: f64) {
        if gain == 0.0 || gain.is_nan() {
            return;
        }
        self.bets += 1.0;
        let released = self.held_back / (RELEASE_BETS + self.bets);
        self.held_back -= released;
        let outcome = (gain / self.settings.clip).clamp(-1.0, 1.0);
        for (wealth, stake) in self.staked.iter_mut().zip(STAKES) {
            *wealth = ((*wealth + released / STAKES.len() as f64) * (1.0 + stake * outcome)).min(MAX_WEALTH);
        }
        let evidence = self.evidence();
        match self.peak {
            Some(peak) if evidence < peak * self.settings.close_at => {
                *self = Self::untested(self.settings, self.threshold);
            }
            Some(peak) => self.peak = Some(peak.max(evidence)),
            None => self.peak = (evidence >= self.threshold).then_some(evidence),
        }
    }

    /// Weighs a bet that pays from -1 to 1 of its stake, and on average no more than 0 without an edge.
    pub fn bet(&mut self, outcome: f64) {
        self.weigh(outcome * self.settings.clip);
    }

    /// The gambler's wealth: 1 at the start, and below 1 when the record is against the action.
    pub fn evidence(&self) -> f64 {
        self.held_back + self.staked.iter().sum::<f64>()
    }

    /// The evidence at which the gate opens.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// Whether the action has earned its place, and not lost it since.
    pub fn is_open(&self) -> bool {
        self.peak.is_some()
    }
}
