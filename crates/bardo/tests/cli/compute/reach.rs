//! Reaching a hosted Golem: OpenSSH's own client, and the Golem's own address.

use std::process::Output;

use bardo_http::Method;
use serde_json::{Value, json};

use super::{BUY, Operator, order, text};
use crate::process::eventually;
use crate::provided;
use crate::screens::terminal::Terminal;

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

#[test]
fn stock_ssh_gets_in_by_certificate_and_ticket_and_by_no_used_expired_or_foreign_one() {
    let Some(_) = provided("BARDO_TEST_SSHD") else { return };
    let operator = Operator::new(
        "pool.size = 0\nlimits.requests_a_minute = 99999\nssh.ticket_life = '6s'\nssh.certificate_life = '15s'",
    );
    // The machine tries the first instance first, and the owner waits at the second.
    let ((_first, shop), (_second, near), desk) = (operator.serve(0), operator.serve(1), &operator.desk);
    let [owner, stranger] = [0, 3].map(|account| operator.stack.key(account));
    let [name, other] = [&owner, &stranger].map(|key| shop.buy(key, &order(1)));
    stranger.write(&desk.path("stranger.key"), None).unwrap();
    let flags = |key: &str| format!("--compute {} --owner-key {key}", near.0.origin());
    let prepare =
        |folder: &str| desk.ok(&format!("ssh {name} --prepare {folder} {}", flags("dev/owner.key")));
    let ssh = |folder: &str, command: &str| {
        desk.command("ssh", &format!("-F {folder}/config -o BatchMode=yes {name} {command}"))
            .output()
            .unwrap()
    };
    let refused = |folder: &str, words: &str| {
        let output = ssh(folder, "kill");
        assert!(!output.status.success() && said(&output).contains(words), "{}", said(&output));
    };
    let copy = |from: &str, to: &str, files: &[&str]| {
        files
            .iter()
            .for_each(|file| desk.write(&format!("{to}/{file}"), &desk.read(&format!("{from}/{file}"))))
    };

    let (_, issued) = (prepare("late"), std::time::Instant::now());
    prepare("own");
    let output = ssh("own", "status");
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap_or_else(|_| panic!("{}", said(&output)))["title"],
        "Half"
    );
    refused("own", "has been used");

    desk.fails(&format!("ssh {name} {}", flags("stranger.key")), 2, "does not own");
    prepare("own");
    desk.ok(&format!("ssh {other} --prepare theirs {}", flags("stranger.key")));
    copy("theirs", "own", &["ticket"]);
    refused("own", "is not for this Golem");
    prepare("own");
    copy("theirs", "own", &["id", "id-cert.pub"]);
    refused("own", "Permission denied");
    // The same key, from another authority.
    prepare("own");
    std::fs::write(
        desk.path("own/id.pub"),
        desk.command("ssh-keygen", "-y -f own/id").output().unwrap().stdout,
    )
    .unwrap();
    assert!(
        desk.command("ssh-keygen", &format!("-q -s theirs/id -I forged -n {name} own/id.pub"))
            .status()
            .unwrap()
            .success()
    );
    refused("own", "Permission denied");

    assert!(desk.ok(&format!("ssh {name} pause {}", flags("dev/owner.key"))).starts_with("Paused"));
    desk.fails(&format!("ssh {name} sh {}", flags("dev/owner.key")), 1, "there is no command `sh`");
    if let Some(terminal) = Terminal::open(desk, "", &format!("ssh {name} {}", flags("dev/owner.key"))) {
        terminal.shows("golem>");
        terminal.press(&["resumx", "BSpace", "e", "Enter"], "Resumed");
        terminal.press(&["exit", "Enter"], "left with 0");
    }

    std::thread::sleep(std::time::Duration::from_secs(16).saturating_sub(issued.elapsed()));
    refused("late", "has expired");
    prepare("own");
    copy("own", "late", &["ticket"]);
    refused("late", "Permission denied");
    let log = desk.ok(&format!("logs {name} {}", flags("dev/owner.key")));
    assert!(
        log.contains(&format!("{} came in by SSH", owner.address()))
            && shop.status(&name)["status"] == "ready",
        "{log}"
    );
}

#[test]
fn a_golems_own_address_is_closed_until_its_owner_opens_it_and_shows_strangers_no_money() {
    let operator = Operator::new("pool.size = 0\ndomain = 'golems.test'");
    let ((_service, shop), desk) = (operator.serve(0), &operator.desk);
    let [owner, stranger] = [0, 3].map(|account| operator.stack.key(account));
    let (name, [own, other]) =
        (shop.buy(&owner, &order(1)), [&owner, &stranger].map(|key| shop.sign_in(key)));
    let at = |method, path: &str, token: &str| {
        let request = shop
            .0
            .json(method, path, &json!({ "command": "pause" }))
            .header("host", format!("{name}.Golems.test:443"));
        shop.0.send(request.bearer_auth(token)).unwrap()
    };
    let (get, endpoint) = (
        |path: &str, token: &str| at(Method::GET, path, token),
        format!("endpoint {name} --compute {} --owner-key dev/owner.key", shop.0.origin()),
    );
    assert_eq!(["/", "/tools/golem_vitals", "/owner/logs"].map(|path| get(path, &own).status), [404; 3]);
    assert_eq!(
        shop.call(Method::PUT, &format!("{BUY}/{name}/endpoint"), &other, &json!({ "open": true })).status,
        403
    );
    assert!(
        desk.ok(&endpoint).contains("closed")
            && shop.get("/v1/golems", "")["golems"][0]["endpoint"].is_null()
    );

    assert!(desk.ok(&format!("{endpoint} open")).contains(&format!("http://{name}.golems.test/tools/")));
    let listed = shop.get("/v1/golems", "")["golems"][0]["endpoint"].take();
    assert_eq!(get("/", "").json["endpoint"], listed);
    eventually("a forecast's score", || get("/tools/golem_vitals", "").json["result"]["coverage"].as_f64());
    for tool in listed["tools"].as_array().unwrap() {
        let [none, theirs, ours] =
            ["", &other, &own].map(|token| get(&format!("/tools/{}", text(&tool["name"])), token));
        let expected = if tool["is_public"] == true { [200; 3] } else { [401, 403, 200] };
        assert!(
            [none.status, theirs.status, ours.status] == expected && !ours.json["result"].is_null(),
            "{tool}: {ours:?}"
        );
        assert!(
            ["0x", "equity", "Half", "hold"].iter().all(|word| !none.json.to_string().contains(word)),
            "{none:?}"
        );
    }
    assert_eq!(
        ["", &other, &own].map(|token| at(Method::POST, "/owner/commands", token).status),
        [401, 403, 200]
    );
    assert!(
        get("/owner/logs?after=0", &own).json.to_string().contains("is born")
            && get("/v1/pricing", "").status == 404
    );
    desk.ok(&format!("{endpoint} close"));
    assert_eq!(get("/tools/golem_vitals", "").status, 404);
}
