//! An EVM chain, as a Golem and its owner use it: reading, simulating, custody and signing.
//!
//! Every read names its block by hash, and a read that fails is an error and never a zero. Authority flows one
//! way: a swap's [`Call`] needs the engine's permit, only a [`Fork`] turns a call into a [`Simulated`] one, and
//! a [`Signer`] signs nothing else. Nothing here keeps state between runs or decides when to send.
//!
//! ```
//! use golem_chain::{AddressBook, Venue};
//!
//! let venue = Venue::new(AddressBook::of(8453).unwrap(), 500);
//! assert_eq!(venue.pool().to_string(), "0xd0b53D9277642d899DF5C87A3966A349A798F224");
//! ```

mod abi;
mod account;
mod anchors;
mod annex;
mod book;
mod clock;
mod error;
mod events;
mod fork;
mod grant;
mod identity;
mod masks;
mod multicall;
mod owner;
mod payment;
mod pool;
mod registry;
mod revert;
mod route;
mod rpc;
mod signature;
mod signer;
mod snapshot;
mod vault;
mod venue;

pub use account::{Account, WalletTransfer};
pub use alloy_primitives::{Address, B256, Bytes, I256, U256};
pub use anchors::Anchor;
pub use annex::AnnexState;
pub use book::{AddressBook, Listing, parse_address};
pub use clock::{Clock, SystemClock};
pub use error::ChainError;
pub use events::{PoolCreated, PoolEvent, RateUpdate};
pub use fork::{Call, Fork, Simulated};
pub use grant::{Bounds, Grant, GrantKind, Offer};
pub use identity::AgentProfile;
pub use masks::Masks;
pub use owner::{PlannedTx, Sponsor, TxSender};
pub use payment::{Authorization, SignedAuthorization, Usdc, UsdcTransfer};
pub use registry::{Registries, Statement};
pub use route::Route;
pub use rpc::{BlockHeader, EventLog, Http, Rpc, Transport, TransportError, TxReceipt};
pub use signature::signer_of;
pub use signer::{Fees, LocalKey, Privy, PrivyKey, PrivyWallet, SignedTx, Signer, write_private};
pub use snapshot::{CageAllowance, Holdings, MarketSnapshot, OraclePrice, PurchaseNotice};
pub use vault::{Charter, Vault, VaultShares, VaultState};
pub use venue::{Venue, ether, usdc};
