//! How libraries reach the person who is using them.
//!
//! No library prints or reads a terminal. One that has progress to report, or needs a passphrase or consent, takes a
//! [`User`], which a command line, a web page or a language binding implements in its own way.

use std::path::{Path, PathBuf};

use golem_core::{Secret, Untrusted};

/// The person on whose behalf a library acts.
pub trait User: Send + Sync {
    /// Reports progress, or something worth knowing.
    fn note(&self, message: &str);

    /// Reports something that may be wrong, and does not stop the work.
    fn warn(&self, message: &str);

    /// Reports that a transaction has been mined.
    fn transaction_mined(&self, description: &str, hash: &str);

    /// Asks for the passphrase of a keystore. Returns `None` if there is nobody to ask.
    fn passphrase(&self, keystore: &Path) -> Option<Secret>;

    /// Shows what is about to happen, and fails unless the user agrees.
    fn confirm(&self, proposal: &Proposal) -> Result<(), Declined>;
}

/// Something that needs the user's consent.
#[derive(Clone, Debug)]
pub struct Proposal {
    /// What to show, in order.
    pub sections: Vec<ProposalPart>,
    /// What to say if they do not agree.
    pub if_declined: &'static str,
}

impl Proposal {
    /// A proposal to sign, send or pay for something.
    pub fn to_sign(sections: Vec<ProposalPart>) -> Self {
        Self { sections, if_declined: "nothing was signed or sent" }
    }

    /// A proposal that is only text.
    pub fn text(text: impl Into<String>, if_declined: &'static str) -> Self {
        Self { sections: vec![ProposalPart::Text(text.into())], if_declined }
    }
}

/// A part of a [`Proposal`].
#[derive(Clone, Debug)]
pub enum ProposalPart {
    /// A paragraph.
    Text(String),
    /// A title, and facts that each have a label.
    Facts(String, Vec<(String, String)>),
}

impl ProposalPart {
    /// Labelled facts under a title.
    pub fn facts<L: ToString>(title: impl ToString, facts: impl IntoIterator<Item = (L, String)>) -> Self {
        Self::Facts(
            title.to_string(),
            facts.into_iter().map(|(label, text)| (label.to_string(), text)).collect(),
        )
    }

    /// A numbered list under a title.
    pub fn numbered(title: impl ToString, items: impl IntoIterator<Item = String>) -> Self {
        Self::facts(title, items.into_iter().zip(1..).map(|(item, number)| (format!("{number}."), item)))
    }
}

/// Consent was not given. Each variant holds the proposal's `if_declined`.
#[derive(Debug, thiserror::Error)]
pub enum Declined {
    /// The user said no.
    #[error("{0}")]
    Refused(&'static str),
    /// There is nobody to ask, and consent was not given in advance.
    #[error("{0}; add --yes to go ahead")]
    NobodyToAsk(&'static str),
}

impl Declined {
    /// Whether the fault is in how the command was given.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::NobodyToAsk(_))
    }
}

/// The environment does not say where the user's home is.
#[derive(Debug, thiserror::Error)]
#[error("set HOME or XDG_STATE_HOME, so that what is spent can be recorded")]
pub struct NoStateFolder;

/// The folder for what must outlast a command: pending payments, spending on models, and the list of local Golems.
pub fn state_folder() -> Result<PathBuf, NoStateFolder> {
    let named = std::env::var_os("XDG_STATE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = named.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(folder.ok_or(NoStateFolder)?.join("bardo"))
}

/// A path as it would be typed into a shell, so that a command in a message can be pasted.
pub fn shell_path(path: &Path) -> String {
    let text = Untrusted::new(&path.to_string_lossy()).to_string();
    let is_plain = text.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Has `wrap` break a text into lines anywhere but inside a command in backquotes, so that the command can be copied.
pub fn keeping_commands_whole(text: &str, wrap: impl FnOnce(&str) -> String) -> String {
    const GLUE: &str = "\u{a0}";
    let glue = |part: &str| if part.starts_with("bardo ") { part.replace(' ', GLUE) } else { part.into() };
    let mut parts = text.split('`');
    let glued = Vec::from_iter(parts.next().map(String::from).into_iter().chain(parts.map(glue)));
    wrap(&glued.join("`")).replace(GLUE, " ")
}

/// Text from outside with its line breaks kept, and without any character that could control a terminal.
pub fn printable(text: &str) -> String {
    text.lines().map(|line| Untrusted::new(line).to_string()).collect::<Vec<_>>().join("\n")
}
