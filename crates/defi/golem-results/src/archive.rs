//! `grimoire.jsonl`: a header, and then an entry on each line.
//!
//! This is a stored format. A change that an older file would not satisfy needs a new [`VERSION`], and a way to
//! read the old one.

use golem_core::Untrusted;
use golem_grimoire::{Archive, Entry};
use serde::{Deserialize, Serialize};

const FORMAT: &str = "bardo-grimoire";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    #[serde(default)]
    embedder: Option<Untrusted>,
    /// So that a file that was cut short is noticed. Without it, entries can be added and removed by hand.
    #[serde(default)]
    entries: Option<usize>,
}

/// Reads and writes exported Grimoires.
pub struct GrimoireFile;

impl GrimoireFile {
    /// Its name in a backtest's results.
    pub const NAME: &str = "grimoire.jsonl";
    /// The largest file that should be read.
    pub const MAX_BYTES: u64 = 512 << 20;
    /// The most entries in one.
    pub const MAX_ENTRIES: usize = 250_000;

    /// The text of a file.
    pub fn write(archive: &Archive) -> String {
        fn line(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("it is JSON") + "\n"
        }
        let (embedder, entries) = (archive.embedder.clone(), Some(archive.entries.len()));
        let header = line(&Header { format: FORMAT.into(), version: VERSION, embedder, entries });
        [header].into_iter().chain(archive.entries.iter().map(line)).collect()
    }

    /// Reads one, however its JSON is spaced, or says at which line it is wrong.
    pub fn read(text: &str) -> Result<Archive, String> {
        let mut headers = serde_json::Deserializer::from_str(text).into_iter::<Header>();
        let header = headers.next().and_then(Result::ok).filter(|header| header.format == FORMAT);
        let header = header.ok_or("line 1: it is not a file that `bardo grimoire export` wrote")?;
        if header.version != VERSION {
            return Err(format!(
                "line 1: it has format version {}, which needs a newer Bardo",
                header.version
            ));
        }
        let (before, rest) = text.split_at(headers.byte_offset());
        let (mut archive, mut entries) =
            (Archive::default(), serde_json::Deserializer::from_str(rest).into_iter::<Entry>());
        let at = |line: usize, fault: &str| {
            format!("line {}: {}", before.matches('\n').count() + line, Untrusted::cut(fault, 200))
        };
        while let Some(entry) = entries.next() {
            let entry = entry.map_err(|error| {
                let fault =
                    if error.is_eof() { "the file is cut short here".into() } else { error.to_string() };
                at(error.line(), fault.split(" at line ").next().unwrap_or_default())
            })?;
            let fault = match () {
                () if !entry.is_sound() => {
                    "a number in this entry is out of range, or its text is too long".into()
                }
                () if archive.entries.len() == Self::MAX_ENTRIES => {
                    format!("a file may hold {} entries", Self::MAX_ENTRIES)
                }
                () => {
                    archive.entries.push(entry);
                    continue;
                }
            };
            return Err(at(rest[..entries.byte_offset()].lines().count(), &fault));
        }
        match header.entries {
            Some(count) if count > archive.entries.len() => Err(format!(
                "line 1: it should have {count} entries, and has {}; if you removed some, remove \"entries\" too",
                archive.entries.len()
            )),
            _ => {
                archive.embedder = header.embedder;
                Ok(archive)
            }
        }
    }
}
