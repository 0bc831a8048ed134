//! Every caller of a model, against each provider's own refusals.

mod servers;

use bardo_http::{ApiClient, Method};
use bardo_x402::Quote;
use golem_evm::{Address, AddressBook, Usdc};
use serde_json::{Value, json};

use crate::provider::{KEY, provider};
use crate::stack::Stack;
use crate::{Desk, amount, free_port, gateway, text};
use servers::{Server, THOUGHT};

const COMPILE: &str = "compile prose.md --config m.toml --yes --out draft.md";

fn table(name: &str, preset: &str, url: &str) -> String {
    format!(
        "[{name}]\npreset = '{preset}'\nbase_url = '{url}'\nmodel = 'theirs'\napi_key = '{KEY}'\ninput_price = 1\noutput_price = 5\n"
    )
}

impl Desk {
    /// What a draft cost.
    #[track_caller]
    fn draft(&self, flags: &str) -> f64 {
        let _ = std::fs::remove_file(self.path("draft.md"));
        amount(&self.json(&format!("{COMPILE}{flags}"))["cost"])
    }

    /// Steers a new Golem, which uses its tools and then answers. Returns its model's record.
    #[track_caller]
    fn advised(&self, folder: &str) -> Value {
        let tick = || self.json(&format!("run --replay prices.csv --dir {folder} --config m.toml --ticks 2"));
        tick();
        self.ok(&format!("steer {folder} What now?"));
        let model = tick()["mind"]["model"].clone();
        assert!(model["answers"] == 1 && model["failures"] == 0 && model["nonsense"] == 0, "{model}");
        model
    }
}

fn desk() -> Desk {
    let desk = Desk::furnished();
    desk.write("prose.md", "# Half\n\nHold half.\n");
    desk
}

#[test]
fn each_provider_answers_every_caller_and_refuses_nothing_a_second_time() {
    let desk = desk();
    for server in Server::ALL {
        let (url, asked, refusals) = server.start();
        desk.write("m.toml", &(table("inference", server.preset(), &url) + "daily_cap = 9"));
        let uses_tools = server != Server::Ollama;
        desk.draft("");
        assert_eq!(
            desk.advised(&format!("{server:?}"))["tools"],
            if uses_tools { 3 } else { 0 },
            "{server:?}"
        );
        let first = Vec::from_iter(refusals.try_iter());
        let most = match server {
            Server::Claude | Server::Gemini => 0,
            Server::OpenRouter | Server::OpenAi | Server::Ollama => 1,
            Server::DeepSeek | Server::Venice => 2,
        };
        assert_eq!(first.len(), most, "{server:?}: {first:?}");
        let bodies = String::from_iter(asked.try_iter().map(|(.., body)| body.to_string()));
        assert_eq!(bodies.contains("tool_use_id") || bodies.contains("tool_call_id"), uses_tools);

        // Each of these is a new process.
        let cost = desk.draft("");
        let by_tokens = (1_000 + 5 * (THOUGHT + 100)) as f64 / 1e6;
        assert_eq!(cost, if server == Server::OpenRouter { 0.140625 } else { by_tokens }, "{server:?}");
        assert_eq!(asked.try_iter().count(), 1, "{server:?}");
        desk.advised(&format!("{server:?}-2"));
        assert!(desk.ok(&format!("ask how --golem {server:?} --config m.toml")).contains("Calm."));
        assert_eq!(Vec::from_iter(refusals.try_iter()), [""; 0], "{server:?}");
    }
    assert!(!desk.read("state/bardo/dialects.json").contains("127.0.0.1"));
}

#[test]
fn the_length_and_the_effort_can_be_set_and_the_cap_binds_a_model_that_thinks() {
    let desk = desk();
    for (server, preset, limit, effort) in [
        (Server::OpenAi, "openai", "/max_completion_tokens", "/reasoning_effort"),
        (Server::Claude, "anthropic", "/max_tokens", "/output_config/effort"),
        (Server::OpenRouter, "openrouter", "/max_tokens", "/reasoning/effort"),
    ] {
        let (url, asked, _) = server.start();
        desk.write("m.toml", &table("inference", preset, &url));
        desk.draft(" --set inference.max_tokens=5000 --set inference.reasoning_effort=high");
        let [(.., body)] = &Vec::from_iter(asked.try_iter())[..] else {
            panic!("{server:?} was asked twice")
        };
        assert_eq!(
            [limit, effort].map(|field| body.pointer(field)),
            [Some(&json!(5_000)), Some(&json!("high"))]
        );
    }
    desk.fails(
        &format!("{COMPILE} --set inference.reasoning_effort=hard"),
        2,
        "must be one of none, minimal",
    );

    let (desk, (url, asked, _)) = (self::desk(), Server::Claude.start());
    desk.write("m.toml", &(table("inference", "anthropic", &url) + "daily_cap = 0.032"));
    // There is room for one answer's thinking, though not for all that it would usually be given.
    desk.draft("");
    assert!(asked.recv().unwrap().2["max_tokens"].as_u64() < Some(6_400));
    std::fs::remove_file(desk.path("draft.md")).unwrap();
    desk.fails(COMPILE, 1, "inference.daily_cap");
    let spent: Value = serde_json::from_str(&desk.read("state/bardo/inference.json")).unwrap();
    assert!(spent["spent"].as_u64() <= Some(32_000), "{spent}");
    desk.fails(
        &format!("{COMPILE} --set inference.daily_cap=1 --set inference.max_tokens=900"),
        1,
        "raise its max_tokens",
    );
}

#[test]
fn version_1_of_the_dialects_is_read_and_a_damaged_file_is_learnt_again() {
    let (desk, (url, asked, _)) = (desk(), Server::OpenAi.start());
    desk.write("m.toml", &table("inference", "compatible", &url));
    std::fs::create_dir_all(desk.path("state/bardo")).unwrap();
    desk.write("state/bardo/dialects.json", "oops");
    desk.draft("");
    let learnt: Value = serde_json::from_str(&desk.read("state/bardo/dialects.json")).unwrap();
    let model = learnt["models"].as_object().unwrap().keys().next().unwrap();
    desk.write(
        "state/bardo/dialects.json",
        &include_str!("../../formats/dialects-1.json").replace("MODEL", model),
    );
    assert_eq!(asked.try_iter().count(), 3);
    desk.draft("");
    assert!(
        matches!(&Vec::from_iter(asked.try_iter())[..], [(.., body)] if body["response_format"]["type"] == "json_object")
    );
}

#[test]
fn openrouters_and_blockruns_reasons_are_shown() {
    let metadata = json!({ "provider_name": "Anthropic", "raw": r#"{"error":{"message":"Your credit balance is too low"}}"# });
    let routed =
        json!({ "error": { "message": "Provider returned error", "code": 400, "metadata": metadata } });
    let usdc = Usdc::new(&AddressBook::of(8_453).unwrap());
    let challenge = vec![(
        "x-payment-required",
        Quote::new(usdc, Address::repeat_byte(1), 1_000, "chat", "A call").challenge("").0,
    )];
    let unfunded = json!({ "error": "Payment verification failed", "code": "PAYMENT_UNFUNDED" }).to_string();
    let (url, _) = provider(vec![
        (400, Vec::new(), routed.to_string()),
        (402, challenge.clone(), String::new()),
        (402, challenge, unfunded),
    ]);
    let desk = desk();
    desk.write("m.toml", &table("inference", "openrouter", &url));
    desk.fails(COMPILE, 1, "Anthropic; Your credit balance is too low");
    desk.write("m.toml", &(table("inference", "blockrun", &url) + "payer_key = 'payer.key'"));
    desk.write("payer.key", &"07".repeat(32));
    desk.fails(COMPILE, 1, "PAYMENT_UNFUNDED");
}

#[test]
fn the_gateway_speaks_each_dialect_for_a_plain_client_and_for_a_golem() {
    let desk = desk();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let tools =
        json!([{ "type": "function", "function": { "name": "price", "parameters": { "type": "object" } } }]);
    let schema = json!({ "type": "object", "properties": { "ticks": { "type": "integer", "maximum": 9 } } });
    for server in [Server::Claude, Server::OpenRouter, Server::OpenAi, Server::DeepSeek, Server::Gemini] {
        let (url, asked, refusals) = server.start();
        desk.write("gateway.toml", &format!("credit = 100\n{}", table("inference", server.preset(), &url)));
        for is_restart in [false, true] {
            let (_gateway, about) = gateway::serve(&desk, &stack, free_port());
            let (base, key) =
                (format!("{}/v1", text(&about["url"])), desk.ok("gateway key ada --config gateway.toml"));
            let site = ApiClient::new(&base).unwrap();
            let chat = |mut body: Value| {
                (body["model"], body["max_completion_tokens"]) = (json!("fast"), json!(4_000));
                (body["temperature"], body["top_p"]) = (json!(0.2), json!(0.9));
                let answer = site
                    .send(site.json(Method::POST, "/chat/completions", &body).bearer_auth(key.trim()))
                    .unwrap();
                assert_eq!(answer.status, 200, "{server:?}: {}", answer.json);
                answer.json["choices"][0]["message"].clone()
            };
            let question = json!({ "role": "user", "content": "What is the price?" });
            let call = &chat(json!({ "messages": [question], "tools": tools, "tool_choice": "required" }))["tool_calls"]
                [0];
            // As OpenAI's clients do, it sends back the call without the thinking.
            let used = json!({ "role": "assistant", "tool_calls": [{ "id": call["id"], "type": "function", "function": call["function"] }] });
            let result = json!({ "role": "tool", "tool_call_id": call["id"], "content": "3000" });
            let said =
                chat(json!({ "messages": [question, used, result], "tools": tools, "tool_choice": "none" }));
            assert!(text(&said["content"]).contains("Calm."), "{said}");
            if !is_restart {
                let format =
                    json!({ "type": "json_schema", "json_schema": { "name": "a", "schema": schema } });
                chat(json!({ "messages": [question], "response_format": format }));
                let model = format!(
                    "preset = 'gateway'\nbase_url = '{base}'\nmodel = 'fast'\napi_key = '{}'",
                    key.trim()
                );
                desk.write("m.toml", &format!("[inference]\n{model}\ninput_price = 1\noutput_price = 5"));
                assert_eq!(desk.advised(&format!("{server:?}"))["tools"], 3);
            }
            let refused = Vec::from_iter(refusals.try_iter());
            assert!(refused.len() <= if is_restart { 0 } else { 2 }, "{server:?}: {refused:?}");
        }
        let keeps_sampling = matches!(server, Server::DeepSeek | Server::Gemini);
        assert_eq!(asked.try_iter().last().unwrap().2["temperature"] == 0.2, keeps_sampling, "{server:?}");
    }
}
