//! Which version of the engine this build is.

use golem_core::Untrusted;

/// The engine that wrote every `golem.db` of format 1.
pub(crate) const FIRST_RELEASE: &str = "0.1.0";

/// The release's number, and a hash of the code that decides. Two builds that agree in this decide alike.
pub(crate) fn engine_version() -> Untrusted {
    #[cfg(test)]
    if let Some(other) = crate::version::another_build::version() {
        return other;
    }
    Untrusted::new(concat!(env!("CARGO_PKG_VERSION"), "+", env!("ENGINE_HASH")))
}

/// Lets a test stand in for a build whose engine decides otherwise.
#[cfg(test)]
pub(crate) mod another_build {
    use std::cell::RefCell;

    use golem_core::Untrusted;
    use golem_defi::{Override, Strategy};

    thread_local! {
        static BUILD: RefCell<Option<(Untrusted, Vec<Override>)>> = const { RefCell::new(None) };
    }

    /// From now on this thread's engine has this version, and reads every strategy as if it had these settings.
    pub(crate) fn install(version: &str, reading: Vec<Override>) {
        BUILD.set(Some((Untrusted::new(version), reading)));
    }

    pub(crate) fn version() -> Option<Untrusted> {
        BUILD.with_borrow(|build| Some(build.as_ref()?.0.clone()))
    }

    pub(crate) fn read(strategy: Strategy) -> Strategy {
        BUILD.with_borrow(|build| match build {
            Some((_, reading)) => strategy.with(reading).unwrap(),
            None => strategy,
        })
    }
}
