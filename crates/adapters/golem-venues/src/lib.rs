//! The places where a Golem trades and gets its prices: [`uniswap`], [`aave`] and Chainlink's feeds.
//!
//! Each protocol has its own module. [`Venue`] joins them for one Golem: it quotes a swap to the unit, picks a route,
//! and reads a [`MarketSnapshot`]. This crate only reads and encodes: `golem-custody` builds the transactions.
//!
//! ```
//! use golem_evm::AddressBook;
//! use golem_venues::Venue;
//!
//! let venue = Venue::new(AddressBook::of(8453).unwrap(), 500);
//! assert_eq!(venue.pool().to_string(), "0xd0b53D9277642d899DF5C87A3966A349A798F224");
//! ```

pub mod aave;
mod chainlink;
mod extra_token;
mod routing;
mod snapshot;
pub mod uniswap;
mod venue;

pub use chainlink::OraclePrice;
pub use extra_token::ExtraToken;
pub use snapshot::MarketSnapshot;
pub use venue::Venue;
