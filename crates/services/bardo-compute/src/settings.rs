//! What an operator can set.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use bardo_cloud::FlySettings;
use golem_chain::{Address, AddressBook, ether, usdc};
use golem_core::{Amount, Secret, Span, Untrusted, text};

use crate::Error;

/// Each tier's name, shared processors, megabytes, and usual price for an hour in millionths of a dollar.
pub(crate) const TIERS: [(&str, (u32, u32), u64); 4] = [
    ("micro", (1, 256), 25_000),
    ("small", (1, 512), 50_000),
    ("medium", (2, 1_024), 100_000),
    ("large", (4, 2_048), 200_000),
];
pub(crate) const MOST_HOURS: u64 = 720;

const KEYS: &str = "listen url dir keys database provider regions machines.urls chain.rpc chain.confirmations \
    treasury.sweep_to facilitator.url facilitator.token prices.micro prices.small prices.medium prices.large pool.size \
    pool.tier caps.owner caps.region caps.total golems.rpc golems.tick golems.history golems.gas golems.grant_wait \
    local.program local.dir fly.api fly.oidc fly.org fly.prefix fly.image fly.token snapshots.every snapshots.dir \
    snapshots.bucket snapshots.region snapshots.key_id snapshots.secret privy.url privy.app_id privy.secret admin.allow \
    webhook.url webhook.secret telemetry.url telemetry.key limits.requests_a_minute limits.client_header dev.hour \
    dev.tethered";

/// A service's settings, which are given as the text of `compute.toml`.
#[derive(Clone)]
pub struct Settings {
    pub(crate) listen: SocketAddr,
    /// Empty until the port is known.
    pub(crate) url: String,
    pub(crate) dir: PathBuf,
    pub(crate) keys: Option<PathBuf>,
    pub(crate) database: Option<Secret>,
    pub(crate) on_fly: bool,
    regions: Vec<String>,
    pub(crate) machine_urls: Vec<String>,
    pub(crate) rpc: Vec<Secret>,
    pub(crate) confirmations: u64,
    pub(crate) addresses: Vec<(String, Address)>,
    pub(crate) sweep_to: Option<Address>,
    pub(crate) facilitator: [Option<Secret>; 2],
    pub(crate) prices: [u64; 4],
    pub(crate) pool_size: u64,
    pub(crate) pool_tier: String,
    /// For an owner, for a region, and in all.
    pub(crate) caps: [u64; 3],
    pub(crate) golems_rpc: Vec<String>,
    pub(crate) tick: Span,
    pub(crate) history: Option<PathBuf>,
    pub(crate) gas: u64,
    pub(crate) grant_wait: Span,
    pub(crate) program: Option<PathBuf>,
    pub(crate) machines_dir: Option<PathBuf>,
    pub(crate) fly: FlySettings,
    pub(crate) fly_token: Option<Secret>,
    pub(crate) snapshot_every: Span,
    pub(crate) snapshots_dir: Option<PathBuf>,
    /// A bucket's URL, region and key id.
    pub(crate) bucket: [String; 3],
    pub(crate) bucket_secret: Option<Secret>,
    pub(crate) privy_url: String,
    pub(crate) privy_app: Option<String>,
    pub(crate) privy_secret: Option<Secret>,
    pub(crate) admins: Vec<String>,
    pub(crate) webhook: [Option<Secret>; 2],
    pub(crate) telemetry: [Option<Secret>; 2],
    pub(crate) requests_a_minute: u32,
    pub(crate) client_header: Option<String>,
    pub(crate) hour: Span,
    pub(crate) is_tethered: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8_402).into(),
            url: String::new(),
            dir: "bardo-compute".into(),
            keys: None,
            database: None,
            on_fly: false,
            regions: Vec::new(),
            machine_urls: Vec::new(),
            rpc: Vec::new(),
            confirmations: 3,
            addresses: Vec::new(),
            sweep_to: None,
            facilitator: [None, None],
            prices: TIERS.map(|(.., price)| price),
            pool_size: 5,
            pool_tier: "small".into(),
            caps: [20, 200, 400],
            golems_rpc: Vec::new(),
            tick: Span::HOUR,
            history: None,
            gas: 200_000_000_000_000,
            grant_wait: Span::HOUR,
            program: None,
            machines_dir: None,
            fly: FlySettings::default(),
            fly_token: None,
            snapshot_every: Span::from_seconds(6 * 3_600),
            snapshots_dir: None,
            bucket: ["", "us-east-1", ""].map(String::from),
            bucket_secret: None,
            privy_url: "https://api.privy.io".into(),
            privy_app: None,
            privy_secret: None,
            admins: Vec::new(),
            webhook: [None, None],
            telemetry: [None, None],
            requests_a_minute: 600,
            client_header: None,
            hour: Span::HOUR,
            is_tethered: false,
        }
    }
}

/// `$NAME` stands for that environment variable. The value may be a secret, so no complaint quotes it.
fn resolved(value: &str) -> Result<String, String> {
    let Some(name) = value.strip_prefix('$') else { return Ok(value.into()) };
    std::env::var(name).map_err(|_| {
        format!("names the environment variable `{}`, which is not set", Untrusted::excerpt(name))
    })
}

fn url(value: &str) -> Result<String, String> {
    let is_url = |url: &String| {
        ["http://", "https://"]
            .iter()
            .any(|scheme| url.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()))
    };
    Some(resolved(value)?)
        .filter(is_url)
        .ok_or_else(|| "must be a URL that starts with https:// or http://".into())
}

fn site(value: &str) -> Result<String, String> {
    url(value).map(|url| url.trim_end_matches('/').into())
}

fn list<T>(value: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    value.split([' ', ',']).filter(|item| !item.is_empty()).map(read).collect()
}

fn address(value: &str) -> Result<Address, String> {
    golem_chain::parse_address(value)
}

fn units(value: &str, like: Amount, least: u64) -> Result<u64, String> {
    let amount = Amount::parse(value, like.token()).map_err(|error| error.to_string())?;
    let units =
        u64::try_from(amount.units()).ok().filter(|units| (least..=like.units() as u64).contains(units));
    units.ok_or_else(|| format!("must be from {} to {like}", Amount::from_units(least.into(), like.token())))
}

impl Settings {
    /// Sets one key, such as `pool.size`. A path is taken from `folder`, and a list has spaces or commas in it.
    pub fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), Error> {
        let mut book = AddressBook::of(8_453).expect("Base has a book");
        let known = Vec::from_iter(
            KEYS.split_whitespace()
                .map(String::from)
                .chain(book.entries().map(|(name, _)| format!("addresses.{name}"))),
        );
        if !known.iter().any(|known| known == key) {
            let help = text::suggest(key, known.iter().map(String::as_str))
                .map_or(String::new(), |key| format!("; did you mean `{key}`?"));
            return Err(Error::Input(format!("unknown key `{}`{help}", Untrusted::excerpt(key))));
        }
        self.apply(key, value.trim(), folder).map_err(|complaint| Error::Input(format!("{key} {complaint}")))
    }

    fn apply(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
        let whole = |least: u64, most: u64| {
            value
                .parse()
                .ok()
                .filter(|number| (least..=most).contains(number))
                .ok_or_else(|| format!("must be a whole number from {least} to {most}"))
        };
        let span = |most: Span| {
            value
                .parse()
                .ok()
                .filter(|span| *span <= most)
                .ok_or_else(|| format!("must be a length of time from 1s to {most}"))
        };
        let choice = |words: &[&str]| {
            words
                .iter()
                .position(|word| word.eq_ignore_ascii_case(value))
                .ok_or_else(|| format!("must be one of {}", words.join(", ")))
        };
        let (secret, secret_url) =
            (|| resolved(value).map(|text| Some(text.into())), || url(value).map(|text| Some(text.into())));
        let (path, tiers) = (Some(folder.join(value)), TIERS.map(|(name, ..)| name));
        match key.split_once('.').unwrap_or(("", key)) {
            ("", "listen") => {
                self.listen =
                    value.parse().map_err(|_| "must be an address and a port, such as 127.0.0.1:8402")?
            }
            ("", "url") => self.url = site(value)?,
            ("", "dir") => self.dir = folder.join(value),
            ("", "keys") => self.keys = path,
            ("", "database") => {
                let place = resolved(value)?;
                self.database = Some(
                    if place.contains("://") { place } else { folder.join(place).to_string_lossy().into() }
                        .into(),
                );
            }
            ("", "provider") => self.on_fly = choice(&["local", "fly"])? == 1,
            ("", _) => self.regions = list(value, |region| Ok(region.to_lowercase()))?,
            ("machines", _) => self.machine_urls = list(value, site)?,
            ("chain", "rpc") => self.rpc = list(value, |item| url(item).map(Secret::from))?,
            ("chain", _) => self.confirmations = whole(1, 50)?,
            ("addresses", name) => self
                .addresses
                .push((name.into(), if value == "none" { Address::ZERO } else { address(value)? })),
            ("treasury", _) => self.sweep_to = Some(address(value)?),
            ("facilitator", "url") => self.facilitator[0] = secret_url()?,
            ("facilitator", _) => self.facilitator[1] = secret()?,
            ("prices", tier) => {
                self.prices[tiers.iter().position(|name| *name == tier).expect("it is a key")] =
                    units(value, usdc(1_000_000_000), 1)?
            }
            ("pool", "size") => self.pool_size = whole(0, 200)?,
            ("pool", _) => self.pool_tier = tiers[choice(&tiers)?].into(),
            ("caps", which) => {
                self.caps[["owner", "region"].iter().position(|name| *name == which).unwrap_or(2)] =
                    whole(0, 10_000_000)?
            }
            ("golems", "rpc") => self.golems_rpc = list(value, url)?,
            ("golems", "tick") => self.tick = span(Span::DAY)?,
            ("golems", "history") => self.history = path,
            ("golems", "gas") => self.gas = units(value, ether(10u128.pow(17)), 0)?,
            ("golems", _) => self.grant_wait = span(Span::DAY)?,
            ("local", "program") => self.program = path,
            ("local", _) => self.machines_dir = path,
            ("fly", "api") => self.fly.api = site(value)?,
            ("fly", "oidc") => self.fly.oidc = site(value)?,
            ("fly", "org") => self.fly.org = value.into(),
            ("fly", "prefix") => self.fly.prefix = value.into(),
            ("fly", "image") => self.fly.image = value.into(),
            ("fly", _) => self.fly_token = secret()?,
            ("snapshots", "every") => self.snapshot_every = span(Span::days(30))?,
            ("snapshots", "dir") => self.snapshots_dir = path,
            ("snapshots", "bucket") => self.bucket[0] = site(value)?,
            ("snapshots", "region") => self.bucket[1] = value.into(),
            ("snapshots", "key_id") => self.bucket[2] = resolved(value)?,
            ("snapshots", _) => self.bucket_secret = secret()?,
            ("privy", "url") => self.privy_url = site(value)?,
            ("privy", "app_id") => self.privy_app = Some(value.into()),
            ("privy", _) => self.privy_secret = secret()?,
            ("admin", _) => self.admins = list(value, |admin| Ok(admin.into()))?,
            ("webhook", "url") => self.webhook[0] = secret_url()?,
            ("webhook", _) => self.webhook[1] = secret()?,
            ("telemetry", "url") => self.telemetry[0] = secret_url()?,
            ("telemetry", _) => self.telemetry[1] = secret()?,
            ("limits", "requests_a_minute") => self.requests_a_minute = whole(1, 10_000_000)? as u32,
            ("limits", _) => self.client_header = Some(value.to_lowercase()),
            (_, "hour") => self.hour = span(Span::HOUR)?,
            _ => self.is_tethered = choice(&["false", "true"])? == 1,
        }
        Ok(())
    }

    pub(crate) fn regions(&self) -> Vec<String> {
        match (self.regions.is_empty(), self.on_fly) {
            (false, _) => self.regions.clone(),
            (true, true) => vec!["ams".into(), "ord".into()],
            (true, false) => vec!["local".into()],
        }
    }

    /// A tier's size, and its price for an hour.
    pub(crate) fn tier(&self, name: &str) -> Result<((u32, u32), u64), Error> {
        let found = TIERS.iter().zip(self.prices).find(|((known, ..), _)| *known == name);
        found.map(|((_, size, _), price)| (*size, price)).ok_or_else(|| {
            Error::Input(format!(
                "there is no tier `{}`; choose micro, small, medium or large",
                Untrusted::excerpt(name)
            ))
        })
    }

    /// The seconds that an amount buys. It rounds down, so that hosting never outlasts its payment.
    pub(crate) fn lifetime(&self, paid: u64, hourly: u64) -> u64 {
        (u128::from(paid) * u128::from(self.hour.seconds().unsigned_abs()) / u128::from(hourly))
            .try_into()
            .unwrap_or(u64::MAX)
    }
}
