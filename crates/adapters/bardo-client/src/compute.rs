//! An owner's client of Bardo Compute.

use std::io::{BufRead, BufReader, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bardo_compute_api::{
    ChallengeRequest, CommandReply, CommandRequest, EndpointRequest, ExtensionReply, ExtensionRequest,
    GolemDetail, GolemPage, GrantUpload, HostedStatus, HostedSummary, ListedGolem, LogLine, LoginChallenge,
    LoginRequest, LoginToken, MarkdownDocument, OwnAlerts, OwnModel, Pricing, PurchaseReply, PurchaseRequest,
    RevisedGolem, SceneReply, SshCertificate, SshCertificateRequest, SshTicket, StrategyEdit,
    parse_hosted_name,
};
use bardo_http::{Method, Request};
use golem_context::Steer;
use golem_core::format::count;
use golem_core::{Secret, Untrusted};
use golem_evm::{LocalKey, OwnerSigner};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use styx_protocol::Pass;

use crate::connection::{ServiceConnection, parse};
use crate::error::ClientError;
use crate::payment::{PaidRequest, Payer};

/// How long a service may be out of reach while a Golem is waited for.
const LONGEST_OUTAGE: Duration = Duration::from_secs(90);
const PAYMENT_FATE: &str = "/v1/payment/status";

/// As much of a Golem as the caller may see.
#[derive(Serialize)]
#[serde(untagged)]
pub enum VisibleGolem {
    /// The caller owns it.
    Owned(Box<GolemDetail>),
    /// The caller has no key, or is not its owner.
    Public(HostedSummary),
}

/// A client of one Compute service. It signs in the first time that a route needs the owner.
pub struct ComputeClient {
    connection: ServiceConnection,
    token: Mutex<Option<Secret>>,
}

fn route(name: &str, rest: &str) -> String {
    format!("/v1/machines/{name}{rest}")
}

impl ComputeClient {
    /// Nothing is sent yet.
    pub fn new(url: Option<&str>, signer: Option<OwnerSigner>) -> Result<Self, ClientError> {
        let missing =
            "name a Compute service with --compute URL or BARDO_COMPUTE; `bardo dev up` starts a local one";
        let url = url.ok_or_else(|| ClientError::Input(missing.into()))?;
        Ok(Self { connection: ServiceConnection::new("--compute", url, signer)?, token: Mutex::default() })
    }

    /// The service's URL.
    pub fn url(&self) -> String {
        self.connection.site.url("")
    }

    /// The owner's key.
    pub fn key(&self) -> Result<&LocalKey, ClientError> {
        self.connection.key()
    }

    /// The owner's key or wallet.
    pub fn signer(&self) -> Result<&OwnerSigner, ClientError> {
        self.connection.signer()
    }

    /// Prices, and what is on offer.
    pub fn pricing(&self) -> Result<Pricing, ClientError> {
        self.connection.send(self.connection.site.get("/v1/pricing"))
    }

    /// Buys a Golem, once the payer has seen `facts` and the price. Returns its name.
    pub fn buy(
        &self,
        purchase: &PurchaseRequest,
        payer: Payer<'_>,
        facts: Vec<(&str, String)>,
    ) -> Result<String, ClientError> {
        // Signing in comes first, so that nobody pays a service that they then cannot use.
        self.token()?;
        let mut request = PaidRequest::new(&self.connection, "/v1/machines", purchase);
        request.fate_path = Some(PAYMENT_FATE);
        request.is_pending = |answer| {
            PurchaseReply::deserialize(&answer.json).is_ok_and(|reply| reply.status == HostedStatus::Paying)
        };
        let reply: PurchaseReply = request.pay(payer, "Deploying a Golem", facts)?;
        parse_hosted_name(&reply.name)
            .map_err(|complaint| ClientError::Failed(format!("what the service calls the Golem {complaint}")))
    }

    /// Buys more time for anyone's Golem, once the payer has seen `facts` and the price.
    pub fn extend(
        &self,
        name: &str,
        hours: u64,
        payer: Payer<'_>,
        facts: Vec<(&str, String)>,
    ) -> Result<ExtensionReply, ClientError> {
        let path = route(name, "/extend");
        let mut request = PaidRequest::new(&self.connection, &path, &ExtensionRequest { hours });
        request.fate_path = Some(PAYMENT_FATE);
        request.is_pending = |answer| answer.status == 202;
        request.pay(
            payer,
            &format!("Extending {name}"),
            [vec![("Time", count(hours, "hour"))], facts].concat(),
        )
    }

    /// The owner's first 200 Golems by name, or the 200 after one.
    pub fn page(&self, after: &str) -> Result<GolemPage, ClientError> {
        self.call(Method::GET, &format!("/v1/machines?after={after}"))
    }

    /// All of the owner's Golems, living and ended.
    pub fn golems(&self) -> Result<Vec<ListedGolem>, ClientError> {
        let mut golems = Vec::new();
        let mut after = String::new();
        loop {
            let page = self.page(&after)?;
            golems.extend(page.golems);
            match page.next.and_then(|next| parse_hosted_name(&next).ok()) {
                Some(next) if next != after => after = next,
                _ => return Ok(golems),
            }
        }
    }

    /// What anyone may know of a Golem.
    pub fn summary(&self, name: &str) -> Result<HostedSummary, ClientError> {
        self.connection.send(self.connection.site.get(&route(name, "/status")))
    }

    /// What its owner may know of a Golem.
    pub fn detail(&self, name: &str) -> Result<GolemDetail, ClientError> {
        self.call(Method::GET, &route(name, ""))
    }

    /// A Golem's detail if the caller owns it, and otherwise its summary.
    pub fn visible(&self, name: &str) -> Result<VisibleGolem, ClientError> {
        if self.signer().is_ok() {
            let answer = self.connection.exchange(self.as_owner(Method::GET, &route(name, ""))?)?;
            if answer.status != 403 {
                return parse(answer).map(VisibleGolem::Owned);
            }
        }
        self.summary(name).map(VisibleGolem::Public)
    }

    /// Reads a Golem's detail after each of its events, until `is_done` accepts one. It rides out a short outage.
    pub fn wait_for(
        &self,
        name: &str,
        mut is_done: impl FnMut(&GolemDetail) -> bool,
    ) -> Result<GolemDetail, ClientError> {
        let mut last_reached = Instant::now();
        loop {
            let outcome = self.follow_events(name, |detail| {
                last_reached = Instant::now();
                is_done(detail)
            });
            match outcome {
                Ok(Some(detail)) => return Ok(detail),
                Err(error) if error.is_bad_input() || last_reached.elapsed() > LONGEST_OUTAGE => {
                    return Err(error);
                }
                Ok(None) | Err(_) => sleep(Duration::from_millis(500)),
            }
        }
    }

    /// Returns `None` if the stream of events ends first.
    fn follow_events(
        &self,
        name: &str,
        mut is_done: impl FnMut(&GolemDetail) -> bool,
    ) -> Result<Option<GolemDetail>, ClientError> {
        let request = self.as_owner(Method::GET, &route(name, "/events"))?;
        let mut events =
            BufReader::new(self.connection.site.open(request).map_err(ClientError::Unreachable)?);
        loop {
            let detail = self.detail(name)?;
            if is_done(&detail) {
                return Ok(Some(detail));
            }
            // Events are only a signal to read again, so all that have arrived are discarded unread.
            let arrived = events.fill_buf()?.len();
            if arrived == 0 {
                return Ok(None);
            }
            events.consume(arrived);
        }
    }

    /// What screens draw of a Golem. The scene is left out if it still has this tag.
    pub fn scene(&self, name: &str, known_tag: u32) -> Result<SceneReply, ClientError> {
        let path = route(name, &format!("/scene?unless={known_tag}"));
        let was_signed_in = self.stored_token().is_some();
        match self.call(Method::GET, &path) {
            // A screen can stay open for longer than a sign-in lasts.
            Err(ClientError::Rejected(_)) if was_signed_in => {
                self.stored_token().take();
                self.call(Method::GET, &path)
            }
            reply => reply,
        }
    }

    /// The last 200 lines of a Golem's log, or the 200 after one.
    pub fn logs(&self, name: &str, after: Option<i64>) -> Result<Vec<LogLine>, ClientError> {
        let query = after.map_or(String::new(), |id| format!("?after={id}"));
        self.call(Method::GET, &route(name, &format!("/logs{query}")))
    }

    /// Sends `pause`, `resume`, `kill`, `dissolve` or `succeed`.
    pub fn command(&self, name: &str, command: &str) -> Result<CommandReply, ClientError> {
        let request = CommandRequest { command: command.into(), ..CommandRequest::default() };
        self.send(Method::POST, &route(name, "/commands"), &request)
    }

    /// Sends a message to a Golem's model.
    pub fn steer(&self, name: &str, steer: &Steer) -> Result<CommandReply, ClientError> {
        let seconds = u32::try_from(steer.window.seconds())
            .map_err(|_| ClientError::Input("a hosted Golem cannot keep a message for that long".into()))?;
        let request = CommandRequest {
            command: "steer".into(),
            words: Some(steer.text.to_string()),
            severity: Some(steer.severity),
            seconds: Some(seconds),
        };
        self.send(Method::POST, &route(name, "/commands"), &request)
    }

    /// A Golem's STRATEGY.md.
    pub fn strategy(&self, name: &str) -> Result<MarkdownDocument, ClientError> {
        self.call(Method::GET, &route(name, "/strategy"))
    }

    /// Replaces a Golem's strategy while it runs.
    pub fn set_strategy(&self, name: &str, text: &str) -> Result<RevisedGolem, ClientError> {
        self.send(Method::PUT, &route(name, "/strategy"), &StrategyEdit { text: text.into(), was: None })
    }

    /// Gives a live Golem its grant, or renews it.
    pub fn set_grant(&self, name: &str, grants: &GrantUpload) -> Result<GolemDetail, ClientError> {
        self.send(Method::PUT, &route(name, "/grant"), grants)
    }

    /// Gives a Golem its pass for Styx.
    pub fn set_pass(&self, name: &str, pass: &Pass) -> Result<GolemDetail, ClientError> {
        self.send(Method::PUT, &route(name, "/pass"), pass)
    }

    /// Has a Golem ask its owner's model, or forget it. Returns how it then stands, in words.
    pub fn set_model(&self, name: &str, model: Option<&OwnModel>) -> Result<Untrusted, ClientError> {
        let reply: CommandReply = match model {
            Some(model) => self.send(Method::PUT, &route(name, "/model"), model)?,
            None => self.call(Method::DELETE, &route(name, "/model"))?,
        };
        Ok(reply.message)
    }

    /// Replaces the receivers of a Golem's alerts. Returns how it then stands, in words.
    pub fn set_alerts(&self, name: &str, alerts: &OwnAlerts) -> Result<Untrusted, ClientError> {
        self.send(Method::PUT, &route(name, "/alerts"), alerts).map(|reply: CommandReply| reply.message)
    }

    /// Opens or closes a Golem's public endpoint.
    pub fn set_endpoint(&self, name: &str, open: bool) -> Result<GolemDetail, ClientError> {
        self.send(Method::PUT, &route(name, "/endpoint"), &EndpointRequest { open })
    }

    /// Begins to end a Golem and destroy its machine.
    pub fn destroy(&self, name: &str) -> Result<GolemDetail, ClientError> {
        self.call(Method::DELETE, &route(name, ""))
    }

    /// The testament of the last of a Golem's line to die.
    pub fn testament(&self, name: &str) -> Result<MarkdownDocument, ClientError> {
        self.call(Method::GET, &route(name, "/testament"))
    }

    /// A Golem's last snapshot, as a `.tar.gz`.
    pub fn snapshot(&self, name: &str) -> Result<impl Read + use<>, ClientError> {
        self.connection.download(self.as_owner(Method::GET, &route(name, "/snapshot"))?)
    }

    /// A short-lived certificate for an SSH public key.
    pub fn ssh_certificate(&self, name: &str, public_key: String) -> Result<SshCertificate, ClientError> {
        self.send(Method::POST, &route(name, "/ssh/certificates"), &SshCertificateRequest { public_key })
    }

    /// A ticket for one SSH connection.
    pub fn ssh_ticket(&self, name: &str) -> Result<SshTicket, ClientError> {
        self.call(Method::POST, &route(name, "/ssh/tickets"))
    }

    /// Where a ticket opens its tunnel.
    pub fn ssh_tunnel_url(&self, name: &str) -> String {
        self.connection.site.url(&route(name, "/ssh"))
    }

    fn sign_in(&self) -> Result<Secret, ClientError> {
        let (site, origin) = (&self.connection.site, self.connection.site.origin());
        let address = self.connection.owner(|| {
            let chain_id =
                self.pricing()?.network.to_string().strip_prefix("eip155:").and_then(|id| id.parse().ok());
            chain_id
                .ok_or_else(|| ClientError::Failed("the service does not say which chain it is on".into()))
        })?;
        let request = site.json(Method::POST, "/v1/auth/challenge", &ChallengeRequest { address });
        let LoginChallenge { nonce, message } = self.connection.send(request)?;
        // A message for any other host could be that host's challenge, passed on in order to sign in there.
        let host = origin.split("://").last().unwrap_or("");
        if !message
            .starts_with(&format!("{host} wants you to sign in with your Ethereum account:\n{address}\n"))
        {
            let named = Untrusted::excerpt(message.split(' ').next().unwrap_or(""));
            return Err(ClientError::Input(format!(
                "{origin} asks you to sign in to `{named}`, so nothing was signed; use the URL that its operator gives"
            )));
        }
        let signature = self.signer()?.sign_text(&format!("sign in to {origin}"), &message)?;
        let login = LoginRequest { address, nonce, signature };
        let reply: LoginToken = self.connection.send(site.json(Method::POST, "/v1/auth/login", &login))?;
        Ok(reply.token.into())
    }

    fn stored_token(&self) -> MutexGuard<'_, Option<Secret>> {
        self.token.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn token(&self) -> Result<Secret, ClientError> {
        let mut stored = self.stored_token();
        match &*stored {
            Some(token) => Ok(token.clone()),
            None => Ok(stored.insert(self.sign_in()?).clone()),
        }
    }

    fn as_owner(&self, method: Method, path: &str) -> Result<Request, ClientError> {
        Ok(self.connection.site.request(method, path).bearer_auth(self.token()?.expose()))
    }

    fn call<T: DeserializeOwned>(&self, method: Method, path: &str) -> Result<T, ClientError> {
        self.connection.send(self.as_owner(method, path)?)
    }

    fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        self.connection
            .send(self.connection.site.json(method, path, body).bearer_auth(self.token()?.expose()))
    }
}
