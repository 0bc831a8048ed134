//! Whether the account that pays a service's gas can still do so.

use golem_evm::{Address, BlockHeader, ChainError, Fees, Rpc};
use serde::Serialize;

/// The gas that settling one payment must be able to pay for.
const SETTLEMENT_GAS: u128 = 150_000;
/// In wei. It is the same as `BardoGasLow` in `deploy/alerts.yml`.
const LOW: u128 = 2_000_000_000_000_000;

/// How an account's ether stands, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GasLevel {
    /// It cannot pay for one settlement.
    Empty,
    /// It has under 0.002 ether.
    Low,
    /// It needs nothing.
    Enough,
}

/// The ether of the account that pays gas.
#[derive(Clone, Copy, Debug)]
pub struct GasReading {
    /// The account.
    pub payer: Address,
    /// Its balance.
    pub wei: u128,
    /// What that is good for, at the going fee.
    pub level: GasLevel,
}

impl GasReading {
    /// Reads it at a block.
    pub fn take(rpc: &Rpc, payer: Address, head: &BlockHeader) -> Result<Self, ChainError> {
        let wei = rpc.balance(payer, head)?;
        let level = match wei {
            _ if wei < SETTLEMENT_GAS * Fees::at(head.base_fee).most => GasLevel::Empty,
            ..LOW => GasLevel::Low,
            _ => GasLevel::Enough,
        };
        Ok(Self { payer, wei, level })
    }

    /// What its operator must do, if anything.
    pub fn warning(&self) -> Option<String> {
        let state = match self.level {
            GasLevel::Empty => "has no ether to settle payments with",
            GasLevel::Low => "has under 0.002 ether left for gas",
            GasLevel::Enough => return None,
        };
        Some(format!("the treasury {state}; send some to {}", self.payer))
    }
}
