//! Trading as a Golem's domain: the owner's `STRATEGY.md`, and the planner that turns its rules into orders.
//!
//! A [`Strategy`] is read from text, and [`Trading`] runs it under the engine. At each close, each instrument's
//! rules are read apart, and every order is sized beside those that are already open.
//!
//! ```
//! use golem_defi::{Strategy, Template};
//!
//! let strategy = Strategy::parse("STRATEGY.md", Template::Trend.text(), &[])?;
//! assert_eq!(strategy.market().to_string(), "ETH/USDC");
//! assert!(strategy.warnings().is_empty());
//! # Ok::<(), golem_defi::Diagnostic>(())
//! ```

mod expr;
mod hosting;
mod planner;
mod strategy;
mod trading;

// What the engine's events carry for this domain, so that an extension needs no other crate to read them.
pub use golem_portfolio::{Candles, Fill, Market, Move, MoveKind, Receipt, Side};
pub use hosting::HostingTier;
pub use planner::Order;
pub use strategy::{Diagnostic, Override, Param, ParamValue, Rule, Strategy, Template};
pub use trading::{
    Adjustment, Notes, PriceColumns, Refill, RestingExit, Revision, RuleColumns, TermColumn, Trading,
    UNKNOWN_SENDER,
};
