//! The trading side of a testament: money made, costs paid, and how holding would have done.

use golem_core::format::{change, count, money, number, percent};
use golem_core::{Span, Timestamp};
use golem_mortality::Findings;
use golem_portfolio::{CostsPaid, InstrumentId};
use serde::{Deserialize, Serialize};

use super::Trading;
use crate::planner::Account;

/// Costs are worth a warning from this share of equity a year.
const COSTLY: f64 = 0.05;

/// How things stood when a life began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Birth {
    costs: CostsPaid,
    fills: u64,
    equity: f64,
    /// When the first bar that it saw opened.
    first_bar: Option<Timestamp>,
    /// By instrument: the first close that it saw, or NaN until there has been one.
    first_closes: Vec<f64>,
}

impl Birth {
    pub(super) fn of(account: &Account) -> Self {
        let portfolio = account.portfolio();
        Self {
            costs: *portfolio.costs(),
            fills: portfolio.fills(),
            equity: account.valuation().equity(),
            first_bar: None,
            first_closes: vec![f64::NAN; portfolio.holdings().len()],
        }
    }

    /// Takes the prices at the close of a bar that opened at this time.
    #[inline]
    pub(super) fn see(&mut self, opened: Timestamp, account: &Account) {
        self.first_bar.get_or_insert(opened);
        for (id, first) in self.first_closes.iter_mut().enumerate().filter(|(_, first)| first.is_nan()) {
            *first = account.valuation().price(InstrumentId(id));
        }
    }
}

impl Trading {
    pub(super) fn mark_birth(&mut self, now: Timestamp) {
        // A warm-up may have ended long ago, at a price that this life never saw.
        let recent = self.last_bar().filter(|bar| now <= bar.time + self.interval + self.interval);
        self.at_birth = Birth::of(&self.account);
        if let Some(bar) = recent {
            self.at_birth.see(bar.time, &self.account);
        }
    }

    /// The change in its markets since the birth, had they been bought in equal parts.
    fn change_from_holding(&self) -> f64 {
        let firsts = self.at_birth.first_closes.iter().take(self.strategy.market_count()).enumerate();
        let changes =
            firsts.map(|(id, first)| self.account.valuation().price(InstrumentId(id)) / first - 1.0);
        changes.filter(|change| !change.is_nan()).sum::<f64>() / self.strategy.market_count() as f64
    }

    pub(super) fn review_life(&self, findings: &mut Findings) {
        let Birth { costs: before, fills, equity: start, first_bar: first, .. } = self.at_birth;
        let portfolio = self.portfolio();
        let Some((born, bar)) = first.zip(self.last_bar()).filter(|_| start > 0.0) else {
            let lack = if first.is_some() {
                "There was no equity left to work with."
            } else {
                "I died before I saw a price."
            };
            return findings.judge(false, lack.into());
        };
        let (market, end) = (self.strategy.market(), self.account.valuation().equity());
        let (result, holding) = (end / start - 1.0, self.change_from_holding());
        let fills = count(portfolio.fills() - fills, "fill");
        let has_transfers = portfolio.time_weighted_return().is_some();
        let aside = if has_transfers { ", leaving aside deposits and withdrawals" } else { "" };
        let course = format!("from {} to {} {}{aside}", number(start), number(end), market.quote);
        findings.judge(
            result >= 0.0,
            format!("Equity went {course} ({}) in {fills}, net of every cost.", change(result)),
        );
        let verb = if result >= holding { "did no worse than" } else { "did worse than" };
        let held = if self.strategy.has_several_markets() { "my markets" } else { market.base.symbol() };
        findings.judge(
            result >= holding,
            format!("I {verb} holding {held}, which changed by {}.", change(holding)),
        );

        let years = (bar.time - born).max(self.interval).over(Span::YEAR);
        let trading = portfolio.costs().trading() - before.trading();
        let hosting = portfolio.costs().hosting - before.hosting;
        let models = portfolio.costs().inference - before.inference;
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
