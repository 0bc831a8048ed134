//! A Golem beside its backtest.

use golem_core::{Amount, Price, Timestamp, Token, Untrusted};
use golem_portfolio::{Portfolio, Side};
use serde::Serialize;

use super::attribution::{Attribution, Pairing};
use super::cause::{GapCause, Split};
use super::legs::{Leg, SwapLeg};

/// How a Golem has done, beside a backtest of the bars that it saw.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// Its strategy's title.
    pub title: Untrusted,
    /// Its first tick.
    pub start: Timestamp,
    /// Its last.
    pub end: Timestamp,
    /// How many ticks it has had.
    pub bars: u64,
    /// The backtest's equity, net of every cost.
    pub backtest_equity: Amount,
    /// The Golem's, at the same prices.
    pub live_equity: Amount,
    /// The Golem's profit less the backtest's. Deposits and withdrawals are no profit.
    pub gap: Amount,
    /// The parts of that which have a cause.
    pub causes: GapByCause,
    /// The rest of it.
    pub unexplained: Amount,
    /// Every swap of both, in order.
    pub trades: Vec<TradePair>,
}

/// What each cause gained the Golem against its backtest. A cost is below zero.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct GapByCause {
    /// The market was not at the backtest's price when an order was sent at once.
    pub price: Amount,
    /// Fills at worse prices than the market's.
    pub slippage: Amount,
    /// Swap fees.
    pub fees: Amount,
    /// Transactions.
    pub gas: Amount,
    /// Orders that were sent late, or again.
    pub delay: Amount,
    /// Orders that a guard or the grant held.
    pub held_orders: Amount,
    /// Time for which it was not running, or could not read the chain.
    pub downtime: Amount,
    /// Time for which its owner had paused it.
    pub paused: Amount,
    /// Its owner's own trades, and tokens that they moved.
    pub owner: Amount,
    /// Pool fees, impermanent loss, interest and liquidations.
    pub liquidity_and_loans: Amount,
    /// Hosting and models.
    pub running_costs: Amount,
}

/// A swap, and its counterpart if both made it.
#[derive(Clone, Debug, Serialize)]
pub struct TradePair {
    /// What was bought or sold.
    pub asset: Untrusted,
    /// Which of those.
    pub side: Side,
    /// The rule, the setting or the command that sent it.
    pub rule: Untrusted,
    /// The backtest's fill.
    pub backtest: Option<ComparedFill>,
    /// The Golem's.
    pub live: Option<ComparedFill>,
    /// The main reason for which they differ, costs aside.
    pub cause: Option<GapCause>,
    /// What the market's price gained the Golem on the tokens that both traded.
    pub price_gap: Option<Amount>,
}

/// One of a pair of fills.
#[derive(Clone, Debug, Serialize)]
pub struct ComparedFill {
    /// When it was.
    pub time: Timestamp,
    /// The base tokens.
    pub quantity: Amount,
    /// Its price, after slippage and before the fee.
    pub price: Price,
    /// Its transaction, unless it was simulated.
    pub tx_hash: Option<String>,
}

fn signed(value: f64, token: Token) -> Amount {
    Amount::nearest(value, token) - Amount::nearest(-value, token)
}

fn from_liquidity_and_loans(portfolio: &Portfolio) -> Amount {
    let ((fees, loss), earnings) = (portfolio.liquidity_results(), portfolio.earnings());
    fees - loss + earnings.interest_earned - earnings.interest_charged
}

impl GapByCause {
    pub(super) fn new(market: Split, backtest: &Portfolio, live: &Portfolio) -> Self {
        let part = |cause| signed(market[cause], live.cash().token());
        let (assumed, paid) = (backtest.costs(), live.costs());
        Self {
            price: part(GapCause::Price),
            slippage: assumed.slippage - paid.slippage,
            fees: assumed.fees - paid.fees,
            gas: assumed.gas - paid.gas,
            delay: part(GapCause::Delay),
            held_orders: part(GapCause::HeldOrders),
            downtime: part(GapCause::Downtime),
            paused: part(GapCause::Paused),
            owner: part(GapCause::Owner),
            liquidity_and_loans: part(GapCause::LiquidityAndLoans) + from_liquidity_and_loans(live)
                - from_liquidity_and_loans(backtest),
            running_costs: assumed.hosting + assumed.inference - paid.hosting - paid.inference,
        }
    }

    /// Each cause's name, its part, and what it means.
    pub fn rows(&self) -> [(&'static str, Amount, &'static str); 11] {
        [
            ("Price", self.price, "the market was not at the backtest's price"),
            ("Slippage", self.slippage, "against what the backtest assumed"),
            ("Fees", self.fees, "on swaps"),
            ("Gas", self.gas, "on all transactions"),
            ("Delay", self.delay, "orders that were sent late, or again"),
            ("Held orders", self.held_orders, "by a guard or the grant"),
            ("Downtime", self.downtime, "while it was not running, or had no chain"),
            ("Paused", self.paused, "while you had paused it"),
            ("Your own", self.owner, "trades and transfers that you made"),
            ("Liquidity, loans", self.liquidity_and_loans, "fees, losses and interest"),
            ("Running costs", self.running_costs, "hosting and models"),
        ]
    }

    /// All the parts together.
    pub fn total(&self) -> Amount {
        self.rows().iter().fold(Amount::zero(self.price.token()), |sum, (_, part, _)| sum + *part)
    }
}

impl Attribution {
    pub(super) fn trades(&self, legs: &[Leg], quote: Token) -> Vec<TradePair> {
        let swap = |place: Option<usize>| legs[place?].swap.as_ref();
        let fill = |SwapLeg { execution, fill, .. }: &SwapLeg| ComparedFill {
            time: execution.time,
            quantity: fill.quantity(),
            price: fill.price,
            tx_hash: execution.gas.map(|gas| gas.hash.to_string()),
        };
        let pair = |&Pairing { backtest, golem, cause, price_gap }: &Pairing| {
            let either = swap(backtest.or(golem))?;
            let price_gap = price_gap.map(|gap| signed(gap, quote));
            let is_same = cause == Some(GapCause::Price) && price_gap.is_some_and(|gap| gap.units() == 0);
            Some(TradePair {
                asset: Untrusted::new(either.fill.quantity().token().symbol()),
                side: either.fill.side,
                rule: either.sender.clone(),
                backtest: swap(backtest).map(fill),
                live: swap(golem).map(fill),
                cause: cause.filter(|_| !is_same),
                price_gap,
            })
        };
        self.pairings.iter().filter_map(pair).collect()
    }
}
