//! Picks out what is worth an alert.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use golem_alerts::Alert;
use golem_core::format::{change, number, percent};
use golem_scene::BeatKind;
use golem_views::ViewState;

/// A restart, or a connection that drops for a moment, wakes nobody.
const GRACE: Duration = Duration::from_secs(10);

pub(super) fn alert_from(view_state: &ViewState, kind: &'static str, text: String) -> Alert {
    Alert::new(&view_state.name.to_string(), kind, view_state.now, text)
}

pub(super) fn status_of(view_state: &ViewState) -> Alert {
    let header = view_state.header();
    let mut text = format!("{}\n{}, {}", header.verdict, header.title, header.about);
    if let Some(scene) = &view_state.scene {
        let [own, hold] = [scene.money.net_return, scene.money.hold_return].map(change);
        text += &format!(
            "\nEquity {} {} ({own}); holding would be {hold}",
            number(scene.money.equity),
            scene.money.quote
        );
        text.extend(scene.vitals.iter().map(|vitals| {
            format!("\nVitality {}, {}", percent(vitals.vitality), scene.assess(view_state.now).condition)
        }));
    }
    alert_from(view_state, "status", text)
}

#[derive(Default)]
pub(super) struct AlertFilter {
    /// The last beat that has been seen.
    after: Option<u64>,
    /// Each concern that stands, since when, and whether it has been told.
    standing: BTreeMap<(&'static str, String), (Instant, bool)>,
}

impl AlertFilter {
    pub(super) fn look(&mut self, view_state: &ViewState, now: Instant) -> Vec<Alert> {
        let mut alerts = self.beats(view_state);
        // A death is told by its beat, and a pause is the owner's own doing.
        let concerns = view_state
            .concerns()
            .into_iter()
            .filter(|concern| !["dead", "dying", "paused"].contains(&concern.topic));
        let mut before = std::mem::take(&mut self.standing);
        for concern in concerns {
            // The words of other concerns change as time passes.
            let key =
                (concern.topic, if concern.topic == "alert" { concern.text.clone() } else { String::new() });
            let (since, was_told) = before.remove(&key).unwrap_or((now, false));
            let is_due = was_told || !["lost", "stopped"].contains(&concern.topic) || now - since >= GRACE;
            alerts.extend((is_due && !was_told).then(|| alert_from(view_state, concern.topic, concern.text)));
            self.standing.insert(key, (since, is_due));
        }
        let was_away = |((topic, _), (_, was_told)): ((&str, _), (_, bool))| {
            was_told && ["lost", "stopped", "silent"].contains(&topic)
        };
        if before.into_iter().any(was_away) {
            alerts.push(status_of(view_state));
        }
        alerts
    }

    fn beats(&mut self, view_state: &ViewState) -> Vec<Alert> {
        let Some(scene) = view_state.scene.as_ref().filter(|scene| scene.whole || self.after.is_none())
        else {
            return Vec::new();
        };
        let Some(after) = self.after.replace(scene.last_id()) else { return vec![status_of(view_state)] };
        let told = scene.beats.iter().filter(|beat| beat.id > after).filter_map(|beat| {
            let kind = match beat.kind {
                BeatKind::Trade => "trade",
                BeatKind::Failure => "failure",
                BeatKind::Phase => "phase",
                BeatKind::Birth => "birth",
                BeatKind::Death => "death",
                BeatKind::Quiet | BeatKind::Refusal | BeatKind::Mind | BeatKind::Other => return None,
            };
            Some(Alert {
                id: beat.id,
                time: beat.time,
                ..alert_from(view_state, kind, beat.text.to_string())
            })
        });
        let gap = || {
            alert_from(
                view_state,
                "gap",
                "More happened than could be followed; its trades.csv has every trade.".into(),
            )
        };
        (scene.forgotten > after).then(gap).into_iter().chain(told).collect()
    }
}
