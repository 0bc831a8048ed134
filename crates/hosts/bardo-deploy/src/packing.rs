//! From a deployment's folder to what its place is sent. A provider shows an app's settings to anyone on the account,
//! so whatever may be a secret is taken out of them.

use std::collections::BTreeMap;
use std::path::Path;

use bardo_cloud::{Bundle, Release};
use bardo_user::User;
use golem_core::Secret;
use golem_market_data::{Bar, ReadOptions, Series};
use golem_settings::{GolemSettings, is_secret, read_entries, resolve_variable};
use golem_setup::bundled::{GRANT_FILE, HISTORY_FILE, PASS_FILE, SETTINGS_FILE, STRATEGY_FILE};
use golem_setup::strategy_text;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::deployment::{Deployment, random_id};
use crate::error::DeployError;

/// These describe the owner's machine, and are left out. The bundle has its own files for them.
const LOCAL_KEYS: [&str; 9] = [
    "strategy",
    "chain.history",
    "custody.address",
    "custody.key",
    "custody.grant",
    "styx.pass",
    "styx.key",
    "inference.cache",
    "metrics.file",
];
const MOST_BARS: usize = 100_000;

/// The settings with each secret replaced by `$NAME`, and the secrets by their names.
fn split_secrets(path: &Path) -> Result<(String, BTreeMap<String, Secret>), DeployError> {
    let mut text = String::from("strategy = \"STRATEGY.md\"\nstyx.key = \"golem.key\"\n");
    let mut secrets = BTreeMap::new();
    for entry in read_entries(path, &GolemSettings::LIST_KEYS)? {
        let (key, value) = (entry.key.as_str(), entry.value()?);
        let needs_local_file = key == "tools"
            || key.ends_with("payer_key")
            || key.ends_with("passphrase_file")
            || (key == "archetype" && value.ends_with(".toml"));
        if needs_local_file {
            return Err(entry
                .error(format_args!("{key} names a file of this machine, which a deployed Golem cannot have"))
                .into());
        }
        let mut hide = |secret: &str| -> Result<String, DeployError> {
            let name = format!("BARDO_SECRET_{}", secrets.len());
            secrets
                .insert(name.clone(), resolve_variable(secret).map_err(|cause| entry.error(cause))?.into());
            Ok(format!("${name}"))
        };
        let value = if key == "chain.rpc" {
            let urls = value.split([' ', ',']).filter(|url| !url.is_empty());
            urls.map(hide).collect::<Result<Vec<_>, _>>()?.join(" ")
        } else if key.ends_with("base_url") || is_secret(key, value) || value.starts_with('$') {
            hide(value)?
        } else {
            value.into()
        };
        if !LOCAL_KEYS.contains(&key) {
            text += &format!("{key} = {}\n", json!(value));
        }
    }
    Ok((text, secrets))
}

/// Packs the folder. The release's label changes when its files or secrets do. Prices count for nothing in that,
/// since only a new Golem reads them.
pub(crate) fn pack(
    deployment: &Deployment,
    settings: &GolemSettings,
    user: &dyn User,
) -> Result<Release, DeployError> {
    let (settings_text, secrets) = split_secrets(&deployment.settings_path())?;
    let mut bundle = Bundle::default();
    bundle.set = deployment.overrides.clone();
    bundle.files.insert(SETTINGS_FILE.into(), settings_text);
    bundle.files.insert(STRATEGY_FILE.into(), strategy_text(&settings.strategy_path())?);
    for (name, path) in [(GRANT_FILE, &settings.custody.grant), (PASS_FILE, &settings.styx.pass)] {
        if path.exists() {
            bundle.files.insert(name.into(), strategy_text(path)?);
        }
    }
    let exposed = Vec::from_iter(secrets.values().map(Secret::expose));
    let hash = format!("{:x}", Sha256::digest(json!([bundle, exposed, deployment.place]).to_string()));
    let limit = deployment.place.bundle_limit();
    let mut packed = bundle.pack();
    if packed.len() > limit {
        return Err(DeployError::Input(format!(
            "packed, its strategy and settings take {} characters, and this provider carries {limit}",
            packed.len()
        )));
    }
    if let Some(path) = settings.chain.history.as_ref().filter(|path| path.exists()) {
        let series = Series::read(path, ReadOptions::default())?;
        if let Some((with_history, kept)) = pack_with_history(bundle, series.bars(), limit) {
            packed = with_history;
            if kept < series.bars().len() && settings.custody.address.is_none() {
                user.note(&format!("only the last {kept} bars of its history fit"));
            }
        }
    }
    Ok(Release {
        bundle: packed,
        secrets,
        program: None,
        label: format!("{}.{}", deployment.id, &hash[..24]),
        id: random_id(),
    })
}

/// The bundle with as many of the latest bars as fit in `limit`, and how many that is.
fn pack_with_history(mut bundle: Bundle, bars: &[Bar], limit: usize) -> Option<(String, usize)> {
    *bundle.files.get_mut(SETTINGS_FILE)? += &format!("chain.history = \"{HISTORY_FILE}\"\n");
    let mut kept = bars.len().min(MOST_BARS);
    while kept > 1 {
        let mut csv = String::from("timestamp,open,high,low,close\n");
        csv.extend(
            bars[bars.len() - kept..].iter().map(|bar| {
                format!("{},{},{},{},{}\n", bar.time.unix(), bar.open, bar.high, bar.low, bar.close)
            }),
        );
        bundle.files.insert(HISTORY_FILE.into(), csv);
        let packed = bundle.pack();
        if packed.len() <= limit {
            return Some((packed, kept));
        }
        kept = kept * 3 / 4;
    }
    None
}
