//! The parts of a page. No text in one has a control character.

use std::fmt::Display;

use golem_core::Untrusted;
use serde::Serialize;

pub(crate) fn inert(text: impl Display) -> String {
    Untrusted::from(text.to_string()).to_string()
}

/// How something is stressed. Its words always say the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// Not at all.
    #[default]
    Plain,
    /// It matters less.
    Dim,
    /// It is the Golem's own.
    Accent,
    /// It is well.
    Good,
    /// It wants a look.
    Warn,
    /// It is wrong, or a loss.
    Bad,
}

impl Tone {
    pub(crate) fn of_change(change: f64) -> Self {
        match change {
            0.0005.. => Self::Good,
            ..=-0.0005 => Self::Bad,
            _ => Self::Plain,
        }
    }
}

/// Rows of panels, from the top.
#[derive(Clone, Debug, Serialize)]
pub struct Page {
    /// Its rows.
    pub rows: Vec<PanelRow>,
}

/// Panels side by side.
#[derive(Clone, Debug, Serialize)]
pub struct PanelRow {
    /// Its share of the spare height. With 0 it is as tall as its content.
    pub grow: u16,
    /// Its panels.
    pub panels: Vec<Panel>,
}

/// A titled box.
#[derive(Clone, Debug, Serialize)]
pub struct Panel {
    /// Its title.
    pub title: String,
    /// Its share of the row's width.
    pub weight: u16,
    /// What is in it.
    pub body: Body,
}

/// What a panel holds.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// Labelled facts.
    Lines(Vec<LabeledValue>),
    /// Lines through time.
    Chart(Chart),
    /// A list.
    Table(Table),
    /// The Spectre, which the surface moves.
    Spectre,
}

/// A fact.
#[derive(Clone, Debug, Serialize)]
pub struct LabeledValue {
    /// Its label, which may be empty.
    pub label: String,
    /// Its words.
    pub text: String,
    /// Their stress.
    pub tone: Tone,
    /// A bar to draw before them, from 0 to 1.
    pub meter: Option<f64>,
}

impl LabeledValue {
    /// One with no stress and no bar.
    pub fn new(label: impl Display, text: impl Display) -> Self {
        Self { label: inert(label), text: inert(text), tone: Tone::Plain, meter: None }
    }

    pub(crate) fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub(crate) fn metered(self, share: f64) -> Self {
        Self { meter: Some(if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }), ..self }
    }
}

/// Series over one stretch of time.
#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    /// They are drawn in order.
    pub series: Vec<ChartSeries>,
    /// The labels of the left and the right.
    pub times: [String; 2],
    /// Those of the bottom, the middle and the top.
    pub levels: [String; 3],
}

/// One line of a chart.
#[derive(Clone, Debug, Serialize)]
pub struct ChartSeries {
    /// Its name in the legend, which may be empty.
    pub name: &'static str,
    /// Its stress.
    pub tone: Tone,
    /// Its points, from 0 to 1 each way.
    pub points: Vec<(f64, f64)>,
}

/// Items under a header.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// The columns' names.
    pub header: Vec<&'static str>,
    /// The column that gives way when there is too little room. Those after it hold figures.
    pub wide: usize,
    /// The items.
    pub items: Vec<TableRow>,
}

/// One row of a table.
#[derive(Clone, Debug, Serialize)]
pub struct TableRow {
    /// It stays the same while rows come and go around it.
    pub key: u64,
    /// Its cells.
    pub cells: Vec<String>,
    /// Their stress.
    pub tone: Tone,
    /// What is shown once it is chosen.
    pub detail: Vec<LabeledValue>,
}

impl TableRow {
    pub(crate) fn new(
        key: u64,
        tone: Tone,
        cells: impl IntoIterator<Item = String>,
        detail: Vec<LabeledValue>,
    ) -> Self {
        Self { key, cells: cells.into_iter().map(inert).collect(), tone, detail }
    }
}

impl Body {
    /// Says why there is nothing to show.
    pub(crate) fn empty(why: &str) -> Self {
        Self::Lines(vec![LabeledValue::new("", why).toned(Tone::Dim)])
    }

    pub(crate) fn lines(lines: impl IntoIterator<Item = LabeledValue>, if_none: &str) -> Self {
        let lines = Vec::from_iter(lines);
        if lines.is_empty() { Self::empty(if_none) } else { Self::Lines(lines) }
    }

    pub(crate) fn table(
        header: &[&'static str],
        wide: usize,
        items: impl Iterator<Item = TableRow>,
        if_none: &str,
    ) -> Self {
        let items = Vec::from_iter(items);
        if items.is_empty() {
            Self::empty(if_none)
        } else {
            Self::Table(Table { header: header.into(), wide, items })
        }
    }

    pub(crate) fn titled(self, title: impl Display, weight: u16) -> Panel {
        Panel { title: inert(title), weight, body: self }
    }
}

impl PanelRow {
    pub(crate) fn new(grow: u16, panels: impl Into<Vec<Panel>>) -> Self {
        Self { grow, panels: panels.into() }
    }
}
