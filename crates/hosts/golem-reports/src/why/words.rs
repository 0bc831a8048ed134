//! Tells a decision in plain words.

use std::fmt::{self, Formatter};

use golem_core::Untrusted;
use golem_core::format::{change, count, grouped, number, percent, setting};
use golem_heartbeat::{EffectId, HeldBack, Hold, Source, Verdict};
use golem_portfolio::Side;
use golem_scene::{limit_words, outcome_words, refusal_words, term_words};

use super::Explanation;
use crate::decisions::{LoggedOrder, LoggedSwap, OrderOutcome, Settled};

fn value(amount: &Untrusted) -> f64 {
    amount.to_string().parse().unwrap_or(f64::NAN)
}

impl Explanation {
    /// A file that was edited can point past its own lists.
    fn rule(&self, rule: usize) -> String {
        self.header.rules.get(rule).map_or_else(
            || format!("rule {}", rule.saturating_add(1)),
            |rule| format!("rule “{}”", rule.name),
        )
    }

    fn order_words(&self, order: &LoggedOrder) -> String {
        match order {
            LoggedOrder::Swap(swap) => self.swap_words(swap),
            LoggedOrder::Move { r#move } => r#move.to_string(),
        }
    }

    fn swap_words(&self, order: &LoggedSwap) -> String {
        let (base, quote, pay) =
            (order.asset.as_ref().unwrap_or(&self.header.base), &self.header.quote, value(&order.pay));
        match order.side {
            Side::Buy => format!("buy {base} with {} {quote}", number(pay)),
            Side::Sell => format!("sell {} {base}", quantity(pay)),
        }
    }

    fn headline(&self, verdict: &Verdict<LoggedOrder>) -> String {
        let because = |by: &Source| match by {
            Source::Rule(rule) => format!("{} was the first that held", self.rule(*rule)),
            Source::Limit(limit) => match self.tick.trigger_price {
                Some(price) => format!("{}, at {} inside the bar", limit_words(*limit), number(price)),
                None => limit_words(*limit),
            },
            Source::Model => "its model, whose record had earned that, advised less risk".into(),
            Source::Death | Source::Dissolve => "it was dying, and had a position to close".into(),
        };
        match (verdict, self.tick.held_back) {
            (Verdict::Ordered { by, action, .. }, _) => {
                format!("It decided to {}, because {}.", self.order_words(action), because(by))
            }
            (Verdict::Refused { by, why }, _) => {
                let who = if let Source::Rule(rule) = by { self.rule(*rule) } else { "the Golem".into() };
                let why = refusal_words(why);
                format!("It refused the order that {who} wanted, because {why}.")
            }
            (_, Some(HeldBack { rule, hold })) => {
                let why = if matches!(hold, Hold::Unproven { .. }) {
                    "its gate was closed"
                } else {
                    "was held back"
                };
                format!("It did not trade: {} wanted to buy, and {why}.", self.rule(rule))
            }
            (Verdict::Content(rule), _) => {
                format!("It did not trade: {} decided, and the position already suited it.", self.rule(*rule))
            }
            (Verdict::Busy(_), _) => "It did not trade: its last order had not settled.".into(),
            (Verdict::Idle, None) => "It did not trade: no rule held.".into(),
        }
    }

    fn write_seen(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (tick, header) = (&self.tick, &self.header);
        let limit = header
            .max_position
            .map_or(String::new(), |most| format!(" (limits.max_position is {})", setting(most)));
        let mut facts = vec![
            ("price".to_owned(), format!("{} {}", number(tick.price), header.quote)),
            (
                // With several markets, `position` in a rule is one market's.
                if tick.readings.iter().any(|(name, _)| name.to_string().ends_with(".position")) {
                    "invested"
                } else {
                    "position"
                }
                .into(),
                format!(
                    "{} of equity of {} {}{limit}",
                    percent(tick.position),
                    number(tick.equity),
                    header.quote
                ),
            ),
            ("drawdown".into(), percent(tick.drawdown)),
        ];
        for (name, value) in header.terms.iter().map(ToString::to_string).zip(&tick.terms) {
            let shown = term_words(&name, *value);
            facts.push((name, shown));
        }
        facts.extend(tick.readings.iter().map(|(name, value)| {
            let shown = match name.to_string().rsplit('.').next() {
                Some("in_range") => (*value == 1.0).to_string(),
                Some("provided" | "lent" | "debt" | "sheltered" | "position") => percent(*value),
                Some("peg") => grouped(*value, 4),
                _ => number(*value),
            };
            (name.to_string(), shown)
        }));
        let record = tick.recall.coverage.map_or(String::new(), |coverage| {
            format!(
                "; in such times this Golem's forecasts had held {} of {}",
                percent(coverage),
                count(tick.recall.graded, "time")
            )
        });
        facts.extend(
            header.regimes.get(tick.recall.regime).map(|name| ("regime".into(), format!("{name}{record}"))),
        );
        let surprising = tick.surprise.filter(|&surprise| surprise > 1.0);
        facts.extend(surprising.map(|surprise| {
            (
                "surprise".into(),
                format!("the price had moved {surprise:.1} times as far as a forecast allowed"),
            )
        }));
        facts.extend(tick.emotion.map(|emotion| ("feeling".into(), emotion.to_string())));
        facts.extend(
            header
                .tuned
                .iter()
                .map(|(name, value)| (name.to_string(), format!("{value}, as the Golem had tuned it"))),
        );
        let is_telling = matches!(tick.verdict.source(), Some(Source::Model))
            || tick.held_back.is_some_and(|held_back| held_back.hold == Hold::Advice);
        let advice = self.advice.iter().filter(|(time, _)| is_telling || *time == tick.time);
        facts.extend(advice.map(|(_, advice)| {
            let words = advice
                .as_ref()
                .map(|advice| format!("proposed to {}: “{}”", advice.proposal(), advice.reason));
            ("model".into(), words.unwrap_or_else(|cause| format!("was asked in vain: {cause}")))
        }));
        let width = facts.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(40);
        writeln!(
            f,
            "\nWhat it saw{}",
            if tick.trigger_price.is_some() { " at the close before" } else { "" }
        )?;
        facts.iter().try_for_each(|(name, shown)| writeln!(f, "  {name:width$}  {shown}"))
    }

    fn write_rules(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nThe rules, in order")?;
        for (index, (rule, outcome)) in self.header.rules.iter().zip(&self.tick.rules).enumerate() {
            let hold =
                self.tick.held_back.iter().chain(&self.tick.also_held_back).find(|held| held.rule == index);
            let outcome = outcome_words(*outcome, hold.map(|held_back| held_back.hold));
            let when = rule.when.as_ref().map_or(String::new(), |when| format!("when {when}, "));
            writeln!(f, "  {}. {}: {when}{}\n     {outcome}", index + 1, rule.name, rule.action)?;
        }
        Ok(())
    }

    fn write_result(&self, f: &mut Formatter<'_>, id: EffectId, order: &LoggedOrder) -> fmt::Result {
        match self.tick.also.is_empty() {
            true => writeln!(f, "\nWhat came of it")?,
            false => writeln!(f, "\nWhat came of the order to {}", self.order_words(order))?,
        }
        let swap = if let LoggedOrder::Swap(swap) = order { Some(swap) } else { None };
        if let Some(limit) = swap.and_then(|swap| swap.capped_by) {
            writeln!(f, "  The order was cut down to fit {limit}.")?;
        }
        let own = Vec::from_iter(self.orders.iter().filter(|news| news.id == id));
        own.iter().try_for_each(|news| self.write_news(f, news, swap))?;
        if own.last().is_none_or(|last| matches!(last.outcome, OrderOutcome::Held(_))) {
            let words = if self.is_on_chain {
                "It is still open."
            } else {
                "The history ended before the order could fill."
            };
            writeln!(f, "  {words}")?;
        }
        let mut steps = self.orders.iter().filter(|news| news.follows == Some(id));
        steps.try_for_each(|step| writeln!(f, "  Then: {}.", self.outcome_words(&step.outcome)))
    }

    fn write_news(&self, f: &mut Formatter<'_>, news: &Settled, swap: Option<&LoggedSwap>) -> fmt::Result {
        let quote = &self.header.quote;
        let when = match self.is_on_chain {
            true => format!("{} UTC", news.time.second()),
            false if self.tick.trigger_price.is_some() => {
                format!("that price, in the bar of {} UTC", news.time.minute())
            }
            false => format!("the next open, {} UTC", news.time.minute()),
        };
        match (&news.outcome, swap) {
            (OrderOutcome::Filled { received, price, fee, slippage, gas, .. }, Some(order)) => {
                let asset = order.asset.as_ref().unwrap_or(&self.header.base);
                let got = match order.side {
                    Side::Buy => format!("{} {asset}", quantity(value(received))),
                    Side::Sell => format!("{} {quote}", number(value(received))),
                };
                let difference = change(value(received) / value(&order.expected) - 1.0);
                let [price, fee, slippage, gas] =
                    [price, fee, slippage, gas].map(|amount| number(value(amount)));
                writeln!(f, "  It filled at {when}, at {price} {quote}.")?;
                writeln!(f, "  It brought {got}, {difference} against the simulation at the close.")?;
                writeln!(f, "  It cost {fee} {quote} in fees, {slippage} in slippage and {gas} in gas.")
            }
            (OrderOutcome::Failed(reason), _) => writeln!(f, "  It did not fill: {reason}."),
            (OrderOutcome::Held(reason), _) => writeln!(f, "  At {when} it was held: {reason}."),
            (outcome, _) => writeln!(f, "  At {when}: {}.", self.outcome_words(outcome)),
        }?;
        news.tx_hash.iter().try_for_each(|hash| writeln!(f, "  The transaction is {hash}."))
    }

    fn outcome_words(&self, outcome: &OrderOutcome) -> String {
        match outcome {
            OrderOutcome::Moved(words) => words.to_string(),
            OrderOutcome::Failed(reason) => format!("an order that did not fill: {reason}"),
            OrderOutcome::Held(reason) => format!("an order that was held: {reason}"),
            OrderOutcome::Reorged => "a reorg undid that".into(),
            OrderOutcome::Filled { side: Some(Side::Buy), received, price, asset, .. } => {
                format!(
                    "buy {} {} at {}",
                    quantity(value(received)),
                    asset.as_ref().unwrap_or(&self.header.base),
                    number(value(price))
                )
            }
            OrderOutcome::Filled { received, price, asset, .. } => {
                format!(
                    "sell {} at {}, for {} {}",
                    asset.as_ref().unwrap_or(&self.header.base),
                    number(value(price)),
                    number(value(received)),
                    self.header.quote
                )
            }
        }
    }
}

fn quantity(tokens: f64) -> String {
    if (1.0..1_000.0).contains(&tokens) { grouped(tokens, 4) } else { number(tokens) }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let tick = &self.tick;
        if let Some(trade) = &self.later_trade {
            let who = match trade.sender.is("owner") {
                true => "You traded",
                false => "A transaction that it did not order traded",
            };
            writeln!(
                f,
                "{who} {} at {} UTC. No rule or limit sent that. Before it, the Golem decided this:\n",
                trade.words,
                trade.time.second()
            )?;
        }
        if let Some(liquidation) = &self.liquidation {
            match self.is_on_chain {
                true => writeln!(f, "Its loan was liquidated by {} UTC.", liquidation.time.second())?,
                false => writeln!(
                    f,
                    "Its loan was liquidated in the bar that closed at {} UTC.",
                    liquidation.time.minute()
                )?,
            }
            liquidation.words.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
            writeln!(f)?;
        }
        let label = if self.header.simulated { " · simulated market" } else { "" };
        writeln!(
            f,
            "{} UTC · generation {} · {}, vitality {:.2}{label}\n",
            if self.is_on_chain { tick.time.second() } else { tick.time.minute() },
            tick.generation,
            tick.phase,
            tick.vitality
        )?;
        tick.verdicts().try_for_each(|verdict| writeln!(f, "{}", self.headline(verdict)))?;
        self.death
            .iter()
            .try_for_each(|cause| writeln!(f, "A Golem died at this time. The cause: {cause}."))?;
        self.write_seen(f)?;
        self.write_rules(f)?;
        for verdict in tick.verdicts() {
            if let Verdict::Ordered { id, action, .. } = verdict {
                self.write_result(f, *id, action)?;
            }
        }
        let nearby = [("Previous", self.previous_order), ("Next", self.next_order)];
        let nearby: Vec<String> =
            nearby.iter().filter_map(|(which, time)| Some(format!("{which} order: {}", (*time)?))).collect();
        if nearby.is_empty() { Ok(()) } else { writeln!(f, "\n{}", nearby.join("   ")) }
    }
}
