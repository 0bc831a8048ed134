//! A client of Bardo Compute. What a server says is shown only as untrusted text.

use std::cell::OnceCell;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Context;
use bardo_http::{Answer, ApiClient, Method, Request};
use golem_core::{Secret, Untrusted};
use golem_evm::LocalKey;
use serde_json::{Value, json};

use crate::commands::owner::OwnerArgs;
use crate::inputs::BadInput;
use crate::screen::typed;

/// How long a service may be out of reach while a Golem is waited for.
const OUTAGE: Duration = Duration::from_secs(90);
const LONGEST_EVENT: u64 = 1 << 20;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "For a Golem elsewhere")]
pub(crate) struct RemoteArgs {
    /// The Compute service
    #[arg(long, value_name = "URL", env = "BARDO_COMPUTE")]
    pub(crate) compute: Option<String>,
    /// The Styx relay
    #[arg(long, value_name = "URL", env = "BARDO_STYX")]
    pub(crate) styx: Option<String>,
    /// Your key or keystore, to sign in and pay with
    #[arg(long, value_name = "FILE", env = "BARDO_OWNER_KEY", hide_env_values = true)]
    owner_key: Option<PathBuf>,
}

impl RemoteArgs {
    pub(crate) fn owner(&self, yes: bool) -> OwnerArgs {
        OwnerArgs { owner_key: self.owner_key.clone(), yes }
    }

    pub(crate) fn connect(&self) -> anyhow::Result<Remote> {
        Remote::new(self.compute.as_deref(), self.owner(false).key()?)
    }

    /// The flags that a later command needs, where the environment does not give them.
    pub(crate) fn again(&self, remote: &Remote) -> String {
        let url = std::env::var("BARDO_COMPUTE")
            .ok()
            .filter(|url| Some(url) == self.compute.as_ref())
            .map_or(format!(" --compute {}", remote.site.url("").trim_end_matches('/')), |_| String::new());
        let key = self
            .owner_key
            .as_ref()
            .filter(|key| std::env::var_os("BARDO_OWNER_KEY").is_none_or(|known| known != key.as_os_str()));
        url + &key.map_or(String::new(), |key| format!(" --owner-key {}", typed(key)))
    }
}

/// A name goes into URLs and file names, so it must be only what a name can be.
pub(crate) fn name(text: &str) -> Result<String, String> {
    let is_name = text.strip_prefix("golem-").is_some_and(|rest| {
        (14..=40).contains(&rest.len())
            && rest.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    });
    is_name
        .then(|| text.into())
        .ok_or_else(|| "is not the name of a hosted Golem; `bardo list` shows yours. This takes no folder, and the name comes first".into())
}

/// A string or a number from a server, fit to print.
pub(crate) fn said(value: &Value) -> String {
    value.as_str().map_or_else(|| Untrusted::from(value.to_string()), Untrusted::new).to_string()
}

/// The same for text of several lines.
pub(crate) fn said_at_length(text: &str) -> String {
    text.lines().map(|line| Untrusted::new(line).to_string()).collect::<Vec<_>>().join("\n")
}

/// A refusal of what was asked is the user's to mend.
pub(crate) fn checked(answer: Answer) -> anyhow::Result<Value> {
    match (answer.status, said_at_length(&answer.complaint())) {
        (200..300, _) => Ok(answer.json),
        (status @ 400..429, complaint) if status != 408 => Err(BadInput(complaint).into()),
        (_, complaint) => Err(anyhow::anyhow!(complaint)),
    }
}

#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) site: ApiClient,
    key: Option<LocalKey>,
    token: OnceCell<Secret>,
}

impl Remote {
    pub(crate) fn new(url: Option<&str>, key: Option<LocalKey>) -> anyhow::Result<Self> {
        let url = url.ok_or_else(|| BadInput("name a Compute service with --compute URL or BARDO_COMPUTE; `bardo dev up` starts a local one".into()))?;
        Ok(Self {
            site: ApiClient::new(url).map_err(|error| BadInput(format!("--compute: {error}")))?,
            key,
            token: OnceCell::new(),
        })
    }

    pub(crate) fn key(&self) -> Result<&LocalKey, BadInput> {
        self.key.as_ref().ok_or_else(|| {
            BadInput("this needs your key: give --owner-key FILE or set BARDO_OWNER_KEY".into())
        })
    }

    pub(crate) fn send(&self, request: Request) -> anyhow::Result<Value> {
        let answer = self.site.send(request).context("cannot reach the service")?;
        let is_elsewhere = answer.status == 404
            && answer.json["message"]
                .as_str()
                .is_none_or(|words| words.starts_with("there is no such route"));
        anyhow::ensure!(
            !is_elsewhere,
            BadInput(format!(
                "{} is another kind of service, or an older one; check the URL",
                self.site.origin()
            ))
        );
        checked(answer)
    }

    fn sign_in(&self) -> anyhow::Result<Secret> {
        let (key, origin) = (self.key()?, self.site.origin());
        let challenge = self.send(self.site.json(
            Method::POST,
            "/v1/auth/challenge",
            &json!({ "address": key.address() }),
        ))?;
        // Anything else could be another site's challenge, passed on to sign in there.
        let opening = format!(
            "{} wants you to sign in with your Ethereum account:\n{}\n",
            origin.split("://").last().unwrap_or(""),
            key.address()
        );
        let message = challenge["message"].as_str().unwrap_or("");
        if !message.starts_with(&opening) {
            let named = Untrusted::excerpt(message.split(' ').next().unwrap_or(""));
            return Err(BadInput(format!("{origin} asks you to sign in to `{named}`, so nothing was signed; use the URL that its operator gives")).into());
        }
        let proof = json!({ "address": key.address(), "nonce": challenge["nonce"], "signature": key.sign_text(message) });
        Ok(said(&self.send(self.site.json(Method::POST, "/v1/auth/login", &proof))?["token"]).into())
    }

    pub(crate) fn sign_out(&mut self) {
        self.token.take();
    }

    /// A request from the owner, who is signed in the first time.
    pub(crate) fn as_owner(&self, request: Request) -> anyhow::Result<Request> {
        if self.token.get().is_none() {
            let token = self.sign_in()?;
            self.token.get_or_init(|| token);
        }
        Ok(request.bearer_auth(self.token.get().expect("it was just set").expose()))
    }

    pub(crate) fn get(&self, path: &str) -> anyhow::Result<Value> {
        self.send(self.as_owner(self.site.get(path))?)
    }

    pub(crate) fn tell(&self, method: Method, path: &str, body: &Value) -> anyhow::Result<Value> {
        self.send(self.as_owner(self.site.json(method, path, body))?)
    }

    /// Shows `look` a Golem's details after each of its events, until it has seen enough.
    pub(crate) fn follow(&self, name: &str, mut look: impl FnMut(&Value) -> bool) -> anyhow::Result<Value> {
        let (path, mut reached) = (format!("/v1/machines/{name}"), Instant::now());
        loop {
            let mut watch = || -> anyhow::Result<Option<Value>> {
                let mut events =
                    BufReader::new(self.site.open(self.as_owner(self.site.get(&format!("{path}/events")))?)?);
                loop {
                    let detail = self.get(&path)?;
                    reached = Instant::now();
                    if look(&detail) {
                        return Ok(Some(detail));
                    }
                    // All that has arrived is older than the next look.
                    let arrived = (&mut events).take(LONGEST_EVENT).fill_buf()?.len();
                    if arrived == 0 {
                        return Ok(None);
                    }
                    events.consume(arrived);
                }
            };
            match watch() {
                Ok(Some(detail)) => return Ok(detail),
                Err(error) if error.is::<BadInput>() || reached.elapsed() > OUTAGE => return Err(error),
                _ => sleep(Duration::from_millis(500)),
            }
        }
    }
}
