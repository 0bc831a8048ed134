//! Memory. A [`Grimoire`] keeps episodes, and the lessons that its Curator draws from what reality has graded.
//!
//! Nothing enters before it has resolved, and nothing dated later than the present is recalled. A lesson cites
//! episodes, is tested again on what follows, and leaves an antibody if it proves false. An [`Index`] searches any
//! set of entries.
//!
//! ```
//! use golem_core::Timestamp;
//! use golem_grimoire::{Entry, Grimoire, Index, Kind, Origin, Query};
//!
//! let (mut grimoire, now) = (Grimoire::default(), Timestamp::from_unix(0));
//! grimoire.admit(Entry::new(Kind::Episode, Origin::Owner, "Fees doubled on Sunday.", now))?;
//! let mut query = Query::at(now);
//! query.words = "fee";
//! assert_eq!(Index::new(grimoire.entries()).search(&query, 1).len(), 1);
//! # Ok::<(), golem_grimoire::Rejection>(())
//! ```

mod archive;
mod curator;
mod embedding;
mod entry;
mod grimoire;
mod index;
mod ledger;
mod legacy;
mod lessons;
mod replay;
mod words;

pub use archive::{Archive, Imported};
pub use curator::{CURATE_EVERY, Change};
pub use embedding::Embedding;
pub use entry::{
    Course, Entry, EntryId, EntryLink, Kind, LessonClaim, LessonStatus, Origin, Relation, Subject,
};
pub use grimoire::{Grimoire, Rejection};
pub use index::{Hit, Index, Query};
pub use ledger::Lesson;
pub use words::has_address;
