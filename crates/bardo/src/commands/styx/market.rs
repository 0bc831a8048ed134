//! `bardo market`

use bardo_console::screen::Screen;
use bardo_styx_api::{ListingRequest, MarketListing};

use super::knowledge::describe_record;
use crate::args::RemoteArgs;
use crate::output::table_or;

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

fn table(listings: &[MarketListing]) -> String {
    let row = |listing: &MarketListing| {
        let reputation = listing.reputation.map_or("unreviewed".into(), |score| format!("scored {score:.0}"));
        let seller = format!("agent {}, {reputation}", listing.agent);
        vec![
            listing.id.to_string(),
            listing.kind.to_string(),
            listing.title.to_string(),
            listing.market.to_string(),
            describe_record(&listing.record),
            seller,
            listing.price.to_string(),
        ]
    };
    let header = ["Id", "Kind", "Title", "Market", "Its seller's record", "Seller", "USDC"];
    table_or(6, &header, listings.iter().map(row), "Nothing is listed.")
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::List { before, remote } => {
                let page = remote.relay()?.listings(before)?;
                screen.show(&page, || table(&page.listings))
            }
            Self::Offer { entry, title, price, remote } => {
                let listing = remote.relay()?.offer(&ListingRequest { entry, title, price })?;
                screen.show(&listing, || table(std::slice::from_ref(&listing)))
            }
            Self::Withdraw { id, remote } => {
                screen.show(&remote.relay()?.withdraw(id)?, || format!("Listing {id} is down."))
            }
        }
    }
}
