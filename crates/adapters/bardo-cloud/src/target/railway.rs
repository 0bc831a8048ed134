//! A project on the owner's own Railway account. Calls are limited by the hour, so each call here does much.

use std::cell::OnceCell;

use bardo_http::{ApiClient, Method};
use golem_core::{Secret, Untrusted};
use serde_json::{Value, json};

use super::{Bundle, DeployTarget, LOG_LINES, Occupant, Release};
use crate::CloudError;

const SERVICE: &str = "golem";
const MARK: &str = "BARDO_MARK";
const PARTS: &str = "id name deletedAt services { edges { node { id name } } } volumes { edges { node { id } } } \
    environments { edges { node { id serviceInstances { edges { node { latestDeployment { id status meta } } } } } } }";

pub(super) struct Project {
    pub(super) name: String,
    pub(super) workspace: Option<String>,
    /// The id and name of each workspace that the project may be in, once they have been asked for.
    pub(super) workspaces: OnceCell<Vec<Value>>,
    pub(super) image: String,
    pub(super) site: ApiClient,
    pub(super) token: Secret,
}

fn nodes(connection: &Value) -> impl Iterator<Item = &Value> {
    connection["edges"].as_array().into_iter().flatten().map(|edge| &edge["node"])
}

fn first<'a>(project: &'a Value, part: &str) -> &'a Value {
    &project[part]["edges"][0]["node"]
}

fn latest_deployment(project: &Value) -> &Value {
    &first(first(project, "environments"), "serviceInstances")["latestDeployment"]
}

/// Why Railway has not run a deployment. A plan's limits are among the errors in its configuration.
fn refusal(deployment: &Value) -> CloudError {
    let errors = deployment["meta"]["configErrors"].as_array().into_iter().flatten();
    let reasons =
        Vec::from_iter(errors.map(|error| error.as_str().map_or_else(|| error.to_string(), String::from)));
    CloudError::Failed(match reasons.join(" ") {
        reasons if reasons.is_empty() => format!(
            "Railway has not run it: its deployment is {}. Check that Railway can pull the image from a registry",
            deployment["status"]
        ),
        reasons => format!(
            "Railway has not run it: {} A Golem must never sleep, which takes the Hobby plan or better",
            Untrusted::cut(&reasons, 600)
        ),
    })
}

fn listed(workspaces: &[Value]) -> String {
    let name =
        |workspace: &Value| format!("`{}`", Untrusted::excerpt(workspace["name"].as_str().unwrap_or("")));
    Vec::from_iter(workspaces.iter().map(name)).join(", ")
}

impl Project {
    /// Calls one field with arguments of these names and types, and returns what it selects.
    fn call(
        &self,
        (kind, field): (&str, &str),
        arguments: &[(&str, &str, Value)],
        selection: &str,
    ) -> Result<Value, CloudError> {
        let list = |each: fn(&str, &str) -> String| {
            let items = Vec::from_iter(arguments.iter().map(|(name, kind, _)| each(name, kind)));
            if items.is_empty() { String::new() } else { format!("({})", items.join(", ")) }
        };
        let query = format!(
            "{kind} {} {{ {field}{} {selection} }}",
            list(|name, kind| format!("${name}: {kind}")),
            list(|name, _| format!("{name}: ${name}"))
        );
        let body = json!({ "query": query, "variables": Value::from_iter(arguments.iter().map(|(name, _, value)| (*name, value.clone()))) });
        let answer =
            self.site.send(self.site.json(Method::POST, "", &body).bearer_auth(self.token.expose()))?;
        let cause = match (answer.status, answer.json["errors"][0]["message"].as_str()) {
            (429, _) => format!(
                "its hourly limit is used up; run this again in {} seconds",
                answer.header("retry-after").unwrap_or("some")
            ),
            (_, Some(words)) => words.into(),
            (200, None) => return Ok(answer.json["data"][field].clone()),
            _ => answer.complaint(),
        };
        Err(CloudError::Failed(format!("Railway: {}", Untrusted::cut(&cause, 300))))
    }

    fn change(&self, field: &str, kind: &str, input: Value, selection: &str) -> Result<Value, CloudError> {
        self.call(("mutation", field), &[("input", kind, input)], selection)
    }

    /// The workspace that was named, or else all of the token's.
    fn workspaces(&self) -> Result<&[Value], CloudError> {
        if let Some(known) = self.workspaces.get() {
            return Ok(known);
        }
        let token = self.call(("query", "apiToken"), &[], "{ workspaces { id name } }")?;
        let all = token["workspaces"].as_array().cloned().unwrap_or_default();
        let is_wanted = |workspace: &&Value| {
            self.workspace
                .as_ref()
                .is_none_or(|wanted| workspace["id"] == *wanted || workspace["name"] == *wanted)
        };
        let wanted = Vec::from_iter(all.iter().filter(is_wanted).cloned());
        if wanted.is_empty() {
            return Err(CloudError::Misconfigured(format!(
                "the Railway token has no such workspace; it must be an account's or a workspace's, and --org one of its own: {}",
                listed(&all)
            )));
        }
        Ok(self.workspaces.get_or_init(|| wanted))
    }

    /// The workspace to make the project in. Railway has no default.
    fn only_workspace(&self) -> Result<&Value, CloudError> {
        match self.workspaces()? {
            [only] => Ok(&only["id"]),
            several => Err(CloudError::Misconfigured(format!(
                "give --org, with one of your Railway workspaces: {}",
                listed(several)
            ))),
        }
    }

    /// Names need not be unique, and a deleted project is listed for two more days.
    fn find(&self) -> Result<Option<Value>, CloudError> {
        let mut found = Vec::new();
        for workspace in self.workspaces()? {
            let projects = self.call(
                ("query", "projects"),
                &[("workspaceId", "String", workspace["id"].clone()), ("first", "Int", json!(500))],
                &format!("{{ edges {{ node {{ {PARTS} }} }} }}"),
            )?;
            found.extend(
                nodes(&projects)
                    .filter(|project| project["name"] == self.name && project["deletedAt"].is_null())
                    .cloned(),
            );
        }
        if found.len() > 1 {
            found.retain(|project| first(project, "services")["name"] == SERVICE);
            if found.len() != 1 {
                return Err(CloudError::Misconfigured(format!(
                    "several Railway projects are called {}; rename all but one",
                    self.name
                )));
            }
        }
        Ok(found.pop())
    }
}

impl DeployTarget for Project {
    fn inspect(&self) -> Result<Option<Occupant>, CloudError> {
        let Some(project) = self.find()?.filter(|project| !first(project, "services").is_null()) else {
            return Ok(None);
        };
        let ids = [
            ("projectId", &project),
            ("environmentId", first(&project, "environments")),
            ("serviceId", first(&project, "services")),
        ];
        let variables = self.call(
            ("query", "variables"),
            &ids.map(|(name, owner)| (name, "String!", owner["id"].clone())),
            "",
        )?;
        let label = variables[MARK]
            .as_str()
            .filter(|_| nodes(&project["services"]).count() == 1)
            .unwrap_or("")
            .into();
        Ok(Some(Occupant { is_running: latest_deployment(&project)["status"] == "SUCCESS", label }))
    }

    fn is_vacant(&self) -> Result<bool, CloudError> {
        // A workspace that is in doubt is reported here, before anything has been written.
        self.find()?.map_or_else(|| self.only_workspace().map(|_| true), |_| Ok(false))
    }

    fn deploy(&self, release: &Release) -> Result<(), CloudError> {
        let create = || {
            self.change(
                "projectCreate",
                "ProjectCreateInput!",
                json!({ "name": self.name, "workspaceId": self.only_workspace()? }),
                &format!("{{ {PARTS} }}"),
            )
        };
        let project = self.find()?.map_or_else(create, Ok)?;
        // With no source yet, a new service cannot start before it has its volume. Its label says only whose it is until
        // the deployment has been asked for.
        let unfinished = format!("{}.", release.label.split('.').next().unwrap_or(""));
        let create = || {
            self.change(
                "serviceCreate",
                "ServiceCreateInput!",
                json!({ "projectId": project["id"], "name": SERVICE, "variables": { MARK: unfinished } }),
                "{ id }",
            )
        };
        let service = nodes(&project["services"]).next().cloned().map_or_else(create, Ok)?;
        let place = json!({ "projectId": project["id"], "environmentId": first(&project, "environments")["id"], "serviceId": service["id"] });
        let with = |fields: &[(&str, Value)]| {
            let mut input = place.clone();
            fields.iter().for_each(|(name, value)| input[name] = value.clone());
            input
        };
        if first(&project, "volumes").is_null() {
            self.change(
                "volumeCreate",
                "VolumeCreateInput!",
                with(&[("mountPath", json!("/data"))]),
                "{ id }",
            )?;
        }
        let set = |variables: Value| {
            self.change(
                "variableCollectionUpsert",
                "VariableCollectionUpsertInput!",
                with(&[("variables", variables), ("skipDeploys", json!(true))]),
                "",
            )
        };
        let secrets = release.secrets.iter().map(|(name, value)| (name.as_str(), value.expose()));
        set(secrets.chain([(Bundle::VARIABLE, release.bundle.as_str()), (MARK, &unfinished)]).collect())?;
        let settings = json!({
            "source": { "image": self.image }, "startCommand": release.command().join(" "), "drainingSeconds": 90,
            "restartPolicyType": "ON_FAILURE", "restartPolicyMaxRetries": 10, "sleepApplication": false,
        });
        let ids = ["serviceId", "environmentId"].map(|name| (name, "String!", place[name].clone()));
        self.call(
            ("mutation", "serviceInstanceUpdate"),
            &[&ids[..], &[("input", "ServiceInstanceUpdateInput!", settings)]].concat(),
            "",
        )?;
        self.call(("mutation", "serviceInstanceDeployV2"), &ids, "")?;
        set(json!({ MARK: release.label })).map(drop)
    }

    fn logs(&self) -> Result<Vec<String>, CloudError> {
        let project = self.find()?.unwrap_or_default();
        let latest = latest_deployment(&project);
        if ["FAILED", "NEEDS_APPROVAL"].iter().any(|status| latest["status"] == *status) {
            return Err(refusal(latest));
        } else if latest.is_null() {
            return Ok(Vec::new());
        }
        let lines = self.call(
            ("query", "deploymentLogs"),
            &[("deploymentId", "String!", latest["id"].clone()), ("limit", "Int", json!(LOG_LINES))],
            "{ message }",
        )?;
        Ok(lines
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|line| line["message"].as_str())
            .map(String::from)
            .collect())
    }

    fn ask(&self, _: &[&str]) -> Result<String, CloudError> {
        Err(CloudError::Failed("Railway's API cannot run a command in a service; `bardo styx join` lets you reach the Golem through Styx".into()))
    }

    fn destroy(&self) -> Result<(), CloudError> {
        self.find()?
            .map(|project| {
                self.call(("mutation", "projectDelete"), &[("id", "String!", project["id"].clone())], "")
            })
            .transpose()
            .map(drop)
    }
}
