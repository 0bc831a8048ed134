//! The bars that a replay has still to see. A long history waits on disk, so memory does not grow with it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};

use golem_market_data::Bar;

use crate::Error;
use crate::state::encode;

/// The bars that are in memory at a time.
const REEL: usize = 32_768;

pub(crate) struct Tape {
    loaded: VecDeque<Bar>,
    /// The rest, and how many reels of them there are.
    spooled: Option<(BufReader<File>, usize)>,
}

fn spool(bars: &[Bar]) -> std::io::Result<BufReader<File>> {
    let mut file = BufWriter::new(tempfile::tempfile()?);
    bars.chunks(REEL).try_for_each(|reel| file.write_all(&encode(&reel)))?;
    let mut file = file.into_inner()?;
    file.rewind().map(|()| BufReader::new(file))
}

impl Tape {
    /// With no room for a temporary file, all of them stay in memory.
    pub(crate) fn new(bars: &[Bar]) -> Self {
        let (first, rest) = bars.split_at(bars.len().min(REEL));
        match (!rest.is_empty()).then(|| spool(rest)) {
            Some(Ok(file)) => {
                Self { loaded: first.to_vec().into(), spooled: Some((file, rest.len().div_ceil(REEL))) }
            }
            _ => Self { loaded: bars.to_vec().into(), spooled: None },
        }
    }

    pub(crate) fn peek(&self) -> Option<&Bar> {
        self.loaded.front()
    }

    pub(crate) fn take(&mut self) -> Result<Option<Bar>, Error> {
        let bar = self.loaded.pop_front();
        if let Some((file, reels @ 1..)) = self.spooled.as_mut().filter(|_| self.loaded.is_empty()) {
            self.loaded = ciborium::from_reader(file)
                .map_err(|error| Error::Failed(format!("cannot read the replay's bars back: {error}")))?;
            *reels -= 1;
        }
        Ok(bar)
    }
}
