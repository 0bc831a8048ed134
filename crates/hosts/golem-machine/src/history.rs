//! The service's recent prices of each of a Golem's markets. They are kept in files, from which its host fills any
//! window that lacks prices: at its birth, after an edit, and after an outage.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bardo_http::Answer;
use golem_defi::Strategy;
use golem_evm::write_private;
use golem_market_data::{ReadOptions, Series};
use golem_runtime::{Error, HistoryFile};

use crate::machine::Machine;
use crate::support::failed;

/// How often windows that still lack prices are given the latest.
const REFRESH_EVERY: Duration = Duration::from_secs(60);
const MAX_BYTES: u64 = 32 << 20;
/// The bars that a new Golem lives through, to calibrate its forecasts. Windows need only closes, which is far quicker.
const BARS_LIVED: usize = 2_000;

fn path(machine: &Machine, market: usize) -> PathBuf {
    machine.path(&format!("history-{market}.csv"))
}

pub(crate) fn files(machine: &Machine, strategy: &Strategy) -> HistoryFile {
    HistoryFile {
        others: (1..strategy.instruments().len()).map(|market| path(machine, market)).collect(),
        is_kept_fresh: true,
        ..HistoryFile::new(path(machine, 0), ReadOptions::default())
    }
}

/// Brings the files up to date. It fails if the service cannot be reached, or holds a birth back for want of prices.
pub(crate) fn refresh(machine: &Machine, markets: usize) -> Result<(), Error> {
    // The host watches the first market's file, so that is written last.
    for market in (0..markets).rev() {
        let response =
            machine.control_plane.open(|site| site.get("/v1/agent/history").query(&[("market", market)]))?;
        match response.status().as_u16() {
            200 => {
                let mut text = Vec::new();
                response.take(MAX_BYTES).read_to_end(&mut text).map_err(failed)?;
                write_private(&path(machine, market), String::from_utf8_lossy(&text).trim_end(), true)?;
            }
            404 => {}
            _ => return Err(failed(Answer::read(response).map_err(failed)?.complaint())),
        }
    }
    Ok(())
}

/// The first market's latest bars, if there are any.
pub(crate) fn latest(machine: &Machine) -> Option<Series> {
    Series::read(&path(machine, 0), ReadOptions::default()).ok().map(|series| series.last(BARS_LIVED))
}

/// Fetches prices as soon as a window lacks any, and again for as long as one does.
pub(crate) fn keep_fresh(machine: &Arc<Machine>) {
    let mut last_fetched = None::<Instant>;
    loop {
        std::thread::sleep(Duration::from_secs(1));
        let markets = machine.state().markets_warming_up;
        let Some(markets) = markets else {
            last_fetched = None;
            continue;
        };
        if last_fetched.is_none_or(|when| when.elapsed() > REFRESH_EVERY) {
            // Its log says already that it is warming up, and this is tried again.
            let _ = refresh(machine, markets);
            last_fetched = Some(Instant::now());
        }
    }
}
