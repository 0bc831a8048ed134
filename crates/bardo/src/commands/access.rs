//! `bardo ssh` and `bardo endpoint`

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use bardo_http::Method;
use bardo_ssh::{Key, Tunnel};
use golem_evm::{LocalKey, write_private};
use serde_json::json;

use crate::inputs::BadInput;
use crate::remote::{self, Remote, RemoteArgs, said};
use crate::screen::{Screen, facts, heading, typed};

#[derive(clap::Args)]
pub(crate) struct Ssh {
    /// The hosted Golem
    #[arg(value_parser = remote::name)]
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

/// A path that `ssh` and a shell both take as it is, between double quotes.
fn quoted(path: &Path) -> Result<String, BadInput> {
    let plain = path
        .to_str()
        .filter(|path| !path.contains(|letter: char| letter.is_control() || "\"\\$`%".contains(letter)));
    plain
        .map(|path| format!("\"{path}\""))
        .ok_or_else(|| BadInput(format!("`ssh` cannot be given a path such as {}", typed(path))))
}

impl Ssh {
    /// Returns the `config`.
    fn furnish(&self, folder: &Path) -> anyhow::Result<PathBuf> {
        let (remote, name, key) = (self.remote.connect()?, &self.name, Key::random());
        let ask =
            |what: &str, body| remote.tell(Method::POST, &format!("/v1/machines/{name}/ssh/{what}"), &body);
        let (signed, ticket) =
            (ask("certificates", json!({ "public_key": key.public() }))?, ask("tickets", json!({}))?);
        let host_key = Key::tidy(&said(&signed["host_key"])).context("the service gave no host key")?;
        let [config, id, certificate, hosts, stub] = ["config", "id", "id-cert.pub", "known_hosts", "ticket"]
            .map(|file| std::path::absolute(folder).unwrap_or_default().join(file));
        if let Some(file) =
            [&config, &id, &certificate, &hosts].into_iter().find(|file| file.exists() && !stub.exists())
        {
            return Err(BadInput(format!("{} is there already; choose another folder", typed(file))).into());
        }
        let url = remote.site.url("");
        let lines = [
            format!("Host {name}"),
            format!(
                "IdentityFile {}\nCertificateFile {}\nIdentitiesOnly yes",
                quoted(&id)?,
                quoted(&certificate)?
            ),
            format!("UserKnownHostsFile {}\nStrictHostKeyChecking yes\nLogLevel ERROR", quoted(&hosts)?),
            format!(
                "ProxyCommand {} ssh {name} --compute {} --ticket {}",
                quoted(&std::env::current_exe()?)?,
                quoted(url.as_ref())?,
                quoted(&stub)?
            ),
        ];
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", typed(folder)))?;
        write_private(&id, key.private().expose().trim_end(), true)?;
        let texts = [
            (&stub, said(&ticket["ticket"])),
            (&certificate, said(&signed["certificate"])),
            (&hosts, format!("{name} {host_key}")),
            (&config, lines.join("\n")),
        ];
        texts.iter().try_for_each(|(path, text)| write_private(path, text, true))?;
        Ok(config)
    }

    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        if let Some(ticket) = &self.ticket {
            let url = Remote::new(self.remote.compute.as_deref(), None)?
                .site
                .url(&format!("/v1/machines/{}/ssh", self.name));
            return Tunnel::open(&url, &LocalKey::read_secret(ticket)?)
                .map(Tunnel::splice)
                .map_err(anyhow::Error::msg);
        } else if let Some(folder) = &self.prepare {
            let config = self.furnish(folder)?;
            return screen.show(&json!({ "config": config.to_string_lossy() }), || {
                format!(
                    "Its ticket is good for one connection, soon:\n\n  ssh -F {} {}",
                    typed(&config),
                    self.name
                )
            });
        }
        let folder = tempfile::tempdir()?;
        let config = self.furnish(folder.path())?;
        let status = Command::new("ssh")
            .arg("-F")
            .arg(config)
            .args(["--", &self.name])
            .args(&self.command)
            .status()
            .context("`ssh` is needed, and did not start")?;
        // It has said why itself.
        drop(folder);
        if status.success() { Ok(()) } else { std::process::exit(1) }
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Change {
    /// Let anyone read its vitals, forecast scores and lineage
    Open,
    /// Stop that
    Close,
}

#[derive(clap::Args)]
pub(crate) struct Endpoint {
    /// The hosted Golem
    #[arg(value_parser = remote::name)]
    name: String,
    /// [default: say how it stands]
    change: Option<Change>,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl Endpoint {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (remote, path) = (self.remote.connect()?, format!("/v1/machines/{}", self.name));
        let detail = match self.change {
            Some(change) => remote.tell(
                Method::PUT,
                &format!("{path}/endpoint"),
                &json!({ "open": change == Change::Open }),
            )?,
            None => remote.get(&path)?,
        };
        let endpoint = &detail["endpoint"];
        screen.show(&json!({ "endpoint": endpoint }), || {
            let Some(tools) = endpoint["tools"].as_array() else {
                return format!("It is closed. `bardo endpoint {} open` opens it.", self.name);
            };
            let line = |tool: &serde_json::Value| {
                (
                    said(&tool["name"]),
                    format!(
                        "{} {}",
                        if tool["is_public"] == true { "Public." } else { "Yours." },
                        said(&tool["description"])
                    ),
                )
            };
            heading(format_args!("It is open, with these at {}/tools/", said(&endpoint["url"])))
                + &facts(tools.iter().map(line))
        })
    }
}
