//! The bars that a replay has still to see. A long history waits on disk, so memory does not grow with it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::ops::Range;

use golem_market_data::Series;
use golem_portfolio::Candles;

use crate::codec::encode;
use crate::error::Error;

/// The bars that are in memory at a time.
const CHUNK: usize = 32_768;

pub(crate) struct BarSpool {
    loaded: VecDeque<Candles>,
    /// The rest, and how many chunks of them there are.
    spooled: Option<(BufReader<File>, usize)>,
}

fn chunk(series: &Series, bars: Range<usize>) -> VecDeque<Candles> {
    bars.map(|at| Candles { bar: series.bars()[at], watched: Vec::new(), activity: series.activity(at) })
        .collect()
}

fn spool(series: &Series, bars: Range<usize>) -> std::io::Result<BufReader<File>> {
    let (mut file, end) =
        (BufWriter::new(tempfile::tempfile().or_else(|_| tempfile::tempfile_in("."))?), bars.end);
    bars.step_by(CHUNK)
        .try_for_each(|start| file.write_all(&encode(&chunk(series, start..end.min(start + CHUNK)))))?;
    let mut file = file.into_inner()?;
    file.rewind().map(|()| BufReader::new(file))
}

impl BarSpool {
    /// From the bar at this position on. With no room for a temporary file, all of them stay in memory.
    pub(crate) fn new(series: &Series, first: usize) -> Self {
        let end = series.bars().len();
        let rest = end.min(first + CHUNK)..end;
        match (!rest.is_empty()).then(|| spool(series, rest.clone())) {
            Some(Ok(file)) => Self {
                loaded: chunk(series, first..rest.start),
                spooled: Some((file, rest.len().div_ceil(CHUNK))),
            },
            _ => Self { loaded: chunk(series, first..end), spooled: None },
        }
    }

    pub(crate) fn peek(&self) -> Option<&Candles> {
        self.loaded.front()
    }

    pub(crate) fn take(&mut self) -> Result<Option<Candles>, Error> {
        let bar = self.loaded.pop_front();
        if let Some((file, chunks @ 1..)) = self.spooled.as_mut().filter(|_| self.loaded.is_empty()) {
            self.loaded = ciborium::from_reader(file)
                .map_err(|error| Error::Failed(format!("cannot read the replay's bars back: {error}")))?;
            *chunks -= 1;
        }
        Ok(bar)
    }
}
