//! An expression's value at many bars at once.

use std::ops::Range;

use super::{Expr, Op};

/// So many bars are worked out together, which keeps each step's values in the processor's nearest cache.
pub(crate) const CHUNK: usize = 256;

/// What names stand for at every bar of a history.
pub(crate) struct ColumnInputs<'a> {
    /// By instrument.
    pub(crate) closes: &'a [Vec<f64>],
    /// By the term's place in the strategy.
    pub(crate) terms: &'a [&'a [f64]],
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

    /// Its value at each of at most [`CHUNK`] bars, which may be written into `buffer`. The account is unknown, so a
    /// value that depends on it is NaN, and any other is exactly what [`Self::value`] gives.
    pub(crate) fn column<'a>(
        &self,
        inputs: &ColumnInputs<'a>,
        bars: Range<usize>,
        buffer: &'a mut [f64; CHUNK],
    ) -> &'a [f64] {
        let out = &mut buffer[..bars.len()];
        match self {
            Self::Term(term) => return &inputs.terms[*term][bars],
            Self::Price(market) => return &inputs.closes[market.id.0][bars],
            Self::Number(value) | Self::Percent(value) => out.fill(*value),
            Self::Truth(truth) => out.fill(f64::from(*truth)),
            Self::Position(_) | Self::Drawdown | Self::Measure(_) => out.fill(f64::NAN),
            Self::Negate(inner) => inner.map_column(inputs, bars, out, |value| -value),
            Self::Abs(inner) => inner.map_column(inputs, bars, out, f64::abs),
            Self::Not(inner) => inner.map_column(inputs, bars, out, |value| 1.0 - value),
            Self::Binary(op, sides) => {
                let [left, right] = &mut [[0.0; CHUNK]; 2];
                let left = sides[0].column(inputs, bars.clone(), left);
                op.apply_to_columns(left, sides[1].column(inputs, bars, right), out);
            }
        }
        out
    }

    fn map_column(
        &self,
        inputs: &ColumnInputs<'_>,
        bars: Range<usize>,
        out: &mut [f64],
        map: impl Fn(f64) -> f64,
    ) {
        for (out, &value) in out.iter_mut().zip(self.column(inputs, bars, &mut [0.0; CHUNK])) {
            *out = map(value);
        }
    }
}

impl Op {
    fn apply_to_columns(self, left: &[f64], right: &[f64], out: &mut [f64]) {
        let rows = out.iter_mut().zip(left.iter().zip(right));
        // A loop for each operator, so that the compiler can work on several bars with one instruction.
        macro_rules! loops {
            ($($op:ident),*) => {
                match self {
                    $(Self::$op => rows.for_each(|(out, (&left, &right))| *out = Self::$op.apply(left, right)),)*
                }
            };
        }
        loops!(
            Or, And, Less, AtMost, Greater, AtLeast, Equal, Unequal, Add, Subtract, Multiply, Divide, Min,
            Max
        );
    }
}
