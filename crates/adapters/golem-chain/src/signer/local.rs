//! Keys in files: plain, or in an encrypted keystore.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use alloy_primitives::{Address, B256, Bytes, Signature, eip191_hash_message, hex};
use alloy_signer::SignerSync;
use alloy_signer_local::PrivateKeySigner;
use golem_core::{Secret, text};
use rand_core::OsRng;
use serde_json::Value;
use zeroize::Zeroizing;

use crate::ChainError;

const MAX_BYTES: u64 = 64 << 10;

pub(crate) fn unusable(path: &Path, cause: impl std::fmt::Display) -> ChainError {
    ChainError::Input(format!("{}: {cause}", path.display()))
}

/// A bare system has no folder for temporary files.
fn scratch(beside: &Path) -> PathBuf {
    Some(std::env::temp_dir()).filter(|usual| usual.is_dir()).unwrap_or_else(|| beside.with_file_name("."))
}

pub(crate) fn read_private(path: &Path) -> Result<Secret, ChainError> {
    // Sized ahead, so that growing leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_BYTES as usize + 32));
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    match read.map_err(|error| unusable(path, error))? as u64 {
        0..=MAX_BYTES => Ok(text::decode(&bytes).trim().to_owned().into()),
        _ => Err(unusable(path, "it is over 64 kB")),
    }
}

/// Writes a file that only its user can read, whole or not at all, and waits until it is on the disk.
pub fn write_private(path: &Path, text: &str, replace: bool) -> Result<(), ChainError> {
    let write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(draft, "{text}")?;
        draft.as_file().sync_all()?;
        if replace { draft.persist(path) } else { draft.persist_noclobber(path) }?;
        std::fs::File::open(folder)?.sync_all()
    };
    write().map_err(|error| unusable(path, error))
}

/// A private key, which is wiped when dropped.
#[derive(Clone)]
pub struct LocalKey(PrivateKeySigner);

impl LocalKey {
    /// A new key, from the system's randomness.
    pub fn random() -> Self {
        Self(PrivateKeySigner::random_with(&mut OsRng))
    }

    /// A key of 64 hexadecimal digits.
    pub fn parse(text: &Secret) -> Option<Self> {
        let bytes = Zeroizing::new(hex::decode(text.expose()).ok().filter(|bytes| bytes.len() == 32)?);
        PrivateKeySigner::from_slice(&bytes).ok().map(Self)
    }

    /// Reads a small file that holds a secret.
    pub fn read_secret(path: &Path) -> Result<Secret, ChainError> {
        read_private(path)
    }

    /// Reads a plain key, or a version 3 keystore, for which `passphrase` is asked.
    pub fn read(
        path: &Path,
        passphrase: impl FnOnce() -> Result<Secret, ChainError>,
    ) -> Result<Self, ChainError> {
        let text = read_private(path)?;
        if !text.expose().starts_with('{') {
            return Self::parse(&text).ok_or_else(|| {
                unusable(path, "it holds neither a key of 64 hexadecimal digits nor a keystore")
            });
        }
        let keystore = serde_json::from_str(text.expose()).ok().and_then(sound_keystore);
        let keystore =
            keystore.ok_or_else(|| unusable(path, "it is not a version 3 keystore, or it is damaged"))?;
        // The library reads only from a path, and only the form that it writes. The copy is still encrypted.
        let mut copy =
            tempfile::NamedTempFile::new_in(scratch(path)).map_err(|error| unusable(path, error))?;
        write!(copy, "{keystore}").map_err(|error| unusable(path, error))?;
        PrivateKeySigner::decrypt_keystore(copy.path(), passphrase()?.expose())
            .map(Self)
            .map_err(|_| unusable(path, "the passphrase does not unlock it"))
    }

    /// Saves it in a new file: as a keystore if there is a passphrase.
    pub fn write(&self, path: &Path, passphrase: Option<&Secret>) -> Result<(), ChainError> {
        let bytes = Zeroizing::new(self.0.to_bytes().0);
        let Some(passphrase) = passphrase else {
            return write_private(path, &Zeroizing::new(hex::encode_prefixed(bytes.as_slice())), false);
        };
        let folder = tempfile::tempdir_in(scratch(path)).map_err(|error| unusable(path, error))?;
        PrivateKeySigner::encrypt_keystore(
            folder.path(),
            &mut OsRng,
            bytes.as_slice(),
            passphrase.expose(),
            Some("key"),
        )
        .map_err(|error| unusable(path, error))?;
        write_private(path, read_private(&folder.path().join("key"))?.expose(), false)
    }

    /// Its address.
    pub fn address(&self) -> Address {
        self.0.address()
    }

    /// Signs text as a wallet's `personal_sign` does, which no contract mistakes for anything else.
    pub fn sign_text(&self, text: &str) -> Bytes {
        self.sign(&eip191_hash_message(text)).as_bytes().into()
    }

    pub(crate) fn sign(&self, hash: &B256) -> Signature {
        self.0.sign_hash_sync(hash).expect("any hash can be signed")
    }
}

/// Other sizes would panic in the library, or take gigabytes.
fn sound_keystore(mut file: Value) -> Option<Value> {
    // Some wallets write the name with a capital.
    let crypto = file.get("crypto").or(file.get("Crypto"))?.clone();
    let (params, digits) = (&crypto["kdfparams"], |text: &Value| text.as_str().map(str::len));
    let work = match crypto["kdf"].as_str()? {
        "scrypt" => {
            ["n", "r", "p"].iter().try_fold(1u64, |work, key| work.checked_mul(params[key].as_u64()?))?
        }
        _ => params["c"].as_u64()?,
    };
    let sizes =
        (params["dklen"].as_u64(), digits(&crypto["cipherparams"]["iv"]), digits(&crypto["ciphertext"]));
    let is_sound = sizes == (Some(32), Some(32), Some(64)) && (2..=1 << 23).contains(&work);
    file["crypto"] = crypto;
    is_sound.then_some(file)
}
