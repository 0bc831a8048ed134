//! The real host, store, signer and contracts, through crashes and a faulty chain. `SEEDS=5..6` picks seeds.
//!
//! Each of three rules may order once a year. So at the end the chain must hold exactly one swap for each, and
//! the sale that dissolved the Golem: one more is a repeated order, and one fewer a lost one.

mod chain;
mod guarding;
mod node;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::{SolCall, SolEvent};
use bardo_devnet::Devnet;
use golem_core::{Rng, Span};
use golem_custody::{Account, Bounds, GrantKind};
use golem_evm::{LocalKey, Rpc, Signer, usdc};
use golem_runtime::{Anchoring, Audit, Chain, Custody, Ending, Host, Plan, Status};
use serde_json::{Value, json};

use crate::stage::abi::{Registered, Transfer, allowanceCall, balanceOfCall};
use chain::{Block, L1_FEE, Ledger, Mined, parse};
use node::{Crash, Node, Weather, World};

const RULES: &str = "rule = [
    { name = 'first', do = 'buy 100', every = '365d' },
    { name = 'second', do = 'buy 200', every = '365d' },
    { name = 'trim', when = 'position > 0', do = 'sell 50', every = '365d' },
]";

/// Anvil's state with a grant of each kind in it.
struct Start {
    state: Arc<revm::database::InMemoryDB>,
    time: u64,
    grants: [(LocalKey, Account); 2],
    moves: Vec<(Address, Address, Bytes)>,
    owners_weth: u128,
}

static START: LazyLock<Start> = LazyLock::new(|| {
    let anvil = Devnet::start("2000".parse().unwrap(), |_| ()).unwrap();
    let grants = [(GrantKind::Cage, 7), (GrantKind::Float, 8)].map(|(purse, digit)| {
        let key = LocalKey::parse(&digit.to_string().repeat(64).into()).unwrap();
        let account =
            anvil.grant(key.address(), purse, Bounds::new(usdc(10_000_000_000)), Span::days(3_650)).unwrap();
        (key, account)
    });
    let owners_weth = 5 << 60;
    anvil.give(anvil.owner().address(), golem_evm::ether(owners_weth)).unwrap();
    let moves = ["2030", "2000"].map(|price| {
        anvil.move_to(price.parse().unwrap()).unwrap();
        let tx: Value = anvil
            .rpc()
            .request("eth_getTransactionByHash", json!([anvil.rpc().head().unwrap().transactions[0]]))
            .unwrap();
        (parse(&tx["from"]), parse(&tx["to"]), parse(&tx["input"]))
    });
    let time = anvil.rpc().head().unwrap().time.unix() as u64;
    // From the start of a minute, so that a seed takes the same course on every run.
    Start {
        state: chain::copy(&anvil),
        time: time.next_multiple_of(60),
        grants,
        owners_weth,
        moves: moves.into_iter().rev().collect(),
    }
});

struct Trial {
    node: Arc<Node>,
    folder: tempfile::TempDir,
    key: &'static LocalKey,
    account: &'static Account,
}

impl Trial {
    fn new(seed: u64, float: bool) -> Self {
        let (key, account) = &START.grants[usize::from(float)];
        let world = World {
            ledger: Ledger::new(&START.state, START.time),
            time: Duration::from_secs(START.time),
            weather: Weather::default(),
            is_base_today: seed % 3 == 1,
            rng: Rng::new(seed, 0),
            key: key.address(),
            moves: START.moves.clone(),
            points: 0,
            crash_at: None,
            tally: BTreeMap::new(),
        };
        // In memory where there is such a place: these crashes lose no writes, so waiting on a disk shows nothing.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        account.grant().write(&folder.path().join("grant.json")).unwrap();
        Self { node: Arc::new(Node(Mutex::new(world))), folder, key, account }
    }

    fn world(&self) -> std::sync::MutexGuard<'_, World> {
        self.node.0.lock().unwrap()
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn rpc(&self) -> Rpc {
        Rpc::new(vec![self.node.clone(), self.node.clone()], Some(84_532), self.node.clone())
    }

    /// Runs until it ends in good order, and restarts it after every crash.
    fn run(&self, ticks: u64) -> Ending {
        let last = Status::read(self.path()).map_or(0, |status| status.summary.bars as u64) + ticks;
        loop {
            let mut chain = Chain::new(self.rpc(), self.account.venue().clone());
            chain.custody =
                Some(Custody::new(Signer::Local(self.key.clone()), self.path().join("grant.json")));
            (chain.tick, chain.confirmations, chain.replace_after) =
                (Span::from_seconds(15), 2, Span::from_seconds(8));
            let mut plan = Plan::on_chain(self.path(), crate::strategy(RULES), chain);
            plan.ticks =
                Some(last - Status::read(self.path()).map_or(0, |status| status.summary.bars as u64));
            plan.rules_only = Some(true);
            match catch_unwind(AssertUnwindSafe(|| Host::start(plan, Vec::new()).and_then(Host::run))) {
                Ok(Ok(outcome)) => return outcome.ending,
                Ok(Err(error)) => panic!("{error}"),
                Err(crash) if crash.is::<Crash>() => {
                    let mut world = self.world();
                    let downtime = world.rng.uniform().powi(6) * 200.0;
                    world.pass(Duration::from_secs_f64(downtime));
                }
                Err(panic) => resume_unwind(panic),
            }
        }
    }

    /// Lives through the weather and a calm after it, and is dissolved.
    fn live(&self, weather: Weather) {
        self.run(0);
        self.world().weather = weather;
        self.run(4);
        self.world().weather = Weather::default();
        // Long enough for whatever is stuck to land, and for three orders.
        for _ in 0..8 {
            self.run(1);
            let is_quiet = self.world().ledger.pool.values().all(|tx| !tx.own);
            if is_quiet && crate::trades(self.path()).len() >= 3 {
                break;
            }
        }
        // Left for the host to take up, on the simulation's clock.
        golem_store::Store::open_to_write(self.path()).unwrap().ask("dissolve").unwrap();
        // A reorg after the last look cannot be seen, so this weather has none.
        self.world().weather = Weather { reorg: 0.0, ..weather };
        assert_eq!(self.run(1_000), Ending::Dead);
        (self.world().weather, self.world().crash_at) = Default::default();
    }

    fn check(&self) {
        let (book, owner, key) =
            (&self.account.venue().book, self.account.grant().owner(), self.key.address());
        let (first, last) = {
            let world = self.world();
            (world.ledger.blocks[0].clone(), world.ledger.head().clone())
        };
        let mined: Vec<Mined> = self
            .world()
            .ledger
            .blocks
            .iter()
            .flat_map(|block| block.mined.clone())
            .filter(|mined| mined.tx.own)
            .collect();
        let paid_to_pool = |mined: &Mined| {
            let transfers = mined.logs.iter().filter_map(|log| Transfer::decode_log(log).ok());
            transfers
                .filter(|transfer| transfer.to == self.account.venue().pool())
                .map(|transfer| (mined.tx.hash, transfer.address, transfer.amount))
                .next()
        };
        let swaps: Vec<_> = mined.iter().filter_map(paid_to_pool).collect();
        let mut bought: Vec<u64> =
            swaps.iter().filter(|swap| swap.1 == book.usdc).map(|swap| swap.2.to()).collect();
        bought.sort_unstable();
        assert_eq!((bought, swaps.len()), (vec![100_000_000, 200_000_000], 4));
        let trades = crate::trades(self.path());
        assert_eq!(
            Vec::from_iter(trades.iter().map(|row| row["tx_hash"].clone())),
            Vec::from_iter(swaps.iter().map(|swap| swap.0.to_string()))
        );

        let status = Status::read(self.path()).unwrap();
        let word = |block: &Block, token, data: Vec<u8>| {
            U256::from_be_slice(&block.call(token, data.into())).to::<i128>()
        };
        let balance = |block, token, owner| word(block, token, balanceOfCall { owner }.abi_encode());
        let profit = status.cash - status.summary.deposits - status.summary.capital;
        assert_eq!(balance(&last, book.usdc, owner) - balance(&first, book.usdc, owner), profit.units());
        assert_eq!(
            (balance(&last, book.weth, owner), status.held.units()),
            (balance(&first, book.weth, owner), 0)
        );
        for (token, owner) in [(book.usdc, owner), (book.weth, owner), (book.usdc, key), (book.weth, key)] {
            assert_eq!(
                (
                    word(&last, token, allowanceCall { owner, spender: book.router }.abi_encode()),
                    balance(&last, token, key)
                ),
                (0, 0)
            );
        }
        let spent: u128 = mined.iter().map(|mined| u128::from(mined.gas) * mined.price() + L1_FEE).sum();
        assert_eq!(
            (crate::gas(&crate::ledger(self.path())), status.live.unwrap().gas_spent.units() as u128),
            (spent, spent)
        );
        assert_eq!(
            mined
                .iter()
                .flat_map(|mined| &mined.logs)
                .filter(|log| log.topics()[0] == Registered::SIGNATURE_HASH)
                .count(),
            1
        );
        Audit::run(self.path()).unwrap();
        Anchoring::verify(self.path(), &self.rpc()).unwrap();
        *self.world().tally.entry("reverted transactions").or_default() +=
            mined.iter().filter(|mined| !mined.succeeded).count() as u64;
    }
}

type Tally = BTreeMap<&'static str, u64>;

fn chosen_seeds() -> Option<Range<u64>> {
    let seeds = std::env::var("SEEDS").ok()?;
    let (from, to) = seeds.split_once("..").unwrap();
    Some(from.parse().unwrap()..to.parse().unwrap())
}

/// Runs each case on every core, and adds up what they count.
fn tally_of(cases: Range<u64>, run: impl Fn(u64) -> Tally + Sync) -> Tally {
    let (cases, tally, failed) = (Mutex::new(cases), Mutex::new(Tally::new()), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                for case in std::iter::from_fn(|| cases.lock().unwrap().next()) {
                    let Ok(counts) = catch_unwind(AssertUnwindSafe(|| run(case))) else {
                        println!("case {case} failed");
                        failed.lock().unwrap().push(case);
                        continue;
                    };
                    let mut tally = tally.lock().unwrap();
                    counts.into_iter().for_each(|(name, times)| *tally.entry(name).or_default() += times);
                }
            });
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [0; 0], "these cases failed");
    tally.into_inner().unwrap()
}

/// Checks each case's trial, and adds up the faults that struck.
fn each(cases: Range<u64>, trial: impl Fn(u64) -> Trial + Sync) -> Tally {
    tally_of(cases, |case| {
        let trial = trial(case);
        trial.check();
        trial.world().tally.clone()
    })
}

#[test]
fn no_order_is_repeated_or_lost_at_any_crash_point() {
    for float in [false, true] {
        let crashing_at = |point| {
            let trial = Trial::new(0, float);
            trial.world().crash_at = Some(point as usize);
            trial.live(Weather::default());
            trial
        };
        let points = crashing_at(0).world().points as u64;
        let tally = each(1..points + 1, crashing_at);
        println!("{points} crash points: {tally:?}");
        assert!(tally["crashes after sending"] >= 10 && tally.values().sum::<u64>() == points, "{tally:?}");
    }
}

#[test]
fn no_order_is_repeated_or_lost_in_a_thousand_storms() {
    let chosen = chosen_seeds();
    let tally = each(chosen.clone().unwrap_or(0..1_000), |seed| {
        let (trial, mut rng) = (Trial::new(seed, seed % 4 == 3), Rng::new(seed, 1));
        // Each seed has its own mix, since one fault in excess can hide another.
        let mut some = |most: f64| if rng.uniform() < 0.25 { 0.0 } else { most * rng.uniform() };
        let mut weather = Weather {
            crash: some(0.02),
            silence: some(0.04),
            lag: some(0.02),
            stuck: some(0.4),
            reorg: some(0.2),
            jump: some(0.4),
            stranger: some(0.1),
            pruned: seed % 5 == 0,
        };
        // A float has no turn number, so a reorg past its confirmations could revive a try that had failed.
        if trial.account.is_float() && weather.reorg > 0.0 {
            (weather.jump, weather.stranger) = (0.0, 0.0);
        }
        trial.live(weather);
        trial
    });
    println!("{tally:#?}");
    assert!(
        chosen.is_some() || (tally.len() == 13 && tally.values().all(|&times| times >= 100)),
        "{tally:?}"
    );
}
