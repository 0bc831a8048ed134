//! How a Golem is born on a chain.

use golem_core::Timestamp;
use golem_defi::Strategy;
use golem_evm::{AddressBook, BlockHeader};
use golem_facts::Setup;
use golem_market_data::Bar;
use golem_venues::ExtraToken;

use super::doctor::{Finding, Health};
use super::settings::Chain;
use crate::chain_event::{ChainEvent, Origin, Parties};
use crate::chain_record::FEE_SAMPLES;
use crate::entry::{Genesis, JournalInput};
use crate::error::Error;
use crate::golem::Conception;

/// The most bars of history that a warm-up takes.
const MOST_HISTORY: usize = 100_000;
/// History whose last close is further than this factor from the pool is of some other market.
const OTHER_MARKET: f64 = 3.0;
/// Base's blocks take two seconds.
const BLOCKS_AN_HOUR: u64 = 1_800;
/// A newborn reads the base fee of one block in each so many hours of the past week.
const HOURS_A_SAMPLE: usize = 12;

impl Chain {
    /// A newborn's first inputs. It fails if the Golem could not trade.
    pub(crate) fn conceive(&self, mut setup: Setup, strategy: Strategy) -> Result<Conception, Error> {
        let (rpc, venue) = (&self.rpc, self.venue.clone().for_market(strategy.market())?);
        let head = rpc.head()?;
        venue.check(rpc, &head, &ExtraToken::among(strategy.instruments()))?;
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
                grant_kind: grant.kind(),
                anchors: AddressBook::anchors(),
            });
        }
        if let Some(misfit) = self.misfit(&strategy, bounds) {
            return Err(Error::Input(misfit.to_string()));
        }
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
        let mut inputs: Vec<_> =
            bars.into_iter().map(|bar| (bar.time + self.tick, JournalInput::Market(bar.into()))).collect();
        if parties.is_some() {
            inputs.push((now, JournalInput::Chain(Box::new(ChainEvent::BaseFees(self.past_fees(&head))))));
        }
        inputs.push((now, JournalInput::Begin));
        (setup.live, setup.simulated) = (parties.is_some(), rpc.is_local());
        let origin = Origin {
            chain_id: rpc.chain_id()?,
            genesis: rpc.block(0)?.hash,
            block: head.number,
            nanos,
            parties,
            parent: None,
        };
        Ok((Genesis { setup, strategy, interval: self.tick, origin: Some(origin) }, inputs))
    }

    /// A week of base fees, oldest first, as far as the chain and the node go back.
    fn past_fees(&self, head: &BlockHeader) -> Vec<u128> {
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
