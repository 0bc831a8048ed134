//! Text that must never be shown.

use std::fmt;

use zeroize::Zeroizing;

/// A key, a passphrase or a URL that holds one. It is wiped when dropped, and its type keeps it out of logs,
/// the journal and prompts, as [`Untrusted`](crate::Untrusted) keeps outside text from being obeyed.
///
/// It cannot be printed:
///
/// ```compile_fail,E0277
/// println!("{}", golem_core::Secret::from(String::new()));
/// ```
///
/// It cannot be stored:
///
/// ```compile_fail,E0277
/// fn store(_: impl serde::Serialize) {}
/// store(golem_core::Secret::from(String::new()));
/// ```
#[derive(Clone)]
pub struct Secret(Zeroizing<String>);

impl Secret {
    /// The text, for the one place that needs it.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(Zeroizing::new(text))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}
