//! Finds one decision in a folder of results.

mod words;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use golem_context::Advice;
use golem_core::{Timestamp, Untrusted};
use golem_heartbeat::Verdict;
use golem_mortality::Cause;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::output::decisions::{Entry, FILE, FORMAT, Header, Outcome, Settled, Tick, VERSION};

const MAX_LINE: u64 = 1 << 20;

/// One tick's decision with everything behind it. It prints as plain words, and serializes as the record.
#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(rename = "strategy")]
    header: Header,
    tick: Tick,
    /// What became of its order.
    settled: Option<Settled>,
    /// What became of the orders that followed from it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sequel: Vec<Outcome>,
    /// What a Golem died of at this time.
    death: Option<Cause>,
    /// The last thing that a model had said by then, and when.
    advice: Option<(Timestamp, Result<Advice, Untrusted>)>,
    previous_order: Option<Timestamp>,
    next_order: Option<Timestamp>,
}

struct Lines {
    reader: BufReader<File>,
    name: String,
    line: String,
    number: usize,
}

impl Lines {
    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        let cause = Untrusted::from(cause.to_string());
        Error::Input(format!(
            "{}, line {}: {cause}; run the backtest again to rewrite it",
            self.name, self.number
        ))
    }

    fn advance(&mut self) -> Result<bool, Error> {
        self.line.clear();
        self.number += 1;
        let read = self.reader.by_ref().take(MAX_LINE).read_line(&mut self.line);
        Ok(read.map_err(|error| self.damaged(error))? > 0)
    }

    fn parse<T: for<'de> Deserialize<'de>>(&self) -> Result<T, Error> {
        serde_json::from_str(&self.line)
            .map_err(|error| self.damaged(format_args!("not a decision record ({error})")))
    }

    fn header(&mut self) -> Result<Header, Error> {
        #[derive(Deserialize)]
        struct Stamp {
            format: String,
            version: u32,
        }
        self.advance()?;
        match self.parse()? {
            Stamp { format, .. } if format != FORMAT => Err(self.damaged("not a decision record")),
            Stamp { version: VERSION, .. } => self.parse(),
            Stamp { version, .. } => Err(Error::Input(format!(
                "{} has format version {version}, which needs a newer Bardo",
                self.name
            ))),
        }
    }
}

/// What has been found so far.
#[derive(Default)]
struct Search {
    found: Option<Tick>,
    /// Whether the found tick has an order or a refusal.
    notable: bool,
    settled: Option<Settled>,
    sequel: Vec<Outcome>,
    previous_order: Option<Timestamp>,
    last_order: Option<Timestamp>,
    next_order: Option<Timestamp>,
    period: Option<(Timestamp, Timestamp)>,
}

impl Search {
    fn tick(&mut self, tick: Tick, wanted: Option<Timestamp>) {
        let (time, ordered) = (tick.time, matches!(tick.verdict, Verdict::Ordered { .. }));
        let notable = ordered || tick.held_back.is_some() || matches!(tick.verdict, Verdict::Refused { .. });
        self.period = Some((self.period.map_or(time, |(first, _)| first), time));
        if wanted.map_or(notable || !self.notable, |wanted| time <= wanted) {
            (self.found, self.notable, self.settled) = (Some(tick), notable, None);
            (self.previous_order, self.next_order, self.sequel) = (self.last_order, None, Vec::new());
        } else if ordered {
            self.next_order.get_or_insert(time);
        }
        self.last_order = ordered.then_some(time).or(self.last_order);
    }

    fn found_time(&self) -> Option<Timestamp> {
        self.found.as_ref().map(|tick| tick.time)
    }
}

impl Explanation {
    /// Explains the last decision at or before `time`. With no time, it explains the last order or refusal.
    pub fn find(folder: &Path, time: Option<Timestamp>) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let file = File::open(&path).map_err(|error| {
            Error::Input(format!(
                "{} cannot be read: {error}\n  = help: give the folder that `bardo backtest --out` wrote",
                path.display()
            ))
        })?;
        let mut lines = Lines {
            reader: BufReader::new(file),
            name: path.display().to_string(),
            line: String::new(),
            number: 0,
        };
        let (mut header, mut search) = (lines.header()?, Search::default());
        let (mut deaths, mut tunings, mut advice) = (Vec::new(), Vec::new(), Vec::new());
        while lines.advance()? {
            match lines.parse()? {
                Entry::Tick(tick) => search.tick(tick, time),
                Entry::Settled(settled) => {
                    if matches!(&search.found, Some(Tick { verdict: Verdict::Ordered { id, .. }, .. }) if *id == settled.id)
                    {
                        search.settled = Some(settled);
                    } else if search.settled.as_ref().is_some_and(|first| first.time == settled.time) {
                        search.sequel.push(settled.outcome);
                    }
                }
                Entry::Died { time, cause, .. } => deaths.push((time, cause)),
                Entry::Advised { time, advice: said } => advice.push((time, said)),
                Entry::Tuned { time, params, terms } => tunings.push((time, params, terms)),
            }
        }
        if let Some((_, params, terms)) =
            tunings.into_iter().rfind(|(time, ..)| Some(*time) < search.found_time())
        {
            (header.tuned, header.terms) = (params, terms);
        }
        let advice = advice.into_iter().rfind(|(time, _)| Some(*time) <= search.found_time());
        let death =
            deaths.into_iter().find(|&(time, _)| Some(time) == search.found_time()).map(|(_, cause)| cause);
        let (first, last) = search.period.ok_or_else(|| lines.damaged("there are no decisions"))?;
        match search.found.filter(|_| time.is_none_or(|time| time <= last)) {
            Some(tick) => Ok(Self {
                header,
                tick,
                settled: search.settled,
                sequel: search.sequel,
                death,
                advice,
                previous_order: search.previous_order,
                next_order: search.next_order,
            }),
            None => Err(Error::Input(format!(
                "nothing was decided then: the decisions run from {first} to {last}"
            ))),
        }
    }
}
