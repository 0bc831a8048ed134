//! Numbers as they are written around the world.

use std::borrow::Cow;

/// What separates a number's whole part from its fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₿'];
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The number without a currency sign or a currency's code.
fn bare(cell: &str) -> &str {
    let cell =
        cell.trim_matches(|character: char| character.is_whitespace() || CURRENCIES.contains(&character));
    let is_code =
        |word: &str| (3..=4).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let cell = cell
        .rsplit_once(char::is_whitespace)
        .filter(|(_, code)| is_code(code))
        .map_or(cell, |(number, _)| number);
    cell.strip_prefix('+').unwrap_or(cell)
}

/// The mark that this cell must use as its decimal, if it shows that. `1,234` and `12` do not.
pub(super) fn evidence(cell: &str) -> Option<DecimalMark> {
    let cell = bare(cell);
    let at = cell.rfind(['.', ','])?;
    let (whole, fraction) = (&cell[..at], &cell[at + 1..]);
    let (this, other) = match &cell[at..=at] {
        "." => (DecimalMark::Point, DecimalMark::Comma),
        _ => (DecimalMark::Comma, DecimalMark::Point),
    };
    let could_group = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    if whole.contains(&cell[at..=at]) { Some(other) } else { (!could_group).then_some(this) }
}

/// The number with a decimal point and no grouping, or `None` if it is not written with this mark.
pub(super) fn plain(cell: &str, mark: DecimalMark) -> Option<Cow<'_, str>> {
    let (decimal, grouper) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    if cell.bytes().all(|byte| byte.is_ascii_digit() || (byte == b'.' && decimal == '.')) {
        return Some(cell.into());
    }
    let cell = bare(cell);
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    let groups: Vec<&str> =
        whole.split(|character| character == grouper || SPACERS.contains(&character)).collect();
    let grouped_well = match groups[..] {
        [first, .., last] => {
            // Groups of two are India's.
            let middle = &groups[1..groups.len() - 1];
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
        }
        _ => true,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    (grouped_well && !fraction.contains(['.', ',']))
        .then(|| format!("{}{point}{fraction}", groups.concat()).into())
}

/// The cell's value, read with the mark that it shows or else with a point.
pub(super) fn value(cell: &str) -> Option<f64> {
    let number = plain(cell, evidence(cell).unwrap_or(DecimalMark::Point))?.parse::<f64>().ok();
    number.filter(|number| number.is_finite())
}

/// A volume, which may be shortened as in `157.77K`.
pub(super) fn volume(cell: &str, mark: DecimalMark) -> Option<f64> {
    if let Some(number) = (mark == DecimalMark::Point).then(|| cell.parse().ok()).flatten() {
        return Some(number);
    }
    let shortened = [('K', 1e3), ('M', 1e6), ('B', 1e9)]
        .into_iter()
        .find_map(|(letter, size)| Some((cell.strip_suffix(letter)?, size)));
    let (digits, size) = shortened.unwrap_or((cell, 1.0));
    Some(plain(digits, mark)?.parse::<f64>().ok()? * size)
}

pub(super) fn is_numeric(cell: &str) -> bool {
    value(cell).is_some()
}

/// Whether the cell is one of the ways to say "no value".
pub(super) fn is_missing(cell: &str) -> bool {
    ["", "-", ".", "null", "nan", "na", "n/a", "#n/a", "none"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word))
}
