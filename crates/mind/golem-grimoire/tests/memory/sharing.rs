//! Another Golem's memories.

use golem_core::{Span, Timestamp};
use golem_grimoire::{Archive, Change, Index, Query, Rejection};

use crate::{Line, dry};

/// From a line in which the rule paid.
fn hearsay() -> Archive {
    let mut line = Line::new(1);
    line.live(4, dry(), 1.0);
    line.grimoire.export()
}

fn importer() -> Line {
    let mut line = Line::new(2);
    line.now = line.now + Span::days(10);
    assert_eq!(line.grimoire.import(hearsay()).admitted, hearsay().entries.len());
    line
}

#[test]
fn an_import_waits_for_local_evidence_which_need_not_be_as_strong_as_for_a_new_lesson() {
    let mut line = importer();
    line.grimoire.curate(line.now, &[], |_| ());
    assert!(
        line.belief(dry()).is_none() && line.grimoire.entries().iter().all(|entry| entry.confidence <= 0.6)
    );
    let mut alone = Line::new(2);
    let [helped, unhelped] =
        [&mut line, &mut alone].map(|line| (1..).find(|_| !line.live(1, dry(), 0.12).is_empty()));
    assert!(helped < unhelped, "{helped:?} against {unhelped:?}");
    assert!(line.grimoire.lessons(0, dry()).all(|lesson| lesson.effect < 0.005), "the size is from here");
}

#[test]
fn an_import_that_proved_false_is_not_taken_again() {
    let mut line = importer();
    assert_eq!(line.grimoire.import(hearsay()).admitted, 0);
    let refutation = (0..).find_map(|_| line.live(1, dry(), -0.1).into_iter().next());
    assert!(matches!(refutation, Some(Change::Refuted(_))));
    assert_eq!(line.grimoire.import(hearsay()).rejected[&Rejection::Refuted], 1);
}

#[test]
fn an_entry_with_a_wild_number_is_left_out() {
    let (mut archive, mut line) = (hearsay(), Line::new(2));
    (archive.entries[0].confidence, archive.entries[1].stability) = (7.0, f32::NAN);
    assert_eq!(line.grimoire.import(archive).rejected[&Rejection::Malformed], 2);
}

#[test]
fn fault_4_a_memory_from_later_is_neither_found_nor_tested_until_its_date() {
    let mut line = importer();
    let found = |line: &Line| Index::new(line.grimoire.entries()).search(&Query::at(line.now), 99).len();
    assert_eq!(found(&line), hearsay().entries.len());
    line.now = Timestamp::from_unix(-1_000_000);
    assert_eq!(found(&line), 0);
    let changes = line.live(2, dry(), -0.25);
    assert!(!changes.iter().any(|change| matches!(change, Change::Refuted(_))), "{changes:?}");
}
