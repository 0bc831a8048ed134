//! How a Golem stands, read from its folder.

use std::path::Path;

use golem_core::format::money;
use golem_core::{Amount, Price, Timestamp, Untrusted};
use golem_heartbeat::{CorticalState, Kinship};
use golem_portfolio::{OpenOrder, OrderId, OrderKind, Side};
use golem_results::{Summary, Tracker};
use golem_store::{Lock, Store};
use serde::Serialize;

use crate::error::Error;
use crate::journal::{Journal, summarize};
use crate::published::{OnChain, Published};

/// An order that has not ended.
#[derive(Clone, Debug, Serialize)]
pub struct OrderStatus {
    /// Its id.
    pub id: OrderId,
    /// When it was decided.
    pub placed_at: Timestamp,
    /// The rule, the setting or the command that sent it.
    pub rule: Untrusted,
    /// What it is to do, in words.
    pub order: String,
    /// `approved`, `resting`, `held` or `sent`.
    pub state: &'static str,
    /// What holds it, if it is held.
    pub reason: Option<String>,
}

impl OrderStatus {
    fn of(open: &OpenOrder) -> Self {
        let order = match open.order.kind {
            OrderKind::Swap(swap) if swap.side == Side::Buy => {
                format!("buy {} with {}", swap.asset(), money(swap.pay))
            }
            OrderKind::Swap(swap) => format!("sell {}", money(swap.pay)),
            OrderKind::Move(moved) => moved.to_string(),
        };
        Self {
            id: open.id,
            placed_at: open.placed_at,
            rule: open.order.sender.clone(),
            order,
            state: open.state.name(),
            reason: open.hold().map(ToString::to_string),
        }
    }
}

/// How a Golem stands, as of its last commit.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// Its strategy's title.
    pub title: Untrusted,
    /// Whether a host is running it.
    pub running: bool,
    /// The time of its last input.
    pub time: Timestamp,
    /// The last close of the market that is listed first.
    pub price: Option<Price>,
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
    /// The result of its whole line.
    pub summary: Summary,
}

impl Status {
    /// Whether the folder holds a Golem.
    pub fn exists(folder: &Path) -> bool {
        folder.join(Store::FILE).exists()
    }

    /// Reads the folder without disturbing a host that is running there.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let (fold, published) = Journal::open(folder)?.present()?;
        Self::of(&fold.tracker, published, fold.now, Lock::is_held(folder))
    }

    pub(crate) fn of(
        tracker: &Tracker,
        published: Published,
        time: Timestamp,
        running: bool,
    ) -> Result<Self, Error> {
        let books = tracker.books();
        Ok(Self {
            summary: summarize(tracker, &published)?,
            title: tracker.outline().title.clone(),
            running,
            time,
            price: tracker.last_bar().map(|bar| bar.close),
            cash: books.portfolio.cash(),
            held: books.portfolio.balance(tracker.outline().market().base),
            order_in_flight: !books.orders.open().is_empty(),
            orders: books.orders.open().iter().map(OrderStatus::of).collect(),
            chain_id: published.chain.as_ref().map(|chain| chain.chain_id),
            live: published.chain.and_then(|chain| chain.live),
            alerts: published.alerts,
            golem: published.mind.cortical,
            styx: published.mind.kinship,
        })
    }
}
