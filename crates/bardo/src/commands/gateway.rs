//! `bardo gateway`

use bardo_client::GatewayClient;
use bardo_console::screen::{self, Screen};
use bardo_console::{ConsoleUser, stop_flag};
use bardo_gateway::{GatewayService, GatewaySettings};
use golem_core::Span;
use golem_evm::{Clock, SystemClock};
use golem_settings::{GolemSettings, is_model_key};
use golem_setup::GolemSetup;
use serde_json::json;

use super::serving::{self, ServeArgs};
use crate::args::PayArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Serve your providers' models behind an OpenAI-compatible API, until Ctrl-C
    Serve(ServeArgs),
    #[command(flatten)]
    Database(super::backup::DatabaseCommand),
    /// Make an API key for an account of your gateway
    Key {
        /// The account's name
        account: String,
        /// Whose daily allowance it has: micro, small, medium, large or none
        #[arg(long, value_name = "NAME", default_value = "small")]
        tier: String,
        /// How long the key lasts
        #[arg(long = "for", value_name = "TIME", default_value = "30d")]
        lasts: Span,
        #[command(flatten)]
        gateway: ServeArgs,
    },
    /// Pay what an account, such as a hosted Golem, has used beyond its allowance
    Pay {
        /// The account, or the hosted Golem's name
        account: String,
        /// The gateway
        #[arg(long, value_name = "URL", env = "BARDO_GATEWAY")]
        gateway: String,
        #[command(flatten)]
        pay: PayArgs,
    },
}

/// The gateway's own settings, and those of its models, which are set as a Golem's are.
fn read(serve: &ServeArgs) -> anyhow::Result<(GatewaySettings, GolemSetup)> {
    let (for_models, own): (Vec<_>, Vec<_>) =
        serve.entries()?.into_iter().partition(|entry| is_model_key(&entry.key));
    let models =
        GolemSetup { settings: GolemSettings::from_entries(&for_models)?, user: ConsoleUser::asking() };
    Ok((serving::configure(&own, GatewaySettings::set)?, models))
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::Serve(serve) => {
                let (stop, (settings, setup)) = (stop_flag()?, read(&serve)?);
                let service =
                    GatewayService::start(settings, setup.gateway_models()?, screen::service_warning)?;
                let (url, payer) = (service.url(), service.gas_payer().to_string());
                let lines = vec![
                    ("Base URL", format!("{url}/v1")),
                    ("Gas", format!("{payer} needs ether to settle payments, unless there is a facilitator")),
                ];
                serving::run(screen, "The gateway", (json!({ "url": url, "gas_payer": payer }), lines), &stop)
            }
            Self::Database(command) => command.run(
                (screen, "\nWhat was owed then is forgiven."),
                |serve| Ok(read(serve)?.0),
                GatewayService::back_up,
                GatewayService::restore,
            ),
            Self::Key { account, tier, lasts, gateway } => {
                let until = SystemClock.now() + lasts;
                let key = read(&gateway)?.0.token(&account, &tier, until)?;
                screen.show(&json!({ "key": key, "until": until }), || key.clone())
            }
            Self::Pay { account, gateway, pay } => {
                let gateway = GatewayClient::new(&gateway, pay.remote.key()?)?;
                let balance = pay.with_payer(|payer| gateway.pay(&account, payer))?;
                screen.show(&balance, || {
                    format!("{account} owes {} USDC, of {} billed in all.", balance.owed, balance.billed)
                })
            }
        }
    }
}
