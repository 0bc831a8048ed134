//! The lines of a Golem's books, as the journal keeps them.

use std::collections::HashMap;

use golem_core::{Amount, Timestamp};
use golem_evm::B256;
use golem_results::{Movement, Trade};
use golem_store::{Output, Store};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::state::{LINE, decode};

/// What a transaction cost.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Paid {
    pub(crate) hash: B256,
    pub(crate) wei: u128,
    /// In the quote token, when it landed.
    pub(crate) worth: Amount,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Line {
    /// A fill, and its transaction if it was live.
    Trade(Trade, Option<Paid>),
    /// The same for a move into or out of a pool or a lender.
    Move(Movement, Option<Paid>),
    /// Any other transaction, and what it was for.
    Gas(Timestamp, String, Paid),
    /// A deposit, or below zero a withdrawal.
    Transfer { time: Timestamp, amount: Amount, worth: Amount, hash: Option<B256> },
    /// A liquidator took these base tokens, and repaid this debt.
    Liquidation(Timestamp, [Amount; 2]),
    /// A reorg took this transaction out of the chain. It may land again later.
    Struck(B256),
}

/// Visits the lines that stand, in order, and shows `other` every output that is not a line.
pub(crate) fn each(
    store: &Store,
    mut visit: impl FnMut(Line) -> Result<(), Error>,
    mut other: impl FnMut(&Output) -> Result<(), Error>,
) -> Result<(), Error> {
    let (all, mut struck) = (1..=store.head()?, HashMap::new());
    // A tag is CBOR text, so most lines can be passed over without decoding them.
    let may_strike = |output: &Output| output.kind == LINE && output.body.get(2..8) == Some(b"struck");
    store.outputs::<Error>(all.clone(), |output| {
        if may_strike(&output)
            && let Line::Struck(hash) = decode(store, &output.body)?
        {
            struck.insert(hash, output.seq);
        }
        Ok(())
    })?;
    store.outputs(all, |output| {
        match (output.kind == LINE).then(|| decode(store, &output.body)).transpose()? {
            Some(Line::Trade(_, Some(paid)) | Line::Move(_, Some(paid)) | Line::Gas(_, _, paid))
                if struck.get(&paid.hash).is_some_and(|&seq| seq > output.seq) =>
            {
                Ok(())
            }
            Some(line) => visit(line),
            None => other(&output),
        }
    })
}
