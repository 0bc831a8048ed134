//! The folder of results. Everything is written beside it first, so a failed run harms no earlier one.

pub(crate) mod decisions;
mod tables;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use decisions::Log;
use golem_core::Timestamp;
use golem_defi::Trading;
use golem_dreams::Playbook;
use golem_heartbeat::{Engine, Event};
use golem_results::{GrimoireFile, Movement};
use tables::Tables;
use tempfile::TempDir;

use crate::report::{self, Sketch};
use crate::{Backtest, Error, Summary};

pub(crate) const FILES: [&str; 9] = [
    "trades.csv",
    Movement::FILE,
    "predictions.csv",
    "equity.csv",
    decisions::FILE,
    "summary.json",
    "report.html",
    Playbook::FILE,
    GrimoireFile::NAME,
];
const TESTAMENTS: &str = "testaments";

pub(crate) struct Output<'a> {
    backtest: &'a Backtest<'a>,
    folder: PathBuf,
    staging: TempDir,
    tables: Tables<'a>,
    log: Log,
    sketch: Sketch,
    /// The first failure to write. The run goes on, since it cannot be stopped from here, and is discarded.
    failure: io::Result<()>,
}

impl<'a> Output<'a> {
    pub(crate) fn create(backtest: &'a Backtest<'a>, folder: &Path) -> Result<Self, Error> {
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
            let staging = tempfile::Builder::new().prefix(".unfinished-").tempdir_in(folder)?;
            fs::create_dir(staging.path().join(TESTAMENTS))?;
            let (tables, log) =
                (Tables::create(backtest, staging.path())?, Log::create(backtest, staging.path())?);
            Ok(Self {
                backtest,
                folder: folder.into(),
                staging,
                tables,
                log,
                sketch: Sketch::new(backtest),
                failure: Ok(()),
            })
        };
        create().map_err(Error::writing(folder))
    }

    pub(crate) fn see(&mut self, time: Timestamp, event: &Event<Trading>) {
        if self.failure.is_ok() {
            self.failure = self.write(time, event);
            self.sketch.see(time, event);
        }
    }

    fn write(&mut self, time: Timestamp, event: &Event<Trading>) -> io::Result<()> {
        self.tables.see(time, event)?;
        self.log.see(time, event)?;
        if let Event::Died(testament) = event {
            let (name, text) = self.backtest.setup().testament_file(testament);
            fs::write(self.staging.path().join(TESTAMENTS).join(name), text)?;
        }
        Ok(())
    }

    pub(crate) fn publish(self, summary: &Summary, engine: &Engine<Trading>) -> io::Result<()> {
        self.failure?;
        self.tables.finish()?;
        self.log.finish()?;
        let staging = self.staging.path();
        fs::write(staging.join("summary.json"), serde_json::to_string_pretty(summary)? + "\n")?;
        fs::write(staging.join("report.html"), report::render(self.backtest, summary, &self.sketch))?;
        fs::write(staging.join(Playbook::FILE), engine.playbook().to_markdown())?;
        fs::write(staging.join(GrimoireFile::NAME), GrimoireFile::write(&engine.grimoire().export()))?;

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

/// Rounds a statistic to this many significant digits, so that it prints short.
pub(crate) fn rounded(value: f64, digits: i32) -> f64 {
    let decimals = digits - 1 - value.abs().log10().floor().clamp(-300.0, 300.0) as i32;
    // Beyond 10^22 a power of ten is not exact, and dividing by it would not give a short number.
    match decimals {
        0..=22 => (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals),
        ..0 => value.round(),
        _ => value,
    }
}
