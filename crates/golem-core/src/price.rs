//! Exact prices, and conversion between the two tokens of a market.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use ruint::aliases::U256;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::decimal::{self, Decimal, POW10};
use crate::{Amount, MoneyError, Share, Token};

/// Whole quote tokens for one whole base token: a decimal above zero and under 10^17, to 17 significant
/// digits and 31 decimals. It packs into eight bytes because a price file holds millions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Price(NonZeroU64);

const MAX_DIGITS: u32 = 17;
const DIGITS_END: u128 = 10u128.pow(MAX_DIGITS);
const SCALE_BITS: u32 = 5;
const MAX_SCALE: u32 = (1 << SCALE_BITS) - 1;

impl Price {
    /// Rounds down to the digits that fit.
    fn new(Decimal { mut digits, mut exponent }: Decimal) -> Result<Self, MoneyError> {
        let too_many = digits.checked_ilog10().map_or(0, |log| (log + 1).saturating_sub(MAX_DIGITS));
        let too_small = exponent.saturating_add_unsigned(MAX_SCALE).min(0).unsigned_abs();
        let dropped = too_many.max(too_small);
        digits = POWERS_OF_TEN.get(dropped as usize).map_or(0, |power| digits / power);
        exponent = exponent.saturating_add_unsigned(dropped);
        if digits == 0 {
            return Err(MoneyError::NotPositive);
        }
        let mut digits = digits as u64;
        while exponent > 0 {
            digits *= 10;
            exponent -= 1;
            if u128::from(digits) >= DIGITS_END {
                return Err(MoneyError::TooLarge);
            }
        }
        Ok(Self::pack(digits, exponent.unsigned_abs()))
    }

    /// One spelling for each value, so that equal prices have equal bits.
    #[inline]
    fn pack(mut digits: u64, mut scale: u32) -> Self {
        while scale >= 4 && digits.is_multiple_of(10_000) {
            digits /= 10_000;
            scale -= 4;
        }
        while scale > 0 && digits.is_multiple_of(10) {
            digits /= 10;
            scale -= 1;
        }
        Self(NonZeroU64::new(digits << SCALE_BITS | u64::from(scale)).expect("a price is above zero"))
    }

    /// Reads the usual price, a few digits and a point, without 128-bit arithmetic.
    #[inline]
    fn short(text: &str) -> Option<Self> {
        if text.len() > 17 {
            return None;
        }
        let mut digits = 0u64;
        let mut bytes = text.as_bytes().iter();
        for &byte in &mut bytes {
            match byte {
                b'0'..=b'9' => digits = digits.wrapping_mul(10).wrapping_add(u64::from(byte & 15)),
                b'.' => break,
                _ => return None,
            }
        }
        let scale = bytes.len() as u32;
        for &byte in bytes {
            if !byte.is_ascii_digit() {
                return None;
            }
            digits = digits.wrapping_mul(10).wrapping_add(u64::from(byte & 15));
        }
        (digits > 0).then(|| Self::pack(digits, scale))
    }

    /// Reads any other way of writing a price.
    #[cold]
    fn long(text: &str) -> Result<Self, MoneyError> {
        match text.strip_prefix('-') {
            Some(size) => decimal::parse(size).and(Err(MoneyError::NotPositive)),
            None => Self::new(decimal::parse(text)?),
        }
    }

    fn digits(self) -> u64 {
        self.0.get() >> SCALE_BITS
    }

    fn scale(self) -> u32 {
        self.0.get() as u32 & MAX_SCALE
    }

    /// The price to this many significant digits of a computed number.
    pub fn nearest(value: f64, significant: usize) -> Result<Self, MoneyError> {
        format!("{value:.*e}", significant.saturating_sub(1)).parse()
    }

    /// The price for statistics and display.
    #[inline]
    pub fn to_f64(self) -> f64 {
        self.digits() as i64 as f64 / POW10[self.scale() as usize]
    }

    /// The price times a ratio, which is taken to the nearest trillionth.
    pub fn times(self, ratio: f64) -> Result<Self, MoneyError> {
        let parts = (ratio * Share::PARTS as f64).round() as u64;
        let digits = u128::from(self.digits()) * u128::from(parts);
        Self::new(Decimal { digits, exponent: -((self.scale() + Share::PARTS.ilog10()) as i32) })
    }

    /// What `base` is worth in the `quote` token, rounded down.
    pub fn value(self, base: Amount, quote: Token) -> Result<Amount, MoneyError> {
        let shift = self.shift(base.token(), quote);
        convert(base, (self.digits(), shift.max(0)), (1, -shift.min(0)), quote)
    }

    /// How much of the `base` token `quote` buys, rounded down.
    pub fn quantity(self, quote: Amount, base: Token) -> Result<Amount, MoneyError> {
        let shift = self.shift(base, quote.token());
        convert(quote, (1, -shift.min(0)), (self.digits(), shift.max(0)), base)
    }

    /// One base unit is worth its digits times ten to this power, in quote units.
    fn shift(self, base: Token, quote: Token) -> i32 {
        i32::from(quote.decimals()) - i32::from(base.decimals()) - self.scale() as i32
    }
}

/// Every power of ten that fits 128 bits.
const POWERS_OF_TEN: [u128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// An amount times a fraction, rounded down. Each of its two parts is some digits and a power of ten.
fn convert(amount: Amount, above: (u64, i32), below: (u64, i32), into: Token) -> Result<Amount, MoneyError> {
    let units = u128::try_from(amount.units()).map_err(|_| MoneyError::NotANumber)?;
    // Nearly every trade fits 128 bits, where dividing is several times as fast.
    let narrow =
        |(digits, exponent): (u64, i32)| POWERS_OF_TEN.get(exponent as usize)?.checked_mul(digits.into());
    if let Some((product, below)) =
        narrow(above).and_then(|above| units.checked_mul(above)).zip(narrow(below))
    {
        return Amount::bounded(U256::from(product / below), into);
    }
    let wide = |(digits, exponent): (u64, i32)| {
        let half = exponent as usize / 2;
        U256::from(digits)
            * U256::from(POWERS_OF_TEN[half])
            * U256::from(POWERS_OF_TEN[exponent as usize - half])
    };
    let product = U256::from(units).checked_mul(wide(above)).ok_or(MoneyError::TooLarge)?;
    Amount::bounded(product / wide(below), into)
}

impl FromStr for Price {
    type Err = MoneyError;

    #[inline]
    fn from_str(text: &str) -> Result<Self, MoneyError> {
        Self::short(text).map_or_else(|| Self::long(text), Ok)
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        decimal::write(f, self.digits().into(), self.scale())
    }
}

impl fmt::Debug for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Price {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Price {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
