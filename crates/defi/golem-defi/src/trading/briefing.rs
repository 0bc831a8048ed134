//! The strategy and the market, in words for a model or a memory.

use golem_core::Untrusted;
use golem_core::format::{number, percent};
use golem_heartbeat::Briefing;

use super::Trading;

/// A change in the log price.
pub(super) fn describe_move(change: f64) -> String {
    match libm::exp(change) - 1.0 {
        fall @ ..-0.0005 => format!("the price fell {}", percent(-fall)),
        rise @ 0.0005.. => format!("the price rose {}", percent(rise)),
        _ => "the price stood still".into(),
    }
}

impl Trading {
    pub(super) fn brief(&self) -> Briefing {
        let strategy = &self.strategy;
        let traded = strategy.instruments.iter().filter(|instrument| !instrument.is_refuge);
        let markets = Vec::from_iter(traded.map(|instrument| instrument.market.to_string()));
        let opening = format!(
            "It trades {}, with a tick of {}. The first rule that holds decides.",
            markets.join(", "),
            self.interval
        );
        let rules = strategy.rules.iter().map(|rule| {
            let name = Untrusted::excerpt(&rule.name.to_string()).to_string();
            format!("{name:?}: {}", strategy.describe_rule(rule))
        });
        let terms = strategy
            .describe_terms(None)
            .into_iter()
            .filter(|(heading, _)| ["Costs", "Limits"].contains(heading));
        let terms = terms.map(|(heading, text)| format!("{heading}: {text}"));

        let (close, previous_close) = (self.lead_price().max(0.0), self.previous_closes[0]);
        let moved = if previous_close > 0.0 { libm::log(close / previous_close) } else { 0.0 };
        let mut state = vec![
            format!("On the last tick {}, to {}.", describe_move(moved), number(close)),
            format!("Equity is {} below its peak.", percent(self.real.drawdown)),
        ];
        let known = strategy.terms.iter().zip(self.terms.values()).filter(|(_, value)| value.is_finite());
        state.extend(known.map(|(term, &value)| format!("{term} is {}.", number(value))));
        let rules = [opening].into_iter().chain(rules).chain(terms).collect();
        Briefing { mission: strategy.prose().to_string(), rules, state }
    }
}
