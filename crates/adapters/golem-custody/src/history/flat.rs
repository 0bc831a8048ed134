//! Finds when a key last held nothing but quote tokens. All that it holds now, it has come by since.

use std::ops::RangeInclusive;
use std::time::Duration;

use golem_core::Amount;
use golem_evm::{BlockHeader, ChainError, EventLog, Rpc};
use golem_portfolio::MoveKind;

use crate::account::holdings::Holdings;
use crate::account::transfers::window;
use crate::account::wallet::Account;
use crate::history::bookings::{Booking, Cause};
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
            let changes = |blocks| {
                let transfers = self.transfers(rpc, &[self.venue.base], blocks)?;
                Ok(transfers.iter().map(|transfer| (transfer.place.0, transfer.amount)).collect())
            };
            walk_back(rpc, head.number, holdings.share[1..].to_vec(), changes, is_late)
        } else if self.is_current() {
            self.last_flat_by_bookings(rpc, head, holdings, is_late)
        } else {
            self.last_flat_in_released_cage(rpc, head.number, holdings.share[1..].to_vec(), is_late)
        }
    }

    fn last_flat_in_released_cage(
        &self,
        rpc: &Rpc,
        block: u64,
        held: Vec<Amount>,
        is_late: impl Fn() -> bool,
    ) -> Result<u64, ChainError> {
        let change =
            |log: &EventLog| Some((log.block, self.swapped_in(log).or_else(|| self.reclaimed_in(log))?));
        let changes = |blocks| Ok(self.released_cage_logs(rpc, blocks)?.iter().filter_map(change).collect());
        walk_back(rpc, block, held, changes, is_late)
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
            found
                .bookings
                .iter()
                .filter_map(|booking| booking.held)
                .for_each(|change| undo(&mut held, change));
            let was_flat = is_nothing(&held);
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
        // A position that was carried over has its story in the earlier cage.
        let first =
            blocks.iter().filter(|(block, ..)| *block == flat + 1).flat_map(|(_, bookings, _)| bookings);
        let carried =
            first.filter(|booking| booking.cause == Cause::CarryOver).filter_map(|booking| booking.held);
        let mut carried = Vec::from_iter(carried.rev());
        carried.truncate(held.len());
        self.last_flat_in_released_cage(rpc, flat, carried, is_late)
    }
}

fn is_nothing(held: &[Amount]) -> bool {
    held.iter().all(|held| !held.is_positive())
}

fn undo(held: &mut [Amount], change: Amount) {
    held.iter_mut().filter(|held| held.token() == change.token()).for_each(|held| *held -= change);
}

/// Takes back the changes to what was `held` at a block, newest first, until nothing is. `changes` gives those in a range
/// of blocks, oldest first, each with its block. Returns the block before the last that it took back.
fn walk_back(
    rpc: &Rpc,
    block: u64,
    mut held: Vec<Amount>,
    changes: impl Fn(RangeInclusive<u64>) -> Result<Vec<(u64, Amount)>, ChainError>,
    is_late: impl Fn() -> bool,
) -> Result<u64, ChainError> {
    let (mut last, mut earliest) = (block, block);
    while last > 0 && !is_nothing(&held) && !is_late() {
        let first = last.saturating_sub(window(rpc) - 1).max(1);
        for (block, change) in changes(first..=last)?.into_iter().rev() {
            undo(&mut held, change);
            earliest = block.saturating_sub(1);
            if is_nothing(&held) {
                break;
            }
        }
        last = first - 1;
    }
    Ok(earliest)
}
