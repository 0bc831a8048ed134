//! Who may do what, and what the operator is told.

use std::io::Read;
use std::sync::mpsc;

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolCall;
use bardo_http::Method;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, Mac};
use serde_json::{Value, json};

use super::{BUY, HOUR, Operator, STRATEGY, new_postgres, order, running, text};
use crate::privy::{self, APP, Privy};
use crate::process::eventually;
use crate::stack::{Stack, abi, units};
use crate::{Desk, tokens};

fn admin(user: &str) -> String {
    tokens::token(privy::KEY, json!({ "iss": "privy.io", "aud": APP, "sub": user }), 600)
}

#[test]
fn no_route_lets_a_stranger_read_steer_or_destroy_a_golem() {
    let (desk, privy) = (Desk::new(), Privy::start());
    let stack = Stack::with(
        &desk,
        &format!(
            " --set pool.size=0 --set privy.app_id={APP} --set privy.url={} --set admin.allow=did:privy:boss",
            privy.url
        ),
    );
    let (shop, [owner, stranger]) = (stack.shop(), [3, 4].map(|account| stack.key(account)));
    let (other, machine) =
        (shop.buy(&stranger, &order(1)), running(&desk.path("dev/compute/machines")).remove(0));
    let (name, machine_token) =
        (shop.buy(&owner, &order(1)), std::fs::read_to_string(machine.join("data/machine.token")).unwrap());
    let tokens = [
        ("none", String::new()),
        ("owner", shop.sign_in(&stranger)),
        ("machine", machine_token),
        ("user", admin("did:privy:guest")),
    ];
    let mut guarded = 0;
    for (path, methods) in shop.get("/openapi.json", "")["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let Some(scheme) = operation["security"][0].as_object().and_then(|schemes| schemes.keys().next())
            else {
                let open = [
                    "/health",
                    "/v1/pricing",
                    "/v1/golems",
                    "/v1/templates",
                    "/v1/auth/",
                    "/status",
                    "/extend",
                ];
                assert!(
                    open.iter().any(|part| path.contains(part)) || (path, &**method) == (&BUY.into(), "post"),
                    "{path}"
                );
                continue;
            };
            let body = match path.rsplit('/').next().unwrap() {
                "commands" => json!({ "command": "kill" }),
                "strategy" => json!({ "text": STRATEGY }),
                "model" => json!({ "provider": "", "model": "" }),
                "grant" => json!({ "grant": {} }),
                "endpoint" => json!({ "open": true }),
                "certificates" => json!({ "public_key": "" }),
                _ => json!({}),
            };
            // A ticket's route is tried with a real WebSocket, in `reach`.
            if scheme == "ticket" {
                continue;
            }
            // A machine's own routes, and an owner's own list, name no Golem.
            for (_, token) in tokens.iter().filter(|(kind, _)| kind != scheme || path.contains("{name}")) {
                let answer = shop.call(
                    method.to_uppercase().parse().unwrap(),
                    &path.replace("{name}", &name),
                    token,
                    &body,
                );
                assert!([401, 403].contains(&answer.status), "{method} {path}: {answer:?}");
            }
            guarded += 1;
        }
    }
    assert_eq!(guarded, 46);
    assert!(
        !shop.get(BUY, &tokens[1].1).to_string().contains(&name)
            && shop.get("/v1/agent/orders", &tokens[2].1)["golem"]["name"] == other
    );
    let mut heir = order(1);
    heir["parent"] = json!(name);
    assert_eq!((shop.pay(&stranger, BUY, &heir).status, stack.usdc(shop.treasury())), (403, 2 * HOUR));
    shop.await_tick(&name);
    assert!(!shop.status(&name).to_string().contains("0x") && shop.status(&name)["status"] == "ready");

    let challenge =
        shop.call(Method::POST, "/v1/auth/challenge", "", &json!({ "address": owner.address() })).json;
    let login = |key: &golem_evm::LocalKey| {
        let proof = json!({ "address": owner.address(), "nonce": challenge["nonce"], "signature": key.sign_text(&text(&challenge["message"])) });
        shop.call(Method::POST, "/v1/auth/login", "", &proof).status
    };
    assert_eq!([&stranger, &owner, &owner].map(login), [401, 200, 401]);
}

#[test]
fn an_admin_sees_the_books_destroys_refunds_and_sweeps_and_each_is_in_the_audit_log() {
    let (privy, vault) = (Privy::start(), Address::repeat_byte(0x11));
    let database = new_postgres().unwrap_or_else(|| "compute.db".into());
    let operator = Operator::new(&format!(
        "database = '{database}'\npool.size = 0\nlimits.requests_a_minute = 99999\nprivy.app_id = '{APP}'\nprivy.url = '{}'\nadmin.allow = ['did:privy:boss']\ntreasury.sweep_to = '{vault}'",
        privy.url
    ));
    let ((_service, shop), stack, boss) = (operator.serve(0), &operator.stack, admin("did:privy:boss"));
    let claims = |issuer, audience| json!({ "iss": issuer, "aud": audience, "sub": "did:privy:boss" });
    for (key, claims, seconds) in [
        (9, claims("privy.io", APP), 600),
        (privy::KEY, claims("privy.io", APP), -600),
        (privy::KEY, claims("privy.io", "another"), 600),
        (privy::KEY, claims("else", APP), 600),
    ] {
        assert_eq!(
            shop.call(Method::GET, "/v1/admin/stats", &tokens::token(key, claims, seconds), &Value::Null)
                .status,
            401
        );
    }
    let key = stack.key(3);
    let [_, destroyed, refunded] = [3, 10, 2].map(|hours| shop.buy(&key, &order(hours)));
    let payment = text(&shop.get(&format!("{BUY}/{refunded}"), &shop.sign_in(&key))["payments"][0]["id"]);
    let post = |path: &str, body| shop.call(Method::POST, &format!("/v1/admin/{path}"), &boss, &body).status;
    assert_eq!([(); 2].map(|()| post(&format!("payments/{payment}/refund"), json!({}))), [200, 409]);
    assert_eq!(
        shop.call(Method::DELETE, &format!("/v1/admin/machines/{destroyed}"), &boss, &Value::Null).status,
        200
    );
    // Time that has not run out may yet be refunded, so only the operator's own deposit is free.
    assert_eq!(post("sweep", json!({ "amount": "0.1" })), 409);
    let deposit = abi::transferCall { to: shop.treasury(), amount: U256::from(2 * HOUR) };
    stack.send(
        &json!({ "from": key.address(), "to": stack.at("usdc"), "data": Bytes::from(deposit.abi_encode()) }),
    );
    eventually("the sweep", || (post("sweep", json!({ "amount": "0.1" })) == 200).then_some(()));
    let stats = eventually("the payouts", || {
        Some(shop.get("/v1/admin/stats", &boss)).filter(|stats| stats["open_payouts"] == 0)
    });
    let held = stack.usdc(shop.treasury());
    assert!(
        (3 * HOUR..3 * HOUR + HOUR / 50).contains(&held)
            && units(&text(&stats["ledger"]["treasury"]), 6) == held
            && stack.usdc(vault) == 2 * HOUR,
        "{stats}"
    );
    let audit = shop.get("/v1/admin/audit", &boss);
    let by_admin = audit
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["data"]["admin"] == "did:privy:boss")
        .map(|event| text(&event["type"]));
    assert_eq!(Vec::from_iter(by_admin), ["admin.refunded", "admin.destroyed", "admin.swept"]);
    let into_treasury = |entry: &Value| {
        units(&text(&entry["amount"]), 6)
            * (i128::from(entry["debit"] == "treasury") - i128::from(entry["credit"] == "treasury"))
    };
    assert_eq!(
        shop.get("/v1/admin/ledger", &boss).as_array().unwrap().iter().map(into_treasury).sum::<i128>(),
        held
    );
}

#[test]
fn progress_streams_webhooks_are_signed_and_retried_telemetry_has_no_address_and_requests_are_limited() {
    let (server, (sender, received)) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for (count, mut request) in server.incoming_requests().enumerate() {
            let (mut body, header) = (String::new(), |request: &tiny_http::Request, name| {
                request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv(name))
                    .map(|header| header.value.to_string())
            });
            request.as_reader().read_to_string(&mut body).unwrap();
            let signed =
                ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| header(&request, name));
            let _ = (count > 1).then(|| sender.send((signed, body)));
            request.respond(tiny_http::Response::empty(if count > 1 { 204 } else { 500 })).unwrap();
        }
    });
    let receivers = format!(
        "webhook.url = '{url}'\nwebhook.secret = 'whsec_c2VjcmV0'\ntelemetry.url = '{url}'\ntelemetry.key = 'project'"
    );
    let operator = Operator::new(&format!(
        "pool.size = 0\ndev.hour = '6s'\nsnapshots.every = '3s'\nlimits.requests_a_minute = 20\n{receivers}"
    ));
    let ((_service, shop), key) = (operator.serve(0), operator.stack.key(3));
    let (name, token) = (shop.buy(&key, &order(2)), shop.sign_in(&key));
    let stream = |after: &str| {
        let (request, mut text) = (
            shop.0.get(&format!("{BUY}/{name}/events")).bearer_auth(&token).header("last-event-id", after),
            String::new(),
        );
        shop.0.open(request).unwrap().read_to_string(&mut text).unwrap();
        Vec::from_iter(
            text.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok()),
        )
    };
    let events = stream("0");
    let count = |kind: &str| events.iter().filter(|event| event["type"] == kind).count();
    assert_eq!(["provisioning:step_completed", "golem.created", "golem.ended"].map(count), [8, 1, 1]);
    assert!(
        count("golem.expiring") >= 1
            && count("golem.snapshot") >= 2
            && stream(&events[5]["id"].to_string()) == events[6..]
    );

    let (mut hooks, mut funnel) = (Vec::new(), String::new());
    while hooks.last().is_none_or(|kind| kind != "golem.ended") {
        match received.recv_timeout(std::time::Duration::from_secs(30)).unwrap() {
            ([Some(id), Some(time), Some(signature)], body) => {
                let seal = Hmac::<sha2::Sha256>::new_from_slice(b"secret")
                    .unwrap()
                    .chain_update(format!("{id}.{time}.{body}"));
                assert_eq!(signature, format!("v1,{}", BASE64_STANDARD.encode(seal.finalize().into_bytes())));
                hooks.push(text(&serde_json::from_str::<Value>(&body).unwrap()["type"]));
            }
            (_, body) => funnel += &body.to_lowercase(),
        }
    }
    assert_eq!(
        hooks,
        Vec::from_iter(
            events.iter().map(|event| text(&event["type"])).filter(|kind| !kind.starts_with("machine."))
        )
    );
    assert!(
        funnel.contains("golem_created")
            && !funnel.contains(&format!("{:x}", key.address()))
            && !funnel.contains(&name)
    );

    let refused = (0..30)
        .map(|_| shop.call(Method::POST, BUY, "", &order(1)))
        .find(|answer| answer.status == 429)
        .unwrap();
    assert!(refused.header("retry-after").is_some() && shop.status(&name)["status"] == "expired");
}
