//! Each kind of custody, from `bardo grant` to `bardo revoke`.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::{SolCall, SolValue};
use bardo_devnet::Devnet;
use golem_core::Span;
use golem_custody::{Bounds, GrantKind, Offer};
use golem_evm::AddressBook;
use serde_json::{Value, json};

use crate::Desk;
use crate::privy::{APP, Privy, SECRET};
use crate::process::eventually;
use crate::stack::{AS_OWNER, CONFIG, Stack, abi, address};

const HOLD: &str = "rule = [{ name = 'hold', do = 'target 50%' }]";

/// A chain, and settings with no key or grant yet.
fn start(mode: &str, more: &str) -> (Desk, Stack) {
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    let config = desk
        .read("dev/golem.toml")
        .replace("\"delegation\"", mode)
        .replace("golem.key", "new.key")
        .replace("grant.json", "new.json");
    desk.write("dev/golem.toml", &(config + more));
    desk.strategy(HOLD);
    (desk, stack)
}

fn file(desk: &Desk, name: &str) -> Value {
    serde_json::from_str(&desk.read(name)).unwrap()
}

fn send_all(stack: &Stack, txs: &Value) {
    txs.as_array().unwrap().iter().for_each(|tx| stack.send(&tx["transaction"]));
}

#[test]
fn a_local_key_is_encrypted_and_a_grant_is_shown_before_anything_is_signed() {
    let (mut desk, stack) = start("\"local_key\"", "");
    desk.fails(&format!("grant {AS_OWNER}"), 2, "set BARDO_PASSPHRASE");
    desk.1 = vec![("BARDO_PASSPHRASE", "short")];
    desk.fails(&format!("grant {AS_OWNER}"), 2, "at least 12 characters");
    desk.1 = vec![("BARDO_PASSPHRASE", "long enough to be taken")];
    let unasked = desk.run(&format!("grant {CONFIG} --owner-key dev/owner.key --loss 25"));
    let shown = unasked.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        unasked.code == 2
            && shown.contains("Most lost all 10,000.00 USDC")
            && shown.contains("325.00 USDC in each 24h"),
        "{shown}"
    );
    assert!(!desk.path("dev/new.json").exists() && file(&desk, "dev/new.key")["crypto"]["kdf"] == "scrypt");

    desk.ok(&format!("grant {AS_OWNER}"));
    assert_eq!(desk.json(&format!("run {CONFIG} --dir g --ticks 1"))["trades"], 1);
    let smaller = desk.run(&format!("grant {CONFIG} --owner-key dev/owner.key --capital 100")).stderr;
    assert!(smaller.contains("Carried over") && !smaller.contains("all 100.00 USDC"), "{smaller}");
    desk.fails(&format!("grant {AS_OWNER} --float"), 2, "a grant of another kind");
    desk.ok(&format!("reclaim --weth 1 {AS_OWNER}"));
    assert!(
        desk.json(&format!("run {CONFIG} --dir g --ticks 1"))["deposits"]
            .as_str()
            .unwrap()
            .starts_with("-19")
    );
    desk.fails(&format!("veto {AS_OWNER}"), 2, "no purchase has been announced");
    desk.1 = vec![("BARDO_PASSPHRASE", "another")];
    desk.fails(&format!("run {CONFIG} --dir g"), 2, "the passphrase does not unlock it");
    desk.write("stranger.key", stack.about["accounts"][3]["private_key"].as_str().unwrap());
    desk.fails(&format!("revoke {CONFIG} --owner-key stranger.key --yes"), 2, "the grant's owner is");
}

#[test]
fn an_outside_wallet_signs_the_typed_data_and_sends_the_revocation() {
    let (desk, stack) = start("\"delegation\"", "");
    let owner = stack.at("owner");
    send_all(&stack, &desk.json(&format!("grant {CONFIG} --owner {owner}"))["to_send"]);
    // Anvil stands for the wallet, with an EIP-712 encoder of its own.
    let answer = |signer: &Value| {
        desk.write(
            "answer",
            &format!(
                "{}\r\n",
                stack.ask("eth_signTypedData_v4", json!([signer, file(&desk, "dev/new.request.json")]))
            ),
        )
    };
    answer(&stack.about["accounts"][1]["address"]);
    desk.fails(&format!("grant {CONFIG} --answer answer"), 2, "signature of this request");
    answer(&stack.about["owner"]);
    assert_eq!(desk.json(&format!("grant {CONFIG} --answer answer"))["to_send"], json!([]));
    assert_eq!(desk.json(&format!("run {CONFIG} --dir g --ticks 1"))["trades"], 1);

    send_all(&stack, &desk.json(&format!("revoke {CONFIG}"))["to_send"]);
    assert_eq!(desk.json(&format!("run {CONFIG} --dir g"))["lives"][0]["cause"], "revoked");
    assert!(desk.ok(&format!("revoke {CONFIG}")).contains("the key cannot reach your tokens"));
}

#[test]
fn a_float_is_what_the_wallet_signed_and_not_what_was_asked_and_revoking_brings_it_back() {
    let (desk, stack) = start("\"delegation\"", "");
    let (owner, manager) = (stack.at("owner"), AddressBook::of(84_532).unwrap().delegation_manager);
    let asked = desk.json(&format!("grant {CONFIG} --owner {owner} --float --for 3d"));
    send_all(&stack, &asked["to_send"]);
    let (key, request) = (address(&asked["key"]), file(&desk, "dev/new.request.json"));
    assert_eq!(
        (&request["method"], address(&request["params"][0]["to"])),
        (&json!("wallet_requestExecutionPermissions"), key)
    );

    // The wallet grants the amount in each day, where it was asked for once.
    let expiry = request["params"][0]["rules"][0]["data"]["timestamp"].as_u64().unwrap();
    let answer = |caveats: &[(Address, Vec<u8>)]| {
        let fields =
            |list: &[&str]| {
                Value::from_iter(list.iter().map(|field| {
                    field.split_once(' ').map(|(kind, name)| json!({ "name": name, "type": kind }))
                }))
            };
        let root = alloy_primitives::B256::repeat_byte(0xff);
        let typed = json!({
            "types": {
                "EIP712Domain": fields(&["string name", "string version", "uint256 chainId", "address verifyingContract"]),
                "Caveat": fields(&["address enforcer", "bytes terms"]),
                "Delegation": fields(&["address delegate", "address delegator", "bytes32 authority", "Caveat[] caveats", "uint256 salt"]),
            },
            "primaryType": "Delegation",
            "domain": { "name": "DelegationManager", "version": "1", "chainId": 84_532, "verifyingContract": manager },
            "message": { "delegate": key, "delegator": owner, "authority": root, "salt": "0",
                         "caveats": Value::from_iter(caveats.iter().map(|(enforcer, terms)| json!({ "enforcer": enforcer, "terms": Bytes::from(terms.clone()) }))) },
        });
        let signature: Bytes = stack.rpc.request("eth_signTypedData_v4", json!([owner, typed])).unwrap();
        let caveats = Vec::from_iter(
            caveats.iter().map(|(enforcer, terms)| (*enforcer, Bytes::from(terms.clone()), Bytes::new())),
        );
        let context = Bytes::from(vec![(key, owner, root, caveats, U256::ZERO, signature)].abi_encode());
        desk.write("answer", &json!([{ "context": context, "delegationManager": manager }]).to_string());
    };
    let caveats = [
        (
            AddressBook::PERIOD_ENFORCER,
            (
                stack.at("usdc"),
                U256::from(10_000_000_000u64),
                U256::from(86_400),
                U256::from(expiry - 3 * 86_400),
            )
                .abi_encode_packed(),
        ),
        (AddressBook::TIME_ENFORCER, expiry.abi_encode()),
        (AddressBook::VALUE_ENFORCER, 0u64.abi_encode()),
    ];
    answer(&caveats[..2]);
    desk.fails(&format!("grant {CONFIG} --answer answer"), 2, "does not forbid spending ether");
    answer(&caveats);
    assert_eq!(desk.json(&format!("grant {CONFIG} --answer answer"))["most_at_risk"], "30000");

    desk.ok(&format!("run {CONFIG} --dir g --ticks 1"));
    // A new folder on the same key takes the float up as it stands, and neither draws nor buys again.
    assert_eq!(desk.json(&format!("run {CONFIG} --dir another --ticks 1"))["trades"], 1);
    desk.ok("kill g");
    let (before, held) = (stack.balances(owner), stack.balances(key));
    assert_eq!(desk.json(&format!("revoke {AS_OWNER}"))["left_with_key"]["usdc"], "0");
    assert_eq!(stack.balances(owner)[..2], [95_000_000_000, before[1] + held[1]]);
}

#[test]
fn a_privy_key_trades_behind_the_account_and_a_released_float_is_renewed_and_revoked() {
    let privy = Privy::start();
    let (mut desk, stack) =
        start("\"embedded\"", &format!("[privy]\napp_id = \"{APP}\"\nurl = \"{}\"\n", privy.url));
    desk.fails(&format!("grant {AS_OWNER}"), 2, "PRIVY_APP_SECRET");
    desk.1 = vec![("PRIVY_APP_SECRET", "wrong")];
    desk.fails(&format!("grant {AS_OWNER}"), 1, "Invalid app ID or app secret");
    desk.1 = vec![("PRIVY_APP_SECRET", SECRET)];
    let (owner, usdc, book) = (stack.at("owner"), stack.at("usdc"), AddressBook::of(84_532).unwrap());
    let granted = desk.json(&format!("grant {AS_OWNER} --unannounced 1000 --notice 1s"));
    let [wallet, account] = ["key", "account"].map(|field| address(&granted[field]));
    assert!(desk.path("dev/new.recovery").exists() && !desk.read("dev/new.key").contains(SECRET));

    let (thief, amount) = (Address::repeat_byte(0xba), U256::ONE);
    assert!(privy.allows(usdc, 0, abi::transferCall { to: owner, amount }.abi_encode()));
    assert!(!privy.allows(usdc, 0, abi::transferCall { to: thief, amount }.abi_encode()));
    assert!(!privy.allows(usdc, 0, abi::approveCall { spender: book.router, amount }.abi_encode()));
    assert!(!privy.allows(thief, 1, Vec::new()) && !privy.allows(book.router, 0, Vec::new()));

    // The purchase is announced first, which the policy must allow too.
    let mut running = desk.start(&format!("run {CONFIG} --dir g"));
    eventually("the purchase", || (stack.usdc(account) == 5_000_000_000).then_some(()));
    assert_eq!((running.signal("TERM"), &stack.balances(wallet)[..2]), (Some(0), &[0, 0][..]));
    let stranger = address(&stack.about["accounts"][1]["address"]);
    desk.fails(&format!("grant {CONFIG} --owner {stranger}"), 2, "made for another owner");
    desk.ok(&format!("revoke {AS_OWNER}"));
    assert_eq!(stack.usdc(owner), 95_000_000_000);

    // As version 0.1.0 left things: its policy, a wallet's file with no `redeems`, and a float to draw through Permit2.
    privy.restore_released_policy(&book);
    let mut released = file(&desk, "dev/new.key");
    released.as_object_mut().unwrap().remove("redeems");
    desk.write("dev/new.key", &released.to_string());
    let (venue, bounds) = (Devnet::main_venue(), Bounds::new(golem_evm::usdc(1_000_000_000)));
    let offer = Offer::new(&stack.rpc, &venue, GrantKind::Permit, (owner, wallet), bounds, Span::DAY);
    offer.unwrap().sign(&stack.key(0)).write(&desk.path("dev/new.json")).unwrap();
    let approval = abi::approveCall { spender: book.permit2, amount: U256::from(1_000_000_000) };
    stack.send(&json!({ "from": owner, "to": usdc, "data": Bytes::from(approval.abi_encode()) }));
    stack.send(&json!({ "from": owner, "to": wallet, "value": U256::from(10u64.pow(16)) }));
    let float = format!("run {CONFIG} --dir float --set capital=1000 --ticks 1");
    assert_eq!((&desk.json(&float)["trades"], stack.usdc(wallet)), (&json!(1), 500_000_000));
    let renewed = desk.json(&format!("grant {AS_OWNER} --for 60d"));
    assert!(renewed["purse"] == "permit" && renewed["most_at_risk"] == "1000", "{renewed}");
    assert_eq!(stack.view(usdc, abi::allowanceCall { owner, spender: book.permit2 }), 0);
    desk.ok(&float);
    desk.ok(&format!("exit float {AS_OWNER}"));
    desk.ok(&format!("revoke {AS_OWNER}"));
    assert_eq!(stack.balances(wallet)[..2], [0, 0]);
    assert!((94_950_000_000..95_050_000_000).contains(&stack.usdc(owner)), "{}", stack.usdc(owner));
    desk.fails(&format!("grant {AS_OWNER}"), 2, "set custody.key to a new file");
}
