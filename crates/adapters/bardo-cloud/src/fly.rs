//! Fly Machines. Each machine has an app, a private network and a volume of its own.

use std::thread::sleep;
use std::time::Duration;

use bardo_http::{Answer, Method, Site};
use golem_core::{Secret, Untrusted};
use serde_json::{Value, json};

use crate::{Blueprint, CONTROL_VARIABLE, CloudError, Issuer, Provider, checked};

/// The waits, in milliseconds, after a rate limit. Fly allows one call a second to each action.
const BACKOFF: [u64; 4] = [300, 1_000, 2_000, 4_000];
/// The name of the one volume and the one machine in an app.
const NAME: &str = "golem";
const RESTARTS: u32 = 10;

/// An account on Fly, and what to run there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FlySettings {
    /// The Machines API.
    pub api: String,
    /// Where machines' tokens come from, less the organisation's name.
    pub oidc: String,
    /// The organisation.
    pub org: String,
    /// What the names of its apps begin with.
    pub prefix: String,
    /// An x86-64 image with `golem` on its path.
    pub image: String,
}

impl Default for FlySettings {
    fn default() -> Self {
        Self {
            api: "https://api.machines.dev/v1".into(),
            oidc: "https://oidc.fly.io".into(),
            org: String::new(),
            prefix: "bardo".into(),
            image: String::new(),
        }
    }
}

/// The production provider.
pub struct Fly {
    site: Site,
    settings: FlySettings,
    token: Secret,
    control: String,
    issuer: Issuer,
}

fn refusal(answer: &Answer) -> CloudError {
    let words = format!("Fly: {}", Untrusted::excerpt(&answer.complaint()));
    let says = |word: &str| format!("{} {}", answer.complaint(), answer.json["status"]).contains(word);
    match answer.status == 412 || says("capacity") || says("insufficient") {
        true => CloudError::Capacity(words),
        false => CloudError::Failed(words),
    }
}

impl Fly {
    /// `control` is where machines find the control plane, and the audience of their tokens.
    pub fn new(settings: FlySettings, token: Secret, control: &[String]) -> Result<Self, CloudError> {
        checked(&settings.org).and(checked(&settings.prefix)).map_err(|_| {
            CloudError::Failed("fly.org and fly.prefix take lower-case letters, digits and hyphens".into())
        })?;
        let control = control.join(",");
        let issuer =
            Issuer::open_id(&format!("{}/{}", settings.oidc.trim_end_matches('/'), settings.org), &control);
        Ok(Self { site: Site::new(&settings.api)?, settings, token, control, issuer })
    }

    fn app(&self, id: &str) -> Result<String, CloudError> {
        Ok(format!("{}-{}", self.settings.prefix, checked(id)?))
    }

    fn id(&self, app: &Value) -> Option<String> {
        Some(app.as_str()?.strip_prefix(&self.settings.prefix)?.strip_prefix('-')?.into())
    }

    /// `None` if there is no such thing. Fly has no idempotency keys, so a call that makes something is repeated
    /// only after a rate limit, which says that nothing was made.
    fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Option<Value>, CloudError> {
        let mut waits = BACKOFF.into_iter();
        loop {
            let request = body.as_ref().map_or_else(
                || self.site.request(method.clone(), path),
                |body| self.site.json(method.clone(), path, body),
            );
            let answer = self.site.send(request.bearer_auth(self.token.expose()))?;
            let is_passing = answer.status == 429 || (body.is_none() && [502, 503].contains(&answer.status));
            match waits.next().filter(|_| is_passing) {
                Some(wait) => sleep(Duration::from_millis(wait)),
                None if answer.is_ok() => return Ok(Some(answer.json)),
                None if answer.status == 404 && body.is_none() => return Ok(None),
                None => return Err(refusal(&answer)),
            }
        }
    }

    /// The app's one volume or machine, leaving out any that is being destroyed.
    fn only(&self, path: &str) -> Result<Option<Value>, CloudError> {
        let Some(list) = self.call(Method::GET, path, None)? else { return Ok(None) };
        let list =
            list.as_array().ok_or_else(|| CloudError::Failed("Fly's answer has the wrong form".into()))?;
        Ok(list
            .iter()
            .find(|item| !item["state"].as_str().is_some_and(|state| state.contains("destroy")))
            .cloned())
    }

    fn create(&self, app: &str, blueprint: &Blueprint) -> Result<(), CloudError> {
        if self.call(Method::GET, &format!("/apps/{app}"), None)?.is_none() {
            // Fly's guide and its schema name this field differently.
            self.call(
                Method::POST,
                "/apps",
                Some(json!({ "name": app, "app_name": app, "org_slug": self.settings.org, "network": app })),
            )?;
        }
        let (volumes, guest) = (
            format!("/apps/{app}/volumes"),
            json!({ "cpu_kind": "shared", "cpus": blueprint.cpus, "memory_mb": blueprint.memory_mb }),
        );
        let wanted = json!({ "name": NAME, "region": blueprint.region, "size_gb": 1, "encrypted": true, "compute": guest });
        let volume = match self.only(&volumes)? {
            Some(volume) => volume,
            None => self.call(Method::POST, &volumes, Some(wanted))?.unwrap_or_default(),
        };
        let config = json!({
            "image": self.settings.image,
            "init": { "exec": ["golem", "--machine", "--data-dir", "/data"] },
            "env": { CONTROL_VARIABLE: self.control },
            "guest": guest,
            "mounts": [{ "volume": volume["id"], "path": "/data" }],
            "restart": { "policy": "on-failure", "max_retries": RESTARTS },
            "stop_config": { "signal": "SIGTERM", "timeout": "30s" },
        });
        self.call(
            Method::POST,
            &format!("/apps/{app}/machines"),
            Some(json!({ "name": NAME, "region": blueprint.region, "config": config })),
        )
        .map(drop)
    }
}

impl Provider for Fly {
    fn launch(&self, blueprint: &Blueprint) -> Result<(), CloudError> {
        if self.revive(&blueprint.id)? { Ok(()) } else { self.create(&self.app(&blueprint.id)?, blueprint) }
    }

    fn revive(&self, id: &str) -> Result<bool, CloudError> {
        let machines = format!("/apps/{}/machines", self.app(id)?);
        let Some(machine) = self.only(&machines)? else { return Ok(false) };
        if machine["state"].as_str().is_some_and(|state| ["stopped", "suspended", "failed"].contains(&state))
        {
            self.call(
                Method::POST,
                &format!("{machines}/{}/start", checked(machine["id"].as_str().unwrap_or(""))?),
                None,
            )?;
        }
        Ok(true)
    }

    fn destroy(&self, id: &str) -> Result<(), CloudError> {
        self.call(Method::DELETE, &format!("/apps/{}", self.app(id)?), None).map(drop)
    }

    fn list(&self) -> Result<Vec<String>, CloudError> {
        let answer = self
            .call(Method::GET, &format!("/apps?org_slug={}", self.settings.org), None)?
            .unwrap_or_default();
        let apps = answer["apps"]
            .as_array()
            .ok_or_else(|| CloudError::Failed("Fly lists no apps for that organisation".into()))?;
        Ok(apps.iter().filter_map(|app| self.id(&app["name"])).collect())
    }

    fn identify(&self, token: &str) -> Result<Option<String>, CloudError> {
        Ok(self.issuer.claims(token)?.and_then(|claims| self.id(&claims["app_name"])))
    }
}
