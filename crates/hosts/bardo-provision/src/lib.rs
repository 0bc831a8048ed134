//! The eight steps from a manifest to a living Golem.
//!
//! A [`Provisioner`] does the steps: Bardo Compute for a hosted Golem, or the owner's own machine. The [`Pipeline`] fixes
//! their order, stores each result in a [`Session`], and decides when to try again. It never waits: it halts, and is
//! resumed from the stored session, by this process or another.
//!
//! The machine comes before the wallet, since a Golem's key is made inside its machine. The identity comes last,
//! since the Golem registers itself.

mod pipeline;
mod session;

pub use pipeline::{Halt, Pipeline, Provisioner, StepAttempt, StepError, stage};
pub use session::{ProvisionEvent, Session, StepOutcome};
