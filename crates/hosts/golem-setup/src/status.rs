//! A Golem's state in a few words.

use golem_evm::{Clock, SystemClock};
use golem_runtime::Status;

/// Such as `running, paused`, or the cause of its death.
pub fn describe_state(status: &Status) -> String {
    let Some(golem) = status.golem else {
        let cause = status.summary.lives.last().and_then(|life| life.cause);
        let left = if status.assessment.is_unguarded { "; no working stop" } else { "" };
        return cause.map_or("not born yet".into(), |cause| format!("dead: {cause}{left}"));
    };
    let now = SystemClock.now();
    let states = [
        (status.running, "running"),
        (!status.running, "not running"),
        (status.scene.grant_fate(now) == Some("revoked"), "grant revoked"),
        (status.scene.grant_fate(now) == Some("ended"), "grant ended"),
        (status.assessment.is_unguarded, "no working stop"),
        (golem.dying, "dying"),
        (golem.thinking && status.running, "asking its model"),
        (golem.paused, "paused"),
        (golem.halted, "stopped by a limit"),
    ];
    Vec::from_iter(states.into_iter().filter(|&(holds, _)| holds).map(|(_, state)| state)).join(", ")
}
