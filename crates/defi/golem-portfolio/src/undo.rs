//! What a receipt overwrites, kept so that a reorg can put it back.

use serde::{Deserialize, Serialize};

use crate::liquidity::LiquidityPosition;
use crate::loan::Loan;
use crate::position::Position;
use crate::totals::Earnings;

/// How one market stood just before a receipt in it was booked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UndoPoint {
    pub(crate) position: Position,
    pub(crate) liquidity: Option<LiquidityPosition>,
    pub(crate) loan: Loan,
    pub(crate) earnings: Earnings,
}
