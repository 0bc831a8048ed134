//! Each limit holds, and none blocks an exit.

use golem_core::{Amount, Span, Timestamp, Token};
use golem_safety::{Assess, Assessment, Limit, Limits, LoopGuard, Policy, Risk, Standing};

struct Order(Risk, f64);

fn usdc(whole: f64) -> Amount {
    Amount::nearest(whole, Token::new("USDC", 6).unwrap())
}

impl Assess for Order {
    fn assess(&self) -> Assessment {
        Assessment { risk: self.0, size: usdc(100.0), exposure_after: self.1 }
    }
}

fn hour(hour: i64) -> Timestamp {
    Timestamp::from_unix(hour * 3_600)
}

fn policy(set: impl FnOnce(&mut Limits)) -> Policy {
    let mut limits = Limits::default();
    set(&mut limits);
    Policy::new(limits)
}

fn watch(policy: &mut Policy, at: i64, equity: f64, exposure: f64) -> Option<(Limit, f64)> {
    policy.watch(hour(at), Standing { equity, exposure }).map(|breach| (breach.limit, breach.reduce_to))
}

fn refusal(policy: &mut Policy, at: i64, exposure_after: f64) -> Option<Limit> {
    policy.authorize(Order(Risk::Adds, exposure_after), hour(at)).err()
}

#[test]
fn the_position_is_capped_and_trimmed_once_it_drifts() {
    let mut policy = policy(|limits| limits.max_position = Some(0.5));
    assert_eq!(
        [0.5, 0.501, f64::NAN].map(|after| refusal(&mut policy, 0, after).is_some()),
        [false, true, true]
    );
    assert_eq!(watch(&mut policy, 1, 100.0, 0.509), None);
    assert_eq!(watch(&mut policy, 2, 100.0, 0.52), Some((Limit::MaxPosition, 0.5)));
}

#[test]
fn a_drawdown_stops_trading_for_good_even_if_equity_recovers() {
    let mut policy = policy(|limits| limits.max_drawdown = Some(0.2));
    assert_eq!(
        [(0, 100.0), (1, 200.0), (2, 161.0)].map(|(at, equity)| watch(&mut policy, at, equity, 1.0)),
        [None; 3]
    );
    assert_eq!(watch(&mut policy, 3, 160.0, 1.0), Some((Limit::MaxDrawdown, 0.0)));
    assert_eq!(watch(&mut policy, 4, 300.0, 1.0), Some((Limit::MaxDrawdown, 0.0)));
    assert_eq!(watch(&mut policy, 90_000, 300.0, 0.0), None);
    assert_eq!(refusal(&mut policy, 90_000, 0.1), Some(Limit::MaxDrawdown));
}

#[test]
fn after_resuming_the_drawdown_is_measured_afresh() {
    let mut policy =
        policy(|limits| (limits.max_drawdown, limits.resume_after) = (Some(0.2), Some(Span::DAY)));
    let refusals =
        [(0, 100.0), (1, 70.0), (24, 70.0), (25, 70.0), (26, 57.0), (27, 56.0)].map(|(at, equity)| {
            watch(&mut policy, at, equity, 0.0);
            refusal(&mut policy, at, 1.0).is_some()
        });
    assert_eq!(refusals, [false, true, true, false, false, true]);
}

#[test]
fn a_daily_loss_counts_from_midnight_and_stops_trading_for_a_day() {
    let mut policy = policy(|limits| limits.max_daily_loss = Some(0.1));
    let halted =
        [(1, 100.0), (24, 91.0), (25, 85.0), (48, 81.0), (71, 81.0), (72, 81.0)].map(|(at, equity)| {
            watch(&mut policy, at, equity, 0.0);
            policy.halted_by().is_some()
        });
    assert_eq!(halted, [false, false, false, true, true, false]);
}

#[test]
fn orders_are_counted_over_any_24_hours() {
    let mut policy = policy(|limits| limits.max_orders_per_day = Some(2));
    assert_eq!(
        [0, 23, 23, 24, 25, 47].map(|at| refusal(&mut policy, at, 0.1).is_some()),
        [false, false, true, false, true, false]
    );
}

#[test]
fn no_limit_blocks_an_exit() {
    let mut policy = policy(|limits| {
        (limits.max_position, limits.max_drawdown) = (Some(0.0), Some(0.01));
        (limits.max_order, limits.max_orders_per_day) = (Some(usdc(1.0)), Some(0));
    });
    watch(&mut policy, 0, 100.0, 1.0);
    watch(&mut policy, 1, 10.0, 1.0);
    assert_eq!(refusal(&mut policy, 1, 0.0), Some(Limit::MaxDrawdown));
    assert!(policy.authorize(Order(Risk::Reduces, 0.9), hour(1)).is_ok());
}

#[test]
fn the_end_of_one_halt_does_not_lift_another() {
    let mut policy = policy(|limits| {
        (limits.max_daily_loss, limits.max_drawdown, limits.resume_after) =
            (Some(0.05), Some(0.1), Some(Span::HOUR));
    });
    let halts = [(1, 100.0), (2, 85.0), (3, 85.0), (25, 85.0), (26, 85.0)].map(|(at, equity)| {
        watch(&mut policy, at, equity, 0.0);
        policy.halted_by()
    });
    assert_eq!(
        halts,
        [None, Some(Limit::MaxDrawdown), Some(Limit::MaxDailyLoss), Some(Limit::MaxDailyLoss), None]
    );
}

#[test]
fn only_a_looser_limit_ends_a_halt() {
    for (new, halted) in [(Some(0.1), true), (Some(0.2), true), (Some(0.5), false), (None, false)] {
        let mut policy = policy(|limits| limits.max_drawdown = Some(0.2));
        watch(&mut policy, 0, 100.0, 1.0);
        watch(&mut policy, 1, 70.0, 1.0);
        let limits = Limits { max_drawdown: new, ..Limits::default() };
        policy.revise(limits, hour(2));
        assert_eq!(refusal(&mut policy, 2, 0.1).is_some(), halted, "{new:?}");
    }
}

#[test]
fn the_loop_guard_waits_from_the_third_failure_doubles_to_a_cap_and_forgives_a_success() {
    let mut guard = LoopGuard::default();
    let mut wait = |succeeded| {
        guard.note(succeeded, hour(0));
        (0..).find(|&second| !guard.holds(Timestamp::from_unix(second), Span::from_seconds(300))).unwrap()
    };
    assert_eq!([false; 7].map(&mut wait), [0, 0, 60, 120, 240, 300, 300]);
    assert_eq!([true, false].map(wait), [0, 0]);
}

#[test]
fn one_low_source_at_midnight_does_not_lower_the_next_days_floor() {
    let mut policy = policy(|limits| limits.max_daily_loss = Some(0.05));
    policy.watch_within(hour(23), [1_000.0; 2], 1.0);
    policy.watch_within(hour(24), [800.0, 1_000.0], 1.0);
    assert_eq!(policy.loss_floor(hour(24)), Some((Limit::MaxDailyLoss, 950.0)));
    assert_eq!(watch(&mut policy, 25, 940.0, 1.0), Some((Limit::MaxDailyLoss, 0.0)));
}

#[test]
fn a_loss_before_the_first_watch_counts_from_the_birth() {
    let mut policy = policy(|limits| limits.max_drawdown = Some(0.05));
    policy.begin(hour(0), 1_000.0);
    assert_eq!(watch(&mut policy, 9, 700.0, 1.0), Some((Limit::MaxDrawdown, 0.0)));
}
