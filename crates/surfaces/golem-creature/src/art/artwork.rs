//! One image, with its title and caption.

use golem_core::Timestamp;
use golem_core::format::change;
use serde::Serialize;

/// A dream's image, or a death mask.
#[derive(Clone, Debug, Serialize)]
pub struct Artwork {
    /// Its name among those of one gallery, of letters, digits and hyphens.
    pub id: String,
    /// The name of the line that made it.
    pub by: String,
    /// Which of that line.
    pub generation: u32,
    /// Whether it is a death mask.
    pub is_mask: bool,
    /// When it dreamed or died.
    pub time: Timestamp,
    /// What it is.
    pub title: String,
    /// What it shows.
    pub caption: String,
    /// The image that it answers, or for a mask the predecessor's.
    pub replies_to: Option<String>,
    /// What it says to that one.
    pub reply: Option<String>,
    /// The image, which has no script and loads nothing.
    pub svg: String,
}

pub(super) fn last_change(series: &[i32]) -> String {
    change(f64::from(series.last().copied().unwrap_or(0)) / 1e4)
}

impl Artwork {
    /// A work that has no id or author yet.
    pub(super) fn unsigned(generation: u32, time: Timestamp, [title, caption, svg]: [String; 3]) -> Self {
        let (id, by) = Default::default();
        Self { id, by, generation, is_mask: false, time, title, caption, replies_to: None, reply: None, svg }
    }
}
