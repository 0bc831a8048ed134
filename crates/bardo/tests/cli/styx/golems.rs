//! Real Golems on a relay.

use std::fs::File;
use std::process::Stdio;

use bardo_sql::params;

use super::*;
use crate::process::Running;
use crate::screens::terminal::Terminal;
use crate::{Desk, amount, free_port};

impl Desk {
    /// Runs a strategy of these rules, in a folder and with a log that take its name.
    fn raise(&self, name: &str, rules: &str, flags: &str) -> Running {
        self.write(
            &format!("{name}.md"),
            &format!("# {name}\n```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{rules}\n```"),
        );
        let mut command =
            self.command(env!("CARGO_BIN_EXE_bardo"), &format!("run {name}.md --dir {name} {flags}"));
        Running(
            command
                .stdout(Stdio::null())
                .stderr(File::create(self.path(&format!("{name}.log"))).unwrap())
                .spawn()
                .unwrap(),
        )
    }

    #[track_caller]
    fn await_line(&self, name: &str, words: &str) -> String {
        eventually(words, || {
            self.read(&format!("{name}.log")).lines().find(|line| line.contains(words)).map(String::from)
        })
    }

    /// A `paper.toml` for the stack's chain, with no relay.
    fn on_paper(&self) {
        let live = self.read("dev/golem.toml");
        let (chain, addresses) = (
            &live[live.find("[chain]").unwrap()..live.find("[custody]").unwrap()],
            &live[live.find("[addresses]").unwrap()..],
        );
        self.write(
            "paper.toml",
            &format!("# Mine\n{}{addresses}", chain.replace("history.csv", "dev/history.csv")),
        );
    }
}

fn name_in(line: &str) -> String {
    line[line.find("styx-").unwrap()..][..25].into()
}

#[test]
fn a_golem_trades_on_while_styx_is_down_catches_up_and_believes_no_forgery() {
    let desk = Desk::new();
    let (stack, port) = (Stack::with(&desk, " --set pool.size=0"), free_port());
    let serve = || {
        desk.serve(&format!("styx serve --rpc {} --listen 127.0.0.1:{port}", text(&stack.about["rpc_url"]))).0
    };
    let (mut relay, origin) = (serve(), format!("http://127.0.0.1:{port}"));
    let (owner, flags) = (
        format!("--styx {origin} --owner-key dev/owner.key"),
        format!("--config dev/golem.toml --set styx.url={origin}"),
    );
    let rules = "rule = [{ name = 'buy', do = 'buy 20', every = '2s' }]";
    let mut golem = desk.raise("g", rules, &format!("{flags} --set styx.snapshot_every=1h"));
    let name = name_in(&desk.await_line("g", "it is on Styx as"));

    // Its owner reaches it with no port open.
    assert!(desk.ok(&format!("pause {name} {owner}")).starts_with("Paused."));
    assert!(desk.ok(&format!("status {name} {owner}")).contains("running, paused"));
    let forged = json!(
        styx_protocol::OwnerCommand::sign(
            &stack.key(OTHERS[0]).into(),
            &name,
            ("kill", ""),
            SystemClock.elapsed().as_millis() as u64
        )
        .unwrap()
    );
    assert!(
        stack
            .call(&origin, OWNER, (Method::POST, &format!("golems/{name}/orders")), &forged)
            .complaint()
            .contains("not signed by the Golem's owner")
    );
    if let Some(terminal) = Terminal::open(&desk, "", &format!("attach {name} {owner}")) {
        terminal.shows("r resume");
        terminal.press(&["r"], "It may buy again");
        terminal.press(&["y"], "Resumed.");
    }
    desk.ok(&format!("resume {name} {owner}"));
    eventually("a snapshot", || {
        (desk.run(&format!("styx snapshot {name} --out g.tar.gz {owner}")).code == 0).then_some(())
    });
    assert!(desk.command("tar", "-xzf g.tar.gz").status().unwrap().success());
    assert_eq!(desk.json(&format!("status {name}"))["title"], "g");

    // While the relay is down, its operator plants a stranger's word, a word under a sibling's name, and a repeat.
    let (sibling, stranger) = (stack.puppet(OWNER), stack.puppet(OTHERS[0]));
    sibling.say(&origin, [stain("The first true word.")]);
    desk.await_line("g", "The first true word.");
    relay.signal("KILL");
    desk.await_line("g", "goes on alone");
    let status = || desk.json("status g");
    let (before, db) = (
        status(),
        bardo_sql::Db::open(&desk.path("bardo-styx/styx.db").to_string_lossy().into_owned().into(), &[""])
            .unwrap(),
    );
    let planted = [
        (&stranger, &stranger.key, 5, "A forgery."),
        (&sibling, &stranger.key, 6, "A forgery."),
        (&sibling, &sibling.key, 1, "The first true word."),
        (&sibling, &sibling.key, 2, "The second true word."),
    ];
    for (puppet, key, serial, words) in planted {
        let plant = |sql: &mut bardo_sql::Sql<'_>| {
            let id = sql
                .count("UPDATE counters SET value = value + 1 WHERE name = 'entries' RETURNING value", &[])?;
            let frame = RelayFrame::Word {
                id: id as u64,
                author: Box::new(puppet.author.clone()),
                sealed: puppet.author.seal(key, &Puppet::envelope(serial, stain(words))),
            };
            let row = params![id, stack.at("owner").to_string(), json!(frame).to_string()];
            sql.execute("INSERT INTO entries VALUES (?1, ?2, 'another', 'ETH/USDC', 1, 'bloodstain', NULL, NULL, '', ?3)", row)
        };
        db.write(plant).unwrap();
    }
    let trades = |status: &Value| status["summary"]["trades"].as_u64().unwrap();
    eventually("more trades", || (trades(&status()) >= trades(&before) + 2).then_some(()));
    relay = serve();
    desk.await_line("g", "The second true word.");
    let log = desk.read("g.log");
    assert!(
        !log.contains("forgery")
            && log.matches("The first true word.").count() == 1
            && status()["styx"]["heard"] == 2,
        "{log}"
    );

    // What it says with nobody to hear it is sent by the next run.
    relay.signal("KILL");
    desk.ok("kill g");
    assert_eq!(golem.exit_code(), Some(0));
    let _relay = serve();
    assert_eq!(desk.raise("g", rules, &flags).exit_code(), Some(0));
    let found = desk.json(&format!("styx search owner killed --kind bloodstain --like g {owner}"));
    assert_eq!((found["hits"].as_array().unwrap().len(), &found["hits"][0]["golem"]), (1, &json!(name)));
    desk.ok("replay g");
}

/// A price a second from this time, as each falls by so much.
fn prices(from: i64, falls: impl Iterator<Item = f64>) -> String {
    let prices = falls.scan(2_000.0, |price, fall| Some(std::mem::replace(price, *price * (1.0 - fall))));
    "timestamp,close\n".to_owned()
        + &String::from_iter(prices.zip(from..).map(|(price, time)| format!("{time},{price:.8}\n")))
}

/// The victim has known only calm, and the price slides ever faster, up to 0.8% a second. A steady slide it would learn
/// to forecast, and survive. The other two are born into the slide.
#[test]
fn one_dies_of_a_planted_threat_and_its_sibling_warned_loses_less_than_a_control() {
    let desk = Desk::new();
    let mut rng = golem_core::Rng::new(1, 0);
    desk.write(
        "calm.csv",
        &prices(SystemClock.now().unix() - 3_000, (0..3_000).map(|_| 1e-7 * rng.normal())),
    );
    desk.write(
        "slide.csv",
        &prices(1_700_000_000, (0..400).map(|second| f64::min(2e-6 * 1.08_f64.powi(second), 0.008))),
    );
    let stack = Stack::with(&desk, " --set pool.size=0 --data slide.csv");
    desk.on_paper();
    std::fs::copy(desk.path("paper.toml"), desk.path("alone.toml")).unwrap();
    let mut victim = desk.raise(
        "victim",
        "life = { on_death = 'close' }\nrule = [{ name = 'all', do = 'target 90%' }]",
        "--config dev/golem.toml --set chain.history=calm.csv --set mind.memory=false",
    );
    desk.ok(&format!(
        "styx join --config paper.toml --styx {} --owner-key dev/owner.key --yes",
        stack.styx()
    ));
    assert!(desk.read("paper.toml").starts_with("# Mine") && desk.read("paper.toml").contains(&stack.styx()));
    let is_dead = (0..180).any(|_| {
        std::thread::sleep(Duration::from_secs(1));
        victim.0.try_wait().unwrap().is_some()
    });
    assert!(is_dead, "{}", desk.read("victim.log"));
    assert_eq!(desk.json("status victim")["summary"]["lives"][0]["cause"], "epistemic");

    let dips = "rule = [{ name = 'dip', when = 'ret(1s) < 0', do = 'buy 400', heed = true }]";
    let golems = [("sibling", "paper"), ("control", "alone")].map(|(name, settings)| {
        (name, desk.raise(name, dips, &format!("--config {settings}.toml --ticks 30")))
    });
    desk.await_line("sibling", "a sibling's bloodstain says");
    let [warned, control] = golems.map(|(name, mut golem)| {
        assert_eq!(golem.exit_code(), Some(0));
        10_000.0 - amount(&desk.json(&format!("status {name}"))["summary"]["final_equity"])
    });
    println!("the sibling lost {warned:.2}, and the control {control:.2}");
    assert!(control > 100.0 && warned < 0.7 * control, "{warned} {control}");
    assert!(desk.ok("status sibling").contains("A sibling died in this market"));
}
