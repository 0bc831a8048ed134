//! The chain, as the treasury uses it.

use std::sync::{Mutex, PoisonError};

use bardo_serve::{RpcHistory, SendOutcome, Sender, Statement, StatementQuery};
use bardo_x402::{Facilitator, Payment, PaymentRejection};
use golem_core::Timestamp;
use golem_evm::{
    Address, Authorization, BlockHeader, Call, ChainError, Rpc, SignedAuthorization, Signer, Usdc,
};

pub(crate) trait TreasuryChain: Send + Sync {
    fn verify(&self, payment: &Payment) -> Result<Option<PaymentRejection>, ChainError>;

    /// The latest block with enough confirmations.
    fn confirmed(&self) -> Result<BlockHeader, ChainError>;

    /// The block that the chain now has at a height.
    fn block(&self, number: u64) -> Result<BlockHeader, ChainError>;

    /// The first block at or after a time, among those that the endpoints keep.
    fn block_at(&self, time: Timestamp, last: &BlockHeader) -> Result<u64, ChainError>;

    /// A block at which to open the books, and the treasury's balance there.
    fn opening(&self) -> Result<(BlockHeader, u64), ChainError>;

    /// The treasury's transfers in the query's blocks, which end with `last`.
    fn statement(&self, query: &StatementQuery, last: &BlockHeader) -> Result<Statement, ChainError>;

    fn settle_on_chain(&self, authorizations: &[SignedAuthorization])
    -> Result<Vec<SendOutcome>, ChainError>;

    /// Sends ether. It may or may not land.
    fn fuel(&self, to: Address, wei: u64) -> Result<(), ChainError>;
}

pub(crate) struct RpcTreasuryChain {
    pub(crate) rpc: Rpc,
    pub(crate) usdc: Usdc,
    pub(crate) signer: Signer,
    pub(crate) confirmations: u64,
    /// With the URL to name as the resource.
    pub(crate) facilitator: Option<(Facilitator, String)>,
    pub(crate) sender: Mutex<Sender>,
}

impl RpcTreasuryChain {
    fn send<'a>(
        &self,
        calls: impl IntoIterator<Item = (Call, Option<(Usdc, &'a Authorization)>)>,
    ) -> Result<Vec<SendOutcome>, ChainError> {
        self.sender.lock().unwrap_or_else(PoisonError::into_inner).send(&self.rpc, &self.signer, calls)
    }
}

impl TreasuryChain for RpcTreasuryChain {
    fn verify(&self, payment: &Payment) -> Result<Option<PaymentRejection>, ChainError> {
        payment.verify(&self.rpc, &self.usdc)
    }

    fn confirmed(&self) -> Result<BlockHeader, ChainError> {
        self.rpc.confirmed(&self.rpc.head()?, self.confirmations)
    }

    fn block(&self, number: u64) -> Result<BlockHeader, ChainError> {
        self.rpc.block(number)
    }

    fn block_at(&self, time: Timestamp, last: &BlockHeader) -> Result<u64, ChainError> {
        Ok(self.rpc.oldest_since(time, last)?.number)
    }

    fn opening(&self) -> Result<(BlockHeader, u64), ChainError> {
        let mut block = self.confirmed()?;
        // A local chain may be so young that its USDC is not confirmed yet.
        if self.rpc.code(self.usdc.address, &block)?.is_empty() {
            block = self.rpc.head()?;
        }
        let balance = self.usdc.balance(&self.rpc, self.signer.address(), &block)?;
        Ok((block, balance))
    }

    fn statement(&self, query: &StatementQuery, last: &BlockHeader) -> Result<Statement, ChainError> {
        query.run(&RpcHistory { rpc: &self.rpc, usdc: self.usdc, account: query.account, last })
    }

    fn settle_on_chain(
        &self,
        authorizations: &[SignedAuthorization],
    ) -> Result<Vec<SendOutcome>, ChainError> {
        let Some((facilitator, resource)) = &self.facilitator else {
            return self.send(authorizations.iter().map(|signed| {
                let is_outside = signed.authorization.from != self.signer.address();
                (self.usdc.settlement_call(signed), is_outside.then_some((self.usdc, &signed.authorization)))
            }));
        };
        let offer = |signed| match facilitator.settle(self.usdc, signed, resource) {
            Ok(transaction) => Ok(SendOutcome::Sent(transaction)),
            Err(ChainError::Reverts(reason)) => {
                Ok(SendOutcome::Bounced(self.rpc.head()?.number, reason.to_string()))
            }
            Err(error) => Err(error),
        };
        // A facilitator answers only once a block has the payment.
        std::thread::scope(|scope| {
            let threads =
                Vec::from_iter(authorizations.iter().map(|signed| scope.spawn(move || offer(signed))));
            Ok(threads
                .into_iter()
                .map(|thread| {
                    thread
                        .join()
                        .expect("an offer does not panic")
                        .unwrap_or_else(|error| SendOutcome::Unsent(error.to_string()))
                })
                .collect())
        })
    }

    fn fuel(&self, to: Address, wei: u64) -> Result<(), ChainError> {
        match self.send([(Call::payment(to, wei.into()), None)])?.pop() {
            Some(SendOutcome::Bounced(_, reason) | SendOutcome::Unsent(reason)) => {
                Err(ChainError::Refused(reason.into()))
            }
            _ => Ok(()),
        }
    }
}
