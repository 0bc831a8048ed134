//! The flags for a server, Docker, Fly or Railway of the owner's own.

use std::path::PathBuf;

use bardo_deploy::PlaceOptions;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "On your own server or account")]
pub(super) struct PlaceArgs {
    /// The name of its folder, container, app or project there
    #[arg(long, value_name = "NAME", default_value = "golem", visible_aliases = ["app-name", "project"])]
    pub(super) name: String,
    /// For ssh: the server, as you would give it to `ssh`
    #[arg(long, value_name = "HOST", required_if_eq("provider", "ssh"))]
    host: Option<String>,
    /// For ssh: the user there
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// For ssh: the port
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// For ssh: your private key
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// For ssh: its folder there [default: .local/share/bardo/NAME]
    #[arg(long, value_name = "DIR")]
    remote_dir: Option<String>,
    /// For ssh: the `golem` to send [default: the static one that this program carries]
    #[arg(long, value_name = "FILE")]
    pub(super) program: Option<PathBuf>,
    /// An option of `ssh -o` or of `docker run`, such as network=host; repeat for more
    #[arg(long, value_name = "KEY=VALUE")]
    option: Vec<String>,
    /// For docker, fly and railway: an image with `golem` in it [default: $BARDO_GOLEM_IMAGE, or this release's]
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,
    /// Fly's organisation [default: personal], or Railway's workspace [default: your only one]
    #[arg(long, value_name = "NAME")]
    org: Option<String>,
    /// The provider's API, if it is not at its usual URL
    #[arg(long, value_name = "URL")]
    api: Option<String>,
    /// Say what would be done, and do nothing
    #[arg(long)]
    pub(super) dry_run: bool,
}

impl PlaceArgs {
    pub(super) fn is_given(&self) -> bool {
        let texts = [&self.host, &self.user, &self.remote_dir, &self.image, &self.org, &self.api];
        texts.iter().any(|text| text.is_some())
            || self.name != "golem"
            || self.port.is_some()
            || self.identity.is_some()
            || self.program.is_some()
            || !self.option.is_empty()
            || self.dry_run
    }

    pub(super) fn options(&self, region: Option<String>) -> PlaceOptions {
        let Self { name, host, user, port, identity, remote_dir, option, image, org, api, .. } = self.clone();
        PlaceOptions {
            name,
            host,
            user,
            port,
            identity,
            remote_dir,
            options: option,
            image,
            org,
            region,
            api,
        }
    }
}
