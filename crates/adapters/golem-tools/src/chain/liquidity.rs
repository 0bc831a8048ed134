//! Tools for positions in a pool.

use std::collections::BTreeSet;

use alloy_primitives::aliases::I24;
use alloy_primitives::keccak256;
use alloy_sol_types::SolValue;
use golem_context::Permission::Lp;
use golem_venues::uniswap::PoolEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::abi;
use super::connection::ChainTools;
use super::pools::{Pool, Which, root_at};
use super::reader::{BlockReader, read};
use super::values::{AddressArg, Latest, MAX_ITEMS, Recent, positive};
use crate::{Tool, ToolError, ToolErrorKind};

pub(super) fn tools(chain: &ChainTools) -> Vec<Tool> {
    vec![
        chain.tool(
            "range_plan",
            Lp,
            "The tokens that a range would take at a pool's present price, and its share of the pool's fees.",
            plan,
        ),
        chain.tool(
            "pool_positions",
            Lp,
            "The open positions that an address has lately added to in a pool, and what each holds.",
            positions,
        ),
        Tool::new(
            "impermanent_loss",
            Lp,
            "What a range loses against holding its tokens when the price moves, before fees.",
            |change, _| loss(change),
        ),
    ]
}

/// The two tokens behind one unit of liquidity, from the roots of a range's ends and of the price.
fn holds([low, high]: [f64; 2], root: f64) -> [f64; 2] {
    let root = root.clamp(low, high);
    [1.0 / root - 1.0 / high, root - low]
}

#[derive(Deserialize, JsonSchema)]
struct Ends {
    /// The price at the bottom of the range.
    low: f64,
    /// The price at its top.
    high: f64,
}

impl Ends {
    fn holds(&self, price: f64) -> Result<[f64; 2], ToolError> {
        positive(&[("low", self.low), ("high", self.high), ("a price", price)])?;
        match self.low.sqrt() < self.high.sqrt() {
            true => Ok(holds([self.low, self.high].map(f64::sqrt), price.sqrt())),
            false => Err(ToolErrorKind::InvalidArguments.because("low must be under high")),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct RangeArgs {
    #[serde(flatten)]
    which: Which,
    #[serde(flatten)]
    ends: Ends,
    /// In the quote token.
    capital: f64,
}

#[derive(Serialize, JsonSchema)]
struct Plan {
    price: f64,
    base: f64,
    quote: f64,
    /// Of the fees paid at the present price, its own liquidity counted.
    fee_share: f64,
    /// How many times the liquidity of the same capital over all prices.
    concentration: f64,
}

fn plan(reader: &BlockReader<'_>, RangeArgs { which, ends, capital }: RangeArgs) -> Result<Plan, ToolError> {
    positive(&[("capital", capital)])?;
    let pool = Pool::find(reader, &which)?;
    let (price, (others,)) = (pool.price(pool.root), read!(reader, pool.address => abi::liquidityCall {}));
    let [base, quote] = ends.holds(price)?;
    let (own, others) = (
        capital / (base * price + quote),
        pool.coins[0].whole(pool.coins[1].whole((others? as f64).powi(2))).sqrt(),
    );
    Ok(Plan {
        price,
        base: base * own,
        quote: quote * own,
        fee_share: if (ends.low..ends.high).contains(&price) { own / (own + others) } else { 0.0 },
        concentration: own * 2.0 * price.sqrt() / capital,
    })
}

#[derive(Deserialize, JsonSchema)]
struct OwnerArgs {
    /// Who holds it in the pool itself, such as a Golem's Annex.
    owner: AddressArg,
    #[serde(flatten)]
    which: Which,
    #[serde(flatten)]
    recent: Recent,
}

#[derive(Serialize, JsonSchema)]
struct LpPosition {
    range: [f64; 2],
    liquidity: String,
    /// Base and quote tokens, fees aside.
    holds: [f64; 2],
}

fn positions(
    reader: &BlockReader<'_>,
    OwnerArgs { owner: AddressArg(owner), which, recent }: OwnerArgs,
) -> Result<Latest<LpPosition>, ToolError> {
    let (pool, mut seen) = (Pool::find(reader, &which)?, BTreeSet::new());
    let mints = reader.logs(
        json!({ "address": pool.address, "topics": [PoolEvent::TOPICS[1], owner.into_word()] }),
        &recent,
    )?;
    let ranges = mints.iter().rev().filter_map(|log| PoolEvent::decode(&log.topics, &log.data)?.range);
    let ranges = Vec::from_iter(ranges.filter(|range| seen.insert(*range)).take(MAX_ITEMS));
    let key = |[lower, upper]: [i32; 2]| {
        keccak256((owner, I24::unchecked_from(lower), I24::unchecked_from(upper)).abi_encode_packed())
    };
    let sizes =
        reader.each(ranges.iter().map(|&range| (pool.address, abi::positionsCall { key: key(range) })))?;
    let sizes: Vec<u128> = sizes.into_iter().collect::<Result<_, _>>()?;
    let position = |(range, liquidity): ([i32; 2], u128)| LpPosition {
        range: pool.prices(range),
        liquidity: liquidity.to_string(),
        holds: [1 - pool.quote, pool.quote]
            .map(|at| pool.coins[at].whole(holds(range.map(root_at), pool.root)[at] * liquidity as f64)),
    };
    Ok(ranges.into_iter().zip(sizes).rev().filter(|(_, liquidity)| *liquidity > 0).map(position).collect())
}

#[derive(Deserialize, JsonSchema)]
struct Change {
    #[serde(flatten)]
    ends: Ends,
    /// The price when it is opened.
    from: f64,
    /// The price afterwards.
    to: f64,
}

#[derive(Serialize, JsonSchema)]
struct Loss {
    /// What one unit of capital becomes in the pool.
    in_pool: f64,
    /// What it becomes if its tokens are held.
    held: f64,
    loss: f64,
}

fn loss(Change { ends, from, to }: Change) -> Result<Loss, ToolError> {
    let (before, after, worth) =
        (ends.holds(from)?, ends.holds(to)?, |[base, quote]: [f64; 2], price: f64| base * price + quote);
    let [in_pool, held] = [after, before].map(|tokens| worth(tokens, to) / worth(before, from));
    Ok(Loss { in_pool, held, loss: held - in_pool })
}
