//! A position through everything that can befall it, on the real host and contracts. `SEEDS=5..6` picks seeds.
//!
//! The Golem buys once, for an owner who has WETH of their own. Each seed then has its own mix of crashes in the price
//! and in the process, and of the mishaps in [`story`]. Two things must hold, and both are judged from the chain:
//!
//! - An exit that the pool has crossed is filled within [`invariants::PATIENCE`] of running time, or by then the owner has
//!   been told why not and what to type.
//! - The Golem never moves a token that is not its own.

mod invariants;
mod story;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use golem_core::Span;
use golem_evm::Signer;
use golem_facts::Fact;
use golem_runtime::{
    Audit, Chain, Custody, Ending, Error, Extension, ExtensionError, Host, News, Plan, Status,
};

use super::node::{Crash, Node};
use super::{Trial, chosen_seeds, tally_of};
use story::{Mishap, Story};

/// What the owner's screens showed from each time on.
type Alerts = Arc<Mutex<Vec<(u64, Vec<String>)>>>;

struct AlertLog(Arc<Node>, Alerts);

impl Extension for AlertLog {
    fn name(&self) -> &str {
        "alerts"
    }

    fn wants_status(&self) -> bool {
        true
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        let now = self.0.0.lock().unwrap().time.as_secs();
        match news {
            News::Status(status) => self.1.lock().unwrap().push((now, status.alerts.clone())),
            // One seed by itself is being looked into.
            _ if chosen_seeds().is_none_or(|seeds| seeds.count() > 1) => {}
            News::Notice(text) | News::Alert(text) => println!("{now}: {text}"),
            News::Fact { fact: Fact::Order(update), .. } => println!("{now}: {:?}", update.event),
            _ => {}
        }
        Ok(())
    }
}

struct Run {
    trial: Trial,
    story: Story,
    /// When the purchase had been booked, and the story began.
    start: u64,
    alerts: Alerts,
    /// When each stretch with no process began and ended.
    downtime: Vec<(u64, u64)>,
    ending: Option<Ending>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let story = Story::new(seed);
        let trial = Trial::new(seed, story.is_float);
        story.set_the_stage(&trial);
        Self { trial, story, start: 0, alerts: Alerts::default(), downtime: Vec::new(), ending: None }
    }

    fn folder(&self) -> PathBuf {
        self.trial.path().join("golem")
    }

    fn now(&self) -> u64 {
        self.trial.world().time.as_secs()
    }

    /// Runs for so many ticks or until it is stopped, and restarts it after every crash.
    fn host(&mut self, ticks: Option<u64>, stop: &Arc<AtomicBool>) {
        loop {
            let mut chain = Chain::new(self.trial.rpc(), self.trial.account.venue().clone());
            let grant = self.trial.path().join("grant.json");
            chain.custody = Some(Custody::new(Signer::Local(self.trial.key.clone()), grant));
            chain.tick = if self.story.is_hourly { Span::HOUR } else { Span::from_seconds(30) };
            let mut plan = Plan::on_chain(&self.folder(), crate::strategy(&self.story.rules()), chain);
            (plan.ticks, plan.rules_only, plan.stop) = (ticks, Some(true), stop.clone());
            let log = Box::new(AlertLog(self.trial.node.clone(), self.alerts.clone()));
            match catch_unwind(AssertUnwindSafe(|| Host::start(plan, vec![log]).and_then(Host::run))) {
                // A birth needs the chain's answers, and a service manager starts it again.
                Ok(Err(Error::Chain(_))) => self.stay_down(),
                // A dry key gets no newborn. If that leaves a position unguarded, the first invariant fails.
                Ok(Err(Error::Input(words))) if words.contains("send ether") => {
                    return self.wait_out_the_story();
                }
                Ok(outcome) => return self.ending = Some(outcome.unwrap().ending),
                Err(crash) if crash.is::<Crash>() => self.stay_down(),
                Err(panic) => resume_unwind(panic),
            }
        }
    }

    fn stay_down(&mut self) {
        let (from, mut world) = (self.now(), self.trial.world());
        let downtime = world.rng.uniform().powi(4) * 40.0;
        world.pass(Duration::from_secs_f64(downtime));
        self.downtime.push((from, world.time.as_secs()));
    }

    fn wait_out_the_story(&self) {
        self.trial.world().pass(Duration::from_secs(self.story.length()));
    }

    /// Runs until this many seconds into the story.
    fn host_until(&mut self, seconds: u64) {
        let stop = Arc::new(AtomicBool::new(false));
        let (end, flag) = (self.start + seconds, stop.clone());
        self.trial
            .world()
            .ledger
            .before_block
            .push(Box::new(move |_, time| flag.store(time >= end, Relaxed)));
        self.host(None, &stop);
    }

    fn live(&mut self) {
        let (never, backup) = (Arc::default(), self.trial.path().join("backup"));
        self.host(Some(0), &never);
        copy_folder(&self.folder(), &backup);
        self.host(Some(1), &never);
        assert_eq!(crate::trades(&self.folder()).len(), 1);

        self.start = self.now();
        self.story.begin(&self.trial, self.start);
        for (mishap, replacement) in [(Mishap::Restore, Some(&backup)), (Mishap::NewFolder, None)] {
            let Some(seconds) = self.story.time_of(mishap) else { continue };
            self.host_until(seconds);
            std::fs::remove_dir_all(self.folder()).unwrap();
            replacement.inspect(|backup| copy_folder(backup, &self.folder()));
            self.stay_down();
        }
        let downtime: u64 = self.downtime.iter().map(|(from, to)| to - from).sum();
        self.host_until(self.story.length() + downtime);
    }
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

#[test]
fn a_position_stays_guarded_through_a_thousand_stories() {
    let tally = tally_of(chosen_seeds().unwrap_or(0..1_000), |seed| {
        let mut run = Run::new(seed);
        run.live();
        let mut seen = invariants::check(&run);
        if Status::exists(&run.folder()) {
            Audit::run(&run.folder()).unwrap();
        }
        seen.extend(run.story.mishaps().map(Mishap::name));
        seen.extend((!run.downtime.is_empty()).then_some("process crashes"));
        BTreeMap::from_iter(seen.into_iter().map(|name| (name, 1)))
    });
    println!("{tally:#?}");
    let is_thorough = tally.len() == Mishap::ALL.len() + 4 && tally.values().all(|&times| times >= 40);
    assert!(chosen_seeds().is_some() || is_thorough, "{tally:?}");
}
