//! A Golem whose folder is behind the chain, or is not the only one on its key.

use std::fs::File;
use std::process::Stdio;

use serde_json::Value;

use crate::process::{Running, eventually};
use crate::stack::{CONFIG, Stack};
use crate::{Desk, amount};

const WEEKLY: &str = "exits.stop = '5%'\nrule = [{ name = 'weekly', do = 'buy 1000', every = '7d' }]";

/// A local chain whose price stays at 3,000 until it is told to move.
pub(crate) fn calm_stack(desk: &Desk) -> Stack {
    desk.write("flat.csv", "time,close\n1700000000,3000\n1700003600,3000\n1700007200,3000\n");
    Stack::with(desk, " --data flat.csv --set pool.size=0")
}

pub(crate) fn alerts(desk: &Desk, folder: &str) -> String {
    let status: Option<Value> =
        serde_json::from_str(&desk.run(&format!("status {folder} --json")).stdout).ok();
    status.map_or(String::new(), |status| status["alerts"].to_string())
}

fn copy(desk: &Desk, from: &str, to: &str) {
    assert!(desk.command("cp", &format!("-R {from} {to}")).status().unwrap().success());
}

fn hashes(desk: &Desk, folder: &str) -> Vec<String> {
    desk.rows(&format!("{folder}/trades.csv")).into_iter().map(|row| row["tx_hash"].clone()).collect()
}

#[test]
fn after_a_lost_log_a_new_folder_or_a_restore_it_has_its_purchase_and_does_not_repeat_it() {
    let desk = Desk::new();
    let stack = calm_stack(&desk);
    desk.strategy(WEEKLY);
    let owner = stack.at("owner");
    let running = desk.start(&format!("run {CONFIG} --dir g"));
    desk.await_log("(weekly)");
    drop(running);
    let bought = desk.read("g/trades.csv");
    std::fs::remove_file(desk.path("g/golem.db-wal")).unwrap();
    copy(&desk, "g", "behind");
    desk.ok("backup behind --out old.tar.gz");

    for folder in ["g", "new"] {
        let result = desk.json(&format!("run {CONFIG} --dir {folder} --ticks 2"));
        assert!(result["trades"] == 1 && amount(&result["deposits"]) == 0.0, "{result}");
        assert_eq!(hashes(&desk, folder), [bought.trim_end().rsplit(',').next().unwrap()]);
    }
    // It is told to end before it has seen that it holds anything.
    desk.ok("restore old.tar.gz --dir restored");
    desk.ok("dissolve restored");
    desk.ok(&format!("run {CONFIG} --dir restored"));
    assert_eq!((stack.payments(owner, "usdc").len(), stack.balances(owner)[1]), (1, 0));
    assert_eq!(hashes(&desk, "restored").len(), 2);
}

#[test]
fn a_copy_is_refused_on_one_machine_and_on_another_one_stands_down_and_still_guards() {
    let desk = Desk::new();
    let stack = calm_stack(&desk);
    desk.strategy(
        "exits.stop = '15%'\nrule = [{ name = 'dip', when = 'price < 2950', do = 'buy 1000', every = '7d' }]",
    );
    desk.ok(&format!("run {CONFIG} --dir g --ticks 1"));
    copy(&desk, "g", "copy");
    let ticks = desk.ticks();
    let first = desk.start(&format!("run {CONFIG} --dir g"));
    desk.await_tick_after(ticks);
    desk.fails(&format!("run {CONFIG} --dir copy"), 1, "/g is already running with the key");
    desk.fails(&format!("run {CONFIG} --dir new"), 1, "two must not trade on one");
    assert!(!desk.path("new/golem.db").exists());

    let mut elsewhere = desk.command(env!("CARGO_BIN_EXE_bardo"), &format!("run {CONFIG} --dir copy"));
    elsewhere.env("XDG_STATE_HOME", desk.path("another-machine")).stdout(Stdio::null());
    let second = Running(elsewhere.stderr(File::create(desk.path("copy.log")).unwrap()).spawn().unwrap());
    eventually("the copy to tick", || {
        (desk.json("status copy")["summary"]["bars"].as_u64() > Some(ticks)).then_some(())
    });
    desk.ok("dev crash --by 3% --dir dev");
    let has_stood_down =
        |folder: &&str| alerts(&desk, folder).contains("another folder is trading with its key");
    let standby = eventually("one to stand down", || ["g", "copy"].into_iter().find(has_stood_down));
    assert!(alerts(&desk, standby).contains(&format!("/{standby}`")));
    assert_eq!(["g", "copy"].into_iter().filter(has_stood_down).count(), 1);

    // The owner stops the wrong one.
    let _left = if standby == "g" { (drop(second), first) } else { (drop(first), second) };
    desk.ok("dev crash --by 30% --dir dev");
    eventually("the stop", || (hashes(&desk, standby).len() == 2).then_some(()));
    assert_eq!(
        (stack.payments(stack.at("owner"), "usdc").len(), stack.balances(stack.at("owner"))[1]),
        (1, 0)
    );
}
