//! Trouble on demand, for a chain that another process runs.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bardo_devnet::{Conditions, Devnet};
use golem_core::Span;
use golem_evm::Rpc;
use golem_venues::MarketSnapshot;

use crate::error::DevError;
use crate::folder::running_chain;

const PATIENCE: Duration = Duration::from_secs(30);

/// A change to the market. Each adds to those before it, and lasts until [`Self::Calm`].
#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    /// ETH and BTC fall by this share, in one block.
    Crash(f64),
    /// The feeds of ETH and BTC stop. With an age, ETH's last price is made that old.
    Freeze(Option<Span>),
    /// USDC goes to this price in dollars, while everything else keeps its own.
    Depeg(f64),
    /// Every block has this base fee, in wei.
    GasSpike(u64),
    /// Ends them all.
    Calm,
}

/// How the market stands once the chain shows a change.
pub struct Rehearsal {
    /// All that is wrong with it.
    pub conditions: Conditions,
    /// Its prices and its latest block.
    pub market: MarketSnapshot,
}

/// Changes the market of the chain that is running in `dir`, and waits for a block that shows it.
pub fn rehearse(dir: &Path, trouble: Trouble) -> Result<Rehearsal, DevError> {
    let venue = Devnet::main_venue();
    let rpc = Rpc::connect(&[running_chain(dir)?.into()], Some(venue.book.chain_id))?;
    let before = Conditions::wanted(&rpc)?;
    let conditions = match trouble {
        Trouble::Crash(share) => Conditions { fall: 1.0 - (1.0 - before.fall) * (1.0 - share), ..before },
        Trouble::Freeze(_) => Conditions { is_frozen: true, ..before },
        Trouble::Depeg(peg) => Conditions { peg, ..before },
        Trouble::GasSpike(wei) => Conditions { base_fee: Some(wei), ..before },
        Trouble::Calm => Conditions::CALM,
    };
    conditions.ask_for(&rpc)?;
    let asked = Instant::now();
    while Conditions::applied(&rpc)? != conditions {
        if asked.elapsed() > PATIENCE {
            return Err(DevError::Failed("`bardo dev up` has not moved the market; is it suspended?".into()));
        }
        sleep(Duration::from_millis(50));
    }
    if let Trouble::Freeze(Some(age)) = trouble {
        Devnet::backdate_feed(&rpc, venue.book.eth_feed, age)?;
    }
    Ok(Rehearsal { conditions, market: venue.snapshot(&rpc, &rpc.head()?)? })
}
