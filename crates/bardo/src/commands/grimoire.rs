//! `bardo grimoire`

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use console::style;
use golem_context::ModelReply;
use golem_core::format::counted;
use golem_core::{Timestamp, text};
use golem_grimoire::{
    Archive, Embedding, Entry, EntryId, Grimoire, Index, Kind, LessonStatus, Origin, Query, Relation,
};
use golem_market_data::read_limited;
use golem_results::GrimoireFile;
use golem_runtime::{Message, Records, Status};
use serde_json::{Value, json};

use crate::config::Config;
use crate::inference::Thinking;
use crate::inputs::{BadInput, SetArgs};
use crate::screen::{self, Screen, facts, typed};

const EMBEDDED_AT_ONCE: usize = 32;
/// The most entries that one search has embedded.
const MAX_EMBEDDED: usize = 8_192;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find memories by their words, or with none list those that matter most
    Search(Search),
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
pub(crate) struct Search {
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

/// Reads a Golem's folder, a folder of results, or an exported file.
pub(crate) fn load(source: &Path) -> anyhow::Result<Archive> {
    let path = if source.is_dir() { source.join(GrimoireFile::NAME) } else { source.into() };
    if Status::exists(source) {
        return Ok(Records::read(source)?.grimoire);
    } else if source.is_dir() && !path.exists() {
        return Err(
            BadInput(format!("{} holds neither a Golem nor a backtest's results", typed(source))).into()
        );
    }
    let bytes = read_limited(&path, GrimoireFile::MAX_BYTES)?;
    Ok(GrimoireFile::read(&text::decode(&bytes))
        .map_err(|fault| BadInput(format!("{}, {fault}", path.display())))?)
}

fn find(archive: &Archive, id: EntryId) -> Result<&Entry, BadInput> {
    let found = archive.entries.iter().find(|entry| entry.id == id);
    let last = archive.entries.iter().map(|entry| entry.id).max().unwrap_or_default();
    let why = if id < last { "it has been forgotten".into() } else { format!("the last is {last}") };
    found.ok_or_else(|| BadInput(format!("there is no entry {id}; {why}")))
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

/// The meaning of the words, once each entry has been given its own. `None` with no embedder, or if it fails.
pub(super) fn embed(
    thinking: &Thinking,
    archive: &mut Archive,
    words: &str,
) -> anyhow::Result<Option<Embedding>> {
    let Some(embedder) = thinking.for_command()?.1.filter(|_| !words.is_empty()) else { return Ok(None) };
    let (mut allowance, is_same) = (thinking.allowance()?, archive.embedder == thinking.embedder());
    let mut ask = |texts: Vec<String>| match embedder
        .embed(&texts, &mut allowance)
        .map(|completion| completion.reply)
    {
        Ok(ModelReply::Embeddings(all)) => Some(all),
        failed => {
            failed
                .inspect_err(|error| {
                    screen::warn(format_args!("the embedder failed, so only words are matched: {error}"))
                })
                .ok();
            None
        }
    };
    let Some(meaning) = ask(vec![words.into()]).and_then(|mut all| all.pop()) else { return Ok(None) };
    archive.entries.iter_mut().filter(|_| !is_same).for_each(|entry| entry.embedding = None);
    let mut waiting = Vec::from_iter(
        archive.entries.iter_mut().rev().filter(|entry| entry.embedding.is_none()).take(MAX_EMBEDDED),
    );
    for batch in waiting.chunks_mut(EMBEDDED_AT_ONCE) {
        let Some(all) = ask(batch.iter().map(|entry| entry.text.to_string()).collect()) else {
            return Ok(None);
        };
        batch.iter_mut().zip(all).for_each(|(entry, embedding)| entry.embedding = Some(embedding));
    }
    Ok(Some(meaning))
}

impl Search {
    fn run(self, screen: Screen) -> anyhow::Result<()> {
        let thinking = Config::load_thinking(self.config.as_deref(), &self.set.overrides)?;
        let (mut archive, words) = (load(&self.source)?, self.words.join(" "));
        let meaning = embed(&thinking, &mut archive, &words)?;
        if self.config.is_some() && thinking.embedder().is_none() {
            screen::note("the settings name no [embedder], so only words are matched");
        }
        let mut query = Query::at(self.by.unwrap_or(Timestamp::from_unix(i64::MAX)));
        (query.words, query.embedding, query.kinds) = (&words, meaning.as_ref(), &self.kind);
        query.situation = self.like.map(|id| find(&archive, id)).transpose()?.map(|entry| entry.situation);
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
    let entry = find(archive, id)?;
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
            Self::Show { source, entry } => show(&load(&source)?, entry, screen),
            Self::Export { source, out, force } => {
                let archive = load(&source)?;
                super::write_new(&out, force, |file| {
                    file.write_all(GrimoireFile::write(&archive).as_bytes())
                })?;
                screen.show(
                    &json!({ "path": out.to_string_lossy(), "entries": archive.entries.len() }),
                    || {
                        format!(
                            "Wrote {} to {}.",
                            counted(archive.entries.len() as u64, "entry", "entries"),
                            typed(&out)
                        )
                    },
                )
            }
            Self::Import { folder, source } => {
                let archive = load(&source)?;
                if archive.entries.len() > Grimoire::CAPACITY {
                    let (count, most) = (archive.entries.len(), Grimoire::CAPACITY);
                    return Err(BadInput(format!(
                        "{} has {count} entries, and a Golem holds {most}",
                        typed(&source)
                    ))
                    .into());
                }
                let reply = Message::Import(Box::new(archive)).send(&folder)?;
                screen.show(&reply, || reply.message.clone())
            }
        }
    }
}
