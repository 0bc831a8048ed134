//! The `bardo` program, run as a user runs it.

mod account;
mod alerts;
mod architecture;
mod binary_files;
mod browser_wallet;
mod commands;
mod compare;
mod compile;
mod compute;
mod costs;
mod custody;
mod deploy_targets;
mod dialects;
mod durable;
mod endpoints;
mod exchange;
mod exit;
mod fetch;
mod formats;
mod funding;
mod gateway;
mod history;
mod import_cycles;
mod in_flight;
mod ledger;
mod live;
mod memory;
mod models;
mod operations;
mod outputs;
mod pools;
mod price_files;
mod privy;
mod process;
mod provider;
mod public_node;
mod recovery;
mod rehearsal;
mod report;
mod restarts;
mod results;
mod sandbox;
mod screens;
mod service;
mod setup;
mod sharing;
mod stack;
mod stops;
mod store;
mod styx;
mod sweeps;
mod tokens;
mod tools;
mod upgrade;
mod vaults;
mod warm_up;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bardo_testing::provided;
use serde_json::Value;

/// Set to a folder, it leaves each test's files there, to look into or to take as fixtures.
const KEEP: &str = "BARDO_TEST_KEEP";

/// An empty folder to run `bardo` in, and the environment variables to give it.
struct Desk(tempfile::TempDir, Vec<(&'static str, &'static str)>);

struct Output {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Desk {
    fn new() -> Self {
        Self::inside(&std::env::var_os(KEEP).map_or_else(std::env::temp_dir, PathBuf::from))
    }

    fn inside(parent: &Path) -> Self {
        let folder =
            tempfile::Builder::new().disable_cleanup(std::env::var_os(KEEP).is_some()).tempdir_in(parent);
        Self(folder.unwrap(), Vec::new())
    }

    /// With the trend template, and 3,000 simulated bars in `prices.csv`.
    fn furnished() -> Self {
        let desk = Self::new();
        desk.ok("init");
        desk.ok("data simulate --out prices.csv --bars 3000 --lifelike");
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a file from `../shared` here. Returns false if the test is to be skipped for want of it.
    #[track_caller]
    fn borrow(&self, shared: &str, name: &str) -> bool {
        let Some(bytes) = bardo_testing::shared_file(shared) else { return false };
        std::fs::write(self.path(name), bytes).unwrap();
        true
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(self.0.path()).stdin(Stdio::null());
        command.env("NO_PROXY", "127.0.0.1").env("XDG_STATE_HOME", self.path("state")).envs(self.1.clone());
        command
    }

    /// Calls a tool, with arguments that have no spaces.
    #[track_caller]
    fn tool(&self, name: &str, arguments: Value, flags: &str) -> Value {
        self.json(format!("tools {name} {arguments} {flags}").trim_end())
    }

    fn run(&self, arguments: &str) -> Output {
        let output = self.command(env!("CARGO_BIN_EXE_bardo"), arguments).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    fn ok(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert_eq!(output.code, 0, "bardo {arguments}: {}", output.stderr);
        output.stdout
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &str, code: i32, words: &str) {
        let output = self.run(arguments);
        assert!(
            output.code == code && output.stderr.contains(words) && output.stdout.is_empty(),
            "bardo {arguments}: exit {}: {}",
            output.code,
            output.stderr
        );
    }

    fn rows(&self, name: &str) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }
}

/// One of the programs in `interop`.
fn script(program: &str, name: &str) -> Command {
    let mut command = Command::new(program);
    command.arg(format!("{}/../../interop/{name}", env!("CARGO_MANIFEST_DIR"))).env("NO_PROXY", "127.0.0.1");
    command
}

/// Money in JSON is a decimal string.
fn amount(value: &Value) -> f64 {
    value.as_str().unwrap().parse().unwrap()
}

fn new_postgres() -> Option<String> {
    let (server, name) =
        (provided("BARDO_TEST_POSTGRES")?, format!("t{:x}", alloy_primitives::B64::random()));
    let create: &'static str = format!("CREATE DATABASE {name}").leak();
    bardo_sql::Db::open(&format!("{server}/postgres").into(), &[])
        .unwrap()
        .read(|sql| sql.execute(create, &[]))
        .unwrap();
    Some(format!("{server}/{name}"))
}

/// One below those that the system gives out by itself, which could take it before its server does.
fn free_port() -> u16 {
    static TAKEN: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    let next = || {
        20_000
            + ((std::process::id() * 500 + TAKEN.fetch_add(1, std::sync::atomic::Ordering::Relaxed)) % 12_000)
                as u16
    };
    std::iter::repeat_with(next)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).into()
}

const S3_SECRET: &str = "bardo-test-secret";

/// Its URL. Its key's id is `bardo`.
fn new_bucket() -> Option<String> {
    let (server, name) = (provided("BARDO_TEST_S3")?, format!("b{:x}", alloy_primitives::B64::random()));
    let bucket =
        rusty_s3::Bucket::new(server.parse().unwrap(), rusty_s3::UrlStyle::Path, name.clone(), "us-east-1")
            .unwrap();
    let credentials = rusty_s3::Credentials::new("bardo", S3_SECRET);
    let create =
        rusty_s3::S3Action::sign(&bucket.create_bucket(&credentials), std::time::Duration::from_secs(600));
    let site = bardo_http::ApiClient::new(create.as_str()).unwrap();
    process::eventually("the S3 server", || {
        site.send(site.request(bardo_http::Method::PUT, "")).ok().filter(|answer| answer.is_ok())
    });
    Some(format!("{server}/{name}"))
}
