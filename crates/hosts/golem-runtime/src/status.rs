//! How a Golem stands, read from its folder.

use std::path::Path;

use golem_core::{Amount, Price, Timestamp, Untrusted};
use golem_evm::{Clock, SystemClock};
use golem_heartbeat::{CorticalState, Kinship};
use golem_portfolio::Instrument;
use golem_results::{Summary, Tracker};
use golem_scene::{Assessment, Outlook, Scene, Scribe};
use golem_store::{Lock, Store};
use serde::Serialize;

use crate::error::Error;
use crate::journal::{Journal, summarize};
use crate::order_status::OrderStatus;
use crate::present::{FolderReading, Present, ReaderContext};
use crate::published::{OnChain, Published};

/// How a Golem stands now, as far as that is known.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// Whether anything needs its owner.
    #[serde(flatten)]
    pub assessment: Assessment,
    /// Its strategy's title.
    pub title: Untrusted,
    /// What the commands in its concerns and alerts call it.
    pub name: Untrusted,
    /// Whether a host is running it.
    pub running: bool,
    /// The time of its last input.
    pub time: Timestamp,
    /// The latest price of the market that is listed first.
    pub price: Option<Price>,
    /// What everything is worth at the latest prices, net of every cost.
    pub equity: Amount,
    /// The return at those prices, with deposits and withdrawals left out.
    pub net_return: f64,
    /// That of buying and holding.
    pub hold_return: f64,
    /// When those prices were read, and the exits and limits in force.
    #[serde(flatten)]
    pub outlook: Outlook,
    /// All that it holds besides cash, in words, if it holds anything.
    pub position: Option<String>,
    /// The quote tokens that it holds.
    pub cash: Amount,
    /// The base tokens of that market that it holds.
    pub held: Amount,
    /// Whether any order is open.
    pub order_in_flight: bool,
    /// The open orders, in the order that they are to be carried out.
    pub orders: Vec<OrderStatus>,
    /// The chain that it watches, or `None` for a replay.
    pub chain_id: Option<u64>,
    /// Its standing there, or `None` on paper.
    pub live: Option<OnChain>,
    /// What is wrong now.
    pub alerts: Vec<String>,
    /// Its signals, or `None` if it is dead.
    pub golem: Option<CorticalState>,
    /// What it has from Styx, if it has joined.
    pub styx: Option<Kinship>,
    /// The result of its whole line, at the last close.
    pub summary: Summary,
    /// The same at the latest prices.
    #[serde(skip)]
    pub present: Summary,
    /// What it trades.
    #[serde(skip)]
    pub instruments: Vec<Instrument>,
    /// What a screen would show, but for its past.
    #[serde(skip)]
    pub scene: Scene,
}

impl Status {
    /// Whether the folder holds a Golem.
    pub fn exists(folder: &Path) -> bool {
        folder.join(Store::FILE).exists()
    }

    /// Reads the folder without disturbing a host that is running there.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        Self::read_with(folder, &ReaderContext::of(folder))
    }

    /// The same, for a reader that knows more than the folder says.
    pub fn read_with(folder: &Path, context: &ReaderContext) -> Result<Self, Error> {
        let (fold, published) = Journal::open(folder)?.present()?;
        Self::of(&fold.tracker, published, fold.now, Lock::is_held(folder), context)
    }

    pub(crate) fn of(
        tracker: &Tracker,
        published: Published,
        time: Timestamp,
        running: bool,
        context: &ReaderContext,
    ) -> Result<Self, Error> {
        let summary = summarize(tracker, &published)?;
        let reading = FolderReading { tracker, published: &published, time, running, context };
        let Present { tracker, summary: present, orders, scene } = reading.present(&Scribe::default())?;
        let (portfolio, outline) = (&tracker.books().portfolio, tracker.outline());
        Ok(Self {
            assessment: scene.assess(SystemClock.now()),
            title: outline.title.clone(),
            name: context.commands.golem.clone(),
            running,
            time,
            price: tracker.last_bar().map(|bar| bar.close),
            equity: present.final_equity,
            net_return: present.net_return,
            hold_return: scene.money.hold_return,
            outlook: scene.outlook.clone(),
            position: scene.money.is_invested.then(|| scene.position()),
            cash: portfolio.cash(),
            held: portfolio.balance(outline.market().base),
            order_in_flight: !orders.is_empty(),
            orders,
            summary,
            present,
            instruments: outline.instruments.clone(),
            scene,
            chain_id: published.chain.as_ref().map(|chain| chain.chain_id),
            live: published.chain.and_then(|chain| chain.live),
            alerts: published.alerts,
            golem: published.mind.cortical,
            styx: published.mind.kinship,
        })
    }
}
