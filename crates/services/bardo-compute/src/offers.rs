//! What a browser shows before its wallet pays or signs. `bardo deploy` works all this out on the owner's machine.

use bardo_compute_api::{PurchaseRequest, describe_hosting_end};
use golem_core::format::money;
use golem_evm::{Address, usdc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::Error;
use crate::core::Core;
use crate::grants::BuyerCheck;
use crate::views::dollars;
use crate::wallet_plan::facts;

/// A purchase, in words.
#[derive(Serialize, ToSchema)]
#[schema(as = PurchasePreview)]
pub(crate) struct PurchasePreview {
    title: String,
    /// What it trades, each rule, and its limits, as labels and words.
    facts: Vec<(String, String)>,
    /// What its grant would allow.
    grant: Vec<(String, String)>,
    /// What a live Golem needs of its owner once it is paid for, and by when.
    next: Option<String>,
    /// What happens when its paid time runs out.
    ending: String,
    warnings: Vec<String>,
    /// Why it could not be paid for or granted to now.
    obstacles: Vec<String>,
    /// Whether the owner's account must become a smart account first.
    needs_upgrade: bool,
    /// In USDC.
    price: String,
    /// The length of a bar.
    tick: String,
    /// Whether history is lacking, and `cold_start` would buy it all the same.
    can_start_cold: bool,
}

impl Core {
    pub(crate) fn preview(&self, owner: Address, wanted: PurchaseRequest) -> Result<PurchasePreview, Error> {
        let (paid, offer) = (self.paid_time(wanted.hours), self.quote_golem(wanted)?);
        let (manifest, text) = offer.golem().expect("a Golem was asked for");
        let (strategy, price) = (self.check_strategy(text, manifest)?, usdc(offer.quote.amount().into()));
        let mut warnings = Vec::from_iter(strategy.warnings().iter().map(ToString::to_string));
        let cold = self.cold_start(&strategy, manifest.tick)?;
        warnings.extend(cold.iter().filter(|_| manifest.cold_start).map(|cold| cold.describe()));
        let BuyerCheck { grant, next, mut obstacles, needs_upgrade, warnings: more } =
            self.check_buyer(owner, (manifest, &strategy), price)?;
        warnings.extend(more);
        obstacles.extend(cold.as_ref().and_then(|cold| cold.obstacle(manifest.cold_start, paid)));
        let trades = format!(
            "{} with {}, and a tick of {}",
            strategy.market(),
            money(strategy.capital()),
            manifest.tick
        );
        let rules =
            strategy.rules().iter().map(|rule| (format!("“{}”", rule.name()), strategy.describe_rule(rule)));
        let roster = manifest.roster.clone().unwrap_or_default();
        let mut terms = strategy.describe_terms(Some((&roster.lead().name, &roster.lead().limits)));
        // `ending` and the warm-up say how these are for a hosted Golem.
        terms.retain(|(label, _)| !["End", "History"].contains(label));
        let model = if manifest.model { "The operator's" } else { "None, unless you give it your own" };
        let history = if cold.is_some() {
            "There is too little history for it"
        } else {
            "Its rules can act from the start"
        };
        let hosting = [
            ("Archetype", roster.lead().name.to_string()),
            ("Model", model.into()),
            ("Warm-up", history.into()),
        ];
        Ok(PurchasePreview {
            tick: manifest.tick.to_string(),
            can_start_cold: cold.is_some_and(|cold| cold.ends_within(paid)),
            title: strategy.title().to_string(),
            facts: [facts([("Trades", trades)]), facts(rules), facts(terms), facts(hosting)].concat(),
            grant,
            next,
            ending: describe_hosting_end(&strategy.end_of_line(), manifest.custody.is_some()),
            warnings,
            obstacles,
            needs_upgrade,
            price: dollars(offer.quote.amount()),
        })
    }
}
