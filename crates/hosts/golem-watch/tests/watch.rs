//! A watch on the local chain, through gaps, reorgs and a failing node.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use alloy_sol_types::SolCall;
use bardo_devnet::Devnet;
use golem_core::{Rng, Span};
use golem_evm::{Address, Clock, Http, Rpc, SystemClock, Transport, TransportError};
use golem_market_data::{Rates, ReadOptions, Series};
use golem_venues::uniswap::{PoolEvent, pool_address};
use golem_watch::{History, RequestBudget, Watch, WatchView};
use serde_json::{Value, json};

#[allow(unreachable_pub)]
mod abi {
    alloy_sol_types::sol! {
        function supply(address token, uint256 amount, address to, uint16 referral);
        function approve(address spender, uint256 amount);
        function createPool(address one, address other, uint24 fee);
        function initialize(uint160 root);
        function r#move(address pool, uint160 to, address feed, int256 answer);
        struct Ask { address target; bytes data; }
        function aggregate(Ask[] asks);
    }
}
use abi::*;

/// A node that fails a share of its requests and leaves times out of its logs, with a clock that skips its waits.
struct Node {
    http: Http,
    faults: Mutex<(Rng, f64)>,
    asked: AtomicU64,
}

impl Transport for Node {
    fn name(&self) -> &str {
        "node"
    }

    fn send(&self, request: &Value) -> Result<Value, TransportError> {
        if let Value::Array(calls) = request {
            return calls.iter().map(|call| self.send(call)).collect();
        }
        self.asked.fetch_add(1, Relaxed);
        let (rng, share) = &mut *self.faults.lock().unwrap();
        if rng.uniform() < *share {
            return Err(TransportError::Failed("it is down".into()));
        }
        let mut answer = self.http.send(request)?;
        answer["result"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|log| _ = log.as_object_mut().unwrap().remove("blockTimestamp"));
        Ok(answer)
    }
}

impl Clock for Node {
    fn elapsed(&self) -> Duration {
        SystemClock.elapsed()
    }

    fn sleep(&self, _: Duration) {}
}

struct World {
    chain: Devnet,
    node: Arc<Node>,
    folder: tempfile::TempDir,
}

impl World {
    fn new() -> Self {
        let chain = Devnet::start("2000".parse().unwrap(), |_| ()).unwrap();
        let http = Http::new(&chain.url().to_owned().into()).unwrap();
        let node = Arc::new(Node { http, faults: Mutex::new((Rng::new(1, 0), 0.0)), asked: 0.into() });
        Self { chain, node, folder: tempfile::tempdir().unwrap() }
    }

    fn rpc(&self) -> Rpc {
        Rpc::new(vec![self.node.clone()], Some(84_532), self.node.clone())
    }

    fn open(&self, budget: RequestBudget, pinned: &[Address]) -> Watch {
        Watch::open(self.folder.path(), (self.rpc(), self.chain.venue().book.clone()), budget, pinned, None)
            .unwrap()
    }

    fn ask(&self, method: &str, params: Value) -> Value {
        self.chain.rpc().request(method, params).unwrap()
    }

    fn trade(&self, prices: std::ops::Range<u32>) {
        prices.for_each(|price| self.chain.move_to(price.to_string().parse().unwrap()).unwrap());
    }

    fn send(&self, to: Address, call: impl SolCall) {
        self.chain.send(self.chain.owner().address(), to, 0, &call.abi_encode()).unwrap();
    }
}

fn catch_up(watch: &mut Watch) -> WatchView {
    assert!((0..200).any(|_| watch.round().is_ok_and(|round| round.behind == 0)));
    watch.save().unwrap()
}

#[test]
fn after_gaps_failures_and_reorgs_it_has_seen_exactly_what_the_chain_holds() {
    let world = World::new();
    let (pool, start) = (world.chain.venue().pool(), world.chain.rpc().head().unwrap().number);
    let check = |view: WatchView, reorgs: u64| {
        let logs = world.ask("eth_getLogs", json!([{ "address": pool, "topics": [PoolEvent::TOPICS], "fromBlock": format!("{:#x}", start + 1) }]));
        let price = world
            .chain
            .venue()
            .snapshot(world.chain.rpc(), &world.chain.rpc().head().unwrap())
            .unwrap()
            .pool
            .to_f64();
        assert_eq!((view.events as usize, view.reorgs), (logs.as_array().unwrap().len(), reorgs));
        assert!(
            (view.pools[0].price.unwrap() / price - 1.0).abs() < 1e-6
                && view.anomalies.iter().all(|odd| logs.to_string().contains(&odd.transaction.to_string()))
        );
    };
    let mut watch = world.open(RequestBudget::default(), &[pool]);
    world.trade(2_001..2_006);
    check(catch_up(&mut watch), 0);

    // It is stopped, and comes back more than a round's blocks later to a node that fails one request in five.
    drop(watch);
    world.trade(2_006..2_010);
    world.ask("anvil_mine", json!([520, 0]));
    world.trade(2_010..2_013);
    let mut watch = world.open(RequestBudget::default(), &[pool]);
    world.node.faults.lock().unwrap().1 = 0.2;
    check(catch_up(&mut watch), 0);

    for (reorgs, longer) in [(1, 0), (2, 3)] {
        let fork = world.ask("evm_snapshot", json!([]));
        world.trade(2_500..2_504);
        check(catch_up(&mut watch), reorgs - 1);
        world.ask("evm_revert", json!([fork]));
        world.trade(1_900..1_902);
        world.ask("anvil_mine", json!([2 + longer, 0]));
        check(catch_up(&mut watch), reorgs);
    }
    assert_eq!(WatchView::read(world.folder.path()).unwrap().events, watch.view().events);
}

#[test]
fn among_hundreds_of_pools_it_turns_to_the_one_that_moves_within_its_budget() {
    let (world, mut budget) = (World::new(), RequestBudget::default());
    (budget.followed, budget.requests_a_minute) = (3, 60);
    let book = world.chain.venue().book.clone();
    // Until its first swap, a pool asks nothing of its tokens.
    let pair = |at: u8| [book.usdc, Address::left_padding_from(&[9, at])];
    let make = |tokens: std::ops::Range<u8>| {
        for batch in Vec::from_iter(tokens.map(pair)).chunks(3) {
            let steps = |&[one, other]: &[Address; 2]| {
                let made = createPoolCall { one, other, fee: 500.try_into().unwrap() }.abi_encode();
                [
                    (book.factory, made),
                    (
                        pool_address(&book, [one, other], 500),
                        initializeCall { root: (1u128 << 96).try_into().unwrap() }.abi_encode(),
                    ),
                ]
            };
            world.send(
                book.multicall,
                aggregateCall {
                    asks: batch
                        .iter()
                        .flat_map(steps)
                        .map(|(target, data)| Ask { target, data: data.into() })
                        .collect(),
                },
            );
        }
    };
    let leap = |at: u8, times: u128| {
        let call = r#moveCall {
            pool: pool_address(&book, pair(at), 500),
            to: (times << 96).try_into().unwrap(),
            feed: Address::ZERO,
            answer: Default::default(),
        };
        world.send(Address::repeat_byte(0xd1), call);
    };
    make(0..1);
    let (began, mut watch) = (std::time::Instant::now(), world.open(budget, &[]));
    make(1..210);
    let rounds = |watch: &mut Watch, count| {
        (0..count).for_each(|_| {
            world.ask("evm_mine", json!([]));
            watch.round().unwrap();
        });
        watch.view()
    };
    assert_eq!(rounds(&mut watch, 4).pools.len(), 210);

    // The first is older than the watch, and is found by its swap. The second is noticed by a scan.
    leap(0, 2);
    assert_eq!(rounds(&mut watch, 1).pools.len(), 211);
    leap(177, 2);
    let view = rounds(&mut watch, 4);
    assert!(
        view.pools[0].followed
            && view.pools[0].address == pool_address(&book, pair(177), 500)
            && !view.pools[0].listed
    );
    assert!(
        view.pools.iter().filter(|pool| pool.followed).count() == 3
            && view.pools.iter().all(|pool| pool.pair.is_some() && pool.price.is_some())
    );
    let (asked, paid_for) = (world.node.asked.load(Relaxed), (watch.rest() + began.elapsed()).as_secs());
    assert!(asked < 150 && asked.abs_diff(paid_for) <= 1, "{asked} requests in {paid_for} seconds");
}

#[test]
fn history_from_a_node_is_what_a_backtest_reads() {
    let world = World::new();
    world.chain.open_lender().unwrap();
    let (book, owner, rpc) = (world.chain.venue().book.clone(), world.chain.owner().address(), world.rpc());
    world.send(book.usdc, approveCall { spender: book.lender, amount: 9_000_000.try_into().unwrap() });
    for price in [2_100, 1_950, 2_020] {
        world.ask("evm_increaseTime", json!([120]));
        world.trade(price..price + 1);
        world.send(
            book.lender,
            supplyCall { token: book.usdc, amount: 1_000_000.try_into().unwrap(), to: owner, referral: 0 },
        );
    }
    let (until, path) = ((None, SystemClock.now() + Span::HOUR), |name: &str| world.folder.path().join(name));
    let download = |history: History<'_>, path: &Path| history.download(path, until, 0, |_| ()).unwrap().rows;
    assert_eq!(
        download(History::of_pool(&rpc, &book, world.chain.venue().pool()).unwrap(), &path("pool.csv")),
        9
    );
    assert_eq!(download(History::of_rates(&rpc, &book, book.usdc).unwrap(), &path("rates.csv")), 5);
    let mut series = Series::read(&path("pool.csv"), ReadOptions::default()).unwrap();
    let closes = [0, series.bars().len() - 1].map(|at| series.bars()[at].close.to_f64().round());
    assert!(
        closes == [2_100.0, 2_020.0]
            && series.add_interest(&Rates::read(&path("rates.csv"), ReadOptions::default()).unwrap(), None)
                >= 4
    );
    let yearly = series.activity(1).unwrap().interest.unwrap().debt * 525_600.0;
    assert!((yearly - 0.05).abs() < 0.001, "{yearly}");
}
