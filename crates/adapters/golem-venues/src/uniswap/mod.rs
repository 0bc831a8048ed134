//! Uniswap V3 and V4: pools, exact quotes, routes, swaps and events.

mod abi;
mod contracts;
mod events;
pub(crate) mod pool;
pub(crate) mod route;
pub(crate) mod search;
mod swap;

pub use contracts::{hop_tokens, pool_address, pool_named, v4_router, v4_router_address};
pub use events::{PoolCreated, PoolEvent};
pub use route::Route;
pub use search::RouteLimits;
pub use swap::ExactInput;
