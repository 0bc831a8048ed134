//! What it would cost to sell everything now, and what the last sale did cost.

use golem_core::format::{money, percent};
use golem_core::{Amount, Price, Span, Timestamp};
use golem_evm::{ChainError, Fork};
use golem_portfolio::{InstrumentId, Portfolio, Receipt, Side};
use golem_venues::Venue;

use super::prices::way_out;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::latest::LatestLook;

/// An exit is costly from this share of what its tokens are worth, fee included.
pub(super) const COSTLY: f64 = 0.01;
/// A quote takes tens of requests. Only a quote shows a further market's pool parting from its oracle.
const QUOTE_EVERY: Span = Span::from_seconds(300);
const QUOTE_FURTHER_MARKETS_EVERY: Span = Span::from_seconds(60);
/// How long the owner is shown that a sale was costly.
const SHOWN_FOR: Span = Span::DAY;

/// What some tokens would sell for, beside their worth at the market's price.
#[derive(Clone, Copy)]
pub(super) struct ExitQuote {
    pub(super) tokens: Amount,
    pub(super) worth: f64,
    /// Zero if no pool can take them.
    pub(super) proceeds: f64,
}

impl ExitQuote {
    pub(super) fn of(
        venue: &Venue,
        fork: &mut Fork,
        tokens: Amount,
        price: Price,
    ) -> Result<Self, ChainError> {
        let proceeds = match venue.best_route(fork, tokens, venue.quote, 0.0) {
            Ok((_, proceeds)) => proceeds.to_f64(),
            Err(ChainError::Reverts(_)) => 0.0,
            Err(error) => return Err(error),
        };
        Ok(Self { tokens, worth: tokens.to_f64() * price.to_f64(), proceeds })
    }

    /// The share of their worth that the sale would lose.
    pub(super) fn cost(&self) -> f64 {
        (1.0 - self.proceeds / self.worth).max(0.0)
    }
}

#[derive(Default)]
pub(super) struct ExitCostWatch {
    /// When it last quoted, and how many orders had filled by then.
    quoted: Option<(Timestamp, u64)>,
    /// The cost that the alert names.
    told: Option<f64>,
}

impl ExitCostWatch {
    /// Quotes a full exit if that is due. It waits for a round with no order open, so that it never delays one.
    pub(super) fn check(
        &mut self,
        context: &mut HostContext,
        venue: &Venue,
        fork: &mut Fork,
        look: &LatestLook,
    ) -> Result<(), ChainError> {
        alert_of_last_sale(context, look.time);
        let (state, portfolio) = (context.state(), context.state().portfolio());
        let held = if state.is_alive() { positions(portfolio, look) } else { Vec::new() };
        let has_further = held.iter().any(|(tokens, _)| tokens.token() != venue.base);
        let every = if has_further { QUOTE_FURTHER_MARKETS_EVERY } else { QUOTE_EVERY };
        let is_due =
            self.quoted.is_none_or(|(time, fills)| look.time - time >= every || fills != portfolio.fills());
        if !held.is_empty() && (!is_due || !state.open_orders().is_empty()) {
            return Ok(());
        }
        self.quoted = Some((look.time, portfolio.fills()));
        let quotes = held.into_iter().map(|(tokens, price)| ExitQuote::of(venue, fork, tokens, price));
        let worst =
            quotes.collect::<Result<Vec<_>, _>>()?.into_iter().max_by(|a, b| a.cost().total_cmp(&b.cost()));
        let costly = worst.filter(|quote| quote.cost() >= COSTLY);
        // Each wording is a message to the owner, so a small change makes none.
        let is_told =
            |quote: &ExitQuote| self.told.is_some_and(|told| (quote.cost() - told).abs() < COSTLY / 2.0);
        if costly.as_ref().is_some_and(is_told) {
            return Ok(());
        }
        self.told = costly.map(|quote| quote.cost());
        let alert = costly.map(|quote| {
            let (tokens, cost) = (money(quote.tokens), percent(quote.cost()));
            format!(
                "selling its {tokens} now would lose {cost} of their worth in the pools{}",
                way_out(context)
            )
        });
        context.alert(Topic::ExitCost, alert);
        Ok(())
    }
}

/// Each market's tokens, wherever they are, with its price. Dust is left out.
fn positions(portfolio: &Portfolio, look: &LatestLook) -> Vec<(Amount, Price)> {
    let position = |(place, price): (usize, Option<Price>)| {
        let tokens = portfolio.base_tokens(InstrumentId(place), price?.to_f64());
        let is_traded = !portfolio.holdings()[place].instrument.is_refuge;
        (is_traded && tokens.to_f64() * price?.to_f64() >= 1.0).then_some((tokens, price?))
    };
    look.prices.iter().map(|price| price.pool.or(price.mark)).enumerate().filter_map(position).collect()
}

fn alert_of_last_sale(context: &mut HostContext, now: Timestamp) {
    let mined =
        context.state().chain().recent.iter().rev().filter_map(|resolved| resolved.outcome.mined.as_ref());
    let fills = mined.filter_map(|mined| match mined.receipt? {
        Receipt::Fill(fill) => Some((mined.time, fill)),
        Receipt::Move(_) => None,
    });
    // The parts of one exit count together, and a purchase since then makes it old news.
    let sales =
        Vec::from_iter(fills.take_while(|(time, fill)| fill.side == Side::Sell && now - *time < SHOWN_FOR));
    let nothing = Amount::zero(context.state().portfolio().cash().token());
    let lost = sales.iter().fold(nothing, |sum, (_, fill)| sum + fill.fee + fill.slippage);
    let proceeds = sales.iter().fold(nothing, |sum, (_, fill)| sum + fill.received);
    let cost = lost.to_f64() / (lost + proceeds).to_f64();
    let alert = (cost >= COSTLY).then(|| {
        format!(
            "its last exit lost {}, or {}, in a pool that was thin for its size",
            money(lost),
            percent(cost)
        )
    });
    context.alert(Topic::SaleCost, alert);
}
