//! Docker's own client, against a stand-in for its engine.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

use super::guest::{Guest, StandIn, words};
use super::keeps_the_contract;
use crate::{Desk, provided, text};

struct Engine {
    volume: PathBuf,
    container: Option<(Value, Option<Guest>)>,
    exec: Vec<String>,
}

/// A piece of standard output (1) or standard error (2), as the engine sends them together.
fn frame(stream: u8, bytes: &[u8]) -> Vec<u8> {
    [&[stream, 0, 0, 0], &(bytes.len() as u32).to_be_bytes()[..], bytes].concat()
}

impl Engine {
    fn answer(&mut self, request: Request, body: Value) {
        let path = request.url().split('?').next().unwrap().to_owned();
        let parts = Vec::from_iter(path.split('/').skip(2));
        let json = |status: u16, body: Value| (status, body.to_string().into_bytes());
        let (status, bytes) = match (request.method().as_str(), &parts[..], &mut self.container) {
            (_, [], _) => (200, b"OK".into()),
            ("POST", ["images", "create"], _) => json(200, json!({ "status": "Pulled" })),
            ("POST", ["containers", "create"], None) => {
                let host = &body["HostConfig"];
                assert!(
                    host["Binds"] == json!(["mine:/data"])
                        && host["ReadonlyRootfs"] == true
                        && host["RestartPolicy"]["Name"] == "unless-stopped"
                );
                self.container = Some((body, None));
                json(201, json!({ "Id": "mine" }))
            }
            ("DELETE", ["volumes", "mine"], None) if std::fs::remove_dir_all(&self.volume).is_ok() => {
                (204, Vec::new())
            }
            ("GET", ["volumes", "mine"], _) if self.volume.exists() => json(200, json!({ "Name": "mine" })),
            (_, ["volumes", _], _) => json(404, json!({ "message": "get mine: no such volume" })),
            (_, ["containers", ..], None) => json(404, json!({ "message": "No such container: mine" })),
            ("POST", ["containers", "mine", "wait"], _) => json(200, json!({ "StatusCode": 0 })),
            ("POST", ["containers", "mine", "start"], Some((config, guest))) => {
                let variables = words(&config["Env"]).into_iter().map(|pair| {
                    pair.split_once('=').map(|(name, value)| (name.into(), value.into())).unwrap()
                });
                *guest = Some(Guest::start(&self.volume, words(&config["Cmd"]), variables.collect()));
                (204, Vec::new())
            }
            ("GET", ["containers", "mine", "json"], Some((config, Some(guest)))) => {
                let state = if guest.is_running() { "running" } else { "exited" };
                json(
                    200,
                    json!({ "Id": "mine", "State": { "Status": state }, "Config": { "Labels": config["Labels"], "Image": text(&config["Image"]) } }),
                )
            }
            ("GET", ["containers", "mine", "logs"], Some((_, Some(guest)))) => {
                (200, frame(2, guest.log().as_bytes()))
            }
            ("POST", ["containers", "mine", "stop"], Some((_, Some(guest)))) => {
                guest.stop();
                (204, Vec::new())
            }
            ("DELETE", ["containers", "mine"], Some((_, Some(guest)))) => {
                assert!(!guest.is_running());
                self.container = None;
                (204, Vec::new())
            }
            ("POST", ["containers", "mine", "exec"], _) => {
                self.exec = words(&body["Cmd"]);
                json(201, json!({ "Id": "x" }))
            }
            ("POST", ["exec", "x", "start"], Some((_, Some(guest)))) => {
                let mut stream = request.upgrade("tcp", Response::empty(101));
                return stream
                    .write_all(&frame(1, &guest.exec(&self.exec).stdout))
                    .and_then(|()| stream.flush())
                    .unwrap();
            }
            ("GET", ["exec", "x", "json"], _) => json(200, json!({ "ExitCode": 0 })),
            (method, ..) => panic!("the stand-in has no {method} {path}"),
        };
        let headers = [("content-type", "application/json"), ("api-version", "1.44")]
            .map(|(name, value)| Header::from_bytes(name, value).unwrap());
        let _ = request.respond(
            headers
                .into_iter()
                .fold(Response::from_data(bytes).with_status_code(status), Response::with_header),
        );
    }
}

#[test]
fn docker_keeps_the_contract() {
    let (Some(_), mut desk) = (provided("BARDO_TEST_DOCKER"), Desk::new()) else { return };
    let mut engine = Engine { volume: desk.path("volume"), container: None, exec: Vec::new() };
    let engine = StandIn::start(move |request, body| engine.answer(request, body));
    desk.1.extend([
        ("DOCKER_HOST", &*format!("tcp://{}", engine.address()).leak()),
        ("DOCKER_CONFIG", "docker"),
    ]);
    keeps_the_contract(&desk, "--provider docker --image golem:1", "volume", "--image golem:2");
}
