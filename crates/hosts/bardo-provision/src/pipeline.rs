//! The order of the steps, as types, and the rules for trying again.

use std::marker::PhantomData;

use bardo_compute_api::ProvisionStep;

use crate::session::{ProvisionEvent, Session, StepOutcome};

/// The wait after a first failure. It doubles with each.
const BACKOFF_MS: i64 = 1_000;

/// One try at a step.
#[derive(Clone, Copy, Debug)]
pub struct StepAttempt {
    /// Which step.
    pub step: ProvisionStep,
    /// How many tries have failed before it.
    pub failures: u32,
    /// How long this one has been going, in milliseconds.
    pub waited_ms: i64,
}

/// Why a step is not over.
#[derive(Debug)]
pub enum StepError<E> {
    /// It waits for someone else.
    Waiting,
    /// It failed, and another try may work.
    Passing(String),
    /// It failed, and no other try can work.
    Fatal(String),
    /// The provisioner itself has failed, which says nothing of the step.
    Provisioner(E),
}

impl<E> From<E> for StepError<E> {
    fn from(error: E) -> Self {
        Self::Provisioner(error)
    }
}

/// Why a pipeline has stopped short.
#[derive(Debug, PartialEq, Eq)]
pub enum Halt<E> {
    /// Resume it when there is news.
    Waiting,
    /// Resume it at this time, in Unix milliseconds.
    Until(i64),
    /// It has failed for good, for this reason.
    Failed(String),
    /// The provisioner has failed. Resume it from what was stored.
    Provisioner(E),
}

/// Where a Golem is provisioned.
pub trait Provisioner {
    /// A failure of the provisioner itself.
    type Error;

    /// The time in Unix milliseconds.
    fn now(&self) -> i64;

    /// Does a step, or as much of it as can be done now. After a crash it is asked for the same step again.
    fn perform(&mut self, attempt: StepAttempt) -> Result<StepOutcome, StepError<Self::Error>>;

    /// Stores the session together with what has just happened in it.
    fn record(&mut self, session: &Session, event: ProvisionEvent) -> Result<(), Self::Error>;
}

/// A session that has come as far as `Stage`. Each step takes the stage before it, so none can be left out:
///
/// ```compile_fail,E0599
/// use bardo_provision::{Pipeline, Provisioner, stage};
///
/// fn unfunded(pipeline: Pipeline<'_, impl Provisioner, stage::Keyed>) {
///     let _ = pipeline.deploy_golem();
/// }
/// ```
pub struct Pipeline<'a, S, Stage> {
    provisioner: &'a mut S,
    session: Session,
    stage: PhantomData<Stage>,
}

macro_rules! stages {
    ($($from:ident => $method:ident($step:ident) => $to:ident;)*) => {
        /// How far a pipeline has come.
        pub mod stage {
            /// No step has been taken.
            pub enum New {}
            $(#[doc = concat!("[`bardo_compute_api::ProvisionStep::", stringify!($step), "`] is over.")] pub enum $to {})*
        }

        $(impl<'a, S: Provisioner> Pipeline<'a, S, stage::$from> {
            #[doc = concat!("Takes [`ProvisionStep::", stringify!($step), "`], unless its result is stored.")]
            pub fn $method(self) -> Result<Pipeline<'a, S, stage::$to>, Halt<S::Error>> {
                self.take(ProvisionStep::$step)
            }
        })*
    };
}

stages! {
    New => validate_manifest(ValidateManifest) => Valid;
    Valid => provision_vm(ProvisionVm) => Housed;
    Housed => create_wallet(CreateWallet) => Keyed;
    Keyed => approve_permit2(ApprovePermit2) => Approved;
    Approved => fund_wallet(FundWallet) => Funded;
    Funded => deploy_golem(DeployGolem) => Deployed;
    Deployed => start_heartbeat(StartHeartbeat) => Alive;
    Alive => register_identity(RegisterIdentity) => Complete;
}

impl<'a, S: Provisioner> Pipeline<'a, S, stage::New> {
    /// Takes up a new or a stored session.
    pub fn resume(provisioner: &'a mut S, session: Session) -> Self {
        Self { provisioner, session, stage: PhantomData }
    }

    /// Goes as far as it can.
    pub fn run(self) -> Result<Session, Halt<S::Error>> {
        let keyed = self.validate_manifest()?.provision_vm()?.create_wallet()?;
        let alive = keyed.approve_permit2()?.fund_wallet()?.deploy_golem()?.start_heartbeat()?;
        Ok(alive.register_identity()?.session)
    }
}

impl<'a, S: Provisioner, Stage> Pipeline<'a, S, Stage> {
    fn take<Next>(mut self, step: ProvisionStep) -> Result<Pipeline<'a, S, Next>, Halt<S::Error>> {
        if !self.session.results.contains_key(&step) {
            self.attempt(step)?;
        }
        Ok(Pipeline { provisioner: self.provisioner, session: self.session, stage: PhantomData })
    }

    fn attempt(&mut self, step: ProvisionStep) -> Result<(), Halt<S::Error>> {
        let (now, Self { provisioner, session, .. }) = (self.provisioner.now(), self);
        let since = session.since.unwrap_or(now);
        if session.since.replace(since).is_none() {
            provisioner.record(session, ProvisionEvent::Started).map_err(Halt::Provisioner)?;
        }
        if now < since && session.failures > 0 {
            return Err(Halt::Until(since));
        }
        let (error, retryable) = match provisioner.perform(StepAttempt {
            step,
            failures: session.failures,
            waited_ms: now - since,
        }) {
            Ok(outcome) => {
                session.results.insert(step, outcome.clone());
                (session.failures, session.since) = (0, Some(provisioner.now()));
                let event =
                    ProvisionEvent::StepCompleted { step, outcome, duration_ms: provisioner.now() - since };
                return provisioner.record(session, event).map_err(Halt::Provisioner);
            }
            Err(StepError::Waiting) => return Err(Halt::Waiting),
            Err(StepError::Provisioner(error)) => return Err(Halt::Provisioner(error)),
            Err(StepError::Passing(error)) => (error, session.failures < step.retries()),
            Err(StepError::Fatal(error)) => (error, false),
        };
        let next = provisioner.now() + (BACKOFF_MS << session.failures.min(10));
        (session.failures, session.since) = (session.failures + 1, Some(next));
        provisioner
            .record(session, ProvisionEvent::StepFailed { step, error: error.clone(), retryable })
            .map_err(Halt::Provisioner)?;
        Err(if retryable { Halt::Until(next) } else { Halt::Failed(error) })
    }
}
