//! The books, as a scene shows them.

use golem_core::format::{money, number};
use golem_core::{Amount, Untrusted};
use golem_results::{Summary, Tracker};

use crate::scene::Money;

impl Money {
    pub(crate) fn of(tracker: &Tracker, summary: &Summary) -> Self {
        let portfolio = &tracker.books().portfolio;
        let held = portfolio.holdings().iter().map(|holding| ("Holds", holding.balance));
        let with_lenders = portfolio
            .loans()
            .iter()
            .flat_map(|loan| [("Lent", loan.lent), ("Pledged", loan.collateral), ("Owes", loan.debt)]);
        let provided = summary.liquidity.map(|result| ("In pool", result.provided));
        let invested: Vec<(&str, Amount)> =
            held.chain(with_lenders).chain(provided).filter(|(_, amount)| amount.is_positive()).collect();
        let sizes = [("Cash", portfolio.cash())].into_iter().chain(invested.iter().copied());
        let health =
            summary.lending.and_then(|result| result.health).map(|health| ("Health", number(health)));
        // Without this line, cash could be more than equity with no reason shown.
        let upkeep = portfolio.costs().outside_cash();
        let upkeep = upkeep.is_positive().then(|| ("Upkeep", format!("-{}", money(upkeep))));
        let lines = sizes.map(|(what, amount)| (what, money(amount))).chain(health).chain(upkeep);
        let results = summary.liquidity.iter().flat_map(|result| result.words());
        let results = results.chain(summary.lending.iter().flat_map(|result| result.words()));
        Self {
            quote: portfolio.cash().token().to_string().into(),
            equity: summary.final_equity.to_f64(),
            net_return: summary.net_return,
            hold_return: summary.change(summary.hold_equity),
            max_drawdown: summary.max_drawdown,
            hold_max_drawdown: summary.hold_max_drawdown,
            price: tracker.last_bar().map(|bar| bar.close.to_f64()),
            is_invested: !invested.is_empty(),
            positions: lines.map(|(what, size)| (Untrusted::new(what), size.into())).collect(),
            results: results.map(Untrusted::from).collect(),
            costs: summary.costs.named().map(|(name, cost)| (Untrusted::new(name), cost.to_f64())).into(),
        }
    }
}
