//! Payments that are repeated, wrong, early or late.

use std::collections::BTreeSet;
use std::time::Duration;

use alloy_primitives::{Address, B256};
use bardo_http::Method;
use bardo_x402::Payment;
use golem_core::Span;
use golem_evm::{AddressBook, Clock, LocalKey, SystemClock, Usdc};
use serde_json::{Value, json};

use super::{BUY, HOUR, Operator, STRATEGY, extension, new_postgres, order, running, text, unix};
use crate::Desk;
use crate::process::eventually;
use crate::stack::Stack;

fn fifty_at_once(database: &str) {
    let operator = Operator::new(&format!("database = '{database}'\npool.size = 0\ncaps.total = 1"));
    let instances = [operator.serve(0), operator.serve(1)];
    let (shop, key) = (&instances[0].1, operator.stack.key(3));
    let flood =
        |path: &str, body: Value, status| {
            let payment = shop.sign(&key, path, &body);
            let answers =
                std::thread::scope(|scope| {
                    let (payment, body) = (&payment, &body);
                    let threads =
                        Vec::from_iter(instances.iter().cycle().take(50).map(|(_, shop)| {
                            scope.spawn(move || shop.try_send(path, body, payment).unwrap())
                        }));
                    BTreeSet::from_iter(
                        threads
                            .into_iter()
                            .map(|thread| thread.join().unwrap())
                            .map(|answer| (answer.status, answer.json.to_string())),
                    )
                });
            assert!(answers.len() == 1 && answers.first().unwrap().0 == status, "{answers:?}");
            (serde_json::from_str::<Value>(&answers.first().unwrap().1).unwrap(), payment)
        };
    let (bought, payment) = flood(BUY, order(1), 202);
    let name = text(&bought["name"]);
    let ends = unix(&shop.await_status(&name, "ready")["expires_at"]);
    assert_eq!(unix(&flood(&extension(&name), json!({ "hours": 1 }), 200).0["expires_at"]), ends + 3_600);
    assert_eq!(shop.try_send(BUY, &order(9), &payment).unwrap().json, bought);
    assert_eq!(shop.try_send(&extension(&name), &json!({ "hours": 1 }), &payment).unwrap().status, 409);
    assert_eq!(
        (
            operator.machines().len(),
            operator.stack.usdc(shop.treasury()),
            unix(&shop.status(&name)["expires_at"])
        ),
        (1, 2 * HOUR, ends + 3_600)
    );
    assert_eq!(shop.call(Method::POST, BUY, "", &order(1)).json["error"], "no_capacity");
}

#[test]
fn fault_20_one_payment_sent_fifty_times_to_two_instances_buys_once_on_sqlite() {
    fifty_at_once("shared.db");
}

#[test]
fn fault_20_one_payment_sent_fifty_times_to_two_instances_buys_once_on_postgres() {
    new_postgres().inspect(|database| fifty_at_once(database));
}

#[test]
fn a_wrong_payment_or_request_starts_nothing_takes_nothing_and_says_why() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0 --set caps.owner=1");
    let (shop, key, now) = (stack.shop(), stack.key(3), SystemClock.now());
    let (treasury, good) = (shop.treasury(), json!(shop.sign(&key, BUY, &order(1))));
    let payment = |key: &LocalKey, chain, to, amount: i128, seconds| {
        let mut payment = good.clone();
        let window = (now, now + Span::from_seconds(seconds));
        payment["payload"] = json!(Usdc::new(&AddressBook::of(chain).unwrap()).sign(
            key,
            (to, amount as u64),
            B256::random(),
            window
        ));
        payment
    };
    let version_1 = |payment: Value| json!({ "x402Version": 1, "scheme": "exact", "network": "base-sepolia", "payload": payment["payload"] });
    let mut on_base = payment(&key, 8_453, treasury, HOUR, 300);
    on_base["accepted"]["network"] = "eip155:8453".into();
    let send = |payment: Value| {
        shop.try_send(BUY, &order(1), &serde_json::from_value::<Payment>(payment).unwrap()).unwrap()
    };
    for (payment, reason, words) in [
        (payment(&key, 84_532, treasury, HOUR - 1, 300), "value_mismatch", "the price is 0.05 USDC"),
        (
            version_1(payment(&key, 84_532, treasury, HOUR - 1, 300)),
            "authorization_value",
            "the price is 0.05 USDC",
        ),
        (
            version_1(payment(&key, 84_532, treasury, 720 * HOUR + 1, 300)),
            "authorization_value",
            "720 hours at most",
        ),
        (payment(&key, 84_532, treasury, HOUR, -1), "valid_before", "has expired"),
        (on_base, "invalid_network", "eip155:84532"),
        (payment(&key, 8_453, treasury, HOUR, 300), "signature", "for USDC on Base Sepolia"),
        (
            payment(&key, 84_532, Address::repeat_byte(1), HOUR, 300),
            "recipient_mismatch",
            "recipient must be",
        ),
        (
            payment(&LocalKey::random(), 84_532, treasury, HOUR, 300),
            "insufficient_funds",
            "has only 0.00 USDC",
        ),
    ] {
        let answer = send(payment);
        assert!(
            answer.status == 402
                && text(&answer.json["error"]).ends_with(reason)
                && answer.complaint().contains(words),
            "{answer:?}"
        );
    }
    let garbled = shop.0.send(shop.0.json(Method::POST, BUY, &order(1)).header("x-payment", "e30")).unwrap();
    assert!(garbled.status == 400 && garbled.complaint().contains("cannot be read"));

    let paid: Payment = serde_json::from_value(good.clone()).unwrap();
    for (field, value, status, words) in [
        ("strategy", json!(STRATEGY.replace("target", "targte")), 400, "line 6: unknown action"),
        ("strategy", json!(STRATEGY.replace("ETH/", "BTC/")), 400, "must be ETH/USDC"),
        ("strategy", json!("x".repeat(200_000)), 400, "128 kB"),
        ("strategy", json!("x".repeat(1_100_000)), 413, "1 MB"),
        ("hours", json!(0), 400, "from 1 to 720"),
        ("hours", json!(721), 400, "from 1 to 720"),
        ("hours", json!(1.5), 400, "hours: invalid type"),
        ("tier", json!("huge"), 400, "no tier `huge`"),
        ("region", json!("mars"), 400, "no region `mars`"),
        ("custody", json!("embedded"), 400, "does not offer embedded"),
        ("set", json!({ "capitol": "5" }), 400, "did you mean `capital`"),
        ("hour", json!(1), 400, "unknown field `hour`"),
    ] {
        let mut body = order(1);
        body[field] = value;
        for answer in [shop.call(Method::POST, BUY, "", &body), shop.try_send(BUY, &body, &paid).unwrap()] {
            assert!(answer.status == status && answer.complaint().contains(words), "{answer:?}");
        }
    }
    assert_eq!((stack.usdc(treasury), running(&desk.path("dev/compute/machines")).len()), (0, 0));

    // Version 1 may pay more than was asked, and gets the time for it.
    assert_eq!(
        send(version_1(payment(&key, 84_532, treasury, HOUR + 30_001, 300))).json["ttl_seconds"],
        5_760
    );
    assert_eq!((send(good).json["error"].clone(), stack.usdc(treasury)), (json!("owner_cap"), HOUR + 30_001));
}

#[test]
fn a_payment_that_reaches_the_chain_with_no_request_is_refunded() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let (shop, key) = (stack.shop(), stack.key(3));
    let (payment, before) = (shop.sign(&key, BUY, &order(4)), stack.usdc(key.address()));
    stack.send(
        &Usdc::new(&AddressBook::of(84_532).unwrap())
            .settlement_call(payment.signed())
            .to_json(stack.key(4).address()),
    );
    eventually("the refund", || (stack.usdc(key.address()) == before).then_some(()));
    let answer = shop.try_send(BUY, &order(4), &payment).unwrap();
    assert!(answer.status == 402 && answer.complaint().contains("is refunded"), "{answer:?}");
}

#[test]
fn an_extension_that_races_expiry_is_honoured_or_refunded() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set dev.hour=8s");
    let (shop, owner, payer, body) = (stack.shop(), stack.key(3), stack.key(4), json!({ "hours": 100 }));
    let (before, token) = (stack.usdc(payer.address()), shop.sign_in(&owner));
    let race = |early: u64| {
        let name = shop.buy(&owner, &order(1));
        let (ends, payment) =
            (unix(&shop.status(&name)["expires_at"]), shop.sign(&payer, &extension(&name), &body));
        std::thread::sleep(
            Duration::from_millis(1_000 * ends as u64 - early).saturating_sub(SystemClock.elapsed()),
        );
        let answer = shop.try_send(&extension(&name), &body, &payment).unwrap();
        if answer.status == 200 {
            std::thread::sleep(Duration::from_secs(5));
            shop.await_tick(&name);
            assert_eq!(shop.get(&format!("{BUY}/{name}"), &token)["payments"][0]["payer_type"], "external");
        } else {
            assert_eq!(answer.status, 410, "{answer:?}");
            shop.await_status(&name, "expired");
        }
        i128::from(answer.status == 200)
    };
    let honoured: i128 = std::thread::scope(|scope| {
        let threads = [5_000, 2_400, 2_100, 2_000, 1_900, 1_700, 1_500, 0]
            .map(|early| scope.spawn(move || race(early)));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert!((1..8).contains(&honoured));
    eventually("the refunds", || {
        (stack.usdc(payer.address()) == before - honoured * 100 * HOUR).then_some(())
    });

    // This one is sent in time, and reaches a block only when the Golem has gone.
    let name = shop.buy(&owner, &order(1));
    stack.ask("anvil_setBalance", json!([shop.treasury(), "0x0"]));
    let late = std::thread::scope(|scope| {
        let late = scope.spawn(|| shop.pay(&payer, &extension(&name), &body));
        shop.await_status(&name, "expired");
        stack.ask("anvil_setBalance", json!([shop.treasury(), "0xde0b6b3a7640000"]));
        late.join().unwrap()
    });
    assert_eq!((late.status, &late.json["error"]), (410, &json!("refunded")));
    eventually("the refund", || {
        (stack.usdc(payer.address()) == before - honoured * 100 * HOUR).then_some(())
    });
}

#[test]
fn a_smart_wallet_cannot_spend_the_treasurys_time_or_gas() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let (shop, accept) = (stack.shop(), "631626ba7e60e01b5f5260205ff3");
    let with_code = |account: usize, code: String| {
        stack.ask("anvil_setCode", json!([stack.key(account).address(), format!("0x{code}")]));
        stack.ask("evm_mine", json!([]));
        stack.key(account)
    };
    let sent = || stack.ask("eth_getTransactionCount", json!([shop.treasury(), "latest"]));
    // This one reads 200 slots before it accepts.
    let key = with_code(
        2,
        format!("{}{accept}", String::from_iter((0..200).map(|slot| format!("60{slot:02x}5450")))),
    );
    assert!(shop.pay(&key, BUY, &order(1)).complaint().contains("reads too much") && sent() == "0x0");
    // This one accepts only where gas is free, as it is in a simulation.
    let key = with_code(3, format!("3a15600657fe5b{accept}"));
    assert!((0..2).all(|_| shop.pay(&key, BUY, &order(1)).status == 402) && sent() == "0x1");
    shop.buy(&stack.key(4), &order(1));
}
