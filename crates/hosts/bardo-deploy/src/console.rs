//! The files with which the system's `ssh` reaches a hosted Golem's console.

use std::path::{Path, PathBuf};

use bardo_client::ComputeClient;
use bardo_ssh::Key;
use bardo_user::shell_path;
use golem_evm::write_private;

use crate::error::DeployError;

/// A path that `ssh` and a shell both take as it is, between double quotes.
fn quoted(path: &Path) -> Result<String, DeployError> {
    let is_special = |letter: char| letter.is_control() || "\"\\$`%".contains(letter);
    match path.to_str() {
        Some(plain) if !plain.contains(is_special) => Ok(format!("\"{plain}\"")),
        _ => Err(DeployError::Input(format!("`ssh` cannot be given a path such as {}", shell_path(path)))),
    }
}

/// Writes a new key, its certificate, a ticket for one connection and a `config` for `ssh -F`, whose path it returns.
/// `bardo` is the program that `ssh` is to start as its tunnel.
pub fn write_ssh_config(
    compute: &ComputeClient,
    name: &str,
    folder: &Path,
    bardo: &Path,
) -> Result<PathBuf, DeployError> {
    let key = Key::random();
    let signed = compute.ssh_certificate(name, key.public())?;
    let ticket = compute.ssh_ticket(name)?.ticket;
    let host_key = Key::tidy(&signed.host_key.to_string())
        .ok_or_else(|| DeployError::Failed("the service gave no host key".into()))?;
    let absolute = std::path::absolute(folder)?;
    let [config, identity, certificate, known_hosts, ticket_file] =
        ["config", "id", "id-cert.pub", "known_hosts", "ticket"].map(|file| absolute.join(file));
    // Only a folder with a ticket in it was written here. Any other may be the owner's own `.ssh`.
    if !ticket_file.exists()
        && let Some(file) =
            [&config, &identity, &certificate, &known_hosts].into_iter().find(|file| file.exists())
    {
        return Err(DeployError::Input(format!(
            "{} is there already; choose another folder",
            shell_path(file)
        )));
    }
    let lines = [
        format!("Host {name}"),
        format!("IdentityFile {}", quoted(&identity)?),
        format!("CertificateFile {}", quoted(&certificate)?),
        format!("UserKnownHostsFile {}", quoted(&known_hosts)?),
        "IdentitiesOnly yes\nStrictHostKeyChecking yes\nLogLevel ERROR".into(),
        format!(
            "ProxyCommand {} ssh {name} --compute {} --ticket {}",
            quoted(bardo)?,
            quoted(compute.url().as_ref())?,
            quoted(&ticket_file)?
        ),
    ];
    std::fs::create_dir_all(folder)
        .map_err(|error| DeployError::context(error, format!("cannot make {}", shell_path(folder))))?;
    write_private(&identity, key.private().expose().trim_end(), true)?;
    write_private(&ticket_file, &ticket.to_string(), true)?;
    write_private(&certificate, &signed.certificate.to_string(), true)?;
    write_private(&known_hosts, &format!("{name} {host_key}"), true)?;
    write_private(&config, &lines.join("\n"), true)?;
    Ok(config)
}
