//! Numbers as people read them. Files and JSON keep exact values instead.

use crate::{Amount, Span};

/// A number with thousands separators and this many decimals.
pub fn grouped(value: f64, decimals: usize) -> String {
    let plain = format!("{:.decimals$}", value.abs());
    let whole = plain.find('.').unwrap_or(plain.len());
    let shows = plain.bytes().any(|digit| (b'1'..=b'9').contains(&digit));
    let mut text = String::from(if value < 0.0 && shows { "-" } else { "" });
    for (at, digit) in plain.char_indices() {
        if at > 0 && at < whole && (whole - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A number with two decimals, or with four significant digits when it is under 1.
pub fn number(value: f64) -> String {
    if value.abs() >= 1.0 || value == 0.0 || !value.is_finite() {
        return grouped(value, 2);
    }
    let mut text = grouped(value, (3.0 - libm::log10(value.abs()).floor()).min(30.0) as usize);
    while text.ends_with('0') && text.split('.').nth(1).is_some_and(|fraction| fraction.len() > 2) {
        text.pop();
    }
    text
}

/// A weight of evidence, whose digits stop mattering as it grows.
pub fn evidence(value: f64) -> String {
    match value {
        1e6.. => "over a million".into(),
        100.0.. => grouped(value, 0),
        _ => grouped(value, 2),
    }
}

/// An amount and its symbol, as `1,234.50 USDC`.
pub fn money(amount: Amount) -> String {
    format!("{} {}", number(amount.to_f64()), amount.token())
}

/// A ratio as `12.5%`.
pub fn percent(ratio: f64) -> String {
    format!("{}%", grouped(ratio * 100.0, 1))
}

/// A ratio that someone chose, as `50%` or `0.25%`.
pub fn setting(ratio: f64) -> String {
    format!("{}%", (ratio * 1e8).round() / 1e6)
}

/// Millionths of a dollar, as `0.25 USD`.
pub fn dollars(millionths: u64) -> String {
    format!("{} USD", number(millionths as f64 / 1e6))
}

/// A change as `+12.5%` or `-3.0%`.
pub fn change(ratio: f64) -> String {
    let text = percent(ratio);
    if text.starts_with('-') { text } else { format!("+{text}") }
}

/// A count and its noun, as `1 fill` or `1,200 fills`.
pub fn count(n: u64, noun: &str) -> String {
    counted(n, noun, &format!("{noun}s"))
}

/// The same for a noun with a plural of its own.
pub fn counted(n: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(n as f64, 0), if n == 1 { one } else { many })
}

/// A length of time in the largest unit that suits it, as `45 days`.
pub fn duration(span: Span) -> String {
    let units = [(Span::DAY, "day"), (Span::HOUR, "hour"), (Span::from_seconds(60), "minute")];
    let suits = |&(unit, _): &(Span, &str)| span == unit || span.over(unit) >= 2.0;
    let (unit, noun) = units.into_iter().find(suits).unwrap_or((Span::from_seconds(1), "second"));
    count(span.over(unit).round() as u64, noun)
}
