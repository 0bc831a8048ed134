//! The trading side of a testament: money made, costs paid, and how holding would have done.

use golem_core::format::{change, count, money, number, percent};
use golem_core::{Span, Timestamp};
use golem_mortality::Findings;
use serde::{Deserialize, Serialize};

use super::Trading;
use crate::Books;

/// Costs are worth a warning from this share of equity a year.
const COSTLY: f64 = 0.05;

/// How things stood when a life began.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Mark {
    books: Books,
    equity: f64,
    /// The first bar that it saw, and that bar's close.
    pub(super) first: Option<(Timestamp, f64)>,
}

impl Mark {
    pub(super) fn new(books: Books) -> Self {
        Self { books, equity: books.cash.to_f64(), first: None }
    }
}

impl Trading {
    pub(super) fn mark_birth(&mut self, now: Timestamp) {
        // A warm-up may have ended long ago, at a price that this life never saw.
        let recent = self.bar.filter(|bar| now <= bar.time + self.interval + self.interval);
        let first = recent.map(|bar| (bar.time, self.close));
        self.at_birth = Mark { books: self.books, equity: self.equity(), first };
    }

    pub(super) fn review_life(&self, findings: &mut Findings) {
        let Mark { books: before, equity: start, first } = self.at_birth;
        let Some(((born, first_price), bar)) = first.zip(self.bar).filter(|_| start > 0.0) else {
            let lack = if first.is_some() {
                "There was no equity left to work with."
            } else {
                "I died before I saw a price."
            };
            return findings.judge(false, lack.into());
        };
        let (market, end) = (self.strategy.market, self.equity());
        let (result, holding) = (end / start - 1.0, self.close / first_price - 1.0);
        let fills = count(self.books.fills - before.fills, "fill");
        let aside = if self.rebased.is_some() { ", leaving aside deposits and withdrawals" } else { "" };
        let course = format!("from {} to {} {}{aside}", number(start), number(end), market.quote);
        findings.judge(
            result >= 0.0,
            format!("Equity went {course} ({}) in {fills}, net of every cost.", change(result)),
        );
        let verb = if result >= holding { "did no worse than" } else { "did worse than" };
        findings.judge(
            result >= holding,
            format!("I {verb} holding {}, which changed by {}.", market.base, change(holding)),
        );

        let years = (bar.time - born).max(self.interval).over(Span::YEAR);
        let (trading, hosting) =
            (self.books.trading_costs() - before.trading_costs(), self.books.compute - before.compute);
        let models = self.books.inference - before.inference;
        let costs = trading + hosting + models;
        if result < 0.0 && end + costs.to_f64() > start {
            findings.judge(false, format!("Costs of {} turned a gain into that loss.", money(costs)));
        }
        for (cost, what, remedy) in [
            (trading, "Trading", "Trade less often, with longer windows or a wait between orders"),
            (hosting, "Hosting", "Use a smaller tier or more capital"),
            (models, "Models", "Use a cheaper one, or lower inference.daily_cap"),
        ] {
            let pace = cost.to_f64() / start.max(end) / years;
            if pace > COSTLY {
                findings.advise(format!(
                    "{what} cost {}, a pace of {} of equity a year. {remedy}.",
                    money(cost),
                    percent(pace)
                ));
            }
        }
    }
}
