//! From a file and flags to [`GolemSettings`].

use std::path::Path;

use golem_defi::Override;
use golem_store::Store;
use serde::Deserialize;

use crate::entry::{SettingEntry, read_entries};
use crate::error::SettingsError;
use crate::keys;
use crate::models::ArchetypeChoice;
use crate::schema::GolemSettings;
use crate::tree::{Mismatch, SettingsTree};

/// The files that are looked for beside `golem.toml`, unless it names others.
const DEFAULT_FILES: [(&str, &str); 5] = [
    ("custody.key", "golem.key"),
    ("custody.grant", "grant.json"),
    ("watch", "watch"),
    ("styx.pass", "pass.json"),
    ("styx.key", "styx.key"),
];

impl GolemSettings {
    /// The keys whose value may be a TOML list.
    pub const LIST_KEYS: [&str; 1] = ["chain.rpc"];

    /// Reads the file if there is one, and lays over it the overrides that are its own. Also returns the other
    /// overrides, which are the strategy's.
    pub fn load(path: Option<&Path>, overrides: &[Override]) -> Result<(Self, Vec<Override>), SettingsError> {
        Self::load_with(path, overrides, Err)
    }

    /// Like [`Self::load`], but a wrong line of the file is given to `on_error`, and skipped if that returns `Ok`.
    pub fn load_with(
        path: Option<&Path>,
        overrides: &[Override],
        mut on_error: impl FnMut(SettingsError) -> Result<(), SettingsError>,
    ) -> Result<(Self, Vec<Override>), SettingsError> {
        let mut entries = Vec::new();
        for (key, file) in DEFAULT_FILES {
            let mut entry = SettingEntry::flag("the default", key, file);
            entry.folder = path.and_then(Path::parent).unwrap_or(Path::new("")).into();
            entries.push(entry);
        }
        for entry in path.map_or(Ok(Vec::new()), |path| read_entries(path, &Self::LIST_KEYS))? {
            match check(&entry) {
                Ok(()) => entries.push(entry),
                Err(error) => on_error(error)?,
            }
        }
        let (own, others): (Vec<_>, Vec<_>) =
            overrides.iter().cloned().partition(|flag| keys::is_in_known_table(flag.key()));
        entries.extend(own.iter().map(SettingEntry::from_override));
        Ok((Self::from_entries(&entries)?, others))
    }

    /// Reads entries, of which a later one replaces an earlier one with the same key.
    pub fn from_entries(entries: &[SettingEntry]) -> Result<Self, SettingsError> {
        entries.iter().try_for_each(check)?;
        deserialize(entries).map_err(|mismatch| SettingsError::Input(mismatch.to_string()))
    }
}

/// Reads one entry alone, so that an error has its place, and a flag cannot hide a wrong line.
fn check(entry: &SettingEntry) -> Result<(), SettingsError> {
    entry.value()?;
    if !keys::is_known(&entry.key) {
        return Err(entry.error(keys::describe_unknown(&entry.key)));
    }
    let wrong = |complaint: String| entry.error(format_args!("{} {complaint}", entry.key));
    let mut settings =
        deserialize(std::slice::from_ref(entry)).map_err(|mismatch| wrong(mismatch.to_string()))?;
    if settings.paths().any(|(_, path)| Store::is_own_file(path)) {
        return Err(wrong("names a file that is kept for a Golem's journal".into()));
    }
    match settings.archetype {
        Some(ArchetypeChoice::File(path)) if !path.is_file() => {
            Err(wrong(format!("names {}, which is not a file", path.display())))
        }
        _ => Ok(()),
    }
}

fn deserialize(entries: &[SettingEntry]) -> Result<GolemSettings, Mismatch> {
    let values = || entries.iter().filter_map(|entry| Some((entry.key.as_str(), entry.value().ok()?)));
    let mut settings = GolemSettings::deserialize(SettingsTree::new(values()))?;
    settings.written = values().map(|(key, value)| (key.into(), value.to_owned().into())).collect();
    for (key, path) in settings.paths() {
        if let Some(entry) = entries.iter().rfind(|entry| entry.key == key) {
            *path = entry.folder.join(&path);
        }
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> (tempfile::TempDir, std::path::PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("golem.toml");
        std::fs::write(&path, text).unwrap();
        (folder, path)
    }

    #[test]
    fn a_path_starts_from_its_file_and_a_flag_from_the_current_directory() {
        let (folder, path) =
            file("strategy = 'a.md'\n[chain]\nhistory = 'eth.csv'\n[fallback]\npayer_key = 'k'\n");
        let (settings, _) =
            GolemSettings::load(Some(&path), &[Override::new("chain.history", "btc.csv")]).unwrap();
        assert_eq!(settings.strategy_path(), folder.path().join("a.md"));
        assert_eq!(settings.fallback.payer_key, Some(folder.path().join("k")));
        assert_eq!(settings.custody.grant, folder.path().join("grant.json"));
        assert_eq!(settings.chain.history, Some("btc.csv".into()));
    }

    #[test]
    fn an_error_has_its_line_and_says_what_to_write() {
        for (text, expected) in [
            ("\n[chain]\ntik = '1h'", "line 3: unknown key `chain.tik`; did you mean `chain.tick`?"),
            ("[embedder]\nmodle = 'm'", "did you mean `embedder.model`?"),
            ("[addresses]\nusdx = 'none'", "did you mean `addresses.usd"),
            ("[chain]\nseed = 1", "move `seed` above the first [table]"),
            ("[costs]\nfee_bps = 1", "that belongs in the strategy's file"),
            ("[replay]\nsomething_else = 1", "choose from file, pace"),
            ("chain = 'base'", "unknown key `chain`"),
            (
                "[chain]\nconfirmations = 51",
                "line 2: chain.confirmations = `51` must be a whole number from 1 to 50",
            ),
            ("[chain]\nanchor_every = '366d'", "from 1s to 365d"),
            ("seed = [1]", "`seed` takes text in quotes, or a number"),
            ("archetype = 'mine.toml'", "mine.toml, which is not a file"),
            ("[chain]\nrpc = 'ftp://secret'", "chain.rpc must be a URL"),
        ] {
            let (_folder, path) = file(text);
            let error = GolemSettings::load(Some(&path), &[]).err().unwrap().to_string();
            assert!(error.contains(expected) && !error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn a_wrong_line_can_be_skipped() {
        let (_folder, path) = file("mode = 'real'\nseed = 4\n");
        let mut skipped = 0;
        let skip = |_| {
            skipped += 1;
            Ok(())
        };
        let (settings, _) = GolemSettings::load_with(Some(&path), &[], skip).unwrap();
        assert_eq!((skipped, settings.seed, settings.is_live()), (1, Some(4), false));
    }

    #[test]
    fn a_portable_copy_keeps_variables_and_reads_back() {
        let (folder, path) = file(
            "seed = 7\n[chain]\nrpc = ['http://127.0.0.1:1', 'http://127.0.0.1:2']\nuniswap = 'v4'\n[inference]\napi_key = '$UNSET'\ncache = 'c'\n",
        );
        let copy = GolemSettings::load(Some(&path), &[]).unwrap().0.to_portable_toml();
        let (_other, path) = file(&copy);
        let (settings, _) = GolemSettings::load(Some(&path), &[]).unwrap();
        assert_eq!((settings.seed, settings.chain.rpc.len()), (Some(7), 2));
        assert_eq!(settings.chain.uniswap, Some(crate::value::UniswapVersion::V4));
        assert_eq!(settings.inference.api_key.unwrap().expose(), "$UNSET");
        assert_eq!(settings.inference.cache, Some(folder.path().join("c")));
    }
}
