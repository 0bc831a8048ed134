//! The books, as a scene shows them.

use golem_core::format::{money, number};
use golem_core::{Amount, Untrusted};
use golem_portfolio::Valuation;
use golem_results::{Summary, Tracker};

use crate::scene::Money;

/// A holding that is worth less than this share of the capital is what a sale left behind, and no position.
const DUST: f64 = 1e-6;

/// Such as `2.50 ETH, 900.00 USDC in a pool and a debt of 400.00 USDC`.
fn describe(invested: &[(&str, Amount)]) -> String {
    let part = |&(what, amount): &(&str, Amount)| match what {
        "Holds" => money(amount),
        "In pool" => format!("{} in a pool", money(amount)),
        "Owes" => format!("a debt of {}", money(amount)),
        _ => format!("{} {}", money(amount), what.to_lowercase()),
    };
    match Vec::from_iter(invested.iter().map(part)).as_slice() {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        parts => parts.concat(),
    }
}

impl Money {
    pub(crate) fn of(tracker: &Tracker, summary: &Summary) -> Self {
        let portfolio = &tracker.books().portfolio;
        let held = portfolio.holdings().iter().map(|holding| ("Holds", holding.balance));
        let with_lenders = portfolio
            .loans()
            .iter()
            .flat_map(|loan| [("Lent", loan.lent), ("Pledged", loan.collateral), ("Owes", loan.debt)]);
        let provided = summary.liquidity.map(|result| ("In pool", result.provided));
        let is_dust = |amount: Amount| {
            let is_priced =
                amount.token() == portfolio.cash().token() || portfolio.price_of(amount.token()) > 0.0;
            is_priced && portfolio.worth(amount).to_f64() < DUST * summary.capital.to_f64()
        };
        let mut invested = Vec::from_iter(held.chain(with_lenders).chain(provided));
        invested.retain(|&(_, amount)| amount.is_positive() && !is_dust(amount));
        let sizes = [("Cash", portfolio.cash())].into_iter().chain(invested.iter().copied());
        let health = summary
            .lending
            .as_ref()
            .and_then(|result| result.health)
            .map(|health| ("Health", number(health)));
        // Without this line, cash could be more than equity with no reason shown.
        let upkeep = portfolio.costs().outside_cash();
        let is_only_gas = !summary.costs.compute.is_positive() && !summary.costs.inference.is_positive();
        let purpose = if is_only_gas { "gas" } else { "running" };
        let upkeep = upkeep.is_positive().then(|| ("Spent", format!("{} on {purpose}", money(upkeep))));
        // Nor must equity jump with no reason shown when its owner moves tokens.
        let moved = [("Paid in", summary.deposits), ("Taken out", -summary.deposits)];
        let moved = moved.into_iter().filter(|&(_, amount)| amount.is_positive() && !is_dust(amount));
        let lines =
            moved.chain(sizes).map(|(what, amount)| (what, money(amount))).chain(health).chain(upkeep);
        let mut curve = *tracker.curve();
        curve.mark(Valuation::of(portfolio).equity());
        let results = summary.liquidity.iter().flat_map(|result| result.words());
        let results = results.chain(summary.lending.iter().flat_map(|result| result.words()));
        Self {
            quote: portfolio.cash().token().to_string().into(),
            equity: summary.final_equity.to_f64(),
            net_return: summary.net_return,
            hold_return: summary.change(summary.hold_equity),
            max_drawdown: curve.max_drawdown,
            hold_max_drawdown: summary.hold_max_drawdown,
            price: tracker.last_bar().map(|bar| bar.close.to_f64()),
            deposits: summary.deposits.to_f64(),
            is_invested: !invested.is_empty(),
            position: describe(&invested).into(),
            positions: lines.map(|(what, size)| (Untrusted::new(what), size.into())).collect(),
            results: results.map(Untrusted::from).collect(),
            costs: summary.costs.named().map(|(name, cost)| (Untrusted::new(name), cost.to_f64())).into(),
        }
    }
}
