//! One tool's view of the chain: every read at one block, batched through Multicall3.

use std::sync::{Mutex, MutexGuard, PoisonError};

use alloy_sol_types::SolCall;
use golem_core::Untrusted;
use golem_custody::{Account, Grant};
use golem_evm::{Address, AddressBook, BlockHeader, Bytes, ChainError, EventLog, Rpc};
use golem_venues::Venue;
use serde_json::Value;

use super::abi;
use super::cache::{Cache, Read};
use super::values::{Recent, TokenInfo};
use crate::{ToolError, ToolErrorKind};

/// Makes these calls in one request, and gives a result for each.
macro_rules! read {
    ($reader:expr, $($to:expr => $call:expr),+ $(,)?) => {{
        let mut answers = $reader.raw(&[$($crate::chain::reader::encoded($to, &$call)),+])?.into_iter();
        ($($crate::chain::reader::decoded($to, &$call, answers.next().flatten()),)+)
    }};
}
pub(super) use read;

pub(super) fn encoded(to: Address, call: &impl SolCall) -> Read {
    (to, call.abi_encode().into())
}

pub(super) fn decoded<C: SolCall>(to: Address, _: &C, answer: Option<Bytes>) -> Result<C::Return, ToolError> {
    let value = answer.and_then(|bytes| C::abi_decode_returns(&bytes).ok());
    value.ok_or_else(|| ToolErrorKind::NotFound.because(format!("nothing at {to} answers {}", C::SIGNATURE)))
}

pub(super) struct BlockReader<'a> {
    pub(super) rpc: &'a Rpc,
    pub(super) venue: &'a Venue,
    pub(super) book: &'a AddressBook,
    pub(super) block: BlockHeader,
    grant: Option<&'a std::path::Path>,
    cache: &'a Mutex<Cache>,
}

fn locked(cache: &Mutex<Cache>) -> MutexGuard<'_, Cache> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> BlockReader<'a> {
    pub(super) fn new(
        (rpc, venue): &'a (Rpc, Venue),
        grant: Option<&'a std::path::Path>,
        cache: &'a Mutex<Cache>,
    ) -> Result<Self, ToolError> {
        let known = locked(cache).head(rpc.clock().elapsed());
        let block = known.map_or_else(
            || rpc.head().inspect(|head| locked(cache).set_head(Some((head.clone(), rpc.clock().elapsed())))),
            Ok,
        )?;
        Ok(Self { rpc, venue, book: &venue.book, block, grant, cache })
    }

    /// A transaction has been sent, so the next tool must see a later block.
    pub(super) fn forget(&self) {
        locked(self.cache).set_head(None);
    }

    pub(super) fn raw(&self, reads: &[Read]) -> Result<Vec<Option<Bytes>>, ToolError> {
        let (block, mut cache) = (self.block.hash, locked(self.cache));
        let mut likely = cache.expect(reads);
        if let Some(known) = reads.iter().map(|read| cache.get(block, read)).collect() {
            return Ok(known);
        }
        likely.retain(|read| cache.get(block, read).is_none());
        drop(cache);
        let all = [reads, &likely].concat();
        let mut answers = match self.rpc.read_many(self.book, &all, &self.block) {
            Err(ChainError::Refused(_)) if !likely.is_empty() => {
                self.rpc.read_many(self.book, reads, &self.block)
            }
            answers => answers,
        }?;
        // A guess may have failed only for want of gas.
        let sure = all
            .into_iter()
            .zip(answers.clone())
            .enumerate()
            .filter(|(at, (_, answer))| *at < reads.len() || answer.is_some());
        sure.for_each(|(_, (read, answer))| locked(self.cache).put(block, read, answer));
        answers.truncate(reads.len());
        Ok(answers)
    }

    /// Many calls of one function.
    pub(super) fn each<C: SolCall>(
        &self,
        calls: impl IntoIterator<Item = (Address, C)>,
    ) -> Result<Vec<Result<C::Return, ToolError>>, ToolError> {
        let calls = Vec::from_iter(calls);
        let answers = self.raw(&Vec::from_iter(calls.iter().map(|(to, call)| encoded(*to, call))))?;
        Ok(calls.iter().zip(answers).map(|((to, call), answer)| decoded(*to, call, answer)).collect())
    }

    pub(super) fn coins(&self, tokens: &[Address]) -> Result<Vec<TokenInfo>, ToolError> {
        let calls = tokens
            .iter()
            .flat_map(|&token| [encoded(token, &abi::symbolCall {}), encoded(token, &abi::decimalsCall {})]);
        let (answers, listed) = (self.raw(&Vec::from_iter(calls))?, self.book.tokens());
        let coin = |(&address, [symbol, decimals]): (&Address, &[Option<Bytes>; 2])| {
            let symbol = decoded(address, &abi::symbolCall {}, symbol.clone()).unwrap_or("?".into());
            let listed =
                listed.iter().find(|(_, known)| known.token == address).map(|(symbol, _)| symbol.to_string());
            Ok(TokenInfo {
                address: address.into(),
                listed: listed.is_some(),
                symbol: listed.unwrap_or_else(|| Untrusted::cut(&symbol, 12).to_string()),
                decimals: decoded(address, &abi::decimalsCall {}, decimals.clone())?,
            })
        };
        tokens.iter().zip(answers.as_chunks().0).map(coin).collect()
    }

    pub(super) fn coin(&self, name: &str) -> Result<TokenInfo, ToolError> {
        Ok(self.coins(&[self.book.token(name)?])?.remove(0))
    }

    /// Those of the address book.
    pub(super) fn known_coins(&self) -> Result<Vec<TokenInfo>, ToolError> {
        self.coins(&Vec::from_iter(self.book.tokens().into_iter().map(|(_, known)| known.token)))
    }

    pub(super) fn logs(&self, filter: Value, recent: &Recent) -> Result<Vec<EventLog>, ToolError> {
        Ok(self.rpc.dated_logs(filter, recent.start(self.rpc, &self.block)?..=self.block.number)?)
    }

    /// The Golem's grant, as its file now has it.
    pub(super) fn account(&self) -> Result<Account, ToolError> {
        let path = self.grant.filter(|path| path.exists()).ok_or_else(|| {
            ToolErrorKind::NotConfigured.because("there is no grant; `bardo grant` makes one")
        })?;
        Grant::read(path)
            .and_then(|grant| Account::new(self.venue.clone(), grant))
            .map_err(|error| ToolErrorKind::NotConfigured.because(error))
    }
}
