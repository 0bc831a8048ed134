//! The expressions in `when` and `do`: their shape and their value.

mod column;
mod lexer;
mod parser;
mod words;

use std::fmt;
use std::ops::Range;

pub(crate) use column::ColumnInputs;
use golem_core::{Span, Token};
use golem_portfolio::{InstrumentId, Valuation};
use golem_ta::IndicatorKind;
pub(crate) use parser::{Scope, Typed, is_built_in, is_keyword, parse};
use serde::{Deserialize, Serialize};

/// Values this close, as a share of their size, are equal. Averages of a flat price differ by rounding,
/// and that must not look like a crossover.
const TIE: f64 = 1e-11;

/// What is wrong with an expression, and where in its text.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub(crate) at: Range<usize>,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

impl Mistake {
    fn new(at: Range<usize>, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), help: None }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A function of a window or a horizon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Function {
    Past(IndicatorKind),
    ForecastLow,
    ForecastHigh,
    ForecastVolatility,
}

pub(crate) const FUNCTIONS: [(&str, Function); 10] = [
    ("sma", Function::Past(IndicatorKind::Sma)),
    ("ema", Function::Past(IndicatorKind::Ema)),
    ("rsi", Function::Past(IndicatorKind::Rsi)),
    ("ret", Function::Past(IndicatorKind::Return)),
    ("highest", Function::Past(IndicatorKind::Highest)),
    ("lowest", Function::Past(IndicatorKind::Lowest)),
    ("volatility", Function::Past(IndicatorKind::Deviation)),
    ("forecast_low", Function::ForecastLow),
    ("forecast_high", Function::ForecastHigh),
    ("forecast_volatility", Function::ForecastVolatility),
];

/// Something that a rule can read of what is in a pool, with a lender or in its refuge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Provided,
    InRange,
    RangeLow,
    RangeHigh,
    FeesOwed,
    Lent,
    Debt,
    Health,
    Sheltered,
    Peg,
}

impl Measure {
    pub(crate) const ALL: [(&str, Self); 10] = [
        ("provided", Self::Provided),
        ("in_range", Self::InRange),
        ("range_low", Self::RangeLow),
        ("range_high", Self::RangeHigh),
        ("fees_owed", Self::FeesOwed),
        ("lent", Self::Lent),
        ("debt", Self::Debt),
        ("health", Self::Health),
        ("sheltered", Self::Sheltered),
        ("peg", Self::Peg),
    ];
}

/// One use of a function, such as `sma(24h)`. Each is computed once a bar, however often it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub(crate) function: Function,
    pub(crate) span: Span,
    pub(crate) market: MarketRef,
}

/// One of the strategy's markets, as a rule names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MarketRef {
    pub(crate) id: InstrumentId,
    /// Its base token. The market that is listed first needs none, since a name alone is about it.
    pub(crate) prefix: Option<Token>,
}

impl Term {
    pub(crate) fn is_forecast(self) -> bool {
        !matches!(self.function, Function::Past(_))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) =
            FUNCTIONS.iter().find(|(_, function)| *function == self.function).ok_or(fmt::Error)?;
        self.market.prefix.iter().try_for_each(|token| write!(f, "{token}."))?;
        write!(f, "{name}({})", self.span)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Or,
    And,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
}

impl Op {
    /// How tightly it binds.
    fn power(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide => 6,
            Self::Min | Self::Max => 8,
            _ => 4,
        }
    }

    pub(crate) fn compares(self) -> bool {
        self.power() == 4
    }

    /// Truth is 1 or 0. What cannot be known, such as a division by zero, is NaN, and stays so unless
    /// the other side of an `and` or an `or` settles the matter.
    #[inline]
    pub(crate) fn apply(self, left: f64, right: f64) -> f64 {
        if !(left.is_finite() && right.is_finite()) {
            return match self {
                Self::Or if left == 1.0 || right == 1.0 => 1.0,
                Self::And if left == 0.0 || right == 0.0 => 0.0,
                _ => f64::NAN,
            };
        }
        match self {
            Self::Or | Self::Max => left.max(right),
            Self::And | Self::Min => left.min(right),
            Self::Less | Self::AtMost | Self::Greater | Self::AtLeast | Self::Equal | Self::Unequal => {
                f64::from(self.holds_of(left, right))
            }
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
        }
    }

    /// Whether this is a comparison that holds of two values, if they are finite.
    #[inline]
    fn holds_of(self, left: f64, right: f64) -> bool {
        let tie = TIE * (left.abs() + right.abs());
        match self {
            Self::Less => right - left > tie,
            Self::AtMost => left - right <= tie,
            Self::Greater => left - right > tie,
            Self::AtLeast => right - left <= tie,
            Self::Equal => (left - right).abs() <= tie,
            Self::Unequal => (left - right).abs() > tie,
            Self::Or | Self::And | Self::Min | Self::Max => false,
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expr {
    Number(f64),
    Percent(f64),
    Truth(bool),
    Price(MarketRef),
    Position(MarketRef),
    Drawdown,
    Measure(Measure),
    /// A position in the strategy's terms.
    Term(usize),
    Negate(Box<Expr>),
    Abs(Box<Expr>),
    Not(Box<Expr>),
    Binary(Op, Box<[Expr; 2]>),
}

/// What names stand for on one tick.
pub(crate) struct Inputs<'a> {
    /// The market of the rule that is being read, and its price.
    pub(crate) market: InstrumentId,
    pub(crate) price: f64,
    /// A shadow's position in that market, in place of the real one.
    pub(crate) shadow_position: Option<f64>,
    /// The real portfolio, for every other price and position.
    pub(crate) valuation: Option<&'a Valuation>,
    pub(crate) drawdown: f64,
    pub(crate) terms: &'a [f64],
    pub(crate) measures: &'a [f64],
}

impl Inputs<'_> {
    /// Inputs under which every name is unknown.
    pub(crate) const UNKNOWN: Self = Self {
        market: InstrumentId(0),
        price: f64::NAN,
        shadow_position: None,
        valuation: None,
        drawdown: f64::NAN,
        terms: &[],
        measures: &[],
    };

    /// The share of equity that is in a market.
    #[inline]
    pub(crate) fn position(&self, market: InstrumentId) -> f64 {
        match (self.shadow_position, self.valuation) {
            (Some(position), _) if market == self.market => position,
            (_, Some(valuation)) => valuation.share(valuation.worth(market)),
            (_, None) => f64::NAN,
        }
    }
}

impl Expr {
    #[inline]
    pub(crate) fn value(&self, inputs: &Inputs<'_>) -> f64 {
        // Most nodes are leaves, which are worth reading without a call.
        match self {
            Self::Number(value) | Self::Percent(value) => *value,
            Self::Term(term) => inputs.terms.get(*term).copied().unwrap_or(f64::NAN),
            Self::Price(market) if market.id == inputs.market => inputs.price,
            _ => self.compute(inputs),
        }
    }

    fn compute(&self, inputs: &Inputs<'_>) -> f64 {
        match self {
            Self::Binary(op, sides) => op.apply(sides[0].value(inputs), sides[1].value(inputs)),
            Self::Truth(truth) => f64::from(*truth),
            Self::Price(market) if market.id != inputs.market => {
                inputs.valuation.map_or(f64::NAN, |valuation| valuation.price(market.id))
            }
            Self::Position(market) => inputs.position(market.id),
            Self::Drawdown => inputs.drawdown,
            Self::Measure(measure) => inputs.measures.get(*measure as usize).copied().unwrap_or(f64::NAN),
            Self::Negate(inner) => -inner.value(inputs),
            Self::Abs(inner) => inner.value(inputs).abs(),
            Self::Not(inner) => 1.0 - inner.value(inputs),
            Self::Number(_) | Self::Percent(_) | Self::Term(_) | Self::Price(_) => self.value(inputs),
        }
    }

    /// Its value, if that depends on nothing.
    pub(crate) fn constant(&self) -> Option<f64> {
        Some(self.value(&Inputs::UNKNOWN)).filter(|value| value.is_finite())
    }

    /// Calls `each` on this node and all below it.
    pub(crate) fn visit<'a>(&'a self, each: &mut impl FnMut(&'a Self)) {
        each(self);
        match self {
            Self::Negate(inner) | Self::Abs(inner) | Self::Not(inner) => inner.visit(each),
            Self::Binary(_, sides) => sides.iter().for_each(|side| side.visit(each)),
            _ => {}
        }
    }
}
