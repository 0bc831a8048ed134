//! A simulated greenhouse that hosts the engine: it looks as often as the Golem asks, and obeys permits.

use std::f64::consts::TAU;

use golem_core::{Rng, Span, Timestamp};
use golem_heartbeat::{Effect, Engine, Event, Input, Outbox, Settings};
use golem_mortality::LifeSettings;

use crate::domain::{Greenhouse, WARMTH, kilowatt_hours};

/// 2025-03-01.
pub(crate) const START: Timestamp = Timestamp::from_unix(1_740_787_200);
/// When the door starts to bang in the wind.
pub(crate) const DRAUGHT: Span = Span::days(4);

pub(crate) fn settings() -> Settings {
    let mut life = LifeSettings::new(kilowatt_hours(1.0));
    life.max_ticks = Some(2_500);
    let mut settings = Settings::new(life);
    // Two minutes of growth is a tiny share of the crop, so the bound on one tick's gain is tiny too.
    settings.gate.clip = 0.000_2;
    settings
}

pub(crate) struct Host {
    pub(crate) engine: Engine<Greenhouse>,
    pub(crate) out: Outbox<Greenhouse>,
    pub(crate) now: Timestamp,
    /// The first bench's sensor noise, in degrees.
    pub(crate) noise: f64,
    power: f64,
    rng: Rng,
}

impl Host {
    pub(crate) fn new(settings: Settings) -> Self {
        let (engine, out) = (Engine::new(Greenhouse::new(), settings), Outbox::default());
        let mut host = Self { engine, out, now: START, noise: 0.05, power: 0.0, rng: Rng::new(1, 0) };
        host.send(Input::Begin);
        host
    }

    pub(crate) fn send(&mut self, input: Input<Greenhouse>) {
        self.engine.step(self.now, input, &mut self.out);
    }

    pub(crate) fn look(&mut self) {
        self.now = self.now + self.engine.periods().gamma;
        let air = 16.0 - 9.0 * (TAU * (self.now - START).over(Span::DAY)).cos();
        let door = if self.now - START > DRAUGHT { 1.5 } else { 0.05 };
        let mut readings = [self.noise, 0.05, 0.05, door].map(|noise| air + noise * self.rng.normal());
        readings[0] += WARMTH * self.power;
        self.send(Input::Observed(readings));
    }

    /// Lives for this long, and returns what happened.
    pub(crate) fn run(&mut self, length: Span) -> Vec<(Timestamp, Event<Greenhouse>)> {
        let end = self.now + length;
        while self.now < end {
            self.look();
            if let Some(Effect::Act { id, permit }) = self.out.effects.pop() {
                self.power = permit.redeem().to;
                self.send(Input::Outcome { id, result: Ok(self.power) });
            }
        }
        std::mem::take(&mut self.out.events)
    }
}
