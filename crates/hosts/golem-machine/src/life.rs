//! The thread that runs the Golem, from its keys to its last snapshot.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bardo_compute_api::CustodyMode;
use golem_coordination::Layer;
use golem_heartbeat::Event;
use golem_runtime::{
    Chain, Custody, Ending, Error, Extension, ExtensionError, Host, Log, News, Plan, Status, StrategyFile,
};

use crate::machine::{GOLEM, GRANT, Machine, MachineState, STRATEGY};
use crate::{Assignment, MachineStage, OwnServices, alerts, history, keys, overrides, services, snapshot};

const RETRY: Duration = Duration::from_secs(2);
/// How long a start waits to be told its owner's model and receivers, and an end for those to take its alerts. No stop
/// works meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);
/// How often a last run, and a last snapshot, are tried before the machine gives them up.
const LAST_TRIES: usize = 3;

/// Copies the status of a Golem with so many markets into the machine's report.
struct StatusReporter(Arc<Machine>, usize);

impl Extension for StatusReporter {
    fn name(&self) -> &str {
        "pulse"
    }

    fn wants_status(&self) -> bool {
        true
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        let machine = &self.0;
        match news {
            News::Event { event: Event::Died(_), .. } => {
                machine.announce(|state| state.wants_snapshot = true)
            }
            News::Status(status) if status.summary.bars > 0 => {
                let (summary, stage) = (
                    &status.summary,
                    if status.golem.is_some() { MachineStage::Running } else { MachineStage::Dead },
                );
                let mut state = machine.state();
                (state.report.ticks, state.report.status) =
                    (summary.bars as u64, serde_json::to_value(status)?);
                (state.profit, state.has_news) =
                    ((summary.final_equity - summary.capital - summary.deposits).units(), true);
                (state.has_position, state.fills) =
                    (status.position.is_some() || status.order_in_flight, summary.trades);
                state.markets_warming_up =
                    status.outlook.warm_up.filter(|_| status.golem.is_some()).map(|_| self.1);
                if state.report.stage != stage {
                    drop(state);
                    machine.enter(stage)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub(crate) fn live(machine: &Arc<Machine>) {
    let mut last_tries = 0..LAST_TRIES;
    while !machine.stop.load(Relaxed) {
        let own = own_services(machine);
        let saved = machine.state().saved.clone();
        let (is_closed, has_passphrase) = (saved.lease.is_closed(), machine.state().passphrase.is_some());
        let outcome = match &saved.golem {
            Some(golem) if !is_closed || Status::exists(&machine.path(GOLEM)) => host(machine, golem, &own),
            _ => Ok(None),
        };
        if let Err(error) = &outcome {
            let trouble = Some(error.to_string());
            if machine.state().report.trouble != trouble {
                alerts::tell(machine, "stopped", &format!("it cannot run: {error}"));
            }
            machine.announce(|state| {
                (state.report.stage, state.report.trouble, state.report.is_hopeless) =
                    (MachineStage::Waiting, trouble, error.is_bad_input())
            });
        }
        let is_locked_out =
            saved.golem.as_ref().is_some_and(|golem| golem.custody == Some(CustodyMode::LocalKey))
                && !has_passphrase;
        if is_closed
            && !is_locked_out
            && !machine.stop.load(Relaxed)
            && (outcome.is_ok() || last_tries.next().is_none())
        {
            return finish(machine, &saved.golem.unwrap_or_default());
        }
        // After an error it tries again by itself. Otherwise it waits for a new assignment.
        let mut waits = 0..if outcome.is_err() { 1 } else { u64::MAX };
        let is_new = |state: &MachineState| {
            let now = &state.saved;
            (now.golem != saved.golem
                || now.lease != saved.lease
                || now.answers != saved.answers
                || state.own_services.as_ref().is_some_and(|now| *now != own)
                || state.passphrase.is_some() != has_passphrase)
                .then_some(())
        };
        while waits.next().is_some()
            && !machine.stop.load(Relaxed)
            && machine.wait_for(RETRY, is_new).is_none()
        {}
    }
}

/// Its owner's model and receivers for the next run, which any later change to them stops.
fn own_services(machine: &Machine) -> OwnServices {
    machine.wait_for(PATIENCE, |state| {
        let has_any = state.saved.golem.as_ref().is_some_and(|golem| golem.has_own_services);
        (state.own_services.is_some() || !has_any).then_some(())
    });
    let state = machine.state();
    // If its time is up, the machine's own loop sets this again.
    machine.stop_host.store(machine.stop.load(Relaxed), Relaxed);
    state.own_services.clone().unwrap_or_default()
}

/// Runs the Golem until it dies or is stopped. `None` if it cannot start yet.
fn host(machine: &Arc<Machine>, golem: &Assignment, own: &OwnServices) -> Result<Option<Ending>, Error> {
    let signer = golem.custody.map(|_| keys::signer(machine, golem)).transpose()?;
    if golem.strategy.is_none() || signer.as_ref().is_some_and(Option::is_none) {
        return Ok(None);
    }
    let ((rpc, venue), folder) = (golem.connect()?, machine.path(GOLEM));
    let (mut chain, is_new) = (Chain::new(rpc.clone(), venue), !Status::exists(&folder));
    (chain.tick, chain.confirmations) = (golem.tick, golem.chain.confirmations);
    let speaker = services::speaker(machine, golem, signer.as_ref().and_then(Option::as_ref))?;
    chain.custody = signer.flatten().map(|signer| Custody::new(signer, machine.path(GRANT)).hosted());
    let file = StrategyFile::new(machine.path(STRATEGY), overrides(&golem.set, golem.hourly_price));
    let parent = (is_new && golem.has_parent).then(|| snapshot::fetch_parent(machine)).transpose()?;
    let markets = file.load_for(&folder)?.0.instruments().len();
    if is_new && golem.has_history {
        history::refresh(machine, markets)?;
    }
    let start = |chain: Chain| {
        let (strategy, refused_edit) = file.load_for(&folder)?;
        let history = history::files(machine, &strategy);
        let mut plan = Plan::on_chain(&folder, strategy, chain);
        (plan.refused_edit, plan.hosted_name) = (refused_edit, Some(golem.name.clone()));
        (plan.history, plan.roster) = (Some(history), Some(golem.roster.clone().unwrap_or_default()));
        (plan.watch, plan.stop, plan.parent) = (
            Some(file.clone()),
            machine.stop_host.clone(),
            parent.as_ref().map(|parent| parent.path().into()),
        );
        (plan.share, plan.model) =
            (speaker.as_ref().map(|_| Layer::Lethe), services::model(machine, golem, own)?);
        let logged = machine.clone();
        let log = Log::new(true, move |label: &str, line: &str| logged.log(label, line));
        Host::start(plan, vec![Box::new(log), Box::new(StatusReporter(machine.clone(), markets))])
    };
    let mut outbox = alerts::outbox(machine, &golem.name);
    // A fault in the service's prices must not cost the owner a Golem.
    let warmed = is_new.then(|| history::latest(machine)).flatten().map(|series| {
        let mut chain = chain.clone();
        chain.history = Some(series);
        start(chain)
    });
    let host = match warmed {
        Some(Ok(host)) => host,
        Some(Err(error)) => {
            start(chain).inspect(|_| machine.log("note", &format!("it starts with no history: {error}")))?
        }
        None => start(chain)?,
    };
    drop(parent);
    let _styx_client = golem
        .styx
        .as_ref()
        .zip(speaker)
        .map(|(origin, key)| services::styx_client(machine, origin, key, rpc));
    outbox.start(own.alerts.receivers().flatten().collect());
    let ending = host.run().map(|outcome| outcome.ending);
    // A dead Golem's machine has nothing to do until its owner asks for something, so it waits out a receiver's outage.
    let before = machine.state().saved.clone();
    outbox.finish_within(PATIENCE, || {
        let is_idle = !before.lease.is_closed() && machine.state().saved == before;
        matches!(ending, Ok(Ending::Dead)) && is_idle && !machine.stop_host.load(Relaxed)
    });
    ending.map(Some)
}

/// Returning the keys' funds comes first, and is retried for as long as the machine lasts.
fn finish(machine: &Arc<Machine>, golem: &Assignment) {
    let (mut sending, began) = (Vec::new(), Instant::now());
    if let Ok(status) = machine.status()
        && let Some(position) = status.position.filter(|_| status.live.is_some())
    {
        let could_not = if status.golem.is_some() { "it could not sell in time, and " } else { "" };
        let exit = status.scene.commands.of("exit");
        sending = alerts::tell(
            machine,
            "unguarded",
            &format!("{could_not}its machine goes with {position} left and no stop; {exit} sells everything"),
        );
    }
    let (mut is_empty, mut snapshots, mut complaint) = (false, 0..LAST_TRIES, String::new());
    let mut done = |what: &str, outcome: Result<(), Error>| {
        let Err(error) = outcome else { return true };
        if std::mem::replace(&mut complaint, error.to_string()) != complaint {
            machine.log("alert", &format!("it could not {what}: {error}"));
        }
        std::thread::sleep(RETRY);
        false
    };
    while !is_empty || !snapshots.is_empty() {
        is_empty = is_empty || done("return what its keys hold", keys::give_back(machine, golem));
        if snapshots.next().is_some() && done("save its last snapshot", snapshot::send(machine)) {
            snapshots = 0..0;
        }
    }
    while began.elapsed() < PATIENCE && !sending.iter().all(std::thread::JoinHandle::is_finished) {
        std::thread::sleep(PATIENCE / 20);
    }
    machine.announce(|state| state.report.stage = MachineStage::Finished);
}
