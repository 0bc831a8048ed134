//! Meta Hermes, which answers an owner from the records of all their Golems and carries messages to them, and the
//! search of one Golem's memories.
//!
//! Records hold text from elsewhere. A model reads them only as quoted data, and a message that it drafts is sent
//! only if the owner agrees.

mod answer;
mod error;
mod memories;
mod records;

pub use answer::{OwnerAnswer, SentMessage, ask, check_question};
pub use error::AskError;
pub use memories::{embed_for_search, find_entry, import_memories, load_memories};
pub use records::{FleetGolem, FleetRecord, FleetRecords};
