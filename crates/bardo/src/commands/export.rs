//! `bardo export`: a Golem's ledger.

use std::io::Write;
use std::path::PathBuf;

use bardo_console::screen::Screen;
use bardo_user::shell_path;
use golem_core::format::{count, money};
use golem_runtime::{LedgerOptions, LotMethod};
use serde_json::json;

use crate::args::FolderArg;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// The CSV file to write
    #[arg(long, value_name = "FILE", default_value = "ledger.csv")]
    out: PathBuf,
    /// Write only the rows of this calendar year, in UTC
    #[arg(long, value_parser = clap::value_parser!(u16).range(1_970..=9_999))]
    year: Option<u16>,
    /// Which lots a sale draws on: fifo, lifo, hifo or average
    #[arg(long, value_name = "METHOD", default_value = "fifo")]
    lots: LotMethod,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        self.folder.check_is_here()?;
        let mut ledger = Vec::new();
        let totals =
            LedgerOptions { year: self.year, lots: self.lots }.write(&self.folder.path, &mut ledger)?;
        super::write_new(&self.out, self.force, |file| file.write_all(&ledger))?;
        let mut document = json!(totals);
        document["path"] = json!(self.out.to_string_lossy());
        screen.show(&document, || {
            let (rows, path) = (count(totals.rows, "row"), shell_path(&self.out));
            let (gains, income) = (money(totals.gains), money(totals.income));
            let mut text = format!("Wrote {rows} to {path}: gains of {gains}, and income of {income}.");
            if (totals.order_gas + totals.other_gas).is_positive() {
                text += &format!(
                    "\nGas was paid in ether: {} for orders, which is in the gains, and {} for other transactions.",
                    money(totals.order_gas),
                    money(totals.other_gas)
                );
            }
            text
        })
    }
}
