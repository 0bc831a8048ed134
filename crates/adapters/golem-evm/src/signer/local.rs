//! Keys in files: plain, or in an encrypted keystore.

use std::io::Write;
use std::path::{Path, PathBuf};

use alloy_primitives::{Address, B256, Bytes, Signature, eip191_hash_message, hex};
use alloy_signer::SignerSync;
use alloy_signer_local::PrivateKeySigner;
use alloy_sol_types::{Eip712Domain, SolStruct};
use golem_core::Secret;
use rand_core::OsRng;
use serde_json::Value;
use zeroize::Zeroizing;

use crate::error::ChainError;
use crate::private_file::{read_private, unusable_file, write_private};

/// The system's temporary folder, or else the folder of `beside`, since a minimal container has none.
fn temp_folder(beside: &Path) -> PathBuf {
    Some(std::env::temp_dir()).filter(|usual| usual.is_dir()).unwrap_or_else(|| beside.with_file_name("."))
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
                unusable_file(path, "it holds neither a key of 64 hexadecimal digits nor a keystore")
            });
        }
        let keystore = serde_json::from_str(text.expose()).ok().and_then(checked_keystore);
        let keystore = keystore
            .ok_or_else(|| unusable_file(path, "it is not a version 3 keystore, or it is damaged"))?;
        // The library reads only from a path, and only the form that it writes. The copy is still encrypted.
        let mut copy =
            tempfile::NamedTempFile::new_in(temp_folder(path)).map_err(|error| unusable_file(path, error))?;
        write!(copy, "{keystore}").map_err(|error| unusable_file(path, error))?;
        PrivateKeySigner::decrypt_keystore(copy.path(), passphrase()?.expose())
            .map(Self)
            .map_err(|_| unusable_file(path, "the passphrase does not unlock it"))
    }

    /// Saves it in a new file: as a keystore if there is a passphrase.
    pub fn write(&self, path: &Path, passphrase: Option<&Secret>) -> Result<(), ChainError> {
        let bytes = Zeroizing::new(self.0.to_bytes().0);
        let Some(passphrase) = passphrase else {
            return write_private(path, &Zeroizing::new(hex::encode_prefixed(bytes.as_slice())), false);
        };
        let folder = tempfile::tempdir_in(temp_folder(path)).map_err(|error| unusable_file(path, error))?;
        PrivateKeySigner::encrypt_keystore(
            folder.path(),
            &mut OsRng,
            bytes.as_slice(),
            passphrase.expose(),
            Some("key"),
        )
        .map_err(|error| unusable_file(path, error))?;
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

    /// Signs EIP-712 typed data, which no node mistakes for a transaction.
    pub fn sign_typed(&self, data: &impl SolStruct, domain: &Eip712Domain) -> Bytes {
        self.sign(&data.eip712_signing_hash(domain)).as_bytes().into()
    }

    pub(crate) fn sign(&self, hash: &B256) -> Signature {
        self.0.sign_hash_sync(hash).expect("any hash can be signed")
    }
}

/// Checks a keystore's sizes before it is decrypted. Unusual ones would panic in the library, or take gigabytes of
/// memory.
fn checked_keystore(mut file: Value) -> Option<Value> {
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
