//! The Spectre's 32 signals, and how they follow a Golem.

use golem_daimon::Emotion;
use golem_mortality::Phase;
use golem_scene::Scene;

/// The seconds in which a signal goes most of the way to its target.
const EASE: f64 = 0.6;

/// What the Spectre has grown into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// For its first 24 ticks.
    Egg,
    /// Until its 500th.
    Hatchling,
    /// From then on.
    Adult,
    /// From its 2,000th tick, if it acts on a lesson.
    Elder,
    /// An elder whose forecasts beat the naive ones by 5%, of a line that has opened a gate or proved a dream.
    Transcendent,
}

impl Form {
    fn of(scene: &Scene) -> Self {
        let Some(vitals) = &scene.vitals else {
            return if scene.lives.is_empty() { Self::Egg } else { Self::Adult };
        };
        let has_proved = scene.counts.gates_opened + scene.counts.proven > 0;
        match vitals.ticks {
            ..24 => Self::Egg,
            24..500 => Self::Hatchling,
            ticks if ticks < 2_000 || vitals.lessons == 0 => Self::Adult,
            _ if has_proved && vitals.score_ratio.is_some_and(|ratio| ratio < 0.95) => Self::Transcendent,
            _ => Self::Elder,
        }
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        ["egg", "hatchling", "adult", "elder", "transcendent"][self as usize]
    }
}

macro_rules! signals {
    ($($name:ident)*) => {
        /// Each runs from 0 to 1, or from -1 to 1 if it has a sign.
        #[derive(Clone, Copy, Debug, Default)]
        pub(crate) struct Signals { $(pub(crate) $name: f64),* }

        impl Signals {
            fn ease(&mut self, target: &Self, share: f64) {
                $(self.$name += (bounded(target.$name) - self.$name) * share;)*
            }
        }
    };
}

signals! {
    growth vitality credit fitness youth decay clarity coverage
    pleasure arousal dominance mood_pleasure mood_arousal mood_dominance gut unease
    alertness surprise thinking dreaming trading dying dead asleep
    halted exposure profit drawdown memories lessons gates ancestors
}

fn bounded(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value.clamp(-1.0, 1.0) }
}

impl Signals {
    fn of(scene: &Scene) -> Self {
        let flag = |is: bool| f64::from(u8::from(is));
        let peak = scene.course.iter().map(|point| point.equity).fold(scene.money.equity, f64::max);
        let line = Self {
            growth: Form::of(scene) as u8 as f64 / 4.0,
            profit: scene.money.net_return * 10.0,
            drawdown: (1.0 - scene.money.equity / peak) * 4.0,
            ancestors: scene.lives.last().map_or(0.0, |life| f64::from(life.generation) / 7.0),
            clarity: 0.6,
            ..Self::default()
        };
        let Some(vitals) = &scene.vitals else {
            let dead = flag(!scene.lives.is_empty());
            return Self { dead, dying: dead, asleep: 1.0, vitality: 1.0 - 0.5 * dead, fitness: 1.0, ..line };
        };
        let [credit, fitness, youth] = vitals.clocks;
        Self {
            vitality: vitals.vitality,
            credit,
            fitness,
            youth,
            decay: match vitals.phase {
                Phase::Thriving => 0.0,
                Phase::Stable => 0.2,
                Phase::Conservation => 0.45,
                Phase::Declining => 0.7,
                Phase::Terminal => 1.0,
            },
            clarity: vitals.score_ratio.map_or(line.clarity, |ratio| (0.6 + (1.0 - ratio) * 4.0).max(0.0)),
            coverage: vitals.coverage.unwrap_or(0.5),
            pleasure: vitals.feeling.pleasure.into(),
            arousal: vitals.feeling.arousal.into(),
            dominance: vitals.feeling.dominance.into(),
            mood_pleasure: vitals.mood.pleasure.into(),
            mood_arousal: vitals.mood.arousal.into(),
            mood_dominance: vitals.mood.dominance.into(),
            gut: vitals.gut.into(),
            unease: flag(vitals.unease.is_some()),
            alertness: vitals.arousal,
            surprise: vitals.surprise / 3.0,
            thinking: flag(vitals.thinking),
            dying: flag(vitals.dying),
            asleep: flag(vitals.paused || !scene.running),
            halted: flag(vitals.halted),
            exposure: vitals.exposure,
            memories: (vitals.memories as f64).ln_1p() / 8.0,
            lessons: vitals.lessons as f64 / 7.0,
            gates: vitals.open_gates as f64,
            ..line
        }
    }
}

/// A Golem's likeness, which moves smoothly from one scene to the next.
#[derive(Clone, Debug)]
pub struct Spectre {
    pub(crate) now: Signals,
    target: Signals,
    pub(crate) eyes: Emotion,
    form: Form,
    /// The seconds that it has moved for, and the angle of its breath.
    pub(crate) clock: f64,
    pub(crate) breath: f64,
    /// How many fills and dreams it has shown.
    shown: [u64; 2],
}

impl Spectre {
    /// One that already looks as the scene says.
    pub fn new(scene: &Scene) -> Self {
        let (still, shown) = (Signals::default(), [scene.counts.fills, scene.counts.dreams]);
        let mut spectre = Self {
            now: still,
            target: still,
            eyes: Emotion::Calm,
            form: Form::Egg,
            clock: 1.0,
            breath: 0.0,
            shown,
        };
        spectre.follow(scene);
        spectre.now.ease(&spectre.target, 1.0);
        spectre
    }

    /// Starts toward a newer scene. A fill since the last throws sparks, and a dream makes it shimmer.
    pub fn follow(&mut self, scene: &Scene) {
        (self.target, self.form) = (Signals::of(scene), Form::of(scene));
        self.eyes = scene.vitals.as_ref().and_then(|vitals| vitals.emotion).unwrap_or(Emotion::Calm);
        let [fills, dreams] = std::mem::replace(&mut self.shown, [scene.counts.fills, scene.counts.dreams]);
        if scene.counts.fills > fills {
            self.now.trading = 1.0;
        }
        if scene.counts.dreams > dreams {
            self.now.dreaming = 1.0;
        }
    }

    /// Lets this many seconds pass.
    pub fn advance(&mut self, seconds: f64) {
        self.now.ease(&self.target, 1.0 - (-seconds / EASE).exp());
        self.clock += seconds;
        self.breath += seconds * (1.6 + self.now.arousal) * (1.0 - 0.6 * self.now.asleep);
    }

    /// What it has grown into.
    pub fn form(&self) -> Form {
        self.form
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_32_signals_and_each_moves_the_picture() {
        assert_eq!(size_of::<Signals>(), 32 * size_of::<f64>());
        let film = |change: fn(&mut Signals) -> &mut f64, value: f64| {
            let mut spectre = Spectre::new(&Scene::default());
            (spectre.target.growth, spectre.target.asleep, spectre.target.exposure) = (0.5, 0.0, 0.3);
            *change(&mut spectre.target) = value;
            Vec::from_iter((0..12).map(|_| {
                spectre.advance(0.7);
                spectre.portrait(40)
            }))
        };
        macro_rules! each {
            ($($name:ident)*) => { $(assert!(film(|all| &mut all.$name, 0.0) != film(|all| &mut all.$name, 1.0), stringify!($name));)* };
        }
        each! {
            growth vitality credit fitness youth decay clarity coverage
            pleasure arousal dominance mood_pleasure mood_arousal mood_dominance gut unease
            alertness surprise thinking dreaming trading dying dead asleep
            halted exposure profit drawdown memories lessons gates ancestors
        }
    }

    #[test]
    fn a_fill_throws_sparks_that_fade() {
        let mut scene = Scene::default();
        let mut spectre = Spectre::new(&scene);
        let sparks = |spectre: &Spectre| spectre.portrait(40).contains(&Some(crate::Part::Spark));
        assert!(!sparks(&spectre));
        scene.counts.fills += 1;
        spectre.follow(&scene);
        assert!(sparks(&spectre));
        spectre.advance(5.0);
        assert!(!sparks(&spectre));
    }
}
