//! Carries a backup in parts, since a provider returns only so much of one command's output.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::DeployTarget;
use crate::CloudError;

const PART_BYTES: u64 = 2 << 20;

/// What `golem --ask backup --part N` prints.
#[derive(Serialize, Deserialize)]
pub struct BackupPart {
    /// In base64.
    data: String,
    is_last: bool,
    /// Of the whole backup. Only the first part has it.
    sha256: Option<String>,
}

impl BackupPart {
    /// Keeps a new backup at `path` until its last part has been read, and returns its first.
    pub fn first(mut archive: File, path: &Path) -> io::Result<Self> {
        let (mut kept, mut hash) =
            (tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?, Sha256::new());
        io::copy(&mut archive, &mut hash)?;
        archive.rewind()?;
        io::copy(&mut archive, &mut kept)?;
        kept.persist(path)?;
        Ok(Self { sha256: Some(format!("{:x}", hash.finalize())), ..Self::read(path, 0)? })
    }

    /// A part of the backup that is kept at `path`, counting from 0.
    pub fn read(path: &Path, index: u32) -> io::Result<Self> {
        let (mut file, start, mut bytes) = (File::open(path)?, u64::from(index) * PART_BYTES, Vec::new());
        let is_last = start + PART_BYTES >= file.metadata()?.len();
        file.seek(SeekFrom::Start(start))?;
        file.take(PART_BYTES).read_to_end(&mut bytes)?;
        if is_last {
            fs::remove_file(path)?;
        }
        Ok(Self { data: BASE64_STANDARD.encode(bytes), is_last, sha256: None })
    }
}

/// A backup of the Golem at a place.
pub fn fetch_backup(target: &dyn DeployTarget) -> Result<Vec<u8>, CloudError> {
    let broken = || CloudError::Failed("its backup did not arrive whole".into());
    let decode = |data: &str| BASE64_STANDARD.decode(data).map_err(|_| broken());
    let (mut archive, mut sha256) = (Vec::new(), None);
    for index in 0..u32::MAX {
        let answer = match target.ask(&["backup", "--part", &index.to_string()]) {
            // An earlier `golem` has no such flag, and must still be backed up before it is upgraded.
            Err(error) if index == 0 && error.to_string().contains("--part") => {
                return decode(
                    &serde_json::from_str::<String>(&target.ask(&["backup"])?).map_err(|_| broken())?,
                );
            }
            answer => answer?,
        };
        let part: BackupPart = serde_json::from_str(&answer).map_err(|_| broken())?;
        archive.extend(decode(&part.data)?);
        sha256 = sha256.or(part.sha256);
        if part.is_last {
            break;
        }
    }
    if sha256 == Some(format!("{:x}", Sha256::digest(&archive))) { Ok(archive) } else { Err(broken()) }
}
