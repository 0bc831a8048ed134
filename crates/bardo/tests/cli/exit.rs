//! An owner's ways out: `bardo exit`, `revoke` and `kill`.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolCall;
use serde_json::{Value, json};

use crate::process::eventually;
use crate::screens::terminal::Terminal;
use crate::stack::{AS_OWNER, CONFIG, Stack, abi, address};
use crate::{Desk, amount};

const BY_OWNER: &str = "--owner-key dev/owner.key --yes";
const BTC: Address = Address::repeat_byte(0xe2);
const ETHER: i128 = 10i128.pow(18);
/// It pledges all that it has bought, and spends what it borrows. Its health is then 1.8.
const LEVERED: &str = "rule = [
    { name = 'buy', when = 'position + 5% < 100% + debt', do = 'buy 1000000' },
    { name = 'loan', when = 'debt == 0', do = 'borrow 100%' },
]";

/// A chain with ETH at 3,000, whose owner has 20 WETH of their own.
fn start() -> (Desk, Stack) {
    let desk = Desk::new();
    desk.write(
        "flat.csv",
        "time,open,close\n1700000000,3000,3000\n1700003600,3000,3000\n1700007200,3000,3000\n",
    );
    let stack = Stack::with(&desk, " --data flat.csv --set pool.size=0");
    let wrap = Bytes::from(abi::depositCall {}.abi_encode());
    let value = U256::from(20 * ETHER);
    stack.send(&json!({ "from": stack.at("owner"), "to": stack.at("weth"), "value": value, "data": wrap }));
    (desk, stack)
}

impl Stack {
    /// The owner's USDC, WETH and BTC.
    fn wallet(&self) -> [i128; 3] {
        let owner = self.at("owner");
        [self.at("usdc"), self.at("weth"), BTC].map(|token| self.view(token, abi::balanceOfCall { owner }))
    }

    fn give_away(&self, token: &str, units: i128) {
        let call = abi::transferCall { to: Address::repeat_byte(0x77), amount: U256::from(units) };
        self.send(&json!({ "from": self.at("owner"), "to": self.at(token), "data": Bytes::from(call.abi_encode()) }));
    }

    /// As a wallet does, since a block later a transaction can need more than its estimate.
    fn send_with_spare_gas(&self, transaction: &Value) {
        let mut transaction = transaction.clone();
        transaction["gas"] = json!("0x400000");
        self.send(&transaction);
    }

    fn would_revert(&self, transaction: &Value) -> bool {
        self.rpc.request::<Value>("eth_call", json!([transaction, "latest"])).is_err()
    }
}

fn run_until(desk: &Desk, what: &str, is_done: impl Fn(&Value) -> bool) {
    let mut running = desk.start(&format!("run {CONFIG} --dir g"));
    eventually(what, || {
        let status: Value = serde_json::from_str(&desk.run("status g --json").stdout).ok()?;
        (is_done(&status["summary"]) && status["order_in_flight"] == false).then_some(())
    });
    assert_eq!(running.signal("TERM"), Some(0));
}

fn has_spent_its_loan(summary: &Value) -> bool {
    summary["trades"] == 2
}

#[test]
fn exit_sells_only_the_golems_tokens_with_no_oracle_and_it_does_not_buy_back() {
    let (desk, stack) = start();
    desk.write(
        "dev/STRATEGY.md",
        "```toml\nmarket = ['ETH/USDC', 'BTC/USDC']\ncapital = 10000\nrule = [
            { name = 'eth', do = 'target 60%' }, { name = 'btc', market = 'BTC/USDC', do = 'target 30%' }]\n```",
    );
    // A sibling trades in the same wallet, and keeps what it has.
    desk.write(
        "dev/sibling.md",
        "```toml\nmarket = 'ETH/USDC'\ncapital = 3000\nrule = [{ name = 'a', do = 'target 100%' }]\n```",
    );
    let config =
        desk.read("dev/golem.toml").replace("golem.key", "sibling.key").replace("grant.json", "sibling.json");
    desk.write(
        "dev/sibling.toml",
        &config.replace("STRATEGY.md", "sibling.md").replace("[styx]\nurl", "[styx]\n#"),
    );
    desk.ok(&format!("grant --config dev/sibling.toml {BY_OWNER}"));
    desk.ok("run --config dev/sibling.toml --dir sibling --ticks 1");
    let before = stack.wallet();
    assert!(before[1] > 20 * ETHER);
    desk.fails(&format!("exit sibling {AS_OWNER}"), 2, "name its own settings");
    desk.fails(&format!("exit nowhere {BY_OWNER}"), 2, "name its golem.toml with --config");

    let _running = desk.start(&format!("run {CONFIG} --dir g"));
    eventually("both purchases", || (stack.wallet()[1] > before[1] && stack.wallet()[2] > 0).then_some(()));
    desk.ok("dev freeze --age 2h --dir dev");
    desk.ok("dev crash --by 10% --dir dev");
    let unasked = desk.run("exit g --owner-key dev/owner.key");
    let shown = unasked.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(unasked.code == 2 && shown.contains("and at least") && shown.contains("price impact"), "{shown}");
    assert!(shown.contains("the pool is at 2,700") && stack.wallet()[2] > 0, "{shown}");

    // With no folder to ask for a pause, the Golem can learn of it only from the chain.
    let cash = stack.wallet()[0];
    let done = desk.json(&format!("exit {AS_OWNER}"));
    assert_eq!((done["sent"].as_array().unwrap().len(), &stack.wallet()[1..]), (1, &[before[1], 0][..]));
    let received = amount(&done["received"]);
    assert!((8_080.0..8_100.0).contains(&received), "{done}");
    assert_eq!(stack.wallet()[0] - cash, (received * 1e6).round() as i128);
    desk.ok("dev calm --dir dev");
    desk.await_tick_after(desk.ticks() + 3);
    let status = desk.json("status g");
    assert!(
        status["golem"]["paused"] == true && status["held"] == "0" && status["summary"]["deposits"] == "0",
        "{status}"
    );
    assert!((amount(&status["cash"]) - 1_000.0 - received).abs() < 5.0, "{status}");
    assert_eq!(stack.wallet()[1..], [before[1], 0]);
    let trades = desk.read("g/trades.csv");
    let (sold_at, _) = trades.lines().last().unwrap().split_once(',').unwrap();
    let reason = desk.ok(&format!("why g {sold_at}"));
    assert!(reason.starts_with("You traded"), "{reason}");
    assert!(desk.ok(&format!("exit g {BY_OWNER}")).contains("`bardo pause g`"));
    desk.ok("kill g --yes");
    assert_eq!(desk.ok(&format!("exit g {BY_OWNER}")).trim(), "The Golem holds nothing to sell.");
}

#[test]
fn a_wallets_exit_cannot_sell_twice_or_sell_what_the_owner_has_already_sold() {
    let (desk, stack) = start();
    desk.strategy("rule = [{ name = 'in', do = 'buy 9000', every = '90d' }]");
    run_until(&desk, "the purchase", |summary| summary["trades"] == 1);
    let plan = || desk.json("exit g")["to_send"][0]["transaction"].clone();

    let overtaken = plan();
    assert!(!stack.would_revert(&overtaken));
    desk.strategy("rule = [{ name = 'out', do = 'sell 1000', every = '90d' }]");
    run_until(&desk, "the Golem's own sale", |summary| summary["trades"] == 2);
    assert!(stack.would_revert(&overtaken));

    let overtaken = plan();
    stack.give_away("weth", ETHER);
    assert!(stack.would_revert(&overtaken));

    let too_dear = plan();
    desk.ok("dev crash --by 2% --dir dev");
    assert!(stack.would_revert(&too_dear));

    std::fs::write(desk.path("g/golem.db"), "damaged").unwrap();
    desk.write("dev/golem.toml", &format!("slip = 1\n{}", desk.read("dev/golem.toml")));
    let last = plan();
    stack.send_with_spare_gas(&last);
    assert!(stack.wallet()[1] == 20 * ETHER && stack.would_revert(&last));
    assert_eq!(desk.json(&format!("exit {CONFIG}"))["to_send"], json!([]));
}

#[test]
fn exit_sells_all_that_a_range_and_a_loan_give_back_at_whatever_price_it_is_mined() {
    let (desk, stack) = start();
    desk.strategy(
        "rule = [{ name = 'hold', do = 'target 100%', every = '90d' }, { name = 'loan', do = 'borrow 30%', every = '90d' },
                 { name = 'open', do = 'provide 50% between 2700 and 3300', every = '90d' }]",
    );
    desk.ok(&format!("grant {AS_OWNER} --capital 10000"));
    run_until(&desk, "a range", |summary| summary["liquidity"]["range"].is_array());
    let shown = Vec::from_iter(desk.ok("status g").split_whitespace()).join(" ");
    let holds = format!("Holds {}, and", desk.json("status g")["position"].as_str().unwrap());
    assert!(
        holds.contains("ETH pledged") && shown.contains(&holds[..holds.find("pledged").unwrap()]),
        "{shown}"
    );
    assert!(shown.contains("1 position opened so far, with one open now"), "{shown}");
    let plan = desk.json("exit g");
    assert_eq!(plan["to_send"].as_array().unwrap().len(), 1);
    // The range now holds more WETH than was quoted.
    desk.ok("dev crash --by 0.4% --dir dev");
    stack.send_with_spare_gas(&plan["to_send"][0]["transaction"]);
    let [cash, held, _] = stack.wallet();
    assert!(held == 20 * ETHER && (99_940_000_000..100_000_000_000).contains(&cash), "{cash} {held}");

    desk.ok(&format!("run {CONFIG} --dir g --ticks 2"));
    let (status, booked) = (desk.json("status g"), (cash - 90_000_000_000) as f64 / 1e6);
    assert!(
        status["summary"]["lending"]["debt"] == "0" && status["summary"]["liquidity"]["range"].is_null(),
        "{status}"
    );
    assert!(
        (amount(&status["cash"]) - booked).abs() < 0.01 && status["summary"]["deposits"] == "0",
        "{status}"
    );
    assert_eq!(stack.wallet()[1], 20 * ETHER);
}

#[test]
fn kill_says_what_it_leaves_and_revoke_closes_a_weak_loan_with_no_cash_or_sends_nothing() {
    let (desk, stack) = start();
    desk.strategy(LEVERED);
    stack.give_away("usdc", 90_000_000_000);
    run_until(&desk, "the loan", has_spent_its_loan);
    if let Some(terminal) = Terminal::open(&desk, "", "kill g") {
        assert!(terminal.shows("[y/N]").contains("bardo dissolve g"));
        terminal.press(&["n", "Enter"], "it was not killed");
        assert!(!desk.json("status g")["golem"].is_null());
    }
    let killed = desk.run("kill g");
    let shown = killed.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(killed.code == 0 && shown.contains("liquidated") && shown.contains("`bardo exit g`"), "{shown}");
    desk.ok("dev crash --by 42% --dir dev");

    // A lender that has been paused cannot be repaid.
    let owner = stack.at("owner");
    let nonce = || stack.ask("eth_getTransactionCount", json!([owner, "latest"]));
    let first = nonce();
    let pause = |is_paused: bool| {
        let configurator = Address::from_word(alloy_primitives::keccak256("PoolConfigurator"));
        let data = Bytes::from(
            lender::setReservePauseCall { asset: stack.at("usdc"), paused: is_paused }.abi_encode(),
        );
        stack.send(&json!({ "from": Address::repeat_byte(0xd0), "to": configurator, "data": data }));
    };
    pause(true);
    desk.fails(
        &format!("revoke g {BY_OWNER}"),
        1,
        "nothing was sent, since it could not be finished: its debt",
    );
    assert_eq!(nonce(), first);
    pause(false);

    let revoked = desk.ok(&format!("revoke g {BY_OWNER}"));
    let shown = revoked.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        shown.contains("with no stop; `bardo exit g` sells it") && stack.wallet()[1] > 21 * ETHER,
        "{shown}"
    );
    desk.ok(&format!("exit g {BY_OWNER}"));
    let [cash, held, _] = stack.wallet();
    assert!(held == 20 * ETHER && (3_800_000_000..3_900_000_000).contains(&cash), "{cash} {held}");
    assert_eq!(desk.json("status g")["summary"]["lending"]["liquidated"], "0");
}

#[test]
fn an_account_that_has_dropped_its_code_gets_out_in_several_transactions() {
    let (desk, stack) = start();
    desk.strategy(LEVERED);
    run_until(&desk, "the loan", has_spent_its_loan);
    stack.ask("anvil_setCode", json!([stack.at("owner"), "0x"]));
    assert!(desk.json(&format!("exit g {BY_OWNER}"))["sent"].as_array().unwrap().len() > 4);
    let [cash, held, _] = stack.wallet();
    assert!(held == 20 * ETHER && cash > 99_960_000_000, "{cash} {held}");
}

#[test]
fn a_float_is_sold_by_its_own_key_and_comes_back_even_if_that_has_no_gas() {
    let (desk, stack) = start();
    desk.write(
        "dev/golem.toml",
        &desk.read("dev/golem.toml").replace("golem.key", "new.key").replace("grant.json", "new.json"),
    );
    desk.strategy("rule = [{ name = 'hold', do = 'target 50%' }]");
    let key = address(&desk.json(&format!("grant {AS_OWNER} --float"))["key"]);
    run_until(&desk, "the purchase", |summary| summary["trades"] == 1);
    stack.ask("anvil_setBalance", json!([key, "0x0"]));
    let received = amount(&desk.json(&format!("exit g {BY_OWNER}"))["received"]);
    assert!((9_990.0..10_000.0).contains(&received), "{received}");
    assert_eq!((&stack.balances(key)[..2], stack.wallet()[1]), (&[0, 0][..], 20 * ETHER));
    assert_eq!(desk.json("status g")["golem"]["paused"], true);
}

#[allow(unreachable_pub)]
mod lender {
    alloy_sol_types::sol! {
        function setReservePause(address asset, bool paused);
    }
}
