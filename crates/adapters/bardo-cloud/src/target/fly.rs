//! An app on the owner's own Fly account.

use bardo_http::{ApiClient, Method};
use golem_core::{Secret, Untrusted};
use serde_json::{Value, json};

use super::{Bundle, DeployTarget, Occupant, Release};
use crate::fly::{Api, NAME};
use crate::{Blueprint, CloudError, checked};

const MARK: &str = "bardo_mark";

pub(super) struct FlyApp {
    /// Its id is the app's name.
    blueprint: Blueprint,
    org: String,
    image: String,
    machines: Api,
    logs: Api,
}

impl FlyApp {
    pub(super) fn new(
        (app, org, region, image): (String, String, String, String),
        apis: &[String; 2],
        token: Secret,
    ) -> Result<Self, CloudError> {
        let api = |url| ApiClient::new(url).map(|site| Api { site, token: token.clone() });
        Ok(Self {
            blueprint: Blueprint::new(&app, &region, (1, 512)),
            org,
            image,
            machines: api(&apis[0])?,
            logs: api(&apis[1])?,
        })
    }

    fn path(&self, rest: &str) -> String {
        format!("/apps/{}{rest}", self.blueprint.id)
    }

    /// Its path, and what Fly says of it.
    fn machine(&self) -> Result<Option<(String, Value)>, CloudError> {
        let path = |machine: Value| {
            Ok((self.path(&format!("/machines/{}", checked(machine["id"].as_str().unwrap_or(""))?)), machine))
        };
        self.machines.only(&self.path("/machines"))?.map(path).transpose()
    }
}

impl DeployTarget for FlyApp {
    fn inspect(&self) -> Result<Option<Occupant>, CloudError> {
        let occupant = |(_, machine): (_, Value)| Occupant {
            is_running: machine["state"] == "started",
            label: machine["config"]["metadata"][MARK].as_str().unwrap_or("").into(),
        };
        match self.machine() {
            Ok(machine) => Ok(machine.map(occupant)),
            // If the app is another customer's, that is the better reason to give.
            Err(error) => self.machines.has_app(&self.blueprint.id).and(Err(error)),
        }
    }

    fn is_vacant(&self) -> Result<bool, CloudError> {
        Ok(!self.machines.has_app(&self.blueprint.id)?)
    }

    fn deploy(&self, release: &Release) -> Result<(), CloudError> {
        let mut config = self.machines.prepare(&self.blueprint.id, &self.org, &self.blueprint)?;
        (config["image"], config["init"]) = (json!(self.image), json!({ "exec": release.command() }));
        (config["env"], config["metadata"]) = (
            json!({ Bundle::VARIABLE: release.bundle, "BARDO_LINGER": "true" }),
            json!({ MARK: release.label }),
        );
        let mut body = json!({ "config": config });
        if !release.secrets.is_empty() {
            let values = Value::from_iter(release.secrets.iter().map(|(name, value)| (name, value.expose())));
            let stored = self
                .machines
                .call(Method::POST, &self.path("/secrets"), Some(json!({ "values": values })))?
                .unwrap_or_default();
            body["min_secrets_version"] = stored["version"].as_u64().unwrap_or(0).into();
        }
        let path = self.machine()?.map(|(path, _)| path).unwrap_or_else(|| {
            (body["name"], body["region"]) = (json!(NAME), json!(self.blueprint.region));
            self.path("/machines")
        });
        self.machines.call(Method::POST, &path, Some(body)).map(drop)
    }

    fn logs(&self) -> Result<Vec<String>, CloudError> {
        let page = self.logs.call(Method::GET, &self.path("/logs"), None)?.unwrap_or_default();
        Ok(page["data"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|line| line["attributes"]["message"].as_str())
            .map(String::from)
            .collect())
    }

    fn ask(&self, words: &[&str]) -> Result<String, CloudError> {
        let (path, _) = self.machine()?.ok_or_else(|| CloudError::Failed("the app has no machine".into()))?;
        let command = [&["golem", "--data-dir", "/data/golem", "--ask"], words].concat();
        let body = json!({ "command": command, "timeout": 40 });
        let done = self.machines.call(Method::POST, &format!("{path}/exec"), Some(body))?.unwrap_or_default();
        match done["exit_code"].as_i64().unwrap_or(0) {
            0 => Ok(done["stdout"].as_str().unwrap_or("").into()),
            _ => Err(CloudError::Failed(
                Untrusted::cut(done["stderr"].as_str().unwrap_or("").trim(), 600).to_string(),
            )),
        }
    }

    fn destroy(&self) -> Result<(), CloudError> {
        self.machines.call(Method::DELETE, &self.path(""), None).map(drop)
    }
}
