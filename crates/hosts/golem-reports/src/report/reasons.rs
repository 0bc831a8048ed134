//! Why an order was sent, in the form that the table of trades shows.

use golem_core::{Timestamp, Untrusted};
use golem_facts::{Decision, Outline, RuleOutline, source_named};
use golem_heartbeat::{RuleOutcome, Source};
use golem_portfolio::{InstrumentId, PlacedOrder, Valuation};
use golem_results::Tracker;
use golem_scene::{limit_words, outcome_words};
use serde::Serialize;

use super::timeline::function_of;
use crate::rounding::rounded;

/// The words of a reason. Many orders share them, so the page has each once.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Cause {
    /// As `trades.csv` names it.
    pub(super) sender: String,
    sentence: String,
    /// Those of the order's market that were read, in order.
    rules: Vec<RuleRead>,
    /// The name of each value, and whether it is a share.
    readings: Vec<(String, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct RuleRead {
    name: String,
    text: String,
    outcome: String,
    is_sender: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reason {
    pub(super) cause: Cause,
    /// The close that the values are from.
    pub(super) decided: Option<Timestamp>,
    /// By [`Cause::readings`].
    pub(super) values: Vec<f64>,
}

/// The market that a term such as `BTC.sma(24h)` is about, and the rest of its name.
pub(super) fn market_of<'a>(name: &'a str, outline: &Outline) -> (usize, &'a str) {
    let found = outline.instruments.iter().enumerate().find_map(|(place, instrument)| {
        Some((place, name.strip_prefix(&format!("{}.", instrument.base()))?))
    });
    found.unwrap_or((0, name))
}

/// Whether a term or a measure, without its market, is shown in percent.
pub(super) fn is_share(name: &str) -> bool {
    ["ret", "volatility", "forecast_volatility", "provided", "lent", "debt", "sheltered"]
        .contains(&function_of(name))
}

fn rule_text(rule: &RuleOutline) -> String {
    match &rule.when {
        Some(when) => format!("when {when}, {}", rule.action),
        None => rule.action.to_string(),
    }
}

fn sentence(sender: &Untrusted, rules: &[RuleOutline]) -> String {
    match source_named(sender, rules) {
        Some(Source::Rule(rule)) => rules[rule].meaning.to_string(),
        Some(Source::Limit(limit)) => format!("It was sent because {}.", limit_words(limit)),
        Some(Source::Model) => "Its model, whose record had earned that, advised less risk.".into(),
        Some(Source::Death | Source::Dissolve) => "The Golem was dying, and had a position to close.".into(),
        None if sender.is("owner") => "You traded this by hand.".into(),
        None => "No rule or limit sent this.".into(),
    }
}

impl Reason {
    /// For something that no order led to.
    pub(super) fn stated(sender: &str, sentence: &str) -> Self {
        let cause = Cause { sender: sender.into(), sentence: sentence.into(), ..Cause::default() };
        Self { cause, ..Self::default() }
    }

    /// For a trade of which only the sender is known.
    pub(super) fn of_sender(sender: &Untrusted, outline: &Outline) -> Self {
        Self::stated(&sender.to_string(), &sentence(sender, &outline.rules))
    }

    /// For an order, from the tick that sent it. One that was sent between ticks has the tick before.
    pub(super) fn of_order(order: &PlacedOrder, time: Timestamp, tick: &Decision, tracker: &Tracker) -> Self {
        let outline = tracker.outline();
        let mut reason = Self { decided: Some(time), ..Self::of_sender(&order.sender, outline) };
        let market = tracker.books().portfolio.id_of(order.kind.asset());
        let sender = order.rule.and_then(|rule| outline.rules.get(rule));
        if let Some(sender) = sender {
            reason.cause.sentence = sender.meaning.to_string();
            reason.note_rules(order, sender.instrument, tick, outline);
        }
        reason.note_readings(market, tick, tracker);
        if let Some(price) = order.trigger_price {
            reason.note("then, inside the bar".into(), false, price.to_f64());
        }
        reason
    }

    fn note(&mut self, name: String, is_share: bool, value: f64) {
        self.cause.readings.push((name, is_share));
        self.values.push(rounded(value, if is_share { 4 } else { 7 }));
    }

    fn note_rules(&mut self, order: &PlacedOrder, market: InstrumentId, tick: &Decision, outline: &Outline) {
        for (place, (rule, &outcome)) in outline.rules.iter().zip(&tick.rules).enumerate() {
            let is_sender = order.rule == Some(place);
            if is_sender || (rule.instrument == market && outcome != RuleOutcome::Unread) {
                let hold = tick.held_back.iter().find(|held| held.rule == place).map(|held| held.hold);
                let outcome = outcome_words(if is_sender { RuleOutcome::Decided } else { outcome }, hold);
                let (name, text) = (rule.name.to_string(), rule_text(rule));
                self.cause.rules.push(RuleRead { name, text, outcome, is_sender });
            }
        }
    }

    /// The values of the order's own market, and of any other that those rules name.
    fn note_readings(&mut self, own: InstrumentId, tick: &Decision, tracker: &Tracker) {
        let (outline, valuation) = (tracker.outline(), Valuation::of(&tracker.books().portfolio));
        let terms = Vec::from_iter(outline.terms.iter().map(Untrusted::to_string));
        for (place, instrument) in outline.instruments.iter().enumerate() {
            let market = InstrumentId(place);
            let prefix = if market == own { String::new() } else { format!("{}.", instrument.base()) };
            if market != own && !self.cause.rules.iter().any(|rule| rule.text.contains(&prefix)) {
                continue;
            }
            self.note(format!("{prefix}price"), false, valuation.price(market));
            for (term, &value) in terms.iter().zip(&tick.terms) {
                let (about, name) = market_of(term, outline);
                if about == place {
                    self.note(format!("{prefix}{name}"), is_share(name), value);
                }
            }
            self.note(format!("{prefix}position"), true, valuation.share(valuation.worth(market)));
        }
        for (name, &value) in outline.measures.iter().map(Untrusted::to_string).zip(&tick.measures) {
            let is_share = is_share(&name);
            self.note(name, is_share, value);
        }
        self.note("drawdown".into(), true, tick.drawdown);
    }
}
