//! Places of an owner's own to run one Golem: a server, Docker, Fly or Railway.
//!
//! Each runs `golem --bundled` on a disk that outlasts the program. The Golem makes its key there, so none ever travels.

mod backup;
mod bundle;
mod docker;
mod fly;
mod railway;
mod ssh;

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use golem_core::{Secret, Untrusted};
use serde::{Deserialize, Serialize};

pub use backup::{BackupPart, fetch_backup};
pub use bundle::Bundle;

use crate::{CloudError, checked};

const LOG_LINES: usize = 200;

/// One start of a Golem: all that a place needs to run it.
#[derive(Default)]
pub struct Release {
    /// The Golem's files, packed.
    pub bundle: String,
    /// Environment variables that its settings name. They go where the provider keeps secrets.
    pub secrets: BTreeMap<String, Secret>,
    /// For a server: the program, unless the one that is there is to stay.
    pub program: Option<Vec<u8>>,
    /// Kept with it, to tell later whose it is and whether it is up to date.
    pub label: String,
    /// What this start is called in its log. Lower-case letters and digits.
    pub id: String,
}

impl Release {
    fn command(&self) -> [&str; 5] {
        ["golem", "--bundled", &self.id, "--data-dir", "/data"]
    }
}

/// What is at a place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Occupant {
    /// Whether its program is running.
    pub is_running: bool,
    /// The label of its release. It is empty if something else made it.
    pub label: String,
}

/// One place. Every call is safe to repeat.
pub trait DeployTarget {
    /// What is there, if anything.
    fn inspect(&self) -> Result<Option<Occupant>, CloudError>;
    /// Whether nothing has its name: not even an empty app, project or volume, which [`Self::inspect`] passes over.
    fn is_vacant(&self) -> Result<bool, CloudError>;
    /// Makes whatever is missing, stops what was running in good order, and starts this on the same disk.
    fn deploy(&self, release: &Release) -> Result<(), CloudError>;
    /// The latest lines of its log, oldest first.
    fn logs(&self) -> Result<Vec<String>, CloudError>;
    /// What `golem --ask`, followed by these words, prints there.
    fn ask(&self, words: &[&str]) -> Result<String, CloudError>;
    /// Stops it, and deletes its disk.
    fn destroy(&self) -> Result<(), CloudError>;
}

/// Which place. It is stored, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "provider", rename_all = "snake_case")]
pub enum TargetSpec {
    /// A folder on a Linux server, reached with the system's `ssh`.
    Ssh {
        /// `HOST` or `USER@HOST`.
        host: String,
        /// Each as `ssh -o` takes it.
        options: Vec<String>,
        /// From the user's home, unless it starts with `/`.
        folder: String,
    },
    /// A container and a volume, through the system's `docker`.
    Docker {
        /// The name of both.
        name: String,
        /// An image with `golem` on its path.
        image: String,
        /// Each as `docker run` takes it, less its dashes.
        options: Vec<String>,
    },
    /// An app with one machine and one volume.
    Fly {
        /// The app's name.
        app: String,
        /// Its organisation.
        org: String,
        /// Its region.
        region: String,
        /// An x86-64 image with `golem` on its path.
        image: String,
        /// The Machines API, and the one that has logs.
        apis: [String; 2],
    },
    /// A project with one service and one volume.
    Railway {
        /// The project's name.
        project: String,
        /// The name or id of its workspace, which a token that has only one may leave out.
        workspace: Option<String>,
        /// An image with `golem` on its path.
        image: String,
        /// The GraphQL endpoint.
        api: String,
    },
}

impl TargetSpec {
    /// The environment variable that holds the provider's token, if it needs one.
    pub fn token_variable(&self) -> Option<&'static str> {
        match self {
            Self::Fly { .. } => Some("FLY_API_TOKEN"),
            Self::Railway { .. } => Some("RAILWAY_API_TOKEN"),
            _ => None,
        }
    }

    /// Its image, unless it is sent the program.
    pub fn image(&mut self) -> Option<&mut String> {
        match self {
            Self::Ssh { .. } => None,
            Self::Docker { image, .. } | Self::Fly { image, .. } | Self::Railway { image, .. } => Some(image),
        }
    }

    /// The most characters in a bundle. All but a server take it in an environment variable.
    pub fn bundle_limit(&self) -> usize {
        if matches!(self, Self::Ssh { .. }) { 4 << 20 } else { 30_000 }
    }

    /// Fails if a name in it could be taken for something else.
    pub fn check(&self) -> Result<(), CloudError> {
        let is_word = |text: &str| {
            !text.is_empty() && !text.starts_with('-') && text.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let (names, words) = match self {
            Self::Ssh { host, folder, .. } => (vec![], vec![host, folder]),
            Self::Docker { name, image, .. } | Self::Railway { project: name, image, .. } => {
                (vec![name], vec![image])
            }
            Self::Fly { app, org, region, image, .. } => (vec![app, org, region], vec![image]),
        };
        let wrong = |text: &str, form: &str| {
            Err(CloudError::Failed(format!("`{}` must {form}", Untrusted::excerpt(text))))
        };
        match (
            names.iter().find(|name| checked(name).is_err() || !is_word(name)),
            words.iter().find(|word| !is_word(word)),
        ) {
            (Some(name), _) => wrong(name, "have up to 48 lower-case letters, digits and hyphens"),
            (_, Some(word)) => wrong(word, "have no space in it, and not start with a hyphen"),
            _ => Ok(()),
        }
    }

    /// What deploying to it does, in words.
    pub fn plan(&self) -> Vec<String> {
        let made = |whole: String, image: &str| {
            vec![
                format!("make {whole}, unless they are there"),
                "give it the settings, the strategy and their secrets".into(),
                format!("run {image} on that volume, and again after a crash"),
            ]
        };
        match self {
            Self::Ssh { host, folder, .. } => vec![
                format!(
                    "copy the program, the settings, the strategy and their secrets to {folder} on {host}"
                ),
                "run it there, again after a crash, and from your crontab after a reboot".into(),
            ],
            Self::Docker { name, image, .. } => made(format!("the container and the volume {name}"), image),
            Self::Fly { app, region, image, .. } => made(
                format!("the Fly app {app}, with a machine of 512 MB and a volume of 1 GB in {region}"),
                image,
            ),
            Self::Railway { project, image, .. } => {
                made(format!("the Railway project {project}, with a service and a volume"), image)
            }
        }
    }

    /// A client of it. Nothing is sent yet.
    pub fn open(&self, token: Secret) -> Result<Box<dyn DeployTarget>, CloudError> {
        self.check()?;
        Ok(match self.clone() {
            Self::Ssh { host, options, folder } => Box::new(ssh::SshHost { host, options, folder }),
            Self::Docker { name, image, options } => Box::new(docker::Container { name, image, options }),
            Self::Fly { app, org, region, image, apis } => {
                Box::new(fly::FlyApp::new((app, org, region, image), &apis, token)?)
            }
            Self::Railway { project, workspace, image, api } => Box::new(railway::Project {
                name: project,
                workspace,
                workspaces: Default::default(),
                image,
                site: bardo_http::ApiClient::new(&api)?,
                token,
            }),
        })
    }
}

impl std::fmt::Display for TargetSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ssh { host, folder, .. } => write!(f, "{host}:{folder}"),
            Self::Docker { name, .. } => write!(f, "the container {name}"),
            Self::Fly { app, .. } => write!(f, "the Fly app {app}"),
            Self::Railway { project, .. } => write!(f, "the Railway project {project}"),
        }
    }
}

/// A program's standard output and standard error. If it fails, the error has its last words.
fn run(command: &mut Command, input: &[u8]) -> Result<[String; 2], CloudError> {
    let name = command.get_program().display().to_string();
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started
        .map_err(|error| CloudError::Failed(format!("`{name}` is needed, and did not start: {error}")))?;
    let mut stdin = child.stdin.take().expect("it is piped");
    let output = std::thread::scope(|scope| {
        // If it stops reading, its own words say why.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output()
    })?;
    let [out, err] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    match output.status.success() {
        true => Ok([out, err]),
        false => Err(CloudError::Failed(format!(
            "{name}: {}",
            Untrusted::cut(err.trim().trim_start_matches("error: "), 600)
        ))),
    }
}
