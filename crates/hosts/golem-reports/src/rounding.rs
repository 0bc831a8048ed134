//! Short numbers for files and charts.

/// Rounds a statistic to this many significant digits, so that it prints short.
pub fn rounded(value: f64, digits: i32) -> f64 {
    let decimals = digits - 1 - value.abs().log10().floor().clamp(-300.0, 300.0) as i32;
    // Beyond 10^22 a power of ten is not exact, and dividing by it would not give a short number.
    match decimals {
        0..=22 => (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals),
        ..0 => value.round(),
        _ => value,
    }
}
