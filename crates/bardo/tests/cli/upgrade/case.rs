//! One case of the archive, unpacked, and the commands that run in its folder.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use bardo_http::ApiClient;
use golem_core::{Span, Timestamp};
use golem_evm::{Clock, SystemClock};
use serde::Deserialize;
use serde_json::Value;

use crate::{Desk, text};

pub(super) type Row = BTreeMap<String, String>;

const ARCHIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/golems-1.tar.gz");

#[derive(Deserialize)]
pub(super) struct Manifest {
    pub(super) chain: SavedChain,
    pub(super) cases: Vec<Entry>,
}

#[derive(Deserialize)]
pub(super) struct SavedChain {
    /// The file that holds anvil's state.
    pub(super) state: String,
    /// The time of its last block, in Unix seconds.
    pub(super) time: u64,
    /// The last price of ETH.
    pub(super) price: String,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) mode: Mode,
    pub(super) several_markets: bool,
    pub(super) order_in_flight: bool,
    pub(super) pending: Option<PendingTransaction>,
    pub(super) run: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Mode {
    Replay,
    ChainPaper,
    Live,
}

#[derive(Deserialize)]
pub(super) struct PendingTransaction {
    pub(super) hash: String,
    pub(super) raw: String,
}

pub(super) struct Case {
    pub(super) manifest: Manifest,
    name: String,
    /// The case's own folder, which is inside `archive` beside the files that cases share.
    folder: Desk,
    pub(super) archive: Desk,
}

impl Case {
    pub(super) fn unpack(name: &str) -> Self {
        let archive = Desk::new();
        assert!(archive.command("tar", "-xzf").arg(ARCHIVE).status().unwrap().success());
        let folder = Desk::inside(archive.0.path());
        for entry in std::fs::read_dir(archive.path(name)).unwrap().map(Result::unwrap) {
            std::fs::rename(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
        if folder.path("backup.tar.gz").exists() {
            folder.ok("restore backup.tar.gz --dir golem");
        }
        let manifest = serde_json::from_str(&archive.read("manifest.json")).unwrap();
        Self { manifest, name: name.into(), folder, archive }
    }

    pub(super) fn entry(&self) -> &Entry {
        self.manifest.cases.iter().find(|entry| entry.name == self.name).unwrap()
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path(name)
    }

    pub(super) fn rows(&self, name: &str) -> Vec<Row> {
        self.folder.rows(name)
    }

    pub(super) fn store_bytes(&self) -> Vec<u8> {
        std::fs::read(self.path("golem/golem.db")).unwrap()
    }

    pub(super) fn file(&self, name: &str) -> Value {
        serde_json::from_str(&self.folder.read(name)).unwrap()
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        self.folder.write(name, text);
    }

    /// What the release printed for this folder.
    pub(super) fn release_json(&self, name: &str) -> Value {
        self.file(&format!("release/{name}"))
    }

    #[track_caller]
    pub(super) fn json(&self, arguments: &str) -> Value {
        self.folder.json(arguments)
    }

    /// Gives the command that the release was run with, and returns its result.
    #[track_caller]
    pub(super) fn run(&self, more_flags: &str) -> Value {
        self.json(&(self.entry().run.join(" ") + more_flags))
    }

    #[track_caller]
    pub(super) fn fails(&self, arguments: &str, words: &str) {
        self.folder.fails(arguments, 1, words);
    }

    #[track_caller]
    pub(super) fn is_refused(&self, arguments: &str, words: &str) {
        self.folder.fails(arguments, 2, words);
    }

    /// What a command prints, on one line.
    #[track_caller]
    pub(super) fn printed(&self, arguments: &str) -> String {
        Vec::from_iter(self.folder.ok(arguments).split_whitespace()).join(" ")
    }

    #[track_caller]
    pub(super) fn audit(&self) -> Value {
        match self.entry().mode {
            Mode::Live => self.json("audit verify golem --config golem.toml"),
            Mode::Replay | Mode::ChainPaper => self.json("audit verify golem"),
        }
    }

    #[track_caller]
    pub(super) fn ledger(&self) -> Vec<Row> {
        self.folder.ok("export golem --force --out ledger.csv");
        // The first release left out what ranges and loans made and cost. Every row that it did write stays as it was.
        let omitted = ["open_range", "close_range", "pool_fees", "interest", "interest_paid", "expense"];
        self.rows("ledger.csv").into_iter().filter(|row| !omitted.contains(&row["side"].as_str())).collect()
    }

    /// What the dashboard shows once it has read the whole journal.
    pub(super) fn scene(&self) -> Value {
        let (_dashboard, about) = self.folder.serve("web golem");
        let link = text(&about["url"]);
        let (origin, token) = link.split_once("/#").unwrap();
        let site = ApiClient::new(origin).unwrap();
        let events = site.open(site.get("/v1/events?topics=scene").bearer_auth(token)).unwrap();
        let mut lines = BufReader::new(events).lines();
        crate::process::eventually("a scene with the whole history", || {
            let line = lines.next().unwrap().unwrap();
            let scene: Value = serde_json::from_str(line.strip_prefix("data: ")?).unwrap();
            (scene["whole"] == true).then_some(scene)
        })
    }

    /// Points `golem.toml` at a chain, in place of the one that the release ran on.
    pub(super) fn set_rpc(&self, url: &str) {
        let mut config: toml_edit::DocumentMut = self.folder.read("golem.toml").parse().unwrap();
        config["chain"]["rpc"] = toml_edit::value(url);
        self.folder.write("golem.toml", &config.to_string());
    }

    pub(super) fn grant_lasts_another_day(&self) -> bool {
        let ends: Timestamp = text(&self.release_json("status.json")["live"]["grant_ends"]).parse().unwrap();
        ends > SystemClock.now() + Span::days(1)
    }

    #[track_caller]
    pub(super) fn renew_grant(&self) {
        self.folder.ok("grant --config golem.toml --owner-key owner.key --yes");
    }
}
