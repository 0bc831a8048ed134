//! Edits from a screen: what the Golem would refuse, what a flag overrides, and a file that changes meanwhile.

use super::terminal::Terminal;
use super::web::serve;
use super::{RUN, running};
use crate::{provided, script};

#[test]
fn a_tuning_that_the_golem_would_refuse_is_not_written_and_an_overridden_key_says_so() {
    let (desk, mut host) = running();
    host.signal("TERM");
    desk.ok(&format!("{RUN} --ticks 1 --set limits.max_position=60%"));
    let Some(terminal) = Terminal::open(&desk, "", "attach g") else { return };
    terminal.shows("max_position 60%");
    let strategy = desk.read("STRATEGY.md");
    let refusal = terminal.press(&["t", "capital=20000", "Enter", "y"], "Could not tune");
    assert!(refusal.contains("cannot change") && refusal.contains("^^^^^"), "{refusal}");
    assert_eq!(desk.read("STRATEGY.md"), strategy);
    let saved = terminal.press(&["q", "t", "limits.max_position=5%", "Enter", "y"], "stays 60%");
    assert!(saved.contains("--unset") && saved.contains("not running"), "{saved}");
}

#[test]
fn a_page_keeps_its_draft_and_shows_what_changed_on_disk_meanwhile() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let (desk, _host) = running();
    let (_server, url) = serve(&desk);
    let mut browser = script("node", "editing.js");
    browser.arg(url).arg(desk.path("STRATEGY.md")).args(std::env::var_os("BARDO_TEST_PICTURES"));
    let output = browser.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    desk.await_log("the new one runs");
}
