//! The order of the steps, the retry table, and resuming.

use bardo_compute_api::ProvisionStep;
use bardo_provision::{
    Halt, Pipeline, ProvisionEvent, Provisioner, Session, StepAttempt, StepError, StepOutcome,
};
use serde_json::json;

type Tries = Vec<(ProvisionStep, i64)>;

struct Script {
    now: i64,
    stored: Session,
    tried: Tries,
    /// The step that fails, and how many more times it does.
    failing: (ProvisionStep, u32),
}

impl Provisioner for Script {
    type Error = ();

    fn now(&self) -> i64 {
        self.now
    }

    fn perform(&mut self, attempt: StepAttempt) -> Result<StepOutcome, StepError<()>> {
        self.tried.push((attempt.step, self.now));
        if attempt.step == self.failing.0 && self.failing.1 > 0 {
            self.failing.1 -= 1;
            return Err(StepError::Passing("not now".into()));
        }
        Ok(StepOutcome::Done(json!(self.now)))
    }

    fn record(&mut self, session: &Session, _: ProvisionEvent) -> Result<(), ()> {
        self.stored = serde_json::from_value(json!(session)).unwrap();
        Ok(())
    }
}

/// Resumes every 100 ms from what was stored.
fn run(failing: (ProvisionStep, u32)) -> (Result<Session, Halt<()>>, Tries) {
    let mut site =
        Script { now: 0, stored: Session::new(&json!({}), "0xA", None), tried: Vec::new(), failing };
    loop {
        let stored = site.stored.clone();
        match Pipeline::resume(&mut site, stored).run() {
            Err(Halt::Until(_)) => site.now += 100,
            outcome => return (outcome, site.tried),
        }
    }
}

#[test]
fn each_step_is_retried_as_the_table_says_and_none_that_is_over_is_taken_again() {
    let steps =
        Vec::from_iter(std::iter::successors(Some(ProvisionStep::ValidateManifest), |step| step.next()));
    assert_eq!(Vec::from_iter(steps.iter().map(|step| step.retries())), [1, 3, 3, 3, 3, 2, 3, 2]);
    for &step in &steps {
        let (outcome, tried) = run((step, step.retries()));
        let times = Vec::from_iter(tried.iter().filter(|(tried, _)| *tried == step).map(|(_, time)| *time));
        assert_eq!(times, [0, 1_000, 3_000, 7_000][..=step.retries() as usize]);
        assert!(
            tried.is_sorted()
                && tried.len() == ProvisionStep::COUNT + step.retries() as usize
                && outcome.unwrap().step().is_none()
        );

        let (outcome, tried) = run((step, step.retries() + 1));
        assert_eq!((outcome, tried.last().unwrap().0), (Err(Halt::Failed("not now".into())), step));
    }
}

#[test]
fn a_session_is_known_by_its_manifest_owner_and_payment() {
    let id = |manifest, owner, nonce: Option<u8>| {
        Session::new(&manifest, owner, nonce.map(|byte| [byte; 32].into())).id
    };
    let first = id(json!({ "a": 1, "b": 2 }), "0xAB", Some(1));
    assert_eq!(first, id(json!({ "b": 2, "a": 1 }), "0xab", Some(1)));
    let others = [
        id(json!({ "a": 1 }), "0xAB", Some(1)),
        id(json!({ "a": 1, "b": 2 }), "0xAC", Some(1)),
        id(json!({ "a": 1, "b": 2 }), "0xAB", Some(2)),
    ];
    assert!(!others.contains(&first));
}
