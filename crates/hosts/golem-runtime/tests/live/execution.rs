//! Getting an order onto the chain once, and into the books as it happened.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use alloy_primitives::{Address, U64, U256};
use alloy_sol_types::SolCall;
use golem_custody::GrantKind;
use golem_evm::{Rpc, Transport, TransportError, ether, usdc};
use golem_market_data::{ReadOptions, Series};
use golem_runtime::{Audit, Chain, Ending, Request};
use serde_json::{Value, json};

use crate::stage::{STOP_AND_HOLD, Stage, USD, abi, ask, land};

const ONCE: &str = "rule = [{ name = 'once', do = 'buy 100', every = '7d' }]";
const ALWAYS: &str = "rule = [{ name = 'always', do = 'buy 100' }]";

fn is_send(request: &Value) -> bool {
    request["method"] == "eth_sendRawTransaction"
}

/// Only a swap through PolicyCage is this long.
pub(crate) fn is_swap(request: &Value) -> bool {
    is_send(request) && request["params"][0].as_str().unwrap().len() > 5_000
}

pub(crate) fn accepted() -> Option<Result<Value, TransportError>> {
    Some(Ok(json!({ "id": 0, "result": "0x" })))
}

/// Sets the pool and the oracle to another price just before each swap lands, for so many swaps.
fn move_ahead_of_swaps(stage: &Stage, prices: [&str; 2], mut times: usize) {
    let moves = prices.map(|price| {
        stage.move_to(price);
        let sent = stage
            .node("eth_getTransactionByHash", json!([stage.anvil.rpc().head().unwrap().transactions[0]]));
        json!([{ "from": sent["from"], "to": sent["to"], "data": sent["input"], "gas": "0xf00000" }])
    });
    stage.tamper(move |request, http| {
        times = times.checked_sub(1).filter(|_| is_swap(request))?;
        land(http, "eth_sendTransaction", moves[0].clone());
        land(http, "eth_sendRawTransaction", request["params"].clone());
        land(http, "eth_sendTransaction", moves[1].clone());
        accepted()
    });
}

#[test]
fn a_nonce_that_was_used_from_elsewhere_is_recovered_before_and_after_signing() {
    let stage = Stage::new(GrantKind::Cage, ALWAYS);
    let key = stage.key.address();
    stage.run(1);
    stage.node("anvil_impersonateAccount", json!([key]));
    stage.anvil.send(key, key, 0, &[]).unwrap();
    stage.run(1);
    stage.heard("has sent a transaction from elsewhere");
    let mut once = true;
    stage.tamper(move |request, http| {
        if is_swap(request) && std::mem::take(&mut once) {
            land(http, "eth_sendTransaction", json!([{ "from": key, "to": key }]));
        }
        None
    });
    stage.run(1);
    stage.heard("took the Golem's nonce");
    assert_eq!((stage.trades().len(), stage.status().live.unwrap().foreign_transactions), (3, 2));
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_swap_that_lands_behind_a_429_and_a_missing_receipt_is_not_sent_again() {
    let stage = Stage::new(GrantKind::Cage, ONCE);
    let mut hidden = 5;
    stage.tamper(move |request, http| match request["method"].as_str() {
        Some("eth_sendRawTransaction") => Some(http.send(request).and(Err(TransportError::Busy))),
        Some("eth_getTransactionReceipt") if hidden > 0 => {
            hidden -= 1;
            Some(Ok(json!({ "id": 0, "result": null })))
        }
        _ => None,
    });
    stage.run(3);
    assert_eq!(stage.trades(), ["buy once"]);
    assert_eq!((stage.trades().len(), stage.status().cash.units()), (1, 9_900 * USD));
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_swap_that_shows_in_the_nonce_before_its_block_is_out_is_not_sent_again() {
    let mut stage = Stage::new(GrantKind::Cage, ONCE);
    stage.chain.confirmations = 1;
    let (mut is_first, mut mining, mut is_hidden) = (true, None, false);
    stage.tamper(move |request, http| match request["method"].as_str() {
        _ if is_swap(request) && std::mem::take(&mut is_first) => {
            mining = Some(request["params"].clone());
            accepted()
        }
        Some("eth_getTransactionCount") => {
            land(http, "eth_sendRawTransaction", mining.take()?);
            is_hidden = true;
            let ahead = ask(http, "eth_getTransactionCount", json!([request["params"][0], "latest"]));
            Some(Ok(json!({ "id": 0, "result": ahead })))
        }
        Some("eth_getTransactionReceipt") if std::mem::take(&mut is_hidden) => {
            Some(Ok(json!({ "id": 0, "result": null })))
        }
        _ => None,
    });
    stage.run(3);
    assert_eq!((stage.trades().len(), stage.status().live.unwrap().foreign_transactions), (1, 0));
    stage.assert_books_explain_the_wallet();
}

#[test]
fn restarting_changes_nothing() {
    let stage = Stage::new(GrantKind::Float, ONCE);
    stage.run(3);
    let before = (stage.nonce(), crate::ledger(&stage.path()));
    (0..4).for_each(|restart| _ = stage.run(restart % 2));
    assert_eq!((stage.nonce(), crate::ledger(&stage.path())), before);
    assert_eq!(Audit::run(&stage.path()).unwrap().summary, stage.status().summary);
}

#[test]
fn a_close_that_meets_a_stale_quote_is_quoted_again() {
    let stage = Stage::new(GrantKind::Cage, STOP_AND_HOLD);
    stage.run(1);
    move_ahead_of_swaps(&stage, ["1600", "1700"], 1);
    stage.run(1);
    stage.heard("a transaction to swap reverted");
    assert_eq!(
        (stage.trades(), stage.status().held.units()),
        (vec!["buy hold".into(), "sell stop".into()], 0)
    );
    stage.assert_books_explain_the_wallet();
}

#[test]
fn the_loop_guard_stops_swaps_that_keep_reverting_from_burning_gas() {
    let stage = Stage::new(GrantKind::Cage, ALWAYS);
    stage.run(0);
    move_ahead_of_swaps(&stage, ["2020", "2000"], usize::MAX);
    stage.run(10);
    stage.heard("waiting before it spends more gas");
    // Three at once, one after a minute, and one after two more.
    assert_eq!(crate::ledger(&stage.path()).iter().filter(|row| row["rule"] == "swap (reverted)").count(), 5);
}

#[test]
fn a_swap_that_would_revert_is_never_sent_and_one_that_comes_late_reverts() {
    let stage = Stage::new(GrantKind::Cage, ONCE);
    stage.run(0);
    let (router, code) = (
        stage.anvil.venue().book.router,
        stage.node("eth_getCode", json!([stage.anvil.venue().book.router, "latest"])),
    );
    stage.node("anvil_setCode", json!([router, "0x5f5ffd"]));
    stage.wait("2s");
    let withheld = Arc::new(Mutex::new(Vec::new()));
    let kept = withheld.clone();
    stage.tamper(move |request, _| {
        is_swap(request).then(|| kept.lock().unwrap().push(request.clone())).and_then(|()| accepted())
    });
    stage.run(2);
    stage.heard("a purchase is held: it reverts");
    assert!(withheld.lock().unwrap().is_empty());

    stage.node("anvil_setCode", json!([router, code]));
    stage.wait("2s");
    let snapshot = stage.node("evm_snapshot", json!([]));
    stage.run(1);
    stage.node("evm_revert", json!([snapshot]));
    stage.wait("2s");
    let late =
        land(&stage.wire.http, "eth_sendRawTransaction", withheld.lock().unwrap()[0]["params"].clone());
    assert_eq!(late["status"], "0x0");
}

#[test]
fn tokens_that_the_owner_takes_are_a_withdrawal_and_the_exit_still_works() {
    let stage = Stage::new(GrantKind::Cage, &format!("limits.max_drawdown = '30%'\n{STOP_AND_HOLD}"));
    let (owner, weth) = (stage.anvil.owner().address(), stage.anvil.venue().book.weth);
    stage.run(1);
    // They have five of their own too, and what leaves is the Golem's first.
    stage
        .anvil
        .send(
            owner,
            weth,
            0,
            &abi::transferCall { to: Address::repeat_byte(9), amount: U256::from(3 * 10u128.pow(18)) }
                .abi_encode(),
        )
        .unwrap();
    let summary = stage.run(2).summary;
    stage.heard("3.00 ETH went out, and is booked as a withdrawal");
    assert!(
        summary.net_return.abs() < 0.002
            && summary.max_drawdown < 0.002
            && (summary.deposits.to_f64() + 6_000.0).abs() < 5.0,
        "{summary:?}"
    );
    // What the owner gets later is their own.
    stage.anvil.give(owner, ether(10u128.pow(18))).unwrap();
    stage.as_owner(&[stage.account.reclaim([usdc(0), ether(10u128.pow(18))]).unwrap()]);
    stage.move_to("1700");
    stage.run(1);
    assert_eq!(
        (stage.trades(), stage.balances(owner)[1]),
        (vec!["buy hold".into(), "sell stop".into()], 7 * 10i128.pow(18))
    );
}

#[test]
fn a_deposit_is_no_profit_and_a_log_query_that_fails_is_halved_and_never_reads_as_none() {
    let stage = Stage::new(GrantKind::Float, ONCE);
    stage.run(2);
    stage.node("anvil_mine", json!([20]));
    stage.anvil.give(stage.key.address(), usdc(500 * USD as u128)).unwrap();
    let deposit = stage.anvil.rpc().head().unwrap().transactions[0];
    let widest = Arc::new(AtomicUsize::new(0));
    let allowed = widest.clone();
    stage.tamper(move |request, _| {
        let block =
            |end| serde_json::from_value::<U64>(request["params"][0][end].clone()).unwrap().to::<usize>();
        (request["method"] == "eth_getLogs" && block("toBlock") - block("fromBlock") >= allowed.load(Relaxed))
            .then(|| Err(TransportError::Failed("timed out".into())))
    });
    stage.run(2);
    stage.heard("the transfer cannot be read yet");
    assert_eq!(stage.status().cash.units(), 9_900 * USD);

    widest.store(7, Relaxed);
    let summary = stage.run(2).summary;
    assert!(
        summary.deposits.units() == 500 * USD
            && summary.net_return.abs() < 1e-4
            && stage.status().alerts.is_empty()
    );
    let ledger = crate::ledger(&stage.path());
    let deposits: Vec<_> = ledger
        .iter()
        .filter(|row| row["side"] == "deposit")
        .map(|row| (&*row["quantity"], row["tx_hash"].clone()))
        .collect();
    assert_eq!(deposits, [("500", deposit.to_string())]);
}

#[test]
fn a_stuck_transaction_is_replaced_at_a_higher_fee() {
    let stage = Stage::new(GrantKind::Cage, ONCE);
    let mut seen = Vec::new();
    stage.tamper(move |request, _| {
        if is_swap(request) && !seen.contains(request) {
            seen.push(request.clone());
        }
        (is_swap(request) && seen.len() < 3).then(accepted).flatten()
    });
    stage.run(1);
    let sent = stage.node("eth_getTransactionByHash", json!([crate::trades(&stage.path())[0]["tx_hash"]]));
    assert_eq!(
        (&sent["nonce"], &sent["maxPriorityFeePerGas"]),
        (&json!("0x0"), &json!(U64::from(1_562_500)))
    );
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_reorg_past_the_confirmations_is_undone_and_the_order_lands_once() {
    let stage = Stage::new(GrantKind::Cage, ONCE);
    stage.run(0);
    let born = stage.anvil.rpc().head().unwrap().number;
    stage.run(2);
    stage.node("anvil_reorg", json!([stage.anvil.rpc().head().unwrap().number - born, []]));
    assert_eq!(stage.nonce(), 0);
    stage.run(4);
    stage.heard("a reorg took 4 of the Golem's transactions");
    assert_eq!((stage.trades().len(), stage.status().summary.rules[0].trades), (1, 1));
    stage.assert_books_explain_the_wallet();
    let left = stage.anvil.rpc().balance(stage.key.address(), &stage.anvil.rpc().head().unwrap()).unwrap();
    assert_eq!(crate::gas(&crate::ledger(&stage.path())), 10u128.pow(18) - left);
}

struct Broken(&'static str, fn(&Value) -> Result<Value, TransportError>);

impl Transport for Broken {
    fn name(&self) -> &str {
        self.0
    }

    fn send(&self, request: &Value) -> Result<Value, TransportError> {
        self.1(request)
    }
}

#[test]
fn it_fails_over_from_endpoints_that_are_down_busy_garbled_or_on_another_chain() {
    let mut stage = Stage::new(GrantKind::Cage, ONCE);
    let endpoints: Vec<Arc<dyn Transport>> = vec![
        Arc::new(Broken("down", |_| Err(TransportError::Failed("refused".into())))),
        Arc::new(Broken("busy", |_| Err(TransportError::Busy))),
        Arc::new(Broken("garbled", |_| Ok(json!({ "result": { "no": "sense" } })))),
        Arc::new(Broken("elsewhere", |request| {
            Ok(json!({ "result": "0x1" })).inspect(|_| assert_eq!(request["method"], "eth_chainId"))
        })),
        stage.wire.clone(),
    ];
    let mut chain =
        Chain::new(Rpc::new(endpoints, Some(84_532), stage.wire.clone()), stage.anvil.venue().clone());
    (chain.custody, chain.tick) = (stage.chain.custody.clone(), stage.chain.tick);
    stage.chain = chain;
    stage.run(3);
    assert!(stage.trades().len() == 1 && stage.status().alerts.is_empty());
}

#[test]
fn a_killed_golem_sends_nothing_more() {
    let stage = Stage::new(GrantKind::Float, ALWAYS);
    stage.run(2);
    let (path, nonce) = (stage.path(), stage.nonce());
    // The kill arrives while the next order is being simulated.
    let mut killed = false;
    stage.tamper(move |request, _| {
        if request["method"] == "eth_estimateGas" && !std::mem::replace(&mut killed, true) {
            golem_store::Store::open_to_write(&path).unwrap().ask("kill").unwrap();
        }
        None
    });
    assert_eq!((stage.run(5).ending, stage.nonce()), (Ending::Dead, nonce));
    stage.tell(Request::Succeed);
    stage.run(1);
    assert_eq!(stage.trades().len(), 3);
}

#[test]
fn on_paper_it_warms_up_on_history_fills_at_the_pools_price_and_sends_nothing() {
    let mut stage = Stage::new(
        GrantKind::Cage,
        "rule = [{ name = 'up', when = 'price > sma(1h) and forecast_low(30s) > 0', do = 'target 50%' }]",
    );
    let now = stage.rpc().clock().now().unix();
    let rows: String =
        (1..=1_000).map(|ago| format!("{},{}\n", now / 10 * 10 - 10 * ago, 1_900 + ago % 7)).collect();
    stage.chain.history = Some(
        Series::parse("history", format!("time,close\n{rows}").as_bytes(), ReadOptions::default()).unwrap(),
    );
    stage.chain.custody = None;
    assert_eq!((stage.run(1).summary.trades, stage.nonce()), (1, 0));
    let (rpc, status) = (stage.anvil.rpc(), stage.status());
    let quote = stage
        .anvil
        .venue()
        .quote(&mut golem_evm::Fork::new(rpc, &rpc.head().unwrap()).unwrap(), usdc(5_000 * USD as u128));
    assert_eq!(
        (status.held, status.cash.to_string(), status.live.is_none()),
        (quote.unwrap(), "4999.98".into(), true)
    );
}
