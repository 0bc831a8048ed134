//! Affect. A [`Daimon`] appraises each tick as a [`Pad`](golem_core::Pad) feeling, and keeps it in three layers:
//! emotion, mood and personality. All that it can do to an action is to counsel against new risk.
//!
//! ```
//! use golem_daimon::{Appraisal, Daimon, Unease};
//!
//! let (mut daimon, situation) = (Daimon::default(), Default::default());
//! let tick = |equity, surprise| Appraisal { equity, surprise, situation, thwarted: false, vitality: 1.0 };
//! daimon.appraise(&tick(100.0, 0.5));
//! assert_eq!(daimon.unease(&situation), None);
//! daimon.appraise(&tick(90.0, 4.0));
//! assert_eq!(daimon.unease(&situation), Some(Unease::Shaken));
//! ```

mod daimon;
mod emotion;
mod somatic;

pub use daimon::{Affect, Appraisal, Daimon, Unease};
pub use emotion::Emotion;
pub use somatic::Landscape;
