//! A grant's limits, as a simulated fill meets them. On a chain, PolicyCage counts the same things.

use golem_core::{Amount, Share, Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::movement::{Move, MoveKind};
use crate::order::{OrderKind, Receipt};
use crate::portfolio::Portfolio;
use crate::reasons::{HoldReason, Infeasible, OrderError};
use crate::swap::{Side, Swap};

/// How many times an exit is halved to bring its price within the band.
pub const EXIT_HALVINGS: usize = 4;
/// How long an announced purchase can be made for, once its notice is over.
const ANNOUNCEMENT_LASTS: Span = Span::HOUR;

/// What a grant allows. Amounts are in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantLimits {
    /// What the Golem may trade with.
    pub capital: Amount,
    /// How long the grant lasts.
    pub length: Span,
    /// The period over which purchases and losses are counted.
    pub period: Span,
    /// The most that purchases may spend in a period.
    pub turnover: Amount,
    /// Purchases stop once fees and slippage have cost this much in a period.
    pub loss: Amount,
    /// The most that a purchase may lose to its fee and slippage, in basis points.
    pub band: u32,
    /// The same for a sale.
    pub exit_band: u32,
    /// What purchases may spend in a period without notice.
    pub unannounced: Amount,
    /// How long ahead any further purchase must be announced.
    pub notice: Span,
    /// The most that it may owe.
    pub debt: Amount,
}

impl GrantLimits {
    /// How long a grant lasts unless its owner chooses.
    pub const USUAL_LENGTH: Span = Span::days(30);

    /// Those of a grant of this capital whose owner chose nothing.
    pub fn usual(capital: Amount) -> Self {
        Self {
            capital,
            length: Self::USUAL_LENGTH,
            period: Span::DAY,
            turnover: capital.scale(5, 1),
            loss: capital.scale(1, 100),
            band: 100,
            exit_band: 300,
            unannounced: capital.scale(2, 1),
            notice: Span::from_seconds(600),
            debt: capital,
        }
    }
}

/// A grant's limits, and how much of them the present period has used.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GrantUsage {
    limits: GrantLimits,
    period_end: Timestamp,
    turnover: Amount,
    unannounced: Amount,
    loss: Amount,
    /// When the notice of an announced purchase is over.
    ready: Option<Timestamp>,
}

/// What a receipt counts as, under a grant.
struct Usage {
    /// Nothing, for an exit.
    purchased: Amount,
    /// What was given up at the market's price, and how much of that was lost to the fee and slippage.
    given: Amount,
    lost: Amount,
}

impl Usage {
    fn of(receipt: &Receipt, portfolio: &Portfolio) -> Self {
        let nothing = Amount::zero(portfolio.cash().token());
        match *receipt {
            Receipt::Fill(fill) => {
                let lost = fill.fee + fill.slippage;
                let given = if fill.side == Side::Buy { fill.paid } else { fill.received + lost };
                // Going into a refuge is an exit, and coming back is a purchase.
                let is_refuge = portfolio.holding(receipt.asset()).instrument.is_refuge;
                Self {
                    purchased: if (fill.side == Side::Buy) != is_refuge { given } else { nothing },
                    given,
                    lost,
                }
            }
            Receipt::Move(moved) => {
                // Quote tokens in a pool are a purchase that waits for a price.
                let purchased = if moved.kind == MoveKind::Provide { moved.tokens[1] } else { nothing };
                Self { purchased, given: moved.tokens[1] + moved.slippage(), lost: moved.slippage() }
            }
        }
    }
}

impl GrantUsage {
    /// A grant of which nothing has been used.
    pub fn new(limits: GrantLimits) -> Self {
        let nothing = Amount::zero(limits.capital.token());
        let period_end = Timestamp::default();
        Self { limits, period_end, turnover: nothing, unannounced: nothing, loss: nothing, ready: None }
    }

    /// Its limits.
    pub fn limits(&self) -> &GrantLimits {
        &self.limits
    }

    /// How it stands at a time. The first order after a period's end begins the next.
    fn at(&self, time: Timestamp) -> Self {
        let ready = self.ready.filter(|&ready| time < ready + ANNOUNCEMENT_LASTS);
        match time >= self.period_end {
            true => Self { period_end: time + self.limits.period, ready, ..Self::new(self.limits) },
            false => Self { ready, ..*self },
        }
    }

    /// Counts what an order did.
    pub fn book(&mut self, time: Timestamp, receipt: &Receipt, portfolio: &Portfolio) {
        let usage = Usage::of(receipt, portfolio);
        *self = self.at(time);
        self.turnover += usage.purchased;
        self.loss += usage.lost;
        if self.unannounced + usage.purchased <= self.limits.unannounced {
            self.unannounced += usage.purchased;
        } else {
            self.ready = None;
        }
    }

    /// Notes that a purchase has been announced, and can be made from this time.
    pub fn announce(&mut self, ready: Timestamp) {
        self.ready = Some(ready);
    }

    /// Why the grant would not allow this receipt in the bar that opens at `time`, if it would not. `portfolio` has not
    /// booked it yet. A notice that ends inside the bar holds nothing up, since no price is known for that moment.
    pub fn objection(
        &self,
        (time, interval): (Timestamp, Span),
        receipt: &Receipt,
        portfolio: &Portfolio,
    ) -> Option<HoldReason> {
        let (now, limits, usage) = (self.at(time), &self.limits, Usage::of(receipt, portfolio));
        let is_purchase = usage.purchased.is_positive();
        let band = if is_purchase { limits.band } else { limits.exit_band };
        let ready = now.ready.unwrap_or(time + limits.notice);
        if let Some((_, reason)) = now.room(receipt, portfolio).filter(|(share, _)| *share < 1.0) {
            Some(reason)
        } else if usage.lost > usage.given.scale(band.into(), 10_000) {
            Some(HoldReason::FarFromOracle)
        } else if !is_purchase {
            None
        } else if now.loss + usage.lost > limits.loss {
            Some(HoldReason::LossSpent)
        } else if now.unannounced + usage.purchased > limits.unannounced && ready >= time + interval {
            Some(HoldReason::Announced { amount: usage.purchased, ready })
        } else {
            None
        }
    }

    /// For a purchase or a loan, the share of it that the tightest limit on its size leaves room for, and that limit.
    fn room(&self, receipt: &Receipt, portfolio: &Portfolio) -> Option<(f64, HoldReason)> {
        let (limits, purchased) = (&self.limits, Usage::of(receipt, portfolio).purchased);
        let share = |room: Amount, wanted: Amount| room.to_f64() / wanted.to_f64();
        if let Receipt::Move(Move { kind: MoveKind::Borrow, tokens: [_, borrowed], .. }) = receipt {
            return Some((share(limits.debt - portfolio.debt(), *borrowed), HoldReason::DebtLimit));
        }
        let (spent, not_granted) = (-receipt.wallet_change()[1], portfolio.capital() - limits.capital);
        let by_turnover = purchased
            .is_positive()
            .then(|| (share(limits.turnover - self.turnover, purchased), HoldReason::TurnoverSpent));
        let by_capital = (spent.is_positive() && not_granted.is_positive())
            .then(|| (share(portfolio.cash() - not_granted, spent), HoldReason::CapitalSpent));
        by_turnover.into_iter().chain(by_capital).min_by(|one, other| one.0.total_cmp(&other.0))
    }

    /// Fills an order as a live Golem would under this grant: a purchase or a loan is cut down to the room that is left,
    /// and an exit is halved until its price is within the band. `fill` is the simulated fill.
    pub fn fill(
        &self,
        bar: (Timestamp, Span),
        order: &OrderKind,
        portfolio: &Portfolio,
        fill: impl Fn(&OrderKind) -> Result<Receipt, Infeasible>,
    ) -> Result<Receipt, OrderError> {
        let mut receipt = fill(order)?;
        // A sliver of an order is not worth its gas.
        if let Some((share, _)) =
            self.at(bar.0).room(&receipt, portfolio).filter(|room| (0.01..1.0).contains(&room.0))
        {
            // A little under, so that rounding cannot take it past the limit.
            receipt = fill(&part_of(order, &receipt, share * (1.0 - 1e-9)))?;
        }
        let is_exit = match receipt {
            Receipt::Fill(_) => !Usage::of(&receipt, portfolio).purchased.is_positive(),
            Receipt::Move(moved) => moved.kind == MoveKind::Deleverage,
        };
        for _ in 0..EXIT_HALVINGS {
            if is_exit && self.objection(bar, &receipt, portfolio) == Some(HoldReason::FarFromOracle) {
                receipt = fill(&part_of(order, &receipt, 0.5))?;
            }
        }
        self.objection(bar, &receipt, portfolio).map_or(Ok(receipt), |reason| Err(reason.into()))
    }
}

/// The order for a share of what this receipt did.
fn part_of(order: &OrderKind, receipt: &Receipt, share: f64) -> OrderKind {
    let share = Share::nearest(share);
    match (*order, receipt) {
        (OrderKind::Swap(swap), Receipt::Fill(fill)) => {
            OrderKind::Swap(Swap { pay: fill.paid.share(share), ..swap })
        }
        (OrderKind::Move(wanted), Receipt::Move(moved)) => {
            OrderKind::Move(Move { tokens: moved.tokens.map(|tokens| tokens.share(share)), ..wanted })
        }
        _ => unreachable!("a swap has a fill, and a move has a move"),
    }
}
