//! What has gone wrong with the market. The chain itself keeps it, so that one process can ask another for a change.

use alloy_primitives::{B256, U256};
use golem_evm::{ChainError, Rpc};
use serde_json::json;

use crate::addresses::MAKER;

/// Slots in the market maker's storage, which its own code never uses.
const WANTED: u8 = 0;
const APPLIED: u8 = 1;

/// How the market differs from a calm one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    /// The share by which ETH and BTC have fallen.
    pub fall: f64,
    /// USDC's price in dollars.
    pub peg: f64,
    /// Whether the feeds of ETH and BTC have stopped.
    pub is_frozen: bool,
    /// The base fee that every block has, in wei.
    pub base_fee: Option<u64>,
}

impl Conditions {
    /// Nothing is wrong.
    pub const CALM: Self = Self { fall: 0.0, peg: 1.0, is_frozen: false, base_fee: None };

    /// Whether nothing is wrong.
    pub fn is_calm(&self) -> bool {
        *self == Self::CALM
    }

    /// Those that were last asked for.
    pub fn wanted(rpc: &Rpc) -> Result<Self, ChainError> {
        Self::load(rpc, WANTED)
    }

    /// Those that the pools and feeds show.
    pub fn applied(rpc: &Rpc) -> Result<Self, ChainError> {
        Self::load(rpc, APPLIED)
    }

    /// Asks whoever drives the market for these.
    pub fn ask_for(self, rpc: &Rpc) -> Result<(), ChainError> {
        self.store(rpc, WANTED)
    }

    /// Records that the pools and feeds show these.
    pub fn mark_applied(self, rpc: &Rpc) -> Result<(), ChainError> {
        self.store(rpc, APPLIED)
    }

    fn load(rpc: &Rpc, slot: u8) -> Result<Self, ChainError> {
        let word: U256 = rpc.request("eth_getStorageAt", json!([MAKER, U256::from(slot), "latest"]))?;
        if word.is_zero() {
            return Ok(Self::CALM);
        }
        let [fall, peg, frozen, base_fee] = word.into_limbs();
        Ok(Self {
            fall: f64::from_bits(fall),
            peg: f64::from_bits(peg),
            is_frozen: frozen != 0,
            base_fee: (base_fee != 0).then_some(base_fee),
        })
    }

    fn store(self, rpc: &Rpc, slot: u8) -> Result<(), ChainError> {
        let limbs =
            [self.fall.to_bits(), self.peg.to_bits(), self.is_frozen.into(), self.base_fee.unwrap_or(0)];
        let word = B256::from(U256::from_limbs(limbs));
        rpc.request::<bool>("anvil_setStorageAt", json!([MAKER, U256::from(slot), word])).map(drop)
    }
}
