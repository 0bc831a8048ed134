//! Why a Golem dies, what it may do as it weakens, and what it leaves behind.
//!
//! A [`Life`] runs three clocks. Their product is its vitality, which sets its [`Phase`]; any clock at
//! zero, or the Hayflick limit, ends it. No phase ever forbids reducing risk.
//!
//! ```
//! use golem_core::{Amount, Span, Timestamp, Token};
//! use golem_mortality::{Cause, Life, LifeSettings};
//!
//! let usdc = Token::new("USDC", 6)?;
//! let mut settings = LifeSettings::new(Amount::parse("1", usdc)?);
//! settings.hosting = Amount::parse("0.05", usdc)?;
//! let born = Timestamp::from_unix(1_700_000_000);
//! let mut life = Life::new(&settings, 7, 0, born);
//! assert_eq!(life.live_until(born + Span::DAY).to_string(), "1.2");
//! assert_eq!(life.cause_of_death(), Some(Cause::Economic));
//! # Ok::<(), golem_core::MoneyError>(())
//! ```

mod fitness;
mod legacy;
mod life;
mod phase;

pub use fitness::WorstFitness;
pub use legacy::{DeathStage, Findings, INHERITANCE, Testament};
pub use life::{Cause, Life, LifeSettings, OnDeath, Vitality};
pub use phase::{Liberty, Phase};
