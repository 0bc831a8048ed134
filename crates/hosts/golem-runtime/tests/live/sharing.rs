//! A wallet that the owner and other Golems use too.

use std::time::Duration;

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use golem_core::Span;
use golem_custody::{Bounds, GrantKind};
use golem_evm::{LocalKey, Signer, ether, usdc};
use golem_runtime::{Custody, Host, Plan};
use golem_venues::uniswap::ExactInput;

use crate::stage::{Stage, USD, abi};

const ETH: i128 = 10i128.pow(18);
const ELSEWHERE: Address = Address::repeat_byte(9);
/// About two WETH, beside the owner's five, with a stop at about 1,900.
const GUARDED: &str = "exits.stop = '5%'\nrule = [{ name = 'in', do = 'buy 4000', every = '90d' }]";

fn guarded() -> (Stage, i128) {
    let stage = Stage::new(GrantKind::Cage, GUARDED);
    stage.run(2);
    let held = stage.status().held.units();
    (stage, held)
}

fn send(stage: &Stage, from: Address, token: Address, to: Address, units: i128) {
    stage
        .anvil
        .send(from, token, 0, &abi::transferCall { to, amount: U256::from(units) }.abi_encode())
        .unwrap();
}

fn weth(stage: &Stage) -> i128 {
    stage.balances(stage.anvil.owner().address())[1]
}

/// As an owner does in Uniswap's own app.
fn sell_by_hand(stage: &Stage, units: i128) {
    let (owner, venue, amount) = (stage.anvil.owner().address(), stage.anvil.venue(), U256::from(units));
    let (book, route) = (&venue.book, venue.direct());
    let approval = abi::approveCall { spender: book.router, amount };
    stage.anvil.send(owner, book.weth, 0, &approval.abi_encode()).unwrap();
    let sale = ExactInput {
        token_in: book.weth,
        token_out: book.usdc,
        route,
        amount_in: amount,
        min_out: U256::ONE,
        deadline: U256::MAX,
    };
    stage.anvil.send(owner, book.router, 0, &sale.v3_calldata(owner)).unwrap();
}

fn own_tokens(stage: &Stage) -> i128 {
    stage.account.own_tokens(&stage.rpc(), &stage.rpc().head().unwrap()).unwrap()[0].units()
}

fn crash(stage: &Stage) {
    stage.move_to("1700");
    stage.run(2);
}

#[test]
fn what_the_owner_sells_or_unwraps_in_the_last_block_is_never_sold_again_from_their_own() {
    let (stage, held) = guarded();
    let (owner, token) = (stage.anvil.owner().address(), stage.anvil.venue().book.weth);
    stage.move_to("1700");
    sell_by_hand(&stage, ETH / 2);
    // More than was sold comes in, from elsewhere, so the balance alone shows nothing.
    stage.anvil.give(owner, ether(ETH as u128)).unwrap();
    stage.wait("4s");
    stage.anvil.send(owner, token, 0, &abi::withdrawCall { amount: U256::from(ETH) }.abi_encode()).unwrap();
    assert_eq!(own_tokens(&stage), held - 3 * ETH / 2);
    stage.run(2);
    assert_eq!(
        (stage.trades(), weth(&stage)),
        (vec!["buy in".into(), "sell owner".into(), "sell exits.stop".into()], 6 * ETH)
    );
    let price: f64 = crate::trades(&stage.path())[1]["price"].parse().unwrap();
    assert!((price - 1_700.0).abs() < 2.0, "{price}");
    let alerts = stage.status().alerts.join("\n");
    assert!(alerts.contains("golem 1.5 ETH`") && alerts.contains("`bardo resume "), "{alerts}");
}

#[test]
fn an_event_that_only_looks_like_a_siblings_does_not_hide_a_transfer() {
    let (stage, held) = guarded();
    let (owner, token) = (stage.anvil.owner().address(), stage.anvil.venue().book.weth);
    // It logs an Annex's `Moved`, and then makes the call that it is given to WETH.
    let moved = alloy_primitives::keccak256("Moved(uint256[2],uint256[2],uint128,uint256[3])");
    let code = format!("0x7f{moved:x}5f5fa1365f5f375f5f365f5f73{token:x}5af100");
    stage.node("anvil_setCode", serde_json::json!([ELSEWHERE, code]));
    let amount = U256::from(held);
    stage.anvil.send(owner, token, 0, &abi::approveCall { spender: ELSEWHERE, amount }.abi_encode()).unwrap();
    let taking = abi::transferFromCall { from: owner, to: ELSEWHERE, amount };
    stage.anvil.send(stage.anvil.accounts()[1].address, ELSEWHERE, 0, &taking.abi_encode()).unwrap();
    assert_eq!((weth(&stage), own_tokens(&stage)), (5 * ETH, 0));
    crash(&stage);
    assert_eq!(weth(&stage), 5 * ETH);
}

#[test]
fn the_cents_that_a_hand_sale_leaves_make_no_drawdown_of_later_gas() {
    let mut stage = Stage::new(GrantKind::Cage, "rule = [{ name = 'in', do = 'target 100%' }]");
    stage.chain.anchor_every = Span::from_seconds(30);
    stage.run(2);
    sell_by_hand(&stage, stage.status().held.units());
    let summary = stage.run(5).summary;
    stage.heard("hands them to it");
    assert!(summary.max_drawdown < 0.005 && stage.status().cash.units() < USD, "{summary:?}");
}

#[test]
fn tokens_that_come_back_keep_their_entry_and_the_owners_whole_holding_is_their_own() {
    let (stage, held) = guarded();
    let (owner, token) = (stage.anvil.owner().address(), stage.anvil.venue().book.weth);
    stage.node("anvil_impersonateAccount", serde_json::json!([ELSEWHERE]));
    stage.anvil.send(owner, ELSEWHERE, 1 << 56, &[]).unwrap();
    send(&stage, owner, token, ELSEWHERE, held);
    stage.run(1);
    assert_eq!((stage.status().held.units(), stage.status().alerts.len()), (0, 1));
    stage.move_to("1930");
    send(&stage, ELSEWHERE, token, owner, held);
    send(&stage, owner, token, Address::repeat_byte(8), 5 * ETH);
    stage.run(2);
    assert_eq!(
        (stage.status().held.units(), own_tokens(&stage), stage.status().alerts),
        (held, held, vec![])
    );
    stage.move_to("1890");
    stage.run(2);
    let sale = crate::ledger(&stage.path()).into_iter().find(|row| row["side"] == "sell").unwrap();
    assert!(weth(&stage) == 0 && sale["cost_basis"].starts_with("4000."), "{sale:?}");
}

#[test]
fn tokens_that_are_handed_over_are_guarded_from_their_worth_then_and_are_no_profit() {
    let (stage, held) = guarded();
    send(&stage, stage.anvil.owner().address(), stage.anvil.venue().book.weth, ELSEWHERE, held);
    stage.move_to("2400");
    // PolicyCage's count is brought in line first, as `bardo fund` does.
    let changes = [[usdc(0), -ether(held as u128)], [usdc(1_000 * USD as u128), ether(3 * ETH as u128)]];
    stage.as_owner(&changes.map(|change| stage.account.adjust_share(change).unwrap()));
    stage.move_to("2300");
    let summary = stage.run(2).summary;
    let deposit = crate::ledger(&stage.path())
        .into_iter()
        .rfind(|row| row["side"] == "deposit" && row["asset"] == "ETH");
    assert!((deposit.unwrap()["cost_basis"].parse::<f64>().unwrap() - 7_200.0).abs() < 1.0);
    let status = stage.status();
    assert_eq!((status.cash.units(), status.held.units(), status.alerts), (7_000 * USD, 3 * ETH, vec![]));
    assert!((summary.net_return + 300.0 / 14_200.0).abs() < 0.002, "{summary:?}");
    stage.move_to("2270");
    stage.run(2);
    assert_eq!((stage.trades().len(), weth(&stage)), (2, 2 * ETH));
}

#[test]
fn a_siblings_sale_takes_nothing_from_the_golem() {
    let (stage, held) = guarded();
    let key = LocalKey::random();
    let sibling =
        stage.anvil.grant(key.address(), GrantKind::Cage, Bounds::new(usdc(10_000 * USD as u128)), Span::DAY);
    let (grant, mut chain) = (stage.home().join("sibling.json"), stage.chain.clone());
    sibling.unwrap().grant().write(&grant).unwrap();
    chain.custody = Some(Custody::new(Signer::Local(key), grant));
    let run_sibling = |rules: &str| {
        let mut plan = Plan::on_chain(&stage.home().join("sibling"), crate::strategy(rules), chain.clone());
        plan.ticks = Some(2);
        Host::start(plan, Vec::new()).unwrap().run().unwrap().summary.trades
    };
    assert_eq!(run_sibling("rule = [{ name = 'in', do = 'target 90%' }]"), 1);
    stage.run(1);
    assert_eq!(run_sibling("rule = [{ name = 'out', do = 'target 0%' }]"), 2);
    stage.run(1);
    assert_eq!(
        (stage.status().held.units(), own_tokens(&stage), stage.status().alerts),
        (held, held, vec![])
    );
    crash(&stage);
    assert_eq!(weth(&stage), 5 * ETH);
}

#[test]
fn cash_that_is_out_for_a_moment_is_never_missed_and_cash_that_comes_back_later_is_the_golems_again() {
    let stage = Stage::new(GrantKind::Cage, "rule = [{ name = 'half', do = 'target 50%' }]");
    let (owner, token) = (stage.anvil.owner().address(), stage.anvil.venue().book.usdc);
    stage.run(2);
    let (cash, all) = (stage.status().cash, stage.balances(owner)[0]);
    stage.node("anvil_impersonateAccount", serde_json::json!([ELSEWHERE]));
    stage.anvil.send(owner, ELSEWHERE, 1 << 56, &[]).unwrap();

    // It is out from before one tick until after it.
    let (wire, mut trips) = (stage.wire.clone(), vec![(ELSEWHERE, owner, 8), (owner, ELSEWHERE, 0)]);
    let clock = move || golem_evm::Clock::elapsed(&*wire);
    let leaves = Duration::from_secs((clock().as_secs() / 30 + 2) * 30 - 4);
    stage.tamper(move |request, http| {
        let is_due = |trip: &mut (_, _, u64)| {
            request["params"][0] == "latest" && clock() >= leaves + Duration::from_secs(trip.2)
        };
        let (from, to, _) = trips.pop_if(is_due)?;
        let data =
            alloy_primitives::Bytes::from(abi::transferCall { to, amount: U256::from(all) }.abi_encode());
        crate::stage::land(
            http,
            "eth_sendTransaction",
            serde_json::json!([{ "from": from, "to": token, "data": data }]),
        );
        None
    });
    stage.run(4);
    assert_eq!(
        (stage.trades().len(), stage.status().cash, stage.status().summary.deposits.units()),
        (1, cash, 0)
    );

    stage.tell(golem_runtime::Request::Pause);
    send(&stage, owner, token, ELSEWHERE, all - 4_950 * USD);
    stage.run(1);
    stage.heard("golem -50`");
    send(&stage, ELSEWHERE, token, owner, all - 4_950 * USD);
    let summary = stage.run(1).summary;
    assert_eq!((stage.status().cash, summary.deposits.units(), stage.status().alerts), (cash, 0, vec![]));
}
