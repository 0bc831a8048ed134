//! The clocks, the phases and inheritance.

use golem_core::{Amount, Span, Timestamp, Token};
use golem_mortality::{Cause, Liberty, Life, LifeSettings, Phase};

const BIRTH: Timestamp = Timestamp::from_unix(1_700_000_000);

fn usdc(text: &str) -> Amount {
    Amount::parse(text, Token::new("USDC", 6).unwrap()).unwrap()
}

/// Lives a step at a time for up to a year, and returns the life with the phases that it passed through.
fn live(settings: &LifeSettings, seed: u64, step: i64) -> (Life, Span, Vec<Phase>) {
    let (mut life, mut now, mut phases) = (Life::new(settings, seed, 0, BIRTH), BIRTH, Vec::new());
    while life.cause_of_death().is_none() && now - BIRTH < Span::YEAR {
        now = now + Span::from_seconds(step);
        life.tick();
        life.live_until(now);
        phases.push(life.phase());
    }
    phases.dedup();
    (life, now - BIRTH, phases)
}

#[test]
fn by_default_a_life_is_weeks_to_months_and_age_never_stops_a_rule() {
    let lives: Vec<_> = (0..400).map(|seed| live(&LifeSettings::new(usdc("100")), seed, 86_400)).collect();
    assert!(lives.iter().all(|(life, _, phases)| life.cause_of_death() == Some(Cause::Stochastic)
        && phases.iter().all(|&phase| phase <= Phase::Stable)));
    let mut days: Vec<i64> = lives.iter().map(|(_, age, _)| age.seconds() / 86_400).collect();
    days.sort();
    assert!(days[0] >= 10 && (85..=95).contains(&days[200]) && days[399] <= 180, "{days:?}");
}

#[test]
fn a_lifespan_does_not_depend_on_how_often_it_ticks() {
    let settings = LifeSettings::new(usdc("100"));
    let [hourly, daily] = [3_600, 86_400].map(|step| live(&settings, 5, step).1);
    assert!(daily >= hourly && daily.seconds() - hourly.seconds() < 86_400);
}

#[test]
fn running_out_of_credit_passes_through_every_phase() {
    let mut settings = LifeSettings::new(usdc("5"));
    settings.hosting = usdc("0.05");
    let (life, age, phases) = live(&settings, 0, 60);
    assert_eq!(
        (life.cause_of_death(), age, life.spent()),
        (Some(Cause::Economic), Span::from_seconds(360_000), usdc("5"))
    );
    assert_eq!(
        phases,
        [Phase::Thriving, Phase::Stable, Phase::Conservation, Phase::Declining, Phase::Terminal]
    );
}

#[test]
fn the_hayflick_limit_is_exact_and_the_immortal_still_pay() {
    let mut settings = LifeSettings::new(usdc("1000"));
    (settings.max_ticks, settings.hosting) = (Some(50), usdc("0.2"));
    let (life, ..) = live(&settings, 0, 3_600);
    assert_eq!((life.cause_of_death(), life.ticks()), (Some(Cause::Hayflick), 50));
    settings.immortal = true;
    let (life, _, phases) = live(&settings, 0, 3_600);
    assert_eq!((life.cause_of_death(), life.spent(), phases), (None, usdc("1752"), vec![Phase::Thriving]));
}

#[test]
fn vitality_is_the_product_of_the_clocks() {
    let mut settings = LifeSettings::new(usdc("72.6"));
    settings.hosting = usdc("0.05");
    let mut life = Life::new(&settings, 0, 0, BIRTH);
    (0..40).for_each(|_| life.grade(false, 1.0, None));
    life.live_until(BIRTH + Span::days(60));
    let clocks = life.vitality();
    assert!(
        [clocks.economic, clocks.epistemic, clocks.stochastic]
            .iter()
            .all(|clock| (0.1..0.99).contains(clock)),
        "{clocks:?}"
    );
    assert_eq!(clocks.level(), clocks.economic * clocks.epistemic * clocks.stochastic);
}

#[test]
fn losing_ground_to_the_baseline_kills_but_having_always_trailed_it_does_not() {
    let fate = |early_score: f64| {
        let mut life = Life::new(&LifeSettings::new(usdc("1")), 0, 0, BIRTH);
        for (count, score) in [(3_000, early_score), (500, 20.0)] {
            (0..count).for_each(|_| life.grade(true, score, Some(1.0)));
        }
        life.live_until(BIRTH);
        life.cause_of_death()
    };
    assert_eq!((fate(0.9), fate(20.0)), (Some(Cause::Epistemic), None));
}

#[test]
fn each_phase_forbids_more_than_the_last() {
    let liberties = [
        Liberty::OpenGate,
        Liberty::Venture,
        Liberty::OpenPosition,
        Liberty::AddToPosition,
        Liberty::Explore,
    ];
    let phases = [Phase::Thriving, Phase::Stable, Phase::Conservation, Phase::Declining, Phase::Terminal];
    assert_eq!(
        phases.map(|phase| liberties.iter().filter(|&&liberty| phase.allows(liberty)).count()),
        [5, 4, 2, 1, 0]
    );
}
