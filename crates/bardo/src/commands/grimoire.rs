//! `bardo grimoire`

use std::io::Write;
use std::path::PathBuf;

use bardo_ask::{embed_for_search, find_entry, import_memories, load_memories};
use bardo_console::SetArgs;
use bardo_console::screen::{self, Screen, facts};
use bardo_user::shell_path;
use clap::Subcommand;
use console::style;
use golem_core::Timestamp;
use golem_core::format::counted;
use golem_grimoire::{Archive, Entry, EntryId, Index, Kind, LessonStatus, Origin, Query, Relation};
use golem_results::GrimoireFile;
use serde_json::{Value, json};

use crate::args::load_models;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find memories by their words, or with none list those that matter most
    Search(SearchArgs),
    /// Show one entry, with its evidence and its causes
    Show {
        /// A Golem's folder, a folder of results, or an exported file
        source: PathBuf,
        /// The entry's number
        #[arg(value_parser = number)]
        entry: EntryId,
    },
    /// Write a Golem's memories to a file
    Export {
        /// A Golem's folder, or a folder of results
        source: PathBuf,
        /// The file to write
        #[arg(long, value_name = "FILE", default_value = GrimoireFile::NAME)]
        out: PathBuf,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Give a Golem another's memories; their lessons wait until its own record bears them out
    Import {
        /// The Golem's folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Another Golem's folder, a folder of results, or an exported file
        source: PathBuf,
    },
}

#[derive(clap::Args)]
pub(crate) struct SearchArgs {
    /// A Golem's folder, a folder of results, or an exported file
    source: PathBuf,
    /// What to look for
    words: Vec<String>,
    /// Only episodes, insights, heuristics, warnings or fragments; repeat for more
    #[arg(long, value_parser = kind)]
    kind: Vec<Kind>,
    /// Prefer times when the market was as it was for this entry
    #[arg(long, value_name = "ENTRY", value_parser = number)]
    like: Option<EntryId>,
    /// Only what was known by this time
    #[arg(long, value_name = "TIME")]
    by: Option<Timestamp>,
    /// The most to show
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1_000))]
    limit: u16,
    /// A golem.toml that names an embedder, to search by meaning too
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    set: SetArgs,
}

fn number(text: &str) -> Result<EntryId, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map(EntryId)
        .map_err(|_| "an entry is named by its number, such as 12")
}

fn kind(text: &str) -> Result<Kind, String> {
    let found =
        Kind::ALL.into_iter().find(|kind| kind.to_string() == text.to_lowercase().trim_end_matches('s'));
    found.ok_or_else(|| {
        format!(
            "choose from {}; a lesson is an insight, a heuristic or a warning",
            Kind::ALL.map(|kind| kind.to_string()).join(", ")
        )
    })
}

/// Its fields, less the embedding, which means nothing to a reader.
fn document(entry: &Entry) -> Value {
    let mut value = json!(entry);
    value.as_object_mut().expect("it is an object").remove("embedding");
    value
}

fn line(entry: &Entry) -> (String, String) {
    let origin = match (entry.origin, entry.claim.as_ref().map(|claim| claim.standing)) {
        (_, Some(LessonStatus::Quarantined)) => ", imported and not yet borne out",
        (_, Some(LessonStatus::Default)) => ", a default of the line",
        (Origin::Imported, _) => ", imported",
        (Origin::Model, _) => ", a model's opinion",
        (Origin::Lived | Origin::Dreamed | Origin::Owner, _) => "",
    };
    let evidence = Vec::from_iter(entry.linked(Relation::Evidence).map(|id| id.to_string())).join(" ");
    let evidence = if evidence.is_empty() { evidence } else { format!("; evidence {evidence}") };
    let about = format!("{} UTC, confidence {:.2}{origin}{evidence}", entry.at.minute(), entry.confidence);
    (format!("{} {}", entry.id, entry.kind), format!("{}\n{}", entry.text, style(about).dim()))
}

impl SearchArgs {
    fn run(self, screen: Screen) -> anyhow::Result<()> {
        let setup = load_models(self.config.as_deref(), &self.set.overrides)?;
        let (mut archive, words) = (load_memories(&self.source)?, self.words.join(" "));
        let meaning = embed_for_search(&setup, &mut archive, &words)?;
        if self.config.is_some() && setup.embedder_name().is_none() {
            screen::note("the settings name no [embedder], so only words are matched");
        }
        let mut query = Query::at(self.by.unwrap_or(Timestamp::from_unix(i64::MAX)));
        (query.words, query.embedding, query.kinds) = (&words, meaning.as_ref(), &self.kind);
        query.situation =
            self.like.map(|id| find_entry(&archive, id)).transpose()?.map(|entry| entry.situation);
        let hits = Index::new(&archive.entries).search(&query, self.limit.into());
        let found = Vec::from_iter(
            hits.iter().map(|hit| json!({ "score": hit.score, "entry": document(hit.entry) })),
        );
        let whole = counted(archive.entries.len() as u64, "entry", "entries");
        screen.show(&json!({ "searched": archive.entries.len(), "found": found }), || match hits.len() {
            0 => format!("Nothing matches, among {whole}."),
            shown => format!("{}\n{shown} of {whole}.", facts(hits.iter().map(|hit| line(hit.entry)))),
        })
    }
}

fn show(archive: &Archive, id: EntryId, screen: Screen) -> anyhow::Result<()> {
    let entry = find_entry(archive, id)?;
    let named = |relation| {
        Vec::from_iter(archive.entries.iter().filter(|other| entry.linked(relation).any(|id| id == other.id)))
    };
    let naming = |relation| {
        Vec::from_iter(archive.entries.iter().filter(|other| other.linked(relation).any(|to| to == id)))
    };
    let groups = [
        ("Its evidence", named(Relation::Evidence)),
        ("What led up to it", named(Relation::Cause)),
        ("What came of it", naming(Relation::Cause)),
        ("What it is evidence for", naming(Relation::Evidence)),
        ("In other times", [named(Relation::Contrast), naming(Relation::Contrast)].concat()),
    ];
    let related = Vec::from_iter(groups.iter().flat_map(|(_, entries)| entries).map(|entry| document(entry)));
    screen.show(&json!({ "entry": document(entry), "related": related }), || {
        let group = |(title, entries): &(&str, Vec<&Entry>)| {
            format!("\n{title}\n{}", facts(entries.iter().copied().map(line)))
        };
        facts([line(entry)])
            + &groups.iter().filter(|(_, entries)| !entries.is_empty()).map(group).collect::<String>()
    })
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::Search(args) => args.run(screen),
            Self::Show { source, entry } => show(&load_memories(&source)?, entry, screen),
            Self::Export { source, out, force } => {
                let archive = load_memories(&source)?;
                super::write_new(&out, force, |file| {
                    file.write_all(GrimoireFile::write(&archive).as_bytes())
                })?;
                screen.show(
                    &json!({ "path": out.to_string_lossy(), "entries": archive.entries.len() }),
                    || {
                        format!(
                            "Wrote {} to {}.",
                            counted(archive.entries.len() as u64, "entry", "entries"),
                            shell_path(&out)
                        )
                    },
                )
            }
            Self::Import { folder, source } => {
                let reply = import_memories(&folder, &source)?;
                screen.show(&reply, || reply.message.clone())
            }
        }
    }
}
