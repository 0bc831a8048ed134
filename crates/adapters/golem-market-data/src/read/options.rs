//! What a user can say about a file that could be read in two ways.

use super::date::DateOrder;
use super::number::DecimalMark;

/// How to read a file that could mean two things. Left unset, each is worked out from the file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// What `01/02/2024` means.
    pub date_order: Option<DateOrder>,
    /// What `1,234` means.
    pub decimal: Option<DecimalMark>,
    /// The tokens of a pool's file. The default is ETH/USDC.
    pub market: Option<golem_portfolio::Market>,
    /// Which of them that pool counts first.
    pub token0: Option<golem_core::Token>,
}
