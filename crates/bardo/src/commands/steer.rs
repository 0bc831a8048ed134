//! The commands that take a Golem's folder: the owner's requests, `replay` and `export`.

use std::io::Write;
use std::path::PathBuf;

use golem_context::{Severity, Steer};
use golem_core::format::count;
use golem_core::{Span, Untrusted};
use golem_runtime::{Audit, Message, Reply, Request, Status, write_ledger};
use serde_json::json;

use super::deploy::Deployment;
use super::hosted;
use crate::inputs::BadInput;
use crate::relay;
use crate::remote::{self, RemoteArgs};
use crate::screen::{Screen, typed};

#[derive(clap::Args)]
pub(crate) struct Folder {
    /// The Golem's folder
    #[arg(value_name = "DIR")]
    pub(crate) path: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The Golem's folder, or its name on Compute or Styx
    #[arg(value_name = "GOLEM")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    pub(crate) remote: RemoteArgs,
}

impl Target {
    /// A folder that holds a Golem comes first.
    pub(crate) fn hosted(&self) -> Option<String> {
        remote::name(self.path.to_str()?.trim_end_matches('/')).ok().filter(|_| !Status::exists(&self.path))
    }

    pub(crate) fn relayed(&self) -> Option<String> {
        relay::name(self.path.to_str()?.trim_end_matches('/')).ok().filter(|_| !Status::exists(&self.path))
    }

    fn order(&self, name: &str, (verb, words): (&str, &str), screen: Screen) -> anyhow::Result<()> {
        let message = self.remote.relay()?.order(name, verb, words)?;
        screen.show(&json!({ "message": message }), || remote::said_at_length(&message))
    }

    pub(crate) fn check_is_no_slip(&self) -> anyhow::Result<()> {
        let help = match self.path.join("golem") {
            _ if Status::exists(&self.path) => return Ok(()),
            _ if Deployment::open(&self.path)?.is_some() => {
                "it is deployed elsewhere; `bardo styx join` lets you reach it by its name on Styx".into()
            }
            inner if Status::exists(&inner) => format!("did you mean {}?", typed(&inner)),
            _ if self.path.to_string_lossy().starts_with("golem-") => {
                "`bardo list` shows your hosted ones".into()
            }
            _ => return Ok(()),
        };
        Err(BadInput(format!("there is no Golem in {}; {help}", typed(&self.path))).into())
    }

    pub(crate) fn status(self, screen: Screen) -> anyhow::Result<()> {
        match self.hosted() {
            Some(name) => hosted::status(&self.remote.connect()?, &name, screen),
            None if let Some(deployment) = Deployment::open(&self.path)? => deployment.status(screen),
            None if let Some(name) = self.relayed() => {
                super::status::relayed(&self.remote.relay()?, &name, screen)
            }
            None => self.check_is_no_slip().and_then(|()| super::status::run(&self.path, screen)),
        }
    }

    pub(crate) fn request(self, request: Request, screen: Screen) -> anyhow::Result<()> {
        if let Some(name) = self.hosted() {
            return hosted::command(&self.remote.connect()?, &name, request.name(), screen);
        } else if let Some(name) = self.relayed() {
            return self.order(&name, (request.name(), ""), screen);
        } else if let Some(deployment) = Deployment::open(&self.path)? {
            return deployment.request(request.name(), screen);
        }
        self.check_is_no_slip()?;
        self.show(request.send(&self.path)?, screen)
    }

    fn show(&self, reply: Reply, screen: Screen) -> anyhow::Result<()> {
        let idle = !reply.running && Status::read(&self.path)?.golem.is_some();
        screen.show(&reply, || {
            reply.message.clone()
                + if idle {
                    "\nIt is not running: give your `bardo run` command again to carry on."
                } else {
                    ""
                }
        })
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Urgency {
    /// A follow-up, for the next time that its model is asked
    Low,
    /// Its model is asked at the next tick
    High,
    /// The same, and it is paused at once
    Critical,
}

#[derive(clap::Args)]
pub(crate) struct Words {
    #[command(flatten)]
    target: Target,
    /// What to tell it, in up to 500 characters
    #[arg(value_name = "MESSAGE", required = true, help_heading = None)]
    words: Vec<String>,
    /// How soon it is to be heard
    #[arg(long, default_value = "high", help_heading = None)]
    severity: Urgency,
    /// How long its model is to keep it in mind
    #[arg(long = "for", value_name = "TIME", default_value = "24h", help_heading = None)]
    window: Span,
}

pub(crate) fn message(text: &str, severity: Severity, window: Span) -> Result<Message, BadInput> {
    steer(text, severity, window).map(Message::Steer)
}

pub(crate) fn steer(text: &str, severity: Severity, window: Span) -> Result<Steer, BadInput> {
    match text.trim().chars().count() {
        1..=Steer::MAX_TEXT => Ok(Steer { text: Untrusted::new(text.trim()), severity, window }),
        length => {
            Err(BadInput(format!("a message has 1 to {} characters, and this has {length}", Steer::MAX_TEXT)))
        }
    }
}

impl Words {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let severity = [Severity::Low, Severity::High, Severity::Critical][self.severity as usize];
        let steer = steer(&self.words.join(" "), severity, self.window)?;
        if let Some(name) = self.target.hosted() {
            let reply = hosted::send_steer(&self.target.remote.connect()?, &name, &steer)?;
            return screen.show(&reply, || remote::said(&reply["message"]));
        } else if let Some(name) = self.target.relayed() {
            return self.target.order(&name, ("steer", &serde_json::to_string(&steer)?), screen);
        }
        self.target.check_is_no_slip()?;
        let reply = Message::Steer(steer).send(&self.target.path)?;
        self.target.show(reply, screen)
    }
}

impl Folder {
    pub(crate) fn check_is_here(&self) -> anyhow::Result<()> {
        let (name, is_hosted) = (
            typed(&self.path),
            self.path.file_name().is_some_and(|name| remote::name(&name.to_string_lossy()).is_ok()),
        );
        let fetch = match Deployment::open(&self.path)? {
            Some(_) => format!("backup {name} --out FILE"),
            None if is_hosted && !Status::exists(&self.path) => format!("testament {name} --snapshot FILE"),
            None => return Ok(()),
        };
        Err(BadInput(format!("{name} runs elsewhere; `bardo {fetch}` fetches its records, and `bardo restore` makes a folder of them")).into())
    }

    pub(crate) fn replay(self, screen: Screen) -> anyhow::Result<()> {
        self.check_is_here()?;
        let audit = Audit::run(&self.path)?;
        screen.show(&audit, || {
            let (inputs, fills) = (count(audit.inputs, "input"), count(audit.summary.trades, "fill"));
            format!("Replayed {inputs} from the first. Every order came out as recorded, and so did the {fills}.\nDecision hash {}", audit.summary.decision_hash)
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    folder: Folder,
    /// The CSV file to write
    #[arg(long, value_name = "FILE", default_value = "ledger.csv")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Export {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        self.folder.check_is_here()?;
        let mut ledger = Vec::new();
        let rows = write_ledger(&self.folder.path, &mut ledger)?;
        super::write_new(&self.out, self.force, |file| file.write_all(&ledger))?;
        screen.show(&json!({ "path": self.out.to_string_lossy(), "rows": rows }), || {
            format!("Wrote {} to {}.", count(rows, "row"), typed(&self.out))
        })
    }
}
