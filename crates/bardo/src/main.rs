//! `bardo`, the owner's program. It reads arguments, calls the libraries, and prints.

mod args;
mod assistant;
mod browser;
mod commands;
mod error;
mod learning;
mod output;
mod result_tables;
mod summary;

use std::process::ExitCode;

use bardo_console::exit_code;
use bardo_console::screen::Screen;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use golem_runtime::Request;

use crate::args::{FolderArg, GolemArg};
use crate::commands::steer;

/// Mortal autonomous DeFi agents. A Golem follows your STRATEGY.md, makes forecasts that reality grades,
/// earns the right to act, and leaves what it learned to a successor.
#[derive(Parser)]
#[command(
    name = "bardo",
    version,
    after_help = "Start with `bardo demo`, or write your own strategy with `bardo init`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document on standard output, and nothing else
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a line of Golems on a built-in simulated market, and write a report
    Demo(commands::demo::Args),
    /// Set a Golem up: its strategy, chain, custody and relay
    Init(commands::init::Args),
    /// Say in plain words what a strategy will do
    Check(commands::check::Args),
    /// Have a language model draft rules from a strategy's words, for you to approve
    Compile(commands::compile::Args),
    /// Run a strategy over a file of prices
    Backtest(commands::backtest::Args),
    /// Explain a trade or a refusal
    Why(commands::why::Args),
    /// Set a Golem beside a backtest of the bars that it saw, and say why they differ
    Compare(commands::compare::Args),
    /// Search a strategy's parameters, and test each choice on later history
    Sweep(commands::sweep::Args),
    /// Measure what each faculty adds to a strategy, with confidence intervals
    Ablate(commands::ablate::Args),
    /// Run a Golem that lives in a folder, and survives being stopped at any instant
    Run(commands::run::Args),
    /// Keep a Golem running under systemd or launchd
    #[command(subcommand)]
    Service(commands::service::Command),
    /// Show how a Golem stands
    Status(GolemArg),
    /// Write a Golem's report, as a backtest's is written
    Report(commands::report::Args),
    /// Watch and steer a Golem in this terminal
    Attach(commands::showing::ScreenArgs),
    /// Watch and steer a Golem in a browser, and stream its events
    Web(commands::showing::Web),
    /// Send a Golem's alerts to Telegram or a webhook
    Notify(commands::showing::Notify),
    /// Draw Golems' dreams and death masks
    Gallery(commands::art::Gallery),
    /// Mint death masks as ERC-721 tokens, each linked to its predecessor's
    Mint(commands::art::Mint),
    /// Ask about all of your Golems, or send one a message
    Ask(commands::ask::Args),
    /// Tell a Golem's model something
    Steer(commands::steer::SteerArgs),
    /// Search, export or import a Golem's memories
    #[command(subcommand)]
    Grimoire(commands::grimoire::Command),
    /// Stop a Golem buying; its stops still work
    Pause(GolemArg),
    /// End a pause
    Resume(GolemArg),
    /// End a Golem at once, and send nothing
    Kill(commands::kill::Args),
    /// Have a Golem close its position and die
    Dissolve(GolemArg),
    /// Start a successor to a dead Golem
    Succeed(GolemArg),
    /// Make a Golem's decisions again from its journal, and check that they match
    Replay(FolderArg),
    /// Write a Golem's trades as a ledger with cost basis and gains
    Export(commands::export::Args),
    /// Write a backup of a Golem's folder, while it runs or not
    Backup(commands::backup::BackupArgs),
    /// Make a Golem's folder from a backup or a snapshot
    Restore(commands::backup::RestoreArgs),
    /// Check a chain, its clock, gas, a grant and the alerts, and send no transaction
    Doctor(commands::doctor::Args),
    /// Let a Golem's key trade, within limits that you are shown first
    Grant(Box<commands::grant::Args>),
    /// Raise or lower a Golem's capital, hand it tokens that you hold, or give its key gas
    Fund(commands::fund::Args),
    /// Sell all that a Golem holds, now, by your own hand: no Golem, service or oracle is needed
    Exit(commands::exit::Args),
    /// End a grant, close its range and loan, and bring back whatever the key holds
    Revoke(commands::revoke::Revoke),
    /// Cancel a large purchase that a Golem has announced
    Veto(commands::revoke::GrantArgs),
    /// Take tokens out of a Golem's share
    Reclaim(commands::revoke::Reclaim),
    /// Take tokens and ether out of your trading account
    Withdraw(commands::withdraw::Args),
    /// Make a vault for a Golem to manage, or go into or out of one
    #[command(subcommand)]
    Vault(Box<commands::vault::Command>),
    /// Follow a chain's pools, and show what is unusual in them
    Watch(commands::watch::Args),
    /// List the tools that a model can use, or call one
    Tools(commands::tools::Args),
    /// Serve the tools to an MCP client, on standard input and output
    Mcp(commands::tools::Mcp),
    /// Pay for a hosted Golem with x402, or put one on your own server, Docker, Fly or Railway
    Deploy(Box<commands::deploy::Args>),
    /// Restart a deployed Golem on a new program and its folder's files; it keeps its position
    Upgrade(commands::deploy::manage::Upgrade),
    /// List your hosted Golems
    List(commands::hosted::List),
    /// Show a hosted or deployed Golem's log
    Logs(commands::hosted::Logs),
    /// Pay for more time for anyone's hosted Golem
    Extend(commands::hosted::Extend),
    /// Give a hosted Golem a new strategy
    Push(commands::hosted::Push),
    /// Give a hosted Golem your alerts' receivers, and your own model
    Configure(commands::configure::Args),
    /// End a hosted or deployed Golem, and destroy its machine
    Destroy(commands::hosted::Destroy),
    /// Fetch a hosted Golem's testament, or its snapshot
    Testament(commands::hosted::Testament),
    /// Reach a hosted Golem's console by SSH
    Ssh(commands::access::Ssh),
    /// Open or close a hosted Golem's own address, with its read tools
    Endpoint(commands::access::EndpointArgs),
    /// Host Golems for others
    #[command(subcommand)]
    Compute(commands::compute::Command),
    /// Let your Golems learn from each other, reach them from anywhere, or run a relay
    #[command(subcommand)]
    Styx(commands::styx::Command),
    /// List lessons and skills on Styx, with their records
    #[command(subcommand)]
    Market(commands::styx::market::Command),
    /// Sell or pay for models behind an OpenAI-compatible API
    #[command(subcommand)]
    Gateway(commands::gateway::Command),
    /// Check a Golem's audit log
    #[command(subcommand)]
    Audit(commands::audit::Command),
    /// Run a local chain, Bardo Compute and Styx to try things on
    #[command(subcommand)]
    Dev(commands::dev::Command),
    /// Write the static `golem` program to standard output, to run on any Linux machine
    ExportBinary(commands::shipping::ExportBinary),
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the manual pages of `bardo` and `golem` into a folder
    Manual {
        /// The folder
        dir: std::path::PathBuf,
    },
    /// Check, download, decode or simulate prices
    #[command(subcommand)]
    Data(commands::data::Command),
}

fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let Cli { command, json } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let screen = Screen::new(json);
    bardo_tables::install();
    let code = match browser::with_page(&matches, screen, || run(command, screen)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => exit_code(&format!("{error:#}"), error::is_bad_input(&error)),
    };
    bardo_console::flush();
    code
}

fn run(command: Command, screen: Screen) -> anyhow::Result<()> {
    match command {
        Command::Demo(args) => args.run(screen),
        Command::Init(args) => args.run(screen),
        Command::Check(args) => args.run(screen),
        Command::Compile(args) => args.run(screen),
        Command::Backtest(args) => args.run(screen),
        Command::Why(args) => args.run(screen),
        Command::Compare(args) => args.run(screen),
        Command::Report(args) => args.run(screen),
        Command::Sweep(args) => args.run(screen),
        Command::Ablate(args) => args.run(screen),
        Command::Ask(args) => args.run(screen),
        Command::Steer(args) => args.run(screen),
        Command::Grimoire(command) => command.run(screen),
        Command::Run(args) => args.run(screen),
        Command::Service(command) => command.run(screen),
        Command::Status(golem) => steer::status(&golem, screen),
        Command::Attach(subject) => commands::showing::attach(subject, screen),
        Command::Web(args) => args.run(screen),
        Command::Notify(args) => args.run(),
        Command::Gallery(args) => args.run(screen),
        Command::Mint(args) => args.run(screen),
        Command::Pause(golem) => steer::request(&golem, Request::Pause, screen),
        Command::Resume(golem) => steer::request(&golem, Request::Resume, screen),
        Command::Kill(args) => args.run(screen),
        Command::Dissolve(golem) => steer::request(&golem, Request::Dissolve, screen),
        Command::Succeed(golem) => steer::request(&golem, Request::Succeed, screen),
        Command::Replay(folder) => commands::audit::replay(&folder, screen),
        Command::Export(args) => args.run(screen),
        Command::Backup(args) => args.run(screen),
        Command::Restore(args) => args.run(screen),
        Command::Ssh(args) => args.run(screen),
        Command::Endpoint(args) => args.run(screen),
        Command::Doctor(args) => args.run(screen),
        Command::Grant(args) => args.run(screen),
        Command::Fund(args) => args.run(screen),
        Command::Exit(args) => args.run(screen),
        Command::Revoke(args) => args.run(screen),
        Command::Veto(args) => args.veto(screen),
        Command::Reclaim(args) => args.run(screen),
        Command::Withdraw(args) => args.run(screen),
        Command::Vault(command) => command.run(screen),
        Command::Watch(args) => args.run(screen),
        Command::Tools(args) => args.run(screen),
        Command::Mcp(args) => args.run(),
        Command::Deploy(args) => args.run(screen),
        Command::Upgrade(args) => args.run(screen),
        Command::List(args) => args.run(screen),
        Command::Logs(args) => args.run(screen),
        Command::Extend(args) => args.run(screen),
        Command::Push(args) => args.run(screen),
        Command::Configure(args) => args.run(screen),
        Command::Destroy(args) => args.run(screen),
        Command::Testament(args) => args.run(screen),
        Command::Compute(args) => args.run(screen),
        Command::Styx(command) => command.run(screen),
        Command::Market(command) => command.run(screen),
        Command::Gateway(command) => command.run(screen),
        Command::Audit(command) => command.run(screen),
        Command::Dev(command) => command.run(screen),
        Command::ExportBinary(args) => args.run(),
        Command::Completions { shell } => commands::shipping::completions(shell, Cli::command()),
        Command::Manual { dir } => {
            commands::shipping::manual(&dir, [Cli::command(), golem::command()], screen)
        }
        Command::Data(command) => command.run(screen),
    }
}
