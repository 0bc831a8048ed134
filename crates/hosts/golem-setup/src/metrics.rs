//! A Golem's metrics, in a file for node_exporter's textfile collector, so that it needs no port.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bardo_monitor::Gauges;
use golem_runtime::{Extension, ExtensionError, News, Status};

const WRITE_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct MetricsFile {
    path: PathBuf,
    written: Option<Instant>,
    unwritten: Option<Status>,
}

fn text(name: &str, status: &Status) -> String {
    let (mut gauges, summary, golem) = (Gauges::default(), &status.summary, status.golem.as_ref());
    let readings = [
        ("golem_alive", "Whether it is alive", Some(golem.is_some().into())),
        ("golem_heard_timestamp_seconds", "The time of its last input", Some(status.time.unix() as f64)),
        ("golem_tick_seconds", "The length of its bars", Some(summary.interval_seconds.seconds() as f64)),
        ("golem_ticks", "The ticks of its whole line", Some(summary.bars as f64)),
        ("golem_trades", "Its line's fills", Some(summary.trades as f64)),
        (
            "golem_equity",
            "Its equity in the quote token, net of every cost",
            Some(summary.final_equity.to_f64()),
        ),
        ("golem_hold_equity", "What holding would be worth", Some(summary.hold_equity.to_f64())),
        ("golem_alerts", "How many things are wrong now", Some(status.alerts.len() as f64)),
        ("golem_vitality", "From 1 down to 0", golem.map(|golem| golem.vitality)),
        ("golem_halted", "Whether a limit has stopped it", golem.map(|golem| golem.halted.into())),
        (
            "golem_grant_ends_timestamp_seconds",
            "When its grant ends",
            status.live.as_ref().and_then(|live| live.grant_ends).map(|ends| ends.unix() as f64),
        ),
    ];
    for (metric, help, value) in readings {
        value.inspect(|value| gauges.set((metric, help), &[("golem", name)], *value));
    }
    gauges.text()
}

/// The file is replaced whole, so that a collector never reads half of it.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    let draft = path.with_added_extension("new");
    std::fs::write(&draft, text).and_then(|()| std::fs::rename(draft, path))
}

impl MetricsFile {
    pub(crate) fn start(path: PathBuf) -> std::io::Result<Self> {
        write(&path, "").map(|()| Self { path, written: None, unwritten: None })
    }

    /// Its `golem` label is the file's name. A file that goes stale is its own alert, so a failure to write is ignored.
    fn flush(&mut self) {
        if let Some(status) = self.unwritten.take() {
            let _ = write(
                &self.path,
                &text(&self.path.file_stem().unwrap_or_default().to_string_lossy(), &status),
            );
            self.written = Some(Instant::now());
        }
    }
}

impl Extension for MetricsFile {
    fn name(&self) -> &str {
        "metrics"
    }

    fn wants_status(&self) -> bool {
        true
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        if let News::Status(status) = news {
            self.unwritten = Some(status.clone());
        }
        if self.written.is_none_or(|last| last.elapsed() > WRITE_EVERY) {
            self.flush();
        }
        Ok(())
    }
}

impl Drop for MetricsFile {
    fn drop(&mut self) {
        self.flush();
    }
}
