//! A restart changes nothing, and nor does what happens to the terminal or the clock.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use bardo_testing::provided;

use crate::process::{Running, eventually, golem_program};
use crate::stack::{CONFIG, Stack};
use crate::{Desk, text};

impl Desk {
    fn alerts(&self) -> String {
        self.json("status g")["alerts"].to_string()
    }
}

#[test]
fn a_flag_lasts_until_it_is_changed_by_name_and_a_secret_is_never_kept() {
    let desk = Desk::furnished();
    desk.write("golem.toml", "[replay]\nfile = 'prices.csv'\n");
    let limit = "--set limits.max_position=30%";
    let secret = "--set chain.rpc=http://127.0.0.1:9/a-secret";
    let first = desk.run(&format!("run --config golem.toml --dir g --ticks 100 {limit} {secret}"));
    assert!(
        first.stderr.contains("for this start only") && !first.stderr.contains("a-secret"),
        "{}",
        first.stderr
    );
    assert!(!desk.read("g/launch.json").contains("a-secret"));
    assert!(desk.run("run --dir g --ticks 100").stderr.contains("--unset KEY: limits.max_position=30%"));

    // The journal has the strategy's flags too, so they come back with a backup.
    desk.ok("backup g --out g.tar.gz");
    desk.ok("restore g.tar.gz --dir restored");
    let expected = desk.json(&format!("backtest --data prices.csv {limit}"));
    assert_ne!(expected["final_equity"], desk.json("backtest --data prices.csv")["final_equity"]);
    assert_eq!(desk.json("run --config golem.toml --dir restored"), expected);
    assert_eq!(desk.spawn(golem_program(), "--data-dir g").exit_code(), Some(0));
    assert_eq!(desk.json("status g")["summary"], expected);

    assert!(
        desk.run("run --dir g --set limits.max_position=40%")
            .stderr
            .contains("KEY: limits.max_position=40%\n")
    );
    desk.ok("run --dir g --unset limits.max_position");
    assert!(!desk.run("run --dir g").stderr.contains("max_position"));
}

#[test]
fn a_refused_edit_never_stops_a_start_and_a_wrong_command_does() {
    let desk = Desk::furnished();
    let (strategy, settings) = (desk.read("STRATEGY.md"), "seed = 4\n[replay]\nfile = 'prices.csv'\n");
    desk.write("golem.toml", settings);
    let run = "run --config golem.toml --dir g --ticks 200";
    desk.ok(run);
    for (file, edit, cause) in [
        ("STRATEGY.md", Some(strategy.replace("sma(fast) >", "smaa(fast) >")), "unknown function `smaa`"),
        ("STRATEGY.md", Some(strategy.replace("capital = ", "capital = 7")), "capital"),
        ("STRATEGY.md", None, "cannot be read"),
        ("golem.toml", Some(settings.replace("[replay]", "[replay")), "golem.toml, line 2"),
        ("golem.toml", Some(settings.replace("file", "fiel")), "unknown key `replay.fiel`"),
        ("golem.toml", Some(settings.replace('4', "5")), "began with seed 4"),
        ("golem.toml", None, "cannot be read"),
    ] {
        let (good, before) = (desk.read(file), desk.ticks());
        match edit {
            Some(text) => desk.write(file, &text),
            None => std::fs::remove_file(desk.path(file)).unwrap(),
        }
        for _ in 0..2 {
            let output = desk.run(&run.replace("200", "100"));
            assert!(output.code == 0 && output.stderr.contains(cause), "{cause}: {}", output.stderr);
        }
        assert!(desk.ticks() == before + 200 && desk.alerts().contains(cause), "{cause}: {}", desk.alerts());
        desk.write(file, &good);
    }
    assert_eq!(desk.json("run --dir g"), desk.json("backtest --data prices.csv --seed 4"));
    assert_eq!(desk.alerts(), "[]");

    desk.fails("run STRATGY.md --dir g", 2, "STRATGY.md");
    desk.fails("run --dir g --config golme.toml", 2, "golme.toml");
    desk.fails("run --dir g --set limits.max_drawdwn=5%", 2, "did you mean");
    desk.fails("run --dir g --seed 5", 2, "began with seed 4");
}

#[test]
fn neither_a_hangup_nor_a_log_that_nobody_reads_holds_it_up() {
    let desk = Desk::furnished();
    desk.write("golem.toml", "[replay]\nfile = 'prices.csv'\npace = '20ms'\n");
    // The stream is full before the program writes its first line.
    let (mut stream, _unread) = UnixStream::pair().unwrap();
    stream.set_nonblocking(true).unwrap();
    while stream.write(&[0; 512]).is_ok() {}
    stream.set_nonblocking(false).unwrap();
    let output = || OwnedFd::from(stream.try_clone().unwrap());
    for (program, arguments) in
        [(env!("CARGO_BIN_EXE_bardo"), "run --config golem.toml --dir g"), (golem_program(), "--data-dir g")]
    {
        let (mut command, before) =
            (desk.command(program, &format!("{arguments} --set params.margin=0")), desk.ticks());
        let mut running = Running(command.stdout(output()).stderr(output()).spawn().unwrap());
        desk.await_tick_after(before);
        assert!(
            desk.command("sh", "-c").arg(format!("kill -HUP {}", running.0.id())).status().unwrap().success()
        );
        desk.await_tick_after(desk.ticks() + 3);
        assert_eq!(running.signal("TERM"), Some(0));
    }
}

#[test]
fn its_stop_works_after_the_clock_is_set_back_and_after_a_restart_on_a_broken_golem_toml() {
    let Some(faketime) = provided("BARDO_TEST_FAKETIME") else { return };
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    desk.strategy(
        "rule = [{ name = 'stop', when = 'drawdown > 15%', do = 'target 0%' }, { name = 'in', do = 'target 90%', every = '1d' }]",
    );
    // An endpoint with a path may hold a key, so it has to be found again in the broken file.
    let url = text(&stack.about["rpc_url"]);
    let settings = desk.read("dev/golem.toml").replace(&url, &format!("{url}/?key=a-secret"));
    desk.write("dev/golem.toml", &settings);
    desk.write("offset", "+0");
    let start = || {
        let mut command = desk.command(env!("CARGO_BIN_EXE_bardo"), &format!("run {CONFIG} --dir g"));
        command.env("LD_PRELOAD", &faketime).env("FAKETIME_TIMESTAMP_FILE", desk.path("offset"));
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        let log = std::fs::File::create(desk.path("log")).unwrap();
        Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    };
    let running = start();
    desk.await_log("(in)");
    desk.write("next", "-2h");
    std::fs::rename(desk.path("next"), desk.path("offset")).unwrap();
    desk.await_tick_after(desk.ticks() + 2);
    drop(running);

    desk.write("dev/golem.toml", &format!("oops\n{settings}"));
    let _running = start();
    desk.ok("dev crash --dir dev");
    desk.await_log("(stop)");
    eventually("the sale", || (desk.json("status g")["held"] == "0").then_some(()));
    assert!(desk.alerts().contains("golem.toml was not taken"));
    assert!(!desk.read("log").contains("a-secret") && !desk.read("g/launch.json").contains("a-secret"));
}

#[test]
fn version_1_of_what_a_folder_remembers_is_taken_up_where_the_folder_now_is() {
    let desk = Desk::furnished();
    desk.ok("run --replay prices.csv --dir g --ticks 10 --set life.max_ticks=5");
    desk.write("g/launch.json", include_str!("../formats/launch-1.json"));
    desk.write("g/alerts.json", include_str!("../formats/alerts-1.json"));
    desk.write("golem.toml", "oops");
    let (url, asked) = crate::provider::answering(|_| Some((200, Vec::new(), String::new())));
    let output = desk.run(&format!("run --dir g --ticks 1 --pace 1ms --set alerts.webhook={url}"));
    assert!(output.code == 0 && output.stderr.contains("KEY: limits.max_position=30%"), "{}", output.stderr);
    // All that followed the first birth had yet to be sent.
    let sent = Vec::from_iter(asked.try_iter().map(|(.., alert)| alert));
    assert!(
        sent[0]["id"].as_u64() > Some(2_000) && sent.iter().any(|alert| alert["kind"] == "death"),
        "{sent:?}"
    );
}
