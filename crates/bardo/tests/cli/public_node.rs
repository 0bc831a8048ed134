//! A stand-in for a public endpoint, in front of the local chain. It refuses what those are known to refuse.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use alloy_primitives::U64;
use golem_core::Rng;
use golem_evm::{Http, Transport};
use serde_json::{Value, json};

#[derive(Default)]
pub(crate) struct Rules {
    /// Each call of a batch counts, and those over the limit are refused inside an HTTP 200.
    pub(crate) calls_a_second: Option<usize>,
    /// The share of requests that get a 429, a proxy's page, or half of their answer.
    pub(crate) spoilt: f64,
    pub(crate) largest_batch: Option<usize>,
    pub(crate) log_blocks: Option<u64>,
    /// Whether block 0 is gone.
    pub(crate) is_pruned: bool,
    /// Whether it gives no logs and no error, as a server does whose index lags.
    pub(crate) loses_logs: bool,
    pub(crate) refused_methods: Vec<&'static str>,
    /// Every request so far, as the list of its calls.
    pub(crate) requests: Vec<Vec<Value>>,
    /// How many batches it has refused, with an answer that was not spoilt.
    pub(crate) refused_batches: usize,
    accepted: VecDeque<Instant>,
}

pub(crate) struct PublicNode {
    pub(crate) url: String,
    rules: Arc<Mutex<Rules>>,
}

fn refusal(call: &Value, code: i64, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": call["id"], "error": { "code": code, "message": message } })
}

impl Rules {
    fn answer(&mut self, call: &Value, chain: &Http) -> Value {
        self.accepted.retain(|time| time.elapsed() < Duration::from_secs(1));
        if self.calls_a_second.is_some_and(|most| self.accepted.len() >= most) {
            return refusal(call, -32_007, "request limit reached");
        }
        self.accepted.push_back(Instant::now());
        let (method, first) = (call["method"].as_str().unwrap(), &call["params"][0]);
        let block = |key| serde_json::from_value::<U64>(first[key].clone()).unwrap_or_default().to::<u64>();
        match method {
            _ if self.refused_methods.contains(&method) => {
                refusal(call, -32_601, "this method needs a token")
            }
            "eth_getBlockByNumber" if self.is_pruned && first == "0x0" => {
                refusal(call, 4_444, "pruned history unavailable")
            }
            "eth_getLogs" if self.loses_logs => json!({ "jsonrpc": "2.0", "id": call["id"], "result": [] }),
            "eth_getLogs"
                if self.log_blocks.is_some_and(|most| block("toBlock") >= block("fromBlock") + most) =>
            {
                refusal(call, -32_600, "the block range is too wide")
            }
            _ => chain.send(call).unwrap_or_else(|_| refusal(call, -32_603, "upstream timeout")),
        }
    }

    fn respond(&mut self, request: &Value, chain: &Http, luck: &mut Rng) -> (u16, String) {
        self.requests.push(request.as_array().cloned().unwrap_or_else(|| vec![request.clone()]));
        let fault = (luck.uniform() < self.spoilt).then(|| (luck.uniform() * 3.0) as u8);
        if let Some(fault @ (0 | 1)) = fault {
            return (if fault == 0 { 429 } else { 502 }, "<h1>Busy</h1>".into());
        }
        let answer = match request {
            Value::Array(calls) if self.largest_batch.is_some_and(|most| calls.len() > most) => {
                self.refused_batches += usize::from(fault.is_none());
                refusal(request, -32_014, "too many calls in one batch")
            }
            Value::Array(calls) => calls.iter().map(|call| self.answer(call, chain)).collect(),
            call => self.answer(call, chain),
        };
        let mut body = answer.to_string();
        body.truncate(if fault.is_some() { body.len() / 2 } else { body.len() });
        (200, body)
    }
}

impl PublicNode {
    pub(crate) fn before(chain_url: &str) -> Self {
        let (server, rules) =
            (tiny_http::Server::http("127.0.0.1:0").unwrap(), Arc::<Mutex<Rules>>::default());
        let (url, shared) = (format!("http://{}", server.server_addr()), rules.clone());
        let (chain, mut luck) = (Http::new(&chain_url.to_owned().into()).unwrap(), Rng::new(1, 0));
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let Ok(asked) = serde_json::from_reader(request.as_reader()) else { continue };
                let (status, body) = shared.lock().unwrap().respond(&asked, &chain, &mut luck);
                let close = tiny_http::Header::from_bytes("connection", "close").unwrap();
                _ = request.respond(
                    tiny_http::Response::from_string(body).with_status_code(status).with_header(close),
                );
            }
        });
        Self { url, rules }
    }

    pub(crate) fn rules(&self) -> MutexGuard<'_, Rules> {
        self.rules.lock().unwrap()
    }
}
