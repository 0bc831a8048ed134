//! What liquidity and loans have come to.

use golem_core::Amount;
use golem_core::format::{count, grouped, money, percent};
use golem_defi::{Books, Strategy, Trading};
use serde::{Deserialize, Serialize};

/// What providing liquidity did. Amounts are in the quote token, and an open position is valued at the last close.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LiquidityResult {
    /// How many positions were opened.
    pub positions: u64,
    /// The fees that they earned.
    pub fees: Amount,
    /// Whether any of that is an estimate, for want of the pool's own history.
    pub estimated: bool,
    /// What they gave back less than holding their tokens would have.
    pub impermanent_loss: Amount,
    /// The run's swap fees, slippage and gas.
    pub costs: Amount,
    /// The first less the other two.
    pub net: Amount,
    /// Of the ticks with a position, the share on which the price was in its range.
    pub in_range: f64,
    /// The prices at the ends of the range that is open, if one is.
    pub range: Option<[f64; 2]>,
    /// What is in the pool now.
    pub provided: Amount,
}

/// What lending and borrowing did, and how they stand.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LendingResult {
    /// Interest received.
    pub earned: Amount,
    /// Interest charged.
    pub charged: Amount,
    /// Whether any of that is at an assumed rate, for want of the lender's own history.
    pub estimated: bool,
    /// What liquidators took beyond what they repaid.
    pub liquidated: Amount,
    /// The lowest health at any tick with a loan.
    pub lowest_health: Option<f64>,
    /// What is lent now.
    pub lent: Amount,
    /// The base tokens that are pledged.
    pub pledged: Amount,
    /// What is owed.
    pub debt: Amount,
    /// The loan's health.
    pub health: Option<f64>,
}

/// What the books do not keep.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// The ticks with a position, and those of them in range.
    pooled: [u64; 2],
    has_lent: bool,
    lowest_health: Option<f64>,
}

impl Watch {
    pub(crate) fn see(&mut self, strategy: &Strategy, books: &Books, price: f64) {
        if let Some(position) = books.position {
            self.pooled = [self.pooled[0] + 1, self.pooled[1] + u64::from(position.is_in_range(price))];
        }
        self.has_lent |= (books.lent + books.debt).is_positive();
        let health = Some(strategy.lending().health(books, price)).filter(|health| health.is_finite());
        self.lowest_health = self.lowest_health.into_iter().chain(health).reduce(f64::min);
    }

    pub(crate) fn liquidity(&self, trading: &Trading) -> Option<LiquidityResult> {
        let (books, price) = (trading.books(), trading.last_bar()?.close);
        let ([fees, impermanent_loss], costs) = (books.pool_results(price), books.trading_costs());
        let principal = books.position.map(|open| open.principal(price.to_f64()));
        (books.gains.opened > 0).then(|| LiquidityResult {
            positions: books.gains.opened,
            fees,
            estimated: books.gains.is_estimated[0],
            impermanent_loss,
            costs,
            net: fees - impermanent_loss - costs,
            in_range: self.pooled[1] as f64 / self.pooled[0].max(1) as f64,
            range: books.position.map(|open| open.range.prices(trading.strategy().market())),
            provided: principal
                .map_or(Amount::zero(fees.token()), |[base, quote]| trading.worth(base) + quote),
        })
    }

    pub(crate) fn lending(&self, trading: &Trading) -> Option<LendingResult> {
        let (books, price) = (trading.books(), trading.last_bar()?.close.to_f64());
        let Books { lent, pledged, debt, gains, .. } = *books;
        (self.has_lent || (lent + debt).is_positive() || pledged.is_positive()).then(|| LendingResult {
            earned: gains.earned,
            charged: gains.charged,
            estimated: gains.is_estimated[1],
            liquidated: gains.liquidated,
            lowest_health: self.lowest_health,
            lent,
            pledged,
            debt,
            health: Some(trading.strategy().lending().health(books, price))
                .filter(|health| health.is_finite()),
        })
    }
}

impl LiquidityResult {
    /// A few sentences.
    pub fn words(&self) -> Vec<String> {
        let [fees, loss, costs, net] = [self.fees, self.impermanent_loss, self.costs, self.net]
            .map(|amount| grouped(amount.to_f64(), 2));
        let mut lines = vec![
            format!(
                "{}, in range {} of the time.",
                count(self.positions, "position"),
                percent(self.in_range)
            ),
            format!(
                "Fees earned {fees}, less impermanent loss {loss} and costs {costs}: {net} {}.",
                self.net.token()
            ),
        ];
        lines.extend(self.range.map(|ends| {
            let [low, high] = ends.map(golem_core::format::number);
            format!("It has {} between {low} and {high}.", money(self.provided))
        }));
        lines.extend(
            self.estimated
                .then(|| "ESTIMATED FEES: candles do not say what a pool traded; its own file does.".into()),
        );
        lines
    }
}

impl LendingResult {
    /// A few sentences.
    pub fn words(&self) -> Vec<String> {
        let lines = [
            Some(format!("Interest earned {}, and charged {}.", money(self.earned), money(self.charged))),
            self.lent.is_positive().then(|| format!("It has {} lent.", money(self.lent))),
            self.health.map(|health| {
                format!(
                    "It owes {} against {}, at a health of {health:.2}.",
                    money(self.debt),
                    money(self.pledged)
                )
            }),
            self.lowest_health.map(|health| format!("Its lowest health was {health:.2}.")),
            self.liquidated
                .is_positive()
                .then(|| format!("LIQUIDATED: that cost {}.", money(self.liquidated))),
            self.estimated.then(|| {
                "ESTIMATED INTEREST: some is at an assumed rate, for want of --rates that cover it.".into()
            }),
        ];
        lines.into_iter().flatten().collect()
    }
}
