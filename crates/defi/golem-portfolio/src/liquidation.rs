//! A liquidation, and all that it cost.

use golem_core::format::{money, number};
use golem_core::{Amount, Price, Timestamp};
use serde::{Deserialize, Serialize};

use crate::loan::LIQUIDATION_BONUS;
use crate::posting::Posting;
use crate::value::{pair_value, signed_value};

/// What a liquidator did. Amounts are in the quote token, but for `seized`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Liquidation {
    /// When it was booked. In a backtest, that is the close of the bar in which it happened.
    pub time: Timestamp,
    /// The price that it happened at. In a backtest, that is the bar's low.
    pub price: Price,
    /// The price when it was booked.
    pub close: Price,
    /// The collateral that was taken.
    pub seized: Amount,
    /// The debt that was cleared.
    pub repaid: Amount,
    /// The part of that which the lender wrote off, since no collateral was left for it.
    pub written_off: Amount,
    /// What the liquidator took beyond what it paid.
    pub bonus: Amount,
    /// What the collateral was worth at `close`, less the debt that was cleared. It is never less than the bonus.
    pub cost: Amount,
}

impl Posting {
    /// The liquidation that this entry books at this time, if it is one.
    pub fn liquidation(&self, time: Timestamp) -> Option<Liquidation> {
        let Self::Liquidation { seized, repaid, loan, price, close } = *self else { return None };
        let worth = signed_value(seized, price, repaid.token());
        let most_paid = Amount::nearest(worth.to_f64() / (1.0 + LIQUIDATION_BONUS), repaid.token());
        let is_written_off = loan.is_empty() && repaid > most_paid.scale(1_001, 1_000);
        let paid = if is_written_off { most_paid } else { repaid };
        let (bonus, close) = (worth - paid, close.unwrap_or(price));
        let lost = pair_value([seized, -repaid], close);
        let cost = if lost > bonus { lost } else { bonus };
        Some(Liquidation { time, price, close, seized, repaid, written_off: repaid - paid, bonus, cost })
    }
}

impl Liquidation {
    /// What happened and what it cost, in a few sentences.
    pub fn words(&self) -> Vec<String> {
        let [price, close] = [self.price, self.close].map(|price| number(price.to_f64()));
        let paid = self.repaid - self.written_off;
        let mut lines = vec![format!(
            "At a price of {price}, a liquidator took {} and paid {} of the debt.",
            money(self.seized),
            money(paid)
        )];
        if self.written_off.is_positive() {
            lines.push(format!(
                "No collateral was left, so the lender wrote off the other {}.",
                money(self.written_off)
            ));
        }
        lines.push(match self.cost > self.bonus {
            true => format!(
                "That cost {}, since the price was back at {close} by the close. Of it, {} was the liquidator's bonus.",
                money(self.cost),
                number(self.bonus.to_f64())
            ),
            false => format!("That cost {}, which was the liquidator's bonus.", money(self.cost)),
        });
        lines
    }
}
