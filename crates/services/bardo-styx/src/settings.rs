//! What an operator can set.

use std::path::{Path, PathBuf};

use bardo_serve::setting::{self, address, list, resolved, units, whole};
use bardo_serve::{Bucket, CommonSettings, Error};
use golem_core::Secret;
use golem_evm::{Address, usdc};
use styx_protocol::origin_of;

const KEYS: &str =
    "aliases valkey valkey_ca lethe.reviewers search.price pay_to limits.connections limits.entries";

/// A relay's settings, which are given as the text of `styx.toml`.
#[derive(Clone)]
pub struct StyxSettings {
    pub(crate) common: CommonSettings,
    pub(crate) bucket: Bucket,
    /// Other origins that it is reached at.
    pub(crate) aliases: Vec<String>,
    pub(crate) valkey: Option<Secret>,
    /// The authority of a `rediss://` server, if the system does not trust it.
    pub(crate) valkey_ca: Option<PathBuf>,
    pub(crate) reviewers: Vec<Address>,
    /// In millionths of a dollar.
    pub(crate) price: u64,
    pub(crate) pay_to: Option<Address>,
    pub(crate) connections: usize,
    /// For one owner.
    pub(crate) entries: u64,
}

impl Default for StyxSettings {
    fn default() -> Self {
        Self {
            common: CommonSettings::new(8_403, "bardo-styx"),
            bucket: Bucket::default(),
            aliases: Vec::new(),
            valkey: None,
            valkey_ca: None,
            reviewers: Vec::new(),
            price: 0,
            pay_to: None,
            connections: 10_000,
            entries: 100_000,
        }
    }
}

impl StyxSettings {
    /// Sets one key, such as `search.price`. A path is taken from `folder`, and a list has spaces or commas in it.
    pub fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), Error> {
        let value = value.trim();
        setting::set(&[CommonSettings::KEYS, Bucket::KEYS, KEYS], key, || {
            match key {
                "url" => self.common.url = origin_of(&resolved(value)?)?,
                _ if self.common.apply(key, value, folder)? || self.bucket.apply(key, value, folder)? => {}
                "aliases" => self.aliases = list(value, origin_of)?,
                "valkey" => self.valkey = Some(resolved(value)?.into()),
                "valkey_ca" => self.valkey_ca = Some(folder.join(value)),
                "lethe.reviewers" => self.reviewers = list(value, address)?,
                "search.price" => self.price = units(value, usdc(1_000_000), 0)?,
                "pay_to" => self.pay_to = Some(address(value)?),
                "limits.connections" => self.connections = whole(value, 1, 1_000_000)? as usize,
                _ => self.entries = whole(value, 100, 10_000_000)?,
            }
            Ok(())
        })
    }
}
