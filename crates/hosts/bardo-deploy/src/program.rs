//! The static `golem` that a release's `bardo` carries.

use crate::error::DeployError;

/// `scripts/dist` ends `bardo` with the static `golem`, its length in 16 digits, and this.
const TRAILER: &[u8] = b"bardo-golem\n";
const LENGTH_DIGITS: usize = 16;

/// The static `golem` at the end of this program's own file.
pub fn embedded_golem() -> Result<Vec<u8>, DeployError> {
    let own = std::fs::read(std::env::current_exe()?)
        .map_err(|error| DeployError::context(error, "cannot read this program's own file"))?;
    let missing = "this `bardo` carries no static `golem`; use the one from a release archive, which `scripts/dist` builds";
    appended_program(&own).map(<[u8]>::to_vec).ok_or_else(|| DeployError::Failed(missing.into()))
}

fn appended_program(file: &[u8]) -> Option<&[u8]> {
    let (rest, digits) = file.strip_suffix(TRAILER)?.split_last_chunk::<LENGTH_DIGITS>()?;
    let length = std::str::from_utf8(digits).ok()?.parse().ok()?;
    rest.get(rest.len().checked_sub(length)?..)
}
