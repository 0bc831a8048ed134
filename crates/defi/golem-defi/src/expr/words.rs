//! Says an expression in plain words.

use golem_core::format;
use golem_ta::IndicatorKind;

use super::{Expr, Function, Measure, Op, Term};

impl Term {
    fn words(self) -> String {
        self.own_words() + &self.market.prefix.map_or(String::new(), |token| format!(" in {token}"))
    }

    fn own_words(self) -> String {
        let span = self.span;
        match self.function {
            Function::Past(IndicatorKind::Sma) => format!("the {span} average price"),
            Function::Past(IndicatorKind::Ema) => format!("the {span} exponential average price"),
            Function::Past(IndicatorKind::Rsi) => format!("the {span} RSI"),
            Function::Past(IndicatorKind::Return) => format!("the price change over {span}"),
            Function::Past(IndicatorKind::Highest) => format!("the highest close of the last {span}"),
            Function::Past(IndicatorKind::Lowest) => format!("the lowest close of the last {span}"),
            Function::Past(_) => format!("the yearly volatility of the last {span}"),
            Function::ForecastLow => format!("the low end of the {span} forecast"),
            Function::ForecastHigh => format!("the high end of the {span} forecast"),
            Function::ForecastVolatility => format!("the yearly volatility forecast for the next {span}"),
        }
    }
}

impl Expr {
    pub(crate) fn words(&self, terms: &[Term]) -> String {
        match self {
            Self::Number(value) => value.to_string(),
            Self::Percent(value) => format::setting(*value),
            Self::Truth(truth) => truth.to_string(),
            Self::Price(market) => {
                market.prefix.map_or("the price".into(), |token| format!("the price of {token}"))
            }
            Self::Position(market) => {
                market.prefix.map_or("the position".into(), |token| format!("the position in {token}"))
            }
            Self::Drawdown => "the fall from peak equity".into(),
            Self::Measure(measure) => match measure {
                Measure::Provided => "the share of equity in the pool",
                Measure::InRange => "the price is in its range",
                Measure::RangeLow => "the bottom of its range",
                Measure::RangeHigh => "the top of its range",
                Measure::FeesOwed => "the worth of its uncollected fees",
                Measure::Lent => "the share of equity that is lent",
                Measure::Debt => "its debt as a share of equity",
                Measure::Sheltered => "the share of equity in its refuge",
                Measure::Peg => "the quote token's price in its refuge",
                Measure::Health => "the health of its loan",
            }
            .into(),
            Self::Term(term) => terms[*term].words(),
            Self::Negate(inner) => format!("minus {}", inner.inside(7, terms)),
            Self::Abs(inner) => format!("the size of {}", inner.inside(7, terms)),
            Self::Not(inner) if **inner == Self::Measure(Measure::InRange) => {
                "the price is out of its range".into()
            }
            Self::Not(inner) => format!("it is not so that {}", inner.inside(3, terms)),
            Self::Binary(op @ (Op::Min | Op::Max), sides) => {
                let which = if *op == Op::Min { "lesser" } else { "greater" };
                format!("the {which} of {} and {}", sides[0].inside(8, terms), sides[1].inside(8, terms))
            }
            Self::Binary(op, sides) => {
                let joint = match op {
                    Op::Or => "or",
                    Op::And => "and",
                    Op::Less => "is below",
                    Op::AtMost => "is at most",
                    Op::Greater => "is above",
                    Op::AtLeast => "is at least",
                    Op::Equal => "equals",
                    Op::Unequal => "differs from",
                    Op::Add => "plus",
                    Op::Subtract => "minus",
                    Op::Multiply => "times",
                    _ => "divided by",
                };
                // Readers do not rank `and` above `or`, so a mix of them always gets brackets.
                let power = op.power().max(Op::And.power());
                let chained = matches!(sides[0], Self::Binary(left, _) if left.power() == op.power());
                let left = sides[0].inside(if chained { 0 } else { power }, terms);
                format!("{left} {joint} {}", sides[1].inside(power, terms))
            }
        }
    }

    /// The words, in brackets unless they bind tighter than `power` and cannot be misread.
    fn inside(&self, power: u8, terms: &[Term]) -> String {
        let bare = match self {
            Self::Binary(op, _) => op.power() > power,
            Self::Not(_) => false,
            _ => true,
        };
        if bare { self.words(terms) } else { format!("({})", self.words(terms)) }
    }
}
