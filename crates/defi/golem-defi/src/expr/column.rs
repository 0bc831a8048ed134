//! An expression's value at many bars at once.

use std::borrow::Cow;
use std::ops::Range;

use super::{Expr, Op};

/// What names stand for at every bar of a history.
pub(crate) struct ColumnInputs<'a> {
    /// By instrument.
    pub(crate) closes: &'a [Vec<f64>],
    /// By the term's place in the strategy.
    pub(crate) terms: &'a [&'a [f64]],
}

/// Matches on an operator with a loop for each, so that the compiler can work on several bars with one instruction.
macro_rules! for_each_row {
    ($op:expr, $rows:expr, $apply:ident, [$($name:ident),*]) => {
        match $op {
            $(Op::$name => $rows.map(|(&left, &right)| $apply(Op::$name, left, right)).collect(),)*
        }
    };
    ($op:expr, $rows:expr, $apply:ident) => {
        for_each_row!($op, $rows, $apply, [
            Or, And, Less, AtMost, Greater, AtLeast, Equal, Unequal, Add, Subtract, Multiply, Divide, Min, Max
        ])
    };
}

impl Expr {
    /// Whether it reads the account, so that its value depends on the trades so far.
    pub(crate) fn reads_account(&self) -> bool {
        let mut reads = false;
        self.visit(&mut |node| {
            reads |= match node {
                Self::Position(_) | Self::Drawdown | Self::Measure(_) => true,
                Self::Number(_) | Self::Percent(_) | Self::Truth(_) | Self::Price(_) | Self::Term(_) => false,
                Self::Negate(_) | Self::Abs(_) | Self::Not(_) | Self::Binary(..) => false,
            }
        });
        reads
    }

    /// Its value at each bar. The account is unknown, so a value that depends on it is NaN, and any other is exactly what
    /// [`Self::value`] gives.
    pub(crate) fn column<'a>(&self, inputs: &ColumnInputs<'a>, bars: Range<usize>) -> Cow<'a, [f64]> {
        let mapped = |inner: &Self, map: fn(f64) -> f64| {
            inner.column(inputs, bars.clone()).iter().map(|&value| map(value)).collect()
        };
        Cow::Owned(match self {
            Self::Term(term) => return Cow::Borrowed(&inputs.terms[*term][bars]),
            Self::Price(market) => return Cow::Borrowed(&inputs.closes[market.id.0][bars]),
            Self::Number(value) | Self::Percent(value) => vec![*value; bars.len()],
            Self::Truth(truth) => vec![f64::from(*truth); bars.len()],
            Self::Position(_) | Self::Drawdown | Self::Measure(_) => vec![f64::NAN; bars.len()],
            Self::Negate(inner) => mapped(inner, |value| -value),
            Self::Abs(inner) => mapped(inner, f64::abs),
            Self::Not(inner) => mapped(inner, |value| 1.0 - value),
            Self::Binary(op, sides) => {
                let [left, right] = [0, 1].map(|side| sides[side].column(inputs, bars.clone()));
                let apply = Op::apply;
                for_each_row!(op, left.iter().zip(right.iter()), apply)
            }
        })
    }

    /// For each bar, 1 if this condition holds or the account could make it hold, and otherwise 0.
    pub(crate) fn may_hold(&self, inputs: &ColumnInputs<'_>, bars: Range<usize>) -> Vec<u8> {
        match self {
            Self::Binary(op @ (Op::And | Op::Or), sides) => {
                let [left, right] = [0, 1].map(|side| sides[side].may_hold(inputs, bars.clone()));
                let rows = left.into_iter().zip(right);
                if *op == Op::And {
                    rows.map(|(left, right)| left & right).collect()
                } else {
                    rows.map(|(left, right)| left | right).collect()
                }
            }
            _ if self.reads_account() => vec![1; bars.len()],
            Self::Truth(truth) => vec![u8::from(*truth); bars.len()],
            Self::Binary(op, sides) => {
                let [left, right] = [0, 1].map(|side| sides[side].column(inputs, bars.clone()));
                let holds = |op: Op, left: f64, right: f64| {
                    // No unknown value is beyond another by more than a tie, so those comparisons need no other test.
                    let is_strict = matches!(op, Op::Less | Op::Greater | Op::Unequal);
                    u8::from((is_strict | (left.is_finite() & right.is_finite())) & op.holds_of(left, right))
                };
                for_each_row!(op, left.iter().zip(right.iter()), holds)
            }
            _ => self.column(inputs, bars).iter().map(|&value| u8::from(value == 1.0)).collect(),
        }
    }
}
