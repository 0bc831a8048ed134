//! The chain that the release's Golems traded on, brought back from anvil's saved state.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolCall;
use bardo_devnet::Devnet;
use golem_core::Price;
use golem_evm::{Clock, SystemClock};
use serde_json::{Value, json};

use super::case::Case;
use crate::process::eventually;
use crate::stack::{abi, address, units};
use crate::text;

/// What each of the chain's accounts began with, in millionths of a dollar.
const OWNERS_USDC: i128 = 100_000_000_000;

pub(super) struct RestoredChain {
    devnet: Devnet,
    saved_at: u64,
    price: Price,
}

impl RestoredChain {
    /// Starts the chain, and brings it up to the present.
    pub(super) fn start(case: &Case) -> Self {
        let chain = Self::as_saved(case);
        chain.skip_to_the_present();
        chain
    }

    /// Starts the chain at its last saved block, and points the case's settings at it.
    pub(super) fn as_saved(case: &Case) -> Self {
        let saved = &case.manifest.chain;
        let devnet = Devnet::restore(&case.archive.read(&saved.state)).unwrap();
        case.set_rpc(devnet.url());
        Self { devnet, saved_at: saved.time, price: saved.price.parse().unwrap() }
    }

    pub(super) fn ask(&self, method: &str, params: Value) -> Value {
        self.devnet.rpc().request(method, params).unwrap()
    }

    /// Mines a signed transaction in the next block after the saved ones, while its deadline still holds.
    pub(super) fn mine_as_of_the_kill(&self, raw: &str) {
        self.ask("evm_setTime", json!([self.saved_at + 1]));
        self.wait_for(&self.ask("eth_sendRawTransaction", json!([raw])));
    }

    /// Sends a transaction as an owner's own wallet would.
    pub(super) fn send(&self, transaction: &Value) {
        self.wait_for(&self.ask("eth_sendTransaction", json!([transaction])));
    }

    /// Has an owner wrap an ether of their own, and then send this many wei of WETH away.
    pub(super) fn move_weth_by_hand(&self, owner: Address, wei: u128) {
        let weth = self.devnet.venue().book.weth;
        let wrap = Bytes::from(abi::depositCall {}.abi_encode());
        self.send(&json!({ "from": owner, "to": weth, "data": wrap, "value": U256::from(10u128.pow(18)) }));
        let transfer = abi::transferCall { to: Address::repeat_byte(7), amount: U256::from(wei) };
        self.send(&json!({ "from": owner, "to": weth, "data": Bytes::from(transfer.abi_encode()) }));
    }

    pub(super) fn weth(&self, owner: Address) -> i128 {
        self.balance(self.devnet.venue().book.weth, owner)
    }

    fn wait_for(&self, hash: &Value) {
        let status = || self.ask("eth_getTransactionReceipt", json!([hash])).get("status").cloned();
        assert_eq!(eventually("a receipt", status), "0x1");
    }

    /// A Golem trades only on a chain whose blocks and oracles are fresh by its own clock.
    pub(super) fn skip_to_the_present(&self) {
        self.ask("evm_setTime", json!([SystemClock.now().unix()]));
        self.devnet.move_to(self.price).unwrap();
        self.devnet.move_peg_to(1.0).unwrap();
        self.devnet.move_btc_to(Devnet::BTC.parse().unwrap()).unwrap();
        self.ask("evm_setIntervalMining", json!([1]));
    }

    fn balance(&self, token: Address, owner: Address) -> i128 {
        let call = json!({ "to": token, "data": Bytes::from(abi::balanceOfCall { owner }.abi_encode()) });
        text(&self.ask("eth_call", json!([call, "latest"]))).parse::<U256>().unwrap().to()
    }

    /// An account's WETH and BTC.
    pub(super) fn tokens(&self, owner: Address) -> [i128; 2] {
        [self.devnet.venue().book.weth, Address::repeat_byte(0xe2)].map(|token| self.balance(token, owner))
    }

    pub(super) fn give_cash_away(&self, owner: Address) {
        let usdc = self.devnet.venue().book.usdc;
        let all = abi::transferCall {
            to: Address::repeat_byte(0x77),
            amount: U256::from(self.balance(usdc, owner)),
        };
        self.devnet.send(owner, usdc, 0, &all.abi_encode()).unwrap();
    }

    /// Gives an owner WETH of their own, and has them send some away.
    pub(super) fn give_and_take_weth(&self, owner: Address, given: i128, taken: i128) {
        self.devnet.give(owner, golem_evm::ether(given as u128)).unwrap();
        let transfer = abi::transferCall { to: Address::repeat_byte(0x77), amount: U256::from(taken) };
        self.devnet.send(owner, self.devnet.venue().book.weth, 0, &transfer.abi_encode()).unwrap();
    }

    /// A fill that was dropped, or booked or sent twice, would leave the books and the wallet apart.
    pub(super) fn check_wallet_matches_books(&self, case: &Case) {
        let (status, book) = (case.json("status golem"), &self.devnet.venue().book);
        let (wallet, not_the_golems) = match status["live"]["purse"].as_str() {
            Some("float") => (address(&status["live"]["key"]), 0),
            _ => (
                address(&status["live"]["owner"]),
                OWNERS_USDC - units(&text(&status["summary"]["capital"]), 6),
            ),
        };
        assert_eq!(status["summary"]["deposits"], "0", "a difference was booked as a transfer");
        assert_eq!(
            [self.balance(book.usdc, wallet) - not_the_golems, self.balance(book.weth, wallet)],
            [units(&text(&status["cash"]), 6), units(&text(&status["held"]), 18)]
        );
    }
}
