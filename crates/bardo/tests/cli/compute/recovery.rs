//! The control plane and the machines, killed.

use std::time::Duration;

use bardo_http::Method;
use bardo_sql::Db;
use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use super::{BUY, HOUR, Operator, extension, kill_machine, new_postgres, order, text, unix};
use crate::process::eventually;

#[test]
fn fault_19_a_service_that_is_killed_after_each_event_of_a_purchase_still_delivers_it_once() {
    let operator = Operator::new("pool.size = 0");
    let (key, mut service) = (operator.stack.key(3), operator.serve(0));
    let db = Db::open(&operator.desk.path("compute/compute.db").to_string_lossy().into_owned().into(), &[""])
        .unwrap();
    let events = || db.read(|sql| sql.count("SELECT MAX(id) FROM events", &[])).unwrap();
    let (shop, token, start) = (service.1.clone(), service.1.sign_in(&key), events());
    let first = shop.buy(&key, &order(1));
    shop.await_tick(&first);
    let steps = events() - start;
    assert!(steps >= 14, "{steps}");
    for step in 1..=steps {
        let (payment, start) = (shop.sign(&key, BUY, &order(1)), events());
        std::thread::scope(|scope| {
            scope.spawn(|| shop.try_send(BUY, &order(1), &payment));
            let begun = std::time::Instant::now();
            while events() < start + step && begun.elapsed() < Duration::from_secs(5) {
                std::thread::yield_now();
            }
            service.0.0.kill().unwrap();
        });
        service.0.exit_code();
        service = operator.serve(0);
        let answer = eventually("an answer", || shop.try_send(BUY, &order(1), &payment));
        let name = text(&answer.json["name"]);
        shop.await_status(&name, "ready");
        assert_eq!(
            (operator.stack.usdc(shop.treasury()), operator.machines().len()),
            (i128::from(step + 1) * HOUR, 2)
        );
        shop.call(Method::DELETE, &format!("{BUY}/{name}"), &token, &Value::Null);
        shop.await_status(&name, "destroyed");
    }
    assert_eq!(
        db.read(|sql| sql.count("SELECT amount FROM balances WHERE account = 'revenue'", &[])).unwrap(),
        -(steps + 1) * HOUR as i64
    );
    shop.await_tick(&first);
}

#[test]
fn with_the_control_plane_down_a_machine_runs_for_all_that_was_paid_and_then_stops() {
    let operator = Operator::new("pool.size = 0\ndev.hour = '5s'");
    let ((service, shop), key) = (operator.serve(0), operator.stack.key(3));
    let name = shop.buy(&key, &order(1));
    let ends = unix(&shop.pay(&key, &extension(&name), &json!({ "hours": 2 })).json["expires_at"]);
    drop(service);
    eventually("the failsafe", || operator.machines().is_empty().then_some(()));
    assert!((ends..ends + 60).contains(&SystemClock.now().unix()));

    let (_service, shop) = operator.serve(0);
    shop.await_status(&name, "expired");
    let detail = shop.get(&format!("{BUY}/{name}"), &shop.sign_in(&key));
    let died = unix(&detail["golem"]["summary"]["lives"][0]["died"]);
    assert!((ends - 3..=ends + 1).contains(&died) && detail["snapshot_at"].is_string(), "{detail}");
    assert_eq!(
        (
            operator.stack.usdc(shop.treasury()),
            std::fs::read_dir(operator.desk.path("compute/machines")).unwrap().count()
        ),
        (3 * HOUR, 0)
    );
}

#[test]
fn a_crashed_golem_comes_back_with_its_state_a_lost_one_is_refunded_and_an_orphan_is_destroyed() {
    let operator = Operator::new("pool.size = 0");
    let ((mut service, shop), key) = (operator.serve(0), operator.stack.key(3));
    let (crashing, kept) = (shop.buy(&key, &order(1)), operator.machines().remove(0));
    let (losing, token) = (shop.buy(&key, &order(10)), shop.sign_in(&key));
    let lost = operator.machines().into_iter().find(|machine| *machine != kept).unwrap();
    shop.await_tick(&crashing);

    // First the program alone, which its machine starts again.
    let group = std::fs::read_to_string(kept.join("pid")).unwrap();
    assert!(std::process::Command::new("pkill").args(["-9", "-P", group.trim()]).status().unwrap().success());
    std::thread::sleep(Duration::from_millis(300));
    shop.await_tick(&crashing);

    let orphan = kept.with_file_name(format!(
        "{}-orphan",
        kept.file_name().unwrap().to_string_lossy().split('-').next().unwrap()
    ));
    let foreign = kept.with_file_name("another-service");
    [&orphan, &foreign].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    assert_eq!(service.signal("TERM"), Some(0));
    [&kept, &lost].into_iter().for_each(|machine| kill_machine(machine));
    eventually("the disk to go", || std::fs::remove_dir_all(&lost).ok());
    let (_service, shop) = operator.serve(0);
    shop.await_status(&losing, "lost");
    shop.await_tick(&crashing);
    let summary = &shop.get(&format!("{BUY}/{crashing}"), &token)["golem"]["summary"];
    assert!(
        summary["trades"] == 1
            && summary["lives"].as_array().unwrap().len() == 1
            && !orphan.exists()
            && foreign.exists(),
        "{summary}"
    );
    // It is charged for the seconds that it ran.
    eventually("the refund", || (operator.stack.usdc(shop.treasury()) < HOUR + HOUR / 50).then_some(()));
}

#[test]
fn on_postgres_a_second_instance_takes_over_and_finishes_the_sale() {
    let Some(database) = new_postgres() else { return };
    let operator = Operator::new(&format!("database = '{database}'\npool.size = 1"));
    let ((leader, first), (_follower, second), key) =
        (operator.serve(0), operator.serve(1), operator.stack.key(3));
    let name = second.buy(&key, &order(1));
    assert_eq!([&first, &second].map(|shop| shop.get("/health", "")["leader"] == true), [true, false]);
    drop(leader);
    let other = second.buy(&key, &order(1));
    [&name, &other].into_iter().for_each(|name| second.await_tick(name));
    assert!(
        second.get("/health", "")["leader"] == true && operator.stack.usdc(second.treasury()) == 2 * HOUR
    );
    let token = second.sign_in(&key);
    assert!(second.get(&format!("{BUY}/{name}/logs"), &token).to_string().contains("is born"));
    second.call(Method::DELETE, &format!("{BUY}/{name}"), &token, &Value::Null);
    second.await_status(&name, "destroyed");
    assert_eq!(
        [second.get(BUY, &token), second.get("/v1/golems", "")]
            .map(|page| page["golems"].as_array().unwrap().len()),
        [2, 1]
    );
    operator.desk.fails(
        "compute serve --config compute.toml --listen 127.0.0.1:0 --set keys=other",
        2,
        "made with another treasury.key",
    );
}

#[test]
fn settings_that_cannot_work_and_a_later_database_are_refused_by_name() {
    let operator = Operator::new("pool.size = 0");
    let (desk, serve) = (&operator.desk, "compute serve --config compute.toml --listen 127.0.0.1:0");
    desk.fails("compute serve --listen 127.0.0.1:0", 2, "give --rpc URL");
    for (flags, words) in [
        ("--set pool.sise=1", "did you mean `pool.size`?"),
        ("--set prices.small=0", "must be from 0.000001"),
        ("--set provider=fly", "fly.token, fly.org and fly.image"),
        ("--set webhook.url=http://127.0.0.1:1", "needs webhook.secret"),
        ("--set local.program=missing", "the `golem` program"),
        ("--rpc http://127.0.0.1:1/v2/a-secret-key", "golems.rpc"),
    ] {
        desk.fails(&format!("{serve} {flags}"), 2, words);
    }
    desk.write("slip.toml", "[caps]\nowner = 'many'");
    desk.fails("compute serve --config slip.toml", 2, "slip.toml, line 2: caps.owner must be a whole number");
    Db::open(&desk.path("later.db").to_string_lossy().into_owned().into(), &["SELECT 1"; 9]).unwrap();
    desk.fails(&format!("{serve} --set database=later.db"), 1, "needs a newer Bardo");
}
