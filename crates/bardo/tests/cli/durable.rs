//! `bardo run` and `golem` as real processes: killed, signalled, steered, edited and starved of disk.

use std::thread::sleep;
use std::time::Duration;

use golem_core::Rng;

use crate::Desk;

const BUSY: &str = "--set params.fast=2h --set params.slow=9h --set params.margin=0 --set life.tier=small --set life.on_death=close --seed 3";

#[test]
fn a_replay_gives_the_backtests_result_however_often_it_is_killed() {
    let desk = Desk::new();
    desk.ok("init");
    desk.ok("data simulate --out prices.csv --bars 20000 --lifelike");
    let expected = desk.json(&format!("backtest --data prices.csv --out out {BUSY}"));
    let (command, mut rng) = (format!("run --replay prices.csv --dir g {BUSY}"), Rng::new(1, 0));
    let mut stops = Vec::new();
    for round in 0..25 {
        // The first kills land while the store is being made, and the rest while it is being written.
        let running = desk.start(&format!("{command} --pace 50us"));
        if round >= 8 {
            desk.await_tick_after(stops[round - 1]);
        }
        sleep(Duration::from_secs_f64(0.06 * rng.uniform()));
        drop(running);
        stops.push(desk.ticks());
    }
    stops.dedup();
    assert!(stops.len() >= 10 && stops.is_sorted(), "{stops:?}");
    assert_eq!(desk.json(&command), expected);
    for file in ["trades.csv", "testaments/generation-003.md"] {
        assert!(desk.read(&format!("g/{file}")) == desk.read(&format!("out/{file}")), "{file}");
    }
    assert_eq!(desk.json("replay g")["decision_hash"], expected["decision_hash"]);
}

#[test]
fn a_signal_stops_it_in_good_order_and_is_not_a_death() {
    let desk = Desk::furnished();
    for signal in ["TERM", "INT"] {
        let before = desk.ticks();
        let mut running = desk.start("run --replay prices.csv --dir g --pace 1h");
        desk.await_tick_after(before);
        desk.fails("run --replay prices.csv --dir g", 1, "already running");
        assert_eq!(desk.json("status g")["running"], true);
        assert_eq!(running.signal(signal), Some(0));
        let status = desk.json("status g");
        assert!(
            status["running"] == false
                && status["golem"]["generation"] == 0
                && status["summary"]["bars"] == before + 1,
            "{status}"
        );
    }
}

#[test]
fn a_running_golem_takes_edits_and_commands() {
    let desk = Desk::furnished();
    let mut running = desk.start("run --replay prices.csv --dir g --pace 40ms");
    desk.await_tick_after(0);
    let strategy = desk.read("STRATEGY.md");
    desk.write("STRATEGY.md", &strategy.replace("sma(fast) >", "smaa(fast) >"));
    desk.await_log("the old strategy still runs: STRATEGY.md, line 19: unknown function `smaa`");
    assert!(desk.json("status g")["alerts"][0].as_str().unwrap().contains("unknown function `smaa`"));
    assert_eq!(desk.json("pause g")["running"], true);

    desk.write("STRATEGY.md", &strategy.replace("sma(fast) > sma(slow) * (1 + margin)", "true"));
    desk.await_log("the new one runs from the next tick");
    desk.await_tick_after(desk.ticks() + 2);
    assert!(desk.ok("status g").contains("running, paused") && desk.rows("g/trades.csv").is_empty());
    desk.ok("resume g");
    desk.await_log("(ride)");

    assert!(desk.ok("dissolve g").starts_with("Dissolving"));
    assert_eq!(running.exit_code(), Some(0));
    assert!(
        desk.ok("status g").contains("dead: its owner dissolved it") && desk.json("status g")["held"] == "0"
    );
    desk.fails("kill g", 2, "is dead");
    assert!(desk.ok("succeed g").contains("It is not running"));
    assert_eq!(desk.json("export g")["rows"], 2);
    assert!(desk.ok("replay g").contains("and so did the 2 fills"));
}

#[test]
fn golem_runs_from_its_config() {
    let desk = Desk::furnished();
    std::fs::create_dir(desk.path("etc")).unwrap();
    desk.write(
        "etc/golem.toml",
        "\u{feff}strategy = \"../STRATEGY.md\"\r\nseed = 4\r\n[replay]\r\nfile = \"../prices.csv\"\r\n",
    );
    for (folder, phenotype, flags) in [("a", "whole", ""), ("b", "rules-only", " --rules-only")] {
        let arguments =
            format!("--config etc/golem.toml --data-dir {folder} --phenotype {phenotype} --set capital=500");
        assert_eq!(desk.spawn(crate::process::golem_program(), &arguments).exit_code(), Some(0));
        assert_eq!(
            desk.json(&format!("status {folder}"))["summary"],
            desk.json(&format!("backtest --data prices.csv --seed 4 --set capital=500{flags}"))
        );
    }
    desk.write("bad.toml", "[replay]\nfiel = \"x\"\n");
    for (arguments, words) in [
        (
            "run --dir c --config bad.toml",
            "bad.toml, line 2: unknown key `replay.fiel`; did you mean `replay.file`?",
        ),
        ("run --dir c --replay prices.csv --set replay.pace=soon", "like 250ms"),
        ("run --dir c", "--replay FILE"),
        ("run --dir a --config etc/golem.toml --unset capital", "cannot change once a Golem has begun"),
        ("run --dir a --config etc/golem.toml --set capital=500 --seed 5", "began with seed 4"),
        ("run --dir prices.csv --replay prices.csv", "is a file"),
        ("backtest --data prices.csv --out a", "holds a Golem"),
        ("demo --out a", "holds a Golem"),
        ("status c", "there is no Golem"),
    ] {
        desk.fails(arguments, 2, words);
    }
    assert!(!desk.path("c").exists());
}

#[test]
fn a_full_disk_stops_trading_and_loses_nothing() {
    let desk = Desk::furnished();
    let command = format!("run --replay prices.csv --dir g {BUSY}");
    desk.ok(&format!("{command} --ticks 100"));
    // A limit on file size makes writes fail as a full disk does.
    desk.write(
        "limited",
        &format!("trap '' XFSZ; ulimit -f 400; exec '{}' \"$@\"", env!("CARGO_BIN_EXE_bardo")),
    );
    assert_eq!(desk.spawn("sh", &format!("limited {command}")).exit_code(), Some(1));
    assert!(desk.read("log").contains("Is the disk full"), "{}", desk.read("log"));
    let status = desk.json("status g");
    assert!(
        (100..3_000).contains(&desk.ticks())
            && status["summary"]["trades"] == desk.rows("g/trades.csv").len()
    );
    assert_eq!(desk.json(&command), desk.json(&format!("backtest --data prices.csv {BUSY}")));
}

#[test]
fn a_damaged_store_stops_trading_and_is_left_as_it_is() {
    let desk = Desk::furnished();
    let command = format!("run --replay prices.csv --dir g {BUSY}");
    desk.ok(&format!("{command} --ticks 900"));
    let (sound, trades) = (std::fs::read(desk.path("g/golem.db")).unwrap(), desk.read("g/trades.csv"));
    let in_a_fill = sound.windows(7).rposition(|bytes| bytes == b"receipt").unwrap();
    let flipped = |at: usize| [&sound[..at], &[!sound[at]], &sound[at + 1..]].concat();
    for damaged in [flipped(3), flipped(in_a_fill), sound[..sound.len() / 2].to_vec(), Vec::new()] {
        std::fs::write(desk.path("g/golem.db"), &damaged).unwrap();
        desk.fails(&command, 1, "golem.db is damaged");
        assert!(
            std::fs::read(desk.path("g/golem.db")).unwrap() == damaged && desk.read("g/trades.csv") == trades
        );
    }
}

#[test]
fn why_and_report_take_a_golem_that_is_running_and_agree_with_its_backtest() {
    let desk = Desk::furnished();
    let expected = desk.json(&format!("backtest --data prices.csv --out out {BUSY}"));
    let command = format!("run --replay prices.csv --dir g {BUSY}");
    desk.ok(&format!("{command} --ticks 1500"));
    let running = desk.start(&format!("{command} --pace 50ms"));
    desk.await_tick_after(1_500);
    let first_trade = &desk.rows("out/trades.csv")[0]["time"];
    assert_eq!(desk.ok(&format!("why g {first_trade}")), desk.ok(&format!("why out {first_trade}")));
    assert!(desk.json("report g")["bars"].as_u64().unwrap() > 1_500);
    drop(running);

    desk.ok(&command);
    let report = desk.json("report g");
    assert_eq!(
        (&report["final_equity"], &report["trades"]),
        (&expected["final_equity"], &expected["trades"])
    );
    assert!(desk.read("g/report.html").contains("<svg"));
    desk.fails("report g --out prices.csv", 2, "pass --force");
    desk.fails("report out", 2, "holds a backtest");
}

#[test]
fn neither_a_pipe_nor_a_golems_journal_is_ever_replaced() {
    let desk = Desk::furnished();
    desk.ok("run --replay prices.csv --dir g --ticks 10");
    assert!(desk.command("mkfifo", "pipe").status().unwrap().success());
    for command in ["export", "backup", "report"] {
        desk.fails(&format!("{command} g --out pipe --force"), 2, "name a file");
        desk.fails(&format!("{command} g --out g/golem.db --force"), 2, "a Golem's journal");
    }
    assert_eq!(desk.ticks(), 10);
}
