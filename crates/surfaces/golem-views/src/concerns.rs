//! Whether an owner's money is being looked after, and if not, why.

use golem_core::Span;
use golem_core::format::{duration, percent};
use golem_scene::{Mode, Scene};
use serde::Serialize;

use crate::page::inert;
use crate::{Tone, ViewState};

/// A Golem on a chain is silent after this many ticks with no input, and never sooner than this.
const SILENT_AFTER: (i64, Span) = (3, Span::from_seconds(120));
const LOW_TIME: Span = Span::from_seconds(1_800);

/// Something that an owner should know now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Concern {
    /// What it is about: `lost`, `dead`, `stopped`, `silent`, `alert`, `halted`, `dying`, `low_time`, `grant` or `paused`.
    pub topic: &'static str,
    /// How grave it is.
    pub tone: Tone,
    /// One or two sentences.
    pub text: String,
}

/// The top of every page.
#[derive(Clone, Debug, Serialize)]
pub struct PageHeader {
    /// The strategy's title.
    pub title: String,
    /// What it trades, and on what.
    pub about: String,
    /// The time of what is shown.
    pub time: String,
    /// The gravest concern, or that there is none.
    pub verdict: String,
    /// How grave that is.
    pub tone: Tone,
}

impl ViewState {
    /// The gravest first.
    pub fn concerns(&self) -> Vec<Concern> {
        let mut all = Vec::new();
        let mut raise = |topic, tone, text: String| all.push(Concern { topic, tone, text: inert(text) });
        if let Some(why) = &self.lost {
            raise("lost", Tone::Bad, format!("No connection, trying again: {why}"));
        }
        let Some(scene) = &self.scene else { return all };
        let (tone, position) = match scene.money.is_invested {
            true => (Tone::Bad, "Nothing is watching its position."),
            false => (Tone::Warn, "It holds only cash."),
        };
        let Some(vitals) = &scene.vitals else {
            let cause = scene.lives.last().and_then(|life| life.cause);
            raise(
                "dead",
                tone,
                cause.map_or("Not born yet.".into(), |cause| format!("Dead: {cause}. {position}")),
            );
            return all;
        };
        let (is_on_chain, quiet) = (matches!(scene.mode, Mode::Paper | Mode::Live), self.now - scene.time);
        let patience =
            Span::from_seconds(scene.tick_seconds.saturating_mul(SILENT_AFTER.0)).max(SILENT_AFTER.1);
        if !scene.running {
            raise("stopped", if is_on_chain { tone } else { Tone::Warn }, format!("Not running. {position}"));
        } else if scene.is_silent {
            raise("silent", tone, format!("Its machine is not answering. {position}"));
        } else if is_on_chain && quiet > patience && self.lost.is_none() {
            raise("silent", tone, format!("Silent for {}. {position}", duration(quiet)));
        }
        scene.alerts.iter().for_each(|alert| raise("alert", Tone::Bad, format!("Alert: {alert}")));
        if vitals.halted {
            raise("halted", Tone::Bad, "One of your limits has stopped it.".into());
        }
        if vitals.dying {
            raise("dying", Tone::Warn, "Dying, and closing its position.".into());
        }
        for (topic, what, ends, notice) in [
            ("low_time", "hosting", scene.hosted_until, LOW_TIME),
            ("grant", "grant", scene.grant_ends, Span::DAY),
        ] {
            match ends.map(|ends| ends - self.now).filter(|&left| left < notice) {
                Some(left) if left.seconds() > 0 => {
                    raise(topic, Tone::Warn, format!("Its {what} ends in {}.", duration(left)))
                }
                Some(_) => raise(topic, Tone::Bad, format!("Its {what} has ended.")),
                None => {}
            }
        }
        if vitals.paused {
            raise("paused", Tone::Warn, "Paused. It buys nothing, and its stops still work.".into());
        }
        all
    }

    /// The top of every page.
    pub fn header(&self) -> PageHeader {
        let (scene, concerns) = (self.scene.as_deref(), self.concerns());
        let (verdict, tone) = match (concerns.first(), scene.and_then(|scene| scene.vitals.as_ref())) {
            (Some(first), _) if concerns.len() > 1 => {
                (format!("{} (+{} more)", first.text, concerns.len() - 1), first.tone)
            }
            (Some(first), _) => (first.text.clone(), first.tone),
            (None, Some(vitals)) => (
                format!(
                    "Running, and nothing needs you. {} of its equity is at risk.",
                    percent(vitals.exposure)
                ),
                Tone::Good,
            ),
            (None, None) => ("Waiting for its first heartbeat.".into(), Tone::Warn),
        };
        PageHeader {
            title: scene.map_or(&self.name, |scene| &scene.title).to_string(),
            about: scene.map(about).unwrap_or_default(),
            time: scene.map(|scene| format!("{} UTC", scene.time.minute())).unwrap_or_default(),
            verdict,
            tone,
        }
    }
}

fn about(scene: &Scene) -> String {
    let mode = match scene.mode {
        Mode::Live => "LIVE",
        Mode::Paper => "on paper",
        Mode::Simulated => "simulated",
        Mode::Replay => "replayed",
    };
    format!("{} · {mode}", scene.market)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use golem_core::Timestamp;

    use super::*;

    fn topics(now: i64, change: impl FnOnce(&mut Scene)) -> Vec<&'static str> {
        let mut scene: Scene = serde_json::from_str(include_str!("../tests/scene-1.json")).unwrap();
        (scene.mode, scene.running, scene.time, scene.tick_seconds) =
            (Mode::Live, true, Timestamp::from_unix(0), 60);
        change(&mut scene);
        let view_state = ViewState {
            scene: Some(Arc::new(scene)),
            now: Timestamp::from_unix(now),
            ..ViewState::default()
        };
        view_state.concerns().iter().map(|concern| concern.topic).collect()
    }

    #[test]
    fn each_concern_comes_at_its_time_and_not_before() {
        let at = |seconds| Some(Timestamp::from_unix(seconds));
        assert_eq!(
            topics(180, |scene| (scene.hosted_until, scene.grant_ends) = (at(1_980), at(86_580))),
            [""; 0]
        );
        assert_eq!(
            topics(181, |scene| (scene.hosted_until, scene.grant_ends) = (at(1_980), at(86_580))),
            ["silent", "low_time", "grant"]
        );
        assert_eq!(topics(9_999, |scene| scene.mode = Mode::Replay), [""; 0]);
        assert_eq!(topics(9_999, |scene| scene.running = false), ["stopped"]);
        assert_eq!(topics(0, |scene| scene.is_silent = true), ["silent"]);
        assert_eq!(topics(9_999, |scene| scene.vitals = None), ["dead"]);
    }
}
