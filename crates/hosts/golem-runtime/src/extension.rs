//! Optional parts of a host. They watch, and cannot change a decision.

use golem_core::Timestamp;
use golem_defi::Trading;
use golem_facts::Fact;
use golem_heartbeat::Event;

use crate::error::Error;
use crate::shutdown_phase::ShutdownPhase;
use crate::status::Status;

/// Why an extension could not do its work.
pub type ExtensionError = Box<dyn std::error::Error + Send + Sync>;

/// Something that a host tells its extensions.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    /// An event of the engine, once it is in the journal. After a crash it is not told again.
    Event {
        /// When it happened.
        time: Timestamp,
        /// What happened.
        event: &'a Event<Trading>,
        /// The domain, with the strategy that was running.
        trading: &'a Trading,
    },
    /// A fact, once it is in the journal. After a crash it is not told again.
    Fact {
        /// The time of the input that caused it.
        time: Timestamp,
        /// What happened.
        fact: &'a Fact,
    },
    /// Something that the owner should know: a reload, a command, a failure.
    Notice(&'a str),
    /// Something is wrong, and stays in the Golem's status until it is mended.
    Alert(&'a str),
    /// How the Golem stands, at the start and after each change. Only for one that [`Extension::wants_status`].
    Status(&'a Status),
    /// The host has entered a phase of its shutdown.
    Shutdown(ShutdownPhase),
}

/// A part that is told what a host does. One that fails is dropped, with those that come after it, and the
/// Golem trades on.
pub trait Extension {
    /// Its name, which no other has.
    fn name(&self) -> &str;

    /// The extensions that must hear each piece of news before this one.
    fn after(&self) -> &[&str] {
        &[]
    }

    /// Whether it is to hear [`News::Status`], which slows a fast replay.
    fn wants_status(&self) -> bool {
        false
    }

    /// Takes a piece of news. It must not block: the heartbeat waits for it.
    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError>;
}

/// Extensions in an order that honours what each comes after.
pub(crate) struct Extensions(Vec<Box<dyn Extension>>);

impl Extensions {
    pub(crate) fn new(mut waiting: Vec<Box<dyn Extension>>) -> Result<Self, Error> {
        let names: Vec<&str> = waiting.iter().map(|extension| extension.name()).collect();
        for (at, extension) in waiting.iter().enumerate() {
            if names[..at].contains(&names[at]) {
                return Err(Error::Input(format!("two extensions are named `{}`", names[at])));
            }
            if let Some(missing) = extension.after().iter().find(|name| !names.contains(name)) {
                return Err(Error::Input(format!(
                    "the extension `{}` needs `{missing}`, which is not there",
                    names[at]
                )));
            }
        }
        let mut ordered = Self(Vec::new());
        while let Some(ready) = waiting.iter().position(|extension| ordered.satisfy(extension.as_ref())) {
            ordered.0.push(waiting.remove(ready));
        }
        let stuck: Vec<&str> = waiting.iter().map(|extension| extension.name()).collect();
        if stuck.is_empty() {
            Ok(ordered)
        } else {
            Err(Error::Input(format!("these extensions wait on each other: {}", stuck.join(", "))))
        }
    }

    fn satisfy(&self, extension: &dyn Extension) -> bool {
        extension.after().iter().all(|name| self.0.iter().any(|earlier| earlier.name() == *name))
    }

    pub(crate) fn want_status(&self) -> bool {
        self.0.iter().any(|extension| extension.wants_status())
    }

    pub(crate) fn tell(&mut self, news: News<'_>) {
        let mut dropped: Vec<(String, String)> = Vec::new();
        self.0.retain_mut(|extension| {
            let lost = dropped.iter().find(|(name, _)| extension.after().contains(&name.as_str()));
            let result = match lost {
                Some((name, _)) => Err(format!("it needs `{name}`")),
                None if matches!(news, News::Status(_)) && !extension.wants_status() => Ok(()),
                None => extension.hear(news).map_err(|error| error.to_string()),
            };
            result.map_err(|cause| dropped.push((extension.name().into(), cause))).is_ok()
        });
        for (name, cause) in dropped {
            self.tell(News::Notice(&format!("the extension `{name}` has stopped: {cause}")));
        }
    }
}
