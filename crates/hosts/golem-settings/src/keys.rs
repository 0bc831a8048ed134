//! The keys of `golem.toml`, as serde knows them, and help for one that is not among them.

use std::sync::LazyLock;

use golem_core::{Untrusted, text};
use golem_evm::AddressBook;
use serde::Deserialize;

use crate::schema::GolemSettings;
use crate::tree::{Mismatch, SettingsTree};

const MODEL_TABLES: [&str; 4] = ["inference", "fallback", "deliberate", "embedder"];
const STRATEGY_TABLES: [&str; 10] =
    ["pool", "lending", "params", "tunable", "costs", "limits", "life", "gate", "attention", "mind"];

/// Every key, such as `seed` and `chain.tick`.
static KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut keys = Vec::new();
    for name in keys_beside("?") {
        let inner = match *name {
            "addresses" => {
                let mut book = AddressBook::of(8_453).expect("Base has a book");
                book.entries().map(|(name, _)| name).to_vec()
            }
            _ => keys_beside(&format!("{name}.?")).to_vec(),
        };
        if inner.is_empty() {
            keys.push(name.to_string());
        }
        keys.extend(inner.iter().map(|key| format!("{name}.{key}")));
    }
    keys
});

/// Serde lists a struct's fields when it refuses an unknown one. The list is empty for a value that is not a table.
fn keys_beside(unknown: &str) -> &'static [&'static str] {
    match GolemSettings::deserialize(SettingsTree::new([(unknown, "")])) {
        Err(Mismatch::UnknownKey(keys)) => keys,
        Ok(_) | Err(Mismatch::Value(_)) => &[],
    }
}

fn table_of(key: &str) -> &str {
    key.split_once('.').map_or(key, |(table, _)| table)
}

pub(crate) fn is_known(key: &str) -> bool {
    KEYS.iter().any(|known| known == key)
}

/// Whether a key is meant for `golem.toml`, however the part after its table is spelt.
pub(crate) fn is_in_known_table(key: &str) -> bool {
    KEYS.iter().any(|known| table_of(known) == table_of(key))
}

/// Whether a key is the archetype or is in a model's table, however the part after its table is spelt.
pub fn is_model_key(key: &str) -> bool {
    key == "archetype" || key.split_once('.').is_some_and(|(table, _)| MODEL_TABLES.contains(&table))
}

pub(crate) fn describe_unknown(key: &str) -> String {
    let (table, last) = key.split_once('.').unwrap_or((key, ""));
    let help = if is_known(last) {
        format!("move `{last}` above the first [table]")
    } else if STRATEGY_TABLES.contains(&table) {
        "that belongs in the strategy's file".into()
    } else if let Some(nearest) = text::suggest(key, KEYS.iter().map(String::as_str)) {
        format!("did you mean `{nearest}`?")
    } else {
        let in_table = keys_beside(&format!("{table}.?"));
        let choices = if in_table.is_empty() { keys_beside("?") } else { in_table };
        format!("choose from {}", choices.join(", "))
    };
    format!("unknown key `{}`; {help}", Untrusted::excerpt(key))
}
