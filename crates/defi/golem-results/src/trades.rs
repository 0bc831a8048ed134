//! The rows of `trades.csv` and `positions.csv`.

use golem_core::{Price, Timestamp, Untrusted};
use golem_facts::{Fact, Outline};
use golem_portfolio::{Fill, Liquidation, Move, Receipt};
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

/// A row of `positions.csv`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Movement {
    /// A move into or out of a pool or a lender.
    Ordered {
        /// When it settled.
        time: Timestamp,
        /// The rule's name, or the setting or command that sent it.
        rule: Untrusted,
        /// What it did.
        moved: Box<Move>,
    },
    /// What a liquidator did.
    Liquidated(Box<Liquidation>),
}

impl Movement {
    /// The name of their file.
    pub const FILE: &str = "positions.csv";
    /// The names of [`Self::cells`].
    pub const COLUMNS: [&str; 11] = [
        "time",
        "action",
        "base",
        "quote",
        "base_fees",
        "quote_fees",
        "low",
        "high",
        "price",
        "rule",
        "cost",
    ];

    /// The row for a fact that was recorded at this time, if it has one.
    pub fn of(time: Timestamp, fact: &Fact) -> Option<Self> {
        if let Fact::Posted(posting) = fact {
            return posting.liquidation(time).map(Box::new).map(Self::Liquidated);
        }
        let (update, execution) = fact.execution()?;
        let Receipt::Move(moved) = execution.receipt else { return None };
        Some(Self::Ordered { time: execution.time, rule: update.sender.clone(), moved: Box::new(moved) })
    }

    /// Its row, safe to open in a spreadsheet.
    pub fn cells(&self) -> [String; 11] {
        match self {
            Self::Ordered { time, rule, moved } => move_cells(*time, rule, moved),
            Self::Liquidated(done) => [
                done.time.to_string(),
                "liquidation".into(),
                done.seized.to_string(),
                done.repaid.to_string(),
                "0".into(),
                "0".into(),
                String::new(),
                String::new(),
                done.price.to_string(),
                "liquidator".into(),
                done.cost.to_string(),
            ],
        }
    }
}

fn move_cells(time: Timestamp, rule: &Untrusted, moved: &Move) -> [String; 11] {
    let [base, quote] = moved.tokens.map(|amount| amount.to_string());
    let [base_fees, quote_fees] = moved.fees.map(|fee| fee.to_string());
    let shown = |price: f64| Price::nearest(price, 8).map(|price| price.to_string()).unwrap_or_default();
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
        moved.slippage().to_string(),
    ]
}
