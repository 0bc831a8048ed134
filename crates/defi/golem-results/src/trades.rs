//! The rows of `trades.csv` and `positions.csv`.

use golem_core::{Timestamp, Untrusted};
use golem_facts::Outline;
use golem_portfolio::{Fill, Move};
use serde::Serialize;

/// A fill, and who wanted it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trade {
    /// When it filled.
    pub time: Timestamp,
    /// The rule's name, or the setting or command that sent it.
    pub rule: Untrusted,
    /// What it did.
    pub fill: Fill,
}

impl Trade {
    /// The names of those of [`Self::cells`] that a strategy needs: the last is only for one with several markets.
    pub fn columns(outline: &Outline) -> &'static [&'static str] {
        const ALL: [&str; 7] = ["time", "side", "quantity", "price", "fee", "rule", "asset"];
        if outline.instruments.len() > 1 { &ALL } else { &ALL[..6] }
    }

    /// Its row, safe to open in a spreadsheet.
    pub fn cells(&self) -> [String; 7] {
        let Self { time, rule, fill } = self;
        [
            time.to_string(),
            fill.side.to_string(),
            fill.quantity().to_string(),
            fill.price.to_string(),
            fill.fee.to_string(),
            rule.cell(),
            fill.quantity().token().to_string(),
        ]
    }
}

/// A move into or out of a pool or a lender, and who wanted it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Movement {
    /// When it settled.
    pub time: Timestamp,
    /// The rule's name, or the setting or command that sent it.
    pub rule: Untrusted,
    /// What it did.
    pub moved: Move,
}

impl Movement {
    /// The name of their file.
    pub const FILE: &str = "positions.csv";
    /// The names of [`Self::cells`].
    pub const COLUMNS: [&str; 10] =
        ["time", "action", "base", "quote", "base_fees", "quote_fees", "low", "high", "price", "rule"];

    /// Its row, safe to open in a spreadsheet.
    pub fn cells(&self) -> [String; 10] {
        let Self { time, rule, moved } = self;
        let ([base, quote], [base_fees, quote_fees]) =
            (moved.tokens.map(|amount| amount.to_string()), moved.fees.map(|fee| fee.to_string()));
        let shown = |price: f64| {
            golem_core::Price::nearest(price, 8).map(|price| price.to_string()).unwrap_or_default()
        };
        let [low, high] = moved.prices().map(|prices| prices.map(shown)).unwrap_or_default();
        [
            time.to_string(),
            moved.kind.to_string(),
            base,
            quote,
            base_fees,
            quote_fees,
            low,
            high,
            moved.price.to_string(),
            rule.cell(),
        ]
    }
}
