//! `backup` and `restore`, of a Golem or of a service.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use bardo_serve::{Backup, Error};
use golem_core::Timestamp;
use golem_runtime::{Request, Status};
use serde_json::json;

use super::steer::Folder;
use crate::inputs::BadInput;
use crate::screen::{Screen, typed};
use crate::serving::Serve;

#[derive(clap::Args)]
pub(crate) struct Out {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace it if it exists
    #[arg(long)]
    force: bool,
}

impl Out {
    /// Writes a whole file that only its owner can read, or none.
    fn save(
        &self,
        screen: Screen,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        super::check_is_new(&self.out, self.force)?;
        let (folder, failed) =
            (self.out.with_file_name("."), || format!("cannot write {}", typed(&self.out)));
        let mut draft = std::fs::create_dir_all(&folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(&folder))
            .with_context(failed)?;
        write(&mut draft)?;
        draft.as_file().sync_all().with_context(failed)?;
        let bytes = draft.persist(&self.out).with_context(failed)?.metadata()?.len();
        screen.show(&json!({ "path": self.out.to_string_lossy(), "bytes": bytes }), || {
            format!("Wrote {}. It holds no key file, so keep a copy of those too.", typed(&self.out))
        })
    }
}

fn open(path: &Path) -> Result<File, BadInput> {
    File::open(path).map_err(|error| BadInput(format!("cannot read {}: {error}", typed(path))))
}

#[derive(clap::Args)]
pub(crate) struct OfGolem {
    #[command(flatten)]
    folder: Folder,
    #[command(flatten)]
    out: Out,
}

impl OfGolem {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let folder = &self.folder.path;
        if let Some(deployment) = super::deploy::Deployment::open(folder)? {
            return self.out.save(screen, |out| Ok(out.write_all(&deployment.backup()?)?));
        }
        self.folder.check_is_here()?;
        let strategy = crate::fleet::strategy_of(folder).unwrap_or_else(|| folder.join("STRATEGY.md"));
        self.out.save(screen, |out| {
            Ok(std::io::copy(&mut golem_runtime::pack(folder, &strategy, "golem")?, out).map(drop)?)
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct ToGolem {
    /// A backup, or a snapshot from Compute or Styx
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The folder to make
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
}

impl ToGolem {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (dir, beside) = (typed(&self.dir), std::path::absolute(&self.dir)?.with_file_name("."));
        if self.dir.exists() && !self.dir.read_dir().is_ok_and(|mut files| files.next().is_none()) {
            return Err(BadInput(format!(
                "{dir} is not empty, and a restore replaces nothing; choose another --dir"
            ))
            .into());
        }
        // So that no folder ever holds half of one, or one that is not yet paused.
        let draft = std::fs::create_dir_all(&beside)
            .and_then(|()| tempfile::tempdir_in(&beside))
            .with_context(|| format!("cannot make {dir}"))?;
        golem_runtime::unpack(open(&self.file)?, draft.path()).map_err(|error| {
            BadInput(format!(
                "{}: {}; a service's goes to `bardo compute restore` and its like",
                typed(&self.file),
                golem_core::Untrusted::cut(&error.to_string(), 90)
            ))
        })?;
        let status = Status::read(draft.path())?;
        let is_paused = status.live.is_some() && status.golem.is_some();
        is_paused.then(|| Request::Pause.send(draft.path())).transpose()?;
        std::fs::rename(draft.path(), &self.dir).with_context(|| format!("cannot make {dir}"))?;
        screen.show(&json!({ "dir": self.dir.to_string_lossy(), "time": status.time, "paused": is_paused }), || {
            let caution = format!(
                "\nIt is paused, since it knows of no trade after that, and a rule might buy twice. Stop any other copy, run it,\ncheck `bardo status {dir}` against your wallet, and then give `bardo resume {dir}`."
            );
            let market = if status.chain_id.is_some() { "--config golem.toml" } else { "--replay PRICES" };
let next = if status.golem.is_some() { format!("run {dir}/STRATEGY.md --dir {dir} {market}") } else { format!("export {dir}") };
format!("{dir} is the Golem as of {}.{}\n\n  bardo {next}", status.time, if is_paused { &caution } else { "" })
        })
    }
}

/// What each service's command has besides `serve`.
#[derive(clap::Subcommand)]
pub(crate) enum OfService {
    /// Write a backup of its database, while it runs or not
    Backup {
        #[command(flatten)]
        out: Out,
        #[command(flatten)]
        service: Serve,
    },
    /// Fill an empty database, of either kind, from a backup. Stop every instance first.
    Restore {
        /// The backup
        #[arg(value_name = "FILE")]
        file: PathBuf,
        #[command(flatten)]
        service: Serve,
    },
}

impl OfService {
    pub(crate) fn run<S>(
        self,
        (screen, caution): (Screen, &str),
        read: impl FnOnce(&Serve) -> anyhow::Result<S>,
        back_up: fn(&S, &mut dyn Write) -> Result<(), Error>,
        restore: fn(&S, &mut dyn Read) -> Result<Backup, Error>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Backup { out, service } => out.save(screen, |file| Ok(back_up(&read(&service)?, file)?)),
            Self::Restore { file, service } => {
                let time = Timestamp::from_unix(restore(&read(&service)?, &mut open(&file)?)?.time);
                screen.show(&json!({ "time": time }), || {
                    format!("Its database is as of {time}. Start it with the key files that it had.{caution}")
                })
            }
        }
    }
}
