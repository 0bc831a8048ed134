//! A chart of values over time. The marks are SVG that stretches to fit, and the labels are HTML, so that
//! they stay readable on a phone.

use std::fmt::Write;

use golem_core::Timestamp;
use maud::{Markup, html};

use super::axes::{Scale, Unit, time_ticks};
use super::sketch::Point;
use crate::rounding::rounded;

const SIZE: f64 = 1_000.0;

enum Shape {
    Line,
    /// A line, filled to zero.
    Area,
    Dots,
    /// The points are the upper edge, and these the lower.
    Band(Vec<Point>),
}

struct Layer {
    shape: Shape,
    class: &'static str,
    label: String,
    points: Vec<Point>,
}

pub(super) struct Chart {
    title: String,
    period: (Timestamp, Timestamp),
    unit: Unit,
    small: bool,
    layers: Vec<Layer>,
    spells: Vec<(Timestamp, Timestamp)>,
    spell_label: &'static str,
    level: Option<f64>,
}

impl Chart {
    pub(super) fn new(title: impl Into<String>, period: (Timestamp, Timestamp), unit: Unit) -> Self {
        Self {
            title: title.into(),
            period,
            unit,
            small: false,
            layers: Vec::new(),
            spells: Vec::new(),
            spell_label: "",
            level: None,
        }
    }

    pub(super) fn small(self) -> Self {
        Self { small: true, ..self }
    }

    fn layer(mut self, shape: Shape, class: &'static str, label: &str, points: Vec<Point>) -> Self {
        if !points.is_empty() {
            self.layers.push(Layer { shape, class, label: label.into(), points });
        }
        self
    }

    pub(super) fn line(self, class: &'static str, label: &str, points: Vec<Point>) -> Self {
        self.layer(Shape::Line, class, label, points)
    }

    pub(super) fn area(self, class: &'static str, label: &str, points: Vec<Point>) -> Self {
        self.layer(Shape::Area, class, label, points)
    }

    pub(super) fn dots(self, class: &'static str, label: &str, points: Vec<Point>) -> Self {
        self.layer(Shape::Dots, class, label, points)
    }

    pub(super) fn band(self, class: &'static str, label: &str, lower: Vec<Point>, upper: Vec<Point>) -> Self {
        self.layer(Shape::Band(lower), class, label, upper)
    }

    /// Shades stretches of time.
    pub(super) fn spells(self, spell_label: &'static str, spells: &[(Timestamp, Timestamp)]) -> Self {
        Self { spells: spells.to_vec(), spell_label, ..self }
    }

    /// Draws a dashed line at a value that matters.
    pub(super) fn level(self, level: f64) -> Self {
        Self { level: Some(level), ..self }
    }

    fn across(&self, time: Timestamp) -> f64 {
        (time - self.period.0).over(self.period.1 - self.period.0)
    }

    fn scale(&self) -> Scale {
        let values = self.layers.iter().flat_map(|layer| {
            let lower = if let Shape::Band(lower) = &layer.shape { lower.as_slice() } else { &[] };
            let zero = matches!(layer.shape, Shape::Area).then_some(0.0);
            layer.points.iter().chain(lower).map(|point| point.1).chain(zero)
        });
        Scale::fitting(values.chain(self.level), self.unit)
    }

    fn path<'a>(&self, scale: &Scale, points: impl Iterator<Item = &'a Point>, dots: bool) -> String {
        let mut path = String::new();
        for &(time, value) in points.filter(|point| point.1.is_finite()) {
            let (verb, end) = if dots {
                ("M", "h0")
            } else if path.is_empty() {
                ("M", "")
            } else {
                ("L", "")
            };
            write!(path, "{verb}{:.1} {:.0}{end}", self.across(time) * SIZE, scale.place(value) * SIZE)
                .expect("a string takes any text");
        }
        path
    }

    fn draw(&self, scale: &Scale, layer: &Layer) -> Markup {
        let (points, class) = (&layer.points, layer.class);
        let floor = [(points[points.len() - 1].0, 0.0), (points[0].0, 0.0)];
        html! {
            @match &layer.shape {
                Shape::Dots => path class={ "dots " (class) } d=(self.path(scale, points.iter(), true)) {},
                Shape::Band(lower) => path class={ "fill " (class) } d=(self.path(scale, points.iter().chain(lower.iter().rev()), false)) {},
                shape => {
                    @if matches!(shape, Shape::Area) {
                        path class={ "fill " (class) } d=(self.path(scale, points.iter().chain(&floor), false)) {}
                    }
                    path class={ "line " (class) } d=(self.path(scale, points.iter(), false)) {}
                }
            }
        }
    }

    /// The lines' values, for the script that shows them under the pointer.
    fn readout(&self) -> String {
        let lines: Vec<&Layer> =
            self.layers.iter().filter(|layer| matches!(layer.shape, Shape::Line | Shape::Area)).collect();
        let times: Vec<i64> =
            lines.first().iter().flat_map(|line| &line.points).map(|point| point.0.unix()).collect();
        let values = |line: &&Layer| {
            (line.label.clone(), line.points.iter().map(|point| rounded(point.1, 6)).collect::<Vec<_>>())
        };
        serde_json::json!({
            "period": [self.period.0.unix(), self.period.1.unix()],
            "percent": self.unit == Unit::Percent,
            "times": times,
            "lines": lines.iter().map(values).collect::<Vec<_>>(),
        })
        .to_string()
    }

    pub(super) fn render(&self) -> Markup {
        let scale = self.scale();
        let ticks = scale.ticks(self.unit, if self.small { 4 } else { 6 });
        let at = |share: f64| format!("{:.2}%", share * 100.0);
        let across = |value: f64| format!("M0 {:.0}H{SIZE}", value * SIZE);
        html! {
            figure.chart.small[self.small] {
                figcaption {
                    b { (self.title) @if scale.log { " (log scale)" } }
                    @for layer in self.layers.iter().filter(|_| self.layers.len() > 1) {
                        @let key = match layer.shape { Shape::Dots => "dot", Shape::Band(_) => "block", _ => "stroke" };
                        span { i class={ (key) " " (layer.class) } {} (layer.label) }
                    }
                    @if !self.spells.is_empty() { span { i.block.spell {} (self.spell_label) } }
                }
                div.plot data-readout=(self.readout()) {
                    svg viewBox={ "0 0 " (SIZE) " " (SIZE) } preserveAspectRatio="none" role="img" aria-label=(self.title) {
                        @for &(from, to) in &self.spells {
                            rect.fill.spell x=(at(self.across(from))) width=(at(self.across(to) - self.across(from))) height="100%" {}
                        }
                        path.grid d=(ticks.iter().map(|(place, _)| across(*place)).collect::<String>()) {}
                        @if let Some(level) = self.level { path.level d=(across(scale.place(level))) {} }
                        @for layer in &self.layers { (self.draw(&scale, layer)) }
                    }
                    @for (place, label) in &ticks { span.y style={ "top:" (at(*place)) } { (label) } }
                    @for (time, label) in time_ticks(self.period.0, self.period.1, 7) {
                        span.x style={ "left:" (at(self.across(time))) } { (label) }
                    }
                }
            }
        }
    }
}
