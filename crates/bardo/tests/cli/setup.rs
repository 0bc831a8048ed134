//! The wizard, completions and the manual.

use std::os::unix::fs::PermissionsExt;

use crate::browser_wallet::fit_to_local_chain;
use crate::provider::answering;
use crate::screens::terminal::Terminal;
use crate::stack::Stack;
use crate::{Desk, provided, text};

#[test]
fn the_wizard_leads_from_nothing_to_a_live_golem_on_styx() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let (rpc, styx) = (text(&stack.about["rpc_url"]), text(&stack.about["styx_url"]));
    let obliging = format!("{}/../../interop/obliging.js", env!("CARGO_MANIFEST_DIR"));
    let key = text(&stack.about["accounts"][4]["private_key"]);
    desk.write("browser", &format!("#!/bin/sh\nexec node '{obliging}' {rpc} {key} \"$1\""));
    std::fs::set_permissions(desk.path("browser"), PermissionsExt::from_mode(0o755)).unwrap();
    let Some(terminal) = Terminal::open(&desk, "BROWSER=./browser", "init") else { return };
    terminal.shows("Which to start from?");
    let (webhook, alerts) = answering(|_| Some((200, Vec::new(), String::new())));
    for (answer, next) in [
        ("tend", "is none of those"),
        ("weekly-buy", "Its capital"),
        ("2500", "Its endpoint?"),
        (&format!("{styx}/typo"), "does not answer"),
        (&rpc, "Which? [account]"),
        ("", "such as 10%?"),
        ("ten", "cannot be its stop"),
        ("60%", "The relay's URL?"),
        (&styx, "A webhook's URL"),
        (&webhook, "Telegram user id?"),
    ] {
        terminal.press(&[answer, "Enter"], next);
    }
    assert!(terminal.press(&["none", "Enter"], "from Binance now?").contains("No problems found"));
    let exits = terminal.press(&["no", "Enter"], "Go on to your wallet now?");
    assert!(exits.contains("60%") && exits.contains("`bardo exit`"), "{exits}");
    let earlier = terminal.scrollback();
    assert!(earlier.contains("Backtest, on made-up prices") && earlier.contains("Final equity"), "{earlier}");
    assert!(!desk.path("eth.csv").exists() && !desk.path("grant.json").exists());
    fit_to_local_chain(&desk, "golem.toml");
    terminal.press(&["Enter"], "left with 0");
    assert!(desk.read("golem.toml").contains("mode = \"account\""));
    let _golem = desk.start("run --config golem.toml --dir g");
    desk.await_log("it is on Styx as");
    crate::process::eventually("a purchase", || {
        (desk.json("status g")["summary"]["trades"] == 1).then_some(())
    });
    assert_eq!(desk.json("status g")["summary"]["capital"], "2500");
    crate::process::eventually("its alert", || {
        alerts.try_recv().ok().filter(|(.., alert)| alert["kind"] == "trade")
    });
    // With no flag, a person at a terminal gets the page, and a script gets the transactions.
    drop(terminal);
    assert_eq!(desk.json("exit g")["transactions"].as_array().unwrap().len(), 1);
    let terminal = Terminal::open(&desk, "BROWSER=", "exit g").unwrap();
    terminal.shows("ssh -N -L");
    assert!(desk.command("kill", &format!("-INT {}", desk.read("pid").trim())).status().unwrap().success());
    assert!(terminal.shows("left with 1").contains("nothing was signed or sent"));
    assert!(desk.read("golem.toml").contains("\nhistory = \"eth.csv\""));
}

#[test]
fn completions_and_manual_pages_cover_the_commands_and_only_a_release_carries_a_golem() {
    let desk = Desk::new();
    desk.write("complete.bash", &desk.ok("completions bash"));
    assert!(
        desk.command("bash", "-n complete.bash").status().unwrap().success()
            && desk.ok("completions fish").contains("backtest")
    );
    desk.ok("manual man");
    assert!(
        desk.read("man/bardo-styx-serve.1").contains("listen") && desk.read("man/golem.1").starts_with(".ie")
    );
    desk.fails("export-binary", 1, "carries no static `golem`");
    desk.fails("export-binary --target riscv64gc-unknown-linux-gnu", 2, "use the release for that target");
}
