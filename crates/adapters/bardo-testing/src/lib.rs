//! Finds the data and the services that a test needs from outside the checkout.
//!
//! On a user's machine a test may go without: it gets `None`, and a line says what was skipped and why. Where the
//! environment variable `CI` is set, the test fails instead, so that a green run means that every test ran.
//!
//! ```no_run
//! let Some(server) = bardo_testing::provided("BARDO_TEST_POSTGRES") else { return };
//! ```

use std::io::{ErrorKind, Write};
use std::path::Path;

/// Reads a file under `../shared`, the folder beside the checkout that holds real market history.
///
/// # Panics
///
/// In CI if the file is missing, and anywhere if it is there and cannot be read.
#[track_caller]
pub fn shared_file(name: &str) -> Option<Vec<u8>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared").join(name);
    match std::fs::read(path) {
        Ok(bytes) => Some(bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => skip(&format!("../shared/{name} is not here")),
        Err(error) => panic!("cannot read ../shared/{name}: {error}"),
    }
}

/// Reads one of the variables by which `scripts/services` names a server or a program that it provides.
///
/// # Panics
///
/// In CI if the variable is not set.
#[track_caller]
pub fn provided(variable: &str) -> Option<String> {
    match std::env::var(variable) {
        Ok(value) if !value.is_empty() => Some(value),
        _ => skip(&format!("{variable} is not set; scripts/test sets it")),
    }
}

#[track_caller]
fn skip<T>(reason: &str) -> Option<T> {
    assert!(std::env::var_os("CI").is_none(), "no test may be skipped in CI, and {reason}");
    let thread = std::thread::current();
    let line = format!("skipped {}: {reason}\n", thread.name().unwrap_or("a test"));
    // The test harness swallows what `eprintln!` prints for a test that passes, and leaves the stream alone.
    std::io::stderr().write_all(line.as_bytes()).expect("standard error is open");
    None
}
