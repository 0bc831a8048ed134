//! Says what a strategy will do, in plain words.

use golem_core::Untrusted;
use golem_core::format::{count, duration, money, percent, setting};
use golem_mortality::OnDeath;
use golem_portfolio::Market;
use golem_safety::Limits;

use super::{Rule, Strategy, Verb};

impl Strategy {
    /// What one of its rules does, as a sentence.
    pub fn describe_rule(&self, rule: &Rule) -> String {
        let Market { base, quote } = self.instruments[rule.instrument.0].market;
        let size = rule.size.words(&self.terms);
        let range = || {
            let ends = Vec::from_iter(rule.bounds.iter().flatten().map(|end| end.words(&self.terms)));
            format!("between {}", ends.join(" and "))
        };
        let action = match (rule.verb, rule.size.constant()) {
            (Verb::Target, Some(0.0)) => format!("sell all {base} and hold {quote}"),
            (Verb::Target, Some(share)) => format!("hold {} of equity in {base}", setting(share)),
            (Verb::Target, None) => format!("hold this share of equity in {base}, from 0% to 100%: {size}"),
            (Verb::Buy, Some(amount)) => format!("buy {amount} {quote} of {base}"),
            (Verb::Sell, Some(amount)) => format!("sell {amount} {quote} of {base}"),
            (Verb::Buy, None) => format!("buy this many {quote} of {base}: {size}"),
            (Verb::Sell, None) => format!("sell this many {quote} of {base}: {size}"),
            (Verb::Provide, _) => {
                format!("put {size} of equity into the pool {}, if it has none there", range())
            }
            (Verb::Rerange, _) => format!("move its liquidity to {}", range()),
            (Verb::Withdraw, _) => "take its liquidity and its fees out of the pool".into(),
            (Verb::Collect, _) => "collect its fees".into(),
            (Verb::Compound, _) => "collect its fees and add them to its liquidity".into(),
            (Verb::Shelter, _) => format!("keep {size} of its idle {quote} in {base}"),
            (Verb::Lend, _) => format!("keep {size} of its idle {quote} lent"),
            (Verb::Borrow, Some(0.0)) => format!("repay its loan and take its {base} back"),
            (Verb::Borrow, _) => format!("owe {size} of equity in {quote}, against its {base}"),
        };
        let first = self
            .rules
            .iter()
            .find(|other| other.instrument == rule.instrument)
            .is_some_and(|first| first.name == rule.name);
        let mut sentence = match &rule.when {
            Some(when) => format!("When {}, {action}.", when.words(&self.terms)),
            None if first => format!("Always {action}."),
            None => format!("Otherwise, {action}."),
        };
        if let Some(every) = rule.every {
            sentence += &format!(" Wait at least {} between its orders.", duration(every));
        }
        if rule.is_gated() {
            sentence +=
                " It may buy only while its shadow record shows that it beats doing nothing, after costs.";
        } else if rule.heeds() && (self.settings.mind.memory || self.settings.mind.affect) {
            sentence +=
                " The Golem may put off its purchases, after a shock or where it has learned that they lose.";
        }
        sentence
    }

    /// Its costs, limits and terms of life, each as a heading and a few sentences. `archetype` is the name and the
    /// limits of the one that it runs under.
    pub fn describe_terms(&self, archetype: Option<(&Untrusted, &Limits)>) -> Vec<(&'static str, String)> {
        let costs = self.costs();
        let (fee, slippage) = (setting(costs.fee.to_f64()), setting(costs.slippage.to_f64()));
        let gas = money(costs.gas);
        let costs = match costs.depth.map(money) {
            None => format!("Each trade pays a {fee} fee, {slippage} slippage and {gas} of gas."),
            Some(depth) => format!(
                "Each trade pays a {fee} fee and {gas} of gas. Slippage grows with the order: {depth} moves the price \
                 1%, unless a pool's file says otherwise."
            ),
        };
        let history = self.terms.iter().filter(|term| !term.is_forecast()).map(|term| term.span).max();
        let history = history.map(|span| {
            (
                "History",
                format!(
                    "The longest window takes {} to fill. Until then its rules do not hold.",
                    duration(span)
                ),
            )
        });
        let ranges = Vec::from_iter(self.tunable.iter().map(ToString::to_string)).join(", ");
        let tuning = (!ranges.is_empty() && self.settings.mind.dreams).then(|| {
            (
                "Tuning",
                format!(
                    "The Golem may choose {ranges}, once later prices have shown a new value to be better."
                ),
            )
        });
        let mind = self.settings.mind;
        let faculties = [
            ("memory", mind.memory),
            ("affect", mind.affect),
            ("dreams", mind.dreams),
            ("inheritance", mind.inheritance),
        ];
        let off = Vec::from_iter(faculties.into_iter().filter(|(_, is_on)| !is_on).map(|(name, _)| name));
        let own = self.settings.limits;
        let limits = match archetype
            .map(|(name, limits)| (name, own.tightened(limits)))
            .filter(|(_, both)| *both != own)
        {
            Some((name, both)) => {
                format!("With those of the archetype “{name}”: {}", self.describe_limits(both))
            }
            None => self.describe_limits(own),
        };
        history
            .into_iter()
            .chain(tuning)
            .chain((!off.is_empty()).then(|| ("Mind", format!("Switched off: {}.", off.join(", ")))))
            .chain(self.describe_positions())
            .chain(self.describe_exits().map(|exits| ("Exits", exits)))
            .chain([("Costs", costs), ("Limits", limits), ("Life", self.describe_life())])
            .chain([("End", self.describe_end())])
            .collect()
    }

    /// What each of its `[exits]` does, as a sentence.
    pub fn exit_sentences(&self) -> Vec<String> {
        self.exits.describe(&self.terms)
    }

    /// When its exits and its rules act. An owner who has written a stop as a rule may think that it watches every price.
    fn describe_exits(&self) -> Option<String> {
        if self.exits.is_empty() {
            let words =
                "None. Rules are read only when a bar closes; `[exits]` has stops that act inside the bar.";
            return (self.has_stop() && !self.acts_inside_bars()).then(|| words.into());
        }
        let sentences = self.exit_sentences().join(" ");
        Some(format!("{sentences} These act inside the bar. The rules may buy again when it closes."))
    }

    fn describe_end(&self) -> String {
        format!(
            "Live, no successor follows when its credit, its hosting or its grant ends. Before then, {}. It begins that half an \
             hour before the end of a grant.",
            self.end_of_line()
        )
    }

    fn describe_positions(&self) -> impl Iterator<Item = (&'static str, String)> {
        let (uses, lending) = (|verb| self.rules.iter().any(|rule| rule.verb == verb), self.lending());
        let (fee, kept) = (setting(self.pool().fee.to_f64()), percent(self.pool().protocol_fee.to_f64()));
        let pool =
            format!("Liquidity goes into a pool with a {fee} fee, of which the protocol keeps {kept}.");
        let loans = format!(
            "It borrows only down to a health of {0}, and below {1} repays back to {0}. Under 1, a loan is liquidated.",
            lending.target_health, lending.min_health
        );
        let markets = "The rules of each market, and those of a refuge, are read apart. All orders are sized at the close and fill at the next open, sales first.";
        [
            (self.instruments.len() > 1).then(|| ("Markets", markets.into())),
            uses(Verb::Provide).then_some(("Pool", pool)),
            uses(Verb::Borrow).then_some(("Loans", loans)),
        ]
        .into_iter()
        .flatten()
    }

    fn describe_limits(&self, limits: Limits) -> String {
        let stop = limits.resume_after.map_or("for good".into(), |wait| format!("for {}", duration(wait)));
        let traded = self.instruments.iter().filter(|instrument| !instrument.is_refuge);
        let traded = Vec::from_iter(traded.map(|instrument| instrument.base().to_string()));
        let sentences = [
            limits
                .max_position
                .map(|most| format!("Hold at most {} of equity in {}.", setting(most), traded.join(" and "))),
            limits.max_drawdown.map(|most| {
                format!("After a fall of {} from peak equity, sell and stop {stop}.", setting(most))
            }),
            limits
                .max_daily_loss
                .map(|most| format!("After losing {} in a day, sell and stop for 24 hours.", setting(most))),
            limits.max_order.map(|most| format!("Buy at most {} at a time.", money(most))),
            limits
                .max_orders_per_day
                .map(|most| format!("Buy at most {} in 24 hours.", count(most as u64, "time"))),
        ];
        let sentences: Vec<String> = sentences.into_iter().flatten().collect();
        if sentences.is_empty() {
            let guards = if self.exits.is_empty() { "the rules" } else { "the rules and exits" };
            format!("None: nothing but {guards} stops a loss.")
        } else {
            sentences.join(" ")
        }
    }

    fn describe_life(&self) -> String {
        let life = self.settings.life;
        let hosting = match life.hosting.is_positive() {
            true => format!("Hosting costs {} an hour", money(life.hosting)),
            false => "Hosting is free".into(),
        };
        if life.immortal {
            return format!("{hosting}. The Golem is immortal.");
        }
        let mut text = hosting;
        let hours = (life.credit.to_f64() / life.hosting.to_f64()) as u64;
        // A credit that outlasts a century, as a hosted Golem's does, is no clock.
        if life.hosting.is_positive() && hours < 100 * 8_760 {
            text += &format!(", so a credit of {} lasts {}", money(life.credit), count(hours, "hour"));
        }
        text += &format!(". Chance takes half of all Golems by {}", duration(life.median_lifespan));
        text.extend(life.max_ticks.map(|most| format!(", and none outlives {}", count(most, "tick"))));
        text + match life.on_death {
            OnDeath::HandOver => ". A successor then takes over the position.",
            OnDeath::Close => ". At death the position is sold.",
            OnDeath::Hold => ". At death the position is left as it is.",
        }
    }
}
