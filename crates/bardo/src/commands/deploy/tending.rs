//! `status`, `logs`, `upgrade`, `destroy` and the owner's requests, for a Golem on their own server or account.

use std::path::PathBuf;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_core::Untrusted;
use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use super::Deployment;
use super::deployment::Start;
use crate::commands::owner::OwnerArgs;
use crate::commands::status;
use crate::config::Config;
use crate::inputs::BadInput;
use crate::remote::said;
use crate::screen::{Screen, facts, heading, typed};

const RETURN_SECONDS: u32 = 60;

fn plain(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{}\n", Untrusted::new(line))).collect()
}

impl Deployment {
    pub(crate) fn status(&self, screen: Screen) -> anyhow::Result<()> {
        let berth = self.berth()?;
        let state = self
            .look(&*berth)?
            .map_or("absent", |found| if found.is_running { "running" } else { "stopped" });
        // The provider's word and the log still tell something of one that cannot be asked.
        let golem: Value = (state != "absent")
            .then(|| serde_json::from_str(&berth.ask("status").ok()?).ok())
            .flatten()
            .unwrap_or_default();
        let log = if golem["running"] != true && state != "absent" { berth.logs()? } else { Vec::new() };
        screen.show(&json!({ "place": self.place, "state": state, "golem": golem }), || {
            let mut lines = vec![("Place", format!("{}, {state}", self.place))];
            lines.extend(
                Some(&golem).filter(|golem| !golem.is_null()).into_iter().flat_map(status::from_afar),
            );
            lines.extend(
                (!log.is_empty())
                    .then(|| ("Log", plain(&log[log.len().saturating_sub(5)..]).trim_end().into())),
            );
            heading(golem["title"].as_str().map_or("A deployed Golem".into(), |_| said(&golem["title"])))
                + &facts(lines)
        })
    }

    pub(crate) fn request(&self, word: &str, screen: Screen) -> anyhow::Result<()> {
        let berth = self.berth()?;
        let was = self.look(&*berth)?.with_context(|| format!("{} is not there", self.place))?;
        let reply: Value = serde_json::from_str(&berth.ask(word)?).context("its answer cannot be read")?;
        // The program left when the last Golem died.
        if word == "succeed" || (!was.is_running && word == "dissolve") {
            self.restart()?;
        }
        let is_idle = reply["running"] == false && was.is_running && !["succeed", "kill"].contains(&word);
        screen.show(&reply, || {
            said(&reply["message"])
                + if is_idle {
                    "\nIt is not running, so nothing is sold until it does; `bardo logs` says why."
                } else {
                    ""
                }
        })
    }

    /// What `bardo backup` would write there.
    pub(crate) fn backup(&self) -> anyhow::Result<Vec<u8>> {
        let answer: String =
            serde_json::from_str(&self.berth()?.ask("backup")?).context("its backup did not arrive whole")?;
        Ok(BASE64_STANDARD.decode(answer)?)
    }

    /// Returns what its owner should be told.
    fn keep_records(&self) -> String {
        let path = self.settings().with_file_name(format!("last-{}.tar.gz", SystemClock.now().unix()));
        match self.backup().and_then(|archive| Ok(std::fs::write(&path, archive)?)) {
            Ok(()) => format!("Its journal and trades are in {}, for `bardo restore`.", typed(&path)),
            Err(error) => format!("Its journal and trades could not be fetched: {error:#}."),
        }
    }

    pub(crate) fn logs(&self, screen: Screen) -> anyhow::Result<()> {
        let lines = self.berth()?.logs()?;
        screen.show(
            &json!({ "lines": Value::from_iter(lines.iter().map(|text| json!({ "text": text }))) }),
            || plain(&lines),
        )
    }

    /// A Golem whose grant is over returns its key's ether when it starts. Returns a warning if some may be left.
    fn collect_ether(&self, config: &Config) -> String {
        let collect = || {
            let (rpc, account) = config.account()?;
            let is_left = || anyhow::Ok(account.next_return(&rpc, None)?.is_some());
            is_left()?.then(|| self.restart()).transpose()?;
            for _ in 0..RETURN_SECONDS {
                if !is_left()? {
                    return Ok(());
                }
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            anyhow::bail!("it has not sent it back in {RETURN_SECONDS} seconds")
        };
        let failure = config.grant.exists().then(collect).and_then(Result::err);
        failure
            .inspect(|error| crate::screen::warn(format_args!("its key may still hold ether: {error:#}")))
            .map_or(String::new(), |_| " Any ether that the key holds is lost.".into())
    }

    pub(crate) fn destroy(&self, asker: &OwnerArgs, screen: Screen) -> anyhow::Result<()> {
        let (config, berth) = (self.config()?, self.berth()?);
        if config
            .read_grant()
            .is_ok_and(|grant| !grant.is_marked_revoked() && grant.expiry() > SystemClock.now())
        {
            let help = format!(
                "`bardo dissolve` sells its position, and `bardo revoke --config {}` ends the grant",
                typed(&self.settings())
            );
            return Err(BadInput(format!(
                "its grant is still in force, and nothing would watch its position: {help}"
            ))
            .into());
        }
        let is_there = self.look(&*berth)?.is_some();
        let [ether, records] =
            if is_there { [self.collect_ether(&config), self.keep_records()] } else { Default::default() };
        if !berth.is_vacant()? {
            asker.agree(
                &format!("This deletes {}, with the Golem's key.{ether} {records}", self.place),
                "nothing was deleted",
            )?;
        }
        berth.destroy()?;
        screen.show(&json!({ "place": self.place, "state": "absent" }), || {
            format!("Nothing is left of {}.", self.place)
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Upgrade {
    /// The folder that `bardo deploy` left
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The image to run from now on
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,
    /// For ssh: the `golem` to send [default: the last that was named, or the static one that this program carries]
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Say what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
}

impl Upgrade {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let missing = || {
            BadInput(format!(
                "{} is not a folder that `bardo deploy --provider ssh`, docker, fly or railway left",
                typed(&self.folder)
            ))
        };
        let mut deployment = Deployment::open(&self.folder)?.ok_or_else(missing)?;
        match (deployment.place.image(), self.image, self.program) {
            (Some(old), new, None) => *old = new.unwrap_or(old.clone()),
            (None, None, new) => {
                deployment.program = new.map(std::path::absolute).transpose()?.or(deployment.program)
            }
            _ => return Err(BadInput("a server takes --program, and any other place --image".into()).into()),
        }
        if self.dry_run {
            let steps = deployment.place.plan();
            return screen.show(&json!({ "steps": steps }), || {
                heading("Nothing was done. It would") + &facts(steps.iter().map(|step| ("-", step.clone())))
            });
        }
        deployment.ship(Start::Upgrade).and_then(|_| deployment.save())?;
        screen.show(&json!({ "place": deployment.place }), || {
            format!("It is running again in {}, with its books and its position.", deployment.place)
        })
    }
}
