//! A TOML file of settings, as lines that each know where they stand.

use std::path::Path;

use golem_core::{Untrusted, text};
use golem_market_data::read_limited;
use toml::de::{DeTable, DeValue};

use crate::inputs::BadInput;

const MAX_BYTES: u64 = 1 << 20;

pub(crate) struct Line {
    place: String,
    key: String,
    /// `None` for a kind of value that no setting takes.
    value: Option<String>,
}

impl Line {
    /// Gives `set` the key and the value as text, and puts the line's place before any complaint.
    pub(crate) fn apply(&self, set: impl FnOnce(&str, &str) -> Result<(), String>) -> Result<(), BadInput> {
        let value = self
            .value
            .as_ref()
            .ok_or_else(|| format!("`{}` takes text in quotes, or a number", Untrusted::excerpt(&self.key)));
        value
            .and_then(|value| set(&self.key, value))
            .map_err(|cause| BadInput(format!("{}: {}", self.place, Untrusted::from(cause))))
    }
}

/// Only the keys in `lists` may have a list, whose items are joined with spaces.
pub(crate) fn read(path: &Path, lists: &[&str]) -> anyhow::Result<Vec<Line>> {
    let bytes = read_limited(path, MAX_BYTES)?;
    let text = text::decode(&bytes);
    let place = |at: usize| {
        format!(
            "{}, line {}",
            path.display(),
            text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1
        )
    };
    let root = DeTable::parse(&text).map_err(|error| {
        BadInput(format!(
            "{}: {}",
            place(error.span().unwrap_or(0..0).start),
            Untrusted::new(error.message())
        ))
    })?;
    let mut lines = Vec::new();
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
                DeValue::String(text) => Some(text.to_string()),
                DeValue::Integer(number) if number.radix() == 10 => Some(number.as_str().into()),
                DeValue::Float(number) => Some(number.as_str().into()),
                DeValue::Boolean(flag) => Some(flag.to_string()),
                DeValue::Array(list) if lists.contains(&key.as_str()) => {
                    list.iter().map(|item| Some(format!("{} ", item.get_ref().as_str()?))).collect()
                }
                _ => None,
            };
            lines.push(Line { place: place(value.span().start), key, value: written });
        }
    }
    Ok(lines)
}

/// Sets one key of one table in a file, and leaves the rest of it as it is.
pub(crate) fn put(path: &Path, [table, key]: [&str; 2], value: &str) -> anyhow::Result<()> {
    let mut document: toml_edit::DocumentMut = text::decode(&read_limited(path, MAX_BYTES)?).parse()?;
    document.entry(table).or_insert(toml_edit::table())[key] = toml_edit::value(value);
    Ok(golem_evm::write_private(&path.canonicalize()?, document.to_string().trim_end(), true)?)
}
