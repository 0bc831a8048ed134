//! The present, as every reader sees it: the books at the latest prices, and for a Golem that is not running, with
//! what the chain shows in place of what they last knew.

use std::path::Path;

use golem_core::format::money;
use golem_core::{Amount, Price, Span, Timestamp, Untrusted};
use golem_facts::Fact;
use golem_market_data::{Activity, Bar, Ohlc};
use golem_mortality::Cause;
use golem_portfolio::{Candles, Portfolio, Posting};
use golem_results::{Summary, Tracker};
use golem_scene::{Commands, MarketPrice, Mode, Outlook, PartedPrices, Scene, Scribe};

use crate::chain_event::Baseline;
use crate::chain_reading::{ChainReading, WalletReading};
use crate::error::Error;
use crate::grant_times::{GrantOnFile, settlement_time};
use crate::journal::summarize;
use crate::order_status::OrderStatus;
use crate::published::Published;

/// What a reader knows of a Golem besides its journal.
#[derive(Clone, Debug, Default)]
pub struct ReaderContext {
    /// What its owner calls it in a command.
    pub commands: Commands,
    /// The grant in its file. A Golem that is not running has not heard of a renewal, and one that is hears of a
    /// revocation only at its next look.
    pub grant: Option<GrantOnFile>,
    /// What its chain shows, or why that could not be asked. It counts only while the Golem is not running.
    pub chain: Option<Result<ChainReading, String>>,
}

impl ReaderContext {
    /// For a reader that knows only the folder. Its commands can be typed from anywhere.
    pub fn of(folder: &Path) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        let golem = Untrusted::new(&shlex::try_quote(&folder.to_string_lossy()).unwrap_or_default());
        Self::named(Commands { golem, is_hosted: false })
    }

    /// For a reader that knows only what the Golem is called.
    pub fn named(commands: Commands) -> Self {
        Self { commands, ..Self::default() }
    }
}

/// What a reader has taken from a folder at one moment.
pub(crate) struct FolderReading<'a> {
    pub(crate) tracker: &'a Tracker,
    pub(crate) published: &'a Published,
    /// The time of the last input.
    pub(crate) time: Timestamp,
    pub(crate) running: bool,
    pub(crate) context: &'a ReaderContext,
}

/// The books as they would be if they were brought up to now. Nothing here is ever journalled.
pub(crate) struct Present {
    pub(crate) tracker: Tracker,
    pub(crate) summary: Summary,
    pub(crate) orders: Vec<OrderStatus>,
    pub(crate) scene: Scene,
}

impl FolderReading<'_> {
    pub(crate) fn present(&self, scribe: &Scribe) -> Result<Present, Error> {
        let Self { published, time, running, context, .. } = *self;
        let (mut tracker, mut outlook) = (self.tracker.clone(), published.outlook.clone());
        let chain = context.chain.as_ref().filter(|_| !running && published.chain.is_some());
        let wallet = match chain {
            Some(Ok(reading)) => {
                (outlook.priced_at, outlook.prices) = (Some(reading.time), reading.prices.clone());
                reading.wallet.as_ref()
            }
            Some(Err(cause)) => {
                let note = format!("not read, so the figures are those of {} UTC: {cause}", time.minute());
                outlook.chain_note = Some(note.into());
                None
            }
            None => None,
        };
        self.mark_to_market(&mut tracker, &mut outlook);
        let (own, before) = (summarize(&tracker, published)?, tracker.books().portfolio.clone());
        let mut summary = own.clone();
        if let Some(wallet) = wallet {
            let baseline = published.chain.as_ref().and_then(|chain| chain.baseline.as_ref());
            follow_wallet(&mut tracker, wallet, baseline, time);
            let change = BooksChange::between(&before, &tracker.books().portfolio);
            outlook.chain_note = change.describe().map(Untrusted::from);
            summary = summarize(&tracker, published)?;
            if change.is_a_trade() {
                let growth = summary.final_equity.to_f64() / own.final_equity.to_f64();
                let net_return =
                    Some((1.0 + own.net_return) * growth - 1.0).filter(|ratio| ratio.is_finite());
                (summary.deposits, summary.net_return) = (own.deposits, net_return.unwrap_or(own.net_return));
            }
        }

        outlook.equity_at_best = equity_at_best(&tracker.books().portfolio, &outlook, time);
        let asked_at = outlook.priced_at.filter(|_| running);
        let orders =
            Vec::from_iter(tracker.books().orders.open().iter().map(|open| OrderStatus::of(open, asked_at)));
        outlook.open_orders = orders.iter().map(|order| order.words().into()).collect();
        let stuck = orders.iter().find_map(OrderStatus::why_stuck);
        outlook.exit_blocked = stuck.map(Untrusted::from).or(outlook.exit_blocked).filter(|_| running);

        let scene = scribe.scene(&tracker, &published.mind, &summary, time);
        let live = published.chain.as_ref().map(|chain| chain.live.as_ref());
        let (grant_ends, grant_is_revoked) = self.grant(wallet);
        let scene = Scene {
            running,
            alerts: published.alerts.iter().map(|alert| Untrusted::new(alert)).collect(),
            mode: live.map_or(scene.mode, |live| if live.is_some() { Mode::Live } else { Mode::Paper }),
            grant_ends,
            grant_settles_at: grant_ends.and_then(|ends| self.settles_at(ends)),
            grant_is_revoked,
            commands: context.commands.clone(),
            outlook,
            ..scene
        };
        Ok(Present { tracker, summary, orders, scene })
    }

    /// Values the books at the outlook's prices. With none, the outlook is given those of the last close.
    fn mark_to_market(&self, tracker: &mut Tracker, outlook: &mut Outlook) {
        let holdings = tracker.books().portfolio.holdings();
        let names = Vec::from_iter(holdings.iter().map(|holding| holding.instrument.market.to_string()));
        let price_of = |name: &String| Some(outlook.prices.iter().find(|price| price.market.is(name))?.price);
        let Some((first, read_at)) = names.first().and_then(price_of).zip(outlook.priced_at) else {
            let closes = names.iter().zip(holdings).filter_map(|(name, holding)| {
                Some(MarketPrice { market: Untrusted::new(name), price: holding.price?, parted: None })
            });
            outlook.prices = closes.collect();
            let closed_at = tracker.last_bar().map(|bar| bar.time.after(tracker.outline().interval));
            // An older host publishes no looks, and must not be taken for silent between its ticks.
            let is_older_host = self.running && outlook.end_of_line.is_none();
            outlook.priced_at = closed_at.filter(|_| self.published.chain.is_some() && !is_older_host);
            return;
        };
        let flat = |price: Price| Ohlc::between(price, price);
        let others = names[1..].iter().map(|name| price_of(name).map(flat)).collect();
        let activity = Some(Box::new(Activity { others, ..Activity::default() }));
        tracker.see_present(read_at, Candles { activity, ..Bar::new(read_at, [first; 4]).into() });
    }

    /// From when a Golem settles under the grant that ends then. With no file to read, a death of that cause shows it.
    fn settles_at(&self, ends: Timestamp) -> Option<Timestamp> {
        let on_file = self.context.grant.filter(|grant| grant.ends == ends);
        on_file.map(|grant| grant.settles_at).or_else(|| {
            let life = self.tracker.lives().last().filter(|life| life.cause == Some(Cause::Expired))?;
            life.died.filter(|&died| ends - died <= settlement_time(Span::DAY))
        })
    }

    /// When its grant ends, and whether it is revoked.
    fn grant(&self, wallet: Option<&WalletReading>) -> (Option<Timestamp>, bool) {
        let Some(live) = self.published.chain.as_ref().and_then(|chain| chain.live.as_ref()) else {
            return (None, false);
        };
        // A grant that has run out kills in the same way as one that is revoked.
        let died_of_revocation = self.tracker.lives().last().is_some_and(|life| {
            life.cause == Some(Cause::Revoked)
                && life.died.zip(live.grant_ends).is_some_and(|(died, ends)| died < ends)
        });
        match self.context.grant.filter(|grant| !self.running || live.grant_ends == Some(grant.ends)) {
            Some(GrantOnFile { ends, is_marked_revoked: is_marked, .. }) => {
                let is_known = died_of_revocation && live.grant_ends == Some(ends);
                (Some(ends), wallet.map_or(is_marked || is_known, |wallet| wallet.holdings.revoked))
            }
            None => (live.grant_ends, died_of_revocation),
        }
    }
}

/// Equity at the higher of the pool's price and the oracle's, in words, if those have parted.
fn equity_at_best(portfolio: &Portfolio, outlook: &Outlook, time: Timestamp) -> Option<Untrusted> {
    let PartedPrices { pool, oracle } = outlook.prices.first()?.parted?;
    let (source, price) = if pool.to_f64() > oracle.to_f64() { ("pool", pool) } else { ("oracle", oracle) };
    let mut repriced = portfolio.clone();
    repriced.mark_to_market(&Bar::new(time, [price; 4]).into(), time);
    let equity = repriced.equity().ok().filter(|&equity| portfolio.equity() != Ok(equity))?;
    Some(format!("an equity of {}, at the {source}'s price", money(equity)).into())
}

/// Books whatever the wallet has more or less than the books, as the Golem's host would.
fn follow_wallet(
    tracker: &mut Tracker,
    wallet: &WalletReading,
    baseline: Option<&Baseline>,
    time: Timestamp,
) {
    let books = tracker.books().portfolio.clone();
    for tokens in wallet.own_tokens(&books, baseline) {
        let amount = tokens - books.balance(tokens.token());
        if amount.units() != 0 {
            let transfer = Posting::Transfer {
                amount,
                worth: books.worth(amount),
                hash: None,
                time: None,
                returns_to: None,
            };
            tracker.see(time, &Fact::Posted(transfer));
        }
    }
    let Some((annex, price)) = wallet.holdings.annex.zip(books.holdings()[0].price) else { return };
    let (market, liquidity) = (annex.loan.market(), annex.liquidity_at(price));
    let is_same_range = liquidity.map(|found| (found.range, found.liquidity))
        == books.liquidity_in(market).map(|known| (known.range, known.liquidity));
    let postings = match is_same_range && books.loan_in(market).could_become(&annex.loan, price) {
        true => {
            let fees = liquidity.map(|found| Posting::PoolFees { owed: found.owed, is_estimated: false });
            Vec::from_iter(fees.into_iter().chain([books.loan_posting(annex.loan, price, false)]))
        }
        false => vec![Posting::Restated { liquidity: liquidity.map(Box::new), loan: annex.loan }],
    };
    postings.into_iter().for_each(|posting| tracker.see(time, &Fact::Posted(posting)));
}

/// How the chain differs from the books.
struct BooksChange {
    /// What the chain has more of each token in the wallet, or less.
    tokens: Vec<Amount>,
    /// Whether a range or a debt in the books is gone.
    has_closed: bool,
}

impl BooksChange {
    fn between(books: &Portfolio, chain: &Portfolio) -> Self {
        let bases = books.holdings().iter().map(|holding| holding.instrument.base());
        let tokens =
            bases.chain([books.cash().token()]).map(|token| chain.balance(token) - books.balance(token));
        Self {
            tokens: tokens.filter(|change| change.units() != 0).collect(),
            has_closed: books.has_liquidity_or_loans() && !chain.has_liquidity_or_loans(),
        }
    }

    /// Tokens that go one way are a deposit or a withdrawal. Where some came for others, the difference is a result.
    fn is_a_trade(&self) -> bool {
        let has_lost = self.has_closed || self.tokens.iter().any(|change| !change.is_positive());
        has_lost && self.tokens.iter().any(|change| change.is_positive())
    }

    fn describe(&self) -> Option<String> {
        let tokens = self.tokens.iter().map(|change| {
            format!("{} {}", money(change.abs()), if change.is_positive() { "more" } else { "less" })
        });
        let closed = self.has_closed.then(|| "its liquidity or loan closed".to_owned());
        let parts = Vec::from_iter(closed.into_iter().chain(tokens));
        (!parts.is_empty())
            .then(|| format!("since it last ran: {}. The figures here include that.", parts.join(", ")))
    }
}
