//! What a release carries besides its programs: the static `golem`, completions and manual pages.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::Context;
use bardo_console::screen::Screen;
use bardo_deploy::embedded_golem;
use bardo_user::shell_path;
use serde_json::json;

use crate::error::BadInput;

#[derive(clap::Args)]
pub(crate) struct ExportBinary {
    /// Fail unless it is for this processor, such as x86_64 or aarch64-unknown-linux-musl
    #[arg(long, value_name = "TARGET")]
    target: Option<String>,
}

impl ExportBinary {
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
        out.write_all(&embedded_golem()?).and_then(|()| out.flush()).context("cannot write the program")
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
        format!("Wrote the manual to {}.", shell_path(folder))
    })
}
