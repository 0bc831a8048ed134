//! The status of a Golem that runs elsewhere, which has come as JSON.

use bardo_console::screen::fitted;
use console::style;
use golem_core::format::{count, number, percent};
use golem_evm::{Clock, SystemClock};
use golem_scene::Outlook;
use serde::Deserialize;
use serde_json::Value;

use crate::output::json_text;
use crate::summary::toned;

/// The lines that go before all others when a position has no working stop.
pub(crate) fn alarm(verdict: &str) -> String {
    format!("{}\n\n", style(fitted(verdict).trim_end()).red().bold())
}

/// The same for a status in JSON, or nothing if its position is guarded.
pub(crate) fn alarm_in(status: &Value) -> String {
    if status["unguarded"] == true { alarm(&json_text(&status["verdict"])) } else { String::new() }
}

/// A concern's line, unless the alarm or the state has said it.
pub(crate) fn concern_line(topic: &str, is_unguarded: bool, text: &str) -> Option<(&'static str, String)> {
    let (label, text) = text.strip_prefix("Alert: ").map_or(("Needs you", text), |alert| ("Alert", alert));
    (!is_unguarded && topic != "paused").then(|| (label, style(text).yellow().to_string()))
}

fn concerns(status: &Value) -> Vec<(&'static str, String)> {
    let line = |concern: &Value| {
        concern_line(
            &json_text(&concern["topic"]),
            concern["unguarded"] == true,
            &json_text(&concern["text"]),
        )
    };
    match status["concerns"].as_array() {
        Some(concerns) => concerns.iter().filter_map(line).collect(),
        // An older Golem lists only its alerts.
        None => status["alerts"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|alert| ("Alert", json_text(alert)))
            .collect(),
    }
}

/// Its main lines.
pub(crate) fn from_afar(status: &Value) -> Vec<(&'static str, String)> {
    let (summary, golem) = (&status["summary"], &status["golem"]);
    let either = |present: &str, at_close: &Value| match &status[present] {
        Value::Null => at_close.clone(),
        value => value.clone(),
    };
    let host = if status["running"] == true { "running" } else { "not running" };
    let condition = json_text(&either("condition", &golem["phase"]));
    let state = match (golem.is_null(), golem["paused"] == true) {
        (true, _) => "dead".into(),
        (_, true) => format!("{host}, paused"),
        _ if condition == host => condition,
        _ => format!("{host}, {condition}"),
    };
    let figure = |amount: &Value| number(json_text(amount).parse().unwrap_or(0.0));
    let tally = |field: &str, noun| count(summary[field].as_u64().unwrap_or(0), noun);
    let market = json_text(&summary["market"]);
    let (base, quote) = market.split_once('/').unwrap_or_default();
    let equity = figure(&either("equity", &summary["final_equity"]));
    let own = toned(either("net_return", &summary["net_return"]).as_f64().unwrap_or(0.0));
    let hold = status["hold_return"]
        .as_f64()
        .map_or(String::new(), |hold| format!("; holding would be {}", toned(hold)));
    let position = match status["position"].as_str() {
        Some(_) => json_text(&status["position"]),
        None => format!("{} {base}", figure(&status["held"])),
    };
    let outlook = Outlook::deserialize(status).unwrap_or_default();
    let mut lines = vec![("State", state)];
    lines.extend(concerns(status));
    lines.push((
        "As of",
        format!(
            "{}, after {} and {}",
            json_text(&status["time"]),
            tally("bars", "tick"),
            tally("trades", "fill")
        ),
    ));
    // Nobody reads prices for one that runs no more, so the last are never the present ones.
    let prices = match status["running"] == true {
        true => outlook.describe_prices(SystemClock.now()),
        false => outlook.describe_last_prices(SystemClock.now()),
    };
    lines.extend(prices.map(|prices| ("Price", prices)));
    lines.push(("Equity", format!("{equity} {quote} ({own}){hold}")));
    // Its service adds a note only when the chain shows that the position has gone.
    let holds = if outlook.chain_note.is_some() { "Held" } else { "Holds" };
    lines.push((holds, format!("{position}, and {} {quote}", figure(&status["cash"]))));
    lines.extend(outlook.facts());
    lines.extend(golem["vitality"].as_f64().map(|vitality| {
        ("Life", format!("generation {}, vitality {}", json_text(&golem["generation"]), percent(vitality)))
    }));
    lines
}
