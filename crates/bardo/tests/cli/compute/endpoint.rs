//! A stand-in for a free endpoint, in front of the real chain. It refuses what such endpoints are reported to refuse.

use std::sync::{Arc, Mutex, MutexGuard};

use bardo_http::{ApiClient, Method};
use serde_json::{Value, json};

use super::text;
use crate::deploy_targets::guest::StandIn;
use crate::stack::Stack;

#[derive(Default)]
pub(super) struct Limits {
    pub(super) refused_methods: &'static [&'static str],
    pub(super) widest_logs: Option<u64>,
    /// It has no block, state, receipt or log from before this block.
    pub(super) first_block: u64,
    /// Unless it does keep receipts.
    pub(super) keeps_receipts: bool,
    /// So many of its next searches of the logs find nothing, as when its index is behind its blocks.
    pub(super) late_logs: u32,
    pub(super) chain_id: Option<u64>,
}

pub(super) struct LimitedEndpoint(StandIn, Arc<Mutex<Limits>>);

fn number(value: &Value) -> Option<u64> {
    u64::from_str_radix(value.as_str()?.strip_prefix("0x")?, 16).ok()
}

fn answer(chain: &ApiClient, limits: &mut Limits, call: &Value) -> Value {
    let ask = |call: &Value| {
        chain.send(chain.json(Method::POST, "", call)).map(|answer| answer.json).unwrap_or_default()
    };
    let refusal = |code: i64, message: &str| json!({ "jsonrpc": "2.0", "id": call["id"], "error": { "code": code, "message": message } });
    let (method, params, mut answer) = (text(&call["method"]), &call["params"], Value::Null);
    if limits.refused_methods.contains(&method.as_str()) {
        return refusal(-32_601, "the method is not available on this plan");
    }
    if let Some(id) = limits.chain_id.filter(|_| method == "eth_chainId") {
        return json!({ "jsonrpc": "2.0", "id": call["id"], "result": format!("{id:#x}") });
    }
    if method == "eth_getLogs" && limits.late_logs > 0 {
        limits.late_logs -= 1;
        return json!({ "jsonrpc": "2.0", "id": call["id"], "result": [] });
    }
    let block = match method.as_str() {
        "eth_getBlockByNumber" | "eth_getBlockReceipts" => number(&params[0]),
        "eth_getLogs" => number(&params[0]["fromBlock"]),
        "eth_getTransactionReceipt" if !limits.keeps_receipts => {
            answer = ask(call);
            number(&answer["result"]["blockNumber"])
        }
        _ => params.as_array().and_then(|params| params.last()?.get("blockHash")).and_then(|hash| {
            let call =
                json!({ "jsonrpc": "2.0", "id": 1, "method": "eth_getBlockByHash", "params": [hash, false] });
            number(&ask(&call)["result"]["number"])
        }),
    };
    let width = number(&params[0]["toBlock"]).zip(block).map(|(to, from)| to + 1 - from);
    if block.is_some_and(|block| block < limits.first_block) {
        refusal(4_444, "pruned history unavailable")
    } else if width.zip(limits.widest_logs).is_some_and(|(width, widest)| width > widest) {
        refusal(-32_600, "you can make eth_getLogs requests with up to a 10 block range")
    } else if answer.is_null() {
        ask(call)
    } else {
        answer
    }
}

impl LimitedEndpoint {
    pub(super) fn start(stack: &Stack, limits: Limits) -> Self {
        let (chain, shared) =
            (ApiClient::new(&text(&stack.about["rpc_url"])).unwrap(), Arc::new(Mutex::new(limits)));
        let limits = shared.clone();
        let server = StandIn::start(move |request, body| {
            let limits = &mut *limits.lock().unwrap();
            let answered = match body.as_array() {
                Some(calls) => calls.iter().map(|call| answer(&chain, limits, call)).collect(),
                None if body.is_null() => return,
                None => answer(&chain, limits, &body),
            };
            let _ = request.respond(tiny_http::Response::from_string(answered.to_string()));
        });
        Self(server, shared)
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.0.address())
    }

    pub(super) fn limits(&self) -> MutexGuard<'_, Limits> {
        self.1.lock().unwrap()
    }
}
