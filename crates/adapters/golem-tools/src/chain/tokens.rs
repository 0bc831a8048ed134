//! Tools for the chain itself, its tokens and their prices.

use alloy_sol_types::SolEvent;
use golem_context::Permission::Data;
use golem_core::Timestamp;
use golem_evm::{AddressBook, B256, EventLog, U256};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::abi;
use super::connection::ChainTools;
use super::reader::{BlockReader, read};
use super::values::{AddressArg, EventPlace, Latest, MAX_ITEMS, Named, Owner, Recent, TokenInfo, decimal};
use crate::{Nothing, Tool, ToolError, ToolErrorKind};

pub(super) fn tools(chain: &ChainTools) -> Vec<Tool> {
    vec![
        chain.tool(
            "chain_status",
            Data,
            "Which chain this is, its latest block, and what gas costs.",
            status,
        ),
        chain.tool("token_info", Data, "A token's address, symbol, decimals and supply.", info),
        chain.tool("token_price", Data, "Chainlink's price of a token in dollars, and its age.", price),
        chain.tool(
            "wallet_balances",
            Data,
            "An account's ether, and how much it has of each known token.",
            balances,
        ),
        chain.tool(
            "token_transfers",
            Data,
            "A token's recent transfers into and out of an account.",
            transfers,
        ),
        chain.tool(
            "transaction_receipt",
            Data,
            "Whether a transaction succeeded, what it cost, and which known tokens it moved.",
            receipt,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Status {
    chain: String,
    chain_id: u64,
    time: String,
    base_fee_gwei: f64,
    /// The most ether that posting one transaction to Ethereum would cost.
    l1_fee: String,
}

fn status(reader: &BlockReader<'_>, _: Nothing) -> Result<Status, ToolError> {
    Ok(Status {
        chain: AddressBook::name(reader.book.chain_id),
        chain_id: reader.book.chain_id,
        time: reader.block.time.to_string(),
        base_fee_gwei: reader.block.base_fee as f64 / 1e9,
        l1_fee: decimal(U256::from(reader.venue.snapshot(reader.rpc, &reader.block)?.l1_fee), 18),
    })
}

#[derive(Serialize, JsonSchema)]
struct Info {
    #[serde(flatten)]
    coin: TokenInfo,
    supply: String,
}

fn info(reader: &BlockReader<'_>, Named { token }: Named) -> Result<Info, ToolError> {
    let coin = reader.coin(&token)?;
    let (supply,) = read!(reader, coin.address.0 => abi::totalSupplyCall {});
    Ok(Info { supply: coin.exact(supply?), coin })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Quote {
    pub(super) dollars: String,
    updated_at: String,
    age_seconds: i64,
}

pub(super) fn price(reader: &BlockReader<'_>, Named { token }: Named) -> Result<Quote, ToolError> {
    let address = reader.book.token(&token)?;
    let feed = reader
        .book
        .tokens()
        .into_iter()
        .find(|(_, known)| known.token == address)
        .map(|(_, known)| known.feed);
    let feed = feed.ok_or_else(|| {
        ToolErrorKind::NotFound
            .because("only a token of the address book has a feed; pool_state gives a pool's price")
    })?;
    let (round, decimals) = read!(reader, feed => abi::latestRoundDataCall {}, feed => abi::decimalsCall {});
    let round = round?;
    let time = Timestamp::from_unix(round.updatedAt.saturating_to::<u32>().into());
    match round.answer.is_positive() {
        true => Ok(Quote {
            dollars: decimal(round.answer.into_raw(), decimals?),
            updated_at: time.to_string(),
            age_seconds: (reader.block.time - time).seconds(),
        }),
        false => Err(ToolErrorKind::Unavailable.because("the feed has no price")),
    }
}

#[derive(Serialize, JsonSchema)]
struct Balances {
    /// By symbol.
    balances: std::collections::BTreeMap<String, String>,
}

fn balances(
    reader: &BlockReader<'_>,
    Owner { owner: AddressArg(owner) }: Owner,
) -> Result<Balances, ToolError> {
    let (coins, (ether,)) =
        (reader.known_coins()?, read!(reader, reader.book.multicall => abi::getEthBalanceCall { owner }));
    let held = reader.each(coins.iter().map(|coin| (coin.address.0, abi::balanceOfCall { owner })))?;
    let tokens = coins.iter().zip(held).map(|(coin, held)| Ok((coin.symbol.clone(), coin.exact(held?))));
    Ok(Balances {
        balances: tokens
            .chain([Ok(("ETH".into(), decimal(ether?, 18)))])
            .collect::<Result<_, ToolError>>()?,
    })
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    owner: AddressArg,
    #[serde(flatten)]
    token: Named,
    #[serde(flatten)]
    recent: Recent,
}

#[derive(Serialize, JsonSchema)]
struct Transfer {
    token: String,
    from: AddressArg,
    to: AddressArg,
    amount: String,
}

impl Transfer {
    fn of(coin: &TokenInfo, log: &EventLog) -> Option<Self> {
        let moved = abi::Transfer::decode_raw_log(&log.topics, &log.data)
            .ok()
            .filter(|_| log.address == coin.address.0)?;
        Some(Self {
            token: coin.symbol.clone(),
            from: moved.from.into(),
            to: moved.to.into(),
            amount: coin.exact(moved.amount),
        })
    }
}

#[derive(Serialize, JsonSchema)]
struct Dated {
    #[serde(flatten)]
    place: EventPlace,
    #[serde(flatten)]
    transfer: Transfer,
}

fn transfers(
    reader: &BlockReader<'_>,
    Search { owner, token, recent }: Search,
) -> Result<Latest<Dated>, ToolError> {
    let (coin, event, owner, mut logs) =
        (reader.coin(&token.token)?, abi::Transfer::SIGNATURE_HASH, owner.0.into_word(), Vec::new());
    for topics in [json!([event, owner]), json!([event, null, owner])] {
        logs.extend(reader.logs(json!({ "address": coin.address, "topics": topics }), &recent)?);
    }
    logs.sort_by_key(|log| (log.block, log.index));
    logs.dedup_by_key(|log| (log.block, log.index));
    Ok(logs
        .iter()
        .filter_map(|log| Some(Dated { place: log.into(), transfer: Transfer::of(&coin, log)? }))
        .collect())
}

#[derive(Deserialize, JsonSchema)]
struct Hash {
    /// 0x and 64 hexadecimal digits.
    #[schemars(with = "String")]
    hash: B256,
}

#[derive(Serialize, JsonSchema)]
struct Outcome {
    succeeded: bool,
    confirmations: u64,
    gas_used: u64,
    /// In ether.
    cost: String,
    transfers: Vec<Transfer>,
}

fn receipt(reader: &BlockReader<'_>, Hash { hash }: Hash) -> Result<Outcome, ToolError> {
    let receipt = reader.rpc.receipt(hash)?.ok_or_else(|| {
        ToolErrorKind::NotFound.because("the node has no receipt for that; it may not have landed yet")
    })?;
    let coins = reader.known_coins()?;
    Ok(Outcome {
        succeeded: receipt.succeeded(),
        confirmations: reader.block.number.saturating_sub(receipt.block_number) + 1,
        gas_used: receipt.gas_used,
        cost: decimal(U256::from(receipt.cost()), 18),
        transfers: receipt
            .logs
            .iter()
            .filter_map(|log| coins.iter().find_map(|coin| Transfer::of(coin, log)))
            .take(MAX_ITEMS)
            .collect(),
    })
}
