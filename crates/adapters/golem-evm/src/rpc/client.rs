//! Tries each endpoint in turn, and again after whatever failure may pass.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use alloy_primitives::{Bytes, U64};
use golem_core::Secret;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::clock::{Clock, SteadyClock};
use crate::error::ChainError;
use crate::rpc::endpoint::{Connection, Endpoint, parse};
use crate::rpc::failure::{EndpointError, has_any};
use crate::rpc::transport::Transport;

/// An endpoint that has failed is tried last for this many seconds.
const DEMOTION_SECONDS: u64 = 30;
/// The wait before asking again doubles from the first of these to the second.
const SHORTEST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);
/// No request is tried again once it has taken this long.
const PATIENCE: Duration = Duration::from_secs(9);
/// A reservation lapses after this many seconds unless it is renewed.
const RESERVATION_SECONDS: u64 = 5;
/// Once told to stop, it asks nothing after this many seconds, so that no node can hold up a shutdown.
const SHUTDOWN_GRACE_SECONDS: u64 = 18;
/// How geth, reth, Nethermind and anvil say that they have a transaction already.
const KNOWN_WORDS: [&str; 3] = ["already known", "alreadyknown", "already imported"];

struct Shared {
    endpoints: Vec<Arc<Endpoint>>,
    clock: Arc<dyn Clock>,
    /// The chain that was expected, or else the first that answered.
    chain_id: AtomicU64,
    stopped_at: AtomicU64,
    /// The block of the last transaction that landed.
    landed: AtomicU64,
    requests: AtomicU64,
    /// Whether this is the client that the endpoints are reserved for, whenever they are.
    sends_exits: AtomicBool,
}

/// Answers that were fetched ahead of their requests, and the requests that have been made since.
#[derive(Default)]
pub(super) struct Prefetched {
    pub(super) answers: Vec<((&'static str, Value), Value)>,
    pub(super) asked: Vec<(String, Value)>,
}

/// One chain's endpoints, in order of preference. An endpoint on another chain is never used.
#[derive(Clone)]
pub struct Rpc {
    shared: Arc<Shared>,
    stop: Arc<AtomicBool>,
    /// `None` outside [`Self::read_ahead`].
    pub(super) prefetched: Arc<Mutex<Option<Prefetched>>>,
}

impl Rpc {
    /// Reaches these URLs, on the machine's clock. Nothing is sent yet.
    pub fn connect(urls: &[Secret], chain_id: Option<u64>) -> Result<Self, ChainError> {
        let endpoints = urls.iter().map(Endpoint::at).collect::<Result<_, _>>()?;
        Ok(Self::over(endpoints, chain_id.unwrap_or(0), Arc::new(SteadyClock::new())))
    }

    /// Uses any transports and clock.
    pub fn new(transports: Vec<Arc<dyn Transport>>, chain_id: Option<u64>, clock: Arc<dyn Clock>) -> Self {
        Self::over(transports.into_iter().map(Endpoint::new).collect(), chain_id.unwrap_or(0), clock)
    }

    fn over(endpoints: Vec<Arc<Endpoint>>, chain_id: u64, clock: Arc<dyn Clock>) -> Self {
        let shared = Shared {
            endpoints,
            clock,
            chain_id: chain_id.into(),
            stopped_at: 0.into(),
            landed: 0.into(),
            requests: 0.into(),
            sends_exits: false.into(),
        };
        Self { shared: Arc::new(shared), stop: Arc::default(), prefetched: Arc::default() }
    }

    /// Makes every request fail from 18 seconds after this flag is first seen set. Its reads ahead are its own and its
    /// clones', and no longer this client's.
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, prefetched: Arc::default(), ..self }
    }

    /// A separate client for each endpoint, with that endpoint's name.
    pub fn each(&self) -> impl Iterator<Item = (&str, Self)> {
        let Shared { endpoints, clock, chain_id, .. } = &*self.shared;
        let alone = |endpoint: &Arc<Endpoint>| {
            Self::over(vec![endpoint.clone()], chain_id.load(Relaxed), clock.clone())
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
        self.first(|node| Ok(node.endpoint.chain_id.load(Relaxed)))
    }

    /// Has the process's other clients of these endpoints wait for the next few seconds, so that an exit has the whole
    /// of any rate limit.
    pub fn reserve_for_exit(&self) {
        self.shared.sends_exits.store(true, Relaxed);
        let until = self.seconds() + RESERVATION_SECONDS;
        self.shared.endpoints.iter().for_each(|endpoint| endpoint.reserved_until.store(until, Relaxed));
    }

    /// Calls any method.
    pub fn request<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, ChainError> {
        match self.take_prefetched(method, &params) {
            Some(answer) => Ok(answer),
            None => self.first(|node| node.ask(method, &params)),
        }
    }

    /// The answer that was fetched ahead for this request, if there is one. Each is used once.
    pub(super) fn take_prefetched<T: DeserializeOwned>(&self, method: &str, params: &Value) -> Option<T> {
        let mut prefetched = self.prefetched.lock().expect("no thread has panicked");
        let Prefetched { answers, asked } = prefetched.as_mut()?;
        asked.push((method.to_owned(), params.clone()));
        let place = answers.iter().position(|(call, _)| call.0 == method && call.1 == *params)?;
        parse(answers.swap_remove(place).1).ok()
    }

    /// Offers a signed transaction to every endpoint that is answering. An error does not mean that it was not
    /// taken, and success does not mean that it will land.
    pub fn broadcast(&self, raw: &Bytes) -> Result<(), ChainError> {
        let (taken_by, may_have_arrived) = (Cell::new(std::ptr::null()), Cell::new(false));
        let offer = |node: &Connection<'_>| match node.ask::<Value>("eth_sendRawTransaction", &json!([raw])) {
            Err(EndpointError::Refused(words)) if has_any(&words, &KNOWN_WORDS) => Ok(()),
            // A refusal says nothing of an earlier try that got no answer, and may even be due to it.
            Err(EndpointError::Refused(words)) if may_have_arrived.get() => Err(EndpointError::Unfit(words)),
            outcome => outcome.map(drop).inspect_err(|failure| {
                may_have_arrived.update(|may| {
                    may || matches!(failure, EndpointError::Spoilt(_) | EndpointError::Unfit(_))
                })
            }),
        };
        self.first(|node| offer(node).inspect(|()| taken_by.set(node.endpoint)))?;
        let is_answering = |endpoint: &&Endpoint| endpoint.demoted_until.load(Relaxed) <= self.seconds();
        for endpoint in self.in_order().into_iter().filter(is_answering) {
            if !std::ptr::eq(endpoint, taken_by.get()) {
                _ = self.try_one(endpoint, offer);
            }
        }
        Ok(())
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

    pub(super) fn in_order(&self) -> Vec<&Endpoint> {
        let (mut endpoints, now) =
            (Vec::from_iter(self.shared.endpoints.iter().map(Arc::as_ref)), self.seconds());
        endpoints.sort_by_key(|endpoint| endpoint.demoted_until.load(Relaxed).max(now));
        endpoints
    }

    fn is_out_of_time(&self) -> bool {
        self.stop.load(Relaxed) && {
            let since = self.shared.stopped_at.compare_exchange(0, self.seconds(), Relaxed, Relaxed);
            since.is_err_and(|since| self.seconds() >= since + SHUTDOWN_GRACE_SECONDS)
        }
    }

    fn check_chain(&self, node: &Connection<'_>) -> Result<(), EndpointError> {
        if node.endpoint.chain_id.load(Relaxed) == 0 {
            node.endpoint.chain_id.store(node.ask::<U64>("eth_chainId", &json!([]))?.to(), Relaxed);
        }
        let id = node.endpoint.chain_id.load(Relaxed);
        match self.shared.chain_id.compare_exchange(0, id, Relaxed, Relaxed) {
            Err(wanted) if wanted != id => {
                // It may be mended, so it is asked again the next time.
                node.endpoint.chain_id.store(0, Relaxed);
                Err(EndpointError::Unfit(format!("it is on chain {id}, not {wanted}")))
            }
            Ok(_) | Err(_) => Ok(()),
        }
    }

    fn try_one<T>(
        &self,
        endpoint: &Endpoint,
        ask: impl FnOnce(&Connection<'_>) -> Result<T, EndpointError>,
    ) -> Result<T, EndpointError> {
        if self.is_out_of_time() {
            return Err(EndpointError::Unfit("there is no time left to ask it".into()));
        }
        if !self.shared.sends_exits.load(Relaxed) && endpoint.reserved_until.load(Relaxed) > self.seconds() {
            return Err(EndpointError::Busy);
        }
        let node = Connection { endpoint, clock: self.clock() };
        let outcome = self.check_chain(&node).and_then(|()| {
            self.shared.requests.fetch_add(1, Relaxed);
            ask(&node)
        });
        if outcome.as_ref().is_err_and(|failure| !failure.is_answer()) {
            endpoint.demoted_until.store(self.seconds() + DEMOTION_SECONDS, Relaxed);
        }
        outcome
    }

    /// Asks each endpoint in turn until one answers. One node's refusal is not final, since it may lack a block that
    /// another has.
    pub(super) fn first<T>(
        &self,
        ask: impl FnMut(&Connection<'_>) -> Result<T, EndpointError>,
    ) -> Result<T, ChainError> {
        self.first_of(self.in_order(), ask)
    }

    pub(super) fn first_of<T>(
        &self,
        mut endpoints: Vec<&Endpoint>,
        mut ask: impl FnMut(&Connection<'_>) -> Result<T, EndpointError>,
    ) -> Result<T, ChainError> {
        let (give_up_at, mut wait) = (self.clock().elapsed() + PATIENCE, SHORTEST_BACKOFF);
        let mut error = ChainError::Unanswered("there is no endpoint".into());
        for tries in 1.. {
            let mut again = Vec::new();
            for endpoint in endpoints {
                match self.try_one(endpoint, &mut ask) {
                    Ok(value) => return Ok(value),
                    Err(failure) => {
                        again.extend((tries < failure.most_tries()).then_some(endpoint));
                        error = endpoint.error(failure);
                    }
                }
            }
            if again.is_empty() || self.clock().elapsed() >= give_up_at {
                break;
            }
            self.clock().sleep(wait);
            (endpoints, wait) = (again, (wait * 2).min(LONGEST_BACKOFF));
        }
        Err(error)
    }
}
