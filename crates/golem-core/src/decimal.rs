//! Exact decimal text, shared by amounts and prices.

use std::fmt;

use crate::MoneyError;

/// The number `digits * 10^exponent`.
pub(crate) struct Decimal {
    pub(crate) digits: u128,
    pub(crate) exponent: i32,
}

/// Reads an unsigned decimal such as `12.5` or `1.25e1`. Digits past the 38th are dropped.
pub(crate) fn parse(text: &str) -> Result<Decimal, MoneyError> {
    const FULL: u128 = 10u128.pow(37);
    let (mut digits, mut exponent, mut point, mut any) = (0u128, 0i32, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if digits < FULL => {
                digits = digits * 10 + u128::from(byte - b'0');
                exponent = exponent.saturating_sub(i32::from(point));
                any = true;
            }
            b'0'..=b'9' => exponent = exponent.saturating_add(i32::from(!point)),
            b'.' if !point => point = true,
            b'e' | b'E' => {
                let shift: i16 = text[at + 1..].parse().map_err(|_| MoneyError::NotANumber)?;
                exponent = exponent.saturating_add(shift.into());
                break;
            }
            _ => return Err(MoneyError::NotANumber),
        }
    }
    if any { Ok(Decimal { digits, exponent }) } else { Err(MoneyError::NotANumber) }
}

/// Writes `digits / 10^scale` with no trailing zeros.
pub(crate) fn write(f: &mut fmt::Formatter<'_>, digits: u128, scale: u32) -> fmt::Result {
    let one = 10u128.pow(scale);
    let (whole, mut fraction, mut width) = (digits / one, digits % one, scale as usize);
    if fraction == 0 {
        return write!(f, "{whole}");
    }
    while fraction.is_multiple_of(10) {
        fraction /= 10;
        width -= 1;
    }
    write!(f, "{whole}.{fraction:0width$}")
}

/// Powers of ten, as a table because prices and amounts become floats on every tick.
pub(crate) const POW10: [f64; 32] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29, 1e30, 1e31,
];
