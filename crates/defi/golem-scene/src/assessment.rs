//! Whether an owner's money is being looked after, and if not, why and what to type. Every surface shows this one
//! judgement.

use golem_core::format::{duration, percent};
use golem_core::{Span, Timestamp};
use serde::Serialize;

use crate::scene::{Mode, Scene};

/// A Golem on a chain is silent after this long with no look at it.
const SILENT_AFTER: Span = Span::from_seconds(120);
/// An older Golem reports only its ticks, and is given this many.
const SILENT_TICKS: i64 = 3;
const LOW_TIME: Span = Span::from_seconds(1_800);

/// Something that an owner should know now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Concern {
    /// What it is about: `lost`, `dead`, `stopped`, `silent`, `unguarded`, `alert`, `halted`, `dying`, `low_time`,
    /// `grant` or `paused`.
    pub topic: &'static str,
    /// Whether something is wrong, and does not only want a look.
    #[serde(rename = "grave")]
    pub is_grave: bool,
    /// Whether it leaves a position with no working stop.
    #[serde(rename = "unguarded")]
    pub is_unguarded: bool,
    /// A few sentences, with any command to type.
    pub text: String,
}

impl Concern {
    /// One that wants a look.
    fn mild(topic: &'static str, text: String) -> Self {
        Self { topic, is_grave: false, is_unguarded: false, text }
    }

    /// One that is wrong.
    pub fn grave(topic: &'static str, text: String) -> Self {
        Self { is_grave: true, ..Self::mild(topic, text) }
    }
}

/// How a Golem stands at one moment.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// Whether it has a position on a chain that no stop can sell now.
    #[serde(rename = "unguarded")]
    pub is_unguarded: bool,
    /// The gravest concern, or that there is none.
    pub verdict: String,
    /// Its phase, or in a few words what keeps it from trading.
    pub condition: String,
    /// The gravest first.
    pub concerns: Vec<Concern>,
}

/// Why a Golem cannot sell.
struct Outage {
    topic: &'static str,
    /// A few words, which stand in the place of its phase.
    condition: &'static str,
    /// A sentence.
    cause: String,
    /// A clause that says how to mend it, if a command does.
    remedy: Option<String>,
}

impl Scene {
    /// How it stands at this time.
    pub fn assess(&self, now: Timestamp) -> Assessment {
        let outage = self.outage(now);
        let mut concerns = Vec::from_iter(outage.as_ref().map(|outage| self.describe(outage)));
        concerns.extend(self.alerts.iter().map(|alert| Concern::grave("alert", format!("Alert: {alert}"))));
        let is_unguarded = concerns.iter().any(|concern| concern.is_unguarded);
        if let Some(vitals) = &self.vitals {
            if vitals.halted {
                let halt = self.outlook.halt.as_ref().map(ToString::to_string);
                concerns.push(Concern::grave(
                    "halted",
                    halt.unwrap_or_else(|| "One of your limits has stopped it.".into()),
                ));
            }
            if vitals.dying {
                let closing = if outage.is_none() { "and closing" } else { "and cannot close" };
                concerns.push(Concern::mild("dying", format!("Dying, {closing} its position.")));
            }
            concerns.extend(self.hosting_concern(now));
            concerns.extend(self.grant_concern(now));
            if vitals.paused {
                let stops = if outage.is_none() { ", and its stops still work" } else { "" };
                concerns.push(Concern::mild("paused", format!("Paused. It buys nothing{stops}.")));
            }
        }
        let phase = self.vitals.as_ref().map(|vitals| vitals.phase.to_string());
        Assessment {
            is_unguarded,
            verdict: concerns.first().map_or_else(|| self.describe_calm(), |first| first.text.clone()),
            condition: outage.map(|outage| outage.condition.into()).or(phase).unwrap_or_default(),
            concerns,
        }
    }

    /// Whether its prices come from a chain.
    pub fn is_on_chain(&self) -> bool {
        matches!(self.mode, Mode::Paper | Mode::Live)
    }

    /// `revoked` or `ended`, if it is live and its grant no longer lets it trade.
    pub fn grant_fate(&self, now: Timestamp) -> Option<&'static str> {
        let has_lapsed = self.grant_ends.is_some_and(|ends| ends <= now);
        self.grant_is_revoked.then_some("revoked").or(has_lapsed.then_some("ended"))
    }

    /// The same for a successor, which would also die at once under a grant that is about to end.
    fn grant_fate_for_heir(&self, now: Timestamp) -> Option<&'static str> {
        let is_ending = self.grant_settles_at.is_some_and(|settles| settles <= now);
        self.grant_fate(now).or(is_ending.then_some("about to end"))
    }

    /// Why it cannot be told to sell what it holds, if it cannot.
    pub fn obstacle_to_selling(&self, now: Timestamp) -> Option<String> {
        let fate = self.grant_fate(now).filter(|_| self.money.is_invested)?;
        Some(format!(
            "Its grant is {fate}, so it cannot sell. {} sells everything now.",
            self.commands.of("exit")
        ))
    }

    /// Why a successor could not live, if it could not.
    pub fn obstacle_to_succession(&self, now: Timestamp) -> Option<String> {
        let (fate, renewal) = (self.grant_fate_for_heir(now)?, self.commands.of("grant"));
        Some(format!(
            "Its grant is {fate}, so a successor would die at once. First give it a new one: {renewal}."
        ))
    }

    /// What to add to an answer if it is alive and nothing runs it, so that nothing comes of the request yet.
    pub fn reminder_to_run(&self) -> Option<String> {
        let vitals = self.vitals.as_ref().filter(|_| !self.running)?;
        let outcome = if vitals.dying { "nothing is sold" } else { "it does nothing" };
        let until = match self.is_on_chain() {
            true => format!("you run {}", self.commands.run()),
            false => "you give your `bardo run` command again".into(),
        };
        let by_hand = match vitals.dying && self.mode == Mode::Live {
            true => format!(" {} sells everything now.", self.commands.of("exit")),
            false => String::new(),
        };
        Some(format!("It is not running, so {outcome} until {until}.{by_hand}"))
    }

    /// What would become of its position if its hosting ended now.
    pub fn describe_ending(&self, now: Timestamp) -> String {
        let fate = self.outlook.end_of_line.as_ref().map(ToString::to_string);
        let fate = fate.unwrap_or_else(|| "it settles as life.on_death says".into());
        let by_hand = match self.mode {
            Mode::Live => format!(" {} sells everything by your own hand.", self.commands.of("exit")),
            _ => String::new(),
        };
        match (self.money.is_invested, self.outage(now)) {
            (false, _) if self.vitals.is_none() => "It is dead, and holds only cash.".into(),
            (false, _) => format!("It holds only cash now. At its end {fate}."),
            (true, Some(Outage { cause, .. })) => {
                format!("{cause} So {} may be left unsold, with no stop.{by_hand}", self.position())
            }
            (true, None) => format!("It holds {}. At its end {fate}.", self.position()),
        }
    }

    /// Whether it holds something, and its strategy never sells to stop a loss.
    pub fn lacks_a_stop(&self) -> bool {
        self.vitals.is_some() && self.money.is_invested && self.outlook.has_stop == Some(false)
    }

    /// What it holds besides cash, in words.
    pub fn position(&self) -> String {
        if self.money.position.is("") { "its position".into() } else { self.money.position.to_string() }
    }

    fn describe_calm(&self) -> String {
        let at_risk = percent(self.vitals.as_ref().map_or(0.0, |vitals| vitals.exposure));
        match self.outlook.warm_up {
            _ if self.lacks_a_stop() => {
                format!("Running. {at_risk} of its equity is at risk, and its strategy has no stop.")
            }
            Some(left) => {
                format!(
                    "Running and warming up, {} left. {at_risk} of its equity is at risk.",
                    duration(left)
                )
            }
            None => format!("Running, and nothing needs you. {at_risk} of its equity is at risk."),
        }
    }

    /// The first thing that would have to be mended before it could sell.
    fn outage(&self, now: Timestamp) -> Option<Outage> {
        let (commands, grant_fate) = (&self.commands, self.grant_fate(now));
        let outage =
            |topic, condition, cause: String, remedy| Some(Outage { topic, condition, cause, remedy });
        let renewal = || format!("{} gives it a new grant", commands.of("grant"));
        if self.vitals.is_none() {
            let Some(cause) = self.lives.last().and_then(|life| life.cause) else {
                return outage("dead", "not born yet", "Not born yet.".into(), None);
            };
            let remedy = match self.grant_fate_for_heir(now) {
                _ if self.hosting_has_ended => None,
                Some(_) => Some(format!("{}, which a successor needs", renewal())),
                None => Some(format!("{} starts its successor", commands.of("succeed"))),
            };
            return outage("dead", "dead", format!("Dead: {cause}."), remedy);
        }
        if self.hosting_has_ended {
            return outage("stopped", "hosting ended", "Its hosting has ended.".into(), None);
        }
        if let Some(fate) = grant_fate {
            let (condition, cause) = match fate {
                "revoked" => ("grant revoked", "Its grant is revoked"),
                _ => ("grant ended", "Its grant has ended"),
            };
            let stopped = if self.running { "" } else { ", and it is not running" };
            return outage("grant", condition, format!("{cause}{stopped}."), Some(renewal()));
        }
        let logs = || format!("{} may say why", commands.of("logs"));
        if !self.running {
            let remedy = match commands.is_hosted {
                true => Some(logs()),
                false => self.is_on_chain().then(|| format!("{} starts it", commands.run())),
            };
            return outage("stopped", "not running", "Not running.".into(), remedy);
        }
        if self.is_silent {
            let remedy = commands.is_hosted.then(logs);
            return outage("silent", "silent", "Its machine is not answering.".into(), remedy);
        }
        // With only cash there is nothing to sell, and the alert says the rest.
        if let Some(cause) = &self.outlook.exit_blocked {
            let cause = format!("Its stops cannot act: {cause}.");
            return outage("unguarded", "no working stop", cause, None).filter(|_| self.money.is_invested);
        }
        let quiet = self.silence(now)?;
        outage("silent", "silent", format!("Silent for {}.", duration(quiet)), None)
    }

    /// How long it has been since it looked at its chain, if that is too long.
    fn silence(&self, now: Timestamp) -> Option<Span> {
        let (heard, patience) = match self.outlook.priced_at {
            Some(looked) => (looked, SILENT_AFTER),
            None => {
                let ticks = Span::from_seconds(self.tick_seconds.saturating_mul(SILENT_TICKS));
                (self.time, ticks.max(SILENT_AFTER))
            }
        };
        Some(now - heard).filter(|&quiet| self.is_on_chain() && quiet > patience)
    }

    fn describe(&self, Outage { topic, cause, remedy, .. }: &Outage) -> Concern {
        let is_unguarded = self.money.is_invested && self.is_on_chain();
        let watching = if *topic == "unguarded" { "" } else { " Nothing is watching its position." };
        let mut text = match (self.money.is_invested, is_unguarded) {
            (false, _) => format!("{cause} It holds only cash."),
            (true, false) => format!("{cause}{watching}"),
            (true, true) => format!("{cause}{watching} There is no working stop on {}.", self.position()),
        };
        let exit = (is_unguarded && self.mode == Mode::Live)
            .then(|| format!("{} sells everything now", self.commands.of("exit")));
        let remedies = Vec::from_iter(exit.into_iter().chain(remedy.clone()));
        if !remedies.is_empty() {
            text += &format!(" {}.", remedies.join("; "));
        }
        Concern { topic, is_grave: is_unguarded, is_unguarded, text }
    }

    fn hosting_concern(&self, now: Timestamp) -> Option<Concern> {
        let left = self.hosted_until? - now;
        if left.seconds() <= 0 {
            return Some(Concern::grave("low_time", "Its hosting has ended.".into()));
        }
        let fate = self.outlook.end_of_line.as_ref().filter(|_| self.money.is_invested);
        let fate = fate.map_or(String::new(), |fate| format!(" Then {fate}."));
        let text =
            format!("Its hosting ends in {}.{fate} {} adds a day.", duration(left), self.commands.extend());
        (left < LOW_TIME).then(|| Concern::mild("low_time", text))
    }

    /// A hosted Golem's grant matters only if it ends before the hosting, and then at once: anyone may have extended it.
    fn grant_concern(&self, now: Timestamp) -> Option<Concern> {
        let ends = self.grant_ends.filter(|_| self.grant_fate(now).is_none() && !self.hosting_has_ended)?;
        let (is_due, when) = match self.hosted_until {
            Some(paid_until) => (ends < paid_until, ", before its hosting does,"),
            None => (ends - now < Span::DAY, ","),
        };
        let (left, renewal) = (duration(ends - now), self.commands.of("grant"));
        let text = format!("Its grant ends in {left}{when} and the Golem with it. {renewal} renews it.");
        is_due.then(|| Concern::mild("grant", text))
    }
}
