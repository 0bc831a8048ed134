//! What an owner can ask of a Golem from another process, whether or not it is running.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use golem_context::{Severity, Steer};
use golem_core::Timestamp;
use golem_core::format::counted;
use golem_evm::{Clock, SystemClock};
use golem_grimoire::Archive;
use golem_heartbeat::{Command, Event};
use golem_store::{Store, StoreError};
use serde::{Deserialize, Serialize};

use crate::entry::JournalInput;
use crate::error::Error;
use crate::files;
use crate::golem::Golem;
use crate::post::Post;

/// How long to wait for a running host to answer.
const PATIENCE: Duration = Duration::from_secs(15);
/// An answer that starts with this is a refusal.
const REFUSED: char = '!';

/// An owner's request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Take no new risk. Exits still work, and hosting is still paid.
    Pause,
    /// End a pause.
    Resume,
    /// Die at once, and send nothing.
    Kill,
    /// Close the position, then die.
    Dissolve,
    /// Start a successor to a dead Golem.
    Succeed,
    /// Settle as `life.on_death` says, and die with no heir: its hosting is ending.
    Expire,
    /// The same, because its machine is being destroyed before its time.
    Destroy,
}

/// A request that carries something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// The owner's words.
    Steer(Steer),
    /// Another Golem's memories.
    Import(Box<Archive>),
    /// What has come from Styx.
    Post(Box<Post>),
}

impl Message {
    /// Has it taken in and journalled: by the running host, or else by this process.
    pub fn send(&self, folder: &Path) -> Result<Reply, Error> {
        deliver(folder, &serde_json::to_string(self).expect("it is JSON"))
    }
}

/// What came of a request that was carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reply {
    /// The Golem's answer.
    pub message: String,
    /// Whether a host was running it.
    pub running: bool,
}

impl Request {
    const WORDS: [(Self, &str); 7] = [
        (Self::Pause, "pause"),
        (Self::Resume, "resume"),
        (Self::Kill, "kill"),
        (Self::Dissolve, "dissolve"),
        (Self::Succeed, "succeed"),
        (Self::Expire, "expire"),
        (Self::Destroy, "destroy"),
    ];

    /// The request with this name, such as `pause`.
    pub fn named(word: &str) -> Option<Self> {
        Self::WORDS.into_iter().find(|&(_, known)| known == word).map(|(request, _)| request)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        Self::WORDS.into_iter().find(|&(request, _)| request == self).expect("each has a word").1
    }

    /// Has the request carried out and journalled: by the running host, or else by this process.
    pub fn send(self, folder: &Path) -> Result<Reply, Error> {
        deliver(folder, self.name())
    }
}

fn deliver(folder: &Path, request: &str) -> Result<Reply, Error> {
    let store = Store::open_to_write(folder)?;
    let (id, sent, mut running) = (store.ask(request)?, Instant::now(), true);
    loop {
        if let Some(answer) = store.take_answer(id)? {
            return match answer.strip_prefix(REFUSED) {
                Some(reason) => Err(Error::Input(reason.into())),
                None => Ok(Reply { message: answer, running }),
            };
        }
        if sent.elapsed() > PATIENCE {
            return Err(Error::Failed(format!(
                "the Golem has not answered in {} seconds; the request waits for it",
                PATIENCE.as_secs()
            )));
        }
        match Golem::open(folder) {
            Ok(mut golem) => {
                // On a chain, time has passed since the Golem last ran.
                let now = golem.state.chain.as_ref().map_or(golem.state.now(), |_| SystemClock.now());
                golem.answer_requests(now)?;
                running &= golem.batch.answers.is_empty();
                golem.commit()?.iter().try_for_each(|(_, fact)| files::write_testament(folder, fact))?;
            }
            Err(Error::Store(StoreError::Locked(_))) => sleep(Duration::from_millis(10)),
            Err(error) => return Err(error),
        }
    }
}

impl Golem {
    /// Carries out each waiting request, and returns what was done. The answers are committed with the batch, which
    /// must happen before this is called again.
    pub(crate) fn answer_requests(&mut self, now: Timestamp) -> Result<Vec<String>, Error> {
        let mut notices = Vec::new();
        for (id, text) in self.store.requests()? {
            let answer = match (Request::named(&text), serde_json::from_str(&text)) {
                (Some(request), _) => self.obey(request, now).map(String::from),
                (_, Ok(message)) => self.take(message, now),
                _ => Err("this Golem's host does not know that request"),
            };
            self.batch
                .answers
                .push((id, answer.clone().unwrap_or_else(|reason| format!("{REFUSED}{reason}"))));
            notices.extend(answer.into_iter().filter(|notice| !notice.is_empty()));
        }
        Ok(notices)
    }

    fn take(&mut self, message: Message, now: Timestamp) -> Result<String, &'static str> {
        let state = &self.state;
        let remembers =
            !state.tracker().outline().setup.rules_only && state.trading().strategy().settings().mind.memory;
        match message {
            Message::Steer(_) if !state.is_alive() => {
                Err("the Golem is dead; `bardo succeed` starts its successor")
            }
            Message::Steer(steer) => {
                let paused =
                    if steer.severity == Severity::Critical { "Paused, until `bardo resume`. " } else { "" };
                let heard = match (state.engine().has_adviser(), steer.severity) {
                    (false, _) => {
                        "It has no model to read that, so the words change nothing. To change what it does, edit its strategy."
                    }
                    (true, Severity::Low) => "Its model will see that when it is next asked.",
                    (true, _) => {
                        "Its model will be asked at the next tick, and `bardo status` will show the answer."
                    }
                };
                self.submit(now, JournalInput::Steer(steer));
                Ok(format!("{paused}{heard}"))
            }
            Message::Post(post) => {
                self.submit(now, JournalInput::Post(post));
                Ok(String::new())
            }
            Message::Import(_) if !remembers => Err("this Golem has no memory to import into"),
            Message::Import(archive) => {
                self.submit(now, JournalInput::Import(archive));
                let Some((_, Event::Imported(report))) = self.state.core.outbox.events.last() else {
                    unreachable!("an import is always reported")
                };
                let left: Vec<String> =
                    report.rejected.iter().map(|(why, count)| format!("{count} {why}")).collect();
                let left = if left.is_empty() {
                    String::new()
                } else {
                    format!(", and left out {}", left.join(", "))
                };
                let taken = counted(report.admitted as u64, "entry", "entries");
                let then = match self.state.is_alive() {
                    true => "No lesson among them is acted on until its own record bears it out",
                    false => "It is dead, so they are kept for the successor that `bardo succeed` starts",
                };
                Ok(format!("Took in {taken}{left}. {then}."))
            }
        }
    }

    fn obey(&mut self, request: Request, now: Timestamp) -> Result<&'static str, &'static str> {
        let input = match (request, self.state.is_alive()) {
            (Request::Succeed, true) => {
                return Err("the Golem is alive, and only a dead one can have a successor");
            }
            (Request::Succeed, false) => JournalInput::Begin,
            (_, false) => return Err("the Golem is dead; `bardo succeed` starts its successor"),
            (Request::Pause, _) => JournalInput::Command(Command::Pause),
            (Request::Resume, _) => JournalInput::Command(Command::Resume),
            // An owner's dissolution sells, which `on_death` may not.
            (Request::Expire | Request::Destroy, _) if self.state.engine().is_dying() => {
                return Ok("It is dying already.");
            }
            (Request::Expire, _) => JournalInput::Command(Command::Expire),
            (Request::Destroy, _) => JournalInput::Command(Command::Destroy),
            (Request::Kill, _) => JournalInput::Command(Command::Kill),
            (Request::Dissolve, _) => JournalInput::Command(Command::Dissolve),
        };
        self.submit(now, input);
        let buying = self.state.open_orders().iter().any(|open| !open.order.is_exit);
        let has_refuge = self
            .state
            .portfolio()
            .holdings()
            .iter()
            .any(|holding| holding.instrument.is_refuge && holding.balance.is_positive());
        let state = self.state.engine().cortical_state();
        Ok(match request {
            Request::Pause if buying => {
                "Paused. A purchase already in flight may still fill. Its stops still work."
            }
            Request::Pause => "Paused. It buys nothing; its stops still work, and hosting is still paid.",
            Request::Resume => "Resumed.",
            Request::Expire | Request::Destroy => "Its hosting is ending, so it settles and dies.",
            Request::Kill if self.state.engine().is_busy() => {
                "Killed. An order was already in flight, and is booked if it fills."
            }
            Request::Kill => "Killed. Nothing was sent, so any position is still held.",
            Request::Dissolve if state.is_some() && self.state.chain.is_some() => {
                "Dissolving. It sells what it holds, and then dies."
            }
            Request::Dissolve if state.is_some() => {
                "Dissolving. It sells what it holds on its next tick, and then dies."
            }
            Request::Dissolve if has_refuge => "Dissolved. What it moved to its refuge stays there.",
            Request::Dissolve => "Dissolved. It held no position.",
            Request::Succeed if state.is_some_and(|heir| heir.paused) => {
                "A successor is born. It is paused, as its parent was."
            }
            Request::Succeed => "A successor is born, with its parent's books, calibration and lessons.",
        })
    }
}
