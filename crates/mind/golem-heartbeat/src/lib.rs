//! The Golem's engine: a synchronous, deterministic state machine over any [`ActionDomain`].
//!
//! A host feeds [`Engine::step`] an [`Input`], and finds [`Effect`]s to perform and [`Event`]s to show in
//! its [`Outbox`]. The engine never waits, reads no clock and does no I/O, so the same inputs always give
//! the same decisions. The nine steps of a tick read top to bottom in `heartbeat.rs`.
//!
//! `examples/greenhouse` is a whole domain and host that have nothing to do with markets:
//!
//! ```text
//! cargo run -p golem-heartbeat --example greenhouse
//! ```

mod choice;
mod clock;
mod cortical;
mod digest;
mod domain;
mod engine;
mod evidence;
mod heartbeat;
mod heritage;
mod memory;
mod owner;
mod protocol;
mod record;
mod settings;
mod testament;
mod thanatopsis;

pub use clock::Periods;
pub use cortical::CorticalState;
pub use domain::{ActionDomain, MAX_RULES, RuleSpec, Stance};
pub use engine::Engine;
pub use evidence::RuleEvidence;
pub use heritage::Heritage;
pub use protocol::{Command, Effect, EffectId, Event, Input, Outbox};
pub use record::{
    DecisionCycleRecord, HeldBack, Hold, Recall, Refusal, RuleOutcome, Source, Verdict, Verification,
};
pub use settings::{Faculties, Settings};
