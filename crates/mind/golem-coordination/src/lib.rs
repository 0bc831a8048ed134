//! What Golems tell each other, and how far each believes it.
//!
//! A [`PublishThrottle`] decides when there is something to say, and [`PeerMessage::layer`] how far it may go. What is heard waits in
//! [`Quarantine`], apart from the Grimoire, and never acts alone: it only says which of the Golem's own outcomes to take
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
mod message;
mod quarantine;
mod throttle;

pub use bloom::Bloom;
pub use field::{Scent, Sign, Size, Sort, Trail};
pub use message::{Layer, PeerMessage, Stain};
pub use quarantine::{InboundMessage, Note, Quarantine};
pub use throttle::PublishThrottle;
