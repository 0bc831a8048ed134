//! Files of a pool's events and a lender's rates, as a backtest reads them.

use std::fs::OpenOptions;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use golem_core::Timestamp;
use golem_evm::{Address, AddressBook, EventLog, Rpc, U256};
use golem_market_data::{RawLog, ReadOptions};
use golem_venues::aave::RateUpdate;
use golem_venues::uniswap::PoolEvent;
use serde_json::{Value, json};

use crate::WatchError;
use crate::reads::Reads;

const EVENTS: &str = "block_number,block_timestamp,tx_type,transaction_hash,pool_log_index,sender,receipt,amount0,amount1,\
                      total_liquidity,sqrtPriceX96,current_tick,tick_lower,tick_upper,liquidity,owner\n";
const RATES: &str = "block_number,block_timestamp,liquidity_rate,variable_borrow_rate,liquidity_index,variable_borrow_index\n";
const BLOCKS_PER_READ: u64 = 1_900;
const MAX_LINE: u64 = 1_024;

/// Reads a file of one pool's undecoded logs.
pub fn read_logs(path: &Path, options: ReadOptions) -> Result<Vec<EventLog>, WatchError> {
    let log = |raw: RawLog| {
        EventLog::new(
            raw.transaction.into(),
            raw.place,
            raw.time,
            raw.topics.into_iter().map(Into::into).collect(),
            raw.data.into(),
        )
    };
    let logs = Vec::from_iter(RawLog::read(path, options)?.into_iter().map(log));
    let is_pools =
        |log: &&EventLog| log.topics.first().is_some_and(|topic| PoolEvent::TOPICS.contains(topic));
    let complaint =
        match logs.iter().filter(is_pools).find(|log| PoolEvent::decode(&log.topics, &log.data).is_none()) {
            Some(log) => format!("log {} of block {} is cut short", log.index, log.block),
            None if !logs.iter().any(|log| is_pools(&log)) => {
                "none of its logs is a Uniswap V3 pool's".into()
            }
            None => return Ok(logs),
        };
    Err(WatchError::Input(format!("{}: {complaint}", path.display())))
}

/// Writes the pool's events among these logs, and returns how many there are.
pub fn write_events(logs: &[EventLog], out: &mut impl Write) -> io::Result<u64> {
    out.write_all(EVENTS.as_bytes())?;
    logs.iter()
        .filter_map(event_row)
        .try_fold(0, |rows, row| out.write_all(row.as_bytes()).map(|()| rows + 1))
}

fn event_row(log: &EventLog) -> Option<String> {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let event = PoolEvent::decode(&log.topics, &log.data)?;
    let cells = [
        format!("{},{},{},{},{}", log.block, log.time, event.kind, log.transaction, log.index),
        format!("{:#x}", event.actor),
        cell(event.recipient.map(|recipient| format!("{recipient:#x}"))),
        format!("{},{}", event.amounts[0], event.amounts[1]),
        cell(event.price.and(event.liquidity)),
        cell(event.price.map(|(root, _)| root)),
        cell(event.price.map(|(_, tick)| tick)),
        cell(event.range.map(|[lower, _]| lower)),
        cell(event.range.map(|[_, upper]| upper)),
        cell(event.range.and(event.liquidity)),
        cell(event.owner.map(|owner| format!("{owner:#x}"))),
    ];
    Some(cells.join(",") + "\n")
}

fn rate_row(log: &EventLog) -> Option<String> {
    let RateUpdate { rates, indices, .. } = RateUpdate::decode(&log.topics, &log.data)?;
    let decimal = |ray: U256| {
        let digits = format!("{:0>28}", ray.to_string());
        format!("{}.{}", &digits[..digits.len() - 27], &digits[digits.len() - 27..])
    };
    Some(format!(
        "{},{},{},{}\n",
        log.block,
        log.time,
        rates.map(decimal).join(","),
        indices.map(decimal).join(",")
    ))
}

/// How many rows a file had, and how many it has.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    /// Before.
    pub kept: u64,
    /// After.
    pub rows: u64,
}

/// The rows of the last block that a file has. A kill may have cut them short, so they are fetched again.
struct Ending {
    block: u64,
    first_row: String,
    /// The bytes and the rows before them.
    before: (u64, u64),
}

/// Something whose history can be downloaded.
pub struct History<'a> {
    rpc: &'a Rpc,
    filter: Value,
    header: &'static str,
    row: fn(&EventLog) -> Option<String>,
}

impl<'a> History<'a> {
    /// A Uniswap V3 pool's events.
    pub fn of_pool(rpc: &'a Rpc, book: &AddressBook, pool: Address) -> Result<Self, WatchError> {
        if (Reads { rpc, book, block: &rpc.head()? }).pairs(&[pool])?[0].is_none() {
            return Err(WatchError::Input(format!("there is no Uniswap V3 pool at {pool}")));
        }
        Ok(Self {
            rpc,
            filter: json!({ "address": pool, "topics": [PoolEvent::TOPICS] }),
            header: EVENTS,
            row: event_row,
        })
    }

    /// A token's rates and indices in Aave V3.
    pub fn of_rates(rpc: &'a Rpc, book: &AddressBook, token: Address) -> Result<Self, WatchError> {
        if book.lender.is_zero() {
            return Err(WatchError::Input("this chain has no lender; set addresses.lender".into()));
        }
        Ok(Self {
            rpc,
            filter: json!({ "address": book.lender, "topics": [RateUpdate::TOPIC, token.into_word()] }),
            header: RATES,
            row: rate_row,
        })
    }

    fn rows(&self, blocks: std::ops::RangeInclusive<u64>) -> Result<Vec<String>, WatchError> {
        Ok(self.rpc.dated_logs(self.filter.clone(), blocks)?.iter().filter_map(self.row).collect())
    }

    /// The first block of an earlier download, how it ends, and how many rows it has.
    fn earlier(&self, path: &Path) -> Result<Option<(u64, Ending, u64)>, WatchError> {
        let Ok(file) = std::fs::File::open(path) else { return Ok(None) };
        let foreign = || {
            WatchError::Input(format!(
                "{} exists and is not an earlier download of this; choose another file",
                path.display()
            ))
        };
        let (mut file, mut line, mut length, mut found) =
            (BufReader::new(file), String::new(), 0, None::<(u64, Ending, u64)>);
        while file.by_ref().take(MAX_LINE).read_line(&mut line).map_err(|_| foreign())? > 0 {
            if (length == 0 && !self.header.starts_with(&line)) || line.len() as u64 == MAX_LINE {
                return Err(foreign());
            } else if length > 0 && line.ends_with('\n') {
                let block =
                    line.split(',').next().and_then(|block| block.parse().ok()).ok_or_else(foreign)?;
                found = Some(match found {
                    Some((first, ending, rows)) if ending.block == block => (first, ending, rows + 1),
                    other => {
                        let (first, rows) = other.map_or((block, 0), |(first, _, rows)| (first, rows));
                        (first, Ending { block, first_row: line.clone(), before: (length, rows) }, rows + 1)
                    }
                });
            }
            length += std::mem::take(&mut line).len() as u64;
        }
        match &found {
            Some((_, ending, _))
                if self.rows(ending.block..=ending.block)?.first() != Some(&ending.first_row) =>
            {
                Err(foreign())
            }
            _ => Ok(found),
        }
    }

    /// Downloads up to `to`, leaving out the blocks that lack so many `confirmations`. A new file starts at `from`, or else a week
    /// before, and one that was begun carries on. `progress` hears of the share that is done.
    pub fn download(
        &self,
        path: &Path,
        (from, to): (Option<Timestamp>, Timestamp),
        confirmations: u64,
        mut progress: impl FnMut(f64),
    ) -> Result<Written, WatchError> {
        let (head, earlier) = (self.rpc.head()?, self.earlier(path)?);
        let end = self.rpc.block_at(to, &head)?.min(self.rpc.confirmed(&head, confirmations)?.number + 1);
        let wanted = self.rpc.block_at(from.unwrap_or(to - golem_core::Span::days(7)), &head)?;
        let (start, (mut length, mut rows), kept) = match earlier {
            Some((first, ..))
                if from.is_some()
                    && wanted < first
                    && !self
                        .rows(wanted.max(first.saturating_sub(BLOCKS_PER_READ))..=first - 1)?
                        .is_empty() =>
            {
                return Err(WatchError::Input(format!(
                    "{} begins later, and rows can only be added at its end; choose another file",
                    path.display()
                )));
            }
            Some((_, ending, kept)) if ending.block >= end => return Ok(Written { kept, rows: kept }),
            Some((_, ending, kept)) => (ending.block, ending.before, kept),
            None => (wanted, (0, 0), 0),
        };
        let mut file = None;
        for first in (start..end).step_by(BLOCKS_PER_READ as usize) {
            let page = self.rows(first..=(first + BLOCKS_PER_READ).min(end) - 1)?;
            if !page.is_empty() {
                let file = match &mut file {
                    Some(file) => file,
                    unopened => {
                        let file = OpenOptions::new().create(true).append(true).open(path)?;
                        file.try_lock().map_err(|_| io::Error::other("another download is writing to it"))?;
                        file.set_len(length)?;
                        unopened.insert(file)
                    }
                };
                let text = if length == 0 { self.header } else { "" }.to_owned() + &page.concat();
                file.write_all(text.as_bytes())?;
                (length, rows) = (length + text.len() as u64, rows + page.len() as u64);
            }
            progress((first - start) as f64 / (end - start) as f64);
        }
        if rows == 0 {
            Err(WatchError::Input("nothing happened there in that time".into()))
        } else {
            Ok(Written { kept, rows })
        }
    }
}
