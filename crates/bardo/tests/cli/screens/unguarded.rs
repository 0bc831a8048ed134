//! A live position on every surface, while its stop works and after that has gone.

use serde_json::{Value, json};

use super::terminal::Terminal;
use super::web::serve;
use crate::process::eventually;
use crate::stack::{AS_OWNER, CONFIG, Stack};
use crate::{Desk, amount, provided, script, text};

/// A chain whose price stays at 3,000 until it is moved.
fn still_market(desk: &Desk) -> Stack {
    desk.write("flat.csv", "time,close\n1700000000,3000\n1700003600,3000\n1700007200,3000\n");
    Stack::with(desk, " --data flat.csv --set pool.size=0")
}

#[track_caller]
fn await_status(desk: &Desk, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(what, || serde_json::from_str(&desk.run("status g --json").stdout).ok().filter(&holds))
}

fn is_near(figure: &Value, wanted: f64) -> bool {
    (amount(figure) / wanted - 1.0).abs() < 0.01
}

/// The text with no line breaks, wherever it was wrapped.
fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn every_surface_shows_the_present_and_puts_a_position_with_no_working_stop_first() {
    let desk = Desk::new();
    let mut stack = still_market(&desk);
    desk.strategy(
        "rule = [{ name = 'slow', when = 'price < sma(21d)', do = 'target 0%' }, { name = 'in', do = 'target 100%' }]\n\
         exits = { stop = '40%' }\nlimits = { max_drawdown = '50%' }",
    );
    let folder = desk.path("").canonicalize().unwrap().join("g");
    let [exit, run] = ["exit", "run --dir"].map(|verb| format!("`bardo {verb} {}`", folder.display()));
    let mut host = desk.start(&format!("run {CONFIG} --dir g --set chain.tick=1h"));
    let bought = await_status(&desk, "the purchase", |status| status["summary"]["trades"] == 1);
    assert_eq!(bought["unguarded"], false);

    // No tick comes for an hour, so only the looks between ticks can show the fall.
    desk.ok("dev crash --by 27% --dir dev");
    let fallen = await_status(&desk, "the fall", |status| is_near(&status["price"], 2_190.0));
    assert!(is_near(&fallen["equity"], 7_300.0), "{fallen}");
    assert!((fallen["hold_return"].as_f64().unwrap() + 0.27).abs() < 0.01, "{fallen}");
    let shown = unwrapped(&desk.ok("status g"));
    for words in
        ["exits.stop sells ETH at 1,80", "max_drawdown 50%, which sells at", "warming up, 21 days left"]
    {
        assert!(shown.contains(words), "no `{words}` in {shown}");
    }
    let terminal = Terminal::open(&desk, "", "attach g");
    let see = |words: &str| terminal.as_ref().map(|terminal| terminal.shows(words)).unwrap_or_default();
    see("exits.stop sells ETH at 1,80");
    see("2,19");

    desk.ok("dev freeze --age 1m --dir dev");
    desk.ok("dev crash --by 50% --dir dev");
    let parted = await_status(&desk, "the prices to part", |status| status["unguarded"] == true);
    let both = &parted["prices"][0]["parted"];
    assert!(is_near(&both["pool"], 1_095.0) && is_near(&both["oracle"], 2_190.0), "{parted}");
    assert!(
        is_near(&parted["equity"], 3_650.0) && text(&parted["equity_at_best"]).contains("of 7,2"),
        "{parted}"
    );
    assert!(!see("Its stops cannot act").contains("thriving"));
    desk.ok("dev calm --dir dev");
    await_status(&desk, "the prices to meet", |status| status["unguarded"] == false);

    // From here on the journal stands still, and only the chain knows.
    assert_eq!(host.signal("TERM"), Some(0));
    desk.ok("dev crash --by 10% --dir dev");
    let stopped = desk.json("status g");
    assert!(is_near(&stopped["price"], 2_700.0) && is_near(&stopped["equity"], 9_000.0), "{stopped}");
    let verdict = text(&stopped["verdict"]);
    assert!(verdict.contains("no working stop") && verdict.contains(&exit) && verdict.contains(&run));
    assert!(unwrapped(&desk.ok("status g")).starts_with(&verdict));
    assert_eq!(desk.tool("golem_status", json!({}), "")["verdict"], verdict.as_str());
    if let Some(terminal) = &terminal {
        let screen = terminal.shows("Not running");
        assert!(
            screen.contains(&exit) && screen.contains(&run) && screen.contains("max_drawdown"),
            "{screen}"
        );
        assert!(unwrapped(&terminal.press(&["D"], "Press y")).contains("nothing is sold"));
        terminal.press(&["n", "K"], "3.33 ETH with no stop");
        terminal.press(&["n"], "Nothing was done");
    }

    desk.ok(&format!("revoke {AS_OWNER}"));
    let revoked = unwrapped(&desk.ok("status g"));
    assert!(revoked.starts_with("Its grant is revoked") && !revoked.contains("thriving"), "{revoked}");
    desk.fails("dissolve g", 2, &exit);
    if let Some(terminal) = &terminal {
        let screen = terminal.shows("left     grant revoked");
        assert!(!screen.contains("thriving") && !screen.contains("D dissolve"), "{screen}");
    }
    if provided("BARDO_TEST_CHROMIUM").is_some() {
        let (_server, url) = serve(&desk);
        let mut browser = script("node", "revoked.js");
        let output =
            browser.args([&url, &exit]).args(std::env::var_os("BARDO_TEST_PICTURES")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    } else {
        desk.ok("kill g --yes");
    }
    desk.fails("succeed g", 2, "a successor would die at once");
    desk.ok(&format!("grant {AS_OWNER}"));
    assert!(desk.ok("succeed g").contains(&run));
    assert!(desk.ok("dissolve g").contains(&format!("nothing is sold until you run {run}")));

    assert_eq!(stack.process.signal("TERM"), Some(0));
    let blind = desk.json("status g");
    assert!(blind["unguarded"] == true && text(&blind["chain_note"]).starts_with("not read"), "{blind}");
}

#[test]
fn a_range_that_is_taken_back_is_no_loss_and_a_lifes_result_includes_its_closing_sale() {
    let desk = Desk::new();
    let _stack = still_market(&desk);
    desk.strategy("rule = [{ name = 'in', do = 'target 100%' }]");
    let mut host = desk.start(&format!("run {CONFIG} --dir g --set chain.tick=1h"));
    await_status(&desk, "the purchase", |status| status["summary"]["trades"] == 1);
    assert!(text(&desk.json("status g")["verdict"]).ends_with("its strategy has no stop."));
    desk.ok("dev crash --by 20% --dir dev");
    desk.ok("dissolve g");
    host.exit_code();
    if let Some(terminal) = Terminal::open(&desk, "", "attach g") {
        terminal.shows("Dead");
        terminal.press(&["8"], "-20.");
    }

    std::fs::rename(desk.path("g"), desk.path("sold")).unwrap();
    desk.strategy("rule = [{ name = 'range', do = 'provide 99% between price * 0.9 and price * 1.1' }]");
    let mut host = desk.start(&format!("run {CONFIG} --dir g"));
    let open = await_status(&desk, "the range", |status| {
        status["position"].as_str().is_some_and(|position| position.contains("in a pool"))
    });
    assert_eq!(host.signal("TERM"), Some(0));
    desk.ok(&format!("revoke {AS_OWNER}"));
    let is_whole = |status: Value| {
        assert!(is_near(&status["equity"], amount(&open["equity"])), "{status}");
        assert!(status["net_return"].as_f64().unwrap().abs() < 0.01, "{status}");
        assert!(!text(&status["position"]).contains("in a pool") && status["unguarded"] == true, "{status}");
    };
    is_whole(desk.json("status g"));
    assert!(unwrapped(&desk.ok("status g")).contains("its liquidity or loan closed"));
    desk.run("run --dir g");
    is_whole(desk.json("status g"));
}
