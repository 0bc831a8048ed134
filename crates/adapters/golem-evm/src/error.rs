//! Why the chain could not be read or used.

use golem_core::Untrusted;

/// A failure. No message holds a key, or more of a URL than its host.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ChainError {
    /// There was no usable answer. What was sent may still have arrived.
    #[error("{0}")]
    Unanswered(String),
    /// A node or a signing service said no, in these words.
    #[error("{0}")]
    Refused(Untrusted),
    /// The call would fail on chain, for this reason.
    #[error("{0}")]
    Reverts(Untrusted),
    /// A setting, a key or a grant is wrong.
    #[error("{0}")]
    Input(String),
}
