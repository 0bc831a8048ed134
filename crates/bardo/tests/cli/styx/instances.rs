//! Two instances on PostgreSQL with pgvector, Valkey and S3.

use styx_protocol::OwnerCommand;

use super::*;
use crate::process::Running;
use crate::{Desk, free_port, new_postgres, provided};

const WORDS: u64 = 240;

fn numbered(serial: u64) -> PeerMessage {
    let PeerMessage::Stain(mut stain) = stain(&format!("Death number {serial}.")) else { unreachable!() };
    stain.situation.0[0] = serial as f32 / 10.0;
    PeerMessage::Stain(stain)
}

/// Joins whichever instance is up, trying the one at `at` first.
fn rejoin(puppet: &Puppet, origins: &[String], at: &mut usize, cursor: (u64, u64)) -> (RelaySocket, Welcome) {
    eventually("an instance", || {
        RelaySocket::join(puppet.hello(&origins[*at % 2], cursor), &puppet.key).inspect_err(|_| *at += 1).ok()
    })
}

#[test]
fn killing_one_of_two_instances_loses_no_acknowledged_entry_and_delivers_none_twice() {
    let Some(((database, valkey), bucket)) = provided("BARDO_TEST_VALKEY")
        .and_then(|valkey| Some((new_postgres()?, valkey)))
        .zip(crate::new_bucket())
    else {
        return;
    };
    let desk = Desk::new();
    let (stack, ports) = (Stack::with(&desk, " --set pool.size=0"), [free_port(), free_port()]);
    let bucket =
        format!("[snapshots]\nbucket = '{bucket}'\nkey_id = 'bardo'\nsecret = '{}'", crate::S3_SECRET);
    desk.write(
        "styx.toml",
        &format!(
            "database = '{database}'\nvalkey = '{valkey}'\nchain.rpc = {}\n{bucket}",
            stack.about["rpc_url"]
        ),
    );
    let serve = |at: usize| {
        desk.serve(&format!("styx serve --config styx.toml --dir styx{at} --listen 127.0.0.1:{}", ports[at]))
            .0
    };
    let (mut instances, origins): ([Running; 2], _) =
        ([0, 1].map(serve), ports.map(|port| format!("http://127.0.0.1:{port}")));
    let [writers @ .., first, second] = [(); 4].map(|()| stack.puppet(OWNER));
    let (acked, origins) = (std::sync::atomic::AtomicU64::new(0), &origins);

    // It sends ahead of its acknowledgements, and goes on from what the relay says that it has.
    let write = |puppet: &Puppet, mut at: usize| {
        let mut sure = 0;
        while sure < WORDS {
            let (mut line, welcome) = rejoin(puppet, origins, &mut at, (0, 0));
            assert!(welcome.acked >= sure, "{sure} was acknowledged, and the relay has {}", welcome.acked);
            sure = welcome.acked;
            let mut sent = sure;
            while sure < WORDS {
                (sent + 1..=WORDS.min(sure + 8))
                    .for_each(|serial| _ = line.send(&puppet.write(serial, numbered(serial))));
                sent = WORDS.min(sure + 8);
                match line.receive(PATIENCE) {
                    Ok(Some(RelayFrame::Ack { refusal: None })) => sure += 1,
                    Ok(Some(RelayFrame::Word { .. })) => continue,
                    Ok(other) => panic!("{other:?}"),
                    Err(_) => break,
                }
                acked.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            }
        }
    };
    // It keeps all that it is sent, so a repeat would show.
    let read = |puppet: &Puppet, mut at: usize| {
        let (mut cursor, mut got, mut connections) = ((0, 0), Vec::new(), 0);
        while got.len() < 2 * WORDS as usize {
            let (mut line, welcome) = rejoin(puppet, origins, &mut at, cursor);
            connections += 1;
            while let Ok(frame) =
                line.receive(if got.len() < 2 * WORDS as usize { PATIENCE } else { Duration::from_secs(1) })
            {
                let Some(RelayFrame::Word { id, author, sealed }) = frame else { break };
                cursor = (welcome.epoch, id);
                got.push((author.agent, author.open(&sealed).unwrap().serial));
            }
            assert!(connections < 20, "only {} came", got.len());
        }
        for writer in &writers {
            let serials =
                got.iter().filter(|(agent, _)| *agent == writer.author.agent).map(|(_, serial)| *serial);
            assert_eq!(Vec::from_iter(serials), Vec::from_iter(1..=WORDS));
        }
        assert!(connections > 1);
    };
    std::thread::scope(|scope| {
        for (at, reader) in [&first, &second].into_iter().enumerate() {
            let (write, read, writer) = (&write, &read, &writers[at]);
            scope.spawn(move || write(writer, at));
            scope.spawn(move || read(reader, 1 - at));
        }
        for (at, after) in [(0, 60), (1, 260)] {
            eventually("writes", || {
                (acked.load(std::sync::atomic::Ordering::Relaxed) >= after).then_some(())
            });
            instances[at].signal("KILL");
            instances[at] = serve(at);
        }
    });

    let near = json!({ "situation": [12.3, 0, 0, 0, 0, 0, 0, 0], "words": "death", "limit": 2 });
    let hits = stack.call(&origins[0], OWNER, (Method::POST, "search"), &near).json;
    assert_eq!([0, 1].map(|at| text(&hits["hits"][at]["text"])), ["Death number 123."; 2]);

    // A command and a snapshot each cross from one instance to the other.
    let ((mut line, welcome), name, site) =
        (first.join(&origins[0]).unwrap(), first.author.name(), ApiClient::new(&origins[0]).unwrap());
    assert!(
        site.send(site.request(Method::PUT, "/v1/styx/snapshot").bearer_auth(welcome.token).body("kept"))
            .unwrap()
            .is_ok()
    );
    let flags = format!("--styx {} --owner-key dev/owner.key", origins[1]);
    desk.ok(&format!("styx snapshot {name} --out kept {flags}"));
    assert!(desk.read("kept") == "kept" && !desk.path("styx0/snapshots").exists());
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(desk.ok(&format!("pause {name} {flags}")), "Paused here.\n"));
        let (id, order): (u64, OwnerCommand) = eventually("the order", || {
            if let Some(RelayFrame::Order { id, order }) = line.receive(PATIENCE).unwrap() {
                Some((id, order))
            } else {
                None
            }
        });
        let (owner, times) = (stack.key(OWNER).address(), |last| (last, order.issued + 1));
        assert!(
            order.check(owner, &name, times(0), &Default::default()).is_ok()
                && order.check(owner, &name, times(order.issued), &Default::default()).is_err()
        );
        assert!(
            order.check(owner, &second.author.name(), times(0), &Default::default()).is_err()
                && order.check(owner, &name, (0, order.issued + 61_000), &Default::default()).is_err()
        );
        line.send(&ClientFrame::Answer { id, result: Ok("Paused here.".into()) }).unwrap();
    });
    desk.ok(&format!("styx expel {name} {flags} --yes"));
    assert!(line.receive(PATIENCE).unwrap_err().contains("expelled"));
}
