//! Ed25519 keys and certificates, in OpenSSH's forms.

use std::ops::Range;

use golem_core::Secret;
use rand_core::{OsRng, RngCore};
use russh::keys::ssh_key::LineEnding;
use russh::keys::ssh_key::certificate::{Builder, CertType};
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::{Algorithm, PrivateKey, PublicKey};
use zeroize::Zeroizing;

fn random() -> Zeroizing<[u8; 32]> {
    let mut bytes = Zeroizing::new([0; 32]);
    OsRng.fill_bytes(&mut *bytes);
    bytes
}

/// A private key.
#[derive(Clone)]
pub struct Key(pub(crate) PrivateKey);

impl Key {
    /// A new one.
    pub fn random() -> Self {
        Self(Ed25519Keypair::from_seed(&random()).into())
    }

    /// Its public half, as a line of `authorized_keys` has it.
    pub fn public(&self) -> String {
        self.0.public_key().to_openssh().expect("a key can be written")
    }

    /// The text of its file.
    pub fn private(&self) -> Secret {
        self.0.to_openssh(LineEnding::LF).expect("a key can be written").to_string().into()
    }

    /// The text as a public key with no comment, if it is an Ed25519 one.
    pub fn tidy(public: &str) -> Option<String> {
        let key = PublicKey::from_openssh(public.trim())
            .ok()
            .filter(|key| key.algorithm() == Algorithm::Ed25519)?;
        PublicKey::from(key.key_data().clone()).to_openssh().ok()
    }
}

/// A certificate authority.
pub struct Authority(Key);

impl Authority {
    /// The same secret always gives the same one.
    pub fn new(secret: &[u8; 32]) -> Self {
        Self(Key(Ed25519Keypair::from_seed(secret).into()))
    }

    /// What a [`crate::SshServer`] is to trust.
    pub fn public(&self) -> String {
        self.0.public()
    }

    /// A certificate that lets a key in as this principal, between two Unix times. `holder` is for the log.
    pub fn certify(
        &self,
        key: &str,
        (principal, holder): (&str, &str),
        valid: Range<u64>,
    ) -> Result<String, String> {
        let key = Key::tidy(key)
            .and_then(|key| PublicKey::from_openssh(&key).ok())
            .ok_or("must be an Ed25519 public key, as `ssh-keygen -t ed25519` writes it")?;
        let sign = || {
            let mut draft = Builder::new(random().to_vec(), key.key_data().clone(), valid.start, valid.end)?;
            draft
                .cert_type(CertType::User)?
                .key_id(holder)?
                .valid_principal(principal)?
                .extension("permit-pty", "")?;
            draft.sign(&self.0.0)?.to_openssh()
        };
        sign().map_err(|error| format!("cannot be certified: {error}"))
    }
}
