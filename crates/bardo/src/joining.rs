//! The `[styx]` table of `golem.toml`, and the link that it starts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use golem_coordination::Layer;
use golem_core::Span;
use golem_evm::{ChainError, LocalKey, Signer};
use golem_runtime::StrategyFile;
use styx_client::ClientConfig;

use crate::config::resolved;
use crate::inputs::BadInput;

pub(crate) const KEYS: [&str; 5] = ["styx.url", "styx.share", "styx.pass", "styx.key", "styx.snapshot_every"];

#[derive(Clone)]
pub(crate) struct Joining {
    /// The relay's origin.
    pub(crate) url: Option<String>,
    pub(crate) share: Layer,
    pub(crate) pass: PathBuf,
    /// For a Golem that has no key of its own on this machine.
    pub(crate) key: PathBuf,
    snapshot_every: Option<Span>,
}

impl Default for Joining {
    fn default() -> Self {
        Self::new(Path::new(""))
    }
}

impl Joining {
    pub(crate) fn new(folder: &Path) -> Self {
        Self {
            url: None,
            share: Layer::Lethe,
            pass: folder.join("pass.json"),
            key: folder.join("styx.key"),
            snapshot_every: None,
        }
    }

    /// Takes one of [`KEYS`]. Paths are taken from `folder`.
    pub(crate) fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
        let is_none = ["", "none"].contains(&value.trim().to_lowercase().as_str());
        match key {
            "styx.url" => {
                self.url =
                    (!is_none).then(|| styx_protocol::origin_of(&resolved(value.trim())?)).transpose()?
            }
            "styx.share" => {
                let layer =
                    Layer::ALL.into_iter().find(|layer| layer.name().eq_ignore_ascii_case(value.trim()));
                self.share = layer.ok_or("must be vault, clade or lethe")?;
            }
            "styx.pass" => self.pass = folder.join(value),
            "styx.key" => self.key = folder.join(value),
            _ => {
                self.snapshot_every = (!is_none)
                    .then(|| value.parse().map_err(|_| "must be a length of time, such as 6h"))
                    .transpose()?
            }
        }
        Ok(())
    }

    /// The key in `styx.key`, which is made if there is none. It holds no money.
    pub(crate) fn own_key(&self) -> Result<LocalKey, ChainError> {
        if !self.key.exists() {
            LocalKey::random().write(&self.key, None)?;
        }
        LocalKey::read(&self.key, || crate::chain::passphrase("BARDO_PASSPHRASE", &self.key))
    }

    /// A Golem that registers itself speaks with the key that did.
    pub(crate) fn route(
        &self,
        folder: &Path,
        signer: Option<&Signer>,
        strategy: (&Path, &StrategyFile),
    ) -> anyhow::Result<Option<ClientConfig>> {
        let Some(origin) = &self.url else { return Ok(None) };
        let key = match signer {
            Some(Signer::Local(key)) => key.clone(),
            _ => self.own_key().map_err(|error| BadInput(format!("styx.key: {error}")))?,
        };
        let mut route = ClientConfig::new(origin, folder.into(), key, self.pass.clone());
        route.strategy = Some(strategy.1.clone());
        route.snapshots = self
            .snapshot_every
            .map(|every| (Duration::from_secs(every.seconds().unsigned_abs()), strategy.0.into()));
        Ok(Some(route))
    }
}
