//! The records of all of an owner's Golems, as one thing to search.

use std::path::{Path, PathBuf};

use bardo_styx_api::SharedSkill;
use bardo_user::shell_path;
use golem_core::format::{change, money, number};
use golem_core::{Timestamp, Untrusted};
use golem_defi::Side;
use golem_grimoire::{Archive, Entry, Kind, Origin};
use golem_runtime::{Records, Status};
use golem_setup::{GolemSetup, describe_state, registry};
use serde::Serialize;

use crate::error::AskError;

const MOST_GOLEMS: usize = 200;

/// One of the owner's Golems.
#[derive(Serialize)]
pub struct FleetGolem {
    /// Its folder's name, and a number if another has that too.
    pub name: String,
    #[serde(skip)]
    pub(crate) folder: PathBuf,
    /// How it stands.
    pub status: Status,
}

impl FleetGolem {
    /// Its strategy, state, equity and alerts, in a few sentences.
    pub fn describe(&self) -> String {
        let (status, summary) = (&self.status, &self.status.summary);
        let how = if status.live.is_some() { "live" } else { "on paper" };
        let [own, hold] = [summary.net_return, summary.change(summary.hold_equity)].map(change);
        let alerts: String =
            status.alerts.iter().map(|alert| format!(" Alert: {}", Untrusted::cut(alert, 200))).collect();
        format!(
            "{}, {} {how}; {}. Equity {} ({own}; holding {hold}), with {} and {} of costs, as of {} UTC.{alerts}",
            status.title,
            summary.market,
            describe_state(status),
            money(summary.final_equity),
            money(status.held),
            money(summary.costs.total()),
            status.time.minute(),
        )
    }
}

/// A trade, a line of a testament, a skill or a memory.
#[derive(Clone, Serialize)]
pub struct FleetRecord {
    /// The Golem that it is from.
    pub golem: String,
    /// What kind of record it is.
    pub source: String,
    /// When it was made.
    pub time: Timestamp,
    /// What it says.
    pub text: Untrusted,
}

/// Some Golems, and all of their records.
pub struct FleetRecords {
    /// The Golems.
    pub golems: Vec<FleetGolem>,
    /// Every record as an entry to search, in order of time.
    pub(crate) archive: Archive,
    /// The record behind the entry at each position.
    pub(crate) records: Vec<FleetRecord>,
}

fn episode(text: &str, time: Timestamp) -> Entry {
    Entry::new(Kind::Episode, Origin::Lived, text, time)
}

/// A Golem's trades, testaments, skills and memories, each with its source.
fn entries_of(records: &mut Records) -> Vec<(String, Entry)> {
    let mut entries = Vec::new();
    for trade in &records.trades {
        let side = trade.fill.side;
        let verb = if side == Side::Buy { "bought" } else { "sold" };
        let (quantity, price) = (money(trade.fill.quantity()), number(trade.fill.price.to_f64()));
        let text = format!("I {verb} {quantity} at {price}, since “{}” wanted to {side}.", trade.rule);
        entries.push(("trade".into(), episode(&text, trade.time)));
    }
    let summary = &records.status.summary;
    let deaths = summary.lives.iter().rev().filter_map(|life| life.died);
    for (testament, died) in records.testaments.iter().rev().zip(deaths) {
        for line in testament.lines().filter(|line| line.starts_with("- ") || line.starts_with("Born ")) {
            entries
                .push(("testament".into(), episode(&line.trim_start_matches("- ").replace('\\', ""), died)));
        }
    }
    for skill in summary.mind.iter().flat_map(|mind| &mind.model).flat_map(|model| &model.skills) {
        entries.push(("skill".into(), episode(&format!("A skill: {}", skill.text), records.status.time)));
    }
    entries.extend(
        records.grimoire.entries.drain(..).map(|entry| (format!("{} {}", entry.kind, entry.id), entry)),
    );
    entries
}

fn unique_name(folder: &Path, taken: &[FleetGolem]) -> Result<String, AskError> {
    let plain = folder.canonicalize()?.file_name().map(|name| name.to_string_lossy().replace(' ', "-"));
    let plain = Untrusted::from(plain.unwrap_or_default()).to_string();
    let mut names = [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain}-{number}")));
    Ok(names.find(|name| taken.iter().all(|golem| golem.name != *name)).expect("the names never end"))
}

impl FleetRecords {
    /// Reads the named folders, or with none every Golem that has been run here, skipping any that cannot be read.
    /// `skills` are the clade's, which outlast its Golems' folders.
    pub fn open(setup: &GolemSetup, named: &[PathBuf], skills: &[SharedSkill]) -> Result<Self, AskError> {
        let folders = if named.is_empty() { registry::folders() } else { named.to_vec() };
        if folders.len() > MOST_GOLEMS || (folders.is_empty() && skills.is_empty()) {
            return Err(AskError::Input(format!(
                "{} Golems have been run here; name 1 to {MOST_GOLEMS} with --golem DIR",
                folders.len()
            )));
        }
        let embedder = setup.embedder_name();
        let mut golems = Vec::new();
        let mut all = Vec::new();
        for folder in folders {
            let mut records = match Records::read(&folder) {
                Err(error) if named.is_empty() => {
                    setup.user.warn(&format!("{} is left out: {error}", shell_path(&folder)));
                    continue;
                }
                records => records?,
            };
            let name = unique_name(&folder, &golems)?;
            let has_same_embedder = records.grimoire.embedder == embedder;
            for (source, mut entry) in entries_of(&mut records) {
                entry.embedding.take_if(|_| !has_same_embedder);
                // The text that is searched also has these, so that a question can name a Golem or a date.
                let month = jiff::Timestamp::from_second(entry.at.unix()).unwrap_or_default().strftime("%B");
                let labelled = format!("{name} {source} {month} {} {}", entry.at.date(), entry.text).into();
                let text = std::mem::replace(&mut entry.text, labelled);
                all.push((FleetRecord { golem: name.clone(), source, time: entry.at, text }, entry));
            }
            golems.push(FleetGolem { name, folder, status: records.status });
        }
        for skill in skills {
            let text = format!("A skill: {}", skill.text);
            if !all.iter().any(|(known, _)| known.text.is(&text)) {
                let entry = episode(&format!("clade {text}"), skill.at);
                let golem = skill.golems.first().map(ToString::to_string).unwrap_or_default();
                all.push((
                    FleetRecord {
                        golem,
                        source: "the clade's skill".into(),
                        time: skill.at,
                        text: text.into(),
                    },
                    entry,
                ));
            }
        }
        all.sort_by_key(|(record, _)| record.time);
        let (records, entries) = all.into_iter().unzip();
        let archive = Archive { entries, embedder };
        Ok(Self { golems, archive, records })
    }

    /// The Golem with this name, or for `all` each that is alive.
    pub(crate) fn named(&self, name: &str) -> Result<Vec<&FleetGolem>, AskError> {
        let is_meant =
            |golem: &&FleetGolem| golem.name == name || (name == "all" && golem.status.golem.is_some());
        let found = Vec::from_iter(self.golems.iter().filter(is_meant));
        if found.is_empty() {
            let names = Vec::from_iter(self.golems.iter().map(|golem| golem.name.as_str())).join(", ");
            return Err(AskError::Input(format!(
                "there is no living Golem named `{}`; choose from {names}",
                Untrusted::excerpt(name)
            )));
        }
        Ok(found)
    }
}
