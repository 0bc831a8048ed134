//! The error of all that reads or computes an amount or a price.

/// Why a number cannot stand for money.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MoneyError {
    /// The text is not an unsigned decimal.
    #[error("is not a number of zero or more")]
    NotANumber,
    /// The value is past what the books can hold.
    #[error("is too large")]
    TooLarge,
    /// The value is finer than the token's smallest unit.
    #[error("has more than the token's {0} decimals")]
    TooPrecise(u8),
    /// A price is zero, or too small to tell from zero.
    #[error("is not above zero")]
    NotPositive,
    /// The symbol or the decimals are out of range.
    #[error("is not a token: a symbol is 1 to 14 letters, digits, dots or underscores")]
    BadToken,
}
