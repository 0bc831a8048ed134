//! Builds an expression from its tokens, and checks that its parts fit together.

use std::ops::Range;

use golem_core::{Span, Untrusted, text};
use golem_portfolio::InstrumentId;

use super::lexer::{Token, tokens};
use super::{Expr, FUNCTIONS, MarketRef, Measure, Mistake, Op, Term};

const MAX_LENGTH: usize = 2_000;
const MAX_DEPTH: usize = 64;
const MAX_TERMS: usize = 4_096;

const VALUES: [&str; 5] = ["price", "position", "drawdown", "true", "false"];
const HELPERS: [&str; 3] = ["min", "max", "abs"];

/// Whether a name is part of the grammar, and so cannot be a parameter's.
pub(crate) fn is_keyword(name: &str) -> bool {
    ["and", "or", "not", "true", "false"].iter().any(|word| word.eq_ignore_ascii_case(name))
}

/// Whether a name alone has a value of its own. A parameter with that name hides it, so that the language can gain
/// names without breaking a strategy that already uses them.
pub(crate) fn is_built_in(name: &str) -> bool {
    VALUES.into_iter().chain(Measure::ALL.map(|(name, _)| name)).any(|word| word == name)
}

fn functions<'a>() -> impl Iterator<Item = &'a str> {
    FUNCTIONS.into_iter().map(|(name, _)| name).chain(HELPERS)
}

/// An expression and what kind of thing it is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Typed {
    Number(Expr),
    Condition(Expr),
    Duration(Span),
}

impl Typed {
    pub(crate) fn number(self, at: Range<usize>) -> Result<Expr, Mistake> {
        match self {
            Self::Number(expr) => Ok(expr),
            Self::Condition(_) => Err(Mistake::new(at, "expected a number, found a condition")
                .help("join comparisons with `and`, as in `30 < x and x < 70`; a condition stands alone, or after `not`")),
            Self::Duration(span) => {
                Err(Mistake::new(at, format!("expected a number, found the duration {span}"))
                    .help(format!("a duration goes inside a function, as in `sma({span})`")))
            }
        }
    }

    pub(crate) fn condition(self, at: Range<usize>) -> Result<Expr, Mistake> {
        match self {
            Self::Condition(expr) => Ok(expr),
            _ => Err(Mistake::new(at, "expected a condition, which is true or false")
                .help("compare it with something, as in `ret(24h) > 0`")),
        }
    }

    pub(crate) fn duration(self, at: Range<usize>) -> Result<Span, Mistake> {
        let mistake = Mistake::new(at, "expected a duration");
        match self {
            Self::Duration(span) => Ok(span),
            Self::Number(Expr::Number(count)) if count > 0.0 => Err(mistake.help(format!(
                "give it a unit, as in `{count}h` or `{count}d`; under [params], that needs quotes"
            ))),
            _ => Err(mistake.help("write one like `15m`, `24h` or `7d`")),
        }
    }
}

/// The names that expressions can use, and the terms that they have used so far.
#[derive(Default)]
pub(crate) struct Scope {
    /// Each parameter, and whether anything has used it.
    pub(crate) params: Vec<(String, Typed, bool)>,
    pub(crate) terms: Vec<Term>,
    /// The base token of each market, in the order that they are listed.
    pub(crate) markets: Vec<golem_core::Token>,
    pub(crate) has_refuge: bool,
    /// The market of the rule that is being read, which a plain `price` or `sma` is about.
    pub(crate) market: MarketRef,
}

impl Scope {
    /// The market of this base token, or else what to write.
    pub(crate) fn market_named(&self, symbol: &str) -> Result<MarketRef, String> {
        match self.markets.iter().position(|token| token.symbol().eq_ignore_ascii_case(symbol.trim())) {
            Some(at) => Ok(MarketRef { id: InstrumentId(at), prefix: (at > 0).then_some(self.markets[at]) }),
            None => Err("list every market at the top, as in market = [\"ETH/USDC\", \"BTC/USDC\"]".into()),
        }
    }
}

pub(crate) fn parse(text: &str, scope: &mut Scope) -> Result<Typed, Mistake> {
    if text.len() > MAX_LENGTH {
        let message = format!(
            "this expression is too long: the limit is {MAX_LENGTH} characters, nested {MAX_DEPTH} deep"
        );
        return Err(Mistake::new(0..0, message).help("split it into several rules"));
    }
    let mut parser = Parser { tokens: tokens(text)?, next: 0, depth: 0, scope };
    let (typed, _) = parser.expression(0)?;
    match parser.take() {
        (Token::End, _) => Ok(typed),
        (Token::Close, at) => Err(Mistake::new(at, "this `)` closes nothing")),
        (Token::Comma, at) => Err(Mistake::new(at, "unexpected `,`").help("write numbers like 1000 or 0.5")),
        (_, at) => Err(Mistake::new(at, "expected an operator or the end here").help(
            "operators are + - * / < <= > >= == != and or; a duration has no space in it, and an amount no symbol",
        )),
    }
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, Range<usize>)>,
    next: usize,
    depth: usize,
    scope: &'a mut Scope,
}

type Parsed = (Typed, Range<usize>);

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    fn take(&mut self) -> (Token<'a>, Range<usize>) {
        let token = self.tokens[self.next].clone();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    /// Reads operands joined by operators that bind tighter than `power`.
    fn expression(&mut self, power: u8) -> Result<Parsed, Mistake> {
        let mut left = self.operand()?;
        while let Token::Op(op) = self.peek()
            && op.power() > power
        {
            self.take();
            let right = self.expression(op.power())?;
            left = combine(op, left, right)?;
        }
        Ok(left)
    }

    fn nested(&mut self, power: u8, opener: &Range<usize>) -> Result<Parsed, Mistake> {
        if self.depth == MAX_DEPTH {
            return Err(Mistake::new(
                opener.clone(),
                format!("this expression is nested more than {MAX_DEPTH} deep"),
            ));
        }
        self.depth += 1;
        let inner = self.expression(power);
        self.depth -= 1;
        inner
    }

    fn operand(&mut self) -> Result<Parsed, Mistake> {
        let (token, at) = self.take();
        let typed = match token {
            Token::Number(value) => Typed::Number(Expr::Number(value)),
            Token::Percent(value) => Typed::Number(Expr::Percent(value)),
            Token::Duration(span) => Typed::Duration(span),
            Token::Name(name) => self.named(name, &at)?,
            Token::Open => {
                let (inner, _) = self.nested(0, &at)?;
                self.close(&at)?;
                inner
            }
            Token::Not => {
                let (inner, inner_at) = self.nested(3, &at)?;
                Typed::Condition(Expr::Not(Box::new(inner.condition(inner_at)?)))
            }
            Token::Op(sign @ (Op::Subtract | Op::Add)) => {
                let (inner, inner_at) = self.nested(7, &at)?;
                Typed::Number(match inner.number(inner_at)? {
                    expr if sign == Op::Add => expr,
                    Expr::Number(value) => Expr::Number(-value),
                    Expr::Percent(value) => Expr::Percent(-value),
                    expr => Expr::Negate(Box::new(expr)),
                })
            }
            Token::End => return Err(Mistake::new(at, "expected a value, but the expression ends here")),
            Token::Op(_) | Token::Close | Token::Comma => {
                return Err(Mistake::new(at, "expected a value here"));
            }
        };
        Ok((typed, at.start..self.tokens[self.next - 1].1.end))
    }

    fn close(&mut self, opener: &Range<usize>) -> Result<(), Mistake> {
        match self.take() {
            (Token::Close, _) => Ok(()),
            (Token::End, _) => {
                Err(Mistake::new(opener.clone(), "this `(` is never closed").help("add a `)`"))
            }
            (_, at) => Err(Mistake::new(at, "expected `)` or an operator here")),
        }
    }

    /// A value or a call, which may have a market's token before it, as in `BTC.price`.
    fn named(&mut self, whole: &str, at: &Range<usize>) -> Result<Typed, Mistake> {
        let (market, name) = match whole.split_once('.') {
            None => (self.scope.market, whole),
            Some((symbol, name)) => {
                let unknown =
                    format!("`{}` is not one of the strategy's markets", Untrusted::excerpt(symbol));
                let market = self
                    .scope
                    .market_named(symbol)
                    .map_err(|help| Mistake::new(at.clone(), unknown).help(help))?;
                let mut own = FUNCTIONS.iter().map(|(name, _)| *name).chain(["price", "position"]);
                if !own.any(|known| known.eq_ignore_ascii_case(name)) {
                    return Err(Mistake::new(
                        at.clone(),
                        format!("a market has no `{}`", Untrusted::excerpt(name)),
                    )
                    .help("it has a `price`, a `position`, and functions such as `sma(24h)`"));
                }
                (market, name)
            }
        };
        if self.peek() == Token::Open {
            return self.call(name, market, at);
        }
        // By its whole name, so that `ETH.price` is still the price beside a parameter called `price`.
        if let Some((_, value, used)) = self.scope.params.iter_mut().find(|(param, ..)| param == whole) {
            *used = true;
            return Ok(value.clone());
        }
        self.name(name, market, at)
    }

    fn name(&mut self, name: &str, market: MarketRef, at: &Range<usize>) -> Result<Typed, Mistake> {
        match Measure::ALL.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, Measure::InRange)) => return Ok(Typed::Condition(Expr::Measure(Measure::InRange))),
            Some((name, Measure::Peg | Measure::Sheltered)) if !self.scope.has_refuge => {
                return Err(Mistake::new(at.clone(), format!("`{name}` needs a refuge"))
                    .help("add a line like refuge = \"USDT\""));
            }
            Some((_, measure)) => return Ok(Typed::Number(Expr::Measure(measure))),
            None => {}
        }
        let help = match name.to_ascii_lowercase().as_str() {
            "price" => return Ok(Typed::Number(Expr::Price(market))),
            "position" => return Ok(Typed::Number(Expr::Position(market))),
            "drawdown" => return Ok(Typed::Number(Expr::Drawdown)),
            "true" => return Ok(Typed::Condition(Expr::Truth(true))),
            "false" => return Ok(Typed::Condition(Expr::Truth(false))),
            "close" => "did you mean `price`? It is the last close".into(),
            "all" | "everything" => {
                "to hold nothing or everything, write `target 0%` or `target 100%`".into()
            }
            entry if entry.contains("entry") => {
                "rules cannot see an entry price; stop on `drawdown`, or on `price < highest(7d) * 90%`"
                    .into()
            }
            known if functions().any(|function| function == known) => {
                format!("it is a function: write `{known}(…)`")
            }
            "out_of_range" => "write `not in_range`".into(),
            _ => {
                let params = self.scope.params.iter().map(|(param, ..)| param.as_str());
                let slip =
                    text::suggest(name, params.chain(VALUES).chain(Measure::ALL.map(|(name, _)| name)));
                slip.map_or("define it under [params]".into(), |known| format!("did you mean `{known}`?"))
            }
        };
        Err(Mistake::new(at.clone(), format!("unknown name `{}`", Untrusted::excerpt(name))).help(help))
    }

    fn call(&mut self, name: &str, market: MarketRef, at: &Range<usize>) -> Result<Typed, Mistake> {
        let Some(name) = functions().find(|function| function.eq_ignore_ascii_case(name)) else {
            let all = || format!("the functions are {}", functions().collect::<Vec<_>>().join(", "));
            let help =
                text::suggest(name, functions()).map_or_else(all, |known| format!("did you mean `{known}`?"));
            return Err(Mistake::new(at.clone(), format!("unknown function `{}`", Untrusted::excerpt(name)))
                .help(help));
        };
        let (_, opener) = self.take();
        let first = self.nested(0, &opener)?;
        let mut others = Vec::new();
        while self.peek() == Token::Comma {
            self.take();
            others.push(self.nested(0, &opener)?);
        }
        self.close(&opener)?;
        match (name, others.len()) {
            ("min" | "max", 0) => {
                Err(Mistake::new(at.clone(), format!("`{name}` takes two or more numbers"))
                    .help("for a window's extremes, use `lowest(7d)` or `highest(7d)`"))
            }
            ("min" | "max", _) => {
                let op = if name == "min" { Op::Min } else { Op::Max };
                Ok(others.into_iter().try_fold(first, |left, right| combine(op, left, right))?.0)
            }
            ("abs", 0) => Ok(Typed::Number(Expr::Abs(Box::new(first.0.number(first.1)?)))),
            (_, 0) => self.term(name, first.0.duration(first.1)?, market, at),
            _ => Err(Mistake::new(at.clone(), format!("`{name}` takes one argument"))
                .help(format!("write it like `{name}({})`", if name == "abs" { "ret(24h)" } else { "24h" }))),
        }
    }

    fn term(
        &mut self,
        name: &str,
        span: Span,
        market: MarketRef,
        at: &Range<usize>,
    ) -> Result<Typed, Mistake> {
        let (_, function) =
            FUNCTIONS.into_iter().find(|&(known, _)| known == name).expect("the caller checked");
        let (term, terms) = (Term { function, span, market }, &mut self.scope.terms);
        if term.is_forecast() && market.prefix.is_some() {
            return Err(Mistake::new(at.clone(), "only the first market is forecast").help(format!(
                "write `{}.{name}({span})`, or use `volatility({span})`",
                self.scope.markets[0]
            )));
        }
        let index = terms.iter().position(|&known| known == term).unwrap_or(terms.len());
        if index == MAX_TERMS {
            return Err(Mistake::new(
                at.clone(),
                format!("a strategy can use at most {MAX_TERMS} different windows"),
            ));
        }
        if index == terms.len() {
            terms.push(term);
        }
        Ok(Typed::Number(Expr::Term(index)))
    }
}

fn combine(op: Op, (left, left_at): Parsed, (right, right_at): Parsed) -> Result<Parsed, Mistake> {
    let at = left_at.start..right_at.end;
    let binary = |left, right| Expr::Binary(op, Box::new([left, right]));
    let typed = match (op, left, right) {
        (Op::And | Op::Or, left, right) => {
            Typed::Condition(binary(left.condition(left_at)?, right.condition(right_at)?))
        }
        (Op::Add | Op::Subtract, Typed::Duration(left), Typed::Duration(right)) => {
            duration(op, left, Some(right.seconds() as f64), &at)?
        }
        (Op::Multiply | Op::Divide, Typed::Duration(span), Typed::Number(by))
        | (Op::Multiply, Typed::Number(by), Typed::Duration(span)) => duration(op, span, by.constant(), &at)?,
        (_, left, right) => {
            let expr = binary(left.number(left_at)?, right.number(right_at.clone())?);
            if let Expr::Binary(Op::Divide, sides) = &expr
                && sides[1].constant() == Some(0.0)
            {
                return Err(Mistake::new(right_at, "this divides by zero"));
            }
            if op.compares() { Typed::Condition(expr) } else { Typed::Number(expr) }
        }
    };
    Ok((typed, at))
}

fn duration(op: Op, span: Span, by: Option<f64>, at: &Range<usize>) -> Result<Typed, Mistake> {
    let by = by.ok_or_else(|| {
        Mistake::new(at.clone(), "a duration must be fixed: it cannot depend on the market")
    })?;
    let span = Span::nearest(op.apply(span.seconds() as f64, by));
    span.map(Typed::Duration).map_err(|error| Mistake::new(at.clone(), format!("this {error}")))
}
