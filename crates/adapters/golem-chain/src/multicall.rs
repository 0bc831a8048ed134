//! Many reads in one call, through Multicall3.

use std::marker::PhantomData;

use alloy_primitives::{Address, Bytes};
use alloy_sol_types::SolCall;

use crate::abi::Multicall;
use crate::{AddressBook, BlockHeader, ChainError, Rpc, Venue};

/// Calls to make together, each of which gives a ticket for its answer.
#[derive(Default)]
pub(crate) struct Questions(Vec<(Address, Bytes)>);
pub(crate) struct Ticket<C>(usize, PhantomData<C>);
pub(crate) struct Answers(Vec<Option<Bytes>>);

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
        let answers = self.call(
            book.multicall,
            &Multicall::aggregate3Call { asks: calls.iter().map(ask).collect() },
            block,
        )?;
        match answers.len() == calls.len() {
            true => Ok(answers.into_iter().map(|answer| answer.success.then_some(answer.data)).collect()),
            false => Err(ChainError::Unanswered("a node's answer has the wrong form".into())),
        }
    }
}

impl Questions {
    pub(crate) fn add<C: SolCall>(&mut self, target: Address, call: C) -> Ticket<C> {
        self.0.push((target, call.abi_encode().into()));
        Ticket(self.0.len() - 1, PhantomData)
    }

    pub(crate) fn ask(self, venue: &Venue, rpc: &Rpc, block: &BlockHeader) -> Result<Answers, ChainError> {
        rpc.read_many(&venue.book, &self.0, block).map(Answers)
    }
}

impl Answers {
    pub(crate) fn get<C: SolCall>(&self, ticket: &Ticket<C>) -> Option<C::Return> {
        C::abi_decode_returns(self.0[ticket.0].as_ref()?).ok()
    }

    pub(crate) fn need<C: SolCall>(&self, ticket: &Ticket<C>, what: &str) -> Result<C::Return, ChainError> {
        self.get(ticket).ok_or_else(|| ChainError::Unanswered(format!("{what} cannot be read")))
    }
}
