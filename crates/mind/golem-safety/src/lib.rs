//! The owner's limits, and the permits that prove an action was checked against them.
//!
//! Hosts carry out only a [`Permit`], and only a [`Policy`] makes one. An action that reduces
//! risk is always permitted: limits trip in a crash, just when an exit matters.
//!
//! ```
//! use golem_core::{Amount, Timestamp, Token};
//! use golem_safety::{Assess, Assessment, Limit, Limits, Policy, Risk};
//!
//! struct Buy(Amount);
//! impl Assess for Buy {
//!     fn assess(&self) -> Assessment {
//!         Assessment { risk: Risk::Opens, size: self.0, exposure_after: 0.1 }
//!     }
//! }
//!
//! let usdc = |text| Amount::parse(text, Token::new("USDC", 6).unwrap()).unwrap();
//! let mut limits = Limits::default();
//! limits.max_order = Some(usdc("100"));
//! let (mut policy, now) = (Policy::new(limits), Timestamp::from_unix(0));
//! assert!(policy.authorize(Buy(usdc("100")), now).is_ok());
//! assert_eq!(policy.authorize(Buy(usdc("101")), now).err(), Some(Limit::MaxOrder));
//! ```

mod limits;
mod loop_guard;
mod permit;
mod policy;

pub use limits::{Limit, Limits};
pub use loop_guard::LoopGuard;
pub use permit::{Assess, Assessment, Permit, Risk};
pub use policy::{Breach, Policy, Standing};
