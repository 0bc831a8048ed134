//! `golem`: one Golem, and none of the owner's tools.

use std::io::Read;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Parser, ValueEnum};
use golem_runtime::{Request, Status};

use crate::config::Config;
use crate::hosting::{Hosting, stop_flag};
use crate::inputs::{ReadArgs, SetArgs};
use crate::screen::Screen;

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
pub(crate) struct Agent {
    /// Its settings, which name its strategy and its market
    #[arg(long, value_name = "FILE", env = "BARDO_CONFIG", default_value = "golem.toml")]
    config: PathBuf,
    /// The folder that holds its state
    #[arg(long, value_name = "DIR", default_value = "golem-data")]
    data_dir: PathBuf,
    /// How much of a mind it has [default: what the folder began with, or whole]
    #[arg(long, value_name = "NAME")]
    phenotype: Option<Phenotype>,
    /// Take its strategy and settings from Bardo Compute, which starts it this way
    #[arg(long, conflicts_with_all = ["config", "phenotype", "overrides"])]
    machine: bool,
    /// Take its strategy and settings from `bardo deploy`, which starts it this way
    #[arg(long, value_name = "RELEASE", conflicts_with_all = ["machine", "phenotype", "overrides"])]
    bundled: Option<String>,
    /// Run nothing, and print in JSON what the Golem in --data-dir answers
    #[arg(long, value_name = "WORD", value_parser = ["status", "backup", "pause", "resume", "kill", "dissolve", "succeed"])]
    ask: Option<String>,
    /// Print the result as one JSON document on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    set: SetArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Agent {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        if self.machine {
            return Ok(golem_machine::run(&self.data_dir, stop_flag()?)?);
        } else if let Some(release) = &self.bundled {
            return crate::bundled::run(&self.data_dir, release, &self.read);
        } else if let Some(word) = &self.ask {
            return match Request::named(word) {
                Some(request) => Screen::new(true).show(&request.send(&self.data_dir)?, String::new),
                None if word == "backup" => {
                    let mut archive = Vec::new();
                    golem_runtime::pack(
                        &self.data_dir,
                        &self.data_dir.with_file_name("STRATEGY.md"),
                        "golem",
                    )?
                    .read_to_end(&mut archive)?;
                    Screen::new(true).show(&BASE64_STANDARD.encode(archive), String::new)
                }
                None => Screen::new(true).show(&Status::read(&self.data_dir)?, String::new),
            };
        }
        let (config, overrides) = Config::load(Some(&self.config), &self.set.overrides)?;
        let rules_only = self.phenotype.map(|phenotype| phenotype == Phenotype::RulesOnly);
        Hosting {
            folder: &self.data_dir,
            config,
            overrides,
            read: &self.read,
            besides: Default::default(),
            rules_only,
            ticks: None,
            parent: None,
            started: None,
        }
        .run(Screen::new(self.json))
    }
}
