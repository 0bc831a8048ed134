//! The file that a download grows. It is a valid price file after every page.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use golem_core::Timestamp;

use super::types::{Candle, FetchError};

const HEADER: &str = "timestamp,open,high,low,close,volume\n";
const MAX_LINE: u64 = 1_024;

pub(super) struct Store<'a> {
    path: &'a Path,
    /// Opened at the first write, so that a download that fails at once changes nothing.
    file: Option<File>,
    /// The length of the whole lines. Past it is what a kill left half written.
    length: u64,
    rows: u64,
    ends: Option<(Timestamp, Candle)>,
}

fn candle(line: &str) -> Option<Candle> {
    let (time, cells) = line.trim_end().split_once(',')?;
    let cells: Vec<String> = cells.split(',').map(String::from).collect();
    Some(Candle { time: time.parse().ok()?, cells: cells.try_into().ok()? })
}

pub(super) fn same(one: &Candle, other: &Candle) -> bool {
    let numbers = |candle: &Candle| candle.cells.clone().map(|cell| cell.parse::<f64>().ok());
    one.time == other.time && numbers(one) == numbers(other)
}

impl<'a> Store<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self, FetchError> {
        let mut store = Self { path, file: None, length: 0, rows: 0, ends: None };
        let mut reader = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(store),
            file => BufReader::new(file?),
        };
        let foreign = || {
            FetchError::Request(format!(
                "{} exists and is not an earlier download; choose another file",
                path.display()
            ))
        };
        let mut line = String::new();
        while reader.by_ref().take(MAX_LINE).read_line(&mut line).map_err(|_| foreign())? > 0 {
            match (store.length, line.ends_with('\n')) {
                (0, _) if !HEADER.starts_with(&line) => return Err(foreign()),
                (_, false) if line.len() as u64 == MAX_LINE => return Err(foreign()),
                (_, false) => break,
                (0, true) => {}
                (_, true) => {
                    let candle = candle(&line).ok_or_else(foreign)?;
                    store.ends = Some((store.ends.map_or(candle.time, |(first, _)| first), candle));
                    store.rows += 1;
                }
            }
            store.length += line.len() as u64;
            line.clear();
        }
        Ok(store)
    }

    pub(super) fn rows(&self) -> u64 {
        self.rows
    }

    /// The first row's time and the last row, as the file was found.
    pub(super) fn ends(&self) -> Option<(Timestamp, Candle)> {
        self.ends.clone()
    }

    pub(super) fn append(&mut self, candles: &[Candle]) -> io::Result<()> {
        if candles.is_empty() {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            unopened => {
                let file = OpenOptions::new().create(true).append(true).open(self.path)?;
                file.try_lock().map_err(|_| io::Error::other("another download is writing to it"))?;
                file.set_len(self.length)?;
                unopened.insert(file)
            }
        };
        let mut text = String::from(if self.length == 0 { HEADER } else { "" });
        text.extend(candles.iter().map(|candle| format!("{},{}\n", candle.time, candle.cells.join(","))));
        file.write_all(text.as_bytes())?;
        self.length += text.len() as u64;
        self.rows += candles.len() as u64;
        Ok(())
    }
}
