//! A strategy's settings as text, each with the place it came from. Flags and the file meet here, so
//! that both get the same checks.

use std::str::FromStr;
use std::sync::Arc;

use golem_core::{Untrusted, text};
use serde::{Deserialize, Serialize};
use toml::de::{DeTable, DeValue};

use super::Diagnostic;
use super::diagnostic::{Origin, Place};

const TOP: [&str; 3] = ["market", "capital", "refuge"];
const RULE: [&str; 7] = ["name", "do", "when", "every", "gate", "heed", "market"];
const TABLES: [(&str, &[&str]); 10] = [
    ("exits", &["stop", "take_profit", "trail", "after"]),
    ("pool", &["fee_bps", "token0", "protocol_fee", "fee_cover"]),
    ("lending", &["supply_rate", "borrow_rate", "liquidation_threshold", "min_health", "target_health"]),
    ("costs", &["fee_bps", "depth", "slippage_bps", "gas"]),
    (
        "limits",
        &[
            "max_position",
            "max_drawdown",
            "resume_after",
            "max_daily_loss",
            "max_order",
            "max_orders_per_day",
        ],
    ),
    ("life", &["credit", "tier", "hosting", "median_lifespan", "max_ticks", "immortal", "on_death"]),
    ("results", &["risk_free_rate"]),
    ("gate", &["false_open_rate", "clip", "close_at"]),
    ("attention", &["active", "watched", "surprise"]),
    ("mind", &["memory", "affect", "dreams", "inheritance", "dream_every"]),
];
const MAX_PARAMS: usize = 256;

/// A setting given on the command line, as `KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    key: String,
    value: String,
}

impl Override {
    /// Sets `key`, such as `params.fast`, to `value`.
    pub fn new(key: &str, value: &str) -> Self {
        Self { key: key.into(), value: value.into() }
    }

    /// The setting's name.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What it is set to.
    pub fn value(&self) -> &str {
        &self.value
    }
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, as in costs.fee_bps=5")?;
        let value = value.trim();
        let unquoted = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Ok(Self::new(key.trim(), unquoted.unwrap_or(value)))
    }
}

impl std::fmt::Display for Override {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

/// One setting. `5`, `"5"` and `--set key=5` all have the text `5`.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) key: String,
    pub(super) text: String,
    pub(super) place: Place,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub(super) entries: Vec<Entry>,
    pub(super) place: Place,
}

impl Table {
    pub(super) fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    fn set(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|old| old.key == entry.key) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
    }
}

/// Keys in `settings` are whole paths, such as `costs.gas`.
#[derive(Clone, Debug)]
pub(super) struct Document {
    pub(super) settings: Table,
    pub(super) params: Table,
    /// A range, as `LOW..HIGH`, for some of the parameters.
    pub(super) tunable: Table,
    pub(super) rules: Vec<Table>,
}

fn known_settings() -> Vec<String> {
    let nested = TABLES.iter().flat_map(|(table, keys)| keys.iter().map(move |key| format!("{table}.{key}")));
    TOP.map(String::from).into_iter().chain(nested).collect()
}

pub(super) fn unknown(place: &Place, what: &str, key: &str, known: &[&str]) -> Diagnostic {
    fn last(path: &str) -> &str {
        path.rsplit('.').next().unwrap_or(path)
    }
    let table = |path: &str| path.rsplit_once('.').map(|(table, _)| table.to_owned());
    let siblings: Vec<&str> = known.iter().copied().filter(|path| table(path) == table(key)).collect();
    let by_name = |among: &[&str]| {
        let name = text::suggest(last(key), among.iter().map(|path| last(path)))?;
        among.iter().find(|path| last(path) == name).map(|path| path.to_string())
    };
    let misplaced = known.iter().find(|path| last(path) == last(key)).map(|path| path.to_string());
    let help = match misplaced.or_else(|| by_name(&siblings)).or_else(|| by_name(known)) {
        Some(path) => format!("did you mean `{path}`?"),
        None if known.is_empty() => "the strategy has none".into(),
        None => format!("choose from {}", if siblings.is_empty() { known } else { &siblings }.join(", ")),
    };
    place.says(format!("unknown {what} `{}`", Untrusted::excerpt(key))).help(help)
}

/// Undoes what a word processor or a web page does to TOML.
fn plain_punctuation(text: &str) -> String {
    let plain = |character| match character {
        '“' | '”' | '„' => Some('"'),
        '‘' | '’' => Some('\''),
        '\u{a0}' | '\u{202f}' | '\u{2009}' | '\u{3000}' => Some(' '),
        '\u{200b}' | '\u{feff}' => None,
        '−' => Some('-'),
        other => Some(other),
    };
    text.chars().filter_map(plain).collect()
}

impl Document {
    pub(super) fn read(mut block: Origin) -> Result<Self, Diagnostic> {
        if DeTable::parse(&block.text).is_err() {
            block.text = plain_punctuation(&block.text);
        }
        let start = Place { origin: Arc::new(block), at: 0..0 };
        let root = DeTable::parse(&start.origin.text).map_err(|error| {
            let message = error.message().to_owned();
            let quote =
                message.contains("quote") || message.contains("invalid") && !message.contains("string");
            let help = quote.then(|| {
                "put text, durations and percentages in quotes, as in \"24h\" or \"50%\"".to_owned()
            });
            start.with(error.span().unwrap_or(0..0)).says(message).help(help)
        })?;
        let table = |place: &Place| Table { entries: Vec::new(), place: place.clone() };
        let mut document = Self {
            settings: table(&start),
            params: table(&start),
            tunable: table(&start),
            rules: Vec::new(),
        };
        for (key, value) in root.get_ref() {
            let (name, place) = (key.get_ref().as_ref(), start.with(key.span()));
            match (name, value.get_ref()) {
                ("rule", DeValue::Array(rules)) => {
                    for rule in rules.iter() {
                        document.rules.push(read_rule(&start.with(rule.span()), rule.get_ref())?);
                    }
                }
                ("rule", _) => {
                    return Err(place.says("each rule needs its own `[[rule]]`, in double brackets"));
                }
                ("params", DeValue::Table(params)) if params.len() > MAX_PARAMS => {
                    return Err(place.says(format!("a strategy can have at most {MAX_PARAMS} parameters")));
                }
                ("params", DeValue::Table(params)) => {
                    for (key, value) in params {
                        document.params.set(entry(key.get_ref(), value.get_ref(), start.with(value.span()))?);
                    }
                }
                ("tunable", DeValue::Table(ranges)) => {
                    for (key, value) in ranges {
                        document.tunable.set(list(
                            key.get_ref(),
                            value.get_ref(),
                            start.with(value.span()),
                            "..",
                        )?);
                    }
                }
                (_, DeValue::Table(table)) if TABLES.iter().any(|&(known, _)| known == name) => {
                    for (key, value) in table {
                        let setting = entry(
                            &format!("{name}.{}", key.get_ref()),
                            value.get_ref(),
                            start.with(value.span()),
                        )?;
                        document.set(setting, &start.with(key.span()))?;
                    }
                }
                (_, DeValue::Table(_) | DeValue::Array(_)) if !TOP.contains(&name) => {
                    let known: Vec<&str> = ["rule", "params", "tunable"]
                        .into_iter()
                        .chain(TABLES.map(|(name, _)| name))
                        .collect();
                    return Err(match known.contains(&name) {
                        true => place.says(format!("write `[{name}]`, in single brackets")),
                        false => unknown(&place, "table", name, &known),
                    });
                }
                ("market", markets) => {
                    document.set(list(name, markets, start.with(value.span()), ", ")?, &place)?
                }
                (_, scalar) => document.set(entry(name, scalar, start.with(value.span()))?, &place)?,
            }
        }
        Ok(document)
    }

    fn set(&mut self, setting: Entry, key_place: &Place) -> Result<(), Diagnostic> {
        let known = known_settings();
        if !known.contains(&setting.key) {
            let params = self.params.entries.iter().map(|param| format!("params.{}", param.key));
            let known: Vec<String> = known.into_iter().chain(params).collect();
            return Err(unknown(
                key_place,
                "key",
                &setting.key,
                &known.iter().map(String::as_str).collect::<Vec<_>>(),
            ));
        }
        self.settings.set(setting);
        Ok(())
    }

    pub(super) fn apply(&mut self, flag: &Override) -> Result<(), Diagnostic> {
        let origin = Origin { name: Untrusted::new("--set"), text: flag.to_string(), first_line: None };
        let key_place = Place { origin: Arc::new(origin), at: 0..flag.key.len() };
        let place = key_place.with(flag.key.len() + 1..key_place.origin.text.len());
        let entry = |key: &str| Entry { key: key.into(), text: flag.value.clone(), place };
        if let Some(name) = flag.key.strip_prefix("params.") {
            if self.params.get(name).is_none() {
                let known: Vec<&str> = self.params.entries.iter().map(|param| param.key.as_str()).collect();
                return Err(unknown(&key_place, "parameter", name, &known));
            }
            self.params.set(entry(name));
        } else if let Some(name) = flag.key.strip_prefix("tunable.") {
            self.tunable.set(entry(name));
        } else if let Some((name, key)) =
            flag.key.strip_prefix("rule.").and_then(|rest| rest.rsplit_once('.'))
        {
            let names: Vec<&str> =
                self.rules.iter().map(|rule| rule.get("name").map_or("", |name| &name.text)).collect();
            let rule = names
                .iter()
                .position(|&known| known == name)
                .ok_or_else(|| unknown(&key_place, "rule", name, &names))?;
            if !RULE.contains(&key) {
                return Err(unknown(&key_place, "key", key, &RULE));
            }
            self.rules[rule].set(entry(key));
        } else {
            self.set(entry(&flag.key), &key_place)?;
        }
        Ok(())
    }
}

fn read_rule(place: &Place, rule: &DeValue<'_>) -> Result<Table, Diagnostic> {
    let fields = rule.as_table().ok_or_else(|| place.says("a rule is a table: start it with `[[rule]]`"))?;
    let mut table = Table { entries: Vec::new(), place: place.clone() };
    for (key, value) in fields {
        let (name, key_place) = (key.get_ref().as_ref(), place.with(key.span()));
        if !RULE.contains(&name) {
            let error = unknown(&key_place, "key", name, &RULE);
            let home = TABLES
                .iter()
                .find(|(_, keys)| keys.contains(&name))
                .map(|(table, _)| format!("move it under [{table}]"));
            let home = home.or(TOP.contains(&name).then(|| "move it above the first [[rule]]".into()));
            return Err(if home.is_some() { error.help(home) } else { error });
        }
        table.set(entry(name, value.get_ref(), place.with(value.span()))?);
    }
    Ok(table)
}

/// A value that may also be written as a list of its parts.
fn list(key: &str, value: &DeValue<'_>, place: Place, joint: &str) -> Result<Entry, Diagnostic> {
    let DeValue::Array(ends) = value else { return entry(key, value, place) };
    let ends = ends.iter().map(|end| Ok(entry(key, end.get_ref(), place.with(end.span()))?.text));
    Ok(Entry { key: key.into(), text: ends.collect::<Result<Vec<_>, Diagnostic>>()?.join(joint), place })
}

fn entry(key: &str, value: &DeValue<'_>, place: Place) -> Result<Entry, Diagnostic> {
    let text = match value {
        DeValue::String(text) => text.trim().to_owned(),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => {
            place.text().trim_start_matches('+').replace('_', "")
        }
        _ => {
            return Err(
                place.says(format!("`{key}` takes a single number or text, not this {}", value.type_str()))
            );
        }
    };
    Ok(Entry { key: key.into(), text, place })
}
