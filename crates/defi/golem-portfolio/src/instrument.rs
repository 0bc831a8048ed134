//! What can be traded: assets, the markets between them, and a strategy's instruments.

use std::fmt;

use golem_core::{MoneyError, Token};
use serde::{Deserialize, Serialize};

const DOLLARS: [&str; 8] = ["USDC", "USDT", "USD", "USDBC", "DAI", "USDS", "BUSD", "FDUSD"];

/// The token with this symbol. One that is not listed has 18 decimals, as most ERC-20 tokens do.
pub fn token_named(symbol: &str) -> Result<Token, MoneyError> {
    let symbol = symbol.trim().to_ascii_uppercase();
    let decimals = match symbol.as_str() {
        "USDC" | "USDT" | "USD" | "USDBC" | "EURC" | "EUR" => 6,
        "BTC" | "WBTC" | "CBBTC" => 8,
        "SOL" => 9,
        _ => 18,
    };
    Token::new(&symbol, decimals)
}

/// The contract that a symbol stands for. Anyone can issue a token called USDC, so a Golem on a chain records
/// its assets, and refuses settings that would give one of its symbols another contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asset {
    /// Its symbol and decimals. No two assets of one portfolio share a symbol, so amounts carry only this.
    pub token: Token,
    /// The chain that it is on.
    pub chain_id: u64,
    /// Its contract there.
    pub address: [u8; 20],
}

/// A token to hold, and the token that it is priced in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Market {
    /// What is bought and sold.
    pub base: Token,
    /// What capital, costs and results are counted in.
    pub quote: Token,
}

impl Market {
    /// Reads one that is written like `ETH/USDC`.
    pub fn parse(text: &str) -> Option<Self> {
        let (base, quote) = text.split_once('/')?;
        let (base, quote) = (token_named(base).ok()?, token_named(quote).ok()?);
        (base != quote).then_some(Self { base, quote })
    }

    /// The one of its tokens with this symbol. A wrapped token counts as what it wraps.
    pub fn token_named(self, symbol: &str) -> Option<Token> {
        let symbol = symbol.trim().to_ascii_uppercase();
        let is_meant = |own: &Token| {
            [symbol.as_str(), symbol.trim_start_matches('W')].contains(&own.symbol())
                || own.symbol().strip_prefix('W') == Some(&symbol)
        };
        [self.base, self.quote].into_iter().find(is_meant)
    }

    /// Whether the quote token is worth a dollar, so that hosting can be priced in it.
    pub fn is_in_dollars(self) -> bool {
        DOLLARS.contains(&self.quote.symbol())
    }
}

impl fmt::Display for Market {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.base, self.quote)
    }
}

/// A market that a strategy may hold a position in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instrument {
    /// The pair.
    pub market: Market,
    /// Whether it is where cash goes when the quote token loses its peg. Holding it counts as no risk.
    pub is_refuge: bool,
}

impl Instrument {
    /// The most that one portfolio can have, its refuge among them.
    pub const MAX: usize = 200;

    /// An instrument that is held for profit.
    pub fn traded(market: Market) -> Self {
        Self { market, is_refuge: false }
    }

    /// The token that is bought and sold.
    pub fn base(self) -> Token {
        self.market.base
    }
}

/// An instrument's place in its strategy's list, which never changes once a Golem has begun.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct InstrumentId(pub usize);
