//! A service's own transactions. None of this is stored: an authorization that is dropped is offered again, and one that is
//! sent twice costs only gas.
//!
//! A smart wallet's code decides what its payment costs the treasury, and can pass a simulation and fail on chain. So
//! it has a budget, one transaction at a time, and none for a while after one has failed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use golem_core::Span;
use golem_evm::{Address, Authorization, B256, BlockHeader, Call, ChainError, Fees, Fork, Rpc, Signer, Usdc};

/// How long a transaction may be pending before its nonce is used again, at a higher fee.
const STUCK: Duration = Duration::from_secs(15);
const MOST_GAS: u64 = 700_000;
const MOST_READS: usize = 100;
/// The treasury never bids more than this many times the going fee.
const MOST_BID: u128 = 8;
const BARRED: Duration = Duration::from_secs(600);

/// What came of offering an authorization.
pub enum SendOutcome {
    /// It may land, in this transaction if that is known.
    Sent(Option<B256>),
    /// It cannot be carried out at this block, for this reason.
    Bounced(u64, String),
    /// It waits for an earlier one from the same payer.
    Queued,
    /// It could not be sent now.
    Unsent(String),
}

/// A smart wallet's payment that has been sent.
#[derive(Clone)]
struct InFlight {
    /// The nonce and the hash of its transaction.
    nonce: u64,
    hash: B256,
    usdc: Usdc,
    authorization: Authorization,
}

/// Sends from one key, without waiting for blocks.
#[derive(Default)]
pub struct Sender {
    /// The treasury's count of transactions on chain, and the next nonce to use.
    landed: u64,
    next: u64,
    /// When the first that is pending began to wait.
    since: Option<Instant>,
    outbid: Option<Fees>,
    fork: Option<Fork>,
    flying: BTreeMap<Address, InFlight>,
    barred: BTreeMap<Address, Instant>,
}

impl Sender {
    /// Each call comes with the outside payer's authorization that it settles, if there is one.
    pub fn send<'a>(
        &mut self,
        rpc: &Rpc,
        signer: &Signer,
        calls: impl IntoIterator<Item = (Call, Option<(Usdc, &'a Authorization)>)>,
    ) -> Result<Vec<SendOutcome>, ChainError> {
        let head = rpc.head()?;
        self.catch_up(rpc, &head, rpc.nonce(signer.address(), &head)?)?;
        let offer = |(call, payment)| {
            self.offer(rpc, signer, &head, call, payment)
                .unwrap_or_else(|error| SendOutcome::Unsent(error.to_string()))
        };
        Ok(calls.into_iter().map(offer).collect())
    }

    fn raise(&mut self, head: &BlockHeader) {
        let going = Fees::at(head.base_fee);
        self.outbid = Some(going.outbidding(self.outbid.unwrap_or(going)))
            .filter(|fees| fees.most <= going.most * MOST_BID)
            .or(self.outbid);
    }

    fn catch_up(&mut self, rpc: &Rpc, head: &BlockHeader, landed: u64) -> Result<(), ChainError> {
        if landed != self.landed {
            (self.landed, self.next, self.outbid) = (landed, self.next.max(landed), None);
            self.since = (self.next > landed).then(Instant::now);
        } else if self.since.take_if(|since| since.elapsed() > STUCK).is_some() {
            self.next = landed;
            self.flying.retain(|_, sent| sent.nonce < landed);
            self.raise(head);
        }
        self.barred.retain(|_, since| since.elapsed() < BARRED);
        for (payer, sent) in self.flying.clone().into_iter().filter(|(_, sent)| sent.nonce < landed) {
            let has_failed = match rpc.receipt(sent.hash) {
                Err(ChainError::Refused(_)) => !sent.usdc.is_spent(rpc, &sent.authorization, head)?,
                receipt => receipt?.is_some_and(|receipt| !receipt.succeeded()),
            };
            if has_failed {
                self.barred.insert(payer, Instant::now());
            }
            self.flying.remove(&payer);
        }
        Ok(())
    }

    fn offer(
        &mut self,
        rpc: &Rpc,
        signer: &Signer,
        head: &BlockHeader,
        call: Call,
        payment: Option<(Usdc, &Authorization)>,
    ) -> Result<SendOutcome, ChainError> {
        let payer = payment.map(|(_, authorization)| authorization.from);
        match payer {
            Some(payer) if self.flying.contains_key(&payer) => return Ok(SendOutcome::Queued),
            Some(payer) if self.barred.contains_key(&payer) => {
                return Ok(SendOutcome::Bounced(
                    head.number,
                    "a payment from this wallet has just failed on chain; try again in ten minutes".into(),
                ));
            }
            _ => {}
        }
        let has_code =
            payer.map(|payer| rpc.code(payer, head)).transpose()?.is_some_and(|code| !code.is_empty());
        // The fork is reused only after a success, so that what a failed payment loaded slows no other.
        let mut fork =
            self.fork.take().map_or_else(|| Fork::new(rpc, head), Ok)?.within(MOST_GAS, MOST_READS);
        fork.pin(head);
        let simulated = match fork.simulate(
            signer.address(),
            call,
            rpc.clock().now().max(head.time + Span::from_seconds(1)),
        ) {
            Err(ChainError::Reverts(reason)) => {
                return Ok(SendOutcome::Bounced(head.number, reason.to_string()));
            }
            simulated => simulated?,
        };
        let going = Fees::at(head.base_fee);
        let signed = signer.sign(
            simulated,
            self.next,
            self.outbid.filter(|fees| fees.most >= going.most).unwrap_or(going),
        )?;
        self.fork = Some(fork);
        if let Err(refusal @ ChainError::Refused(_)) = rpc.broadcast(&signed.raw) {
            // The nonce may be taken by one that an earlier leader sent.
            self.raise(head);
            return Err(refusal);
        }
        if let Some((usdc, authorization)) = payment.filter(|_| has_code) {
            let sent =
                InFlight { nonce: self.next, hash: signed.hash, usdc, authorization: authorization.clone() };
            self.flying.insert(authorization.from, sent);
        }
        self.since.get_or_insert_with(Instant::now);
        self.next += 1;
        Ok(SendOutcome::Sent(Some(signed.hash)))
    }
}
