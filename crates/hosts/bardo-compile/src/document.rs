//! A STRATEGY.md whose rules or settings can be replaced, with its prose and comments kept.

use std::ops::Range;

use golem_defi::{Override, Strategy};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use crate::error::CompileError;

/// A strategy's text with one setting changed. It fails if the strategy would then be wrong.
pub fn with_setting(text: &str, change: &Override) -> Result<String, CompileError> {
    // The strategy's parser knows every setting, and suggests the nearest to a misspelt one.
    Strategy::parse("STRATEGY.md", text, std::slice::from_ref(change))?;
    StrategyDocument::new(text, &[])
        .and_then(|document| document.with_setting(change))
        .map_err(CompileError::Input)
}

/// All that a model can supply. It has no say in the market, the capital or a limit.
#[derive(Deserialize)]
pub(crate) struct DraftRule {
    name: String,
    #[serde(default)]
    when: Option<String>,
    #[serde(rename = "do")]
    action: String,
    #[serde(default)]
    every: Option<String>,
}

pub(crate) struct StrategyDocument {
    text: String,
    /// Where its block is, fences and all. It is empty, at the end, if there is none.
    block: Range<usize>,
    settings: DocumentMut,
}

impl StrategyDocument {
    /// `defaults` are the settings to give it where it has none.
    pub(crate) fn new(text: &str, defaults: &[(&str, toml_edit::Value)]) -> Result<Self, String> {
        let text = format!("{}\n\n", text.trim_end());
        let (mut blocks, mut inside) = (Vec::<(Range<usize>, String)>::new(), false);
        for (event, range) in Parser::new(&text).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
                    if language.trim().eq_ignore_ascii_case("toml") =>
                {
                    blocks.push((range, String::new()));
                    inside = true;
                }
                Event::Text(line) if inside => blocks.last_mut().expect("it has begun").1 += &line,
                _ => inside = false,
            }
        }
        if blocks.len() > 1 {
            return Err("it has more than one toml block".into());
        }
        let (block, written) = blocks.pop().unwrap_or((text.len()..text.len(), String::new()));
        let mut settings: DocumentMut = written.parse().map_err(|error: toml_edit::TomlError| {
            format!("its toml block cannot be read: {}", error.message())
        })?;
        for (key, default) in defaults {
            settings.entry(key).or_insert(value(default.clone()));
        }
        Ok(Self { text, block, settings })
    }

    pub(crate) fn prose(&self) -> String {
        format!("{}{}", &self.text[..self.block.start], &self.text[self.block.end..]).trim().into()
    }

    pub(crate) fn has_rules(&self) -> bool {
        self.settings.contains_key("rule")
    }

    pub(crate) fn with_rules(&self, rules: &[DraftRule]) -> Result<String, String> {
        let (mut settings, mut tables) = (self.settings.clone(), ArrayOfTables::new());
        for rule in rules {
            let fields = [
                ("name", Some(&rule.name)),
                ("when", rule.when.as_ref()),
                ("do", Some(&rule.action)),
                ("every", rule.every.as_ref()),
            ];
            let fields = Vec::from_iter(
                fields
                    .into_iter()
                    .filter_map(|(key, text)| Some((key, text?.trim())))
                    .filter(|(_, text)| !text.is_empty()),
            );
            // A second line could close the fence.
            if fields.iter().any(|(_, text)| text.contains(char::is_control)) {
                return Err("each field must be one line".into());
            }
            tables.push(Table::from_iter(fields));
        }
        settings.remove("rule");
        settings.insert("rule", Item::ArrayOfTables(tables));
        Ok(self.with(&settings))
    }

    /// A comment after the old value is kept.
    fn with_setting(&self, change: &Override) -> Result<String, String> {
        let (mut settings, text) = (self.settings.clone(), change.value());
        let place = match change.key().split_once('.') {
            Some((table, key)) => {
                let table = settings.entry(table).or_insert(toml_edit::table()).as_table_like_mut();
                table.ok_or("edit the strategy to change that")?.entry(key).or_insert(value(""))
            }
            None => settings.entry(change.key()).or_insert(value("")),
        };
        let mut new: toml_edit::Value = text.parse().unwrap_or_else(|_| text.into());
        *new.decor_mut() = place.as_value().map(|old| old.decor().clone()).unwrap_or_default();
        *place = value(new);
        Ok(self.with(&settings))
    }

    fn with(&self, settings: &DocumentMut) -> String {
        let (before, after) = (&self.text[..self.block.start], self.text[self.block.end..].trim_end());
        format!("{before}```toml\n{}\n```{after}\n", settings.to_string().trim())
    }
}

impl DraftRule {
    /// One that is always valid, to find the faults that are in the rest of the document.
    pub(crate) fn idle() -> Self {
        Self { name: "idle".into(), when: None, action: "target 0%".into(), every: None }
    }
}
