//! Decodes the logs of Uniswap V3.

use alloy_primitives::{Address, B256, I256, U256};
use alloy_sol_types::SolEvent;

use super::abi;

/// Something that happened in a Uniswap V3 pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolEvent {
    /// `SWAP`, `MINT`, `BURN` or `COLLECT`.
    pub kind: &'static str,
    /// Who called the pool.
    pub actor: Address,
    /// Whose position it is. Anyone can add to another's.
    pub owner: Option<Address>,
    /// Who was paid, in a swap or a collection.
    pub recipient: Option<Address>,
    /// The first and the second token. In a swap, what the pool paid out is below zero.
    pub amounts: [I256; 2],
    /// For a swap, the liquidity in range afterwards. Otherwise, the liquidity that was added or removed.
    pub liquidity: Option<u128>,
    /// The square root of the price after a swap, times 2^96, and its tick.
    pub price: Option<(U256, i32)>,
    /// The position's ticks.
    pub range: Option<[i32; 2]>,
}

impl PoolEvent {
    /// The first topic of each kind.
    pub const TOPICS: [B256; 4] = [
        abi::Swap::SIGNATURE_HASH,
        abi::Mint::SIGNATURE_HASH,
        abi::Burn::SIGNATURE_HASH,
        abi::Collect::SIGNATURE_HASH,
    ];

    /// `None` for any other log.
    pub fn decode(topics: &[B256], data: &[u8]) -> Option<Self> {
        let position =
            |kind, actor, ticks: [alloy_primitives::aliases::I24; 2], amounts: [U256; 2], liquidity| Self {
                kind,
                actor,
                owner: Some(actor),
                recipient: None,
                amounts: amounts.map(|amount| I256::try_from(amount).unwrap_or(I256::MAX)),
                liquidity,
                price: None,
                range: Some(ticks.map(|tick| tick.as_i32())),
            };
        Some(match *topics.first()? {
            abi::Swap::SIGNATURE_HASH => {
                let swap = abi::Swap::decode_raw_log(topics, data).ok()?;
                Self {
                    kind: "SWAP",
                    actor: swap.sender,
                    owner: None,
                    recipient: Some(swap.recipient),
                    amounts: [swap.amount0, swap.amount1],
                    liquidity: Some(swap.liquidity),
                    price: Some((U256::from(swap.root), swap.tick.as_i32())),
                    range: None,
                }
            }
            abi::Mint::SIGNATURE_HASH => {
                let mint = abi::Mint::decode_raw_log(topics, data).ok()?;
                let (ticks, amounts) = ([mint.lower, mint.upper], [mint.amount0, mint.amount1]);
                Self {
                    actor: mint.sender,
                    ..position("MINT", mint.owner, ticks, amounts, Some(mint.liquidity))
                }
            }
            abi::Burn::SIGNATURE_HASH => {
                let burn = abi::Burn::decode_raw_log(topics, data).ok()?;
                position(
                    "BURN",
                    burn.owner,
                    [burn.lower, burn.upper],
                    [burn.amount0, burn.amount1],
                    Some(burn.liquidity),
                )
            }
            _ => {
                let taken = abi::Collect::decode_raw_log(topics, data).ok()?;
                let amounts = [taken.amount0, taken.amount1].map(U256::from);
                Self {
                    recipient: Some(taken.recipient),
                    ..position("COLLECT", taken.owner, [taken.lower, taken.upper], amounts, None)
                }
            }
        })
    }
}

/// The factory's event for a new pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolCreated {
    /// Its address.
    pub pool: Address,
    /// Its tokens, in its own order.
    pub tokens: [Address; 2],
    /// Its fee, in millionths.
    pub fee: u32,
}

impl PoolCreated {
    /// Its first topic.
    pub const TOPIC: B256 = abi::PoolCreated::SIGNATURE_HASH;

    /// `None` for any other log.
    pub fn decode(topics: &[B256], data: &[u8]) -> Option<Self> {
        let made = abi::PoolCreated::decode_raw_log(topics, data).ok()?;
        Some(Self { pool: made.pool, tokens: [made.token0, made.token1], fee: made.fee.to() })
    }
}
