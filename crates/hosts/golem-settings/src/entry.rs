//! A TOML file of settings, flattened into entries that each know where they were written.

use std::path::{Path, PathBuf};

use golem_core::{Untrusted, text};
use golem_defi::Override;
use golem_market_data::read_limited;
use toml::de::{DeTable, DeValue};

use crate::error::SettingsError;

const MAX_BYTES: u64 = 1 << 20;
const MOST_WRONG_LINES: usize = 50;

/// One key and its value. The value is text, so that a file and a `--set` flag are read in the same way.
#[derive(Clone)]
pub struct SettingEntry {
    /// Such as `chain.tick`.
    pub key: String,
    /// The folder that a relative path in it starts from.
    pub folder: PathBuf,
    /// `None` for a kind of TOML value that no setting takes.
    value: Option<String>,
    /// Such as `golem.toml, line 4`.
    place: String,
}

impl SettingEntry {
    /// An entry from a flag. `place` is the flag, as an error should name it.
    pub fn flag(place: &str, key: &str, value: &str) -> Self {
        Self { key: key.into(), folder: PathBuf::new(), value: Some(value.into()), place: place.into() }
    }

    /// An entry from `--set`.
    pub fn from_override(flag: &Override) -> Self {
        Self::flag("--set", flag.key(), flag.value())
    }

    /// Its value as text.
    pub fn value(&self) -> Result<&str, SettingsError> {
        let complaint = || format!("`{}` takes text in quotes, or a number", Untrusted::excerpt(&self.key));
        self.value.as_deref().ok_or_else(|| self.error(complaint()))
    }

    /// An error that starts with where the entry was written.
    pub fn error(&self, cause: impl ToString) -> SettingsError {
        SettingsError::Input(format!("{}: {}", self.place, Untrusted::from(cause.to_string())))
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, SettingsError> {
    Ok(text::decode(&read_limited(path, MAX_BYTES)?).into_owned())
}

/// Reads a file's entries in order. Only the keys in `lists` may have a list, whose items are joined with spaces.
pub fn read_entries(path: &Path, lists: &[&str]) -> Result<Vec<SettingEntry>, SettingsError> {
    let text = read_text(path)?;
    let root = DeTable::parse(&text).map_err(|error| {
        let place = place(path, &text, error.span().map_or(0, |span| span.start));
        SettingsError::Input(format!("{place}: {}", Untrusted::new(error.message())))
    })?;
    Ok(flatten(root.get_ref(), path, &text, lists))
}

/// The entries of a file that may not be valid TOML, without the lines that cannot be read.
pub(crate) fn salvage_entries(path: &Path, lists: &[&str]) -> Vec<SettingEntry> {
    let mut text = read_text(path).unwrap_or_default();
    for _ in 0..MOST_WRONG_LINES {
        let offset = match DeTable::parse(&text) {
            Ok(root) => return flatten(root.get_ref(), path, &text, lists),
            Err(error) => error.span().map_or(0, |span| span.start),
        };
        let mut lines = Vec::from_iter(text.split('\n').map(String::from));
        let wrong = &mut lines[line_at(&text, offset) - 1];
        // A heading is put right, or the keys under it would fall into the table before.
        let table = wrong.trim().strip_prefix('[').map(|rest| rest.trim_matches(['[', ']', ' ']));
        *wrong =
            table.map(|table| format!("[{table}]")).filter(|heading| heading != wrong).unwrap_or_default();
        text = lines.join("\n");
    }
    Vec::new()
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

fn place(path: &Path, text: &str, offset: usize) -> String {
    format!("{}, line {}", path.display(), line_at(text, offset))
}

fn flatten(root: &DeTable<'_>, path: &Path, text: &str, lists: &[&str]) -> Vec<SettingEntry> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut entries = Vec::new();
    for (name, value) in root {
        let settings = match value.get_ref() {
            DeValue::Table(table) => table
                .iter()
                .map(|(key, value)| (format!("{}.{}", name.get_ref(), key.get_ref()), value))
                .collect(),
            _ => vec![(name.get_ref().to_string(), value)],
        };
        entries.extend(settings.into_iter().map(|(key, value)| SettingEntry {
            value: as_text(value.get_ref(), lists.contains(&key.as_str())),
            place: place(path, text, value.span().start),
            folder: folder.into(),
            key,
        }));
    }
    entries
}

/// A number keeps its digits as they were written, so that an amount of money is never rounded through a float.
fn as_text(value: &DeValue<'_>, may_be_list: bool) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) if number.radix() == 10 => Some(number.as_str().into()),
        DeValue::Float(number) => Some(number.as_str().into()),
        DeValue::Boolean(flag) => Some(flag.to_string()),
        DeValue::Array(list) if may_be_list => {
            list.iter().map(|item| Some(format!("{} ", item.get_ref().as_str()?))).collect()
        }
        _ => None,
    }
}
