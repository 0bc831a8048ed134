//! The threads that pass on the owner's commands and the end of the lease, and that do the slow chores.

use std::sync::Arc;
use std::time::Duration;

use golem_core::Span;
use golem_core::format::duration;
use golem_custody::Grant;
use golem_evm::{Clock, SystemClock};
use golem_runtime::{Message, ReaderContext, Request, Status, StrategyFile};
use golem_scene::Commands;

use crate::machine::{GOLEM, Machine, MachineState, STRATEGY, SavedState};
use crate::support::now;
use crate::{EditCheck, MachineStage, alerts, overrides, snapshot, top_up};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const ANSWERS_KEPT: usize = 16;
/// The seconds before a chore that failed is tried again.
const REST: Span = Span::from_seconds(60);

fn next_command(saved: &SavedState) -> Option<(u64, String)> {
    let done = saved.answers.last().map_or(0, |(id, _)| *id);
    saved.golem.as_ref()?.commands.iter().find(|(id, _)| *id > done).cloned()
}

/// Starts a successor, unless it would die at once for want of a grant. A dead Golem has not heard of a renewal, so
/// the grant is the machine's latest.
fn succeed(machine: &Machine) -> Result<String, String> {
    let grant = machine.state().saved.golem.as_ref().and_then(|golem| golem.grant.clone());
    let grant = grant.and_then(|grant| Grant::from_json(grant).ok());
    let context = ReaderContext { grant: grant.as_ref().map(Into::into), ..machine.reader_context() };
    let folder = machine.path(GOLEM);
    let dead = Status::read_with(&folder, &context).ok().filter(|status| status.golem.is_none());
    match dead.and_then(|status| status.scene.obstacle_to_succession(SystemClock.now())) {
        Some(obstacle) => Err(format!("nothing was done. {obstacle}")),
        None => Request::Succeed.send(&folder).map(|reply| reply.message).map_err(|error| error.to_string()),
    }
}

/// Only the Golem's own journal says what it can still take on, such as another forecast.
fn check_edit(machine: &Machine, command: &str) -> Result<String, String> {
    let EditCheck { edit } = serde_json::from_str(command).map_err(|_| EditCheck::UNKNOWN)?;
    let golem = machine.state().saved.golem.clone().unwrap_or_default();
    let file = StrategyFile::new(STRATEGY.into(), overrides(&golem.set, golem.hourly_price));
    file.check_for(&machine.path(GOLEM), &edit).map(|_| String::new()).map_err(|error| error.to_string())
}

pub(crate) fn apply_commands(machine: &Arc<Machine>) {
    let folder = machine.path(GOLEM);
    loop {
        let work = |state: &MachineState| {
            let (command, is_closed) = (next_command(&state.saved), state.saved.lease.is_closed());
            (command.is_some() || (is_closed && state.report.stage != MachineStage::Finished))
                .then_some((command, is_closed))
        };
        match machine.wait_for(Duration::from_secs(60), work) {
            Some((Some((id, word)), is_closed)) => {
                let answer = match Request::named(&word) {
                    Some(Request::Succeed) if is_closed => Err("its hosting has ended".into()),
                    Some(Request::Succeed) => succeed(machine),
                    Some(request) => {
                        request.send(&folder).map(|reply| reply.message).map_err(|error| error.to_string())
                    }
                    None => match serde_json::from_str(&word) {
                        Ok(steer) => Message::Steer(steer)
                            .send(&folder)
                            .map(|reply| reply.message)
                            .map_err(|error| error.to_string()),
                        Err(_) => check_edit(machine, &word),
                    },
                };
                let kept = machine.keep(|saved| {
                    saved.answers.push((id, answer));
                    saved.answers.drain(..saved.answers.len().saturating_sub(ANSWERS_KEPT));
                });
                kept.unwrap_or_else(|_| std::thread::sleep(LOOK_EVERY));
            }
            Some((None, _)) => {
                if Status::read(&folder).is_ok_and(|status| status.golem.is_some_and(|golem| !golem.dying)) {
                    let is_destroyed =
                        machine.state().saved.golem.as_ref().is_some_and(|golem| golem.is_destroyed);
                    let request = if is_destroyed { Request::Destroy } else { Request::Expire };
                    // If this fails, the next round asks again.
                    let _ = request.send(&folder);
                }
                std::thread::sleep(LOOK_EVERY);
            }
            None => {}
        }
    }
}

pub(crate) fn do_chores(machine: &Arc<Machine>) {
    let (mut rests, mut warned, mut warned_of_grant) = ([now(); 3], None, None);
    loop {
        std::thread::sleep(LOOK_EVERY);
        let (saved, has_died, stage) = {
            let state = machine.state();
            (state.saved.clone(), state.wants_snapshot, state.report.stage)
        };
        let (Some(golem), Some(ends)) = (&saved.golem, saved.lease.ends()) else { continue };
        let commands = Commands::hosted(&golem.name);
        let is_last_hour = stage == MachineStage::Running
            && ends - now() < Span::from_seconds(golem.hour.seconds() / 2)
            && !saved.lease.is_closed();
        if is_last_hour && warned.replace(ends) != Some(ends) {
            let fate = machine.status().ok().and_then(|status| status.outlook.end_of_line);
            let fate = fate.map_or(String::new(), |fate| format!(", and then {fate}"));
            let (left, extend) = (duration(ends - now()), commands.extend());
            alerts::tell(
                machine,
                "low_time",
                &format!("its hosting ends in {left}{fate}; {extend} adds a day"),
            );
        }
        // Anyone may extend the hosting, and only its owner the grant.
        if let Some(grant_ends) = golem.grant_ends().filter(|&grant_ends| grant_ends < ends)
            && warned_of_grant.replace((grant_ends, ends)) != Some((grant_ends, ends))
        {
            let (when, renewal) = (grant_ends.minute(), commands.of("grant"));
            let alert = format!(
                "its grant ends at {when} UTC, before its hosting, and the Golem with it; {renewal} renews it"
            );
            alerts::tell(machine, "grant", &alert);
        }
        let age = saved
            .snapshot_at
            .map_or(Span::from_seconds(saved.lease.age(now()).unwrap_or(0) as i64), |last| now() - last);
        let due = [
            has_died || (stage == MachineStage::Running && age >= golem.snapshot_every),
            is_last_hour || saved.top_ups.is_pending(),
            golem.gateway.is_some() && golem.allowance.is_some() && stage == MachineStage::Running,
        ];
        for chore in (0..3).filter(|&chore| due[chore]) {
            if now() < rests[chore] {
                continue;
            }
            let (what, done) = match chore {
                0 => ("save a snapshot", snapshot::send(machine)),
                1 => ("extend itself", top_up::run(machine, golem)),
                _ => {
                    rests[chore] = now() + REST.min(Span::from_seconds(golem.hour.seconds() / 20));
                    ("pay for its model", top_up::pay_tab(machine, golem))
                }
            };
            if let Err(error) = done {
                machine.log("note", &format!("it cannot {what} yet: {error}"));
                rests[chore] = now() + REST.min(Span::from_seconds(golem.hour.seconds() / 20));
            }
        }
    }
}
