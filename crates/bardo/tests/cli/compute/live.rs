//! `bardo deploy` and its kin, with each kind of custody.

use std::path::Path;

use serde_json::Value;

use super::{HOUR, STRATEGY, running, text, unix};
use crate::Desk;
use crate::privy::{APP, Privy, SECRET};
use crate::process::eventually;
use crate::stack::{Stack, address};

/// The stack, with the environment that `bardo dev up` suggests.
pub(super) fn start(flags: &str) -> (Desk, Stack) {
    let mut desk = Desk::new();
    desk.write(
        "rising.csv",
        &(1..600).fold("time,close\n".to_owned(), |rows, step| {
            format!("{rows}{},{}\n", 1_704_067_200 + 60 * step, 2_000 + 2 * step)
        }),
    );
    desk.1 = vec![("PRIVY_APP_SECRET", SECRET), ("BARDO_OWNER_KEY", "dev/owner.key")];
    let stack = Stack::with(&desk, flags);
    desk.1.push(("BARDO_COMPUTE", text(&stack.about["compute_url"]).leak()));
    desk.write("STRATEGY.md", STRATEGY);
    (desk, stack)
}

pub(super) fn await_golem(desk: &Desk, name: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(what, || Some(desk.json(&format!("status {name}"))).filter(&holds))
}

fn all_text(path: &Path, skip: &[&str]) -> String {
    match std::fs::read_dir(path) {
        _ if skip.iter().any(|ending| path.to_string_lossy().ends_with(ending)) => String::new(),
        Ok(entries) => entries.map(|entry| all_text(&entry.unwrap().path(), skip)).collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into(),
    }
}

#[test]
fn a_paper_golem_is_steered_revised_destroyed_and_succeeded_from_its_snapshot() {
    let (desk, _stack) = start("");
    desk.fails("deploy --tier small --hours 48", 2, "2.40 USDC on Base Sepolia");
    let name = text(&desk.json("deploy --hours 48 --yes --set capital=500")["name"]);
    assert!(desk.ok(&format!("pause {name}")).starts_with("Paused") && desk.ok("list").contains(&name));
    desk.write(
        "new.md",
        &STRATEGY
            .replace("hold", "renamed\\u001b[2J")
            .replace("'renamed", "\"renamed")
            .replace("2J'", "2J\""),
    );
    desk.ok(&format!("push {name} new.md"));
    let log = eventually("the edit", || {
        Some(desk.ok(&format!("logs {name}"))).filter(|log| log.contains("renamed"))
    });
    assert!(log.contains("generation 0 is born") && !log.contains('\u{1b}'));
    desk.fails(&format!("succeed {name}"), 2, "the Golem is alive");
    desk.ok(&format!("kill {name}"));
    await_golem(&desk, &name, "its death", |golem| golem["status"] == "dead");
    desk.fails(&format!("extend {name} --hours 1 --yes"), 2, "is dead");
    desk.ok(&format!("succeed {name}"));
    await_golem(&desk, &name, "its heir", |golem| golem["golem"]["golem"]["generation"] == 1);
    desk.fails(&format!("destroy {name}"), 2, "are not refunded");
    assert_eq!(desk.json(&format!("destroy {name} --yes"))["status"], "destroyed");
    assert!(
        desk.ok(&format!("testament {name}")).starts_with("# Testament of generation 1")
            && !desk.ok("list").contains(&name)
    );

    let heir = desk.json(&format!("deploy --hours 1 --yes --parent {name}"));
    assert!(
        heir["golem"]["golem"]["generation"] == 2 && heir["golem"]["summary"]["capital"] == "1000",
        "{heir}"
    );
    desk.ok(&format!("testament {name} --snapshot last.tar.gz"));
    assert!(desk.command("tar", "xzf last.tar.gz").status().unwrap().success());
    assert_eq!(desk.json(&format!("replay {name}"))["capital"], "500");
}

#[test]
fn each_custody_trades_from_a_key_that_never_leaves_its_machine_and_gives_everything_back() {
    let privy = Privy::start();
    let (desk, stack) = start(&format!(
        " --set pool.size=0 --set privy.app_id={APP} --set privy.url={} --set privy.secret=$PRIVY_APP_SECRET",
        privy.url
    ));
    let (owner, treasury) = (stack.at("owner"), stack.shop().treasury());
    desk.fails("deploy --custody delegation --yes", 2, "a grant needs a chain");
    desk.fails(
        "deploy --custody delegation --yes --config dev/golem.toml --set capital=999999",
        2,
        "nothing was paid",
    );
    for custody in ["delegation", "local_key", "embedded"] {
        let before = stack.balances(owner);
        let deployed = desk.json(&format!(
            "deploy --strategy STRATEGY.md --hours 1 --yes --custody {custody} --config dev/golem.toml"
        ));
        let (name, key) = (text(&deployed["name"]), address(&deployed["key"]));
        await_golem(&desk, &name, "a fill and an identity", |golem| {
            golem["golem"]["summary"]["trades"] == 1 && golem["step"].is_null()
        });
        let renewed =
            desk.json(&format!("grant --config {name}/golem.toml --owner-key dev/owner.key --yes --for 60d"));
        assert_eq!(
            desk.json(&format!("status {name}"))["golem"]["live"]["grant_ends"],
            renewed["expires_at"]
        );
        if custody == "delegation" {
            for (change, total) in [("1", "1"), ("-1", "0")] {
                desk.ok(&format!("fund {name} {change} --yes"));
                await_golem(&desk, &name, "the transfer", |golem| {
                    golem["golem"]["summary"]["deposits"] == total
                });
            }
        }

        let data = running(&desk.path("dev/compute/machines")).remove(0).join("data");
        let secrets = [
            data.join("golem.key"),
            data.join("purse.key"),
            data.join("machine.token"),
            desk.path("dev/compute/treasury.key"),
            desk.path("dev/compute/service.secret"),
        ];
        let secrets = secrets
            .map(|path| std::fs::read_to_string(path).unwrap().trim().trim_start_matches("0x").to_owned());
        assert_eq!(secrets[0].contains("ciphertext"), custody == "local_key");
        let group = std::fs::read_to_string(data.with_file_name("pid")).unwrap();
        let mut seen = all_text(Path::new(&format!("/proc/{}/environ", group.trim())), &[])
            + &all_text(&desk.path("dev/compute"), &[".key", ".token", ".secret"]);
        desk.ok(&format!("destroy {name} --yes"));
        desk.ok(&format!("testament {name} --snapshot {custody}.tar.gz"));
        seen += &String::from_utf8_lossy(
            &desk.command("tar", &format!("xzOf {custody}.tar.gz")).output().unwrap().stdout,
        );
        assert!(
            seen.contains("generation 0 is born")
                && secrets.iter().all(|secret| !seen.contains(secret))
                && !seen.contains(SECRET)
        );

        // Less than a hundredth of the 0.01 ETH that it was given is left.
        eventually("the key to be emptied", || {
            matches!(stack.balances(key), [0, 0, ..100_000_000_000_000]).then_some(())
        });
        if custody == "embedded" {
            desk.ok(&format!("withdraw --config {name}/golem.toml --yes"));
        }
        let now = stack.balances(owner);
        assert!(
            now[0] == before[0] - 500_000_000 - HOUR && now[1] > before[1] && now[2] <= before[2],
            "{custody}: {before:?} to {now:?}"
        );
        desk.ok(&format!("revoke --config {name}/golem.toml --owner-key dev/owner.key --yes"));
    }
    assert!(stack.balances(treasury)[2] > 1_000 * 10i128.pow(18) - 10i128.pow(15));
}

#[test]
fn a_golem_that_gets_no_grant_or_cannot_be_born_is_refunded() {
    let (desk, stack) = start(" --set golems.grant_wait=3s");
    let (shop, mut body) = (stack.shop(), super::order(1));
    body["custody"] = "delegation".into();
    shop.await_status(&text(&shop.pay(&stack.key(3), super::BUY, &body).json["name"]), "failed");
    let output = desk
        .run("deploy --strategy STRATEGY.md --yes --custody delegation --config dev/golem.toml --capital 10");
    assert!(
        output.code == 1
            && output.stderr.contains("the grant allows 10.00 USDC")
            && output.stderr.contains("1.2 USDC to"),
        "{}",
        output.stderr
    );
    eventually("the refunds", || (stack.usdc(shop.treasury()) == 0).then_some(()));
}

#[test]
fn fault_20_a_profitable_golem_extends_itself_up_to_its_daily_cap_however_often_it_restarts() {
    extends_itself_up_to_its_daily_cap("delegation", 6);
}

#[test]
fn a_profitable_golem_extends_itself_from_a_trading_account() {
    extends_itself_up_to_its_daily_cap("account", 0);
}

fn extends_itself_up_to_its_daily_cap(custody: &str, restarts: usize) {
    let (desk, stack) = start(" --data rising.csv --set dev.hour=12s --set pool.size=0");
    let deployed = desk.json(&format!("deploy --strategy STRATEGY.md --hours 1 --yes --custody {custody} --config dev/golem.toml --self-extend 0.12"));
    let name = text(&deployed["name"]);
    let extended = await_golem(&desk, &name, "an extension", |golem| {
        golem["payments"][0]["payer_type"] == "self" && golem["payments"][0]["state"] == "delivered"
    });
    assert_eq!(unix(&extended["expires_at"]), unix(&deployed["expires_at"]) + 24);
    let group = std::fs::read_to_string(running(&desk.path("dev/compute/machines"))[0].join("pid")).unwrap();
    for _ in 0..restarts {
        // The oldest child is the tether, and the newest is the Golem.
        desk.command("pkill", &format!("-9 -n -P {}", group.trim())).status().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(3_500));
    }
    let ended = await_golem(&desk, &name, "its end", |golem| golem["status"] == "expired");
    assert_eq!(
        (ended["payments"].as_array().unwrap().len(), stack.usdc(stack.shop().treasury())),
        (2, 3 * HOUR)
    );
}

#[test]
fn a_self_hosted_golem_is_set_up_by_the_same_steps_which_resume_and_do_nothing_twice() {
    let privy = Privy::start();
    let (mut desk, stack) = start(" --set pool.size=0");
    desk.1.push(("BARDO_PASSPHRASE", "long enough to be taken"));
    for custody in ["delegation", "local_key", "embedded"] {
        let privy = format!("--set privy.app_id={APP} --set privy.url={}", privy.url);
        let command = format!(
            "deploy --provider self --dir {custody} --strategy STRATEGY.md --custody {custody} --config dev/golem.toml {privy}"
        );
        desk.fails(&command, 2, "nothing was signed");
        let session = desk.json(&format!("{command} --yes"));
        let sent = stack.ask("eth_getTransactionCount", serde_json::json!([stack.at("owner"), "latest"]));
        assert!(
            session == desk.json(&command)
                && sent
                    == stack.ask("eth_getTransactionCount", serde_json::json!([stack.at("owner"), "latest"]))
        );
        assert_eq!(session["results"]["fund_wallet"]["done"]["account"].is_string(), custody == "embedded");
        desk.fails(&format!("{command} --set capital=5"), 2, "another strategy");
        assert_eq!(
            desk.json(&format!("run --config {custody}/golem.toml --dir {custody}/golem --ticks 1"))["trades"],
            1
        );
    }
    desk.fails("deploy --provider self --dir dev --config dev/golem.toml", 2, "not an empty folder");
}

#[test]
fn a_deploy_that_is_cut_off_sends_the_same_payment_again_and_gets_a_warm_machine() {
    let (desk, stack) = start("");
    let (shop, token) = (stack.shop(), stack.shop().sign_in(&stack.key(0)));
    let fund = |wei: &str| stack.ask("anvil_setBalance", serde_json::json!([shop.treasury(), wei]));
    fund("0x0");
    let first = desk.start("deploy --hours 2 --yes");
    let name = eventually("the payment", || {
        shop.get(super::BUY, &token)["golems"][0]["name"].as_str().map(String::from)
    });
    drop(first);
    fund("0xde0b6b3a7640000");
    assert_eq!(
        (text(&desk.json("deploy --hours 2")["name"]), stack.usdc(shop.treasury())),
        (name.clone(), 2 * HOUR)
    );
    assert_ne!(text(&desk.json("deploy --hours 2 --yes")["name"]), name);

    desk.ok(&format!("destroy {name} --yes"));
    let events = shop.0.open(shop.0.get(&format!("/v1/machines/{name}/events")).bearer_auth(&token)).unwrap();
    assert!(events.text().unwrap().contains(r#""warm":true"#));
    eventually("the pool to fill again", || {
        (running(&desk.path("dev/compute/machines")).len() == 3).then_some(())
    });
}
