//! The folder of results. Everything is written beside it first, so a failed run harms no earlier one.

mod staging;
mod tables;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use golem_core::{Timestamp, Untrusted};
use golem_defi::Trading;
use golem_dreams::Playbook;
use golem_driver::TradingCore;
use golem_facts::{Fact, Outline};
use golem_heartbeat::Event;
use golem_reports::{DataSource, DecisionsFile, Report, Sketch};
use golem_results::{GrimoireFile, Movement, RoundTrip, Summary, Tracker};
use staging::Staging;
pub use staging::discard_unfinished;
use tables::Tables;

use crate::error::Error;

pub(crate) const FILES: [&str; 10] = [
    "trades.csv",
    RoundTrip::FILE,
    Movement::FILE,
    "predictions.csv",
    "equity.csv",
    DecisionsFile::NAME,
    "summary.json",
    "report.html",
    Playbook::FILE,
    GrimoireFile::NAME,
];
const TESTAMENTS: &str = "testaments";

pub(crate) struct Output {
    /// The strategy as its owner wrote it, before any tuning.
    written: Outline,
    folder: PathBuf,
    staging: Staging,
    tables: Tables,
    decisions: DecisionsFile,
    sketch: Sketch,
    /// The first failure to write. The run goes on, since it cannot be stopped from here, and is discarded.
    failure: io::Result<()>,
}

impl Output {
    pub(crate) fn create(
        folder: &Path,
        outline: &Outline,
        (start, end): (Timestamp, Timestamp),
    ) -> Result<Self, Error> {
        let folders = [folder.into(), folder.join(TESTAMENTS)]
            .into_iter()
            .filter(|path| path.exists() && !path.is_dir());
        if let Some(path) =
            folders.chain(FILES.map(|name| folder.join(name)).into_iter().filter(|path| path.is_dir())).next()
        {
            let (is, wanted) = if path.is_dir() { ("folder", "file") } else { ("file", "folder") };
            return Err(Error::Input(format!(
                "{} is a {is}, where the results need a {wanted}",
                path.display()
            )));
        }
        let playbook = folder.join(Playbook::FILE);
        if fs::read(&playbook).is_ok_and(|text| !text.starts_with(Playbook::HEADING.as_bytes())) {
            return Err(Error::Input(format!(
                "the results would replace your own {}; choose another --out",
                playbook.display()
            )));
        }
        let create = || {
            fs::create_dir_all(folder)?;
            let staging = Staging::create(folder)?;
            fs::create_dir(staging.path().join(TESTAMENTS))?;
            Ok(Self {
                written: outline.clone(),
                folder: folder.into(),
                tables: Tables::create(staging.path(), outline)?,
                decisions: DecisionsFile::create(staging.path(), outline)?,
                staging,
                sketch: Sketch::new(outline, start, end),
                failure: Ok(()),
            })
        };
        create().map_err(Error::writing(folder))
    }

    pub(crate) fn see_fact(&mut self, time: Timestamp, fact: &Fact, tracker: &Tracker) {
        if self.failure.is_ok() {
            self.failure = self.write(time, fact, tracker);
            self.sketch.see(time, fact, tracker);
        }
    }

    pub(crate) fn see_event(&mut self, event: &Event<Trading>) {
        if self.failure.is_ok() {
            self.failure = self.tables.see_forecast(event);
        }
    }

    fn write(&mut self, time: Timestamp, fact: &Fact, tracker: &Tracker) -> io::Result<()> {
        self.tables.see(time, fact, tracker)?;
        self.decisions.see(time, fact, tracker)?;
        if let Fact::Life(event) = fact
            && let Some((name, text)) = event.testament_file()
        {
            fs::write(self.staging.path().join(TESTAMENTS).join(name), text)?;
        }
        Ok(())
    }

    pub(crate) fn publish(
        self,
        core: &TradingCore,
        summary: &Summary,
        source: DataSource<'_>,
        conditions: &[(Untrusted, Untrusted)],
    ) -> io::Result<()> {
        self.failure?;
        self.tables.finish(core.tracker())?;
        self.decisions.finish()?;
        let (staging, engine) = (self.staging.path(), core.engine());
        let report = Report { outline: &self.written, conditions, source, summary, sketch: &self.sketch };
        fs::write(staging.join("summary.json"), serde_json::to_string_pretty(summary)? + "\n")?;
        fs::write(staging.join("report.html"), report.render())?;
        fs::write(staging.join(Playbook::FILE), engine.playbook().to_markdown())?;
        fs::write(staging.join(GrimoireFile::NAME), GrimoireFile::write(&engine.grimoire().export()))?;

        let _uninterrupted = Staging::hold();
        let testaments = self.folder.join(TESTAMENTS);
        fs::create_dir_all(&testaments)?;
        FILES.iter().try_for_each(|name| fs::rename(staging.join(name), self.folder.join(name)))?;
        for old in fs::read_dir(&testaments)? {
            let old = old?;
            if is_testament(&old.file_name().to_string_lossy()) {
                fs::remove_file(old.path())?;
            }
        }
        for new in fs::read_dir(staging.join(TESTAMENTS))?.collect::<io::Result<Vec<_>>>()? {
            fs::rename(new.path(), testaments.join(new.file_name()))?;
        }
        Ok(())
    }
}

fn is_testament(name: &str) -> bool {
    let number = name.strip_prefix("generation-").and_then(|rest| rest.strip_suffix(".md"));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}
