//! `status`, `logs`, `upgrade`, `destroy` and the owner's requests, for a Golem on their own server or account.

use std::path::PathBuf;

use bardo_console::ConsoleUser;
use bardo_console::screen::{self, Screen, facts, heading, render_section};
use bardo_deploy::{DeployedStatus, Deployment, ProcessState};
use bardo_user::{ProposalPart, shell_path};
use golem_core::Untrusted;
use golem_runtime::Request;
use serde_json::{Value, json};

use crate::commands::remote_status::{self, from_afar};
use crate::error::BadInput;
use crate::output::json_text;

const LOG_LINES_IN_STATUS: usize = 5;

fn printable_log(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{}\n", Untrusted::new(line))).collect()
}

pub(super) fn show_dry_run(screen: Screen, steps: &[String]) -> anyhow::Result<()> {
    screen.show(&json!({ "steps": steps }), || {
        render_section(&ProposalPart::numbered("Nothing was done. It would", steps.iter().cloned()))
    })
}

pub(crate) fn status(deployment: &Deployment, screen: Screen) -> anyhow::Result<()> {
    let DeployedStatus { state, golem, log, alarm } = deployment.status()?;
    screen.show(&json!({ "place": deployment.place, "state": state, "golem": golem, "alarm": alarm }), || {
        let mut lines = vec![("Place", format!("{}, {state}", deployment.place))];
        lines.extend(golem.iter().flat_map(from_afar));
        if !log.is_empty() {
            lines.push((
                "Log",
                printable_log(&log[log.len().saturating_sub(LOG_LINES_IN_STATUS)..]).trim_end().into(),
            ));
        }
        let title = golem.as_ref().map_or("A deployed Golem".into(), |golem| json_text(&golem["title"]));
        alarm.as_deref().map(remote_status::alarm).unwrap_or_default() + &heading(title) + &facts(lines)
    })
}

pub(crate) fn request(deployment: &Deployment, request: Request, screen: Screen) -> anyhow::Result<()> {
    let reply = deployment.request(request, &ConsoleUser::asking())?;
    let caution = if reply.is_stalled {
        "\nIt is not running, so nothing is sold until it does; `bardo logs` says why."
    } else {
        ""
    };
    screen.show(&reply, || format!("{}{caution}", reply.message))
}

pub(crate) fn logs(deployment: &Deployment, screen: Screen) -> anyhow::Result<()> {
    let lines = deployment.logs()?;
    let documents = Value::from_iter(lines.iter().map(|text| json!({ "text": text })));
    screen.show(&json!({ "lines": documents }), || printable_log(&lines))
}

pub(crate) fn destroy(deployment: &Deployment, assume_yes: bool, screen: Screen) -> anyhow::Result<()> {
    deployment.destroy(&ConsoleUser::shared(assume_yes))?;
    screen.show(&json!({ "place": deployment.place, "state": ProcessState::Absent }), || {
        format!("Nothing is left of {}.", deployment.place)
    })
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
                shell_path(&self.folder)
            ))
        };
        let mut deployment = Deployment::open(&self.folder)?.ok_or_else(missing)?;
        deployment.set_version(self.image, self.program.as_deref())?;
        let renewal = renewal_notice(&deployment);
        renewal.iter().for_each(screen::warn);
        if self.dry_run {
            return show_dry_run(screen, &deployment.place.plan());
        }
        deployment.upgrade(&ConsoleUser::asking())?;
        screen.show(&json!({ "place": deployment.place }), || {
            let next = renewal.map(|notice| format!("\n{notice}.")).unwrap_or_default();
            format!("It is running again in {}, with its books and its position.{next}", deployment.place)
        })
    }
}

/// What its owner must do about a grant that the new version will not buy through.
fn renewal_notice(deployment: &Deployment) -> Option<String> {
    let (_, account) = deployment.setup(&ConsoleUser::asking()).ok()?.account().ok()?;
    let command = format!("bardo grant --config {}", shell_path(&deployment.settings_path()));
    (!account.is_current()).then(|| format!("Once it is upgraded, {}", account.renewal_advice(&command)))
}
