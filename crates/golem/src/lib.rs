//! `golem`: runs one Golem, and has none of the owner's tools. It reads arguments, calls the libraries, and prints.
//!
//! It is a library too only so that `bardo manual` can write its manual page.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use bardo_cloud::BackupPart;
use bardo_console::screen::{self, Screen, facts, heading};
use bardo_console::{ConsoleUser, ReadArgs, StartArgs, exit_code, run_hooks};
use bardo_user::shell_path;
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{CommandFactory, Parser, ValueEnum};
use golem_core::format::{change, count, money};
use golem_runtime::{Request, Status};
use golem_setup::bundled::{BundledLaunch, SETTINGS_FILE, STRATEGY_FILE};
use golem_setup::{FinishedRun, Launch, LaunchRecord, SetupError, StartOptions};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Phenotype {
    /// Forecasts, the gate, mortality, memory, affect, dreams and any model
    Whole,
    /// The owner's rules, limits and trading costs alone
    RulesOnly,
}

/// Runs one Golem until it is stopped. Steer it with `bardo status`, `pause` and the rest.
#[derive(Parser)]
#[command(name = "golem", version)]
struct GolemArgs {
    /// Its settings, which name its strategy and its market [default: the last one, or golem.toml]
    #[arg(long, value_name = "FILE", env = "BARDO_CONFIG")]
    config: Option<PathBuf>,
    /// The folder that holds its state
    #[arg(long, value_name = "DIR", default_value = "golem-data")]
    data_dir: PathBuf,
    /// How much of a mind it has [default: what the folder began with, or whole]
    #[arg(long, value_name = "NAME")]
    phenotype: Option<Phenotype>,
    /// Take its strategy and settings from Bardo Compute, which starts it this way
    #[arg(long, conflicts_with_all = ["config", "phenotype", "overrides", "unset"])]
    machine: bool,
    /// Take its strategy and settings from `bardo deploy`, which starts it this way
    #[arg(long, value_name = "RELEASE", conflicts_with_all = ["machine", "phenotype", "overrides", "unset"])]
    bundled: Option<String>,
    /// Run nothing, and print in JSON what the Golem in --data-dir answers
    #[arg(long, value_name = "WORD", value_parser = ["status", "backup", "pause", "resume", "kill", "dissolve", "succeed"])]
    ask: Option<String>,
    /// With `--ask backup`: print only this part. Part 0 makes the backup
    #[arg(long, value_name = "N", requires = "ask")]
    part: Option<u32>,
    /// Print the result as one JSON document on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    start: StartArgs,
    #[command(flatten)]
    read: ReadArgs,
}

/// Runs `golem` with this process's arguments.
pub fn main() -> ExitCode {
    let code = match GolemArgs::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => exit_code(&error.to_string(), error.is_bad_input()),
    };
    bardo_console::flush();
    code
}

/// Its arguments and their help.
pub fn command() -> clap::Command {
    GolemArgs::command()
}

impl GolemArgs {
    fn run(&self) -> Result<(), SetupError> {
        if self.machine {
            Ok(golem_machine::run(&self.data_dir, run_hooks()?.stop)?)
        } else if let Some(release) = &self.bundled {
            self.run_bundled(release)
        } else if let Some(request) = &self.ask {
            self.answer(request)
        } else {
            self.run_from_settings()
        }
    }

    fn run_from_settings(&self) -> Result<(), SetupError> {
        let hooks = run_hooks()?;
        let is_remembered =
            matches!(LaunchRecord::read(&self.data_dir), Ok(Some(record)) if record.config.is_some());
        let options = StartOptions {
            config: self.config.clone().or_else(|| (!is_remembered).then(|| SETTINGS_FILE.into())),
            set: self.start.overrides.clone(),
            unset: self.start.unset.clone(),
            ..StartOptions::default()
        };
        let mut launch = Launch::from_options(&self.data_dir, options, ConsoleUser::asking(), hooks)?;
        launch.read_options = self.read.options();
        launch.rules_only = self.phenotype.map(|phenotype| phenotype == Phenotype::RulesOnly);
        launch.is_service = self.start.service;
        let run = launch.run()?;
        Screen::new(self.json).print(&run.summary, || render(&run, &self.data_dir))?;
        launch.check_guarded(&run)
    }

    fn run_bundled(&self, release: &str) -> Result<(), SetupError> {
        let print = |run: &FinishedRun| {
            let text = || render(run, &self.data_dir.join("golem"));
            Screen::new(false).print(&run.summary, text).unwrap_or_else(screen::warn);
        };
        let launch = BundledLaunch {
            folder: &self.data_dir,
            release,
            read_options: self.read.options(),
            user: ConsoleUser::asking(),
            hooks: run_hooks()?,
            on_finish: &print,
        };
        launch.run()
    }

    /// This is how `bardo` reaches a deployed Golem, through its provider's way of running a command.
    fn answer(&self, request: &str) -> Result<(), SetupError> {
        let (screen, folder) = (Screen::new(true), &self.data_dir);
        match Request::named(request) {
            Some(request) => screen.print(&request.send(folder)?, String::new)?,
            None if request == "backup" => {
                let pack = || golem_runtime::pack(folder, &folder.with_file_name(STRATEGY_FILE), "golem");
                let kept = folder.with_file_name("outgoing-backup.tar.gz");
                match self.part {
                    Some(0) => screen.print(&BackupPart::first(pack()?, &kept)?, String::new)?,
                    Some(index) => screen.print(&BackupPart::read(&kept, index)?, String::new)?,
                    None => {
                        let mut archive = Vec::new();
                        pack()?.read_to_end(&mut archive)?;
                        screen.print(&BASE64_STANDARD.encode(archive), String::new)?;
                    }
                }
            }
            None => screen.print(&Status::read(folder)?, String::new)?,
        }
        Ok(())
    }
}

/// A few lines for a log. `bardo status` shows the rest.
fn render(run: &FinishedRun, folder: &std::path::Path) -> String {
    let summary = &run.summary;
    let simulated = if summary.simulated { ", on a simulated market" } else { "" };
    let lines = [
        ("Equity", format!("{} ({}){simulated}", money(summary.final_equity), change(summary.net_return))),
        (
            "Trades",
            format!("{}, in {}", count(summary.trades, "fill"), shell_path(&folder.join("trades.csv"))),
        ),
        (if run.was_live { "Live run" } else { "Paper run" }, run.next_step.clone()),
    ];
    heading(run.strategy.title()) + &facts(lines)
}
