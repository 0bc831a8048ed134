//! The settings that may be kept for a later start, and reading them back when the file no longer can be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use golem_defi::Override;

use crate::entry::{SettingEntry, salvage_entries};
use crate::error::SettingsError;
use crate::keys::{is_in_known_table, is_model_key};
use crate::schema::GolemSettings;
use crate::value::items;

/// Whether a value may hold a credential. `$NAME` holds none, and nor does a URL that is only a host and a port.
pub fn is_secret(key: &str, value: &str) -> bool {
    let is_credential = ["api_key", "token", "webhook"].iter().any(|ending| key.ends_with(ending));
    let has_more_than_host = |url: &str| {
        url.split_once("://")
            .is_some_and(|(_, rest)| rest.trim_end_matches('/').contains(['/', '?', '#', '@']))
    };
    items(value).any(|item| !item.starts_with('$') && (is_credential || has_more_than_host(item)))
}

/// Whether a flag is meant for `golem.toml`, and not for the strategy.
pub fn is_own_flag(flag: &Override) -> bool {
    is_in_known_table(flag.key())
}

impl GolemSettings {
    /// Every setting that was written, but for secrets, with its paths made absolute.
    pub fn without_secrets(&self) -> BTreeMap<String, String> {
        let absolute = |path: &PathBuf| Some(std::path::absolute(path).ok()?.to_string_lossy().into_owned());
        let paths: BTreeMap<_, _> =
            self.clone().paths().filter_map(|(key, path)| Some((key, absolute(path)?))).collect();
        let kept = self.written.iter().filter(|(key, value)| !is_secret(key, value.expose()));
        kept.map(|(key, value)| {
            (key.clone(), paths.get(key.as_str()).map_or(value.expose(), String::as_str).to_owned())
        })
        .collect()
    }

    /// The names of the environment variables that its values name with `$`.
    pub fn variables(&self) -> BTreeSet<String> {
        let all = self.written.values().flat_map(|value| items(value.expose()));
        all.filter_map(|item| item.strip_prefix('$')).map(String::from).collect()
    }

    /// Those of the flags behind these settings that a later start can take up, with their paths made absolute. That
    /// is no secret, and no part of a model that would be incomplete without one. Its caps do last.
    pub fn lasting_flags(&self, flags: &[Override]) -> Vec<Override> {
        let values = self.without_secrets();
        let table = |flag: &Override| flag.key().split('.').next().map(str::to_owned);
        let is_incomplete = |flag: &Override| {
            let lacks =
                |other: &Override| table(other) == table(flag) && is_secret(other.key(), other.value());
            is_model_key(flag.key()) && !flag.key().ends_with("_cap") && flags.iter().any(lacks)
        };
        let lasting = |flag: &Override| match is_own_flag(flag) {
            true => Some(Override::new(flag.key(), values.get(flag.key())?)),
            false => Some(flag.clone()),
        };
        flags.iter().filter(|flag| !is_incomplete(flag)).filter_map(lasting).collect()
    }

    /// Reads what [`Self::without_secrets`] gave, with these flags over it. The secrets come from whichever lines of
    /// the file can still be read, and so does `mode`, since an owner who has asked for paper must never trade live.
    pub fn load_last_good(
        path: &Path,
        last_good: &BTreeMap<String, String>,
        flags: &[Override],
    ) -> Result<Self, SettingsError> {
        let place = "the last good settings";
        let mut entries =
            Vec::from_iter(last_good.iter().map(|(key, value)| SettingEntry::flag(place, key, value)));
        let is_wanted = |entry: &SettingEntry| {
            let is_lacking =
                entry.key == "mode" || entry.value().is_ok_and(|value| is_secret(&entry.key, value));
            is_lacking && Self::from_entries(std::slice::from_ref(entry)).is_ok()
        };
        entries.extend(salvage_entries(path, &Self::LIST_KEYS).into_iter().filter(is_wanted));
        entries.extend(flags.iter().filter(|flag| is_own_flag(flag)).map(SettingEntry::from_override));
        Self::from_entries(&entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_file_still_gives_its_secrets_and_its_mode_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("golem.toml");
        let good = "mode = 'live'\n[chain]\ntick = '1h'\nrpc = [\n'http://127.0.0.1:1/key',\n'http://127.0.0.1:2'\n]\n";
        std::fs::write(&path, good).unwrap();
        let kept = GolemSettings::load(Some(&path), &[]).unwrap().0.without_secrets();
        assert!(!format!("{kept:?}").contains("/key"));
        for (old, new, is_live) in [
            ("mode", "oops\nmode", true),
            ("[chain]", "[chain", true),
            ("'1h'", "'5m", true),
            ("'1h'", "'5m'\ntick = 1\n[chain]", true),
            ("'live'", "'liv'", true),
            ("'live'", "'paper'\n=", false),
        ] {
            std::fs::write(&path, good.replace(old, new)).unwrap();
            let settings = GolemSettings::load_last_good(&path, &kept, &[]).unwrap();
            let found = (settings.is_live(), settings.chain.rpc.len(), settings.chain.tick);
            assert_eq!(found, (is_live, 2, Some(golem_core::Span::HOUR)), "{new}");
        }
    }
}
