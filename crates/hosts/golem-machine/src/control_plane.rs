//! The way to the control plane, and the token that the machine is known by there.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bardo_cloud::{CONTROL_VARIABLE, TOKEN_FILE};
use bardo_http::{Answer, ApiClient, Method, Request, Response};
use golem_core::Secret;
use golem_evm::LocalKey;
use golem_runtime::Error;
use serde_json::json;

use crate::support::failed;

const FLY_SOCKET: &str = "/.fly/api";
/// Fly's tokens last ten minutes.
const TOKEN_LIFE: Duration = Duration::from_secs(240);

enum MachineToken {
    Local(Secret),
    Fly { socket: ApiClient, audience: String, last: Mutex<Option<(Instant, Secret)>> },
}

pub(crate) struct ControlPlane {
    sites: Vec<ApiClient>,
    /// Which of them answered last.
    current: AtomicUsize,
    token: MachineToken,
}

impl ControlPlane {
    pub(crate) fn new(folder: &Path) -> Result<Self, Error> {
        let urls = std::env::var(CONTROL_VARIABLE).map_err(|_| {
            Error::Input(format!("--machine is for Bardo Compute, which sets {CONTROL_VARIABLE}"))
        })?;
        let sites = urls
            .split(',')
            .map(ApiClient::new)
            .collect::<Result<_, _>>()
            .map_err(|error| Error::Input(format!("{CONTROL_VARIABLE}: {error}")))?;
        let token = match folder.join(TOKEN_FILE) {
            path if path.exists() => MachineToken::Local(LocalKey::read_secret(&path)?),
            _ => {
                let socket = std::env::var("BARDO_FLY_SOCKET").unwrap_or_else(|_| FLY_SOCKET.into());
                MachineToken::Fly {
                    socket: ApiClient::on_socket(socket.as_ref()).map_err(failed)?,
                    audience: urls,
                    last: Mutex::default(),
                }
            }
        };
        Ok(Self { sites, current: 0.into(), token })
    }

    fn token(&self) -> Result<Secret, Error> {
        let (socket, audience, mut last) = match &self.token {
            MachineToken::Local(token) => return Ok(token.clone()),
            MachineToken::Fly { socket, audience, last } => {
                (socket, audience, last.lock().expect("no thread has panicked"))
            }
        };
        if let Some((_, token)) = last.as_ref().filter(|(when, _)| when.elapsed() < TOKEN_LIFE) {
            return Ok(token.clone());
        }
        let response = socket
            .open(socket.json(Method::POST, "/v1/tokens/oidc", &json!({ "aud": audience })))
            .map_err(failed)?;
        let token = response
            .error_for_status()
            .and_then(Response::text)
            .map_err(|_| failed("Fly gives this machine no token"))?;
        Ok(last.insert((Instant::now(), token.trim().to_owned().into())).1.clone())
    }

    /// Sends a request to the instance that answered last. If that fails, the next request goes to another.
    pub(crate) fn open(&self, request: impl FnOnce(&ApiClient) -> Request) -> Result<Response, Error> {
        let at = self.current.load(Relaxed);
        let site = &self.sites[at];
        let response = site.open(request(site).bearer_auth(self.token()?.expose()));
        if !response.as_ref().is_ok_and(|response| response.status().as_u16() < 500) {
            self.current.store((at + 1) % self.sites.len(), Relaxed);
        }
        response.map_err(failed)
    }

    /// A WebSocket to each instance in turn.
    pub(crate) fn tunnel(&self, turn: usize, path: &str) -> Result<bardo_ssh::Tunnel, Error> {
        let site = &self.sites[(self.current.load(Relaxed) + turn) % self.sites.len()];
        bardo_ssh::Tunnel::open(&site.url(path), &self.token()?).map_err(failed)
    }

    /// Opens a request that must succeed.
    pub(crate) fn fetch(&self, request: impl FnOnce(&ApiClient) -> Request) -> Result<Response, Error> {
        match self.open(request)? {
            response if response.status().is_success() => Ok(response),
            response => Err(failed(Answer::read(response).map_err(failed)?.complaint())),
        }
    }

    pub(crate) fn ask(&self, request: impl FnOnce(&ApiClient) -> Request) -> Result<Answer, Error> {
        Answer::read(self.fetch(request)?).map_err(failed)
    }
}
