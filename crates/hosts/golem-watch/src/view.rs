//! What a watch has to show.

use golem_core::{Timestamp, Untrusted};
use golem_evm::{Address, AddressBook, EventLog};
use serde::{Deserialize, Serialize};

use crate::pool::Pool;
use crate::state::State;
use crate::{Anomaly, SignalForecast};

/// How one pool stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PoolView {
    /// Its address.
    pub address: Address,
    /// Its tokens' own symbols, as `BASE/QUOTE`.
    pub pair: Option<Untrusted>,
    /// Whether both tokens are in the address book. Otherwise the symbols prove nothing.
    pub listed: bool,
    /// Its fee, in basis points.
    pub fee_bps: Option<f64>,
    /// Its price. With no pair, this is a ratio of smallest units.
    pub price: Option<f64>,
    /// Its liquidity in range.
    pub liquidity: Option<f64>,
    /// When it was last read.
    pub seen_at: Timestamp,
    /// Whether its logs are read. Otherwise it is only scanned.
    pub followed: bool,
    /// Its claim on attention.
    pub heat: f64,
    /// How many of its events have been seen.
    pub events: u64,
    /// How many of those were swaps.
    pub swaps: u64,
    /// Its regime, if it has forecasts.
    pub regime: Option<String>,
    /// Distances, and how many clusters and loops its latest returns have at each.
    pub betti_curve: Vec<(f64, [usize; 2])>,
    /// What each signal forecasts.
    pub forecasts: Vec<SignalForecast>,
}

impl PoolView {
    fn new(address: Address, pool: &Pool, now: Timestamp) -> Self {
        let (pair, outlook) = (pool.pair.as_ref(), pool.outlook.as_ref());
        Self {
            address,
            pair: pair.map(|pair| {
                format!(
                    "{}/{}",
                    pair.symbols[usize::from(pair.is_turned)],
                    pair.symbols[usize::from(!pair.is_turned)]
                )
                .into()
            }),
            listed: pair.is_some_and(|pair| pair.is_listed),
            fee_bps: pair.map(|pair| f64::from(pair.fee) / 100.0),
            price: pool.depth.map(|(ratio, _)| pool.price(ratio)),
            liquidity: pool.depth.map(|(_, liquidity)| liquidity),
            seen_at: pool.seen_at,
            followed: pool.is_followed,
            heat: pool.heat(now),
            events: pool.events,
            swaps: pool.swaps,
            regime: outlook.map(|outlook| outlook.regime().into()),
            betti_curve: outlook.map(|outlook| outlook.diagram().betti_curve(16)).unwrap_or_default(),
            forecasts: outlook.map(|outlook| outlook.forecasts()).unwrap_or_default(),
        }
    }
}

/// The lender's last rates for one token.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReserveView {
    /// Its symbol, or else its address.
    pub token: String,
    /// When they were set.
    pub time: Timestamp,
    /// The yearly rate for lending.
    pub supply_rate: f64,
    /// The yearly rate for borrowing.
    pub borrow_rate: f64,
}

/// Everything, as of one block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatchView {
    /// The last block that was read.
    pub block: u64,
    /// Its time.
    pub time: Timestamp,
    /// How many events have been triaged.
    pub events: u64,
    /// How many reorgs have been met.
    pub reorgs: u64,
    /// The followed pools first, and the hottest first among those and among the rest.
    pub pools: Vec<PoolView>,
    /// The lender's rates.
    pub reserves: Vec<ReserveView>,
    /// The most surprising events of the last day, the most first.
    pub anomalies: Vec<Anomaly>,
}

impl WatchView {
    pub(crate) fn new(state: &State, book: Option<&AddressBook>, reorgs: u64) -> Self {
        let mut pools = Vec::from_iter(
            state.pools.iter().map(|(address, pool)| PoolView::new(*address, pool, state.time)),
        );
        pools.sort_by(|a, b| b.followed.cmp(&a.followed).then(b.heat.total_cmp(&a.heat)));
        let tokens = book.map(AddressBook::tokens).unwrap_or_default();
        let reserve = |(token, &(time, [supply_rate, borrow_rate])): (&Address, &(Timestamp, [f64; 2]))| {
            let symbol =
                tokens.iter().find(|(_, known)| known.token == *token).map(|(symbol, _)| symbol.to_string());
            ReserveView { token: symbol.unwrap_or_else(|| token.to_string()), time, supply_rate, borrow_rate }
        };
        let State { block, time, events, .. } = *state;
        Self {
            block,
            time,
            events,
            reorgs,
            pools,
            reserves: state.rates.iter().map(reserve).collect(),
            anomalies: state.anomalies.clone(),
        }
    }

    /// Triages one pool's logs from a file, and keeps so many anomalies. Forecasts take longer than all the rest.
    pub fn of_logs(logs: &[EventLog], anomalies: usize, with_forecasts: bool) -> Self {
        let mut state = State::default();
        let pool = state.add(Address::ZERO, state.time);
        pool.follow(true);
        if with_forecasts {
            pool.forecast();
        }
        logs.iter().for_each(|log| state.take_event(log, anomalies));
        (state.block, state.time) = logs.last().map(|log| (log.block, log.time)).unwrap_or_default();
        Self::new(&state, None, 0)
    }
}
