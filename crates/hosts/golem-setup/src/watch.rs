//! Follows the pools of the chain that the settings name.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bardo_user::shell_path;
use golem_core::Timestamp;
use golem_evm::AddressBook;
use golem_watch::{Anomaly, RequestBudget, Watch, WatchError, WatchView};

use crate::GolemSetup;
use crate::error::SetupError;

const BLOCK_TIME: Duration = Duration::from_secs(2);
const SAVE_EVERY: Duration = Duration::from_secs(10);
/// A watch that is to stop once it has caught up gives up after this many failures in a row.
const MOST_FAILURES: u32 = 3;

/// What to watch, and for how long.
pub struct WatchOptions<'a> {
    /// The folder that holds what it has learned.
    pub folder: &'a Path,
    /// Pools that are always followed, each as a pair or an address.
    pub pools: &'a [String],
    /// Where a new folder starts. The default is now.
    pub from: Option<Timestamp>,
    /// How much it may ask of the endpoints.
    pub budget: RequestBudget,
    /// Whether to stop once it has caught up.
    pub once: bool,
    /// Setting this stops it.
    pub stop: Arc<AtomicBool>,
}

impl GolemSetup {
    /// Watches until it is stopped, and returns what the folder then holds.
    pub fn watch(
        &self,
        options: WatchOptions<'_>,
        on_anomaly: impl Fn(&Anomaly),
    ) -> Result<WatchView, SetupError> {
        let WatchOptions { folder, pools, from, budget, once, stop } = options;
        let (rpc, venue) = self.connect(false)?;
        let pinned: Vec<_> = pools
            .iter()
            .map(|pool| golem_venues::uniswap::pool_named(&venue.book, pool, venue.fee))
            .collect::<Result<_, _>>()?;
        let from = from.map(|from| rpc.block_at(from, &rpc.head()?)).transpose()?;
        let chain =
            if rpc.is_local() { "a local chain".into() } else { AddressBook::name(venue.book.chain_id) };
        self.user.note(&format!("watching {chain}, into {}", shell_path(folder)));
        let mut watch =
            Watch::open(folder, (rpc.stopped_by(stop.clone()), venue.book), budget, &pinned, from)?;
        let mut last_saved = None::<Instant>;
        let mut failures = 0;
        while !stop.load(Relaxed) {
            let is_behind = match watch.round() {
                Ok(round) => {
                    match round.reorg {
                        Some((block, true)) => {
                            self.user.note(&format!("a reorg; reading again from block {block}"))
                        }
                        Some((block, false)) => self.user.warn(&format!(
                            "a reorg went past block {block}, so some earlier events may not have happened"
                        )),
                        None if failures > 0 => self.user.note("the chain answers again"),
                        None => {}
                    }
                    round.anomalies.iter().for_each(&on_anomaly);
                    failures = 0;
                    round.behind > 0
                }
                Err(error @ WatchError::Chain(_)) if !once || failures + 1 < MOST_FAILURES => {
                    failures += 1;
                    if failures == 1 {
                        self.user.warn(&format!("{error}; trying again"));
                    }
                    false
                }
                Err(error) => {
                    watch.save()?;
                    return Err(error.into());
                }
            };
            if once && !is_behind && failures == 0 {
                break;
            }
            if last_saved.is_none_or(|saved| saved.elapsed() >= SAVE_EVERY) {
                watch.save()?;
                last_saved = Some(Instant::now());
            }
            sleep_unless_stopped(
                watch.rest().max(if is_behind { Duration::ZERO } else { BLOCK_TIME }),
                &stop,
            );
        }
        Ok(watch.save()?)
    }
}

fn sleep_unless_stopped(time: Duration, stop: &AtomicBool) {
    let end = Instant::now() + time;
    while Instant::now() < end && !stop.load(Relaxed) {
        std::thread::sleep((end - Instant::now()).min(Duration::from_millis(50)));
    }
}
