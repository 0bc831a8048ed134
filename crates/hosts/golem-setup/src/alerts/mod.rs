//! A running Golem's own alerts: who receives them, and sending them.

mod backlog;
mod outbox;
mod progress;

use golem_alerts::{Alert, Receiver, SendError, TelegramChat};
use golem_core::Secret;
use golem_evm::{Clock, SystemClock};
use golem_runtime::{Finding, Health};
use golem_settings::resolve_variable;
pub use outbox::Outbox;

use crate::GolemSetup;
use crate::error::SetupError;

const NOBODY_HEARS: &str = "nobody would hear of a stuck exit or of the end of the line; \
     set alerts.webhook or alerts.telegram_chat in golem.toml";

fn resolve(key: &str, written: &str) -> Result<Secret, SetupError> {
    let value = resolve_variable(written.trim()).map(Secret::from);
    value.map_err(|complaint| SetupError::Input(format!("alerts.{key} {complaint}")))
}

fn wrong(key: &str) -> impl Fn(SendError) -> SetupError {
    move |error| SetupError::Input(format!("alerts.{key}: {error}"))
}

impl GolemSetup {
    /// Each receiver that the settings name, or why it cannot be used. Nothing is sent.
    pub fn receivers(&self) -> Vec<Result<Receiver, SetupError>> {
        let alerts = &self.settings.alerts;
        let from_environment = std::env::var(Receiver::WEBHOOK_VARIABLE).ok().filter(|url| !url.is_empty());
        let webhook = alerts.webhook.clone().or(from_environment.map(Secret::from));
        let webhook = webhook
            .map(|url| Receiver::webhook(&resolve("webhook", url.expose())?).map_err(wrong("webhook")));
        let wants_telegram = alerts.telegram_chat.is_some() || alerts.telegram_token.is_some();
        webhook.into_iter().chain(wants_telegram.then(|| self.telegram())).collect()
    }

    /// Warns the user if the Golem is live, and has no receiver that can be used.
    pub fn warn_if_nobody_hears(&self) {
        if self.settings.is_live() && self.receivers().iter().all(Result::is_err) {
            self.user.warn(NOBODY_HEARS);
        }
    }

    fn telegram(&self) -> Result<Receiver, SetupError> {
        let alerts = &self.settings.alerts;
        let no_chat = || SetupError::Input("alerts.telegram_token needs alerts.telegram_chat".into());
        let (chat, usual) =
            (alerts.telegram_chat.ok_or_else(no_chat)?, format!("${}", TelegramChat::TOKEN_VARIABLE));
        let token = resolve("telegram_token", alerts.telegram_token.as_ref().map_or(&usual, Secret::expose))?;
        let api =
            resolve("telegram_api", alerts.telegram_api.as_ref().map_or(TelegramChat::API, Secret::expose))?;
        TelegramChat::new(api.expose(), &token, chat).map(Receiver::Telegram).map_err(wrong("telegram_token"))
    }

    /// Sends each receiver a test.
    pub(crate) fn check_alerts(&self) -> Vec<Finding> {
        let test = Alert::new("bardo doctor", "test", SystemClock.now(), "a Golem's alerts will arrive here");
        let send = |receiver: &Receiver| {
            if let Receiver::Telegram(chat) = receiver {
                chat.check()?;
            }
            receiver.send(&test)
        };
        let check = |receiver: Result<Receiver, SetupError>| match receiver.map(|to| (to.name(), send(&to))) {
            Ok((name, Ok(()))) => Finding::new("alerts", Health::Sound, format!("{name} has taken a test")),
            Ok((name, Err(error))) => {
                Finding::new("alerts", Health::Broken, format!("{name} has not taken a test: {error}"))
            }
            Err(error) => Finding::new("alerts", Health::Broken, error),
        };
        let mut findings = Vec::from_iter(self.receivers().into_iter().map(check));
        if findings.is_empty() && self.settings.is_live() && self.settings.compute.golem.is_none() {
            findings.push(Finding::new("alerts", Health::Doubtful, NOBODY_HEARS));
        }
        findings
    }
}
