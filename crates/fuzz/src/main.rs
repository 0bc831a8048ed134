//! Runs the target that `FUZZ_TARGET` names, after writing its seeds to `FUZZ_CORPUS`.

#![no_main]

use std::sync::LazyLock;

use bardo_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let [name, corpus] =
        ["FUZZ_TARGET", "FUZZ_CORPUS"].map(|name| std::env::var(name).expect("scripts/fuzz sets it"));
    let target = TARGETS.iter().find(|target| target.name == name).expect("there is such a target");
    for (number, seed) in (target.seeds)().iter().enumerate() {
        std::fs::write(format!("{corpus}/seed-{number}"), seed).expect("the corpus can be written");
    }
    target
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&TARGET), |bytes: &[u8]| {
    (TARGET.run)(bytes);
});
