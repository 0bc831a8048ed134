//! What a Golem expects, remembers and dreams.

use golem_core::format::{change, count, counted, evidence, grouped, number, percent};
use golem_scene::{Band, Forecast, Scene};

use super::parts::{chart, or_dash};
use crate::{Body, LabeledValue, PanelRow, TableRow, Tone};

pub(super) fn forecasts(scene: &Scene) -> Vec<PanelRow> {
    let times = Vec::from_iter(scene.bands.iter().map(|band| band.time));
    let line = |value: fn(&Band) -> f64| Vec::from_iter(scene.bands.iter().map(value));
    let series = vec![
        ("90% band", Tone::Dim, line(|band| band.lower)),
        ("", Tone::Dim, line(|band| band.upper)),
        ("price", Tone::Accent, line(|band| band.actual.unwrap_or(band.lower))),
    ];
    let bands = chart(&times, series, "No two forecasts have been graded yet.");
    let name = scene
        .forecasts
        .first()
        .map_or("Forecasts".into(), |first| format!("Forecasts of {}, and what came", first.category));
    let score = |(forecast, key): (&Forecast, u64)| {
        let next = forecast
            .latest
            .map_or("-".into(), |band| format!("{} to {}", number(band.lower), number(band.upper)));
        let skill = or_dash(forecast.score_ratio, |ratio| {
            format!("{} {}", percent((1.0 - ratio).abs()), if ratio < 1.0 { "better" } else { "worse" })
        });
        let cells = [
            forecast.category.to_string(),
            next,
            grouped(forecast.graded as f64, 0),
            or_dash(forecast.coverage, percent),
            skill,
        ];
        TableRow::new(key, Tone::Plain, cells, Vec::new())
    };
    let header = ["Forecast", "Next", "Graded", "Held", "Against naive"];
    let scores = Body::table(
        &header,
        0,
        scene.forecasts.iter().zip(0..).map(score),
        "It makes no forecasts: its rules run alone.",
    );
    let gates = scene.rules.iter().filter_map(|rule| {
        let (so_far, needed) = rule.evidence.zip(rule.threshold)?;
        let (role, tone) = match (rule.gated, so_far >= needed) {
            (true, true) => ("proven", Tone::Good),
            (true, false) => ("gated", Tone::Warn),
            _ => ("mandate", Tone::Plain),
        };
        let words = format!(
            "{role}: {} of {needed:.0}; {} in shadow",
            evidence(so_far),
            or_dash(rule.shadow_gain, change)
        );
        Some(LabeledValue::new(&rule.name, words).metered(so_far.ln() / needed.ln()).toned(tone))
    });
    vec![
        PanelRow::new(1, [bands.titled(name, 1)]),
        PanelRow::new(0, [scores.titled("Record", 1)]),
        PanelRow::new(
            0,
            [Body::lines(gates, "No rule has a shadow record yet.")
                .titled("Evidence that each rule beats doing nothing", 1)],
        ),
    ]
}

pub(super) fn memory(scene: &Scene) -> Vec<PanelRow> {
    let entries = scene.memories.iter().zip(0..).map(|(memory, key)| {
        let tones = [("warning", Tone::Warn), ("heuristic", Tone::Good), ("episode", Tone::Dim)];
        let tone =
            tones.into_iter().find(|(kind, _)| memory.kind.is(kind)).map_or(Tone::Plain, |(_, tone)| tone);
        let source = format!("Generation {}, as of {} UTC", memory.generation, memory.time.minute());
        let detail =
            vec![LabeledValue::new("", &memory.text), LabeledValue::new("", source).toned(Tone::Dim)];
        TableRow::new(
            key,
            tone,
            [memory.kind.to_string(), memory.text.to_string(), format!("{:.0}%", memory.confidence * 100.0)],
            detail,
        )
    });
    let title = scene.vitals.as_ref().map_or("Grimoire".into(), |vitals| {
        let entries = counted(vitals.memories as u64, "entry", "entries");
        format!("Grimoire: {entries}, {} acted on", count(vitals.lessons as u64, "lesson"))
    });
    let plays = scene.playbook.iter().map(|play| LabeledValue::new("", format!("• {play}")));
    vec![
        PanelRow::new(
            1,
            [Body::table(&["Kind", "What it says", "Sure"], 1, entries, "It remembers nothing yet.")
                .titled(title, 1)],
        ),
        PanelRow::new(0, [Body::lines(plays, "No dream has held on later data yet.").titled("Playbook", 1)]),
    ]
}

pub(super) fn dreams(scene: &Scene) -> Vec<PanelRow> {
    let threats = scene.threats.iter().map(|(name, loss)| {
        LabeledValue::new(name, format!("{:>6}", change(-loss))).metered(*loss).toned(if *loss > 0.1 {
            Tone::Warn
        } else {
            Tone::Plain
        })
    });
    let dreams = scene.dreams.iter().rev().map(|dream| {
        let cells = [
            dream.time.minute(),
            dream.trigger.to_string(),
            dream.replayed.to_string(),
            dream.proposed.to_string(),
        ];
        TableRow::new(dream.time.unix() as u64, Tone::Plain, cells, Vec::new())
    });
    let testing = scene.vitals.as_ref().map_or(0, |vitals| vitals.hypotheses as u64);
    let title = format!(
        "{}; {} under test",
        count(scene.counts.dreams, "dream"),
        counted(testing, "hypothesis", "hypotheses")
    );
    let dreams = Body::table(
        &["UTC", "Brought on by", "Episodes", "Hypotheses"],
        1,
        dreams,
        "It has not dreamed yet.",
    );
    vec![
        PanelRow::new(
            0,
            [Body::lines(threats, "It has rehearsed no threat yet.")
                .titled("What each threat of its last dream did to equity", 1)],
        ),
        PanelRow::new(1, [dreams.titled(title, 1)]),
    ]
}
