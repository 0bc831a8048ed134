//! A Golem's trades as a ledger for tax work, with first-in, first-out lots.

use std::collections::VecDeque;
use std::io::Write;
use std::path::Path;

use golem_core::{Amount, Timestamp, Token, Untrusted};
use golem_facts::Fact;
use golem_portfolio::{Execution, GasPayment, Move, MoveKind, Posting, Receipt, Side, TxHash};

use crate::error::Error;
use crate::journal::{Journal, each_standing_fact};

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

/// What the rows of one fact share.
struct RowSource {
    time: Timestamp,
    side: String,
    rule: Untrusted,
    hash: Option<TxHash>,
    /// These two are used up by the rows.
    fees: Amount,
    native_gas: Option<Amount>,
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
    fn source(
        &self,
        time: Timestamp,
        side: impl ToString,
        rule: Untrusted,
        gas: Option<GasPayment>,
    ) -> RowSource {
        RowSource {
            time,
            side: side.to_string(),
            rule,
            hash: gas.map(|payment| payment.hash),
            fees: gas.map_or(Amount::zero(self.quote), |payment| payment.worth),
            native_gas: gas.map(|payment| payment.amount),
        }
    }

    fn take_fact(&mut self, time: Timestamp, fact: &Fact) -> Result<(), Error> {
        match (fact, fact.execution()) {
            (_, Some((update, execution))) => self.execution(update.sender.clone(), execution),
            (Fact::Posted(posting), _) => self.posting(time, posting),
            _ => Ok(()),
        }
    }

    fn execution(
        &mut self,
        rule: Untrusted,
        &Execution { time, receipt, gas }: &Execution,
    ) -> Result<(), Error> {
        match receipt {
            Receipt::Fill(fill) => {
                let mut source = self.source(time, fill.side, rule, gas);
                let gas = source.fees + fill.gas;
                source.fees = gas + fill.fee;
                match fill.side {
                    Side::Buy => self.acquire(source, fill.received, fill.paid + gas),
                    Side::Sell => self.dispose(source, fill.paid, Some(fill.received - gas)),
                }
            }
            Receipt::Move(moved) => {
                let mut source = self.source(time, moved.kind, rule, gas);
                source.fees += moved.gas;
                self.moved(source, &moved)
            }
        }
    }

    fn posting(&mut self, time: Timestamp, posting: &Posting) -> Result<(), Error> {
        match *posting {
            Posting::Gas { time, ref purpose, payment } => {
                let mut source = self.source(time, "gas", purpose.clone(), Some(payment));
                self.row(&mut source, payment.amount, None, None, payment.worth)
            }
            Posting::Transfer { amount, worth, hash } => {
                let side = if amount.is_positive() { "deposit" } else { "withdrawal" };
                let mut source = RowSource { hash, ..self.source(time, side, Untrusted::default(), None) };
                match amount.token() == self.quote {
                    true => self.row(&mut source, amount.abs(), None, None, Amount::zero(self.quote)),
                    false if amount.is_positive() => self.acquire(source, amount, worth),
                    false => self.dispose(source, amount.abs(), None),
                }
            }
            Posting::Liquidation { seized, repaid, .. } => self.dispose(
                self.source(time, "liquidation", Untrusted::default(), None),
                seized,
                Some(repaid),
            ),
            Posting::OpeningBalance(_)
            | Posting::GasReversed(_)
            | Posting::Hosting(_)
            | Posting::Inference(_)
            | Posting::PoolFees { .. }
            | Posting::Interest { .. }
            | Posting::Restated { .. } => Ok(()),
        }
    }

    /// A pool gives back other tokens than it took, so base tokens go in and come out at the market's price. What
    /// is with a lender stays the owner's, and keeps its lots.
    fn moved(&mut self, mut source: RowSource, moved: &Move) -> Result<(), Error> {
        let ([base, quote], none) =
            ([0, 1].map(|at| moved.tokens[at] + moved.fees[at]), Amount::zero(self.quote));
        if quote.is_positive() {
            let fees = std::mem::replace(&mut source.fees, none);
            self.row(&mut source, quote, None, None, fees)?;
        }
        let (worth, fees) = (moved.price.value(base, self.quote).unwrap_or(none), source.fees);
        match moved.kind {
            _ if !base.is_positive() => Ok(()),
            MoveKind::Provide => self.dispose(source, base, Some(worth)),
            MoveKind::Withdraw | MoveKind::Collect => self.acquire(source, base, worth),
            MoveKind::Supply | MoveKind::Redeem | MoveKind::Borrow | MoveKind::Repay => {
                self.row(&mut source, base, None, None, fees)
            }
        }
    }

    fn acquire(&mut self, mut source: RowSource, quantity: Amount, cost: Amount) -> Result<(), Error> {
        let (lot, fees) = (Lot { acquired: source.time, quantity, cost }, source.fees);
        self.lots.push_back(lot);
        self.row(&mut source, quantity, Some(lot), None, fees)
    }

    fn dispose(
        &mut self,
        mut source: RowSource,
        mut unmatched: Amount,
        mut proceeds: Option<Amount>,
    ) -> Result<(), Error> {
        while unmatched.is_positive() {
            // A reorg can undo a purchase and leave the sale that drew on it.
            let unknown = Lot { acquired: source.time, quantity: unmatched, cost: Amount::zero(self.quote) };
            let place = self.lots.iter().position(|lot| lot.quantity.token() == unmatched.token());
            let mut lot = place.and_then(|place| self.lots.remove(place)).unwrap_or(unknown);
            let quantity = unmatched.min(lot.quantity);
            let gone =
                Lot { acquired: lot.acquired, quantity, cost: take(&mut lot.cost, quantity, lot.quantity) };
            let (share, fees) = (
                proceeds.as_mut().map(|left| take(left, quantity, unmatched)),
                take(&mut source.fees, quantity, unmatched),
            );
            self.row(&mut source, quantity, Some(gone), share, fees)?;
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
        source: &mut RowSource,
        quantity: Amount,
        lot: Option<Lot>,
        proceeds: Option<Amount>,
        fees: Amount,
    ) -> Result<(), Error> {
        fn cell(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let cells = [
            source.time.to_string(),
            source.side.clone(),
            quantity.token().to_string(),
            quantity.to_string(),
            self.quote.to_string(),
            cell(lot.map(|lot| lot.cost)),
            cell(proceeds),
            cell(proceeds.zip(lot).map(|(proceeds, lot)| proceeds - lot.cost)),
            cell(lot.map(|lot| lot.acquired)),
            fees.to_string(),
            source.rule.cell(),
            self.mode.into(),
            cell(source.hash),
            cell(source.native_gas.take()),
        ];
        self.rows += 1;
        self.writer.write_record(cells).map_err(unwritable)
    }
}

/// Writes the ledger as CSV: a row for each purchase, deposit and other transaction, and a row for each lot that
/// a sale or a withdrawal draws on. Cost basis and proceeds are net of the fee and gas. Returns the number of rows.
pub fn write_ledger(folder: &Path, out: impl Write) -> Result<u64, Error> {
    let journal = Journal::open(folder)?;
    let tracker = journal.beginning()?.tracker;
    let (mode, quote) =
        (if tracker.outline().setup.live { "live" } else { "paper" }, tracker.outline().market().quote);
    let mut ledger =
        Ledger { writer: csv::Writer::from_writer(out), mode, quote, lots: VecDeque::new(), rows: 0 };
    ledger.writer.write_record(COLUMNS.split(',')).map_err(unwritable)?;
    each_standing_fact(&journal.store, |time, fact| ledger.take_fact(time, fact))?;
    ledger.writer.flush().map_err(unwritable)?;
    Ok(ledger.rows)
}
