//! The Spectre, a creature of dots whose every feature is one of a Golem's signals, a line's achievements, and the
//! images of its dreams and deaths.

mod achievements;
mod art;
mod body;
mod spectre;

pub use achievements::Achievement;
pub use art::{Artwork, gallery_page};
pub use body::Part;
pub use spectre::{Form, Spectre};
