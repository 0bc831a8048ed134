//! Tokens, amounts of them, and exact shares of amounts.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

use ruint::aliases::U256;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::decimal::{self, Decimal, POW10};
use crate::money_error::MoneyError;

/// A kind of money: a symbol, and the number of decimals in a whole one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Token {
    symbol: [u8; 14],
    length: u8,
    decimals: u8,
}

impl Token {
    /// A token with at most 24 decimals.
    pub fn new(symbol: &str, decimals: u8) -> Result<Self, MoneyError> {
        let plain = symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
        let mut bytes = [0; 14];
        if !plain || symbol.is_empty() || symbol.len() > bytes.len() || decimals > 24 {
            return Err(MoneyError::BadToken);
        }
        bytes[..symbol.len()].copy_from_slice(symbol.as_bytes());
        Ok(Self { symbol: bytes, length: symbol.len() as u8, decimals })
    }

    /// The symbol, which is always plain ASCII.
    pub fn symbol(&self) -> &str {
        std::str::from_utf8(&self.symbol[..usize::from(self.length)]).expect("symbols are ASCII")
    }

    /// The number of decimals in a whole token.
    pub fn decimals(self) -> u8 {
        self.decimals
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.symbol())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}/{}", self.decimals)
    }
}

impl Serialize for Token {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.symbol(), self.decimals).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Token {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (symbol, decimals): (String, u8) = Deserialize::deserialize(deserializer)?;
        Self::new(&symbol, decimals).map_err(de::Error::custom)
    }
}

/// A whole number of a token's smallest units. It prints, and appears in JSON, as an exact decimal string.
/// Binary formats keep its token too, and only they can be read back.
///
/// Adding, subtracting or comparing amounts of different tokens is a bug, and panics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Amount {
    units: i128,
    token: Token,
}

/// Apart, or the compiler would do both conversions and choose one.
#[inline(never)]
fn wide(units: i128) -> f64 {
    units as f64
}

impl Amount {
    /// The most units that parsing or conversion yields, which leaves room to add many amounts up.
    pub const MAX_UNITS: i128 = 10i128.pow(34);

    /// This many of the token's smallest units.
    pub fn from_units(units: i128, token: Token) -> Self {
        Self { units, token }
    }

    /// None of the token.
    pub fn zero(token: Token) -> Self {
        Self { units: 0, token }
    }

    /// Reads whole tokens, such as `"12.5"`, exactly.
    pub fn parse(text: &str, token: Token) -> Result<Self, MoneyError> {
        let Decimal { digits, exponent } = decimal::parse(text)?;
        let shift = exponent.saturating_add(token.decimals.into());
        let factor = 10u128.checked_pow(shift.unsigned_abs());
        let units = match factor {
            _ if digits == 0 => 0,
            _ if shift >= 0 => factor.and_then(|f| digits.checked_mul(f)).ok_or(MoneyError::TooLarge)?,
            Some(factor) if digits.is_multiple_of(factor) => digits / factor,
            _ => return Err(MoneyError::TooPrecise(token.decimals)),
        };
        Self::bounded(U256::from(units), token)
    }

    /// The nearest amount to a computed number of whole tokens, held between zero and the largest amount.
    pub fn nearest(whole: f64, token: Token) -> Self {
        let units = (whole * POW10[usize::from(token.decimals)]).round() as i128;
        Self { units: units.clamp(0, Self::MAX_UNITS), token }
    }

    pub(crate) fn bounded(units: U256, token: Token) -> Result<Self, MoneyError> {
        match i128::try_from(units) {
            Ok(units) if units <= Self::MAX_UNITS => Ok(Self { units, token }),
            _ => Err(MoneyError::TooLarge),
        }
    }

    /// The count of smallest units.
    pub fn units(self) -> i128 {
        self.units
    }

    /// What this is an amount of.
    pub fn token(self) -> Token {
        self.token
    }

    /// Whether this is more than nothing.
    pub fn is_positive(self) -> bool {
        self.units > 0
    }

    /// The same amount without its sign.
    pub fn abs(self) -> Self {
        Self { units: self.units.strict_abs(), ..self }
    }

    /// Whole tokens, for statistics and display.
    pub fn to_f64(self) -> f64 {
        // The same value either way, and the narrow conversion is many times as quick.
        i64::try_from(self.units).map_or_else(|_| wide(self.units), |units| units as f64)
            / POW10[usize::from(self.token.decimals)]
    }

    /// The smaller of two amounts of one token.
    pub fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    /// `self * numerator / denominator`, rounded toward zero.
    pub fn scale(self, numerator: u64, denominator: u64) -> Self {
        self.times(numerator.into(), denominator.into())
    }

    /// The share of this that `part` is of `whole`, whatever their signs, rounded toward zero. `whole` must not be zero.
    pub fn prorate(self, part: Self, whole: Self) -> Self {
        self.times(part.units.unsigned_abs(), part.units_of(whole).unsigned_abs())
    }

    fn times(self, numerator: u128, denominator: u128) -> Self {
        let units = self.units.unsigned_abs();
        let size = match units.checked_mul(numerator) {
            Some(product) => U256::from(product / denominator),
            None => U256::from(units) * U256::from(numerator) / U256::from(denominator),
        };
        let size = i128::try_from(size).expect("a scaled amount fits the books");
        Self { units: size * self.units.signum(), ..self }
    }

    /// This share of the amount, rounded toward zero.
    pub fn share(self, share: Share) -> Self {
        self.scale(share.0, Share::PARTS)
    }

    fn units_of(self, other: Self) -> i128 {
        assert!(self.token == other.token, "mixed {:?} with {:?}", self.token, other.token);
        other.units
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { units: self.units.strict_add(self.units_of(other)), ..self }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { units: self.units.strict_sub(self.units_of(other)), ..self }
    }
}

impl Neg for Amount {
    type Output = Self;

    fn neg(self) -> Self {
        Self { units: self.units.strict_neg(), ..self }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.units.cmp(&self.units_of(*other)))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.units < 0 {
            f.write_str("-")?;
        }
        decimal::write(f, self.units.unsigned_abs(), self.token.decimals.into())
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} {}", self.token)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            (self.units, self.token).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(deserializer).map(|(units, token)| Self { units, token })
    }
}

/// A part of a whole, from 0 to 1, held exactly in trillionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Share(pub(crate) u64);

impl Share {
    pub(crate) const PARTS: u64 = 1_000_000_000_000;

    /// The nearest share to a ratio, held between 0 and 1.
    pub fn nearest(ratio: f64) -> Self {
        Self(((ratio * Self::PARTS as f64).round() as u64).min(Self::PARTS))
    }

    /// What is left of the whole.
    pub fn rest(self) -> Self {
        Self(Self::PARTS - self.0)
    }

    /// The share as a ratio.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / Self::PARTS as f64
    }
}
