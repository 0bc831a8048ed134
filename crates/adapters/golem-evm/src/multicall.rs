//! Many reads in one call, through Multicall3.

use std::marker::PhantomData;

use alloy_primitives::{Address, Bytes};
use alloy_sol_types::SolCall;

use crate::abi::Multicall;
use crate::book::AddressBook;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::types::BlockHeader;

/// Reads to make together, at one block.
#[derive(Default)]
pub struct ReadBatch(pub(crate) Vec<(Address, Bytes)>);

/// Finds one read's result among those of its batch.
pub struct ReadHandle<C>(usize, PhantomData<C>);

/// What each read of a batch returned.
pub struct ReadResults(pub(crate) Vec<Option<Bytes>>);

impl Rpc {
    /// What each of these calls returns at a block, or `None` for one that reverts.
    pub fn read_many(
        &self,
        book: &AddressBook,
        calls: &[(Address, Bytes)],
        block: &BlockHeader,
    ) -> Result<Vec<Option<Bytes>>, ChainError> {
        let ask = |(target, data): &(Address, Bytes)| Multicall::Ask {
            target: *target,
            allowFailure: true,
            data: data.clone(),
        };
        let results = self.call(
            book.multicall,
            &Multicall::aggregate3Call { asks: calls.iter().map(ask).collect() },
            block,
        )?;
        match results.len() == calls.len() {
            true => Ok(results.into_iter().map(|answer| answer.success.then_some(answer.data)).collect()),
            false => Err(ChainError::Unanswered("a node's answer has the wrong form".into())),
        }
    }
}

impl ReadBatch {
    /// Adds a read.
    pub fn add<C: SolCall>(&mut self, target: Address, call: C) -> ReadHandle<C> {
        self.0.push((target, call.abi_encode().into()));
        ReadHandle(self.0.len() - 1, PhantomData)
    }

    /// Makes all the reads in one request.
    pub fn run(self, book: &AddressBook, rpc: &Rpc, block: &BlockHeader) -> Result<ReadResults, ChainError> {
        rpc.read_many(book, &self.0, block).map(ReadResults)
    }
}

impl ReadResults {
    /// A read's result, or `None` if it reverted or cannot be decoded.
    pub fn get<C: SolCall>(&self, handle: &ReadHandle<C>) -> Option<C::Return> {
        C::abi_decode_returns(self.0[handle.0].as_ref()?).ok()
    }

    /// A read's result, or an error that says that `what` cannot be read.
    pub fn need<C: SolCall>(&self, handle: &ReadHandle<C>, what: &str) -> Result<C::Return, ChainError> {
        self.get(handle).ok_or_else(|| ChainError::Unanswered(format!("{what} cannot be read")))
    }
}
