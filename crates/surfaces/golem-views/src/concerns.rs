//! The top of every page: the scene's own assessment, and whether the scene can still be reached.

use golem_scene::{Concern, Mode, Scene};
use serde::Serialize;

use crate::page::inert;
use crate::{Tone, ViewState};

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

impl Tone {
    pub(crate) fn of_concern(concern: &Concern) -> Self {
        if concern.is_grave { Self::Bad } else { Self::Warn }
    }
}

impl ViewState {
    /// The gravest first.
    pub fn concerns(&self) -> Vec<Concern> {
        let mut all = self.scene.as_ref().map(|scene| scene.assess(self.now).concerns).unwrap_or_default();
        if let Some(why) = &self.lost {
            // A Golem that cannot be reached only seems to be silent.
            all.retain(|concern| concern.topic != "silent");
            let place = all.iter().take_while(|concern| concern.is_unguarded).count();
            all.insert(place, Concern::grave("lost", format!("No connection, trying again: {why}")));
        }
        all.into_iter().map(|concern| Concern { text: inert(&concern.text), ..concern }).collect()
    }

    /// The top of every page.
    pub fn header(&self) -> PageHeader {
        let scene = self.scene.as_deref();
        let (verdict, tone) = match (self.concerns().as_slice(), scene) {
            ([only], _) => (only.text.clone(), Tone::of_concern(only)),
            ([first, rest @ ..], _) => {
                (format!("{} (+{} more)", first.text, rest.len()), Tone::of_concern(first))
            }
            ([], Some(scene)) => {
                (scene.assess(self.now).verdict, if scene.lacks_a_stop() { Tone::Warn } else { Tone::Good })
            }
            ([], None) => ("Waiting for its first heartbeat.".into(), Tone::Warn),
        };
        let time = |scene: &Scene| scene.outlook.priced_at.map_or(scene.time, |read| read.max(scene.time));
        PageHeader {
            title: scene.map_or(&self.name, |scene| &scene.title).to_string(),
            about: scene.map(about).unwrap_or_default(),
            time: scene.map(|scene| format!("{} UTC", time(scene).minute())).unwrap_or_default(),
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
        let ending = |hosting, grant| {
            move |scene: &mut Scene| (scene.hosted_until, scene.grant_ends) = (hosting, grant)
        };
        assert_eq!(topics(180, ending(at(1_980), at(5_580))), [""; 0]);
        assert_eq!(topics(181, ending(at(1_980), at(5_580))), ["silent", "low_time"]);
        assert_eq!(topics(0, ending(at(900_000), at(800_000))), ["grant"]);
        assert_eq!(topics(100, ending(None, at(86_500))), [""; 0]);
        assert_eq!(topics(101, ending(None, at(86_500))), ["grant"]);
        let hourly = |scene: &mut Scene| (scene.tick_seconds, scene.outlook.priced_at) = (3_600, at(0));
        assert_eq!(topics(120, hourly), [""; 0]);
        assert_eq!(topics(121, hourly), ["silent"]);
        assert_eq!(topics(9_999, |scene| scene.mode = Mode::Replay), [""; 0]);
        assert_eq!(topics(9_999, |scene| scene.running = false), ["stopped"]);
        assert_eq!(topics(0, |scene| scene.is_silent = true), ["silent"]);
        assert_eq!(topics(9_999, |scene| scene.vitals = None), ["dead"]);
    }
}
