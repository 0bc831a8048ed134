//! Programs that run in the background of a test.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Desk;

/// The `golem` program. It is another crate's, which `cargo test --workspace` builds beside `bardo`.
pub(crate) fn golem_program() -> &'static str {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| PathBuf::from(env!("CARGO_BIN_EXE_bardo")).with_file_name("golem"));
    assert!(PATH.exists(), "`golem` has not been built; run these tests with --workspace");
    PATH.to_str().unwrap()
}

/// A process that does not outlive its test.
pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    pub(crate) fn signal(&mut self, signal: &str) -> Option<i32> {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
        self.exit_code()
    }

    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        eventually("the process to end", || self.0.try_wait().unwrap()).code()
    }
}

#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        sleep(Duration::from_millis(5));
    }
}

impl Desk {
    pub(crate) fn spawn(&self, program: &str, arguments: &str) -> Running {
        Running(
            self.command(program, arguments)
                .stdout(Stdio::null())
                .stderr(File::create(self.path("log")).unwrap())
                .spawn()
                .unwrap(),
        )
    }

    pub(crate) fn start(&self, arguments: &str) -> Running {
        self.spawn(env!("CARGO_BIN_EXE_bardo"), arguments)
    }

    /// Starts a service, and returns what it says once it is ready. Its log goes to `service.log`.
    pub(crate) fn serve(&self, arguments: &str) -> (Running, Value) {
        let log = File::options().append(true).create(true).open(self.path("service.log")).unwrap();
        let mut command = self.command(env!("CARGO_BIN_EXE_bardo"), &format!("{arguments} --json"));
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let about =
            serde_json::Deserializer::from_reader(process.stdout.as_mut().unwrap()).into_iter().next();
        (Running(process), about.unwrap_or_else(|| panic!("{}", self.read("service.log"))).unwrap())
    }

    pub(crate) fn ticks(&self) -> u64 {
        let status: Option<Value> = serde_json::from_str(&self.run("status g --json").stdout).ok();
        status.map_or(0, |status| status["summary"]["bars"].as_u64().unwrap())
    }

    pub(crate) fn await_tick_after(&self, ticks: u64) {
        eventually("a tick", || (self.ticks() > ticks).then_some(()));
    }

    pub(crate) fn await_log(&self, words: &str) {
        eventually(words, || self.read("log").contains(words).then_some(()));
    }
}
