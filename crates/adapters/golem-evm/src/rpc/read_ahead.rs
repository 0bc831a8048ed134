//! A caller that makes the same reads at every block gets them in one request.

use serde_json::Value;

use crate::rpc::client::{Prefetched, Rpc};
use crate::rpc::endpoint::RpcCall;
use crate::rpc::types::BlockHeader;

/// The reads that mean the same whenever they are made after the head was read.
const METHODS: [&str; 3] = ["eth_call", "eth_getTransactionCount", "eth_getBlockByNumber"];

/// The reads that a caller made at its last two blocks. In each, null stands for the block.
#[derive(Default)]
pub struct RepeatedReads {
    last: Option<Vec<RpcCall>>,
    repeated: Vec<RpcCall>,
}

fn replace_block(mut params: Value, from: &Value, to: &Value) -> Value {
    if params[1] == *from {
        params[1] = to.clone();
    }
    params
}

impl Rpc {
    /// Runs `read`, which reads the chain at `head` through this client or its clones. What it has asked for at the last
    /// two blocks is fetched first, in one batch.
    pub fn read_ahead<T>(
        &self,
        reads: &mut RepeatedReads,
        head: &BlockHeader,
        read: impl FnOnce() -> T,
    ) -> T {
        let at_head =
            |(method, params): &RpcCall| (*method, replace_block(params.clone(), &Value::Null, &head.pin()));
        let calls = Vec::from_iter(reads.repeated.iter().map(at_head));
        let mut answers = vec![None; calls.len()];
        // Whatever has failed is asked for again by the one who wants it, and who then gets the error.
        _ = self.fill(&calls, &mut answers);
        let answers =
            calls.into_iter().zip(answers).filter_map(|(call, answer)| Some((call, answer?))).collect();
        let lock = || self.prefetched.lock().expect("no thread has panicked");
        *lock() = Some(Prefetched { answers, asked: Vec::new() });

        let value = read();

        let mut asked = Vec::new();
        for (method, params) in lock().take().map_or_else(Vec::new, |prefetched| prefetched.asked) {
            let Some(method) = METHODS.into_iter().find(|known| *known == method) else { continue };
            let call = (method, replace_block(params, &head.pin(), &Value::Null));
            if !asked.contains(&call) {
                asked.push(call);
            }
        }
        let was_asked = |call: &&RpcCall| reads.last.as_ref().is_none_or(|last| last.contains(call));
        reads.repeated = asked.iter().filter(was_asked).cloned().collect();
        reads.last = Some(asked);
        value
    }
}
