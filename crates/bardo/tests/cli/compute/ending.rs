//! The end of a hosted Golem that trades live: its position, its grant, and what its owner is told.

use serde_json::{Value, json};

use super::live::{await_golem, start};
use super::{extension, unix};
use crate::process::eventually;
use crate::{Desk, text};

const GUARDED: &str = "# Guarded\n\n```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nrule = [{ name = 'hold', do = 'target 50%' }]\nexits = { stop = '50%' }\n```\n";
const DEPLOY: &str = "deploy --strategy STRATEGY.md --custody delegation --config dev/golem.toml";

/// Its name, once it has bought.
fn deploy(desk: &Desk, hours: u64) -> String {
    desk.write("STRATEGY.md", GUARDED);
    let name = text(&desk.json(&format!("{DEPLOY} --hours {hours} --yes"))["name"]);
    await_golem(desk, &name, "its purchase", |golem| {
        golem["ending"].as_str().is_some_and(|words| words.starts_with("It holds 0."))
    });
    name
}

/// What a command says before it asks.
fn proposal(desk: &Desk, command: &str) -> String {
    let output = desk.run(command);
    assert_eq!(output.code, 2, "{}", output.stderr);
    Vec::from_iter(output.stderr.split_whitespace()).join(" ")
}

#[test]
fn its_grant_follows_its_hosting_and_destroying_it_sells_and_revokes_as_it_said() {
    let (desk, stack) = start(" --set pool.size=0");
    let name = deploy(&desk, 1);
    assert!(
        proposal(&desk, DEPLOY).contains("5 minutes before its paid time ends it sells its ETH for USDC")
    );
    let spare = |golem: &Value| unix(&golem["grant_ends"]) - unix(&golem["expires_at"]);
    assert!((1_800..=3_600).contains(&spare(&desk.json(&format!("status {name}")))));

    assert!(stack.shop().pay(&stack.key(3), &extension(&name), &json!({ "hours": 5 })).is_ok());
    let warning = |golem: &Value| {
        golem["golem"]["verdict"].as_str().is_some_and(|words| words.contains("before its hosting"))
    };
    assert!(
        text(&await_golem(&desk, &name, "the warning", warning)["golem"]["verdict"])
            .contains(&format!("bardo grant {name}"))
    );
    eventually("the alert", || desk.ok(&format!("logs {name}")).contains("before its hosting").then_some(()));
    assert!(proposal(&desk, &format!("extend {name} --hours 2")).contains("you are asked next to renew it"));
    desk.ok(&format!("extend {name} --hours 2 --yes"));
    let renewed = await_golem(&desk, &name, "the renewal", |golem| !warning(golem));
    assert!((1_800..=4_000).contains(&spare(&renewed)), "{renewed}");

    desk.write("more.md", &GUARDED.replace("1000", "2000"));
    desk.fails(&format!("push {name} more.md"), 2, "cannot change");
    desk.write("thrifty.md", &GUARDED.replace("exits =", "life = { credit = 5 }\nexits ="));
    assert!(desk.ok(&format!("push {name} thrifty.md")).contains("life.credit stays"));

    let said = proposal(&desk, &format!("destroy {name}"));
    assert!(
        said.contains("It holds 0.") && said.contains("sells its ETH") && said.contains("revoke it"),
        "{said}"
    );
    let ended = desk.json(&format!("destroy {name} --yes"));
    assert!(ended["golem"]["unguarded"] == false && stack.balances(stack.at("owner"))[1] == 0, "{ended}");
    assert!(
        golem_custody::Grant::read(&desk.path(&format!("{name}/grant.json"))).unwrap().is_marked_revoked()
    );
}

#[test]
fn at_its_expiry_it_sells_and_one_that_cannot_says_what_is_left_and_what_to_type() {
    let (desk, _stack) = start(" --set pool.size=0 --set dev.hour=12s");
    let [sold, stuck] = [1, 2].map(|hours| deploy(&desk, hours));
    let ended = await_golem(&desk, &sold, "its end", |golem| golem["status"] == "expired");
    assert!(ended["golem"]["summary"]["trades"] == 2 && ended["golem"]["held"] == "0", "{ended}");

    desk.ok("dev freeze --age 2h --dir dev");
    let ended = await_golem(&desk, &stuck, "its end", |golem| golem["status"] == "expired");
    let exit = format!("`bardo exit {stuck}`");
    assert!(
        ended["golem"]["unguarded"] == true && text(&ended["golem"]["verdict"]).contains(&exit),
        "{ended}"
    );
    assert!(
        ended["snapshot_at"].is_string()
            && desk.ok(&format!("status {stuck}")).starts_with("Its hosting has ended")
    );
    let log = desk.ok(&format!("logs {stuck}"));
    assert!(log.contains("could not sell in time") && !log.contains("machines/"), "{log}");
    let listed = desk.ok("list");
    assert!(listed.contains("expired, no working stop") && !listed.contains(&sold), "{listed}");
    let destroyed = desk.run(&format!("destroy {stuck} --yes"));
    assert!(destroyed.code == 1 && destroyed.stderr.contains(&exit), "{}", destroyed.stderr);

    // An alert's command is typed wherever its reader happens to be.
    let mut elsewhere =
        desk.command(env!("CARGO_BIN_EXE_bardo"), &format!("exit {stuck} --yes --owner-key owner.key"));
    let output = elsewhere.current_dir(desk.path("dev")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    eventually("the sale to show", || (!desk.ok("list").contains(&stuck)).then_some(()));
    let shown = desk.ok(&format!("status {stuck}"));
    assert!(
        !shown.contains("no working stop") && !shown.contains(", now") && shown.contains("Held"),
        "{shown}"
    );
}
