//! A backup that is older than the world.

use bardo_http::Method;
use serde_json::{Value, json};

use super::{BUY, HOUR, Operator, STRATEGY, extension, new_postgres, order, text, unix};
use crate::privy::{self, APP, Privy};
use crate::process::eventually;
use crate::tokens;

#[test]
fn a_restored_service_learns_from_its_machines_and_the_chain_all_that_happened_since() {
    let privy = Privy::start();
    let operator = Operator::new(&format!(
        "pool.size = 1\nlimits.requests_a_minute = 99999\nprivy.app_id = '{APP}'\nprivy.url = '{}'\nadmin.allow = ['boss']",
        privy.url
    ));
    let ((mut service, shop), desk, stack) = (operator.serve(0), &operator.desk, &operator.stack);
    let (key, boss) = (
        stack.key(3),
        tokens::token(privy::KEY, json!({ "iss": "privy.io", "aud": APP, "sub": "boss" }), 600),
    );
    let (had, [old, evicted]) =
        (stack.usdc(key.address()), [1, 10].map(|hours| shop.buy(&key, &order(hours))));
    eventually("a warm machine", || (shop.get("/v1/admin/stats", &boss)["warm_machines"] == 1).then_some(()));
    desk.ok("compute backup --config compute.toml --out backup.gz");

    // The first takes the warm machine that the backup knows of.
    let [warm, cold, gone] = [2, 3, 4].map(|hours| shop.buy(&key, &order(hours)));
    let (mut token, payment) =
        (shop.sign_in(&key), shop.sign(&key, &extension(&old), &json!({ "hours": 5 })));
    let expires =
        shop.try_send(&extension(&old), &json!({ "hours": 5 }), &payment).unwrap().json["expires_at"].clone();
    shop.call(
        Method::PUT,
        &format!("{BUY}/{old}/strategy"),
        &token,
        &json!({ "text": STRATEGY.replace("Half", "Newer") }),
    );
    let command = |token: &str, word: &str| {
        shop.call(Method::POST, &format!("{BUY}/{old}/commands"), token, &json!({ "command": word }))
    };
    assert_eq!(["pause", "resume"].map(|word| command(&token, word).status), [200; 2]);
    for name in [&evicted, &gone] {
        shop.call(Method::DELETE, &format!("/v1/admin/machines/{name}"), &boss, &Value::Null);
        shop.await_status(name, "destroyed");
    }
    let stats = || shop.get("/v1/admin/stats", &boss);
    eventually("both refunds", || (stats()["open_payouts"] == 0).then_some(()));
    let (paid, ends) =
        (had - stack.usdc(key.address()), [&warm, &cold].map(|name| unix(&shop.status(name)["expires_at"])));
    assert!((11 * HOUR..12 * HOUR).contains(&paid));

    service.signal("KILL");
    desk.fails("compute restore backup.gz --config compute.toml", 1, "it is not empty");
    let database = new_postgres().unwrap_or_else(|| "second.db".into());
    desk.write("compute.toml", &format!("database = '{database}'\n{}", desk.read("compute.toml")));
    let whole = std::fs::read(desk.path("backup.gz")).unwrap();
    std::fs::write(desk.path("short.gz"), &whole[..whole.len() - 3]).unwrap();
    desk.fails("compute restore short.gz --config compute.toml", 1, "the backup is damaged");
    desk.fails("styx restore backup.gz", 1, "a backup of compute");
    desk.ok("compute restore backup.gz --config compute.toml");
    let _service = operator.serve(0);

    shop.await_status(&evicted, "lost");
    eventually("the books", || {
        Some(stats()).filter(|stats| {
            stats["open_payouts"] == 0
                && ["reorged", "prepaid", "owed"].iter().all(|account| stats["ledger"][account] == "0")
        })
    });
    assert_eq!(
        (had - stack.usdc(key.address()), crate::stack::units(&text(&stats()["ledger"]["revenue"]), 6)),
        (paid, paid)
    );
    assert_eq!(shop.status(&old)["expires_at"], expires);
    for (name, end) in [&warm, &cold].into_iter().zip(ends) {
        assert!((unix(&shop.await_status(name, "ready")["expires_at"]) - end).abs() <= 2);
        shop.await_tick(name);
    }
    token = shop.sign_in(&key);
    assert_eq!(
        shop.try_send(&extension(&old), &json!({ "hours": 5 }), &payment).unwrap().json["expires_at"],
        expires
    );
    assert!(text(&shop.get(&format!("{BUY}/{old}/strategy"), &token)["text"]).contains("Newer"));
    assert!(text(&command(&token, "pause").json["message"]).starts_with("Paused"));
    shop.buy(&key, &order(1));
    assert_eq!(had - stack.usdc(key.address()), paid + HOUR);
}
