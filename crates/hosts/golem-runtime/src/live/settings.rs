//! How a Golem is to run on a chain, and how it is born there.

use std::path::PathBuf;
use std::sync::Arc;

use golem_core::{Share, Span, Timestamp};
use golem_custody::{Account, Grant};
use golem_defi::Strategy;
use golem_evm::{AddressBook, BlockHeader, ChainError, Rpc, Signer};
use golem_market_data::{Bar, Series};
use golem_results::Setup;
use golem_venues::Venue;

use super::record::{FEE_SAMPLES, Origin, Parties, Step};
use super::{Finding, Health};
use crate::Error;
use crate::state::{Entry, Genesis};

/// The most bars of history that a warm-up takes.
const MOST_HISTORY: usize = 100_000;
/// History whose last close is further than this factor from the pool is of some other market.
const OTHER_MARKET: f64 = 3.0;
/// Base's blocks take two seconds.
const BLOCKS_AN_HOUR: u64 = 1_800;
/// A newborn reads the base fee of one block in each so many hours of the past week.
const HOURS_A_SAMPLE: usize = 12;

/// The right to trade real money.
#[derive(Clone)]
pub struct Custody {
    pub(super) signer: Arc<Signer>,
    pub(super) grant: PathBuf,
    pub(super) is_hosted: bool,
}

impl Custody {
    /// A key, and the file of its grant, which is read again whenever it changes.
    pub fn new(signer: Signer, grant: PathBuf) -> Self {
        Self { signer: Arc::new(signer), grant, is_hosted: false }
    }

    /// The same on Bardo Compute, which its identity then says.
    pub fn hosted(self) -> Self {
        Self { is_hosted: true, ..self }
    }

    pub(super) fn account(&self, venue: &Venue) -> Result<Account, ChainError> {
        let (account, key) = (Account::new(venue.clone(), Grant::read(&self.grant)?)?, self.signer.address());
        match account.grant().key() {
            granted if granted == key => Ok(account),
            granted => Err(ChainError::Input(format!(
                "the grant is for the key {granted}, and the Golem's key is {key}"
            ))),
        }
    }
}

/// A chain to run on.
#[derive(Clone)]
pub struct Chain {
    pub(super) rpc: Rpc,
    pub(super) venue: Venue,
    /// Without it, the Golem trades on paper.
    pub custody: Option<Custody>,
    /// The length of a bar. A folder keeps the one that it began with.
    pub tick: Span,
    /// Earlier bars, for a newborn to fill its windows and calibrate its forecasts on.
    pub history: Option<Series>,
    /// How many blocks, its own among them, a transaction waits before it is booked.
    pub confirmations: u64,
    /// By how much a swap may yield less than it did in simulation.
    pub slippage: Share,
    /// How long a transaction may be pending before it is replaced.
    pub replace_after: Span,
    /// How often the audit log is anchored.
    pub anchor_every: Span,
    /// The multiple of the week's median base fee above which only exits are sent.
    pub gas_breaker: u32,
}

impl Chain {
    /// Paper trading with hourly bars, and defaults that suit Base.
    pub fn new(rpc: Rpc, venue: Venue) -> Self {
        Self {
            rpc,
            venue,
            custody: None,
            tick: Span::HOUR,
            history: None,
            confirmations: 3,
            slippage: Share::nearest(0.003),
            replace_after: Span::from_seconds(20),
            anchor_every: Span::DAY,
            gas_breaker: 5,
        }
    }

    /// A newborn's first entries. It fails if the Golem could not trade.
    pub(crate) fn conceive(
        &self,
        mut setup: Setup,
        strategy: Strategy,
    ) -> Result<(Genesis, Vec<(Timestamp, Entry)>), Error> {
        let (rpc, venue) = (&self.rpc, self.venue.clone().for_market(strategy.market())?);
        let head = rpc.head()?;
        venue.check(rpc, &head, strategy.others())?;
        let (snapshot, mut parties, mut bounds) = (venue.snapshot(rpc, &head)?, None, None);
        if let Some(custody) = &self.custody {
            let account = custody.account(&venue)?;
            bounds = Some(account.grant().bounds());
            let findings = self.examine_custody(&account, &snapshot, Some(strategy.capital()))?;
            if let Some(Finding { words, .. }) =
                findings.into_iter().find(|finding| finding.health == Health::Broken)
            {
                return Err(Error::Input(words));
            }
            let grant = account.grant();
            parties = Some(Parties {
                owner: grant.owner(),
                key: grant.key(),
                purse: grant.kind(),
                anchors: AddressBook::anchors(),
            });
        }
        self.misfit(&strategy, bounds).map(Error::Input).map_or(Ok(()), Err)?;
        let (now, nanos) = (rpc.clock().now(), rpc.clock().elapsed().subsec_nanos());
        let bars = self.warm_up(now)?;
        if let Some(last) = bars
            .last()
            .filter(|last| (last.close.to_f64() / snapshot.pool.to_f64()).ln().abs() > OTHER_MARKET.ln())
        {
            return Err(Error::Input(format!(
                "the history ends at a price of {}, and the pool's is {}; is it of this market?",
                last.close, snapshot.pool
            )));
        }
        let mut entries: Vec<_> =
            bars.into_iter().map(|bar| (bar.time + self.tick, Entry::Bar(bar))).collect();
        if parties.is_some() {
            entries.push((now, Entry::Chain(Box::new(Step::BaseFees(self.past_fees(&head))))));
        }
        entries.push((now, Entry::Begin));
        (setup.live, setup.simulated) = (parties.is_some(), rpc.is_local());
        let origin = Origin {
            chain_id: rpc.chain_id()?,
            genesis: rpc.block(0)?.hash,
            block: head.number,
            nanos,
            parties,
            parent: None,
        };
        Ok((Genesis { setup, strategy, interval: self.tick, origin: Some(origin) }, entries))
    }

    /// A week of base fees, oldest first, as far as the chain and the node go back.
    pub(super) fn past_fees(&self, head: &BlockHeader) -> Vec<u128> {
        let earlier = (1..FEE_SAMPLES / HOURS_A_SAMPLE).map_while(|back| {
            let number = head.number.checked_sub((back * HOURS_A_SAMPLE) as u64 * BLOCKS_AN_HOUR)?;
            Some(self.rpc.block(number).ok()?.base_fee)
        });
        let mut fees: Vec<u128> =
            [head.base_fee].into_iter().chain(earlier).flat_map(|fee| [fee; HOURS_A_SAMPLE]).collect();
        fees.reverse();
        fees
    }

    /// The history's bars that have closed, joined into bars of one tick.
    fn warm_up(&self, now: Timestamp) -> Result<Vec<Bar>, Error> {
        let Some(series) = &self.history else { return Ok(Vec::new()) };
        let (tick, interval) = (self.tick.seconds(), series.interval());
        if tick % interval.seconds() != 0 {
            return Err(Error::Input(format!(
                "{} has bars of {interval}, which do not make up a tick of {}",
                series.name(),
                self.tick
            )));
        }
        let period = |bar: &Bar| Timestamp::from_unix(bar.time.unix().div_euclid(tick) * tick);
        let join = |parts: &[Bar]| {
            let (first, last) = (parts.first()?, parts.last()?);
            let high = parts.iter().map(|bar| bar.high).max_by(|a, b| a.to_f64().total_cmp(&b.to_f64()))?;
            let low = parts.iter().map(|bar| bar.low).min_by(|a, b| a.to_f64().total_cmp(&b.to_f64()))?;
            let (time, closed) = (period(first), last.time + interval);
            (closed >= time + self.tick && closed <= now)
                .then(|| Bar::new(time, [first.open, high, low, last.close]))
        };
        let mut bars: Vec<Bar> =
            series.bars().chunk_by(|a, b| period(a) == period(b)).filter_map(join).collect();
        bars.drain(..bars.len().saturating_sub(MOST_HISTORY));
        Ok(bars)
    }
}
