//! The wizard, completions and the manual.

use crate::provider::answering;
use crate::screens::terminal::Terminal;
use crate::stack::Stack;
use crate::{Desk, text};

#[test]
fn the_wizard_leads_from_nothing_to_a_live_golem_on_styx() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let Some(terminal) = Terminal::open(&desk, "", "init") else { return };
    terminal.shows("Which to start from?");
    let (rpc, styx) = (text(&stack.about["rpc_url"]), text(&stack.about["styx_url"]));
    let (webhook, alerts) = answering(|_| Some((200, Vec::new(), String::new())));
    for (answer, next) in [
        ("tend", "is none of those"),
        ("weekly-buy", "Its capital"),
        ("2500", "Its endpoint?"),
        (&rpc, "Which?"),
        ("delegation", "The relay's URL?"),
        (&styx, "A webhook's URL"),
        (&webhook, "Telegram user id?"),
        ("none", "from Binance now?"),
        ("no", "to sign for it now?"),
    ] {
        terminal.press(&[answer, "Enter"], next);
    }
    // This chain has contracts of its own, which Base Sepolia lacks.
    let own = desk.read("dev/golem.toml");
    desk.write(
        "golem.toml",
        &(desk.read("golem.toml").replace("tick = \"1h\"", "tick = \"1s\"\nconfirmations = 1")
            + &own[own.find("[addresses]").unwrap()..]),
    );
    terminal.press(&["dev/owner.key", "Enter"], "[y/N]");
    terminal.press(&["y", "Enter"], "A pass into your clade");
    terminal.shows("Until");
    terminal.press(&["y", "Enter"], "left with 0");
    let _golem = desk.start("run --config golem.toml --dir g");
    desk.await_log("it is on Styx as");
    crate::process::eventually("a purchase", || {
        (desk.json("status g")["summary"]["trades"] == 1).then_some(())
    });
    assert_eq!(desk.json("status g")["summary"]["capital"], "2500");
    crate::process::eventually("its alert", || {
        alerts.try_recv().ok().filter(|(.., alert)| alert["kind"] == "trade")
    });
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
