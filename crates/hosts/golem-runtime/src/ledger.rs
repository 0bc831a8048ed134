//! A Golem's trades as a ledger for tax work, with first-in, first-out lots.

use std::collections::VecDeque;
use std::io::Write;
use std::path::Path;

use golem_core::{Amount, Timestamp, Token, Untrusted};
use golem_defi::{Move, MoveKind, Side};
use golem_evm::{B256, ether};
use golem_results::{Movement, Trade};
use golem_store::{Store, StoreError};

use crate::Error;
use crate::lines::{self, Line, Paid};
use crate::state::State;

const COLUMNS: &str =
    "time,side,asset,quantity,currency,cost_basis,proceeds,gain,acquired,fees,rule,mode,tx_hash,gas_eth";

/// What is left of a purchase, and what that cost.
#[derive(Clone, Copy)]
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

/// What the rows of one line share.
struct Cause {
    time: Timestamp,
    side: String,
    rule: Untrusted,
    hash: Option<B256>,
    /// These two are used up by the rows.
    fees: Amount,
    wei: Option<u128>,
}

struct Ledger<W: Write> {
    writer: csv::Writer<W>,
    mode: &'static str,
    quote: Token,
    /// Of every token, oldest first.
    lots: VecDeque<Lot>,
    rows: u64,
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::Failed(format!("cannot write the ledger: {error}"))
}

impl<W: Write> Ledger<W> {
    fn cause(&self, time: Timestamp, side: impl ToString, rule: Untrusted, paid: Option<Paid>) -> Cause {
        let fees = paid.map_or(Amount::zero(self.quote), |paid| paid.worth);
        Cause {
            time,
            side: side.to_string(),
            rule,
            hash: paid.map(|paid| paid.hash),
            fees,
            wei: paid.map(|paid| paid.wei),
        }
    }

    fn line(&mut self, line: Line) -> Result<(), Error> {
        match line {
            Line::Trade(Trade { time, rule, fill, .. }, paid) => {
                let mut cause = self.cause(time, fill.side, rule, paid);
                let gas = cause.fees + fill.gas;
                cause.fees = gas + fill.fee;
                match fill.side {
                    Side::Buy => self.acquire(cause, fill.received, fill.paid + gas),
                    Side::Sell => self.dispose(cause, fill.paid, Some(fill.received - gas)),
                }
            }
            Line::Move(Movement { time, rule, moved }, paid) => {
                let mut cause = self.cause(time, moved.kind, rule, paid);
                cause.fees += moved.gas;
                self.moved(cause, &moved)
            }
            Line::Gas(time, what, paid) => {
                let mut cause = self.cause(time, "gas", what.into(), Some(paid));
                self.row(&mut cause, ether(paid.wei), None, None, paid.worth)
            }
            Line::Transfer { time, amount, worth, hash } => {
                let side = if amount.is_positive() { "deposit" } else { "withdrawal" };
                let mut cause = Cause { hash, ..self.cause(time, side, Untrusted::new(""), None) };
                let size = Amount::from_units(amount.units().abs(), amount.token());
                match amount.token() == self.quote {
                    true => self.row(&mut cause, size, None, None, Amount::zero(self.quote)),
                    false if amount.is_positive() => self.acquire(cause, size, worth),
                    false => self.dispose(cause, size, None),
                }
            }
            Line::Liquidation(time, [seized, repaid]) => {
                self.dispose(self.cause(time, "liquidation", Untrusted::new(""), None), seized, Some(repaid))
            }
            Line::Struck(_) => Ok(()),
        }
    }

    /// A pool gives back other tokens than it took, so base tokens go in and come out at the market's price. What
    /// is with a lender stays the owner's, and keeps its lots.
    fn moved(&mut self, mut cause: Cause, moved: &Move) -> Result<(), Error> {
        let ([base, quote], none) =
            ([0, 1].map(|at| moved.tokens[at] + moved.fees[at]), Amount::zero(self.quote));
        if quote.is_positive() {
            let fees = std::mem::replace(&mut cause.fees, none);
            self.row(&mut cause, quote, None, None, fees)?;
        }
        let (worth, fees) = (moved.price.value(base, self.quote).unwrap_or(none), cause.fees);
        match moved.kind {
            _ if !base.is_positive() => Ok(()),
            MoveKind::Provide => self.dispose(cause, base, Some(worth)),
            MoveKind::Withdraw | MoveKind::Collect => self.acquire(cause, base, worth),
            MoveKind::Supply | MoveKind::Redeem | MoveKind::Borrow | MoveKind::Repay => {
                self.row(&mut cause, base, None, None, fees)
            }
        }
    }

    fn acquire(&mut self, mut cause: Cause, quantity: Amount, cost: Amount) -> Result<(), Error> {
        let (lot, fees) = (Lot { acquired: cause.time, quantity, cost }, cause.fees);
        self.lots.push_back(lot);
        self.row(&mut cause, quantity, Some(lot), None, fees)
    }

    fn dispose(
        &mut self,
        mut cause: Cause,
        mut unmatched: Amount,
        mut proceeds: Option<Amount>,
    ) -> Result<(), Error> {
        while unmatched.is_positive() {
            // A reorg can strike a purchase and leave the sale that drew on it.
            let unknown = Lot { acquired: cause.time, quantity: unmatched, cost: Amount::zero(self.quote) };
            let place = self.lots.iter().position(|lot| lot.quantity.token() == unmatched.token());
            let mut lot = place.and_then(|place| self.lots.remove(place)).unwrap_or(unknown);
            let quantity = unmatched.min(lot.quantity);
            let gone =
                Lot { acquired: lot.acquired, quantity, cost: take(&mut lot.cost, quantity, lot.quantity) };
            let (share, fees) = (
                proceeds.as_mut().map(|left| take(left, quantity, unmatched)),
                take(&mut cause.fees, quantity, unmatched),
            );
            self.row(&mut cause, quantity, Some(gone), share, fees)?;
            lot.quantity -= quantity;
            unmatched -= quantity;
            if lot.quantity.is_positive() {
                self.lots.insert(place.unwrap_or(0), lot);
            }
        }
        Ok(())
    }

    fn row(
        &mut self,
        cause: &mut Cause,
        quantity: Amount,
        lot: Option<Lot>,
        proceeds: Option<Amount>,
        fees: Amount,
    ) -> Result<(), Error> {
        fn cell(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let cells = [
            cause.time.to_string(),
            cause.side.clone(),
            quantity.token().to_string(),
            quantity.to_string(),
            self.quote.to_string(),
            cell(lot.map(|lot| lot.cost)),
            cell(proceeds),
            cell(proceeds.zip(lot).map(|(proceeds, lot)| proceeds - lot.cost)),
            cell(lot.map(|lot| lot.acquired)),
            fees.to_string(),
            cause.rule.cell(),
            self.mode.into(),
            cell(cause.hash),
            cell(cause.wei.take().map(ether)),
        ];
        self.rows += 1;
        self.writer.write_record(cells).map_err(unwritable)
    }
}

/// Writes the ledger as CSV: a row for each purchase, deposit and other transaction, and a row for each lot that
/// a sale or a withdrawal draws on. Cost basis and proceeds are net of the fee and gas. Returns the number of rows.
pub fn write_ledger(folder: &Path, out: impl Write) -> Result<u64, Error> {
    let store = Store::open(folder)?;
    let state = State::at_genesis(&store)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
    let (mode, quote) = (
        if state.tracker.setup().live { "live" } else { "paper" },
        state.engine.domain().strategy().market().quote,
    );
    let mut ledger =
        Ledger { writer: csv::Writer::from_writer(out), mode, quote, lots: VecDeque::new(), rows: 0 };
    ledger.writer.write_record(COLUMNS.split(',')).map_err(unwritable)?;
    lines::each(&store, |line| ledger.line(line), |_| Ok(()))?;
    ledger.writer.flush().map_err(unwritable)?;
    Ok(ledger.rows)
}
