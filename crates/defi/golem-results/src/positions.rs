//! What positions, liquidity and loans have come to.

use golem_core::format::{count, grouped, money, number, percent};
use golem_core::{Amount, Timestamp};
use golem_portfolio::{FeeEstimate, Liquidation, LoanTerms, PoolTerms, Portfolio};
use serde::{Deserialize, Serialize};

/// How many liquidations a result lists.
const LIQUIDATIONS_KEPT: usize = 100;

/// What providing liquidity did. Amounts are in the quote token, and an open position is valued at the last close.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LiquidityResult {
    /// How many positions were opened.
    pub positions: u64,
    /// The fees that they earned, after the protocol's share.
    pub fees: Amount,
    /// That share.
    pub protocol_fee: f64,
    /// Whether any of that is an estimate, for want of the pool's own history.
    pub estimated: bool,
    /// The least and the most that the fees are likely to have been, if they are the fitted estimate.
    pub fees_range: Option<[Amount; 2]>,
    /// That estimate's mean error over a week, on pools that it was not fitted to.
    pub estimate_error: Option<f64>,
    /// What they gave back less than holding their tokens would have.
    pub impermanent_loss: Amount,
    /// The run's swap fees, slippage and gas.
    pub costs: Amount,
    /// The fees, less the impermanent loss and the costs.
    pub net: Amount,
    /// Of the ticks with a position, the share on which the price was in its range.
    pub in_range: f64,
    /// The prices at the ends of the range that is open, if one is.
    pub range: Option<[f64; 2]>,
    /// What is in the pool now.
    pub provided: Amount,
}

/// What lending and borrowing did, and how they stand.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LendingResult {
    /// Interest received.
    pub earned: Amount,
    /// Interest charged.
    pub charged: Amount,
    /// Whether any of that is at an assumed rate, for want of the lender's own history.
    pub estimated: bool,
    /// What all liquidations cost.
    pub liquidated: Amount,
    /// The latest of them, up to 100, oldest first.
    pub liquidations: Vec<Liquidation>,
    /// The lowest health at any tick with a loan, or at a liquidation.
    pub lowest_health: Option<f64>,
    /// What is lent now.
    pub lent: Amount,
    /// The base tokens that are posted as collateral.
    pub pledged: Amount,
    /// What is owed.
    pub debt: Amount,
    /// The loan's health.
    pub health: Option<f64>,
}

/// A position in one instrument. Amounts are in the quote token, but for `quantity`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PositionResult {
    /// The base token's symbol.
    pub asset: String,
    /// How many are held, in the wallet or as collateral. Below zero for a short.
    pub quantity: Amount,
    /// Their mean fill price, unless there are none.
    pub entry_price: Option<f64>,
    /// The close after which the position was opened, unless there is none.
    pub opened: Option<Timestamp>,
    /// What they are worth at the last close.
    pub worth: Amount,
    /// That, less what they cost.
    pub unrealised: Amount,
    /// The profit on all that has been sold, by average cost, less all swap fees.
    pub realised: Amount,
}

impl PositionResult {
    /// That of each instrument that is held or has been traded.
    pub(crate) fn all(portfolio: &Portfolio) -> Vec<Self> {
        let positions = portfolio.holdings().iter().map(|holding| holding.position);
        let results = positions.filter(|position| !position.is_flat() || position.realised.units() != 0).map(
            |position| {
                let worth = portfolio.worth(position.quantity);
                Self {
                    asset: position.quantity.token().to_string(),
                    quantity: position.quantity,
                    entry_price: position.entry_price(),
                    opened: position.opened,
                    worth,
                    unrealised: worth - position.cost,
                    realised: position.realised,
                }
            },
        );
        results.collect()
    }

    /// One line, such as `2.00 ETH from 2,500.00: +120.00 USDC open, -2.50 realised`.
    pub fn words(&self) -> String {
        let signed = |amount: Amount| {
            format!("{}{}", if amount.is_positive() { "+" } else { "" }, number(amount.to_f64()))
        };
        let (realised, quote) = (signed(self.realised), self.realised.token());
        match self.entry_price {
            Some(entry) => {
                let (quantity, open) = (money(self.quantity), signed(self.unrealised));
                format!("{quantity} from {}: {open} {quote} open, {realised} realised", number(entry))
            }
            None => format!("no {}: {realised} {quote} realised", self.asset),
        }
    }
}

/// What the ticks have shown of liquidity and loans, which the books do not keep.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PositionHistory {
    ticks_providing: u64,
    ticks_in_range: u64,
    has_used_lender: bool,
    lowest_health: Option<f64>,
    #[serde(default)]
    liquidations: Vec<Liquidation>,
}

impl PositionHistory {
    /// `portfolio` has not booked the liquidation yet.
    pub(crate) fn see_liquidation(
        &mut self,
        liquidation: Liquidation,
        portfolio: &Portfolio,
        terms: &LoanTerms,
    ) {
        let loan = portfolio.loan_in(portfolio.holding(liquidation.seized.token()).instrument.market);
        let health = terms.health(&loan, liquidation.price.to_f64());
        self.lowest_health = self.lowest_health.into_iter().chain([health]).reduce(f64::min);
        self.has_used_lender = true;
        self.liquidations.drain(..self.liquidations.len().saturating_sub(LIQUIDATIONS_KEPT - 1));
        self.liquidations.push(liquidation);
    }

    pub(crate) fn see(&mut self, portfolio: &Portfolio, terms: &LoanTerms) {
        for position in portfolio.liquidity() {
            self.ticks_providing += 1;
            self.ticks_in_range +=
                u64::from(position.is_in_range(portfolio.price_of(position.market().base)));
        }
        self.has_used_lender |= (portfolio.lent() + portfolio.debt()).is_positive();
        self.lowest_health = self.lowest_health.into_iter().chain(health(portfolio, terms)).reduce(f64::min);
    }

    pub(crate) fn liquidity(&self, portfolio: &Portfolio, pool: &PoolTerms) -> Option<LiquidityResult> {
        let (fees, impermanent_loss) = portfolio.liquidity_results();
        let (earnings, costs) = (portfolio.earnings(), portfolio.costs().trading());
        let worth = portfolio.liquidity().iter().map(|open| {
            let [base, quote] = open.principal(portfolio.price_of(open.market().base));
            portfolio.worth(base) + quote
        });
        let is_fitted = earnings.fees_are_estimated && pool.fee_cover.is_none();
        (earnings.ranges_opened > 0).then(|| LiquidityResult {
            positions: earnings.ranges_opened,
            fees,
            protocol_fee: pool.protocol_fee.to_f64(),
            estimated: earnings.fees_are_estimated,
            fees_range: is_fitted.then(|| FeeEstimate::range(fees)),
            estimate_error: is_fitted.then_some(FeeEstimate::ERROR),
            impermanent_loss,
            costs,
            net: fees - impermanent_loss - costs,
            in_range: self.ticks_in_range as f64 / self.ticks_providing.max(1) as f64,
            range: portfolio.liquidity().first().map(|open| open.range.prices(open.market())),
            provided: worth.fold(Amount::zero(fees.token()), |sum, worth| sum + worth),
        })
    }

    pub(crate) fn lending(&self, portfolio: &Portfolio, terms: &LoanTerms) -> Option<LendingResult> {
        let earnings = portfolio.earnings();
        let no_collateral = Amount::zero(portfolio.holdings()[0].instrument.base());
        (self.has_used_lender || !portfolio.loans().is_empty()).then(|| LendingResult {
            earned: earnings.interest_earned,
            charged: earnings.interest_charged,
            estimated: earnings.interest_is_estimated,
            liquidated: earnings.liquidation_loss,
            liquidations: self.liquidations.clone(),
            lowest_health: self.lowest_health,
            lent: portfolio.lent(),
            pledged: portfolio.loans().first().map_or(no_collateral, |loan| loan.collateral),
            debt: portfolio.debt(),
            health: health(portfolio, terms),
        })
    }
}

fn health(portfolio: &Portfolio, terms: &LoanTerms) -> Option<f64> {
    Some(portfolio.health(terms)).filter(|health| health.is_finite())
}

impl LiquidityResult {
    /// A few sentences.
    pub fn words(&self) -> Vec<String> {
        let [fees, loss, costs, net] = [self.fees, self.impermanent_loss, self.costs, self.net]
            .map(|amount| grouped(amount.to_f64(), 2));
        let mut lines = vec![
            format!(
                "{} opened so far, with {} open now. In range {} of the time.",
                count(self.positions, "position"),
                if self.range.is_some() { "one" } else { "none" },
                percent(self.in_range)
            ),
            format!(
                "Fees earned {fees}, less impermanent loss {loss} and costs {costs}: {net} {}.",
                self.net.token()
            ),
        ];
        lines.extend(self.range.map(|ends| {
            let [low, high] = ends.map(number);
            format!("It has {} between {low} and {high}.", money(self.provided))
        }));
        if self.protocol_fee > 0.0 {
            lines
                .push(format!("Those fees are net of the protocol's share, {}.", percent(self.protocol_fee)));
        }
        lines.extend(
            self.estimated
                .then(|| "ESTIMATED FEES: candles do not say what a pool traded; its own file does.".into()),
        );
        lines.extend(self.fees_range.zip(self.estimate_error).map(|([least, most], error)| {
            format!(
                "Expect {} to {}. On 0.05% pools of ETH that it was not fitted to, the estimate was off by {:.0}% in an average week.",
                number(least.to_f64()),
                money(most),
                100.0 * error
            )
        }));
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
            self.describe_liquidations(),
            self.estimated.then(|| {
                "ESTIMATED INTEREST: some is at an assumed rate, for want of --rates that cover it.".into()
            }),
        ];
        lines.into_iter().flatten().collect()
    }

    fn describe_liquidations(&self) -> Option<String> {
        let last = self.liquidations.last()?;
        let (time, words) = (last.time.minute(), last.words().join(" "));
        Some(match self.liquidations.len() {
            1 => format!("LIQUIDATED by {time} UTC. {words}"),
            _ => format!(
                "LIQUIDATED more than once, at a cost of {} in all. The last was by {time} UTC. {words}",
                money(self.liquidated)
            ),
        })
    }
}
