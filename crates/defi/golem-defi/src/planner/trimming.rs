//! Bringing the whole portfolio's exposure down, for a limit, a model or a death.

use golem_portfolio::InstrumentId;

use super::{Account, Goal, Intent};

/// An excess under this share of equity is not worth an order.
const NEGLIGIBLE: f64 = 0.001;

/// A trim as one sale for each instrument that it takes from. Any other intent, or a trim with nothing to sell, is
/// returned as it is.
pub(crate) fn split(account: &Account, intent: Intent) -> Vec<Intent> {
    let Goal::Trim(share) = intent.goal else { return vec![intent] };
    let (portfolio, valuation) = (account.portfolio(), account.valuation());
    let mut traded = traded_last_first(account);
    if let [only] = traded[..] {
        return vec![Goal::Lower(share).of(only)];
    }
    let equity = valuation.trading_equity();
    let mut excess = valuation.at_risk() - account.reserved.sold.to_f64() - share * equity;
    let mut sales = Vec::new();
    traded.sort_by_key(|&id| account.is_doubtful(id));
    for id in traded {
        let worth = valuation.worth(id);
        let has_range = portfolio.liquidity_in(portfolio.holdings()[id.0].instrument.market).is_some();
        if share == 0.0 && (worth > 0.0 || has_range) {
            sales.push(Goal::Lower(0.0).of(id));
        } else if worth > 0.0 && excess > NEGLIGIBLE * equity {
            sales.push(if excess >= worth { Goal::Lower(0.0) } else { Goal::Sell(excess) }.of(id));
            excess -= worth;
        }
    }
    if sales.is_empty() { vec![intent] } else { sales }
}

/// Every instrument but the refuge. An owner lists the one that matters most first, so it is sold last.
pub(super) fn traded_last_first(account: &Account) -> Vec<InstrumentId> {
    let holdings = account.portfolio().holdings().iter().enumerate().rev();
    holdings.filter(|(_, holding)| !holding.instrument.is_refuge).map(|(id, _)| InstrumentId(id)).collect()
}
