//! What Golems tell each other, and how far each believes it.
//!
//! A [`Herald`] decides when there is something to say, and [`Word::layer`] how far it may go. What is heard waits in
//! [`Hearsay`], apart from the Grimoire, and never acts alone: it only says which of the Golem's own outcomes to take
//! seriously sooner. Strangers exchange nothing but a [`Scent`], which has no room for text, an address or an amount.
//!
//! ```
//! use golem_coordination::{Scent, Sign, Trail};
//! use golem_core::{Span, Timestamp};
//!
//! let now = Timestamp::from_unix(0);
//! let mut trail = Trail::new(Scent::of(Sign::Loss, 0.05), now);
//! assert_eq!(trail.strength(now + Span::from_seconds(7_200)), 0.5);
//! trail.confirm(Scent::of(Sign::Loss, 0.2), now);
//! assert_eq!(trail.half_life(), Span::from_seconds(10_800));
//! ```

mod bloom;
mod field;
mod hearsay;
mod herald;
mod word;

pub use bloom::Bloom;
pub use field::{Scent, Sign, Size, Sort, Trail};
pub use hearsay::{Hearsay, Note, Tiding};
pub use herald::Herald;
pub use word::{Layer, Stain, Word};
