//! How much capital a strategy can take before slippage has eaten its result.
//!
//! Accounts of many sizes follow the real one. Each trades the same share of its equity at the same times, and pays the
//! slippage and gas of its own size. So one run answers for every capital.

use golem_core::format::grouped;
use golem_core::{Amount, Price, Token};
use golem_portfolio::{Candles, Costs, Fill, InstrumentId, Portfolio, Side};
use serde::{Deserialize, Serialize};

/// Each account starts with twice the capital of the one before, and the middle one with the stated depth.
const ACCOUNTS: usize = 32;

/// The capital at which a result turns bad, with every order in proportion. Amounts are in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Capacity {
    /// The purchase that moves the first market's price by 1%, at the last bar.
    pub depth: Amount,
    /// Whether that is from the pool's own liquidity, and not the stated `costs.depth`.
    pub from_pool: bool,
    /// The capital above which the run would have lost money. `None` if it would have at any, or at none.
    pub loses_above: Option<Amount>,
    /// The largest capital that was tried, if even that would have gained.
    pub still_gains_with: Option<Amount>,
    /// The capital above which it would have done worse than holding. `None` if it would have at any, or at none.
    pub trails_holding_above: Option<Amount>,
}

impl Capacity {
    /// A few sentences.
    pub fn words(&self) -> Vec<String> {
        let shown = |amount: Amount| {
            let decimals = if amount.to_f64() < 100.0 { 2 } else { 0 };
            format!("{} {}", grouped(amount.to_f64(), decimals), amount.token())
        };
        let loses =
            self.loses_above.map(|most| format!("loses money above about {} of capital", shown(most)));
        let gains =
            self.still_gains_with.map(|most| format!("would still gain with {} of capital", shown(most)));
        let trails =
            self.trails_holding_above.map(|most| format!("trails holding above about {}", shown(most)));
        let limits = Vec::from_iter(loses.or(gains).into_iter().chain(trails)).join(", and ");
        let source = if self.from_pool { "the pool's own liquidity" } else { "costs.depth" };
        vec![
            match limits.is_empty() {
                true => "It would have made no gain with any capital.".into(),
                false => format!("It {limits}."),
            },
            format!("Slippage grows with the order: {} moves the price 1%, by {source}.", shown(self.depth)),
        ]
    }
}

/// See the module's documentation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ScaledAccounts {
    /// Each account's equity over the real one's.
    sizes: [f64; ACCOUNTS],
    smallest_capital: f64,
    /// The first market's costs in the latest bar, if they came from its pool.
    in_pool: Option<Costs>,
}

impl ScaledAccounts {
    /// Accounts around a real one with this capital, unless size makes no difference to its costs.
    pub(crate) fn new(capital: Amount, costs: &Costs) -> Option<Self> {
        let smallest_capital = costs.depth?.to_f64() / f64::from(1 << (ACCOUNTS / 2));
        let sizes = std::array::from_fn(|place| nth_capital(smallest_capital, place) / capital.to_f64());
        Some(Self { sizes, smallest_capital, in_pool: None })
    }

    /// Takes each period.
    #[inline]
    pub(crate) fn see_market(&mut self, candles: &Candles, stated: &Costs) {
        if candles.activity.as_ref().is_some_and(|activity| activity.liquidity.is_some()) {
            self.in_pool = Some(stated.in_bar(candles, InstrumentId(0)));
        }
    }

    fn reserve(&self, token: Token, portfolio: &Portfolio, stated: &Costs) -> Option<f64> {
        self.in_pool.filter(|_| portfolio.id_of(token).0 == 0).unwrap_or(*stated).reserve()
    }

    /// Takes a fill that `portfolio` has not booked yet. `equity` is as of the last close.
    pub(crate) fn see_fill(&mut self, fill: &Fill, equity: f64, portfolio: &Portfolio, stated: &Costs) {
        let token = fill.quantity().token();
        let Some(reserve) = self.reserve(token, portfolio, stated) else { return };
        // What the tokens that changed hands were worth at the market's price, and what went into the pool.
        let (at_market, worth) = match fill.side {
            Side::Buy => (fill.paid - fill.fee - fill.slippage, fill.paid - fill.fee),
            Side::Sell => {
                let at_market = fill.received + fill.fee + fill.slippage;
                (at_market, at_market)
            }
        };
        let (price, worth) = (at_market.to_f64() / fill.quantity().to_f64(), worth.to_f64());
        let held = portfolio.holding(token).position.quantity.to_f64();
        let equity = (equity + held * (price - portfolio.price_of(token))).max(worth);
        let gas = fill.gas.to_f64();
        let kept_by_real = (1.0 - (fill.slippage.to_f64() + gas) / equity).max(1e-12);
        for size in &mut self.sizes {
            let order = *size * worth;
            let left = *size - (order * order / (order + reserve) + gas) / equity;
            *size = left.max(0.0) / kept_by_real;
        }
    }

    /// Takes a range's new total of uncollected fees. A larger position has a smaller share for each token in it.
    pub(crate) fn see_pool_fees(
        &mut self,
        owed: [Amount; 2],
        equity: f64,
        portfolio: &Portfolio,
        stated: &Costs,
    ) {
        let holding = portfolio.holding(owed[0].token());
        let Some(position) = portfolio.liquidity_in(holding.instrument.market) else { return };
        let Some(reserve) = self.reserve(owed[0].token(), portfolio, stated) else { return };
        let price = holding.price.map_or(0.0, Price::to_f64);
        let earned = (owed[0] - position.owed[0]).to_f64() * price + (owed[1] - position.owed[1]).to_f64();
        if earned > 0.0 && equity > 0.0 {
            let (own, share_of_equity) = (position.size() * price.sqrt(), earned / (equity + earned));
            for size in &mut self.sizes {
                *size *= 1.0 + share_of_equity * ((own + reserve) / (*size * own + reserve) - 1.0);
            }
        }
    }

    /// The result, if anything was traded. `growth` is the real account's equity over its capital, and `hold_growth` that
    /// of holding its markets.
    pub(crate) fn capacity(
        &self,
        [growth, hold_growth]: [f64; 2],
        portfolio: &Portfolio,
        stated: &Costs,
    ) -> Option<Capacity> {
        let costs = self.in_pool.unwrap_or(*stated);
        let (depth, reserve) = costs.depth.zip(costs.reserve()).filter(|_| portfolio.fills() > 0)?;
        let markets = portfolio.holdings().iter().filter(|holding| !holding.instrument.is_refuge).count();
        let (real_capital, fixed) = (portfolio.capital().to_f64(), portfolio.costs().outside_cash().to_f64());
        let growths: [f64; ACCOUNTS] = std::array::from_fn(|place| {
            (self.sizes[place] * (growth * real_capital + fixed) - fixed)
                / nth_capital(self.smallest_capital, place)
        });
        // Holding slips too, once in each market.
        let kept_by_holding = |capital: f64| 1.0 / (1.0 + capital / (reserve * markets as f64));
        let over_holding = std::array::from_fn(|place| {
            let kept = kept_by_holding(nth_capital(self.smallest_capital, place));
            growths[place] / (hold_growth * kept / kept_by_holding(real_capital))
        });
        let rounded = |capital: f64| Amount::nearest(two_digits(capital), depth.token());
        Some(Capacity {
            depth: rounded(depth.to_f64()),
            from_pool: self.in_pool.is_some(),
            loses_above: self.falls_under_one(&growths).map(rounded),
            still_gains_with: (growths[ACCOUNTS - 1] > 1.0)
                .then(|| rounded(nth_capital(self.smallest_capital, ACCOUNTS - 1))),
            trails_holding_above: self.falls_under_one(&over_holding).map(rounded),
        })
    }

    /// The first capital at which a ratio that has been above 1 falls under it.
    fn falls_under_one(&self, ratios: &[f64; ACCOUNTS]) -> Option<f64> {
        let place = ratios.windows(2).position(|pair| pair[0] > 1.0 && pair[1] <= 1.0)?;
        // Slippage takes a share of each order that is nearly in proportion to the capital, so the logarithm is nearly a line.
        let [above, under] = [place, place + 1].map(|place| libm::log(ratios[place].max(1e-12)));
        Some(nth_capital(self.smallest_capital, place) * (1.0 + above / (above - under)))
    }
}

fn nth_capital(smallest: f64, place: usize) -> f64 {
    smallest * (1u64 << place) as f64
}

fn two_digits(value: f64) -> f64 {
    let unit = libm::exp10(libm::log10(value).floor() - 1.0);
    (value / unit).round() * unit
}
