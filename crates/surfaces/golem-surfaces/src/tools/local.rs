//! What the tools share: the folder that they may use, the owner's Golems, and their errors.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use golem_context::Permission;
use golem_core::Untrusted;
use golem_runtime::Status;
use golem_tools::{Progress, Tool, ToolError, ToolErrorKind};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A folder of files, and the owner's Golems.
#[derive(Clone)]
pub struct LocalTools {
    pub(super) root: PathBuf,
    pub(super) fleet: Arc<dyn Fn() -> Vec<PathBuf> + Send + Sync>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GolemArgs {
    /// A Golem's name or folder, from golem_list. With one Golem it can be left out.
    pub(super) golem: Option<String>,
}

pub(super) fn invalid(cause: impl Display) -> ToolError {
    ToolErrorKind::InvalidArguments.because(cause)
}

pub(super) fn failed(error: golem_runtime::Error) -> ToolError {
    if error.is_bad_input() { ToolErrorKind::Refused } else { ToolErrorKind::Unavailable }.because(error)
}

/// How many to give, from 1 to 200.
pub(super) fn limit(asked: Option<u8>) -> usize {
    asked.unwrap_or(20).clamp(1, 200).into()
}

impl LocalTools {
    /// `fleet` gives the folders of the Golems, wherever they are.
    pub fn new(root: PathBuf, fleet: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static) -> Self {
        Self { root, fleet: Arc::new(fleet) }
    }

    pub(super) fn tool<A: DeserializeOwned + JsonSchema + 'static, R: Serialize + JsonSchema + 'static>(
        &self,
        name: &str,
        category: Permission,
        description: &str,
        run: fn(&Self, A, Progress<'_>) -> Result<R, ToolError>,
    ) -> Tool {
        let local = self.clone();
        Tool::new(name, category, description, move |arguments, progress| run(&local, arguments, progress))
    }

    /// Something that exists under the root, once links are followed.
    pub(super) fn inside(&self, name: &str) -> Result<PathBuf, ToolError> {
        let found = self
            .root
            .canonicalize()
            .ok()
            .and_then(|root| root.join(name).canonicalize().ok().filter(|path| path.starts_with(root)));
        found.ok_or_else(|| {
            ToolErrorKind::NotFound.because(format!(
                "there is no `{}` under {}",
                Untrusted::excerpt(name),
                self.root.display()
            ))
        })
    }

    /// A parser quotes what it cannot read, so it is never shown a file that might be a key.
    pub(super) fn file(&self, name: &str, endings: &[&str]) -> Result<PathBuf, ToolError> {
        let path = self.inside(name)?;
        match path.is_file()
            && path
                .extension()
                .is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
        {
            true => Ok(path),
            false => {
                Err(invalid(format!("that must be a file whose name ends in .{}", endings.join(" or ."))))
            }
        }
    }

    /// A place directly under the root where there is nothing yet.
    pub(super) fn fresh(&self, name: &str) -> Result<PathBuf, ToolError> {
        let is_plain = matches!(Vec::from_iter(Path::new(name).components())[..], [Component::Normal(_)])
            && !name.starts_with('.');
        match self.root.join(name) {
            _ if !is_plain => Err(invalid("give a plain name, with no folder")),
            path if path.symlink_metadata().is_ok() => {
                Err(ToolErrorKind::Refused.because("that exists already, and no tool replaces anything"))
            }
            path => Ok(path),
        }
    }

    pub(super) fn golem(&self, GolemArgs { golem }: &GolemArgs) -> Result<PathBuf, ToolError> {
        let mut fleet = (self.fleet)();
        fleet.retain(|folder| golem.as_ref().is_none_or(|name| folder.ends_with(name)));
        let here =
            golem.as_ref().and_then(|name| self.inside(name).ok()).filter(|folder| Status::exists(folder));
        match (here, &fleet[..]) {
            (Some(folder), _) => Ok(folder),
            (_, [only]) => Ok(only.clone()),
            (_, []) => Err(ToolErrorKind::NotFound.because("there is no such Golem; golem_list names them")),
            _ => Err(invalid("that could be several Golems; give a folder from golem_list")),
        }
    }
}
