//! The Spectre, a creature of dots whose every feature is one of a Golem's signals, and a line's achievements.

mod achievements;
mod body;
mod spectre;

pub use achievements::Achievement;
pub use body::Part;
pub use spectre::{Form, Spectre};
