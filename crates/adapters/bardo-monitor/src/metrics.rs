//! Metrics.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

type Labels = Vec<(&'static str, String)>;

const SECONDS: [f64; 7] = [0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 30.0];

/// A value is written between quotes, so it keeps only what needs no escape.
fn labels(pairs: &[(&'static str, &str)]) -> Labels {
    let plain =
        |value: &str| value.replace(|letter: char| letter.is_control() || "\"\\".contains(letter), "_");
    pairs.iter().map(|(name, value)| (*name, plain(value))).collect()
}

/// Readings of one moment. Each name is given `bardo_` in front.
pub struct Gauges {
    registry: Registry,
    families: BTreeMap<&'static str, Family<Labels, Gauge<f64, AtomicU64>>>,
}

impl Default for Gauges {
    fn default() -> Self {
        Self { registry: Registry::with_prefix("bardo"), families: BTreeMap::new() }
    }
}

impl Gauges {
    /// Adds a reading, under a name and what it means.
    pub fn set(&mut self, (name, help): (&'static str, &str), pairs: &[(&'static str, &str)], value: f64) {
        let register = || {
            let family = Family::default();
            self.registry.register(name, help, family.clone());
            family
        };
        self.families.entry(name).or_insert_with(register).get_or_create(&labels(pairs)).set(value);
    }

    /// All of them, in the OpenMetrics text format.
    pub fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}

/// How many requests there have been, and how long they took.
pub struct Requests(Family<Labels, Histogram, fn() -> Histogram>);

impl Default for Requests {
    fn default() -> Self {
        Self(Family::new_with_constructor(|| Histogram::new(SECONDS)))
    }
}

impl Requests {
    /// Counts one. The route must be a pattern, and not a caller's path, since each is kept for good.
    pub fn count(&self, route: &str, status: u16, took: Duration) {
        self.0
            .get_or_create(&labels(&[("route", route), ("status", &status.to_string())]))
            .observe(took.as_secs_f64());
    }

    /// Gauges to add to, that begin with these counts.
    pub fn gauges(&self) -> Gauges {
        let mut gauges = Gauges::default();
        gauges.registry.register(
            "http_request_seconds",
            "The time until a request's answer began",
            self.0.clone(),
        );
        gauges
    }
}
