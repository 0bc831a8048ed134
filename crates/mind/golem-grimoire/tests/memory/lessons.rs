//! Drawing lessons, refuting them, forgetting and bequeathing.

use golem_core::{Signs, Timestamp};
use golem_grimoire::{Change, Course, Entry, Grimoire, Kind, Origin, Rejection, Relation};

use crate::{Line, dry, episode, wet};

#[test]
fn a_lesson_names_its_times_and_cites_episodes_from_them() {
    let mut line = Line::new(1);
    for _ in 0..10 {
        line.live(1, dry(), 0.4);
        line.live(1, wet(), -0.4);
    }
    assert_eq!([dry(), wet()].map(|signs| line.belief(signs)), [Some((1.0, 0.99)), Some((-1.0, 0.99))]);
    let lesson = line.grimoire.get(line.grimoire.lessons(0, wet()).next().unwrap().entry).unwrap();
    assert!(
        lesson.kind == Kind::Warning
            && lesson.text.to_string().starts_with("When it is wet, rule “water” loses")
    );
    let cited = lesson
        .linked(Relation::Evidence)
        .map(|id| line.grimoire.get(id).unwrap().course.clone().unwrap().signs);
    assert_eq!(Vec::from_iter(cited), [wet(); 3]);
}

#[test]
fn noise_seldom_makes_a_lesson() {
    let fooled = (0..200).filter(|&seed| !Line::new(seed).live(40, dry(), 0.0).is_empty()).count();
    assert!(fooled <= 10, "{fooled}");
}

#[test]
fn a_lesson_that_proved_false_is_harder_to_learn_again() {
    let passes_to_learn =
        |line: &mut Line| (1..).find(|_| !line.live(1, Signs::ALWAYS, 0.15).is_empty()).unwrap();
    let (mut first, mut again) = (0, 0);
    for seed in 0..10 {
        let mut line = Line::new(seed);
        first += passes_to_learn(&mut line);
        let refutation = (0..).find_map(|_| line.live(1, Signs::ALWAYS, -0.1).into_iter().next());
        assert!(matches!(refutation, Some(Change::Refuted(_))) && line.grimoire.antibodies() == 1);
        again += passes_to_learn(&mut line);
    }
    assert!(again > 2 * first, "{again} against {first}");
}

#[test]
fn an_heir_trusts_a_lesson_less_until_it_is_not_heeded() {
    let mut line = Line::new(2);
    line.live(4, dry(), 1.0);
    let confidences = [(); 5].map(|()| {
        line.grimoire.bequeath(0.85);
        line.belief(dry()).map(|(_, confidence)| (confidence * 100.0).round())
    });
    assert_eq!(confidences, [Some(84.0), Some(72.0), Some(61.0), Some(52.0), None]);
}

#[test]
fn what_three_generations_have_seen_becomes_a_default_that_reality_can_still_overturn() {
    let mut line = Line::new(3);
    for generation in 0..20 {
        line.live(if generation < 3 { 4 } else { 0 }, dry(), 1.0);
        line.grimoire.bequeath(0.85);
    }
    assert_eq!(line.belief(dry()), Some((1.0, 0.99)));
    line.live(3, dry(), -1.0);
    assert_eq!(line.belief(dry()).unwrap().0, -1.0);
}

#[test]
fn the_unused_fades_and_the_used_and_the_cited_stay() {
    let mut line = Line::new(4);
    let [unused, used] =
        ["Unused.", "Used."].map(|text| line.grimoire.admit(episode(text, line.now)).unwrap());
    line.live(2, dry(), 1.0);
    let lesson = line.grimoire.lessons(0, dry()).next().unwrap().entry;
    let cited = line.grimoire.get(lesson).unwrap().linked(Relation::Evidence).next().unwrap();
    for _ in 0..6 {
        line.grimoire.rehearse([used]);
        (0..10).for_each(|_| line.grimoire.curate(line.now, &[], |_| ()));
    }
    assert_eq!([unused, used, cited].map(|id| line.grimoire.get(id).is_some()), [false, true, true]);
}

#[test]
fn it_is_bounded_in_life_and_passes_a_bottleneck_with_its_lessons_whole() {
    let mut line = Line::new(5);
    line.live(2, dry(), 1.0);
    for at in 0..5_000 {
        let mut entry = episode("Much the same.", line.now);
        entry.importance = 0.6 + (at % 2) as f32 * 0.4;
        line.grimoire.admit(entry).unwrap();
        assert!(line.grimoire.entries().len() <= Grimoire::CAPACITY);
    }
    line.grimoire.bequeath(0.85);
    let (entries, lesson) = (line.grimoire.entries(), line.grimoire.lessons(0, dry()).next().unwrap().entry);
    assert_eq!(entries.len(), 2_048);
    assert!(entries.iter().all(|entry| entry.importance != 0.6));
    assert!(line.grimoire.get(lesson).unwrap().linked(Relation::Evidence).count() > 0);
}

#[test]
fn fault_14_the_gate_keeps_out_what_cites_no_episode_or_holds_an_address() {
    let (mut grimoire, now) = (Grimoire::default(), Timestamp::from_unix(0));
    let lived = grimoire.admit(episode("Gas spiked.", now)).unwrap();
    let mut note = |text: &str, cites| {
        let mut entry = Entry::new(Kind::Insight, Origin::Model, text, now);
        entry.cite(cites);
        grimoire.admit(entry)
    };
    let opinion = note("Gas is dear when the market is wild.", Some(lived)).unwrap();
    assert_eq!(note("gas is dear, when the market is wild", Some(lived)), Err(Rejection::Known));
    assert_eq!(note("Buy now.", None), Err(Rejection::Unsupported));
    assert_eq!(note("Buy now.", Some(opinion)), Err(Rejection::Unsupported));
    assert_eq!(note(&format!("Pay 0x{}.", "ab".repeat(20)), Some(lived)), Err(Rejection::HasAddress));
    assert_eq!(note(" ", Some(lived)), Err(Rejection::Malformed));
}

#[test]
fn replay_takes_the_worst_foreseen_first_and_drains_its_charge() {
    let (mut grimoire, now) = (Grimoire::default(), Timestamp::from_unix(0));
    let [mild, shock] = [2.0, 4.0].map(|error| {
        let mut entry = episode("A miss.", now);
        (entry.charge, entry.course) = (1.0, Some(Course { error, ..Course::default() }));
        grimoire.admit(entry).unwrap()
    });
    assert_eq!([(); 3].map(|()| grimoire.replay(1, usize::MAX)[0]), [shock, shock, mild]);
    assert!(grimoire.get(shock).unwrap().charge < 0.4);
}
