//! The records of all of an owner's Golems, as one thing to search.

use std::path::PathBuf;

use golem_core::format::{change, money, number};
use golem_core::{Timestamp, Untrusted};
use golem_grimoire::{Archive, Entry, Kind, Origin};
use golem_runtime::{Records, Status};
use serde::Serialize;
use serde_json::Value;

use crate::commands::status::state;
use crate::inputs::BadInput;
use crate::remote::said;
use crate::screen::{self, typed};

const MAX_GOLEMS: usize = 200;

#[derive(Serialize)]
pub(super) struct Golem {
    /// Its folder's name, and a number if another has that too.
    pub(super) name: String,
    #[serde(skip)]
    pub(super) folder: PathBuf,
    pub(super) status: Status,
}

impl Golem {
    pub(super) fn standing(&self) -> String {
        let (status, summary) = (&self.status, &self.status.summary);
        let how = if status.live.is_some() { "live" } else { "on paper" };
        let [own, hold] = [summary.net_return, summary.change(summary.hold_equity)].map(change);
        let alerts: String =
            status.alerts.iter().map(|alert| format!(" Alert: {}", Untrusted::cut(alert, 200))).collect();
        format!(
            "{}, {} {how}; {}. Equity {} ({own}; holding {hold}), with {} and {} of costs, as of {} UTC.{alerts}",
            status.title,
            summary.market,
            state(status),
            money(summary.final_equity),
            money(status.held),
            money(summary.costs.total()),
            status.time.minute(),
        )
    }
}

/// One record, and where it is from.
#[derive(Clone, Serialize)]
pub(super) struct Record {
    pub(super) golem: String,
    pub(super) source: String,
    pub(super) time: Timestamp,
    pub(super) text: Untrusted,
}

pub(super) struct Library {
    pub(super) golems: Vec<Golem>,
    /// Every record as an entry, in order of time.
    pub(super) archive: Archive,
    /// The same, by position.
    pub(super) records: Vec<Record>,
}

/// Its trades, testaments, skills and memories, each with its source.
fn shelve(records: &mut Records) -> Vec<(String, Entry)> {
    let note = |source: &str, text: &str, time| {
        (source.to_owned(), Entry::new(Kind::Episode, Origin::Lived, text, time))
    };
    let mut shelf = Vec::from_iter(records.trades.iter().map(|trade| {
        let (side, quantity, price) =
            (trade.fill.side, money(trade.fill.quantity()), number(trade.fill.price.to_f64()));
        let past = if side == golem_defi::Side::Buy { "bought" } else { "sold" };
        note(
            "trade",
            &format!("I {past} {quantity} at {price}, since “{}” wanted to {side}.", trade.rule),
            trade.time,
        )
    }));
    let summary = &records.status.summary;
    let deaths = summary.lives.iter().rev().filter_map(|life| life.died);
    for (testament, died) in records.testaments.iter().rev().zip(deaths) {
        let lines = testament.lines().filter(|line| line.starts_with("- ") || line.starts_with("Born "));
        shelf.extend(
            lines.map(|line| note("testament", &line.trim_start_matches("- ").replace('\\', ""), died)),
        );
    }
    let skills = summary.mind.iter().flat_map(|mind| &mind.model).flat_map(|model| &model.skills);
    shelf.extend(skills.map(|skill| note("skill", &format!("A skill: {}", skill.text), records.status.time)));
    shelf.extend(
        records.grimoire.entries.drain(..).map(|entry| (format!("{} {}", entry.kind, entry.id), entry)),
    );
    shelf
}

impl Library {
    /// A folder that cannot be read is passed over with a warning, unless it was named. `skills` are the clade's,
    /// which outlast its Golems' folders.
    pub(super) fn open(
        named: &[PathBuf],
        skills: &[Value],
        embedder: Option<Untrusted>,
    ) -> anyhow::Result<Self> {
        let folders = if named.is_empty() { crate::fleet::folders() } else { named.to_vec() };
        if !(usize::from(skills.is_empty())..=MAX_GOLEMS).contains(&folders.len()) {
            let count = folders.len();
            return Err(BadInput(format!(
                "{count} Golems have been run here; name 1 to {MAX_GOLEMS} with --golem DIR"
            ))
            .into());
        }
        let (mut golems, mut all) = (Vec::<Golem>::new(), Vec::new());
        for folder in folders {
            let mut records = match Records::read(&folder) {
                Err(error) if named.is_empty() => {
                    screen::warn(format_args!("{} is left out: {error}", typed(&folder)));
                    continue;
                }
                records => records?,
            };
            let plain =
                folder.canonicalize()?.file_name().map(|name| name.to_string_lossy().replace(' ', "-"));
            let plain = Untrusted::from(plain.unwrap_or_default()).to_string();
            let mut names =
                [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain}-{number}")));
            let name =
                names.find(|name| golems.iter().all(|golem| golem.name != *name)).expect("they never end");
            let is_embedded = records.grimoire.embedder == embedder;
            for (source, mut entry) in shelve(&mut records) {
                entry.embedding.take_if(|_| !is_embedded);
                // So that a question can name a Golem or a date.
                let month = jiff::Timestamp::from_second(entry.at.unix()).unwrap_or_default().strftime("%B");
                let labelled = format!("{name} {source} {month} {} {}", entry.at.date(), entry.text).into();
                let text = std::mem::replace(&mut entry.text, labelled);
                all.push((Record { golem: name.clone(), source, time: entry.at, text }, entry));
            }
            golems.push(Golem { name, folder, status: records.status });
        }
        for skill in skills {
            let (text, time) = (
                format!("A skill: {}", said(&skill["text"])),
                said(&skill["at"]).parse().unwrap_or_default(),
            );
            if !all.iter().any(|(known, _)| known.text.is(&text)) {
                let entry = Entry::new(Kind::Episode, Origin::Lived, &format!("clade {text}"), time);
                all.push((
                    Record {
                        golem: said(&skill["golems"][0]),
                        source: "the clade's skill".into(),
                        time,
                        text: text.into(),
                    },
                    entry,
                ));
            }
        }
        all.sort_by_key(|(record, _)| record.time);
        let ((records, entries), mut archive) = (all.into_iter().unzip(), Archive::default());
        (archive.entries, archive.embedder) = (entries, embedder);
        Ok(Self { golems, archive, records })
    }

    /// The one with this name, or for `all` each that is alive.
    pub(super) fn named(&self, name: &str) -> Result<Vec<&Golem>, BadInput> {
        let is_meant = |golem: &&Golem| golem.name == name || (name == "all" && golem.status.golem.is_some());
        Some(Vec::from_iter(self.golems.iter().filter(is_meant)))
            .filter(|found| !found.is_empty())
            .ok_or_else(|| {
                let names = Vec::from_iter(self.golems.iter().map(|golem| golem.name.as_str())).join(", ");
                BadInput(format!(
                    "there is no living Golem named `{}`; choose from {names}",
                    Untrusted::excerpt(name)
                ))
            })
    }
}
