//! What is kept of one combination's run over the whole history.

use golem_core::Timestamp;

use super::overfitting::{BLOCKS, Block};
use super::performance::Performance;
use super::period::{Period, Track};

pub(super) struct Trial {
    /// Its place among the combinations that were drawn.
    pub(super) candidate: usize,
    /// Its result from the start up to each cut. The last is the whole history's.
    pub(super) up_to: Vec<Performance>,
    pub(super) blocks: [Block; BLOCKS],
}

impl Trial {
    /// Each cut is a number of the period's bars, and the last is all of them.
    pub(super) fn of(candidate: usize, period: &Period<'_>, track: &Track, cuts: &[usize]) -> Self {
        let (steps, mut curve) = (&period.steps, period.curve());
        let mut trial = Self { candidate, up_to: Vec::with_capacity(cuts.len()), blocks: Default::default() };
        let mut done = 0;
        for (place, block) in trial.blocks.iter_mut().enumerate() {
            let (start, end, opening) = (done, steps.len() * (place + 1) / BLOCKS, curve.equity);
            let (mut sum, mut squares) = (0.0, 0.0);
            while done < end {
                let cut = cuts[trial.up_to.len()];
                let bars = done..end.min(cut).min(period.end_of_even_steps(done));
                done = bars.end;
                let sums = curve.extend(steps[bars.start].elapsed, &track.equity[bars]);
                sum += sums[0];
                squares += sums[1];
                if done == cut {
                    let is_before = |time: &Timestamp| *time <= steps[cut - 1].opened;
                    let trades = track.fills.partition_point(is_before);
                    trial.up_to.push(Performance::of(&curve, period.capital(), trades));
                }
            }
            let growth = if opening > 0.0 { libm::log(curve.equity.max(0.0) / opening) } else { 0.0 };
            *block = Block { bars: (end - start) as f64, sum, squares, growth };
        }
        trial
    }

    pub(super) fn whole(&self) -> Performance {
        self.up_to[self.up_to.len() - 1]
    }
}
