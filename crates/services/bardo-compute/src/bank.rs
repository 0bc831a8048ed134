//! The chain, as the treasury uses it.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bardo_x402::{Facilitator, Payment, Rejection};
use golem_chain::{Address, Call, ChainError, Cheque, Fees, Fork, Header, Rpc, Signer, Transfer, Usdc};

/// How long a transaction may be pending before its nonce is used again, at a higher fee.
const STUCK: Duration = Duration::from_secs(15);
/// A smart wallet decides what checking its signature costs, and the treasury pays.
const MOST_GAS: u64 = 1_000_000;
/// The treasury never bids more than this many times the going fee.
const MOST_BID: u128 = 8;

/// What came of offering a cheque.
pub(crate) enum Offered {
    /// It may land.
    Sent,
    /// It cannot be carried out at this block, for this reason.
    Bounced(u64, String),
    /// It could not be sent now.
    Unsent(String),
}

pub(crate) trait Bank: Send + Sync {
    fn verify(&self, payment: &Payment) -> Result<Option<Rejection>, ChainError>;

    /// The latest block with enough confirmations.
    fn confirmed(&self) -> Result<Header, ChainError>;

    /// The treasury's transfers from one block up to another, and its balance there.
    fn statement(&self, from: u64, to: &Header) -> Result<(Vec<Transfer>, u64), ChainError>;

    fn cash(&self, cheques: &[Cheque]) -> Result<Vec<Offered>, ChainError>;

    /// Sends ether. It may or may not land.
    fn fuel(&self, to: Address, wei: u64) -> Result<(), ChainError>;
}

/// The treasury's transactions in flight. None of this is stored: a cheque that is dropped is offered again, and one
/// that is sent twice costs only gas.
pub(crate) struct Queue {
    landed: u64,
    next: u64,
    moved: Instant,
    outbid: Option<Fees>,
    fork: Option<Fork>,
}

impl Default for Queue {
    fn default() -> Self {
        Self { landed: 0, next: 0, moved: Instant::now(), outbid: None, fork: None }
    }
}

pub(crate) struct ChainBank {
    pub(crate) rpc: Rpc,
    pub(crate) usdc: Usdc,
    pub(crate) signer: Signer,
    pub(crate) confirmations: u64,
    /// With the URL to name as the resource.
    pub(crate) facilitator: Option<(Facilitator, String)>,
    pub(crate) queue: Mutex<Queue>,
}

impl ChainBank {
    fn send(&self, calls: impl IntoIterator<Item = Call>) -> Result<Vec<Offered>, ChainError> {
        let (rpc, queue) = (&self.rpc, &mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner));
        let (head, from) = (rpc.head()?, self.signer.address());
        let (landed, going) = (rpc.nonce(from, &head)?, Fees::at(head.base_fee));
        let raise = |last: Option<Fees>| {
            Some(going.outbidding(last.unwrap_or(going)))
                .filter(|fees| fees.most <= going.most * MOST_BID)
                .or(last)
        };
        if landed != queue.landed {
            (queue.landed, queue.next, queue.moved, queue.outbid) =
                (landed, queue.next.max(landed), Instant::now(), None);
        } else if queue.next == landed {
            queue.moved = Instant::now();
        } else if queue.moved.elapsed() > STUCK {
            (queue.next, queue.moved, queue.outbid) = (landed, Instant::now(), raise(queue.outbid));
        }
        let mut fork = queue.fork.take().map_or_else(|| Fork::new(rpc, &head), Ok)?;
        fork.pin(&head);
        let mut offer = |call| {
            let simulated = match fork.simulate(
                from,
                call,
                rpc.clock().now().max(head.time + golem_core::Span::from_seconds(1)),
            ) {
                Ok(simulated) if simulated.gas_used() <= MOST_GAS => simulated,
                Ok(_) => {
                    return Ok(Offered::Bounced(
                        head.number,
                        "its signature costs too much gas to check".into(),
                    ));
                }
                Err(ChainError::Reverts(reason)) => {
                    return Ok(Offered::Bounced(head.number, reason.to_string()));
                }
                Err(error) => return Err(error),
            };
            let fees = queue.outbid.filter(|fees| fees.most >= going.most).unwrap_or(going);
            match rpc.broadcast(&self.signer.sign(simulated, queue.next, fees)?.raw) {
                // The nonce may be taken by one that an earlier leader sent.
                Err(refusal @ ChainError::Refused(_)) => {
                    queue.outbid = raise(queue.outbid);
                    Err(refusal)
                }
                _ => {
                    queue.next += 1;
                    Ok(Offered::Sent)
                }
            }
        };
        let offered = calls
            .into_iter()
            .map(|call| offer(call).unwrap_or_else(|error| Offered::Unsent(error.to_string())))
            .collect();
        queue.fork = Some(fork);
        Ok(offered)
    }
}

impl Bank for ChainBank {
    fn verify(&self, payment: &Payment) -> Result<Option<Rejection>, ChainError> {
        payment.verify(&self.rpc, &self.usdc)
    }

    fn confirmed(&self) -> Result<Header, ChainError> {
        let head = self.rpc.head()?;
        if self.confirmations == 1 {
            Ok(head)
        } else {
            self.rpc.block(head.number.saturating_sub(self.confirmations - 1))
        }
    }

    fn statement(&self, from: u64, to: &Header) -> Result<(Vec<Transfer>, u64), ChainError> {
        let treasury = self.signer.address();
        Ok((
            self.usdc.transfers(&self.rpc, treasury, from..=to.number)?,
            self.usdc.balance(&self.rpc, treasury, to)?,
        ))
    }

    fn cash(&self, cheques: &[Cheque]) -> Result<Vec<Offered>, ChainError> {
        let Some((facilitator, resource)) = &self.facilitator else {
            return self.send(cheques.iter().map(|cheque| self.usdc.cash(cheque)));
        };
        let offer = |cheque| match facilitator.settle(self.usdc, cheque, resource) {
            Ok(()) => Ok(Offered::Sent),
            Err(ChainError::Reverts(reason)) => {
                Ok(Offered::Bounced(self.rpc.head()?.number, reason.to_string()))
            }
            Err(error) => Err(error),
        };
        // A facilitator answers only once a block has the payment.
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(cheques.iter().map(|cheque| scope.spawn(move || offer(cheque))));
            Ok(threads
                .into_iter()
                .map(|thread| {
                    thread
                        .join()
                        .expect("an offer does not panic")
                        .unwrap_or_else(|error| Offered::Unsent(error.to_string()))
                })
                .collect())
        })
    }

    fn fuel(&self, to: Address, wei: u64) -> Result<(), ChainError> {
        match self.send([Call::payment(to, wei.into())])?.pop() {
            Some(Offered::Bounced(_, reason) | Offered::Unsent(reason)) => {
                Err(ChainError::Refused(reason.into()))
            }
            _ => Ok(()),
        }
    }
}
