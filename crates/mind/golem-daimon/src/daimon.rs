//! Appraisal, and the three layers of feeling.

use std::fmt;

use golem_core::{Pad, Situation};
use serde::{Deserialize, Serialize};

use crate::Emotion;
use crate::somatic::Markers;

/// The share of the way that each layer moves on a tick. They forget half in 6, 48 and 2,000 ticks.
const RATES: [f32; 3] = [0.11, 0.0143, 0.000_35];
/// What it has come to expect of its equity forgets half in 500 ticks.
const EXPECTATION_RATE: f64 = 0.001_4;
/// A feeling this strong takes hold at once, and leaves a marker.
const STRONG_FEELING: f32 = 0.8;
const SHAKEN: f32 = 0.5;
const FOREBODING: f32 = -0.5;
const POWERLESS: f32 = -0.3;
const HELPLESS_AFTER: u32 = 200;
const CONTRARIAN_EVERY: u32 = 100;

/// What there is to feel about a tick.
#[derive(Clone, Copy, Debug)]
pub struct Appraisal {
    /// What the owner has.
    pub equity: f64,
    /// The last forecast's error, in half-widths.
    pub surprise: f64,
    /// What the world is like now.
    pub situation: Situation,
    /// Whether the last action that it wanted was refused.
    pub thwarted: bool,
    /// From 0 to 1.
    pub vitality: f64,
}

/// Why a Golem would rather not add risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unease {
    /// It has had a shock.
    Shaken,
    /// Situations like this have hurt it.
    Foreboding,
    /// It has long felt that nothing it does helps.
    Helpless,
}

impl fmt::Display for Unease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shaken => "the Golem had just had a shock",
            Self::Foreboding => "times like these had hurt the Golem before",
            Self::Helpless => "the Golem had been losing for a long time",
        })
    }
}

/// How a Golem feels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affect {
    /// The name of its emotion.
    pub label: Emotion,
    /// Over the last few ticks.
    pub emotion: Pad,
    /// Over the last few dozen.
    pub mood: Pad,
    /// Over thousands, and from its forebears.
    pub personality: Pad,
    /// What its somatic markers say of the present, from -1 to 1.
    pub gut: f32,
    /// Why it is holding back, if it is.
    pub unease: Option<Unease>,
}

/// One Golem's feelings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Daimon {
    emotion: Pad,
    mood: Pad,
    personality: Pad,
    /// The last tick's equity and situation.
    last: Option<(f64, Situation)>,
    expected: f64,
    /// The usual size of a change in equity, on ticks that have one.
    usual: f64,
    markers: Markers,
    powerless_for: u32,
    since_contrarian: u32,
}

impl Daimon {
    /// Feels a tick, and returns what that tick alone called for.
    pub fn appraise(&mut self, tick: &Appraisal) -> Pad {
        let (before, situation) =
            self.last.replace((tick.equity, tick.situation)).unwrap_or((tick.equity, tick.situation));
        if self.expected <= 0.0 {
            self.expected = tick.equity;
        }
        self.expected += EXPECTATION_RATE * (tick.equity - self.expected);
        let change = |from: f64| if from > 0.0 { (tick.equity / from - 1.0).clamp(-1.0, 1.0) } else { 0.0 };
        let (gain, fortune) = (change(before), change(self.expected));
        // The floor keeps the steady cost of hosting from feeling like a loss.
        let pleasure = gain / (4.0 * self.usual.max(0.001));
        if gain != 0.0 {
            self.usual += 0.02 * (gain.abs() - self.usual);
        }
        let (miss, thwarted) = (tick.surprise - 1.0, if tick.thwarted { 0.5 } else { 0.0 });
        let part = |value: f64| value.clamp(-1.0, 1.0) as f32;
        let felt = Pad::new(
            part(pleasure - thwarted),
            part((miss / 1.5).max(-0.2 + thwarted)),
            part(0.2 + 3.0 * fortune - miss.clamp(0.0, 2.0) / 3.0 - (1.0 - tick.vitality) / 2.0),
        );

        let is_strong = felt.arousal.max(felt.pleasure.abs()) >= STRONG_FEELING;
        self.emotion = self.emotion.toward(felt, if is_strong { 0.9 } else { RATES[0] });
        self.mood = self.mood.toward(self.emotion.toward(self.personality, 0.1), RATES[1]);
        self.personality = self.personality.toward(self.mood, RATES[2]);
        if is_strong {
            self.markers.mark(situation, felt.pleasure);
        }
        self.powerless_for =
            if self.mood.dominance < POWERLESS { self.powerless_for.saturating_add(1) } else { 0 };
        self.since_contrarian = self.since_contrarian.saturating_add(1);
        felt
    }

    /// Why it would rather not add risk now, if it would not.
    pub fn unease(&self, situation: &Situation) -> Option<Unease> {
        match () {
            () if self.emotion.arousal > SHAKEN => Some(Unease::Shaken),
            () if self.powerless_for >= HELPLESS_AFTER => Some(Unease::Helpless),
            () => (self.markers.gut(situation) < FOREBODING).then_some(Unease::Foreboding),
        }
    }

    /// What it feels now.
    pub fn emotion(&self) -> Pad {
        self.emotion
    }

    /// The feeling to search memory with: its mood, but once in 100 ticks the opposite, so that a mood cannot
    /// feed on itself.
    pub fn lens(&self) -> Pad {
        if self.since_contrarian < CONTRARIAN_EVERY { self.mood } else { self.mood.times(-1.0) }
    }

    /// Lets what it found through [`Self::lens`] colour its mood, each memory by as much as its charge, from 0 to 1.
    pub fn relive(&mut self, memories: impl IntoIterator<Item = (Pad, f32)>) {
        if self.since_contrarian >= CONTRARIAN_EVERY {
            self.since_contrarian = 0;
        }
        for (feeling, charge) in memories {
            self.mood = self.mood.toward(feeling, 0.05 * charge);
        }
    }

    /// How it feels in this situation.
    pub fn affect(&self, situation: &Situation) -> Affect {
        Affect {
            label: Emotion::of(self.emotion),
            emotion: self.emotion,
            mood: self.mood,
            personality: self.personality,
            gut: self.markers.gut(situation),
            unease: self.unease(situation),
        }
    }

    /// A newborn with this share of its personality and markers, and none of its mood.
    pub fn for_heir(&self, share: f32) -> Self {
        let mut heir = Self {
            personality: self.personality.times(share),
            markers: self.markers.clone(),
            ..Self::default()
        };
        heir.markers.fade(share);
        heir
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HERE: Situation = Situation([2.0; 8]);
    const THERE: Situation = Situation([-2.0; 8]);

    fn live(daimon: &mut Daimon, ticks: usize, equity: f64, surprise: f64, situation: Situation) -> Affect {
        for _ in 0..ticks {
            daimon.appraise(&Appraisal { equity, surprise, situation, thwarted: false, vitality: 1.0 });
        }
        daimon.affect(&situation)
    }

    #[test]
    fn a_shock_shows_in_each_layer_less_and_passes() {
        let mut daimon = Daimon::default();
        assert_eq!(live(&mut daimon, 50, 100.0, 0.4, HERE).label, Emotion::Trust);
        let before = daimon.affect(&HERE);
        let after = live(&mut daimon, 1, 92.0, 4.0, HERE);
        assert_eq!((after.label, after.unease), (Emotion::Fear, Some(Unease::Shaken)));
        let fall = |pick: fn(&Affect) -> Pad| pick(&before).pleasure - pick(&after).pleasure;
        let falls = [fall(|a| a.emotion), fall(|a| a.mood), fall(|a| a.personality)];
        assert!(falls[0] > 10.0 * falls[1] && falls[1] > 10.0 * falls[2] && falls[2] > 0.0, "{falls:?}");
        assert_eq!(live(&mut daimon, 12, 92.0, 0.4, THERE).unease, None);
        assert_eq!(live(&mut daimon, 1, 99.0, 0.9, THERE).label, Emotion::Joy);
    }

    #[test]
    fn a_place_that_keeps_hurting_is_dreaded_also_by_an_heir_and_no_other_is() {
        let (mut daimon, mut equity) = (Daimon::default(), 100.0);
        for _ in 0..4 {
            live(&mut daimon, 30, equity, 0.4, HERE);
            equity *= 0.97;
        }
        for daimon in [daimon.for_heir(0.85), daimon] {
            assert_eq!([HERE, THERE].map(|at| daimon.unease(&at)), [Some(Unease::Foreboding), None]);
        }
    }

    #[test]
    fn a_long_decline_makes_it_helpless_until_it_gets_used_to_less() {
        let mut daimon = Daimon::default();
        live(&mut daimon, 10, 100.0, 0.4, HERE);
        assert_eq!(live(&mut daimon, 200, 60.0, 0.4, THERE).unease, None);
        let low = live(&mut daimon, 100, 60.0, 0.4, THERE);
        assert_eq!((low.label, low.unease), (Emotion::Sadness, Some(Unease::Helpless)));
        assert_eq!(live(&mut daimon, 1_000, 60.0, 0.4, THERE).unease, None);
    }

    #[test]
    fn its_lens_flips_once_in_a_hundred_ticks() {
        let mut daimon = Daimon::default();
        let flipped = (1..=300).filter(|_| {
            let mood = live(&mut daimon, 1, 100.0, 0.4, HERE).mood;
            let is_flipped = daimon.lens().accord(mood) < 0.0;
            daimon.relive([]);
            is_flipped
        });
        assert_eq!(Vec::from_iter(flipped), [100, 200, 300]);
    }
}
