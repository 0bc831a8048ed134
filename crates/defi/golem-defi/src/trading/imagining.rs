//! Other parameters and other futures, for dreams.

use golem_core::format::count;
use golem_core::{Price, Share, Span};
use golem_dreams::Tuning;
use golem_heartbeat::Scenario;
use golem_ta::{Activity, Bar};

use super::{Candles, Revision, Trading};
use crate::{Diagnostic, Stake, Strategy};

/// Kept beyond the longest window, to judge a tuning on.
pub(super) const JUDGED: usize = 2_000;
/// Bars are kept in memory and in each snapshot.
const LONGEST_WINDOW: usize = 50_000;

pub(super) const THREATS: [&str; 4] = [
    "a crash of 30% in 6 bars",
    "a gap down of 20%",
    "a false price 20% low for one bar",
    "a 3% whipsaw for 24 bars with each order sandwiched for 1%",
];
const SANDWICHED: usize = 3;

/// Each bar's open and close, as shares of the last real close. Calm follows, so that an exit can fill.
fn path(threat: usize) -> Vec<(f64, f64)> {
    let closes = match threat {
        0 => Vec::from_iter((1..=6).map(|bar| 1.0 - 0.05 * f64::from(bar))),
        1 => return vec![(0.8, 0.8); 3],
        2 => vec![0.8, 1.0],
        _ => [1.015, 1.03, 1.015, 1.0, 0.985, 0.97, 0.985, 1.0].repeat(3),
    };
    let closes = [&closes[..], &[closes[closes.len() - 1]; 2]].concat();
    [1.0].iter().chain(&closes).copied().zip(closes.iter().copied()).collect()
}

pub(super) fn bars_to_keep(strategy: &Strategy, interval: Span) -> Result<usize, Diagnostic> {
    if let Some(knob) = strategy.knobs(interval).iter().find(|knob| knob.values.len() < 2) {
        let complaint =
            format!("the range of `{}` holds no other whole number of {interval} bars", knob.name);
        return Err(strategy.about_ranges(complaint, "widen it, or use data with shorter bars"));
    }
    match strategy.longest.over(interval).ceil() as usize {
        _ if !strategy.is_tunable() => Ok(0),
        window @ ..=LONGEST_WINDOW => Ok(window + 1 + JUDGED),
        _ => {
            let (most, longest) = (count(LONGEST_WINDOW as u64, "bar"), strategy.longest);
            let complaint = format!(
                "a tunable strategy's windows may have {most} of {interval}, and one could be {longest}"
            );
            Err(strategy.about_ranges(complaint, "use shorter windows or longer bars, or remove [tunable]"))
        }
    }
}

impl Trading {
    #[inline]
    pub(super) fn keep(&mut self, candles: &Candles) {
        let (past, most) = &mut self.past;
        if *most > 0 {
            past.drain(..past.len().saturating_sub(*most - 1));
            past.push_back(Candles { watched: Vec::new(), activity: candles.activity.clone(), ..*candles });
        }
    }

    pub(super) fn present_tuning(&self) -> Tuning {
        let turn = |tuning: Tuning, param: &crate::Param| {
            tuning.with(&self.knobs, &param.name, &param.value.to_string()).unwrap_or(tuning)
        };
        self.strategy.params().iter().fold(Tuning::written(&self.knobs), turn)
    }

    fn under(&self, tuning: &Tuning) -> Option<Strategy> {
        let values =
            Vec::from_iter(tuning.values(&self.knobs).map(|(name, value)| (name.to_string(), value)));
        let is_written = *tuning == Tuning::written(&self.knobs);
        let tuned = self
            .strategy
            .tuned(values.iter().filter(|_| !is_written).map(|(name, value)| (name.as_str(), *value)));
        // Two knobs together can reach what neither does alone.
        let forecasts = |strategy: &Strategy| {
            Vec::from_iter(strategy.terms.iter().copied().filter(|term| term.is_forecast()))
        };
        let fits = |tuned: &Strategy| tuned.terms.iter().all(|term| term.span <= self.strategy.longest);
        tuned.ok().filter(|tuned| fits(tuned) && forecasts(tuned) == forecasts(&self.strategy))
    }

    pub(super) fn revision_to(&self, tuning: &Tuning) -> Option<Revision> {
        let closes = |_| Ok::<_, Diagnostic>(self.past.0.iter().map(|candles| candles.bar.close).collect());
        self.checked(self.under(tuning)?, closes).ok()
    }

    pub(super) fn blank_under(&self, tuning: &Tuning) -> Option<Self> {
        let strategy = self.under(tuning)?;
        Some(Self::new(&strategy, self.interval, strategy.uses_forecasts(), &[]).ok()?.in_a_dream())
    }

    /// A dream does not dream, and predicts only if the rules need that.
    fn in_a_dream(mut self) -> Self {
        (self.knobs, self.past, self.is_simulated) = (Vec::new(), Default::default(), true);
        if !self.strategy.uses_forecasts() {
            (self.feeds, self.horizons) = Default::default();
        }
        self
    }

    pub(super) fn stage(&self, threat: usize) -> Option<Scenario<Self>> {
        let (mut time, mut script) = (self.bar?.time, Vec::new());
        for (open, close) in path(threat) {
            // Every market but a refuge falls together.
            let fallen = |stake: &Stake| {
                let price = |share: f64| {
                    Price::nearest(stake.price?.to_f64() * if stake.is_refuge { 1.0 } else { share }, 9).ok()
                };
                Some([price(open)?, price(close)?])
            };
            let mut activity = Box::<Activity>::default();
            activity.others = self.books.stakes().map(fallen).collect();
            let shares = [open, open.max(close), open.min(close), close];
            let [open, high, low, close] = shares.map(|share| Price::nearest(self.close * share, 9).ok());
            time = time + self.interval;
            script.push((
                time + self.interval,
                Candles { activity: Some(activity), ..Bar::new(time, [open?, high?, low?, close?]).into() },
            ));
        }
        let mut copy = self.clone().in_a_dream();
        if threat == SANDWICHED {
            copy.strategy.costs.slippage = Share::nearest(copy.strategy.costs.slippage.to_f64() + 0.01);
        }
        Some((copy, script))
    }
}
