//! The bars that a replay has still to see. A long history waits on disk, so memory does not grow with it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::ops::Range;

use golem_market_data::{Activity, Bar, Series};

use crate::Error;
use crate::state::encode;

/// The bars that are in memory at a time.
const REEL: usize = 32_768;

type Frame = (Bar, Option<Box<Activity>>);

pub(crate) struct Tape {
    loaded: VecDeque<Frame>,
    /// The rest, and how many reels of them there are.
    spooled: Option<(BufReader<File>, usize)>,
}

fn frames(series: &Series, bars: Range<usize>) -> VecDeque<Frame> {
    bars.map(|at| (series.bars()[at], series.activity(at))).collect()
}

fn spool(series: &Series, bars: Range<usize>) -> std::io::Result<BufReader<File>> {
    let (mut file, end) =
        (BufWriter::new(tempfile::tempfile().or_else(|_| tempfile::tempfile_in("."))?), bars.end);
    bars.step_by(REEL)
        .try_for_each(|start| file.write_all(&encode(&frames(series, start..end.min(start + REEL)))))?;
    let mut file = file.into_inner()?;
    file.rewind().map(|()| BufReader::new(file))
}

impl Tape {
    /// From the bar at this position on. With no room for a temporary file, all of them stay in memory.
    pub(crate) fn new(series: &Series, first: usize) -> Self {
        let end = series.bars().len();
        let rest = end.min(first + REEL)..end;
        match (!rest.is_empty()).then(|| spool(series, rest.clone())) {
            Some(Ok(file)) => Self {
                loaded: frames(series, first..rest.start),
                spooled: Some((file, rest.len().div_ceil(REEL))),
            },
            _ => Self { loaded: frames(series, first..end), spooled: None },
        }
    }

    pub(crate) fn peek(&self) -> Option<&Frame> {
        self.loaded.front()
    }

    pub(crate) fn take(&mut self) -> Result<Option<Frame>, Error> {
        let bar = self.loaded.pop_front();
        if let Some((file, reels @ 1..)) = self.spooled.as_mut().filter(|_| self.loaded.is_empty()) {
            self.loaded = ciborium::from_reader(file)
                .map_err(|error| Error::Failed(format!("cannot read the replay's bars back: {error}")))?;
            *reels -= 1;
        }
        Ok(bar)
    }
}
