//! `bardo tools` and `bardo mcp`

use std::io::IsTerminal;
use std::path::PathBuf;

use bardo_console::screen::{self, Screen, facts, heading};
use golem_context::Profile;
use golem_core::format::count;
use golem_evm::Signer;
use golem_setup::registry;
use golem_surfaces::{LocalTools, watch_tools};
use golem_tools::{Tool, ToolTier, Toolbox};
use serde_json::json;

use crate::args::{ConfigArgs, read_owner_key};
use crate::error::BadInput;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Allowed {
    /// Only tools that change nothing
    Read,
    /// Also those that pause, steer and write new files
    Write,
    /// Also those that move money or add risk, with no question asked
    Privileged,
}

fn profile(name: &str) -> Result<Profile, String> {
    serde_json::from_value(json!(name)).map_err(|error| error.to_string())
}

#[derive(clap::Args)]
pub(crate) struct Mcp {
    /// The most that a tool may do
    #[arg(long, value_name = "TIER", default_value = "read")]
    allow: Allowed,
    /// Only the tools of one profile: data, observatory, learning, trader, lp, vault or full
    #[arg(long, value_name = "NAME", default_value = "full", value_parser = profile)]
    profile: Profile,
    /// The folder whose prices and strategies tools may read
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
    /// The owner's key or keystore, for the privileged tools that sign
    #[arg(long, value_name = "FILE")]
    owner_key: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Mcp {
    fn toolbox(&self) -> anyhow::Result<Toolbox> {
        if self.owner_key.is_some() && self.allow != Allowed::Privileged {
            return Err(BadInput("--owner-key is only for --allow privileged".into()).into());
        }
        let root = self.root.canonicalize().ok().filter(|root| root.is_dir());
        let root =
            root.ok_or_else(|| BadInput(format!("--root: {} is not a folder", self.root.display())))?;
        let key = read_owner_key(self.owner_key.as_deref())?.map(Signer::Local);
        let highest = match self.allow {
            Allowed::Read => ToolTier::Read,
            Allowed::Write => ToolTier::Write,
            Allowed::Privileged => ToolTier::Privileged,
        };
        let setup = self.config.load_if_any()?;
        let local =
            [watch_tools(&setup.settings.watch), LocalTools::new(root, registry::folders).tools()].concat();
        let mut toolbox = setup.tools_for_owner(highest, local, key)?;
        toolbox.retain(|tool| self.profile.permissions().contains(&tool.category));
        Ok(toolbox)
    }

    pub(crate) fn run(self) -> anyhow::Result<()> {
        let toolbox = self.toolbox()?;
        if std::io::stdin().is_terminal() {
            let tools = count(toolbox.tools().len() as u64, "tool");
            screen::note(format_args!(
                "serving {tools} to an MCP client on standard input; `bardo tools` shows them to you"
            ));
        }
        Ok(golem_surfaces::serve(toolbox)?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tool to call [default: list them all]
    name: Option<String>,
    /// Its arguments, as a JSON object [default: show what it takes, unless it needs nothing]
    arguments: Option<String>,
    #[command(flatten)]
    served: Mcp,
}

fn word(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().into()
}

fn usage(tool: &Tool) -> String {
    let (schema, all) = (&tool.input_schema, tool.input_schema["properties"].as_object());
    let argument = |(name, about): (&String, &serde_json::Value)| {
        let is_needed = schema
            .get("required")
            .and_then(|names| names.as_array())
            .is_some_and(|names| names.contains(&json!(name)));
        let about = golem_core::Untrusted::new(about["description"].as_str().unwrap_or_default());
        (
            golem_core::Untrusted::new(name),
            format!("{} {about}", if is_needed { "Required." } else { "Optional." }),
        )
    };
    format!(
        "{}{}\n\n{}",
        heading(&tool.name),
        tool.description,
        facts(all.into_iter().flatten().map(argument))
    )
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let toolbox = self.served.toolbox()?;
        let Some(name) = &self.name else {
            let mut tools = toolbox.tools().to_vec();
            tools.sort_by_key(|tool| tool.category);
            return screen.show(&json!({ "tools": tools }), || {
                let line = |tool: &Tool| {
                    (
                        tool.name.clone(),
                        tool.description.clone()
                            + &if tool.tier == ToolTier::Read {
                                String::new()
                            } else {
                                format!(" [{}]", word(tool.tier))
                            },
                    )
                };
                tools
                    .chunk_by(|a, b| a.category == b.category)
                    .map(|same| heading(word(same[0].category)) + &facts(same.iter().map(line)) + "\n")
                    .collect()
            });
        };
        let tool = toolbox.find(name)?;
        let needs_nothing = tool.tier == ToolTier::Read
            && tool.input_schema.get("required").is_none_or(|names| *names == json!([]));
        let Some(arguments) = self.arguments.as_deref().or(needs_nothing.then_some("{}")) else {
            return screen.show(tool, || usage(tool));
        };
        let arguments = serde_json::from_str(arguments)
            .map_err(|error| BadInput(format!("the arguments are not JSON: {error}")))?;
        let bar = screen::progress(1_000);
        let result = toolbox.call(name, arguments, &|share| bar.set_position((share * 1_000.0) as u64));
        bar.finish_and_clear();
        let result = result?;
        // JSON escapes some of the characters that can drive a terminal, and not all.
        screen.show(&result, || {
            format!("{result:#}")
                .lines()
                .map(|line| format!("{}\n", golem_core::Untrusted::new(line)))
                .collect()
        })
    }
}
