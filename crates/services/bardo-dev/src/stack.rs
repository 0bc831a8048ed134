//! Starting the chain and its services.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use bardo_devnet::Devnet;
use bardo_user::User;
use golem_defi::Override;
use golem_evm::Address;
use serde_json::json;

use crate::error::DevError;
use crate::folder::{self, COMPUTE_DIR, STYX_DIR, local_addresses};
use crate::market::DevMarket;

const SHARED_SETTINGS: [(&str, &str); 3] =
    [("listen", "127.0.0.1:0"), ("chain.confirmations", "1"), ("limits.requests_a_minute", "60000")];
const COMPUTE_SETTINGS: [(&str, &str); 7] = [
    ("dev.tethered", "true"),
    ("dev.unisolated", "true"),
    ("golems.tick", "1s"),
    ("golems.gas", "0.01"),
    ("pool.size", "2"),
    ("caps.owner", "400"),
    ("caps.region", "400"),
];

/// A chain and its services, which stop when this is dropped. The fields drop in order, so the chain goes last.
pub struct DevStack {
    /// Bardo Compute.
    pub compute: bardo_compute::ComputeService,
    /// The relay.
    pub styx: bardo_styx::StyxService,
    /// The chain.
    pub chain: Devnet,
    /// The folder, as an absolute path.
    pub dir: PathBuf,
    _lock: File,
}

impl DevStack {
    /// Starts everything, and writes the folder. `overrides` are Compute's settings, or after `styx.` the relay's.
    /// The services give `log` their warnings.
    pub fn start(
        dir: &Path,
        market: &DevMarket,
        overrides: &[Override],
        user: &dyn User,
        log: fn(&str),
    ) -> Result<Self, DevError> {
        let mut lock = folder::claim(dir)?;
        let dir = std::path::absolute(dir)?;
        let mut chain =
            Devnet::start(market.prices.price_at(0), |package| user.note(&format!("installing {package}")))?;
        chain.open_lender()?;
        chain.open_markets()?;
        let services = ServiceDefaults { chain: &chain, dir: &dir, overrides };

        let mut settings = bardo_styx::StyxSettings::default();
        let reviewer = chain.accounts()[1].address.to_string();
        services.apply(STYX_DIR, &[("lethe.reviewers", &reviewer)], |key, value, folder| {
            settings.set(key, value, folder)
        })?;
        let styx = bardo_styx::StyxService::start(settings, log)?;
        if let Some(payer) = styx.gas_payer() {
            fund(&chain, payer)?;
        }
        folder::write_files(&chain, &dir, market.prices.before(), styx.url())
            .map_err(|error| DevError::context(error, format!("cannot set up {}", dir.display())))?;

        let mut settings = bardo_compute::ComputeSettings::default();
        let mut own = COMPUTE_SETTINGS.to_vec();
        own.push(("styx.url", styx.url()));
        settings.price_source = Some(market.prices.clone());
        services.apply(COMPUTE_DIR, &own, |key, value, folder| settings.set(key, value, folder))?;
        let compute = bardo_compute::ComputeService::start(settings, log)?;
        fund(&chain, compute.treasury())?;
        lock.write_all(chain.url().as_bytes())?;
        Ok(Self { compute, styx, chain, dir, _lock: lock })
    }
}

struct ServiceDefaults<'a> {
    chain: &'a Devnet,
    dir: &'a Path,
    overrides: &'a [Override],
}

impl ServiceDefaults<'_> {
    /// Gives `set` a service's settings and then its overrides. Its folder is cleared, since its records are of the last chain.
    fn apply(
        &self,
        folder: &str,
        own: &[(&str, &str)],
        mut set: impl FnMut(&str, &str, &Path) -> Result<(), bardo_serve::Error>,
    ) -> Result<(), DevError> {
        for (name, address) in local_addresses(self.chain) {
            set(&format!("addresses.{name}"), &address.to_string(), self.dir)?;
        }
        for (key, value) in
            [&SHARED_SETTINGS[..], &[("dir", folder), ("chain.rpc", self.chain.url())], own].concat()
        {
            set(key, value, self.dir)?;
        }
        for flag in self.overrides {
            // `styx.url` is Compute's own setting.
            let relay_key = flag.key().strip_prefix("styx.").filter(|key| *key != "url");
            if relay_key.is_some() == (folder == STYX_DIR) {
                set(relay_key.unwrap_or(flag.key()), flag.value(), Path::new(""))
                    .map_err(|error| DevError::Input(format!("--set: {error}")))?;
            }
        }
        let path = self.dir.join(folder);
        if path.exists() {
            fs::remove_dir_all(path).map_err(|error| {
                DevError::context(error, format!("cannot clear the last chain's {folder} folder"))
            })?;
        }
        Ok(())
    }
}

/// Gives an account a thousand ether.
fn fund(chain: &Devnet, account: Address) -> Result<(), DevError> {
    Ok(chain.rpc().request("anvil_setBalance", json!([account, format!("{:#x}", 10u128.pow(21))]))?)
}
