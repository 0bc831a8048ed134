//! An owner's command behind a node that limits a delegated account's transactions in flight, as Base's do.

use std::sync::Arc;

use golem_evm::{Http, Transport};
use serde_json::{Value, json};

use crate::Desk;
use crate::stack::{AS_OWNER, Stack};

fn refusal(call: &Value, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": call["id"], "error": { "code": -32_000, "message": message } })
}

/// A stand-in for a node whose pool has `earlier` pending twice. It refuses the account's next transaction until the
/// first has been mined, and mines the second just as the next try arrives. It has always heard of a transaction that
/// it takes from a peer already.
fn serve(server: &tiny_http::Server, chain: &Http, earlier: &Value) {
    let mine = json!({ "jsonrpc": "2.0", "id": 1, "method": "eth_sendTransactionSync", "params": [earlier] });
    let mut pending = 2;
    for mut request in server.incoming_requests() {
        let call: Value = serde_json::from_reader(request.as_reader()).unwrap();
        let is_broadcast = call["method"] == "eth_sendRawTransaction";
        if is_broadcast && pending > 0 {
            assert_eq!(chain.send(&mine).unwrap()["result"]["status"], "0x1");
            pending -= 1;
        }
        let answer = if !is_broadcast {
            chain.send(&call).unwrap()
        } else if pending > 0 {
            refusal(&call, "in-flight transaction limit reached for delegated accounts")
        } else {
            let answer = chain.send(&call).unwrap();
            if answer["error"].is_null() { refusal(&call, "already known") } else { answer }
        };
        request.respond(tiny_http::Response::from_string(answer.to_string())).unwrap();
    }
}

#[test]
fn a_command_waits_for_a_transaction_in_flight_and_takes_already_known_as_sent() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let nonce = || stack.rpc.nonce(stack.at("owner"), &stack.rpc.head().unwrap()).unwrap();
    let (server, before) = (Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()), nonce());
    let chain = Http::new(&crate::text(&stack.about["rpc_url"]).into()).unwrap();
    let earlier =
        json!({ "from": stack.at("owner"), "to": stack.about["accounts"][1]["address"], "value": "0x1" });
    let node = server.clone();
    std::thread::spawn(move || serve(&node, &chain, &earlier));

    let sent =
        desk.json(&format!("reclaim --usdc 100 {AS_OWNER} --set chain.rpc=http://{}", server.server_addr()));
    server.unblock();
    assert_eq!((sent["sent"].as_array().unwrap().len(), nonce()), (1, before + 3));
}
