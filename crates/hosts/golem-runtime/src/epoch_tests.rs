//! A folder that is run by one build of the engine, and then by another that decides otherwise.

use std::path::Path;

use golem_defi::{Override, Strategy};
use golem_market_data::{Series, Simulation};
use golem_store::{CheckpointKind, Store};

use crate::version::another_build;
use crate::{Audit, Extension, ExtensionError, Host, News, Plan, Status, explain, write_ledger};

const TEXT: &str = "```toml
market = 'ETH/USDC'
capital = 10000
life.immortal = true
params.jump = 0.002
rule = [{ name = 'in', when = 'ret(1h) > jump', do = 'target 100%' }, { name = 'out', do = 'target 0%' }]
```";

/// The second build reads the same strategy as if its threshold were five times as high.
fn install_second_build() {
    another_build::install("second", vec![Override::new("params.jump", "0.01")]);
}

fn market() -> Series {
    Simulation::new(3, 1_200).run("simulated")
}

fn host(folder: &Path, ticks: u64, extensions: Vec<Box<dyn Extension>>) -> Host {
    let (series, strategy) = (market(), Strategy::parse("s.md", TEXT, &[]).unwrap());
    let mut plan = Plan::new(folder, another_build::read(strategy), &series);
    plan.ticks = Some(ticks);
    Host::start(plan, extensions).unwrap()
}

fn run(folder: &Path, ticks: u64) {
    host(folder, ticks, Vec::new()).run().unwrap();
}

/// All that the folder says of its past.
fn past(folder: &Path) -> (String, Vec<u8>, String) {
    let (status, mut ledger) = (Status::read(folder).unwrap(), Vec::new());
    write_ledger(folder, &mut ledger).unwrap();
    let books =
        format!("{} {} {} {:?}", status.summary.trades, status.cash, status.held, status.summary.positions);
    (books, ledger, explain(folder, None).unwrap().to_string())
}

fn trades(folder: &Path) -> String {
    std::fs::read_to_string(folder.join("trades.csv")).unwrap()
}

/// Ends a run as a crash would: with its inputs committed, and no checkpoint of them.
struct Crash;

impl Extension for Crash {
    fn name(&self) -> &str {
        "crash"
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        if let News::Shutdown(crate::ShutdownPhase::Snapshot) = news {
            std::panic::resume_unwind(Box::new(()));
        }
        Ok(())
    }
}

fn check_that_a_new_build_leaves_the_past(first_run: impl Fn(&Path)) {
    let (folder, fresh) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let folder = folder.path();
    another_build::install("first", Vec::new());
    first_run(folder);
    let (before, trades_before) = (past(folder), trades(folder));
    let fills_before = Status::read(folder).unwrap().summary.trades;

    install_second_build();
    run(fresh.path(), 600);
    let would_have = Status::read(fresh.path()).unwrap().summary.trades;
    assert!(would_have * 2 < fills_before, "the builds must differ: {would_have} and {fills_before}");
    assert_eq!(past(folder), before);
    run(folder, 0);
    assert_eq!((past(folder), trades(folder)), (before, trades_before.clone()));

    run(folder, 600);
    assert!(trades(folder).starts_with(&trades_before));
    let epochs = Audit::run(folder).unwrap().epochs;
    let [first, second] = &epochs[..] else { panic!("{epochs:?}") };
    assert_eq!(
        (first.engine.to_string(), first.fills, first.decided_again),
        ("first".into(), fills_before, false)
    );
    assert_eq!((second.engine.to_string(), second.decided_again), ("second".into(), true));
    assert!(
        second.first_input == first.last_input + 1 && (1..fills_before / 2).contains(&second.fills),
        "{second:?}"
    );

    another_build::install("first", Vec::new());
    let decided_again =
        Vec::from_iter(Audit::run(folder).unwrap().epochs.iter().map(|epoch| epoch.decided_again));
    assert_eq!(decided_again, [true, false]);
}

#[test]
fn after_a_clean_stop_a_new_build_leaves_the_past_and_the_audit_says_who_decided_what() {
    check_that_a_new_build_leaves_the_past(|folder| run(folder, 600));
}

#[test]
fn after_a_crash_a_new_build_takes_the_recorded_tail_as_the_truth() {
    check_that_a_new_build_leaves_the_past(|folder| {
        let host = host(folder, 600, vec![Box::new(Crash)]);
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| host.run())).is_err());
        let store = Store::open(folder).unwrap();
        let checkpoint = store.checkpoint(CheckpointKind::Host, u64::MAX).unwrap().unwrap();
        assert!(store.head().unwrap() > checkpoint.seq + 600);
    });
}

#[test]
fn a_build_that_decides_otherwise_under_the_same_version_fails_the_audit() {
    let folder = tempfile::tempdir().unwrap();
    another_build::install("second", Vec::new());
    run(folder.path(), 100);
    install_second_build();
    let error = Audit::run(folder.path()).unwrap_err().to_string();
    assert!(error.contains("than the one on record"), "{error}");
}
