//! Where Uniswap's contracts are on a chain.

use alloy_primitives::Address;
use alloy_sol_types::SolValue;
use golem_core::Untrusted;
use golem_evm::{AddressBook, ChainError, Create2Contract, parse_address};

use crate::uniswap::pool::Pool;

/// Where the V3 pool of two tokens is, or would be. The fee is in millionths.
pub fn pool_address(book: &AddressBook, tokens: [Address; 2], fee: u32) -> Address {
    Pool { is_v4: false, fee, tokens }.address(book)
}

/// The Uniswap V3 pool with this address, or that of a pair such as `ETH/USDC` with this fee.
pub fn pool_named(book: &AddressBook, name: &str, fee: u32) -> Result<Address, ChainError> {
    match name.split_once('/') {
        Some((one, other)) => Ok(pool_address(book, [book.token(one)?, book.token(other)?], fee)),
        None => parse_address(name.trim()).map_err(|complaint| {
            ChainError::Input(format!(
                "`{}` is not a pair such as ETH/USDC, and {complaint}",
                Untrusted::excerpt(name)
            ))
        }),
    }
}

/// The tokens that a swap may pass through on its way.
pub fn hop_tokens(book: &AddressBook) -> Vec<Address> {
    let listed = book.listed.iter().map(|listing| listing.token);
    listed.chain([book.weth]).filter(|token| !token.is_zero()).collect()
}

/// Bardo's router for V4, or `None` on a chain without V4.
pub fn v4_router(book: &AddressBook) -> Option<Create2Contract> {
    let artifact = include_str!("../../../../../contracts/artifacts/V4Router.hex");
    let arguments = (book.pool_manager, book.weth).abi_encode();
    (!book.pool_manager.is_zero())
        .then(|| Create2Contract::new("a router for Uniswap V4", artifact, &arguments))
}

/// The address of [`v4_router`], or zero if there is none.
pub fn v4_router_address(book: &AddressBook) -> Address {
    v4_router(book).map_or(Address::ZERO, |router| router.address())
}
