//! Two instances on one database, with buyers and machines, a round at a time.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex};

use bardo_cloud::SnapshotStore;
use bardo_compute_api::{ExtensionRequest, HostedStatus};
use bardo_sql::Db;
use bardo_x402::Payment;
use golem_core::{Rng, Span};
use golem_evm::{AddressBook, B256, LocalKey, Rpc};
use golem_machine::{MachineReport, MachineStage};
use golem_venues::Venue;
use serde_json::json;

use super::world::{FaultRates, Killed, SimulatedWorld, WorldState};
use crate::core::{Core, MIGRATIONS};
use crate::ledger::LedgerAccount;
use crate::treasury::{Treasurer, open_books};
use crate::{ComputeSettings, Error};

/// In seconds.
pub(super) const HOUR: u64 = 30;
pub(super) const ROUND: i64 = 3;
pub(super) const PRICE: u64 = 50_000;
const STRATEGY: &str =
    "```toml\nmarket = 'ETH/USDC'\ncapital = 100\nrule = [{ name = 'hold', do = 'target 100%' }]\n```";

pub(super) fn key(number: u8) -> LocalKey {
    LocalKey::parse(&B256::repeat_byte(number).to_string().into()).unwrap()
}

struct Instance {
    core: Core,
    treasurer: Treasurer,
    /// The rounds until it runs again, and whether it then still thinks that it leads.
    away: (u32, bool),
}

/// What a machine really did for a Golem.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Served {
    pub(super) lease: u64,
    pub(super) seconds_run: u64,
    pub(super) was_down: bool,
}

pub(super) struct SimulatedRun {
    pub(super) world: Arc<SimulatedWorld>,
    instances: Vec<Instance>,
    /// Payments that have no answer yet, each with the Golem that it extends.
    unanswered: Vec<(Option<String>, u64, Payment)>,
    pub(super) golems: Vec<String>,
    pub(super) served: BTreeMap<String, Served>,
    rounds: u64,
    payments: u8,
}

fn instance(world: &Arc<SimulatedWorld>, db: &Arc<Db>, name: String) -> Instance {
    let mut settings = ComputeSettings::default();
    for (key, value) in [("dev.hour", &*format!("{HOUR}s")), ("pool.size", "1"), ("regions", "east west")] {
        settings.set(key, value, Path::new("")).unwrap();
    }
    let core = Core {
        settings,
        db: db.clone(),
        rpc: Rpc::new(Vec::new(), None, world.clone()),
        venue: Venue::new(AddressBook::of(84_532).unwrap(), Venue::USUAL_FEE),
        chain: world.clone(),
        provider: world.clone(),
        snapshots: SnapshotStore::folder(Path::new("")),
        history: Default::default(),
        treasury: key(99),
        secret: "secret".to_owned().into(),
        privy: None,
        instance: name,
        deployment: "sim".into(),
        led_since: 0.into(),
        is_unfunded: false.into(),
        committed: Default::default(),
        statuses: Default::default(),
        ssh_authority: String::new(),
        tracer: Default::default(),
        log: Arc::new(|_| ()),
    };
    Instance { core, treasurer: Treasurer::default(), away: (0, false) }
}

impl SimulatedRun {
    pub(super) fn new(seed: u64) -> Self {
        let state = WorldState {
            now: 1_800_000_000_000,
            rng: Rng::new(seed, 0),
            faults: FaultRates::default(),
            treasury: key(99).address(),
            blocks: vec![(B256::ZERO, 1_800_000_000, Vec::new())],
            mempool: Vec::new(),
            broke: Vec::new(),
            machines: BTreeMap::new(),
            is_armed: false,
            points: 0,
            kill_at: None,
            tally: BTreeMap::new(),
        };
        let (world, db) = (
            Arc::new(SimulatedWorld(Mutex::new(state))),
            Arc::new(Db::open(&":memory:".to_owned().into(), &MIGRATIONS).unwrap()),
        );
        let instances = vec![instance(&world, &db, "0#".into()), instance(&world, &db, "1#".into())];
        open_books(&instances[0].core).unwrap();
        Self {
            world,
            instances,
            unanswered: Vec::new(),
            golems: Vec::new(),
            served: BTreeMap::new(),
            rounds: 0,
            payments: 0,
        }
    }

    pub(super) fn core(&self) -> &Core {
        &self.instances[0].core
    }

    /// Has an instance do something, unless it is away. If it is killed, a new one takes its place in a while.
    fn on<T>(
        &mut self,
        at: usize,
        work: impl FnOnce(&Core, &mut Treasurer) -> Result<T, Error>,
    ) -> Option<Result<T, Error>> {
        let Instance { core, treasurer, away: (0, _) } = &mut self.instances[at] else { return None };
        self.world.state().is_armed = true;
        let done = catch_unwind(AssertUnwindSafe(|| work(core, treasurer)));
        self.world.state().is_armed = false;
        done.map_err(|panic| {
            if !panic.is::<Killed>() {
                resume_unwind(panic);
            }
            self.instances[at] =
                instance(&self.world, &self.instances[at].core.db, format!("{at}#{}", self.rounds));
            self.instances[at].away.0 = 1 + (self.world.state().rng.uniform().powi(3) * 25.0) as u32;
        })
        .ok()
    }

    /// A request, which goes to whichever instance is there.
    fn request<T>(&mut self, work: impl FnOnce(&Core) -> Result<T, Error>) -> Option<Result<T, Error>> {
        let first = usize::from(self.world.state().rng.uniform() < 0.5);
        self.on(if self.instances[first].away.0 == 0 { first } else { 1 - first }, |core, _| work(core))
    }

    /// Each payment has a payer of its own. Returns it, for a buyer who does something odd with it.
    pub(super) fn pay(&mut self, golem: Option<String>, hours: u64) -> Payment {
        self.payments += 1;
        let (now, nonce) = (self.world.state().time(), B256::repeat_byte(self.payments));
        let signed = self.core().usdc().sign(
            &key(self.payments),
            (self.core().address(), hours * PRICE),
            nonce,
            (now, now + Span::from_seconds(90)),
        );
        let payment: Payment = serde_json::from_value(
            json!({ "x402Version": 1, "scheme": "exact", "network": "base-sepolia", "payload": signed }),
        )
        .unwrap();
        self.unanswered.push((golem, hours, payment.clone()));
        payment
    }

    pub(super) fn destroy(&mut self, name: &str) {
        self.request(|core| {
            core.write(|txn| {
                txn.change(name, |txn, golem| {
                    txn.end(golem, HostedStatus::Destroyed, "its owner destroyed it")
                })
            })
        });
    }

    fn buyers(&mut self) {
        for (golem, hours, payment) in std::mem::take(&mut self.unanswered) {
            let sold = self.request(|core| {
                let offer = match &golem {
                    Some(name) => core.offer_time(name, &ExtensionRequest { hours })?,
                    None => core.offer_golem(
                        serde_json::from_value(json!({ "strategy": STRATEGY, "hours": hours })).unwrap(),
                    )?,
                };
                core.sell(&offer, &payment)
            });
            let name = sold.as_ref().and_then(|sale| sale.as_ref().ok()?.golem.clone());
            self.golems.extend(name.filter(|name| !self.golems.contains(name)));
            if matches!(sold, None | Some(Err(Error::Failed(_))))
                || self.world.state().chance("repeated payments", 0.3)
            {
                self.unanswered.push((golem, hours, payment));
            }
        }
    }

    fn leaders(&mut self) {
        for at in 0..2 {
            let (away, mut state) = (&mut self.instances[at].away, self.world.state());
            let freeze = state.faults.freeze;
            if away.0 == 0 && state.chance("frozen instances", freeze) {
                *away = (7, true);
            }
            drop(state);
            away.0 = away.0.saturating_sub(1);
            if away.0 == 0 && !std::mem::take(&mut away.1) {
                self.on(at, |core, _| core.renew_leadership());
            }
            let (sweeps, world) = (self.rounds.is_multiple_of(5), self.world.clone());
            self.on(at, |core, treasurer| {
                if !core.is_leader() {
                    return Ok(());
                }
                if matches!(treasurer.pass(core), Ok(Some(_))) {
                    let (booked, block) = core.read(|txn| {
                        Ok((txn.balance(LedgerAccount::Treasury)?, txn.meta::<u64>("cursor")?.unwrap()))
                    })?;
                    assert_eq!(
                        booked as u64,
                        world.state().balance(block),
                        "the ledger is not the treasury's balance"
                    );
                }
                core.due()?.iter().for_each(|name| _ = core.tend(name));
                let _ = (core.notice_silence(), sweeps.then(|| (core.keep_pool(), core.reconcile())));
                Ok(())
            });
        }
    }

    /// What `golem --machine` does, with its own lease.
    fn machine(&mut self, id: &str) {
        let assignment = self.request(|core| core.assignment(id)).and_then(Result::ok).flatten();
        let world = self.world.clone();
        let mut state = world.state();
        let (now, mut report) = (state.time(), MachineReport::default());
        let machine = state.machines.get_mut(id).unwrap();
        if let Some(assignment) = assignment {
            assert!(
                machine
                    .golem
                    .replace(assignment.name.clone())
                    .is_none_or(|earlier| earlier == assignment.name)
            );
            machine.lease.offer(assignment.seconds);
            machine.is_deployed |= assignment.strategy.is_some();
            assignment.ending.then(|| machine.lease.close());
        }
        if machine.is_deployed {
            machine.lease.begin(now);
        }
        machine.lease.close_within(Span::from_seconds(2), now);
        if let Some(name) = machine.golem.clone().filter(|_| machine.lease.ends().is_some()) {
            let served = self.served.entry(name).or_default();
            (served.lease, report.stage, report.ticks) = (machine.lease.seconds(), MachineStage::Running, 1);
            served.seconds_run += if machine.lease.is_closed() { 0 } else { ROUND as u64 };
        }
        if machine.lease.is_closed() {
            (report.stage, machine.is_running) = (MachineStage::Finished, false);
        }
        let (report, unanswered) = (report.with(&machine.lease, now), state.faults.unanswered);
        let is_lost = state.chance("lost calls", unanswered);
        drop(state);
        if !is_lost {
            self.request(|core| core.hear(id, &report));
        }
    }

    pub(super) fn round(&mut self) {
        self.rounds += 1;
        let mut state = self.world.state();
        state.now += 1_000 * ROUND;
        state.mine();
        let (faults, mut running) = (state.faults, Vec::new());
        for id in Vec::from_iter(state.machines.keys().cloned()) {
            let (stops, is_lost) = (
                state.chance("stopped machines", faults.stopped_machine),
                state.chance("lost machines", faults.lost_machine),
            );
            let machine = state.machines.get_mut(&id).unwrap();
            machine.is_running &= !stops;
            if let Some(served) = machine.golem.as_ref().and_then(|name| self.served.get_mut(name)) {
                served.was_down |= stops || is_lost;
            }
            running.extend((machine.is_running && !machine.is_dud && !is_lost).then(|| id.clone()));
            is_lost.then(|| state.machines.remove(&id));
        }
        drop(state);
        self.buyers();
        running.iter().for_each(|id| self.machine(id));
        self.leaders();
    }

    /// Runs in fair weather until nothing is left to do.
    pub(super) fn calm_down(&mut self) {
        self.world.state().faults = FaultRates::default();
        let busy = "SELECT (SELECT COUNT(*) FROM golems WHERE live = 1) + (SELECT COUNT(*) FROM machines WHERE golem IS NOT NULL)";
        for _ in 0..400 {
            self.round();
            let is_quiet = self.unanswered.is_empty()
                && self.world.state().mempool.is_empty()
                && self.instances.iter().all(|instance| instance.away.0 == 0);
            let is_read = |core: &Core| {
                core.read(|txn| txn.meta::<usize>("cursor")).unwrap()
                    == Some(self.world.state().blocks.len() - 1)
            };
            let is_done = |core: &Core| {
                is_read(core)
                    && !Treasurer::has_work(core).unwrap()
                    && core.read(|txn| Ok(txn.sql.count(busy, &[])?)).unwrap() == 0
            };
            if is_quiet && self.rounds.is_multiple_of(5) && is_done(self.core()) {
                return;
            }
        }
        panic!("it never came to rest");
    }
}
