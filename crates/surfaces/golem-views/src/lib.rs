//! What the terminal and the web dashboard both show. A [`Feed`] keeps the latest [`Sight`] of a Golem, and each
//! [`View`] lays that out as a [`Page`] of plain text and numbers. A surface only draws pages, so all agree.

mod concerns;
mod feed;
mod page;
mod pages;
mod verbs;

pub use concerns::{Concern, Header};
pub use feed::{Feed, Link, Member, Sight, Surroundings};
pub use page::{Body, Chart, Item, Line, Page, Panel, Row, Series, Table, Tone};
pub use pages::{View, pool_name};
pub use verbs::Verb;
