//! A running Golem's dealings with its owner: requests, edits, files and news.

use std::path::Path;
use std::time::Duration;

use golem_core::Timestamp;
use golem_defi::Strategy;
use golem_heartbeat::Event;

use crate::courier::Courier;
use crate::extension::Extensions;
use crate::files::Files;
use crate::golem::Golem;
use crate::reload::Watcher;
use crate::state::{Entry, Topic};
use crate::{Error, News, Status, StrategyFile};

pub(crate) struct Desk {
    pub(crate) golem: Golem,
    pub(crate) files: Files,
    pub(crate) extensions: Extensions,
    pub(crate) courier: Courier,
    /// The time to give entries. A replay leaves it alone, and they take that of the last bar.
    pub(crate) time: Timestamp,
    watcher: Option<Watcher>,
    /// A strategy that waits for the order in flight to settle.
    next_strategy: Option<Strategy>,
    /// What is to be told once it is committed, and whether each is an alert.
    news: Vec<(String, bool)>,
    /// The last input whose status has been told.
    told: u64,
}

impl Desk {
    pub(crate) fn new(
        folder: &Path,
        golem: Golem,
        extensions: Extensions,
        courier: Courier,
        strategy: Strategy,
        watch: Option<StrategyFile>,
    ) -> Result<Self, Error> {
        let files = Files::rewrite(
            folder,
            &golem.store,
            golem_results::Trade::columns(golem.state.engine.domain().strategy()),
            golem.state.tracker.setup().live,
        )?;
        files.write_playbook(&golem.state.engine)?;
        Ok(Self {
            files,
            courier,
            news: golem
                .state
                .alerts
                .iter()
                .filter(|(topic, _)| **topic != Topic::Edit)
                .map(|(_, text)| (text.clone(), true))
                .collect(),
            golem,
            extensions,
            told: 0,
            time: Timestamp::default(),
            watcher: watch.and_then(Watcher::new),
            next_strategy: Some(strategy),
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.time.max(self.golem.state.now)
    }

    pub(crate) fn submit(&mut self, entry: Entry) {
        self.golem.submit(self.now(), entry);
    }

    pub(crate) fn notice(&mut self, text: impl Into<String>) {
        self.news.push((text.into(), false));
    }

    /// Raises an alert, or with `None` ends it. Only a change is journalled and told. Returns whether it was one.
    pub(crate) fn alert(&mut self, topic: Topic, text: Option<String>) -> bool {
        let is_change = self.golem.state.alerts.get(&topic) != text.as_ref();
        if is_change {
            self.news.extend(text.clone().map(|text| (text, true)));
            self.submit(Entry::Alert(topic, text));
        }
        is_change
    }

    pub(crate) fn has_edit(&self) -> bool {
        self.next_strategy.is_some()
    }

    /// Sends the model request that the engine has asked for, and takes its report if that comes within this long.
    pub(crate) fn listen(&mut self, wait: Duration) -> Result<(), Error> {
        self.commit()?;
        if let Some((id, report)) = self.courier.receive(wait) {
            self.submit(Entry::Reported(id, report));
        }
        Ok(())
    }

    /// Commits, then takes a model's report and the owner's requests and edits.
    pub(crate) fn attend(&mut self) -> Result<(), Error> {
        self.listen(Duration::ZERO)?;
        self.answer_requests()?;
        match self.watcher.as_mut().and_then(Watcher::look) {
            Some(Ok(strategy)) => self.next_strategy = Some(strategy),
            Some(Err(error)) => self.refuse_edit(&error),
            None => {}
        }
        if let Some(strategy) = self.next_strategy.take_if(|_| !self.golem.state.engine.is_busy()) {
            // Events name rules by position, so they are all told before the rules change.
            self.commit()?;
            self.adopt(strategy)?;
        }
        self.commit()
    }

    pub(crate) fn answer_requests(&mut self) -> Result<(), Error> {
        self.commit()?;
        for notice in self.golem.answer_requests(self.now())? {
            self.notice(notice);
        }
        self.commit()
    }

    fn adopt(&mut self, strategy: Strategy) -> Result<(), Error> {
        if strategy.is_same_as(self.golem.state.engine.domain().strategy()) {
            if self.alert(Topic::Edit, None) {
                self.notice("the file matches the running strategy again");
            }
            return Ok(());
        }
        let warnings: String =
            strategy.warnings().iter().map(|warning| format!("\nwarning: {warning}")).collect();
        match self.golem.revise(strategy) {
            Ok(()) => {
                self.alert(Topic::Edit, None);
                self.notice(format!(
                    "the strategy or its --set flags changed; the new one runs from the next tick{warnings}"
                ));
            }
            Err(error @ Error::Strategy(_)) => self.refuse_edit(&error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn refuse_edit(&mut self, error: &Error) {
        self.alert(
            Topic::Edit,
            Some(format!("the edit was not taken, and the old strategy still runs: {error}")),
        );
    }

    /// Nothing is written or told until it is in the journal.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        let batch = self.golem.commit()?;
        self.files.append(&self.golem.store, &batch.outputs)?;
        let state = &mut self.golem.state;
        state.out.model_request.take().into_iter().for_each(|model_request| self.courier.send(model_request));
        if state
            .out
            .events
            .iter()
            .any(|(_, event)| matches!(event, Event::Playbook(_) | Event::Dreamed(_) | Event::Died(_)))
        {
            self.files.write_playbook(&state.engine)?;
        }
        for (time, event) in state.out.events.drain(..) {
            self.extensions.tell(News::Event { time, event: &event, trading: state.engine.domain() });
        }
        for (text, is_alert) in self.news.drain(..) {
            self.extensions.tell(if is_alert { News::Alert(&text) } else { News::Notice(&text) });
        }
        if self.extensions.want_status() && std::mem::replace(&mut self.told, state.seq) != state.seq {
            self.extensions.tell(News::Status(&Status::of(state, true)?));
        }
        Ok(())
    }
}
