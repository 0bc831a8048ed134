//! A hosted Golem. It opens no port: it asks its control plane for an [`Assignment`], and sends it [`MachineReport`]s.
//!
//! Its keys are made here, and only their public halves leave. Its [`Lease`] is on its own disk, so it ends on time
//! when the control plane is down. It reports a longer lease only once that is stored, and the control plane counts
//! an extension as delivered only then, so the failsafe never cuts short time that was paid for.

mod alerts;
mod background;
mod console;
mod control_plane;
mod history;
mod keys;
mod lease;
mod life;
mod machine;
mod own_services;
mod protocol;
mod reporting;
mod services;
mod snapshot;
mod spending;
mod support;
mod top_up;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bardo_compute_api::SETTLEMENT_TIME;
use golem_runtime::Error;

pub use lease::Lease;
pub use own_services::{AlertAccess, ModelAccess, OwnServices, TelegramAccess};
pub use protocol::{
    Assignment, ChainAccess, EditCheck, MachineReport, MachineStage, PrivyAccess, RecoveryClaim,
    SpendingAllowance, TaggedAssignment, overrides,
};

use machine::Machine;
use support::now;

/// How long it may take to settle and report, once its time is over or it is told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(30);
/// How much of that a Golem may still spend on a sale. The rest is for its key's gas and its last snapshot.
const LAST_SALE: Duration = Duration::from_secs(15);
/// A machine that has no living Golem, and has heard nothing for this long, stops costing money.
const ABANDONED_AFTER: Duration = Duration::from_secs(3_600);

/// Runs this machine's Golem in `folder` until its lease is over or `stop` is set. Other threads may still be
/// running when it returns, so the process should then exit.
pub fn run(folder: &Path, stop: Arc<AtomicBool>) -> Result<(), Error> {
    let machine = Arc::new(Machine::open(folder, stop)?);
    let tasks: [fn(&Arc<Machine>); 5] = [
        reporting::listen,
        reporting::report,
        background::apply_commands,
        background::do_chores,
        history::keep_fresh,
    ];
    let spawn = |task: fn(&Arc<Machine>)| {
        let machine = machine.clone();
        std::thread::spawn(move || task(&machine))
    };
    let (helpers, life, mut over) = (tasks.map(spawn), spawn(life::live), None);
    let mut closed = None;
    loop {
        machine.close_if_due();
        let state = machine.pause(Duration::from_millis(500));
        let (lease, is_stopped) = (state.saved.lease, machine.stop.load(Relaxed));
        if is_stopped || (lease.is_closed() && lease.ends().is_none_or(|ends| now() >= ends)) {
            over.get_or_insert_with(Instant::now);
        }
        let settling = lease.is_closed().then(|| closed.get_or_insert_with(Instant::now).elapsed());
        let is_late = over.is_some_and(|since: Instant| since.elapsed() > LAST_SALE)
            || settling.is_some_and(|spent| {
                spent > Duration::from_secs(SETTLEMENT_TIME.seconds().unsigned_abs()) + LAST_SALE
            });
        if is_stopped || is_late {
            machine.stop_host.store(true, Relaxed);
        }
        let is_abandoned = lease.ends().is_none() && state.heard.elapsed() > ABANDONED_AFTER;
        if state.has_sent_final_report
            || is_abandoned
            || (is_stopped && life.is_finished())
            || over.is_some_and(|since| since.elapsed() > SHUTDOWN_GRACE)
        {
            return Ok(());
        }
        let has_finished = state.report.stage == MachineStage::Finished;
        if !machine.stop.load(Relaxed)
            && (helpers.iter().any(|helper| helper.is_finished()) || (life.is_finished() && !has_finished))
        {
            return Err(Error::Failed(
                "a part of the machine has stopped, so it must be started again".into(),
            ));
        }
    }
}
