//! `bardo dev up` as a real process, and a look at its chain that does not go through a Golem.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use alloy_primitives::{Address, B256, Bytes, U256};
use alloy_sol_types::SolCall;
use golem_core::{Amount, Token};
use golem_evm::{LocalKey, Rpc};
use serde_json::{Value, json};

use crate::process::Running;
use crate::{Desk, text};

#[allow(unreachable_pub)]
pub(crate) mod abi {
    alloy_sol_types::sol! {
        function balanceOf(address owner) returns (uint256);
        function allowance(address owner, address spender) returns (uint256);
        function transfer(address to, uint256 amount);
        function approve(address spender, uint256 amount);
        function deposit();
        event Transfer(address indexed from, address indexed to, uint256 amount);
    }
}

/// The flags of the Golem's commands, and of the owner's.
pub(crate) const CONFIG: &str = "--config dev/golem.toml";
pub(crate) const AS_OWNER: &str = "--config dev/golem.toml --owner-key dev/owner.key --yes";

pub(crate) struct Stack {
    pub(crate) process: Running,
    pub(crate) about: Value,
    pub(crate) rpc: Rpc,
}

pub(crate) fn address(value: &Value) -> Address {
    value.as_str().unwrap().parse().unwrap()
}

pub(crate) fn units(text: &str, decimals: u8) -> i128 {
    let size =
        Amount::parse(text.trim_start_matches('-'), Token::new("T", decimals).unwrap()).unwrap().units();
    if text.starts_with('-') { -size } else { size }
}

impl Stack {
    pub(crate) fn up(desk: &Desk) -> Self {
        Self::with(desk, "")
    }

    pub(crate) fn with(desk: &Desk, flags: &str) -> Self {
        let mut process = desk
            .command(env!("CARGO_BIN_EXE_bardo"), &format!("dev up --dir dev --json{flags}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let about: Value = serde_json::from_str(&line).unwrap();
        let rpc =
            Rpc::connect(&[about["rpc_url"].as_str().unwrap().to_owned().into()], Some(84_532)).unwrap();
        Self { process: Running(process), about, rpc }
    }

    pub(crate) fn key(&self, account: usize) -> LocalKey {
        LocalKey::parse(&text(&self.about["accounts"][account]["private_key"]).into()).unwrap()
    }

    pub(crate) fn usdc(&self, owner: Address) -> i128 {
        self.balances(owner)[0]
    }

    pub(crate) fn at(&self, name: &str) -> Address {
        address(&self.about[name])
    }

    pub(crate) fn ask(&self, method: &str, params: Value) -> Value {
        self.rpc.request(method, params).unwrap()
    }

    /// Like a wallet, it adds a margin to the gas. An estimate is too low in a block in which the Golem has traded.
    #[track_caller]
    pub(crate) fn send(&self, transaction: &Value) {
        let mut transaction = transaction.clone();
        if transaction["gas"].is_null() && !transaction["data"].is_null() {
            let estimate: U256 = self.rpc.request("eth_estimateGas", json!([transaction])).unwrap();
            transaction["gas"] = json!(estimate + U256::from(50_000));
        }
        let hash = self.ask("eth_sendTransaction", json!([transaction]));
        let status = || self.ask("eth_getTransactionReceipt", json!([hash])).get("status").cloned();
        assert_eq!(crate::process::eventually("a receipt", status), "0x1");
    }

    pub(crate) fn view(&self, to: Address, call: impl SolCall) -> i128 {
        self.rpc
            .request::<U256>(
                "eth_call",
                json!([{ "to": to, "data": Bytes::from(call.abi_encode()) }, "latest"]),
            )
            .unwrap()
            .to()
    }

    /// USDC, WETH and ether.
    pub(crate) fn balances(&self, owner: Address) -> [i128; 3] {
        let [usdc, weth] =
            ["usdc", "weth"].map(|token| self.view(self.at(token), abi::balanceOfCall { owner }));
        [usdc, weth, self.rpc.request::<U256>("eth_getBalance", json!([owner, "latest"])).unwrap().to()]
    }

    /// Each transfer of a token out of a wallet, as its transaction and its amount. The payee is left open, since a
    /// swap is routed through whichever pool yields most.
    pub(crate) fn payments(&self, wallet: Address, token: &str) -> Vec<(String, i128)> {
        let topics: [B256; 2] =
            [<abi::Transfer as alloy_sol_types::SolEvent>::SIGNATURE_HASH, wallet.into_word()];
        let logs = self
            .ask("eth_getLogs", json!([{ "address": self.at(token), "topics": topics, "fromBlock": "0x0" }]));
        let payment = |log: &Value| {
            (
                log["transactionHash"].as_str().unwrap().into(),
                log["data"].as_str().unwrap().parse::<U256>().unwrap().to(),
            )
        };
        logs.as_array().unwrap().iter().map(payment).collect()
    }
}

impl Desk {
    pub(crate) fn strategy(&self, body: &str) {
        self.write("dev/STRATEGY.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{body}\n```"));
    }

    /// By how much a Golem's ledger says that its USDC, WETH and ether have changed, transfers aside.
    pub(crate) fn booked(&self, golem: &str) -> [i128; 3] {
        self.ok(&format!("export {golem} --force --out booked.csv"));
        let (status, ledger) = (self.json(&format!("status {golem}")), self.rows("booked.csv"));
        let signed = |row: &std::collections::BTreeMap<String, String>| {
            units(&row["quantity"], 18) * if row["side"] == "buy" { 1 } else { -1 }
        };
        let [cash, capital, deposits] =
            [&status["cash"], &status["summary"]["capital"], &status["summary"]["deposits"]]
                .map(|amount| units(amount.as_str().unwrap(), 6));
        let gas = ledger
            .iter()
            .filter(|row| !row["gas_eth"].is_empty())
            .map(|row| units(&row["gas_eth"], 18))
            .sum::<i128>();
        [cash - capital - deposits, self.rows(&format!("{golem}/trades.csv")).iter().map(signed).sum(), -gas]
    }
}
