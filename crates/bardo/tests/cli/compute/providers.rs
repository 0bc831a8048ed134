//! One contract for every provider, and one for every shelf.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use bardo_cloud::{Blueprint, CloudError, FlySettings, Local, Provider, SnapshotStore};
use bardo_http::Method;
use serde_json::Value;

use super::fly::{Fly, ORG, TOKEN};
use super::{BUY, HOUR, Operator, kill_machine, order, running, text};
use crate::Desk;
use crate::process::eventually;

/// A control plane that only notes the token of each machine that reports to it.
fn control() -> ([String; 1], Receiver<String>) {
    let (server, (sender, tokens)) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let token = request
                .headers()
                .iter()
                .find(|header| header.field.equiv("authorization"))
                .unwrap()
                .value
                .to_string();
            let _ = request.url().ends_with("/report").then(|| sender.send(token.replace("Bearer ", "")));
            let _ = request.respond(tiny_http::Response::empty(200));
        }
    });
    ([url], tokens)
}

fn keeps_the_contract(provider: &dyn Provider, tokens: &Receiver<String>, disk: &Path, stop: impl Fn()) {
    let blueprint = Blueprint::new("one", "ord", (1, 256));
    let report = || tokens.recv_timeout(Duration::from_secs(30)).unwrap();
    assert_eq!(
        (provider.list(), provider.revive("one"), provider.destroy("one")),
        (Ok(Vec::new()), Ok(false), Ok(()))
    );
    // A first answer may be lost.
    let _ = provider.launch(&blueprint);
    (0..3).for_each(|_| provider.launch(&blueprint).unwrap());
    let token = report();
    assert_eq!(
        (provider.list(), provider.identify(&token)),
        (Ok(vec!["one".into()]), Ok(Some("one".into())))
    );
    for forged in
        [format!("{}AAAA", &token[..token.len() - 4]), "one.".into(), "../one.x".into(), String::new()]
    {
        assert_eq!(provider.identify(&forged), Ok(None));
    }
    assert!(provider.launch(&Blueprint::new("../two", "ord", (1, 256))).is_err());

    std::fs::write(disk.join("kept"), "").unwrap();
    stop();
    tokens.try_iter().for_each(drop);
    assert_eq!(provider.revive("one"), Ok(true));
    assert!(provider.identify(&report()) == Ok(Some("one".into())) && disk.join("kept").exists());
    (0..2).for_each(|_| provider.destroy("one").unwrap());
    assert_eq!((provider.list(), provider.revive("one"), disk.exists()), (Ok(Vec::new()), Ok(false), false));
}

#[test]
fn the_local_provider_keeps_the_contract_and_shows_a_machine_only_its_own_files_and_memory() {
    let (desk, (control, tokens)) = (Desk::new(), control());
    let (root, program) = (desk.path("machines"), Path::new(crate::process::golem_program()));
    let local = Local::new(&root, program, &control).unwrap().tethered().unwrap();
    keeps_the_contract(&local, &tokens, &root.join("one/data"), || {
        kill_machine(&root.join("one"));
        eventually("it to stop", || running(&root).is_empty().then_some(()));
    });

    local.launch(&Blueprint::new("two", "ord", (1, 256))).unwrap();
    while local.identify(&tokens.recv().unwrap()) != Ok(Some("two".into())) {}
    let newest_child = |parent: &String| {
        Some(
            String::from_utf8(desk.command("pgrep", &format!("-n -P {parent}")).output().ok()?.stdout)
                .ok()?
                .trim()
                .to_owned(),
        )
    };
    let golem = std::iter::successors(Some(desk.read("machines/two/pid").trim().to_owned()), |parent| {
        newest_child(parent).filter(|child| !child.is_empty())
    })
    .last()
    .unwrap();
    let (limits, seen) = (
        std::fs::read_to_string(format!("/proc/{golem}/limits")).unwrap(),
        Path::new("/proc").join(&golem).join("root"),
    );
    assert!(
        limits
            .lines()
            .any(|line| line.starts_with("Max data size") && line.contains(&(256 << 20).to_string()))
    );
    assert_eq!(
        [seen.join("data/machine.token").exists(), !seen.join(root.strip_prefix("/").unwrap()).exists()],
        [local.is_sandboxed(); 2]
    );
    drop(local);
    eventually("the tether", || running(&root).is_empty().then_some(()));
}

#[test]
fn fly_keeps_the_contract_through_rate_limits_a_lost_answer_and_a_full_region() {
    let (desk, (control, tokens), mut settings) = (Desk::new(), control(), FlySettings::default());
    let Some(cloud) = Fly::start(&desk) else { return };
    (settings.api, settings.oidc, settings.org, settings.image) =
        (cloud.url() + "/v1", cloud.url(), ORG.into(), "golem:test".into());
    let fly = bardo_cloud::Fly::new(settings, TOKEN.to_owned().into(), &control).unwrap();
    keeps_the_contract(&fly, &tokens, &Fly::disk(&desk.path("fly"), "one"), || cloud.stop_all());
    assert!(matches!(fly.launch(&Blueprint::new("two", "ams", (4, 2_048))), Err(CloudError::Capacity(_))));
    assert!([429, 504, 409].iter().all(|status| cloud.0.lock().unwrap().failures.contains(status)));
}

#[test]
fn on_fly_a_golem_moves_to_a_region_with_room_or_is_refunded_and_no_machine_is_given_a_secret() {
    let desk = Desk::new();
    let Some(cloud) = Fly::start(&desk) else { return };
    let url = cloud.url();
    let operator = Operator::new(&format!(
        "provider = 'fly'\npool.size = 0\n[fly]\napi = '{url}/v1'\noidc = '{url}'\norg = '{ORG}'\nimage = 'golem:test'\ntoken = '{TOKEN}'"
    ));
    let ((_service, shop), key, mut nowhere) = (operator.serve(0), operator.stack.key(3), order(5));
    nowhere["region"] = "ams".into();
    let (name, failing) = (shop.buy(&key, &order(1)), text(&shop.pay(&key, BUY, &nowhere).json["name"]));
    shop.await_tick(&name);
    shop.await_status(&failing, "failed");
    eventually("the refund", || (operator.stack.usdc(shop.treasury()) == HOUR).then_some(()));
    assert_eq!((&shop.status(&name)["region"], cloud.apps()), (&"ord".into(), 1));
    shop.call(Method::DELETE, &format!("{BUY}/{name}"), &shop.sign_in(&key), &Value::Null);
    shop.await_status(&name, "destroyed");
    let bodies = cloud.0.lock().unwrap().bodies.clone();
    assert!(
        cloud.apps() == 0
            && !bodies.contains("files")
            && !bodies.contains("target 50%")
            && bodies.matches("BARDO_").count() == bodies.matches("BARDO_CONTROL").count()
    );
}

fn keeps_one_archive_for_each_name(shelf: &SnapshotStore) {
    let read = |name| {
        shelf.get(name).unwrap().map(|mut file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).unwrap();
            bytes
        })
    };
    assert_eq!(read("golem-a"), None);
    for bytes in [vec![7; 9 << 20], b"newer".to_vec()] {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        shelf.put("golem-a", file).unwrap();
        assert!(read("golem-a") == Some(bytes) && read("golem-b").is_none());
    }
    assert!(shelf.get("../golem-a").is_err());
}

#[test]
fn snapshots_are_kept_in_a_folder_or_on_s3() {
    keeps_one_archive_for_each_name(&SnapshotStore::folder(&Desk::new().path("snapshots")));
    let Some(bucket) = crate::new_bucket() else { return };
    let shelf =
        |secret: &str| SnapshotStore::s3(&bucket, "us-east-1", "bardo", &secret.to_owned().into()).unwrap();
    keeps_one_archive_for_each_name(&shelf(crate::S3_SECRET));
    assert!(shelf("wrong").get("golem-a").unwrap_err().to_string().contains("403"));
}
