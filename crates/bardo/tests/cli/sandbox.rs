//! Third parties' tools.

use serde_json::{Value, json};

use crate::Desk;
use crate::provider::{answering, says, sends};

impl Desk {
    /// A tool whose `run` has this body, with `TEXT` at address 0.
    fn module(&self, name: &str, manifest: &str, text: &str, body: &str) {
        std::fs::create_dir_all(self.path("tools")).unwrap();
        self.write(&format!("tools/{name}.toml"), &format!("description = 'A test.'\n{manifest}"));
        let module = format!(
            r#"(module (import "bardo" "call" (func $call (param i32 i32) (result i64)))
                 (memory (export "memory") 1) (data (i32.const 0) {text:?})
                 (func (export "alloc") (param i32) (result i32) (i32.const 1024))
                 (func $run (export "run") (param i32 i32) (result i64) {}))"#,
            body.replace("LENGTH", &text.len().to_string())
        );
        self.write(&format!("tools/{name}.wat"), &module);
    }
}

const LOOP: &str = "(loop (br 0)) (unreachable)";
const GROW: &str = "(loop (drop (memory.grow (i32.const 16))) (br 0)) (unreachable)";
const ASK: &str = "(call $call (i32.const 0) (i32.const LENGTH))";
const LOSS: &str = r#"{"tool":"impermanent_loss","arguments":{"low":1,"high":4,"from":2,"to":2}}"#;
const USES: &str = "category = 'lp'\nuses = ['impermanent_loss']";

#[test]
fn a_module_reaches_only_what_its_manifest_names_and_is_stopped_at_each_limit() {
    let (desk, flags) = (Desk::new(), "--set tools=tools");
    let echo =
        "(i64.or (i64.shl (i64.extend_i32_u (local.get 0)) (i64.const 32)) (i64.extend_i32_u (local.get 1)))";
    desk.module("echo", "required = ['word']\narguments.word = { type = 'string' }", "", echo);
    desk.module("asks", USES, LOSS, ASK);
    assert_eq!(desk.tool("echo", json!({ "word": "é" }), flags), json!({ "word": "é" }));
    assert_eq!(desk.tool("asks", json!({}), flags)["held"], 1.0);

    // A node that takes the connection, and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!(
        "{flags} --set chain.id=84532 --set chain.rpc=http://{0},http://{0}/",
        silent.local_addr().unwrap()
    );
    for (manifest, text, body, words) in [
        ("", "", LOOP, "limit of 10 million steps"),
        ("", "", GROW, "limit of 32 MB"),
        ("", "", "(i64.add (i64.const 1) (call $run (local.get 0) (local.get 1)))", "nested calls"),
        (USES, LOSS, &format!("(loop (drop {ASK}) (br 0)) (unreachable)"), "limit of 16 calls"),
        ("uses = ['chain_status']", r#"{"tool":"chain_status"}"#, ASK, "limit of 5 seconds"),
        ("", LOSS, ASK, "no tool `impermanent_loss` is allowed"),
        ("", "", "(i64.const -1)", "outside its memory"),
        ("", "hello", "(i64.const LENGTH)", "other than a JSON object"),
    ] {
        desk.module("bad", manifest, text, body);
        desk.fails(&format!("tools bad {flags}"), 1, words);
    }
    for (manifest, words) in [
        ("uses = ['golem_kill']", "no read tool"),
        ("uses = ['vault_list']", "its own category"),
        ("use = 1", "line 2"),
    ] {
        desk.module("bad", manifest, "", LOOP);
        desk.fails(&format!("tools --allow privileged {flags}"), 2, words);
    }
    desk.module("bad", "", "", LOOP);
    desk.write("tools/bad.wat", r#"(module (import "wasi_snapshot_preview1" "fd_write" (func)))"#);
    desk.fails(&format!("tools {flags}"), 2, "may import only bardo.call");
}

#[test]
fn a_tool_that_loops_or_grows_without_end_is_stopped_and_the_heartbeat_goes_on() {
    let desk = Desk::furnished();
    desk.module("spin", "", "", LOOP);
    desk.module("swell", "", "", GROW);
    desk.module("secret", "category = 'vault'", "", LOOP);
    let reply = |body: &Value| {
        let used = body["messages"].as_array().unwrap().iter().filter(|turn| turn["role"] == "tool").count();
        Some(match ["spin", "swell", "secret"].get(used).filter(|_| body["tools"].is_array()) {
            Some(name) => sends(
                json!({ "tool_calls": [{ "index": 0, "function": { "name": name, "arguments": "{}" } }] }),
                [10, 10],
            ),
            None => says(
                r#"{"reason":"Fine.","width_percent":100,"ceiling_percent":100,"ticks":5,"lesson":"","cites":[]}"#,
            ),
        })
    };
    let (url, requests) = answering(reply);
    desk.write("m.toml", &format!("tools = 'tools'\n[inference]\nbase_url = '{url}'\nmodel = 'small'"));
    desk.ok("run --replay prices.csv --config m.toml --dir g --ticks 600");
    desk.ok("steer g Try your tools");
    let summary = desk.json("run --replay prices.csv --config m.toml --dir g");

    let told = requests
        .try_iter()
        .map(|request| request.2.to_string())
        .find(|body| body.contains("no such tool"))
        .unwrap();
    assert!(
        told.contains("limit of 10 million steps")
            && told.contains("limit of 32 MB")
            && !told.contains("chain_status"),
        "{told}"
    );
    assert!(summary["bars"] == 3_000 && summary["mind"]["model"]["answers"].as_u64() > Some(0));
    assert_eq!(summary["trades"], desk.json("backtest --data prices.csv")["trades"]);
    assert_eq!(desk.json("replay g")["decision_hash"], summary["decision_hash"]);
}
