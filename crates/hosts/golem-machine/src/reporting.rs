//! The two threads that talk to the control plane.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bardo_http::{Answer, Method};
use golem_evm::write_private;
use golem_runtime::{Error, ReaderContext};
use styx_client::SceneReader;

use crate::machine::{GOLEM, GRANT, Machine, PASS, STRATEGY};
use crate::support::{failed, now};
use crate::{Assignment, MachineStage, RecoveryClaim, TaggedAssignment, console};

/// The least time between routine reports, and the most.
const CADENCE: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(10)];
const RETRY: Duration = Duration::from_millis(500);

/// Takes each new assignment. The control plane holds a request until there is one.
pub(crate) fn listen(machine: &Arc<Machine>) {
    let (mut known, mut answered) = (String::new(), Vec::new());
    let mut hear = || {
        let answer = Answer::read(
            machine.control_plane.open(|site| site.get("/v1/agent/orders").query(&[("known", &known)]))?,
        )
        .map_err(failed)?;
        if answer.json["error"] == RecoveryClaim::WANTED {
            return claim(machine);
        }
        if !answer.is_ok() {
            return Err(failed(answer.complaint()));
        }
        let TaggedAssignment { tag, golem } = serde_json::from_value(answer.json).map_err(failed)?;
        machine.state().heard = Instant::now();
        if let Some(mut golem) = golem {
            let calls = std::mem::take(&mut golem.calls);
            calls
                .iter()
                .filter(|call| !answered.contains(*call))
                .for_each(|call| console::answer(machine, &golem, call));
            answered = calls;
            take(machine, golem)?;
        }
        known = tag;
        Ok(())
    };
    loop {
        hear().unwrap_or_else(|_| sleep(RETRY));
    }
}

fn claim(machine: &Machine) -> Result<(), Error> {
    let state = machine.state();
    let mut claim = RecoveryClaim {
        assignment: state.saved.golem.clone(),
        report: state.report.clone().with(&state.saved.lease, now()),
    };
    (claim.report.answers, claim.report.log, claim.report.status) =
        (state.saved.answers.clone(), Vec::new(), Default::default());
    (claim.report.ticks, claim.report.testament) = (0, None);
    drop(state);
    machine.control_plane.ask(|site| site.json(Method::POST, "/v1/agent/claim", &claim)).map(drop)
}

fn take(machine: &Machine, mut golem: Assignment) -> Result<(), Error> {
    let old = machine.state().saved.golem.clone().unwrap_or_default();
    if !old.name.is_empty() && old.name != golem.name {
        return Err(failed("a machine never runs a second Golem"));
    }
    // A running Golem reads both files again when they change.
    if let Some(grant) = golem.grant.as_ref().filter(|_| golem.grant != old.grant) {
        write_private(&machine.path(GRANT), &grant.to_string(), true)?;
    }
    if let Some(pass) = golem.pass.as_ref().filter(|_| golem.pass != old.pass) {
        write_private(&machine.path(PASS), &pass.to_string(), true)?;
    }
    if let Some(strategy) = golem.strategy.as_ref().filter(|_| golem.strategy != old.strategy) {
        write_private(&machine.path(STRATEGY), strategy.trim_end(), true)?;
    }
    if let Some(passphrase) = golem.passphrase.take() {
        machine.announce(|state| state.passphrase = Some(passphrase.into()));
    }
    let own = golem.own_services.take().unwrap_or_default();
    if machine.state().own_services.as_ref() != Some(&own) {
        machine.announce(|state| {
            let has_changed = state.own_services.replace(own.clone()).unwrap_or_default() != own;
            // A Golem that is settling is not interrupted.
            if has_changed && !state.saved.lease.is_closed() {
                machine.stop_host.store(true, Relaxed);
            }
        });
    }
    machine.keep(|saved| {
        saved.lease.offer(golem.seconds);
        if golem.ending {
            saved.lease.close();
        }
        saved.golem = Some(golem);
    })
}

pub(crate) fn report(machine: &Arc<Machine>) {
    // The service gives each scene the Golem's name, which a machine in the pool does not have yet.
    let mut painter = SceneReader::new(machine.path(GOLEM), ReaderContext::default());
    let (mut sent, mut scene, mut painted) = (Instant::now(), None, None);
    loop {
        let is_urgent = machine.wait_for(CADENCE[0], |state| state.is_urgent.then_some(())).is_some();
        let (stage, fills) = {
            let state = machine.state();
            (state.report.stage, state.fills)
        };
        // The service assesses a Golem by its scene, so that must not lag behind a fill, a birth or a death. No other
        // urgent report waits for one.
        let has_changed =
            painted.replace((stage, fills)) != Some((stage, fills)) || stage == MachineStage::Finished;
        if stage != MachineStage::Waiting && (has_changed || !is_urgent) {
            scene = painter.next_scene(has_changed).or(scene);
        }
        let mut state = machine.state();
        if state.report.stage != stage && state.report.stage == MachineStage::Finished {
            continue;
        }
        if !state.has_news && scene.is_none() && sent.elapsed() < CADENCE[1] {
            continue;
        }
        (state.has_news, state.is_urgent) = (false, false);
        let mut report = state.report.clone().with(&state.saved.lease, now());
        (report.answers, report.scene) = (state.saved.answers.clone(), scene.clone());
        drop(state);
        if machine
            .control_plane
            .ask(|site| site.json(Method::POST, "/v1/agent/report", &report).timeout(CADENCE[1]))
            .is_err()
        {
            sleep(RETRY);
            machine.announce(|_| ());
            continue;
        }
        (sent, scene) = (Instant::now(), None);
        let mut state = machine.state();
        state.report.log.retain(|(time, _)| report.log.last().is_none_or(|(last, _)| time > last));
        state.report.testament.take_if(|testament| report.testament.as_ref() == Some(testament));
        state.has_sent_final_report = report.stage == MachineStage::Finished;
    }
}
