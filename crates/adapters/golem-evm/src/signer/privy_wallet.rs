//! The keys that authorize requests to Privy, and their files.

use std::path::Path;

use alloy_primitives::Address;
use base64::prelude::{BASE64_STANDARD, Engine};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{DerSignature, SigningKey};
use p256::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey};
use rand_core::OsRng;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use zeroize::Zeroizing;

use crate::error::ChainError;
use crate::private_file::{read_private, unusable_file, write_private};

const PREFIX: &str = "wallet-auth:";

/// An id goes into a URL, where it must stay one segment.
pub(super) fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// A P-256 authorization key.
#[derive(Clone)]
pub struct PrivyKey(SigningKey);

impl PrivyKey {
    pub(super) fn random() -> Self {
        Self(SigningKey::random(&mut OsRng))
    }

    /// The key in this file, which is made if there is none.
    pub fn read_or_make(path: &Path) -> Result<Self, ChainError> {
        if !path.exists() {
            write_private(path, &Self::random().private(), false)?;
        }
        Self::parse(read_private(path)?.expose())
            .ok_or_else(|| unusable_file(path, "it is not a Privy authorization key"))
    }

    fn parse(text: &str) -> Option<Self> {
        let der = Zeroizing::new(BASE64_STANDARD.decode(text.trim_start_matches(PREFIX)).ok()?);
        SigningKey::from_pkcs8_der(&der).ok().map(Self)
    }

    /// Its public half, as Privy takes it.
    pub fn public(&self) -> String {
        BASE64_STANDARD.encode(self.0.verifying_key().to_public_key_der().expect("a key has an encoding"))
    }

    fn private(&self) -> Zeroizing<String> {
        let mut text = Zeroizing::new(String::with_capacity(256) + PREFIX);
        BASE64_STANDARD
            .encode_string(self.0.to_pkcs8_der().expect("a key has an encoding").as_bytes(), &mut text);
        text
    }

    pub(super) fn sign(&self, request: &Value) -> String {
        let signature: DerSignature =
            self.0.sign(&serde_json_canonicalizer::to_vec(request).expect("it is JSON"));
        BASE64_STANDARD.encode(signature)
    }
}

/// A wallet that Privy keeps, and a key with which it can be asked to sign.
pub struct PrivyWallet {
    pub(super) id: String,
    pub(super) address: Address,
    pub(super) key: PrivyKey,
    /// The owner and the chain that its policy was written for.
    pub(super) made_for: Option<(Address, u64)>,
    pub(super) redeems: bool,
}

#[derive(Serialize, Deserialize)]
struct WalletFile<'a> {
    version: u32,
    wallet_id: &'a str,
    address: Address,
    authorization_key: &'a str,
    made_for: Option<(Address, u64)>,
    #[serde(default)]
    redeems: bool,
}

impl PrivyWallet {
    /// The wallet with this id and address.
    pub fn new(id: &str, address: Address, key: PrivyKey) -> Result<Self, ChainError> {
        is_id(id)
            .then(|| Self { id: id.into(), address, key, made_for: None, redeems: false })
            .ok_or_else(|| ChainError::Input("that is not the id of a Privy wallet".into()))
    }

    /// Reads the file that [`crate::Privy::create_wallet`] wrote.
    pub fn read(path: &Path) -> Result<Self, ChainError> {
        let (text, wrong) =
            (read_private(path)?, || unusable_file(path, "it is not the file of a Privy wallet"));
        let file: WalletFile<'_> = serde_json::from_str(text.expose()).map_err(|_| wrong())?;
        if file.version != 1 {
            return Err(unusable_file(
                path,
                format_args!("it has format version {}, which needs a newer Bardo", file.version),
            ));
        }
        let wallet = Self::new(
            file.wallet_id,
            file.address,
            PrivyKey::parse(file.authorization_key).ok_or_else(wrong)?,
        );
        Ok(Self { made_for: file.made_for, redeems: file.redeems, ..wallet.map_err(|_| wrong())? })
    }

    pub(super) fn write(&self, path: &Path) -> Result<(), ChainError> {
        let file = WalletFile {
            version: 1,
            wallet_id: &self.id,
            address: self.address,
            authorization_key: &self.key.private(),
            made_for: self.made_for,
            redeems: self.redeems,
        };
        write_private(path, &Zeroizing::new(serde_json::to_string_pretty(&file).expect("it is text")), false)
    }

    /// Whether its policy lets it return tokens to this owner on this chain.
    pub fn can_repay(&self, owner: Address, chain_id: u64) -> bool {
        self.made_for.is_none_or(|made_for| made_for == (owner, chain_id))
    }

    /// Whether its policy lets it redeem a delegation. That of a wallet from version 0.1.0 serves only a float.
    pub fn can_redeem(&self) -> bool {
        self.redeems
    }

    /// Its address.
    pub fn address(&self) -> Address {
        self.address
    }
}
