//! The one pool that a Golem trades in, and its two tokens.

use alloy_primitives::aliases::{U24, U160};
use alloy_primitives::{Address, U256, keccak256};
use alloy_sol_types::SolValue;
use golem_core::{Amount, Price, Share, Token};
use golem_defi::Market;
use uniswap_v3_sdk::constants::POOL_INIT_CODE_HASH;

use crate::abi::Erc20;
use crate::{AddressBook, ChainError, Header, Rpc};

/// This many wei.
pub fn ether(wei: u128) -> Amount {
    amount(U256::from(wei), Token::new("ETH", 18).expect("it is a token"))
}

/// This many millionths of a USDC.
pub fn usdc(units: u128) -> Amount {
    amount(U256::from(units), Token::new("USDC", 6).expect("it is a token"))
}

/// An endless allowance is held to the most that the books can take.
pub(crate) fn amount(units: U256, token: Token) -> Amount {
    Amount::from_units(units.saturating_to::<i128>().min(Amount::MAX_UNITS), token)
}

pub(crate) fn units(amount: Amount) -> U256 {
    U256::from(amount.units().max(0))
}

/// Uniswap V3's WETH/USDC pool of one fee tier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Venue {
    /// The chain's contracts.
    pub book: AddressBook,
    /// The pool's fee, in millionths.
    pub fee: u32,
    pub(crate) base: Token,
    pub(crate) quote: Token,
}

impl Venue {
    /// The fee of the deepest pool, in millionths.
    pub const USUAL_FEE: u32 = 500;

    /// The pool whose fee is this many millionths.
    pub fn new(book: AddressBook, fee: u32) -> Self {
        Self { book, fee, base: ether(0).token(), quote: usdc(0).token() }
    }

    /// The same pool, with its tokens named as a strategy names them.
    pub fn for_market(self, market: Market) -> Result<Self, ChainError> {
        if !["ETH", "WETH"].contains(&market.base.symbol()) || market.quote != self.quote {
            return Err(ChainError::Input(format!(
                "the strategy's market is {market}, and on a chain Bardo trades only ETH/USDC"
            )));
        }
        Ok(Self { base: market.base, ..self })
    }

    /// The pool's address.
    pub fn pool(&self) -> Address {
        let AddressBook { usdc, weth, factory, .. } = self.book;
        factory.create2(
            keccak256((weth.min(usdc), weth.max(usdc), self.fee_tier()).abi_encode()),
            POOL_INIT_CODE_HASH,
        )
    }

    /// The pool's share of what is paid in.
    pub fn fee_share(&self) -> Share {
        Share::nearest(f64::from(self.fee) / 1e6)
    }

    pub(crate) fn fee_tier(&self) -> U24 {
        U24::saturating_from(self.fee)
    }

    /// A token's contract.
    ///
    /// # Panics
    ///
    /// If it is neither of the pool's, down to its decimals.
    pub(crate) fn address(&self, token: Token) -> Address {
        assert!(token == self.base || token == self.quote, "{token:?} is not traded here");
        if token == self.base { self.book.weth } else { self.book.usdc }
    }

    /// The token that `paid` buys.
    pub(crate) fn other(&self, paid: Token) -> Token {
        if paid == self.base { self.quote } else { self.base }
    }

    pub(crate) fn price(&self, sqrt_price: U160) -> Option<Price> {
        let ratio = (f64::from(sqrt_price) / 2f64.powi(96)).powi(2);
        let ratio = if self.book.weth < self.book.usdc { ratio } else { 1.0 / ratio };
        Price::nearest(ratio * 10f64.powi(i32::from(self.base.decimals() - self.quote.decimals())), 9).ok()
    }

    /// Checks that each token has the decimals that the books give it.
    pub fn check(&self, rpc: &Rpc, block: &Header) -> Result<(), ChainError> {
        for token in [self.base, self.quote] {
            let (address, wanted) = (self.address(token), token.decimals());
            let found = rpc.call(address, &Erc20::decimalsCall {}, block)?;
            if found != wanted {
                return Err(ChainError::Input(format!(
                    "the token at {address} has {found} decimals, and {token} has {wanted}"
                )));
            }
        }
        match rpc.code(self.pool(), block)?.is_empty() {
            true => Err(ChainError::Input(
                "this chain has no pool with that fee; check chain.pool_fee_bps".into(),
            )),
            false => Ok(()),
        }
    }
}
