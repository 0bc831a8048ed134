//! The views. Each lays out a [`ViewState`] as a page.

mod around;
mod lineage;
mod mind;
mod overview;
mod parts;

pub use around::pool_name;

use crate::{Body, Page, PanelRow, ViewState};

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
