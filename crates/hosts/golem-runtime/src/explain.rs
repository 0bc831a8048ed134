//! A Golem's report and its reasons, from its folder, whether or not it is running.

use std::path::Path;

use golem_core::{Timestamp, Untrusted};
use golem_evm::AddressBook;
use golem_reports::{DataSource, DecisionsFile, Explanation, Report, Search, Sketch};
use golem_results::Summary;
use golem_store::Store;

use crate::error::Error;
use crate::journal::{Journal, summarize};

/// Explains the decision behind a fill at exactly `time`, or else the last decision by then. With no time, it explains
/// the last order or refusal. The folder is a Golem's, or a backtest's results.
pub fn explain(folder: &Path, time: Option<Timestamp>) -> Result<Explanation, Error> {
    if !folder.join(Store::FILE).exists() {
        return Ok(DecisionsFile::explain(folder, time)?);
    }
    let journal = Journal::open(folder)?;
    let ((last, published), mut fold) = (journal.published()?, journal.beginning()?);
    let mut search = Search::new(fold.tracker.outline(), published.chain.is_some(), time);
    journal.advance(&mut fold, last, |_, time, fact, tracker| search.see(time, fact, tracker))?;
    Ok(search.finish(&fold.tracker)?)
}

/// What a backtest reports, for the whole line in a Golem's folder.
#[derive(Clone, Debug)]
pub struct GolemReport {
    /// Its strategy's title.
    pub title: Untrusted,
    /// Its result so far.
    pub summary: Summary,
    /// The text of `report.html`.
    pub page: String,
}

impl GolemReport {
    /// Reads the whole journal.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let journal = Journal::open(folder)?;
        let (present, published) = journal.present()?;
        let summary = summarize(&present.tracker, &published)?;
        if summary.bars == 0 {
            return Err(Error::Input(format!(
                "the Golem in {} has had no tick to report on yet",
                folder.display()
            )));
        }
        let mut fold = journal.beginning()?;
        let mut sketch = Sketch::new(fold.tracker.outline(), summary.start, summary.end);
        journal.advance(&mut fold, present.seq, |_, time, fact, tracker| sketch.see(time, fact, tracker))?;

        let chain = published.chain.map(|chain| match summary.simulated {
            true => "a local chain".to_owned(),
            false => AddressBook::name(chain.chain_id).to_string(),
        });
        let source = chain.as_deref().map_or(DataSource::Replay, DataSource::Chain);
        let outline = present.tracker.outline();
        let page =
            Report { outline, conditions: &outline.conditions, source, summary: &summary, sketch: &sketch }
                .render();
        Ok(Self { title: outline.title.clone(), summary, page })
    }
}
