//! The first page, and the heartbeat.

use golem_core::Span;
use golem_core::format::{change, count, duration, number, percent};
use golem_creature::Spectre;
use golem_scene::{Beat, BeatKind, Scene, Vitals};

use super::parts::chart;
use crate::{Body, LabeledValue, PanelRow, TableRow, Tone, ViewState};

pub(super) fn overview(view_state: &ViewState, scene: &Scene) -> Vec<PanelRow> {
    let form = Spectre::new(scene).form().name();
    let (portrait, life, vitals) = match (&scene.vitals, scene.lives.last()) {
        (Some(vitals), _) => (
            vitals.emotion.map_or(form.into(), |emotion| format!("{form}, {emotion}")),
            format!("Generation {}, {}", vitals.generation, vitals.phase),
            life(view_state, scene, vitals),
        ),
        (None, Some(last)) => {
            ("at rest".into(), format!("Generation {}, dead", last.generation), super::lineage::recap(last))
        }
        (None, None) => {
            (form.into(), "Life".into(), vec![LabeledValue::new("vitality", "none until it is born")])
        }
    };
    let times = Vec::from_iter(scene.course.iter().map(|point| point.time));
    let series = vec![
        ("holding", Tone::Dim, scene.course.iter().map(|point| point.hold).collect()),
        ("Golem", Tone::Accent, scene.course.iter().map(|point| point.equity).collect()),
    ];
    let course = chart(
        &times,
        series,
        if scene.whole { "The chart begins at its second tick." } else { "Reading its history…" },
    );
    let thoughts =
        scene.beats.iter().rev().take(30).map(|beat| TableRow { detail: Vec::new(), ..item(beat) });
    let thoughts = Body::table(&["", ""], 1, thoughts, "Nothing has happened yet.");
    let mut rows = vec![
        PanelRow::new(
            0,
            [
                Body::Spectre.titled(portrait, 5),
                Body::Lines(money(scene)).titled("Money", 7),
                Body::Lines(vitals).titled(life, 7),
            ],
        ),
        PanelRow::new(5, [course.titled(format!("Equity in {}", scene.money.quote), 1)]),
        PanelRow::new(3, [thoughts.titled("Latest", 1)]),
    ];
    let concerns = view_state.concerns();
    // The header has room for one that is short.
    if concerns.len() > 1 || concerns.iter().any(|concern| concern.text.len() > 76) {
        let lines = concerns.iter().map(|concern| LabeledValue::new("", &concern.text).toned(concern.tone));
        rows.insert(1, PanelRow::new(0, [Body::lines(lines, "").titled("Needs you", 1)]));
    }
    rows
}

fn money(scene: &Scene) -> Vec<LabeledValue> {
    let money = &scene.money;
    let result = [
        LabeledValue::new("Equity", format!("{} {}", number(money.equity), money.quote)).toned(Tone::Accent),
        LabeledValue::new("Return", format!("{}, net", change(money.net_return)))
            .toned(Tone::of_change(money.net_return)),
        LabeledValue::new("Holding", change(money.hold_return)),
        LabeledValue::new("Max fall", percent(money.max_drawdown)),
    ];
    let positions = money.positions.iter().map(|(what, size)| LabeledValue::new(what, size));
    result
        .into_iter()
        .chain(money.price.map(|price| LabeledValue::new("Price", number(price))))
        .chain(positions)
        .collect()
}

fn life(view_state: &ViewState, scene: &Scene, vitals: &Vitals) -> Vec<LabeledValue> {
    let meter = |(label, share): (&str, f64)| {
        let tone = [(0.3, Tone::Bad), (0.7, Tone::Warn)].into_iter().find(|&(level, _)| share < level);
        LabeledValue::new(label, format!("{:>3.0}%", share * 100.0))
            .metered(share)
            .toned(tone.map_or(Tone::Good, |(_, tone)| tone))
    };
    let clocks = [("vitality", vitals.vitality)]
        .into_iter()
        .chain([" credit", " skill", " youth"].into_iter().zip(vitals.clocks));
    let until = [(scene.hosted_until, "hosting"), (scene.grant_ends, "grant")]
        .map(|(ends, what)| Some((ends? - view_state.now, what)));
    let left = until.into_iter().chain([vitals.credit_lasts.map(|lasts| (lasts, "credit"))]).flatten().min();
    let left = left.map_or("no set end".into(), |(left, what)| {
        format!("{} ({what})", duration(left.max(Span::from_seconds(0))))
    });
    let burn = vitals
        .daily_burn
        .map_or("not known yet".into(), |burn| format!("{} {} a day", number(burn), scene.money.quote));
    clocks
        .map(meter)
        .chain([
            LabeledValue::new("age", duration(vitals.age)),
            LabeledValue::new("left", left),
            LabeledValue::new("burn", burn),
        ])
        .collect()
}

fn item(beat: &Beat) -> TableRow {
    let tone = match beat.kind {
        BeatKind::Quiet => Tone::Dim,
        BeatKind::Trade => Tone::Good,
        BeatKind::Phase => Tone::Warn,
        BeatKind::Failure | BeatKind::Death => Tone::Bad,
        BeatKind::Birth | BeatKind::Mind => Tone::Accent,
        BeatKind::Refusal | BeatKind::Other => Tone::Plain,
    };
    let run = (beat.repeats > 1)
        .then(|| format!("{} in a row; what follows is of the first", count(beat.repeats, "tick")));
    let reasons = beat.reasons.iter().map(|(label, text)| LabeledValue::new(label, text));
    let detail = [LabeledValue::new("", &beat.text).toned(tone)]
        .into_iter()
        .chain(run.map(|run| LabeledValue::new("", run).toned(Tone::Dim)))
        .chain(reasons);
    let text =
        if beat.repeats > 1 { format!("×{} {}", beat.repeats, beat.text) } else { beat.text.to_string() };
    TableRow::new(beat.id, tone, [beat.time.minute(), text], detail.collect())
}

pub(super) fn heartbeat(scene: &Scene) -> Vec<PanelRow> {
    let beats = Body::table(
        &["UTC", "What happened"],
        1,
        scene.beats.iter().rev().map(item),
        "Nothing has happened yet.",
    );
    let title = format!("{}, {}", count(scene.counts.ticks, "tick"), count(scene.counts.fills, "fill"));
    vec![PanelRow::new(1, [beats.titled(title, 1)])]
}
