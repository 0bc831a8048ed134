//! What every part of Bardo shares: money, time, seeded randomness, untrusted text, and the
//! [`PredictionDomain`] trait through which a Golem meets a world.
//!
//! Money is an integer with its token, and every conversion rounds down. Nothing here reads a clock, a
//! file or the system's randomness.
//!
//! ```
//! use golem_core::{Amount, Price, Token};
//!
//! let (eth, usdc) = (Token::new("ETH", 18)?, Token::new("USDC", 6)?);
//! let price: Price = "2500.50".parse()?;
//! let worth = price.value(Amount::parse("0.4", eth)?, usdc)?;
//! assert_eq!(worth.to_string(), "1000.2");
//! # Ok::<(), golem_core::MoneyError>(())
//! ```

mod decimal;
mod domain;
pub mod format;
mod money;
mod money_error;
mod price;
mod random;
mod secret;
mod situation;
pub mod text;
mod time;

pub use domain::{Category, Draft, Item, PredictionDomain};
pub use money::{Amount, Share, Token};
pub use money_error::MoneyError;
pub use price::Price;
pub use random::Rng;
pub use secret::Secret;
pub use situation::{Feature, Pad, Signs, Situation};
pub use text::Untrusted;
pub use time::{Span, TimeError, Timestamp};
