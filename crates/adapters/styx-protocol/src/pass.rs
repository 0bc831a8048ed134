//! An owner's signed statement that a key belongs to their clade, the group of their own Golems.

use std::path::Path;

use golem_core::Timestamp;
use golem_evm::{Address, Bytes, ChainError, LocalKey, OwnerSigner, Registries, write_private};
use serde::{Deserialize, Serialize};

use crate::owner_signatures::OwnerSignatures;

const VERSION: u32 = 1;

/// A clade pass. It is no secret, and moves no money.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    version: u32,
    /// Whose clade it is.
    pub owner: Address,
    /// The key that speaks for the Golem.
    pub key: Address,
    /// The identity that the owner holds for that key, unless the Golem registers itself.
    pub agent: Option<u64>,
    /// Where identities are kept.
    pub registries: Registries,
    /// When it was signed.
    pub issued: Timestamp,
    /// When it ends.
    pub until: Timestamp,
    signature: Bytes,
}

impl Pass {
    /// Signs a pass that lasts from the first time until the second.
    pub fn sign(
        owner: &LocalKey,
        key: Address,
        agent: Option<u64>,
        registries: Registries,
        times: (Timestamp, Timestamp),
    ) -> Self {
        let pass = Self::unsigned((owner.address(), key), agent, registries, times);
        Self { signature: owner.sign_text(&pass.text()), ..pass }
    }

    /// A pass from an owner for a key, which is worth nothing until it has been [signed](Self::signed_by).
    pub fn unsigned(
        (owner, key): (Address, Address),
        agent: Option<u64>,
        registries: Registries,
        (issued, until): (Timestamp, Timestamp),
    ) -> Self {
        Self { version: VERSION, owner, key, agent, registries, issued, until, signature: Bytes::new() }
    }

    /// Has its owner's key or wallet sign it.
    pub fn signed_by(self, owner: &OwnerSigner) -> Result<Self, ChainError> {
        Ok(Self { signature: owner.sign_text("sign the pass", &self.text())?, ..self })
    }

    fn text(&self) -> String {
        let Self {
            owner, key, registries: Registries { chain_id, identity, reputation }, issued, until, ..
        } = self;
        let agent = self.agent.map_or("its own".into(), |id| id.to_string());
        format!(
            "Bardo clade pass\nThis key may hear my other Golems and speak to them. It can move no money by this.\n\
             Owner: {owner}\nKey: {key}\nIdentity: {agent}\nChain: {chain_id}\nRegistries: {identity} {reputation}\n\
             Issued: {issued}\nUntil: {until}"
        )
    }

    fn check_version(&self) -> Result<(), String> {
        match self.version {
            VERSION => Ok(()),
            other => Err(format!("the pass has format version {other}, which needs a newer Bardo")),
        }
    }

    /// Fails with [`ChainError::Input`] unless its owner signed it, and it had not ended by then. Any other error means
    /// that the chain could not say.
    pub fn verify(&self, time: Timestamp, signatures: &OwnerSignatures) -> Result<(), ChainError> {
        self.check_version().map_err(ChainError::Input)?;
        let complaint = if time > self.until {
            format!("the pass ended at {}", self.until)
        } else if !signatures.has_signed(self.owner, &[self.text()], &self.signature)? {
            format!("the pass was not signed by {}", self.owner)
        } else {
            return Ok(());
        };
        Err(ChainError::Input(format!("{complaint}; `bardo styx join` makes another")))
    }

    /// Like [`Self::verify`], for an owner that is a key.
    pub fn check(&self, time: Timestamp) -> Result<(), String> {
        self.verify(time, &OwnerSignatures::default()).map_err(|error| error.to_string())
    }

    /// Reads one from a file. Its signature is for whoever is shown it to check.
    pub fn read(path: &Path) -> Result<Self, ChainError> {
        let unusable = |cause: String| ChainError::Input(format!("{}: {cause}", path.display()));
        let pass: Self = serde_json::from_str(LocalKey::read_secret(path)?.expose())
            .map_err(|_| unusable("it is not a pass; `bardo styx join` makes one".into()))?;
        pass.check_version().map_err(unusable).map(|()| pass)
    }

    /// Saves it, in place of any that was there.
    pub fn write(&self, path: &Path) -> Result<(), ChainError> {
        write_private(path, &serde_json::to_string_pretty(self).expect("it is JSON"), true)
    }
}
