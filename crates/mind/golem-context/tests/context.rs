//! Archetypes, tiers, the day's budget, the prompt's shares and the schema of an answer.

use golem_context::{Advice, DailyBudget, ModelTier, Permission, Roster, Router, Section, Shares, Workspace};
use golem_core::{Rng, Span, Timestamp};

/// The first is the lead. Each is a name, and the rest of its file.
fn roster(files: &[(&str, &str)]) -> Result<Roster, String> {
    let read =
        |name: &str| files.iter().find(|file| file.0 == name).map(|file| format!("persona = ''\n{}", file.1));
    Roster::load(files[0].0, |name| Ok(read(name)))
}

fn delegating(to: &str) -> String {
    format!("profile = 'data'\ntier = 't1'\ndelegates = ['{to}']")
}

#[test]
fn delegation_is_acyclic_and_at_most_three_deep() {
    let [to_a, to_b, to_c, to_researcher] = ["a", "b", "c", "researcher"].map(delegating);
    assert!(roster(&[("a", &to_b), ("b", &to_researcher)]).is_ok());
    let faults = [
        (roster(&[("a", &to_b), ("b", &to_a)]), "circle: a → b → a"),
        (roster(&[("a", &to_b), ("b", &to_c), ("c", &to_researcher)]), "at most 3 deep"),
        (roster(&[("a", &delegating("../b"))]), "is no archetype's name"),
        (roster(&[("a", &delegating("resercher"))]), "did you mean `researcher`?"),
        (
            roster(&[("a", "profile = 'data'\ntier = 't1'\n[limits]\nmax_position = '200%'")]),
            "a.toml, line 5",
        ),
    ];
    for (result, words) in faults {
        assert!(result.as_ref().is_err_and(|fault| fault.contains(words)), "{result:?}");
    }
}

#[test]
fn no_delegate_has_a_permission_or_a_tier_that_anyone_above_it_lacks() {
    let full = "profile = 'full'\ntier = 't2'\ndelegates = ['risk-assessor']";
    let roster = roster(&[("a", &delegating("b")), ("b", full)]).unwrap();
    let second = roster.delegate(roster.lead(), "b").unwrap();
    let third = roster.delegate(&second, "risk-assessor").unwrap();
    assert!(
        second.may(Permission::Data) && !second.may(Permission::Trading) && !third.may(Permission::Safety)
    );
    assert_eq!((second.tier, roster.delegate(roster.lead(), "risk-assessor")), (ModelTier::T1, None));
}

/// How many of 10,000 ticks get T1, and how many T2.
fn calls(thrift: f64, mut surprise: impl FnMut(u32) -> f64) -> [usize; 2] {
    let (mut router, mut calls) = (Router::default(), [0; 2]);
    for tick in 0..10_000 {
        let tier = router.route(surprise(tick), thrift);
        if tier != ModelTier::T0 {
            router.spend();
            calls[usize::from(tier == ModelTier::T2)] += 1;
        }
    }
    calls
}

#[test]
fn the_threshold_follows_the_errors_and_no_world_gets_a_model_on_over_one_tick_in_twenty_five() {
    let noise = |scale: f64, thrift| {
        let mut rng = Rng::new(1, 0);
        calls(thrift, |_| scale * rng.exponential())
    };
    for scale in [0.5, 1.0] {
        let ([t1, t2], [thrifty, deliberate]) = (noise(scale, 0.0), noise(scale, 0.6));
        assert!(
            (200..350).contains(&(t1 + t2)) && t2 > 0 && thrifty < t1 / 2 && deliberate == 0,
            "{t1} {t2} {thrifty}"
        );
    }
    assert_eq!(calls(0.0, |_| 0.99), [0, 0]);
    assert!(calls(0.0, |tick| 9.0 * f64::from(tick)).iter().sum::<usize>() <= 400);
}

#[test]
fn fault_16_a_reservation_counts_until_it_is_settled_and_the_owner_is_warned_once_a_day() {
    let (mut budget, today) = (DailyBudget::default(), Timestamp::from_unix(3_600));
    let first = budget.reserve(today, (30, 90), 100).unwrap();
    assert!(budget.reserve(today, (30, 90), 100).is_none());
    budget.settle(first, 60);
    assert_eq!([(); 2].map(|()| budget.is_burning(today, 100, false)), [true, false]);
    let (last, tomorrow) = (budget.reserve(today, (30, 90), 100).unwrap(), today + Span::DAY);
    assert_eq!((last.amount(), budget.reserve(tomorrow, (30, 90), 100).unwrap().amount()), (40, 90));
    budget.settle(last, 0);
    assert_eq!(budget.spent(tomorrow), 90);
}

#[test]
fn a_prompt_keeps_to_its_budget_and_the_section_that_helps_gains_room() {
    let (mut shares, mut shown) = (Shares::default(), Vec::new());
    for _ in 0..200 {
        let mut workspace = Workspace::default();
        for section in Section::ALL {
            (0..99).for_each(|line| workspace.offer(section, format!("This is line {line}.")));
        }
        let (text, favoured) = shares.fill(&mut workspace, 2_000);
        assert!(
            (1_950..=2_000).contains(&text.len())
                && Section::ALL.iter().all(|&section| workspace.shown(section) > 0)
        );
        shares.note_outcome(favoured, if favoured == Section::Recent { 0.5 } else { 0.0 });
        shown.push(workspace.shown(Section::Recent));
    }
    assert!(shown[199] > 2 * shown[0], "{shown:?}");
}

#[test]
fn fault_14_an_answer_is_taken_whole_or_not_at_all() {
    let good = r#"{"reason":"Wild.","width_percent":150,"ceiling_percent":40,"ticks":3,"to":"0xabc"}"#;
    let advice = Advice::parse(&format!("Sure:\n```json\n{good}\n```")).unwrap();
    assert_eq!(advice.proposal(), "make forecasts 150% as wide and hold exposure to 40% for 3 ticks");
    for (wrong, fault) in
        [("40", "140"), ("40", "-1"), ("150", "\"wide\""), (":3", ":1e99"), ("reason", "why")]
    {
        assert!(Advice::parse(&good.replace(wrong, fault)).is_err(), "{fault}");
    }
    assert!((0..good.len()).all(|cut| Advice::parse(&good[..cut]).is_err()));
}
