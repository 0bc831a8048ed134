//! All that is shown of a Golem. A [`Scribe`] folds its facts into a [`Scene`], which every screen,
//! stream and alert is made from.
//!
//! A scene is for showing, so its amounts are floats. It may have come over a network, so all its text is untrusted.

mod assessment;
mod beats;
mod commands;
mod money;
mod narrator;
mod outlook;
mod scene;
mod scribe;
mod timeline;
mod trace;
mod vitals;
mod words;

pub use assessment::{Assessment, Concern};
pub use beats::{Beat, BeatKind};
pub use commands::Commands;
pub use narrator::Narrator;
pub use outlook::{MarketPrice, Outlook, PartedPrices};
pub use scene::{Band, Counts, Dreamt, Forecast, Lifetime, Mode, Money, Point, Scene, TestamentView};
pub use scribe::Scribe;
pub use trace::Trace;
pub use vitals::Vitals;
pub use words::{hold_words, limit_words, outcome_words, refusal_words, term_words};

use std::collections::VecDeque;

fn keep<T>(latest: &mut VecDeque<T>, most: usize, new: T) {
    latest.drain(..latest.len().saturating_sub(most - 1));
    latest.push_back(new);
}
