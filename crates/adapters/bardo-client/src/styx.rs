//! An owner's client of a Styx relay.

use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bardo_http::{Method, Request};
use bardo_styx_api::{
    FieldTrails, ForgottenGolems, ListingRequest, MarketListing, MarketListings, RelayTerms, RelayedGolems,
    RelayedReply, RelayedScene, SearchFilter, SearchRequest, SearchResults, SharedSkills, WithdrawnListing,
};
use golem_context::Steer;
use golem_coordination::Bloom;
use golem_core::{Span, Timestamp};
use golem_evm::{Clock, OwnerSigner, SystemClock};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use styx_protocol::{Author, Login, OwnerCommand, origin_of};

use crate::connection::ServiceConnection;
use crate::error::ClientError;
use crate::payment::{PaidRequest, Payer};

const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(600);
/// A token is renewed this long before it ends, since the relay's clock may be ahead.
const LOGIN_MARGIN: Span = Span::from_seconds(600);

/// Checks a Golem's name on Styx strictly, since it goes into URLs and file names. The error reads after the name.
pub fn parse_relayed_name(text: &str) -> Result<String, String> {
    let complaint = "is not the name of a Golem on Styx; `bardo styx list` shows yours";
    if Author::is_name(text) { Ok(text.into()) } else { Err(complaint.into()) }
}

/// A client of one relay. Only its terms and its listings can be read without the owner's key or wallet.
pub struct RelayClient {
    connection: ServiceConnection,
    /// The last token and when it was asked for, so that a wallet is not asked for each request.
    login: Mutex<Option<(String, Timestamp)>>,
}

impl RelayClient {
    /// Nothing is sent yet.
    pub fn new(url: &str, signer: Option<OwnerSigner>) -> Result<Self, ClientError> {
        let origin = origin_of(url).map_err(|complaint| ClientError::Input(format!("--styx {complaint}")))?;
        Ok(Self { connection: ServiceConnection::new("--styx", &origin, signer)?, login: Mutex::default() })
    }

    /// The relay's scheme, host and port.
    pub fn origin(&self) -> String {
        self.connection.site.origin()
    }

    /// The owner's key or wallet.
    pub fn signer(&self) -> Result<&OwnerSigner, ClientError> {
        self.connection.signer()
    }

    /// What the relay requires, charges and allows.
    pub fn terms(&self) -> Result<RelayTerms, ClientError> {
        self.connection.send(self.request(Method::GET, "terms"))
    }

    /// The owner's Golems.
    pub fn golems(&self) -> Result<RelayedGolems, ClientError> {
        self.call(Method::GET, "golems")
    }

    /// A Golem's last scene, which is left out if it still has this tag.
    pub fn scene(&self, name: &str, known_tag: u64) -> Result<RelayedScene, ClientError> {
        self.call(Method::GET, &format!("golems/{name}/scene?unless={known_tag}"))
    }

    /// Signs a command for a connected Golem, and returns its answer as it was given.
    pub fn command(&self, name: &str, verb: &str, argument: &str) -> Result<String, ClientError> {
        // Signing in comes first, since a command is good for only a minute.
        self.token()?;
        let now = SystemClock.elapsed().as_millis() as u64;
        let signed = OwnerCommand::sign(self.signer()?, name, (verb, argument), now)?;
        let reply: RelayedReply = self.post(&format!("golems/{name}/orders"), &signed)?;
        Ok(reply.message)
    }

    /// Sends a message to a connected Golem's model, and returns the Golem's answer.
    pub fn steer(&self, name: &str, steer: &Steer) -> Result<String, ClientError> {
        self.command(name, "steer", &json!(steer).to_string())
    }

    /// A Golem's last snapshot, as a `.tar.gz`.
    pub fn snapshot(&self, name: &str) -> Result<impl Read + use<>, ClientError> {
        let request = self.request(Method::GET, &format!("golems/{name}/snapshot"));
        self.connection.download(request.bearer_auth(self.token()?).timeout(SNAPSHOT_TIMEOUT))
    }

    /// Deletes all that the relay holds of a Golem that has stopped.
    pub fn forget(&self, name: &str) -> Result<ForgottenGolems, ClientError> {
        self.call(Method::DELETE, &format!("golems/{name}"))
    }

    /// Ends the passes of a Golem's key, and deletes all that the relay holds of every Golem with that key.
    pub fn expel(&self, name: &str) -> Result<ForgottenGolems, ClientError> {
        self.call(Method::POST, &format!("golems/{name}/expel"))
    }

    /// If searches cost money, one of these words that no entry has. A search for it would be paid for in vain.
    pub fn absent_word(&self, words: &str) -> Result<Option<String>, ClientError> {
        if words.is_empty() || self.terms()?.search_price == "0" {
            return Ok(None);
        }
        let SearchFilter { bloom } = self.call(Method::GET, "bloom")?;
        Ok(Bloom::terms(words).find(|term| !bloom.may_hold(term)))
    }

    /// Searches the owner's Vault, their Clade and Lethe, and pays if the relay charges for that.
    pub fn search(&self, search: &SearchRequest, payer: Payer<'_>) -> Result<SearchResults, ClientError> {
        let mut request = PaidRequest::new(&self.connection, "/v1/styx/search", search);
        request.bearer = Some(self.token()?);
        request.pay(payer, "Searching Styx", Vec::new())
    }

    /// Lethe's pheromone field.
    pub fn field(&self) -> Result<FieldTrails, ClientError> {
        self.call(Method::GET, "field")
    }

    /// The clade's library of skills.
    pub fn skills(&self) -> Result<SharedSkills, ClientError> {
        self.call(Method::GET, "skills")
    }

    /// The 200 newest listings, or those that are older than one.
    pub fn listings(&self, before: Option<u64>) -> Result<MarketListings, ClientError> {
        let path = before.map_or("listings".into(), |id| format!("listings?before={id}"));
        self.connection.send(self.request(Method::GET, &path))
    }

    /// Lists a lesson or a skill.
    pub fn offer(&self, listing: &ListingRequest) -> Result<MarketListing, ClientError> {
        self.post("listings", listing)
    }

    /// Takes a listing down.
    pub fn withdraw(&self, id: u64) -> Result<WithdrawnListing, ClientError> {
        self.call(Method::DELETE, &format!("listings/{id}"))
    }

    fn token(&self) -> Result<String, ClientError> {
        let mut login = self.login.lock().unwrap_or_else(PoisonError::into_inner);
        let is_fresh = |asked: Timestamp| SystemClock.now() + LOGIN_MARGIN < asked + Login::LASTS;
        if let Some((token, _)) = login.as_ref().filter(|(_, asked)| is_fresh(*asked)) {
            return Ok(token.clone());
        }
        let owner = self.connection.owner(|| Ok(self.terms()?.registries.chain_id))?;
        let now = SystemClock.now();
        let token = Login::sign_as(self.signer()?, owner, &self.origin(), now)?;
        Ok(login.insert((token, now)).0.clone())
    }

    fn request(&self, method: Method, path: &str) -> Request {
        self.connection.site.request(method, &format!("/v1/styx/{path}"))
    }

    fn call<T: DeserializeOwned>(&self, method: Method, path: &str) -> Result<T, ClientError> {
        self.connection.send(self.request(method, path).bearer_auth(self.token()?))
    }

    fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, ClientError> {
        let request = self.connection.site.json(Method::POST, &format!("/v1/styx/{path}"), body);
        self.connection.send(request.bearer_auth(self.token()?))
    }
}
