//! When a Golem dreams, what it makes of its dreams, and what it takes for one to be believed.
//!
//! A dream only ever proposes. Each hypothesis is then tested on data that came after it, at a bar that
//! [`Discovery`] sets so that few of those that pass are false, and only then does it reach the [`Playbook`].
//!
//! ```
//! use golem_dreams::Discovery;
//! use golem_oracle::GateSettings;
//!
//! let mut discovery = Discovery::default();
//! let [first, second] = [(); 2].map(|()| discovery.test(GateSettings::default()).threshold());
//! assert!(20.0 < first && first < second);
//! ```

mod conjecture;
mod discovery;
mod knobs;
mod playbook;
mod schedule;
mod skills;

pub use conjecture::{ConjectureOutcome, Conjectures, Omen};
pub use discovery::Discovery;
pub use knobs::{Knob, Tuning};
pub use playbook::{Play, Playbook};
pub use schedule::{Schedule, Trigger};
pub use skills::{Skill, Skills};
