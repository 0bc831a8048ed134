//! Finds the candles in JSON, however an API or pandas has nested them, and writes them as a table.
//!
//! Numbers stay as text until they become prices, so that no digit is lost to a float.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::date;
use super::names::{self, Label};
use super::options::ReadOptions;
use super::symbol::{self, Selection};
use crate::error::ParseError;

const SHAPE: &str = "a candle is [time, open, high, low, close, …], or an object with such names";
/// How many levels down candles are looked for, and fields within a candle.
const MAX_DEPTH: usize = 5;

type Json<'a> = &'a RawValue;

/// A table that was found in JSON.
#[derive(Default)]
pub(super) struct Found {
    pub(super) csv: String,
    pub(super) has_header: bool,
    /// Where each row starts in the JSON.
    pub(super) offsets: Vec<usize>,
}

/// An object's members, in the order that they were written.
fn members(value: Json<'_>) -> Option<Vec<(String, Json<'_>)>> {
    let text = Some(value.get()).filter(|text| text.starts_with('{'))?;
    let mut members = Vec::from_iter(serde_json::from_str::<BTreeMap<String, Json<'_>>>(text).ok()?);
    members.sort_by_key(|(_, value)| value.get().as_ptr());
    Some(members)
}

fn elements(value: Json<'_>) -> Option<Vec<Json<'_>>> {
    serde_json::from_str(Some(value.get()).filter(|text| text.starts_with('['))?).ok()
}

fn is_scalar(value: Json<'_>) -> bool {
    !value.get().starts_with(['[', '{'])
}

fn text(value: Json<'_>) -> Cow<'_, str> {
    match value.get() {
        escaped if escaped.starts_with('"') && escaped.contains('\\') => {
            serde_json::from_str::<String>(escaped).unwrap_or_default().into()
        }
        plain => plain.trim_matches('"').into(),
    }
}

fn member<'a>(members: &[(String, Json<'a>)], name: &str) -> Option<Json<'a>> {
    members.iter().find(|(key, _)| key == name).map(|(_, value)| *value)
}

/// The values of an object and of the objects in it, each with its path. A list of one object counts as that object.
fn leaves<'a>(value: Json<'a>, path: &str, depth: usize, found: &mut Vec<(String, Json<'a>)>) {
    let is_list_of_objects =
        value.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
    let only = || elements(value).filter(|list| list.len() == 1).map(|list| list[0]);
    let object = if is_list_of_objects { only().unwrap_or(value) } else { value };
    match members(object).filter(|_| depth < MAX_DEPTH) {
        Some(members) => {
            for (key, value) in members {
                let path = if path.is_empty() { key } else { format!("{path}/{key}") };
                leaves(value, &path, depth + 1, found);
            }
        }
        None => found.push((path.to_owned(), value)),
    }
}

fn fields(value: Json<'_>) -> Vec<(String, Json<'_>)> {
    let mut found = Vec::new();
    leaves(value, "", 0, &mut found);
    found
}

/// Each path's last key, or the whole path where another ends in the same.
fn headings(paths: &[&str]) -> Vec<String> {
    let last = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let mut uses = BTreeMap::<String, usize>::new();
    paths.iter().for_each(|path| *uses.entry(last(path)).or_default() += 1);
    paths.iter().map(|&path| if uses[&last(path)] > 1 { path.into() } else { last(path) }).collect()
}

impl Found {
    fn with_header<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        let mut table = Self { has_header: true, ..Self::default() };
        table.write(names);
        table
    }

    /// Each row is one line, so that a line's number leads back to the row.
    fn write<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        for (at, cell) in cells.into_iter().enumerate() {
            let cell = cell.as_ref();
            self.csv.push_str(if at == 0 { "" } else { "," });
            if cell.contains([',', '"', '\n', '\r']) {
                self.csv.extend(["\"", &cell.replace(['\n', '\r'], " ").replace('"', "\"\""), "\""]);
            } else {
                self.csv.push_str(cell);
            }
        }
        self.csv.push('\n');
    }

    /// Whether it has times, and so is not some other list that came with the prices.
    fn has_times(&self) -> bool {
        let mut lines = self.csv.lines().map(|line| line.split(','));
        let is_named = self.has_header
            && lines.next().is_some_and(|mut names| names.any(|name| Label::new(name).is_time()));
        is_named
            || lines
                .next()
                .and_then(|mut cells| cells.next())
                .is_some_and(|cell| date::parse(cell, None).is_ok())
    }
}

struct Search<'a> {
    source: &'a str,
    /// Each table, with the key or the symbol that it was under.
    tables: Vec<(String, Found)>,
}

/// The table that is wanted.
pub(super) fn table(
    source: &str,
    options: &ReadOptions,
    selection: &mut Selection,
) -> Result<Found, ParseError> {
    let values: Result<Vec<Json<'_>>, _> = serde_json::Deserializer::from_str(source).into_iter().collect();
    let values = values.map_err(|error| {
        ParseError::new(format!("is not a JSON array of candles: {error}")).on_line(error.line()).help(SHAPE)
    })?;
    let mut search = Search { source, tables: Vec::new() };
    match values[..] {
        [only] => search.within(only, "", 0),
        // One candle to a line.
        _ => search.among(&values, "", 0),
    }
    let mut tables = search.tables;
    if tables.len() > 1 {
        tables.retain(|(_, table)| table.has_times());
    }
    let keys = Vec::from_iter(tables.iter().map(|(key, _)| key.as_str()));
    let at = match keys.len() {
        0 => {
            let message = format!(
                "is not a JSON array of candles, and holds none; it begins `{}`",
                golem_core::Untrusted::excerpt(source)
            );
            return Err(ParseError::new(message).on_line(1).help(SHAPE));
        }
        1 => {
            selection.notes.extend(symbol::mismatch(keys[0], options));
            0
        }
        _ => selection.pick(&keys, "keys", options)?,
    };
    Ok(tables.swap_remove(at).1)
}

impl<'a> Search<'a> {
    fn add_row<S: AsRef<str>>(&self, table: &mut Found, start: Json<'_>, cells: impl IntoIterator<Item = S>) {
        table.offsets.push(start.get().as_ptr().addr() - self.source.as_ptr().addr());
        table.write(cells);
    }

    fn within(&mut self, value: Json<'a>, key: &str, depth: usize) {
        if depth > MAX_DEPTH {
            return;
        }
        if let Some(list) = elements(value) {
            return self.among(&list, key, depth);
        }
        let Some(members) = members(value) else { return };
        let symbol =
            members.iter().find(|(key, value)| is_scalar(value) && names::is_among(names::SYMBOLS, key));
        let symbol = symbol.map(|(_, value)| text(value));
        let table = self
            .coingecko(&members)
            .or_else(|| self.split(&members))
            .or_else(|| self.lists(value, &members))
            .or_else(|| self.by_time(&members))
            .or_else(|| self.by_column(&members));
        if let Some(table) = table {
            return self.tables.push((symbol.as_deref().unwrap_or(key).into(), table));
        }
        for (inner, value) in &members {
            let path = format!("{key} {inner}");
            self.within(value, symbol.as_deref().unwrap_or(if depth < 2 { inner } else { &path }), depth + 1);
        }
    }

    /// A list of candles, or of things that hold them.
    fn among(&mut self, list: &[Json<'a>], key: &str, depth: usize) {
        let Some(&first) = list.first().filter(|first| !is_scalar(first)) else { return };
        if first.get().starts_with('[') {
            let mut table = Found::default();
            for &row in list {
                self.add_row(
                    &mut table,
                    row,
                    elements(row).unwrap_or_else(|| vec![row]).into_iter().map(text),
                );
            }
            return self.tables.push((key.into(), table));
        }
        let fields = fields(first);
        let is_time = |(path, value): &(String, Json<'_>)| {
            is_scalar(value) && !path.contains('/') && Label::new(path).is_time()
        };
        if fields.iter().any(|(_, value)| !is_scalar(value)) && !fields.iter().any(is_time) {
            return list.iter().for_each(|holder| self.within(holder, key, depth + 1));
        }
        let table = self.records(list.iter().map(|&row| (None, row)), &fields);
        self.tables.push((key.into(), table));
    }

    /// Objects with the fields of the first, each perhaps under a key.
    fn records<'k>(
        &self,
        rows: impl Iterator<Item = (Option<&'k str>, Json<'a>)>,
        first: &[(String, Json<'a>)],
    ) -> Found {
        let mut rows = rows.peekable();
        let paths = Vec::from_iter(first.iter().map(|(path, _)| path.as_str()));
        let index = rows.peek().and_then(|(key, _)| *key).map(|_| "index".to_owned());
        let mut table = Found::with_header(index.into_iter().chain(headings(&paths)));
        for (key, row) in rows {
            let fields = fields(row);
            let cell = |(at, path): (usize, &&str)| {
                let in_place = fields.get(at).filter(|(own, _)| own == path).map(|(_, value)| *value);
                in_place.or_else(|| member(&fields, path)).map(text).unwrap_or_default()
            };
            self.add_row(
                &mut table,
                row,
                key.map(Cow::from).into_iter().chain(paths.iter().enumerate().map(cell)),
            );
        }
        table
    }

    /// `{"prices": [[time, price], …], "total_volumes": [[time, volume], …]}`
    fn coingecko(&self, members: &[(String, Json<'a>)]) -> Option<Found> {
        let volumes = elements(member(members, "total_volumes")?)?;
        let mut table = Found::with_header(["snapped_at", "price", "total_volume"]);
        for (at, row) in elements(member(members, "prices")?)?.into_iter().enumerate() {
            let volume = volumes.get(at).and_then(|pair| elements(pair)?.get(1).copied());
            let cells = elements(row)?.into_iter().map(text).chain([volume.map(text).unwrap_or_default()]);
            self.add_row(&mut table, row, cells);
        }
        Some(table)
    }

    /// `{"columns": […], "index": […], "data": [[…], …]}`
    fn split(&self, members: &[(String, Json<'a>)]) -> Option<Found> {
        let names = elements(member(members, "columns")?)?.into_iter().map(text);
        let index = member(members, "index").and_then(elements).unwrap_or_default();
        let mut table = Found::with_header(index.first().map(|_| "index".into()).into_iter().chain(names));
        for (at, row) in elements(member(members, "data")?)?.into_iter().enumerate() {
            self.add_row(&mut table, row, index.get(at).copied().into_iter().chain(elements(row)?).map(text));
        }
        Some(table)
    }

    /// `{"t": […], "c": […]}`, where Yahoo has the prices further down than the times.
    fn lists(&self, object: Json<'a>, members: &[(String, Json<'a>)]) -> Option<Found> {
        let column =
            |value: Json<'a>| elements(value).filter(|list| list.first().is_some_and(|cell| is_scalar(cell)));
        let times = members
            .iter()
            .filter(|(key, _)| Label::new(key).is_time())
            .find_map(|(_, value)| column(value))?;
        let fields = fields(object);
        let columns = fields.iter().filter_map(|(path, value)| Some((path.as_str(), column(value)?)));
        let (paths, columns): (Vec<_>, Vec<_>) =
            columns.filter(|(_, list)| list.len() == times.len()).unzip();
        let mut table = Found::with_header(headings(&paths));
        for (at, time) in times.into_iter().enumerate() {
            self.add_row(&mut table, time, columns.iter().map(|column| text(column[at])));
        }
        Some(table)
    }

    /// `{"2024-01-01": {"close": …}, …}`, or with a price alone under each time.
    fn by_time(&self, members: &[(String, Json<'a>)]) -> Option<Found> {
        let is_index = |key: &String| key.starts_with(char::is_numeric) && date::is_date(key);
        if members.len() < 2 || !members.iter().all(|(key, _)| is_index(key)) {
            return None;
        }
        if !is_scalar(members[0].1) {
            let rows = members.iter().map(|(key, row)| (Some(key.as_str()), *row));
            return Some(self.records(rows, &fields(members[0].1)));
        }
        let mut table = Found::with_header(["time", "close"]);
        members.iter().for_each(|(time, price)| self.add_row(&mut table, price, [time.into(), text(price)]));
        Some(table)
    }

    /// `{"close": {"1704067200000": …}, …}`, as pandas writes by default.
    fn by_column(&self, object: &[(String, Json<'a>)]) -> Option<Found> {
        object.iter().find(|(key, _)| Label::new(key).is_close())?;
        let columns: Vec<_> = object.iter().map(|(_, column)| members(column)).collect::<Option<_>>()?;
        let mut table =
            Found::with_header(["index"].into_iter().chain(object.iter().map(|(key, _)| key.as_str())));
        for (at, (index, first)) in columns[0].iter().enumerate() {
            let cells =
                columns.iter().map(|column| Some(text(column.get(at).filter(|(own, _)| own == index)?.1)));
            let cells: Vec<_> = cells.collect::<Option<_>>()?;
            self.add_row(&mut table, first, [index.into()].into_iter().chain(cells));
        }
        Some(table)
    }
}
