//! A running Golem's dealings with its owner: requests, edits, files and news.

use std::path::Path;
use std::time::{Duration, Instant};

use golem_core::{Timestamp, Untrusted};
use golem_defi::{Order, Strategy};
use golem_driver::{TradingCore, TradingSession};
use golem_facts::OrderUpdate;
use golem_heartbeat::Event;
use golem_portfolio::{Candles, IntrabarPrices, OrderId};
use golem_safety::Permit;
use golem_scene::Commands;

use crate::chain_event::ChainEvent;
use crate::entry::{JournalInput, Topic};
use crate::error::Error;
use crate::extension::{Extensions, News};
use crate::files::Files;
use crate::golem::Golem;
use crate::history::HistoryWatcher;
use crate::model_runner::ModelRunner;
use crate::present::ReaderContext;
use crate::reload::{StrategyFile, Watcher};
use crate::state::State;
use crate::status::Status;

pub(crate) struct HostContext {
    pub(crate) golem: Golem,
    pub(crate) files: Files,
    pub(crate) extensions: Extensions,
    pub(crate) models: ModelRunner,
    /// The time to give inputs. A replay leaves it alone, and they take that of the last bar.
    pub(crate) time: Timestamp,
    /// Whether a limit had halted it at the last commit.
    pub(crate) was_halted: Option<bool>,
    pub(crate) history: Option<HistoryWatcher>,
    /// What its owner calls it in a command: its folder, or its hosted name.
    pub(crate) name: String,
    watcher: Option<Watcher>,
    /// Why the strategy's file is not what runs, if it was refused.
    refusal: Option<String>,
    /// A strategy that waits for the open orders to end.
    next_strategy: Option<Strategy>,
    /// What is to be told once it is committed, and whether each is an alert.
    news: Vec<(String, bool)>,
    /// The last input whose status has been told.
    told: u64,
    /// The time of the last look at the chain that was published for its own sake, and when that was done.
    published_look: (Option<Timestamp>, Instant),
}

impl HostContext {
    pub(crate) fn new(
        folder: &Path,
        golem: Golem,
        extensions: Extensions,
        models: ModelRunner,
        strategy: Strategy,
        watch: Option<StrategyFile>,
    ) -> Result<Self, Error> {
        let files = Files::rewrite(folder, &golem.store, golem.state.tracker().outline())?;
        files.write_playbook(golem.state.engine())?;
        Ok(Self {
            files,
            models,
            news: golem
                .state
                .alerts
                .iter()
                .filter(|(topic, _)| ![Topic::Edit, Topic::Settings, Topic::History].contains(topic))
                .map(|(_, text)| (text.clone(), true))
                .collect(),
            golem,
            extensions,
            name: std::path::absolute(folder).unwrap_or_else(|_| folder.into()).display().to_string(),
            told: 0,
            published_look: (None, Instant::now()),
            time: Timestamp::default(),
            was_halted: None,
            history: None,
            refusal: None,
            watcher: watch.and_then(Watcher::new),
            next_strategy: Some(strategy),
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.time.max(self.golem.state.now())
    }

    pub(crate) fn submit(&mut self, input: JournalInput) {
        self.golem.submit(self.now(), input);
    }

    pub(crate) fn submit_chain(&mut self, event: ChainEvent) {
        self.submit(JournalInput::Chain(Box::new(event)));
    }

    pub(crate) fn state(&self) -> &State {
        &self.golem.state
    }

    /// The command that does this to the Golem, as it is to be typed from any folder.
    pub(crate) fn command(&self, verb: &str) -> String {
        format!("bardo {verb} {}", shlex::try_quote(&self.name).unwrap_or_default())
    }

    pub(crate) fn notice(&mut self, text: impl Into<String>) {
        self.news.push((text.into(), false));
    }

    /// Raises an alert, or with `None` ends it. Only a change is journalled and told. Returns whether it was one.
    pub(crate) fn alert(&mut self, topic: Topic, text: Option<String>) -> bool {
        let is_change = self.golem.state.alerts.get(&topic) != text.as_ref();
        if is_change {
            self.news.extend(text.clone().map(|text| (text, true)));
            self.submit(JournalInput::Alert(topic, text));
        }
        is_change
    }

    /// Says what this start did not take. It is said again if the last start said the same.
    pub(crate) fn report_refusals(&mut self, edit: Option<String>, settings: Option<String>) {
        self.refusal = edit;
        for (topic, text) in [(Topic::Edit, self.edit_alert()), (Topic::Settings, settings)] {
            if !self.alert(topic, text.clone()) {
                self.news.extend(text.map(|text| (text, true)));
            }
        }
    }

    pub(crate) fn has_edit(&self) -> bool {
        self.next_strategy.is_some()
    }

    /// Sends the model request that the engine has asked for, and takes its report if that comes within this long.
    pub(crate) fn listen(&mut self, wait: Duration) -> Result<(), Error> {
        self.commit()?;
        if let Some((id, report)) = self.models.receive(wait) {
            self.submit(JournalInput::Reported(id, report));
        }
        Ok(())
    }

    /// Commits, then takes a model's report and the owner's requests and edits.
    pub(crate) fn attend(&mut self) -> Result<(), Error> {
        self.listen(Duration::ZERO)?;
        self.answer_requests()?;
        match self.watcher.as_mut().and_then(Watcher::look) {
            Some(Ok(strategy)) => (self.next_strategy, self.refusal) = (Some(strategy), None),
            Some(Err(error)) => self.refuse_edit(&error),
            None => {}
        }
        if let Some(strategy) = self.next_strategy.take_if(|_| !self.golem.state.engine().is_busy()) {
            // Events name rules by position, so they are all told before the rules change.
            self.commit()?;
            self.adopt(strategy)?;
        }
        self.attend_to_history(false)?;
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
        if strategy.is_same_as(self.golem.state.trading().strategy()) {
            if self.alert(Topic::Edit, self.edit_alert()) {
                self.notice("the file matches the running strategy again");
            }
            return Ok(());
        }
        let warnings: String =
            strategy.warnings().iter().map(|warning| format!("\nwarning: {warning}")).collect();
        let flags = match Vec::from_iter(strategy.overrides().iter().map(ToString::to_string)).join(", ") {
            flags if flags.is_empty() => flags,
            flags => format!(", with {flags} from --set in place of what the file says"),
        };
        match self.golem.revise(strategy) {
            Ok(()) => {
                self.alert(Topic::Edit, self.edit_alert());
                self.notice(format!(
                    "the strategy or its --set flags changed; the new one runs from the next tick{flags}{warnings}"
                ));
                self.attend_to_history(true)?;
            }
            Err(error @ Error::Strategy(_)) => self.refuse_edit(&error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn refuse_edit(&mut self, error: &Error) {
        self.refusal = Some(error.to_string());
        self.alert(Topic::Edit, self.edit_alert());
    }

    fn edit_alert(&self) -> Option<String> {
        Some(format!("the edit was not taken, and the old strategy still runs: {}", self.refusal.as_ref()?))
    }

    /// A look between ticks is no input, so readers would not see its prices otherwise.
    fn publish_look(&mut self) {
        let (Golem { state, batch, .. }, (published, when)) = (&mut self.golem, self.published_look);
        let looked_at = state.latest.as_ref().map(|look| look.time);
        if looked_at != published && when.elapsed() >= Duration::from_secs(1) {
            (self.published_look, self.told) = ((looked_at, Instant::now()), 0);
            if batch.is_empty() {
                state.publish(batch);
            }
        }
    }

    /// Nothing is written or told until it is in the journal.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        self.publish_look();
        if !self.golem.batch.rows.is_empty() {
            self.announce_halt();
        }
        let facts = self.golem.commit()?;
        let state = &mut self.golem.state;
        self.files.append(&self.golem.store, state.tracker().outline(), &facts)?;
        if let Some(request) = state.core.outbox.model_request.take() {
            self.models.send(request);
        }
        let events = std::mem::take(&mut state.core.outbox.events);
        if events
            .iter()
            .any(|(_, event)| matches!(event, Event::Playbook(_) | Event::Dreamed(_) | Event::Died(_)))
        {
            self.files.write_playbook(state.engine())?;
        }
        for (time, event) in &events {
            self.extensions.tell(News::Event { time: *time, event, trading: state.trading() });
        }
        for (time, fact) in &facts {
            self.extensions.tell(News::Fact { time: *time, fact });
        }
        for (text, is_alert) in self.news.drain(..) {
            self.extensions.tell(if is_alert { News::Alert(&text) } else { News::Notice(&text) });
        }
        if self.extensions.want_status() && std::mem::replace(&mut self.told, state.seq) != state.seq {
            let golem = Untrusted::new(&shlex::try_quote(&self.name).unwrap_or_default());
            let reader = ReaderContext::named(Commands { golem, ..Commands::default() });
            let status = Status::of(state.tracker(), state.published(), state.now(), true, &reader)?;
            self.extensions.tell(News::Status(&status));
        }
        Ok(())
    }
}

impl TradingSession for HostContext {
    type Error = Error;

    fn core(&self) -> &TradingCore {
        &self.golem.state.core
    }

    fn take_permit(&mut self) -> Option<(OrderId, Permit<Order>)> {
        self.golem.state.core.take_permit()
    }

    fn observe(&mut self, time: Timestamp, candles: Candles) -> Result<(), Error> {
        self.prepare_windows(time, &candles)?;
        self.golem.submit(time, JournalInput::Market(candles));
        Ok(())
    }

    fn observe_intrabar(&mut self, time: Timestamp, prices: IntrabarPrices) {
        self.golem.submit(time, JournalInput::Intrabar(prices));
    }

    fn update_order(&mut self, time: Timestamp, update: OrderUpdate) {
        self.golem.submit(time, JournalInput::Order(update));
    }
}
