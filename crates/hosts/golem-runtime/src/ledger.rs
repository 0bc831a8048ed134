//! A Golem's trades as a ledger for tax work, with first-in, first-out lots.

use std::collections::VecDeque;
use std::io::Write;
use std::path::Path;

use golem_core::{Amount, Timestamp};
use golem_defi::Side;
use golem_results::Trade;
use golem_store::Store;

use crate::Error;
use crate::state::{TRADE, decode};

const COLUMNS: [&str; 12] = [
    "time",
    "side",
    "asset",
    "quantity",
    "currency",
    "cost_basis",
    "proceeds",
    "gain",
    "acquired",
    "fees",
    "rule",
    "mode",
];

/// What is left of a purchase, and what that cost.
struct Lot {
    acquired: Timestamp,
    quantity: Amount,
    cost: Amount,
}

/// Takes from `pool` the share that `part` is of `whole`. The last part takes all that is left, so that
/// rounding loses no unit.
fn take(pool: &mut Amount, part: Amount, whole: Amount) -> Amount {
    let taken = pool.prorate(part, whole);
    *pool -= taken;
    taken
}

/// Writes the ledger as CSV: a row for each purchase, and a row for each lot that a sale draws on. Cost basis
/// and proceeds are net of the fee and gas. Returns the number of rows.
pub fn write_ledger(folder: &Path, out: impl Write) -> Result<u64, Error> {
    let (store, mut writer) = (Store::open(folder)?, csv::Writer::from_writer(out));
    let unwritable = |error: csv::Error| Error::Failed(format!("cannot write the ledger: {error}"));
    writer.write_record(COLUMNS).map_err(unwritable)?;
    let (mut lots, mut rows) = (VecDeque::<Lot>::new(), 0);
    store.outputs::<Error>(1..=store.head()?, Some(TRADE), |output| {
        let Trade { time, rule, fill, .. } = decode(&store, &output.body)?;
        let mut row = |lot: &Lot, proceeds: Option<Amount>, fees: Amount| {
            let [proceeds, gain] = [proceeds, proceeds.map(|proceeds| proceeds - lot.cost)]
                .map(|amount| amount.map(|amount| amount.to_string()));
            let cells: [&dyn ToString; 12] = [
                &time,
                &fill.side,
                &lot.quantity.token(),
                &lot.quantity,
                &fees.token(),
                &lot.cost,
                &proceeds.unwrap_or_default(),
                &gain.unwrap_or_default(),
                &lot.acquired,
                &fees,
                &rule.cell(),
                &"paper",
            ];
            rows += 1;
            writer.write_record(cells.map(ToString::to_string)).map_err(unwritable)
        };
        let mut fees = fill.fee + fill.gas;
        if fill.side == Side::Buy {
            let lot = Lot { acquired: time, quantity: fill.received, cost: fill.paid + fill.gas };
            row(&lot, None, fees)?;
            lots.push_back(lot);
            return Ok(());
        }
        let (mut unmatched, mut proceeds) = (fill.paid, fill.received - fill.gas);
        while unmatched.is_positive() {
            let lot = lots.front_mut().ok_or_else(|| store.damaged("a sale has no purchase behind it"))?;
            let quantity = unmatched.min(lot.quantity);
            let sold =
                Lot { acquired: lot.acquired, quantity, cost: take(&mut lot.cost, quantity, lot.quantity) };
            row(&sold, Some(take(&mut proceeds, quantity, unmatched)), take(&mut fees, quantity, unmatched))?;
            lot.quantity -= quantity;
            unmatched -= quantity;
            lots.pop_front_if(|lot| !lot.quantity.is_positive());
        }
        Ok(())
    })?;
    writer.flush().map_err(|error| unwritable(error.into()))?;
    Ok(rows)
}
