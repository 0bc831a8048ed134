//! Entries as a tree that serde can read, with an error that keeps what serde knows of the keys.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::de::value::MapDeserializer;
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};

/// Why a tree does not fit the settings.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Mismatch {
    /// A table has no such key. These are the keys that it has.
    #[error("is not a known key")]
    UnknownKey(&'static [&'static str]),
    /// A value is wrong. The complaint reads after its key.
    #[error("{0}")]
    Value(String),
}

impl de::Error for Mismatch {
    fn custom<T: Display>(complaint: T) -> Self {
        Self::Value(complaint.to_string())
    }

    fn unknown_field(_: &str, expected: &'static [&'static str]) -> Self {
        Self::UnknownKey(expected)
    }
}

pub(crate) enum SettingsTree {
    Text(String),
    Table(BTreeMap<String, SettingsTree>),
}

impl SettingsTree {
    /// A later value for a key replaces an earlier one.
    pub(crate) fn new<'a>(values: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut root = BTreeMap::new();
        for (key, value) in values {
            let value = Self::Text(value.into());
            let Some((table, key)) = key.split_once('.') else {
                root.insert(key.to_owned(), value);
                continue;
            };
            if let Self::Table(table) = root.entry(table.to_owned()).or_insert(Self::Table(BTreeMap::new())) {
                table.insert(key.into(), value);
            }
        }
        Self::Table(root)
    }
}

impl<'de> Deserializer<'de> for SettingsTree {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self {
            Self::Text(text) => visitor.visit_string(text),
            Self::Table(table) => visitor.visit_map(MapDeserializer::new(table.into_iter())),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_some(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Mismatch> for SettingsTree {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
