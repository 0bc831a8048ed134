//! Warnings: what a strategy is allowed to say, but its owner is unlikely to mean.

use golem_ta::IndicatorKind;

use super::{Diagnostic, Rule, Strategy, Verb, reach};
use crate::expr::{Expr, Function};

static ALWAYS: Expr = Expr::Truth(true);

impl Strategy {
    /// Rules that can never be reached, parameters that nothing uses, and other likely slips.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            let about = |complaint: &str| rule.place.says(format!("rule “{}” {complaint}", rule.name));
            warnings.extend(self.unreachable(index).map(|(complaint, help)| about(&complaint).hint(help)));
            if rule.gate && !rule.is_gated() {
                warnings.push(
                    about("only reduces the position, and exits are never gated")
                        .hint("remove `gate = true`"),
                );
            }
            if rule.verb == Verb::Buy && rule.every.is_none() && rule.when.is_none() {
                warnings.push(
                    about("buys on every bar until the cash is gone").hint("add a line like every = \"7d\""),
                );
            }
            if self.compares_rsi_with_a_share(rule) {
                warnings.push(
                    about("compares the RSI with a percentage, but the RSI runs from 0 to 100")
                        .hint("write 30, not 30%"),
                );
            }
        }
        let unused = self
            .unused
            .iter()
            .map(|(name, place)| place.says(format!("no rule uses the parameter `{name}`")));
        warnings.extend(unused);
        warnings
    }

    fn unreachable(&self, index: usize) -> Option<(String, &'static str)> {
        let own = self.rules[index].when_or_always();
        if reach::never(own, &[], &self.terms) {
            let help = "check the comparison; a window includes the present close, so a new high is `price >= highest(7d)`";
            return Some(("can never be reached: its condition is never true".into(), help));
        }
        // A rule that can be passed over stands in nobody's way.
        let earlier: Vec<&Rule> =
            self.rules[..index].iter().filter(|rule| rule.every.is_none() && !rule.is_gated()).collect();
        let alone = earlier.iter().find(|rule| reach::never(own, &[rule.when_or_always()], &self.terms));
        let all: Vec<&Expr> = earlier.iter().map(|rule| rule.when_or_always()).collect();
        let culprit = match alone {
            Some(rule) => format!("rule “{}” comes first and holds", rule.name),
            None if reach::never(own, &all, &self.terms) => "an earlier rule holds".into(),
            None => return None,
        };
        let waits = earlier.iter().any(|rule| rule.terms & !self.rules[index].terms != 0);
        let when = if waits { " once the windows are full" } else { "" };
        Some((
            format!("can never be reached{when}: {culprit} whenever it does"),
            "the first rule that holds decides, so move this one up",
        ))
    }

    fn compares_rsi_with_a_share(&self, rule: &Rule) -> bool {
        let is_rsi = |expr: &Expr| matches!(expr, Expr::Term(term) if self.terms[*term].function == Function::Past(IndicatorKind::Rsi));
        let mut found = false;
        rule.when_or_always().visit(&mut |node| {
            if let Expr::Binary(op, sides) = node {
                found |= op.compares()
                    && sides.iter().any(is_rsi)
                    && sides.iter().any(|side| matches!(side, Expr::Percent(_)));
            }
        });
        found
    }
}

impl Rule {
    fn when_or_always(&self) -> &Expr {
        self.when.as_ref().unwrap_or(&ALWAYS)
    }
}
