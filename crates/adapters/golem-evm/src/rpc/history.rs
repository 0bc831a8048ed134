//! Finds blocks by their time. Nothing here assumes how often a chain makes one, or that a node still has its first.

use alloy_primitives::{B256, U64};
use golem_core::{Span, Timestamp};
use serde_json::json;

use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::endpoint::parse;
use crate::rpc::types::BlockHeader;

/// So many blocks to a timestamp, and so many seconds between timestamps.
struct Schedule {
    /// The first block with its timestamp.
    start: BlockHeader,
    blocks: i64,
    seconds: i64,
}

impl Schedule {
    fn time_of(&self, number: u64) -> Timestamp {
        let steps = (number as i64 - self.start.number as i64).div_euclid(self.blocks);
        self.start.time + Span::from_seconds(steps * self.seconds)
    }
}

impl Rpc {
    /// The hash of block 0, which tells apart chains with one id. `None` from a node that has pruned it.
    pub fn genesis(&self) -> Result<Option<B256>, ChainError> {
        Ok(self.block_if_kept(0)?.map(|block| block.hash))
    }

    /// The latest block that [`BlockHeader::confirms`] allows at this head, or block 0 of a chain that is too young.
    pub fn confirmed(&self, head: &BlockHeader, confirmations: u64) -> Result<BlockHeader, ChainError> {
        if confirmations <= 1 {
            return Ok(head.clone());
        }
        let deep_enough = self.block(head.number.saturating_sub(confirmations - 1))?;
        if head.confirms(&deep_enough, confirmations) {
            return Ok(deep_enough);
        }
        let too_late = head.time - BlockHeader::time_to_confirm(confirmations) + Span::from_seconds(1);
        match self.last_before(too_late, deep_enough)? {
            (Some(block), _) => Ok(block),
            (None, oldest) => Ok(oldest),
        }
    }

    /// The first block at or after a time, or else the one after `head`. It fails if the node's blocks begin after that
    /// time, and the chain's do not.
    pub fn block_at(&self, time: Timestamp, head: &BlockHeader) -> Result<u64, ChainError> {
        if head.time < time {
            return Ok(head.number + 1);
        }
        match self.last_before(time, head.clone())? {
            (None, oldest) if oldest.number > 1 && oldest.time > time => Err(ChainError::Refused(
                format!("the endpoint keeps no blocks from before {} UTC", oldest.time.minute()).into(),
            )),
            (_, first) => Ok(first.number),
        }
    }

    /// The first block at or after a time, among those that the node keeps, or else `head`.
    pub fn oldest_since(&self, time: Timestamp, head: &BlockHeader) -> Result<BlockHeader, ChainError> {
        if head.time < time { Ok(head.clone()) } else { Ok(self.last_before(time, head.clone())?.1) }
    }

    /// The times of these blocks, which are in order. On a chain that keeps a steady pace, a few reads give them all.
    pub(super) fn times_of(&self, numbers: &[u64]) -> Result<Vec<Timestamp>, ChainError> {
        if let [first, _, _, .., last] = *numbers
            && let Some(schedule) = self.schedule(&self.block(first)?, &self.block(last)?)?
        {
            return Ok(numbers.iter().map(|&number| schedule.time_of(number)).collect());
        }
        let call = |&number: &u64| ("eth_getBlockByNumber", json!([U64::from(number), false]));
        let headers = self.batch(&Vec::from_iter(numbers.iter().map(call)))?;
        let time = |(header, &number)| Ok(parse::<BlockHeader>(header).or_else(|_| self.block(number))?.time);
        headers.into_iter().zip(numbers).map(time).collect()
    }

    /// The steady pace that leads from one block to another, if there is one.
    fn schedule(&self, first: &BlockHeader, last: &BlockHeader) -> Result<Option<Schedule>, ChainError> {
        let (blocks, seconds) = ((last.number - first.number) as i64, (last.time - first.time).seconds());
        if seconds <= 0 {
            return Ok(Some(Schedule { start: first.clone(), blocks: blocks + 1, seconds: 1 }));
        }
        let schedule = match blocks > seconds {
            true => {
                let (_, start) = self.last_before(first.time + Span::from_seconds(1), last.clone())?;
                Schedule { start, blocks: (blocks + seconds / 2) / seconds, seconds: 1 }
            }
            false => Schedule { start: first.clone(), blocks: 1, seconds: seconds / blocks },
        };
        let middle = self.block(first.number.midpoint(last.number))?;
        let fits = [first, &middle, last].iter().all(|block| schedule.time_of(block.number) == block.time);
        Ok(fits.then_some(schedule))
    }

    fn block_if_kept(&self, number: u64) -> Result<Option<BlockHeader>, ChainError> {
        match self.block(number) {
            Err(ChainError::Refused(_)) => Ok(None),
            read => read.map(Some),
        }
    }

    /// The last block before a time, if the node has one, and the block after it. `later` is not before that time.
    fn last_before(
        &self,
        time: Timestamp,
        mut later: BlockHeader,
    ) -> Result<(Option<BlockHeader>, BlockHeader), ChainError> {
        // The answer is in `lowest..=later.number`.
        let (start, mut earlier, mut lowest) = (later.clone(), None::<BlockHeader>, 0);
        let mut may_guess = true;
        while lowest < later.number {
            let span = later.number - lowest;
            let known = earlier.as_ref().map_or((&later, &start), |earlier| (earlier, &later));
            let number = match earlier.is_some() || lowest > 0 {
                false => later
                    .number
                    .saturating_sub(blocks_back(known, &later, time).max(start.number - later.number)),
                true if may_guess && earlier.is_some() => {
                    later.number.saturating_sub(blocks_back(known, &later, time))
                }
                true => lowest.midpoint(later.number),
            };
            let number = number.clamp(lowest, later.number - 1);
            match self.block_if_kept(number)? {
                Some(block) if block.time >= time => later = block,
                found => (earlier, lowest) = (found, number + 1),
            }
            // Guessing is quick on a regular chain, and halving in between bounds it on any other.
            may_guess = !may_guess || (later.number - lowest) * 2 <= span;
        }
        Ok((earlier, later))
    }
}

/// About how many blocks before `from` the last one before `time` is, at the pace between two blocks.
fn blocks_back((older, newer): (&BlockHeader, &BlockHeader), from: &BlockHeader, time: Timestamp) -> u64 {
    let seconds = (from.time - time).seconds() as f64 + 0.5;
    let blocks_a_second = match (newer.time - older.time).seconds() {
        ..=0 => 1.0,
        taken => (newer.number - older.number) as f64 / taken as f64,
    };
    (seconds * blocks_a_second).ceil() as u64
}
