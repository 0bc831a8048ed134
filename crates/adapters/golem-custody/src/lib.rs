//! Custody: what an owner has allowed a Golem's key to do, and the transactions that use or end that permission.
//!
//! An [`Offer`] becomes a [`Grant`] when its owner signs it. An [`Account`] joins a grant to a venue, and builds every
//! call that the key sends. A swap or a move needs the engine's permit. A [`Vault`] is a contract that holds several
//! depositors' tokens and acts as the owner.
//!
//! Under PolicyCage the tokens stay with the grant's *delegator*, and the contract enforces the grant's [`Bounds`]. The
//! delegator is the owner's [`TradingAccount`], which needs no signature, or else the owner's own smart account. A
//! *float* is capital that has been moved into the key's own wallet, where only the Golem holds itself to them.
//!
//! ```
//! use golem_custody::Bounds;
//! use golem_evm::usdc;
//!
//! let bounds = Bounds::new(usdc(1_000_000_000));
//! assert_eq!(bounds.loss, usdc(10_000_000));
//! ```

#![allow(clippy::disallowed_methods, reason = "this is one of the two crates that may build a contract call")]

mod abi;
mod account;
mod contracts;
mod grant;
mod history;
mod trading_account;
mod tx_watch;
mod vault;
mod withdrawal;

pub use account::annex::AnnexState;
pub use account::count::TokenCount;
pub use account::exit::ExitPlan;
pub use account::holdings::{CageAllowance, Holdings, PurchaseNotice};
pub use account::returns::Sponsor;
pub use account::sale::Sale;
pub use account::wallet::Account;
pub use contracts::{account_address, account_factory};
pub use grant::bounds::Bounds;
pub use grant::gas::GasBudget;
pub use grant::offer::Offer;
pub use grant::signed::{Grant, GrantKind};
pub use history::claim::Claim;
pub use history::search::HistorySearch;
pub use history::steps::{HandTransfer, Step};
pub use history::tag::{TxKind, TxTag};
pub use history::wallet_tx::{Actor, WalletTx};
pub use trading_account::TradingAccount;
pub use tx_watch::TxWatch;
pub use vault::{Charter, Vault, VaultShares, VaultState};
pub use withdrawal::Withdrawal;
