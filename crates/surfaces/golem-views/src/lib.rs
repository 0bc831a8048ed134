//! What the terminal and the web dashboard both show. A [`Feed`] keeps the latest [`ViewState`] of a Golem, and each
//! [`View`] lays that out as a [`Page`] of plain text and numbers. A surface only draws pages, so all agree.

mod concerns;
mod conflict;
mod feed;
mod page;
mod pages;
mod verbs;

pub use concerns::PageHeader;
pub use conflict::describe_conflict;
pub use feed::{Feed, Link, Member, Surroundings, ViewState};
pub use page::{Body, Chart, ChartSeries, LabeledValue, Page, Panel, PanelRow, Table, TableRow, Tone};
pub use pages::{View, pool_name};
pub use verbs::Verb;
