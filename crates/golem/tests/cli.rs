//! The `golem` program alone. The tests of `bardo` run it together with the rest, and share this file's name so
//! that `cargo test --workspace --test cli` builds it for them.

use std::path::Path;
use std::process::{Command, Output};

use golem_defi::Template;
use golem_market_data::Simulation;
use serde_json::Value;

fn golem(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_golem"))
        .args(arguments)
        .current_dir(folder)
        .env("XDG_STATE_HOME", folder)
        .output()
        .unwrap()
}

#[test]
fn it_replays_a_history_and_then_answers_for_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut prices = Vec::new();
    Simulation::new(0, 300).write(&mut prices).unwrap();
    std::fs::write(folder.join("prices.csv"), prices).unwrap();
    std::fs::write(folder.join("STRATEGY.md"), Template::Trend.text()).unwrap();
    std::fs::write(folder.join("golem.toml"), "[replay]\nfile = 'prices.csv'\n").unwrap();

    let run = golem(folder, &[]);
    assert!(String::from_utf8_lossy(&run.stdout).contains("the history has ended"), "{run:?}");
    let status: Value = serde_json::from_slice(&golem(folder, &["--ask", "status"]).stdout).unwrap();
    assert_eq!(status["summary"]["bars"], 300);
}

#[test]
fn a_wrong_setting_is_refused_with_its_line_and_exit_code_2() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("golem.toml"), "[replay]\nfiel = 'x'\n").unwrap();
    let run = golem(folder.path(), &[]);
    assert_eq!(run.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&run.stderr).contains("golem.toml, line 2: unknown key `replay.fiel`"));
}
