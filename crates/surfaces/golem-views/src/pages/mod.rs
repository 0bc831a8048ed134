//! The views, each of which lays a sight out as a page.

mod around;
mod lineage;
mod mind;
mod overview;

use golem_core::Timestamp;
use golem_core::format::{grouped, number};

pub use around::pool_name;

use crate::{Body, Chart, ChartSeries, Page, PanelRow, Tone, ViewState};

/// One way of looking at a Golem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Money, vitality and the latest thoughts.
    Overview,
    /// The reason for each trade and refusal.
    Heartbeat,
    /// Forecasts, and each rule's evidence.
    Forecasts,
    /// The Grimoire and the playbook.
    Memory,
    /// Dreams and threats.
    Dreams,
    /// Pools and the lender.
    Protocols,
    /// Costs, and the owner's other Golems.
    Fleet,
    /// The graveyard and achievements.
    Lineage,
    /// Questions and answers.
    Hermes,
}

impl View {
    /// All of them, in order.
    pub const ALL: &[Self] = &[
        Self::Overview,
        Self::Heartbeat,
        Self::Forecasts,
        Self::Memory,
        Self::Dreams,
        Self::Protocols,
        Self::Fleet,
        Self::Lineage,
        Self::Hermes,
    ];

    /// Its name.
    pub fn name(self) -> &'static str {
        ["Overview", "Heartbeat", "Forecasts", "Memory", "Dreams", "Protocols", "Fleet", "Lineage", "Hermes"]
            [self as usize]
    }

    /// Its page.
    pub fn page(self, view_state: &ViewState) -> Page {
        let rows = match (self, view_state.scene.as_deref()) {
            (Self::Hermes, _) => around::hermes(view_state),
            (_, None) => {
                let waiting =
                    Body::empty("Its money and its vitality are shown once it has been heard from.");
                vec![PanelRow::new(1, [waiting.titled(self.name(), 1)])]
            }
            (Self::Overview, Some(scene)) => overview::overview(view_state, scene),
            (Self::Heartbeat, Some(scene)) => overview::heartbeat(scene),
            (Self::Forecasts, Some(scene)) => mind::forecasts(scene),
            (Self::Memory, Some(scene)) => mind::memory(scene),
            (Self::Dreams, Some(scene)) => mind::dreams(scene),
            (Self::Protocols, Some(scene)) => around::protocols(view_state, scene),
            (Self::Fleet, Some(scene)) => around::fleet(view_state, scene),
            (Self::Lineage, Some(scene)) => lineage::lineage(scene),
        };
        Page { rows }
    }
}

fn or_dash(value: Option<f64>, show: fn(f64) -> String) -> String {
    value.map_or("-".into(), show)
}

/// Each series has a value for each time.
fn chart(times: &[Timestamp], series: Vec<(&'static str, Tone, Vec<f64>)>, if_none: &str) -> Body {
    let [first, .., last] = *times else { return Body::empty(if_none) };
    let values = || series.iter().flat_map(|(.., values)| values.iter().copied());
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    // A flat line lies in the middle, and rounding errors make no mountains.
    let margin = ((high.abs() * 1e-4).max(1e-12) - (high - low)).max(0.0) / 2.0;
    let (low, high, length) = (low - margin, high + margin, (last.unix() - first.unix()).max(1) as f64);
    let place = |(time, value): (&Timestamp, f64)| {
        let share = |share: f64| (share * 1e4).round() / 1e4;
        (share((time.unix() - first.unix()) as f64 / length), share((value - low) / (high - low)))
    };
    let level = |value: f64| if high - low >= 20.0 { grouped(value, 0) } else { number(value) };
    let draw = |(name, tone, values): (_, _, Vec<f64>)| ChartSeries {
        name,
        tone,
        points: times.iter().zip(values).map(place).collect(),
    };
    Body::Chart(Chart {
        series: series.into_iter().map(draw).collect(),
        times: [first, last].map(Timestamp::minute),
        levels: [low, (low + high) / 2.0, high].map(level),
    })
}
