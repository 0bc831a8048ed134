//! `bardo ask`

use std::path::PathBuf;

use bardo_ask::{FleetRecord, FleetRecords, OwnerAnswer, SentMessage, ask, check_question};
use bardo_console::screen::{self, Screen, facts, fitted, heading};
use bardo_console::{ConsoleUser, SetArgs};
use bardo_styx_api::SharedSkill;
use console::style;
use serde_json::json;

use crate::args::{RemoteArgs, load_models};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A question. One that starts with @NAME or @all is sent to that Golem as a steer.
    #[arg(value_name = "QUESTION", required = true)]
    words: Vec<String>,
    /// Ask only of this Golem's folder; repeat for more [default: all that you have run here]
    #[arg(long, value_name = "DIR")]
    golem: Vec<PathBuf>,
    /// A golem.toml that names a model. With none, you are shown the records that match.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Send the messages that a model drafts without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    set: SetArgs,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let mut setup = load_models(self.config.as_deref(), &self.set.overrides)?;
        setup.user = ConsoleUser::shared(self.yes);
        let question = self.words.join(" ");
        check_question(&question)?;
        let mut fleet = FleetRecords::open(&setup, &self.golem, &self.clade_skills())?;
        let (answer, records, sent) = match ask(&setup, &mut fleet, &question)? {
            OwnerAnswer::Forwarded(sent) => return screen.show(&json!({ "sent": sent }), || replies(&sent)),
            OwnerAnswer::Searched { answer, records, sent } => (answer, records, sent),
        };
        screen.show(
            &json!({ "answer": answer, "golems": fleet.golems, "records": records, "sent": sent }),
            || {
                let opening = match &answer {
                    Some(answer) => fitted(&format!("{answer}\n")),
                    None => {
                        heading("Your Golems")
                            + &facts(fleet.golems.iter().map(|golem| (&golem.name, golem.describe())))
                    }
                };
                let evidence = match (records.is_empty(), &answer) {
                    (false, _) => heading("From their records") + &facts(records.iter().map(record_line)),
                    (true, Some(_)) => "The model cited no record, so check what it says.\n".into(),
                    (true, None) => "None of their records has those words.\n".into(),
                };
                format!("{opening}\n{evidence}\n{}", replies(&sent))
            },
        )
    }

    fn clade_skills(&self) -> Vec<SharedSkill> {
        if self.remote.styx.is_none() || !self.golem.is_empty() {
            return Vec::new();
        }
        self.remote.relay_or(None, false).and_then(|relay| Ok(relay.skills()?.skills)).unwrap_or_else(
            |error| {
                screen::warn(format_args!("your clade's skills are left out: {error:#}"));
                Vec::new()
            },
        )
    }
}

fn record_line(record: &FleetRecord) -> (&String, String) {
    let about = style(format!("{}, {} UTC", record.source, record.time.minute())).dim();
    (&record.golem, format!("{}\n{about}", record.text))
}

fn replies(sent: &[SentMessage]) -> String {
    facts(sent.iter().map(|sent| (&sent.golem, sent.reply.clone())))
}
