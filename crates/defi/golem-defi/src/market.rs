//! The pair that a strategy trades, the tokens that Bardo knows, and what hosting costs in them.

use std::fmt;

use golem_core::{Amount, MoneyError, Token};
use serde::{Deserialize, Serialize};

const DOLLARS: [&str; 8] = ["USDC", "USDT", "USD", "USDBC", "DAI", "USDS", "BUSD", "FDUSD"];

/// The token with this symbol. One that is not listed has 18 decimals, as most ERC-20 tokens do.
pub(crate) fn token(symbol: &str) -> Result<Token, MoneyError> {
    let symbol = symbol.trim().to_ascii_uppercase();
    let decimals = match symbol.as_str() {
        "USDC" | "USDT" | "USD" | "USDBC" | "EURC" | "EUR" => 6,
        "BTC" | "WBTC" | "CBBTC" => 8,
        "SOL" => 9,
        _ => 18,
    };
    Token::new(&symbol, decimals)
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
        let (base, quote) = (token(base).ok()?, token(quote).ok()?);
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

/// A size of hosted machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostingTier {
    name: &'static str,
    micro_dollars: u64,
}

impl HostingTier {
    /// Every tier, cheapest first.
    pub const ALL: [Self; 4] = [
        Self { name: "micro", micro_dollars: 25_000 },
        Self { name: "small", micro_dollars: 50_000 },
        Self { name: "medium", micro_dollars: 100_000 },
        Self { name: "large", micro_dollars: 200_000 },
    ];

    /// Its name in `life.tier`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The price of an hour, in a token worth a dollar.
    pub fn hourly(self, dollar: Token) -> Amount {
        Amount::from_units(10i128.pow(dollar.decimals().into()), dollar).scale(self.micro_dollars, 1_000_000)
    }
}
