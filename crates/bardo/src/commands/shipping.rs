//! What a release carries besides its programs: the static `golem`, completions and manual pages.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::Context;
use serde_json::json;

use crate::inputs::BadInput;
use crate::screen::{Screen, typed};

/// `scripts/dist` ends `bardo` with the static `golem`, its length in 16 digits, and this.
const MARK: &[u8] = b"bardo-golem\n";
const DIGITS: usize = 16;

/// The static `golem` that this program carries.
pub(crate) fn static_golem() -> anyhow::Result<Vec<u8>> {
    let own = std::fs::read(std::env::current_exe()?).context("cannot read this program's own file")?;
    let carried = || {
        let rest = own.strip_suffix(MARK)?;
        let (rest, length) = rest.split_at_checked(rest.len().checked_sub(DIGITS)?)?;
        rest.get(rest.len().checked_sub(std::str::from_utf8(length).ok()?.parse().ok()?)?..)
            .map(<[u8]>::to_vec)
    };
    carried().context("this `bardo` carries no static `golem`; use the one from a release archive, which `scripts/dist` builds")
}

#[derive(clap::Args)]
pub(crate) struct Export {
    /// Fail unless it is for this processor, such as x86_64 or aarch64-unknown-linux-musl
    #[arg(long, value_name = "TARGET")]
    target: Option<String>,
}

impl Export {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let (own, mut out) = (std::env::consts::ARCH, std::io::stdout().lock());
        if self.target.is_some_and(|target| {
            target.split('-').next() != Some(own) || (target.contains('-') && !target.contains("linux"))
        }) {
            return Err(BadInput(format!(
                "this release has a `golem` for Linux on {own} alone; use the release for that target"
            ))
            .into());
        } else if out.is_terminal() {
            return Err(BadInput(
                "that is a program, so send it to a file: bardo export-binary > golem".into(),
            )
            .into());
        }
        out.write_all(&static_golem()?).and_then(|()| out.flush()).context("cannot write the program")
    }
}

pub(crate) fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "bardo", &mut script);
    std::io::stdout().write_all(&script).context("cannot print the completions")
}

pub(crate) fn manual(folder: &Path, programs: [clap::Command; 2], screen: Screen) -> anyhow::Result<()> {
    let write = || {
        std::fs::create_dir_all(folder).and_then(|()| {
            programs.into_iter().try_for_each(|program| clap_mangen::generate_to(program, folder))
        })
    };
    write().with_context(|| format!("cannot write to {}", folder.display()))?;
    screen.show(&json!({ "path": folder.to_string_lossy() }), || {
        format!("Wrote the manual to {}.", typed(folder))
    })
}
