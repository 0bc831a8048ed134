//! What every host needs in order to build the same engine.

use golem_context::ModelTerms;
use golem_core::{Span, Untrusted};
use golem_defi::{Diagnostic, Strategy, Trading};
use golem_heartbeat::{Engine, Faculties};
use golem_mortality::Testament;
use serde::{Deserialize, Serialize};

/// The choices that stay fixed for a whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// Fixes when chance takes each Golem.
    pub seed: u64,
    /// Whether the rules, limits and trading costs run alone.
    pub rules_only: bool,
    /// Whether the prices are made up.
    pub simulated: bool,
    /// Whether the money is real. A line then has only the successors that `on_death` or its owner gives it.
    pub live: bool,
}

impl Setup {
    /// The name and text of a testament's file.
    pub fn testament_file(self, testament: &Testament) -> (String, String) {
        let label = if self.simulated { "\nThis Golem lived on a simulated market.\n" } else { "" };
        (format!("generation-{:03}.md", testament.generation), testament.to_markdown() + label)
    }

    /// Checks that a Golem with this strategy could pay for these models.
    pub fn can_pay(strategy: &Strategy, terms: &ModelTerms) -> Result<(), String> {
        match strategy.market() {
            market if market.is_in_dollars() || terms.is_free() => Ok(()),
            market => Err(format!(
                "the model is priced in dollars, and this market is quoted in {}; use a model with no price",
                market.quote
            )),
        }
    }

    /// An engine for bars of this length. `watched` names other markets to predict.
    pub fn engine(
        self,
        strategy: &Strategy,
        interval: Span,
        watched: &[Untrusted],
    ) -> Result<Engine<Trading>, Diagnostic> {
        let mut settings = strategy.settings();
        (settings.seed, settings.always_succeed) = (self.seed, !self.live);
        settings.faculties = if self.rules_only { Faculties::NONE } else { Faculties::ALL };
        settings.faculties.oracle |= strategy.uses_forecasts();
        let trading = Trading::new(strategy, interval, settings.faculties.oracle, watched)?;
        Ok(Engine::new(if self.live { trading.on_chain() } else { trading }, settings))
    }
}
