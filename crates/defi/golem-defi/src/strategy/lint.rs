//! Warnings: what a strategy is allowed to say, but its owner is unlikely to mean.

use golem_core::format;
use golem_ta::IndicatorKind;

use super::{Diagnostic, Rule, Strategy, Verb, reach};
use crate::expr::{self, Expr, Function, Inputs, Measure, Op};

static ALWAYS: Expr = Expr::Truth(true);

impl Strategy {
    /// Rules that can never be reached, parameters that nothing uses, and other likely slips.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            let about = |complaint: &str| rule.place.says(format!("rule “{}” {complaint}", rule.name));
            let slip = match (self.slip_of_units(rule), self.unreachable(index)) {
                // The slip is why it cannot be reached, and has the better fix.
                (Some((slip, help)), Some(_)) => Some((format!("can never be reached, and {slip}"), help)),
                (slip, unreachable) => slip
                    .or(unreachable)
                    .or_else(|| self.buried_stop(index))
                    .or_else(|| self.partial_stop(rule)),
            };
            warnings.extend(slip.map(|(complaint, help)| about(&complaint).help(help)));
            if rule.gate && !rule.is_gated() {
                warnings.push(
                    about("only reduces the position, and exits are never gated")
                        .hint("remove `gate = true`"),
                );
            }
            if rule.heed && !rule.heeds() {
                warnings.push(
                    about("only reduces the position, and a sale is never put off")
                        .hint("remove `heed = true`"),
                );
            }
            let needs_position =
                matches!(rule.verb, Verb::Rerange | Verb::Withdraw | Verb::Collect | Verb::Compound);
            if needs_position && self.rules.iter().all(|rule| rule.verb != Verb::Provide) {
                warnings.push(
                    about("needs liquidity in the pool, and no rule provides any")
                        .hint("add a `provide` rule"),
                );
            }
            if rule.is_upside_down() {
                warnings.push(
                    about("has a range whose first end is above its second, so it never acts")
                        .hint("write the lower price first"),
                );
            }
            let gets_base = |rule: &Rule| {
                matches!(rule.verb, Verb::Target | Verb::Buy | Verb::Provide)
                    && rule.market.prefix.is_none()
                    && !rule.only_reduces()
            };
            if rule.verb == Verb::Borrow && !rule.only_reduces() && !self.rules.iter().any(gets_base) {
                warnings.push(
                    about(&format!("needs {} to pledge, and no rule buys any", self.market().base))
                        .hint("add a `target` rule"),
                );
            }
            if rule.verb == Verb::Buy && rule.every.is_none() && rule.when.is_none() {
                warnings.push(
                    about("buys on every bar until the cash is gone").hint("add a line like every = \"7d\""),
                );
            }
        }
        let unused = self
            .unused
            .iter()
            .map(|(name, place)| place.says(format!("no rule uses the parameter `{name}`")));
        warnings.extend(unused.chain(self.exits.warning()));
        let hiding = self.document.params.entries.iter().filter(|param| expr::is_built_in(&param.key));
        warnings.extend(hiding.map(|param| {
            let name = &param.key;
            let message = format!("the parameter `{name}` hides the built-in `{name}` from every rule");
            param.place.says(message).help(format!("to use both, call it `my_{name}`"))
        }));
        warnings
    }

    fn unreachable(&self, index: usize) -> Option<(String, String)> {
        let (own, mut reads_position) = (self.rules[index].when_or_always(), false);
        own.visit(&mut |node| reads_position |= matches!(node, Expr::Position(_)));
        // The search takes a position to be at most 1, and a loan lifts that.
        if reads_position && self.borrows() {
            return None;
        }
        if reach::never(own, &[], &self.terms) {
            let help = "check the comparison; a window includes the present close, so a new high is `price >= highest(7d)`";
            return Some(("can never be reached: its condition is never true".into(), help.into()));
        }
        // A rule that can be passed over stands in nobody's way.
        let earlier: Vec<&Rule> = self.rules[..index]
            .iter()
            .filter(|rule| rule.instrument == self.rules[index].instrument)
            .filter(|rule| rule.every.is_none() && !rule.is_gated() && !rule.verb.may_be_needless())
            .collect();
        let alone = earlier.iter().find(|rule| reach::never(own, &[rule.when_or_always()], &self.terms));
        let all: Vec<&Expr> = earlier.iter().map(|rule| rule.when_or_always()).collect();
        let culprit = match alone {
            Some(rule) => format!("rule “{}” comes first and holds", rule.name),
            None if reach::never(own, &all, &self.terms) => "an earlier rule holds".into(),
            None => return None,
        };
        let waits =
            earlier.iter().any(|rule| rule.terms.iter().any(|term| !self.rules[index].terms.contains(term)));
        let when = if waits { " once the windows are full" } else { "" };
        Some((
            format!("can never be reached{when}: {culprit} whenever it does"),
            "the first rule that holds decides, so move this one up".into(),
        ))
    }

    /// A stop on drawdown that a rule above it overrides for as long as that rule holds.
    fn buried_stop(&self, index: usize) -> Option<(String, String)> {
        let stop = Some(&self.rules[index]).filter(|rule| rule.only_reduces() && rule.watches_drawdown())?;
        let overrides = |rule: &&Rule| {
            rule.every.is_none()
                && rule.instrument == stop.instrument
                && !rule.only_reduces()
                && !rule.watches_drawdown()
                && !rule.verb.may_be_needless()
        };
        let above = self.rules[..index].iter().find(overrides)?;
        Some((
            format!("is not read while rule “{}” holds, however deep the drawdown", above.name),
            format!("put “{}” first", stop.name),
        ))
    }

    /// A stop on the whole portfolio's drawdown that sells one market, and leaves another with none.
    fn partial_stop(&self, stop: &Rule) -> Option<(String, String)> {
        let is_stop = |rule: &Rule| rule.verb.only_trades() && rule.only_reduces() && rule.watches_drawdown();
        let has_no_stop = |buyer: &&Rule| {
            let is_covered =
                self.rules.iter().any(|rule| rule.instrument == buyer.instrument && is_stop(rule));
            buyer.verb.only_trades() && !buyer.only_reduces() && !is_covered
        };
        let buyer = self.rules.iter().find(has_no_stop).filter(|_| is_stop(stop))?;
        let [sold, kept] = [stop, buyer].map(|rule| self.instruments[rule.instrument.0].base());
        Some((
            format!("sells only {sold}, and {kept} is kept however deep the drawdown"),
            "limits.max_drawdown sells every market".into(),
        ))
    }

    /// A percentage where a plain number belongs, or the reverse.
    fn slip_of_units(&self, rule: &Rule) -> Option<(String, String)> {
        let mut slip = None;
        let mut look = |node: &Expr| {
            let Expr::Binary(op, sides) = node else { return };
            for (measure, constant) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                let words = || measure.words(&self.terms);
                slip = slip.take().or(match (self.unit(measure), constant) {
                    (Some(Unit::Price), &Expr::Percent(share)) if matches!(op, Op::Add | Op::Subtract) => {
                        let (sign, percent) =
                            (if *op == Op::Add { '+' } else { '-' }, format::setting(share));
                        let complaint = format!(
                            "moves {} by {share} {}, and not by {percent} of it",
                            words(),
                            self.market().quote
                        );
                        Some((complaint, format!("multiply by (1 {sign} {percent})")))
                    }
                    (Some(Unit::Index), Expr::Percent(_)) if op.compares() => Some((
                        "compares the RSI with a percentage, but the RSI runs from 0 to 100".into(),
                        "write 30, not 30%".into(),
                    )),
                    (Some(Unit::Ratio(most)), &Expr::Number(number))
                        if op.compares() && !(-1.0..=most).contains(&number) =>
                    {
                        let complaint = format!(
                            "compares {} with {number}, which is {}",
                            words(),
                            format::setting(number)
                        );
                        Some((complaint, format!("did you mean `{number}%`?")))
                    }
                    _ => None,
                });
            }
        };
        rule.expressions().for_each(|expr| expr.visit(&mut look));
        slip
    }

    fn unit(&self, expr: &Expr) -> Option<Unit> {
        Some(match expr {
            Expr::Price(_) => Unit::Price,
            Expr::Position(_) if self.borrows() => Unit::Ratio(5.0),
            Expr::Position(_) | Expr::Drawdown => Unit::Ratio(1.0),
            Expr::Measure(Measure::RangeLow | Measure::RangeHigh) => Unit::Price,
            Expr::Measure(Measure::Provided | Measure::Lent | Measure::Sheltered | Measure::Debt) => {
                Unit::Ratio(2.0)
            }
            Expr::Term(term) => match self.terms[*term].function {
                Function::Past(IndicatorKind::Rsi) => Unit::Index,
                Function::Past(IndicatorKind::Return) => Unit::Ratio(2.0),
                Function::Past(IndicatorKind::Deviation) | Function::ForecastVolatility => Unit::Ratio(5.0),
                Function::Past(_) | Function::ForecastLow | Function::ForecastHigh => Unit::Price,
            },
            _ => return None,
        })
    }
}

enum Unit {
    Price,
    /// From 0 to 100.
    Index,
    /// With the most that anyone is likely to mean by a plain number.
    Ratio(f64),
}

impl Rule {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.when.iter().chain([&self.size]).chain(self.bounds.iter().flatten())
    }

    /// Whether its range is empty at any price. What reads more than the price is not a number here.
    fn is_upside_down(&self) -> bool {
        let is_empty = |[low, high]: &[Expr; 2], price| {
            let inputs = Inputs { market: self.market.id, price, ..Inputs::UNKNOWN };
            low.value(&inputs) >= high.value(&inputs)
        };
        self.bounds
            .as_ref()
            .is_some_and(|ends| [1e-6, 1.0, 1e3, 1e9].into_iter().all(|price| is_empty(ends, price)))
    }

    fn watches_drawdown(&self) -> bool {
        let mut found = false;
        self.when_or_always().visit(&mut |node| found |= *node == Expr::Drawdown);
        found
    }

    fn when_or_always(&self) -> &Expr {
        self.when.as_ref().unwrap_or(&ALWAYS)
    }
}
