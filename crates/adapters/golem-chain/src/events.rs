//! What the logs of Uniswap V3 and Aave V3 say.

use alloy_primitives::{Address, B256, I256, U256};
use alloy_sol_types::SolEvent;

#[allow(unreachable_pub, reason = "the macro makes everything public")]
mod abi {
    alloy_sol_types::sol! {
        event Swap(address indexed sender, address indexed recipient, int256 amount0, int256 amount1, uint160 root, uint128 liquidity, int24 tick);
        event Mint(address sender, address indexed owner, int24 indexed lower, int24 indexed upper, uint128 liquidity, uint256 amount0, uint256 amount1);
        event Burn(address indexed owner, int24 indexed lower, int24 indexed upper, uint128 liquidity, uint256 amount0, uint256 amount1);
        event Collect(address indexed owner, address recipient, int24 indexed lower, int24 indexed upper, uint128 amount0, uint128 amount1);
        event PoolCreated(address indexed token0, address indexed token1, uint24 indexed fee, int24 spacing, address pool);
        event ReserveDataUpdated(address indexed token, uint256 supplyRate, uint256 stableRate, uint256 borrowRate, uint256 supplyIndex, uint256 borrowIndex);
    }
}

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
    /// For a swap, that in range afterwards. Otherwise, what was added or removed.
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

/// A new pool, as its factory tells of it.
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

/// How one of a lender's tokens stands after a change. Each pair is for lending and for borrowing, times 1e27.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateUpdate {
    /// The yearly rates.
    pub rates: [U256; 2],
    /// What a unit has grown to.
    pub indices: [U256; 2],
}

impl RateUpdate {
    /// Its first topic. The second is the token.
    pub const TOPIC: B256 = abi::ReserveDataUpdated::SIGNATURE_HASH;

    /// `None` for any other log.
    pub fn decode(topics: &[B256], data: &[u8]) -> Option<Self> {
        let update = abi::ReserveDataUpdated::decode_raw_log(topics, data).ok()?;
        Some(Self {
            rates: [update.supplyRate, update.borrowRate],
            indices: [update.supplyIndex, update.borrowIndex],
        })
    }
}
