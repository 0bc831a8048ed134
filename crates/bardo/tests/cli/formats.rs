//! What version 1 of each stored format looks like, as real runs wrote it. Every later Bardo must pass these with the
//! same archive. Its keys are throwaway ones, and its prices are simulated.

use bardo_http::{ApiClient, Method};
use bardo_sql::params;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::stack::Stack;
use crate::{Desk, text};

fn unpacked() -> Desk {
    let desk = Desk::new();
    assert!(
        desk.command("tar", "-xzf")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1.tar.gz"))
            .status()
            .unwrap()
            .success()
    );
    desk
}

impl Desk {
    fn stored<T: DeserializeOwned>(&self, name: &str, pointer: &str) -> T {
        serde_json::from_value(
            serde_json::from_str::<Value>(&self.read(name)).unwrap().pointer(pointer).unwrap().clone(),
        )
        .unwrap()
    }

    /// The fixture's chain is long gone, so a database is tied to the test's.
    fn move_to(&self, stack: &Stack, database: &str, change: &'static str) {
        let db = bardo_sql::Db::open(&self.path(database).display().to_string().into(), &[""]).unwrap();
        db.write(|sql| sql.execute(change, params![format!("84532 {}", stack.rpc.block(0).unwrap().hash)]))
            .unwrap();
    }
}

/// Fields may be added, and none may change.
#[track_caller]
pub(crate) fn assert_holds(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| assert_holds(&now[name], field)),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| assert_holds(&now[at], item)),
        _ => assert_eq!(now, then),
    }
}

#[test]
fn golems_of_version_1_open_whole_and_replay() {
    let desk = unpacked();
    for golem in ["paper", "live"] {
        desk.ok(&format!("restore {golem}.tar.gz --dir {golem}"));
        let (now, then): (_, Value) =
            (desk.json(&format!("status {golem}")), desk.stored(&format!("{golem}.json"), ""));
        for part in [
            "/cash",
            "/held",
            "/live",
            "/styx",
            "/summary/decision_hash",
            "/summary/lives",
            "/summary/costs",
            "/summary/mind",
            "/summary/forecasts",
        ] {
            assert_holds(now.pointer(part).unwrap(), then.pointer(part).unwrap());
        }
        desk.ok(&format!("export {golem} --out {golem}-now.csv"));
        assert_holds(
            &json!(desk.rows(&format!("{golem}-now.csv"))),
            &json!(desk.rows(&format!("{golem}.csv"))),
        );
        desk.ok(&format!("replay {golem}"));
    }
    assert!(desk.ok("grimoire import live results/grimoire.jsonl").starts_with("Took in"));
}

#[test]
fn files_of_version_1_open() {
    let desk = unpacked();
    assert!(
        desk.ok("why results").contains("ETH") && desk.ok("watch --dir watch --show").contains("WETH/USDC")
    );
    assert!(desk.ok("upgrade deployed --dry-run").contains("the container and the volume mine"));
    let (grant, pass) = (
        golem_custody::Grant::read(&desk.path("grant.json")).unwrap(),
        styx_protocol::Pass::read(&desk.path("pass.json")).unwrap(),
    );
    assert!(
        pass.verify(pass.issued, &Default::default()).is_ok()
            && (pass.owner, pass.key) == (grant.owner(), grant.key())
    );
    assert!(
        golem_evm::PrivyWallet::read(&desk.path("privy.key")).is_ok()
            && golem_inference::Cache::open(&desk.path("answers.jsonl")).is_ok()
    );
    assert!(
        bardo_cloud::Bundle::unpack(&desk.read("bundle")).unwrap().files["STRATEGY.md"].contains("ETH/USDC")
    );
    assert_eq!(desk.stored::<bardo_provision::Session>("own/session.json", "/session").step(), None);
    assert!(
        desk.stored::<bardo_x402::Payment>("payment.json", "/payment").signed().authorization.amount()
            >= 50_000
    );

    // What was spent on models is read before one is asked.
    let (url, asked) = crate::provider::provider(Vec::new());
    desk.write("STRATEGY.md", "Hold.");
    desk.run(&format!("compile --set inference.base_url={url} --set inference.model=m --set inference.input_price=1 --set inference.output_price=1"));
    assert!(asked.try_recv().is_ok());
}

#[test]
fn databases_backups_and_machines_of_version_1_open() {
    let desk = unpacked();
    let (stack, machine) =
        (Stack::with(&desk, " --set pool.size=0"), desk.stored::<Value>("machine/machine.json", ""));
    let (rpc, name) = (text(&stack.about["rpc_url"]), text(&machine["golem"]["name"]));
    let serve = |service: &str, more: &str| {
        let (process, about) =
            desk.serve(&format!("{service} serve --rpc {rpc} --listen 127.0.0.1:0 {more}"));
        (process, ApiClient::new(&text(&about["url"])).unwrap())
    };
    let rebind = "UPDATE meta SET value = '\"' || ?1 || '\"' WHERE key = 'chain'";
    stack.key(3).write(&desk.path("buyer.key"), None).unwrap();

    desk.move_to(&stack, "compute/compute.db", rebind);
    let (_compute, site) = serve("compute", "--dir compute --set pool.size=0");
    let flags = format!("--compute {} --owner-key buyer.key", site.origin());
    assert!(desk.json(&format!("status {name} {flags}"))["payments"][0]["state"] == "delivered");

    // The backup is older than this machine's Golem, so only its deed can bring that back.
    desk.ok("compute restore compute.gz --dir restored");
    desk.move_to(&stack, "restored/compute.db", rebind);
    let home = format!("restored/machines/{}", desk.read("machine/machine.token").split('.').next().unwrap());
    std::fs::create_dir_all(desk.path(&home)).unwrap();
    std::fs::rename(desk.path("machine"), desk.path(&format!("{home}/data"))).unwrap();
    let (_restored, site) = serve("compute", "--dir restored --set keys=compute --set pool.size=0");
    let status = || site.send(site.request(Method::GET, &format!("/v1/machines/{name}/status"))).unwrap();
    assert_eq!(status().status, 404);
    let mut golem =
        desk.command(crate::process::golem_program(), &format!("--machine --data-dir {home}/data"));
    let _machine = crate::process::Running(golem.env("BARDO_CONTROL", site.origin()).spawn().unwrap());
    crate::process::eventually("its claim", || status().is_ok().then_some(()));

    desk.move_to(&stack, "styx/styx.db", "UPDATE meta SET value = ?1 WHERE name = 'chain'");
    let (_styx, site) = serve("styx", "--dir styx");
    let found =
        desk.json(&format!("styx search --kind memory --styx {} --owner-key dev/owner.key", site.origin()));
    assert!(text(&found["hits"][0]["golem"]).starts_with("styx-"), "{found}");

    let models = "--set inference.base_url=http://127.0.0.1:9 --set inference.model=m --set inference.input_price=1 --set inference.output_price=1";
    desk.ok("gateway backup --dir gateway --out gateway.gz");
    desk.ok("gateway restore gateway.gz --dir forgiven");
    let [tab, forgiven] = ["gateway", "forgiven"].map(|dir| {
        let (_gateway, site) = serve("gateway", &format!("--dir {dir} {models}"));
        site.send(site.get("/v1/tabs/ada")).unwrap().json
    });
    assert!(tab["billed"] == "0.012955" && tab["owed"] != "0" && forgiven["owed"] == "0", "{tab} {forgiven}");
}

#[test]
fn golems_of_version_2_open_whole_and_carry_on() {
    let desk = Desk::new();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/golems-2.tar.gz");
    assert!(desk.command("tar", "-xzf").arg(archive).status().unwrap().success());
    for golem in ["paper", "upgraded", "live"] {
        let (now, then): (_, Value) =
            (desk.json(&format!("status {golem}")), desk.stored(&format!("{golem}.json"), ""));
        for part in [
            "/cash",
            "/held",
            "/orders",
            "/live",
            "/summary/final_equity",
            "/summary/positions",
            "/summary/costs",
        ] {
            assert_holds(now.pointer(part).unwrap(), then.pointer(part).unwrap());
        }
        assert_eq!(desk.json(&format!("replay {golem}"))["trades"], then["summary"]["trades"]);
        // A command takes the folder as a host does, so this version's epoch begins.
        desk.ok(&format!("pause {golem}"));
        let epochs = desk.json(&format!("replay {golem}"))["epochs"].clone();
        assert_eq!(epochs.as_array().unwrap().last().unwrap()["decided_again"], true);
    }
    let before = desk.rows("paper/trades.csv");
    desk.ok("resume paper");
    desk.ok("run STRATEGY.md --dir paper --replay eth.csv --also BTC=btc.csv");
    let after = desk.rows("paper/trades.csv");
    assert!(after.len() > before.len() && after.starts_with(&before));
    desk.ok("audit verify paper");
}
