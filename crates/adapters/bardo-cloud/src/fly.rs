//! Fly Machines. Each machine has an app, a private network and a volume of its own.

use std::thread::sleep;
use std::time::Duration;

use bardo_http::{Answer, ApiClient, Method};
use golem_core::{Secret, Untrusted};
use serde_json::{Value, json};

use crate::{Blueprint, CONTROL_VARIABLE, CloudError, Issuer, Provider, checked};

/// The waits, in milliseconds, after a rate limit. Fly allows one call a second to each action.
const BACKOFF: [u64; 4] = [300, 1_000, 2_000, 4_000];
/// The name of the one volume and the one machine in an app.
pub(crate) const NAME: &str = "golem";
/// The waits, in milliseconds, for a new app to be known to all of Fly.
const APP_WAITS: [u64; 7] = [0, 250, 1_000, 2_000, 4_000, 8_000, 15_000];
const RESTARTS: u32 = 10;

/// An account on Fly, and what to run there.
#[derive(Clone, Debug)]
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
            image: crate::RELEASE_IMAGE.unwrap_or("").into(),
        }
    }
}

/// One of Fly's APIs, and a token for it.
pub(crate) struct Api {
    pub(crate) site: ApiClient,
    pub(crate) token: Secret,
}

/// The production provider.
pub struct Fly {
    api: Api,
    settings: FlySettings,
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
            CloudError::Misconfigured(
                "fly.org and fly.prefix take lower-case letters, digits and hyphens".into(),
            )
        })?;
        if settings.org == "personal" {
            return Err(CloudError::Misconfigured(
                "fly.org must be the organisation's own slug, since machines' tokens never say `personal`. \
                 It is in the URL of the Apps page on Fly's dashboard"
                    .into(),
            ));
        }
        let control = control.join(",");
        let issuer =
            Issuer::open_id(&format!("{}/{}", settings.oidc.trim_end_matches('/'), settings.org), &control);
        Ok(Self { api: Api { site: ApiClient::new(&settings.api)?, token }, settings, control, issuer })
    }

    /// Tries the token, and the issuer by whose keys its machines sign in.
    pub fn check(&self) -> Result<(), CloudError> {
        let explained = |error, what: &str| match error {
            CloudError::Misconfigured(cause) => CloudError::Misconfigured(format!("{cause}. Check {what}")),
            error => CloudError::Failed(format!("{error}. Check {what}")),
        };
        self.issuer
            .check()
            .map_err(|error| explained(error, "fly.org and fly.oidc, or no machine can sign in"))?;
        let apps = format!("/apps?org_slug={}", self.settings.org);
        match self.api.send(Method::GET, &apps, None).map_err(|error| explained(error, "fly.api"))? {
            answer if answer.is_ok() => Ok(()),
            answer if [401, 403, 404].contains(&answer.status) => {
                Err(CloudError::Misconfigured(format!("{}. Check fly.token and fly.org", refusal(&answer))))
            }
            answer => Err(refusal(&answer)),
        }
    }

    fn app(&self, id: &str) -> Result<String, CloudError> {
        Ok(format!("{}-{}", self.settings.prefix, checked(id)?))
    }

    fn id(&self, app: &Value) -> Option<String> {
        Some(app.as_str()?.strip_prefix(&self.settings.prefix)?.strip_prefix('-')?.into())
    }

    fn create(&self, app: &str, blueprint: &Blueprint) -> Result<(), CloudError> {
        let mut config = self.api.prepare(app, &self.settings.org, blueprint)?;
        (config["image"], config["env"]) =
            (json!(self.settings.image), json!({ CONTROL_VARIABLE: self.control }));
        config["init"] = json!({ "exec": ["golem", "--machine", "--data-dir", "/data"] });
        let machine = json!({ "name": NAME, "region": blueprint.region, "config": config });
        self.api.call(Method::POST, &format!("/apps/{app}/machines"), Some(machine)).map(drop)
    }
}

impl Api {
    /// Fly has no idempotency keys, so a call that makes something is repeated only after a rate limit, which says that
    /// nothing was made.
    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer, CloudError> {
        // The tokens that `fly tokens create` prints bring their own scheme.
        let (token, mut waits) = (self.token.expose(), BACKOFF.into_iter());
        let authorization =
            if token.starts_with("FlyV1 ") { token.into() } else { format!("Bearer {token}") };
        loop {
            let request = body.map_or_else(
                || self.site.request(method.clone(), path),
                |body| self.site.json(method.clone(), path, body),
            );
            let answer = self.site.send(request.header("authorization", &authorization))?;
            let is_passing = answer.status == 429 || (body.is_none() && [502, 503].contains(&answer.status));
            match waits.next().filter(|_| is_passing) {
                Some(wait) => sleep(Duration::from_millis(wait)),
                None => return Ok(answer),
            }
        }
    }

    /// `None` if there is no such thing.
    pub(crate) fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Option<Value>, CloudError> {
        match self.send(method, path, body.as_ref())? {
            answer if answer.is_ok() => Ok(Some(answer.json)),
            answer if answer.status == 404 && body.is_none() => Ok(None),
            answer => Err(refusal(&answer)),
        }
    }

    /// Whether this account has the app. Names are shared by all of Fly's customers, and another's is forbidden.
    pub(crate) fn has_app(&self, app: &str) -> Result<bool, CloudError> {
        match self.send(Method::GET, &format!("/apps/{app}"), None)? {
            answer if answer.is_ok() => Ok(true),
            answer if answer.status == 404 => Ok(false),
            answer if answer.status == 403 => Err(CloudError::Misconfigured(format!(
                "the name `{app}` is taken on Fly, by an organisation that this token cannot use; choose another --name"
            ))),
            answer => Err(refusal(&answer)),
        }
    }

    fn create_app(&self, app: &str, org: &str) -> Result<(), CloudError> {
        // Fly's guide and its schema name this field differently.
        let wanted = json!({ "name": app, "app_name": app, "org_slug": org, "network": app });
        self.call(Method::POST, "/apps?wait=true", Some(wanted))?;
        for wait in APP_WAITS {
            sleep(Duration::from_millis(wait));
            // Until the app and the token's right to it have spread, Fly answers 404 or 401.
            if ![401, 404].contains(&self.send(Method::GET, &format!("/apps/{app}"), None)?.status) {
                return Ok(());
            }
        }
        Err(CloudError::Failed(format!("Fly has made the app {app}, and does not show it yet")))
    }

    /// The app's one volume or machine, leaving out any that is being destroyed.
    pub(crate) fn only(&self, path: &str) -> Result<Option<Value>, CloudError> {
        let Some(list) = self.call(Method::GET, path, None)? else { return Ok(None) };
        let list =
            list.as_array().ok_or_else(|| CloudError::Failed("Fly's answer has the wrong form".into()))?;
        Ok(list
            .iter()
            .find(|item| !item["state"].as_str().is_some_and(|state| state.contains("destroy")))
            .cloned())
    }

    /// Makes an app and its volume unless they are there, and returns the part of a machine's configuration that follows.
    pub(crate) fn prepare(&self, app: &str, org: &str, blueprint: &Blueprint) -> Result<Value, CloudError> {
        if !self.has_app(app)? {
            self.create_app(app, org)?;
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
        Ok(json!({
            "guest": guest,
            "mounts": [{ "volume": volume["id"], "path": "/data" }],
            "restart": { "policy": "on-failure", "max_retries": RESTARTS },
            "stop_config": { "signal": "SIGTERM", "timeout": "30s" },
        }))
    }
}

impl Provider for Fly {
    fn launch(&self, blueprint: &Blueprint) -> Result<(), CloudError> {
        if self.revive(&blueprint.id)? { Ok(()) } else { self.create(&self.app(&blueprint.id)?, blueprint) }
    }

    fn revive(&self, id: &str) -> Result<bool, CloudError> {
        let machines = format!("/apps/{}/machines", self.app(id)?);
        let Some(machine) = self.api.only(&machines)? else { return Ok(false) };
        if machine["state"].as_str().is_some_and(|state| ["stopped", "suspended", "failed"].contains(&state))
        {
            self.api.call(
                Method::POST,
                &format!("{machines}/{}/start", checked(machine["id"].as_str().unwrap_or(""))?),
                None,
            )?;
        }
        Ok(true)
    }

    fn destroy(&self, id: &str) -> Result<(), CloudError> {
        self.api.call(Method::DELETE, &format!("/apps/{}", self.app(id)?), None).map(drop)
    }

    fn list(&self) -> Result<Vec<String>, CloudError> {
        let answer = self
            .api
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
