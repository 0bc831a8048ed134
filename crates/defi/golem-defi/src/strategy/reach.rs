//! Proves that a rule can never decide a tick.
//!
//! Each compared quantity matters only by where it stands among the constants that it is compared with,
//! so trying one value from each stretch tries every case. Quantities are taken to be independent, which
//! can only make a rule look more reachable than it is.

use golem_ta::IndicatorKind;

use crate::expr::{Expr, Function, MarketRef, Op, Term};

/// Past this many steps the search gives up, and claims nothing.
const MAX_WORK: usize = 2_000_000;

/// An expression, or the difference between two.
type Quantity<'a> = (&'a Expr, Option<&'a Expr>);

enum Formula {
    Fixed(bool),
    /// `flipped` is whether the constant stands on the left.
    Compare {
        quantity: usize,
        op: Op,
        constant: f64,
        flipped: bool,
    },
    Not(Box<Formula>),
    Join(Op, Box<[Formula; 2]>),
}

impl Formula {
    fn holds(&self, values: &[f64]) -> bool {
        match *self {
            Self::Fixed(truth) => truth,
            Self::Compare { quantity, op, constant, flipped: false } => {
                op.apply(values[quantity], constant) == 1.0
            }
            Self::Compare { quantity, op, constant, flipped: true } => {
                op.apply(constant, values[quantity]) == 1.0
            }
            Self::Not(ref inner) => !inner.holds(values),
            Self::Join(Op::And, ref sides) => sides[0].holds(values) && sides[1].holds(values),
            Self::Join(_, ref sides) => sides[0].holds(values) || sides[1].holds(values),
        }
    }
}

#[derive(Default)]
struct Search<'a> {
    /// Each quantity, and the constants that it is compared with.
    quantities: Vec<(Quantity<'a>, Vec<f64>)>,
    nodes: usize,
}

impl<'a> Search<'a> {
    fn formula(&mut self, condition: &'a Expr) -> Formula {
        self.nodes += 1;
        match (condition.constant(), condition) {
            (None, Expr::Not(inner)) => Formula::Not(Box::new(self.formula(inner))),
            (None, Expr::Binary(op, sides)) if op.compares() => self.comparison(*op, &sides[0], &sides[1]),
            (None, Expr::Binary(op, sides)) => {
                Formula::Join(*op, Box::new([self.formula(&sides[0]), self.formula(&sides[1])]))
            }
            (truth, _) => Formula::Fixed(truth == Some(1.0)),
        }
    }

    fn comparison(&mut self, op: Op, left: &'a Expr, right: &'a Expr) -> Formula {
        let reversed = self.quantities.iter().any(|&(known, _)| known == (right, Some(left)));
        let (quantity, constant, flipped) = match (left.constant(), right.constant()) {
            (_, Some(constant)) => ((left, None), constant, false),
            (Some(constant), _) => ((right, None), constant, true),
            _ if reversed => ((right, Some(left)), 0.0, true),
            _ => ((left, Some(right)), 0.0, false),
        };
        let known = self.quantities.iter().position(|&(known, _)| known == quantity);
        let index = known.unwrap_or_else(|| {
            self.quantities.push((quantity, Vec::new()));
            self.quantities.len() - 1
        });
        self.quantities[index].1.push(constant);
        Formula::Compare { quantity: index, op, constant, flipped }
    }
}

/// The values that a quantity can take.
fn bounds(quantity: Quantity<'_>, terms: &[Term]) -> (f64, f64) {
    let kind = |expr: &Expr| match expr {
        Expr::Term(term) => match terms[*term].function {
            Function::Past(kind) => Some(kind),
            _ => None,
        },
        _ => None,
    };
    // A window includes the present close, so the price is never outside its extremes.
    let rank = |expr: &Expr| match kind(expr) {
        _ if matches!(expr, Expr::Term(term) if terms[*term].market.prefix.is_some()) => None,
        Some(IndicatorKind::Lowest) => Some(-1),
        Some(IndicatorKind::Highest) => Some(1),
        _ => (*expr == Expr::Price(MarketRef::default())).then_some(0),
    };
    match quantity {
        (Expr::Position(_) | Expr::Drawdown, None) => (0.0, 1.0),
        (expr, None) if kind(expr) == Some(IndicatorKind::Rsi) => (0.0, 100.0),
        (expr, None) if kind(expr) == Some(IndicatorKind::Return) => (-1.0, f64::MAX),
        (Expr::Price(_) | Expr::Term(_) | Expr::Abs(_), None) => (0.0, f64::MAX),
        (left, Some(right)) if left == right => (0.0, 0.0),
        (left, Some(right)) => match rank(left).zip(rank(right)) {
            Some((left, right)) if left < right => (f64::MIN, 0.0),
            Some((left, right)) if left > right => (0.0, f64::MAX),
            _ => (f64::MIN, f64::MAX),
        },
        _ => (f64::MIN, f64::MAX),
    }
}

/// Whether it is certain that `wanted` never holds while all of `earlier` fail.
pub(super) fn never(wanted: &Expr, earlier: &[&Expr], terms: &[Term]) -> bool {
    let mut search = Search::default();
    let wanted = search.formula(wanted);
    let earlier: Vec<Formula> = earlier.iter().map(|condition| search.formula(condition)).collect();
    let samples = |(quantity, constants): &(Quantity<'_>, Vec<f64>)| {
        let (least, most) = bounds(*quantity, terms);
        let mut edges: Vec<f64> =
            constants.iter().map(|edge| edge.clamp(least, most)).chain([least, most]).collect();
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        let between: Vec<f64> = edges.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
        // An unbounded end stands for the same stretch as the midpoint beside it.
        edges.into_iter().filter(|edge| edge.abs() < f64::MAX).chain(between).collect::<Vec<f64>>()
    };
    let samples: Vec<Vec<f64>> = search.quantities.iter().map(samples).collect();
    let cases = samples.iter().try_fold(1usize, |cases, values| cases.checked_mul(values.len()));
    let Some(cases) = cases.filter(|cases| cases.saturating_mul(search.nodes) <= MAX_WORK) else {
        return false;
    };
    let mut values = vec![0.0; samples.len()];
    !(0..cases).any(|mut case| {
        for (value, samples) in values.iter_mut().zip(&samples) {
            *value = samples[case % samples.len()];
            case /= samples.len();
        }
        wanted.holds(&values) && !earlier.iter().any(|formula| formula.holds(&values))
    })
}
