//! What an owner signs and sends: grants and their revocation, a vault's manager, death masks, and passes for Styx.
//!
//! Nothing is signed or sent before the [`User`](bardo_user::User) has been shown it and has agreed. Without the
//! owner's key, an action returns the transactions for their own wallet to send.

mod context;
mod draft;
mod ending;
mod error;
mod ether;
mod exit;
mod fund;
mod golem_key;
mod hosted;
mod masks;
mod pass;
mod plain;
mod revoke;
mod sign;
mod terms;
mod transactions;
mod trial;
mod vault;
mod wallet;
mod withdraw;

pub use context::{GrantContext, GrantSummary};
pub use error::OwnerError;
pub use ether::describe_lack_of_ether;
pub use exit::{Exit, ExitOutcome, exit};
pub use fund::{FundRequest, Funded, GasTarget, fund, plan_funding};
pub use hosted::HostedKeys;
pub use masks::{MaskToMint, MintedLine, MintedMask, mint_masks};
pub use pass::{join_hosted, join_own};
pub use plain::GrantProgress;
pub use revoke::{KeyBalances, Reclaimed, Revocation, RevokeOptions, reclaim, revoke, veto};
pub use sign::{IssuedGrant, PendingGrant};
pub use terms::{CageLimits, GrantTerms};
pub use transactions::{Delivery, OwnerWallet, SentTransaction, UnsentTransactions};
pub use trial::{GrantTrial, SpareCash};
pub use vault::{appoint_manager, create_vault, curated_vault, describe_charter};
pub use wallet::WalletStep;
pub use withdraw::{WithdrawOptions, Withdrawn, withdraw};
