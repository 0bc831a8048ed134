//! `bardo gateway`

use bardo_gateway::{Service, Settings};
use golem_core::Span;
use golem_evm::{Clock, SystemClock};
use serde_json::json;

use crate::hosting::stop_flag;
use crate::inference::Thinking;
use crate::inputs::BadInput;
use crate::paying::{Order, PayArgs};
use crate::remote::{Remote, said};
use crate::screen::Screen;
use crate::serving::{self, Serve};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Serve your providers' models behind an OpenAI-compatible API, until Ctrl-C
    Serve(Serve),
    #[command(flatten)]
    Keep(super::backup::OfService),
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
        gateway: Serve,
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

/// Its models are set as a Golem's are.
fn read(serve: &Serve) -> anyhow::Result<(Settings, Thinking)> {
    let (mut settings, mut thinking) = (Settings::default(), Thinking::default());
    serve.configure(|key, value, folder| match Thinking::keys().any(|known| known == key) {
        true => thinking.set(key, value, folder).map_err(|complaint| format!("{key} {complaint}")),
        false if Thinking::owns(key) => Err(Thinking::unknown(key)),
        false => settings.set(key, value, folder).map_err(|error| error.to_string()),
    })?;
    Ok((settings, thinking))
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::Serve(serve) => {
                let (stop, (settings, thinking)) = (stop_flag()?, read(&serve)?);
                let service = Service::start(settings, thinking.for_gateway()?, crate::screen::complain)?;
                let (url, payer) = (service.url(), service.gas_payer().to_string());
                let lines = vec![
                    ("Base URL", format!("{url}/v1")),
                    ("Gas", format!("{payer} needs ether to settle payments, unless there is a facilitator")),
                ];
                serving::run(screen, "The gateway", (json!({ "url": url, "gas_payer": payer }), lines), &stop)
            }
            Self::Keep(command) => command.run(
                (screen, "\nWhat was owed then is forgiven."),
                |serve| Ok(read(serve)?.0),
                Service::back_up,
                Service::restore,
            ),
            Self::Key { account, tier, lasts, gateway } => {
                let until = SystemClock.now() + lasts;
                let key = read(&gateway)?.0.token(&account, &tier, until)?;
                screen.show(&json!({ "key": key, "until": until }), || key.clone())
            }
            Self::Pay { account, gateway, pay } => {
                if !account.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
                    return Err(BadInput(
                        "an account's name has only letters, digits, hyphens and underscores".into(),
                    )
                    .into());
                }
                let url = gateway.trim_end_matches('/').trim_end_matches("/v1");
                let (remote, path) =
                    (Remote::new(Some(url), pay.remote.owner(false).key()?)?, format!("/v1/tabs/{account}"));
                let order = Order {
                    remote: &remote,
                    path: &path,
                    body: json!({}),
                    bearer: None,
                    is_pending: |_| false,
                };
                let tab = pay.pay(&order, "Paying for a model", vec![("Account", account.clone())])?;
                screen.show(&tab, || {
                    format!(
                        "{account} owes {} USDC, of {} billed in all.",
                        said(&tab["owed"]),
                        said(&tab["billed"])
                    )
                })
            }
        }
    }
}
