//! Puts a Golem on a server, Docker, Fly or Railway of its owner's own.

use std::path::{Path, PathBuf};

use bardo_cloud::Place;
use golem_evm::B256;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::deployment::{Deployment, Start};
use super::{Args, Manifest, Provider, check_is_empty, write_folder};
use crate::commands::grant::Table;
use crate::config::{Config, CustodyMode};
use crate::inputs::BadInput;
use crate::screen::{Screen, facts, heading, typed};

#[derive(clap::Args)]
#[command(next_help_heading = "On your own server or account")]
pub(super) struct Whereabouts {
    /// The name of its folder, container, app or project there
    #[arg(long, value_name = "NAME", default_value = "golem", visible_aliases = ["app-name", "project"])]
    name: String,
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
    program: Option<PathBuf>,
    /// An option of `ssh -o` or of `docker run`, such as network=host; repeat for more
    #[arg(long, value_name = "KEY=VALUE")]
    option: Vec<String>,
    /// For docker, fly and railway: an image with `golem` in it, as deploy/Dockerfile builds
    #[arg(long, value_name = "IMAGE", required_if_eq_any([("provider", "docker"), ("provider", "fly"), ("provider", "railway")]))]
    image: Option<String>,
    /// Fly's organisation [default: personal], or the id of Railway's workspace
    #[arg(long, value_name = "NAME")]
    org: Option<String>,
    /// The provider's API, if it is not at its usual URL
    #[arg(long, value_name = "URL")]
    api: Option<String>,
    /// Say what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
}

impl Whereabouts {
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

    fn place(&self, provider: Provider, region: Option<&str>) -> anyhow::Result<Place> {
        let (name, image, mut options) =
            (self.name.clone(), self.image.clone().unwrap_or_default(), self.option.clone());
        let api = |usual: &str| self.api.clone().unwrap_or_else(|| usual.into());
        let place = match provider {
            Provider::Ssh => {
                options.extend(self.port.map(|port| format!("Port={port}")));
                options.extend(
                    self.identity
                        .as_ref()
                        .map(std::path::absolute)
                        .transpose()?
                        .map(|key| format!("IdentityFile=\"{}\"", key.display())),
                );
                let host = self.user.iter().map(|user| format!("{user}@")).chain(self.host.clone()).collect();
                Place::Ssh {
                    host,
                    options,
                    folder: self
                        .remote_dir
                        .clone()
                        .unwrap_or_else(|| format!(".local/share/bardo/{name}"))
                        .trim_start_matches("~/")
                        .into(),
                }
            }
            Provider::Docker => Place::Docker { name, image, options },
            Provider::Fly => {
                let (org, apis) = (
                    self.org.clone().unwrap_or_else(|| "personal".into()),
                    [api("https://api.machines.dev/v1"), api("https://api.fly.io/api/v1")],
                );
                Place::Fly { app: name, org, region: region.unwrap_or("iad").into(), image, apis }
            }
            _ => Place::Railway {
                project: name,
                workspace: self.org.clone(),
                image,
                api: api("https://backboard.railway.com/graphql/v2"),
            },
        };
        place.check().map_err(|error| BadInput(error.to_string()))?;
        Ok(place)
    }
}

/// The folder's deployment, which must be of this place and custody, or else a new one in an empty folder.
fn resume(folder: &Path, place: Place, config: &mut Config) -> anyhow::Result<Deployment> {
    let Some(mut known) = Deployment::open(folder)? else {
        return check_is_empty(folder).map(|()| Deployment::new(folder, place));
    };
    let earlier = known.config()?;
    if known.place.to_string() != place.to_string() {
        return Err(
            BadInput(format!("{} is for {}; choose another --dir", typed(folder), known.place)).into()
        );
    } else if earlier.custody != config.custody {
        let how = if earlier.live {
            "live, so give --custody again"
        } else {
            "on paper, and a live one needs a --name of its own"
        };
        return Err(BadInput(format!("the Golem of {} trades {how}", typed(folder))).into());
    }
    (known.place, config.address) = (place, earlier.address);
    config.styx.url = config.styx.url.take().or(earlier.styx.url);
    Ok(known)
}

pub(super) fn deploy(args: &Args, mut manifest: Manifest, screen: Screen) -> anyhow::Result<()> {
    let (there, asker) = (&args.whereabouts, args.pay.remote.owner(args.pay.yes));
    if args.custody.is_some_and(|custody| custody != CustodyMode::Delegation) || args.terms.float {
        return Err(BadInput("a deployed Golem makes its key on its own disk, so it takes --custody delegation alone, with no --float".into()).into());
    }
    let folder = args.dir.clone().unwrap_or_else(|| there.name.clone().into());
    let mut deployment =
        resume(&folder, there.place(args.provider, args.region.as_deref())?, &mut manifest.config)?;
    let (rpc, venue) = manifest.config.connect(false)?;
    venue.for_market(manifest.strategy.market())?.check(&rpc, &rpc.head()?, manifest.strategy.others())?;
    if there.dry_run {
        let mut steps = vec![format!("keep its settings in {}", typed(&folder))];
        steps.extend(deployment.place.plan());
        steps.extend(
            args.custody
                .map(|_| "show you a grant for the key that it makes there, and ask you to sign".into()),
        );
        let list = || facts(steps.iter().zip(1..).map(|(step, number)| (format!("{number}."), step.clone())));
        return screen.show(&json!({ "steps": steps }), || heading("Nothing was done. It would") + &list());
    }
    let missing = || BadInput("a grant needs your key: give --owner-key FILE or set BARDO_OWNER_KEY".into());
    let owner =
        args.custody.map(|_| asker.key()?.ok_or_else(|| anyhow::Error::from(missing()))).transpose()?;
    deployment.set = manifest.overrides.iter().map(|flag| (flag.key().into(), flag.value().into())).collect();
    deployment.program = there.program.as_ref().map(std::path::absolute).transpose()?.or(deployment.program);
    deployment.look(&*deployment.berth()?)?;
    let hash = |text: &str| B256::from_slice(&Sha256::digest(text.trim_end()));
    let (strategy, new) = (folder.join("STRATEGY.md"), hash(&manifest.text));
    if std::fs::read_to_string(&strategy)
        .is_ok_and(|text| ![deployment.written, Some(new)].contains(&Some(hash(&text))))
    {
        return Err(BadInput(format!(
            "{0} has been edited, and would be replaced; give --strategy {0}, or use `bardo upgrade`",
            typed(&strategy)
        ))
        .into());
    }
    deployment
        .settings()
        .exists()
        .then(|| std::fs::copy(deployment.settings(), folder.join("golem.toml.old")))
        .transpose()?;
    (deployment.has_claim, deployment.written) = (true, Some(new));
    let settings = write_folder(&folder, &manifest.config, &manifest.text)?;
    deployment.save()?;
    let mut has_changed = deployment.ship(Start::IfChanged)?;
    let config = deployment.config()?;
    if let Some(owner) = owner.filter(|_| !config.grant.exists()) {
        let table = Table::lay(config, None)?;
        args.terms.sign(
            &table,
            args.terms.offer(&table, owner.address(), &manifest.overrides)?,
            &owner,
            &asker,
        )?;
        has_changed = true;
    }
    let (key, dir) = (deployment.config()?.address, typed(&folder));
    screen.show(&json!({ "dir": folder.to_string_lossy(), "place": deployment.place, "key": key, "changed": has_changed }), || {
        let title = heading(format_args!("It {} in {}.", if has_changed { "is running" } else { "was running already" }, deployment.place));
        format!("{title}\n  bardo status {dir}\n  bardo logs {dir}\n  bardo styx join --config {}", typed(&settings))
    })
}
