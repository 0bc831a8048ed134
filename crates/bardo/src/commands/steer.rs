//! The commands that take one Golem: `status`, the owner's requests and `steer`.

use bardo_compute_api::CommandReply;
use bardo_console::screen::Screen;
use bardo_user::printable;
use golem_context::Severity;
use golem_core::Span;
use golem_links::GolemLocation;
use golem_runtime::{Message, Reply, Request};
use golem_setup::{send_request, steer_message, with_reminder};
use serde_json::json;

use super::deploy::manage;
use super::{hosted_status, status};
use crate::args::GolemArg;

pub(crate) fn status(golem: &GolemArg, screen: Screen) -> anyhow::Result<()> {
    match golem.locate()? {
        GolemLocation::Folder(folder) => status::run(&folder, screen),
        GolemLocation::Hosted(name) => hosted_status::show(&golem.remote.compute()?, &name, screen),
        GolemLocation::Relayed(name) => status::relayed(&golem.remote.relay()?, &name, screen),
        GolemLocation::Deployed(deployment) => manage::status(&deployment, screen),
    }
}

pub(crate) fn request(golem: &GolemArg, request: Request, screen: Screen) -> anyhow::Result<()> {
    match golem.locate()? {
        GolemLocation::Folder(folder) => show_local(&send_request(&folder, request)?, screen),
        GolemLocation::Hosted(name) => {
            show_hosted(&golem.remote.compute()?.command(&name, request.name())?, screen)
        }
        GolemLocation::Relayed(name) => {
            show_relayed(&golem.remote.relay()?.command(&name, request.name(), "")?, screen)
        }
        GolemLocation::Deployed(deployment) => manage::request(&deployment, request, screen),
    }
}

fn show_local(reply: &Reply, screen: Screen) -> anyhow::Result<()> {
    screen.show(reply, || reply.message.clone())
}

fn show_hosted(reply: &CommandReply, screen: Screen) -> anyhow::Result<()> {
    screen.show(reply, || reply.message.to_string())
}

fn show_relayed(message: &str, screen: Screen) -> anyhow::Result<()> {
    screen.show(&json!({ "message": message }), || printable(message))
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SeverityArg {
    /// A follow-up, for the next time that its model is asked
    Low,
    /// Its model is asked at the next tick
    High,
    /// Its model is asked at the next tick, and it is paused at once
    Critical,
}

#[derive(clap::Args)]
pub(crate) struct SteerArgs {
    #[command(flatten)]
    golem: GolemArg,
    /// What to tell it, in up to 500 characters
    #[arg(value_name = "MESSAGE", required = true, help_heading = None)]
    words: Vec<String>,
    /// How soon it is to be heard
    #[arg(long, default_value = "high", help_heading = None)]
    severity: SeverityArg,
    /// How long its model is to keep it in mind
    #[arg(long = "for", value_name = "TIME", default_value = "24h", help_heading = None)]
    window: Span,
}

impl SteerArgs {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let severity = match self.severity {
            SeverityArg::Low => Severity::Low,
            SeverityArg::High => Severity::High,
            SeverityArg::Critical => Severity::Critical,
        };
        let steer = steer_message(&self.words.join(" "), severity, self.window)?;
        let remote = &self.golem.remote;
        match self.golem.locate()? {
            GolemLocation::Folder(folder) => {
                show_local(&with_reminder(&folder, Message::Steer(steer).send(&folder)?)?, screen)
            }
            GolemLocation::Hosted(name) => show_hosted(&remote.compute()?.steer(&name, &steer)?, screen),
            GolemLocation::Relayed(name) => show_relayed(&remote.relay()?.steer(&name, &steer)?, screen),
            GolemLocation::Deployed(_) => Err(GolemLocation::needs_relay(&self.golem.path).into()),
        }
    }
}
