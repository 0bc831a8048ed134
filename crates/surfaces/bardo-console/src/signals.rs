//! Stopping in good order.

use std::io::IsTerminal;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use golem_setup::RunHooks;
use golem_surfaces::watch_tools;
use signal_hook::consts::{SIGHUP, TERM_SIGNALS};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::{outlet, screen};

/// For a Golem that logs to standard error and stops at a signal. Call it before any slow reading, so that a signal
/// during the start is not fatal. The Golem outlives its terminal, and never waits for a reader of its log.
pub fn run_hooks() -> std::io::Result<RunHooks> {
    signal_hook::flag::register(SIGHUP, Arc::default())?;
    outlet::never_wait();
    Ok(RunHooks { stop: stop_flag()?, log: screen::log, watch_tools })
}

/// Has a signal that ends the process call `clean_up` first.
pub fn on_interrupt(clean_up: fn()) -> std::io::Result<()> {
    // Away from a terminal the hangup is left alone, since `nohup` may have had it ignored.
    let hangup = std::io::stderr().is_terminal().then_some(&SIGHUP);
    let mut signals = Signals::new(TERM_SIGNALS.iter().chain(hangup))?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            clean_up();
            let _ = emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// A flag that SIGTERM or SIGINT sets. A second signal ends the process.
pub fn stop_flag() -> std::io::Result<Arc<AtomicBool>> {
    // Handlers are registered only once, since a second set would take the first signal for the second.
    static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    if let Some(stop) = FLAG.get() {
        return Ok(stop.clone());
    }
    let stop = FLAG.get_or_init(Arc::default).clone();
    for &signal in TERM_SIGNALS {
        signal_hook::flag::register_conditional_shutdown(signal, 1, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}
