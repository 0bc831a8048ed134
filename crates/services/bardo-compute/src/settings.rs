//! What an operator can set.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_cloud::{FlySettings, Issuer};
use bardo_http::ApiClient;
use bardo_serve::setting::{self, address, list, resolved, site, units, url};
use bardo_serve::{Bucket, CommonSettings};
use golem_alerts::TelegramChat;
use golem_core::{Secret, Span, Untrusted};
use golem_evm::{Address, ether, usdc};
use golem_market_data::Exchange;

use crate::Error;
use crate::history::PriceSource;

/// Each tier's name, shared processors, megabytes, and usual price for an hour in millionths of a dollar.
pub(crate) const TIERS: [(&str, (u32, u32), u64); 4] = [
    ("micro", (1, 256), 25_000),
    ("small", (1, 512), 50_000),
    ("medium", (2, 1_024), 100_000),
    ("large", (4, 2_048), 200_000),
];
pub(crate) const MOST_HOURS: u64 = 720;

const KEYS: &str = "keys provider regions machines.urls treasury.sweep_to prices.micro prices.small prices.medium \
    prices.large pool.size pool.tier caps.owner caps.region caps.total golems.rpc golems.tick golems.history golems.gas \
    golems.exchange golems.exchange_url golems.model_urls golems.webhook_origins golems.telegram_api \
    golems.grant_wait local.program local.dir fly.api fly.oidc fly.org fly.prefix fly.image fly.token snapshots.every \
    styx.url gateway.url gateway.secret privy.url privy.app_id privy.secret admin.allow webhook.url webhook.secret \
    telemetry.url telemetry.key domain ssh.ticket_life ssh.certificate_life dev.hour dev.tethered dev.unisolated";

/// A service's settings, which are given as the text of `compute.toml`.
#[derive(Clone)]
pub struct ComputeSettings {
    pub(crate) common: CommonSettings,
    pub(crate) keys: Option<PathBuf>,
    pub(crate) on_fly: bool,
    regions: Vec<String>,
    pub(crate) machine_urls: Vec<String>,
    pub(crate) sweep_to: Option<Address>,
    pub(crate) prices: [u64; 4],
    pub(crate) pool_size: u64,
    pub(crate) pool_tier: String,
    /// For an owner, for a region, and in all.
    pub(crate) caps: [u64; 3],
    pub(crate) golems_rpc: Vec<String>,
    pub(crate) tick: Span,
    pub(crate) history: Option<PathBuf>,
    /// `None` if the operator has not said, and `Some(None)` if no exchange is to be asked.
    pub(crate) exchange: Option<Option<Exchange>>,
    pub(crate) exchange_url: Option<String>,
    /// Where past prices come from, unless an exchange is named. A local chain has its own.
    pub price_source: Option<Arc<dyn PriceSource>>,
    pub(crate) model_urls: Vec<String>,
    pub(crate) webhook_origins: Vec<String>,
    pub(crate) telegram_api: String,
    pub(crate) gas: u64,
    pub(crate) grant_wait: Span,
    pub(crate) program: Option<PathBuf>,
    pub(crate) machines_dir: Option<PathBuf>,
    pub(crate) fly: FlySettings,
    pub(crate) fly_token: Option<Secret>,
    pub(crate) snapshot_every: Span,
    pub(crate) bucket: Bucket,
    pub(crate) styx: Option<String>,
    pub(crate) gateway_url: Option<String>,
    pub(crate) gateway_secret: Option<Secret>,
    pub(crate) privy_url: String,
    pub(crate) privy_app: Option<String>,
    pub(crate) privy_secret: Option<Secret>,
    pub(crate) admins: Vec<String>,
    pub(crate) webhook: [Option<Secret>; 2],
    pub(crate) telemetry: [Option<Secret>; 2],
    pub(crate) domain: Option<String>,
    pub(crate) ticket_life: Span,
    pub(crate) certificate_life: Span,
    pub(crate) hour: Span,
    pub(crate) is_tethered: bool,
    pub(crate) may_be_unisolated: bool,
}

impl Default for ComputeSettings {
    fn default() -> Self {
        Self {
            common: CommonSettings::new(8_402, "bardo-compute"),
            keys: None,
            on_fly: false,
            regions: Vec::new(),
            machine_urls: Vec::new(),
            sweep_to: None,
            prices: TIERS.map(|(.., price)| price),
            pool_size: 5,
            pool_tier: "small".into(),
            caps: [20, 200, 400],
            golems_rpc: Vec::new(),
            tick: Span::HOUR,
            history: None,
            exchange: None,
            exchange_url: None,
            price_source: None,
            model_urls: Vec::new(),
            webhook_origins: Vec::new(),
            telegram_api: TelegramChat::API.into(),
            gas: 200_000_000_000_000,
            grant_wait: Span::HOUR,
            program: None,
            machines_dir: None,
            fly: FlySettings::default(),
            fly_token: None,
            snapshot_every: Span::from_seconds(6 * 3_600),
            bucket: Bucket::default(),
            styx: None,
            gateway_url: None,
            gateway_secret: None,
            privy_url: "https://api.privy.io".into(),
            privy_app: None,
            privy_secret: None,
            admins: Vec::new(),
            webhook: [None, None],
            telemetry: [None, None],
            domain: None,
            ticket_life: Span::from_seconds(30),
            certificate_life: Span::from_seconds(300),
            hour: Span::HOUR,
            is_tethered: false,
            may_be_unisolated: false,
        }
    }
}

impl Deref for ComputeSettings {
    type Target = CommonSettings;

    fn deref(&self) -> &CommonSettings {
        &self.common
    }
}

impl ComputeSettings {
    /// Sets one key, such as `pool.size`. A path is taken from `folder`, and a list has spaces or commas in it.
    pub fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), Error> {
        setting::set(&[CommonSettings::KEYS, Bucket::KEYS, KEYS], key, || {
            self.apply(key, value.trim(), folder)
        })
    }

    fn apply(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
        if self.common.apply(key, value, folder)? || self.bucket.apply(key, value, folder)? {
            return Ok(());
        }
        let (whole, span) =
            (|least, most| setting::whole(value, least, most), |most| setting::span(value, most));
        let choice = |words: &[&str]| setting::choice(value, words);
        let (secret, secret_url) =
            (|| resolved(value).map(|text| Some(text.into())), || url(value).map(|text| Some(text.into())));
        let (path, tiers) = (Some(folder.join(value)), TIERS.map(|(name, ..)| name));
        match key.split_once('.').unwrap_or(("", key)) {
            ("", "keys") => self.keys = path,
            ("", "provider") => self.on_fly = choice(&["local", "fly"])? == 1,
            ("", "domain")
                if !value.is_empty()
                    && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:".contains(&byte)) =>
            {
                self.domain = Some(value.trim_matches('.').to_lowercase())
            }
            ("", "domain") => {
                return Err("must be a name such as golems.example.com, with no scheme and no `*`".into());
            }
            ("ssh", "ticket_life") => self.ticket_life = span(Span::from_seconds(600))?,
            ("ssh", _) => self.certificate_life = span(Span::HOUR)?,
            ("", _) => self.regions = list(value, |region| Ok(region.to_lowercase()))?,
            ("machines", _) => self.machine_urls = list(value, site)?,
            ("treasury", _) => self.sweep_to = Some(address(value)?),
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
            ("golems", "exchange") => {
                let exchanges = [Some(Exchange::Binance), Some(Exchange::Coinbase), None];
                self.exchange = Some(exchanges[choice(&["binance", "coinbase", "none"])?])
            }
            ("golems", "exchange_url") => self.exchange_url = Some(site(value)?),
            ("golems", "model_urls") => self.model_urls = list(value, site)?,
            ("golems", "webhook_origins") => {
                let origin =
                    |url: &str| Ok(ApiClient::new(&site(url)?).map_err(|error| error.cause)?.origin());
                self.webhook_origins = list(value, origin)?
            }
            ("golems", "telegram_api") => self.telegram_api = site(value)?,
            ("golems", "gas") => self.gas = units(value, ether(10u128.pow(17)), 0)?,
            ("golems", _) => self.grant_wait = span(Span::DAY)?,
            ("local", "program") => self.program = path,
            ("local", _) => self.machines_dir = path,
            ("fly", "api") => self.fly.api = site(value)?,
            ("fly", "oidc") => self.fly.oidc = site(value)?,
            ("fly", "org") => self.fly.org = value.into(),
            ("fly", "prefix") => self.fly.prefix = value.into(),
            ("fly", "image") => self.fly.image = resolved(value)?,
            ("fly", _) => self.fly_token = secret()?,
            ("snapshots", _) => self.snapshot_every = span(Span::days(30))?,
            ("styx", _) => self.styx = Some(styx_protocol::origin_of(&resolved(value)?)?),
            ("gateway", "url") => self.gateway_url = Some(site(value)?),
            ("gateway", _) => self.gateway_secret = Some(setting::secret(value)?),
            ("privy", "url") => self.privy_url = site(value)?,
            ("privy", "app_id") => self.privy_app = Some(value.into()),
            ("privy", _) => self.privy_secret = secret()?,
            ("admin", _) => self.admins = list(value, |admin| Ok(admin.into()))?,
            ("webhook", "url") => self.webhook[0] = secret_url()?,
            ("webhook", _) => self.webhook[1] = secret()?,
            ("telemetry", "url") => self.telemetry[0] = secret_url()?,
            ("telemetry", _) => self.telemetry[1] = secret()?,
            (_, "hour") => self.hour = span(Span::HOUR)?,
            (_, "unisolated") => self.may_be_unisolated = choice(&["false", "true"])? == 1,
            _ => self.is_tethered = choice(&["false", "true"])? == 1,
        }
        Ok(())
    }

    /// Who signs admins' tokens, if it has admins.
    pub(crate) fn admin_issuer(&self) -> Option<Issuer> {
        let id = self.privy_app.as_ref()?;
        Some(Issuer::with_keys_at("privy.io", id, &format!("{}/v1/apps/{id}/jwks.json", self.privy_url)))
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
