//! `bardo`, the owner's program. It reads arguments, calls the libraries, and prints.

mod commands;
mod inputs;
mod screen;
mod summary;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use golem_defi::Diagnostic;
use golem_market_data::{DataError, FetchError};

use crate::inputs::BadInput;
use crate::screen::Screen;

/// Mortal autonomous DeFi agents. A Golem follows your STRATEGY.md, makes forecasts that reality grades,
/// earns the right to act, and leaves what it learned to a successor.
#[derive(Parser)]
#[command(version, after_help = "Start with `bardo demo`, or write your own strategy with `bardo init`.")]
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
    /// Write a commented strategy to start from
    Init(commands::init::Args),
    /// Say in plain words what a strategy will do
    Check(commands::check::Args),
    /// Run a strategy over a file of prices
    Backtest(commands::backtest::Args),
    /// Explain a trade or a refusal
    Why(commands::why::Args),
    /// Search a strategy's parameters, and test each choice on later history
    Sweep(commands::sweep::Args),
    /// Check, download or simulate prices
    #[command(subcommand)]
    Data(commands::data::Command),
}

fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let screen = Screen::new(json);
    let result = match command {
        Command::Demo(args) => args.run(screen),
        Command::Init(args) => args.run(screen),
        Command::Check(args) => args.run(screen),
        Command::Backtest(args) => args.run(screen),
        Command::Why(args) => args.run(screen),
        Command::Sweep(args) => args.run(screen),
        Command::Data(command) => command.run(screen),
    };
    result.map_or_else(
        |error| {
            screen::error(format_args!("{error:#}"));
            ExitCode::from(if is_bad_input(&error) { 2 } else { 1 })
        },
        |()| ExitCode::SUCCESS,
    )
}

fn is_bad_input(error: &anyhow::Error) -> bool {
    use bardo_backtest::Error;
    error.is::<BadInput>()
        || error.is::<Diagnostic>()
        || error.is::<DataError>()
        || matches!(error.downcast_ref(), Some(Error::Strategy(_) | Error::Input(_)))
        || matches!(error.downcast_ref(), Some(FetchError::Request(_)))
}
