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

    /// The base fee that it starts with, in wei.
    pub const BASE_FEE: u64 = 5_000_000;

    /// Starts a new chain with ETH at this price. `installing` hears of each package that has to be fetched.
    pub fn start(price: Price, installing: impl Fn(&str)) -> Result<Self, DevnetError> {
        let packages = Packages::install(installing)?;
        let chain = Self::start_empty(&packages)?;
        chain.deploy(&packages, price).map(|()| chain)
    }

    /// Starts anvil with no contracts.
    pub(crate) fn start_empty(packages: &Packages) -> Result<Self, DevnetError> {
        let anvil = Anvil::start(&packages.anvil)?;
        let rpc = Rpc::connect(&[anvil.url.clone().into()], Some(CHAIN_ID))?;
        Ok(Self { anvil, rpc, venue: Self::main_venue(), has_markets: false })
    }

    /// The main pool and the contracts that every such chain starts with.
    pub fn main_venue() -> Venue {
        let mut book = AddressBook::of(CHAIN_ID).expect("Base Sepolia has a book");
        (book.sequencer_feed, book.lender) = (SEQUENCER_FEED, LENDER);
        Venue::new(book, 500)
    }

    /// Makes a feed's last answer this old, on the chain that `rpc` reaches.
    pub fn backdate_feed(rpc: &Rpc, feed: Address, age: Span) -> Result<(), DevnetError> {
        let set_at = U256::from((rpc.head()?.time.unix() - age.seconds()).max(1));
        rpc.request::<bool>("anvil_setStorageAt", json!([feed, "0x1", B256::from(set_at)]))?;
        Ok(())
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
        send(&self.rpc, from, to, wei, data)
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
        let book = &self.venue.book;
        if self.has_markets {
            // In one transaction, so that no route is ever better for being out of date.
            let asks = self.eth_trades(price.to_f64(), 1.0, book.eth_feed);
            return self.operate(book.multicall, abi::aggregateCall { asks });
        }
        let answer = I256::unchecked_from((price.to_f64() * 1e8).round() as i64);
        let main = abi::r#moveCall {
            pool: self.venue.pool(),
            to: self.sqrt_price(price),
            feed: book.eth_feed,
            answer,
        };
        self.operate(MAKER, main)
    }

    /// Sets the next block's base fee, in wei.
    pub fn set_base_fee(&self, wei: u64) -> Result<(), DevnetError> {
        Ok(self.rpc.request("anvil_setNextBlockBaseFeePerGas", json!([U256::from(wei)]))?)
    }

    /// USDC sorts before WETH at these addresses, so the pool's price is wei for each of its units.
    pub(crate) fn sqrt_price(&self, price: Price) -> U160 {
        U160::saturating_from((1e12 / price.to_f64()).sqrt() * 2f64.powi(96))
    }

    /// Has the owner grant a key these bounds and an ether for gas.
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
        let offer = Offer::new(&self.rpc, venue, kind, (self.owner().address(), key), bounds, length)?;
        self.accept(venue, offer, ONE_ETHER)
    }

    /// Has the owner sign an offer, send what it needs, and bring its key up to `gas` wei.
    pub fn accept(&self, venue: &Venue, offer: Offer, gas: u128) -> Result<Account, DevnetError> {
        let owner = self.owner();
        let grant = if offer.draft().is_from_account() { offer.draft().clone() } else { offer.sign(&owner) };
        let (account, signer) = (Account::new(venue.clone(), grant)?, Signer::Local(owner));
        for tx in account.setup_txs(&self.rpc, gas)? {
            TxSender::new(&self.rpc, &self.venue.book, &signer).run(&tx)?;
        }
        Ok(account)
    }
}

/// Sends a transaction from an account that anvil signs for, and waits until it has succeeded.
pub(crate) fn send(rpc: &Rpc, from: Address, to: Address, wei: u128, data: &[u8]) -> Result<(), DevnetError> {
    let transaction = json!({ "from": from, "to": to, "value": U256::from(wei), "data": Bytes::copy_from_slice(data), "gas": "0xf00000" });
    let (hash, sent): (B256, _) = (rpc.request("eth_sendTransaction", json!([transaction]))?, Instant::now());
    loop {
        match rpc.receipt(hash)? {
            Some(receipt) if receipt.succeeded() => return Ok(()),
            None if sent.elapsed() < TIMEOUT => sleep(Duration::from_millis(2)),
            _ => return Err(DevnetError::Anvil(format!("transaction {hash} to {to} did not succeed"))),
        }
    }
}
