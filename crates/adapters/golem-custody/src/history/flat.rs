//! Finds when a key last held nothing but quote tokens. All that it holds now, it has come by since.

use std::time::Duration;

use golem_core::Amount;
use golem_evm::{BlockHeader, ChainError, Rpc};
use golem_portfolio::MoveKind;

use crate::account::holdings::Holdings;
use crate::account::wallet::Account;
use crate::history::bookings::{Booking, Cause};
use crate::history::search::WIDEST_WINDOW;
use crate::history::steps::move_kind;

const PATIENCE: Duration = Duration::from_secs(120);

/// What a key has put into its Annex and not taken out, as far as its bookings tell. Interest can only make a loan
/// look closed a little early, and a liquidation make it look open still.
#[derive(Default)]
struct AnnexUse {
    has_range: bool,
    /// In the smallest units: the collateral, what is lent, and the debt.
    loan: [i128; 3],
}

impl AnnexUse {
    fn follow(&mut self, booking: &Booking) {
        let (held, cash) = (booking.held.map_or(0, Amount::units), booking.cash.units());
        let [collateral, lent, debt] = self.loan;
        match (booking.cause, move_kind(booking.move_kind)) {
            (Cause::Exit, _) => *self = Self::default(),
            (Cause::Move, Some(MoveKind::Provide)) => self.has_range = true,
            (Cause::Move, Some(MoveKind::Withdraw)) => self.has_range = false,
            (Cause::Move, Some(MoveKind::Supply | MoveKind::Redeem)) => {
                self.loan = [(collateral - held).max(0), (lent - cash).max(0), debt];
            }
            (Cause::Move, Some(MoveKind::Borrow | MoveKind::Repay)) => {
                self.loan = [collateral, lent, (debt + cash).max(0)];
            }
            _ => {}
        }
    }

    /// A lender's rounding can keep a few units.
    fn is_empty(&self) -> bool {
        !self.has_range && self.loan.iter().all(|&units| units < 100)
    }
}

impl Holdings {
    /// Whether it has nothing but quote tokens.
    pub fn is_flat(&self) -> bool {
        self.share[1..].iter().all(|held| !held.is_positive())
            && self.annex.is_none_or(|annex| annex.is_empty())
    }
}

impl Account {
    /// The last block at which it was flat, or else the earliest from which the chain tells its story. `holdings` are
    /// as of `head`.
    pub fn last_flat(&self, rpc: &Rpc, head: &BlockHeader, holdings: &Holdings) -> Result<u64, ChainError> {
        let give_up = rpc.clock().elapsed() + PATIENCE;
        let is_late = || rpc.clock().elapsed() > give_up;
        if holdings.is_flat() {
            Ok(head.number)
        } else if self.is_float() {
            self.last_flat_by_transfers(rpc, head.number, holdings.tokens[1], is_late)
        } else {
            self.last_flat_by_bookings(rpc, head, holdings, is_late)
        }
    }

    fn last_flat_by_transfers(
        &self,
        rpc: &Rpc,
        head: u64,
        mut held: Amount,
        is_late: impl Fn() -> bool,
    ) -> Result<u64, ChainError> {
        let (mut last, mut earliest) = (head, head);
        while last > 0 && !is_late() {
            let first = last.saturating_sub(WIDEST_WINDOW - 1).max(1);
            for transfer in self.transfers(rpc, &[held.token()], first..=last)?.iter().rev() {
                held -= transfer.amount;
                earliest = transfer.place.0.saturating_sub(1);
                if !held.is_positive() {
                    return Ok(earliest);
                }
            }
            last = first - 1;
        }
        Ok(earliest)
    }

    /// Only the whole history says when an Annex was empty. Without one, the walk back ends at the first flat block.
    fn last_flat_by_bookings(
        &self,
        rpc: &Rpc,
        head: &BlockHeader,
        holdings: &Holdings,
        is_late: impl Fn() -> bool,
    ) -> Result<u64, ChainError> {
        let (mut block, mut held) = (self.last_booked(rpc, head)?, holdings.share[1..].to_vec());
        // Newest first: each block's bookings, and whether the wallet's share was flat before them.
        let mut blocks = Vec::new();
        while block > 0 && !is_late() {
            let found = self.booked_in(rpc, block)?;
            for change in found.bookings.iter().filter_map(|booking| booking.held) {
                held.iter_mut()
                    .filter(|held| held.token() == change.token())
                    .for_each(|held| *held -= change);
            }
            let was_flat = held.iter().all(|held| !held.is_positive());
            blocks.push((block, found.bookings, was_flat));
            block = if was_flat && self.annex().is_none() { 0 } else { found.previous };
        }
        let (mut flat, mut annex) =
            (blocks.last().map_or(head.number, |(block, ..)| block - 1), AnnexUse::default());
        for (block, bookings, was_flat) in blocks.iter().rev() {
            if *was_flat && annex.is_empty() {
                flat = block - 1;
            }
            bookings.iter().for_each(|booking| annex.follow(booking));
        }
        Ok(flat)
    }
}
