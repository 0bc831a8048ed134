//! A trading account, worked by plain transactions from a key and from a Safe.

use std::time::{Duration, SystemTime};

use alloy_primitives::{Address, B256, Bytes, U256, keccak256};
use alloy_sol_types::SolCall;
use bardo_devnet::{Devnet, Safe};
use golem_core::Span;
use golem_custody::{Bounds, Grant, GrantKind, Offer};
use golem_evm::AddressBook;
use serde_json::{Value, json};

use crate::process::eventually;
use crate::public_node::PublicNode;
use crate::stack::{AS_OWNER, CONFIG, Stack, abi, address};
use crate::{Desk, amount, text};

const KEY: &str = "--owner-key dev/owner.key --yes";
const SIBLING: &str = "--config dev/sibling.toml";
const HALF_ONCE: &str = "rule = [{ name = 'in', do = 'target 50%', every = '90d' }]";
const USDC: i128 = 1_000_000;
const ETHER: i128 = 10i128.pow(18);

#[allow(unreachable_pub)]
mod calls {
    alloy_sol_types::sol! {
        function withdraw(address token);
        function pause();
        function accountOf(address owner);
        function getDomainHash();
    }
}

/// A chain that stays at 3,000, and settings for two Golems with no key or grant yet.
fn start(strategy: &str) -> (Desk, Stack) {
    let desk = Desk::new();
    desk.write("flat.csv", "time,close\n1700000000,3000\n1700003600,3000\n1700007200,3000\n");
    let stack = Stack::with(&desk, " --data flat.csv --set pool.size=0");
    let config = desk.read("dev/golem.toml").replace("\"delegation\"", "\"account\"");
    for (file, name) in [("dev/golem.toml", "new"), ("dev/sibling.toml", "sibling")] {
        let own = config.replace("golem.key", &format!("{name}.key"));
        desk.write(file, &own.replace("grant.json", &format!("{name}.json")));
    }
    desk.strategy(strategy);
    (desk, stack)
}

fn call(stack: &Stack, from: Address, to: Address, call: impl SolCall) {
    stack.send(&json!({ "from": from, "to": to, "data": Bytes::from(call.abi_encode()), "gas": "0x400000" }));
}

fn send_one(safe: &Safe, transaction: &Value) {
    let (wei, data) =
        (text(&transaction["value"]).parse::<U256>(), text(&transaction["data"]).parse::<Bytes>());
    safe.send(address(&transaction["to"]), wei.unwrap().to(), &data.unwrap()).unwrap();
}

/// Has the Safe send what a command prints, and returns how many transactions that was.
fn send_printed(desk: &Desk, safe: &Safe, command: &str) -> usize {
    let printed = desk.json(&format!("{command} --yes"));
    printed["transactions"].as_array().unwrap().iter().inspect(|one| send_one(safe, one)).count()
}

fn status_when(desk: &Desk, golem: &str, what: &str, is_so: impl Fn(&Value) -> bool) -> Value {
    eventually(what, || {
        serde_json::from_str(&desk.run(&format!("status {golem} --json")).stdout).ok().filter(&is_so)
    })
}

fn await_deposits(desk: &Desk, golem: &str, total: f64) -> Value {
    status_when(desk, golem, "the change in its books", |status| {
        (amount(&status["summary"]["deposits"]) - total).abs() < 10.0
    })
}

fn read<T: serde::de::DeserializeOwned>(stack: &Stack, to: Address, call: impl SolCall) -> T {
    let call = json!({ "to": to, "data": Bytes::from(call.abi_encode()) });
    stack.rpc.request("eth_call", json!([call, "latest"])).unwrap()
}

/// A delegation that a Safe has really signed, and that its ERC-1271 accepts.
fn delegation_from(stack: &Stack, safe: Address, signer: Address, key: Address) -> Grant {
    let (venue, bounds) = (Devnet::main_venue(), Bounds::new(golem_evm::usdc(1_000_000_000)));
    let offer = Offer::new(&stack.rpc, &venue, GrantKind::Cage, (safe, key), bounds, Span::DAY).unwrap();
    let domain: B256 = read(stack, venue.book.delegation_manager, calls::getDomainHashCall {});
    let digest =
        keccak256([&[0x19, 0x01], &domain[..], &offer.draft().delegation_hash().unwrap()[..]].concat());
    let message = json!({
        "types": {
            "EIP712Domain": [{ "name": "chainId", "type": "uint256" }, { "name": "verifyingContract", "type": "address" }],
            "SafeMessage": [{ "name": "message", "type": "bytes" }],
        },
        "primaryType": "SafeMessage",
        "domain": { "chainId": 84_532, "verifyingContract": safe },
        "message": { "message": digest },
    });
    offer
        .accept(&stack.ask("eth_signTypedData_v4", json!([signer, message])).to_string(), &stack.rpc)
        .unwrap()
}

/// Takes a token out as the manual says to with no Bardo program: from the factory's address, by raw data.
fn withdraw_by_hand(stack: &Stack, owner: Address, token: Address) {
    let manual = include_str!("../../../../docs/custody.md");
    let after = |words: &str, length: usize| &manual.split_once(words).unwrap().1[..length];
    let account = read(stack, after("cast call ", 42).parse().unwrap(), calls::accountOfCall { owner });
    let data = format!("{}{:x}", after("raw data needs `", 10), token.into_word());
    assert_eq!(data, Bytes::from(calls::withdrawCall { token }.abi_encode()).to_string());
    stack.send(&json!({ "from": owner, "to": Address::from_word(account), "data": data }));
}

#[test]
fn a_safe_goes_from_nothing_to_a_live_trade_and_back_to_its_own_usdc() {
    let (desk, stack) = start(HALF_ONCE);
    let signer = address(&stack.about["accounts"][1]["address"]);
    let safe = Safe::deploy(&stack.rpc, signer).unwrap();
    let grant = format!("grant {CONFIG} --owner {}", safe.address);
    desk.fails(&format!("{grant} --set custody.mode=delegation"), 2, "Set custody.mode = \"account\"");
    desk.fails(&grant, 2, "has 0.00 USDC");
    let capital = abi::transferCall { to: safe.address, amount: U256::from(12_000 * USDC) };
    call(&stack, signer, stack.at("usdc"), capital);
    desk.fails(&grant, 2, "send it ether first");
    stack.send(&json!({ "from": signer, "to": safe.address, "value": U256::from(ETHER) }));
    desk.fails(&format!("{grant} --band-bps 2"), 2, "could never buy");
    let key = Grant::read(&desk.path("dev/grant.json")).unwrap().key();
    delegation_from(&stack, safe.address, signer, key).write(&desk.path("dev/safe.json")).unwrap();
    desk.write(
        "dev/safe.toml",
        &desk
            .read("dev/golem.toml")
            .replace("\"account\"", "\"delegation\"")
            .replace("new.key", "golem.key")
            .replace("new.json", "safe.json"),
    );
    let doctor = desk.run("doctor --config dev/safe.toml");
    let said = doctor.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(doctor.code == 1 && said.contains("could never trade"), "{said}");

    // It prints the same transactions until they are mined, and then only those that are left.
    let first = desk.json(&format!("{grant} --yes"));
    let [approval, opening] = &first["transactions"].as_array().unwrap()[..] else { panic!("{first}") };
    send_one(&safe, approval);
    assert_eq!(desk.json(&format!("{grant} --yes"))["transactions"], json!([opening]));
    let wei = text(&opening["value"]).parse::<U256>().unwrap().to();
    assert!(desk.ok(&grant).contains(&format!("exactly {} ETH", golem_evm::ether(wei))));
    send_one(&safe, opening);
    desk.fails(&format!("run {CONFIG} --dir g"), 2, "`bardo grant` finishes it");
    assert_eq!(send_printed(&desk, &safe, &grant), 0);
    let account = address(&first["account"]);
    assert_eq!((stack.usdc(account), stack.usdc(safe.address)), (10_000 * USDC, 2_000 * USDC));
    assert_eq!(desk.json(&format!("doctor {CONFIG}"))["ok"], true);

    let _running = desk.start(&format!("run {CONFIG} --dir g"));
    let status = status_when(&desk, "g", "its purchase", |status| status["summary"]["trades"] == 1);
    assert_eq!((address(&status["live"]["owner"]), stack.usdc(account)), (safe.address, 5_000 * USDC));
    assert_eq!(address(&status["live"]["account"]), account);
    assert_eq!(send_printed(&desk, &safe, "fund g 2000"), 2);
    await_deposits(&desk, "g", 2_000.0);
    assert_eq!(send_printed(&desk, &safe, "fund g -500"), 1);
    await_deposits(&desk, "g", 1_500.0);

    // The Golem has the renewal before the earlier grant ends, and no capital moves.
    let renewal = format!("{grant} --for 60d");
    assert_eq!([(); 3].map(|()| send_printed(&desk, &safe, &renewal)), [1, 1, 0]);
    status_when(&desk, "g", "the renewal", |now| now["live"]["grant_ends"] != status["live"]["grant_ends"]);
    assert_eq!(stack.usdc(safe.address), 500 * USDC);

    assert_eq!(send_printed(&desk, &safe, "exit g"), 1);
    status_when(&desk, "g", "the sale", |status| status["summary"]["trades"] == 2 && status["held"] == "0");
    assert_eq!([(); 2].map(|()| send_printed(&desk, &safe, "revoke g")), [1, 0]);
    let cash = stack.usdc(safe.address);
    assert!((11_990 * USDC..12_000 * USDC).contains(&cash), "{cash}");
    eventually("the gas to come back", || {
        (stack.balances(safe.address)[2] > ETHER * 998 / 1_000).then_some(())
    });
    assert_eq!(stack.balances(account), [0; 3]);
}

#[test]
fn siblings_share_an_account_and_what_the_owner_withdraws_is_booked_as_their_doing() {
    let (desk, stack) = start(HALF_ONCE);
    let (owner, usdc, weth) = (stack.at("owner"), stack.at("usdc"), stack.at("weth"));
    let granted = desk.json(&format!("grant {AS_OWNER} --gas 0.0005"));
    let [key, account] = ["key", "account"].map(|field| address(&granted[field]));
    assert_eq!(granted["sent"].as_array().unwrap().len(), 2);
    desk.ok(&format!("grant {SIBLING} {KEY}"));
    assert_eq!((stack.usdc(account), stack.usdc(owner)), (20_000 * USDC, 80_000 * USDC));
    desk.ok(&format!("run {SIBLING} --dir s --ticks 1"));
    let siblings = desk.json("status s")["held"].clone();

    let _running = desk.start(&format!("run {CONFIG} --dir g"));
    status_when(&desk, "g", "its purchase", |status| status["summary"]["trades"] == 1);
    eventually("it to draw gas from the account", || (stack.balances(key)[2] > ETHER / 1_000).then_some(()));
    desk.ok(&format!("reclaim g --weth 1 {KEY}"));
    await_deposits(&desk, "g", -3_000.0);
    assert_eq!(stack.balances(owner)[1], ETHER);
    desk.ok(&format!("fund g 0.5 ETH {KEY}"));
    await_deposits(&desk, "g", -1_500.0);
    desk.ok(&format!("run {SIBLING} --dir s --ticks 2"));
    let sibling = desk.json("status s");
    assert!(sibling["held"] == siblings && sibling["summary"]["deposits"] == "0", "{sibling}");

    // Ending one takes neither the other's tokens nor its gas.
    let revoked = desk.json(&format!("revoke s {KEY}"));
    assert_eq!((&revoked["unsold"]["ETH"], stack.usdc(owner)), (&siblings, 85_000 * USDC));
    let withdrawn = desk.json(&format!("withdraw g {KEY}"));
    assert!(
        withdrawn["taken"] == json!({ "WETH": siblings }) && withdrawn["kept"]["USDC"] == "5000",
        "{withdrawn}"
    );
    assert!(stack.balances(account)[2] > 0);

    // With no Bardo program. The total shows that the sibling's WETH was not taken for this Golem's.
    withdraw_by_hand(&stack, owner, usdc);
    await_deposits(&desk, "g", -6_500.0);
    desk.fails(&format!("grant {SIBLING} {KEY}"), 2, "bardo reclaim GOLEM --usdc 5000");
    withdraw_by_hand(&stack, owner, weth);
    let status = status_when(&desk, "g", "its tokens to go", |status| status["held"] == "0");
    await_deposits(&desk, "g", -10_000.0);
    assert!(amount(&status["summary"]["deposits"]) < 0.0 && !status["golem"].is_null(), "{status}");

    let manager = AddressBook::of(84_532).unwrap().delegation_manager;
    call(&stack, Address::repeat_byte(0xd0), manager, calls::pauseCall {});
    let doctor = desk.run(&format!("doctor {CONFIG}"));
    assert!(doctor.code == 1 && doctor.stdout.contains("paused"), "{}", doctor.stdout);
    desk.ok(&format!("withdraw g --all {KEY}"));
    assert_eq!(stack.balances(account), [0; 3]);
}

#[test]
fn a_purchase_is_vetoed_and_revoking_and_exiting_bring_a_range_and_a_loan_home() {
    let (desk, stack) = start(
        "rule = [{ name = 'hold', do = 'target 100%', every = '90d' }, { name = 'loan', do = 'borrow 30%', every = '90d' },
                 { name = 'open', do = 'provide 50% between 2700 and 3300', every = '90d' }]",
    );
    let owner = stack.at("owner");
    desk.ok(&format!("grant {SIBLING} {KEY} --unannounced 100"));
    let announcing = desk.start(&format!("run {SIBLING} --dir s"));
    eventually("a purchase to veto", || (desk.run(&format!("veto {SIBLING} {KEY}")).code == 0).then_some(()));
    drop(announcing);
    desk.fails(&format!("veto {SIBLING} {KEY}"), 2, "no purchase has been announced");
    desk.ok(&format!("revoke {SIBLING} {KEY}"));
    assert_eq!(stack.usdc(owner), 100_000 * USDC);

    // A grant that has landed is revoked even though no later run has written it over the one before.
    let printed = desk.json(&format!("grant {SIBLING} --owner {owner} --yes"));
    printed["transactions"].as_array().unwrap().iter().for_each(|one| stack.send(one));
    assert_eq!(stack.usdc(owner), 90_000 * USDC);
    stack.send(&desk.json(&format!("revoke {SIBLING} --yes"))["transactions"][0]);
    assert_eq!(desk.json(&format!("revoke {SIBLING} --yes"))["transactions"], json!([]));
    assert!(stack.usdc(owner) == 100_000 * USDC && !desk.path("dev/sibling.draft.json").exists());

    let account = address(&desk.json(&format!("grant {AS_OWNER}"))["account"]);
    let mut running = desk.start(&format!("run {CONFIG} --dir g"));
    status_when(&desk, "g", "a range", |status| {
        status["summary"]["liquidity"]["range"].is_array() && status["order_in_flight"] == false
    });
    assert_eq!(running.signal("TERM"), Some(0));
    let revoked = desk.json(&format!("revoke g {KEY}"));
    assert!(amount(&revoked["unsold"]["ETH"]) > 1.0 && stack.usdc(account) == 0, "{revoked}");
    desk.ok(&format!("exit g {KEY}"));
    let cash = stack.usdc(owner);
    assert!((99_940 * USDC..100_000 * USDC).contains(&cash), "{cash}");
    assert_eq!(stack.balances(account), [0; 3]);
}

#[test]
fn transactions_that_wait_and_grants_that_are_lost_cost_no_sibling_its_capital() {
    let (desk, stack) = start(
        "rule = [{ name = 'hold', do = 'target 50%', every = '90d' }, { name = 'loan', do = 'borrow 10%', every = '90d' }]",
    );
    let (owner, book) = (stack.at("owner"), AddressBook::of(84_532).unwrap());
    let account = golem_custody::account_address(&book, owner);
    let printed =
        |command: &str| desk.json(&format!("{command} --yes"))["transactions"].as_array().unwrap().clone();
    let reverts = |one: &Value| stack.rpc.request::<Value>("eth_call", json!([one, "latest"])).is_err();

    // Two grants count on the same USDC, and only one can have it.
    call(&stack, owner, book.usdc, abi::transferCall { to: account, amount: U256::from(10_000 * USDC) });
    let [own, sibling] = [CONFIG, SIBLING].map(|config| format!("grant {config} --owner {owner}"));
    let [first, second] = [&own, &sibling].map(|grant| printed(grant).remove(0));
    assert!(!reverts(&second));
    stack.send(&first);
    assert!(reverts(&second) && printed(&own).is_empty());
    printed(&sibling).iter().for_each(|one| stack.send(one));
    assert!(printed(&sibling).is_empty() && stack.usdc(account) == 20_000 * USDC);

    // A renewal whose last step was skipped is not taken for the next one.
    stack.send(&printed(&sibling)[0]);
    assert_eq!(desk.json(&format!("{sibling} --yes"))["written"], true);
    let file = std::fs::File::options().write(true).open(desk.path("dev/sibling.json")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(2 * 86_400)).unwrap();
    assert_eq!(desk.json(&format!("{sibling} --yes"))["written"], false);

    let mut running = desk.start(&format!("run {CONFIG} --dir g"));
    let status = status_when(&desk, "g", "a loan", |status| {
        status["summary"]["lending"]["debt"].as_str().is_some_and(|debt| debt != "0")
            && status["order_in_flight"] == false
    });
    assert_eq!(running.signal("TERM"), Some(0));

    // Taking back more than is left by then reverts, and does not only cut the limits.
    let taking = printed("fund g -4000").remove(0);
    stack.send(&taking);
    assert!(reverts(&taking));

    // A stranger's dust does not make an exit need logs.
    let stranger = address(&stack.about["accounts"][1]["address"]);
    stack.send(&json!({ "from": stranger, "to": book.weth, "value": "0x1", "data": Bytes::from(abi::depositCall {}.abi_encode()) }));
    call(&stack, stranger, book.weth, abi::transferCall { to: account, amount: U256::ONE });
    let node = PublicNode::before(&text(&stack.about["rpc_url"]));
    node.rules().refused_methods = vec!["eth_getLogs"];
    assert_eq!(printed(&format!("exit g --set chain.rpc={}", node.url)).len(), 1);

    std::fs::rename(desk.path("dev/new.json"), desk.path("lost.json")).unwrap();
    desk.fails(&format!("revoke {AS_OWNER}"), 2, "bardo withdraw --revoke KEY");
    let key = address(&status["live"]["key"]);
    assert_eq!(address(&desk.json(&format!("withdraw {AS_OWNER}"))["keys"][0]), key);
    let revoking = format!("withdraw {AS_OWNER} --revoke {key}");
    let revoked = desk.run(&revoking);
    assert!(revoked.code == 0 && revoked.stderr.contains("closeAnnex("), "{}", revoked.stderr);
    assert_eq!(stack.balances(account)[..2], [10_000 * USDC, 0]);
    desk.fails(&revoking, 2, "no grant from this account");

    // PolicyCage still counts that cash as the Golem's, but its debt is paid from its collateral.
    std::fs::rename(desk.path("lost.json"), desk.path("dev/new.json")).unwrap();
    desk.ok(&format!("revoke {AS_OWNER}"));
    assert_eq!(stack.usdc(account), 10_000 * USDC);
}

#[test]
fn an_owner_needs_no_receipts_and_is_never_told_that_a_mined_transaction_has_not_landed() {
    let (desk, stack) = start(HALF_ONCE);
    let (owner, node) = (stack.at("owner"), PublicNode::before(&text(&stack.about["rpc_url"])));
    node.rules().refused_methods = vec!["eth_getTransactionReceipt"];
    let flags = format!("{KEY} --set chain.rpc={}", node.url);
    desk.ok(&format!("grant {SIBLING} {flags} --set custody.mode=delegation --capital 50000"));
    desk.fails(&format!("grant {CONFIG} {flags} --capital 60000"), 2, "by delegation come to 50,000.00 USDC");
    desk.ok(&format!("grant {CONFIG} {flags}"));
    desk.ok(&format!("run {CONFIG} --dir g --ticks 1"));
    let received = amount(&desk.json(&format!("exit g {flags}"))["received"]);
    assert!((4_990.0..5_000.0).contains(&received), "{received}");
    desk.ok("kill g");
    assert!(desk.ok("run --dir g").contains("`bardo revoke g`"));

    node.rules().refused_methods.push("eth_getLogs");
    desk.fails(&format!("reclaim g --usdc 100 {flags}"), 1, "was mined");
    assert_eq!(stack.usdc(owner), 90_100 * USDC);
    node.rules().refused_methods.pop();
    // The key's ether comes back in a transaction that leaves no logs.
    let revoked = desk.json(&format!("revoke g {flags}"));
    assert!(revoked["sent"].as_array().unwrap().len() == 2 && stack.usdc(owner) > 99_990 * USDC, "{revoked}");
}
