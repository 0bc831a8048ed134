//! `[exits]`: the stop, the target, the trailing stop and the time limit of every position.

use golem_core::format::{duration, setting};
use golem_core::{Span, Untrusted};
use golem_portfolio::InstrumentId;
use golem_safety::{Limit, Limits};

use super::Diagnostic;
use super::action::expression_in;
use super::diagnostic::Place;
use super::document::{Entry, Table};
use crate::expr::{Expr, MarketRef, Scope, Term, Typed};

/// The exits that wait for a price.
pub(crate) const PRICE_EXITS: [Limit; 3] = [Limit::Stop, Limit::Trail, Limit::TakeProfit];

/// An exit that waits for a price.
#[derive(Clone, Debug)]
pub(crate) struct PriceExit {
    /// Its distance as a share of the price that it is measured from, for each market.
    pub(crate) shares: Vec<Expr>,
    text: Untrusted,
    place: Place,
}

/// A strategy's exits. Each market's position has its own levels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exits {
    /// In the order of [`PRICE_EXITS`].
    pub(crate) by_price: [Option<PriceExit>; 3],
    pub(crate) after: Option<Span>,
}

impl Exits {
    /// Reads them from the settings. `term_places` gains the place of each term that they are the first to use.
    pub(super) fn read(
        table: &Table,
        scope: &mut Scope,
        term_places: &mut Vec<Place>,
    ) -> Result<Self, Diagnostic> {
        let mut exits = Self::default();
        for (kind, exit) in PRICE_EXITS.into_iter().zip(&mut exits.by_price) {
            let Some(entry) = table.get(&kind.to_string()) else { continue };
            *exit = Some(PriceExit::read(kind, entry, scope)?);
            term_places.resize(scope.terms.len(), entry.place.clone());
        }
        if let Some(entry) = table.get(&Limit::After.to_string()) {
            let named = |_| expression_in(entry, 0..entry.text.len(), scope, Typed::duration);
            exits.after = Some(entry.span().or_else(named)?);
        }
        Ok(exits)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.after.is_none() && self.by_price.iter().all(Option::is_none)
    }

    /// Those that are set, and then the loss limits that are.
    pub(super) fn keys(&self, limits: &Limits) -> impl Iterator<Item = Limit> + use<> {
        let by_price = PRICE_EXITS.into_iter().zip(self.by_price.each_ref().map(Option::is_some));
        let others = [
            (Limit::After, self.after.is_some()),
            (Limit::MaxDrawdown, limits.max_drawdown.is_some()),
            (Limit::MaxDailyLoss, limits.max_daily_loss.is_some()),
        ];
        by_price.chain(others).filter_map(|(key, is_set)| is_set.then_some(key))
    }

    /// What they do, as sentences. Parameters are filled in.
    pub(crate) fn describe(&self, terms: &[Term]) -> Vec<String> {
        let [stop, trail, target] = self.by_price.each_ref().map(|exit| {
            let share = &exit.as_ref()?.shares[0];
            Some(share.constant().map_or_else(|| format!("({})", share.words(terms)), setting))
        });
        let sentences = [
            stop.map(|share| format!("Sell when the price is {share} under the entry price.")),
            trail.map(|share| format!("Sell when the price is {share} under its best since the entry.")),
            target.map(|share| format!("Sell when the price is {share} over the entry price.")),
            self.after.map(|span| format!("Sell after holding for {}.", duration(span))),
        ];
        sentences.into_iter().flatten().collect()
    }

    /// A target that was probably meant as a percentage.
    pub(super) fn warning(&self) -> Option<Diagnostic> {
        let [_, _, target] = &self.by_price;
        let target = target.as_ref()?;
        let Expr::Number(number @ 2.0..) = target.shares[0] else { return None };
        let message = format!("exits.take_profit = `{}` is a gain of {}", target.text, setting(number));
        Some(target.place.says(message).help(format!("did you mean \"{number}%\"?")))
    }
}

impl PriceExit {
    fn read(kind: Limit, entry: &Entry, scope: &mut Scope) -> Result<Self, Diagnostic> {
        let mut shares = Vec::new();
        for place in 0..scope.markets.len() {
            scope.market =
                MarketRef { id: InstrumentId(place), prefix: (place > 0).then_some(scope.markets[place]) };
            shares.push(expression_in(entry, 0..entry.text.len(), scope, Typed::number)?);
        }
        let is_target = kind == Limit::TakeProfit;
        let from = if kind == Limit::Trail { "the best price" } else { "the entry price" };
        let example = format!("it is the distance from {from}, such as \"5%\" or 0.05");
        match shares[0].constant() {
            Some(share) if share <= 0.0 => Err(entry.wrong("must be above zero").help(example)),
            Some(share) if share >= 1.0 && !is_target => Err(entry.wrong("must be under 100%").help(example)),
            _ => Ok(Self { shares, text: Untrusted::excerpt(&entry.text), place: entry.place.clone() }),
        }
    }
}
