//! A stand-in for Railway's GraphQL API. It fails the first volume that it is asked for.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::guest::{Guest, StandIn, pairs};
use super::keeps_the_contract;
use crate::{Desk, text};

#[derive(Default)]
struct Project {
    name: Value,
    has_service: bool,
    has_volume: bool,
    variables: Value,
    instance: Value,
    guest: Option<Guest>,
}

impl Project {
    fn show(&mut self) -> Value {
        let list = |nodes: Option<Value>| json!({ "edges": Value::from_iter(nodes.map(|node| json!({ "node": node }))) });
        let status = self.guest.as_mut().map(|guest| if guest.is_running() { "SUCCESS" } else { "CRASHED" });
        json!({
            "id": "p", "name": self.name, "environments": list(Some(json!({ "id": "e" }))),
            "services": list(self.has_service.then(|| json!({ "id": "s", "name": "golem" }))),
            "volumes": list(self.has_volume.then(|| json!({ "id": "v" }))),
            "deployments": list(status.map(|status| json!({ "id": "d", "status": status }))),
        })
    }
}

struct Railway {
    volume: PathBuf,
    project: Option<Project>,
    has_failed: bool,
}

impl Railway {
    fn answer(&mut self, field: &str, input: &Value) -> Result<Value, &'static str> {
        Ok(match (field, &mut self.project) {
            ("projects", project) => {
                json!({ "edges": Value::from_iter(project.as_mut().map(|project| json!({ "node": project.show() }))) })
            }
            ("projectCreate", None) => {
                self.project.insert(Project { name: input["name"].clone(), ..Project::default() }).show()
            }
            ("serviceCreate", Some(project)) if !project.has_service => {
                (project.has_service, project.variables) = (true, input["variables"].clone());
                json!({ "id": "s" })
            }
            ("volumeCreate", _) if !std::mem::replace(&mut self.has_failed, true) => {
                return Err("Problem processing request");
            }
            ("volumeCreate", Some(project)) if !project.has_volume && input["mountPath"] == "/data" => {
                project.has_volume = true;
                json!({ "id": "v" })
            }
            ("variables", Some(project)) => project.variables.clone(),
            ("variableCollectionUpsert", Some(project)) if input["skipDeploys"] == true => {
                pairs(&input["variables"])
                    .into_iter()
                    .for_each(|(name, value)| project.variables[name] = value.into());
                true.into()
            }
            ("serviceInstanceUpdate", Some(project)) => {
                project.instance = input.clone();
                true.into()
            }
            ("serviceInstanceDeployV2", Some(project)) if project.has_volume => {
                project.guest.iter_mut().for_each(Guest::stop);
                project.guest = Some(Guest::start(
                    &self.volume,
                    text(&project.instance["startCommand"]).split(' '),
                    pairs(&project.variables),
                ));
                "d".into()
            }
            ("deploymentLogs", Some(Project { guest: Some(guest), .. })) => {
                guest.log().lines().map(|line| json!({ "message": line })).collect()
            }
            ("projectDelete", Some(_)) => {
                self.project = None;
                std::fs::remove_dir_all(&self.volume).is_ok().into()
            }
            _ => panic!("the stand-in cannot do {field} now"),
        })
    }
}

#[test]
fn railway_keeps_the_contract_and_a_deployment_that_broke_off_is_finished_by_the_next() {
    let start = |desk: &mut Desk, has_failed| {
        let mut railway = Railway { volume: desk.path("volume"), project: None, has_failed };
        desk.1.push(("RAILWAY_API_TOKEN", "a-token"));
        let server = StandIn::start(move |request, body| {
            assert!(request.headers().iter().any(|header| header.value == "Bearer a-token"));
            let field =
                text(&body["query"]).split("{ ").nth(1).unwrap().split('(').next().unwrap().to_owned();
            let answer = match railway.answer(&field, &body["variables"]["input"]) {
                Ok(value) => json!({ "data": { field: value } }),
                Err(message) => json!({ "errors": [{ "message": message }], "data": null }),
            };
            request.respond(tiny_http::Response::from_string(answer.to_string())).unwrap();
        });
        (format!("--provider railway --image golem:1 --api http://{}/graphql/v2", server.address()), server)
    };
    let mut desk = Desk::new();
    let (place, _server) = start(&mut desk, true);
    keeps_the_contract(&desk, &place, "volume", "--image golem:2");

    let mut desk = Desk::new();
    let ((place, _server), _stack) =
        (start(&mut desk, false), crate::stack::Stack::with(&desk, " --set pool.size=0"));
    let deploy = format!("deploy --config dev/golem.toml {place}");
    desk.fails(&deploy, 1, "Railway: Problem processing request");
    assert!(desk.json(&deploy)["changed"] == true && desk.ok("logs golem").contains("on paper"));
}
