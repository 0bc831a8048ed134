//! The engine's promises, in a domain that is not finance.

use golem_core::{Span, Timestamp, Untrusted};
use golem_heartbeat::{Effect, Event, Input, Source, Verdict};
use golem_mortality::{Cause, DeathStage, OnDeath, Phase};
use golem_oracle::{AttentionTier, Scorecard};

use crate::domain::{Greenhouse, kilowatt_hours};
use crate::host::{DRAUGHT, Host, START, settings};

type Events = Vec<(Timestamp, Event<Greenhouse>)>;

macro_rules! pick {
    ($events:expr, $time:pat, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $events.iter().filter_map(|(time, event)| match (*time, event) {
            ($time, $pattern) $(if $guard)? => Some($value),
            _ => None,
        }).collect::<Vec<_>>()
    };
}

fn five_days() -> Events {
    Host::new(settings()).run(Span::days(5))
}

#[test]
fn a_helpful_rule_earns_its_place_and_a_wasteful_one_never_does() {
    let events = five_days();
    let gates = pick!(events, time, Event::GateChanged { rule, open } => (time, *rule, *open));
    assert_eq!(gates.iter().map(|gate| (gate.1, gate.2)).collect::<Vec<_>>(), [(1, true)]);
    let heated = pick!(events, time, Event::Settled { by: Source::Rule(rule), receipt, .. } if *receipt > 0.0 => (time, *rule));
    assert!(heated.iter().any(|&(time, rule)| rule == 1 && time > gates[0].0));
    assert!(heated.iter().all(|&(_, rule)| rule != 2));
}

#[test]
fn without_the_gate_fuel_is_wasted() {
    let mut ungated = settings();
    ungated.faculties.gate = false;
    let [with, without] = [settings(), ungated].map(|settings| {
        let mut host = Host::new(settings);
        host.run(Span::days(5));
        host.engine.domain().crop
    });
    assert!(with > without, "{with} with the gate, {without} without");
}

#[test]
fn a_biased_draft_becomes_a_calibrated_interval() {
    let mut score = Scorecard::default();
    let events = five_days();
    pick!(events, time, Event::Resolved(done) if done.prediction.category == 0 && time - START > Span::DAY => done)
        .into_iter()
        .for_each(|done| score.add(done));
    assert!((0.87..0.93).contains(&score.coverage().unwrap()), "{score:?}");
    // Left uncorrected, the bias alone would need an interval 0.6 wide.
    assert!(score.width().unwrap() < 0.45, "{score:?}");
}

#[test]
fn attention_goes_to_the_bench_that_turns_wild() {
    let events = five_days();
    let active = pick!(events, time, Event::AttentionChanged { item, tier: AttentionTier::Active } => (time - START, *item));
    assert!(!active.is_empty() && active.iter().all(|&(age, item)| item == 3 && age > DRAUGHT), "{active:?}");
    let made = |category| {
        pick!(events, time, Event::Predicted(new) if new.category == category && time - START > DRAUGHT => ())
            .len()
    };
    assert!(made(3) > 3 * made(2), "{} for the door, {} for the herbs", made(3), made(2));
}

#[test]
fn surprise_quickens_all_three_timescales() {
    let mut host = Host::new(settings());
    host.run(Span::DAY);
    let mut seconds = |noise: f64| {
        host.noise = noise;
        let events = host.run(Span::from_seconds(1_500));
        let periods = host.engine.periods();
        (
            [periods.gamma, periods.theta, periods.delta].map(Span::seconds),
            pick!(events, _, Event::Cycle(_) => ()).len(),
        )
    };
    let ((calm, calm_ticks), (roused, roused_ticks)) = (seconds(0.0), seconds(2.0));
    assert!(calm[0] == 15 && calm[1] > 110 && calm[2] > 1_700, "{calm:?}");
    assert!(roused[0] <= 8 && roused[1] <= 60 && roused[2] <= 800, "{roused:?}");
    assert!(roused_ticks > 2 * calm_ticks);
}

#[test]
fn a_world_that_changes_for_good_kills_by_senescence_and_the_heir_adapts() {
    let mut settings = settings();
    settings.life.max_ticks = None;
    let mut host = Host::new(settings);
    host.run(Span::days(10));
    host.noise = 3.0;
    let events = host.run(Span::days(2));
    assert_eq!(pick!(events, _, Event::Died(dead) => dead.cause), [Cause::Epistemic]);
    assert!(pick!(events, _, Event::PhaseChanged(phase) => *phase).contains(&Phase::Conservation));
    let heir = *pick!(events, _, Event::Cortical(state) => state).last().unwrap();
    assert!(
        heir.generation == 1 && heir.phase == Phase::Thriving && heir.coverage.unwrap() > 0.85,
        "{heir:?}"
    );
}

#[test]
fn death_passes_through_four_phases_and_settles_before_the_testament() {
    let mut settings = settings();
    (settings.life.max_ticks, settings.life.on_death) = (Some(20), OnDeath::Close);
    let mut host = Host::new(settings);
    let events = host.run(Span::from_seconds(7_200));
    let story = events.iter().filter_map(|(_, event)| match event {
        Event::Dying(stage) => Some(format!("{stage:?}")),
        Event::Settled { by: Source::Death, receipt, .. } => Some(format!("heater at {receipt}")),
        Event::Died(_) => Some("Died".into()),
        _ => None,
    });
    assert_eq!(
        story.collect::<Vec<_>>(),
        ["Acceptance", "Settlement", "heater at 0", "Reflection", "Legacy", "Died"]
    );
    assert_eq!(pick!(events, _, Event::Dying(stage) => *stage)[0], DeathStage::Acceptance);

    // Nothing is decided until the owner starts a successor.
    assert!(pick!(host.run(Span::HOUR), _, Event::Cycle(_) => ()).is_empty());
    host.send(Input::Begin);
    assert_eq!(pick!(host.run(Span::from_seconds(600)), _, Event::Cycle(record) => record.generation)[0], 1);
}

#[test]
fn with_no_credit_left_there_is_no_heir() {
    let mut settings = settings();
    settings.life.hosting = kilowatt_hours(0.5);
    let events = Host::new(settings).run(Span::DAY);
    assert_eq!(
        pick!(events, time, Event::Died(dead) => (dead.cause, (time - START).seconds() / 600)),
        [(Cause::Economic, 12)]
    );
    assert_eq!(pick!(events, _, Event::Born { generation } => *generation), [0]);
}

#[test]
fn one_action_is_in_flight_at_a_time_and_a_repeated_answer_is_dropped() {
    let mut host = Host::new(settings());
    (0..40).for_each(|_| host.look());
    let [Effect::Act { id, .. }] = host.out.effects[..] else { panic!("{:?}", host.out.effects) };
    let busy = pick!(host.out.events, _, Event::Cycle(record) => matches!(record.verdict, Verdict::Busy(_)));
    assert!(busy.len() > 2 && busy[1..].iter().all(|&busy| busy));

    host.out.effects.clear();
    host.send(Input::Outcome { id, result: Err(Untrusted::new("the fuse blew")) });
    host.send(Input::Outcome { id, result: Ok(1.0) });
    assert_eq!(pick!(host.out.events, _, Event::Failed { .. } => ()).len(), 1);
    assert!(pick!(host.out.events, _, Event::Settled { .. } => ()).is_empty());

    let events = host.run(Span::from_seconds(600));
    let verified = pick!(events, _, Event::Cycle(record) => record.verified).into_iter().flatten();
    assert_eq!(verified.map(|check| (check.id > id, check.shortfall)).collect::<Vec<_>>(), [(true, 0.0)]);
}
