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

mod actions;
mod between_ticks;
mod choice;
mod chronicle;
mod clock;
mod coordination;
mod cortical;
mod counsel;
mod digest;
mod domain;
mod dreaming;
mod durable;
mod engine;
mod episode;
mod evidence;
mod experience;
mod gating;
mod heartbeat;
mod heritage;
mod holds;
mod mind;
mod owner;
mod passing;
mod protocol;
mod record;
mod script;
mod settings;
mod testament;
mod thanatopsis;

pub use clock::Periods;
pub use coordination::Kinship;
pub use cortical::CorticalState;
pub use counsel::ModelRecord;
pub use domain::{ActionDomain, Briefing, MAX_RULES, RuleSpec, Scenario, Stance};
pub use dreaming::{Dream, Threat};
pub use durable::Durable;
pub use engine::Engine;
pub use evidence::RuleEvidence;
pub use heritage::Heritage;
pub use mind::{Mind, ModelStanding};
pub use protocol::{Command, Effect, EffectId, Event, Input, Outbox};
pub use record::{
    DecisionCycleRecord, HeldBack, Hold, Recall, Refusal, RuleOutcome, RuleOutcomes, Source, Verdict,
    Verification,
};
pub use script::{RecordedAction, Script};
pub use settings::{Faculties, MindSettings, Settings};
