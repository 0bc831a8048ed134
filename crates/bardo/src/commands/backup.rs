//! `backup` and `restore`, of a Golem or of a service.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use bardo_console::screen::Screen;
use bardo_deploy::Deployment;
use bardo_serve::{Backup, Error};
use bardo_user::shell_path;
use golem_core::Timestamp;
use golem_setup::{RestoredGolem, pack_backup, restore_backup};
use serde_json::json;

use super::serving::ServeArgs;
use crate::args::FolderArg;
use crate::error::BadInput;

#[derive(clap::Args)]
pub(crate) struct OutArgs {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace it if it exists
    #[arg(long)]
    force: bool,
}

impl OutArgs {
    /// Writes a whole file that only its owner can read, or none.
    fn save(
        &self,
        screen: Screen,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        super::check_is_new(&self.out, self.force)?;
        let (folder, failed) =
            (self.out.with_file_name("."), || format!("cannot write {}", shell_path(&self.out)));
        let mut draft = std::fs::create_dir_all(&folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(&folder))
            .with_context(failed)?;
        write(&mut draft)?;
        draft.as_file().sync_all().with_context(failed)?;
        let bytes = draft.persist(&self.out).with_context(failed)?.metadata()?.len();
        screen.show(&json!({ "path": self.out.to_string_lossy(), "bytes": bytes }), || {
            format!("Wrote {}. It holds no key file, so keep a copy of those too.", shell_path(&self.out))
        })
    }
}

fn open(path: &Path) -> Result<File, BadInput> {
    File::open(path).map_err(|error| BadInput(format!("cannot read {}: {error}", shell_path(path))))
}

#[derive(clap::Args)]
pub(crate) struct BackupArgs {
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    out: OutArgs,
}

impl BackupArgs {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let folder = &self.folder.path;
        if let Some(deployment) = Deployment::open(folder)? {
            return self.out.save(screen, |out| Ok(out.write_all(&deployment.backup()?)?));
        }
        self.folder.check_is_here()?;
        self.out.save(screen, |out| Ok(std::io::copy(&mut pack_backup(folder)?, out).map(drop)?))
    }
}

#[derive(clap::Args)]
pub(crate) struct RestoreArgs {
    /// A backup, or a snapshot from Compute or Styx
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The folder to make
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
}

impl RestoreArgs {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let restored = restore_backup(&self.file, &self.dir)?;
        let document = json!({ "dir": self.dir.to_string_lossy(), "time": restored.status.time, "paused": restored.is_paused });
        screen.show(&document, || describe_restored(&restored, &shell_path(&self.dir).to_string()))
    }
}

fn describe_restored(RestoredGolem { status, is_paused, knows_config }: &RestoredGolem, dir: &str) -> String {
    let mut text = format!("{dir} is the Golem as of {}.\n", status.time);
    if *is_paused {
        text += "When it runs, it takes any later trades from the chain, and its exits guard them. It is paused, in case another\n";
        text += &format!("copy is still running: stop that, and then give `bardo resume {dir}`.\n");
    }
    let next = match (&status.golem, status.chain_id) {
        (None, _) => format!("bardo export {dir}"),
        (Some(_), Some(_)) if *knows_config => format!("bardo run --dir {dir}"),
        (Some(_), Some(_)) => format!(
            "bardo run {dir}/STRATEGY.md --dir {dir} --config golem.toml   # with your own file's path"
        ),
        (Some(_), None) => format!("bardo run {dir}/STRATEGY.md --dir {dir} --replay PRICES"),
    };
    format!("{text}\n  {next}")
}

/// What each service's command has besides `serve`.
#[derive(clap::Subcommand)]
pub(crate) enum DatabaseCommand {
    /// Write a backup of its database, while it runs or not
    Backup {
        #[command(flatten)]
        out: OutArgs,
        #[command(flatten)]
        service: ServeArgs,
    },
    /// Fill an empty database, of either kind, from a backup. Stop every instance first.
    Restore {
        /// The backup
        #[arg(value_name = "FILE")]
        file: PathBuf,
        #[command(flatten)]
        service: ServeArgs,
    },
}

impl DatabaseCommand {
    pub(crate) fn run<S>(
        self,
        (screen, caution): (Screen, &str),
        read: impl FnOnce(&ServeArgs) -> anyhow::Result<S>,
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
