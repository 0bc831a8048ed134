//! Reading a strategy's text.

use std::path::Path;

use golem_defi::Strategy;
use golem_market_data::{DataError, read_limited};

/// The text of a strategy, or of a file that is no larger, in whichever encoding an editor saved it.
pub fn strategy_text(path: &Path) -> Result<String, DataError> {
    Ok(golem_core::text::decode(&read_limited(path, Strategy::MAX_BYTES)?).into())
}
