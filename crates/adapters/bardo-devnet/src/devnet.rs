//! The running chain, and what can be done to it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use alloy_primitives::aliases::U160;
use alloy_primitives::{Address, B256, Bytes, I256, U256};
use golem_core::{Amount, Price, Span};
use golem_custody::{Account, Bounds, GrantKind, Offer};
use golem_evm::{AddressBook, LocalKey, Rpc, Signer, TxSender};
use golem_venues::Venue;
use serde_json::json;

use crate::abi;
use crate::addresses::{LENDER, MAKER, SEQUENCER_FEED};
use crate::anvil::Anvil;
use crate::packages::Packages;
use crate::{DevnetError, TestAccount};

const CHAIN_ID: u64 = 84_532;
const TIMEOUT: Duration = Duration::from_secs(30);
const ONE_ETHER: u128 = 10u128.pow(18);

/// A running chain. It mines each transaction at once, on wall-clock time.
pub struct Devnet {
    anvil: Anvil,
    rpc: Rpc,
    pub(crate) venue: Venue,
    /// Whether the pools besides the main one are open.
    pub(crate) has_markets: bool,
}

impl Devnet {
    /// The prices that the pool and the feed can both hold.
    pub const PRICES: std::ops::RangeInclusive<f64> = 0.01..=10_000_000.0;

    /// Starts a new chain with ETH at this price. `installing` hears of each package that has to be fetched.
    pub fn start(price: Price, installing: impl Fn(&str)) -> Result<Self, DevnetError> {
        let packages = Packages::install(installing)?;
        let chain = Self::start_empty(&packages)?;
        chain.deploy(&packages, price).map(|()| chain)
    }

    /// Starts anvil with no contracts.
    pub(crate) fn start_empty(packages: &Packages) -> Result<Self, DevnetError> {
        let anvil = Anvil::start(&packages.anvil)?;
        let mut book = AddressBook::of(CHAIN_ID).expect("Base Sepolia has a book");
        (book.sequencer_feed, book.lender) = (SEQUENCER_FEED, LENDER);
        let rpc = Rpc::connect(&[anvil.url.clone().into()], Some(CHAIN_ID))?;
        Ok(Self { anvil, rpc, venue: Venue::new(book, 500), has_markets: false })
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.anvil.url
    }

    /// A client for it.
    pub fn rpc(&self) -> &Rpc {
        &self.rpc
    }

    /// Its pool and contracts.
    pub fn venue(&self) -> &Venue {
        &self.venue
    }

    /// Five accounts, each with 100,000 USDC and 10,000 ETH. The first is the owner, and the rest are unused.
    pub fn accounts(&self) -> &[TestAccount] {
        &self.anvil.accounts
    }

    /// The owner's key.
    pub fn owner(&self) -> LocalKey {
        LocalKey::parse(&self.accounts()[0].private_key.clone().into()).expect("it was read as a key")
    }

    /// Sends a transaction from one of its accounts, and waits until it has succeeded.
    pub fn send(&self, from: Address, to: Address, wei: u128, data: &[u8]) -> Result<(), DevnetError> {
        let transaction = json!({ "from": from, "to": to, "value": U256::from(wei), "data": Bytes::copy_from_slice(data), "gas": "0xf00000" });
        let (hash, sent): (B256, _) =
            (self.rpc.request("eth_sendTransaction", json!([transaction]))?, Instant::now());
        loop {
            match self.rpc.receipt(hash)? {
                Some(receipt) if receipt.succeeded() => return Ok(()),
                None if sent.elapsed() < TIMEOUT => sleep(Duration::from_millis(2)),
                _ => return Err(DevnetError::Anvil(format!("transaction {hash} to {to} did not succeed"))),
            }
        }
    }

    /// Gives an account some of one of its tokens.
    pub fn give(&self, to: Address, tokens: Amount) -> Result<(), DevnetError> {
        let (book, token) = (&self.venue.book, tokens.token());
        let token = book
            .listing(token.symbol())
            .map_or(if token.symbol() == "USDC" { book.usdc } else { book.weth }, |listing| listing.token);
        self.operate(token, abi::transferCall { to, amount: U256::from(tokens.units().max(0)) })
    }

    /// Sets a feed's answer: a price in hundred-millionths, or for the sequencer 0 for up and 1 for down.
    pub fn set_feed(&self, feed: Address, answer: i64) -> Result<(), DevnetError> {
        self.operate(feed, abi::setCall { answer: I256::unchecked_from(answer) })
    }

    /// Trades every pool of ETH to a price, and sets the oracle to the same.
    pub fn move_to(&self, price: Price) -> Result<(), DevnetError> {
        let answer = I256::unchecked_from((price.to_f64() * 1e8).round() as i64);
        let main = abi::r#moveCall {
            pool: self.venue.pool(),
            to: self.sqrt_price(price),
            feed: self.venue.book.eth_feed,
            answer,
        };
        if self.has_markets { self.move_all(main, price) } else { self.operate(MAKER, main) }
    }

    /// USDC sorts before WETH at these addresses, so the pool's price is wei for each of its units.
    pub(crate) fn sqrt_price(&self, price: Price) -> U160 {
        U160::saturating_from((1e12 / price.to_f64()).sqrt() * 2f64.powi(96))
    }

    /// Has the owner grant a key these bounds and an ether for gas, as `bardo grant` does.
    pub fn grant(
        &self,
        key: Address,
        kind: GrantKind,
        bounds: Bounds,
        length: Span,
    ) -> Result<Account, DevnetError> {
        self.grant_in(&self.venue, key, kind, bounds, length)
    }

    /// The same for a Golem whose main pool is another.
    pub fn grant_in(
        &self,
        venue: &Venue,
        key: Address,
        kind: GrantKind,
        bounds: Bounds,
        length: Span,
    ) -> Result<Account, DevnetError> {
        let owner = self.owner();
        let grant = Offer::new(&self.rpc, venue, kind, (owner.address(), key), bounds, length)?.sign(&owner);
        let (account, signer) = (Account::new(venue.clone(), grant)?, Signer::Local(owner));
        for tx in account.setup_txs(&self.rpc, ONE_ETHER)? {
            TxSender::new(&self.rpc, &self.venue.book, &signer).run(&tx)?;
        }
        Ok(account)
    }
}
