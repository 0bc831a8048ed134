//! A hosted Golem with its owner's archetype, model and receivers of alerts.

use std::path::Path;

use bardo_http::Method;
use serde_json::{Value, json};

use super::{BUY, STRATEGY, order};
use crate::process::eventually;
use crate::provider::{KEY, answering, says};
use crate::stack::Stack;
use crate::{Desk, amount, text};

const ADVICE: &str =
    r#"{"reason":"All is calm.","width_percent":100,"ceiling_percent":100,"ticks":5,"lesson":"","cites":[]}"#;
const TOKEN: &str = "123:a-secret-token";

/// The files under a folder that hold these words.
fn files_with(folder: &Path, words: &str) -> Vec<String> {
    let inside = |path: std::path::PathBuf| match path.is_dir() {
        true => files_with(&path, words),
        false if !path.is_file() => Vec::new(),
        false => {
            let bytes = std::fs::read(&path).unwrap_or_default();
            Vec::from_iter(
                String::from_utf8_lossy(&bytes).contains(words).then(|| path.display().to_string()),
            )
        }
    };
    std::fs::read_dir(folder).unwrap().flatten().flat_map(|entry| inside(entry.path())).collect()
}

#[test]
fn it_has_its_owners_archetype_model_and_alerts_and_reaches_no_private_address_of_their_choosing() {
    let (model, asked) = answering(|_| Some(says(ADVICE)));
    let takes = || answering(|_| Some((200, Vec::new(), "{}".into())));
    let ((webhook, posted), (telegram, written), (private, reached)) = (takes(), takes(), takes());
    let desk = Desk::new();
    let allowed =
        format!("golems.model_urls={model} golems.webhook_origins={webhook} golems.telegram_api={telegram}");
    let stack = Stack::with(&desk, &format!(" --set pool.size=0 --set {}", allowed.replace(' ', " --set ")));
    let (shop, key) = (stack.shop(), stack.key(0));
    let flags = format!("--compute {} --owner-key dev/owner.key", text(&stack.about["compute_url"]));
    let settings = |model: &str, webhook: &str| {
        let inference = format!(
            "base_url = '{model}'\nmodel = 'mine'\napi_key = '{KEY}'\ninput_price = 1\noutput_price = 5"
        );
        let alerts =
            format!("webhook = '{webhook}/a-secret-path'\ntelegram_chat = 7\ntelegram_token = '{TOKEN}'");
        desk.write(
            "m.toml",
            &format!("archetype = 'timid.toml'\n[inference]\n{inference}\n[alerts]\n{alerts}"),
        );
    };
    desk.write("STRATEGY.md", STRATEGY);
    desk.write("timid.toml", "persona = 'You are timid.'\nlimits.max_position = '10%'");

    let mut unknown = order(1);
    unknown["archetype"] = json!("tradr");
    assert!(shop.call(Method::POST, BUY, "", &unknown).complaint().contains("did you mean `trader`?"));
    let (deploy, before) =
        (format!("deploy --config m.toml --own-model {flags} --yes"), stack.usdc(key.address()));
    settings(&private, &webhook);
    desk.fails(&deploy, 2, "do not call the server in [inference]");
    assert_eq!(stack.usdc(key.address()), before);

    settings(&model, &webhook);
    let name = text(&desk.json(&deploy)["name"]);
    let (path, token) = (format!("{BUY}/{name}"), shop.sign_in(&key));
    let detail = eventually("its purchase", || {
        Some(shop.get(&path, &token)).filter(|now| now["golem"]["summary"]["trades"].as_u64() > Some(0))
    });
    assert!(detail["archetype"] == "timid" && amount(&detail["golem"]["cash"]) > 880.0, "{detail}");
    assert!(
        text(&detail["own_model"]).starts_with("mine at") && !detail.to_string().contains("secret"),
        "{detail}"
    );
    let (_, headers, body) = eventually("a question", || {
        desk.run(&format!("steer {name} Mind the gap {flags}"));
        asked.try_iter().find(|(.., body)| body.to_string().contains("Mind the gap"))
    });
    assert!(
        headers["authorization"] == format!("Bearer {KEY}") && body.to_string().contains("You are timid.")
    );

    // Neither the machine nor the service calls a server that the operator has not named, unless it is public.
    let put = |route: &str, token: &str, body: Value| {
        shop.call(Method::PUT, &format!("{path}/{route}"), token, &body)
    };
    let secure = private.replace("http:", "https:");
    for url in [private.clone(), secure.clone(), secure.replace("127.0.0.1", "localhost")] {
        assert!(put("alerts", &token, json!({ "webhook": url })).complaint().contains("public internet"));
        assert!(
            put("model", &token, json!({ "provider": url, "model": "m" }))
                .complaint()
                .contains("no provider")
        );
    }
    assert_eq!(
        put("model", &shop.sign_in(&stack.key(2)), json!({ "provider": model, "model": "m" })).status,
        403
    );

    assert!(desk.ok(&format!("configure {name} --config m.toml {flags}")).contains("no model of yours"));
    eventually("its restart", || {
        desk.ok(&format!("logs {name} {flags}")).contains("has none now").then_some(())
    });
    shop.await_tick(&name);
    for secret in [KEY, TOKEN, "a-secret-path"] {
        assert_eq!(files_with(&desk.path("dev/compute"), secret), [""; 0]);
    }
    desk.ok(&format!("dissolve {name} {flags}"));
    let death = eventually("its death", || posted.try_iter().find(|(.., alert)| alert["kind"] == "death"));
    assert!(death.0.ends_with("/a-secret-path") && death.2["golem"] == name.as_str(), "{death:?}");
    let message = eventually("a message", || written.try_recv().ok());
    assert!(message.0.contains(TOKEN) && text(&message.2["text"]).starts_with(&name), "{message:?}");
    assert!(reached.try_recv().is_err());
}
