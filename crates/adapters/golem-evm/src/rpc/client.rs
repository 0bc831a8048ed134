//! Tries each endpoint in turn, and backs off when all are rate limiting.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use alloy_primitives::{Bytes, U64};
use golem_core::Secret;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::clock::{Clock, SteadyClock};
use crate::error::ChainError;
use crate::rpc::endpoint::{Endpoint, EndpointError};
use crate::rpc::http::Http;
use crate::rpc::transport::{Transport, TransportError};

/// An endpoint that has failed is tried last for this many seconds.
const DEMOTION_SECONDS: u64 = 30;
/// The waits, in milliseconds, before asking again while an endpoint is rate limiting.
const BACKOFF: [u64; 3] = [250, 750, 2_000];
/// The most requests in a batch. This is the smallest limit among the public endpoints.
const BATCH: usize = 10;
/// Once told to stop, it asks nothing after this many seconds, so that no node can hold up a shutdown.
const SHUTDOWN_GRACE_SECONDS: u64 = 18;

struct Shared {
    endpoints: Vec<Arc<Endpoint>>,
    clock: Arc<dyn Clock>,
    /// The chain that was expected, or else the first that answered.
    chain_id: AtomicU64,
    stopped_at: AtomicU64,
    /// The block of the last transaction that landed.
    landed: AtomicU64,
    requests: AtomicU64,
}

/// One chain's endpoints, in order of preference. An endpoint on another chain is never used.
#[derive(Clone)]
pub struct Rpc {
    shared: Arc<Shared>,
    stop: Arc<AtomicBool>,
}

impl Rpc {
    /// Reaches these URLs, on the machine's clock. Nothing is sent yet.
    pub fn connect(urls: &[Secret], chain_id: Option<u64>) -> Result<Self, ChainError> {
        let transport = |url| Http::new(url).map(|http| Arc::new(http) as Arc<dyn Transport>);
        Ok(Self::new(
            urls.iter().map(transport).collect::<Result<_, _>>()?,
            chain_id,
            Arc::new(SteadyClock::new()),
        ))
    }

    /// Uses any transports and clock.
    pub fn new(transports: Vec<Arc<dyn Transport>>, chain_id: Option<u64>, clock: Arc<dyn Clock>) -> Self {
        let endpoint =
            |transport| Arc::new(Endpoint { transport, chain_id: 0.into(), demoted_until: 0.into() });
        let (endpoints, chain_id) =
            (transports.into_iter().map(endpoint).collect(), chain_id.unwrap_or(0).into());
        Self {
            shared: Arc::new(Shared {
                endpoints,
                clock,
                chain_id,
                stopped_at: 0.into(),
                landed: 0.into(),
                requests: 0.into(),
            }),
            stop: Arc::default(),
        }
    }

    /// Makes every request fail from 18 seconds after this flag is first seen set.
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// A separate client for each endpoint, with that endpoint's name.
    pub fn each(&self) -> impl Iterator<Item = (&str, Self)> {
        let Shared { endpoints, clock, chain_id, .. } = &*self.shared;
        let alone = |endpoint: &Endpoint| {
            Self::new(vec![endpoint.transport.clone()], Some(chain_id.load(Relaxed)), clock.clone())
        };
        endpoints.iter().map(move |endpoint| (endpoint.transport.name(), alone(endpoint)))
    }

    /// The clock.
    pub fn clock(&self) -> &dyn Clock {
        &*self.shared.clock
    }

    /// How many requests have been sent. Each retry counts, and a batch counts as one.
    pub fn requests(&self) -> u64 {
        self.shared.requests.load(Relaxed)
    }

    /// The id of the chain, once an endpoint has confirmed it.
    pub fn chain_id(&self) -> Result<u64, ChainError> {
        self.first(|endpoint| Ok(endpoint.chain_id.load(Relaxed)))
    }

    /// Calls any method.
    pub fn request<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, ChainError> {
        self.first(|endpoint| endpoint.ask(method, &params))
    }

    pub(crate) fn batch(&self, calls: &[(&str, Value)]) -> Result<Vec<Value>, ChainError> {
        let mut answers = Vec::new();
        for calls in calls.chunks(BATCH) {
            answers.extend(self.first(|endpoint| endpoint.ask_all(calls))?);
        }
        Ok(answers)
    }

    /// Offers a signed transaction to every endpoint that is answering. An error does not mean that it was not
    /// taken, and success does not mean that it will land.
    pub fn broadcast(&self, raw: &Bytes) -> Result<(), ChainError> {
        let mut outcome = Err(ChainError::Unanswered("there is no endpoint".into()));
        for endpoint in self.in_order() {
            if outcome.is_ok() && endpoint.demoted_until.load(Relaxed) > self.seconds() {
                break;
            }
            let sent = self
                .try_one(endpoint, |endpoint| endpoint.ask::<Value>("eth_sendRawTransaction", &json!([raw])));
            outcome = outcome.or(sent.map(drop).map_err(|failure| endpoint.error(failure)));
        }
        outcome
    }

    /// Makes [`Self::head`] refuse any block older than this one.
    pub(crate) fn require_block(&self, block: u64) {
        self.shared.landed.fetch_max(block, Relaxed);
    }

    /// The block of the last transaction that was seen to land.
    pub(super) fn last_landed(&self) -> u64 {
        self.shared.landed.load(Relaxed)
    }

    fn seconds(&self) -> u64 {
        self.clock().elapsed().as_secs()
    }

    fn in_order(&self) -> Vec<&Endpoint> {
        let (mut endpoints, now): (Vec<&Endpoint>, _) =
            (self.shared.endpoints.iter().map(Arc::as_ref).collect(), self.seconds());
        endpoints.sort_by_key(|endpoint| endpoint.demoted_until.load(Relaxed).max(now));
        endpoints
    }

    fn try_one<T>(
        &self,
        endpoint: &Endpoint,
        ask: impl Fn(&Endpoint) -> Result<T, EndpointError>,
    ) -> Result<T, EndpointError> {
        let failed = |cause: String| EndpointError::Fault(TransportError::Failed(cause));
        if self.stop.load(Relaxed) {
            let since = self.shared.stopped_at.compare_exchange(0, self.seconds(), Relaxed, Relaxed);
            if since.is_err_and(|since| self.seconds() >= since + SHUTDOWN_GRACE_SECONDS) {
                return Err(failed("there is no time left to ask it".into()));
            }
        }
        let checked = || {
            if endpoint.chain_id.load(Relaxed) == 0 {
                let id = endpoint.ask::<U64>("eth_chainId", &json!([]))?.to();
                match self.shared.chain_id.compare_exchange(0, id, Relaxed, Relaxed) {
                    Err(wanted) if wanted != id => {
                        return Err(failed(format!("it is on chain {id}, not {wanted}")));
                    }
                    _ => endpoint.chain_id.store(id, Relaxed),
                }
            }
            self.shared.requests.fetch_add(1, Relaxed);
            ask(endpoint)
        };
        checked().inspect_err(|failure| {
            if matches!(failure, EndpointError::Fault(_)) {
                endpoint.demoted_until.store(self.seconds() + DEMOTION_SECONDS, Relaxed);
            }
        })
    }

    /// Asks each endpoint in turn until one answers. One node's refusal is not final, since it may lack a block that
    /// another has.
    pub(super) fn first<T>(
        &self,
        ask: impl Fn(&Endpoint) -> Result<T, EndpointError>,
    ) -> Result<T, ChainError> {
        let (mut endpoints, mut waits) = (self.in_order(), BACKOFF.into_iter());
        let mut error = ChainError::Unanswered("there is no endpoint".into());
        loop {
            let mut busy = Vec::new();
            for endpoint in endpoints {
                match self.try_one(endpoint, &ask) {
                    Ok(value) => return Ok(value),
                    Err(failure) => {
                        busy.extend(failure.is_transient().then_some(endpoint));
                        error = endpoint.error(failure);
                    }
                }
            }
            let Some(wait) = waits.next().filter(|_| !busy.is_empty()) else { return Err(error) };
            self.clock().sleep(Duration::from_millis(wait));
            endpoints = busy;
        }
    }
}
