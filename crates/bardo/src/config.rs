//! `golem.toml`: what a Golem runs on, as opposed to how it trades.

use std::path::{Path, PathBuf};
use std::time::Duration;

use golem_core::{Untrusted, text};
use golem_defi::Override;
use golem_market_data::read_limited;
use toml::de::{DeTable, DeValue};

use crate::inputs::BadInput;

const MAX_BYTES: u64 = 1 << 20;
const KEYS: [&str; 4] = ["strategy", "seed", "replay.file", "replay.pace"];

#[derive(Default)]
pub(crate) struct Config {
    pub(crate) strategy: Option<PathBuf>,
    pub(crate) seed: Option<u64>,
    pub(crate) replay: Option<PathBuf>,
    pub(crate) pace: Option<Duration>,
}

/// Reads a wait such as `250ms` or `2s`.
pub(crate) fn pace(text: &str) -> Result<Duration, String> {
    let wait = text.parse::<jiff::SignedDuration>().ok().and_then(|wait| Duration::try_from(wait).ok());
    wait.ok_or_else(|| "is not a length of time; write it like 250ms or 2s".into())
}

impl Config {
    /// Reads the file if there is one, then lays over it the overrides that are its own. Returns the rest,
    /// which are the strategy's.
    pub(crate) fn load(path: Option<&Path>, overrides: &[Override]) -> anyhow::Result<(Self, Vec<Override>)> {
        let mut config = Self::default();
        if let Some(path) = path {
            let bytes = read_limited(path, MAX_BYTES)?;
            let text = text::decode(&bytes);
            config.read(&text, path.parent().unwrap_or(Path::new(""))).map_err(|(at, cause)| {
                let line = text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
                BadInput(format!("{}, line {line}: {}", path.display(), Untrusted::from(cause)))
            })?;
        }
        let is_own = |flag: &Override| KEYS.contains(&flag.key()) || flag.key().starts_with("replay.");
        let (own, others): (Vec<_>, Vec<_>) = overrides.iter().cloned().partition(is_own);
        for flag in own {
            config
                .set(flag.key(), flag.value(), Path::new(""))
                .map_err(|cause| BadInput(format!("--set: {cause}")))?;
        }
        Ok((config, others))
    }

    /// A fault comes with its offset in the text.
    fn read(&mut self, text: &str, folder: &Path) -> Result<(), (usize, String)> {
        let root = DeTable::parse(text)
            .map_err(|error| (error.span().unwrap_or(0..0).start, error.message().to_owned()))?;
        for (name, value) in root.get_ref() {
            let settings = match value.get_ref() {
                DeValue::Table(table) => table
                    .iter()
                    .map(|(key, value)| (format!("{}.{}", name.get_ref(), key.get_ref()), value))
                    .collect(),
                _ => vec![(name.get_ref().to_string(), value)],
            };
            for (key, value) in settings {
                let written = match value.get_ref() {
                    DeValue::String(text) => Ok(text.as_ref()),
                    DeValue::Integer(number) if number.radix() == 10 => Ok(number.as_str()),
                    _ => {
                        Err(format!("`{}` takes text in quotes, or a whole number", Untrusted::excerpt(&key)))
                    }
                };
                written
                    .and_then(|written| self.set(&key, written, folder))
                    .map_err(|cause| (value.span().start, cause))?;
            }
        }
        Ok(())
    }

    /// Paths are taken from `folder`.
    fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), String> {
        let wrong = |complaint: &str| format!("{key} = `{}` {complaint}", Untrusted::excerpt(value));
        match key {
            "strategy" => self.strategy = Some(folder.join(value)),
            "seed" => {
                self.seed = Some(value.parse().map_err(|_| wrong("is not a whole number of zero or more"))?)
            }
            "replay.file" => self.replay = Some(folder.join(value)),
            "replay.pace" => self.pace = Some(pace(value).map_err(|complaint| wrong(&complaint))?),
            _ => {
                let help = text::suggest(key, KEYS).map_or_else(
                    || format!("choose from {}", KEYS.join(", ")),
                    |key| format!("did you mean `{key}`?"),
                );
                return Err(format!("unknown key `{}`; {help}", Untrusted::excerpt(key)));
            }
        }
        Ok(())
    }
}
