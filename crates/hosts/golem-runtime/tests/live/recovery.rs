//! A journal that lacks what its key has done: a restore, a lost log, or a new folder.

use std::path::{Path, PathBuf};

use golem_custody::GrantKind;
use golem_evm::TransportError;
use golem_runtime::Audit;

use crate::Row;
use crate::positions::with_positions;
use crate::stage::{Stage, USD};

/// Each rule buys an amount of its own, and one of them not yet.
const WEEKLY: &str = "exits.stop = '5%'\nrule = [
    { name = 'early', when = 'price > 2050', do = 'buy 700', every = '7d' },
    { name = 'weekly', do = 'buy 1000', every = '7d' },
]";

fn copy(from: &Path, to: &Path) {
    _ = std::fs::remove_dir_all(to);
    std::fs::create_dir(to).unwrap();
    for file in from.read_dir().unwrap().map(|file| file.unwrap().path()).filter(|file| file.is_file()) {
        std::fs::copy(&file, to.join(file.file_name().unwrap())).unwrap();
    }
}

/// A copy of the Golem from before its first transaction.
fn back_up(stage: &Stage) -> PathBuf {
    stage.run(0);
    let backup = stage.home().join("backup");
    copy(&stage.path(), &backup);
    backup
}

fn columns<const N: usize>(rows: &[Row], names: [&str; N]) -> Vec<[String; N]> {
    rows.iter().map(|row| names.map(|name| row[name].clone())).collect()
}

fn fills(stage: &Stage) -> Vec<[String; 6]> {
    columns(&crate::trades(&stage.path()), ["time", "side", "quantity", "price", "rule", "tx_hash"])
}

#[track_caller]
fn assert_nothing_was_withdrawn(stage: &Stage) {
    let ledger = crate::ledger(&stage.path());
    assert!(
        ledger.iter().all(|row| !["withdrawal", "deposit"].contains(&row["side"].as_str())),
        "{ledger:#?}"
    );
}

#[test]
fn a_restored_golem_and_a_new_one_take_over_the_keys_fills_and_waits_and_stop_from_the_true_entry() {
    for kind in [GrantKind::Cage, GrantKind::Float] {
        let stage = Stage::new(kind, WEEKLY);
        let backup = back_up(&stage);
        stage.run(4);
        let (bought, before, nonce) = (fills(&stage), stage.status(), stage.nonce());
        assert_eq!(bought.len(), 1);
        // A stop measured from here would be at 1,833, and from the entry it is at 1,900.
        stage.move_to("1930");

        copy(&backup, &stage.path());
        stage.run(3);
        let (status, [was, is]) =
            (stage.status(), [&before, &stage.status()].map(|one| one.live.clone().unwrap()));
        assert_eq!((fills(&stage), status.cash, status.held), (bought.clone(), before.cash, before.held));
        assert_eq!((is.agent_id, is.foreign_transactions), (was.agent_id, 0));
        // It has described its identity and anchored its own journal, and drawn and registered nothing again.
        assert_eq!(stage.nonce(), nonce + 2);
        let left = stage.rpc().balance(stage.key.address(), &stage.rpc().head().unwrap()).unwrap();
        assert_eq!(crate::gas(&crate::ledger(&stage.path())), 10u128.pow(18) - left);
        assert!(status.alerts.is_empty(), "{:?}", status.alerts);
        assert_nothing_was_withdrawn(&stage);
        assert_eq!(Audit::run(&stage.path()).unwrap().summary, status.summary);

        std::fs::remove_dir_all(stage.path()).unwrap();
        stage.run(3);
        assert_eq!((fills(&stage), stage.status().cash), (bought, before.cash));
        assert_nothing_was_withdrawn(&stage);
        stage.move_to("1890");
        stage.run(2);
        assert_eq!((stage.trades().len(), stage.status().held.units()), (2, 0));
        // The other rule never had an order, so it does not wait.
        stage.move_to("2100");
        stage.run(2);
        assert_eq!(stage.trades()[2..], ["buy early"]);
    }
}

#[test]
fn a_new_folder_on_a_key_that_was_stopped_out_starts_with_what_is_left_and_waits_out_its_rules() {
    let stage = Stage::new(GrantKind::Cage, &WEEKLY.replace("7d", "2h"));
    stage.run(2);
    stage.move_to("1800");
    stage.run(2);
    let before = stage.status();
    assert_eq!(stage.trades(), ["buy weekly", "sell exits.stop"]);
    std::fs::remove_dir_all(stage.path()).unwrap();
    let summary = stage.run(2).summary;
    assert!(
        summary.trades == 0 && summary.net_return.abs() < 1e-4 && stage.status().cash == before.cash,
        "{summary:?}"
    );
    stage.wait("2h");
    stage.move_to("1800");
    stage.run(1);
    assert_eq!(stage.trades(), ["buy weekly"]);
}

#[test]
fn a_range_and_a_loan_are_recovered_move_by_move() {
    let stage = with_positions(
        "rule = [{ name = 'hold', do = 'target 100%', every = '90d' }, { name = 'loan', do = 'borrow 20%', every = '90d' },
         { name = 'open', do = 'provide 20% between price * 90% and price * 110%', every = '90d' }]",
    );
    let moves = || {
        let rows = crate::rows(&std::fs::read(stage.path().join("positions.csv")).unwrap());
        columns(&rows, ["time", "action", "rule", "tx_hash"])
    };
    let backup = back_up(&stage);
    stage.run(5);
    let (made, bought, before) = (moves(), fills(&stage), stage.status());
    assert!(["borrow", "provide"].iter().all(|kind| made.iter().any(|moved| moved[1] == *kind)), "{made:?}");
    for is_new in [false, true] {
        if is_new {
            std::fs::remove_dir_all(stage.path()).unwrap()
        } else {
            copy(&backup, &stage.path())
        }
        let equity = stage.run(3).summary.final_equity;
        assert_eq!((moves(), fills(&stage)), (made.clone(), bought.clone()));
        assert!((equity - before.summary.final_equity).abs().units() < USD / 10, "{equity}");
        assert_nothing_was_withdrawn(&stage);
        stage.assert_books_explain_the_wallet();
    }
}

#[test]
fn with_no_logs_and_no_transactions_the_balances_give_the_fill_and_every_purchase_waits() {
    let stage = Stage::new(GrantKind::Cage, WEEKLY);
    let backup = back_up(&stage);
    stage.run(2);
    let bought = columns(&crate::trades(&stage.path()), ["side", "quantity", "price"]);
    copy(&backup, &stage.path());
    let (folder, (blocked, reasons)) = (stage.path(), std::sync::mpsc::channel());
    stage.tamper(move |request, _| {
        let is_history =
            request["method"] == "eth_getLogs" || request["method"] == "eth_getTransactionByHash";
        if is_history && let Some(reason) = golem_runtime::Status::read(&folder).unwrap().outlook.exit_blocked
        {
            blocked.send(reason).unwrap();
        }
        is_history.then(|| Err(TransportError::Failed("timed out".into())))
    });
    stage.move_to("2100");
    stage.run(3);
    stage.heard("It sends nothing until it knows; `bardo exit ");
    assert!(reasons.try_iter().any(|reason| reason.to_string().contains("its tokens have moved")));
    assert_eq!(columns(&crate::trades(&stage.path()), ["side", "quantity", "price"]), bought);
    assert_eq!(stage.trades(), ["buy unknown"]);
    assert_nothing_was_withdrawn(&stage);
    stage.assert_books_explain_the_wallet();
}
