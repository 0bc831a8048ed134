//! What becomes of a strategy's tokens when no successor can follow.

use golem_mortality::OnDeath;

use super::{Rule, Strategy, Verb};

impl Strategy {
    /// Whether anything in it sells when the market turns: an exit, a loss limit, or a rule that sells what another has
    /// bought. Its owner counts on that, so its tokens must not be left with nobody to watch them.
    pub fn has_stop(&self) -> bool {
        self.acts_inside_bars() || self.rules.iter().any(|rule| self.is_stop(rule))
    }

    /// Whether it has an exit or a loss limit. Those do not wait for a bar to close.
    pub(super) fn acts_inside_bars(&self) -> bool {
        !self.exits.is_empty() || self.settings.limits.bounds_loss()
    }

    /// A target that never changes, such as a fixed 60%, only rebalances.
    pub(crate) fn is_stop(&self, rule: &Rule) -> bool {
        let buys_more_than = |share: f64, other: &Rule| match other.verb {
            _ if other.instrument != rule.instrument => false,
            Verb::Target => other.size.constant().is_some_and(|target| target > share),
            verb => matches!(verb, Verb::Buy | Verb::Provide),
        };
        match (rule.verb, rule.size.constant()) {
            (Verb::Sell, _) | (Verb::Target, None | Some(0.0)) => true,
            (Verb::Target, Some(share)) => {
                share < 1.0 && self.rules.iter().any(|other| buys_more_than(share, other))
            }
            _ => false,
        }
    }

    /// Whether it sells its tokens when its credit, its hosting or its grant ends.
    pub fn sells_at_end(&self) -> bool {
        self.settings.life.on_death.sells_with_no_heir(self.has_stop())
    }

    /// What it does when its credit, its hosting or its grant ends, as a clause that begins with "it".
    pub fn end_of_line(&self) -> String {
        let traded = self.instruments.iter().filter(|instrument| !instrument.is_refuge);
        let tokens = match Vec::from_iter(traded.map(|instrument| instrument.base().to_string())) {
            few if few.len() <= 3 => few.join(" and "),
            _ => "tokens".to_owned(),
        };
        let unwinding = match (self.provides(), self.uses_lender()) {
            (true, true) => "closes its range and its loan, and ",
            (true, false) => "closes its range and ",
            (false, true) => "settles with its lender and ",
            (false, false) => "",
        };
        let fate = match self.settings.life.on_death {
            _ if self.sells_at_end() => format!("sells its {tokens} for {}", self.market().quote),
            OnDeath::Hold => format!("keeps its {tokens} with no stop, since life.on_death is \"hold\""),
            OnDeath::HandOver | OnDeath::Close => {
                format!("keeps its {tokens}, since the strategy has no stop, exit or loss limit")
            }
        };
        format!("it {unwinding}{fate}")
    }
}
