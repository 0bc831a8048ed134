//! `bardo gateway`, with OpenAI's own client in front of it and stand-ins for providers behind it.

use bardo_http::{ApiClient, Method};
use serde_json::{Value, json};

use crate::process::{Running, eventually};
use crate::provider::{KEY, answering, provider, refuses, says, sends, stream};
use crate::stack::{Stack, address};
use crate::{Desk, free_port, provided, script, text};

const SECRET: &str = "a-secret-of-at-least-thirty-two-characters";

fn model(table: &str, url: &str, prices: [f64; 2]) -> String {
    format!(
        "[{table}]\nbase_url = '{url}'\nmodel = 'theirs'\napi_key = '{KEY}'\ninput_price = {}\noutput_price = {}\n",
        prices[0], prices[1]
    )
}

pub(crate) fn serve(desk: &Desk, stack: &Stack, port: u16) -> (Running, Value) {
    let flags = format!(
        "--rpc {} --listen 127.0.0.1:{port} --set chain.confirmations=1",
        text(&stack.about["rpc_url"])
    );
    let (process, about) = desk.serve(&format!("gateway serve --config gateway.toml {flags}"));
    stack.ask("anvil_setBalance", json!([about["gas_payer"], "0xde0b6b3a7640000"]));
    (process, about)
}

#[test]
fn openais_client_streams_and_the_amount_billed_is_the_usage_beyond_the_allowance() {
    let Some(python) = provided("BARDO_TEST_PYTHON") else { return };
    let (desk, port) = (Desk::new(), free_port());
    let stack = Stack::with(&desk, " --set pool.size=0");
    let words =
        ["Hel", "lo"].map(|part| json!({ "choices": [{ "delta": { "content": part } }], "provider": KEY }));
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }], "usage": { "prompt_tokens": 1_000, "completion_tokens": 333 } });
    let (fast, asked) = answering(move |body| {
        match body["messages"][0]["content"].as_str() {
        Some("fail") => Some(refuses(401)),
        Some("wrong") => Some(refuses(400)),
        Some("break") => Some(stream(&words, "")),
        Some(_) => Some(stream(&[words[0].clone(), words[1].clone(), end.clone()], "data: [DONE]\n\n")),
        None => Some((200, Vec::new(), json!({ "data": [{ "object": "embedding", "index": 0, "embedding": [0.5, 0.25] }], "usage": { "prompt_tokens": 7 } }).to_string())),
    }
    });
    let anthropic = [
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 200 } } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "tool_use", "id": "toolu_1", "name": "price" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "partial_json": "{\"token\":" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "partial_json": "\"ETH\"}" } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 20 } }),
        json!({ "type": "message_stop" }),
    ];
    let (slow, asked_slowly) = provider(vec![stream(&anthropic, "")]);
    let models = model("inference", &fast, [1.1, 7.0])
        + &model("embedder", &fast, [0.1, 0.0])
        + &model("deliberate", &slow, [5.0, 25.0]);
    desk.write(
        "gateway.toml",
        &format!("credit = 0.008\nallowance.micro = 2500\n{models}preset = 'anthropic'\n"),
    );
    let (mut gateway, about) = serve(&desk, &stack, port);
    let (url, key) = (
        text(&about["url"]),
        desk.ok("gateway key ada --tier micro --config gateway.toml").trim().to_owned(),
    );
    let output = script(&python, "chat.py").args([&format!("{url}/v1"), &key]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && !printed.contains(KEY),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let (_, headers, body) = asked.recv().unwrap();
    assert_eq!(
        (&*headers["authorization"], &body["model"], &body["max_tokens"], body.get("plugins")),
        (&*format!("Bearer {KEY}"), &json!("theirs"), &json!(4_096), None)
    );
    let (path, _, body) = asked_slowly.recv().unwrap();
    assert_eq!(
        (&*path, &body["system"], &body["tools"][0]["name"]),
        ("/v1/messages", &json!("Be brief."), &json!("price"))
    );

    // In millionths of a dollar: the second call's last 166 tokens, the deliberate one, the embedding, and two whole.
    let beyond = 166.0 * 7.0 + (200.0 * 5.0 + 20.0 * 25.0) + 7.0 * 0.1 + 2.0 * (1_000.0 * 1.1 + 333.0 * 7.0);
    let costs: Vec<f64> = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert!((1e6 * costs.iter().sum::<f64>() - beyond).abs() < 1e-6, "{costs:?}");
    gateway.signal("KILL");
    let (_gateway, site) = (serve(&desk, &stack, port), ApiClient::new(&url).unwrap());
    let [till, owner] = [address(&about["gas_payer"]), stack.at("owner")];
    let (before, pay) =
        (stack.usdc(owner), format!("gateway pay ada --gateway {url} --owner-key dev/owner.key --yes"));
    assert_eq!([(); 2].map(|()| desk.json(&pay)["owed"].clone()), ["0", "0"]);
    assert_eq!([before - stack.usdc(owner), stack.usdc(till)], [beyond as i128; 2]);
    let chat = |key: &str| {
        site.send(
            site.json(
                Method::POST,
                "/v1/chat/completions",
                &json!({ "model": "fast", "messages": [{ "content": "hi" }] }),
            )
            .bearer_auth(key),
        )
        .unwrap()
    };
    assert_eq!([chat(&key).status, chat(&format!("{key}x")).status], [200, 401]);
    let usage = site.send(site.get("/v1/usage").bearer_auth(&key)).unwrap().json;
    assert_eq!((&usage["owed"], &usage["allowance"]["used_today"]), (&json!("0.003431"), &json!(2_500)));
}

#[test]
fn a_hosted_golem_asks_the_operators_model_pays_its_own_tab_and_joins_its_clade() {
    let (desk, port) = (Desk::new(), free_port());
    let stack = Stack::with(
        &desk,
        &format!(
            " --set pool.size=0 --set dev.hour=1m --set gateway.url=http://127.0.0.1:{port} --set gateway.secret={SECRET}"
        ),
    );
    let advice =
        json!({ "reason": "Nothing has changed.", "width": 1, "max_exposure": 1, "lesson": "", "cites": [] })
            .to_string();
    let (url, asked) = answering(move |body| {
        Some(if body["tools"].is_null() {
            says(&advice)
        } else {
            sends(json!({ "content": advice }), [1_000, 100])
        })
    });
    desk.write(
        "gateway.toml",
        &format!("secret = '{SECRET}'\nallowance.small = 100\n{}", model("inference", &url, [10.0, 20.0])),
    );
    let (_gateway, about) = serve(&desk, &stack, port);
    let flags = format!("--compute {} --owner-key dev/owner.key", text(&stack.about["compute_url"]));
    desk.strategy("rule = [{ name = 'half', do = 'target 50%' }]");
    let name = text(&desk.json(&format!("deploy --config dev/golem.toml --hours 5 --model --custody delegation --self-extend 1 {flags} --yes"))["name"]);

    assert!(desk.ok(&format!("steer {name} Mind the gap {flags}")).contains("will be asked"));
    eventually("the steer", || {
        asked.try_recv().ok().filter(|(.., body)| body.to_string().contains("Mind the gap"))
    });
    eventually("the tab to be paid", || {
        desk.ok(&format!("logs {name} {flags}")).contains("USDC for its model").then_some(())
    });
    assert!(stack.usdc(address(&about["gas_payer"])) >= 11_000);
    let machine = std::fs::read_dir(desk.path("dev/compute/machines"))
        .unwrap()
        .flatten()
        .map(|folder| std::fs::read_to_string(folder.path().join("data/machine.json")).unwrap_or_default());
    let kept = String::from_iter(machine);
    assert!(kept.contains(&name) && !kept.contains(KEY) && !kept.contains(SECRET));

    desk.ok(&format!("styx join {name} {flags} --yes"));
    let list = format!("styx list --styx {} {flags}", text(&stack.about["styx_url"]));
    eventually("it to join", || (desk.json(&list)["golems"][0]["connected"] == true).then_some(()));
}
