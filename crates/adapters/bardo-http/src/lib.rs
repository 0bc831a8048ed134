//! A blocking HTTP client. It follows no redirect, bounds every wait and every answer, and never puts a URL in an
//! error, since a URL may hold a key.
//!
//! ```
//! let site = bardo_http::ApiClient::new("http://127.0.0.1:1/a-secret")?;
//! let error = site.send(site.get("/health")).unwrap_err();
//! assert!(!error.to_string().contains("a-secret"));
//! # Ok::<(), bardo_http::Unanswered>(())
//! ```

mod public;

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

pub use reqwest::Method;
use reqwest::blocking::{Client, ClientBuilder};
pub use reqwest::blocking::{RequestBuilder as Request, Response};
use reqwest::header::HeaderMap;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::ConfigVerifierExt;
use serde_json::Value;
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(45);
const MAX_ANSWER: u64 = 16 << 20;

/// There was no usable answer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}{cause}")]
pub struct Unanswered {
    place: String,
    /// What went wrong.
    pub cause: String,
    /// False only if the request surely never left.
    pub may_have_arrived: bool,
}

impl Unanswered {
    fn new(cause: &str, may_have_arrived: bool) -> Self {
        Self { place: String::new(), cause: cause.into(), may_have_arrived }
    }
}

impl From<reqwest::Error> for Unanswered {
    fn from(error: reqwest::Error) -> Self {
        /// The innermost cause is the one that says what happened.
        fn cause(error: &dyn std::error::Error) -> String {
            error.source().map_or_else(|| error.to_string(), cause)
        }
        let may_have_arrived = !error.is_connect() && !error.is_builder();
        Self::new(&cause(&error.without_url()), may_have_arrived)
    }
}

/// TLS that trusts the system's authorities, or Mozilla's on a system that has none.
pub fn tls() -> ClientConfig {
    ClientConfig::with_platform_verifier().unwrap_or_else(|_| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned());
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("its own provider has them")
            .with_root_certificates(roots)
            .with_no_client_auth()
    })
}

/// A client for the host of this URL.
pub fn client(url: &Url, timeout: Duration) -> Result<Client, Unanswered> {
    Ok(builder(url, timeout).build()?)
}

fn builder(url: &Url, timeout: Duration) -> ClientBuilder {
    let mut builder = Client::builder()
        .user_agent(concat!("bardo/", env!("CARGO_PKG_VERSION")))
        .timeout(timeout)
        .connect_timeout(timeout.min(Duration::from_secs(10)))
        .redirect(reqwest::redirect::Policy::none());
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => false,
    };
    if is_local {
        // A bare system has no file that says what `localhost` is.
        let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
            .map(|address| SocketAddr::new(address, 0));
        builder = builder.no_proxy().resolve_to_addrs(url.domain().unwrap_or("localhost"), &loopback);
    }
    if is_local && url.scheme() == "http" {
        // Reading the system's certificates is most of the time that a start takes.
        builder = builder.tls_certs_only([]);
    } else {
        builder = builder.tls_backend_preconfigured(tls());
    }
    builder
}

fn parse(url: &str) -> Result<Url, Unanswered> {
    let url = Url::parse(url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| Unanswered::new("it must be a URL that starts with https:// or http://", false))
}

/// One server, and the path that its routes start from.
#[derive(Clone)]
pub struct ApiClient {
    client: Client,
    url: Url,
}

impl ApiClient {
    /// The site at an `http` or `https` URL. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self, Unanswered> {
        Self::waiting(url, TIMEOUT)
    }

    /// The same for one that may be silent for this long.
    pub fn waiting(url: &str, timeout: Duration) -> Result<Self, Unanswered> {
        let url = parse(url)?;
        Ok(Self { client: client(&url, timeout)?, url })
    }

    /// The site at a URL that a stranger has chosen. It is refused unless it is `https` and on the public internet,
    /// and is then reached only at the addresses that its name has now.
    pub fn public(url: &str) -> Result<Self, Unanswered> {
        let url = parse(url)?;
        let addresses = public::public_addresses(&url).map_err(|cause| Unanswered::new(cause, false))?;
        let pinned = builder(&url, TIMEOUT).resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
        Ok(Self { client: pinned.build()?, url })
    }

    /// The site behind a Unix socket.
    pub fn on_socket(path: &std::path::Path) -> Result<Self, Unanswered> {
        let client = Client::builder().unix_socket(path).timeout(TIMEOUT).tls_certs_only([]).build()?;
        Ok(Self { client, url: "http://localhost".parse().expect("it is a URL") })
    }

    /// Its scheme, host and port, which are no secret.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The URL of a route, or with an empty path the site's own.
    pub fn url(&self, path: &str) -> String {
        let base = self.url.as_str();
        format!("{}{path}", if path.is_empty() { base } else { base.trim_end_matches('/') })
    }

    /// Begins a request. Each wait for its answer ends after 45 seconds, unless the site was given longer.
    pub fn request(&self, method: Method, path: &str) -> Request {
        self.client.request(method, self.url(path))
    }

    /// Begins a `GET`.
    pub fn get(&self, path: &str) -> Request {
        self.request(Method::GET, path)
    }

    /// Begins a request that carries JSON.
    pub fn json(&self, method: Method, path: &str, body: &impl serde::Serialize) -> Request {
        let body = serde_json::to_vec(body).expect("it is JSON");
        self.request(method, path).header("content-type", "application/json").body(body)
    }

    /// Sends a request, and leaves its answer to be read as it comes.
    pub fn open(&self, request: Request) -> Result<Response, Unanswered> {
        request.send().map_err(|error| Unanswered { place: format!("{}: ", self.origin()), ..error.into() })
    }

    /// Sends a request, and reads up to 16 MB of its answer.
    pub fn send(&self, request: Request) -> Result<Answer, Unanswered> {
        Answer::read(self.open(request)?)
    }
}

/// What a server said.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Its status.
    pub status: u16,
    /// Its body, or null if that is not JSON.
    pub json: Value,
    headers: HeaderMap,
}

impl Answer {
    /// Reads up to 16 MB of a response.
    pub fn read(mut response: Response) -> Result<Self, Unanswered> {
        let (status, headers, mut body) =
            (response.status().as_u16(), std::mem::take(response.headers_mut()), Vec::new());
        response
            .take(MAX_ANSWER)
            .read_to_end(&mut body)
            .map_err(|_| Unanswered::new("the answer broke off", true))?;
        Ok(Self { status, headers, json: serde_json::from_slice(&body).unwrap_or_default() })
    }

    /// Whether its status is 2xx.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// One of its headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The server's own words for a failure, or else its status. They are not to be trusted.
    pub fn complaint(&self) -> String {
        let words = self.json["message"].as_str().or(self.json["error"].as_str());
        words.map_or_else(
            || format!("HTTP status {}", self.status),
            |words| words.chars().take(2_000).collect(),
        )
    }
}
