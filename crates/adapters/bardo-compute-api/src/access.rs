//! Signing in with a wallet, and credentials for SSH.

use alloy_primitives::{Address, Bytes};
use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Begins a sign-in.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Claim)]
pub struct ChallengeRequest {
    /// The account that is signing in.
    #[schema(value_type = String)]
    pub address: Address,
}

/// What an account must sign.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Challenge)]
pub struct LoginChallenge {
    /// To be sent back with the signature.
    pub nonce: String,
    /// ERC-4361 text, for `personal_sign` within five minutes.
    pub message: String,
}

/// A signed challenge.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Proof)]
pub struct LoginRequest {
    /// The account that signed.
    #[schema(value_type = String)]
    pub address: Address,
    /// The challenge's nonce.
    pub nonce: String,
    /// The signature of the challenge's message.
    #[schema(value_type = String)]
    pub signature: Bytes,
}

/// The result of a sign-in.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Login)]
pub struct LoginToken {
    /// A bearer token.
    pub token: String,
    /// When it expires.
    #[schema(value_type = String)]
    pub expires_at: Timestamp,
}

/// Asks for an SSH certificate.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Applicant)]
pub struct SshCertificateRequest {
    /// An Ed25519 key, as in `id_ed25519.pub`.
    pub public_key: String,
}

/// A short-lived SSH certificate.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Certificate)]
pub struct SshCertificate {
    /// For `CertificateFile`. It is good for this Golem alone.
    #[schema(value_type = String)]
    pub certificate: Untrusted,
    /// When it expires.
    #[schema(value_type = String)]
    pub expires_at: Timestamp,
    /// The machine's key, for `known_hosts`. It changes when the machine restarts.
    #[schema(value_type = String)]
    pub host_key: Untrusted,
}

/// Permission to open one SSH connection.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SshTicket {
    /// The bearer token for the tunnel.
    #[schema(value_type = String)]
    pub ticket: Untrusted,
    /// When it expires.
    #[schema(value_type = String)]
    pub expires_at: Timestamp,
}
