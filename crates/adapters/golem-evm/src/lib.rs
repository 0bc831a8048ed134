//! Plain access to an EVM chain: JSON-RPC, simulation, signers, USDC payments and ERC-8004 identities. It
//! knows nothing of trading, so payments and the services can use it alone.
//!
//! Every read names its block by hash, and a read that fails is an error and never a zero. Only running a
//! [`Call`] turns it into a [`Simulated`] one, and a [`Signer`] signs no other transaction. Nothing here keeps state between
//! runs or decides when to send.
//!
//! ```
//! use golem_evm::{AddressBook, Usdc};
//!
//! let base = AddressBook::of(8453).unwrap();
//! assert_eq!(Usdc::new(&base).name(), "USD Coin");
//! ```

#![allow(clippy::disallowed_methods, reason = "this is one of the two crates that may build a contract call")]

pub mod abi;
mod anchors;
mod book;
mod call;
mod clock;
mod counterfactual;
mod create2;
mod error;
mod fork;
mod identity;
mod landing;
mod masks;
mod mined;
mod multicall;
mod networks;
mod owner_signer;
mod payment;
mod private_file;
mod revert;
mod rpc;
mod sender;
mod signature;
mod signer;
mod simulated;
mod units;

pub use alloy_primitives::{Address, B256, Bytes, I256, U256};
pub use anchors::Anchor;
pub use book::{AddressBook, Listing, parse_address};
pub use call::Call;
pub use clock::{Clock, SystemClock};
pub use create2::Create2Contract;
pub use error::ChainError;
pub use fork::Fork;
pub use identity::{AgentProfile, Registries, Statement};
pub use landing::LandingWatch;
pub use masks::Masks;
pub use multicall::{ReadBatch, ReadHandle, ReadResults};
pub use networks::Network;
pub use owner_signer::{OwnerSigner, SendTx, Wallet};
pub use payment::{Authorization, SignedAuthorization, Usdc, UsdcTransfer};
pub use private_file::{unusable_file, write_private};
pub use revert::is_revert;
pub use rpc::client::Rpc;
pub use rpc::http::Http;
pub use rpc::probe::EndpointReport;
pub use rpc::read_ahead::RepeatedReads;
pub use rpc::transactions::SentTx;
pub use rpc::transport::{Transport, TransportError};
pub use rpc::types::{BlockHeader, EventLog, TxReceipt};
pub use sender::{PlannedTx, TxSender};
pub use signature::signer_of;
pub use signer::local::LocalKey;
pub use signer::policy::WalletOwner;
pub use signer::privy::Privy;
pub use signer::privy_wallet::{PrivyKey, PrivyWallet};
pub use signer::transaction::{Fees, SignedTx, Signer};
pub use simulated::Simulated;
pub use units::{ether, to_amount, to_timestamp, to_units, usdc};
