//! The requests and responses of the routes that owners call on a Styx relay, shared by the server and its clients.
//! The frames that Golems exchange with a relay are in `styx-protocol`.
//!
//! Text that a client shows is [`Untrusted`](golem_core::Untrusted), since it comes from someone else's server.

mod golems;
mod knowledge;
mod terms;

pub use golems::{ForgottenGolems, RelayedGolem, RelayedGolems, RelayedReply, RelayedScene};
pub use knowledge::{
    FieldTrail, FieldTrails, ListingRequest, MarketListing, MarketListings, SearchFilter, SearchHit,
    SearchRequest, SearchResults, SharedSkill, SharedSkills, TrackRecord, WithdrawnListing,
};
pub use terms::{LetheTerms, RelayLimits, RelayTerms};
