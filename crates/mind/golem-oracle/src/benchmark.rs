//! What doing nothing would have gained at an action's own average exposure. The gate weighs only what is left over, so
//! that merely holding proves no edge in a rising market, and merely staying out proves none in a falling one.

use serde::{Deserialize, Serialize};

/// Follows the exposure that an action adds, from the first tick on which it adds or removes any.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Benchmark {
    ticks: f64,
    mean_exposure: f64,
    /// The mean gain of full exposure in a tick.
    drift: f64,
    /// The drift that the action has forgone while under its mean exposure, and not yet won back while over it.
    forgone: f64,
}

impl Benchmark {
    /// The part of one tick's gain that took no skill. `exposure` is what the action added, as decided before the tick,
    /// and `passive_gain` what full exposure gained in it.
    #[inline]
    pub fn explain(&mut self, exposure: f64, passive_gain: f64) -> f64 {
        if self.ticks == 0.0 && exposure == 0.0 {
            return 0.0;
        }
        self.ticks += 1.0;
        let weight = 1.0 / self.ticks;
        self.mean_exposure += (exposure - self.mean_exposure) * weight;
        // An exposure that keeps growing stays above its own mean, and collects the drift on the difference. That is
        // charged too. It is never credited, since an error in the drift could then pass for an edge.
        let forgone = self.forgone - (exposure - self.mean_exposure) * self.drift;
        self.forgone = forgone.max(0.0);
        self.drift += (passive_gain - self.drift) * weight;
        self.mean_exposure * passive_gain + (self.forgone - forgone)
    }
}
