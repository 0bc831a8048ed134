//! From an owner's choices to a place on their own server or account.

use std::path::PathBuf;

use bardo_cloud::TargetSpec;

use crate::error::DeployError;

const IMAGE_VARIABLE: &str = "BARDO_GOLEM_IMAGE";

/// The kinds of place that an owner can deploy to themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelfHosting {
    /// A Linux server that is reached with `ssh`.
    Ssh,
    /// A Docker container.
    Docker,
    /// An app on Fly.
    Fly,
    /// A project on Railway.
    Railway,
}

/// Where exactly. Each kind of place reads the fields that apply to it.
#[derive(Clone, Debug, Default)]
pub struct PlaceOptions {
    /// The name of its folder, container, app or project.
    pub name: String,
    /// A server, as `ssh` takes it.
    pub host: Option<String>,
    /// The user on that server.
    pub user: Option<String>,
    /// The server's SSH port.
    pub port: Option<u16>,
    /// The private key for `ssh`.
    pub identity: Option<PathBuf>,
    /// Its folder on the server.
    pub remote_dir: Option<String>,
    /// Options of `ssh -o` or of `docker run`.
    pub options: Vec<String>,
    /// An image with `golem` in it.
    pub image: Option<String>,
    /// Fly's organisation, or Railway's workspace.
    pub org: Option<String>,
    /// Fly's region.
    pub region: Option<String>,
    /// The provider's API, if it is not at its usual URL.
    pub api: Option<String>,
}

impl PlaceOptions {
    /// Fills in the defaults, and checks the names.
    pub fn resolve(self, hosting: SelfHosting) -> Result<TargetSpec, DeployError> {
        let Self { name, host, user, port, identity, remote_dir, mut options, image, org, region, api } =
            self;
        let usual_image =
            || std::env::var(IMAGE_VARIABLE).ok().or(bardo_cloud::RELEASE_IMAGE.map(String::from));
        let image = image.or_else(usual_image).unwrap_or_default();
        if image.is_empty() && hosting != SelfHosting::Ssh {
            return Err(DeployError::Input(format!(
                "give --image or set {IMAGE_VARIABLE}, since this build is not a release and names no image; `scripts/images` pushes one"
            )));
        }
        let api = |usual: &str| api.clone().unwrap_or_else(|| usual.into());
        let place = match hosting {
            SelfHosting::Ssh => {
                options.extend(port.map(|port| format!("Port={port}")));
                if let Some(key) = identity {
                    options.push(format!("IdentityFile=\"{}\"", std::path::absolute(key)?.display()));
                }
                let host = user.map(|user| user + "@").into_iter().chain(host).collect();
                let folder = remote_dir.unwrap_or_else(|| format!(".local/share/bardo/{name}"));
                TargetSpec::Ssh { host, options, folder: folder.trim_start_matches("~/").into() }
            }
            SelfHosting::Docker => TargetSpec::Docker { name, image, options },
            SelfHosting::Fly => TargetSpec::Fly {
                app: name,
                org: org.unwrap_or_else(|| "personal".into()),
                region: region.unwrap_or_else(|| "iad".into()),
                image,
                apis: [api("https://api.machines.dev/v1"), api("https://api.fly.io/api/v1")],
            },
            SelfHosting::Railway => TargetSpec::Railway {
                project: name,
                workspace: org,
                image,
                api: api("https://backboard.railway.com/graphql/v2"),
            },
        };
        place.check().map_err(|error| DeployError::Input(error.to_string()))?;
        Ok(place)
    }
}
