//! Trading as a Golem's domain: the owner's `STRATEGY.md`, exact books, swaps, liquidity and loans.
//!
//! A [`Strategy`] is read from text, and [`Trading`] runs it under the engine. The books hold integers, and
//! a position is never short.
//!
//! ```
//! use golem_defi::{Strategy, Template};
//!
//! let strategy = Strategy::parse("STRATEGY.md", Template::Trend.text(), &[])?;
//! assert_eq!(strategy.market().to_string(), "ETH/USDC");
//! assert!(strategy.warnings().is_empty());
//! # Ok::<(), golem_defi::Diagnostic>(())
//! ```

mod books;
mod expr;
mod lending;
mod liquidity;
mod market;
mod order;
mod others;
mod planner;
mod positions;
mod strategy;
mod swap;
mod trading;

pub use books::{Books, Gains};
pub use lending::Lending;
pub use liquidity::{Pool, Position, Range};
pub use market::{HostingTier, Market};
pub use order::{Move, MoveKind, Order, Receipt, Step};
pub use others::{Other, Stake};
pub use strategy::{Diagnostic, Override, Param, ParamValue, Rule, Strategy, Template};
pub use swap::{Costs, Fill, Side, Swap};
pub use trading::{Adjustment, Candles, Notes, Revision, Trading};
