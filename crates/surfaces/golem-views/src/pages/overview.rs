//! The first page, and the heartbeat.

use golem_core::Span;
use golem_core::format::{change, count, duration, number, percent};
use golem_creature::Spectre;
use golem_scene::{Beat, BeatKind, Scene, Vitals};

use super::parts::chart;
use crate::{Body, LabeledValue, PanelRow, TableRow, Tone, ViewState};

pub(super) fn overview(view_state: &ViewState, scene: &Scene) -> Vec<PanelRow> {
    let (form, assessment) = (Spectre::new(scene).form().name(), scene.assess(view_state.now));
    let (portrait, life, vitals) = match (&scene.vitals, scene.lives.last()) {
        (Some(vitals), _) => (
            vitals.emotion.map_or(form.into(), |emotion| format!("{form}, {emotion}")),
            format!("Generation {}, {}", vitals.generation, assessment.condition),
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
    let age = scene
        .outlook
        .staleness(view_state.now)
        .map_or(String::new(), |age| format!(", {} ago", duration(age)));
    let transfers = if scene.money.deposits == 0.0 { "" } else { ", without transfers" };
    let mut rows = vec![
        PanelRow::new(
            0,
            [
                Body::Spectre.titled(portrait, 5),
                Body::Lines(money(scene)).titled(format!("Money{age}"), 7),
                Body::Lines(vitals).titled(life, 7),
            ],
        ),
        PanelRow::new(5, [course.titled(format!("Equity in {}{transfers}", scene.money.quote), 1)]),
        PanelRow::new(3, [thoughts.titled("Latest", 1)]),
    ];
    let protection = protection(view_state, scene);
    if !protection.is_empty() {
        let title = if assessment.is_unguarded {
            "Exits and limits, which cannot act now"
        } else {
            "Exits and limits"
        };
        rows.insert(1, PanelRow::new(0, [Body::Lines(protection).titled(title, 1)]));
    }
    // The header has the first.
    let concerns = view_state.concerns();
    if let [_, rest @ ..] = concerns.as_slice()
        && !rest.is_empty()
    {
        let lines =
            rest.iter().map(|concern| LabeledValue::new("", &concern.text).toned(Tone::of_concern(concern)));
        rows.insert(1, PanelRow::new(0, [Body::lines(lines, "").titled("Also needs you", 1)]));
    }
    rows
}

fn protection(view_state: &ViewState, scene: &Scene) -> Vec<LabeledValue> {
    let outlook = &scene.outlook;
    // The panel of money has room for one price.
    let has_more = outlook.prices.len() > 1 || outlook.prices.iter().any(|price| price.parted.is_some());
    let prices = outlook.describe_prices(view_state.now).filter(|_| has_more);
    let facts = prices.map(|prices| ("Prices", prices)).into_iter().chain(outlook.facts());
    facts.map(|(label, text)| LabeledValue::new(label, text)).collect()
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
    let grant_fate = scene.grant_fate(view_state.now).map(|fate| format!("grant {fate}"));
    let no_time = scene.hosting_has_ended.then(|| "hosting ended".to_owned()).or(grant_fate);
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
            LabeledValue::new("left", no_time.unwrap_or(left)),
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
