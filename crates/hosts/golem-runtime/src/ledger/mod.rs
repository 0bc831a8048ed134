//! A Golem's trades, positions and income as a ledger for tax work.
//!
//! Whatever changes what a Golem is worth is the `gain` of one row. So from cash to cash the gains add up to the change
//! in its cash, less the gas of its orders, which a live key pays in ether.

mod events;
mod lots;
mod rows;

use std::io::Write;
use std::path::Path;

use golem_core::{Amount, Token};
pub use lots::LotMethod;
use rows::{GAS, INTEREST, INTEREST_PAID, Ledger, POOL_FEES, Row};
use serde::Serialize;

use crate::error::Error;
use crate::journal::Journal;

const COLUMNS: &str =
    "time,side,asset,quantity,currency,cost_basis,proceeds,gain,acquired,fees,rule,mode,tx_hash,gas_eth";

/// Which ledger to write.
#[derive(Clone, Copy, Debug, Default)]
pub struct LedgerOptions {
    /// The calendar year, in UTC, whose rows are wanted. Its sales still draw on earlier years' lots.
    pub year: Option<u16>,
    /// Which lots a sale draws on.
    pub lots: LotMethod,
}

/// What a ledger's rows add up to, in the quote token.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LedgerTotals {
    /// How many there are.
    pub rows: u64,
    /// The gains on tokens and ranges, net of fees and of the gas of orders.
    pub gains: Amount,
    /// Pool fees and interest, less interest on debt.
    pub income: Amount,
    /// The gas of orders that a key paid in ether. It is in `gains`, and took nothing from the cash.
    pub order_gas: Amount,
    /// The gas of the transactions that filled no order, which is in no gain.
    pub other_gas: Amount,
}

impl LedgerTotals {
    fn add(&mut self, row: &Row) {
        self.rows += 1;
        match (row.side.as_str(), row.gain()) {
            (POOL_FEES | INTEREST | INTEREST_PAID, Some(gain)) => self.income += gain,
            (_, Some(gain)) => self.gains += gain,
            (_, None) => {}
        }
        if let Some(gas) = row.gas {
            *if row.side == GAS { &mut self.other_gas } else { &mut self.order_gas } += gas.worth;
        }
    }
}

/// Writes the whole ledger as CSV, first in, first out. Returns the number of rows.
pub fn write_ledger(folder: &Path, out: impl Write) -> Result<u64, Error> {
    Ok(LedgerOptions::default().write(folder, out)?.rows)
}

impl LedgerOptions {
    /// Writes this ledger of the Golem in a folder, as CSV.
    pub fn write(self, folder: &Path, out: impl Write) -> Result<LedgerTotals, Error> {
        let journal = Journal::open(folder)?;
        let tracker = journal.beginning()?.tracker;
        let quote = tracker.outline().market().quote;
        let mode = if tracker.outline().setup.live { "live" } else { "paper" };
        let mut ledger = Ledger::new(quote, self.lots);
        events::read(&journal)?.into_iter().for_each(|event| ledger.take(event));
        ledger.rows.retain(|row| self.year.is_none() || events::year_of(row.time) == self.year);

        let nothing = Amount::zero(quote);
        let mut totals =
            LedgerTotals { rows: 0, gains: nothing, income: nothing, order_gas: nothing, other_gas: nothing };
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(COLUMNS.split(',')).map_err(unwritable)?;
        for row in &ledger.rows {
            totals.add(row);
            writer.write_record(cells(row, quote, mode)).map_err(unwritable)?;
        }
        writer.flush().map_err(unwritable)?;
        Ok(totals)
    }
}

fn cells(row: &Row, quote: Token, mode: &str) -> [String; 14] {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    [
        row.time.to_string(),
        row.side.clone(),
        row.asset.clone(),
        cell(row.quantity),
        quote.to_string(),
        cell(row.cost_basis),
        cell(row.proceeds),
        cell(row.gain()),
        cell(row.acquired),
        row.fees.to_string(),
        row.rule.cell(),
        mode.into(),
        cell(row.hash),
        cell(row.gas.map(|gas| gas.amount)),
    ]
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::Failed(format!("cannot write the ledger: {error}"))
}
