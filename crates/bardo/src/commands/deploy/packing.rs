//! From a deployment's folder to what its place is sent. A provider shows its settings to anyone on the account, so
//! whatever may be a secret is taken out of them.

use bardo_cloud::{Bundle, Cargo};
use golem_market_data::{ReadOptions, Series};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::deployment::Deployment;
use crate::bundled::FILES;
use crate::commands::hosted::strategy_text;
use crate::config::{Config, resolved};
use crate::inputs::BadInput;
use crate::screen;
use crate::settings_file;

/// These name files of the owner's machine, which the bundle has its own for.
const LOCAL: [&str; 9] = [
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

fn settings(deployment: &Deployment, cargo: &mut Cargo) -> anyhow::Result<String> {
    let mut text = String::from("strategy = \"STRATEGY.md\"\nstyx.key = \"golem.key\"\n");
    for line in settings_file::read(&deployment.settings(), &["chain.rpc"])? {
        line.apply(|key, value| {
            if key == "tools"
                || key.ends_with("payer_key")
                || key.ends_with("passphrase_file")
                || (key == "archetype" && value.ends_with(".toml"))
            {
                return Err(format!(
                    "{key} names a file of this machine, which a deployed Golem cannot have"
                ));
            }
            let mut hide = |item: &str| {
                let name = format!("BARDO_SECRET_{}", cargo.secrets.len());
                cargo.secrets.insert(name.clone(), resolved(item)?.into());
                Ok::<_, String>(format!("${name}"))
            };
            let value = match key {
                "chain.rpc" => value
                    .split([' ', ','])
                    .filter(|url| !url.is_empty())
                    .map(hide)
                    .collect::<Result<Vec<_>, _>>()?
                    .join(" "),
                _ if key.ends_with("api_key") || key.ends_with("base_url") || value.starts_with('$') => {
                    hide(value)?
                }
                _ => value.into(),
            };
            text.extend((!LOCAL.contains(&key)).then(|| format!("{key} = {}\n", json!(value))));
            Ok(())
        })?;
    }
    Ok(text)
}

/// Fills in the bundle and its secrets, and returns a hash that changes when they do. Prices count for nothing in that,
/// since only a newborn reads them.
pub(super) fn pack(deployment: &Deployment, config: &Config, cargo: &mut Cargo) -> anyhow::Result<String> {
    let (mut bundle, [toml, strategy, grant, pass, history]) = (Bundle::default(), FILES.map(String::from));
    bundle.set = deployment.set.clone();
    bundle.files.extend([
        (toml.clone(), settings(deployment, cargo)?),
        (strategy, strategy_text(&config.strategy())?),
    ]);
    for (name, path) in [(grant, &config.grant), (pass, &config.styx.pass)] {
        bundle.files.extend(path.exists().then(|| strategy_text(path)).transpose()?.map(|text| (name, text)));
    }
    let secrets = Vec::from_iter(cargo.secrets.values().map(|secret| secret.expose()));
    let (hash, room) =
        (Sha256::digest(json!([bundle, secrets, deployment.place]).to_string()), deployment.place.room());
    cargo.bundle = bundle.pack();
    if cargo.bundle.len() > room {
        return Err(BadInput(format!(
            "packed, its strategy and settings take {} characters, and this provider carries {room}",
            cargo.bundle.len()
        ))
        .into());
    }
    let series = config
        .chain
        .history
        .as_ref()
        .filter(|path| path.exists())
        .map(|path| Series::read(path, ReadOptions::default()))
        .transpose()?;
    bundle.files.entry(toml).and_modify(|text| *text += "chain.history = \"history.csv\"\n");
    let all = series.as_ref().map_or(&[][..], Series::bars);
    for kept in std::iter::successors(Some(all.len().min(100_000)), |kept| Some(kept * 3 / 4))
        .take_while(|kept| *kept > 1)
    {
        let rows = all[all.len() - kept..]
            .iter()
            .map(|bar| format!("{},{},{},{},{}\n", bar.time.unix(), bar.open, bar.high, bar.low, bar.close));
        bundle.files.insert(
            history.clone(),
            String::from("timestamp,open,high,low,close\n") + &String::from_iter(rows),
        );
        if let Some(packed) = Some(bundle.pack()).filter(|packed| packed.len() <= room) {
            cargo.bundle = packed;
            (kept < all.len() && config.address.is_none())
                .then(|| screen::note(format_args!("only the last {kept} bars of its history fit")));
            break;
        }
    }
    Ok(format!("{hash:x}")[..24].into())
}
