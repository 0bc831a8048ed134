//! `bardo market`

use bardo_http::Method;
use serde_json::{Value, json};

use super::knowledge::record;
use super::{items, rows};
use crate::remote::{RemoteArgs, said};
use crate::screen::Screen;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the 200 newest listings on a relay
    List {
        /// Show those that are older than this one
        #[arg(long, value_name = "ID")]
        before: Option<u64>,
        #[command(flatten)]
        remote: RemoteArgs,
    },
    /// List a lesson or a skill with its record. Its words stay private, and nothing can be bought yet.
    Offer {
        /// Its number, as `bardo styx search` or `bardo styx skills` shows it
        entry: u64,
        /// What everyone will see
        #[arg(long, value_name = "TEXT")]
        title: String,
        /// What you would ask for it
        #[arg(long, value_name = "USDC")]
        price: String,
        #[command(flatten)]
        remote: RemoteArgs,
    },
    /// Take a listing down
    Withdraw {
        /// The listing's number
        id: u64,
        #[command(flatten)]
        remote: RemoteArgs,
    },
}

fn table(listings: &Value) -> String {
    let row = |listing: &Value| {
        let reputation =
            listing["reputation"].as_f64().map_or("unreviewed".into(), |score| format!("scored {score:.0}"));
        let [id, kind, title, market, agent, price] =
            ["id", "kind", "title", "market", "agent", "price"].map(|field| said(&listing[field]));
        vec![
            id,
            kind,
            title,
            market,
            record(&listing["record"]),
            format!("agent {agent}, {reputation}"),
            price,
        ]
    };
    rows(
        6,
        &["Id", "Kind", "Title", "Market", "Its seller's record", "Seller", "USDC"],
        items(listings).map(row),
        "Nothing is listed.",
    )
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::List { before, remote } => {
                let page = remote
                    .relay()?
                    .public(&before.map_or("listings".into(), |id| format!("listings?before={id}")))?;
                screen.show(&page, || table(&page["listings"]))
            }
            Self::Offer { entry, title, price, remote } => {
                let listing = remote.relay()?.tell(
                    Method::POST,
                    "listings",
                    &json!({ "entry": entry, "title": title, "price": price }),
                )?;
                screen.show(&listing, || table(&json!([listing])))
            }
            Self::Withdraw { id, remote } => screen
                .show(&remote.relay()?.tell(Method::DELETE, &format!("listings/{id}"), &json!({}))?, || {
                    format!("Listing {id} is down.")
                }),
        }
    }
}
