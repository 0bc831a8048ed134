//! Working out which Golem an owner means by a folder or a name.

use std::path::{Path, PathBuf};

use bardo_client::parse_relayed_name;
use bardo_compute_api::parse_hosted_name;
use bardo_deploy::Deployment;
use bardo_user::shell_path;
use golem_runtime::Status;

use crate::error::LinkError;

/// Where a Golem is.
pub enum GolemLocation {
    /// In this folder, if anywhere.
    Folder(PathBuf),
    /// On Bardo Compute, under this name.
    Hosted(String),
    /// Behind a Styx relay, under this name.
    Relayed(String),
    /// On its owner's own server or account.
    Deployed(Box<Deployment>),
}

impl GolemLocation {
    /// A folder that holds a Golem comes before a name that is spelt the same. A likely slip is an error that says
    /// what may have been meant.
    pub fn find(given: &Path) -> Result<Self, LinkError> {
        let text = given.to_string_lossy();
        let name = text.trim_end_matches('/');
        let inner = given.join("golem");
        let missing =
            |help: &str| Err(LinkError::Input(format!("there is no Golem in {}; {help}", shell_path(given))));
        if Status::exists(given) {
            Ok(Self::Folder(given.into()))
        } else if let Ok(name) = parse_hosted_name(name) {
            Ok(Self::Hosted(name))
        } else if let Some(deployment) = Deployment::open(given)? {
            Ok(Self::Deployed(Box::new(deployment)))
        } else if let Ok(name) = parse_relayed_name(name) {
            Ok(Self::Relayed(name))
        } else if Status::exists(&inner) {
            missing(&format!("did you mean {}?", shell_path(&inner)))
        } else if name.starts_with("golem-") {
            missing("`bardo list` shows your hosted ones")
        } else {
            Ok(Self::Folder(given.into()))
        }
    }

    /// The error for what a deployed Golem can do only through Styx.
    pub fn needs_relay(given: &Path) -> LinkError {
        let help = "it is deployed elsewhere; `bardo styx join` lets you reach it by its name on Styx";
        LinkError::Input(format!("there is no Golem in {}; {help}", shell_path(given)))
    }
}

/// Fails, and says how to fetch the records, if the folder only stands for a hosted or deployed Golem.
pub fn check_records_are_local(folder: &Path) -> Result<(), LinkError> {
    let name = shell_path(folder);
    let has_hosted_name =
        folder.file_name().is_some_and(|name| parse_hosted_name(&name.to_string_lossy()).is_ok());
    let fetch = match Deployment::open(folder)? {
        Some(_) => format!("backup {name} --out FILE"),
        None if has_hosted_name && !Status::exists(folder) => format!("testament {name} --snapshot FILE"),
        None => return Ok(()),
    };
    Err(LinkError::Input(format!(
        "{name} runs elsewhere; `bardo {fetch}` fetches its records, and `bardo restore` makes a folder of them"
    )))
}
