//! Answers at the latest block, and which reads tend to follow which.

use std::collections::HashMap;
use std::time::Duration;

use golem_evm::{Address, B256, BlockHeader, Bytes};

/// A head is used for this long, which is one block on Base.
const HEAD_LIFETIME: Duration = Duration::from_secs(2);
/// How many batches ahead are fetched with one that is asked for.
const PREFETCH_BATCHES: usize = 4;
const MAX_PREFETCHED: usize = 200;
const MAX_PATTERNS: usize = 256;
const MAX_ANSWERS: usize = 10_000;

pub(super) type Read = (Address, Bytes);

#[derive(Default)]
pub(super) struct Cache {
    head: Option<(BlockHeader, Duration)>,
    answers: HashMap<(B256, Read), Option<Bytes>>,
    last: Vec<Read>,
    /// The batch that most often follows each, and by how many it leads the others.
    patterns: HashMap<Vec<Read>, (Vec<Read>, u8)>,
}

impl Cache {
    pub(super) fn head(&self, now: Duration) -> Option<BlockHeader> {
        self.head.as_ref().filter(|(_, read)| now < *read + HEAD_LIFETIME).map(|(head, _)| head.clone())
    }

    pub(super) fn set_head(&mut self, head: Option<(BlockHeader, Duration)>) {
        self.answers.retain(|(block, _), _| head.as_ref().is_some_and(|(head, _)| head.hash == *block));
        self.head = head;
    }

    pub(super) fn get(&self, block: B256, read: &Read) -> Option<Option<Bytes>> {
        self.answers.get(&(block, read.clone())).cloned()
    }

    pub(super) fn put(&mut self, block: B256, read: Read, answer: Option<Bytes>) {
        if self.answers.len() < MAX_ANSWERS {
            self.answers.insert((block, read), answer);
        }
    }

    /// Learns that this batch followed the last, and returns the reads that are likely to follow it.
    pub(super) fn expect(&mut self, batch: &[Read]) -> Vec<Read> {
        if self.patterns.len() >= MAX_PATTERNS {
            self.patterns.retain(|_, (_, lead)| std::mem::replace(lead, *lead / 2) > 1);
        }
        let (next, lead) = self.patterns.entry(std::mem::replace(&mut self.last, batch.into())).or_default();
        match *lead {
            _ if next == batch => *lead = (*lead + 1).min(4),
            0 | 1 => (*next, *lead) = (batch.into(), 1),
            _ => *lead -= 1,
        }
        let follower = |batch: &&[Read]| {
            self.patterns.get(*batch).filter(|(_, lead)| *lead >= 2).map(|(next, _)| next.as_slice())
        };
        std::iter::successors(Some(batch), follower)
            .skip(1)
            .take(PREFETCH_BATCHES)
            .flatten()
            .take(MAX_PREFETCHED)
            .cloned()
            .collect()
    }
}
