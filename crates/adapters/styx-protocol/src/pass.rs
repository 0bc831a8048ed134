//! An owner's signed statement that a key belongs to their clade, the group of their own Golems.

use std::path::Path;

use golem_core::Timestamp;
use golem_evm::{Address, Bytes, ChainError, LocalKey, Registries, signer_of, write_private};
use serde::{Deserialize, Serialize};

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
        (issued, until): (Timestamp, Timestamp),
    ) -> Self {
        let pass = Self {
            version: VERSION,
            owner: owner.address(),
            key,
            agent,
            registries,
            issued,
            until,
            signature: Bytes::new(),
        };
        Self { signature: owner.sign_text(&pass.text()), ..pass }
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

    /// Fails unless its owner signed it, and it had not ended by then.
    pub fn check(&self, time: Timestamp) -> Result<(), String> {
        if self.version != VERSION {
            Err(format!("the pass has format version {}, which needs a newer Bardo", self.version))
        } else if signer_of(&self.text(), &self.signature) != Some(self.owner) {
            Err(format!("the pass was not signed by {}", self.owner))
        } else if time > self.until {
            Err(format!("the pass ended at {}; `bardo styx join` makes another", self.until))
        } else {
            Ok(())
        }
    }

    /// Reads one from a file.
    pub fn read(path: &Path) -> Result<Self, ChainError> {
        let unusable = |cause: String| ChainError::Input(format!("{}: {cause}", path.display()));
        let pass: Self = serde_json::from_str(LocalKey::read_secret(path)?.expose())
            .map_err(|_| unusable("it is not a pass; `bardo styx join` makes one".into()))?;
        pass.check(pass.issued).map_err(unusable).map(|()| pass)
    }

    /// Saves it, in place of any that was there.
    pub fn write(&self, path: &Path) -> Result<(), ChainError> {
        write_private(path, &serde_json::to_string_pretty(self).expect("it is JSON"), true)
    }
}
