//! From `golem.toml` to tools.

use golem_evm::Signer;
use golem_surfaces::{LocalTools, watch_tools};
use golem_tools::{ChainTools, ToolErrorKind, ToolTier, Toolbox};

use crate::config::Config;
use crate::inputs::BadInput;

impl Config {
    fn chain_for_tools(&self) -> ChainTools {
        let config = Self { chain: self.chain.clone(), ..Self::default() };
        let connect = move || {
            config.connect(false).map_err(|error| match error.downcast() {
                Ok(unanswered @ golem_evm::ChainError::Unanswered(_)) => unanswered.into(),
                Ok(error) => ToolErrorKind::NotConfigured.because(error),
                Err(error) => ToolErrorKind::NotConfigured.because(error),
            })
        };
        ChainTools::new(connect, Some(self.grant.clone()))
    }

    fn add_own_tools(&self, toolbox: &mut Toolbox) -> Result<(), BadInput> {
        self.tools
            .iter()
            .try_for_each(|folder| toolbox.load(folder))
            .map_err(|error| BadInput(error.to_string()))
    }

    /// Those for a Golem's model. One that replays history is kept from the chain, which knows what came next.
    pub(crate) fn tools_for_golem(&self) -> Result<Toolbox, BadInput> {
        let (is_history, mut toolbox) = (self.replay.is_some(), Toolbox::up_to(ToolTier::Read));
        toolbox.extend(if is_history { ChainTools::none() } else { self.chain_for_tools() }.tools());
        toolbox.extend(
            (!is_history && self.watch.is_dir()).then(|| watch_tools(&self.watch)).into_iter().flatten(),
        );
        let built_in = toolbox.clone();
        self.add_own_tools(&mut toolbox)?;
        toolbox.retain(|tool| !is_history || built_in.find(&tool.name).is_err());
        Ok(toolbox)
    }

    /// Those for the owner, and for programs that they run.
    pub(crate) fn tools_for_owner(
        &self,
        highest: ToolTier,
        shelf: &LocalTools,
        key: Option<Signer>,
    ) -> Result<Toolbox, BadInput> {
        let (chain, mut toolbox) = (self.chain_for_tools(), Toolbox::up_to(highest));
        toolbox.extend(
            [
                chain.tools(),
                watch_tools(&self.watch),
                shelf.tools(),
                key.map(|key| chain.owner_tools(key)).unwrap_or_default(),
            ]
            .concat(),
        );
        self.add_own_tools(&mut toolbox).map(|()| toolbox)
    }
}
