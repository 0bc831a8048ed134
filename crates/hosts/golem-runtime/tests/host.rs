//! A Golem in a folder: resuming, steering, changing its strategy, and extensions.

use std::cell::RefCell;
use std::rc::Rc;

use golem_defi::{Override, Strategy};
use golem_market_data::{ReadOptions, Series, Simulation};
use golem_mortality::Cause;
use golem_runtime::{
    Audit, Ending, Error, Extension, ExtensionError, Host, News, Outcome, Plan, Request, Status, write_ledger,
};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

const BUSY: &str = r#"life = { max_ticks = 333, tier = "small", on_death = "close" }
limits = { max_position = "90%", max_daily_loss = "4%", max_orders_per_day = 9 }
rule = [
    { name = "chase", when = "ret(1h) > 0", do = "target 100%", gate = true },
    { name = "dip", when = "price < highest(2d) and rsi(14h) < 30", do = "buy 500", every = "6h" },
    { name = "size", when = "ema(9h) > 0", do = "target 10% / forecast_volatility(7d)" },
]"#;
const STOP_AND_HOLD: &str = "rule = [{ name = 'stop', when = 'price < 90', do = 'target 0%' }, { name = 'hold', do = 'target 100%' }]";

fn strategy(body: &str) -> Strategy {
    Strategy::parse("s.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{body}\n```"), &[])
        .unwrap()
}

fn closes(closes: &[f64]) -> Series {
    let rows: String = closes
        .iter()
        .enumerate()
        .map(|(hour, close)| format!("{},{close}\n", 1_704_067_200 + 3_600 * hour))
        .collect();
    Series::parse("closes", format!("time,close\n{rows}").as_bytes(), ReadOptions::default()).unwrap()
}

fn market(bars: usize) -> Series {
    let mut recipe = Simulation::new(1, bars);
    recipe.autocorrelation = 0.6;
    recipe.run("simulated")
}

struct Folder(TempDir, Series);

impl Folder {
    fn new(series: Series) -> Self {
        Self(tempfile::tempdir().unwrap(), series)
    }

    fn try_run(
        &self,
        strategy: &Strategy,
        ticks: u64,
        extensions: Vec<Box<dyn Extension>>,
    ) -> Result<Outcome, Error> {
        let mut plan = Plan::new(self.0.path(), strategy.clone(), &self.1);
        plan.ticks = Some(ticks);
        Host::start(plan, extensions)?.run()
    }

    fn run(&self, strategy: &Strategy, ticks: u64) -> Outcome {
        self.try_run(strategy, ticks, Vec::new()).unwrap()
    }

    fn ask(&self, request: Request) -> Result<String, String> {
        request.send(self.0.path()).map(|reply| reply.message).map_err(|error| error.to_string())
    }

    fn file(&self) -> String {
        std::fs::read_to_string(self.0.path().join("trades.csv")).unwrap()
    }

    /// Each fill as `hour side rule`.
    fn trades(&self) -> Vec<String> {
        let cells = |line: &str| line.split(',').map(String::from).collect::<Vec<_>>();
        self.file()
            .lines()
            .skip(1)
            .map(cells)
            .map(|row| format!("{} {} {}", &row[0][11..13], row[1], row[5]))
            .collect()
    }
}

#[test]
fn stopping_and_resuming_anywhere_changes_nothing() {
    let (strategy, whole, pieces) = (strategy(BUSY), Folder::new(market(2_500)), Folder::new(market(2_500)));
    let expected = whole.run(&strategy, u64::MAX);
    assert!(expected.ending == Ending::HistoryEnded && expected.summary.rules[0].trades > 50);
    for ticks in [0, 1, 1, 1, 330, 1, 1].into_iter().chain([97; 22]) {
        assert_eq!(pieces.run(&strategy, ticks).ending, Ending::TicksDone);
        assert!(!Status::read(pieces.0.path()).unwrap().order_in_flight);
    }
    assert_eq!(pieces.run(&strategy, u64::MAX).summary, expected.summary);
    assert!(pieces.file() == whole.file());
    assert_eq!(Audit::run(pieces.0.path()).unwrap().summary, expected.summary);
    assert_eq!(
        std::fs::read_dir(pieces.0.path().join("testaments")).unwrap().count(),
        expected.summary.lives.len() - 1
    );
}

#[test]
fn an_order_left_in_flight_fills_when_the_history_grows_and_other_history_is_refused() {
    let (strategy, mut folder) = (strategy(STOP_AND_HOLD), Folder::new(closes(&[100.0, 80.0])));
    folder.run(&strategy, 9);
    assert!(Status::read(folder.0.path()).unwrap().order_in_flight);
    folder.1 = closes(&[100.0, 81.0, 80.0]);
    assert!(folder.try_run(&strategy, 9, Vec::new()).unwrap_err().to_string().contains("does not carry on"));
    folder.1 = closes(&[100.0, 80.0, 80.0]);
    folder.run(&strategy, 9);
    assert_eq!(folder.trades(), ["01 buy hold", "02 sell stop"]);
}

#[test]
fn a_paused_golem_buys_nothing_and_its_stop_still_works() {
    let (strategy, folder) = (
        strategy(&format!("life.tier = 'small'\n{STOP_AND_HOLD}")),
        Folder::new(closes(&[100.0, 100.0, 80.0, 100.0, 100.0, 100.0, 100.0])),
    );
    folder.run(&strategy, 1);
    folder.ask(Request::Pause).unwrap();
    assert_eq!(folder.run(&strategy, 4).summary.costs.compute.to_string(), "0.25");
    folder.ask(Request::Resume).unwrap();
    folder.run(&strategy, 9);
    assert_eq!(folder.trades(), ["01 buy hold", "03 sell stop", "06 buy hold"]);
}

#[test]
fn kill_sends_nothing_dissolve_sells_and_a_successor_needs_asking_for() {
    let (strategy, folder) = (strategy(STOP_AND_HOLD), Folder::new(closes(&[100.0; 9])));
    folder.run(&strategy, 2);
    assert!(folder.ask(Request::Succeed).unwrap_err().contains("is alive"));
    folder.ask(Request::Kill).unwrap();
    assert!(folder.ask(Request::Pause).unwrap_err().contains("is dead"));
    let dead = folder.run(&strategy, 9);
    assert_eq!((dead.ending, dead.summary.bars, folder.trades().len()), (Ending::Dead, 2, 1));

    folder.ask(Request::Succeed).unwrap();
    folder.run(&strategy, 2);
    assert!(folder.ask(Request::Dissolve).unwrap().starts_with("Dissolving"));
    let end = folder.run(&strategy, 9);
    assert_eq!(
        (end.ending, folder.trades()),
        (Ending::Dead, vec!["01 buy hold".to_owned(), "05 sell dissolve".into()])
    );
    assert_eq!(
        end.summary.lives.iter().map(|life| life.cause).collect::<Vec<_>>(),
        [Some(Cause::Killed), Some(Cause::Dissolved)]
    );
    assert_eq!(Audit::run(folder.0.path()).unwrap().summary, end.summary);
}

#[test]
fn an_edit_has_full_windows_at_once_and_keeps_each_wait() {
    let folder = Folder::new(closes(&[100.0, 100.0, 100.0, 100.0, 95.0, 95.0, 95.0, 95.0]));
    folder.run(&strategy("rule = [{ name = 'drip', do = 'buy 100', every = '6h' }]"), 4);
    let edited = "rule = [{ name = 'out', when = 'ret(4h) < -1% and position > 0 and forecast_low(3h) > 0', do = 'sell 999' }, \
                  { name = 'drip', do = 'buy 200', every = '6h' }]";
    let summary = folder.run(&strategy(edited), 9).summary;
    assert_eq!(folder.trades(), ["01 buy drip", "05 sell out", "07 buy drip"]);
    assert_eq!(Audit::run(folder.0.path()).unwrap().summary, summary);
}

#[test]
fn a_rule_that_is_taken_out_and_put_back_keeps_its_wait() {
    let (folder, drip) =
        (Folder::new(closes(&[100.0; 9])), "rule = [{ name = 'drip', do = 'buy 100', every = '6h' }]");
    for (rules, ticks) in
        [(drip, 2), ("rule = [{ name = 'out', when = 'price < 1', do = 'target 0%' }]", 1), (drip, 9)]
    {
        folder.run(&strategy(rules), ticks);
    }
    assert_eq!(folder.trades(), ["01 buy drip", "07 buy drip"]);
}

#[test]
fn an_edit_keeps_a_gates_evidence_unless_it_changes_that_rule() {
    let chase = strategy(
        "params.up = 0\nrule = [{ name = 'in', when = 'ret(1h) > up', do = 'target 100%', gate = true }, { name = 'out', do = 'target 0%' }]",
    );
    for (key, value, stays_open) in [
        ("limits.max_order", "5000", true),
        ("rule.out.do", "target 5%", true),
        ("params.up", "0.0001", false),
    ] {
        let folder = Folder::new(market(1_600));
        assert!(folder.run(&chase, 1_500).summary.rules[0].trades > 0);
        folder.run(&chase.with(&[Override::new(key, value)]).unwrap(), 10);
        assert_eq!(
            Status::read(folder.0.path()).unwrap().golem.unwrap().open_gates,
            usize::from(stays_open),
            "{key}"
        );
    }
}

#[test]
fn new_limits_and_terms_apply_from_the_next_tick_and_capital_cannot_change() {
    let (old, folder) = (strategy(STOP_AND_HOLD), Folder::new(closes(&[100.0; 9])));
    folder.run(&old, 3);
    let error =
        folder.try_run(&old.with(&[Override::new("capital", "5")]).unwrap(), 3, Vec::new()).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().contains("cannot change once a Golem has begun"));
    let new = old
        .with(&[Override::new("limits.max_position", "50%"), Override::new("life.tier", "large")])
        .unwrap();
    assert_eq!(folder.run(&new, 3).summary.costs.compute.to_string(), "0.6");
    assert_eq!(folder.trades(), ["01 buy hold", "04 sell limits.max_position"]);
}

#[test]
fn the_ledger_matches_sales_to_lots_first_in_first_out() {
    let body = "costs = { fee_bps = 0, slippage_bps = 0, gas = 1 }\n\
                rule = [{ name = '=out', when = 'price > 300', do = 'sell 6000' }, { name = 'in', do = 'buy 1000' }]";
    let (folder, mut ledger) = (Folder::new(closes(&[100.0, 125.0, 400.0, 400.0, 400.0])), Vec::new());
    folder.run(&strategy(body), 9);
    assert_eq!(write_ledger(folder.0.path(), &mut ledger).unwrap(), 5);
    let text = String::from_utf8(ledger).unwrap().replace("2024-01-01T", "").replace(":00:00Z", "");
    let expected = [
        "time,side,asset,quantity,currency,cost_basis,proceeds,gain,acquired,fees,rule,mode,tx_hash,gas_eth",
        "01,buy,ETH,10,USDC,1001,,,01,1,in,paper,,",
        "02,buy,ETH,8,USDC,1001,,,02,1,in,paper,,",
        "03,sell,ETH,10,USDC,1001,3999.333333,2998.333333,01,0.666666,'=out,paper,,",
        "03,sell,ETH,5,USDC,625.625,1999.666667,1374.041667,02,0.333334,'=out,paper,,",
        "04,sell,ETH,3,USDC,375.375,1199,823.625,02,1,'=out,paper,,",
    ];
    assert_eq!(text.lines().collect::<Vec<_>>(), expected);
}

struct Listener {
    name: &'static str,
    after: &'static [&'static str],
    heard: Rc<RefCell<Vec<String>>>,
}

impl Extension for Listener {
    fn name(&self) -> &str {
        self.name
    }

    fn after(&self) -> &[&str] {
        self.after
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        match news {
            _ if self.name == "broken" => return Err("no good".into()),
            News::Notice(notice) => self.heard.borrow_mut().push(format!("{}: {notice}", self.name)),
            News::Shutdown(phase) => self.heard.borrow_mut().push(format!("{}: {phase:?}", self.name)),
            _ => {}
        }
        Ok(())
    }
}

fn listen(specs: &[(&'static str, &'static [&'static str])]) -> Result<Vec<String>, String> {
    let heard = Rc::default();
    let listeners = specs.iter().map(|&(name, after)| {
        Box::new(Listener { name, after, heard: Rc::clone(&heard) }) as Box<dyn Extension>
    });
    let outcome = Folder::new(closes(&[100.0; 4]))
        .try_run(&strategy(STOP_AND_HOLD), 2, listeners.collect())
        .map_err(|error| error.to_string())?;
    assert_eq!(outcome.summary.trades, 1);
    Ok(heard.take())
}

#[test]
fn extensions_hear_ten_phases_of_shutdown_in_their_order() {
    let heard = listen(&[("second", &["first"]), ("first", &[])]).unwrap();
    assert_eq!(
        (heard.len(), &heard[..3]),
        (20, &["first: StopObserving", "second: StopObserving", "first: SettleOrders"].map(String::from)[..])
    );
    assert_eq!(heard[19], "second: StopExtensions");
}

#[test]
fn a_bad_order_of_extensions_is_refused_and_a_broken_one_does_not_stop_trading() {
    assert!(listen(&[("a", &["b"]), ("b", &["a"])]).unwrap_err().contains("wait on each other: a, b"));
    assert!(listen(&[("a", &["z"])]).unwrap_err().contains("needs `z`"));
    assert!(listen(&[("a", &[]), ("a", &[])]).unwrap_err().contains("two extensions"));
    let heard = listen(&[("broken", &[]), ("needy", &["broken"]), ("log", &[])]).unwrap();
    assert_eq!(
        heard[..2],
        [
            "log: the extension `broken` has stopped: no good",
            "log: the extension `needy` has stopped: it needs `broken`"
        ]
    );
    assert!(heard.iter().all(|line| line.starts_with("log")));
}

#[test]
fn fault_17_all_that_a_golem_remembers_stops_growing() {
    let (folder, busy) =
        (Folder::new(market(120_000)), strategy(&BUSY.replace("max_ticks = 333", "immortal = true")));
    // The window of errors for the weekly forecast is the last to fill, after 56,000 ticks.
    let [early, late] = [60_000, 60_000].map(|ticks| {
        folder.run(&busy, ticks);
        let store = golem_store::Store::open(folder.0.path()).unwrap();
        store.checkpoint(golem_store::CheckpointKind::Host, u64::MAX).unwrap().unwrap().body.len()
    });
    assert_eq!(Status::read(folder.0.path()).unwrap().summary.bars, 120_000);
    assert!(late < early + early / 20, "{early} bytes, and then {late}");
}

#[test]
fn a_new_line_inherits_the_evidence_of_rules_that_are_the_same_and_never_from_the_future() {
    let chase = strategy(
        "params.up = 0\nrule = [{ name = 'in', when = 'ret(1h) > up', do = 'target 100%', gate = true }, { name = 'out', do = 'target 0%' }]",
    );
    let parent = Folder::new(market(1_600));
    parent.run(&chase, 1_500);
    let heir = |strategy: &Strategy, first: i64| {
        let (rows, folder) =
            (format!("time,close\n{first},100\n{},101\n", first + 3_600), tempfile::tempdir().unwrap());
        let series = Series::parse("later", rows.as_bytes(), ReadOptions::default()).unwrap();
        let mut plan =
            Plan::new(folder.path(), strategy.with(&[Override::new("capital", "5")]).unwrap(), &series);
        plan.parent = Some(parent.0.path().into());
        let summary = Host::start(plan, Vec::new())?.run()?.summary;
        assert_eq!(Audit::run(folder.path())?.summary, summary);
        Ok::<_, Error>(Status::read(folder.path())?.golem.map(|golem| (golem.generation, golem.open_gates)))
    };
    let (status, changed) =
        (Status::read(parent.0.path()).unwrap(), chase.with(&[Override::new("params.up", "0.001")]).unwrap());
    let (next, later) = (status.golem.unwrap().generation + 1, status.time.unix() + 3_600);
    assert_eq!(
        [&chase, &changed].map(|strategy| heir(strategy, later).unwrap()),
        [Some((next, 1)), Some((next, 0))]
    );
    assert!(heir(&chase, later - 86_400).unwrap_err().to_string().contains("the future"));
}

#[test]
fn damaged_checkpoints_cost_only_time() {
    let (strategy, whole, damaged) = (strategy(BUSY), Folder::new(market(1_500)), Folder::new(market(1_500)));
    let expected = whole.run(&strategy, u64::MAX).summary;
    let before = damaged.run(&strategy, 900).summary;
    let store = rusqlite::Connection::open(damaged.0.path().join("golem.db")).unwrap();
    store.execute_batch("UPDATE checkpoints SET body = x'00'").unwrap();
    drop(store);
    assert_eq!(Status::read(damaged.0.path()).unwrap().summary, before);
    assert_eq!(damaged.run(&strategy, u64::MAX).summary, expected);
    assert!(damaged.file() == whole.file());
    assert_eq!(Audit::run(damaged.0.path()).unwrap().summary, expected);
}

#[test]
fn a_bad_page_in_a_checkpoint_costs_only_time() {
    let (strategy, whole, damaged) = (strategy(BUSY), Folder::new(market(1_500)), Folder::new(market(1_500)));
    let expected = whole.run(&strategy, u64::MAX).summary;
    damaged.run(&strategy, 900);
    let path = damaged.0.path().join("golem.db");
    let mut bytes = std::fs::read(&path).unwrap();
    let page = bytes.windows(10).rposition(|bytes| bytes == b"calibrator").unwrap() / 4_096;
    let store = rusqlite::Connection::open(&path).unwrap();
    let root: i64 = store
        .query_row("SELECT rootpage FROM sqlite_schema WHERE name = 'checkpoints'", [], |row| row.get(0))
        .unwrap();
    drop(store);
    for page in [page, root as usize - 1] {
        bytes[page * 4_096..][..4_096].fill(0);
    }
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(damaged.run(&strategy, u64::MAX).summary, expected);
    assert_eq!(Audit::run(damaged.0.path()).unwrap().summary, expected);
}

#[test]
fn a_journal_that_has_lost_its_last_rows_is_not_carried_on() {
    let (strategy, folder) = (strategy(BUSY), Folder::new(market(500)));
    folder.run(&strategy, 300);
    let cut = "DELETE FROM checkpoints WHERE kind != 'status'; DELETE FROM journal WHERE seq > 100; DELETE FROM notable WHERE seq > 100";
    rusqlite::Connection::open(folder.0.path().join("golem.db")).unwrap().execute_batch(cut).unwrap();
    let error = folder.try_run(&strategy, 1, Vec::new()).unwrap_err().to_string();
    assert!(error.contains("the journal ends at input 100"), "{error}");
}

#[test]
fn another_history_that_is_laid_over_a_journal_as_its_translation_fails_the_audit() {
    let strategy = strategy(STOP_AND_HOLD);
    let [real, forged] = [100.0, 101.0].map(|price| Folder::new(closes(&[price; 5])));
    real.run(&strategy, 9);
    forged.run(&strategy, 9);
    let store = rusqlite::Connection::open(real.0.path().join("golem.db")).unwrap();
    let source = golem_store::Store::open(forged.0.path()).unwrap();
    let overlay = |row: golem_store::JournalRow<'_>| {
        let digest = Sha256::new()
            .chain_update(row.seq.to_le_bytes())
            .chain_update("translation")
            .chain_update(row.original)
            .finalize();
        let checksum = i64::from_le_bytes(digest[..8].try_into().unwrap());
        store
            .execute("INSERT INTO translations VALUES (?, ?, ?)", (row.seq as i64, row.original, checksum))
            .unwrap();
        Ok::<_, golem_store::StoreError>(())
    };
    source.rows(2..=source.head().unwrap(), overlay).unwrap();
    store.execute_batch("DELETE FROM checkpoints").unwrap();
    let error = Audit::run(real.0.path()).unwrap_err().to_string();
    assert!(error.contains("have been changed"), "{error}");
}
