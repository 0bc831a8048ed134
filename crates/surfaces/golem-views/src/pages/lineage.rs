//! The line: its graveyard and its achievements.

use golem_core::format::{change, duration, grouped};
use golem_creature::Achievement;
use golem_scene::{Lifetime, Scene};

use super::parts::or_dash;
use crate::{Body, LabeledValue, PanelRow, TableRow, Tone};

pub(super) fn recap(life: &Lifetime) -> Vec<LabeledValue> {
    let equity = LabeledValue::new("equity", or_dash(life.change, change))
        .toned(Tone::of_change(life.change.unwrap_or(0.0)));
    let death = life
        .cause
        .into_iter()
        .flat_map(|cause| [LabeledValue::new("vitality", "none"), LabeledValue::new("died", cause)]);
    death
        .chain([
            LabeledValue::new("born", life.born.minute()),
            LabeledValue::new("lived", duration(life.lived)),
            equity,
        ])
        .collect()
}

fn testament(life: &Lifetime) -> Vec<LabeledValue> {
    let Some(findings) = &life.testament else { return recap(life) };
    let parts = [
        ("Worked", Tone::Good, &findings.worked),
        ("Failed", Tone::Bad, &findings.failed),
        ("Change", Tone::Warn, &findings.change),
        ("Leaves", Tone::Plain, &findings.legacy),
    ];
    parts
        .into_iter()
        .flat_map(|(label, tone, said)| {
            said.iter().map(move |text| LabeledValue::new(label, text).toned(tone))
        })
        .collect()
}

pub(super) fn lineage(scene: &Scene) -> Vec<PanelRow> {
    let lives = scene.lives.iter().rev().map(|life| {
        let (tone, fate) =
            life.cause.map_or((Tone::Accent, "alive".into()), |cause| (Tone::Plain, format!("† {cause}")));
        let branch = if life.generation == 0 { '└' } else { '├' };
        let cells = [
            format!("{branch} {}", life.generation),
            life.born.date(),
            fate,
            duration(life.lived),
            or_dash(life.change, change),
        ];
        TableRow::new(life.generation.into(), tone, cells, testament(life))
    });
    let lives =
        Body::table(&["Gen", "Born", "Fate", "Lived", "Equity"], 2, lives, "No Golem has been born yet.");
    let all = Achievement::all(scene);
    let (earned, ahead): (Vec<&Achievement>, Vec<_>) = all.iter().partition(|one| one.done == one.needed);
    let names = Vec::from_iter(earned.iter().map(|one| format!("★ {}", one.name).replace(' ', "\u{a0}")));
    let next = ahead
        .into_iter()
        .max_by_key(|one| (one.done * 1_000 / one.needed, std::cmp::Reverse(one.needed)))
        .map(|one| {
            let [done, needed] = [one.done, one.needed].map(|count| grouped(count as f64, 0));
            LabeledValue::new("", format!("Next is {}, for {}: {done} of {needed}", one.name, one.deed))
                .toned(Tone::Dim)
        });
    let lines = (!names.is_empty())
        .then(|| LabeledValue::new("", names.join("  ")).toned(Tone::Accent))
        .into_iter()
        .chain(next);
    vec![
        PanelRow::new(1, [lives.titled("The line, and each testament", 1)]),
        PanelRow::new(
            0,
            [Body::lines(lines, "").titled(format!("Achievements: {} of {}", earned.len(), all.len()), 1)],
        ),
    ]
}
