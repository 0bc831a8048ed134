//! The environment variables that a Golem needs, which a service does not inherit from the shell that installs it.

use std::collections::BTreeMap;
use std::path::Path;

use bardo_user::{Proposal, shell_path};
use golem_alerts::{Receiver, TelegramChat};
use golem_core::{Secret, Untrusted};
use golem_setup::{GolemSetup, PASSPHRASE_VARIABLE};

use crate::error::DeployError;

/// These are copied if they are set, though no setting names them.
const IMPLIED: [&str; 14] = [
    Receiver::WEBHOOK_VARIABLE,
    TelegramChat::TOKEN_VARIABLE,
    "PRIVY_APP_SECRET",
    "BARDO_LOG",
    "XDG_STATE_HOME",
    "SSL_CERT_FILE",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

/// Every variable that the Golem reads. A passphrase is tried, and is kept in `file` only if the owner agrees.
pub(super) fn gather(setup: &GolemSetup, file: &Path) -> Result<BTreeMap<String, Secret>, DeployError> {
    let read = |name: &str| Some((name.to_owned(), Secret::from(std::env::var(name).ok()?)));
    let mut variables: BTreeMap<_, _> = IMPLIED.into_iter().filter_map(read).collect();
    for name in setup.settings.variables() {
        let shown = Untrusted::excerpt(&name);
        let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_plain {
            return Err(DeployError::Input(format!(
                "`{shown}` is not a name that a service's variable can have"
            )));
        }
        let unset = || {
            DeployError::Input(format!("the settings name `${shown}`; set it, so that the service gets it"))
        };
        variables.extend([read(&name).ok_or_else(unset)?]);
    }
    setup.receivers().into_iter().try_for_each(|receiver| receiver.map(drop))?;
    if let Some(passphrase) = setup.unattended_passphrase()? {
        let words = format!(
            "To start with nobody there, the service needs the passphrase of the Golem's key. It will be kept in {}, which only \
             you can read. Whoever can read both that and the key can use the key, within its grant.",
            shell_path(file)
        );
        setup.user.confirm(&Proposal::text(words, "no service was installed"))?;
        variables.insert(PASSPHRASE_VARIABLE.into(), passphrase);
    }
    Ok(variables)
}

/// The variables as a shell reads them.
pub(super) fn to_script(variables: &BTreeMap<String, Secret>) -> Result<Secret, DeployError> {
    let mut script = String::from("# Written by `bardo service install`, which replaces it.");
    for (name, value) in variables {
        let unquotable = |_| DeployError::Input(format!("{name} holds a character that a variable cannot"));
        script += &format!("\n{name}={}", shlex::try_quote(value.expose()).map_err(unquotable)?);
    }
    Ok(script.into())
}
