//! Numbers for the page's script, in little room.

use serde::Serialize;

/// A series as whole units of its last decimal, each less the one before. Neighbours are alike, so few digits are left.
#[derive(Serialize)]
pub(super) struct Packed {
    decimals: i32,
    /// `None` where the series has no value.
    changes: Vec<Option<i64>>,
}

/// The decimals that give a value so many significant digits.
fn decimals_for(value: f64, digits: i32) -> i32 {
    if value > 0.0 { digits - 1 - value.log10().floor() as i32 } else { 0 }
}

impl Packed {
    pub(super) fn new(values: impl IntoIterator<Item = f64>, decimals: i32) -> Self {
        let (unit, mut before) = (10f64.powi(decimals), 0);
        let changes = values.into_iter().map(|value| {
            value.is_finite().then(|| {
                let units = (value * unit).round() as i64;
                units - std::mem::replace(&mut before, units)
            })
        });
        Self { decimals, changes: changes.collect() }
    }

    /// Keeps four digits of how far the series moves, and of prices also the cents and five digits of the lowest.
    pub(super) fn fitted(values: &[f64], are_prices: bool) -> Self {
        let known = || values.iter().copied().filter(|value| value.is_finite());
        let least = known().reduce(f64::min).unwrap_or_default();
        let most = known().reduce(f64::max).unwrap_or_default();
        let size = most.abs().max(least.abs());
        let of_prices = decimals_for(if are_prices && least > 0.0 { least } else { size }, 5).max(2);
        let of_movement = decimals_for(most - least, 4);
        let wanted = if are_prices || most == least { of_prices.max(of_movement) } else { of_movement };
        // A script's whole numbers are exact only to 15 digits.
        Self::new(values.iter().copied(), wanted.min(decimals_for(size, 12)))
    }
}
