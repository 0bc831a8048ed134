//! Reading, embedding and importing a Golem's memories.

use std::path::Path;

use bardo_user::shell_path;
use golem_context::ModelReply;
use golem_core::text;
use golem_grimoire::{Archive, Embedding, Entry, EntryId, Grimoire};
use golem_market_data::read_limited;
use golem_results::GrimoireFile;
use golem_runtime::{Message, Records, Status};
use golem_setup::GolemSetup;

use crate::error::AskError;

const EMBEDDING_BATCH: usize = 32;
/// The most entries that one search has embedded.
const MOST_EMBEDDED: usize = 8_192;

/// Reads a Golem's folder, a folder of results, or an exported file.
pub fn load_memories(source: &Path) -> Result<Archive, AskError> {
    if Status::exists(source) {
        return Ok(Records::read(source)?.grimoire);
    }
    let path = if source.is_dir() { source.join(GrimoireFile::NAME) } else { source.into() };
    if source.is_dir() && !path.exists() {
        return Err(AskError::Input(format!(
            "{} holds neither a Golem nor a backtest's results",
            shell_path(source)
        )));
    }
    let bytes = read_limited(&path, GrimoireFile::MAX_BYTES)?;
    GrimoireFile::read(&text::decode(&bytes))
        .map_err(|fault| AskError::Input(format!("{}, {fault}", path.display())))
}

/// The entry with this number.
pub fn find_entry(archive: &Archive, id: EntryId) -> Result<&Entry, AskError> {
    archive.entries.iter().find(|entry| entry.id == id).ok_or_else(|| {
        let last = archive.entries.iter().map(|entry| entry.id).max().unwrap_or_default();
        let why = if id < last { "it has been forgotten".into() } else { format!("the last is {last}") };
        AskError::Input(format!("there is no entry {id}; {why}"))
    })
}

/// Gives the Golem in `folder` the memories in `source`.
pub fn import_memories(folder: &Path, source: &Path) -> Result<golem_runtime::Reply, AskError> {
    let archive = load_memories(source)?;
    if archive.entries.len() > Grimoire::CAPACITY {
        return Err(AskError::Input(format!(
            "{} has {} entries, and a Golem holds {}",
            shell_path(source),
            archive.entries.len(),
            Grimoire::CAPACITY
        )));
    }
    Ok(Message::Import(Box::new(archive)).send(folder)?)
}

/// Embeds the entries that lack an embedding, and returns that of the words to search for. It returns `None` if there
/// is no embedder or it fails, and the search then matches only words.
pub fn embed_for_search(
    setup: &GolemSetup,
    archive: &mut Archive,
    words: &str,
) -> Result<Option<Embedding>, AskError> {
    let Some(embedder) = setup.command_embedder()?.filter(|_| !words.is_empty()) else { return Ok(None) };
    let mut budget = setup.command_budget()?;
    let mut embed =
        |texts: Vec<String>| match embedder.embed(&texts, &mut budget).map(|completion| completion.reply) {
            Ok(ModelReply::Embeddings(embeddings)) => Some(embeddings),
            Ok(_) => None,
            Err(error) => {
                setup.user.warn(&format!("the embedder failed, so only words are matched: {error}"));
                None
            }
        };
    let Some(query) = embed(vec![words.into()]).and_then(|mut embeddings| embeddings.pop()) else {
        return Ok(None);
    };
    // Vectors from two different models cannot be compared.
    if archive.embedder != setup.embedder_name() {
        archive.entries.iter_mut().for_each(|entry| entry.embedding = None);
    }
    let newest_first = archive.entries.iter_mut().rev();
    let mut lacking =
        Vec::from_iter(newest_first.filter(|entry| entry.embedding.is_none()).take(MOST_EMBEDDED));
    for batch in lacking.chunks_mut(EMBEDDING_BATCH) {
        let Some(embeddings) = embed(batch.iter().map(|entry| entry.text.to_string()).collect()) else {
            return Ok(None);
        };
        for (entry, embedding) in batch.iter_mut().zip(embeddings) {
            entry.embedding = Some(embedding);
        }
    }
    Ok(Some(query))
}
