//! The messages of Styx, their signatures, and the socket that carries them.
//!
//! An owner signs a [`Pass`] for a Golem's key, that key seals each [`Envelope`], and the owner signs each [`OwnerCommand`]. A
//! Golem checks all three itself. So a relay can read, delay or drop what passes through it, and can forge none of it.
//! An owner may be a contract, whose signatures are checked on the chain.
//!
//! ```
//! use golem_evm::{AddressBook, LocalKey, Registries};
//! use styx_protocol::{OwnerSignatures, Pass};
//!
//! let (owner, key, now) = (LocalKey::random(), LocalKey::random(), "2026-01-01".parse()?);
//! let registries = Registries::new(&AddressBook::of(8453).unwrap());
//! let mut pass = Pass::sign(&owner, key.address(), None, registries, (now, "2027-01-01".parse()?));
//! assert!(pass.verify(now, &OwnerSignatures::default()).is_ok());
//! pass.key = owner.address();
//! assert!(pass.verify(now, &OwnerSignatures::default()).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod command;
mod envelope;
mod frames;
mod owner_signatures;
mod pass;
mod socket;

pub use command::{Login, OwnerCommand};
pub use envelope::{Author, Envelope, SealedEnvelope};
pub use frames::{ClientFrame, Hello, MAX_FRAME, RelayFrame, VERSION, Welcome};
pub use owner_signatures::OwnerSignatures;
pub use pass::Pass;
pub use socket::{RelaySocket, origin_of};

/// The path of a relay's WebSocket.
pub const SOCKET: &str = "/v1/styx/ws";
