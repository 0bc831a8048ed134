//! `bardo report`

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use bardo_console::screen::{self, Screen};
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
    report: Option<String>,
    #[serde(flatten)]
    summary: &'a Summary,
}

fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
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
        let (is_named, path) = (self.out.is_some(), self.out.unwrap_or(own));
        let report =
            match super::write_new(&path, self.force || !is_named, |file| file.write_all(page.as_bytes())) {
                Ok(()) => Some(path),
                Err(error) if !is_named && error.downcast_ref().is_some_and(is_read_only) => {
                    screen::note("the Golem's folder is read-only; give --out FILE for the report's page");
                    None
                }
                Err(error) => return Err(error),
            };
        let written =
            Written { report: report.as_ref().map(|path| path.to_string_lossy().into()), summary: &summary };
        let mut next = Vec::from_iter(report.map(|path| ("Report", shell_path(&path))));
        next.push(("Reasons", format!("bardo why {} [TIME]", shell_path(&self.folder.path))));
        screen.show(&written, || crate::summary::render(&title, &summary, next))
    }
}
