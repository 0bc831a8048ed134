//! Exact prices, and conversion between the two tokens of a market.

use std::fmt;
use std::str::FromStr;

use ruint::aliases::U256;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::decimal::{self, Decimal, POW10};
use crate::{Amount, MoneyError, Share, Token};

/// Whole quote tokens for one whole base token: a decimal above zero and under 10^17, to 17 significant
/// digits and 31 decimals. It packs into eight bytes because a price file holds millions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Price(u64);

const DIGITS_END: u128 = 10u128.pow(17);
const SCALE_BITS: u32 = 5;
const MAX_SCALE: u32 = (1 << SCALE_BITS) - 1;

impl Price {
    /// Rounds down to the digits that fit.
    fn new(Decimal { mut digits, mut exponent }: Decimal) -> Result<Self, MoneyError> {
        while digits >= DIGITS_END || (exponent < -(MAX_SCALE as i32) && digits > 0) {
            digits /= 10;
            exponent = exponent.saturating_add(1);
        }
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
    fn pack(mut digits: u64, mut scale: u32) -> Self {
        while scale > 0 && digits.is_multiple_of(10) {
            digits /= 10;
            scale -= 1;
        }
        Self(digits << SCALE_BITS | u64::from(scale))
    }

    /// Reads the usual price, a few digits and a point, without 128-bit arithmetic.
    fn short(text: &str) -> Option<Self> {
        if text.len() > 17 {
            return None;
        }
        let (mut digits, mut point) = (0u64, None);
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => digits = digits.wrapping_mul(10).wrapping_add(u64::from(byte & 15)),
                b'.' if point.is_none() => point = Some(at),
                _ => return None,
            }
        }
        (digits > 0).then(|| Self::pack(digits, point.map_or(0, |at| text.len() - at - 1) as u32))
    }

    fn digits(self) -> u64 {
        self.0 >> SCALE_BITS
    }

    fn scale(self) -> u32 {
        self.0 as u32 & MAX_SCALE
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

    /// The price raised by a share of itself.
    pub fn raised(self, by: Share) -> Result<Self, MoneyError> {
        self.scaled(Share::PARTS + by.0)
    }

    /// The price lowered by a share of itself.
    pub fn lowered(self, by: Share) -> Result<Self, MoneyError> {
        self.scaled(Share::PARTS - by.0)
    }

    fn scaled(self, parts: u64) -> Result<Self, MoneyError> {
        let digits = u128::from(self.digits()) * u128::from(parts);
        Self::new(Decimal { digits, exponent: -((self.scale() + Share::PARTS.ilog10()) as i32) })
    }

    /// What `base` is worth in the `quote` token, rounded down.
    pub fn value(self, base: Amount, quote: Token) -> Result<Amount, MoneyError> {
        let (above, below) = self.ratio(base.token(), quote);
        convert(base, above, below, quote)
    }

    /// How much of the `base` token `quote` buys, rounded down.
    pub fn quantity(self, quote: Amount, base: Token) -> Result<Amount, MoneyError> {
        let (above, below) = self.ratio(base, quote.token());
        convert(quote, below, above, base)
    }

    /// Quote units for each base unit, as a fraction.
    fn ratio(self, base: Token, quote: Token) -> (U256, U256) {
        let shift = i32::from(quote.decimals()) - i32::from(base.decimals()) - self.scale() as i32;
        let half = shift.unsigned_abs() / 2;
        let power = U256::from(10u128.pow(half)) * U256::from(10u128.pow(shift.unsigned_abs() - half));
        let digits = U256::from(self.digits());
        if shift >= 0 { (digits * power, U256::from(1)) } else { (digits, power) }
    }
}

fn convert(amount: Amount, above: U256, below: U256, into: Token) -> Result<Amount, MoneyError> {
    let units = u128::try_from(amount.units()).map_err(|_| MoneyError::NotANumber)?;
    let product = U256::from(units).checked_mul(above).ok_or(MoneyError::TooLarge)?;
    Amount::bounded(product / below, into)
}

impl FromStr for Price {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        if let Some(price) = Self::short(text) {
            return Ok(price);
        }
        match text.strip_prefix('-') {
            Some(size) => decimal::parse(size).and(Err(MoneyError::NotPositive)),
            None => Self::new(decimal::parse(text)?),
        }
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
