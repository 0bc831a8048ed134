//! The tables and keys of `golem.toml`. A key that is `None` takes the runtime's default.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bardo_compute_api::CustodyMode;
use golem_coordination::Layer;
use golem_core::{Secret, Span};
use golem_evm::Address;
use serde::Deserialize;

use crate::models::{ArchetypeChoice, InferenceSettings, ModelSettings};
use crate::value::{self, TradingMode, UniswapVersion};

/// All of a Golem's settings. Once loaded, each path leads from the current directory.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GolemSettings {
    /// The strategy file. See [`Self::strategy_path`].
    pub strategy: Option<PathBuf>,
    /// Fixes every random draw.
    #[serde(deserialize_with = "value::seed")]
    pub seed: Option<u64>,
    /// Whether real money is traded.
    #[serde(deserialize_with = "value::mode")]
    pub mode: TradingMode,
    /// A folder of third parties' tools.
    pub tools: Option<PathBuf>,
    /// The folder of `bardo watch`.
    pub watch: PathBuf,
    /// The role that its model plays.
    pub archetype: Option<ArchetypeChoice>,
    /// Paper trading over a file of prices.
    pub replay: ReplaySettings,
    /// The chain and the main pool.
    pub chain: ChainSettings,
    /// Contracts to use in place of the chain's usual ones, by their names in its address book.
    #[serde(deserialize_with = "value::addresses")]
    pub addresses: BTreeMap<String, Address>,
    /// The key and the grant.
    pub custody: CustodySettings,
    /// For embedded custody.
    pub privy: PrivySettings,
    /// For a hosted Golem.
    pub compute: ComputeSettings,
    /// Where its alerts go.
    pub alerts: AlertSettings,
    /// Monitoring.
    pub metrics: MetricsSettings,
    /// The relay.
    pub styx: StyxSettings,
    /// The main model, and limits on all of them.
    pub inference: InferenceSettings,
    /// The model to ask when the main one fails.
    pub fallback: ModelSettings,
    /// The model for the largest surprises.
    pub deliberate: ModelSettings,
    /// The model that embeds texts.
    pub embedder: ModelSettings,
    /// Each value as it was written, so that a copy of the settings keeps `$NAME` in place of a secret.
    #[serde(skip)]
    pub(crate) written: BTreeMap<String, Secret>,
}

/// `[replay]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReplaySettings {
    /// The prices to trade on, in place of a chain.
    pub file: Option<PathBuf>,
    /// The wait between bars.
    #[serde(deserialize_with = "value::pace")]
    pub pace: Option<Duration>,
}

/// `[chain]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChainSettings {
    /// The endpoints, in order of preference.
    #[serde(deserialize_with = "value::urls")]
    pub rpc: Vec<Secret>,
    /// The chain that they must serve.
    #[serde(deserialize_with = "value::whole::<1, { u32::MAX as u64 }, _>")]
    pub id: Option<u64>,
    /// The length of a bar.
    #[serde(deserialize_with = "value::span::<86_400, _>")]
    pub tick: Option<Span>,
    /// Recent prices, to warm up a new Golem's indicators.
    #[serde(deserialize_with = "value::optional_path")]
    pub history: Option<PathBuf>,
    /// The main pool's fee.
    #[serde(deserialize_with = "value::pool_fee")]
    pub pool_fee_bps: Option<u64>,
    /// The main pool's version.
    #[serde(deserialize_with = "value::uniswap")]
    pub uniswap: Option<UniswapVersion>,
    /// Whether a swap may go through other pools for a better price.
    #[serde(deserialize_with = "value::flag")]
    pub routing: Option<bool>,
    /// The blocks before a transaction is booked.
    #[serde(deserialize_with = "value::whole::<1, 50, _>")]
    pub confirmations: Option<u64>,
    /// How far a fill may be from its quote.
    #[serde(deserialize_with = "value::whole::<1, 500, _>")]
    pub max_slippage_bps: Option<u64>,
    /// How long a transaction waits before it is sent again with a higher fee.
    #[serde(deserialize_with = "value::span::<120, _>")]
    pub replace_after: Option<Span>,
    /// How often the journal's hash is written to the chain.
    #[serde(deserialize_with = "value::span::<{ Span::YEAR.seconds() }, _>")]
    pub anchor_every: Option<Span>,
    /// Purchases stop while gas costs this many times its usual price.
    #[serde(deserialize_with = "value::whole::<2, 1_000, _>")]
    pub gas_breaker: Option<u64>,
}

/// `[custody]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CustodySettings {
    /// Where the key is kept. Live trading needs a choice.
    #[serde(deserialize_with = "value::custody")]
    pub mode: Option<CustodyMode>,
    /// The file of the Golem's key.
    #[serde(deserialize_with = "value::key_file")]
    pub key: PathBuf,
    /// The file of its grant.
    pub grant: PathBuf,
    /// The address of a deployed Golem's key, which is on another machine.
    #[serde(deserialize_with = "value::address")]
    pub address: Option<Address>,
    /// A file that holds the keystore's passphrase.
    pub passphrase_file: Option<PathBuf>,
}

/// `[privy]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PrivySettings {
    /// The Privy app.
    pub app_id: Option<String>,
    /// Privy's API, if it is not at its usual URL.
    #[serde(deserialize_with = "value::url")]
    pub url: Option<Secret>,
}

/// `[compute]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ComputeSettings {
    /// The Compute service.
    pub url: Option<String>,
    /// The hosted Golem that these settings and their grant are for.
    #[serde(deserialize_with = "value::hosted_name")]
    pub golem: Option<String>,
}

/// `[alerts]`. Each secret is as it was written, so that a command that sends no alert does not need a `$NAME` to be set.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertSettings {
    /// A URL that is posted each alert as JSON.
    #[serde(deserialize_with = "value::url_as_written")]
    pub webhook: Option<Secret>,
    /// The owner's chat with a Telegram bot.
    #[serde(deserialize_with = "value::chat")]
    pub telegram_chat: Option<i64>,
    /// That bot's token.
    #[serde(deserialize_with = "value::secret")]
    pub telegram_token: Option<Secret>,
    /// The Bot API's server, if it is not Telegram's own.
    #[serde(deserialize_with = "value::url_as_written")]
    pub telegram_api: Option<Secret>,
}

/// `[metrics]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricsSettings {
    /// Where to write metrics for node_exporter's textfile collector.
    pub file: Option<PathBuf>,
}

/// `[styx]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StyxSettings {
    /// The relay's origin.
    #[serde(deserialize_with = "value::relay")]
    pub url: Option<String>,
    /// The widest layer that it shares with. See [`Self::layer`].
    #[serde(deserialize_with = "value::layer")]
    pub share: Option<Layer>,
    /// The file of its owner's pass.
    pub pass: PathBuf,
    /// The key to sign messages with, for a Golem that has no trading key on this machine.
    pub key: PathBuf,
    /// How often to upload a snapshot.
    #[serde(deserialize_with = "value::optional_span")]
    pub snapshot_every: Option<Span>,
}

impl StyxSettings {
    /// The widest layer that it shares with, which is Lethe by default.
    pub fn layer(&self) -> Layer {
        self.share.unwrap_or(Layer::Lethe)
    }
}

impl GolemSettings {
    /// The strategy file, which is `STRATEGY.md` in the current directory by default.
    pub fn strategy_path(&self) -> PathBuf {
        self.strategy.clone().unwrap_or_else(|| "STRATEGY.md".into())
    }

    /// Whether real money is traded.
    pub fn is_live(&self) -> bool {
        self.mode == TradingMode::Live
    }

    /// Whether the Golem is hosted or deployed, so that its key is on another machine.
    pub fn is_key_remote(&self) -> bool {
        self.compute.golem.is_some() || self.custody.address.is_some()
    }

    /// Each path that is set, under its key.
    pub(crate) fn paths(&mut self) -> impl Iterator<Item = (&'static str, &mut PathBuf)> {
        let archetype = match &mut self.archetype {
            Some(ArchetypeChoice::File(path)) => Some(path),
            Some(ArchetypeChoice::BuiltIn(_)) | None => None,
        };
        let paths = [
            ("strategy", self.strategy.as_mut()),
            ("tools", self.tools.as_mut()),
            ("watch", Some(&mut self.watch)),
            ("archetype", archetype),
            ("replay.file", self.replay.file.as_mut()),
            ("chain.history", self.chain.history.as_mut()),
            ("custody.key", Some(&mut self.custody.key)),
            ("custody.grant", Some(&mut self.custody.grant)),
            ("custody.passphrase_file", self.custody.passphrase_file.as_mut()),
            ("metrics.file", self.metrics.file.as_mut()),
            ("styx.pass", Some(&mut self.styx.pass)),
            ("styx.key", Some(&mut self.styx.key)),
            ("inference.cache", self.inference.cache.as_mut()),
            ("inference.payer_key", self.inference.payer_key.as_mut()),
            ("fallback.payer_key", self.fallback.payer_key.as_mut()),
            ("deliberate.payer_key", self.deliberate.payer_key.as_mut()),
            ("embedder.payer_key", self.embedder.payer_key.as_mut()),
        ];
        paths.into_iter().filter_map(|(key, path)| Some((key, path?)))
    }
}
