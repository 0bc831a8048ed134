//! A stand-in for Fly Machines, which cannot be reached from a test. It checks each request against Fly's OpenAPI
//! document, limits rates, is full in `ams`, loses the answer to its first machine, and runs the real `golem`.
//! As on Fly, another customer has the app `golem`, and a new app is not found at first.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use crate::deploy_targets::guest::{Guest, pairs, words};
use crate::{Desk, tokens};

pub(crate) const TOKEN: &str = "FlyV1-a-secret-token";
pub(crate) const ORG: &str = "acme";
const KEY: u8 = 3;

#[derive(Default)]
struct App {
    volumes: Vec<Value>,
    machines: Vec<Value>,
    secrets: Value,
    has_spread: bool,
    guest: Option<Guest>,
}

#[derive(Default)]
pub(crate) struct State {
    url: String,
    root: PathBuf,
    schema: Value,
    apps: BTreeMap<String, App>,
    /// For each action, the calls that it may still take, and when that was counted.
    buckets: HashMap<String, (f64, Instant)>,
    /// The status of each failure so far.
    pub(crate) failures: Vec<u16>,
    /// Everything that it has been sent, which Fly can read back.
    pub(crate) bodies: String,
}

pub(crate) struct Fly(pub(crate) Arc<Mutex<State>>, Arc<tiny_http::Server>);

fn check(document: &Value, schema: &Value, value: &Value, place: &str) {
    if let Some(reference) = schema["$ref"].as_str() {
        return check(document, document.pointer(&reference[1..]).unwrap(), value, place);
    }
    schema["allOf"].as_array().into_iter().flatten().for_each(|part| check(document, part, value, place));
    let fits = match schema["type"].as_str() {
        Some("string") => value.is_string(),
        Some("integer") => value.is_u64(),
        Some("boolean") => value.is_boolean(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => true,
    };
    assert!(
        fits && schema["enum"].as_array().is_none_or(|choices| choices.contains(value)),
        "{place} is {value}"
    );
    assert!(
        schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .all(|name| !value[name.as_str().unwrap()].is_null()),
        "{place} lacks a field"
    );
    value.as_array().into_iter().flatten().for_each(|item| check(document, &schema["items"], item, place));
    // Fly's guide has `app_name` where its document has `name`.
    for (name, field) in value.as_object().into_iter().flatten().filter(|(name, _)| *name != "app_name") {
        let known = schema["properties"].get(name).or(schema.get("additionalProperties"));
        assert!(known.is_some() || schema["properties"].is_null(), "{place} has no field {name}");
        check(document, known.unwrap_or(&Value::Null), field, &format!("{place}.{name}"));
    }
}

impl State {
    fn start(&mut self, name: &str) {
        let (app, data, socket) =
            (self.apps.get_mut(name).unwrap(), self.root.join(name), self.root.join(format!("{name}.sock")));
        std::fs::create_dir_all(&data).unwrap();
        if let Ok(server) = tiny_http::Server::http_unix(&socket) {
            let claims = json!({ "iss": format!("{}/{ORG}", self.url), "sub": format!("{ORG}:{name}:golem"), "app_name": name });
            std::thread::spawn(move || {
                for mut request in server.incoming_requests() {
                    let (mut claims, asked): (_, Value) =
                        (claims.clone(), serde_json::from_reader(request.as_reader()).unwrap());
                    claims["aud"] = asked["aud"].clone();
                    request
                        .respond(tiny_http::Response::from_string(tokens::token(KEY, claims, 600)))
                        .unwrap();
                }
            });
        }
        let config = &app.machines[0]["config"];
        let variables = [
            pairs(&config["env"]),
            pairs(&app.secrets),
            vec![("BARDO_FLY_SOCKET".into(), socket.display().to_string())],
        ];
        assert_eq!(config["mounts"][0]["path"], "/data");
        app.guest = Some(Guest::start(&data, words(&config["init"]["exec"]), variables.concat()));
    }

    fn validate(&mut self, method: &str, parts: &[&str], body: &Value) -> Result<(), (u16, Value)> {
        let fits = |template: &&String| {
            template.split('/').count() == parts.len() + 1
                && template
                    .split('/')
                    .skip(1)
                    .zip(parts)
                    .all(|(word, part)| word == *part || word.starts_with('{'))
        };
        let template = self.schema["paths"]
            .as_object()
            .unwrap()
            .keys()
            .find(fits)
            .unwrap_or_else(|| panic!("Fly has no {parts:?}"));
        let operation = &self.schema["paths"][template][method.to_lowercase()];
        assert!(operation.is_object(), "Fly has no {method} {template}");
        check(
            &self.schema,
            &operation["requestBody"]["content"]["application/json"]["schema"],
            body,
            template,
        );
        let (left, counted) =
            self.buckets.entry(format!("{method} {parts:?}")).or_insert((3.0, Instant::now()));
        (*left, *counted) = ((*left + counted.elapsed().as_secs_f64()).min(3.0), Instant::now());
        if *left < 1.0 || !self.failures.contains(&429) {
            return Err((429, json!({ "error": "rate limit exceeded" })));
        }
        *left -= 1.0;
        Ok(())
    }

    fn answer(
        &mut self,
        method: &str,
        url: &str,
        token: &str,
        mut body: Value,
    ) -> Result<Value, (u16, Value)> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let Some(parts) = path.strip_prefix("/v1/").map(|path| Vec::from_iter(path.split('/'))) else {
            return match path.strip_suffix("/.well-known/openid-configuration") {
                Some(org) if org[1..] == *ORG => Ok(
                    json!({ "issuer": format!("{}/{ORG}", self.url), "jwks_uri": format!("{}/keys", self.url) }),
                ),
                None if path == "/keys" => Ok(tokens::key_set(KEY)),
                _ => Err((404, Value::Null)),
            };
        };
        if token != format!("Bearer {TOKEN}") {
            return Err((401, json!({ "error": "unauthorized" })));
        }
        // Logs are in another of Fly's APIs.
        if let ["apps", name, "logs"] = parts[..] {
            let log =
                self.apps.get(name).and_then(|app| app.guest.as_ref()).map(Guest::log).unwrap_or_default();
            return Ok(
                json!({ "data": Value::from_iter(log.lines().map(|line| json!({ "attributes": { "message": line } }))) }),
            );
        }
        self.validate(method, &parts, &body)?;
        self.bodies += &body.to_string();
        let (name, missing) = (parts.get(1).copied().unwrap_or(""), (404, json!({ "error": "not found" })));
        match (method, &parts[parts.len().min(2)..], self.apps.get_mut(name)) {
            ("GET", _, _) if name.is_empty() => {
                assert_eq!(query, format!("org_slug={ORG}"));
                return Ok(
                    json!({ "apps": Value::from_iter(self.apps.keys().map(|name| json!({ "name": name }))) }),
                );
            }
            _ if name == "golem" => return Err((403, json!({ "error": "unauthorized" }))),
            ("POST", _, _) if name.is_empty() => {
                assert!(
                    body["network"] == body["name"]
                        && self.apps.insert(super::text(&body["name"]), App::default()).is_none()
                );
            }
            (_, _, None) => return Err(missing),
            (_, _, Some(app)) if !app.has_spread => {
                app.has_spread = true;
                return Err(missing);
            }
            ("GET", [], _) => {}
            ("DELETE", [], _) => {
                self.apps.remove(name);
                let _ = std::fs::remove_dir_all(self.root.join(name));
            }
            ("GET", ["volumes"], Some(app)) => return Ok(json!(app.volumes)),
            ("POST", ["volumes"], Some(app)) => {
                (body["id"], body["state"]) = (json!(format!("vol_{}", app.volumes.len())), json!("created"));
                app.volumes.push(body.clone());
            }
            ("GET", ["machines"], Some(app)) => {
                let is_running = app.guest.as_mut().is_some_and(Guest::is_running);
                app.machines.iter_mut().for_each(|machine| {
                    machine["state"] = json!(if is_running { "started" } else { "stopped" })
                });
                return Ok(json!(app.machines));
            }
            ("POST", ["machines"], _) if body["region"] == "ams" => {
                return Err((
                    409,
                    json!({ "error": "could not reserve resource", "status": "insufficient_capacity" }),
                ));
            }
            ("POST", ["machines"], Some(app)) => {
                let (guest, volume) = (&body["config"]["guest"], &app.volumes[0]);
                assert!(
                    app.machines.is_empty()
                        && app.volumes.len() == 1
                        && body["config"]["mounts"][0]["volume"] == volume["id"]
                        && body["region"] == volume["region"]
                );
                assert!(
                    (256..=2_048)
                        .contains(&(guest["memory_mb"].as_u64().unwrap() / guest["cpus"].as_u64().unwrap()))
                );
                body["id"] = json!("e2865");
                app.machines.push(body.clone());
                self.start(name);
                if !self.failures.contains(&504) {
                    return Err((504, json!({ "error": "gateway timeout" })));
                }
            }
            ("POST", ["machines", "e2865", "start"], _) => self.start(name),
            ("POST", ["machines", "e2865"], Some(app)) => {
                assert_eq!(body["config"]["mounts"], app.machines[0]["config"]["mounts"]);
                app.guest.iter_mut().for_each(Guest::stop);
                app.machines[0]["config"] = body["config"].clone();
                self.start(name);
            }
            ("POST", ["machines", "e2865", "exec"], Some(app)) => {
                let done = app.guest.as_ref().unwrap().exec(words(&body["command"]));
                return Ok(
                    json!({ "exit_code": done.status.code(), "stdout": String::from_utf8(done.stdout).unwrap() }),
                );
            }
            ("POST", ["secrets"], Some(app)) => {
                app.secrets = body["values"].clone();
                return Ok(json!({ "version": 1 }));
            }
            other => panic!("the stand-in has no {method} {:?}", other.1),
        }
        Ok(body)
    }
}

impl Fly {
    pub(crate) fn start(desk: &Desk) -> Option<Self> {
        desk.borrow("data/fly-machines-openapi.json", "fly.json").then_some(())?;
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (url, schema) = (
            format!("http://{}", server.server_addr()),
            serde_json::from_str(&desk.read("fly.json")).unwrap(),
        );
        let fly = Self(
            Arc::new(Mutex::new(State { url, root: desk.path("fly"), schema, ..State::default() })),
            server.clone(),
        );
        let state = fly.0.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let token = request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv("authorization"))
                    .map_or(String::new(), |header| header.value.to_string());
                let (body, mut state) =
                    (serde_json::from_reader(request.as_reader()).unwrap_or_default(), state.lock().unwrap());
                let (status, body) = state
                    .answer(request.method().as_str(), request.url(), &token, body)
                    .map_or_else(|failure| failure, |body| (200, body));
                state.failures.extend((status != 200).then_some(status));
                let _ = request
                    .respond(tiny_http::Response::from_string(body.to_string()).with_status_code(status));
            }
        });
        Some(fly)
    }

    pub(crate) fn url(&self) -> String {
        self.0.lock().unwrap().url.clone()
    }

    pub(crate) fn apps(&self) -> usize {
        self.0.lock().unwrap().apps.len()
    }

    pub(crate) fn stop_all(&self) {
        self.0.lock().unwrap().apps.values_mut().for_each(|app| app.guest = None);
    }

    pub(crate) fn disk(root: &Path, id: &str) -> PathBuf {
        root.join(format!("bardo-{id}"))
    }
}

impl Drop for Fly {
    fn drop(&mut self) {
        self.1.unblock();
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner).apps.clear();
    }
}
