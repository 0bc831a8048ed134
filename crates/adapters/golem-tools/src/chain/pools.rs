//! Tools for Uniswap's pools.

use alloy_primitives::aliases::I24;
use golem_context::Permission::{Data, Lp, Trading};
use golem_core::Token;
use golem_evm::{Address, Fork, I256, ether, usdc};
use golem_venues::uniswap::{PoolEvent, pool_address, pool_named};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::abi;
use super::connection::ChainTools;
use super::reader::{BlockReader, read};
use super::values::{AddressArg, EventPlace, Latest, Recent, TokenAmount, TokenInfo};
use crate::{Tool, ToolError, ToolErrorKind};

const FEES: [u32; 4] = [100, 500, 3_000, 10_000];
/// How many of a pool's steps a profile covers, on each side of the price.
const STEPS: i32 = 100;

pub(super) fn tools(chain: &ChainTools) -> Vec<Tool> {
    vec![
        chain.tool(
            "pool_list",
            Data,
            "The Uniswap V3 pools of a pair, one for each fee, the deepest first.",
            list,
        ),
        chain.tool("pool_state", Data, "A Uniswap V3 pool's tokens, price, tick and reserves.", state),
        chain.tool("pool_events", Data, "A pool's latest swaps, and changes to its positions.", events),
        chain.tool(
            "pool_depth",
            Lp,
            "How a pool's liquidity is spread over the prices near the present one.",
            depth,
        ),
        chain.tool("pool_volume", Lp, "A pool's recent volume, fees and range of prices.", volume),
        chain.tool(
            "swap_quote",
            Trading,
            "What a swap to or from USDC would yield, to the unit, by the best route. It sends nothing.",
            quote,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Which {
    /// A pair such as ETH/USDC, which is the default, or a pool's address.
    pool: Option<String>,
    /// With a pair: 1, 5, 30 or 100.
    fee_bps: Option<u16>,
}

pub(super) struct Pool {
    pub(super) address: Address,
    /// In its own order.
    pub(super) coins: Vec<TokenInfo>,
    /// Which of them prices are in.
    pub(super) quote: usize,
    fee: u32,
    spacing: i32,
    pub(super) root: f64,
    tick: i32,
    liquidity: u128,
}

impl Pool {
    pub(super) fn find(reader: &BlockReader<'_>, which: &Which) -> Result<Self, ToolError> {
        let fee = which.fee_bps.map_or(reader.venue.fee, |points| u32::from(points) * 100);
        Self::at(reader, pool_named(reader.book, which.pool.as_deref().unwrap_or("ETH/USDC"), fee)?)
    }

    fn at(reader: &BlockReader<'_>, pool: Address) -> Result<Self, ToolError> {
        let answers = read!(reader, pool => abi::token0Call {}, pool => abi::token1Call {}, pool => abi::feeCall {}, pool => abi::tickSpacingCall {}, pool => abi::slot0Call {}, pool => abi::liquidityCall {});
        match answers {
            // Any contract can claim to be a pool, and only the factory's has this address.
            (Ok(first), Ok(second), Ok(fee), Ok(spacing), Ok(slot), Ok(liquidity))
                if pool_address(reader.book, [first, second], fee) == pool && !slot.root.is_zero() =>
            {
                Ok(Self {
                    address: pool,
                    coins: reader.coins(&[first, second])?,
                    quote: usize::from(!reader.book.is_quote_first([first, second])),
                    fee,
                    spacing,
                    root: f64::from(slot.root) / 2f64.powi(96),
                    tick: slot.tick,
                    liquidity,
                })
            }
            _ => Err(ToolErrorKind::NotFound
                .because(format!("there is no Uniswap V3 pool with a price at {pool}"))),
        }
    }

    pub(super) fn price(&self, root: f64) -> f64 {
        let price = self.coins[1].whole(root * root) / self.coins[0].whole(1.0);
        let price = if self.quote == 1 { price } else { 1.0 / price };
        // Later digits are only rounding.
        format!("{price:.11e}").parse().unwrap_or(price)
    }

    /// The prices at two ticks, the lower first.
    pub(super) fn prices(&self, ticks: [i32; 2]) -> [f64; 2] {
        let [one, other] = ticks.map(|tick| self.price(root_at(tick)));
        [one.min(other), one.max(other)]
    }
}

pub(super) fn root_at(tick: i32) -> f64 {
    1.0001f64.powf(f64::from(tick) / 2.0)
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// By symbols or addresses. The default is ETH/USDC.
    pair: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    pool: AddressArg,
    fee_bps: f64,
    price: f64,
    /// In range, in the pool's units.
    liquidity: f64,
}

impl From<&Pool> for Summary {
    fn from(pool: &Pool) -> Self {
        Self {
            pool: pool.address.into(),
            fee_bps: f64::from(pool.fee) / 100.0,
            price: pool.price(pool.root),
            liquidity: pool.liquidity as f64,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Pools {
    pools: Vec<Summary>,
}

fn list(reader: &BlockReader<'_>, Pair { pair }: Pair) -> Result<Pools, ToolError> {
    let (one, other) = pair
        .as_deref()
        .unwrap_or("ETH/USDC")
        .split_once('/')
        .ok_or_else(|| ToolErrorKind::InvalidArguments.because("write the pair like ETH/USDC"))?;
    let tokens = [reader.book.token(one)?, reader.book.token(other)?];
    let addresses = FEES.map(|fee| pool_address(reader.book, tokens, fee));
    let slots = reader.each(addresses.map(|pool| (pool, abi::slot0Call {})))?;
    let open = addresses
        .into_iter()
        .zip(slots)
        .filter(|(_, slot)| slot.as_ref().is_ok_and(|slot| !slot.root.is_zero()));
    let mut pools: Vec<Summary> = open
        .map(|(pool, _)| Pool::at(reader, pool).map(|pool| Summary::from(&pool)))
        .collect::<Result<_, _>>()?;
    pools.sort_by(|a, b| b.liquidity.total_cmp(&a.liquidity));
    Ok(Pools { pools })
}

#[derive(Serialize, JsonSchema)]
struct State {
    #[serde(flatten)]
    brief: Summary,
    base: TokenInfo,
    quote: TokenInfo,
    tick: i32,
    /// Of the base and the quote token.
    reserves: [String; 2],
}

fn state(reader: &BlockReader<'_>, which: Which) -> Result<State, ToolError> {
    let pool = Pool::find(reader, &which)?;
    let ([base, quote], held) = (
        [1 - pool.quote, pool.quote].map(|at| pool.coins[at].clone()),
        abi::balanceOfCall { owner: pool.address },
    );
    let reserves = read!(reader, base.address.0 => held, quote.address.0 => held);
    Ok(State {
        brief: (&pool).into(),
        tick: pool.tick,
        reserves: [base.exact(reserves.0?), quote.exact(reserves.1?)],
        base,
        quote,
    })
}

#[derive(Deserialize, JsonSchema)]
struct HistoryArgs {
    #[serde(flatten)]
    which: Which,
    #[serde(flatten)]
    recent: Recent,
}

impl HistoryArgs {
    fn events(&self, reader: &BlockReader<'_>) -> Result<(Pool, Vec<(EventPlace, PoolEvent)>), ToolError> {
        let pool = Pool::find(reader, &self.which)?;
        let logs =
            reader.logs(json!({ "address": pool.address, "topics": [PoolEvent::TOPICS] }), &self.recent)?;
        Ok((
            pool,
            logs.iter()
                .filter_map(|log| Some((log.into(), PoolEvent::decode(&log.topics, &log.data)?)))
                .collect(),
        ))
    }
}

#[derive(Serialize, JsonSchema)]
struct Event {
    #[serde(flatten)]
    place: EventPlace,
    /// SWAP, MINT, BURN or COLLECT.
    kind: &'static str,
    actor: AddressArg,
    /// Base and quote tokens. What a swap took out is below zero.
    amounts: [String; 2],
    /// A position's prices.
    range: Option<[f64; 2]>,
}

fn events(reader: &BlockReader<'_>, lately: HistoryArgs) -> Result<Latest<Event>, ToolError> {
    let (pool, events) = lately.events(reader)?;
    let signed = |at: usize, amount: I256| {
        format!(
            "{}{}",
            if amount.is_negative() { "-" } else { "" },
            pool.coins[at].exact(amount.unsigned_abs())
        )
    };
    let shown = |(place, event): (EventPlace, PoolEvent)| Event {
        place,
        kind: event.kind,
        actor: event.actor.into(),
        amounts: [1 - pool.quote, pool.quote].map(|at| signed(at, event.amounts[at])),
        range: event.range.map(|ticks| pool.prices(ticks)),
    };
    Ok(events.into_iter().map(shown).collect())
}

#[derive(Serialize, JsonSchema)]
struct Volume {
    swaps: usize,
    /// In the quote token.
    volume: f64,
    /// All that swaps paid, before any share of the protocol's.
    fees: f64,
    low: f64,
    high: f64,
}

fn volume(reader: &BlockReader<'_>, lately: HistoryArgs) -> Result<Volume, ToolError> {
    let (pool, events) = lately.events(reader)?;
    let now = pool.price(pool.root);
    let mut sum = Volume { swaps: 0, volume: 0.0, fees: 0.0, low: now, high: now };
    for (event, (root, _)) in events.iter().filter_map(|(_, event)| Some((event, event.price?))) {
        let (price, size) = (
            pool.price(f64::from(root) / 2f64.powi(96)),
            pool.coins[pool.quote].whole(event.amounts[pool.quote].unsigned_abs().into()),
        );
        (sum.swaps, sum.volume, sum.low, sum.high) =
            (sum.swaps + 1, sum.volume + size, sum.low.min(price), sum.high.max(price));
    }
    Ok(Volume { fees: sum.volume * f64::from(pool.fee) / 1e6, ..sum })
}

#[derive(Serialize, JsonSchema)]
struct Band {
    prices: [f64; 2],
    liquidity: f64,
}

#[derive(Serialize, JsonSchema)]
struct Depth {
    price: f64,
    /// Stretches of equal liquidity, by rising price.
    bands: Vec<Band>,
}

fn depth(reader: &BlockReader<'_>, which: Which) -> Result<Depth, ToolError> {
    let pool = Pool::find(reader, &which)?;
    let middle = pool.tick.div_euclid(pool.spacing);
    let ticks = Vec::from_iter(
        (middle - STEPS..=middle + STEPS + 1)
            .map(|step| step * pool.spacing)
            .filter(|tick| tick.abs() <= 887_272),
    );
    let nets = reader
        .each(ticks.iter().map(|&tick| (pool.address, abi::ticksCall { tick: I24::unchecked_from(tick) })))?;
    let nets: Vec<i128> = nets.into_iter().map(|tick| tick.map(|tick| tick.net)).collect::<Result<_, _>>()?;
    let crossed = ticks.iter().zip(&nets).skip(1).filter(|(tick, _)| **tick <= pool.tick);
    let (mut liquidity, mut from, mut bands) = (
        crossed.fold(pool.liquidity, |left, (_, net)| left.saturating_sub_signed(*net)),
        ticks[0],
        Vec::new(),
    );
    for (&tick, net) in
        ticks.iter().zip(nets).skip(1).filter(|(tick, net)| *net != 0 || ticks.last() == Some(tick))
    {
        bands.push(Band { prices: pool.prices([from, tick]), liquidity: liquidity as f64 });
        (liquidity, from) = (liquidity.saturating_add_signed(net), tick);
    }
    bands.sort_by(|a, b| a.prices[0].total_cmp(&b.prices[0]));
    Ok(Depth { price: pool.price(pool.root), bands })
}

#[derive(Deserialize, JsonSchema)]
struct Swap {
    /// The symbol of what is paid in.
    sell: String,
    /// The symbol of what comes out.
    buy: String,
    amount: TokenAmount,
}

#[derive(Serialize, JsonSchema)]
struct Quote {
    receive: String,
    route: String,
    /// The pools' share of what is paid in.
    fee: f64,
}

fn quote(reader: &BlockReader<'_>, swap: Swap) -> Result<Quote, ToolError> {
    let token = |name: &str| {
        let coin = reader.coin(name)?;
        let token = Token::new(&coin.symbol, coin.decimals).ok().filter(|_| coin.listed);
        let token = if coin.address.0 == reader.book.weth { Some(ether(0).token()) } else { token };
        token.ok_or_else(|| {
            ToolErrorKind::InvalidArguments.because("only tokens of the address book are quoted")
        })
    };
    let (sold, bought) = (token(&swap.sell)?, token(&swap.buy)?);
    if (sold == usdc(0).token()) == (bought == usdc(0).token()) {
        return Err(ToolErrorKind::InvalidArguments.because("just one of the two tokens must be USDC"));
    }
    let (route, received) = reader.venue.best_route(
        &mut Fork::new(reader.rpc, &reader.block)?,
        swap.amount.of(sold)?,
        bought,
        0.0,
    )?;
    Ok(Quote { receive: received.to_string(), route: route.to_string(), fee: route.fee_share().to_f64() })
}
