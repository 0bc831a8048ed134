//! A Golem's main pool and its tokens. The Golem follows this pool's price, and puts its liquidity there.

use alloy_primitives::Address;
use alloy_primitives::aliases::U160;
use golem_core::{Price, Share, Token};
use golem_evm::abi::Erc20;
use golem_evm::{AddressBook, BlockHeader, ChainError, ReadBatch, Rpc, ether, usdc};
use golem_portfolio::Market;

use crate::extra_token::ExtraToken;
use crate::uniswap::pool::Pool;
use crate::uniswap::route::Route;

/// Uniswap's ETH/USDC pool of one fee tier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Venue {
    /// The chain's contracts.
    pub book: AddressBook,
    /// The pool's fee, in millionths.
    pub fee: u32,
    /// Whether it is V4's pool of native ether, and not V3's of WETH.
    pub is_v4: bool,
    /// Whether a swap may go through other pools, when they pay more.
    pub routes: bool,
    /// Wrapped ether, under the name that the strategy gives it.
    pub base: Token,
    /// USDC.
    pub quote: Token,
}

impl Venue {
    /// The fee of the deepest pool, in millionths.
    pub const USUAL_FEE: u32 = 500;

    /// The pool whose fee is this many millionths.
    pub fn new(book: AddressBook, fee: u32) -> Self {
        Self { book, fee, is_v4: false, routes: true, base: ether(0).token(), quote: usdc(0).token() }
    }

    /// The same pool, with its tokens named as a strategy names them.
    pub fn for_market(self, market: Market) -> Result<Self, ChainError> {
        if !["ETH", "WETH"].contains(&market.base.symbol()) || market.quote != self.quote {
            return Err(ChainError::Input(format!(
                "the strategy's market is {market}, and on a chain the first market must be ETH/USDC"
            )));
        }
        Ok(Self { base: market.base, ..self })
    }

    /// The pool's contract. All V4 pools live in the PoolManager.
    pub fn pool(&self) -> Address {
        self.main_pool().address(&self.book)
    }

    /// The main pool, in the direction of selling the base token.
    pub(crate) fn main_pool(&self) -> Pool {
        Pool { is_v4: self.is_v4, fee: self.fee, tokens: [self.book.weth, self.book.usdc] }
    }

    /// Whether the base token is the pool's token 0.
    pub fn is_base_first(&self) -> bool {
        self.main_pool().is_zero_for_one(&self.book)
    }

    /// The route through the main pool alone.
    pub fn direct(&self) -> Route {
        Route { is_v4: self.is_v4, fee: self.fee, hop: None }
    }

    pub(crate) fn describe(&self) -> String {
        format!("ETH/USDC pool of {}", self.direct())
    }

    /// Fails unless the chain has each of a strategy's other tokens, with its feeds.
    pub fn check_lists(&self, others: &[ExtraToken]) -> Result<(), ChainError> {
        let is_lacking = |other: &&ExtraToken| {
            self.book.listing(other.token.symbol()).is_none()
                || (other.is_refuge && self.book.usdc_feed.is_zero())
        };
        let Some(other) = others.iter().find(is_lacking) else { return Ok(()) };
        let known = Vec::from_iter(
            AddressBook::LISTED.into_iter().filter(|symbol| self.book.listing(symbol).is_some()),
        );
        Err(ChainError::Input(format!(
            "the strategy holds {}, which has no address and feed on this chain; those that do: {}",
            other.token,
            if known.is_empty() { "none".into() } else { known.join(", ") }
        )))
    }

    /// The pool's share of what is paid in.
    pub fn fee_share(&self) -> Share {
        Share::nearest(f64::from(self.fee) / 1e6)
    }

    /// A token's contract.
    ///
    /// # Panics
    ///
    /// If it is not listed, nor one of the pool's down to its decimals.
    pub fn address(&self, token: Token) -> Address {
        match token {
            _ if token == self.base => self.book.weth,
            _ if token == self.quote => self.book.usdc,
            _ => {
                self.book
                    .listing(token.symbol())
                    .unwrap_or_else(|| panic!("{token:?} is not traded here"))
                    .token
            }
        }
    }

    /// The token that `paid` buys.
    pub(crate) fn other(&self, paid: Token) -> Token {
        if paid == self.base { self.quote } else { self.base }
    }

    pub(crate) fn price(&self, sqrt_price: U160) -> Option<Price> {
        let ratio = (f64::from(sqrt_price) / 2f64.powi(96)).powi(2);
        let ratio = if self.is_base_first() { ratio } else { 1.0 / ratio };
        Price::nearest(ratio * 10f64.powi(i32::from(self.base.decimals() - self.quote.decimals())), 9).ok()
    }

    /// Checks that the main pool exists, and that each token has the decimals that Bardo expects.
    pub fn check(&self, rpc: &Rpc, block: &BlockHeader, others: &[ExtraToken]) -> Result<(), ChainError> {
        self.check_lists(others)?;
        for token in [self.base, self.quote].into_iter().chain(others.iter().map(|other| other.token)) {
            let (address, wanted) = (self.address(token), token.decimals());
            let found = rpc.call(address, &Erc20::decimalsCall {}, block)?;
            if found != wanted {
                return Err(ChainError::Input(format!(
                    "the token at {address} has {found} decimals, and {token} has {wanted}"
                )));
            }
        }
        let mut batch = ReadBatch::default();
        let pool = self.main_pool().add_reads(&self.book, &mut batch);
        match pool.read(&batch.run(&self.book, rpc, block)?).is_none() {
            true => Err(ChainError::Input(
                "this chain has no pool with that fee; check chain.pool_fee_bps and chain.uniswap".into(),
            )),
            false => Ok(()),
        }
    }
}
