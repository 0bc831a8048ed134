//! `bardo attach`, `bardo web` and `bardo notify`: three ways to keep an eye on one Golem.

use std::path::PathBuf;

use bardo_console::screen::{self, Screen, is_interactive};
use bardo_console::stop_flag;
use golem_alerts::{Receiver, TelegramChat};
use golem_core::Secret;
use golem_surfaces::Notifier;
use golem_views::Feed;
use golem_web::Dashboard;
use serde_json::json;

use crate::args::GolemArg;
use crate::assistant::workstation;
use crate::error::BadInput;

const TELEGRAM_TOKEN: &str = TelegramChat::TOKEN_VARIABLE;

/// A Golem to show, and what to show beside it.
#[derive(clap::Args)]
pub(crate) struct ScreenArgs {
    #[command(flatten)]
    golem: GolemArg,
    /// A golem.toml, for the model that answers questions and the folder of `bardo watch`
    #[arg(long, value_name = "FILE", help_heading = None)]
    config: Option<PathBuf>,
}

impl ScreenArgs {
    fn feed(self) -> anyhow::Result<Feed> {
        let workstation = workstation(self.config)?;
        Ok(self.golem.source()?.feed(workstation)?)
    }
}

pub(crate) fn attach(subject: ScreenArgs, screen: Screen) -> anyhow::Result<()> {
    let feed = subject.feed()?.looking_around();
    if !is_interactive(screen) {
        return Err(
            BadInput("`attach` needs a terminal; `bardo status` prints how a Golem stands".into()).into()
        );
    }
    Ok(bardo_terminal::attach(feed, &*stop_flag()?)?)
}

#[derive(clap::Args)]
pub(crate) struct Web {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten)]
    subject: ScreenArgs,
}

impl Web {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (stop, port) = (stop_flag()?, self.port.unwrap_or(0));
        let dashboard = Dashboard::bind(self.subject.feed()?.looking_around(), port)
            .map_err(|error| BadInput(format!("cannot listen on port {port}: {error}")))?;
        let url = dashboard.url();
        screen.print(&json!({ "url": url }), || {
            format!("Open {url}\nWhoever has that link on this machine can steer the Golem. Ctrl-C ends it.")
        })?;
        Ok(dashboard.serve(&stop)?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Notify {
    /// Post each alert to this URL as JSON
    #[arg(long, value_name = "URL", env = Receiver::WEBHOOK_VARIABLE, hide_env_values = true)]
    webhook: Option<String>,
    /// Your chat with the bot whose token is in BARDO_TELEGRAM_TOKEN
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    telegram_chat: Option<i64>,
    /// The Bot API's server
    #[arg(long, value_name = "URL", default_value = TelegramChat::API)]
    telegram_api: String,
    #[command(flatten)]
    subject: ScreenArgs,
}

impl Notify {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        if self.webhook.is_none() && self.telegram_chat.is_none() {
            return Err(BadInput("give --webhook URL, --telegram-chat ID, or both".into()).into());
        }
        let (stop, mut notifier) =
            (stop_flag()?, Notifier::new(self.subject.feed()?, |line| screen::warn(line)));
        if let Some(url) = self.webhook {
            notifier.add(
                Receiver::webhook(&url.into()).map_err(|cause| BadInput(format!("--webhook: {cause}")))?,
            );
        }
        if let Some(chat) = self.telegram_chat {
            let token = std::env::var(TELEGRAM_TOKEN).map(Secret::from);
            let token = token.map_err(|_| BadInput(format!("set {TELEGRAM_TOKEN} to your bot's token")))?;
            let chat = TelegramChat::new(&self.telegram_api, &token, chat)
                .and_then(|chat| chat.check().map(|()| chat));
            notifier.add(Receiver::Telegram(chat.map_err(|cause| BadInput(format!("Telegram: {cause}")))?));
        }
        screen::note("sending alerts until it is stopped");
        notifier.run(&stop);
        Ok(())
    }
}
