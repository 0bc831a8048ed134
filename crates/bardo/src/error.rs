//! Which errors are the user's to correct, and so end the program with code 2.

use golem_tools::{ToolError, ToolErrorKind};

/// A fault in a command's arguments.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadInput(pub(crate) String);

pub(crate) fn is_bad_input(error: &anyhow::Error) -> bool {
    error.is::<BadInput>()
        || error.is::<golem_defi::Diagnostic>()
        || error.is::<golem_market_data::DataError>()
        || error.downcast_ref().is_some_and(bardo_ask::AskError::is_bad_input)
        || error.downcast_ref().is_some_and(bardo_client::ClientError::is_bad_input)
        || error.downcast_ref().is_some_and(bardo_compile::CompileError::is_bad_input)
        || error.downcast_ref().is_some_and(bardo_deploy::DeployError::is_bad_input)
        || error.downcast_ref().is_some_and(bardo_dev::DevError::is_bad_input)
        || error.downcast_ref().is_some_and(bardo_owner::OwnerError::is_bad_input)
        || error.downcast_ref().is_some_and(bardo_user::Declined::is_bad_input)
        || error.downcast_ref().is_some_and(golem_links::LinkError::is_bad_input)
        || error.downcast_ref().is_some_and(golem_runtime::Error::is_bad_input)
        || error.downcast_ref().is_some_and(golem_settings::SettingsError::is_bad_input)
        || error.downcast_ref().is_some_and(golem_setup::SetupError::is_bad_input)
        || matches!(
            error.downcast_ref(),
            Some(bardo_backtest::Error::Strategy(_) | bardo_backtest::Error::Input(_))
        )
        || matches!(error.downcast_ref(), Some(bardo_serve::Error::Input(_)))
        || matches!(error.downcast_ref(), Some(golem_evm::ChainError::Input(_)))
        || matches!(error.downcast_ref(), Some(golem_market_data::FetchError::Request(_)))
        || matches!(error.downcast_ref(), Some(golem_watch::WatchError::Input(_)))
        || error.downcast_ref::<ToolError>().is_some_and(|error| {
            matches!(
                error.code,
                ToolErrorKind::InvalidArguments | ToolErrorKind::NotFound | ToolErrorKind::NotConfigured
            )
        })
}
