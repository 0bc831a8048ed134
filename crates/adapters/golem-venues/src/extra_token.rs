//! The tokens that a Golem on a chain may hold besides its main pool's two.

use golem_core::Token;
use golem_portfolio::{Instrument, token_named};
use serde::{Deserialize, Serialize};

/// A token that is bought with the quote token, through any route, and priced by its oracle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExtraToken {
    /// The token.
    pub token: Token,
    /// Whether it is where cash goes when the quote token loses its peg. Holding it then counts as no risk.
    pub is_refuge: bool,
}

impl ExtraToken {
    /// The most that one grant can name, its refuge among them.
    pub const MAX: usize = 4;

    /// The token with this symbol, if it is one.
    pub fn parse(symbol: &str, is_refuge: bool) -> Option<Self> {
        Some(Self { token: token_named(symbol).ok()?, is_refuge })
    }

    /// The base tokens of a strategy's instruments, but for the first, which is the main pool's.
    pub fn among(instruments: &[Instrument]) -> Vec<Self> {
        let extra =
            |instrument: &Instrument| Self { token: instrument.base(), is_refuge: instrument.is_refuge };
        instruments.iter().skip(1).map(extra).collect()
    }
}
