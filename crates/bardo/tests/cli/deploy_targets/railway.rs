//! A stand-in for Railway's GraphQL API. It fails the first volume that it is asked for. Its account has two
//! workspaces, of which one is on the Free plan, and it still lists a deleted project with the name that is wanted.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::guest::{Guest, StandIn, pairs};
use super::keeps_the_contract;
use crate::{Desk, text};

const MUST_SLEEP: &str = "Free plan deployments must be serverless.";

#[derive(Default)]
struct Project {
    name: Value,
    workspace: Value,
    is_refused: bool,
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
        let deployment = match self.is_refused {
            true => Some(json!({ "id": "d", "status": "FAILED", "meta": { "configErrors": [MUST_SLEEP] } })),
            false => status.map(|status| json!({ "id": "d", "status": status, "meta": {} })),
        };
        let instances = list(self.has_service.then(|| json!({ "latestDeployment": deployment })));
        json!({
            "id": "p", "name": self.name, "deletedAt": null,
            "environments": list(Some(json!({ "id": "e", "serviceInstances": instances }))),
            "services": list(self.has_service.then(|| json!({ "id": "s", "name": "golem" }))),
            "volumes": list(self.has_volume.then(|| json!({ "id": "v" }))),
        })
    }
}

struct Railway {
    volume: PathBuf,
    project: Option<Project>,
    has_failed: bool,
}

impl Railway {
    fn answer(&mut self, field: &str, variables: &Value) -> Result<Value, &'static str> {
        let input = &variables["input"];
        Ok(match (field, &mut self.project) {
            ("apiToken", _) => {
                json!({ "workspaces": [{ "id": "w1", "name": "paid" }, { "id": "w2", "name": "free" }] })
            }
            ("projects", project) => {
                let deleted = ["mine", "golem"]
                    .map(|name| json!({ "id": "old", "name": name, "deletedAt": "2026-01-01T00:00:00Z" }));
                let own = project
                    .as_mut()
                    .filter(|project| project.workspace == variables["workspaceId"])
                    .map(Project::show);
                json!({ "edges": Value::from_iter(deleted.into_iter().chain(own).map(|node| json!({ "node": node }))) })
            }
            ("projectCreate", _) if input["workspaceId"].is_null() => {
                return Err("You must specify a workspaceId to create a project");
            }
            ("projectCreate", None) => {
                let (name, workspace) = (input["name"].clone(), input["workspaceId"].clone());
                self.project.insert(Project { name, workspace, ..Project::default() }).show()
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
            ("serviceInstanceDeployV2", Some(project)) if project.workspace == "w2" => {
                project.is_refused = project.instance["sleepApplication"] == false;
                "d".into()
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
            let query = text(&body["query"]);
            assert!(
                !query.contains("deployments(") && !query.contains("()"),
                "that is deprecated, or is not GraphQL: {query}"
            );
            let field = query.split("{ ").nth(1).unwrap().split(['(', ' ']).next().unwrap().to_owned();
            let answer = match railway.answer(&field, &body["variables"]) {
                Ok(value) => json!({ "data": { field: value } }),
                Err(message) => json!({ "errors": [{ "message": message }], "data": null }),
            };
            request.respond(tiny_http::Response::from_string(answer.to_string())).unwrap();
        });
        (format!("--provider railway --image golem:1 --api http://{}/graphql/v2", server.address()), server)
    };
    let mut desk = Desk::new();
    let (place, _server) = start(&mut desk, true);
    keeps_the_contract(&desk, &format!("{place} --org w1"), "volume", "--image golem:2");

    let mut desk = Desk::new();
    let ((place, _server), _stack) =
        (start(&mut desk, false), crate::stack::Stack::with(&desk, " --set pool.size=0"));
    let deploy = format!("deploy --config dev/golem.toml {place}");
    desk.fails(&deploy, 2, "give --org, with one of your Railway workspaces: `paid`, `free`");
    desk.fails(&format!("{deploy} --org third"), 2, "no such workspace");
    let paid = format!("{deploy} --org paid");
    desk.fails(&paid, 1, "Railway: Problem processing request");
    assert!(desk.json(&paid)["changed"] == true && desk.ok("logs golem").contains("on paper"));
    desk.ok("destroy golem --yes");
    desk.fails(&format!("{deploy} --org free --dir second"), 1, MUST_SLEEP);
}
