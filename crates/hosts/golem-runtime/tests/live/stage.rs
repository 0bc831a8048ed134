//! A Golem on anvil, with a clock that skips its waits and an endpoint that a test can tamper with.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use alloy_primitives::{Address, Bytes, U64};
use alloy_sol_types::SolCall;
use bardo_devnet::Devnet;
use golem_core::Span;
use golem_custody::{Account, Bounds, GrantKind};
use golem_evm::{
    Clock, Http, LocalKey, PlannedTx, Rpc, Signer, SystemClock, Transport, TransportError, TxSender, usdc,
};
use golem_runtime::{
    Chain, Custody, Error, Extension, ExtensionError, Host, News, Outcome, Plan, Request, Status,
};
use golem_venues::ExtraToken;
use golem_venues::Venue;
use serde_json::{Value, json};

#[allow(unreachable_pub)]
pub(crate) mod abi {
    alloy_sol_types::sol! {
        function balanceOf(address owner) returns (uint256);
        function allowance(address owner, address spender) returns (uint256);
        function transfer(address to, uint256 amount);
        function approve(address spender, uint256 amount);
        function transferFrom(address from, address to, uint256 amount);
        function withdraw(uint256 amount);
        function ownerOf(uint256 id) returns (address);
        function tokenURI(uint256 id) returns (string);
        function getMetadata(uint256 id, string key) returns (bytes);
        event Transfer(address indexed from, address indexed to, uint256 amount);
        event Registered(uint256 indexed id, string uri, address indexed owner);
    }
}

pub(crate) const USD: i128 = 1_000_000;
pub(crate) const STOP_AND_HOLD: &str = "rule = [{ name = 'stop', when = 'price < 1800', do = 'target 0%' }, { name = 'hold', do = 'target 100%' }]";

/// As on Base, and on the free plan of an endpoint.
const BLOCKS_TO_A_TIMESTAMP: u64 = 5;
const LOG_BLOCKS: u64 = 10;

/// Sees each call, and may answer it in the node's place.
type Tamper = Box<dyn FnMut(&Value, &Http) -> Option<Result<Value, TransportError>> + Send>;

pub(crate) struct Wire {
    pub(crate) http: Http,
    /// The milliseconds that have been skipped, and when the last block was made.
    skipped: AtomicU64,
    mined: AtomicU64,
    /// If it is not zero, every block has this base fee.
    pub(crate) base_fee: AtomicU64,
    tamper: Mutex<Option<Tamper>>,
}

/// Sends a transaction, and returns its receipt. anvil's own `Sync` methods can miss the block, and never answer.
pub(crate) fn land(http: &Http, method: &str, params: Value) -> Value {
    let hash = ask(http, method, params);
    let receipt = |tries: u32| {
        if tries.is_multiple_of(1_000) {
            ask(http, "evm_mine", json!([]));
        }
        std::thread::sleep(Duration::from_millis(2));
        Some(ask(http, "eth_getTransactionReceipt", json!([hash]))).filter(|receipt| !receipt.is_null())
    };
    (1..10_000).find_map(receipt).expect("it is mined")
}

pub(crate) fn ask(http: &Http, method: &str, params: Value) -> Value {
    let answer =
        http.send(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })).unwrap();
    answer.get("result").unwrap_or_else(|| panic!("{answer}")).clone()
}

impl Wire {
    fn hold_fee(&self) {
        if let fee @ 1.. = self.base_fee.load(Relaxed) {
            ask(&self.http, "anvil_setNextBlockBaseFeePerGas", json!([U64::from(fee)]));
        }
    }
}

impl Transport for Wire {
    fn name(&self) -> &str {
        "anvil"
    }

    fn send(&self, request: &Value) -> Result<Value, TransportError> {
        if request["method"] == "eth_sendRawTransaction" {
            self.hold_fee();
        }
        if let Value::Array(calls) = request {
            return calls.iter().map(|call| self.send(call)).collect();
        }
        let block =
            |key| serde_json::from_value::<U64>(request["params"][0][key].clone()).unwrap_or_default();
        if request["method"] == "eth_getLogs"
            && block("toBlock") >= block("fromBlock") + U64::from(LOG_BLOCKS)
        {
            return Ok(
                json!({ "id": request["id"], "error": { "code": -32_600, "message": "the block range is too wide" } }),
            );
        }
        self.tamper
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
            .as_mut()
            .and_then(|tamper| tamper(request, &self.http))
            .unwrap_or_else(|| self.http.send(request))
    }
}

impl Clock for Wire {
    fn elapsed(&self) -> Duration {
        SystemClock.elapsed() + Duration::from_millis(self.skipped.load(Relaxed))
    }

    fn sleep(&self, time: Duration) {
        assert!(self.skipped.fetch_add(time.as_millis() as u64, Relaxed) < 400 * 86_400_000);
        let now = self.elapsed().as_secs();
        if now >= self.mined.load(Relaxed) + 2 {
            self.mined.store(now, Relaxed);
            ask(&self.http, "evm_setTime", json!([now]));
            for _ in 0..BLOCKS_TO_A_TIMESTAMP {
                self.hold_fee();
                ask(&self.http, "evm_mine", json!([now]));
            }
        }
    }
}

struct Ear(Rc<RefCell<String>>);

impl Extension for Ear {
    fn name(&self) -> &str {
        "ear"
    }

    fn hear(&mut self, news: News<'_>) -> Result<(), ExtensionError> {
        if let News::Notice(text) | News::Alert(text) = news {
            *self.0.borrow_mut() += &format!("{text}\n");
        }
        Ok(())
    }
}

pub(crate) struct Stage {
    pub(crate) anvil: Devnet,
    pub(crate) wire: Arc<Wire>,
    pub(crate) key: LocalKey,
    pub(crate) account: Account,
    /// The chain to run on. A test may change its settings.
    pub(crate) chain: Chain,
    pub(crate) rules: String,
    folder: tempfile::TempDir,
    heard: Rc<RefCell<String>>,
}

impl Stage {
    pub(crate) fn new(purse: GrantKind, rules: &str) -> Self {
        Self::bounded(purse, rules, |_| ())
    }

    /// A grant of 10,000 USDC for 30 days, from an owner who also has 90,000 USDC and 5 WETH of their own.
    pub(crate) fn bounded(purse: GrantKind, rules: &str, bound: impl FnOnce(&mut Bounds)) -> Self {
        let anvil = Devnet::start("2000".parse().unwrap(), |_| ()).unwrap();
        Self::on(anvil.venue().clone(), anvil, purse, rules, bound)
    }

    /// The same with every pool open, and a grant for BTC, a refuge and positions too.
    pub(crate) fn with_markets(rules: &str, choose: impl FnOnce(&mut Venue)) -> Self {
        let mut anvil = Devnet::start("2000".parse().unwrap(), |_| ()).unwrap();
        anvil.open_lender().and_then(|()| anvil.open_markets()).unwrap();
        let mut venue = anvil.venue().clone();
        choose(&mut venue);
        Self::on(venue, anvil, GrantKind::Cage, rules, |bounds| {
            bounds.others[..2]
                .copy_from_slice(&[ExtraToken::parse("BTC", false), ExtraToken::parse("USDT", true)]);
            (bounds.positions, bounds.debt) = (true, bounds.capital);
        })
    }

    fn on(
        venue: Venue,
        anvil: Devnet,
        purse: GrantKind,
        rules: &str,
        bound: impl FnOnce(&mut Bounds),
    ) -> Self {
        let key = LocalKey::random();
        let mut bounds = Bounds::new(usdc(10_000 * USD as u128));
        bound(&mut bounds);
        let (account, folder) = (
            anvil.grant_in(&venue, key.address(), purse, bounds, Span::days(30)).unwrap(),
            tempfile::tempdir().unwrap(),
        );
        account.grant().write(&folder.path().join("grant.json")).unwrap();
        anvil.give(anvil.owner().address(), golem_evm::ether(5 * 10u128.pow(18))).unwrap();
        let http = Http::new(&anvil.url().to_owned().into()).unwrap();
        let wire = Arc::new(Wire {
            http,
            skipped: 0.into(),
            mined: 0.into(),
            base_fee: 0.into(),
            tamper: Mutex::new(None),
        });
        let mut chain = Chain::new(Rpc::new(vec![wire.clone()], None, wire.clone()), venue);
        chain.custody = Some(Custody::new(Signer::Local(key.clone()), folder.path().join("grant.json")));
        (chain.tick, chain.confirmations) = (Span::from_seconds(30), 2);
        // How much gets done before the second tick must not depend on the time of day.
        wire.sleep(Duration::from_secs(30 - wire.elapsed().as_secs() % 30));
        Self { anvil, wire, key, account, chain, rules: rules.into(), folder, heard: Rc::default() }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("golem")
    }

    pub(crate) fn home(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn rpc(&self) -> Rpc {
        Rpc::new(vec![self.wire.clone()], None, self.wire.clone())
    }

    pub(crate) fn try_run(&self, ticks: u64) -> Result<Outcome, Error> {
        let mut plan = Plan::on_chain(&self.path(), crate::strategy(&self.rules), self.chain.clone());
        plan.ticks = Some(ticks);
        Host::start(plan, vec![Box::new(Ear(self.heard.clone()))])?.run()
    }

    #[track_caller]
    pub(crate) fn run(&self, ticks: u64) -> Outcome {
        self.try_run(ticks).unwrap()
    }

    pub(crate) fn tell(&self, request: Request) {
        request.send(&self.path()).unwrap();
    }

    pub(crate) fn status(&self) -> Status {
        Status::read(&self.path()).unwrap()
    }

    /// Each fill as `side rule`.
    pub(crate) fn trades(&self) -> Vec<String> {
        crate::trades(&self.path()).iter().map(|row| format!("{} {}", row["side"], row["rule"])).collect()
    }

    /// The owner has been told this since the last time that this was asked.
    #[track_caller]
    pub(crate) fn heard(&self, words: &str) {
        let heard = self.heard.take();
        assert!(heard.contains(words), "`{words}` is not in:\n{heard}");
    }

    pub(crate) fn tamper(
        &self,
        tamper: impl FnMut(&Value, &Http) -> Option<Result<Value, TransportError>> + Send + 'static,
    ) {
        *self.wire.tamper.lock().unwrap() = Some(Box::new(tamper));
    }

    pub(crate) fn node(&self, method: &str, params: Value) -> Value {
        ask(&self.wire.http, method, params)
    }

    pub(crate) fn wait(&self, time: &str) {
        self.wire.sleep(Duration::from_secs(time.parse::<Span>().unwrap().seconds() as u64));
    }

    pub(crate) fn move_to(&self, price: &str) {
        self.anvil.move_to(price.parse().unwrap()).unwrap();
    }

    pub(crate) fn as_owner(&self, txs: &[PlannedTx]) {
        let (rpc, signer) = (self.rpc(), Signer::Local(self.anvil.owner()));
        txs.iter().for_each(|tx| _ = TxSender::new(&rpc, &self.anvil.venue().book, &signer).run(tx).unwrap());
    }

    pub(crate) fn view<C: SolCall>(&self, to: Address, call: C) -> C::Return {
        let output =
            self.node("eth_call", json!([{ "to": to, "data": Bytes::from(call.abi_encode()) }, "latest"]));
        C::abi_decode_returns(&output.as_str().unwrap().parse::<Bytes>().unwrap()).unwrap()
    }

    /// An account's USDC and WETH.
    pub(crate) fn balances(&self, owner: Address) -> [i128; 2] {
        let book = &self.anvil.venue().book;
        [book.usdc, book.weth].map(|token| self.view(token, abi::balanceOfCall { owner }).to())
    }

    pub(crate) fn nonce(&self) -> u64 {
        self.anvil.rpc().nonce(self.key.address(), &self.anvil.rpc().head().unwrap()).unwrap()
    }

    /// Under PolicyCage: the owner's wallet is what is their own, and what the books say is the Golem's.
    #[track_caller]
    pub(crate) fn assert_books_explain_the_wallet(&self) {
        let status = self.status();
        assert_eq!(
            self.balances(self.anvil.owner().address()),
            [90_000 * USD + status.cash.units(), 5 * 10i128.pow(18) + status.held.units()]
        );
    }
}
