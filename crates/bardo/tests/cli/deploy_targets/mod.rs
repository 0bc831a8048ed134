//! `bardo deploy` to an owner's own places: one contract, on a real sshd and on stand-ins for the others.

mod docker;
pub(crate) mod guest;
mod images;
mod railway;
mod ssh;

use serde_json::Value;

use crate::compute::fly::{Fly, ORG, TOKEN};
use crate::process::eventually;
use crate::stack::Stack;
use crate::{Desk, text};

const OWNER: &str = "--owner-key dev/owner.key --yes";

/// `disk` is where the place keeps its data, and `upgrade` is what `bardo upgrade` is given.
fn keeps_the_contract(desk: &Desk, place: &str, disk: &str, upgrade: &str) {
    let stack = Stack::with(desk, " --set pool.size=0");
    desk.write("STRATEGY.md", "# Half\n```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nrule = [{ name = 'once', do = 'buy 500', every = '1d' }]\n```\n");
    let deploy = format!(
        "deploy --config dev/golem.toml --strategy STRATEGY.md --custody delegation {OWNER} --name mine {place}"
    );
    assert!(
        desk.ok(&format!("{deploy} --dry-run")).contains("Nothing was done")
            && !desk.path("mine").exists()
            && !desk.path(disk).exists()
    );

    desk.fails("deploy --host 127.0.0.1 --yes", 2, "need --provider");
    let first = desk.json(&deploy);
    let there = |what: &str, holds: &dyn Fn(&Value) -> bool| {
        eventually(what, || {
            serde_json::from_str(&desk.run(&format!("status {disk}/golem --json")).stdout).ok().filter(holds)
        })
    };
    let before = there("a purchase", &|status| status["summary"]["trades"] == 1);
    assert!(
        first["changed"] == true
            && !desk.path("mine/golem.key").exists()
            && text(&before["live"]["key"]).eq_ignore_ascii_case(&text(&first["key"]))
    );
    assert!(
        !desk.read(&format!("{disk}/golem.toml")).contains(&text(&stack.about["rpc_url"])),
        "an endpoint may hold a key"
    );
    let again = desk.json(&deploy);
    assert_eq!((&again["changed"], &again["key"]), (&false.into(), &first["key"]));
    assert!(desk.json("status mine")["state"] == "running" && desk.ok("logs mine").contains("(once)"));
    desk.fails(&format!("{deploy} --dir another"), 2, "is left alone");

    desk.write("mine/STRATEGY.md", &desk.read("STRATEGY.md").replace("# Half", "# Renamed"));
    desk.fails(&deploy, 2, "has been edited");
    assert!(desk.ok("upgrade mine --dry-run").contains("Nothing was done"));
    desk.ok(&format!("upgrade mine {upgrade}"));
    let ticks = there("the new strategy", &|status| status["title"] == "Renamed")["summary"]["bars"].as_u64();
    let after =
        there("a tick", &|status| status["running"] == true && status["summary"]["bars"].as_u64() > ticks);
    assert_eq!(
        [&after["held"], &after["live"]["key"], &after["golem"]["generation"]],
        [&before["held"], &before["live"]["key"], &0.into()]
    );
    assert_eq!(stack.payments(stack.at("owner"), "usdc").len(), 1);

    // Neither a slip that is found here, nor one that is found there, leaves its position unwatched.
    let good = desk.read("mine/STRATEGY.md");
    for (from, to, words) in
        [("buy 500", "bay 500", "STRATEGY.md, line"), ("= 1000", "= 900", "gone back to its last strategy")]
    {
        desk.write("mine/STRATEGY.md", &good.replace(from, to));
        desk.fails("upgrade mine", 2, words);
        let ticks = there("its status", &|_| true)["summary"]["bars"].as_u64();
        there("a tick", &|status| status["summary"]["bars"].as_u64() > ticks);
    }
    desk.write("mine/STRATEGY.md", &good);

    desk.fails(&format!("destroy mine {OWNER}"), 2, "its grant is still in force");
    if !place.contains("railway") {
        desk.ok("backup mine --out mine.tar.gz");
        assert!(
            desk.json("restore mine.tar.gz --dir copy")["paused"] == true
                && desk.rows("copy/trades.csv").len() == 1
        );
        assert!(
            desk.ok("pause mine").starts_with("Paused")
                && desk.json("status mine")["golem"]["golem"]["paused"] == true
        );
    }
    let gas = stack.balances(crate::stack::address(&first["key"]))[2];
    desk.ok(&format!("revoke --config mine/golem.toml {OWNER}"));
    (0..2).for_each(|_| assert_eq!(desk.json(&format!("destroy mine {OWNER}"))["state"], "absent"));
    assert!(stack.balances(crate::stack::address(&first["key"]))[2] < gas / 2, "its ether went back");
    assert!(!desk.path(disk).exists() && desk.json("status mine")["state"] == "absent");
}

#[test]
fn fly_keeps_the_contract() {
    let mut desk = Desk::new();
    let Some(fly) = Fly::start(&desk) else { return };
    fly.0.lock().unwrap().failures.push(504);
    desk.1.push(("FLY_API_TOKEN", TOKEN));
    keeps_the_contract(
        &desk,
        &format!("--provider fly --api {}/v1 --org {ORG} --image golem:1", fly.url()),
        "fly/mine",
        "--image golem:2",
    );
    assert!(fly.apps() == 0 && fly.0.lock().unwrap().bodies.contains("golem:2"));
}

#[test]
fn fly_gets_a_name_of_its_own_by_default_and_a_large_backup_comes_back_whole() {
    let mut desk = Desk::new();
    let Some(fly) = Fly::start(&desk) else { return };
    fly.0.lock().unwrap().failures.push(504);
    desk.1.push(("FLY_API_TOKEN", TOKEN));
    let _stack = Stack::with(&desk, " --set pool.size=0");
    let deploy = format!("deploy --config dev/golem.toml --provider fly --api {}/v1", fly.url());
    desk.fails(&deploy, 2, "give --image");
    desk.1.push(("BARDO_GOLEM_IMAGE", "golem:1"));
    assert_eq!([(); 2].map(|()| desk.json(&deploy)["changed"].clone()), [true, false]);
    let record: Value = serde_json::from_str(&desk.read("golem/deployment.json")).unwrap();

    // It does not compress, and in base64 it is more than one answer may be.
    let ballast = Vec::from_iter((0..13 << 15).flat_map(|_| alloy_primitives::B256::random()));
    let testaments = desk.path(&format!("fly/{}/golem/testaments", text(&record["place"]["app"])));
    std::fs::create_dir_all(&testaments).unwrap();
    std::fs::write(testaments.join("ballast"), &ballast).unwrap();
    desk.ok("backup golem --out golem.tar.gz");
    assert!(
        desk.command("tar", "-xzOf golem.tar.gz golem/testaments/ballast").output().unwrap().stdout
            == ballast
    );

    // A record from before the default was made unique names an app that may be another customer's.
    desk.write("golem/deployment.json", &record.to_string().replace(&text(&record["place"]["app"]), "golem"));
    desk.fails("upgrade golem", 2, "is taken on Fly");
}
