//! The tools that a Golem's model, or its owner, may call.

use std::path::Path;

use golem_evm::{ChainError, Signer};
use golem_tools::{ChainTools, Tool, ToolErrorKind, ToolTier, Toolbox};

use crate::GolemSetup;
use crate::error::SetupError;

impl GolemSetup {
    /// The chain is connected to only when a tool first needs it.
    fn chain_for_tools(&self) -> ChainTools {
        let setup = self.clone();
        let connect = move || {
            setup.connect(false).map_err(|error| match error {
                SetupError::Chain(unanswered @ ChainError::Unanswered(_)) => unanswered.into(),
                error => ToolErrorKind::NotConfigured.because(error),
            })
        };
        ChainTools::new(connect, Some(self.settings.custody.grant.clone()))
    }

    fn add_third_party_tools(&self, toolbox: &mut Toolbox) -> Result<(), SetupError> {
        let Some(folder) = &self.settings.tools else { return Ok(()) };
        toolbox.load(folder).map_err(|error| SetupError::Input(error.to_string()))
    }

    /// A Golem that replays history gets no tool that reads the chain, since that would show it the future.
    pub(crate) fn tools_for_golem(&self, watch_tools: fn(&Path) -> Vec<Tool>) -> Result<Toolbox, SetupError> {
        let is_replay = self.settings.replay.file.is_some();
        let mut toolbox = Toolbox::up_to(ToolTier::Read);
        toolbox.extend(if is_replay { ChainTools::none() } else { self.chain_for_tools() }.tools());
        if !is_replay && self.settings.watch.is_dir() {
            toolbox.extend(watch_tools(&self.settings.watch));
        }
        let built_in = toolbox.clone();
        self.add_third_party_tools(&mut toolbox)?;
        toolbox.retain(|tool| !is_replay || built_in.find(&tool.name).is_err());
        Ok(toolbox)
    }

    /// The tools for the owner and their programs, with `more` among them. With a key, those that sign are included.
    pub fn tools_for_owner(
        &self,
        highest: ToolTier,
        more: Vec<Tool>,
        key: Option<Signer>,
    ) -> Result<Toolbox, SetupError> {
        let chain = self.chain_for_tools();
        let signing = key.map(|key| chain.owner_tools(key)).unwrap_or_default();
        let mut toolbox = Toolbox::up_to(highest);
        toolbox.extend([chain.tools(), more, signing].concat());
        self.add_third_party_tools(&mut toolbox)?;
        Ok(toolbox)
    }
}
