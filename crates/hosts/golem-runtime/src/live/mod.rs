//! A Golem on a chain. Each round reads one block, brings the books up to it, ticks if a bar has closed, and
//! sends at most one transaction. A round can fail or be cut off anywhere: the next starts from the journal.
//!
//! | File | Job |
//! |---|---|
//! | `market`, `rounds`, `pace`, `bars` | The feed: when to look at the chain, and the bars that it makes |
//! | `prices`, `exits`, `exit_cost` | Acting on exits between ticks, and saying when one cannot be priced, sent or afforded |
//! | `paper` | The executor without a key |
//! | `executor` | The executor with a key. The files below are its methods |
//! | `catch_up`, `settling`, `reconcile`, `reconciler`, `findings` | Booking what the chain shows |
//! | `sharing`, `writer`, `used_key` | Others who use its wallet or its key |
//! | `readiness`, `gas`, `grant_end` | Keeping the key and the grant able to get out |
//! | `withdrawals` | Giving up orders that are no longer wanted |
//! | `orders`, `positions`, `chores`, `guards`, `draft` | Choosing and simulating the next transaction |
//! | `birth`, `doctor`, `endpoints`, `exit_check` | Checking beforehand that it can trade and get out |
//! | `sending` | Signing, journalling and broadcasting it |

mod bars;
mod birth;
mod catch_up;
mod chores;
mod doctor;
mod draft;
mod endpoints;
mod executor;
mod exit_check;
mod exit_cost;
mod exits;
mod findings;
mod gas;
mod grant_end;
mod guards;
mod health;
mod market;
mod orders;
mod pace;
mod paper;
mod positions;
mod prices;
mod readiness;
mod reading;
mod reconcile;
mod reconciler;
mod rounds;
mod sending;
mod settings;
mod settling;
mod sharing;
mod used_key;
mod withdrawals;
mod writer;

pub use health::{Finding, Health};
pub(crate) use market::ChainMarket;
pub use settings::{Chain, Custody};
