//! `bardo ssh` and `bardo endpoint`

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use bardo_compute_api::{EndpointTool, parse_hosted_name};
use bardo_console::screen::{Screen, facts, heading};
use bardo_deploy::write_ssh_config;
use bardo_ssh::Tunnel;
use bardo_user::shell_path;
use golem_evm::LocalKey;
use serde_json::json;

use crate::args::RemoteArgs;

#[derive(clap::Args)]
pub(crate) struct Ssh {
    /// The hosted Golem
    #[arg(value_parser = parse_hosted_name)]
    name: String,
    /// What to run on its console, such as status [default: a prompt]
    #[arg(value_name = "COMMAND")]
    command: Option<String>,
    /// Write a key, a certificate, a ticket and a `config` into this folder, for your own `ssh -F`
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    prepare: Option<PathBuf>,
    /// Join standard input and output to its SSH server, with the ticket in this file, as a ProxyCommand
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "prepare"])]
    ticket: Option<PathBuf>,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl Ssh {
    fn write_config(&self, folder: &Path) -> anyhow::Result<PathBuf> {
        Ok(write_ssh_config(&self.remote.compute()?, &self.name, folder, &std::env::current_exe()?)?)
    }

    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        if let Some(ticket) = &self.ticket {
            let url = self.remote.anonymous_compute()?.ssh_tunnel_url(&self.name);
            return Tunnel::open(&url, &LocalKey::read_secret(ticket)?)
                .map(Tunnel::splice)
                .map_err(anyhow::Error::msg);
        } else if let Some(folder) = &self.prepare {
            let config = self.write_config(folder)?;
            return screen.show(&json!({ "config": config.to_string_lossy() }), || {
                format!(
                    "Its ticket is good for one connection, soon:\n\n  ssh -F {} {}",
                    shell_path(&config),
                    self.name
                )
            });
        }
        let folder = tempfile::tempdir()?;
        let config = self.write_config(folder.path())?;
        let status = Command::new("ssh")
            .arg("-F")
            .arg(config)
            .args(["--", &self.name])
            .args(&self.command)
            .status()
            .context("`ssh` is needed, and did not start")?;
        // `ssh` has printed its own error, and exiting here skips the destructor that deletes the key.
        drop(folder);
        if status.success() { Ok(()) } else { std::process::exit(1) }
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum EndpointChange {
    /// Let anyone read its vitals, forecast scores and lineage
    Open,
    /// Stop that
    Close,
}

#[derive(clap::Args)]
pub(crate) struct EndpointArgs {
    /// The hosted Golem
    #[arg(value_parser = parse_hosted_name)]
    name: String,
    /// [default: say how it stands]
    change: Option<EndpointChange>,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl EndpointArgs {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let compute = self.remote.compute()?;
        let golem = match self.change {
            Some(change) => compute.set_endpoint(&self.name, change == EndpointChange::Open)?,
            None => compute.detail(&self.name)?,
        };
        let line = |tool: &EndpointTool| {
            let access = if tool.is_public { "Public." } else { "Yours." };
            (tool.name.clone(), format!("{access} {}", tool.description))
        };
        screen.show(&json!({ "endpoint": golem.endpoint }), || match &golem.endpoint {
            Some(endpoint) => {
                heading(format_args!("It is open, with these at {}/tools/", endpoint.url))
                    + &facts(endpoint.tools.iter().map(line))
            }
            None => format!("It is closed. `bardo endpoint {} open` opens it.", self.name),
        })
    }
}
