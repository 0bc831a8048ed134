//! Everything about asking a language model that needs no network: when to ask and which model, what may be spent,
//! what it is shown, what it may do, and what counts as an answer.
//!
//! A model's text is untrusted. It can name no token, amount or address, and what it proposes is graded before it
//! is acted on.
//!
//! ```
//! use golem_context::{Permission, Roster};
//!
//! let roster = Roster::load("trader", |_| Ok(None))?;
//! assert!(roster.lead().may(Permission::Trading));
//! let helper = roster.delegate(roster.lead(), "researcher").expect("a trader has one");
//! assert!(!helper.may(Permission::Trading));
//! # Ok::<(), String>(())
//! ```

mod advice;
mod archetype;
mod budget;
mod prompt;
mod request;
mod roster;
mod router;
mod steer;
mod workspace;

pub use advice::Advice;
pub use archetype::{Archetype, Permission, Profile};
pub use budget::{DailyBudget, Reservation};
pub use prompt::{ModelReply, Prices, Prompt, ToolCall, ToolSpec, Turn, Usage, json_in, object};
pub use request::{Model, ModelRequest, ModelRequestId, ModelResponse, ModelSetup, ModelTerms, Task};
pub use roster::Roster;
pub use router::{ModelTier, Router};
pub use steer::{Severity, Steer};
pub use workspace::{Section, Shares, Workspace, clipped, quoted};
