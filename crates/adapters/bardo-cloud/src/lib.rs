//! Machines for Golems, the tokens by which they are known, and a store for their snapshots.
//!
//! Every call to a [`Provider`] is safe to repeat, since its caller may have crashed before it heard the answer. A
//! machine is told only where its control plane is: no secret is ever part of its configuration.

mod fly;
mod jwt;
mod local;
mod sandbox;
mod snapshots;
mod target;

pub use fly::{Fly, FlySettings};
pub use jwt::Issuer;
pub use local::Local;
pub use snapshots::SnapshotStore;
pub use target::{BackupPart, Bundle, DeployTarget, Occupant, Release, TargetSpec, fetch_backup};

/// The variable that gives a machine the URLs of its control plane, with commas between them.
pub const CONTROL_VARIABLE: &str = "BARDO_CONTROL";
/// The image that a release has pushed, which is the default wherever one is needed. Any other build has none.
pub const RELEASE_IMAGE: Option<&str> = option_env!("BARDO_RELEASE_IMAGE");
/// The file in a local machine's folder that holds its token.
pub const TOKEN_FILE: &str = "machine.token";

/// Why a provider could not do something. It may have done a part.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CloudError {
    /// The region has no room now.
    #[error("there is no capacity: {0}")]
    Capacity(String),
    /// A setting, a name or a credential is wrong, so trying again cannot help.
    #[error("{0}")]
    Misconfigured(String),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

impl From<std::io::Error> for CloudError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<bardo_http::Unanswered> for CloudError {
    fn from(error: bardo_http::Unanswered) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A machine to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blueprint {
    /// Lower-case letters, digits and hyphens.
    pub id: String,
    /// Where it is to run.
    pub region: String,
    /// Its shared processors.
    pub cpus: u32,
    /// Its memory.
    pub memory_mb: u32,
}

impl Blueprint {
    /// A machine with this id, place and size.
    pub fn new(id: &str, region: &str, (cpus, memory_mb): (u32, u32)) -> Self {
        Self { id: id.into(), region: region.into(), cpus, memory_mb }
    }
}

/// Somewhere to run machines. Each runs `golem --machine` on a disk of its own, and runs it again whenever it fails.
pub trait Provider: Send + Sync {
    /// Makes whatever the machine still lacks, and starts it.
    fn launch(&self, blueprint: &Blueprint) -> Result<(), CloudError>;

    /// Starts a machine if it has stopped. Returns false if it no longer exists, and never makes it again.
    fn revive(&self, id: &str) -> Result<bool, CloudError>;

    /// Ends a machine, and deletes its disk.
    fn destroy(&self, id: &str) -> Result<(), CloudError>;

    /// The id of every machine, half-made ones too.
    fn list(&self) -> Result<Vec<String>, CloudError>;

    /// The machine that a bearer token belongs to.
    fn identify(&self, token: &str) -> Result<Option<String>, CloudError>;
}

/// An id goes into a path or a URL, where it must stay one segment.
fn is_id(id: &str) -> bool {
    (1..=48).contains(&id.len()) && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn checked(id: &str) -> Result<&str, CloudError> {
    is_id(id).then_some(id).ok_or_else(|| CloudError::Failed("that is not a machine's id".into()))
}
