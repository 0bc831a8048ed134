//! Changing a strategy's text: having a language model draft rules from its prose, and setting one of its values.
//!
//! A model supplies only rules. It has no say in the market, the capital or a limit, and its draft must pass the
//! checks that a person's rules do. The owner's prose and comments are kept.

mod document;
mod draft;
mod error;

pub use document::with_setting;
pub use draft::{DraftedStrategy, RuleDrafter};
pub use error::CompileError;
