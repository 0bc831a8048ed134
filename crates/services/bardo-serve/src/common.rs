//! The settings that every service has.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use bardo_cloud::SnapshotStore;
use bardo_monitor::Tracer;
use bardo_sql::{Backup, Db, Sql};
use bardo_x402::{CoinbaseKey, Facilitator, FacilitatorAuth};
use golem_core::Secret;
use golem_evm::{Address, AddressBook, ChainError, Clock, LocalKey, Network, Rpc, SystemClock, Usdc};

use crate::setting::{address, choice, list, resolved, site, url, whole};
use crate::{Error, Log, StartCheck};

/// Where a service listens and keeps its state, and its chain.
#[derive(Clone)]
pub struct CommonSettings {
    /// Where it listens.
    pub listen: SocketAddr,
    /// Where its users reach it. It is empty until the port is known.
    pub url: String,
    /// Its folder.
    pub dir: PathBuf,
    /// A `postgres://` URL or a file, if not the usual file.
    pub database: Option<Secret>,
    /// Its chain's endpoints.
    pub rpc: Vec<Secret>,
    /// The confirmations that a payment waits for.
    pub confirmations: u64,
    addresses: Vec<(String, Address)>,
    /// A facilitator's URL.
    pub facilitator: Option<Secret>,
    facilitator_token: Option<Secret>,
    facilitator_key_id: Option<String>,
    facilitator_key_secret: Option<Secret>,
    pub(crate) requests_a_minute: u32,
    pub(crate) client_header: Option<String>,
    pub(crate) metrics: Option<SocketAddr>,
    pub(crate) traces: Option<Secret>,
    traced_percent: u64,
    pub(crate) logs_requests: bool,
}

impl CommonSettings {
    /// Its keys.
    pub const KEYS: &str = "listen url dir database chain.rpc chain.confirmations facilitator.url facilitator.token \
        facilitator.key_id facilitator.key_secret limits.requests_a_minute limits.client_header metrics.listen \
        traces.url traces.percent log.requests";

    /// On this port of the loopback address, with this folder.
    pub fn new(port: u16, dir: &str) -> Self {
        Self {
            listen: ([127, 0, 0, 1], port).into(),
            url: String::new(),
            dir: dir.into(),
            database: None,
            rpc: Vec::new(),
            confirmations: 3,
            addresses: Vec::new(),
            facilitator: None,
            facilitator_token: None,
            facilitator_key_id: None,
            facilitator_key_secret: None,
            requests_a_minute: 600,
            client_header: None,
            metrics: None,
            traces: None,
            traced_percent: 100,
            logs_requests: false,
        }
    }

    /// Sets a key, and returns whether it is one of these. A path is taken from `folder`.
    pub fn apply(&mut self, key: &str, value: &str, folder: &Path) -> Result<bool, String> {
        match key {
            "listen" => {
                self.listen = value
                    .parse()
                    .map_err(|_| format!("must be an address and a port, such as {}", self.listen))?
            }
            "metrics.listen" => {
                self.metrics =
                    Some(value.parse().map_err(|_| "must be an address and a port, such as 127.0.0.1:9090")?)
            }
            "traces.url" => self.traces = Some(url(value)?.into()),
            "traces.percent" => self.traced_percent = whole(value, 1, 100)?,
            "log.requests" => self.logs_requests = choice(value, &["false", "true"])? == 1,
            "url" => self.url = site(value)?,
            "dir" => self.dir = folder.join(value),
            "database" => {
                let place = resolved(value)?;
                self.database = Some(
                    if place.contains("://") { place } else { folder.join(place).to_string_lossy().into() }
                        .into(),
                );
            }
            "chain.rpc" => self.rpc = list(value, |item| url(item).map(Secret::from))?,
            "chain.confirmations" => self.confirmations = whole(value, 1, 50)?,
            "facilitator.url" => self.facilitator = Some(url(value)?.into()),
            "facilitator.token" => self.facilitator_token = Some(resolved(value)?.into()),
            "facilitator.key_id" => self.facilitator_key_id = Some(resolved(value)?),
            "facilitator.key_secret" => self.facilitator_key_secret = Some(resolved(value)?.into()),
            "limits.requests_a_minute" => self.requests_a_minute = whole(value, 1, 10_000_000)? as u32,
            "limits.client_header" => self.client_header = Some(value.to_lowercase()),
            _ => match key.strip_prefix("addresses.") {
                Some(name) => self
                    .addresses
                    .push((name.into(), if value == "none" { Address::ZERO } else { address(value)? })),
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    /// Its chain, and where the contracts are.
    pub fn connect(&self) -> Result<(Rpc, AddressBook), Error> {
        if self.rpc.is_empty() {
            return Err(Error::needs(
                "a chain: give --rpc URL or set chain.rpc, or try it with `bardo dev up`",
            ));
        }
        let rpc = Rpc::connect(&self.rpc, None)?;
        let id = rpc.chain_id()?;
        let mut book = AddressBook::of(id).ok_or_else(|| Error::Input(Network::unknown(id)))?;
        self.addresses.iter().for_each(|(name, address)| book.set(name, *address));
        Ok((rpc, book))
    }

    fn location(&self, service: &str) -> Secret {
        self.database
            .clone()
            .unwrap_or_else(|| self.dir.join(format!("{service}.db")).to_string_lossy().into_owned().into())
    }

    /// Whether its database is PostgreSQL.
    pub fn is_shared(&self) -> bool {
        self.database.as_ref().is_some_and(|place| place.expose().contains("://"))
    }

    fn make_folder(&self) -> Result<(), Error> {
        std::fs::create_dir_all(&self.dir)
            .map_err(|error| Error::Input(format!("cannot use {} as a folder: {error}", self.dir.display())))
    }

    /// Makes its folder, and opens its database, which is `SERVICE.db` there unless another is set.
    pub fn open(&self, service: &str, migrations: &[&str]) -> Result<Db, Error> {
        self.make_folder().and_then(|()| Ok(Db::open(&self.location(service), migrations)?))
    }

    /// Writes a backup of its database, which may be in use.
    pub fn back_up(&self, service: &str, out: &mut dyn Write) -> Result<(), Error> {
        let location = self.location(service);
        if !self.is_shared() && !Path::new(location.expose()).is_file() {
            return Err(Error::Input(format!(
                "there is no {}; give the --config or --dir that the service has",
                location.expose()
            )));
        }
        Ok(Db::back_up(&location, (service, SystemClock.now().unix()), out)?)
    }

    /// Fills its database, which must be empty, from a backup.
    pub fn restore(
        &self,
        (service, migrations): (&str, &[&str]),
        backup: &mut dyn Read,
        amend: impl FnOnce(&mut Sql<'_>) -> Result<(), Error>,
    ) -> Result<Backup, Error> {
        self.make_folder()
            .and_then(|()| Db::restore(&self.location(service), (service, migrations), backup, amend))
    }

    /// Where its traces go.
    pub fn tracer(&self, service: &'static str) -> Result<Tracer, Error> {
        let open = |url| {
            Tracer::new(url, service, self.traced_percent as f64 / 100.0)
                .map_err(|cause| Error::Input(format!("traces.url: {cause}")))
        };
        self.traces.as_ref().map_or(Ok(Tracer::default()), open)
    }

    /// Its facilitator, if it has one. One that can never settle its payments is refused, and `log` hears of one that
    /// does not answer now.
    pub fn open_facilitator(&self, usdc: Usdc, log: &Log) -> Result<Option<Facilitator>, Error> {
        let Some(url) = &self.facilitator else { return Ok(None) };
        let auth = match (&self.facilitator_token, &self.facilitator_key_id, &self.facilitator_key_secret) {
            (None, None, None) => FacilitatorAuth::None,
            (Some(token), None, None) => FacilitatorAuth::Token(token.clone()),
            (None, Some(id), Some(secret)) => FacilitatorAuth::Coinbase(CoinbaseKey::new(id, secret)?),
            _ => {
                return Err(Error::needs(
                    "either facilitator.token, or both facilitator.key_id and facilitator.key_secret",
                ));
            }
        };
        let facilitator = Facilitator::new(url, auth)?;
        match facilitator.check(usdc) {
            Err(ChainError::Input(fault)) => return Err(Error::Input(fault)),
            Err(error) => log(&format!("no payment settles until this has passed: {error}")),
            Ok(()) => {}
        }
        Ok(Some(facilitator))
    }

    /// Makes a file if there is none. Another instance may be doing the same.
    pub fn ensure(path: &Path, make: impl FnOnce() -> Result<(), ChainError>) -> Result<(), ChainError> {
        if path.exists() {
            Ok(())
        } else {
            make().or_else(|error| if path.exists() { Ok(()) } else { Err(error) })
        }
    }

    /// The key in a file, which is made if there is none.
    pub fn key(path: &Path) -> Result<LocalKey, ChainError> {
        Self::ensure(path, || LocalKey::random().write(path, None))?;
        let missing = |_| ChainError::Input(format!("{} needs BARDO_PASSPHRASE", path.display()));
        LocalKey::read(path, || std::env::var("BARDO_PASSPHRASE").map(Secret::from).map_err(missing))
    }
}

/// Where snapshots are kept.
#[derive(Clone, Default)]
pub struct Bucket {
    dir: Option<PathBuf>,
    url: Option<String>,
    region: Option<String>,
    key_id: String,
    secret: Option<Secret>,
}

impl Bucket {
    /// Its keys.
    pub const KEYS: &str =
        "snapshots.dir snapshots.bucket snapshots.region snapshots.key_id snapshots.secret";

    /// Sets a key, and returns whether it is one of these.
    pub fn apply(&mut self, key: &str, value: &str, folder: &Path) -> Result<bool, String> {
        match key {
            "snapshots.dir" => self.dir = Some(folder.join(value)),
            "snapshots.bucket" => self.url = Some(site(value)?),
            "snapshots.region" => self.region = Some(value.into()),
            "snapshots.key_id" => self.key_id = resolved(value)?,
            "snapshots.secret" => self.secret = Some(resolved(value)?.into()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The bucket, or with none a folder, which is under the service's unless another is set. It is written and read
    /// back first, so that a mistake is not found only when a snapshot is lost.
    pub fn open(&self, dir: &Path, start: &StartCheck<'_>) -> Result<SnapshotStore, Error> {
        let store = match (&self.url, &self.secret) {
            (None, _) => SnapshotStore::folder(&self.dir.clone().unwrap_or_else(|| dir.join("snapshots"))),
            (Some(url), Some(secret)) => {
                SnapshotStore::s3(url, self.region.as_deref().unwrap_or("us-east-1"), &self.key_id, secret)?
            }
            _ => return Err(Error::needs("snapshots.key_id and snapshots.secret for its bucket")),
        };
        start.judge(store.check()).map(|()| store)
    }
}
