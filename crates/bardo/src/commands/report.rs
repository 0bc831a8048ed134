//! `bardo report`

use std::io::Write;
use std::path::PathBuf;

use bardo_console::screen::Screen;
use bardo_user::shell_path;
use golem_results::Summary;
use golem_runtime::{GolemReport, Status};
use serde::Serialize;

use crate::args::FolderArg;
use crate::error::BadInput;

const FILE: &str = "report.html";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// The file to write [default: report.html in the Golem's folder, which is replaced]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the --out file if it exists
    #[arg(long)]
    force: bool,
}

#[derive(Serialize)]
struct Written<'a> {
    report: String,
    #[serde(flatten)]
    summary: &'a Summary,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        self.folder.check_is_here()?;
        let own = self.folder.path.join(FILE);
        if !Status::exists(&self.folder.path) && own.exists() {
            let folder = shell_path(&self.folder.path);
            return Err(
                BadInput(format!("{folder} holds a backtest, whose report is {}", shell_path(&own))).into()
            );
        }
        let GolemReport { title, summary, page } = GolemReport::read(&self.folder.path)?;
        let may_replace = self.force || self.out.is_none();
        let path = self.out.unwrap_or(own);
        super::write_new(&path, may_replace, |file| file.write_all(page.as_bytes()))?;
        let written = Written { report: path.to_string_lossy().into(), summary: &summary };
        let next = vec![
            ("Report", shell_path(&path)),
            ("Reasons", format!("bardo why {} [TIME]", shell_path(&self.folder.path))),
        ];
        screen.show(&written, || crate::summary::render(&title, &summary, next))
    }
}
