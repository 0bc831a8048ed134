//! Machines as processes on this host. All that is known of one is in its folder, so it outlives the control plane,
//! and any instance on the host can manage it.

use std::fs::{self, File};
use std::io::{ErrorKind, PipeReader, PipeWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::Duration;

use rand_core::{OsRng, RngCore};
use rustix::process::{Pid, Signal, kill_process_group};
use sha2::{Digest, Sha256};

use crate::{Blueprint, CONTROL_VARIABLE, CloudError, Provider, TOKEN_FILE, checked, is_id, sandbox};

/// Runs a machine's program until it exits with 0. Standard input is the machine's lock, which is held for as long
/// as any of its processes lives. Standard output, if it is a pipe, ends the machine when the control plane exits.
const SUPERVISOR: &str = r#"echo $$ >pid; exec 3<&1 1>&2
if [ -n "$TETHERED" ]; then (exec <&3; read -r _; kill -9 0) & watcher=$!; fi
exec 3<&-; ulimit -d "$MEMORY_KB"
until "$@"; do sleep 1; done; [ -z "$watcher" ] || kill "$watcher""#;
const KILL_PATIENCE: u32 = 500;

/// The embedded provider.
pub struct Local {
    root: PathBuf,
    program: PathBuf,
    control: String,
    sandbox_fault: Option<String>,
    tether: Option<(PipeReader, PipeWriter)>,
    /// Kept only so that those that have ended can be reaped.
    children: Mutex<Vec<Child>>,
}

fn write_whole(path: &Path, text: &str) -> std::io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().expect("it is in a folder"))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(error) if error.error.kind() != ErrorKind::AlreadyExists => Err(error.error),
        _ => Ok(()),
    }
}

fn private_folder(path: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

impl Local {
    /// Keeps machines under `root`, and runs `program` in each. `control` is where they find the control plane.
    pub fn new(root: &Path, program: &Path, control: &[String]) -> Result<Self, CloudError> {
        let program = fs::canonicalize(program)
            .map_err(|error| CloudError::Failed(format!("{}: {error}", program.display())))?;
        private_folder(root)?;
        let root = fs::canonicalize(root)?;
        let sandbox_fault = sandbox::fault(&program, tempfile::tempdir()?.path());
        Ok(Self {
            root,
            program,
            control: control.join(","),
            sandbox_fault,
            tether: None,
            children: Mutex::default(),
        })
    }

    /// Has every machine end with this process, however that ends.
    pub fn tethered(mut self) -> Result<Self, CloudError> {
        self.tether = Some(std::io::pipe()?);
        Ok(self)
    }

    /// Whether machines are kept from each other's files.
    pub fn is_sandboxed(&self) -> bool {
        self.sandbox_fault.is_none()
    }

    /// Why they are not, if they are not.
    pub fn sandbox_fault(&self) -> Option<&str> {
        self.sandbox_fault.as_deref()
    }

    /// The machine's lock, or `None` while it is running.
    fn idle(&self, folder: &Path) -> std::io::Result<Option<File>> {
        self.children
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        let lock = File::options().read(true).append(true).create(true).open(folder.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    fn start(&self, folder: &Path) -> std::io::Result<()> {
        let memory = fs::read_to_string(folder.join("memory_kb"))?;
        let Some(lock) = self.idle(folder)? else { return Ok(()) };
        // An old id may be another process's by now.
        File::create(folder.join("pid"))?;
        let data = folder.join("data");
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISOR, "bardo-machine"]);
        match self.is_sandboxed() {
            true => {
                command.args(sandbox::around(&self.program, &data)).args(["--machine", "--data-dir", "/data"])
            }
            false => command.arg(&self.program).args(["--machine", "--data-dir"]).arg(&data),
        };
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env(CONTROL_VARIABLE, &self.control).env("MEMORY_KB", memory).env("MALLOC_ARENA_MAX", "2");
        match &self.tether {
            Some((reader, _)) => command.env("TETHERED", "1").stdout(reader.try_clone()?),
            None => command.stdout(Stdio::null()),
        };
        let child = command
            .current_dir(folder)
            .stdin(lock)
            .stderr(File::create(folder.join("stderr"))?)
            .process_group(0)
            .spawn()?;
        self.children.lock().unwrap_or_else(PoisonError::into_inner).push(child);
        Ok(())
    }
}

impl Provider for Local {
    fn launch(&self, blueprint: &Blueprint) -> Result<(), CloudError> {
        let folder = self.root.join(checked(&blueprint.id)?);
        private_folder(&folder.join("data"))?;
        let secret: String = (0..4).map(|_| format!("{:016x}", OsRng.next_u64())).collect();
        write_whole(&folder.join("data").join(TOKEN_FILE), &format!("{}.{secret}", blueprint.id))?;
        write_whole(&folder.join("memory_kb"), &(u64::from(blueprint.memory_mb) * 1_024).to_string())?;
        Ok(self.start(&folder)?)
    }

    fn revive(&self, id: &str) -> Result<bool, CloudError> {
        let folder = self.root.join(checked(id)?);
        // A disk that is not mounted must not read as every machine being lost.
        fs::read_dir(&self.root)?;
        let exists = folder.join("memory_kb").try_exists()?;
        exists.then(|| self.start(&folder)).transpose()?;
        Ok(exists)
    }

    fn destroy(&self, id: &str) -> Result<(), CloudError> {
        let folder = self.root.join(checked(id)?);
        for _ in 0..KILL_PATIENCE {
            match self
                .idle(&folder)
                .and_then(|lock| lock.map(|_lock| fs::remove_dir_all(&folder)).transpose())
            {
                Ok(Some(())) => return Ok(()),
                Err(_) if !folder.try_exists()? => return Ok(()),
                Err(error) => return Err(error.into()),
                Ok(None) => {}
            }
            let group = fs::read_to_string(folder.join("pid")).ok().and_then(|pid| pid.trim().parse().ok());
            if let Some(group) = group.filter(|&group| group > 1).and_then(Pid::from_raw) {
                // It may have just ended by itself, which the lock will show.
                let _ = kill_process_group(group, Signal::KILL);
            }
            sleep(Duration::from_millis(10));
        }
        Err(CloudError::Failed(format!("the processes of {id} have not ended")))
    }

    fn list(&self) -> Result<Vec<String>, CloudError> {
        let names = fs::read_dir(&self.root)?
            .map(|entry| entry.map(|entry| entry.file_name().to_string_lossy().into_owned()));
        Ok(names.collect::<Result<Vec<_>, _>>()?.into_iter().filter(|name| is_id(name)).collect())
    }

    fn identify(&self, token: &str) -> Result<Option<String>, CloudError> {
        let Some((id, _)) = token.split_once('.').filter(|(id, _)| is_id(id)) else { return Ok(None) };
        match fs::read(self.root.join(id).join("data").join(TOKEN_FILE)) {
            // Hashes are compared, so that the time taken says nothing of the token.
            Ok(known) => Ok((Sha256::digest(known) == Sha256::digest(token)).then(|| id.into())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
