//! The user at a terminal.

use std::io::{IsTerminal, Write, stderr, stdin};
use std::path::Path;
use std::sync::Arc;

use bardo_user::{Declined, Proposal, User};
use golem_core::Secret;

use crate::screen::{self, render_section};

/// Prints to standard error, and reads answers from standard input if that is a terminal.
pub struct ConsoleUser {
    assume_yes: bool,
}

impl ConsoleUser {
    /// With `assume_yes`, a proposal is shown and agreed to without a question.
    pub fn shared(assume_yes: bool) -> Arc<dyn User> {
        Arc::new(Self { assume_yes })
    }

    /// One who is always asked.
    pub fn asking() -> Arc<dyn User> {
        Self::shared(false)
    }
}

impl User for ConsoleUser {
    fn note(&self, message: &str) {
        screen::note(message);
    }

    fn warn(&self, message: &str) {
        screen::warn(message);
    }

    fn transaction_mined(&self, description: &str, hash: &str) {
        screen::tell("done", format_args!("{description}\n      {hash}"));
    }

    fn passphrase(&self, keystore: &Path) -> Option<Secret> {
        if !stdin().is_terminal() {
            return None;
        }
        crate::outlet::flush();
        rpassword::prompt_password(format!("Passphrase for {}: ", keystore.display())).ok().map(Secret::from)
    }

    fn confirm(&self, proposal: &Proposal) -> Result<(), Declined> {
        // Nobody has agreed to what could not be shown, or answered if the answer cannot be read.
        let refused = |_| Declined::Refused(proposal.if_declined);
        let shown = Vec::from_iter(proposal.sections.iter().map(render_section)).join("\n");
        writeln!(stderr(), "{shown}").map_err(refused)?;
        if self.assume_yes {
            return Ok(());
        }
        if !stdin().is_terminal() {
            return Err(Declined::NobodyToAsk(proposal.if_declined));
        }
        write!(stderr(), "Go ahead? [y/N] ").map_err(refused)?;
        let mut answer = String::new();
        stdin().read_line(&mut answer).map_err(refused)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Declined::Refused(proposal.if_declined)),
        }
    }
}
